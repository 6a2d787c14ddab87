//! A row of the command table.

use vbash_kernel::{Process, Result, catch_stop};

use super::options::Takes;
use super::parser::{self, Parsed};
use super::{Context, OptTable, Spelling, help, version, write_version};

/// The arguments that are not options.
pub type Operands = Vec<Vec<u8>>;

/// A command's arguments, told apart.
#[derive(Default)]
pub struct Arguments {
    /// Each option that was given, with its last value, which may be empty.
    pub options: Vec<(Spelling, Vec<u8>)>,
    /// The rest.
    pub operands: Operands,
}

/// A command, whatever its settings are.
pub trait Command: Sync {
    /// Its name.
    fn name(&self) -> &'static str;

    /// What it does, in one line.
    fn summary(&self) -> &'static str;

    /// Its options.
    fn options(&self) -> Vec<Spelling>;

    /// Reads its arguments, and does nothing.
    fn read_arguments(&self, args: Vec<Vec<u8>>) -> Result<Arguments> {
        Ok(Arguments {
            options: Vec::new(),
            operands: args,
        })
    }

    /// Runs it with the arguments that follow its name. It reports its own failures, so the only error is a stop.
    fn run(&self, process: &Process, args: Vec<Vec<u8>>) -> Result<u8>;
}

/// How a command's arguments are told apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    /// Options may stand anywhere before `--`.
    Permuted,
    /// Options end at the first operand.
    OptionsFirst,
    /// There are none, but a lone `--help` or `--version`.
    Raw,
}

/// The part of a row that does not depend on the type of the settings.
#[derive(Clone, Copy)]
pub(super) struct Description {
    pub(super) name: &'static str,
    pub(super) usage: &'static str,
    pub(super) summary: &'static str,
    pub(super) notes: &'static str,
    pub(super) syntax: Syntax,
    pub(super) is_operand: fn(&[u8]) -> bool,
    pub(super) rewrite: fn(&mut Vec<Vec<u8>>) -> Result<()>,
    pub(super) failure_status: u8,
    pub(super) usage_status: u8,
    pub(super) syntax_status: Option<u8>,
    pub(super) usage_hint: fn(&str) -> String,
}

impl Description {
    pub(super) const fn new(
        name: &'static str,
        usage: &'static str,
        summary: &'static str,
    ) -> Self {
        Self {
            name,
            usage,
            summary,
            notes: "",
            syntax: Syntax::Permuted,
            is_operand: |_| false,
            rewrite: |_| Ok(()),
            failure_status: 1,
            usage_status: 1,
            syntax_status: None,
            usage_hint: super::context::usage_hint,
        }
    }

    /// With `POSIXLY_CORRECT`, the options of GNU's tools end at the first operand. Those of tar never do.
    fn in_environment(mut self, process: &Process) -> Self {
        let is_strict = process.environment().get("POSIXLY_CORRECT").is_some();
        if is_strict
            && self.syntax == Syntax::Permuted
            && self.name != "tar"
            && version::is_gnu(self.name)
        {
            self.syntax = Syntax::OptionsFirst;
        }
        self
    }
}

/// A command whose options fill in the settings `S`.
pub struct Tool<S: 'static> {
    description: Description,
    options: OptTable<S>,
    run: fn(&Context, S, Operands) -> Result<()>,
    note_arguments: fn(&mut S, &[Vec<u8>]),
}

impl<S> Tool<S> {
    /// A command with GNU's option syntax, `--help` and `--version`, which fails with status 1.
    ///
    /// An error from `run` is printed after the command's name. To fail and carry on, see [`Context::report`].
    pub const fn new(
        name: &'static str,
        usage: &'static str,
        summary: &'static str,
        options: OptTable<S>,
        run: fn(&Context, S, Operands) -> Result<()>,
    ) -> Self {
        Self {
            description: Description::new(name, usage, summary),
            options,
            run,
            note_arguments: |_, _| {},
        }
    }

    /// The same command under another name, which [`Context::name`] tells.
    pub const fn alias(&self, name: &'static str, summary: &'static str) -> Self {
        Self {
            description: Description {
                name,
                summary,
                ..self.description
            },
            ..*self
        }
    }

    /// The status for any failure, wrong usage included.
    pub const fn failure_status(mut self, status: u8) -> Self {
        self.description.failure_status = status;
        self.description.usage_status = status;
        self
    }

