//! Merging the versions of one path.

use std::collections::BTreeMap;

use super::text::{self, Markers};
use super::{Favor, Manner, unsupported};
use crate::diff::is_binary;
use crate::index::Stages;
use crate::paths::Attribute;
use crate::prelude::*;

/// What the base and the two sides have for a path.
#[derive(Default)]
pub(super) struct Slot {
    pub stages: Stages,
    /// Its paths on our side and on theirs, if they differ.
    pub names: Option<[Vec<u8>; 2]>,
    /// It is in conflict because of where it is, whatever it holds.
    pub is_disputed: bool,
}

impl Slot {
    pub fn is_removed(&self) -> bool {
        let [base, ours, theirs] = self.stages;
        match self.is_disputed {
            true => ours.or(theirs).is_none(),
            false => trivial(base, ours, theirs) == Some(None),
        }
    }
}

pub(super) struct Merger<'a> {
    pub repo: &'a Repo<'a>,
    pub manner: Manner<'a>,
    pub conflicts: BTreeMap<Vec<u8>, Stages>,
    /// By the path that they are about.
    pub messages: BTreeMap<Vec<u8>, String>,
}

/// The side that has changed, unless both have in different ways.
fn trivial<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    if base == ours {
        Some(theirs)
    } else {
        (base == theirs || ours == theirs).then_some(ours)
    }
}

impl<'a> Merger<'a> {
    pub fn new(repo: &'a Repo<'a>, manner: Manner<'a>) -> Self {
        Self {
            repo,
            manner,
            conflicts: BTreeMap::new(),
            messages: BTreeMap::new(),
        }
    }

    pub fn say(&mut self, path: &[u8], line: String) {
        *self.messages.entry(path.to_vec()).or_default() += &(line + "\n");
    }

