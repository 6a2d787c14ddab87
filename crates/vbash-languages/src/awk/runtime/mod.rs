//! The machine that runs a compiled program: its state, and the order of the phases.

mod bignum;
mod calls;
mod comparing;
mod csv;
mod dispatch;
mod elements;
mod fields;
mod functions;
mod io;
mod lint;
mod operands;
mod ordering;
mod process;
mod record;
mod reflection;
mod splitter;
mod variables;

use std::fmt::Display;
use std::rc::Rc;

use vbash_toolkit::format::shown;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::Regex;

use self::calls::Frame;
use self::elements::KeyLoop;
use self::functions::{Random, TextDomains};
use self::io::{MainInput, Streams};
use self::record::Record;
use self::splitter::Spans;
use super::bytecode::{Address, Entries, Program};
use super::data::{Builder, Conversion, Text, Value};
use super::mode::Mode;
use super::special;
use super::syntax::Phase;

/// What the command line asks for, besides the program.
pub(super) struct Invocation<'a> {
    pub(super) mode: Mode,
    pub(super) command_line: &'a [Vec<u8>],
    pub(super) assignments: &'a [Vec<u8>],
    pub(super) arguments: Operands,
}

pub(super) struct Machine<'a> {
    cx: &'a Context<'a>,
    program: &'a Program,
    mode: Mode,
    slots: Vec<Value>,
    /// For each slot, the pattern that it last held.
    regexes: Vec<Option<(Text, Rc<Regex>)>>,
    /// The running instruction, for messages. It is zero between rules.
    position: usize,
    phase: Phase,
    /// `exit` unwinds as an error does, because it may be called inside a sort or a `getline`.
    is_exiting: bool,
    frames: Buffer<Frame>,
    /// What the slots of the running functions held before each call. The rest, from `saved_count` on, are numbers.
    saved: Buffer<Value>,
    saved_count: usize,
    loops: Buffer<KeyLoop>,
    /// `CONVFMT`
    conversion: Conversion,
    /// `OFMT`
    output_conversion: Conversion,
    /// Where an instruction builds a string. It is empty between instructions.
    builder: Builder,
    /// Where `split` notes its fields.
    spans: Spans,
    ignores_case: bool,
    record: Record,
    input: MainInput<'a>,
    streams: Streams,
    random: Random,
    text_domains: TextDomains,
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
        program: &'a Program,
        invocation: Invocation<'a>,
    ) -> Result<()> {
        let mode = invocation.mode;
        let mut machine = Self {
            cx,
            program,
            mode,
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
            saved_count: 0,
            loops: Buffer::new(),
            conversion: Conversion::new(mode),
            output_conversion: Conversion::new(mode),
            builder: Builder::default(),
            spans: Spans::new(),
            ignores_case: false,
            record: Record::new(mode)?,
            input: MainInput::new(cx, program, &invocation),
            streams: Streams::new(cx),
            random: Random::default(),
            text_domains: TextDomains::default(),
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
                match rules {
                    Some(_) => machine.run_phase(Phase::Rules, rules).map(drop)?,
                    None => machine.skip_buffered_records()?,
                }
            }
            Ok(())
        })?;
        // After `exit`, too, what END prints is no part of the edited file.
        self.finish_editing()?;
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
            place = self.program.locations[self.position].describe(&self.program.sources) + ": ";
        }
        let (file, count) = (
            self.value(special::FILENAME).as_text(),
            self.value(special::FNR).number(self.conversion.numerals),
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
