//! The special variables: their first values, and what assigning to them sets off.

use vbash_kernel::{Environment, GROUP_ID, USER_ID};
use vbash_toolkit::format::shown;
use vbash_toolkit::framework::prelude::*;

use super::io::Terminator;
use super::splitter::Splitter;
use super::{Invocation, Machine};
use crate::awk::builtin::Builtin;
use crate::awk::bytecode::Slot;
use crate::awk::data::{Key, Text, Value};
use crate::awk::special::*;
use crate::awk::syntax::{is_name, unescape};

const DEFAULT_NUMBER_FORMAT: &str = "%.6g";
pub(super) const DEFAULT_TIME_FORMAT: &str = "%a %b %e %H:%M:%S %Z %Y";

const STRINGS: [(Slot, &str); 12] = [
    (CONVFMT, DEFAULT_NUMBER_FORMAT),
    (OFMT, DEFAULT_NUMBER_FORMAT),
    (FS, " "),
    (OFS, " "),
    (RS, "\n"),
    (ORS, "\n"),
    (SUBSEP, "\x1c"),
    (FPAT, "[^[:space:]]+"),
    (FIELDWIDTHS, ""),
    (FILENAME, ""),
    (ERRNO, ""),
    (RT, ""),
];

impl Machine<'_> {
    pub(super) fn initialize(&mut self, invocation: &Invocation) -> Result<()> {
        STRINGS
            .into_iter()
            .try_for_each(|(variable, text)| self.set(variable, Value::string(text)?))?;
        [ARGIND, FNR, IGNORECASE, NR, RSTART, RLENGTH]
            .into_iter()
            .try_for_each(|slot| self.set_number(slot, 0.0))?;
        let arguments = std::iter::once(self.cx.name().as_bytes())
            .chain(invocation.arguments.iter().map(Vec::as_slice));
        for (index, argument) in arguments.enumerate() {
            tick()?;
            self.array(ARGV)?
                .borrow_mut()
                .set(index, Value::input(argument)?)?;
        }
        self.set(ARGC, (invocation.arguments.len() + 1).into())?;
        if self.program.mentioned.contains(&ENVIRON) {
            let array = self.array(ENVIRON)?;
            let environment = self.cx.environment();
            environment.iter().try_for_each(|(name, value)| {
                array
                    .borrow_mut()
                    .set(Key::named(name)?, Value::input(value)?)
            })?;
        }
        if self.program.mentioned.contains(&PROCINFO) {
            self.describe_process()?;
        }
        for assignment in invocation.assignments {
            if !self.assign_from_outside(assignment)? {
                let name = assignment.split_str("=").next().unwrap_or_default();
                return Err(Error::new(format_args!(
                    "`{}' is not a legal variable name",
                    shown(name)
                )));
            }
        }
        Ok(())
    }

    fn describe_process(&mut self) -> Result<()> {
        let (pid, parent) = (self.cx.pid(), self.cx.parent_pid());
        let ids = [
            ("pid", pid),
            ("ppid", parent),
            ("uid", USER_ID),
            ("euid", USER_ID),
            ("gid", GROUP_ID),
            ("egid", GROUP_ID),
        ];
        let texts = [
            ("FS", "FS"),
            ("platform", "posix"),
            ("strftime", DEFAULT_TIME_FORMAT),
            ("version", "5.2.1"),
        ];
        ids.into_iter()
            .try_for_each(|(name, id)| self.set_process_info(name, Value::Number(id.into())))?;
        texts
            .into_iter()
            .try_for_each(|(name, text)| self.set_process_info(name, Value::string(text)?))
    }

    fn set_process_info(&mut self, name: &str, value: Value) -> Result<()> {
        self.array(PROCINFO)?
            .borrow_mut()
            .set(Key::named(name)?, value)
    }

    /// Carries out `NAME=VALUE` from the command line, and tells whether it is of that form.
    pub(super) fn assign_from_outside(&mut self, assignment: &[u8]) -> Result<bool> {
        let Some((name, raw)) = assignment
            .split_once_str("=")
            .filter(|(name, _)| is_name(name))
        else {
            return Ok(false);
        };
        if Builtin::find(name).is_some() {
            return Err(Error::new(format_args!(
                "cannot use gawk builtin `{}' as variable name",
                shown(name)
            )));
        }
        let value = unescape(raw, |warning| self.warn(warning))?;
        if matches!(name, b"inplace::suffix" | b"INPLACE_SUFFIX") {
            self.input.backup_suffix = value.clone();
        }
        match self
            .program
            .names
            .get_index_of(name)
            .map(|index| Slot(index as u32))
        {
            Some(NF) => self.record.set_field_count(Value::Input(value).number())?,
            Some(variable) => self
                .set(variable, Value::Input(value))
                .and_then(|()| self.changed(variable))?,
            None => {}
        }
        Ok(true)
    }

    pub(super) fn changed(&mut self, variable: Slot) -> Result<()> {
        let format = |text: Text| (*text != *DEFAULT_NUMBER_FORMAT.as_bytes()).then_some(text);
        match variable {
            CONVFMT => self.conversion.format = format(self.text(CONVFMT)?),
            OFMT => self.output_conversion.format = format(self.text(OFMT)?),
            OFS => self.record.set_joiner(self.text(OFS)?, &self.conversion)?,
            FS | FPAT | FIELDWIDTHS => {
                self.input.field_rule = variable;
                self.set_process_info("FS", Value::string(NAMES[variable.0 as usize])?)?;
                self.update_splitter()?
            }
            RS => {
                self.input.terminator =
                    Terminator::new(&self.text(RS)?, |pattern| self.compile(pattern))?;
                self.update_splitter()?
            }
            IGNORECASE if self.ignores_case != self.value(IGNORECASE).is_true() => {
                self.ignores_case ^= true;
                self.regexes.fill(None);
                self.changed(RS)?
            }
            _ => {}
        }
        Ok(())
    }

    fn update_splitter(&mut self) -> Result<()> {
        let rule = self.input.field_rule;
        let splitter = match rule {
            FPAT => Splitter::Content(self.regex(FPAT)?),
            FIELDWIDTHS => Splitter::widths(&self.text(FIELDWIDTHS)?, self.is_utf8)?,
            _ => match (self.separator(FS)?, &self.input.terminator) {
                (Splitter::Bytes(byte, _), Terminator::BlankLines) => Splitter::Bytes(byte, b'\n'),
                (splitter, _) => splitter,
            },
        };
        self.record.set_splitter(splitter)
    }

    /// The splitter for `FS`, or for the third argument of `split`.
    pub(super) fn separator(&mut self, slot: Slot) -> Result<Splitter> {
        let text = self.text(slot)?;
        let is_regex = matches!(self.value(slot), Value::Regex(_)) && !text.is_empty();
        match Splitter::plain(&text, self.is_utf8).filter(|_| !is_regex) {
            Some(splitter) => Ok(splitter),
            None => self.regex(slot).map(Splitter::Separator),
        }
    }

    /// What commands inherit: `ENVIRON`, as the program has left it.
    pub(super) fn environment(&mut self) -> Result<(Environment, Lease)> {
        if !self.program.mentioned.contains(&ENVIRON) {
            return Ok((self.cx.environment(), Lease::default()));
        }
        let (mut environment, mut lease, array) = (
            Environment::default(),
            Lease::default(),
            self.array(ENVIRON)?,
        );
        let array = array.borrow();
        for key in array.keys()?.iter() {
            let (name, value) = (
                key.text()?,
                self.conversion
                    .text(array.get(key).unwrap_or(&Value::Untyped))?,
            );
            tick_bytes(lease.bytes())?;
            lease.grow(name.len() + value.len() + 2 * size_of::<Vec<u8>>())?;
            environment.set(&name, &value);
        }
        Ok((environment, lease))
    }

    /// Sets `ERRNO` after a failed system call, and passes any other error on.
    pub(super) fn note_failure(&mut self, error: Error) -> Result<()> {
        if let Error::Os(errno) = error {
            self.set(ERRNO, Value::string(errno.to_string())?)
        } else {
            Err(error)
        }
    }
}
