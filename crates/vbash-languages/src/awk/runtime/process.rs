//! `PROCINFO`, `ENVIRON` and `ERRNO`: what a program learns of its process, and asks of it.

use vbash_kernel::{Environment, GROUP_ID, USER_ID};
use vbash_toolkit::framework::prelude::*;

use super::Machine;
use crate::awk::data::{Key, Table, Value};
use crate::awk::special::{ENVIRON, ERRNO, PROCINFO, SUBSEP};

pub(super) const DEFAULT_TIME_FORMAT: &str = "%a %b %e %H:%M:%S %Z %Y";

impl Machine<'_> {
    pub(super) fn describe_process(&mut self, command_line: &[Vec<u8>]) -> Result<()> {
        let ids = [
            ("pid", self.cx.pid()),
            ("ppid", self.cx.parent_pid()),
            ("pgrpid", self.cx.group()),
            ("uid", USER_ID),
            ("euid", USER_ID),
            ("gid", GROUP_ID),
            ("egid", GROUP_ID),
        ];
        for (name, id) in ids {
            self.set_process_info(name, Value::Number(id.into()))?;
        }
        let texts = [
            ("FS", "FS"),
            ("platform", "posix"),
            ("strftime", DEFAULT_TIME_FORMAT),
            ("version", "5.2.1"),
        ];
        for (name, text) in texts {
            self.set_process_info(name, Value::string(text)?)?;
        }
        if self.mode.is_csv {
            self.set_process_info("CSV", Value::Number(1.0))?;
        }
        let argv = Table::create(1)?;
        argv.borrow_mut().set(0, Value::string(self.cx.name())?)?;
        for (index, word) in (1..).zip(command_line) {
            tick()?;
            argv.borrow_mut().set(index, Value::string(word)?)?;
        }
        self.set_process_info("argv", Value::Array(argv))?;
        self.set_process_info("identifiers", Value::Array(self.identifiers()?))
    }

    pub(super) fn set_process_info(&mut self, name: &str, value: Value) -> Result<()> {
        if !self.mode.is_gawk() {
            return Ok(());
        }
        self.array(PROCINFO)?
            .borrow_mut()
            .set(Key::named(name)?, value)
    }

    pub(super) fn process_info(&self, name: &[u8]) -> Result<Option<Value>> {
        let Some(array) = self.value(PROCINFO).as_array() else {
            return Ok(None);
        };
        Ok(array.borrow().get(&Key::named(name)?).cloned())
    }

    /// `PROCINFO[stream, setting]`
    pub(super) fn stream_setting(&self, stream: &[u8], setting: &str) -> Result<Option<Value>> {
        self.process_info(&[stream, &self.text(SUBSEP)?, setting.as_bytes()].concat())
    }

    pub(super) fn import_environment(&mut self) -> Result<()> {
        let array = self.array(ENVIRON)?;
        for (name, value) in self.cx.environment().iter() {
            tick()?;
            array
                .borrow_mut()
                .set(Key::named(name)?, Value::input(value)?)?;
        }
        Ok(())
    }

    /// What commands inherit: `ENVIRON`, as the program has left it.
    pub(super) fn environment(&mut self) -> Result<(Environment, Lease)> {
        if !self.program.mentions(ENVIRON) || self.mode.is_posix() {
            return Ok((self.cx.environment(), Lease::default()));
        }
        let mut environment = Environment::default();
        let mut lease = Lease::default();
        let array = self.array(ENVIRON)?;
        let array = array.borrow();
        for key in array.keys()?.iter() {
            let name = key.text()?;
            let value = self
                .conversion
                .text(array.get(key).unwrap_or(&Value::Unassigned))?;
            tick_bytes(lease.bytes())?;
            lease.grow(name.len() + value.len() + 2 * size_of::<Vec<u8>>())?;
            environment.set(&name, &value);
        }
        Ok((environment, lease))
    }

    /// Sets `ERRNO` after a failed system call, and passes any other error on.
    pub(super) fn note_failure(&mut self, error: Error) -> Result<()> {
        let Error::Os(errno) = error else {
            return Err(error);
        };
        self.set_errno(&errno.to_string(), error_number(errno))
    }

    /// The number is zero for a failure that is not a system call's.
    pub(super) fn set_errno(&mut self, message: &str, number: u8) -> Result<()> {
        self.set(ERRNO, Value::string(message)?)?;
        self.set_process_info("errno", Value::Number(number.into()))
    }
}

/// Linux's numbers for the ways in which opening and reading fail.
fn error_number(errno: Errno) -> u8 {
    match errno {
        Errno::NotPermitted => 1,
        Errno::NotFound => 2,
        Errno::NoDevice => 6,
        Errno::BadDescriptor => 9,
        Errno::PermissionDenied => 13,
        Errno::NotDirectory => 20,
        Errno::IsDirectory => 21,
        Errno::Invalid => 22,
        Errno::TooManyFiles => 24,
        Errno::NoSpace => 28,
        Errno::ReadOnly => 30,
        Errno::NameTooLong => 36,
        Errno::SymlinkLoop => 40,
        Errno::TimedOut => 110,
        _ => 5,
    }
}
