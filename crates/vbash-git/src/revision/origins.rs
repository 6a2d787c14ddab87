//! Finding the commit that each line of a file comes from.

use std::collections::BTreeMap;

use super::Queue;
use super::likeness::{likest_line, take_moved};
use crate::diff::DEFAULT_SIMILARITY;
use crate::diff::lines::{Comparison, split_lines};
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
    /// How many letters and digits make lines count as moved within their file, and as copied from another.
    pub least_moved: Option<usize>,
    pub least_copied: Option<usize>,
    /// From 2, a new file may copy from unchanged ones. From 3, any file may.
    pub copy_effort: usize,
    /// Commits that take the blame only for lines that are like no older one.
    pub ignored: HashSet<Id>,
    /// The commits to look at, if not all. Any other takes the blame for all that reaches it.
    pub inside: Option<HashSet<Id>>,
}

impl Tracing {
    pub fn stops_at(&self, commit: &Commit) -> bool {
        !commit.id.is_null()
            && self
                .inside
                .as_ref()
                .is_some_and(|inside| !inside.contains(&commit.id))
    }
}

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
                let parents = if tracing.stops_at(&commit) {
                    Vec::new()
                } else {
                    self.earlier_versions(&source, tracing.first_parent)?
                };
                for (parent, passed) in
                    self.pass_on(&source, &parents, &mut lines, tracing, &mut guessed)?
                {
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
                origins.extend(
                    lines
                        .iter()
                        .map(|&(line, place)| (place, origin(line, place))),
                );
            }
        }
        Ok(origins)
    }

    /// Takes out of `lines` those that come from older files, and gives them with these files.
    fn pass_on(
        &self,
        source: &Source,
        parents: &[Rc<Source>],
        lines: &mut Suspects,
        tracing: &Tracing,
        guessed: &mut HashSet<usize>,
    ) -> Result<Vec<(Rc<Source>, Suspects)>> {
        let mut passed = Vec::new();
        // Guesses come after what each parent really has.
        for guesses in [false, true]
            .into_iter()
            .filter(|&guesses| !guesses || tracing.ignored.contains(&source.commit.id))
        {
            for parent in parents {
                let found = self.pass_blame(
                    [parent.version, source.version],
                    lines,
                    tracing.comparison,
                    guesses,
                )?;
                guessed.extend(found.iter().filter(|_| guesses).map(|&(_, place)| place));
                passed.push((parent.clone(), found));
            }
        }
        if let Some(least) = tracing
            .least_moved
            .filter(|_| !lines.is_empty() && !tracing.stops_at(&source.commit))
        {
            let text = self.blob(source.version.id)?;
            let new = split_lines(&text)?;
            let others = self.copy_sources(source, parents, tracing)?;
            let others = others.iter().zip(tracing.least_copied.into_iter().cycle());
            for (older, least) in parents.iter().map(|parent| (parent, least)).chain(others) {
                let old = self.blob(older.version.id)?;
                passed.push((
                    older.clone(),
                    take_moved(&split_lines(&old)?, &new, lines, tracing.comparison, least)?,
                ));
            }
        }
        passed.retain(|(_, lines)| !lines.is_empty());
        Ok(passed)
    }

    /// The other files of the commit's parents that lines may have been copied from.
    fn copy_sources(
        &self,
        source: &Source,
        parents: &[Rc<Source>],
        tracing: &Tracing,
    ) -> Result<Buffer<Rc<Source>>> {
        let mut sources = Buffer::new();
        let followed = if tracing.first_parent { 1 } else { usize::MAX };
        for &id in source
            .commit
            .parents
            .iter()
            .take(followed)
            .filter(|_| tracing.least_copied.is_some())
        {
            let commit = self.commit(id)?;
            let own = parents
                .iter()
                .find(|parent| parent.commit.id == id)
                .map(|parent| &parent.path);
            let takes_unchanged =
                tracing.copy_effort > 2 || tracing.copy_effort == 2 && own != Some(&source.path);
            let trees = [
                Some(commit.tree),
                (!takes_unchanged).then_some(source.commit.tree),
            ];
            self.compare_trees(
                trees,
                &Pathspec::default(),
                &mut |path, [old, _]| match old {
                    Some(version)
                        if version.mode.is_regular() && own.is_none_or(|own| own != path) =>
                    {
                        sources.push_owning(
                            path.len() + 100,
                            Rc::new(Source {
                                commit: commit.clone(),
                                path: path.to_vec(),
                                version,
                            }),
                        )
                    }
                    _ => Ok(()),
                },
            )?;
        }
        Ok(sources)
    }

    /// The file in each parent, under any name. A parent in which it is the same stands alone.
    pub fn earlier_versions(&self, source: &Source, first_parent: bool) -> Result<Vec<Rc<Source>>> {
        let mut found = Vec::new();
        for &parent in source
            .commit
            .parents
            .iter()
            .take(if first_parent { 1 } else { usize::MAX })
        {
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
                Some(edit) if line < edit.new.end && guesses => {
                    match likest_line(&old, new[line], line, edit)? {
                        Some(older) => passed.push((older, place))?,
                        None => lines.push((line, place))?,
                    }
                }
                Some(edit) if line < edit.new.end => lines.push((line, place))?,
                Some(edit) => passed.push((line - edit.new.end + edit.old.end, place))?,
                None => passed.push((line, place))?,
            }
        }
        Ok(passed)
    }
}
