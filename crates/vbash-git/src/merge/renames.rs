//! Bringing together the versions of a file that a side has renamed.

use std::collections::BTreeMap;

use super::file::{Merger, Slot};
use super::unsupported;
use crate::diff::DEFAULT_SIMILARITY;
use crate::index::Stages;
use crate::paths::{Pathspec, parent};
use crate::prelude::*;

type Slots = BTreeMap<Vec<u8>, Slot>;
/// By its old path, the new one of a file in each stage.
type Renames = BTreeMap<Vec<u8>, [Option<Vec<u8>>; 3]>;

impl Merger<'_> {
    /// The three versions of each path that a side has changed. A renamed file has them all under its new name.
    pub(super) fn align(&mut self, base: Id, sides: [Id; 2]) -> Result<(Slots, Lease)> {
        let mut paths = Slots::new();
        let mut lease = Lease::default();
        let mut renames = BTreeMap::new();
        for (side, tree) in [1, 2].into_iter().zip(sides) {
            let mut changes = self.repo.tree_changes([base, tree], &Pathspec::default())?;
            for change in changes.iter() {
                lease.grow(5 * change.path.len() + 500)?;
                let unchanged = Slot {
                    stages: [change.old; 3],
                    ..Slot::default()
                };
                paths.entry(change.path.clone()).or_insert(unchanged).stages[side] = change.new;
            }
            self.repo.detect_renames(&mut changes, DEFAULT_SIMILARITY)?;
            for change in changes.iter().filter(|change| change.source.is_some()) {
                let new_names = renames
                    .entry(change.old_path().to_vec())
                    .or_insert([None, None, None]);
                new_names[side] = Some(change.path.clone());
            }
        }
        self.follow_folders(sides, &mut paths, &renames)?;
        for (old, new) in renames {
            let before = paths
                .insert(old.clone(), Slot::default())
                .unwrap_or_default()
                .stages;
            match new {
                [_, Some(one), Some(other)] if one == other => {
                    paths.entry(one).or_default().stages[0] = before[0]
                }
                [_, Some(ours), Some(theirs)] => {
                    self.split(&mut paths, &old, before[0], [ours, theirs])?
                }
                [_, Some(new), None] => self.follow(&mut paths, [old, new], before, 1)?,
                [_, None, Some(new)] => self.follow(&mut paths, [old, new], before, 2)?,
                [_, None, None] => {}
            }
        }
        Ok((paths, lease))
    }

    /// One side alone has renamed a file, whose versions at the old name were `before`.
    fn follow(
        &mut self,
        paths: &mut Slots,
        [old, new]: [Vec<u8>; 2],
        before: Stages,
        side: usize,
    ) -> Result<()> {
        let other = 3 - side;
        let slot = paths.entry(new.clone()).or_default();
        let is_taken = slot.stages[other].is_some();
        let (Some(renamed), Some(left)) = (slot.stages[side], before[other]) else {
            let message = format!(
                "CONFLICT (rename/delete): {} renamed to {} in {}, but deleted in {}.",
                old.as_bstr(),
                new.as_bstr(),
                self.label(side),
                self.label(other)
            );
            self.say(&new, message);
            if !is_taken {
                slot.stages[0] = before[0];
                slot.is_disputed = true;
            }
            return Ok(());
        };
        let mut names = [new, old.clone()];
        let mut versions = [renamed, left];
        if side == 2 {
            names.reverse();
            versions.reverse();
        }
        if is_taken {
            // The merged file then meets the one that the other side has added.
            let (merged, _) = self.merge_versions(&old, before[0], versions, Some(&names), true)?;
            slot.stages[side] = Some(merged);
        } else {
            slot.stages = [before[0], Some(versions[0]), Some(versions[1])];
            slot.names = Some(names);
        }
        Ok(())
    }

    /// The sides have given a file different names. Each gets the merged content.
    fn split(
        &mut self,
        paths: &mut Slots,
        old: &[u8],
        base: Option<Version>,
        names: [Vec<u8>; 2],
    ) -> Result<()> {
        let ([None, Some(ours), None], [None, None, Some(theirs)]) =
            (paths[&names[0]].stages, paths[&names[1]].stages)
        else {
            return Err(unsupported("rename/rename and add", old));
        };
        let (merged, is_clean) =
            self.merge_versions(old, base, [ours, theirs], Some(&names), true)?;
        // What could not be merged by lines stays as each side has it.
        let their_version = if !is_clean && merged == ours {
            theirs
        } else {
            merged
        };
        let message = format!(
            "CONFLICT (rename/rename): {} renamed to {} in {} and to {} in {}.",
            old.as_bstr(),
            names[0].as_bstr(),
            self.label(1),
            names[1].as_bstr(),
            self.label(2)
        );
        self.say(old, message);
        for (path, stages) in [
            (old, [base, None, None]),
            (&names[0][..], [None, Some(merged), None]),
            (&names[1][..], [None, None, Some(their_version)]),
        ] {
            paths.insert(
                path.to_vec(),
                Slot {
                    stages,
                    names: None,
                    is_disputed: true,
                },
            );
        }
        Ok(())
    }

    /// A file that one side has added to a folder follows the other side's rename of that folder.
    fn follow_folders(
        &mut self,
        sides: [Id; 2],
        paths: &mut Slots,
        renames: &Renames,
    ) -> Result<()> {
        let config = &self.repo.config;
        let follows_silently = match config.get("merge.directoryrenames") {
            _ if !self.manner.follows_folders => return Ok(()),
            None | Some(b"conflict") => false,
            Some(_) if config.is_on("merge.directoryrenames") => true,
            Some(_) => return Ok(()),
        };
        for (side, other) in [(1, 2), (2, 1)] {
            let mut strays = self.strays(sides[side - 1], paths, renames, side)?;
            for [old, new] in strays.drain(..) {
                let mut slot = paths.remove(&old).unwrap_or_default();
                if paths.contains_key(&new)
                    || self.repo.find_path(sides[other - 1], &new)?.is_some()
                {
                    return Err(unsupported("directory rename", &old));
                }
                let (from, to) = (old.as_bstr(), new.as_bstr());
                let (adder, renamer) = (self.label(other), self.label(side));
                let cause = format!(
                    "{from} added in {adder} inside a directory that was renamed in {renamer}"
                );
                let message = match follows_silently {
                    true => format!("Path updated: {cause}; moving it to {to}."),
                    false => format!(
                        "CONFLICT (file location): {cause}, suggesting it should perhaps be moved to {to}."
                    ),
                };
                self.say(&new, message);
                slot.is_disputed = !follows_silently;
                paths.insert(old, Slot::default());
                paths.insert(new, slot);
            }
        }
        Ok(())
    }

    /// The other side's new files in the folders that `side` has renamed, each with where it would go.
    fn strays(
        &self,
        tree: Id,
        paths: &Slots,
        renames: &Renames,
        side: usize,
    ) -> Result<Buffer<[Vec<u8>; 2]>> {
        let other = 3 - side;
        let mut destinations: HashMap<&[u8], HashSet<&[u8]>> = HashMap::default();
        for (old, new) in renames {
            if let Some(new) = &new[side] {
                destinations
                    .entry(parent(old))
                    .or_default()
                    .insert(parent(new));
            }
        }
        let renamed_to: HashSet<_> = renames
            .values()
            .filter_map(|new| new[other].as_ref())
            .collect();
        let mut strays = Buffer::new();
        for (path, slot) in paths {
            tick()?;
            if slot.stages[0].is_some() || slot.stages[other].is_none() {
                continue;
            }
            for folder in path.rfind_iter("/").map(|slash| &path[..slash]) {
                let Some(targets) = destinations.get(folder) else {
                    continue;
                };
                if self.repo.find_path(tree, folder)?.is_some() {
                    break;
                }
                // Anything but a plain new file, right in a folder that has moved as a whole, is refused.
                let is_plain =
                    folder == parent(path) && targets.len() == 1 && !renamed_to.contains(path);
                let Some(target) = targets.iter().next().filter(|_| is_plain) else {
                    return Err(unsupported("directory rename", path));
                };
                let new = path::join(target, path::base_name(path));
                strays.push_owning(path.len() + new.len(), [path.clone(), new])?;
                break;
            }
        }
        Ok(strays)
    }
}
