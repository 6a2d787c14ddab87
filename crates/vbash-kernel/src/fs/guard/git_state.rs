//! The files that git obeys, and that the virtual `git` may write only with a harmless content: those
//! of an unfinished operation, and the pointers between a repository and a linked worktree.

use std::cell::RefCell;
use std::path::Path;

use bstr::ByteSlice;
use sandbox_guard::git::{CONTROL_FILES, OPERATION_FOLDERS, is_harmless_state};
use sandbox_guard::names::fold;

use super::writing::host_name;
use crate::fs::path::split_last;
use crate::fs::resolve::{Follow, ResolvedPath};
use crate::{Errno, Error, Pid, Process, Result, without_stopping};

/// The canonical path that each process has had checked, and is changing now.
#[derive(Default)]
struct Approved(RefCell<Vec<(Pid, Vec<u8>)>>);

/// The names below a git folder, less those that lead to a linked worktree's own folder.
fn own_names<'a>(git_folder: &[u8], path: &'a [u8]) -> Option<(bool, Vec<&'a [u8]>)> {
    let below = path.strip_prefix(git_folder)?.strip_prefix(b"/")?;
    let names: Vec<_> = below.split_str("/").collect();
    Some(match names[..] {
        [b"worktrees", _, ref rest @ ..] => (true, rest.to_vec()),
        _ => (false, names),
    })
}

fn is_operation_folder(name: &[u8]) -> bool {
    OPERATION_FOLDERS.contains(&&*fold(&name.to_os_str_lossy()))
}

/// Whether `path` is part of an operation, in this git folder or in one within it.
pub(super) fn is_in_operation(git_folder: &[u8], path: &[u8]) -> bool {
    let Some((_, names)) = own_names(git_folder, path) else {
        return false;
    };
    // Below these, such a name is a branch's.
    let mut own = names
        .iter()
        .take_while(|name| !matches!(**name, b"refs" | b"logs"));
    own.any(|name| is_operation_folder(name))
}

impl Process {
    /// Writes a file of an unfinished operation, a worktree's `commondir` or `gitdir`, or its `.git`.
    /// The guards let it pass if that content makes the host's git run nothing.
    pub fn write_git_state(&self, path: &[u8], content: &[u8]) -> Result<()> {
        // No other process may run between the check and the change.
        without_stopping(|| {
            let target = self.resolve(path, Follow::Never)?;
            let is_harmless = self.is_harmless_git_state(&target, content)?;
            self.change_git_state(&target, is_harmless, || self.write_file(path, content))?;
            // A new checkout has hooks of its own to protect, where `core.hooksPath` is relative.
            if target.name() == b".git" {
                self.kernel.vfs.guards.anchors.borrow_mut().forget_folders();
            }
            Ok(())
        })
    }

    /// Whether what is at `path`, which exists, lies in memory, where the host's git cannot see it.
    pub fn is_in_memory(&self, path: &[u8]) -> Result<bool> {
        let resolved = self.resolve(path, Follow::Never)?;
        Ok(resolved.provided()?.is_none() && host_name(&resolved)?.is_none())
    }

    /// Whether what is at `path`, which exists, has that same path outside the sandbox.
    pub fn has_same_path_outside(&self, path: &[u8]) -> Result<bool> {
        let resolved = self.resolve(path, Follow::Never)?;
        if resolved.provided()?.is_some() {
            return Ok(true);
        }
        let inside = resolved.path.to_os_str_lossy();
        Ok(host_name(&resolved)?.is_some_and(|name| name.path() == Path::new(&inside)))
    }

    /// Whether it holds an operation of the repository around it. As a repository of its own, it
    /// would take any content.
    pub(super) fn is_folder_of_operation(&self, path: &[u8]) -> bool {
        let (parent, name) = split_last(path);
        let has = |control: &&str| {
            let found = self.lstat(&[parent, b"/", control.as_bytes()].concat());
            !matches!(found, Err(Error::Os(Errno::NotFound)))
        };
        is_operation_folder(name) && CONTROL_FILES.iter().any(has)
    }

    /// Makes the folder of an operation.
    pub fn create_git_state_folder(&self, path: &[u8]) -> Result<()> {
        let target = self.resolve(path, Follow::Never)?;
        let is_own = self
            .own_git_names(&target)
            .is_some_and(|(_, names)| matches!(names[..], [name] if is_operation_folder(name)));
        self.change_git_state(&target, is_own, || self.create_dir(path, 0o777))
    }

