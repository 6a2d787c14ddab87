//! Where the content went that a change takes from the host.
//!
//! An upper folder does not say that a file was renamed. So it was if another path now has the
//! same content, or has gained half of its lines.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;

use bstr::ByteSlice;

use crate::baseline::Version;
use crate::change::Change;
use crate::git;
use crate::review::Review;
use crate::side::{BlobId, Shape, Side, blob_id};
use crate::stamp;

/// Of a larger file, the size and this much tell enough.
const COMPARED_BYTES: u64 = 1 << 20;
/// So many of a file's lines stand for all of them.
const SAMPLED_LINES: usize = 32;
/// A line that more files have says nothing about any of them.
const MOST_FILES_FOR_A_LINE: usize = 16;

/// Two positions in reviews.
#[derive(Clone, Copy)]
pub(crate) struct Rename {
    pub from: usize,
    pub to: usize,
    /// Whether the old content is also half of the new. Else it may have been pasted, or a coincidence.
    pub is_close: bool,
}

/// The two reviews are one, unless it looks for what was moved between overlays.
pub(super) fn find(origin: &Review, destination: &Review) -> Vec<Rename> {
    let positions = |review: &Review, side: fn(&Change) -> Option<Shape>| -> Vec<usize> {
        let has_content = |index: &usize| {
            let change = &review.changes[*index];
            side(change).is_some_and(Shape::has_content) && git::locate(&change.path).is_none()
        };
        (0..review.changes.len()).filter(has_content).collect()
    };
    let mut sources = positions(origin, |change| change.old);
    let mut targets = positions(destination, |change| change.new);
    let moved = moved_past_ignore_rules(origin, &sources, destination, &targets);
    sources.retain(|&index| !origin.changes[index].is_ignored());
    targets.retain(|&index| !destination.changes[index].is_ignored());
    let mut renames = by_content(origin, sources, destination, &targets);
    let explained: HashSet<usize> = renames.iter().map(|rename| rename.from).collect();
    renames.extend(
        moved
            .into_iter()
            .filter(|rename| !explained.contains(&rename.from)),
    );
    renames
}

/// Builds and installers fill ignored folders with copies. So where a side is ignored, the file must
/// be gone from its old place, and have kept its time, as it does in a move.
fn moved_past_ignore_rules(
    origin: &Review,
    sources: &[usize],
    destination: &Review,
    targets: &[usize],
) -> Vec<Rename> {
    let mut deleted: HashMap<_, Vec<usize>> = HashMap::new();
    for &from in sources {
        let change = &origin.changes[from];
        if let (Some(old), Some(written), None) = (change.old, change.written, change.new) {
            deleted
                .entry((old.size, written.time()))
                .or_default()
                .push(from);
        }
    }
    let has_ignored_source = sources
        .iter()
        .any(|&from| origin.changes[from].is_ignored());
    // Those of one size and time by content, once a target has that size and time.
    let mut read: HashMap<_, HashMap<_, Vec<usize>>> = HashMap::new();
    let mut renames = Vec::new();
    for &to in targets {
        let target = &destination.changes[to];
        if deleted.is_empty() || !has_ignored_source && !target.is_ignored() {
            continue;
        }
        let Ok(Some(found)) = destination.sides.upper.look_up(&target.path) else {
            continue;
        };
        let key = (Shape::of(&found).size, stamp::modified(&found));
        let Some(alike) = deleted.get(&key) else {
            continue;
        };
        let by_start = read
            .entry(key)
            .or_insert_with(|| group_by_start(origin, alike));
        let start = start_of(&destination.sides.upper, target, target.new);
        let mut same = by_start
            .get(&fingerprint(target.new, &start))
            .into_iter()
            .flatten();
        let is_source = |&&from: &&usize| origin.changes[from].is_ignored() || target.is_ignored();
        if let Some(&from) = same.find(is_source) {
            renames.push(Rename {
                from,
                to,
                is_close: true,
            });
        }
    }
    renames
}

fn group_by_start(review: &Review, sources: &[usize]) -> HashMap<Option<BlobId>, Vec<usize>> {
    let mut groups: HashMap<_, Vec<usize>> = HashMap::new();
    for &from in sources {
        let source = &review.changes[from];
        let start = start_of(&review.sides.host, source, source.old);
        groups
            .entry(fingerprint(source.old, &start))
            .or_default()
            .push(from);
    }
    groups
}

fn by_content(
    origin: &Review,
    sources: Vec<usize>,
    destination: &Review,
    targets: &[usize],
) -> Vec<Rename> {
    if sources.is_empty() || targets.is_empty() {
        return Vec::new();
    }

    let mut renames = Vec::new();
    let copies = Copies::among(destination, targets, &sizes(origin, &sources));
    let mut samples = Samples::default();
    for from in sources {
        let change = &origin.changes[from];
        let old = start_of(&origin.sides.host, change, change.old);
        let new = start_of(&origin.sides.upper, change, change.new);
        let old_lines = lines(&old);
        let sample = sample(&old_lines);
        let is_only_edited = !sample.is_empty() && has_half(&lines(&new), &sample);
        if old.is_empty() && !change.is_conflict || is_only_edited || old == new {
            continue;
        }
        match copies.of(origin, change, &old) {
            Some(to) => renames.push(Rename {
                from,
                to,
                is_close: true,
            }),
            None => samples.add(from, &sample, old_lines.len()),
        }
    }
    renames.extend(samples.found_in(destination, targets));
    renames
}

