//! One hunk of a patch, whatever format it came in.

use std::ops::Range;

use crate::framework::prelude::*;

/// What a hunk does with a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Expects it, and keeps it.
    Context,
    /// Expects it, and removes it.
    Deleted,
    /// Adds it.
    Inserted,
}

/// One line of a hunk.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// What happens to it.
    pub role: Role,
    /// Without its newline.
    pub text: &'a [u8],
    /// False only for the last line of a file.
    pub has_newline: bool,
}

/// A run of changes, with their context.
pub struct Hunk<'a> {
    /// The lines that it claims to replace, counted from 0.
    pub old: Range<usize>,
    /// The lines that it claims to put there.
    pub new: Range<usize>,
    /// What follows the line numbers, such as the name of a function.
    pub heading: &'a [u8],
    /// In the order of a unified diff.
    pub lines: Buffer<Line<'a>>,
}

impl Line<'_> {
    /// Whether it stays as it is.
    #[inline]
    pub fn is_context(&self) -> bool {
        self.role == Role::Context
    }
}

impl<'a> Hunk<'a> {
    /// Makes it undo what it did.
    pub fn reverse(&mut self) {
        std::mem::swap(&mut self.old, &mut self.new);
        for run in self.lines.split_mut(Line::is_context) {
            for line in run.iter_mut() {
                line.role = if line.role == Role::Deleted {
                    Role::Inserted
                } else {
                    Role::Deleted
                };
            }
            run.sort_by_key(|line| line.role == Role::Inserted);
        }
    }

    /// The lines that it expects to find.
    pub fn old_lines(&self) -> impl Iterator<Item = &Line<'a>> {
        self.lines.iter().filter(|line| line.role != Role::Inserted)
    }

    /// How many lines of context come before its first change, and after its last.
    pub fn context(&self) -> (usize, usize) {
        let before = self
            .lines
            .iter()
            .take_while(|line| line.is_context())
            .count();
        (
            before,
            self.lines[before..]
                .iter()
                .rev()
                .take_while(|line| line.is_context())
                .count(),
        )
    }
}
