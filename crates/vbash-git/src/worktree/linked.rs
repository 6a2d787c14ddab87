//! The main work tree of a repository, and those that are linked to it.

use crate::paths::absolute;
use crate::prelude::*;
use crate::refs::{Head, Refs, without_category};

/// Marks a worktree whose path only the sandbox has, as in its memory. It is a copy of `gitdir`, so
/// it no longer counts once the host's git has moved the worktree.
pub const IN_MEMORY: &str = "in-memory";

pub struct WorkTree {
    /// Its own folder in the repository.
    pub git_dir: Vec<u8>,
    /// Where its files are. It is empty if its own folder does not tell.
    pub path: Vec<u8>,
    pub is_main: bool,
    pub is_bare: bool,
    pub head: Head,
}

impl WorkTree {
    pub fn file(&self, repo: &Repo, name: &str) -> Result<Option<Buffer>> {
        repo.cx
            .read_file(&bytes![self.git_dir, "/", name])
            .or_absent()
    }

    pub fn is_only_in_sandbox(&self, repo: &Repo) -> Result<bool> {
        let Some(mark) = self.file(repo, IN_MEMORY)? else {
            return Ok(false);
        };
        Ok(mark[..] == bytes![self.path, "/.git\n"])
    }

    /// Whether the branch is checked out there, or is being rebased or bisected.
    fn uses(&self, repo: &Repo, branch: &[u8]) -> Result<bool> {
        for (name, wanted) in [
            ("rebase-merge/head-name", branch),
            ("rebase-apply/head-name", branch),
            ("BISECT_START", without_category(branch)),
        ] {
            if self
                .file(repo, name)?
                .is_some_and(|text| text.trim_ascii() == wanted)
            {
                return Ok(true);
            }
        }
        Ok(!self.is_bare && self.head.branch.as_deref() == Some(branch))
    }
}

impl Repo<'_> {
    /// The main one, and then the others by their paths.
    pub fn work_trees(&self) -> Result<Buffer<WorkTree>> {
        let head = |git_dir: &[u8]| Refs::new(self.cx, git_dir, &self.common_dir).head();
        let common = &self.common_dir;
        let mut all = Buffer::new();
        all.push(WorkTree {
            git_dir: common.clone(),
            path: common.strip_suffix(b"/.git").unwrap_or(common).to_vec(),
            is_main: true,
            is_bare: self.config.is_on("core.bare"),
            head: head(common)?,
        })?;
        let folder = bytes![common, "/worktrees"];
        for entry in self
            .cx
            .read_dir(&folder)
            .or_absent()?
            .unwrap_or_default()
            .iter()
        {
            let git_dir = path::join(&folder, &entry.name);
            let pointer = self.cx.read_file(&bytes![git_dir, "/gitdir"]).or_absent()?;
            let path = match pointer.as_deref().map(<[u8]>::trim_ascii) {
                None | Some([]) => Vec::new(),
                Some(dot_git) => path::dir_name(&absolute(&git_dir, dot_git)).to_vec(),
            };
            // One that is damaged or hidden must not stop the work in the others.
            let unknown = Head {
                branch: None,
                id: None,
            };
            let tree = WorkTree {
                head: head(&git_dir).optional()?.unwrap_or(unknown),
                git_dir,
                path,
                is_main: false,
                is_bare: false,
            };
            all.push_owning(tree.git_dir.len() + tree.path.len(), tree)?;
        }
        sort_by(&mut all[1..], |a, b| a.path.cmp(&b.path))?;
        Ok(all)
    }

    /// Where the branch is in use, if anywhere.
    pub fn work_tree_on(&self, branch: &[u8]) -> Result<Option<Vec<u8>>> {
        self.work_tree_using(branch, None)
    }

    fn work_tree_using(&self, branch: &[u8], except: Option<&[u8]>) -> Result<Option<Vec<u8>>> {
        for tree in self.work_trees()?.iter() {
            if except != Some(&tree.git_dir) && tree.uses(self, branch)? {
                return Ok(Some(tree.path.clone()));
            }
        }
        Ok(None)
    }

    /// Fails if the branch is in use in another work tree.
    pub fn require_not_checked_out(&self, branch: &[u8]) -> Result<()> {
        match self.work_tree_using(branch, Some(&self.git_dir))? {
            Some(place) => Err(already_checked_out(branch, &place)),
            None => Ok(()),
        }
    }
}

pub fn already_checked_out(branch: &[u8], place: &[u8]) -> Error {
    fatal!(
        "'{}' is already checked out at '{}'",
        without_category(branch).as_bstr(),
        place.as_bstr()
    )
}