/// Those that the sources have, and had when the sandbox saw them.
fn sizes(review: &Review, sources: &[usize]) -> HashSet<u64> {
    let mut sizes = HashSet::new();
    for &index in sources {
        let change = &review.changes[index];
        let seen = review.baseline.entry(&change.path).version.shape();
        sizes.extend(change.old.into_iter().chain(seen).map(|shape| shape.size));
    }
    sizes
}

/// It is empty if it cannot be read. Applying that change will fail, and say why.
fn start_of(side: &Side, change: &Change, shape: Option<Shape>) -> Vec<u8> {
    let mut start = Vec::new();
    if let Some(shape) = shape.filter(|shape| shape.has_content())
        && let Ok((_, content)) = side.content(&change.path, shape.kind)
    {
        content.take(COMPARED_BYTES).read_to_end(&mut start).ok();
    }
    start
}

/// Of a file that is compared whole, this is the id that a baseline has.
fn fingerprint(shape: Option<Shape>, start: &[u8]) -> Option<BlobId> {
    blob_id(shape?.size.max(start.len() as u64), start).ok()
}

/// The new files by content, and then by their names from last to first.
struct Copies<'a>(HashMap<BlobId, BTreeMap<Vec<&'a std::ffi::OsStr>, usize>>);

impl<'a> Copies<'a> {
    fn among(review: &'a Review, targets: &[usize], sizes: &HashSet<u64>) -> Self {
        let mut copies: HashMap<_, BTreeMap<_, _>> = HashMap::new();
        for &index in targets {
            let change = &review.changes[index];
            if !change.new.is_some_and(|new| sizes.contains(&new.size)) {
                continue;
            }
            let start = start_of(&review.sides.upper, change, change.new);
            if let Some(id) = fingerprint(change.new, &start).filter(|_| !start.is_empty()) {
                let names = change.path.iter().rev().collect();
                copies.entry(id).or_default().insert(names, index);
            }
        }
        Self(copies)
    }

    /// Of several with the same content, it takes the one whose path ends most alike.
    fn of(&self, review: &Review, source: &'a Change, old: &[u8]) -> Option<usize> {
        let seen = match review.baseline.entry(&source.path).version {
            Version::Present { id, .. } => id,
            _ => None,
        };
        let mut ids = seen.into_iter().chain(fingerprint(source.old, old));
        let copies = ids.find_map(|id| self.0.get(&id))?;

        let names: Vec<_> = source.path.iter().rev().collect();
        let before = copies.range(..names.clone()).next_back();
        let after = copies.range(names.clone()..).next();
        let likeness = |(other, _): &(&Vec<_>, _)| {
            let pairs = other.iter().zip(&names);
            pairs.take_while(|(left, right)| left == right).count()
        };
        let (_, &index) = before.into_iter().chain(after).max_by_key(likeness)?;
        Some(index)
    }
}

/// A hash of each line that holds a letter or a digit.
fn lines(content: &[u8]) -> HashSet<u64> {
    let is_telling = |line: &&[u8]| {
        line.iter()
            .any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
    };
    let hash = |line: &[u8]| {
        let mut hasher = DefaultHasher::new();
        line.trim_ascii().hash(&mut hasher);
        hasher.finish()
    };
    content.lines().filter(is_telling).map(hash).collect()
}

fn sample(lines: &HashSet<u64>) -> Vec<u64> {
    let sorted = BTreeSet::from_iter(lines.iter().copied());
    sorted.into_iter().take(SAMPLED_LINES).collect()
}

fn has_half(lines: &HashSet<u64>, sample: &[u64]) -> bool {
    let shared = sample.iter().filter(|line| lines.contains(line));
    shared.count() * 2 >= sample.len()
}

/// Some lines of each file whose content is not yet accounted for.
#[derive(Default)]
struct Samples {
    files_by_line: HashMap<u64, Vec<usize>>,
    line_counts: HashMap<usize, usize>,
}

impl Samples {
    fn add(&mut self, source: usize, sample: &[u64], line_count: usize) {
        self.line_counts.insert(source, line_count);
        for &line in sample {
            let files = self.files_by_line.entry(line).or_default();
            if files.len() < MOST_FILES_FOR_A_LINE {
                files.push(source);
            }
        }
    }

    /// For each, the target that has gained most of its lines, if that is half of them.
    fn found_in(&self, review: &Review, targets: &[usize]) -> Vec<Rename> {
        if self.files_by_line.is_empty() {
            return Vec::new();
        }
        let mut best: BTreeMap<usize, (usize, Rename)> = BTreeMap::new();
        for &target in targets {
            let change = &review.changes[target];
            let new = lines(&start_of(&review.sides.upper, change, change.new));
            let old = lines(&start_of(&review.sides.host, change, change.old));
            // What the host has written since says nothing about the command.
            let gained = new
                .iter()
                .filter(|line| change.is_conflict || !old.contains(line));
            let mut counts: HashMap<usize, usize> = HashMap::new();
            for source in gained
                .filter_map(|line| self.files_by_line.get(line))
                .flatten()
            {
                *counts.entry(*source).or_default() += 1;
            }
            for (from, count) in counts {
                let line_count = self.line_counts[&from];
                let sampled = line_count.min(SAMPLED_LINES);
                let is_better = best.get(&from).is_none_or(|&(most, _)| count > most);
                if count * 2 >= sampled && is_better {
                    let shared_lines = line_count * count / sampled;
                    let is_close = shared_lines * 2 >= new.len();
                    best.insert(
                        from,
                        (
                            count,
                            Rename {
                                from,
                                to: target,
                                is_close,
                            },
                        ),
                    );
                }
            }
        }
        best.into_values().map(|(_, rename)| rename).collect()
    }
}
