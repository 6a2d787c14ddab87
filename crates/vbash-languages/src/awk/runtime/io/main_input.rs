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
