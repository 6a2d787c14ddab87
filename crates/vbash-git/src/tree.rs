//! Reading and building trees.

use gix_object::TreeRefIter;

use crate::object::SHA1;
use crate::paths::Pathspec;
use crate::prelude::*;

/// A tree's names and what they hold, in git's order.
pub fn entries(data: &[u8]) -> impl Iterator<Item = Result<(&[u8], Version)>> {
    TreeRefIter::from_bytes(data, SHA1).map(|entry| {
        tick()?;
        let entry = entry.map_err(|_| fatal!("a tree object is corrupt"))?;
        let version = Version {
            mode: Mode::from_bits(entry.mode.value().into()),
            id: entry.oid.to_owned(),
        };
        Ok((entry.filename.as_bytes(), version))
    })
}

/// What takes each path of a tree.
pub type Visit<'a> = &'a mut dyn FnMut(&[u8], Version) -> Result<()>;

impl Repo<'_> {
    pub fn tree(&self, id: Id) -> Result<Rc<Buffer>> {
        self.store.read_as(id, ObjectKind::Tree)
    }

    pub fn find_path(&self, tree: Id, path: &[u8]) -> Result<Option<Version>> {
        let mut found = Version {
            mode: Mode::Tree,
            id: tree,
        };
        for wanted in path::components(path) {
            if found.mode != Mode::Tree {
                return Ok(None);
            }
            match entries(&self.tree(found.id)?)
                .find(|entry| entry.as_ref().map_or(true, |(name, _)| *name == wanted))
            {
                Some(entry) => found = entry?.1,
                None => return Ok(None),
            }
        }
        Ok(Some(found))
    }

    /// Visits the files at every depth that `paths` selects.
    pub fn each_file(&self, tree: Id, paths: &Pathspec, visit: Visit) -> Result<()> {
        self.compare_trees([None, Some(tree)], paths, &mut |path, [_, version]| {
            version.map_or(Ok(()), |version| visit(path, version))
        })
    }

    /// The tree of these files, which come in order. It is a draft until [`save_tree`](Self::save_tree).
    pub fn draft_tree<'p>(&self, files: impl Iterator<Item = (&'p [u8], Version)>) -> Result<Id> {
        // The folders from the root down to the last file, each with its final slash and its entries so far.
        let mut open = Buffer::new();
        open.push((&b""[..], Buffer::new()))?;
        for (path, version) in files {
            tick()?;
            while !path.starts_with(open[open.len() - 1].0) {
                self.close_folder(&mut open)?;
            }
            let mut start = open[open.len() - 1].0.len();
            while let Some(slash) = path[start..].find_byte(b'/') {
                start += slash + 1;
                open.push((&path[..start], Buffer::new()))?;
            }
            let last = open.len() - 1;
            append(&mut open[last].1, &path[start..], version)?;
        }
        loop {
            let id = self.close_folder(&mut open)?;
            if open.is_empty() {
                return Ok(id);
            }
        }
    }

    fn close_folder(&self, open: &mut Buffer<(&[u8], Buffer)>) -> Result<Id> {
        let (folder, content) = open.pop().unwrap_or_default();
        let id = self.store.draft(ObjectKind::Tree, content)?;
        if let Some((parent, entries)) = open.last_mut() {
            append(
                entries,
                &folder[parent.len()..folder.len() - 1],
                Version {
                    mode: Mode::Tree,
                    id,
                },
            )?;
        }
        Ok(id)
    }

    /// Writes a drafted tree, after the trees inside it.
    pub fn save_tree(&self, id: Id) -> Result<Id> {
        if self.store.contains(id)? {
            return Ok(id);
        }
        let data = self.tree(id)?;
        for entry in entries(&data) {
            match entry? {
                (
                    _,
                    Version {
                        mode: Mode::Tree,
                        id,
                    },
                ) => drop(self.save_tree(id)?),
                (
                    _,
                    Version {
                        mode: Mode::Submodule,
                        ..
                    },
                ) => {}
                (_, Version { id, .. }) if self.store.contains(id)? => {}
                (name, Version { mode, id }) => {
                    return Err(fatal!(
                        "invalid object {mode} {id} for '{}'",
                        name.as_bstr()
                    ));
                }
            }
        }
        self.store.write(ObjectKind::Tree, &data)
    }
}

fn append(tree: &mut Buffer, name: &[u8], version: Version) -> Result<()> {
    let mode: &[u8] = match version.mode {
        Mode::File => b"100644 ",
        Mode::Executable => b"100755 ",
        Mode::Symlink => b"120000 ",
        Mode::Submodule => b"160000 ",
        Mode::Tree => b"40000 ",
    };
    [mode, name, b"\0", version.id.as_slice()]
        .iter()
        .try_for_each(|piece| tree.extend_from_slice(piece))
}
