//! The programs that commands find, told without starting one.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sandbox_process::{Node, Reason, follow_links};

use super::View;
use super::toolchains::is_program;

/// The programs of a [`Landlock`](crate::Landlock) sandbox.
#[doc(hidden)]
pub struct Programs<'a>(pub(crate) &'a View);

impl Programs<'_> {
    /// The sandbox's `PATH`.
    pub fn search_path(&self) -> &[u8] {
        self.0.variable("PATH").unwrap_or_default()
    }

    /// Where that has the program `name`.
    pub fn find(&self, name: &OsStr) -> Option<PathBuf> {
        if name.as_bytes().contains(&b'/') {
            return None;
        }
        let mut candidates = self.folders().map(|folder| folder.join(name));
        candidates.find(|path| {
            self.on_host(path, |_| true)
                .is_some_and(|host| is_program(&host))
        })
    }

    /// Every name that [`find`](Self::find) knows, in no order.
    pub fn names(&self) -> Vec<OsString> {
        let mut names = Vec::new();
        for folder in self
            .folders()
            .filter_map(|folder| self.on_host(&folder, |_| true))
        {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            names.extend(entries.map(|entry| entry.file_name()));
        }
        names.retain(|name| self.find(name).is_some());
        names
    }

    /// Whether `path` is a program of the system or of a toolchain. A command may have chosen it,
    /// so nothing else of the host is looked at.
    pub fn is_installed(&self, path: &Path) -> bool {
        let is_public = |reason| matches!(reason, Reason::System | Reason::Toolchain);
        self.on_host(path, is_public)
            .is_some_and(|host| is_program(&host))
    }

    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        let entries = std::env::split_paths(OsStr::from_bytes(self.search_path()));
        entries.filter(|entry| entry.is_absolute())
    }

    /// The host's path for `guest`. Links are followed as commands would follow them.
    fn on_host(&self, guest: &Path, may_look: fn(Reason) -> bool) -> Option<PathBuf> {
        let layout = &self.0.layout;
        let shown = |guest: &Path| {
            let (_, entry) = layout.covering(guest)?;
            layout.host_path(guest).filter(|_| may_look(entry.reason))
        };
        let read_link = |step: &Path| match layout.covering(step).map(|(_, entry)| &entry.node) {
            Some(Node::Symlink(text)) => Some(text.clone()),
            _ => shown(step).and_then(|host| fs::read_link(host).ok()),
        };
        let (reached, _) = follow_links(guest, read_link)?;
        shown(&reached)
    }
}
