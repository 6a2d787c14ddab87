//! Finding the commit that each line of a file comes from.

use std::collections::BTreeMap;

use super::Queue;
use crate::diff::DEFAULT_SIMILARITY;
use crate::diff::lines::{Comparison, Edit, split_lines};
use crate::paths::Pathspec;
use crate::prelude::*;

/// A file in one commit.
#[derive(Clone)]
pub struct Source {
    pub commit: Rc<Commit>,
    pub path: Vec<u8>,
    pub version: Version,
}

/// The version that brought a line in, and the line's place there.
pub struct Origin {
    pub source: Rc<Source>,
    pub line: usize,
    /// The same file in the first parent that has it.
    pub previous: Option<Rc<Source>>,
    /// It was passed on through an ignored commit, by its likeness to an older line.
    pub is_guessed: bool,
}

/// How far lines are followed.
#[derive(Default)]
pub struct Tracing {
    pub comparison: Comparison,
    pub first_parent: bool,
    /// Commits that take the blame only for lines that are like no older one.
    pub ignored: HashSet<Id>,
    /// The commits to look at, if not all. Any other takes the blame for all that reaches it.
    pub inside: Option<HashSet<Id>>,
}

impl Tracing {
    pub fn stops_at(&self, commit: &Commit) -> bool {
        !commit.id.is_null() && self.inside.as_ref().is_some_and(|inside| !inside.contains(&commit.id))
    }
}

/// A line from elsewhere in the file must share this many pairs of characters with an ignored commit's.
const LEAST_LIKENESS: usize = 10;

/// Lines whose origin is not known yet: each by its place in some version, and in the final file.
pub type Suspects = Buffer<(usize, usize)>;

impl Repo<'_> {
    /// The origins of lines of `start`, by their places in the final file.
    pub fn origins(
        &self,
        start: Source,
        lines: Suspects,
        tracing: &Tracing,
    ) -> Result<BTreeMap<usize, Origin>> {
        let (mut queue, mut origins) = (Queue::default(), BTreeMap::new());
        let mut waiting = HashMap::<Id, Vec<(Rc<Source>, Suspects)>>::default();
        let mut guessed = HashSet::default();
        queue.push(start.commit.clone());
        waiting.insert(start.commit.id, vec![(Rc::new(start), lines)]);
        while let Some(commit) = queue.pop() {
            for (source, mut lines) in waiting.remove(&commit.id).unwrap_or_default() {
                let parents = if tracing.stops_at(&commit) { Vec::new() } else { self.earlier_versions(&source, tracing.first_parent)? };
                // Guesses come after what each parent really has.
                let rounds = [false, true].into_iter().filter(|&guesses| !guesses || tracing.ignored.contains(&commit.id));
                for (parent, guesses) in rounds.flat_map(|guesses| parents.iter().map(move |parent| (parent, guesses))) {
                    let passed = self.pass_blame([parent.version, source.version], &mut lines, tracing.comparison, guesses)?;
                    if guesses {
                        guessed.extend(passed.iter().map(|&(_, place)| place));
                    }
                    if passed.is_empty() {
                        continue;
                    }
                    let files = waiting.entry(parent.commit.id).or_default();
                    if files.is_empty() {
                        queue.push(parent.commit.clone());
                    }
                    match files
                        .iter_mut()
                        .find(|(known, _)| known.path == parent.path)
                    {
                        Some((_, others)) => others.extend_from_slice(&passed)?,
                        None => files.push((parent.clone(), passed)),
                    }
                }
                let origin = |line, place| Origin {
                    is_guessed: guessed.contains(&place),
                    source: source.clone(),
                    line,
                    previous: parents.first().cloned(),
                };
                origins.extend(lines.iter().map(|&(line, place)| (place, origin(line, place))));
            }
        }
        Ok(origins)
    }

    /// The file in each parent, under any name. A parent in which it is the same stands alone.
    pub fn earlier_versions(&self, source: &Source, first_parent: bool) -> Result<Vec<Rc<Source>>> {
        let mut found = Vec::new();
        for &parent in source.commit.parents.iter().take(if first_parent { 1 } else { usize::MAX }) {
            let commit = self.commit(parent)?;
            let mut earlier = self
                .find_path(commit.tree, &source.path)?
                .map(|version| (source.path.clone(), version));
            if earlier.is_none() {
                let mut changes =
                    self.tree_changes([commit.tree, source.commit.tree], &Pathspec::default())?;
                changes.retain(|change| change.path == source.path || change.new.is_none());
                self.detect_renames(&mut changes, DEFAULT_SIMILARITY)?;
                let renamed = changes.iter().find(|change| change.path == source.path);
                earlier =
                    renamed.and_then(|change| Some((change.old_path().to_vec(), change.old?)));
            }
            let Some((path, version)) =
                earlier.filter(|(_, version)| version.mode.is_same_type(source.version.mode))
            else {
                continue;
            };
            if version.id == source.version.id {
                return Ok(vec![Rc::new(Source {
                    commit,
                    path,
                    version,
                })]);
            }
            found.push(Rc::new(Source {
                commit,
                path,
                version,
            }));
        }
        Ok(found)
    }

    /// Takes out of `lines` those that the old version has too, and gives them by their places there.
    fn pass_blame(
        &self,
        [old, new]: [Version; 2],
        lines: &mut Suspects,
        comparison: Comparison,
        guesses: bool,
    ) -> Result<Suspects> {
        if old.id == new.id {
            return Ok(std::mem::take(lines));
        }
        let (old, new) = (self.blob(old.id)?, self.blob(new.id)?);
        let old = split_lines(&old)?;
        let new = split_lines(&new)?;
        let edits = comparison.edits(&old, &new)?;
        let mut passed = Buffer::new();
        for (line, place) in std::mem::take(lines).drain(..) {
            match edits[..edits.partition_point(|edit| edit.new.start <= line)].last() {
                Some(edit) if line < edit.new.end && guesses => match likest_line(&old, new[line], line, edit)? {
                    Some(older) => passed.push((older, place))?,
                    None => lines.push((line, place))?,
                },
                Some(edit) if line < edit.new.end => lines.push((line, place))?,
                Some(edit) => passed.push((line - edit.new.end + edit.old.end, place))?,
                None => passed.push((line, place))?,
            }
        }
        Ok(passed)
    }
}

/// The pairs of neighbouring characters, in order. Case and the kind of white space do not count.
fn character_pairs(line: &[u8]) -> Result<Buffer<[u8; 2]>> {
    let plain = |byte: &u8| if byte.is_ascii_whitespace() { 0 } else { byte.to_ascii_lowercase() };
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
fn likest_line(old: &[&[u8]], line: &[u8], at: usize, edit: &Edit) -> Result<Option<usize>> {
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
            best = best.max(Some((shared.count(), std::cmp::Reverse(place.abs_diff(expected)), place)));
        }
        if let Some((_, _, place)) = best.filter(|&(likeness, ..)| likeness >= least) {
            return Ok(Some(place));
        }
    }
    Ok(None)
}
