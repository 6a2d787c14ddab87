//! Changing references, each under its lock.

use super::{Refs, is_valid};
use crate::lock::Lock;
use crate::prelude::*;

impl<'a> Refs<'a> {
    /// Creates the folders above `path`, and removes an empty one that is in its way.
    pub(super) fn make_room(&self, path: &[u8]) -> Result<()> {
        self.process.remove_dir(path).optional()?;
        self.process
            .create_dir_all(path::dir_name(path), 0o777)
            .context(|| path.as_bstr())
    }

    pub(super) fn lock(&self, name: &[u8]) -> Result<Lock<'a>> {
        if !is_valid(name) {
            return Err(fatal!(
                "refusing to update ref with bad name '{}'",
                name.as_bstr()
            ));
        }
        self.make_room(&self.path_of(name))?;
        let lock = Lock::take(self.process, &self.path_of(name)).context(|| cannot_lock(name))?;
        // Another writer may have packed references since they were read.
        self.packed.take();
        Ok(lock)
    }

    /// A reference cannot also be a folder of references. One that is about to go is no obstacle.
    pub fn require_room_for(&self, name: &[u8], leaving: Option<&[u8]>) -> Result<()> {
        let mut obstacles: Vec<_> = self
            .list(&bytes![name, "/"])?
            .iter()
            .map(|found| found.name.clone())
            .collect();
        for slash in name.find_iter("/") {
            obstacles.extend(self.read(&name[..slash])?.map(|_| name[..slash].to_vec()));
        }
        obstacles
            .iter()
            .find(|other| Some(&other[..]) != leaving)
            .map_or(Ok(()), |other| {
                Err(fatal!(
                    "{}: '{}' exists; cannot create '{}'",
                    cannot_lock(name),
                    other.as_bstr(),
                    name.as_bstr()
                ))
            })
    }

    pub fn set_symbolic(&self, name: &[u8], target: &[u8]) -> Result<()> {
        self.lock(name)?.commit(&bytes!["ref: ", target, "\n"])
    }

    /// Points the reference itself at `id`, and logs nothing.
    pub fn set(&self, name: impl AsRef<[u8]>, id: Id) -> Result<()> {
        self.lock(name.as_ref())?
            .commit(format!("{id}\n").as_bytes())
    }

    pub fn delete(&self, name: &[u8]) -> Result<()> {
        self.delete_locked(name, self.lock(name)?)
    }

    pub(super) fn delete_locked(&self, name: &[u8], lock: Lock) -> Result<()> {
        // The packed line goes first. The other way round, an interruption would bring its old value back.
        if self.packed()?.get(name)?.is_some() {
            self.remove_packed(name)?;
        }
        self.process.remove_file(&self.path_of(name)).or_absent()?;
        self.process.remove_file(&self.log_path(name)).or_absent()?;
        drop(lock);
        for slash in name
            .find_iter("/")
            .skip(2)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
        {
            self.process
                .remove_dir(&self.path_of(&name[..slash]))
                .optional()?;
            self.process
                .remove_dir(&self.log_path(&name[..slash]))
                .optional()?;
        }
        Ok(())
    }

    fn remove_packed(&self, name: &[u8]) -> Result<()> {
        let lock = Lock::take(self.process, &self.packed_path())?;
        let (mut kept, mut is_removed) = (Buffer::new(), false);
        for line in self
            .process
            .read_file(&self.packed_path())?
            .lines_with_terminator()
        {
            tick()?;
            // A line with a caret belongs to the one before it.
            is_removed = line.trim_ascii_end().get(41..) == Some(name)
                || is_removed && line.starts_with(b"^");
            kept.extend_from_slice(if is_removed { b"" } else { line })?;
        }
        self.packed.take();
        lock.commit(&kept)
    }

    /// Gives a reference and its log another name.
    pub fn rename(&self, old: &[u8], new: &[u8], id: Id) -> Result<()> {
        self.require_room_for(new, Some(old))?;
        let log = self.process.read_file(&self.log_path(old)).or_absent()?;
        // Unless one name is a folder of the other, the commit keeps a name throughout.
        let collides = crate::paths::is_within(old, new) || crate::paths::is_within(new, old);
        if collides {
            self.delete(old)?;
        }
        self.set(new, id)?;
        if let Some(log) = log {
            self.make_room(&self.log_path(new))?;
            Lock::take(self.process, &self.log_path(new))?.commit(&log)?;
        }
        if collides { Ok(()) } else { self.delete(old) }
    }
}

fn cannot_lock(name: &[u8]) -> String {
    format!("cannot lock ref '{}'", name.as_bstr())
}

impl Repo<'_> {
    /// Moves the reference that `name` leads to from `old` to `new`. It fails if someone else has moved it.
    pub fn update_ref(&self, name: &[u8], old: Option<Id>, new: Id, reason: &[u8]) -> Result<()> {
        let target = self.refs.follow(name)?.0;
        if old.is_none() {
            self.refs.require_room_for(&target, None)?;
        }
        let lock = self.refs.lock(&target)?;
        if self.refs.get(&target)? != old {
            return Err(fatal!(
                "{}: it is not at the expected commit",
                cannot_lock(name)
            ));
        }
        if old != Some(new) {
            self.append_log(&target, old, new, reason)?;
        }
        if self
            .refs
            .head()?
            .branch
            .is_some_and(|branch| branch == target)
        {
            self.append_log(b"HEAD", old, new, reason)?;
        }
        lock.commit(format!("{new}\n").as_bytes())
    }
}
