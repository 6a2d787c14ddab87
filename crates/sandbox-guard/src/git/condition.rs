//! The conditions of `includeIf`.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use globset::GlobBuilder;

use super::{Config, Repository};
use crate::{home, read_small};

/// What a condition can ask about one repository.
pub(super) struct Conditions {
    git_folder: PathBuf,
    common_folder: PathBuf,
}

impl Conditions {
    /// Without a repository, it is for the one that a command may make in `checkout`.
    pub(super) fn new(repository: Option<Repository>, checkout: &Path) -> Self {
        let (git_folder, common_folder) = match repository {
            Some(repository) => (repository.own, repository.common),
            None => (checkout.join(".git"), checkout.join(".git")),
        };
        Self {
            git_folder,
            common_folder,
        }
    }

    /// Whether a condition that stands in `file` is met.
    pub(super) fn holds(&self, condition: &str, file: &Path) -> bool {
        let (kind, pattern) = condition.split_once(':').unwrap_or_default();
        let mut pattern = pattern.to_owned();
        if pattern.ends_with('/') && kind != "hasconfig" {
            pattern.push_str("**");
        }
        match kind {
            "gitdir" | "gitdir/i" => {
                let folder = self.git_folder.to_string_lossy();
                matches(&anchored(&pattern, file), &folder, kind == "gitdir/i")
            }
            "onbranch" => {
                let head = read_small(&self.git_folder.join("HEAD")).unwrap_or_default();
                let branch = head.trim_ascii().strip_prefix(b"ref: refs/heads/");
                branch.is_some_and(|branch| matches(&pattern, &branch.to_str_lossy(), false))
            }
            "hasconfig" => pattern
                .strip_prefix("remote.*.url:")
                .is_some_and(|pattern| self.has_remote(pattern)),
            _ => false,
        }
    }

    fn has_remote(&self, pattern: &str) -> bool {
        let mut config = Config::default();
        config.read(&self.common_folder.join("config"));
        let mut urls = config.values("remote.*.url");
        urls.any(|url| matches(pattern, &url.to_str_lossy(), false))
    }
}

/// A pattern for a git folder, from the root.
fn anchored(pattern: &str, file: &Path) -> String {
    let (folder, rest) = if let Some(rest) = pattern.strip_prefix("~/") {
        (home::folder(), rest)
    } else if let Some(rest) = pattern.strip_prefix("./") {
        let real = file.canonicalize().ok();
        (real.and_then(|real| real.parent().map(Into::into)), rest)
    } else if Path::new(pattern).has_root() {
        return pattern.into();
    } else {
        return format!("**/{pattern}");
    };
    let folder = globset::escape(&folder.unwrap_or_default().to_string_lossy());
    format!("{folder}/{rest}")
}

fn matches(pattern: &str, text: &str, ignores_case: bool) -> bool {
    let glob = GlobBuilder::new(pattern)
        .literal_separator(true)
        .case_insensitive(ignores_case)
        .build();
    glob.is_ok_and(|glob| glob.compile_matcher().is_match(text))
}
