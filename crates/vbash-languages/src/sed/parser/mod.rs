//! Reading a script: its sources, addresses and commands.

mod operands;
mod scanner;

use hashbrown::HashMap;
use vbash_toolkit::framework::prelude::*;

use self::scanner::Scanner;
use super::program::{Action, Address, Command, Program, Target};
use super::{IO_FAILED, Settings};

/// What the copies of a script's texts take, for each of its bytes.
const COST_PER_BYTE: usize = 4;
const VERSION: [u64; 2] = [4, 9];

pub(super) enum Source {
    Expression(Vec<u8>),
    File(Vec<u8>),
}

pub(super) fn parse(cx: &Context, settings: &Settings) -> Result<Program> {
    let mut script = Script::default();
    let mut expression_count = 0;
    for (index, source) in settings.sources.iter().enumerate() {
        let content;
        let scanner = match source {
            Source::Expression(text) => {
                expression_count += 1;
                Scanner::of_expression(text, expression_count)
            }
            Source::File(name) => {
                let input = cx
                    .input(name)
                    .context(|| format!("couldn't open file {}", name.as_bstr()));
                let read = input.and_then(|mut input| input.read_all().context(|| name.as_bstr()));
                content = read.map_err(|error| error.with_status(IO_FAILED))?;
                Scanner::of_file(&content, name)
            }
        };
        script
            .program
            .commands
            .hold(Lease::new(scanner.rest().len() * COST_PER_BYTE)?);
        script.program.is_quiet |= index == 0 && scanner.rest().starts_with(b"#n");
        let mut parser = Parser {
            cx,
            settings,
            scanner,
            script: &mut script,
        };
        parser.commands().map_err(|error| match &error {
            Error::Failure(failure) if failure.status.is_some() => error,
            _ => error.context(parser.scanner.place()),
        })?;
        let is_last = index + 1 == settings.sources.len();
        if is_last && settings.is_posix && parser.script.has_open_text {
            return Err(Error::new("incomplete command").context(parser.scanner.place()));
        }
        if let Some((_, place @ None)) = parser.script.open_blocks.last_mut() {
            *place = Some(parser.scanner.place_of_whole());
        }
    }
    script.finish()
}

/// What carries over from one source to the next.
#[derive(Default)]
struct Script {
    program: Program,
    /// Each `{` that is not closed yet, and the source to blame for that.
    open_blocks: Vec<(Target, Option<String>)>,
    labels: HashMap<Vec<u8>, Target>,
    branches: Vec<(Target, Vec<u8>)>,
    /// The text of the last command ended with a backslash, and goes on in the next source.
    has_open_text: bool,
}

impl Script {
    fn finish(mut self) -> Result<Program> {
        if let Some(place) = self
            .open_blocks
            .into_iter()
            .rev()
            .find_map(|(_, place)| place)
        {
            return Err(Error::new("unmatched `{'").context(place));
        }
        let end = self.program.commands.len();
        for (branch, label) in self.branches {
            tick()?;
            let found = if label.is_empty() {
                Some(&end)
            } else {
                self.labels.get(&label)
            };
            let missing = || {
                Error::new(format_args!(
                    "can't find label for jump to `{}'",
                    label.as_bstr()
                ))
                .with_status(IO_FAILED)
            };
            if let Action::Branch { target, .. } = &mut self.program.commands[branch].action {
                *target = *found.ok_or_else(missing)?;
            }
        }
        Ok(self.program)
    }
}

struct Parser<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    scanner: Scanner<'a>,
    script: &'a mut Script,
}