    /// Removes what [`write_git_state`](Self::write_git_state) writes, or a folder that holds it.
    pub fn remove_git_state(&self, path: &[u8]) -> Result<()> {
        let is_dir = self.lstat(path)?.is_dir();
        if is_dir {
            for entry in self.read_dir(path)?.iter() {
                self.remove_git_state(&[path, b"/", &entry.name].concat())?;
            }
        }
        let target = self.resolve(path, Follow::Never)?;
        let is_own = match self.own_git_names(&target) {
            Some((is_linked, names)) => match names[..] {
                [b"commondir" | b"config.worktree" | b"gitdir"] => is_linked,
                [first, ..] => is_operation_folder(first),
                [] => false,
            },
            None if target.name() == b".git" && !is_dir => {
                self.is_own_pointer(&target, &self.read_file(path)?)?
            }
            None => false,
        };
        self.change_git_state(&target, is_own, || {
            if is_dir {
                self.remove_dir(path)
            } else {
                self.remove_file(path)
            }
        })
    }

    pub(super) fn is_approved_git_state(&self, resolved: &ResolvedPath) -> bool {
        let approved = self.shared::<Approved>();
        let approved = approved.0.borrow();
        approved
            .iter()
            .any(|(pid, path)| *pid == self.pid() && *path == resolved.path)
    }

    /// What is not approved is tried all the same, since memory and overlays take anything.
    fn change_git_state(
        &self,
        target: &ResolvedPath,
        is_approved: bool,
        change: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let approved = self.shared::<Approved>();
        if is_approved {
            let entry = (self.pid(), target.path.clone());
            approved.0.borrow_mut().push(entry);
        }
        let outcome = without_stopping(change);
        let mut entries = approved.0.borrow_mut();
        entries.retain(|(pid, _)| *pid != self.pid());
        outcome
    }

    fn own_git_names<'a>(&self, target: &'a ResolvedPath) -> Option<(bool, Vec<&'a [u8]>)> {
        own_names(self.git_folder.borrow().as_deref()?, &target.path)
    }

    fn is_harmless_git_state(&self, target: &ResolvedPath, content: &[u8]) -> Result<bool> {
        let Some((is_linked, names)) = self.own_git_names(target) else {
            // Files that were there before could become its hooks.
            let is_first =
                target.name() == b".git" && self.read_dir(split_last(&target.path).0)?.is_empty();
            return Ok(is_first && self.is_own_pointer(target, content)?);
        };
        Ok(match names[..] {
            [b"commondir"] => is_linked && content == b"../..\n",
            [b"gitdir"] => is_linked && content.ends_with(b"/.git\n"),
            _ => {
                let old = match self.read_file(&target.path) {
                    Err(Error::Os(Errno::NotFound)) => Default::default(),
                    old => old?,
                };
                let within = bstr::join("/", names);
                is_harmless_state(Path::new(&*within.to_str_lossy()), &old, content)
            }
        })
    }

    /// Whether a `.git` file with this content leads the host's git to a worktree's folder in this
    /// repository. That must be named `.git`, which guards it wherever it is moved or made anew.
    fn is_own_pointer(&self, dot_git: &ResolvedPath, content: &[u8]) -> Result<bool> {
        let git_folder = self.git_folder.borrow().clone().unwrap_or_default();
        let start = [b"gitdir: ", &git_folder[..], b"/worktrees/"].concat();
        let name = content
            .strip_prefix(&start[..])
            .and_then(|rest| rest.strip_suffix(b"\n"));
        let is_one_name = name.is_some_and(|name| {
            !matches!(name, b"" | b"." | b"..") && name.find_byteset(b"/\\\0\r\n").is_none()
        });
        if !is_one_name || split_last(&git_folder).1 != b".git" {
            return Ok(false);
        }
        let repository = host_name(&self.resolve(&git_folder, Follow::Never)?)?;
        let (Some(repository), Some(pointer)) = (repository, host_name(dot_git)?) else {
            return Ok(false);
        };
        let is_at_host_path = self.has_same_path_outside(&git_folder)?;
        // Nothing there is searched for the hooks of a checkout.
        let is_unsearched = pointer.dir.area().is_among_dependencies(pointer.dir.path());
        Ok(is_at_host_path && repository.dir.is_real() && !is_unsearched)
    }
}
