//! The objects that some tips need, beyond those that are known already. It serves both to fill a pack
//! and to check that one was complete.

use crate::object::{EMPTY_TREE, tag_target};
use crate::prelude::*;
use crate::revision::Queue;
use crate::store::Store;

/// A set whose memory is charged.
#[derive(Default)]
pub struct IdSet {
    ids: HashSet<Id>,
    lease: Lease,
}

impl IdSet {
    pub fn of(ids: &[Id]) -> Result<Self> {
        let mut set = Self::default();
        for &id in ids {
            set.insert(id)?;
        }
        Ok(set)
    }

    /// Whether it is new.
    pub fn insert(&mut self, id: Id) -> Result<bool> {
        tick()?;
        if self.contains(id) {
            return Ok(false);
        }
        self.lease.grow(64)?;
        Ok(self.ids.insert(id))
    }

    pub fn contains(&self, id: Id) -> bool {
        self.ids.contains(&id)
    }
}

/// A commit as it is stored, whatever `git replace` says.
pub fn stored_commit(store: &Store, id: Id) -> Result<Rc<Commit>> {
    Commit::parse(id, store.read_as(id, ObjectKind::Commit)?).map(Rc::new)
}

/// The commit that `id` is or leads to, if the store has it.
pub fn commit_behind(store: &Store, mut id: Id) -> Result<Option<Id>> {
    while let Some(object) = store.find(id)? {
        tick()?;
        match object.kind {
            ObjectKind::Tag => id = tag_target(id, &object.data)?,
            ObjectKind::Commit => return Ok(Some(id)),
            _ => break,
        }
    }
    Ok(None)
}

/// What `tips` lead to and `known` do not, and perhaps a little more. It fails if any of that is
/// missing. No parent of a `shallow` commit counts.
pub fn objects(store: &Store, tips: &[Id], known: &[Id], shallow: &IdSet) -> Result<Buffer<Id>> {
    let mut search = Search {
        store,
        seen: IdSet::of(known)?,
        found: Buffer::new(),
    };
    let mut commits = Buffer::new();
    let mut trees = Buffer::new();
    for &tip in tips {
        match search.peel(tip)? {
            Some((id, ObjectKind::Commit)) => commits.push(id)?,
            Some((id, ObjectKind::Tree)) => trees.push(id)?,
            Some((id, _)) => search.add_blob(id)?,
            None => {}
        }
    }
    if !commits.is_empty() {
        search.add_commits(&commits, known, shallow, &mut trees)?;
    }
    search.walk_trees(trees, true)?;
    Ok(search.found)
}

struct Search<'a> {
    store: &'a Store<'a>,
    seen: IdSet,
    found: Buffer<Id>,
}

impl Search<'_> {
    /// Adds the tags on the way, and gives what they end in unless that has been seen.
    fn peel(&mut self, mut id: Id) -> Result<Option<(Id, ObjectKind)>> {
        while !self.seen.contains(id) {
            let object = self.store.read(id)?;
            if object.kind != ObjectKind::Tag {
                return Ok(Some((id, object.kind)));
            }
            self.seen.insert(id)?;
            self.found.push(id)?;
            id = tag_target(id, &object.data)?;
        }
        Ok(None)
    }

    /// Walks both sides newest first, until only known commits are left.
    fn add_commits(
        &mut self,
        tips: &[Id],
        known: &[Id],
        shallow: &IdSet,
        trees: &mut Buffer<Id>,
    ) -> Result<()> {
        let mut walk = CommitWalk::default();
        for &id in known {
            if let Some(id) = commit_behind(self.store, id)? {
                walk.reach(self.store, id, true)?;
            }
        }
        for &id in tips {
            walk.reach(self.store, id, false)?;
        }
        let mut parents_of_new = Buffer::new();
        while let Some((commit, is_known)) = walk.next() {
            if !is_known {
                self.found.push(commit.id)?;
                trees.push(commit.tree)?;
            }
            if shallow.contains(commit.id) {
                continue;
            }
            for &parent in &commit.parents {
                walk.reach(self.store, parent, is_known)?;
                if !is_known {
                    parents_of_new.push(parent)?;
                }
            }
        }
        // Most of what a new commit holds, the known commit below it holds too.
        let mut known_trees = Buffer::new();
        for &parent in parents_of_new.iter().filter(|&&id| walk.known.contains(id)) {
            known_trees.push(stored_commit(self.store, parent)?.tree)?;
        }
        self.walk_trees(known_trees, false)
    }

    fn walk_trees(&mut self, mut waiting: Buffer<Id>, are_new: bool) -> Result<()> {
        while let Some(id) = waiting.pop() {
            if !self.seen.insert(id)? {
                continue;
            }
            let data = self.store.read_as(id, ObjectKind::Tree)?;
            if are_new {
                self.found.push(id)?;
            }
            for entry in crate::tree::entries(&data) {
                let (_, version) = entry?;
                match version.mode {
                    Mode::Submodule => {}
                    Mode::Tree => waiting.push(version.id)?,
                    _ if are_new => self.add_blob(version.id)?,
                    _ => drop(self.seen.insert(version.id)?),
                }
            }
        }
        Ok(())
    }

    fn add_blob(&mut self, id: Id) -> Result<()> {
        if !self.seen.insert(id)? {
            return Ok(());
        }
        if id == EMPTY_TREE || !self.store.contains(id)? {
            return Err(fatal!("missing blob object '{id}'"));
        }
        self.found.push(id)
    }
}

#[derive(Default)]
struct CommitWalk {
    queue: Queue,
    reached: IdSet,
    known: IdSet,
    /// The queued commits that are not known. `reached` pays for them.
    open: HashSet<Id>,
}

impl CommitWalk {
    fn reach(&mut self, store: &Store, id: Id, is_known: bool) -> Result<()> {
        let is_first = self.reached.insert(id)?;
        if is_known && self.known.insert(id)? {
            self.open.remove(&id);
            self.queue.push(stored_commit(store, id)?);
        } else if is_first {
            self.open.insert(id);
            self.queue.push(stored_commit(store, id)?);
        }
        Ok(())
    }

    /// The newest commit and whether it is known, while any that is not waits.
    fn next(&mut self) -> Option<(Rc<Commit>, bool)> {
        if self.open.is_empty() {
            return None;
        }
        let commit = self.queue.pop()?;
        let is_known = !self.open.remove(&commit.id);
        Some((commit, is_known))
    }
}
