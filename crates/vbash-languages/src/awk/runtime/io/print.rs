//! `print` and `printf`.

use vbash_toolkit::format::{Sink, shown};
use vbash_toolkit::framework::prelude::*;

use super::streams::Channel;
use crate::awk::bytecode::{List, Redirection, Slot};
use crate::awk::data::printf;
use crate::awk::runtime::Machine;
use crate::awk::special::{OFS, ORS};

impl Machine<'_> {
    pub(in crate::awk::runtime) fn print(
        &mut self,
        is_formatted: bool,
        redirection: Option<(Redirection, Slot)>,
        values: List,
    ) -> Result<()> {
        let (output, is_immediate) = match redirection {
            Some((redirection, name)) => self.redirect(redirection, name)?,
            None => (self.streams.stdout.clone(), false),
        };
        match self.program.list(values) {
            values if is_formatted => self.format("printf", values, &mut &output)?,
            values => self.print_plainly(values, &mut &output)?,
        }
        if is_immediate { output.flush() } else { Ok(()) }
    }

    #[inline]
    fn print_plainly(&mut self, values: &[Slot], out: &mut impl Sink) -> Result<()> {
        if values.is_empty() {
            out.put(self.record.text(&self.conversion)?)?;
        }
        for (index, &value) in values.iter().enumerate() {
            if index > 0 {
                self.conversion.write(self.value(OFS), out)?;
            }
            self.output_conversion.write(self.scalar(value)?, out)?;
        }
        self.conversion.write(self.value(ORS), out)
    }

    /// `printf` and `sprintf`.
    pub(in crate::awk::runtime) fn format(
        &self,
        name: &str,
        values: &[Slot],
        out: &mut impl Sink,
    ) -> Result<()> {
        let [format, arguments @ ..] = values else {
            return Err(Error::new(format_args!("{name}: no arguments")));
        };
        arguments
            .iter()
            .try_for_each(|&argument| self.scalar(argument).map(drop))?;
        let argument = |index: usize| arguments.get(index).map(|&slot| self.value(slot));
        printf(&self.text(*format)?, &argument, &self.conversion, out)
    }

    /// The output, and whether to flush it at once.
    fn redirect(&mut self, redirection: Redirection, name: Slot) -> Result<(Output, bool)> {
        let (channel, operator, mode) = match redirection {
            Redirection::Truncate => (Channel::ToFile, ">", Open::TRUNCATE),
            Redirection::Append => (Channel::ToFile, ">>", Open::APPEND),
            Redirection::Command => (Channel::ToCommand, "|", Open::WRITE),
            Redirection::Coprocess => (Channel::Coprocess, "|&", Open::WRITE),
        };
        let name = self.open_stream(name, channel, operator, |machine, name| {
            machine
                .streams
                .start_writing(machine.cx, name, mode)
                .context(|| format!("cannot redirect to `{}'", shown(name)))
        })?;
        let found = self
            .streams
            .get(&name, channel)
            .and_then(|stream| Some((stream.output.clone()?, stream.is_immediate)));
        found.ok_or_else(|| {
            Error::new("print: attempt to write to closed write end of two-way pipe")
        })
    }
}
