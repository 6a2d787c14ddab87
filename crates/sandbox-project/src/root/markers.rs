//! What in one folder says that a project starts there.

use std::cell::OnceCell;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sandbox_guard::git::is_bare_repository;
use sandbox_guard::read_small;
use sha2::{Digest, Sha256};

use super::workspace::{self, Workspace};

const MANIFESTS: &[&str] = &[
    "Cargo.toml",
    "Gemfile",
    "Pipfile",
    "build.gradle",
    "build.gradle.kts",
    "composer.json",
    "deno.json",
    "deno.jsonc",
    "go.mod",
    "go.work",
    "mix.exs",
    "package.json",
    "package.json5",
    "package.yaml",
    "pnpm-workspace.yaml",
    "pom.xml",
    "pyproject.toml",
    "requirements.txt",
    "settings.gradle",
    "settings.gradle.kts",
    "setup.py",
];

pub(super) struct Markers<'a> {
    pub(super) folder: &'a Path,
    pub(super) is_repository: bool,
    manifests: Vec<&'static str>,
    /// Most searches need no manifest's content.
    workspaces: OnceCell<Vec<Workspace>>,
}

impl<'a> Markers<'a> {
    /// As with git's `safe.directory`, another user must not decide what this one's commands get.
    /// So only the user's own markers count, and those of `start_owner`, in whose folder they stand.
    pub(super) fn read(folder: &'a Path, start_owner: u32) -> Self {
        let user = rustix::process::geteuid().as_raw();
        let is_trusted = |path: &Path| {
            let owner = path.symlink_metadata().map(|found| found.uid());
            owner.is_ok_and(|owner| owner == user || owner == start_owner)
        };
        let mut markers = Self {
            folder,
            is_repository: false,
            manifests: Vec::new(),
            workspaces: OnceCell::new(),
        };
        if !is_trusted(folder) {
            return markers;
        }
        let has = |name: &str, is_valid: fn(&Path) -> bool| {
            let path = folder.join(name);
            is_trusted(&path) && is_valid(&path)
        };
        markers.is_repository =
            has(".git", is_dot_git) || has(".hg", Path::is_dir) || has(".jj", Path::is_dir);
        markers.manifests = MANIFESTS.to_vec();
        markers.manifests.retain(|name| has(name, Path::is_file));
        markers
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.is_repository && self.manifests.is_empty()
    }

    pub(super) fn has(&self, manifest: &str) -> bool {
        self.manifests.contains(&manifest)
    }

    /// A manifest's content, without a byte order mark. Of a huge one it is only the start.
    pub(super) fn text(&self, manifest: &str) -> Option<String> {
        if !self.has(manifest) {
            return None;
        }
        let content = read_small(&self.folder.join(manifest))?;
        let text = String::from_utf8_lossy(&content);
        Some(text.trim_start_matches('\u{feff}').to_owned())
    }

    /// The workspaces whose root it is.
    pub(super) fn workspaces(&self) -> &[Workspace] {
        self.workspaces.get_or_init(|| workspace::declared_in(self))
    }

    pub(super) fn key(&self) -> &[u8] {
        self.folder.as_os_str().as_bytes()
    }

    /// It changes only with what decides which folders belong to this one.
    pub(super) fn digest(&self) -> [u8; 32] {
        let mut digest = Sha256::new();
        digest.update([u8::from(self.is_repository)]);
        for workspace in self.workspaces() {
            digest.update(workspace.fingerprint());
        }
        digest.finalize().into()
    }
}

/// Git passes over a `.git` folder that is no repository, and stops at any `.git` file.
fn is_dot_git(path: &Path) -> bool {
    path.is_file() || is_bare_repository(path)
}
