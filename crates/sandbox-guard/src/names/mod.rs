//! What a path's names alone tell. Each function here takes names that are
//! [folded](fold).

mod host_run;
mod secret;

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

pub(crate) use self::host_run::rule;
pub use self::host_run::{may_be_protected, starts_rule};
pub use self::secret::KeyTest;
pub(crate) use self::secret::{may_mark_secrets, secrecy};

/// The file of a Python runtime. It is protected by this name too, since a sandbox need not know
/// where another program keeps one.
pub const PYTHON_RUNTIME: &str = "python.runtime";

/// What is set aside gets this in its name, and then a number.
pub const SET_ASIDE_MARK: &str = ".untrusted-";

/// A name as a filesystem that ignores case may take it. Linux has such
/// filesystems too, and a project moves between machines.
pub fn fold(name: &OsStr) -> Cow<'_, str> {
    let name = name.to_string_lossy();
    if name.is_ascii() && !name.ends_with(['.', ' ']) {
        if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
            return Cow::Owned(name.to_ascii_lowercase());
        }
        return name;
    }
    // Upper case first, which makes an `s` of the long one.
    let folded = name
        .replace(is_ignored_on_macos, "")
        .to_uppercase()
        .to_lowercase();
    // Windows drops these.
    Cow::Owned(folded.trim_end_matches(['.', ' ']).to_owned())
}

fn is_ignored_on_macos(letter: char) -> bool {
    matches!(
        letter,
        '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}'
    )
}

/// A path with each of its names folded.
pub(crate) fn fold_path(path: &Path) -> PathBuf {
    let mut folded = PathBuf::with_capacity(path.as_os_str().len());
    for name in path {
        folded.push(&*fold(name));
    }
    folded
}

/// Whether it is `.git`, or the short name that Windows gives that.
pub fn is_dot_git(name: &str) -> bool {
    matches!(name, ".git" | "git~1")
}

/// Whether a package manager fills a folder of this name. Packages ship their
/// own `.env`, `.npmrc` and `.github`, which are neither secret nor ever run.
///
/// Only the name counts, since a command could plant any mark in a folder.
pub fn is_dependency_folder(name: &str) -> bool {
    matches!(
        name,
        "node_modules"
            | "bower_components"
            | ".pnpm-store"
            | ".venv"
            | "venv"
            | ".tox"
            | ".nox"
            | "site-packages"
            | "vendor"
    )
}

/// Whether any name of a relative path, not yet folded, is a dependency folder's.
pub fn is_in_dependencies(relative: &Path) -> bool {
    relative
        .iter()
        .any(|name| is_dependency_folder(&fold(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_spellings_fold_to_one() {
        for name in [".VSCode", ".v\u{17f}code", ".vs\u{200c}code", ".vscode. "] {
            assert_eq!(fold(name.as_ref()), ".vscode", "{name}");
        }
    }
}
