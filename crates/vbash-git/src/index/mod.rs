//! The index: the files of the next commit, with what is needed to notice quickly that one has changed.

mod format;
mod table;
mod trees;

use gix_validate::path::component;

use self::table::Table;
use self::trees::KnownTrees;
use crate::lock::Lock;
use crate::paths::Pathspec;
use crate::prelude::*;

/// A file's attributes, cut to 32 bits each. All zeros match no file.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Stat {
    changed: [u32; 2],
    modified: [u32; 2],
    inode: u32,
    size: u32,
    /// The device, user and group. They are kept but not compared, since a mount shows others than the host does.
    owner: [u32; 3],
}

impl Stat {
    pub fn of(file: &Metadata) -> Self {
        let time = |time: vbash_kernel::Timestamp| {
            [time.as_second() as u32, time.subsec_nanosecond() as u32]
        };
        Self {
            changed: time(file.changed),
            modified: time(file.modified),
            inode: file.inode as u32,
            size: file.size as u32,
            owner: [file.device as u32, file.uid, file.gid],
        }
    }

    pub fn matches(self, file: &Metadata) -> bool {
        Self {
            owner: self.owner,
            ..Self::of(file)
        } == self
    }
}

/// The common ancestor's version of a path, ours and theirs.
pub type Stages = [Option<Version>; 3];

#[derive(Clone)]
pub struct Entry {
    /// In a conflict, our side if there is one.
    pub version: Version,
    pub stat: Stat,
    pub conflict: Option<Box<Stages>>,
    /// The file changed no earlier than the index was written, so its attributes prove nothing.
    pub is_racy: bool,
    /// `add -N`: the path is known, but has no content yet.
    pub is_intended: bool,
    pub is_assumed_unchanged: bool,
    pub skips_work_tree: bool,
}

impl Entry {
    /// Whether it counts in a tree just as `other` does.
    fn is_like(&self, other: &Self) -> bool {
        let is_plain = |entry: &Self| entry.conflict.is_none() && !entry.is_intended;
        self.version == other.version && is_plain(self) && is_plain(other)
    }

    /// Whether the file's attributes alone show that it is as it was staged.
    pub fn is_unchanged(&self, file: &Metadata) -> bool {
        !self.is_racy && self.stat.matches(file)
    }

    pub fn new(version: Version, stat: Stat) -> Self {
        Self {
            version,
            stat,
            conflict: None,
            is_racy: false,
            is_intended: false,
            is_assumed_unchanged: false,
            skips_work_tree: false,
        }
    }

    pub fn conflicted(stages: Stages) -> Option<Self> {
        let version = stages[1].or(stages[2]).or(stages[0])?;
        Some(Self {
            conflict: Some(Box::new(stages)),
            ..Self::new(version, Stat::default())
        })
    }

    /// Its versions, each with its stage number.
    pub fn stages(&self) -> impl Iterator<Item = (usize, Version)> + use<> {
        let [base, ours, theirs] = self.conflict.as_deref().copied().unwrap_or_default();
        let merged = self.conflict.is_none().then_some(self.version);
        [merged, base, ours, theirs]
            .into_iter()
            .enumerate()
            .filter_map(|(stage, version)| Some((stage, version?)))
    }
}

#[derive(Default)]
pub struct Index {
    table: Table,
    trees: KnownTrees,
    /// For the stages of conflicts.
    lease: Lease,
}

impl Index {
    pub fn get(&self, path: &[u8]) -> Option<&Entry> {
        let position = self.table.find(path).ok()?;
        Some(self.table.at(position)?.1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &Entry)> {
        self.table.range(0..self.table.len())
    }

    /// The entries anywhere below `folder`.
    pub fn below<'a>(
        &'a self,
        folder: &[u8],
    ) -> impl Iterator<Item = (&'a [u8], &'a Entry)> + use<'a> {
        self.table
            .range(self.table.starting_with(&path::join(folder, b"")))
    }

    /// A run of entries that holds all those that `paths` selects.
    pub fn near<'a>(
        &'a self,
        paths: &Pathspec,
    ) -> impl Iterator<Item = (&'a [u8], &'a Entry)> + use<'a> {
        self.table
            .range(self.table.starting_with(paths.common_folder()))
    }

    pub fn has_folder(&self, folder: &[u8]) -> bool {
        self.below(folder).next().is_some()
    }

    /// A copy of the entries that `paths` selects.
    pub fn select(&self, paths: &Pathspec) -> Result<Buffer<(Vec<u8>, Entry)>> {
        let mut selected = Buffer::new();
        for (path, entry) in self.near(paths) {
            if paths.matches(path)? {
                selected.push_owning(path.len(), (path.to_vec(), entry.clone()))?;
            }
        }
        Ok(selected)
    }

    pub fn conflicts(&self) -> impl Iterator<Item = (&[u8], &Stages)> {
        self.iter()
            .filter_map(|(path, entry)| Some((path, entry.conflict.as_deref()?)))
    }

    /// Adds or replaces an entry. Those that cannot exist beside it go: a file above it, or files below it.
    pub fn insert(&mut self, path: &[u8], entry: Entry) -> Result<()> {
        tick()?;
        if entry.conflict.is_some() {
            self.lease.grow(size_of::<Stages>())?;
        }
        if let Ok(position) = self.table.find(path) {
            let known = self.table.entry_mut(position);
            // A name that is safe for a file may be unsafe for a link.
            if known.version.mode != entry.version.mode {
                require_safe(path, entry.version.mode)?;
            }
            if !known.is_like(&entry) {
                self.trees.forget_above(path);
            }
            *known = entry;
            return Ok(());
        }
        require_safe(path, entry.version.mode)?;
        let above = path
            .slashes()
            .map(|slash| &path[..slash])
            .filter(|folder| self.get(folder).is_some());
        let displaced: Vec<_> = above
            .chain(self.below(path).map(|(path, _)| path))
            .map(<[u8]>::to_vec)
            .collect();
        for path in displaced.iter().rev() {
            tick()?;
            self.remove(path);
        }
        self.trees.forget_above(path);
        let (Ok(position) | Err(position)) = self.table.find(path);
        self.table.insert(position, path, entry)
    }

    pub fn remove(&mut self, path: &[u8]) {
        if let Ok(position) = self.table.find(path) {
            self.trees.forget_above(path);
            self.table.remove(position);
        }
    }

    /// Makes a path hold `version`, without looking at its file.
    pub fn set(&mut self, path: &[u8], version: Option<Version>) -> Result<()> {
        let known = self
            .get(path)
            .filter(|entry| entry.conflict.is_none() && !entry.is_intended);
        match version {
            Some(version) if known.is_some_and(|entry| entry.version == version) => {}
            Some(version) => {
                let skips_work_tree = known.is_some_and(|entry| entry.skips_work_tree);
                self.insert(
                    path,
                    Entry {
                        skips_work_tree,
                        ..Entry::new(version, Stat::default())
                    },
                )?;
            }
            None => self.remove(path),
        }
        Ok(())
    }

    /// The files that a commit would hold.
    pub fn files(&self) -> impl Iterator<Item = (&[u8], Version)> {
        self.iter()
            .filter(|(_, entry)| !entry.is_intended)
            .map(|(path, entry)| (path, entry.version))
    }
}

