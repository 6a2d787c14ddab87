//! Where a git repository on the host keeps what can make git run a program.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

/// What names a program to run, or says where else to look for one, in a git folder.
pub const CONTROL_FILES: [&str; 5] = ["commondir", "config", "config.worktree", "gitdir", "hooks"];

/// The folders behind a `.git`.
pub struct Repository {
    /// This checkout's own.
    pub own: PathBuf,
    /// The one that all of the repository's worktrees share.
    pub common: PathBuf,
}

impl Repository {
    /// The repository that a `.git` folder, file or link leads to.
    pub fn behind(dot_git: &Path) -> Option<Self> {
        let own = if dot_git.is_dir() {
            dot_git.canonicalize().ok()?
        } else {
            pointer(dot_git, "gitdir: ")?
        };
        Some(Self {
            common: pointer(&own.join("commondir"), "").unwrap_or_else(|| own.clone()),
            own,
        })
    }

    /// Whether the repository agrees that `workspace` is one of its worktrees or submodules. A command can write a
    /// `.git` file, and must not be shown another project for it.
    pub fn acknowledges(&self, workspace: &Path) -> bool {
        if self.own == self.common {
            let checkout = setting(&self.own, "worktree")
                .and_then(|path| self.own.join(path).canonicalize().ok());
            checkout.as_deref() == Some(workspace)
        } else {
            self.own.parent() == Some(&self.common.join("worktrees"))
                && pointer(&self.own.join("gitdir"), "") == Some(workspace.join(".git"))
        }
    }

    /// The folders of its hooks, and the files that they link to. Hooks often live among the files of `checkout`.
    pub fn hooks(&self, checkout: &Path) -> Vec<PathBuf> {
        let configured = setting(&self.common, "hooksPath").map(|path| checkout.join(path));
        // Husky's hooks, in `.husky/_`, run the scripts one level up.
        let configured = configured.map(|folder| {
            if folder.ends_with("_") {
                folder.with_file_name("")
            } else {
                folder
            }
        });
        let places = configured
            .into_iter()
            .chain([self.common.join("hooks")])
            .flat_map(|folder| {
                let hooks = fs::read_dir(&folder)
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|hook| hook.path());
                [folder.components().collect()]
                    .into_iter()
                    .chain(hooks.filter(|hook| hook.is_symlink()))
            });
        let targets = places.map(|place: PathBuf| place.canonicalize().unwrap_or(place));
        targets
            .filter(|target| !checkout.starts_with(target))
            .collect()
    }

    /// Its hooks, its settings, and the files that those include.
    pub(crate) fn controls(&self, checkout: &Path) -> Vec<PathBuf> {
        let own = [&self.own, &self.common]
            .into_iter()
            .flat_map(|folder| CONTROL_FILES.map(|name| folder.join(name)));
        let included = settings(&self.common, "path")
            .into_iter()
            .map(|path| self.common.join(path));
        own.chain(included)
            .map(|place| place.canonicalize().unwrap_or(place))
            .chain(self.hooks(checkout))
            .collect()
    }

    /// Its index, unparsed.
    pub fn index(&self) -> Option<Vec<u8>> {
        read_regular(&self.own.join("index"))
    }
}

/// A command could have left a pipe in a file's place.
fn read_regular(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| fs::read(path).ok()).flatten()
}

/// The path that `file` holds after `prefix`.
fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let content = read_regular(file)?;
    file.parent()?
        .join(
            content
                .strip_prefix(prefix.as_bytes())?
                .trim_ascii()
                .to_path()
                .ok()?,
        )
        .canonicalize()
        .ok()
}

fn setting(git_folder: &Path, name: &str) -> Option<String> {
    settings(git_folder, name).pop()
}

fn settings(git_folder: &Path, name: &str) -> Vec<String> {
    let config = read_regular(&git_folder.join("config")).unwrap_or_default();
    let value = |line: &str| {
        let (key, value) = line.split_once('=')?;
        key.trim()
            .eq_ignore_ascii_case(name)
            .then(|| value.trim().trim_matches('"').to_owned())
    };
    String::from_utf8_lossy(&config)
        .lines()
        .filter_map(value)
        .collect()
}
