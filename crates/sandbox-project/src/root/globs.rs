//! Whether a workspace's list of members names a folder.

use std::path::{Component, Path, PathBuf};

use globset::GlobBuilder;

/// Whether `glob` matches the folder at the relative `path`.
pub(super) fn matches(glob: &str, path: &Path) -> bool {
    let glob = without_dots(glob.as_ref());
    let is_literal = |name: &&std::ffi::OsStr| {
        let mut letters = name.as_encoded_bytes().iter();
        !letters.any(|letter| b"*?[{".contains(letter))
    };
    // Compiling a glob is slow, and its start settles most cases.
    let start: PathBuf = glob.iter().take_while(is_literal).collect();
    if start == glob || !path.starts_with(&start) {
        return path == glob;
    }
    // The tools look for a manifest in the folder, so `a/**` takes `a` too.
    let glob = glob.join("manifest");
    let compiled = GlobBuilder::new(&glob.to_string_lossy())
        .literal_separator(true)
        .build();
    compiled.is_ok_and(|glob| glob.compile_matcher().is_match(path.join("manifest")))
}

/// The same for JavaScript's tools, whose wildcards pass over hidden folders.
pub(super) fn matches_in_javascript(glob: &str, path: &Path) -> bool {
    let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
    let names_hidden = without_dots(glob.as_ref()).iter().any(is_hidden);
    (names_hidden || !path.iter().any(is_hidden)) && matches(glob.trim_start_matches('/'), path)
}

/// `path` without `.`, and without the `..` that its own names cancel.
pub(super) fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for step in path.components() {
        match step {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            _ => plain.push(step),
        }
    }
    plain
}
