//! `print` and `printf`.

use vbash_toolkit::format::{Sink, shown};
use vbash_toolkit::framework::prelude::*;

use super::streams::{Channel, is_standard_output, surviving_broken_pipe};
use crate::awk::bytecode::{List, Redirection, Slot};
use crate::awk::data::{Text, printf};
use crate::awk::runtime::Machine;
use crate::awk::special::{OFS, ORS};

impl Machine<'_> {
    #[inline(never)]
    pub(in crate::awk::runtime) fn print(
        &mut self,
        is_formatted: bool,
        redirection: Option<(Redirection, Slot)>,
        values: List,
    ) -> Result<()> {
        let values = self.program.list(values);
        let (printed, name) = match redirection {
            None => (
                self.print_to(&self.streams.stdout.clone(), is_formatted, values),
                None,
            ),
            Some((redirection, name)) => (
                self.print_redirected(redirection, name, is_formatted, values),
                Some(name),
            ),
        };
        let Err(error) = printed else {
            return Ok(());
        };
        let name = name.map_or(Text::new(b"/dev/stdout"), |name| self.text(name))?;
        self.output_failed(if is_formatted { "printf" } else { "print" }, &name, error)
    }

    #[inline(always)]
    fn print_to(&mut self, mut output: &Output, is_formatted: bool, values: &[Slot]) -> Result<()> {
        if !is_formatted {
            return self.print_plainly(values, &mut output);
        }
        // The text is built first, so that a bad format prints nothing.
        self.format("printf", values)?;
        let written = output.write(&self.builder);
        self.builder.clear();
        written
    }

    #[inline(never)]
    fn print_redirected(
        &mut self,
        redirection: Redirection,
        name: Slot,
        is_formatted: bool,
        values: &[Slot],
    ) -> Result<()> {
        let (output, is_immediate) = self.redirect(redirection, name)?;
        let is_pipe = matches!(redirection, Redirection::Command | Redirection::Coprocess);
        surviving_broken_pipe(self.cx, is_pipe, || {
            self.print_to(&output, is_formatted, values)?;
            if is_immediate { output.flush() } else { Ok(()) }
        })
    }

    pub(super) fn is_nonfatal(&self, name: &[u8]) -> Result<bool> {
        Ok(self.process_info(b"NONFATAL")?.is_some()
            || self.stream_setting(name, "NONFATAL")?.is_some())
    }

    /// Only sets `ERRNO` if a stream could not be opened or written, and the program has asked for `NONFATAL`.
    #[cold]
    pub(in crate::awk::runtime) fn output_failed(
        &mut self,
        action: &str,
        name: &[u8],
        error: Error,
    ) -> Result<()> {
        let message = error.to_string();
        let write_failure = message.strip_prefix("write error: ");
        let shown = shown(name);
        match (&error, write_failure) {
            (Error::Os(_), _) if self.is_nonfatal(name)? => self.note_failure(error),
            (Error::Os(_), _) => Err(error.context(format_args!("cannot redirect to `{shown}'"))),
            (_, Some(cause)) if self.is_nonfatal(name)? => self.set_errno(cause, 0),
            (_, Some(cause)) => Err(Error::new(format_args!(
                "{action} to \"{shown}\" failed: {cause}"
            ))),
            (_, None) => Err(error),
        }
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

    /// `printf` and `sprintf`, which write to the builder.
    #[inline(never)]
    pub(in crate::awk::runtime) fn format(&mut self, name: &str, values: &[Slot]) -> Result<()> {
        let [format, arguments @ ..] = values else {
            return Err(Error::new(format_args!("{name}: no arguments")));
        };
        arguments
            .iter()
            .try_for_each(|&argument| self.scalar(argument).map(drop))?;
        self.build(|this, out| {
            let argument = |index: usize| arguments.get(index).map(|&slot| this.value(slot));
            printf(&this.view(*format)?, &argument, &this.conversion, out)
        })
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
            machine.streams.start_writing(machine.cx, name, mode)
        })?;
        if channel == Channel::ToFile && is_standard_output(&name) {
            return Ok((self.streams.stdout.clone(), false));
        }
        let found = self
            .streams
            .get(&name, channel)
            .and_then(|stream| Some((stream.output.clone()?, stream.is_immediate)));
        match found {
            Some(found) => Ok(found),
            None if self.is_nonfatal(&name)? => Err(Errno::BadDescriptor.into()),
            None => Err(Error::new(
                "print: attempt to write to closed write end of two-way pipe",
            )),
        }
    }
}
