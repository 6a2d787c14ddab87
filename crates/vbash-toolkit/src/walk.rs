//! Walks a tree of files, depth first and in order of name, without recursion.
//!
//! [`Walk::step`] moves to the next [`Step`]; the walk then tells that file's path, kind and depth. A directory is
//! listed only on the step after its [`Step::Visit`], so the caller can first change it, or [`Walk::prune`] it.

use std::rc::Rc;

use vbash_kernel::{
    Buffer, Crew, Detail, DirEntry, Errno, Error, File, Kind, Listing, Metadata, Open, PlainFile,
    Process, ReadAhead, Result, tick,
};

use crate::framework::path;

/// What a worker needs to list a folder. The list that it hands over is charged apart.
const WORKER_MEMORY: usize = 512 << 10;

/// Workers for [`Walk::ahead_with`] that have no other jobs.
pub fn crew() -> Rc<Crew> {
    Rc::new(Crew::new(WORKER_MEMORY))
}

/// Which symbolic links stand for their targets. One whose target is missing is always visited as a link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Follow {
    /// `-P`
    #[default]
    Never,
    /// `-H`: only the starting point.
    Root,
    /// `-L`
    Always,
}

/// What the walk has met.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// A file of any kind. A directory comes before its entries.
    Visit,
    /// A directory once more, after its entries. There is none for a pruned directory.
    Leave,
    /// In place of `Leave`: the directory could not be listed.
    Unreadable(Errno),
    /// In place of `Visit`: the starting point, or the target of a followed link, could not be examined.
    Inaccessible(Errno),
    /// In place of `Visit`: a followed link leads back to the directory [`Walk::ancestor`] at this depth.
    Loop(usize),
}

/// A walk from one starting point.
pub struct Walk<'a> {
    process: &'a Process,
    follow: Follow,
    path: Vec<u8>,
    name_start: usize,
    kind: Kind,
    is_followed: bool,
    /// The device and inode of the current file, known where a loop is possible.
    identity: Option<(u64, u64)>,
    next: Next,
    ancestors: Buffer<Level<'a>>,
    ahead: Option<Rc<ReadAhead>>,
    is_deep: bool,
}

enum Next {
    Root,
    Descend,
    Sibling,
}

/// A directory that is being walked.
struct Level<'a> {
    listing: Listing<'a>,
    path_len: usize,
    name_start: usize,
    is_followed: bool,
    identity: Option<(u64, u64)>,
}

impl<'a> Walk<'a> {
    /// A walk whose first step is `root` itself.
    pub fn new(process: &'a Process, root: &[u8], follow: Follow) -> Self {
        Self {
            process,
            follow,
            path: root.to_vec(),
            name_start: 0,
            kind: Kind::File,
            is_followed: false,
            identity: None,
            next: Next::Root,
            ancestors: Buffer::new(),
            ahead: None,
            is_deep: false,
        }
    }

    /// Below the starting point, the process's paths may be longer than `PATH_MAX`.
    #[must_use]
    pub fn deep(mut self) -> Self {
        self.process.allow_long_paths(false);
        self.is_deep = true;
        self
    }

    /// Several slashes at the end of the starting point count as one, as coreutils shows them.
    #[must_use]
    pub fn with_one_final_slash(mut self) -> Self {
        while self.path.len() > 2 && self.path.ends_with(b"//") {
            self.path.pop();
        }
        self
    }

    /// For a caller that will [`open`](Self::open) most files, and change none.
    #[must_use]
    pub fn reading_ahead(self) -> Self {
        self.ahead_with(crew(), Detail::Content)
    }

    /// For a caller that changes no file.
    #[must_use]
    pub fn listing_ahead(self) -> Self {
        self.ahead_with(crew(), Detail::Name)
    }

    /// The same, with workers that the caller has jobs for too.
    #[must_use]
    pub fn ahead_with(mut self, crew: Rc<Crew>, detail: Detail) -> Self {
        self.ahead = Some(Rc::new(ReadAhead::new(crew, detail)));
        self
    }

    /// Moves on. Trouble with a file is a step; an error ends the walk.
    pub fn step(&mut self) -> Result<Option<Step>> {
        tick()?;
        match std::mem::replace(&mut self.next, Next::Sibling) {
            Next::Root => return self.arrive(None).map(Some),
            Next::Descend => match self.list() {
                Ok(listing) => self.descend(listing)?,
                Err(Error::Os(errno)) => return Ok(Some(Step::Unreadable(errno))),
                Err(error) => return Err(error),
            },
            Next::Sibling => {}
        }
        let Some(level) = self.ancestors.last_mut() else {
            return Ok(None);
        };
        self.path.truncate(level.path_len);
        let Some(entry) = level.listing.advance()? else {
            (self.name_start, self.is_followed, self.kind) =
                (level.name_start, level.is_followed, Kind::Directory);
            self.ancestors.pop();
            return Ok(Some(Step::Leave));
        };
        if !self.path.ends_with(b"/") {
            self.path.push(b'/');
        }
        self.name_start = self.path.len();
        self.path.extend_from_slice(&entry.name);
        let kind = entry.kind;
        self.arrive(Some(kind)).map(Some)
    }

