//! Reading and building trees.

use crate::paths::Pathspec;
use crate::prelude::*;

const ID_BYTES: usize = 20;

/// A name in a tree, and what it holds.
pub type TreeEntry<'a> = (&'a [u8], Version);

/// A tree's names and what they hold, in git's order.
pub fn entries(data: &[u8]) -> impl Iterator<Item = Result<TreeEntry<'_>>> {
    let mut rest = data;
    std::iter::from_fn(move || take_entry(&mut rest).transpose())
}

/// Takes the first entry off `rest`, unless that is empty.
#[inline]
pub fn take_entry<'a>(rest: &mut &'a [u8]) -> Result<Option<TreeEntry<'a>>> {
    tick()?;
    if rest.is_empty() {
        return Ok(None);
    }
    let Some((entry, after)) = split_entry(std::mem::take(rest)) else {
        return Err(fatal!("a tree object is corrupt"));
    };
    *rest = after;
    Ok(Some(entry))
}

/// An entry is a mode in octal, a space, a name, a zero and an id.
#[inline]
fn split_entry(mut rest: &[u8]) -> Option<(TreeEntry<'_>, &[u8])> {
    let mut bits = 0_u32;
    let mut digits = 0;
    loop {
        match *rest.split_off_first()? {
            b' ' if digits > 0 => break,
            digit @ b'0'..=b'7' if digits < 7 => bits = bits << 3 | u32::from(digit - b'0'),
            _ => return None,
        }
        digits += 1;
    }
    let (name, rest) = rest.split_at(rest.find_byte(0)?);
    let (id, rest) = rest[1..].split_first_chunk::<ID_BYTES>()?;
    let version = Version {
        mode: Mode::from_bits(bits),
        id: Id::from(*id),
    };
    Some(((name, version), rest))
}

/// Takes the entries off both trees that they start with alike, without decoding them.
pub fn skip_shared_entries([old, new]: &mut [&[u8]; 2]) -> Result<()> {
    let blocks = old.as_chunks::<16>().0.iter().zip(new.as_chunks::<16>().0);
    let mut shared = 16 * blocks.take_while(|(a, b)| a == b).count();
    let bytes = old[shared..].iter().zip(&new[shared..]);
    shared += bytes.take_while(|(a, b)| a == b).count();
    tick_bytes(shared)?;
    let mut skipped = 0;
    if shared == old.len() && shared == new.len() {
        skipped = shared;
    }
    while let Some(zero) = old[skipped..shared].find_byte(0) {
        // An entry ends with the id that follows its zero.
        let end = skipped + zero + 1 + ID_BYTES;
        if end > shared {
            break;
        }
        skipped = end;
    }
    *old = &old[skipped..];
    *new = &new[skipped..];
    Ok(())
}

/// How the latest search for a path went. A walk through history asks for one path in many trees that share most folders.
#[derive(Default)]
pub struct PathTrail {
    path: Vec<u8>,
    /// The trees that were read, from the top down.
    trees: Buffer<Id>,
    found: Option<Version>,
}

/// What takes each path of a tree.
pub type Visit<'a> = &'a mut dyn FnMut(&[u8], Version) -> Result<()>;

impl Repo<'_> {
    pub fn tree(&self, id: Id) -> Result<Rc<Buffer>> {
        self.store.read_as(id, ObjectKind::Tree)
    }

    pub fn find_path(&self, tree: Id, path: &[u8]) -> Result<Option<Version>> {
        let mut trail = self.path_trail.take();
        if trail.path != path {
            trail = PathTrail::default();
        }
        let mut trees = Buffer::new();
        let mut found = Some(Version {
            mode: Mode::Tree,
            id: tree,
        });
        for wanted in path::components(path) {
            let Some(folder) = found.take().filter(|found| found.mode == Mode::Tree) else {
                break;
            };
            // From here on, the search would go as it did the last time.
            if trail.trees.get(trees.len()) == Some(&folder.id) {
                trees.extend_from_slice(&trail.trees[trees.len()..])?;
                found = trail.found;
                break;
            }
            trees.push(folder.id)?;
            for entry in entries(&self.tree(folder.id)?) {
                let (name, version) = entry?;
                if name == wanted {
                    found = Some(version);
                    break;
                }
            }
        }
        let path = path.to_vec();
        self.path_trail.set(PathTrail { path, trees, found });
        Ok(found)
    }

    /// Visits the files at every depth that `paths` selects.
    pub fn each_file(&self, tree: Id, paths: &Pathspec, visit: Visit) -> Result<()> {
        self.compare_trees([None, Some(tree)], paths, &mut |path, [_, version]| {
            version.map_or(Ok(()), |version| visit(path, version))
        })
    }

    /// The tree of these files and folders, which come in order. It is a draft until [`save_tree`](Self::save_tree).
    pub fn draft_tree(&self, files: &[(&[u8], Version)]) -> Result<Id> {
        // The folders from the root down to the last file, each with its final slash and its entries so far.
        let mut open = Buffer::new();
        open.push((&b""[..], Buffer::new()))?;
        for &(path, version) in files {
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
