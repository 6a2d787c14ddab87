//! Which lines differ. The search is that of `diff`; what is left out of it, and where a change is put, are git's.

use vbash_toolkit::diff::engine::{self, Class};
pub use vbash_toolkit::diff::engine::{Change as Edit, Hunk, Row, hunks, split_lines};

pub use super::algorithms::Algorithm;
use super::slide;
use crate::prelude::*;

/// How far around a common line its neighbours are looked at.
const WINDOW: usize = 100;

/// The white space that makes no difference. Each includes those before it.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Blanks {
    #[default]
    Count,
    IgnoreCarriageReturn,
    IgnoreAtEnd,
    IgnoreAmount,
    IgnoreAll,
}

#[derive(Clone, Copy, Default)]
pub struct Comparison {
    pub blanks: Blanks,
    pub is_minimal: bool,
    /// A change that could go in several places goes last, rather than where the indentation suggests.
    pub ignores_indentation: bool,
}

impl Comparison {
    pub fn edits(self, old: &[&[u8]], new: &[&[u8]]) -> Result<Buffer<Edit>> {
        self.edits_by(
            if self.is_minimal {
                Algorithm::Minimal
            } else {
                Algorithm::Myers
            },
            old,
            new,
        )
    }

    pub fn edits_by(
        self,
        algorithm: Algorithm,
        old: &[&[u8]],
        new: &[&[u8]],
    ) -> Result<Buffer<Edit>> {
        let ([old_classes, new_classes], class_count) = if self.blanks == Blanks::Count {
            engine::classify([old, new])?
        } else {
            let (old_keys, new_keys) = (self.keys(old)?, self.keys(new)?);
            engine::classify([&split_lines(&old_keys)?, &split_lines(&new_keys)?])?
        };
        let [mut deleted, mut inserted] =
            algorithm.mark([&old_classes, &new_classes], class_count)?;
        slide::settle(
            &old_classes,
            (!self.ignores_indentation).then_some(old),
            &mut deleted,
            &inserted,
        )?;
        slide::settle(
            &new_classes,
            (!self.ignores_indentation).then_some(new),
            &mut inserted,
            &deleted,
        )?;
        engine::collect(&deleted, &inserted, 0)
    }

    /// The lines without the white space that does not count.
    fn keys(self, lines: &[&[u8]]) -> Result<Buffer> {
        let mut keys = Buffer::new();
        for &line in lines {
            tick_bytes(8 * line.len())?;
            match self.blanks {
                Blanks::Count | Blanks::IgnoreCarriageReturn => {
                    keys.extend_from_slice(line.lines().next().unwrap_or_default())?
                }
                Blanks::IgnoreAtEnd => keys.extend_from_slice(line.trim_ascii_end())?,
                Blanks::IgnoreAmount | Blanks::IgnoreAll => {
                    for run in line
                        .trim_ascii_end()
                        .chunk_by(|a, b| a.is_ascii_whitespace() == b.is_ascii_whitespace())
                    {
                        let blank: &[u8] = if self.blanks == Blanks::IgnoreAll {
                            b""
                        } else {
                            b" "
                        };
                        keys.extend_from_slice(if run[0].is_ascii_whitespace() {
                            blank
                        } else {
                            run
                        })?;
                    }
                }
            }
            keys.push(b'\n')?;
        }
        Ok(keys)
    }
}

/// The lines that go and that come, by the usual search.
pub(super) fn myers(
    [old, new]: [&[Class]; 2],
    class_count: usize,
    is_minimal: bool,
) -> Result<[Buffer<bool>; 2]> {
    let equal = |(old, new): &(&Class, &Class)| old == new;
    let start = old.iter().zip(new).take_while(equal).count();
    let end = old[start..]
        .iter()
        .rev()
        .zip(new[start..].iter().rev())
        .take_while(equal)
        .count();
    let old_middle = start..old.len() - end;
    let new_middle = start..new.len() - end;
    tick_bytes(class_count)?;
    let mut deleted = hopeless(old, old_middle.clone(), new, class_count)?;
    let mut inserted = hopeless(new, new_middle.clone(), old, class_count)?;
    let middles = [&old[old_middle.clone()], &new[new_middle.clone()]];
    engine::mark_differences(
        middles,
        [&mut deleted[old_middle], &mut inserted[new_middle]],
        is_minimal,
    )?;
    Ok([deleted, inserted])
}

/// Marks the lines in `middle` that have no partner, and very common lines that lie amid those.
fn hopeless(
    lines: &[Class],
    middle: std::ops::Range<usize>,
    others: &[Class],
    class_count: usize,
) -> Result<Buffer<bool>> {
    let (mut partners, mut marks) = (Buffer::new(), Buffer::new());
    partners.resize(class_count, 0usize)?;
    marks.resize(lines.len(), false)?;
    others
        .iter()
        .try_for_each(|&class| tick().map(|()| partners[class as usize] += 1))?;
    let many = (2usize << (lines.len().max(1).ilog2() / 2)).min(1024);
    let partners_at = |index: usize| partners[lines[index] as usize];
    // How many partnerless and how many common lines come before the first ordinary one.
    let survey = |indices: &mut dyn Iterator<Item = usize>| {
        let run = indices
            .take(WINDOW)
            .map(partners_at)
            .take_while(|&count| count == 0 || count >= many);
        run.fold((0, 1), |(lone, common), count| {
            if count == 0 {
                (lone + 1, common)
            } else {
                (lone, common + 1)
            }
        })
    };
    for index in middle.clone() {
        tick()?;
        marks[index] = partners_at(index) == 0
            || partners_at(index) >= many && {
                let (before, after) = (
                    survey(&mut (middle.start..index).rev()),
                    survey(&mut (index + 1..middle.end)),
                );
                before.0 > 0 && after.0 > 0 && 3 * (before.1 + after.1) < before.0 + after.0
            };
    }
    Ok(marks)
}
