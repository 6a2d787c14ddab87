//! Running a script over its input.

use std::io::SeekFrom;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::Regex;

use super::address::RangeState;
use super::input::{Lines, Space};
use super::output::Destination;
use super::program::{Action, Program, Substitution, Target};
use super::skip::Skipper;
use super::{Settings, escapes};

const DEFAULT_LINE_LENGTH: usize = 70;

pub(super) struct Machine<'a> {
    cx: &'a Context<'a>,
    pub(super) settings: &'a Settings,
    program: &'a Program,
    pub(super) lines: Lines<'a>,
    pub(super) pattern: Space,
    hold: Space,
    spare: Buffer,
    pub(super) ranges: Vec<RangeState>,
    pub(super) last_regex: Option<&'a Regex>,
    /// What is printed before the next line is read.
    appended: Buffer<Appended<'a>>,
    /// The files of `R`. One that cannot be opened has no lines.
    line_sources: Vec<Option<Input>>,
    has_replaced: bool,
    utf8: bool,
}

enum Appended<'a> {
    Text(&'a [u8]),
    File(&'a [u8]),
    Line(Buffer),
}

/// What follows a command.
enum Then {
    NextCommand,
    Jump(Target),
    EndCycle { prints: bool },
    Quit(u8),
}

impl<'a> Machine<'a> {
    pub(super) fn new(
        cx: &'a Context<'a>,
        settings: &'a Settings,
        program: &'a Program,
        files: &'a [Vec<u8>],
    ) -> Self {
        Self {
            cx,
            settings,
            program,
            lines: Lines::new(cx, settings, files),
            pattern: Space::default(),
            hold: Space::default(),
            spare: Buffer::new(),
            ranges: Vec::new(),
            last_regex: None,
            appended: Buffer::new(),
            line_sources: Vec::new(),
            has_replaced: false,
            utf8: cx.is_utf8(),
        }
    }

    pub(super) fn run(mut self) -> Result<()> {
        for name in &self.program.inputs {
            self.line_sources.push(self.open(name)?);
        }
        let mut skipper = Skipper::new(self.program).filter(|_| !self.settings.is_unbuffered);
        while self.read_line()? {
            if self.lines.number == 1 {
                self.start_stream()?;
            }
            if let Some(status) = self.cycle()? {
                if self.cx.status() == 0 {
                    self.cx.set_status(status);
                }
                break;
            }
            if let Some(skipper) = &mut skipper {
                self.print_appended()?;
                let prints = !self.is_quiet();
                skipper.skip(&mut self.lines, &self.ranges, prints)?;
            }
        }
        self.lines.close()?;
        self.cx.out.flush()
    }

    fn start_stream(&mut self) -> Result<()> {
        self.ranges = self
            .program
            .commands
            .iter()
            .map(RangeState::at_start)
            .collect();
        self.hold.text.clear();
        for source in self
            .line_sources
            .iter_mut()
            .flatten()
            .filter(|_| self.settings.is_separate)
        {
            source.seek(SeekFrom::Start(0)).optional()?;
        }
        Ok(())
    }

    #[inline]
    fn read_line(&mut self) -> Result<bool> {
        self.pattern.text.clear();
        self.append_line()
    }

    #[inline]
    fn append_line(&mut self) -> Result<bool> {
        self.print_appended()?;
        self.has_replaced = false;
        self.lines.append_next(&mut self.pattern)
    }

    /// Runs the script on the current line, and gives the status if it quits.
    #[inline]
    fn cycle(&mut self) -> Result<Option<u8>> {
        let mut index = 0;
        while let Some(command) = self.program.commands.get(index) {
            tick_bytes(self.pattern.text.len() + self.hold.text.len())?;
            let then = match command.action {
                _ if self.applies(command, index)? => self.perform(&command.action, index)?,
                Action::Block(end) => Then::Jump(end),
                _ => Then::NextCommand,
            };
            match then {
                Then::NextCommand => index += 1,
                Then::Jump(target) => index = target,
                Then::EndCycle { prints: true } => break,
                Then::EndCycle { prints: false } => return Ok(None),
                Then::Quit(status) => return Ok(Some(status)),
            }
        }
        self.print_unless_quiet().map(|()| None)
    }

    #[inline]
    fn perform(&mut self, action: &'a Action, index: usize) -> Result<Then> {
        let (out, terminator) = (&self.lines.out, self.settings.terminator());
        match action {
            Action::Block(_) => {}
            &Action::Branch {
                target,
                if_replaced,
            } => {
                if if_replaced.is_none_or(|wanted| std::mem::take(&mut self.has_replaced) == wanted)
                {
                    return Ok(Then::Jump(target));
                }
            }
            Action::Substitute(substitution) => self.substitute(substitution)?,
            Action::Transliterate(table) => table.apply(&mut self.pattern.text, &mut self.spare)?,
            Action::Append(text) => self.appended.push(Appended::Text(text))?,
            Action::AppendFile(name) => self.appended.push(Appended::File(name))?,
            Action::AppendLineOf(source) => self.append_line_of(*source)?,
            Action::Insert(text) => self.print_text(text)?,
            Action::InsertFile(name) => self.print_file(name)?,
            Action::Change(text) => {
                if !matches!(self.ranges[index], RangeState::Open(_)) {
                    self.print_text(text)?;
                }
                return Ok(Then::EndCycle { prints: false });
            }
            Action::Delete => return Ok(Then::EndCycle { prints: false }),
            Action::DeleteFirstLine => return Ok(self.delete_first_line()),
            Action::Next | Action::NextAppending => {
                return self.next(matches!(action, Action::NextAppending));
            }
            &Action::Quit { status, prints } => {
                return self.quit(prints).map(|()| Then::Quit(status));
            }
            Action::Execute(command) if command.is_empty() => self.execute_pattern()?,
            Action::Execute(command) => {
                self.execute(command, |chunk| out.start_line()?.write(chunk))?
            }
            Action::Get => copy(&self.hold, &mut self.pattern)?,
            Action::Hold => copy(&self.pattern, &mut self.hold)?,
            Action::GetAppending => append(&self.hold, terminator, &mut self.pattern)?,
            Action::HoldAppending => append(&self.pattern, terminator, &mut self.hold)?,
            Action::Exchange => std::mem::swap(&mut self.pattern, &mut self.hold),
            Action::Zap => self.pattern.text.clear(),
            Action::Print => self.print_to(out)?,
            Action::PrintFirstLine => self.print_first_line_to(out)?,
            Action::Write(file) => self.print_to(&self.program.outputs[*file].1)?,
            Action::WriteFirstLine(file) => {
                self.print_first_line_to(&self.program.outputs[*file].1)?
            }
            Action::FileName => out.line(&self.lines.name, true)?,
            Action::LineNumber => out.line(
                itoa::Buffer::new().format(self.lines.number).as_bytes(),
                true,
            )?,
            Action::List(width) => {
                let width = width
                    .or(self.settings.line_length)
                    .unwrap_or(DEFAULT_LINE_LENGTH);
                escapes::list(&self.pattern.text, width, terminator, out.start_line()?)?;
                out.line(b"", true)?;
            }
        }
        Ok(Then::NextCommand)
    }

    fn delete_first_line(&mut self) -> Then {
        let Some(end) = self.pattern.text.find_byte(self.settings.terminator()) else {
            return Then::EndCycle { prints: false };
        };
        self.pattern.text.drain(..=end);
        Then::Jump(0)
    }

    fn next(&mut self, appends: bool) -> Result<Then> {
        if self.lines.is_last()? {
            return Ok(Then::EndCycle {
                prints: !(appends && self.settings.is_strict()),
            });
        }
        if appends {
            self.pattern.text.push(self.settings.terminator())?;
        } else {
            self.print_unless_quiet()?;
            self.pattern.text.clear();
        }
        self.append_line().map(|_| Then::NextCommand)
    }

    fn quit(&mut self, prints: bool) -> Result<()> {
        if prints {
            self.print_unless_quiet()?;
            self.lines.out.start_line()?;
            self.print_appended()?;
        }
        Ok(())
    }

    #[inline]
    fn substitute(&mut self, substitution: &'a Substitution) -> Result<()> {
        let regex = self.regex(&substitution.pattern)?;
        self.spare.clear();
        if !substitution.apply(regex, &self.pattern.text, self.utf8, &mut self.spare)? {
            return Ok(());
        }
        std::mem::swap(&mut self.pattern.text, &mut self.spare);
        self.has_replaced = true;
        if substitution.prints_before_executing {
            self.print_to(&self.lines.out)?;
        }
        if substitution.executes {
            self.execute_pattern()?;
        }
        if substitution.prints {
            self.print_to(&self.lines.out)?;
        }
        substitution
            .output
            .map_or(Ok(()), |file| self.print_to(&self.program.outputs[file].1))
    }

    /// Runs a shell command, and gives `receive` its output.
    fn execute(&self, command: &[u8], mut receive: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let _argv = Lease::new(command.len())?;
        let argv = vec![b"/bin/sh".to_vec(), b"-c".to_vec(), command.to_vec()];
        let (reader, writer) = vbash_kernel::pipe();
        self.cx.out.flush()?;
        let child = self
            .cx
            .spawn(move |child| child.set_fd(1, writer).and_then(|_| child.exec(argv)))?;
        let mut output = Input::new(reader);
        while let Some(chunk) = output.chunk()? {
            receive(chunk)?;
        }
        self.cx.wait(&child).map(drop)
    }

    fn execute_pattern(&mut self) -> Result<()> {
        let mut output = Buffer::new();
        self.execute(&self.pattern.text, |chunk| output.extend_from_slice(chunk))?;
        if output.last() == Some(&self.settings.terminator()) {
            output.pop();
        }
        self.pattern.text = output;
        self.pattern.is_terminated = true;
        Ok(())
    }

    #[inline]
    fn print_to(&self, destination: &Destination) -> Result<()> {
        destination.line(&self.pattern.text, self.pattern.is_terminated)
    }

    fn print_first_line_to(&self, destination: &Destination) -> Result<()> {
        match self.pattern.text.find_byte(self.settings.terminator()) {
            Some(end) => destination.line(&self.pattern.text[..end], true),
            None => self.print_to(destination),
        }
    }

    #[inline]
    fn is_quiet(&self) -> bool {
        self.settings.is_quiet || self.program.is_quiet
    }

    #[inline]
    fn print_unless_quiet(&self) -> Result<()> {
        if self.is_quiet() {
            Ok(())
        } else {
            self.print_to(&self.lines.out)
        }
    }

    fn print_text(&self, text: &[u8]) -> Result<()> {
        text.split_last()
            .map_or(Ok(()), |(_newline, lines)| self.lines.out.line(lines, true))
    }

    fn open(&self, name: &[u8]) -> Result<Option<Input>> {
        let file = if name == b"/dev/stdin" {
            self.cx.fd(0)
        } else {
            self.cx.open(name, Open::READ)
        };
        file.map(Input::new).optional()
    }

    fn print_file(&self, name: &[u8]) -> Result<()> {
        let out = self.lines.out.start_line()?;
        match self.open(name)?.map(|mut input| input.copy_to(out)) {
            Some(Err(error @ Error::Os(_))) => {
                Err(error.context(format_args!("read error on {}", name.as_bstr())))
            }
            copied => copied.transpose().map(drop),
        }
    }

    fn append_line_of(&mut self, source: usize) -> Result<()> {
        let Some(input) = &mut self.line_sources[source] else {
            return Ok(());
        };
        let describe = || format!("read error on {}", self.program.inputs[source].as_bstr());
        let Some(line) = input.record(self.settings.terminator()).context(describe)? else {
            return Ok(());
        };
        let mut copy = Buffer::new();
        copy.extend_from_slice(line)?;
        self.appended.push(Appended::Line(copy))
    }

    #[inline(always)]
    fn print_appended(&mut self) -> Result<()> {
        if self.appended.is_empty() && !self.settings.is_unbuffered {
            return Ok(());
        }
        self.print_appended_and_flush()
    }

    #[inline(never)]
    fn print_appended_and_flush(&mut self) -> Result<()> {
        for appended in self.appended.iter() {
            tick()?;
            match appended {
                Appended::Text(text) => self.lines.out.start_line()?.write(text)?,
                Appended::Line(text) => self.lines.out.start_line()?.write(text)?,
                Appended::File(name) => self.print_file(name)?,
            }
        }
        self.appended.clear();
        if self.settings.is_unbuffered {
            self.lines.out.flush()
        } else {
            Ok(())
        }
    }
}

fn copy(from: &Space, to: &mut Space) -> Result<()> {
    to.text.clear();
    to.is_terminated = from.is_terminated;
    to.text.extend_from_slice(&from.text)
}

fn append(from: &Space, terminator: u8, to: &mut Space) -> Result<()> {
    to.text.push(terminator)?;
    to.is_terminated = from.is_terminated;
    to.text.extend_from_slice(&from.text)
}
