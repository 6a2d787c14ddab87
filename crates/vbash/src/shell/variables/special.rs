//! The variables that every shell starts with, and those whose values it works out when they are read.

use std::sync::LazyLock;

use vbash_kernel::{GROUP_ID, Result, Timestamp, USER_ID};

use super::{Attributes, Key, Value, Variable};
use crate::shell::{Flag, Origin, Outcome, Shell};
use crate::syntax::print;
use crate::text::{self, Name, NameMap, Text};

#[derive(Clone, Copy, PartialEq)]
pub(in crate::shell) enum Special {
    Random,
    SecureRandom,
    Seconds,
    EpochSeconds,
    EpochRealTime,
    Line,
    ProcessId,
    ParentId,
    SubshellDepth,
    Command,
    ScriptName,
    LastArgument,
    SetOptions,
    ShoptOptions,
    HostName,
    DefaultPath,
    Functions,
    Sources,
    CallLines,
    PipeStatus,
    Directories,
    Groups,
    Version,
    Aliases,
    Commands,
    ArgumentCounts,
    ArgumentValues,
    CommandString,
    HistoryNumber,
}

/// A shell's own table holds one of these only once it has been changed, which keeps new shells and subshells cheap.
pub(super) static DEFAULTS: LazyLock<NameMap<Variable>> = LazyLock::new(|| {
    let text = |text: &'static str| Value::Text(Text::short(text.as_bytes()));
    let (none, integer, readonly) = (Attributes::NONE, Attributes::INTEGER, Attributes::READONLY);
    let variables = [
        ("BASH", text("/usr/bin/bash"), none),
        ("BASHOPTS", Value::Special(Special::ShoptOptions), readonly),
        ("BASHPID", Value::Special(Special::ProcessId), integer),
        ("BASH_ALIASES", Value::Special(Special::Aliases), none),
        ("BASH_ARGC", Value::Special(Special::ArgumentCounts), none),
        ("BASH_ARGV", Value::Special(Special::ArgumentValues), none),
        ("BASH_ARGV0", Value::Special(Special::ScriptName), none),
        ("BASH_CMDS", Value::Special(Special::Commands), none),
        ("BASH_COMMAND", Value::Special(Special::Command), none),
        (
            "BASH_EXECUTION_STRING",
            Value::Special(Special::CommandString),
            none,
        ),
        ("BASH_LINENO", Value::Special(Special::CallLines), none),
        ("BASH_SOURCE", Value::Special(Special::Sources), none),
        (
            "BASH_SUBSHELL",
            Value::Special(Special::SubshellDepth),
            none,
        ),
        ("BASH_VERSINFO", Value::Special(Special::Version), readonly),
        ("BASH_VERSION", text("5.2.15(1)-release"), none),
        ("COMP_WORDBREAKS", text(" \t\n\"'@><=;|&(:"), none),
        ("DIRSTACK", Value::Special(Special::Directories), none),
        (
            "EPOCHREALTIME",
            Value::Special(Special::EpochRealTime),
            none,
        ),
        ("EPOCHSECONDS", Value::Special(Special::EpochSeconds), none),
        ("EUID", Value::Integer(USER_ID.into()), integer | readonly),
        ("FUNCNAME", Value::Special(Special::Functions), none),
        ("GROUPS", Value::Special(Special::Groups), none),
        ("HISTCMD", Value::Special(Special::HistoryNumber), integer),
        ("HOSTNAME", Value::Special(Special::HostName), none),
        ("HOSTTYPE", text("x86_64"), none),
        ("IFS", text(" \t\n"), none),
        ("LINENO", Value::Special(Special::Line), none),
        ("MACHTYPE", text("x86_64-pc-linux-gnu"), none),
        ("OPTERR", text("1"), none),
        ("OPTIND", Value::Integer(1), integer),
        ("OSTYPE", text("linux-gnu"), none),
        ("PATH", Value::Special(Special::DefaultPath), none),
        ("PIPESTATUS", Value::Special(Special::PipeStatus), none),
        (
            "PPID",
            Value::Special(Special::ParentId),
            integer | readonly,
        ),
        ("PS4", text("+ "), none),
        ("RANDOM", Value::Special(Special::Random), integer),
        ("SECONDS", Value::Special(Special::Seconds), integer),
        ("SHELL", text("/bin/bash"), none),
        ("SHELLOPTS", Value::Special(Special::SetOptions), readonly),
        ("SRANDOM", Value::Special(Special::SecureRandom), integer),
        ("TERM", text("dumb"), none),
        ("UID", Value::Integer(USER_ID.into()), integer | readonly),
        ("_", Value::Special(Special::LastArgument), none),
    ];
    NameMap::constant(variables.map(|(name, value, attributes)| {
        (
            Name::short(name),
            Variable {
                value,
                attributes,
                scope: 0,
            },
        )
    }))
});

