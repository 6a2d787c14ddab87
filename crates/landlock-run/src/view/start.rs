//! Where commands start, and which private home they get.

use std::path::{Path, PathBuf};

use sandbox_core::{Policy, Result};
use sandbox_process::{Layout, Node, Reason, Scratch};
use sandbox_project::homes::Home;

use crate::launcher::Tier;

pub(crate) struct Start {
    /// The workspace, or what stands in for one.
    pub(crate) top: PathBuf,
    /// It is `top`, or lies within it.
    pub(crate) folder: PathBuf,
    /// Whether it is the path of a folder of the user's that is in no project.
    is_outside: bool,
}

impl Start {
    /// Adds the workspace to `layout`. `wanted` is a canonical host path.
    pub(super) fn new(
        policy: &Policy,
        wanted: Option<PathBuf>,
        layout: &mut Layout,
        scratch: &Scratch,
    ) -> Result<Self> {
        let top = match (&policy.workspace, &wanted) {
            (Some(workspace), _) => {
                let node = Node::granted(&workspace.path, workspace.access);
                layout.set(&workspace.path, node, Reason::Workspace);
                workspace.path.clone()
            }
            (None, Some(wanted)) => wanted.clone(),
            (None, None) => {
                let folder = scratch.folder("workspace")?;
                layout.set(&folder, Node::writable(&folder), Reason::Private);
                folder
            }
        };
        Ok(Self {
            is_outside: policy.workspace.is_none() && wanted.is_some(),
            folder: wanted.unwrap_or_else(|| top.clone()),
            top,
        })
    }

    /// The home that lasts, for the caches in it. A sandbox with neither a workspace nor a folder to
    /// start in has none, and neither has a user without a state folder.
    pub(super) fn lasting_home(&self, policy: &Policy) -> Option<Home> {
        match &policy.workspace {
            Some(workspace) => Home::open(Some(&workspace.path)).ok(),
            None if self.is_outside => Home::open(None).ok(),
            None => None,
        }
    }

    /// Outside a project, makes the folder empty and read-only unless a grant shows it. What a
    /// command wrote there would be lost, so it must fail. Without mounts, Landlock sees to that.
    pub(super) fn close(&self, layout: &mut Layout, tier: Tier) {
        let folder = &self.folder;
        let is_shown = layout.host_path(folder).as_ref() == Some(folder);
        let is_kernels = ["/", "/dev", "/dev/pts"]
            .map(Path::new)
            .contains(&&**folder)
            || folder.starts_with("/proc");
        if self.is_outside && tier == Tier::Full && !is_shown && !is_kernels {
            layout.set(folder, Node::Empty, Reason::NoProject);
        }
    }

    /// The place for temporary files: `usual`, unless that is the folder that is closed.
    pub(super) fn tmp<'a>(&self, usual: &'a Path) -> &'a Path {
        if self.is_outside && self.folder == usual {
            Path::new("/var/tmp")
        } else {
            usual
        }
    }
}
