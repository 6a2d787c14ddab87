//! Guest paths as text. Nothing here looks at the filesystem.

use bstr::ByteSlice;

/// `dir/name`, with no doubled slash. An empty `dir` gives `name`.
pub fn join(dir: &[u8], name: &[u8]) -> Vec<u8> {
    let separator: &[u8] = if dir.is_empty() || dir.ends_with(b"/") {
        b""
    } else {
        b"/"
    };
    [dir, separator, name].concat()
}

/// The path without its trailing slashes. The root stays `/`.
pub fn trim_slashes(path: &[u8]) -> &[u8] {
    match path.rfind_not_byteset("/") {
        Some(last) => &path[..=last],
        None if path.is_empty() => path,
        None => &path[..1],
    }
}

/// The last name, as `basename` gives it.
pub fn base_name(path: &[u8]) -> &[u8] {
    let path = trim_slashes(path);
    match path.rsplit_once_str("/") {
        Some((_, name)) if !name.is_empty() => name,
        // A single name, or the root.
        _ => path,
    }
}

/// What comes before the last name, as `dirname` gives it.
pub fn dir_name(path: &[u8]) -> &[u8] {
    let path = trim_slashes(path);
    match path.rfind_byte(b'/') {
        Some(slash) => trim_slashes(&path[..=slash]),
        None => b".",
    }
}

/// The names between the slashes.
pub fn components(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/')
        .filter(|name| !name.is_empty())
}
