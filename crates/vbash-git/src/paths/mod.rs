//! Paths as git selects, ignores and shows them. Inside the work tree they are relative to its top.

mod attributes;
mod ignore;
mod pathspec;
mod wildcard;

use std::borrow::Cow;

pub use self::attributes::{Attribute, Attributes};
pub use self::ignore::Ignores;
pub use self::pathspec::Pathspec;
pub use self::wildcard::{Wildcard, matches_any};
use crate::prelude::*;

/// `path`, taken from `base` if it is relative.
pub fn absolute(base: &[u8], path: &[u8]) -> Vec<u8> {
    if path.starts_with(b"/") {
        path.to_vec()
    } else {
        path::join(base, path)
    }
}

/// Whether `path` is `folder` or lies below it. The empty folder is the top.
pub fn is_within(path: &[u8], folder: &[u8]) -> bool {
    folder.is_empty()
        || path
            .strip_prefix(folder)
            .is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
}

/// The folder that holds `path`. It is empty at the top.
pub fn parent(path: &[u8]) -> &[u8] {
    &path[..path.rfind_byte(b'/').unwrap_or(0)]
}

/// The path without `.`, `..` and spare slashes, unless it climbs above its start.
pub fn normalize(path: &[u8]) -> Option<Vec<u8>> {
    let mut names = Vec::new();
    for name in path::components(path).filter(|&name| name != b".") {
        if name == b".." {
            names.pop()?;
        } else {
            names.push(name);
        }
    }
    Some(bstr::join("/", names))
}

/// `path` as seen from the folder `prefix`, which ends in a slash.
pub fn relative<'a>(path: &'a [u8], mut prefix: &[u8]) -> Cow<'a, [u8]> {
    if prefix.is_empty() && !path.is_empty() {
        return Cow::Borrowed(path);
    }
    let mut climb = Vec::new();
    while !path.starts_with(prefix) {
        prefix = &prefix[..prefix[..prefix.len() - 1]
            .rfind_byte(b'/')
            .map_or(0, |slash| slash + 1)];
        climb.extend_from_slice(b"../");
    }
    match &path[prefix.len()..] {
        [] if climb.is_empty() => Cow::Borrowed(b"./"),
        rest if climb.is_empty() => Cow::Borrowed(rest),
        rest => Cow::Owned(bytes![climb, rest]),
    }
}

/// How names are written.
#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    /// As they are, for `-z`.
    Never,
    /// In C's quotes if they hold control characters, quotes or backslashes.
    Special,
    /// The same, also for bytes beyond ASCII.
    NonAscii,
}

impl Quoting {
    pub fn of(config: &crate::config::Config, is_nul_terminated: bool) -> Result<Self> {
        Ok(match config.flag("core.quotepath")? {
            _ if is_nul_terminated => Self::Never,
            Some(false) => Self::Special,
            _ => Self::NonAscii,
        })
    }

    pub fn apply(self, name: &[u8]) -> Cow<'_, [u8]> {
        let needs_escape = |byte: u8| {
            byte.is_ascii_control()
                || matches!(byte, b'"' | b'\\')
                || byte > 127 && self == Self::NonAscii
        };
        // Without an early end, many bytes are tested at once.
        let is_special =
            |byte: u8| !(b' '..=b'~').contains(&byte) | (byte == b'"') | (byte == b'\\');
        let is_unusual = name
            .iter()
            .fold(false, |found, &byte| found | is_special(byte));
        if self == Self::Never || !is_unusual || !name.iter().any(|&byte| needs_escape(byte)) {
            return Cow::Borrowed(name);
        }
        let mut quoted = vec![b'"'];
        for &byte in name {
            match byte {
                7..=13 => quoted.extend([b'\\', b"abtnvfr"[usize::from(byte - 7)]]),
                b'"' | b'\\' => quoted.extend([b'\\', byte]),
                _ if needs_escape(byte) => quoted.extend(format!("\\{byte:03o}").bytes()),
                _ => quoted.push(byte),
            }
        }
        quoted.push(b'"');
        Cow::Owned(quoted)
    }

    /// What ends a record.
    pub fn terminator(self) -> &'static [u8] {
        if self == Self::Never { b"\0" } else { b"\n" }
    }

    /// `path` as seen from `prefix`, quoted.
    pub fn relative(self, path: &[u8], prefix: &[u8]) -> Vec<u8> {
        self.apply(&relative(path, prefix)).into_owned()
    }
}

impl Repo<'_> {
    /// The path in the work tree that the user means by `typed`.
    pub fn resolve_path(&self, typed: &[u8]) -> Result<Vec<u8>> {
        let top = self.work_tree.as_deref().unwrap_or(&self.git_dir);
        let inside = |path: &[u8]| {
            let (path, top) = (normalize(path)?, normalize(top)?);
            is_within(&path, &top).then(|| path[top.len()..].trim_start_with(|c| c == '/').to_vec())
        };
        let mut found = if typed.starts_with(b"/") {
            inside(typed)
        } else {
            normalize(&bytes![self.prefix, typed])
        };
        if found.is_none() && typed.starts_with(b"/") {
            // The way to the work tree may lead through a link.
            found = self
                .cx
                .canonicalize(typed)
                .optional()?
                .and_then(|real| inside(&real));
        }
        found.ok_or_else(|| {
            fatal!(
                "'{}' is outside repository at '{}'",
                typed.as_bstr(),
                top.as_bstr()
            )
        })
    }
}
