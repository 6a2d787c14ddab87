//! The files that `ARGV` names, one after the other, and editing them in place.

use vbash_kernel::Replacement;
use vbash_toolkit::format::shown;
use vbash_toolkit::framework::prelude::*;

use super::Terminator;
use super::streams::SharedInput;
use crate::awk::bytecode::Slot;
use crate::awk::data::{Key, Text, Value};
use crate::awk::runtime::{Ending, Machine};
use crate::awk::special::{ARGC, ARGIND, ARGV, ERRNO, FILENAME, FNR, FS, NR, RT};
use crate::awk::syntax::Phase;

pub(in crate::awk::runtime) struct MainInput<'a> {
    pub(in crate::awk::runtime) terminator: Terminator,
    /// Which of `FS`, `FPAT` and `FIELDWIDTHS` was assigned last.
    pub(in crate::awk::runtime) field_rule: Slot,
    pub(in crate::awk::runtime) backup_suffix: Text,
    pub(super) sets_rt: bool,
    file: Option<SharedInput>,
    next_argument: usize,
    has_had_file: bool,
    edits_in_place: bool,
    edit: Option<(Text, Replacement<'a>)>,
}

impl MainInput<'_> {
    pub(in crate::awk::runtime) fn new(edits_in_place: bool, sets_rt: bool) -> Self {
        Self {
            terminator: Terminator::Byte(b'\n'),
            field_rule: FS,
            backup_suffix: Text::EMPTY,
            sets_rt,
            file: None,
            next_argument: 1,
            has_had_file: false,
            edits_in_place,
            edit: None,
        }
    }
}

impl Machine<'_> {
    /// Makes the next record `$0`, and tells whether there was one.
    #[inline]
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
        self.set_number(NR, self.number(NR)? + 1.0)?;
        self.set_number(FNR, self.number(FNR)? + 1.0).map(|()| true)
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
            self.set(ARGIND, index.into())?;
            if !name.is_empty() && !self.assign_from_outside(&name)? {
                return self.begin_file(name).map(|()| true);
            }
        }
        if self.input.has_had_file {
            Ok(false)
        } else {
            self.begin_file(Text::new(b"-")?).map(|()| true)
        }
    }

    fn begin_file(&mut self, name: Text) -> Result<()> {
        self.input.has_had_file = true;
        self.set(FILENAME, Value::Input(name.clone()))?;
        self.set_number(FNR, 0.0)?;
        self.set(ERRNO, Value::String(Text::EMPTY))?;
        let opened = self.streams.open_file(self.cx, &name);
        match &opened {
            Ok(_) if self.input.edits_in_place && *name != *b"-" => self.start_editing(&name)?,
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
            (_, Err(Error::Os(Errno::IsDirectory))) => self.warn(format_args!(
                "command line argument `{}' is a directory: skipped",
                shown(&name)
            )),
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

    fn start_editing(&mut self, name: &Text) -> Result<()> {
        let replacement = self
            .cx
            .replace(name)
            .context(|| format!("cannot edit `{}' in place", shown(name)))?;
        self.streams.stdout = Output::new(replacement.file().clone());
        self.input.edit = Some((name.clone(), replacement));
        Ok(())
    }

    /// Puts the output so far in the place of the file that is being edited, if there is one.
    pub(in crate::awk::runtime) fn finish_editing(&mut self) -> Result<()> {
        let Some((name, replacement)) = self.input.edit.take() else {
            return Ok(());
        };
        std::mem::replace(&mut self.streams.stdout, self.cx.out.clone()).flush()?;
        if !self.input.backup_suffix.is_empty() {
            let backup = [&name[..], &self.input.backup_suffix].concat();
            let link = |new: &[u8]| self.cx.hard_link(&name, new);
            let made = match self.cx.replace_with(&backup, link) {
                // The filesystem has no hard links.
                Err(Error::Os(Errno::NotPermitted)) => self.cx.rename(&name, &backup),
                linked => linked,
            };
            made.context(|| format!("cannot make the backup `{}'", shown(&backup)))?;
        }
        replacement
            .commit()
            .context(|| format!("cannot edit `{}' in place", shown(&name)))
    }
}
