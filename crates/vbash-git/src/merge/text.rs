//! Three-way merges of lines.

use std::ops::Range;

use super::Favor;
use crate::diff::lines::{Comparison, split_lines};
use crate::prelude::*;

const COMPARISON: Comparison = Comparison {
    blanks: crate::diff::lines::Blanks::Count,
    is_minimal: false,
    ignores_indentation: true,
};
/// Conflicts with no more than this many lines between them become one.
const MAX_GAP: usize = 3;

/// How a conflict is marked.
pub(super) struct Markers {
    pub labels: [Vec<u8>; 2],
    pub length: usize,
}

/// A stretch that one side or both have changed, as lines of ours and of theirs.
struct Region {
    ours: Range<usize>,
    theirs: Range<usize>,
    winner: Winner,
}

#[derive(Clone, Copy, PartialEq)]
enum Winner {
    Ours,
    Theirs,
    Conflict,
}

/// The merge of the base, ours and theirs, and whether it is free of conflicts.
pub(super) fn merge(
    texts: [&[u8]; 3],
    markers: &Markers,
    favor: Option<Favor>,
) -> Result<(Buffer, bool)> {
    let (base, ours, theirs) = (
        split_lines(texts[0])?,
        split_lines(texts[1])?,
        split_lines(texts[2])?,
    );
    let mut regions = regions(&base, &ours, &theirs)?;
    for region in regions
        .iter_mut()
        .filter(|region| region.winner == Winner::Conflict)
    {
        region.winner = match favor {
            Some(Favor::Ours) => Winner::Ours,
            Some(Favor::Theirs) => Winner::Theirs,
            None => Winner::Conflict,
        };
    }
    let marker = |sign: &str| sign.repeat(markers.length);
    let ending = if ours.first().is_some_and(|line| line.ends_with(b"\r\n")) {
        "\r\n"
    } else {
        "\n"
    };
    let (mut text, mut copied) = (Buffer::new(), 0);
    let append = |text: &mut Buffer, lines: &[&[u8]]| {
        lines
            .iter()
            .try_for_each(|line| tick().and(text.extend_from_slice(line)))
    };
    let mark = |text: &mut Buffer, marker: &str, label: &[u8]| {
        let start = if text.last().is_some_and(|&last| last != b'\n') {
            ending
        } else {
            ""
        };
        text.extend_from_slice(&bytes![start, marker, label, ending])
    };
    for region in regions
        .iter()
        .filter(|region| region.winner != Winner::Ours)
    {
        append(&mut text, &ours[copied..region.ours.start])?;
        if region.winner == Winner::Conflict {
            mark(&mut text, &(marker("<") + " "), &markers.labels[0])?;
            append(&mut text, &ours[region.ours.clone()])?;
            mark(&mut text, &marker("="), b"")?;
        }
        append(&mut text, &theirs[region.theirs.clone()])?;
        if region.winner == Winner::Conflict {
            mark(&mut text, &(marker(">") + " "), &markers.labels[1])?;
        }
        copied = region.ours.end;
    }
    append(&mut text, &ours[copied..])?;
    Ok((
        text,
        regions
            .iter()
            .all(|region| region.winner != Winner::Conflict),
    ))
}

fn regions(base: &[&[u8]], ours: &[&[u8]], theirs: &[&[u8]]) -> Result<Buffer<Region>> {
    let edits = [
        COMPARISON.edits(base, ours)?,
        COMPARISON.edits(base, theirs)?,
    ];
    let mut pending = [&edits[0][..], &edits[1][..]];
    // For each side, the last line of the base whose place in that side is known.
    let mut anchors = [(0, 0); 2];
    let mut regions = Buffer::new();
    while let Some(start) = pending
        .iter()
        .filter_map(|edits| Some(edits.first()?.old.start))
        .min()
    {
        let place =
            |anchors: [(usize, usize); 2], line: usize| anchors.map(|(old, new)| new + line - old);
        let (starts, mut end, mut has_changed) = (place(anchors, start), start, [false; 2]);
        // Edits that overlap or touch belong together.
        while let Some(side) = (0..2).find(|&side| {
            pending[side]
                .first()
                .is_some_and(|edit| edit.old.start <= end)
        }) {
            tick()?;
            let edit = &pending[side][0];
            (end, anchors[side], has_changed[side]) =
                (end.max(edit.old.end), (edit.old.end, edit.new.end), true);
            pending[side] = &pending[side][1..];
        }
        let ends = place(anchors, end);
        let (our_lines, their_lines) = (starts[0]..ends[0], starts[1]..ends[1]);
        match has_changed {
            [true, true] => add_conflicts(
                &mut regions,
                starts,
                [&ours[our_lines], &theirs[their_lines]],
            )?,
            [is_ours, _] => regions.push(Region {
                ours: our_lines,
                theirs: their_lines,
                winner: if is_ours {
                    Winner::Ours
                } else {
                    Winner::Theirs
                },
            })?,
        }
    }
    Ok(regions)
}

/// Only the lines in which the sides differ are in conflict.
fn add_conflicts(
    regions: &mut Buffer<Region>,
    starts: [usize; 2],
    [ours, theirs]: [&[&[u8]]; 2],
) -> Result<()> {
    for edit in COMPARISON.edits(ours, theirs)?.iter() {
        let (ours, theirs) = (
            starts[0] + edit.old.start..starts[0] + edit.old.end,
            starts[1] + edit.new.start..starts[1] + edit.new.end,
        );
        match regions
            .last_mut()
            .filter(|last| last.winner == Winner::Conflict && ours.start - last.ours.end <= MAX_GAP)
        {
            Some(last) => (last.ours.end, last.theirs.end) = (ours.end, theirs.end),
            None => regions.push(Region {
                ours,
                theirs,
                winner: Winner::Conflict,
            })?,
        }
    }
    Ok(())
}
