//! Takes lines out of the search: those with no partner, and very common ones, such as blank lines, amid them.

use super::{Class, filled};
use crate::framework::prelude::*;

#[derive(Clone, Copy, PartialEq)]
enum Outlook {
    Promising,
    /// The other file has no such line.
    Hopeless,
    /// The other file has so many that a match would mean little.
    Common,
}

/// Marks the `lines` that are not worth matching with any of `others`.
pub(super) fn mark_hopeless(
    lines: &[Class],
    others: &[Class],
    class_count: usize,
    marks: &mut [bool],
) -> Result<()> {
    let mut partners = filled(class_count, 0u32)?;
    others
        .iter()
        .try_for_each(|&class| tick().map(|()| partners[class as usize] += 1))?;
    let many = 5 * rough_root(lines.len() / 64);
    let mut outlooks = Buffer::with_capacity(lines.len())?;
    for &class in lines {
        tick()?;
        outlooks.push(match partners[class as usize] as usize {
            0 => Outlook::Hopeless,
            count if count > many => Outlook::Common,
            _ => Outlook::Promising,
        })?;
    }
    for stretch in outlooks.split_mut(|&outlook| outlook == Outlook::Promising) {
        tick_bytes(stretch.len())?;
        let is_hopeless = |outlook: &Outlook| *outlook == Outlook::Hopeless;
        let start = stretch.iter().position(is_hopeless).unwrap_or(0);
        let end = stretch
            .iter()
            .rposition(is_hopeless)
            .map_or(0, |last| last + 1);
        stretch[..start].fill(Outlook::Promising);
        stretch[end..].fill(Outlook::Promising);
        spare_common_lines(&mut stretch[start..end]);
    }
    marks
        .iter_mut()
        .zip(outlooks.iter())
        .for_each(|(mark, &outlook)| *mark = outlook != Outlook::Promising);
    Ok(())
}

/// The power of two at or below the square root, and at least 1.
fn rough_root(number: usize) -> usize {
    1 << (number.max(1).ilog2() / 2)
}

/// Common lines stay out of the search only if they are few, scattered, and well inside a hopeless stretch.
fn spare_common_lines(stretch: &mut [Outlook]) {
    let common_count = stretch
        .iter()
        .filter(|&&outlook| outlook == Outlook::Common)
        .count();
    let longest_run = if common_count * 4 > stretch.len() {
        0
    } else {
        rough_root(stretch.len() / 4)
    };
    for run in stretch
        .split_mut(|&outlook| outlook == Outlook::Hopeless)
        .filter(|run| run.len() > longest_run)
    {
        run.fill(Outlook::Promising);
    }
    spare_edge(stretch.iter_mut());
    spare_edge(stretch.iter_mut().rev());
}

/// The edge ends at three hopeless lines in a row, or at the first one that is eight lines in.
fn spare_edge<'a>(outlooks: impl Iterator<Item = &'a mut Outlook>) {
    let mut in_a_row = 0;
    for (depth, outlook) in outlooks.enumerate() {
        if *outlook != Outlook::Hopeless {
            (*outlook, in_a_row) = (Outlook::Promising, 0);
        } else if depth >= 8 || in_a_row == 2 {
            return;
        } else {
            in_a_row += 1;
        }
    }
}
