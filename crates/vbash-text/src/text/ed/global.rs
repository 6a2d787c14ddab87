//! The commands `g`, `v`, `G` and `V`.

use std::rc::Rc;

use vbash_toolkit::framework::prelude::*;

use super::cursor::Cursor;
use super::print::Print;
use super::{Editor, Flow};

/// The commands that run on one line, each with its newline.
pub(super) struct CommandList {
    text: Rc<Buffer>,
    position: usize,
    /// Set by `u`, after which no other line is visited.
    pub(super) is_last: bool,
}

impl CommandList {
    pub(super) fn next_line(&mut self) -> Option<&[u8]> {
        let rest = &self.text[self.position..];
        let length = rest.find_byte(b'\n')?;
        self.position += length + 1;
        Some(&rest[..length])
    }
}

impl Editor<'_> {
    pub(super) fn has_more_in_list(&self) -> bool {
        let list = self.command_list.as_ref();
        list.is_some_and(|list| list.position < list.text.len())
    }

    pub(super) fn global(&mut self, letter: u8, (first, last): (usize, usize)) -> Result<Flow> {
        if self.command_list.is_some() {
            return Err(Error::new("Cannot nest global commands"));
        }
        let regex = match self.command.next() {
            None | Some(b' ') => return Err(Error::new("Invalid pattern delimiter")),
            Some(delimiter) => self.search_pattern(delimiter)?,
        };
        let mut selected = Buffer::new();
        for number in first..=last {
            tick()?;
            if regex.is_match(self.lines.text(number))? == letter.eq_ignore_ascii_case(&b'g') {
                let id = self.lines.id(number);
                self.lines.set_pending(id, true);
                selected.push(id)?;
            }
        }
        let mut commands = None;
        let mut interactive_print = None;
        if letter.is_ascii_uppercase() {
            interactive_print = Some(self.suffix()?);
        } else {
            let start = self.command.take_rest()?;
            commands = Some(self.read_command_list(start)?);
        }

        self.lines.start_change();
        let mut number = first;
        for &id in selected.iter() {
            tick()?;
            if !self.lines.set_pending(id, false) {
                continue;
            }
            let Some(found) = self.lines.find(id, number)? else {
                continue;
            };
            number = found;
            self.lines.current = number;
            if let Some(print) = interactive_print
                && !self.ask_for_commands(print, &mut commands)?
            {
                continue;
            }
            let text = commands.clone();
            self.command_list = Some(CommandList {
                text: text.ok_or_else(|| Error::new("No previous command"))?,
                position: 0,
                is_last: false,
            });
            let flow = self.run_command_list();
            let is_last = self.command_list.take().is_some_and(|list| list.is_last);
            if flow != Ok(Flow::Continue) || is_last {
                return flow;
            }
        }
        Ok(Flow::Continue)
    }

    /// Shows the current line, and tells whether anything is to be done with it.
    fn ask_for_commands(
        &mut self,
        print: Print,
        commands: &mut Option<Rc<Buffer>>,
    ) -> Result<bool> {
        self.print((self.lines.current, self.lines.current), print)?;
        let answer = self.required_line()?;
        if answer.is_empty() {
            return Ok(false);
        }
        if *answer != *b"&" {
            *commands = Some(self.read_command_list(answer)?);
        }
        Ok(true)
    }

    fn read_command_list(&mut self, mut text: Buffer) -> Result<Rc<Buffer>> {
        if text.is_empty() {
            text.push(b'p')?;
        }
        while text.iter().rev().take_while(|&&it| it == b'\\').count() % 2 == 1 {
            text.pop();
            text.push(b'\n')?;
            text.extend_from_slice(&self.required_line()?)?;
        }
        text.push(b'\n')?;
        Ok(Rc::new(text))
    }

    fn run_command_list(&mut self) -> Result<Flow> {
        while let Some(line) = self.next_line()? {
            self.command = Cursor::new(line);
            let flow = self.run_command()?;
            if flow != Flow::Continue {
                return Ok(flow);
            }
        }
        Ok(Flow::Continue)
    }
}
