//! The styles that are lists of commands: normal, ed and RCS.

use vbash_toolkit::diff::engine::Change;
use vbash_toolkit::framework::prelude::*;

use super::{Part, Printer};
use crate::diff::ranges::{command_letter, first_and_last};

impl Printer<'_> {
    pub(super) fn normal(&self, Change { old, new, .. }: &Change) -> Result<()> {
        self.painted(Some(Part::LineNumbers), || {
            write!(
                self.out,
                "{}{}{}",
                first_and_last(old, ','),
                command_letter(old, new),
                first_and_last(new, ',')
            )
        })?;
        self.out.byte(b'\n')?;
        self.old[old.clone()]
            .iter()
            .try_for_each(|line| self.marked_line(b'<', line, Some(Part::Deleted)))?;
        if !old.is_empty() && !new.is_empty() {
            self.out.line(b"---")?;
        }
        self.new[new.clone()]
            .iter()
            .try_for_each(|line| self.marked_line(b'>', line, Some(Part::Added)))
    }

    pub(super) fn ed(&self, Change { old, new, .. }: &Change) -> Result<()> {
        writeln!(
            self.out,
            "{}{}",
            first_and_last(old, ','),
            command_letter(old, new)
        )?;
        let mut is_inserting = !new.is_empty();
        for &line in &self.new[new.clone()] {
            if !is_inserting {
                self.out.line(b"a")?;
            }
            // A lone dot would end the insertion, so it is doubled and then mended.
            is_inserting = line != b".\n";
            self.text(
                if is_inserting {
                    line
                } else {
                    b"..\n.\ns/.//\n"
                },
                b"",
            )?;
        }
        if is_inserting {
            self.out.line(b".")
        } else {
            Ok(())
        }
    }

    pub(super) fn forward_ed(&self, Change { old, new, .. }: &Change) -> Result<()> {
        writeln!(
            self.out,
            "{}{}",
            command_letter(old, new),
            first_and_last(old, ' ')
        )?;
        self.new[new.clone()]
            .iter()
            .try_for_each(|line| self.text(line, b""))?;
        if new.is_empty() {
            Ok(())
        } else {
            self.out.line(b".")
        }
    }

    pub(super) fn rcs(&self, Change { old, new, .. }: &Change) -> Result<()> {
        if !old.is_empty() {
            writeln!(self.out, "d{} {}", old.start + 1, old.len())?;
        }
        if !new.is_empty() {
            writeln!(self.out, "a{} {}", old.end, new.len())?;
        }
        self.new[new.clone()]
            .iter()
            .try_for_each(|line| self.text(line, b""))
    }
}
