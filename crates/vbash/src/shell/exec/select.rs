//! `select`.

use crate::shell::{Flow, Outcome, Shell, builtins, expand::characters};
use crate::syntax::tree::{Iteration, List};
use crate::text::{Buffer, Text, parse_integer};

const TAB: usize = 8;

impl Shell<'_> {
    pub(super) fn run_select(&mut self, head: &Iteration, body: &List) -> Outcome {
        self.trace_iteration("select", head)?;
        self.run_debug_trap()?;
        let Some(choices) = self.iteration_words(head)? else {
            return Ok(1);
        };
        if choices.is_empty() {
            return Ok(0);
        }
        let mut shows_menu = true;
        self.run_loop(body, |shell| {
            loop {
                if shows_menu {
                    shell.print_menu(&choices)?;
                }
                let prompt = shell.setting("PS3")?.unwrap_or(Text::short(b"#? "));
                shell.write_error(&prompt)?;
                if builtins::read(shell, &[])? != 0 {
                    shell.write(b"\n")?;
                    shell.state.status = 1;
                    return Err(Flow::Break(1));
                }
                let reply = shell.setting("REPLY")?.unwrap_or_default();
                shows_menu = reply.is_empty();
                if !shows_menu {
                    let choice = parse_integer(&reply).and_then(|number| {
                        choices.get(usize::try_from(number).ok()?.checked_sub(1)?)
                    });
                    return shell
                        .assign_named(&head.variable, choice.cloned().unwrap_or_default(), false)
                        .map(|()| true);
                }
            }
        })
    }

    /// Prints the choices in as many columns as fit.
    fn print_menu(&mut self, choices: &[Text]) -> Outcome<()> {
        let columns = self
            .setting("COLUMNS")?
            .and_then(|columns| usize::try_from(parse_integer(&columns)?).ok())
            .unwrap_or(80);
        let width = |choice: &Text| characters(choice, self.is_utf8()).count();
        let digits = |number: usize| number.ilog10() as usize + 1;
        let column_width =
            choices.iter().map(width).max().unwrap_or(0) + digits(choices.len()) + ") ".len() + 2;
        let rows = Some(choices.len().div_ceil((columns / column_width).max(1)))
            .filter(|&rows| rows > 1)
            .unwrap_or(choices.len());
        for row in 0..rows {
            let (mut line, mut position) = (Buffer::default(), 0);
            for (column, (index, choice)) in choices
                .iter()
                .enumerate()
                .skip(row)
                .step_by(rows)
                .enumerate()
            {
                while position < column * column_width {
                    let by_tab = column * column_width / TAB > position / TAB;
                    line.push(if by_tab { b'\t' } else { b' ' })?;
                    position += if by_tab { TAB - position % TAB } else { 1 };
                }
                let label = format!(
                    "{:1$}) ",
                    index + 1,
                    digits(if column == 0 { rows } else { choices.len() })
                );
                line.put(&[label.as_bytes(), choice])?;
                position += label.len() + width(choice);
            }
            line.push(b'\n')?;
            self.write_error(&line)?;
        }
        Ok(())
    }
}
