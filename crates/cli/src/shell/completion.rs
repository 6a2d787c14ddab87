//! The prompt and completions of the virtual shell. They come from a fork, so asking changes nothing.

use rustyline::completion::{self, Completer, Pair, Quote};
use rustyline::{Context, highlight::Highlighter, hint::Hinter, validate::Validator};
use sandbox::{Handle, Request, Sandbox, Stdin};

/// The user's functions and options must not get in the way.
const PREAMBLE: &str = "builtin trap - DEBUG ERR; builtin set +eux; ";
const FILES: &str = r#"builtin compgen -f -- "$1" | while IFS= builtin read -r name; do
    if [[ -d $name ]]; then builtin echo "$name/"; else builtin echo "$name"; fi
done"#;

/// The line editor's view of the sandbox, as the last command left it.
pub struct Helper {
    sandbox: Handle,
}

impl Helper {
    pub fn new(sandbox: Handle) -> Self {
        Self { sandbox }
    }

    pub fn prompt(&self) -> String {
        format!("sandbox:{}$ ", self.ask("builtin dirs +0", "").concat())
    }

    /// The lines that `script` prints, less any that could command the terminal.
    fn ask(&self, script: &str, argument: &str) -> Vec<String> {
        let request = Request::script([PREAMBLE, script].concat()).args([argument]);
        let answer = self
            .sandbox
            .fork()
            .and_then(|mut fork| fork.capture(request, Stdin::Empty));
        // A message would land in the middle of the line that is being typed.
        let Ok(output) = answer else {
            return Vec::new();
        };
        let mut lines: Vec<String> = output.stdout_text().lines().map(String::from).collect();
        lines.retain(|line| !line.contains(char::is_control));
        lines
    }

    /// What `word` could become, where `before` is the line up to it.
    fn names(&self, before: &str, word: &str) -> Vec<String> {
        if let Some(name) = word.strip_prefix('$') {
            return self.ask(r#"builtin compgen -v -P '$' -- "$1""#, name);
        }
        let before = before.trim_end();
        let starts_command = before.is_empty() || before.ends_with([';', '|', '&', '(', '`']);
        if starts_command && !word.contains('/') {
            return self.ask(r#"builtin compgen -c -- "$1""#, word);
        }
        self.ask(FILES, word)
    }
}

fn ends_word(c: char) -> bool {
    " \t\n\"'\\`<>=;|&()".contains(c)
}

fn needs_escape(c: char) -> bool {
    ends_word(c) || "$*?[{#!".contains(c)
}

fn candidate(name: String, is_variable: bool) -> Pair {
    let mut replacement = if is_variable {
        name.clone()
    } else {
        completion::escape(name.clone(), Some('\\'), needs_escape, Quote::None)
    };
    // After a folder, the user goes on to a name within it.
    if !name.ends_with('/') {
        replacement.push(' ');
    }
    Pair {
        replacement,
        display: name,
    }
}

impl Completer for Helper {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        position: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        let (start, word) = completion::extract_word(line, position, Some('\\'), ends_word);
        let word = completion::unescape(word, Some('\\'));
        let mut names = self.names(&line[..start], &word);
        names.sort_unstable();
        names.dedup();

        let is_variable = word.starts_with('$');
        let candidates = names.into_iter().map(|name| candidate(name, is_variable));
        Ok((start, candidates.collect()))
    }
}

impl Hinter for Helper {
    type Hint = String;
}

impl Highlighter for Helper {}
impl Validator for Helper {}
impl rustyline::Helper for Helper {}