impl Parser<'_> {
    fn commands(&mut self) -> Result<()> {
        if self.script.has_open_text {
            let more = self.text_lines()?;
            if let Some(
                Action::Append(text)
                | Action::Insert(text)
                | Action::Change(text)
                | Action::Execute(text),
            ) = self
                .script
                .program
                .commands
                .last_mut()
                .map(|command| &mut command.action)
            {
                text.extend(more);
            }
        }
        loop {
            tick()?;
            self.scanner
                .take_while(|byte| matches!(byte, b';' | b' ' | b'\t'..=b'\r'));
            if self.scanner.rest().is_empty() {
                return Ok(());
            }
            self.command()?;
        }
    }

    fn command(&mut self) -> Result<()> {
        let (mut first, last) = self.addresses()?;
        let mut letter = self.scanner.next_nonblank();
        let starts_at_zero = matches!(first, Some(Address::Line(0)));
        let allows_zero = matches!(
            (&last, letter),
            (Some(Address::Matching(_)), _) | (None, Some(b'r'))
        );
        if starts_at_zero && (!allows_zero || self.settings.is_posix) {
            return Err(Error::new("invalid usage of line address 0"));
        }
        let is_negated = letter == Some(b'!');
        if is_negated {
            letter = self.scanner.next_nonblank();
        }
        let letter = letter.ok_or_else(|| Error::new("missing command"))?;
        self.check_use(
            letter,
            usize::from(first.is_some()) + usize::from(last.is_some()),
        )?;
        let action = match self.action(letter)? {
            Some(Action::AppendFile(name)) if starts_at_zero && last.is_none() => {
                first = Some(Address::Line(1));
                Action::InsertFile(name)
            }
            Some(action) => action,
            None => return Ok(()),
        };
        self.script.program.commands.push(Command {
            first,
            last,
            is_negated,
            action,
        })
    }

    fn check_use(&self, letter: u8, address_count: usize) -> Result<()> {
        Err(match (letter, address_count) {
            (b'e' | b'F' | b'v' | b'z' | b'Q' | b'T' | b'R' | b'W', _)
                if self.settings.is_posix =>
            {
                unknown(letter)
            }
            (b'!', _) => Error::new("multiple `!'s"),
            (b'#', 1..) => Error::new("comments don't accept any addresses"),
            (b':', 1..) => Error::new(": doesn't want any addresses"),
            (b'}', _) if self.script.open_blocks.is_empty() => Error::new("unexpected `}'"),
            (b'}', 1..) => Error::new("`}' doesn't want any addresses"),
            (b'q' | b'Q', 2) => Error::new("command only uses one address"),
            (b'a' | b'i' | b'l' | b'=' | b'r', 2) if self.settings.is_posix => {
                Error::new("command only uses one address")
            }
            _ => return Ok(()),
        })
    }

    fn addresses(&mut self) -> Result<(Option<Address>, Option<Address>)> {
        let Some(first) = self.address()? else {
            return Ok((None, None));
        };
        if matches!(first, Address::Following(1..) | Address::UpToMultiple(1..)) {
            return Err(Error::new("invalid usage of +N or ~N as first address"));
        }
        if !self.scanner.eat_after_blanks(b',') {
            return Ok((Some(first), None));
        }
        match self.address()? {
            Some(last) => Ok((Some(first), Some(last))),
            None => Err(self.scanner.reject_next("unexpected `,'")),
        }
    }

    fn address(&mut self) -> Result<Option<Address>> {
        let has_extensions = !self.settings.is_posix;
        let scanner = &mut self.scanner;
        scanner.skip_blanks();
        Ok(Some(if let Some(first) = scanner.number() {
            let has_step = has_extensions && scanner.eat_after_blanks(b'~');
            match has_step.then(|| scanner.number()).flatten() {
                Some(step @ 1..) => Address::Every { first, step },
                _ => Address::Line(first),
            }
        } else if scanner.eat(b'$') {
            Address::LastLine
        } else if has_extensions && scanner.eat(b'+') {
            Address::Following(scanner.number().unwrap_or(0))
        } else if has_extensions && scanner.eat(b'~') {
            Address::UpToMultiple(scanner.number().unwrap_or(0))
        } else if scanner.eat(b'\\') || scanner.peek() == Some(b'/') {
            Address::Matching(self.address_pattern()?)
        } else {
            return Ok(None);
        }))
    }

    /// The rest of a command. Labels, comments and the like give no action.
    fn action(&mut self, letter: u8) -> Result<Option<Action>> {
        let here = self.script.program.commands.len();
        Ok(Some(match letter {
            b'#' | b':' | b'v' | b'}' => return self.directive(letter, here).map(|()| None),
            b'{' => {
                self.script.open_blocks.push((here, None));
                Action::Block(here)
            }
            b'b' | b't' | b'T' => {
                self.script
                    .branches
                    .push((here, self.scanner.label().to_vec()));
                Action::Branch {
                    target: here,
                    if_replaced: (letter != b'b').then_some(letter == b't'),
                }
            }
            b'a' => Action::Append(self.text()?),
            b'i' => Action::Insert(self.text()?),
            b'c' => Action::Change(self.text()?),
            b'e' => Action::Execute(self.shell_command()?),
            b'r' => Action::AppendFile(self.file_name()?),
            b'R' => Action::AppendLineOf(self.input_file()?),
            b'w' => Action::Write(self.output_file()?),
            b'W' => Action::WriteFirstLine(self.output_file()?),
            b's' => Action::Substitute(Box::new(self.substitution()?)),
            _ => {
                let action = self.simple_action(letter)?;
                self.scanner.end_command()?;
                action
            }
        }))
    }

    fn simple_action(&mut self, letter: u8) -> Result<Action> {
        let mut number = || {
            if self.settings.is_posix {
                None
            } else {
                self.scanner.number()
            }
        };
        Ok(match letter {
            b'=' => Action::LineNumber,
            b'd' => Action::Delete,
            b'D' => Action::DeleteFirstLine,
            b'F' => Action::FileName,
            b'g' => Action::Get,
            b'G' => Action::GetAppending,
            b'h' => Action::Hold,
            b'H' => Action::HoldAppending,
            b'l' => Action::List(number().map(|width| width.try_into().unwrap_or(usize::MAX))),
            b'n' => Action::Next,
            b'N' => Action::NextAppending,
            b'p' => Action::Print,
            b'P' => Action::PrintFirstLine,
            b'q' | b'Q' => Action::Quit {
                status: number().unwrap_or(0) as u8,
                prints: letter == b'q',
            },
            b'x' => Action::Exchange,
            b'y' => Action::Transliterate(Box::new(self.transliteration()?)),
            b'z' => Action::Zap,
            _ => return Err(unknown(letter)),
        })
    }

    fn directive(&mut self, letter: u8, here: Target) -> Result<()> {
        match letter {
            b':' => match self.scanner.label() {
                [] => return Err(Error::new("\":\" lacks a label")),
                label => {
                    self.script
                        .program
                        .commands
                        .hold(Lease::new(size_of::<Command>())?);
                    self.script.labels.insert(label.to_vec(), here);
                }
            },
            b'v' => {
                let parts = self.scanner.label().split_str(".");
                if parts
                    .map(|part| parse_number(part, "").unwrap_or(0))
                    .gt(VERSION)
                {
                    return Err(Error::new("expected newer version of sed"));
                }
            }
            b'}' => {
                self.scanner.end_command()?;
                if let Some((start, _)) = self.script.open_blocks.pop() {
                    self.script.program.commands[start].action = Action::Block(here);
                }
            }
            _ => drop(self.scanner.rest_of_line()),
        }
        Ok(())
    }
}

fn unknown(letter: u8) -> Error {
    Error::new(format_args!("unknown command: `{}'", [letter].as_bstr()))
}
