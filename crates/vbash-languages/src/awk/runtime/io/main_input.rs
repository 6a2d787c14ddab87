//! The files that `ARGV` names, one after the other.

use vbash_toolkit::format::shown;
use vbash_toolkit::framework::prelude::*;

use super::Terminator;
use super::inplace::Edit;
use super::streams::SharedInput;
use crate::awk::bytecode::{Program, Slot};
use crate::awk::data::{Key, Text, Value};
use crate::awk::runtime::{Ending, Invocation, Machine};
use crate::awk::special::{ARGC, ARGIND, ARGV, ERRNO, FILENAME, FNR, FS, NR, PROCINFO, RT};
use crate::awk::syntax::Phase;

pub(in crate::awk::runtime) struct MainInput<'a> {
    pub(in crate::awk::runtime) terminator: Terminator,
    /// Which of `FS`, `FPAT` and `FIELDWIDTHS` was assigned last.
    pub(in crate::awk::runtime) field_rule: Slot,

    pub(super) sets_rt: bool,
    file: Option<SharedInput>,
    next_argument: usize,
    has_had_file: bool,
    /// Whether anything could ask for a limit on how long a read waits.
    pub(super) may_time_out: bool,
    /// The only files that `--sandbox` lets it read.
    allowed_files: Option<Operands>,
    pub(super) edit: Option<Edit<'a>>,
}

impl MainInput<'_> {
    pub(in crate::awk::runtime) fn new(
        cx: &Context,
        program: &Program,
        invocation: &Invocation,
    ) -> Self {
        let mode = invocation.mode;
        Self {
            terminator: if mode.is_csv {
                Terminator::Csv
            } else {
                Terminator::Byte(b'\n')
            },
            field_rule: FS,
            sets_rt: mode.is_gawk() && program.mentions(RT),
            file: None,
            next_argument: 1,
            has_had_file: false,
            may_time_out: program.mentions(PROCINFO) || cx.var("GAWK_READ_TIMEOUT").is_some(),
            allowed_files: mode.is_sandboxed.then(|| invocation.arguments.clone()),
            edit: None,
        }
    }
}

/// What comes next for the main rules.
pub(in crate::awk::runtime) enum Arrival {
    Record,
    /// A record that the program's filter is known to match.
    MatchingRecord,
    End,
}

