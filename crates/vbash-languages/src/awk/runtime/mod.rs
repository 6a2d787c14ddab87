//! The machine that runs a compiled program: its state, and the order of the phases.

mod calls;
mod dispatch;
mod elements;
mod functions;
mod io;
mod operands;
mod ordering;
mod record;
mod splitter;
mod variables;

use std::fmt::Display;
use std::rc::Rc;

use vbash_toolkit::format::shown;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::Regex;

use self::calls::Frame;
use self::elements::KeyLoop;
use self::functions::Random;
use self::io::{MainInput, Streams};
use self::record::Record;
use super::bytecode::{Address, Entries, Program};
use super::data::{Conversion, Text, Value};
use super::special;
use super::syntax::{Phase, Source};

/// What the command line asks for, besides the program.
pub(super) struct Invocation<'a> {
    pub(super) sources: &'a [Source],
    pub(super) assignments: &'a [Vec<u8>],
    pub(super) arguments: Operands,
    pub(super) is_utf8: bool,
    pub(super) edits_in_place: bool,
}

pub(super) struct Machine<'a> {
    cx: &'a Context<'a>,
    program: &'a Program<'a>,
    sources: &'a [Source],
    slots: Vec<Value>,
    /// For each slot, the pattern that it last held.
    regexes: Vec<Option<(Text, Rc<Regex>)>>,
    /// The running instruction, for messages. It is zero between rules.
    position: usize,
    phase: Phase,
    /// `exit` unwinds as an error does, because it may be called inside a sort or a `getline`.
    is_exiting: bool,
    frames: Buffer<Frame>,
    /// What the slots of the running functions held before each call.
    saved: Buffer<Value>,
    loops: Buffer<KeyLoop>,
    /// `CONVFMT`
    conversion: Conversion,
    /// `OFMT`
    output_conversion: Conversion,
    is_utf8: bool,
    ignores_case: bool,
    record: Record,
    input: MainInput<'a>,
    streams: Streams,
    random: Random,
}

/// Why a phase's code ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Finished,
    /// `nextfile` in BEGINFILE.
    SkipFile,
}

impl<'a> Machine<'a> {
    pub(super) fn run(
        cx: &'a Context<'a>,
        program: &'a Program<'a>,
        invocation: Invocation<'a>,
    ) -> Result<()> {
        let Invocation {
            sources, is_utf8, ..
        } = invocation;
        let mut machine = Self {
            cx,
            program,
            sources,
            slots: program
                .slots
                .iter()
                .map(|(value, _)| value.clone())
                .collect(),
            regexes: vec![None; program.slots.len()],
            position: 0,
            phase: Phase::Begin,
            is_exiting: false,
            frames: Buffer::new(),
            saved: Buffer::new(),
            loops: Buffer::new(),
            conversion: Conversion {
                format: None,
                is_utf8,
            },
            output_conversion: Conversion {
                format: None,
                is_utf8,
            },
            is_utf8,
            ignores_case: false,
            record: Record::new()?,
            input: MainInput::new(
                invocation.edits_in_place,
                program.mentioned.contains(&special::RT),
            ),
            streams: Streams::new(cx),
            random: Random::default(),
        };
        let ran = machine
            .initialize(&invocation)
            .and_then(|()| machine.run_phases());
        let ran =
            ran.map_err(|error| error.context(format_args!("{}fatal", machine.whereabouts())));
        let closed = machine.streams.close_all(cx).context(|| "fatal");
        ran.and(closed)
    }

    fn run_phases(&mut self) -> Result<()> {
        let Entries {
            begin,
            begin_file,
            rules,
            end_file,
            end,
        } = self.program.entries;
        self.until_exit(|machine| {
            machine.run_phase(Phase::Begin, begin)?;
            let reads_input = rules.or(end).or(begin_file).or(end_file).is_some();
            while reads_input && machine.next_main_record()? {
                machine.run_phase(Phase::Rules, rules)?;
            }
            Ok(())
        })?;
        self.until_exit(|machine| machine.run_phase(Phase::End, end).map(drop))?;
        self.finish_editing()
    }

    fn until_exit(&mut self, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let ran = body(self);
        self.unwind();
        if std::mem::take(&mut self.is_exiting) {
            Ok(())
        } else {
            ran
        }
    }

    fn run_phase(&mut self, phase: Phase, entry: Option<Address>) -> Result<Ending> {
        let Some(entry) = entry else {
            return Ok(Ending::Finished);
        };
        let outer = (std::mem::replace(&mut self.phase, phase), self.position);
        let ending = self.execute(entry)?;
        (self.phase, self.position) = outer;
        Ok(ending)
    }

    /// What a message starts with: the place in the program and in the input.
    fn whereabouts(&self) -> String {
        let mut place = String::new();
        if self.position > 0 {
            place = self.program.locations[self.position].describe(self.sources) + ": ";
        }
        let (file, count) = (
            self.value(special::FILENAME).as_text(),
            self.value(special::FNR).number(),
        );
        if self.position > 0 && count > 0.0 {
            place += &format!(
                "(FILENAME={} FNR={count}) ",
                shown(file.map_or(b"", |name| &name[..]))
            );
        }
        place
    }

    fn warn(&self, message: impl Display) -> Result<()> {
        self.cx
            .warn(format_args!("{}warning: {message}", self.whereabouts()))
    }
}
