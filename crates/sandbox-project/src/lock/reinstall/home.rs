//! Gives a reinstall an empty private home. It is at the usual path, which package managers write down.

use std::ffi::OsString;
use std::path::Path;
use std::{fs, io};

use cap_std::fs::Dir;
use sandbox_core::{Error, Result};
use sandbox_process::Context;
use serde::{Deserialize, Serialize};

use super::aside::{exists, open};
use super::journal;
use crate::homes::{HOMES, Unused};
use crate::lock::advice::node_install_folder;
use crate::state;

/// npm checks what it takes from here against the lockfile.
const NPM_CACHE: &str = ".npm/_cacache";

/// What a reinstall has fetched into these replaces what was there. The rest of the old home comes back.
const CACHES: &[&str] = &[
    NPM_CACHE,
    ".bun/install/cache",
    ".bundle/cache",
    ".cache/composer",
    ".cache/node/corepack",
    ".cache/pip",
    ".cache/pnpm",
    ".cache/pypoetry/artifacts",
    ".cache/pypoetry/cache",
    ".cache/uv",
    ".cache/yarn",
    ".cargo/git",
    ".cargo/registry",
    ".local/share/pnpm/store",
    ".local/share/uv/python",
    ".yarn/berry",
    "go/pkg/mod",
];

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Home {
    path: OsString,
    /// Holds the old home meanwhile.
    waiting: OsString,
    keeps_npm_cache: bool,
}

impl Home {
    pub(super) fn plan(project: &Path, workspace: &Path, keeps_npm_cache: bool) -> Result<Self> {
        // It would lose its home, and could change the new dependencies as it may have the old.
        if Unused::claim(&state::key(workspace)).is_none() {
            let reason =
                "another sandboxed command is running in this project; end it, then reinstall";
            return Err(Error::Setup(reason.into()));
        }
        Ok(Self {
            path: state::create_folder(&state::state_path(HOMES, workspace)?)?.into(),
            waiting: journal::folder(project)?.join("home").into(),
            keeps_npm_cache,
        })
    }

    pub(super) fn move_out(&self) -> Result<()> {
        let path = Path::new(&self.path);
        fs::rename(path, &self.waiting).context(path.display())?;
        state::create_folder(path)?;
        if self.keeps_npm_cache {
            // Without it, npm only has to fetch more.
            let _ = move_cache(self.waiting.as_ref(), path, NPM_CACHE);
        }
        Ok(())
    }

    pub(super) fn return_with_new_caches(&self) -> Result<()> {
        self.return_with(CACHES, true)
    }

    pub(super) fn return_as_it_was(&self) -> Result<()> {
        let borrowed = self.keeps_npm_cache.then_some(NPM_CACHE);
        self.return_with(borrowed.as_slice(), false)
    }

    fn return_with(&self, caches: &[&str], keeps_new_files: bool) -> Result<()> {
        let path = Path::new(&self.path);
        let waiting = Path::new(&self.waiting);
        if !waiting.exists() {
            return Ok(());
        }
        let bin = tempfile::tempdir_in(waiting.with_file_name("")).context(waiting.display())?;
        for cache in caches {
            // A cache that cannot be moved is fetched again.
            if path.join(cache).is_dir() {
                let _ = move_cache(waiting, bin.path(), cache);
                let _ = move_cache(path, waiting, cache);
            }
        }
        // An install script may have fetched a browser, say, that its package needs.
        if keeps_new_files && let (Ok(new), Ok(old)) = (open(path), open(waiting)) {
            move_missing(&new, &old);
        }
        if path.exists() {
            fs::rename(path, bin.path().join("home")).context(path.display())?;
        }
        fs::rename(waiting, path).context(waiting.display())?;
        // Unlike tempfile, this copes with the read-only folders of Go's cache. What stays only takes up room.
        let _ = sandbox_overlay::remove_folder(bin.path());
        Ok(())
    }
}

/// Commands write to both homes, so no link of theirs is followed out.
fn move_cache(from: &Path, to: &Path, cache: &str) -> io::Result<()> {
    let from = open(from)?;
    let to = open(to)?;
    if from.symlink_metadata(cache)?.is_dir() {
        to.create_dir_all(Path::new(cache).with_file_name(""))?;
        from.rename(cache, &to, cache)?;
    }
    Ok(())
}

/// Moves all that `to` has nothing in place of.
fn move_missing(from: &Dir, to: &Dir) {
    for entry in from.entries().into_iter().flatten().flatten() {
        let name = entry.file_name();
        if !exists(to, name.as_ref()) {
            let _ = from.rename(&name, to, &name);
        } else if entry.file_type().is_ok_and(|kind| kind.is_dir())
            && let (Ok(from), Ok(to)) = (entry.open_dir(), to.open_dir(&name))
        {
            move_missing(&from, &to);
        }
    }
}

/// Whether the lockfile has a checksum for each package that npm would fetch. Then its cache can do no harm, and a
/// reinstall needs no network.
pub(super) fn npm_checks_all(project: &Path, folder: &Path) -> bool {
    let folder = node_install_folder(project, folder).unwrap_or(folder);
    let path = folder.join("package-lock.json");
    // The shrinkwrap file would count instead.
    if !path.is_file() || folder.join("npm-shrinkwrap.json").exists() {
        return false;
    }
    let text = fs::read(path).unwrap_or_default();
    let lockfile: serde_json::Value = serde_json::from_slice(&text).unwrap_or_default();
    let Some(packages) = lockfile["packages"].as_object() else {
        return false;
    };
    packages.iter().all(|(path, package)| {
        let is_fetched = path.contains("node_modules/")
            && package["link"] != true
            && package["inBundle"] != true;
        !is_fetched || package["integrity"].is_string()
    })
}
