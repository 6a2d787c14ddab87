//! Myers' search for a shortest edit script, in linear space: from both ends, to split the problem where they meet.

use super::{Class, filled};
use crate::framework::prelude::*;

/// Marks the lines that have no partner in a longest common subsequence. Lines that are marked already take no part.
pub fn mark_differences(
    files: [&[Class]; 2],
    marks: [&mut [bool]; 2],
    minimal: bool,
) -> Result<()> {
    let [old, new] = [unmarked(files[0], marks[0])?, unmarked(files[1], marks[1])?];
    let mut found = [filled(old.len(), false)?, filled(new.len(), false)?];
    let diagonals = old.len() + new.len() + 3;
    let mut search = Search {
        forward: filled(diagonals, 0)?,
        backward: filled(diagonals, 0)?,
        patience: (2 << (diagonals.ilog2() / 2)).max(4096),
    };
    let mut pending = Buffer::new();
    pending.push((0..old.len(), 0..new.len(), minimal))?;
    while let Some((mut xs, mut ys, minimal)) = pending.pop() {
        let start = common_start(&old[xs.clone()], &new[ys.clone()]);
        (xs.start, ys.start) = (xs.start + start, ys.start + start);
        let end = common_end(&old[xs.clone()], &new[ys.clone()]);
        (xs.end, ys.end) = (xs.end - end, ys.end - end);
        tick_bytes(start + end)?;
        if xs.is_empty() || ys.is_empty() {
            found[0][xs].fill(true);
            found[1][ys].fill(true);
        } else {
            let split = search.split(&old[xs.clone()], &new[ys.clone()], minimal)?;
            let (x, y) = (xs.start + split.x as usize, ys.start + split.y as usize);
            pending.push((x..xs.end, y..ys.end, split.is_exact_after))?;
            pending.push((xs.start..x, ys.start..y, split.is_exact_before))?;
        }
    }
    for (marks, found) in marks.into_iter().zip(found) {
        marks
            .iter_mut()
            .filter(|mark| !**mark)
            .zip(found.iter())
            .for_each(|(mark, &found)| *mark = found);
    }
    Ok(())
}

fn unmarked(lines: &[Class], marks: &[bool]) -> Result<Buffer<Class>> {
    let mut kept = Buffer::with_capacity(lines.len())?;
    lines
        .iter()
        .zip(marks)
        .filter(|(_, mark)| !**mark)
        .try_for_each(|(&class, _)| tick().and(kept.push(class)))?;
    Ok(kept)
}

fn common_start(old: &[Class], new: &[Class]) -> usize {
    old.iter()
        .zip(new)
        .take_while(|(old, new)| old == new)
        .count()
}

fn common_end(old: &[Class], new: &[Class]) -> usize {
    old.iter()
        .rev()
        .zip(new.iter().rev())
        .take_while(|(old, new)| old == new)
        .count()
}

/// A point on the way from `(0, 0)` to the ends of both files. A half is exact if it is known to be cheap.
struct Split {
    x: i32,
    y: i32,
    is_exact_before: bool,
    is_exact_after: bool,
}

struct Search {
    /// The furthest `x` that each front has reached on each diagonal, `x - y`.
    forward: Buffer<i32>,
    backward: Buffer<i32>,
    /// After this many edits, a good split will do.
    patience: usize,
}

/// The diagonals that a front is on: every other one from `low` to `high`.
#[derive(Clone, Copy)]
struct Front {
    low: i32,
    high: i32,
}

impl Front {
    /// One more edit, within the diagonals of the grid. `fence` is called for the unreached ones next to it.
    fn widen(&mut self, width: i32, height: i32, mut fence: impl FnMut(i32)) {
        if self.low > -height {
            fence(self.low - 2);
        }
        if self.high < width {
            fence(self.high + 2);
        }
        self.low += if self.low > -height { -1 } else { 1 };
        self.high += if self.high < width { 1 } else { -1 };
    }

    fn diagonals(self) -> impl Iterator<Item = i32> {
        (0..(self.high - self.low) / 2 + 1).map(move |step| self.high - 2 * step)
    }

    fn spans(self, diagonal: i32) -> bool {
        self.low <= diagonal && diagonal <= self.high
    }
}

impl Search {
    fn split(&mut self, old: &[Class], new: &[Class], minimal: bool) -> Result<Split> {
        let (width, height) = (old.len() as i32, new.len() as i32);
        let (forward, backward) = (&mut self.forward[..], &mut self.backward[..]);
        let slot = |diagonal: i32| (diagonal + height + 1) as usize;
        let is_match = |x: i32, y: i32| {
            old.get(x as usize)
                .is_some_and(|line| Some(line) == new.get(y as usize))
        };
        let meeting = |x, diagonal| {
            Ok(Split {
                x,
                y: x - diagonal,
                is_exact_before: true,
                is_exact_after: true,
            })
        };
        let (mut ahead, mut behind) = (
            Front { low: 0, high: 0 },
            Front {
                low: width - height,
                high: width - height,
            },
        );
        (forward[slot(0)], backward[slot(width - height)]) = (0, width);
        let meets_going_forward = (width - height) % 2 != 0;
        for _ in 0..if minimal { usize::MAX } else { self.patience } {
            let mut work = 0;
            ahead.widen(width, height, |diagonal| forward[slot(diagonal)] = -1);
            for diagonal in ahead.diagonals() {
                let mut x = (forward[slot(diagonal - 1)] + 1).max(forward[slot(diagonal + 1)]);
                while is_match(x, x - diagonal) {
                    (x, work) = (x + 1, work + 1);
                }
                forward[slot(diagonal)] = x;
                if meets_going_forward && behind.spans(diagonal) && backward[slot(diagonal)] <= x {
                    return meeting(x, diagonal);
                }
            }
            behind.widen(width, height, |diagonal| {
                backward[slot(diagonal)] = i32::MAX
            });
            for diagonal in behind.diagonals() {
                let mut x = backward[slot(diagonal - 1)].min(backward[slot(diagonal + 1)] - 1);
                while is_match(x - 1, x - diagonal - 1) {
                    (x, work) = (x - 1, work + 1);
                }
                backward[slot(diagonal)] = x;
                if !meets_going_forward && ahead.spans(diagonal) && x <= forward[slot(diagonal)] {
                    return meeting(x, diagonal);
                }
            }
            tick_bytes(16 * (work + (ahead.high - ahead.low) as usize))?;
        }
        // Split where one of the fronts has come furthest.
        let point = |reached: &[i32], diagonal: i32| {
            let x = reached[slot(diagonal)].clamp(diagonal.max(0), width.min(height + diagonal));
            (x, x - diagonal)
        };
        let front = ahead
            .diagonals()
            .map(|diagonal| point(forward, diagonal))
            .min_by_key(|(x, y)| -(x + y));
        let back = behind
            .diagonals()
            .map(|diagonal| point(backward, diagonal))
            .min_by_key(|(x, y)| x + y);
        let (front, back) = (front.unwrap_or_default(), back.unwrap_or_default());
        let front_leads = width + height - (back.0 + back.1) < front.0 + front.1;
        let (x, y) = if front_leads { front } else { back };
        Ok(Split {
            x,
            y,
            is_exact_before: front_leads,
            is_exact_after: !front_leads,
        })
    }
}