impl Special {
    pub fn is_array(self) -> bool {
        use Special::*;
        matches!(
            self,
            Functions
                | Sources
                | CallLines
                | PipeStatus
                | Directories
                | Groups
                | Version
                | Aliases
                | Commands
                | ArgumentCounts
                | ArgumentValues
        )
    }

    /// Whether it is an ordinary variable, whose first value is only worked out late.
    pub fn is_replaceable(self) -> bool {
        matches!(
            self,
            Self::HostName | Self::DefaultPath | Self::CommandString
        )
    }

    /// Whether it describes the calls in progress, and so cannot be unset.
    pub fn is_permanent(self) -> bool {
        matches!(
            self,
            Self::Sources | Self::CallLines | Self::ArgumentCounts | Self::ArgumentValues
        )
    }
}

impl Shell<'_> {
    pub(super) fn special_value(&mut self, special: Special) -> Result<Value> {
        let text = |bytes: &[u8]| Text::new(bytes).map(Value::Text);
        let number = |number: u32| Ok(Value::Integer(number.into()));
        match special {
            Special::Random => number(self.next_random()?),
            Special::SecureRandom => number(self.process.random()? as u32),
            Special::Seconds => Ok(Value::Integer(
                self.process.now().as_second() - self.state.records.started.as_second(),
            )),
            Special::EpochSeconds => Ok(Value::Integer(self.process.now().as_second())),
            Special::EpochRealTime => {
                let now = self.process.now();
                text(format!("{}.{:06}", now.as_second(), now.subsec_microsecond()).as_bytes())
            }
            Special::Line => number(self.context.line),
            Special::ProcessId => number(self.process.pid()),
            Special::ParentId => number(self.context.parent_pid),
            Special::SubshellDepth => number(self.context.subshell_level),
            Special::Command => self.running_command().map(Value::Text),
            Special::ScriptName => Ok(Value::Text(self.context.name.clone())),
            Special::LastArgument => Ok(Value::Text(self.context.last_argument.clone())),
            Special::SetOptions | Special::ShoptOptions => text(
                self.state
                    .options
                    .list(special == Special::SetOptions)
                    .as_bytes(),
            ),
            Special::HostName => text(self.process.identity().hostname.as_bytes()),
            Special::DefaultPath => {
                text(b"/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin:/bin:/sbin:.")
            }
            Special::Functions | Special::Sources | Special::CallLines => self.call_stack(special),
            Special::PipeStatus => Value::list(
                self.context
                    .pipe_status
                    .iter()
                    .map(|&status| Text::from(i64::from(status))),
            ),
            Special::Directories => Value::list(self.directories()?.drain(..)),
            Special::Groups => Value::list([Text::from(i64::from(GROUP_ID))]),
            Special::Version => Value::list(
                ["5", "2", "15", "1", "release", "x86_64-pc-linux-gnu"]
                    .map(|field| Text::short(field.as_bytes())),
            ),
            Special::HistoryNumber => {
                let history = &self.context.history;
                let newest = history.entries().len().checked_sub(1);
                let newest = newest.filter(|_| self.is_on(Flag::History));
                Ok(Value::Integer(
                    newest.map_or(0, |index| history.number_of(index) as i64),
                ))
            }
            Special::ArgumentCounts => self.argument_counts(),
            Special::ArgumentValues => self.argument_values(),
            Special::CommandString => Ok(self
                .context
                .command_string
                .clone()
                .map_or(Value::Unset, Value::Text)),
            Special::Aliases => table(self.state.aliases.iter()),
            Special::Commands => table(
                self.state
                    .records
                    .hashed
                    .iter()
                    .map(|(name, (path, _))| (name, path)),
            ),
        }
    }

    /// `$BASH_COMMAND`
    pub(in crate::shell) fn running_command(&self) -> Result<Text> {
        match (&self.context.loop_clause, &self.running_stage()) {
            (Some(clause), _) => Text::concat(&[b"((", clause, b"))"]),
            (_, Some((commands, index))) => print::command_head(&commands[*index]),
            _ => Ok(Text::EMPTY),
        }
    }

    /// `FUNCNAME`, `BASH_SOURCE` or `BASH_LINENO`.
    fn call_stack(&self, column: Special) -> Result<Value> {
        if column == Special::Functions && !self.calls().any(|call| call.is_function) {
            return Value::list([]);
        }
        let has_main = self.context.origin == Origin::File;
        let count = self.calls().count() + usize::from(has_main);
        let calls = self.calls();
        match column {
            Special::Functions => Value::list(
                calls
                    .map(|call| call.name.clone())
                    .chain([Text::short(b"main")])
                    .take(count),
            ),
            Special::Sources => Value::list(
                [self.context.source.clone()]
                    .into_iter()
                    .chain(calls.map(|call| call.caller_source.clone()))
                    .take(count),
            ),
            _ => Value::list(
                calls
                    .map(|call| call.caller_line)
                    .chain([0])
                    .take(count)
                    .map(|line| Text::from(i64::from(line))),
            ),
        }
    }

    /// The "minimal standard" generator, folded to 15 bits as in bash, so that a seed gives bash's sequence.
    fn next_random(&mut self) -> Result<u32> {
        let (mut seed, last) = self
            .state
            .random
            .map_or_else(|| self.process.random().map(|seed| (seed as u32, 0)), Ok)?;
        loop {
            seed = (u64::from(if seed == 0 { 123_459_876 } else { seed }) * 16_807 % 0x7fff_ffff)
                as u32;
            let value = (seed >> 16 ^ seed & 0xffff) & 0x7fff;
            if value != last {
                self.state.random = Some((seed, value));
                return Ok(value);
            }
        }
    }

    /// Most of these variables ignore what is assigned to them.
    pub(super) fn assign_special(
        &mut self,
        special: Special,
        key: Option<&Key>,
        value: Text,
    ) -> Outcome<()> {
        if special.is_array() {
            text::check_room_to_keep()?;
        }
        match (special, key) {
            (Special::Random, _) => {
                self.state.random = Some((self.evaluate_text(&value)? as u32, 0))
            }
            (Special::Seconds, _) => {
                let started = self
                    .process
                    .now()
                    .as_second()
                    .saturating_sub(self.evaluate_text(&value)?);
                self.state.records_mut().started =
                    Timestamp::from_second(started).unwrap_or_default();
            }
            (Special::SubshellDepth, _) => {
                let level = text::parse_integer(&value).and_then(|level| u16::try_from(level).ok());
                self.context.subshell_level = level.unwrap_or(0).into();
            }
            (Special::ScriptName, _) => self.context.name = value,
            (Special::Aliases, Some(Key::Name(name))) => {
                text::unshare(&mut self.state.aliases)?.insert(name, value)?
            }
            (Special::Commands, _) if self.is_on(Flag::Restricted) => {
                self.warn(format_args!("{value}: restricted"))?
            }
            (Special::Commands, Some(Key::Name(name))) => self.remember_command(name, value, 0)?,
            (Special::Directories, Some(Key::Index(index @ 1..))) => {
                let stack = text::unshare(&mut self.state.records_mut().directory_stack)?;
                if let Some(entry) = stack.get_mut(*index as usize - 1) {
                    *entry = value;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn table<'a>(mut entries: impl Iterator<Item = (&'a Name, &'a Text)>) -> Result<Value> {
    let mut table = Value::empty_array(true);
    entries
        .try_for_each(|(name, value)| table.set_element(&Key::Name(name.clone()), value.clone()))?;
    Ok(table)
}
