//! The folders behind a `.git`.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Config;
use crate::files::route;
use crate::paths::direct;
use crate::read_small;

/// The folders behind a `.git`, canonical.
pub struct Repository {
    /// This checkout's own.
    pub own: PathBuf,
    /// The one that all of the repository's worktrees share.
    pub common: PathBuf,
}

impl Repository {
    /// The repository that a `.git` folder, file or link leads to.
    pub fn behind(dot_git: &Path) -> Option<Self> {
        // Most folders have none.
        let is_link = dot_git.symlink_metadata().ok()?.is_symlink();
        let own = if dot_git.is_dir() || is_link && route(dot_git).depends_on_reader() {
            resolve(dot_git)?
        } else {
            pointer(dot_git, "gitdir: ")?
        };
        let common = pointer(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
        Some(Self { own, common })
    }

    /// The repository of the nearest checkout that holds `path`, and that checkout.
    pub fn around(path: &Path) -> Option<(Self, &Path)> {
        let mut folders = path.ancestors().skip(1);
        folders.find_map(|folder| Some((Self::behind(&folder.join(".git"))?, folder)))
    }

    /// Whether the repository agrees that `workspace` is one of its worktrees or submodules. A command can write a
    /// `.git` file, and must not be shown another project for it.
    pub fn acknowledges(&self, workspace: &Path) -> bool {
        if self.own != self.common {
            return self.own.parent() == Some(&self.common.join("worktrees"))
                && pointer(&self.own.join("gitdir"), "") == Some(workspace.join(".git"));
        }
        let Some(checkout) = self.setting("core.worktree") else {
            return false;
        };
        let checkout = self.own.join(checkout.to_path_lossy()).canonicalize();
        checkout.is_ok_and(|checkout| checkout == workspace)
    }

    /// The last value of a key in the repository's own config.
    pub fn setting(&self, key: &str) -> Option<Vec<u8>> {
        let mut config = Config::default();
        config.read(&self.common.join("config"));
        config.values(key).last().map(<[u8]>::to_vec)
    }
}

/// The path that `file` holds after `prefix`.
fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let content = read_small(file)?;
    // Git reads it as a C string, and drops only the line ending.
    let text = content
        .split_str("\0")
        .next()?
        .strip_prefix(prefix.as_bytes())?;
    let text = text.trim_end_with(|letter| matches!(letter, '\r' | '\n'));
    resolve(&file.parent()?.join(text.to_path().ok()?))
}

fn resolve(path: &Path) -> Option<PathBuf> {
    if let Some(direct) = direct(path) {
        return direct.exists.then_some(direct.path);
    }
    // The user's git would get to another folder than we do. `/proc` is one that nobody vouches for.
    if route(path).depends_on_reader() {
        return Some("/proc".into());
    }
    path.canonicalize().ok()
}
