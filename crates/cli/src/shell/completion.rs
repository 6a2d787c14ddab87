//! The prompt and completions of the virtual shell. They come from a fork, so asking changes nothing.

use std::cell::RefCell;

use rustyline::completion::{self, Completer, Pair, Quote};
use rustyline::{Context, highlight::Highlighter, hint::Hinter, validate::Validator};
use sandbox_core::{Request, Sandbox, Stdin};

use crate::backend::Opened;

/// The user's functions and options must not get in the way.
const PREAMBLE: &str = "builtin trap - DEBUG ERR; builtin set +eux; ";
const FILES: &str = r#"builtin compgen -f -- "$1" | while IFS= builtin read -r name; do
    if [[ -d $name ]]; then builtin echo "$name/"; else builtin echo "$name"; fi
done"#;

pub struct Helper {
    pub opened: RefCell<Opened>,
}

impl Helper {
    pub fn new(opened: Opened) -> Self {
        Self {
            opened: RefCell::new(opened),
        }
    }

    /// The lines that `script` prints, less any that could command the terminal.
    fn ask(&self, script: &str, argument: &str) -> Vec<String> {
        let request = Request::script([PREAMBLE, script].concat()).args([argument]);
        let output = self
            .opened
            .borrow()
            .as_virtual()
            .and_then(|bash| bash.fork().capture(request, Stdin::Empty).ok());
        let text = output
            .map(|output| output.stdout_text().into_owned())
            .unwrap_or_default();
        text.lines()
            .filter(|line| !line.contains(char::is_control))
            .map(String::from)
            .collect()
    }

    pub fn prompt(&self) -> String {
        format!("sandbox:{}$ ", self.ask("builtin dirs +0", "").concat())
    }
}

fn ends_word(c: char) -> bool {
    " \t\n\"'\\`<>=;|&()".contains(c)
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
        let before = line[..start].trim_end();
        let is_command = (before.is_empty() || before.ends_with([';', '|', '&', '(', '`']))
            && !word.contains('/');
        let word = completion::unescape(word, Some('\\'));
        let mut names = match word.strip_prefix('$') {
            Some(name) => self.ask(r#"builtin compgen -v -P '$' -- "$1""#, name),
            None if is_command => self.ask(r#"builtin compgen -c -- "$1""#, &word),
            None => self.ask(FILES, &word),
        };
        names.sort_unstable();
        names.dedup();
        let pair = |name: String| {
            let is_special = |c: char| ends_word(c) || "$*?[{#!".contains(c);
            let escaped = if word.starts_with('$') {
                name.clone()
            } else {
                completion::escape(name.clone(), Some('\\'), is_special, Quote::None)
            };
            Pair {
                replacement: escaped + if name.ends_with('/') { "" } else { " " },
                display: name,
            }
        };
        Ok((start, names.into_iter().map(pair).collect()))
    }
}

impl Hinter for Helper {
    type Hint = String;
}

impl Highlighter for Helper {}
impl Validator for Helper {}
impl rustyline::Helper for Helper {}