/// Refuses a path that would lead out of the work tree, or into the repository's own folder.
pub fn require_safe(path: &[u8], mode: Mode) -> Result<()> {
    let options = component::Options {
        protect_windows: cfg!(windows),
        protect_hfs: true,
        protect_ntfs: true,
    };
    let link = (mode == Mode::Symlink).then_some(component::Mode::Symlink);
    if path.split(|&byte| byte == b'/').all(|name| {
        !matches!(name, b"." | b"..") && component(name.as_bstr(), link, options).is_ok()
    }) {
        return Ok(());
    }
    Err(error!("invalid path '{}'", path.as_bstr()).with_status(128))
}

impl<'a> Repo<'a> {
    fn index_path(&self) -> Vec<u8> {
        self.cx.var("GIT_INDEX_FILE").map_or_else(
            || self.git_path("index"),
            |file| {
                crate::paths::absolute(self.work_tree.as_deref().unwrap_or(&self.cx.cwd()), &file)
            },
        )
    }

    pub fn index(&self) -> Result<Index> {
        let Some(file) = self
            .cx
            .open(&self.index_path(), Open::READ)
            .or_absent()
            .context(|| "index file")?
        else {
            return Ok(Index::default());
        };
        format::decode(&file)
    }

    /// The index of a tree's files.
    pub fn index_of(&self, tree: Id) -> Result<Index> {
        let mut index = Index::default();
        self.each_file(tree, &Pathspec::default(), &mut |path, version| {
            index.set(path, Some(version))
        })?;
        Ok(index)
    }

    /// The same, made from an index that is probably much like it.
    pub fn index_like(&self, model: &Index, tree: Id) -> Result<Index> {
        // In a conflict, a path can be both a file and a folder.
        if model.conflicts().next().is_some() {
            return self.index_of(tree);
        }
        let mut index = Index {
            table: Table::with_capacity(model.table.len(), model.table.path_bytes())?,
            trees: model.trees.try_clone()?,
            lease: Lease::default(),
        };
        for (path, version) in model.files() {
            tick()?;
            index
                .table
                .push(path, Entry::new(version, Stat::default()))?;
        }
        let trees = [Some(self.draft_index(&index)?), Some(tree)];
        self.compare_trees(trees, &Pathspec::default(), &mut |path, [_, version]| {
            index.set(path, version)
        })?;
        Ok(index)
    }

    /// Keeps other writers out, then reads the index.
    pub fn lock_index(&self) -> Result<(Lock<'a>, Index)> {
        Ok((Lock::take(self.cx, &self.index_path())?, self.index()?))
    }

    pub fn save_index(&self, lock: Lock, index: &mut Index) -> Result<()> {
        // The new index has a later time, which would hide a change that only a racy entry's content shows.
        let mut probe = self.probe();
        for position in 0..index.table.len() {
            if let Some((path, entry)) = index.table.at(position)
                && entry.is_racy
                && (self.work_tree.is_none() || probe.version(path, entry)? != Some(entry.version))
            {
                index.table.entry_mut(position).stat = Stat::default();
            }
        }
        if let Some(top) = &self.work_tree
            && let Some(owner) = self.cx.host_owner(top)?
        {
            let shown = Stat::of(&self.cx.lstat(top)?).owner;
            for position in 0..index.table.len() {
                let entry = index.table.entry_mut(position);
                if entry.stat.owner[1..] == shown[1..] {
                    entry.stat.owner[1..].copy_from_slice(&owner);
                }
            }
        }
        self.learn_trees(index)?;
        lock.commit(&format::encode(index)?)
    }
}
