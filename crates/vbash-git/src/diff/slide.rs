//! Placing a run of changed lines that could equally well lie higher or lower.

use std::ops::Range;

use vbash_toolkit::diff::engine::Class;

use crate::prelude::*;

const MAX_SLIDE: usize = 100;
const MAX_BLANKS: usize = 20;
const MAX_INDENT: i32 = 200;

/// A run of marked lines, and the run at the same place in the other file. Either may be empty.
struct Slider<'a> {
    classes: &'a [Class],
    marks: &'a mut [bool],
    other_marks: &'a [bool],
    run: Range<usize>,
    other: Range<usize>,
}

fn run_from(marks: &[bool], start: usize) -> Range<usize> {
    start..start + marks[start..].iter().take_while(|&&mark| mark).count()
}

fn run_until(marks: &[bool], end: usize) -> Range<usize> {
    end - marks[..end].iter().rev().take_while(|&&mark| mark).count()..end
}

/// Joins runs that can meet. Each then goes opposite a change in the other file, or else where `lines` read best.
pub fn settle(
    classes: &[Class],
    lines: Option<&[&[u8]]>,
    marks: &mut [bool],
    other_marks: &[bool],
) -> Result<()> {
    let mut slider = Slider {
        classes,
        run: run_from(marks, 0),
        other: run_from(other_marks, 0),
        marks,
        other_marks,
    };
    loop {
        tick()?;
        if !slider.run.is_empty() {
            slider.place(lines)?;
        }
        if slider.run.end == classes.len() {
            return Ok(());
        }
        (slider.run, slider.other) = (
            run_from(slider.marks, slider.run.end + 1),
            run_from(other_marks, slider.other.end + 1),
        );
    }
}

impl Slider<'_> {
    fn up(&mut self) -> Result<bool> {
        let Range { start, end } = self.run;
        let can_move = start > 0 && self.classes[start - 1] == self.classes[end - 1];
        if can_move {
            (self.marks[start - 1], self.marks[end - 1]) = (true, false);
            self.run = run_until(self.marks, start).start..end - 1;
            self.other = run_until(self.other_marks, self.other.start - 1);
        }
        tick().map(|()| can_move)
    }

    fn down(&mut self) -> Result<bool> {
        let Range { start, end } = self.run;
        let can_move = self.classes.get(end) == Some(&self.classes[start]);
        if can_move {
            (self.marks[start], self.marks[end]) = (false, true);
            self.run = start + 1..run_from(self.marks, end).end;
            self.other = run_from(self.other_marks, self.other.end + 1);
        }
        tick().map(|()| can_move)
    }

    fn place(&mut self, lines: Option<&[&[u8]]>) -> Result<()> {
        let (highest_end, opposite_end) = loop {
            let len = self.run.len();
            while self.up()? {}
            let (highest_end, mut opposite_end) = (self.run.end, None);
            loop {
                opposite_end = if self.other.is_empty() {
                    opposite_end
                } else {
                    Some(self.run.end)
                };
                if !self.down()? {
                    break;
                }
            }
            if self.run.len() == len {
                break (highest_end, opposite_end);
            }
        };
        let (len, lowest_end) = (self.run.len(), self.run.end);
        let candidates =
            highest_end.max(lowest_end.saturating_sub((len + 1).min(MAX_SLIDE)))..=lowest_end;
        let best = opposite_end.or_else(|| {
            lines
                .filter(|_| highest_end < lowest_end)
                .map(|lines| best_end(lines, len, candidates))
        });
        while self.run.end > best.unwrap_or(lowest_end) && self.up()? {}
        Ok(())
    }
}

fn best_end(lines: &[&[u8]], len: usize, candidates: std::ops::RangeInclusive<usize>) -> usize {
    let scored = candidates.map(|end| {
        let (top, bottom) = (split_cost(lines, end - len), split_cost(lines, end));
        (end, top.0 + bottom.0, top.1 + bottom.1)
    });
    let best = scored.reduce(|best, next| {
        if 60 * (next.1 - best.1).signum() + next.2 - best.2 <= 0 {
            next
        } else {
            best
        }
    });
    best.map_or(0, |(end, ..)| end)
}

/// `None` for a blank line.
fn indent(line: &[u8]) -> Option<i32> {
    let mut width = 0;
    for &byte in line {
        match byte {
            b' ' => width += 1,
            b'\t' => width += 8 - width % 8,
            b'\n' | b'\r' => {}
            _ => return Some(width),
        }
        if width >= MAX_INDENT {
            return Some(MAX_INDENT);
        }
    }
    None
}

/// How many blank lines come first, and the indentation of the line after them.
fn next_text<'a>(lines: impl Iterator<Item = &'a &'a [u8]>) -> (i32, Option<i32>) {
    let mut blanks = 0;
    for line in lines.take(MAX_BLANKS) {
        match indent(line) {
            None => blanks += 1,
            found => return (blanks, found),
        }
    }
    (blanks, (blanks == MAX_BLANKS as i32).then_some(0))
}

/// How bad a border above line `at` is: the indentation there, and a penalty. The weights are those that git found best.
fn split_cost(lines: &[&[u8]], at: usize) -> (i32, i32) {
    let (blanks_before, before) = next_text(lines[..at].iter().rev());
    let (later_blanks, later) = next_text(lines.iter().skip(at + 1));
    let own = lines.get(at).and_then(|line| indent(line));
    let blanks_after = if own.is_none() { 1 + later_blanks } else { 0 };
    let (blanks, here) = (blanks_before + blanks_after, own.or(later));
    let shape = match (here.zip(before), blanks > 0) {
        (Some((here, before)), true) if here > before => 10,
        (Some((here, before)), false) if here > before => -4,
        (Some((here, before)), true) if here < before => 17,
        (Some((here, before)), false) if here < before => 23 + i32::from(later > Some(here)),
        _ => 0,
    };
    let edges = i32::from(at == 0) + 21 * i32::from(at >= lines.len());
    (
        here.unwrap_or(-1),
        edges - 30 * blanks + 6 * blanks_after + shape,
    )
}
