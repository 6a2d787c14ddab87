//! Lines up the changes that two files make to a third.

use std::ops::Range;

use super::{Change, Effort, compare};
use crate::framework::prelude::*;

/// A stretch in which three files are not all the same.
pub struct Block {
    /// Its lines in each file.
    pub lines: [Range<usize>; 3],
    /// The file that differs from the other two, unless all three differ.
    pub odd_one: Option<usize>,
}

/// Compares the other two of `files` with the one at `base`. Changes that overlap or touch make one block.
pub fn blocks(files: [&[&[u8]]; 3], base: usize) -> Result<Buffer<Block>> {
    let others = [usize::from(base == 0), if base == 2 { 1 } else { 2 }];
    let against_base = |file: usize| {
        compare(
            files[file],
            files[base],
            Effort {
                horizon: 100,
                minimal: false,
            },
        )
    };
    let changes = [against_base(others[0])?, against_base(others[1])?];
    let mut pending = [&changes[0][..], &changes[1][..]];
    let (mut blocks, mut ends) = (Buffer::new(), [0; 3]);
    while let Some(start) = pending
        .iter()
        .filter_map(|changes| Some(changes.first()?.new.start))
        .min()
    {
        let mut lines = ends
            .map(|end| end + start - ends[base])
            .map(|start| start..start);
        let mut last: [Option<&Change>; 2] = [None; 2];
        while let Some(side) = (0..2).find(|&side| {
            pending[side]
                .first()
                .is_some_and(|next| next.new.start <= lines[base].end)
        }) {
            tick()?;
            lines[base].end = lines[base].end.max(pending[side][0].new.end);
            last[side] = pending[side].split_off_first();
        }
        for (file, last) in others.into_iter().zip(last) {
            let (own, in_base) = last.map_or((lines[file].start, start), |last| {
                (last.old.end, last.new.end)
            });
            lines[file].end = own + lines[base].end - in_base;
        }
        let text = |file: usize| &files[file][lines[file].clone()];
        let odd_one = match last {
            [_, None] => Some(others[0]),
            [None, _] => Some(others[1]),
            _ => (text(others[0]) == text(others[1])).then_some(base),
        };
        ends = lines.each_ref().map(|lines| lines.end);
        blocks.push(Block { lines, odd_one })?;
    }
    Ok(blocks)
}
