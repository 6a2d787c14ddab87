//! Moves each run of changed lines to where it reads best, without making the answer longer.

use super::{Class, run_end};
use crate::framework::prelude::*;

/// A run slides over equal lines to join its neighbours. It comes to rest as low as it can, and opposite a change in
/// the other file if it passed one.
pub(super) fn settle(lines: &[Class], marks: &mut [bool], other_marks: &[bool]) -> Result<()> {
    let mut run = Run {
        lines,
        marks,
        other_marks,
        start: 0,
        end: 0,
        opposite: run_end(other_marks, 0),
    };
    while run.find_next()? {
        let resting_place = loop {
            let len = run.end - run.start;
            while run.start > 0 && lines[run.start - 1] == lines[run.end - 1] {
                run.move_up()?;
            }
            let mut last_facing = run.faces_change().then_some(run.end);
            while run.end < lines.len() && lines[run.start] == lines[run.end] {
                run.move_down()?;
                last_facing = run.faces_change().then_some(run.end).or(last_facing);
            }
            if len == run.end - run.start {
                break last_facing.unwrap_or(run.end);
            }
        };
        while run.end > resting_place {
            run.move_up()?;
        }
    }
    Ok(())
}

struct Run<'a> {
    lines: &'a [Class],
    marks: &'a mut [bool],
    other_marks: &'a [bool],
    start: usize,
    end: usize,
    /// The other file's partner of the unchanged line at `end`.
    opposite: usize,
}

impl Run<'_> {
    fn find_next(&mut self) -> Result<bool> {
        while self.marks.get(self.end) == Some(&false) {
            tick()?;
            self.end += 1;
            self.opposite = run_end(self.other_marks, self.opposite + 1);
        }
        (self.start, self.end) = (self.end, run_end(self.marks, self.end));
        Ok(self.start < self.lines.len())
    }

    fn faces_change(&self) -> bool {
        self.opposite > 0 && self.other_marks[self.opposite - 1]
    }

    fn move_up(&mut self) -> Result<()> {
        (self.start, self.end) = (self.start - 1, self.end - 1);
        (self.marks[self.start], self.marks[self.end]) = (true, false);
        self.start = self.marks[..self.start]
            .iter()
            .rposition(|&mark| !mark)
            .map_or(0, |unmarked| unmarked + 1);
        self.opposite = self.other_marks[..self.opposite]
            .iter()
            .rposition(|&mark| !mark)
            .unwrap_or(0);
        tick()
    }

    fn move_down(&mut self) -> Result<()> {
        (self.marks[self.start], self.marks[self.end]) = (false, true);
        (self.start, self.end) = (self.start + 1, run_end(self.marks, self.end));
        self.opposite = run_end(self.other_marks, self.opposite + 1);
        tick()
    }
}