impl Machine<'_> {
    /// Makes `$0` the next record that the main rules may have work for.
    #[inline(always)]
    pub(in crate::awk::runtime) fn next_relevant_record(&mut self) -> Result<Arrival> {
        if let Terminator::Byte(byte) = self.input.terminator
            && !self.input.sets_rt
        {
            if let Some(filter) = self.program.filter
                && self.skip_to_match(filter, byte)?
            {
                return Ok(Arrival::MatchingRecord);
            }
            if self.take_buffered_record(byte)? {
                return Ok(Arrival::Record);
            }
        }
        Ok(match self.next_main_record()? {
            true => Arrival::Record,
            false => Arrival::End,
        })
    }

    /// Takes the next record if all of it is at hand.
    #[inline(always)]
    fn take_buffered_record(&mut self, terminator: u8) -> Result<bool> {
        let Some(file) = &self.input.file else {
            return Ok(false);
        };
        let mut input = file.borrow_mut();
        let Some(len) = memchr::memchr(terminator, input.buffered()) else {
            return Ok(false);
        };
        tick_bytes(len)?;
        self.record.accept(&input.buffered()[..len])?;
        input.consume(len + 1);
        drop(input);
        self.count_records(1)?;
        Ok(true)
    }

    /// Searches all the records at hand in one go, and takes the first that matches. If there is none, it leaves just
    /// the last one, since END may look at that.
    #[inline(never)]
    fn skip_to_match(&mut self, filter: Slot, terminator: u8) -> Result<bool> {
        let regex = self.regex(filter)?;
        let Some(file) = &self.input.file else {
            return Ok(false);
        };
        let mut input = file.borrow_mut();
        let text = input.buffered();
        let found = regex.find_line(text, 0, terminator)?;
        let whole = found.clone().filter(|line| line.end < text.len());
        let start = match found {
            Some(line) => line.start,
            None => start_of_last(text, terminator),
        };
        let mut count = bytecount::count(&text[..start], terminator);
        let mut taken = start;
        if let Some(line) = &whole {
            self.record.accept(&text[line.clone()])?;
            count += 1;
            taken = line.end + 1;
        }
        input.consume(taken);
        drop(input);
        tick_bytes(taken)?;
        if count > 0 {
            self.count_records(count)?;
        }
        Ok(whole.is_some())
    }

    /// Counts the records at hand for a program without main rules, and leaves the last one to be read.
    pub(in crate::awk::runtime) fn skip_buffered_records(&mut self) -> Result<()> {
        let (Some(file), &Terminator::Byte(terminator)) =
            (&self.input.file, &self.input.terminator)
        else {
            return Ok(());
        };
        let mut input = file.borrow_mut();
        let start = start_of_last(input.buffered(), terminator);
        let count = bytecount::count(&input.buffered()[..start], terminator);
        input.consume(start);
        drop(input);
        tick_bytes(start)?;
        self.count_records(count)
    }

    #[inline(always)]
    fn count_records(&mut self, count: usize) -> Result<()> {
        self.set_number(NR, self.number(NR)? + count as f64)?;
        self.set_number(FNR, self.number(FNR)? + count as f64)
    }

    /// Makes the next record `$0`, and tells whether there was one.
    #[inline(never)]
    pub(in crate::awk::runtime) fn next_main_record(&mut self) -> Result<bool> {
        let is_read = self.read_main_record()?;
        if is_read {
            self.record.accept_spare();
        }
        Ok(is_read)
    }

    /// Reads into the record's spare text.
    pub(super) fn read_main_record(&mut self) -> Result<bool> {
        loop {
            let Some(file) = &self.input.file else {
                if self.open_next_file()? {
                    continue;
                } else {
                    return Ok(false);
                }
            };
            if self.input.may_time_out && file.borrow().buffered().is_empty() {
                self.await_record(&self.text(FILENAME)?, &mut file.borrow_mut())?;
            }
            let ending = self.input.sets_rt.then(|| &mut self.slots[RT.0 as usize]);
            let read =
                self.input
                    .terminator
                    .read(&mut file.borrow_mut(), &mut self.record.spare, ending);
            match read {
                Ok(true) => break,
                Ok(false) => self.end_file()?,
                Err(error) => {
                    return Err(error.context(format_args!(
                        "error reading input file `{}'",
                        shown(&self.text(FILENAME)?)
                    )));
                }
            }
        }
        self.count_records(1)?;
        Ok(true)
    }

    /// Tells whether an argument was left, though it may have been skipped.
    fn open_next_file(&mut self) -> Result<bool> {
        while (self.input.next_argument as f64) < self.number(ARGC)? {
            tick()?;
            let index = self.input.next_argument;
            self.input.next_argument += 1;
            let argument = self
                .array(ARGV)?
                .borrow()
                .get(&Key::from(index))
                .cloned()
                .unwrap_or_default();
            let name = self.conversion.text(&argument)?;
            if self.mode.is_gawk() {
                self.set(ARGIND, index.into())?;
            }
            let is_assignment =
                !self.mode.ignores_assignments && self.assign_from_outside(&name)?;
            if !name.is_empty() && !is_assignment {
                self.check_allowed(&name)?;
                return self.begin_file(name).map(|()| true);
            }
        }
        if self.input.has_had_file {
            Ok(false)
        } else {
            self.begin_file(Text::new(b"-")?).map(|()| true)
        }
    }

    fn check_allowed(&self, name: &[u8]) -> Result<()> {
        match &self.input.allowed_files {
            Some(allowed) if !allowed.iter().any(|known| known == name) => {
                Err(Error::new(format_args!(
                    "cannot add a new file ({}) to ARGV in sandbox mode",
                    shown(name)
                )))
            }
            _ => Ok(()),
        }
    }

    fn begin_file(&mut self, name: Text) -> Result<()> {
        if self.program.sources.has_extension("readfile")
            && self.process_info(b"readfile")?.is_some()
        {
            return Err(Error::new(
                "PROCINFO[\"readfile\"] is not supported: RS = \"^$\" reads whole files",
            ));
        }
        self.input.has_had_file = true;
        self.set(FILENAME, Value::Input(name.clone()))?;
        self.set_number(FNR, 0.0)?;
        self.set(ERRNO, Value::String(Text::EMPTY))?;
        let opened = self.streams.open_file(self.cx, &name);
        match &opened {
            Ok(_) if self.program.sources.edits_in_place => self.start_editing(&name)?,
            Ok(_) => {}
            Err(error) => self.note_failure(error.clone())?,
        }
        if self.program.entries.begin_file.is_some() {
            self.record.assign(Text::EMPTY, true);
        }
        match (
            self.run_phase(Phase::BeginFile, self.program.entries.begin_file)?,
            opened,
        ) {
            (Ending::SkipFile, Ok(_)) => self.after_file(),
            (Ending::SkipFile, Err(_)) => Ok(()),
            (_, Err(Error::Os(Errno::IsDirectory))) if self.mode.is_gawk() => {
                self.warn(format_args!(
                    "command line argument `{}' is a directory: skipped",
                    shown(&name)
                ))
            }
            (_, opened) => {
                let file = opened
                    .context(|| format!("cannot open file `{}' for reading", shown(&name)))?;
                self.input.file = Some(file);
                Ok(())
            }
        }
    }

    pub(in crate::awk::runtime) fn end_file(&mut self) -> Result<()> {
        self.input.file.take().map_or(Ok(()), |_| self.after_file())
    }

    fn after_file(&mut self) -> Result<()> {
        self.run_phase(Phase::EndFile, self.program.entries.end_file)?;
        self.finish_editing()
    }
}

/// Where the last record of `text` starts, whether it is whole or not.
fn start_of_last(text: &[u8], terminator: u8) -> usize {
    let before_end = &text[..text.len().saturating_sub(1)];
    memchr::memrchr(terminator, before_end).map_or(0, |at| at + 1)
}
