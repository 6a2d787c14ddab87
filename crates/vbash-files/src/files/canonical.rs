//! Absolute paths free of `.`, `..` and symbolic links, also for files that do not exist.

use vbash_toolkit::framework::prelude::*;

/// Links that one path may pass through. The kernel allows fewer, but these tools are used to untangle such paths.
const MAX_LINKS: usize = 1024;

/// How much of a path has to exist.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Existence {
    All,
    #[default]
    AllButLast,
    Nothing,
}

pub(super) fn canonicalize(
    cx: &Process,
    name: &[u8],
    existence: Existence,
    follows_links: bool,
) -> Result<Vec<u8>> {
    let mut resolved = if name.first().ok_or(Errno::NotFound)? == &b'/' {
        b"/".to_vec()
    } else {
        cx.canonicalize(b".")?
    };
    let mut pending = Buffer::new();
    push_reversed(&mut pending, name)?;
    let mut links = 0;
    while let Some(component) = pop_component(&mut pending) {
        tick_bytes(resolved.len() + 64)?;
        if component == b"." || component == b".." {
            resolved.truncate(if component == b"." {
                resolved.len()
            } else {
                path::dir_name(&resolved).len()
            });
            continue;
        }
        let candidate = path::join(&resolved, &component);
        let is_last = pending.iter().all(|&byte| byte == b'/');
        let errno = match if follows_links {
            cx.lstat(&candidate)
        } else {
            cx.stat(&candidate)
        } {
            Ok(found) if found.is_symlink() && links < MAX_LINKS => {
                let target = cx.read_link(&candidate)?;
                resolved.truncate(if target.starts_with(b"/") {
                    1
                } else {
                    resolved.len()
                });
                push_reversed(&mut pending, &target)?;
                links += 1;
                continue;
            }
            Ok(found) if found.is_symlink() => Some(Errno::SymlinkLoop),
            Ok(found) => (!found.is_dir() && !pending.is_empty()).then_some(Errno::NotDirectory),
            Err(Error::Os(errno)) => Some(errno),
            Err(error) => return Err(error),
        };
        match (errno, existence) {
            (None, _) | (_, Existence::Nothing) => {}
            (Some(Errno::NotFound), Existence::AllButLast)
                if is_last || !follows_links && !starts_with_dots(&pending) => {}
            (Some(errno), _) => return Err(errno.into()),
        }
        resolved = candidate;
    }
    Ok(resolved)
}

/// What is left to resolve is kept backwards, so that a link's target can be put in front of it.
fn push_reversed(pending: &mut Buffer, text: &[u8]) -> Result<()> {
    let start = pending.len();
    pending.extend_from_slice(text)?;
    pending[start..].reverse();
    Ok(())
}

/// Whether the next name is `.` or `..`, which only a directory that exists has.
fn starts_with_dots(pending: &[u8]) -> bool {
    matches!(path::components(pending).next_back(), Some(b"." | b".."))
}

fn pop_component(pending: &mut Buffer) -> Option<Vec<u8>> {
    pending.truncate(pending.rfind_not_byteset("/")? + 1);
    let start = pending.rfind_byte(b'/').map_or(0, |slash| slash + 1);
    Some(pending.drain(start..).rev().collect())
}

/// The way from `directory` to `target`, both canonical.
pub(super) fn relative_path(target: &[u8], directory: &[u8]) -> Vec<u8> {
    let shared = path::components(target)
        .zip(path::components(directory))
        .take_while(|(a, b)| a == b)
        .count();
    let up = path::components(directory).skip(shared).map(|_| &b".."[..]);
    let way = bstr::join("/", up.chain(path::components(target).skip(shared)));
    if way.is_empty() { b".".to_vec() } else { way }
}

/// Whether `target` is `directory` or lies below it, both being canonical.
pub(super) fn is_within(target: &[u8], directory: &[u8]) -> bool {
    directory == b"/" || matches!(target.strip_prefix(directory), Some([] | [b'/', ..]))
}
