//! `getline`

use std::time::Duration;

use vbash_kernel::Interest;
use vbash_toolkit::framework::prelude::*;

use super::streams::Channel;
use crate::awk::bytecode::{Origin, Slot};
use crate::awk::data::{Text, Value};
use crate::awk::runtime::Machine;
use crate::awk::special::{FILENAME, RT};
use crate::awk::syntax::Phase;

impl Machine<'_> {
    /// Puts 1, 0, -1 or -2 in `status`, and the record in `line`.
    #[inline(never)]
    pub(in crate::awk::runtime) fn getline(
        &mut self,
        origin: Origin,
        name: Slot,
        status: Slot,
        line: Slot,
    ) -> Result<()> {
        let read = match origin {
            Origin::MainInput if matches!(self.phase, Phase::BeginFile | Phase::EndFile) => {
                Err(Error::new(format_args!(
                    "non-redirected `getline' invalid inside `{}' rule",
                    self.phase.name()
                )))
            }
            Origin::MainInput => self.read_main_record(),
            Origin::File => self.read_stream(name, Channel::FromFile, "<"),
            Origin::Command => self.read_stream(name, Channel::FromCommand, "|"),
            Origin::Coprocess => self.read_stream(name, Channel::Coprocess, "|&"),
        };
        match read {
            Ok(true) => {
                self.check_target(line)?;
                let text = self.slots[line.0 as usize].make_input();
                std::mem::swap(text, &mut self.record.spare);
                self.set_number(status, 1.0)
            }
            Ok(false) => self.set_number(status, 0.0),
            Err(error) => {
                let stream = if origin == Origin::MainInput {
                    FILENAME
                } else {
                    name
                };
                let may_retry = error == Error::Os(Errno::TimedOut)
                    && self.stream_setting(&self.text(stream)?, "RETRY")?.is_some();
                self.note_failure(error)?;
                self.set_number(status, if may_retry { -2.0 } else { -1.0 })
            }
        }
    }

    /// Fails if the stream has a `READ_TIMEOUT`, and stays silent for that long before the record is there.
    pub(super) fn await_record(&self, name: &[u8], input: &mut Input) -> Result<()> {
        while !self.input.terminator.is_in(input.buffered()) {
            let Some(timeout) = self.read_timeout(name)? else {
                break;
            };
            self.streams.stdout.flush()?;
            let watched = [(
                input.file().clone(),
                Interest {
                    read: true,
                    write: false,
                },
            )];
            if !self.cx.poll(&watched, Some(timeout))?[0].is_any() {
                return Err(Errno::TimedOut.into());
            }
            if !input.fill()? {
                break;
            }
        }
        Ok(())
    }

    fn read_timeout(&self, name: &[u8]) -> Result<Option<Duration>> {
        let setting = match self.stream_setting(name, "READ_TIMEOUT")? {
            Some(setting) => setting,
            None => Value::string(self.cx.var("GAWK_READ_TIMEOUT").unwrap_or_default())?,
        };
        let milliseconds = setting.number(self.conversion.numerals) as u64;
        Ok((milliseconds > 0).then(|| Duration::from_millis(milliseconds)))
    }

    fn read_stream(&mut self, name: Slot, channel: Channel, operator: &str) -> Result<bool> {
        // Most reads are of a file that is open already.
        if channel == Channel::FromFile
            && !self.input.may_time_out
            && !self.input.sets_rt
            && let Some(name) = self.slots[name.0 as usize].as_text()
            && let Some(stream) = self.streams.get(name, channel)
            && let Some(input) = &stream.input
        {
            let (terminator, record) = (&self.input.terminator, &mut self.record.spare);
            return terminator.read(&mut input.borrow_mut(), record, None);
        }
        let name = self.open_stream(name, channel, operator, |machine, name| {
            machine.streams.start_reading(machine.cx, name)
        })?;
        let Some(stream) = self.streams.get(&name, channel) else {
            return Ok(false);
        };
        stream.flush(self.cx)?;
        let Some(input) = &stream.input else {
            if self.is_nonfatal(&name)? {
                return Err(Errno::BadDescriptor.into());
            }
            return Err(Error::new(
                "getline: attempt to read from closed read end of two-way pipe",
            ));
        };
        if self.input.may_time_out {
            self.await_record(&name, &mut input.borrow_mut())?;
        }
        let ending = self.input.sets_rt.then(|| &mut self.slots[RT.0 as usize]);
        self.input
            .terminator
            .read(&mut input.borrow_mut(), &mut self.record.spare, ending)
    }

    /// Starts the command or has `open_file` open the file, unless it is open, and gives its name.
    pub(super) fn open_stream(
        &mut self,
        name: Slot,
        channel: Channel,
        operator: &str,
        open_file: impl FnOnce(&mut Self, &Text) -> Result<()>,
    ) -> Result<Text> {
        if self.mode.is_sandboxed {
            return Err(Error::new("redirection not allowed in sandbox mode"));
        }
        let name = self.text(name)?;
        if name.is_empty() {
            return Err(Error::new(format_args!(
                "expression for `{operator}' redirection has null string value"
            )));
        }
        match channel {
            _ if self.streams.get(&name, channel).is_some() => {}
            _ if ["/inet/", "/inet4/", "/inet6/"]
                .iter()
                .any(|prefix| name.starts_with_str(prefix)) =>
            {
                return Err(Error::new("network connections are not supported"));
            }
            Channel::FromFile | Channel::ToFile => open_file(self, &name)?,
            _ => {
                let shell = self.subshell(&name)?;
                self.streams.start_command(self.cx, &name, channel, shell)?
            }
        }
        Ok(name)
    }
}
