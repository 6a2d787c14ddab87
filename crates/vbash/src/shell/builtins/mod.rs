//! The builtin commands.

mod alias;
mod bind;
mod caller;
mod cd;
mod command;
mod compgen;
mod complete;
mod control;
mod declare;
mod describe;
mod directory_stack;
mod eval;
mod export;
mod fc;
mod flags;
mod getopts;
mod hash;
mod help;
mod history;
mod jobs;
mod kill;
mod listing;
mod mapfile;
mod read;
mod resources;
mod scripting;
mod set;
mod shopt;
mod table;
mod trap;
mod unset;
mod wait;

use std::sync::LazyLock;

use vbash_kernel::Error;

pub(super) use self::bind::Bindings;
pub(super) use self::complete::Completions;
pub(super) use self::directory_stack::stack_entry;
pub(super) use self::read::read;
pub(super) use self::scripting::Hooks;
use self::table::BUILTINS;
use super::{Flow, Outcome, Shell};
use crate::text::{Name, NameMap, Text};

pub(super) struct Builtin {
    pub name: &'static str,
    /// What follows the name in its usage line.
    operands: &'static str,
    summary: &'static str,
    run: fn(&mut Shell, &[Text]) -> Outcome,
    /// One of POSIX's special builtins.
    pub is_special: bool,
    /// It only serves interactive use, so an embedder's command may take its name.
    gives_way: bool,
}

static BY_NAME: LazyLock<NameMap<&Builtin>> = LazyLock::new(|| {
    NameMap::constant(
        BUILTINS
            .iter()
            .map(|builtin| (Name::short(builtin.name), builtin)),
    )
});

pub(crate) fn builtin_names() -> impl Iterator<Item = &'static str> {
    BUILTINS.iter().map(|builtin| builtin.name)
}

/// Whether this names a builtin whose place an embedder's command may take.
pub(crate) fn gives_way(name: &str) -> bool {
    BUILTINS
        .iter()
        .any(|builtin| builtin.name == name && builtin.gives_way)
}

impl Builtin {
    fn usage(&self) -> String {
        format!("{} {}", self.name, self.operands).trim_end().into()
    }
}

impl Shell<'_> {
    /// The builtin with this name, unless `enable -n` has turned it off or it has given way.
    #[inline]
    pub(super) fn builtin(&self, name: &Name) -> Option<&'static Builtin> {
        BY_NAME
            .recall(name)
            .copied()
            .filter(|builtin| !self.state.records.disabled_builtins.contains(&builtin.name))
            .filter(|builtin| {
                !(builtin.gives_way && self.process.programs().is_added(builtin.name))
            })
    }

    #[inline]
    pub(super) fn run_builtin(&mut self, builtin: &Builtin, arguments: &[Text]) -> Outcome {
        if arguments.first().is_some_and(|first| *first == *"--help")
            && !matches!(builtin.name, ":" | "[" | "echo" | "false" | "test" | "true")
        {
            return self
                .write(help::describe(builtin).as_bytes())
                .map(|()| 2)
                .or_else(|error| self.report(builtin.name, error.into()));
        }
        (builtin.run)(self, arguments).or_else(|flow| {
            // The error may only be the trace of a signal, such as a broken pipe.
            self.die_if_signalled()?;
            if let Flow::Return(_) | Flow::Break(_) | Flow::Continue(_) = flow {
                return Err(flow);
            }
            self.report_builtin_error(builtin, flow)
        })
    }

    fn report_builtin_error(&mut self, builtin: &Builtin, flow: Flow) -> Outcome {
        let status = match flow {
            Flow::Error(Error::Failure(failure)) if failure.is_usage => {
                if !failure.message.is_empty() {
                    self.warn(format_args!("{}: {}", builtin.name, failure.message))?;
                }
                self.write_error(
                    format!("{}: usage: {}\n", builtin.name, builtin.usage()).as_bytes(),
                )?;
                2
            }
            flow => self.report(builtin.name, flow)?,
        };
        if status == 2 || builtin.name != "shift" {
            self.special_error = Some(super::SpecialError::Other);
        }
        Ok(status)
    }

    /// Applies `action` to each operand. An error is reported under `builtin`'s name, and the rest still follow.
    fn for_each_operand(
        &mut self,
        builtin: &str,
        operands: &[Text],
        mut action: impl FnMut(&mut Self, &Text) -> Outcome,
    ) -> Outcome {
        let mut status = 0;
        for operand in operands {
            vbash_kernel::tick()?;
            status = action(self, operand)
                .or_else(|flow| self.report(builtin, flow))?
                .max(status);
        }
        Ok(status)
    }
}

pub(super) fn invalid_identifier(name: &[u8]) -> Flow {
    Flow::error(format_args!(
        "`{}': not a valid identifier",
        crate::text::show(name)
    ))
}

/// Drops a leading `--`.
fn skip_separator(arguments: &[Text]) -> &[Text] {
    arguments
        .split_first()
        .filter(|(first, _)| **first == *"--")
        .map_or(arguments, |(_, rest)| rest)
}
