//! Shows the repository of a workspace that is a linked worktree or a submodule.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use sandbox_core::Policy;
use sandbox_guard::git::linked_repository;
use sandbox_guard::read_small;

use crate::layout::rebase;
use crate::{Layout, Node, Overlays, Reason};

/// Stands for the host's root, for a repository and a workspace that name each other by relative paths.
const HOST_ROOT: &str = "/run/sandbox-repository";

pub(in crate::protect) fn show_linked_repository(
    layout: &mut Layout,
    policy: &Policy,
    overlays: &Overlays,
    allows_write: bool,
) {
    let (Some(workspace), Some(repository)) = (&policy.workspace, linked_repository(policy)) else {
        return;
    };
    let workspace = &workspace.path;
    let guests = layout.guest_paths(workspace);
    // The workspace's overlay does not cover it, so that alone opens nothing.
    let may_write = allows_write || overlays.covers(&repository.common);
    let node = Node::Bind {
        source: repository.common.clone(),
        writable: may_write && guests.iter().any(|guest| layout.is_writable(guest)),
    };

    let moved_to = guests.iter().find(|&guest| {
        let entry = layout.covering(guest);
        guest != workspace && entry.is_some_and(|(_, entry)| entry.reason == Reason::Workspace)
    });
    let pointed_at = moved_to.and_then(|guest| relative_target(workspace, guest));
    let is_free = |place: &PathBuf| {
        let entry = layout.covering(place);
        entry.is_none_or(|(_, entry)| entry.node == Node::Empty)
    };
    let (Some(guest), Some(pointed_at)) = (moved_to, pointed_at.filter(is_free)) else {
        return layout.set(&repository.common, node, Reason::Repository);
    };
    // The `.git` file leads to the first link, and `core.worktree` back to the second.
    let shown = |host: &Path| rebase(host, "/".as_ref(), HOST_ROOT.as_ref()).unwrap_or_default();
    let own = Node::Symlink(shown(&repository.own));
    layout.set(pointed_at, own, Reason::Repository);
    let top = Node::Symlink(guest.clone());
    layout.set(shown(workspace), top, Reason::Repository);
    layout.set(shown(&repository.common), node, Reason::Repository);
}

/// Where the workspace's `.git` file leads from `guest`, if it holds a relative path.
fn relative_target(workspace: &Path, guest: &Path) -> Option<PathBuf> {
    let text = read_small(&workspace.join(".git"))?;
    let target = text.strip_prefix(b"gitdir: ")?.trim_ascii_end();
    let mut reached = guest.to_owned();
    for step in Path::new(OsStr::from_bytes(target)).components() {
        match step {
            Component::Normal(name) => reached.push(name),
            Component::ParentDir => {
                reached.pop();
            }
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    Some(reached)
}
