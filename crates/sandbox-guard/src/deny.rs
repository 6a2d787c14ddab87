//! The globs that hide more.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use sandbox_core::{Error, Policy, Result, resolve_host_path};

/// Where bubblewrap, and Windows, show the workspace.
const WORKSPACE_GUEST: &str = "/workspace";

pub(crate) struct Deny {
    /// For paths from a granted folder.
    relative: GlobSet,
    /// For whole host paths.
    absolute: GlobSet,
    /// The text of each of those.
    pub(crate) absolute_meanings: Vec<String>,
}

impl Deny {
    /// `None` if the policy hides nothing more.
    pub(crate) fn new(policy: &Policy) -> Result<Option<Self>> {
        if policy.paths.deny.is_empty() {
            return Ok(None);
        }
        let mut relative = GlobSetBuilder::new();
        let mut absolute = GlobSetBuilder::new();
        let mut texts = Vec::new();
        for typed in &policy.paths.deny {
            let pattern = typed.trim().trim_end_matches('/');
            if pattern.is_empty() || pattern == "." || pattern.starts_with('!') {
                return Err(invalid(typed, "it must name something to hide"));
            }
            for meaning in relative_meanings(pattern) {
                add(&mut relative, &meaning, typed)?;
            }
            for meaning in absolute_meanings(pattern, policy) {
                add(&mut absolute, &meaning, typed)?;
                texts.push(meaning);
            }
        }
        let build = |set: GlobSetBuilder| set.build().map_err(|error| invalid("deny", error));
        Ok(Some(Self {
            relative: build(relative)?,
            absolute: build(absolute)?,
            absolute_meanings: texts,
        }))
    }

    /// Whether a glob matches this very path, seen from any of `roots`.
    pub(crate) fn matches<'a>(&self, path: &Path, roots: impl Iterator<Item = &'a Path>) -> bool {
        let mut from_roots = roots.filter_map(|root| path.strip_prefix(root).ok());
        self.absolute.is_match(path)
            || from_roots.any(|below| below != Path::new("") && self.relative.is_match(below))
    }
}

/// As in `.gitignore`, a pattern without a slash matches at any depth.
fn relative_meanings(pattern: &str) -> Vec<String> {
    if !pattern.contains('/') {
        return vec![format!("**/{pattern}")];
    }
    let from_top = pattern.trim_start_matches("./").trim_start_matches('/');
    let mut meanings = vec![from_top.to_owned()];
    meanings.extend(below(pattern, WORKSPACE_GUEST).map(str::to_owned));
    meanings
}

/// People give the host's path or the one that commands see. Each counts.
fn absolute_meanings(pattern: &str, policy: &Policy) -> Vec<String> {
    let mut meanings = Vec::new();
    for mount in &policy.mounts {
        if let Some(rest) = below(pattern, &mount.guest) {
            meanings.push(format!("{}/{rest}", escape(&mount.host)));
        }
    }
    if pattern.starts_with("~/") || pattern.starts_with("../") || Path::new(pattern).is_absolute() {
        // The last name may be a link, and must stay one.
        let wildcard = pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len());
        let (folder, rest) = pattern.split_at(pattern[..wildcard].rfind('/').unwrap_or(0));
        if folder.is_empty() {
            meanings.push(pattern.to_owned());
        } else {
            meanings.push(escape(&resolve_host_path(folder.as_ref())) + rest);
        }
    }
    meanings
}

fn below<'a>(pattern: &'a str, folder: &str) -> Option<&'a str> {
    pattern.strip_prefix(folder)?.strip_prefix('/')
}

fn escape(path: &Path) -> String {
    globset::escape(
        &path
            .to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/"),
    )
}

fn add(set: &mut GlobSetBuilder, pattern: &str, typed: &str) -> Result<()> {
    let glob = GlobBuilder::new(pattern)
        .literal_separator(true)
        // There, another spelling would open the same file.
        .case_insensitive(!cfg!(target_os = "linux"))
        .build()
        .map_err(|error| invalid(typed, error.kind()))?;
    set.add(glob);
    Ok(())
}

fn invalid(typed: &str, cause: impl std::fmt::Display) -> Error {
    Error::InvalidPolicy(format!("`deny`: `{typed}` is not a usable glob: {cause}"))
}

#[cfg(all(test, unix))]
mod tests {
    use sandbox_core::Access;

    use super::*;

    fn hides(pattern: &str, path: &str) -> bool {
        let policy = Policy::new().mount("/srv/app", "/data", Access::ReadOnly);
        let deny = Deny::new(&policy.deny(pattern)).unwrap().unwrap();
        deny.matches(path.as_ref(), [Path::new("/srv/app")].into_iter())
    }

    #[test]
    fn a_glob_is_read_as_people_type_it() {
        for pattern in [
            "*.db",
            "a.db",
            "x/*.db",
            "./x/a.db",
            "/x/a.db",
            "**/a.db",
            "/srv/app/x/*",
            "/data/x/*",
        ] {
            assert!(hides(pattern, "/srv/app/x/a.db"), "{pattern}");
        }
        for pattern in ["./a.db", "y/*.db", "/*.db", "app", "*.d"] {
            assert!(!hides(pattern, "/srv/app/x/a.db"), "{pattern}");
        }
    }

    #[test]
    fn a_bad_glob_is_named() {
        for pattern in ["", "!keep", "*.{a", "[x"] {
            let error = Deny::new(&Policy::new().deny(pattern)).err().unwrap();
            assert!(
                error.to_string().contains(&format!("`{pattern}`")),
                "{error}"
            );
        }
    }
}
