//! What a script names, found without running it.

mod builtins;
mod programs;
mod visit;

use sandbox_core::{Error, Result};
use vbash_kernel::Process;

use crate::Vbash;
use crate::syntax::{Input, ParseError, parse};
use crate::text::Text;

/// The commands that a script may run and the files that it may write, for a permission prompt.
///
/// It covers every branch and function, substitutions, and what `eval`, `bash -c`, `xargs`, `find -exec`, `env` and
/// the like are given. It assumes that the shell has no functions or aliases from earlier calls. Paths are as
/// written, so a relative one depends on any `cd` before it.
///
/// ```
/// let analysis = vbash::analysis::Analysis::of(b"sort in | tee out > \"$log\"")?;
/// assert_eq!(analysis.commands[1].words[0].known(), Some(&b"tee"[..]));
/// assert_eq!(analysis.writes.iter().filter_map(|write| write.path.known()).collect::<Vec<_>>(), [b"out"]);
/// assert!(!analysis.is_complete());
/// # Ok::<(), vbash::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Analysis {
    /// The commands, builtins included.
    pub commands: Vec<NamedCommand>,
    /// What may be created, changed or removed. A folder stands for what it holds too.
    pub writes: Vec<WriteTarget>,
    /// The places where the script may run or write something that it does not name.
    pub unknowns: Vec<Unknown>,
}

/// A word of a script.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Word {
    /// Its value, which is the same on every run.
    Known(Vec<u8>),
    /// Its source text. It may become any number of words.
    Unknown(Vec<u8>),
}

/// A command that a script names.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NamedCommand {
    /// Where it stands.
    pub line: u32,
    /// Its name, and then its arguments.
    pub words: Vec<Word>,
}

/// A path that a script may write.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WriteTarget {
    /// Where it stands.
    pub line: u32,
    /// The path.
    pub path: Word,
}

/// Something that only a run can tell.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unknown {
    /// Where it stands.
    pub line: u32,
    /// What is unknown, for a person.
    pub what: String,
}

impl Word {
    /// Its value, if that is known.
    pub fn known(&self) -> Option<&[u8]> {
        match self {
            Self::Known(value) => Some(value),
            Self::Unknown(_) => None,
        }
    }
}

impl Analysis {
    /// Reads `script`. A syntax error is an [`Error::InvalidRequest`].
    pub fn of(script: &[u8]) -> Result<Self> {
        let analyze = |process: &Process| {
            let mut analyzer = Analyzer {
                process,
                found: Self::default(),
                line: 1,
                is_nested: false,
                lease: Default::default(),
            };
            Ok(analyzer.script(script)?.map_or(Ok(analyzer.found), Err))
        };
        inspect(analyze)?.map_err(Error::InvalidRequest)
    }

    /// Whether the lists are all that it can do: nothing is unknown, including any command's name and any path.
    pub fn is_complete(&self) -> bool {
        let names = self.commands.iter().map(|command| &command.words[0]);
        self.unknowns.is_empty()
            && names
                .chain(self.writes.iter().map(|write| &write.path))
                .all(|word| word.known().is_some())
    }
}

/// Whether `script` stops in the middle of a command, so that an interactive shell should read another line.
pub fn is_unfinished(script: &[u8]) -> bool {
    let check = |_: &Process| {
        // A final backslash would join this line to the next.
        let mut input = Input::from_text(Text::concat(&[script, b"\n"])?, 1);
        loop {
            match parse::next_command(&mut input, dialect()) {
                Ok(Some(_)) if input.warnings.is_empty() => {}
                Ok(Some(_)) => return Ok(true),
                Ok(None) => {
                    return Ok(script
                        .iter()
                        .rev()
                        .take_while(|&&byte| byte == b'\\')
                        .count()
                        % 2
                        == 1);
                }
                Err(ParseError::Syntax(error)) => return Ok(error.is_at_end()),
                Err(ParseError::Kernel(error)) => return Err(error),
            }
        }
    };
    inspect(check).unwrap_or(false)
}

/// The parser needs a process: it recurses, and the script is no more trusted than if it ran.
fn inspect<T>(action: impl FnOnce(&Process) -> vbash_kernel::Result<T>) -> Result<T> {
    let mut bash = Vbash::new();
    bash.with_process_within(bash.setup.policy.limits, b"cannot read the script", action)
}

fn dialect() -> parse::Dialect<'static> {
    parse::Dialect {
        extglob: true,
        ..Default::default()
    }
}

struct Analyzer<'a> {
    process: &'a Process,
    found: Analysis,
    line: u32,
    /// Within the text of `eval` or the like, whose own line numbers mean nothing.
    is_nested: bool,
    lease: vbash_kernel::Lease,
}

type Visited = vbash_kernel::Result<()>;

impl Analyzer<'_> {
    /// Gives the syntax error, if there is one.
    fn script(&mut self, text: &[u8]) -> vbash_kernel::Result<Option<String>> {
        let mut input = Input::from_text(Text::new(text)?, 1);
        loop {
            match parse::next_command(&mut input, dialect()) {
                Ok(Some(list)) => self.list(&list)?,
                Ok(None) => return Ok(None),
                Err(ParseError::Syntax(error)) => {
                    return Ok(Some(format!("line {}: {}", error.line, error.message)));
                }
                Err(ParseError::Kernel(error)) => return Err(error),
            }
        }
    }

    /// A script that `runner` is given as text.
    fn nested_script(&mut self, runner: &str, text: Option<&[u8]>) -> Visited {
        let was_nested = std::mem::replace(&mut self.is_nested, true);
        let is_read = text.map(|text| self.script(text)).transpose()? == Some(None);
        self.is_nested = was_nested;
        if is_read {
            Ok(())
        } else {
            self.unknown(format!("the script that {runner} runs"))
        }
    }

    fn command(&mut self, words: &[Word]) -> Visited {
        vbash_kernel::tick()?;
        let Some((name, arguments)) = words.split_first() else {
            return Ok(());
        };
        self.lease.grow(words.iter().map(weight).sum())?;
        self.found.commands.push(NamedCommand {
            line: self.line,
            words: words.to_vec(),
        });
        let Some(name) = name.known().map(String::from_utf8_lossy) else {
            return Ok(());
        };
        if crate::shell::builtin_names().any(|builtin| builtin == name) {
            return self.builtin(&name, arguments);
        }
        self.program(
            ["/usr/bin/", "/bin/"]
                .iter()
                .find_map(|folder| name.strip_prefix(folder))
                .unwrap_or(&name),
            arguments,
        )
    }

    fn write(&mut self, path: &Word) -> Visited {
        self.lease.grow(weight(path))?;
        let is_stream = matches!(
            path.known(),
            Some(b"/dev/null" | b"/dev/stdout" | b"/dev/stderr")
        );
        self.found.writes.extend((!is_stream).then(|| WriteTarget {
            line: self.line,
            path: path.clone(),
        }));
        Ok(())
    }

    fn unknown(&mut self, what: String) -> Visited {
        self.lease.grow(what.len() + size_of::<Unknown>())?;
        if self
            .found
            .unknowns
            .last()
            .is_none_or(|last| (last.line, &last.what) != (self.line, &what))
        {
            self.found.unknowns.push(Unknown {
                line: self.line,
                what,
            });
        }
        Ok(())
    }
}

fn weight(word: &Word) -> usize {
    let (Word::Known(text) | Word::Unknown(text)) = word;
    text.len() + 2 * size_of::<Word>()
}
