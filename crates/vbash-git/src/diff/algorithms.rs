//! The searches that first match rare lines, and then look between those.

use std::ops::Range;

use vbash_toolkit::diff::engine::Class;

use super::lines::myers;
use crate::prelude::*;

/// Lines that come more often than this are left to the usual search.
const MAX_OCCURRENCES: usize = 64;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Algorithm {
    #[default]
    Myers,
    Minimal,
    Patience,
    Histogram,
}

/// Some old lines, and the new ones that they are compared with.
type Region = [Range<usize>; 2];

impl Algorithm {
    pub fn named(name: &[u8]) -> Result<Self> {
        let names = [
            ("myers", Self::Myers),
            ("default", Self::Myers),
            ("minimal", Self::Minimal),
            ("patience", Self::Patience),
            ("histogram", Self::Histogram),
        ];
        choose("--diff-algorithm", &name.to_ascii_lowercase(), &names)
    }

    /// The lines that go and that come.
    pub(super) fn mark(
        self,
        files: [&[Class]; 2],
        class_count: usize,
    ) -> Result<[Buffer<bool>; 2]> {
        let split = match self {
            Self::Myers | Self::Minimal => return myers(files, class_count, self == Self::Minimal),
            Self::Patience => split_at_unique_lines,
            Self::Histogram => split_at_rarest_run,
        };
        let _tables = Lease::new(120 * (files[0].len() + files[1].len()))?;
        let mut marks = [
            Buffer::adopt(vec![false; files[0].len()])?,
            Buffer::adopt(vec![false; files[1].len()])?,
        ];
        let mut pending = vec![files.map(|file| 0..file.len())];
        while let Some([old, new]) = pending.pop() {
            tick_bytes(16 * (1 + old.len() + new.len()))?;
            let parts = [&files[0][old.clone()], &files[1][new.clone()]];
            if old.is_empty() || new.is_empty() {
                marks[0][old].fill(true);
                marks[1][new].fill(true);
            } else if let Some(gaps) = split(parts)? {
                let shift = |part: &Range<usize>, by: usize| part.start + by..part.end + by;
                pending.extend(
                    gaps.iter()
                        .map(|gap| [shift(&gap[0], old.start), shift(&gap[1], new.start)]),
                );
            } else {
                let [deleted, inserted] = myers(parts, class_count, false)?;
                marks[0][old].copy_from_slice(&deleted);
                marks[1][new].copy_from_slice(&inserted);
            }
        }
        Ok(marks)
    }
}

fn places(lines: &[Class]) -> HashMap<Class, Vec<usize>> {
    let mut places = HashMap::<Class, Vec<usize>>::default();
    for (at, &line) in lines.iter().enumerate() {
        places.entry(line).or_default().push(at);
    }
    places
}

/// The gaps around the longest sequence of lines that each side has once.
fn split_at_unique_lines([old, new]: [&[Class]; 2]) -> Result<Option<Vec<Region>>> {
    let [in_old, in_new] = [old, new].map(places);
    // Each pair of places, with the pair before it in the best sequence that it ends.
    let mut pairs: Vec<([usize; 2], Option<usize>)> = Vec::new();
    let mut ends: Vec<usize> = Vec::new();
    for (at, line) in old.iter().enumerate() {
        tick()?;
        let Some(&[partner]) = in_new
            .get(line)
            .map(Vec::as_slice)
            .filter(|_| in_old[line].len() == 1)
        else {
            continue;
        };
        let length = ends.partition_point(|&end| pairs[end].0[1] < partner);
        pairs.push((
            [at, partner],
            length.checked_sub(1).map(|before| ends[before]),
        ));
        ends.resize(ends.len().max(length + 1), 0);
        ends[length] = pairs.len() - 1;
    }
    let Some(&last) = ends.last() else {
        return Ok(None);
    };
    let mut anchors: Vec<_> = std::iter::successors(Some(last), |&pair| pairs[pair].1)
        .map(|pair| pairs[pair].0)
        .collect();
    anchors.reverse();
    let mut gaps = Vec::new();
    let mut start = [0, 0];
    for anchor in anchors.into_iter().chain([[old.len(), new.len()]]) {
        let mut gap = [start[0]..anchor[0], start[1]..anchor[1]];
        let has_both = |gap: &Region| !gap[0].is_empty() && !gap[1].is_empty();
        while anchor[0] < old.len() && has_both(&gap) && old[gap[0].end - 1] == new[gap[1].end - 1]
        {
            gap.iter_mut().for_each(|side| side.end -= 1);
        }
        while has_both(&gap) && old[gap[0].start] == new[gap[1].start] {
            gap.iter_mut().for_each(|side| side.start += 1);
        }
        gaps.push(gap);
        start = anchor.map(|at| at + 1);
    }
    Ok(Some(gaps))
}

/// The gaps around the common run that holds the rarest line, or else is the longest.
fn split_at_rarest_run([old, new]: [&[Class]; 2]) -> Result<Option<Vec<Region>>> {
    let in_old = places(old);
    let mut best: Option<Region> = None;
    let mut rarity = MAX_OCCURRENCES + 1;
    let mut at = 0;
    while at < new.len() {
        let mut next = at + 1;
        let mut covered = 0;
        let partners = in_old
            .get(&new[at])
            .filter(|partners| partners.len() <= rarity);
        for &partner in partners.into_iter().flatten() {
            if partner < covered {
                continue;
            }
            let before = old[..partner]
                .iter()
                .rev()
                .zip(new[..at].iter().rev())
                .take_while(|(a, b)| a == b)
                .count();
            let after = old[partner..]
                .iter()
                .zip(&new[at..])
                .take_while(|(a, b)| a == b)
                .count();
            tick_bytes(16 * (before + after))?;
            let run = [partner - before..partner + after, at - before..at + after];
            let least = old[run[0].clone()]
                .iter()
                .map(|line| in_old[line].len())
                .min()
                .unwrap_or(rarity);
            next = next.max(run[1].end);
            covered = run[0].end;
            if least < rarity || run[0].len() > best.as_ref().map_or(1, |best| best[0].len()) {
                best = Some(run);
                rarity = least;
            }
        }
        at = next;
    }
    let best = best.filter(|_| rarity <= MAX_OCCURRENCES);
    Ok(best.map(|[a, b]| {
        vec![
            [0..a.start, 0..b.start],
            [a.end..old.len(), b.end..new.len()],
        ]
    }))
}