    fn list(&mut self) -> Result<Listing<'a>> {
        match self.ancestors.last_mut() {
            Some(parent) => parent.listing.enter(&self.path),
            None => Listing::new(self.process, &self.path, self.ahead.clone()),
        }
    }

    fn descend(&mut self, listing: Listing<'a>) -> Result<()> {
        if self.is_deep {
            self.process.allow_long_paths(true);
        }
        let Self {
            name_start,
            is_followed,
            identity,
            ..
        } = *self;
        self.ancestors.push(Level {
            listing,
            path_len: self.path.len(),
            name_start,
            is_followed,
            identity,
        })
    }

    fn arrive(&mut self, listed: Option<Kind>) -> Result<Step> {
        match self.examine(listed) {
            Err(Error::Os(errno)) => return Ok(Step::Inaccessible(errno)),
            other => other?,
        }
        if self.identity.is_some()
            && let Some(depth) = self
                .ancestors
                .iter()
                .position(|level| level.identity == self.identity)
        {
            return Ok(Step::Loop(depth));
        }
        if self.kind == Kind::Directory {
            self.next = Next::Descend;
        }
        Ok(Step::Visit)
    }

    fn examine(&mut self, listed: Option<Kind>) -> Result<()> {
        (self.is_followed, self.identity) = (false, None);
        self.kind = listed.map_or_else(
            || {
                self.process
                    .stat_without_size(&self.path, false)
                    .map(|found| found.kind)
            },
            Ok,
        )?;
        let follows =
            self.follow == Follow::Always || self.follow == Follow::Root && listed.is_none();
        let is_link = self.kind == Kind::Symlink;
        if follows && (is_link || self.kind == Kind::Directory) {
            let target = match self.process.stat(&self.path) {
                Err(Error::Os(Errno::NotFound)) if is_link => return Ok(()),
                other => other?,
            };
            (self.kind, self.is_followed) = (target.kind, is_link);
            self.identity = Some((target.device, target.inode));
        }
        Ok(())
    }

    /// Does not enter the directory that was just visited.
    pub fn prune(&mut self) {
        self.next = Next::Sibling;
    }

    /// The starting point as it was given, and the names from there on.
    #[inline]
    pub fn path(&self) -> &[u8] {
        &self.path
    }

    /// The path below the starting point. It is empty for the starting point itself.
    pub fn relative_path(&self) -> &[u8] {
        let below = &self.path[self
            .ancestors
            .first()
            .map_or(self.path.len(), |root| root.path_len)..];
        below.strip_prefix(b"/").unwrap_or(below)
    }

    /// The last name of the path.
    pub fn name(&self) -> &[u8] {
        if self.ancestors.is_empty() {
            path::base_name(&self.path)
        } else {
            &self.path[self.name_start..]
        }
    }

    /// How many directories lie between the starting point, at 0, and this file.
    #[inline]
    pub fn depth(&self) -> usize {
        self.ancestors.len()
    }

    /// The path of the enclosing directory at `depth`.
    pub fn ancestor(&self, depth: usize) -> &[u8] {
        &self.path[..self
            .ancestors
            .get(depth)
            .map_or(self.path.len(), |level| level.path_len)]
    }

    /// What the file is, or the target of a followed link. It costs no system call.
    #[inline]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Whether the path is a symbolic link that stands for its target.
    pub fn is_followed(&self) -> bool {
        self.is_followed
    }

    /// Whether the path is a symbolic link that would be followed, if its target existed.
    pub fn is_dangling(&self) -> bool {
        let follows =
            self.follow == Follow::Always || self.follow == Follow::Root && self.depth() == 0;
        follows && self.kind == Kind::Symlink
    }

    /// The list that the file is in, unless the file is a followed link.
    fn listing(&self) -> Option<&Listing<'a>> {
        if self.is_followed {
            return None;
        }
        Some(&self.ancestors.last()?.listing)
    }

    /// All entries of the directory that holds the file, in order of name.
    pub fn siblings(&self) -> &[DirEntry] {
        self.ancestors
            .last()
            .map_or(&[], |level| level.listing.entries())
    }

    /// Opens the file, which must be a regular one, as [`Open::SCAN`] does.
    pub fn open(&self) -> Result<File> {
        match self.listing().and_then(Listing::open) {
            Some(file) => Ok(file),
            None => self.process.open(&self.path, Open::SCAN),
        }
    }

    /// The file, if a worker may read it.
    pub fn plain_file(&self) -> Option<PlainFile> {
        self.listing()?.plain_file()
    }

    /// The [`metadata`](Self::metadata), for a caller that has no use for the size.
    pub fn metadata_without_size(&self) -> Result<Metadata> {
        match self.listing().and_then(Listing::metadata) {
            Some(metadata) => Ok(metadata),
            None => self.process.stat_without_size(&self.path, self.is_followed),
        }
    }

    /// Describes the file, or the target of a followed link. Unless the walk works ahead, that is as it is now.
    pub fn metadata(&self) -> Result<Metadata> {
        match self.listing().and_then(Listing::metadata) {
            Some(metadata) => Ok(metadata),
            None if self.is_followed => self.process.stat(&self.path),
            None => self.process.lstat(&self.path),
        }
    }
}
