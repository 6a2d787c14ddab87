//! `getline`

use vbash_toolkit::framework::prelude::*;

use super::Subshell;
use super::streams::Channel;
use crate::awk::bytecode::{Origin, Slot};
use crate::awk::data::{Text, Value};
use crate::awk::runtime::Machine;
use crate::awk::special::RT;
use crate::awk::syntax::Phase;

impl Machine<'_> {
    /// Puts 1, 0 or -1 in `status`, and the record in `line`.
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
                self.set(line, Value::input(&self.record.spare)?)?;
                self.set_number(status, 1.0)
            }
            Ok(false) => self.set_number(status, 0.0),
            Err(error) => self
                .note_failure(error)
                .and_then(|()| self.set_number(status, -1.0)),
        }
    }

    fn read_stream(&mut self, name: Slot, channel: Channel, operator: &str) -> Result<bool> {
        let name = self.open_stream(name, channel, operator, |machine, name| {
            machine.streams.start_reading(machine.cx, name)
        })?;
        let Some(stream) = self.streams.get(&name, channel) else {
            return Ok(false);
        };
        stream.output.as_ref().map_or(Ok(()), Output::flush)?;
        let input = stream.input.as_ref().ok_or(Errno::BadDescriptor)?;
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
        let name = self.text(name)?;
        if name.is_empty() {
            return Err(Error::new(format_args!(
                "expression for `{operator}' redirection has null string value"
            )));
        }
        match channel {
            _ if self.streams.get(&name, channel).is_some() => {}
            Channel::FromFile | Channel::ToFile => open_file(self, &name)?,
            _ => {
                let shell = Subshell::new(&name, self.environment()?)?;
                self.streams.start_command(self.cx, &name, channel, shell)?
            }
        }
        Ok(name)
    }
}
