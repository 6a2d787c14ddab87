//! Finding the commit that each line of a file comes from.

use std::collections::BTreeMap;

use super::Queue;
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
}

/// Lines whose origin is not known yet: each by its place in some version, and in the final file.
pub type Suspects = Buffer<(usize, usize)>;

impl Repo<'_> {
    /// The origins of lines of `start`, by their places in the final file.
    pub fn origins(
        &self,
        start: Source,
        lines: Suspects,
        comparison: Comparison,
    ) -> Result<BTreeMap<usize, Origin>> {
        let (mut queue, mut origins) = (Queue::default(), BTreeMap::new());
        let mut waiting = HashMap::<Id, Vec<(Rc<Source>, Suspects)>>::default();
        queue.push(start.commit.clone());
        waiting.insert(start.commit.id, vec![(Rc::new(start), lines)]);
        while let Some(commit) = queue.pop() {
            for (source, mut lines) in waiting.remove(&commit.id).unwrap_or_default() {
                let parents = self.earlier_versions(&source)?;
                for parent in &parents {
                    let passed =
                        self.pass_blame([parent.version, source.version], &mut lines, comparison)?;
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
                let origin = |line| Origin {
                    source: source.clone(),
                    line,
                    previous: parents.first().cloned(),
                };
                origins.extend(lines.iter().map(|&(line, place)| (place, origin(line))));
            }
        }
        Ok(origins)
    }

    /// The file in each parent, under any name. A parent in which it is the same stands alone.
    fn earlier_versions(&self, source: &Source) -> Result<Vec<Rc<Source>>> {
        let mut found = Vec::new();
        for &parent in &source.commit.parents {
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
    ) -> Result<Suspects> {
        if old.id == new.id {
            return Ok(std::mem::take(lines));
        }
        let (old, new) = (self.blob(old.id)?, self.blob(new.id)?);
        let (edits, mut passed) = (
            comparison.edits(&split_lines(&old)?, &split_lines(&new)?)?,
            Buffer::new(),
        );
        for (line, place) in std::mem::take(lines).drain(..) {
            match edits[..edits.partition_point(|edit| edit.new.start <= line)].last() {
                Some(edit) if line < edit.new.end => lines.push((line, place))?,
                Some(edit) => passed.push((line - edit.new.end + edit.old.end, place))?,
                None => passed.push((line, place))?,
            }
        }
        Ok(passed)
    }
}