    /// The label of a stage: 1 is ours, and 2 theirs.
    pub fn label(&self, side: usize) -> &'a bstr::BStr {
        self.manner.labels[side - 1].as_bstr()
    }

    /// Merges a file under another name, since a folder has its own.
    pub fn move_aside(
        &mut self,
        path: &[u8],
        slot: &Slot,
        is_taken: impl Fn(&[u8]) -> bool,
    ) -> Result<(Vec<u8>, Option<Version>)> {
        let label = self.label(if slot.stages[1].is_some() { 1 } else { 2 });
        let plain = bytes![path, "~", label.replace("/", "_")];
        let (mut aside, mut number) = (plain.clone(), 0);
        while is_taken(&aside) {
            aside = bytes![plain, format!("_{number}")];
            number += 1;
        }
        let (old, new) = (path.as_bstr(), aside.as_bstr());
        let message = format!(
            "CONFLICT (file/directory): directory in the way of {old} from {label}; moving it to {new} instead."
        );
        self.say(&aside, message);
        self.conflicts.insert(aside.clone(), slot.stages);
        let result = self.merge_path(&aside, slot)?;
        Ok((aside, result))
    }

    pub fn merge_path(&mut self, path: &[u8], slot: &Slot) -> Result<Option<Version>> {
        tick()?;
        let [base, ours, theirs] = slot.stages;
        if slot.is_disputed {
            self.conflicts.insert(path.to_vec(), slot.stages);
        }
        if let Some(result) = trivial(base, ours, theirs) {
            return Ok(if slot.is_disputed {
                ours.or(theirs)
            } else {
                result
            });
        }
        let name = path.as_bstr();
        let (Some(ours), Some(theirs)) = (ours, theirs) else {
            // In a base, neither side may be taken for right.
            if self.manner.depth > 0 {
                return Ok(base);
            }
            let side = if ours.is_some() { 1 } else { 2 };
            let (kept, gone) = (self.label(side), self.label(3 - side));
            let message = format!(
                "CONFLICT (modify/delete): {name} deleted in {gone} and modified in {kept}.  Version {kept} of {name} left in tree."
            );
            self.say(path, message);
            self.conflicts.insert(path.to_vec(), slot.stages);
            return Ok(ours.or(theirs));
        };
        let (version, is_clean) =
            self.merge_versions(path, base, [ours, theirs], slot.names.as_ref(), false)?;
        if !is_clean {
            let kind = if base.is_some() { "content" } else { "add/add" };
            self.say(path, format!("CONFLICT ({kind}): Merge conflict in {name}"));
            self.conflicts.insert(path.to_vec(), slot.stages);
        }
        Ok(Some(version))
    }

    /// The merged file, and whether it is free of conflicts. With `is_inner`, it is one side of a further conflict.
    pub fn merge_versions(
        &mut self,
        path: &[u8],
        base: Option<Version>,
        [ours, theirs]: [Version; 2],
        names: Option<&[Vec<u8>; 2]>,
        is_inner: bool,
    ) -> Result<(Version, bool)> {
        if !ours.mode.is_same_type(theirs.mode) || ours.mode == Mode::Submodule {
            return Err(unsupported("type or submodule", path));
        }
        let mode = trivial(
            base.map(|base| base.mode),
            Some(ours.mode),
            Some(theirs.mode),
        )
        .flatten();
        let (id, is_clean) =
            match trivial(base.map(|base| base.id), Some(ours.id), Some(theirs.id)).flatten() {
                Some(id) => (id, true),
                None if ours.mode == Mode::Symlink => self.choose_whole(base, [ours, theirs]),
                None => {
                    let label = |side: usize| match names {
                        Some(names) => bytes![self.manner.labels[side], ":", names[side]],
                        None => self.manner.labels[side].to_vec(),
                    };
                    let markers = Markers {
                        labels: [label(0), label(1)],
                        // Markers within markers are longer, to tell them apart.
                        length: 7 + 2 * self.manner.depth + usize::from(is_inner),
                    };
                    self.merge_contents(path, base, [ours, theirs], &markers)?
                }
            };
        let version = Version {
            mode: mode.unwrap_or(ours.mode),
            id,
        };
        Ok((version, is_clean && mode.is_some()))
    }

    /// The same as [`merge_contents`](Self::merge_contents), for what has no lines.
    fn choose_whole(&self, base: Option<Version>, [ours, theirs]: [Version; 2]) -> (Id, bool) {
        match self.manner.favor {
            _ if self.manner.depth > 0 => {
                (base.map_or(crate::object::EMPTY_BLOB, |base| base.id), true)
            }
            Some(Favor::Theirs) => (theirs.id, true),
            favor => (ours.id, favor.is_some()),
        }
    }

    /// The merged blob, and whether it is free of conflicts.
    fn merge_contents(
        &mut self,
        path: &[u8],
        base: Option<Version>,
        [ours, theirs]: [Version; 2],
        markers: &Markers,
    ) -> Result<(Id, bool)> {
        let (repo, name) = (self.repo, path.as_bstr());
        let texts = [
            repo.content(base)?,
            repo.blob(ours.id)?,
            repo.blob(theirs.id)?,
        ];
        let is_binary = match repo.attributes_of(path, ["merge"])? {
            [Attribute::Value(driver)] if driver != b"text" => {
                return Err(unsupported("merge driver's", path));
            }
            [setting] => setting == Attribute::Unset || texts.iter().any(|text| is_binary(text)),
        };
        if is_binary && self.manner.favor.is_none() {
            let [ours, theirs] = markers.labels.each_ref().map(|label| label.as_bstr());
            self.say(
                path,
                format!("warning: Cannot merge binary files: {name} ({ours} vs. {theirs})"),
            );
        }
        self.say(path, format!("Auto-merging {name}"));
        if is_binary {
            return Ok(self.choose_whole(base, [ours, theirs]));
        }
        let (text, is_clean) = text::merge(
            [&texts[0], &texts[1], &texts[2]],
            markers,
            self.manner.favor,
        )?;
        Ok((repo.store.write(ObjectKind::Blob, &text)?, is_clean))
    }
}
