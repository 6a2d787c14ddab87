//! The output files: their names, and the filter that may stand in for them.

use std::cell::Cell;

use vbash_kernel::{Child, Disposition, Signal, pipe};
use vbash_toolkit::framework::prelude::*;

use super::Settings;

/// Counts `aa`, `ab`... Unless its length is fixed, it grows on reaching the last letter (`yz`, `zaaa`), so that
/// the names still sort.
pub(super) struct Suffix {
    alphabet: &'static [u8],
    frozen: Vec<u8>,
    digits: Vec<usize>,
    may_grow: bool,
    is_exhausted: bool,
}

impl Suffix {
    pub(super) fn new(settings: &Settings, count: Option<u64>) -> Result<Self> {
        let alphabet = settings.alphabet.unwrap_or(b"abcdefghijklmnopqrstuvwxyz");
        let (radix, start) = (alphabet.len() as u64, settings.first_suffix.unwrap_or(0));
        let length_of = |number: u64| number.checked_ilog(radix).map_or(1, |log| log as usize + 1);
        let needed = count.map_or(0, |count| {
            length_of((count - 1).saturating_add(if start < count { start } else { 0 }))
        });
        let len = settings.suffix_length.filter(|&len| len > 0);
        if len.is_some_and(|len| len < needed) {
            return Err(Error::new(format_args!(
                "the suffix length needs to be at least {needed}"
            )));
        }
        let may_grow = len.is_none() && count.is_none() && settings.first_suffix.is_none();
        let len = len.unwrap_or(needed.max(2));
        if length_of(start) > len {
            return Err(Error::usage(
                "numerical suffix start value is too large for the suffix length",
            ));
        }
        let digit = |place| {
            radix
                .checked_pow(place as u32)
                .map_or(0, |unit| start / unit % radix) as usize
        };
        Ok(Self {
            alphabet,
            frozen: Vec::new(),
            digits: (0..len).rev().map(digit).collect(),
            may_grow,
            is_exhausted: false,
        })
    }

    fn take(&mut self) -> Result<Vec<u8>> {
        if self.is_exhausted {
            return Err(Error::new("output file suffixes exhausted"));
        }
        let text = self
            .frozen
            .iter()
            .copied()
            .chain(self.digits.iter().map(|&digit| self.alphabet[digit]))
            .collect();
        self.is_exhausted = self.digits.iter_mut().rev().all(|digit| {
            *digit = (*digit + 1) % self.alphabet.len();
            *digit == 0
        });
        if self.may_grow && self.digits[0] == self.alphabet.len() - 1 {
            self.frozen.push(self.alphabet[self.digits[0]]);
            self.digits = vec![0; self.digits.len() + 1];
        }
        Ok(text)
    }
}

pub(super) struct Pieces<'a> {
    pub(super) cx: &'a Context<'a>,
    pub(super) settings: &'a Settings,
    pub(super) prefix: &'a [u8],
    pub(super) suffix: Suffix,
    pub(super) input: Metadata,
}

/// An open output file, or the pipe to a filter.
pub(super) struct Piece {
    name: Vec<u8>,
    file: File,
    filter: Option<Child>,
    /// Whether the filter has stopped reading.
    is_refused: Cell<bool>,
}

impl Piece {
    pub(super) fn write(&self, bytes: &[u8]) -> Result<()> {
        match self.file.write_all(bytes) {
            Err(Error::Os(Errno::BrokenPipe)) if self.filter.is_some() => {
                self.is_refused.set(true);
                Ok(())
            }
            written => written.context(|| quote_if_needed(&self.name)),
        }
    }

    pub(super) fn is_refused(&self) -> bool {
        self.is_refused.get()
    }
}

impl Pieces<'_> {
    pub(super) fn create(&mut self) -> Result<Piece> {
        let (cx, ending) = (self.cx, self.settings.ending.as_deref().unwrap_or_default());
        let name = [self.prefix, &self.suffix.take()?, ending].concat();
        if let Some(command) = &self.settings.filter {
            return self.start_filter(command, name);
        }
        if self.settings.verbose {
            writeln!(cx.out, "creating file {}", quote(&name))?;
        }
        if cx
            .stat(&name)
            .optional()?
            .is_some_and(|target| target.is_file() && target.is_same_file(&self.input))
        {
            return Err(Error::new(format_args!(
                "{} would overwrite input; aborting",
                quote(&name)
            )));
        }
        let file = cx
            .open(&name, Open::TRUNCATE)
            .context(|| quote_if_needed(&name))?;
        Ok(Piece {
            name,
            file,
            filter: None,
            is_refused: Cell::new(false),
        })
    }

    fn start_filter(&self, command: &[u8], name: Vec<u8>) -> Result<Piece> {
        let cx = self.cx;
        if self.settings.verbose {
            writeln!(cx.out, "executing with FILE={}", quote_if_needed(&name))?;
        }
        cx.out.flush()?;
        cx.set_disposition(Signal::PIPE, Disposition::Ignore);
        let ((reader, file), mut environment) = (pipe(), cx.environment());
        environment.set(b"FILE", &name);
        let argv = vec![b"sh".to_vec(), b"-c".to_vec(), command.to_vec()];
        let child = cx.spawn(move |child| {
            child.set_disposition(Signal::PIPE, Disposition::Default);
            child.set_environment(environment);
            child.set_fd(0, reader)?;
            child.exec(argv)
        })?;
        Ok(Piece {
            name,
            file,
            filter: Some(child),
            is_refused: Cell::new(false),
        })
    }

    pub(super) fn close(&self, piece: Piece) -> Result<()> {
        drop(piece.file);
        let Some((child, command)) = piece.filter.zip(self.settings.filter.as_ref()) else {
            return Ok(());
        };
        match self.cx.wait(&child)?.code() {
            status if status == 0 || status == Signal::PIPE.exit_code() => Ok(()),
            status => {
                let (name, command) = (quote_if_needed(&piece.name), command.as_bstr());
                Err(Error::new(format_args!(
                    "with FILE={name}, exit {status} from command: {command}"
                ))
                .with_status(status))
            }
        }
    }
}