    /// The status for wrong usage and bad option values, where that differs from other failures.
    pub const fn usage_status(mut self, status: u8) -> Self {
        self.description.usage_status = status;
        self
    }

    /// The status for an option that is unknown or lacks its value, where that differs from other wrong usage.
    pub const fn syntax_status(mut self, status: u8) -> Self {
        self.description.syntax_status = Some(status);
        self
    }

    /// Makes the line that follows a complaint about usage from the command's name, where it is not coreutils' line.
    pub const fn usage_hint(mut self, hint: fn(&str) -> String) -> Self {
        self.description.usage_hint = hint;
        self
    }

    /// Options end at the first operand, as for commands that run another command.
    pub const fn options_first(mut self) -> Self {
        self.description.syntax = Syntax::OptionsFirst;
        self
    }

    /// Every argument is an operand, except a lone `--help` or `--version`: the command has a grammar of its own.
    pub const fn raw(mut self) -> Self {
        self.description.syntax = Syntax::Raw;
        self
    }

    /// Arguments that start with `-` and pass `test` are operands, such as negative numbers.
    pub const fn operands_like(mut self, test: fn(&[u8]) -> bool) -> Self {
        self.description.is_operand = test;
        self
    }

    /// Turns traditional forms, such as `tar xf` or `tail +5`, into options before they are parsed.
    pub const fn rewrite(mut self, rewrite: fn(&mut Vec<Vec<u8>>) -> Result<()>) -> Self {
        self.description.rewrite = rewrite;
        self
    }

    /// Shows the settings the arguments as they were written, for a command that repeats them in its output.
    pub const fn noting_arguments(mut self, note: fn(&mut S, &[Vec<u8>])) -> Self {
        self.note_arguments = note;
        self
    }

    /// Text for the end of `--help`.
    pub const fn notes(mut self, notes: &'static str) -> Self {
        self.description.notes = notes;
        self
    }
}

impl<S: Default> Command for Tool<S> {
    fn name(&self) -> &'static str {
        self.description.name
    }

    fn summary(&self) -> &'static str {
        self.description.summary
    }

    fn options(&self) -> Vec<Spelling> {
        let options = (self.options)();
        options.iter().map(|option| option.spelling).collect()
    }

    fn read_arguments(&self, args: Vec<Vec<u8>>) -> Result<Arguments> {
        let mut arguments = Arguments::default();
        let options = (self.options)();
        let spelling = |index: usize| options.get(index).map(|option| option.spelling);
        let mut note = |index: usize, values: &[&[u8]]| {
            let value = values.last().copied().unwrap_or_default().to_vec();
            let spelling = options[index].spelling;
            if spelling.takes == Takes::Operand {
                arguments.operands.push(value);
            } else {
                arguments.options.push((spelling, value));
            }
            Ok(())
        };
        let parsed = parser::parse(&self.description, &spelling, &mut note, args)?;
        if let Parsed::Operands(operands) = parsed {
            arguments.operands.extend(operands);
        }
        Ok(arguments)
    }

    fn run(&self, process: &Process, args: Vec<Vec<u8>>) -> Result<u8> {
        let tool = &self.description.in_environment(process);
        let mut cx = Context::new(process, tool.name, tool.failure_status);
        cx.usage_hint = tool.usage_hint;
        let mut settings = S::default();
        (self.note_arguments)(&mut settings, &args);
        let options = (self.options)();
        let spelling = |index: usize| options.get(index).map(|option| option.spelling);
        let mut apply =
            |index: usize, values: &[&[u8]]| options[index].apply(&mut settings, values);
        let result = match parser::parse(tool, &spelling, &mut apply, args) {
            Ok(Parsed::Operands(operands)) => {
                // Code that cannot return an error, such as a comparator, stops by unwinding.
                catch_stop(|| (self.run)(&cx, settings, operands)).flatten()
            }
            Ok(Parsed::Help) => help::usage(tool, &self.options(), &cx.out),
            Ok(Parsed::Version) => write_version(tool.name, &cx.out),
            // Any failure to parse counts as wrong usage, a bad value included.
            Err(error) => return cx.finish(Err(error), tool.usage_status, tool.usage_status),
        };
        cx.finish(result, tool.failure_status, tool.usage_status)
    }
}
