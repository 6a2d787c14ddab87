//! Where a line may have come from, when it is not simply in its place in the parent.

use std::ops::Range;

use super::origins::Suspects;
use crate::diff::lines::{Comparison, Edit};
use crate::prelude::*;

/// A line from elsewhere in the file must share this many pairs of characters with an ignored commit's.
const LEAST_LIKENESS: usize = 10;

/// The pairs of neighbouring characters, in order. Case and the kind of white space do not count.
fn character_pairs(line: &[u8]) -> Result<Buffer<[u8; 2]>> {
    let plain = |byte: &u8| {
        if byte.is_ascii_whitespace() {
            0
        } else {
            byte.to_ascii_lowercase()
        }
    };
    let mut pairs = Buffer::new();
    let mut previous = 0;
    for byte in line.iter().map(plain).chain([0]) {
        if [previous, byte] != [0, 0] {
            pairs.push([previous, byte])?;
        }
        previous = byte;
    }
    sort_by(&mut pairs, Ord::cmp)?;
    Ok(pairs)
}

/// The old line that is most like the new line `at`: among those that `edit` replaced, or else anywhere.
pub(super) fn likest_line(
    old: &[&[u8]],
    line: &[u8],
    at: usize,
    edit: &Edit,
) -> Result<Option<usize>> {
    let wanted = character_pairs(line)?;
    let expected = edit.old.start + (at - edit.new.start) * edit.old.len() / edit.new.len();
    for (places, least) in [(edit.old.clone(), 1), (0..old.len(), LEAST_LIKENESS)] {
        let mut best = None;
        for place in places {
            tick()?;
            let pairs = character_pairs(old[place])?;
            let mut theirs = pairs.iter().peekable();
            let shared = wanted.iter().filter(|&pair| {
                while theirs.next_if(|&next| next < pair).is_some() {}
                theirs.next_if_eq(&pair).is_some()
            });
            best = best.max(Some((
                shared.count(),
                std::cmp::Reverse(place.abs_diff(expected)),
                place,
            )));
        }
        if let Some((_, _, place)) = best.filter(|&(likeness, ..)| likeness >= least) {
            return Ok(Some(place));
        }
    }
    Ok(None)
}

/// Takes out of `lines` the runs that `old` has anywhere, and gives them by their places there. A run counts
/// if it has at least `least` letters and digits.
pub(super) fn take_moved(
    old: &[&[u8]],
    new: &[&[u8]],
    lines: &mut Suspects,
    comparison: Comparison,
    least: usize,
) -> Result<Suspects> {
    sort_by(lines, Ord::cmp)?;
    let all = std::mem::take(lines);
    let mut moved = Suspects::new();
    let mut runs: Vec<_> = all
        .chunk_by(|a, b| a.0 + 1 == b.0 && a.1 + 1 == b.1)
        .collect();
    while let Some(run) = runs.pop() {
        let Some(&(first, _)) = run.first() else {
            continue;
        };
        let text = &new[first..first + run.len()];
        let weight = |part: &Range<usize>| {
            text[part.clone()]
                .iter()
                .flat_map(|line| line.iter())
                .filter(|byte| byte.is_ascii_alphanumeric())
                .count()
        };
        let mut best = None;
        if weight(&(0..run.len())) >= least {
            let end = Edit {
                old: old.len()..old.len(),
                new: run.len()..run.len(),
                is_ignorable: false,
            };
            let mut start = [0, 0];
            for edit in comparison.edits(old, text)?.iter().chain([&end]) {
                let common = start[1]..edit.new.start;
                best = best.max(Some((weight(&common), common.start, common.end, start[0])));
                start = [edit.old.end, edit.new.end];
            }
        }
        let Some((_, from, to, old_start)) = best.filter(|&(found, ..)| found >= least.max(1))
        else {
            lines.extend_from_slice(run)?;
            continue;
        };
        for (offset, &(_, place)) in run[from..to].iter().enumerate() {
            moved.push((old_start + offset, place))?;
        }
        runs.extend([&run[..from], &run[to..]]);
    }
    Ok(moved)
}
