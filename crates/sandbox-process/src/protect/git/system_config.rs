//! The system's git config, without its definition of Git LFS's filter.
//!
//! Debian's package puts one there. Git prefers its `process` to our `clean` and `smudge`, and no
//! later setting can take a `process` back.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use sandbox_guard::git::may_be_shown;
use sandbox_guard::{Guards, LARGEST_INSPECTED, read_small};
use sandbox_settings::git_config::{self, Item};

use super::config_text::{ConfigText, bytes};
use crate::Layout;

/// A replacement for the file that commands see at `guest`. `None` if they are to read that itself.
pub(super) fn without_lfs(guest: &Path, layout: &Layout, guards: &Guards) -> Option<ConfigText> {
    let text = read_as_shown(guest, layout, guards)?;
    // Git tells of a bad line by its number in the real file.
    let items: Vec<Item> = git_config::items(&text).collect::<Result<_, _>>().ok()?;
    let is_lfs = |item: &Item| &*item.section == b"filter.lfs";
    if !items.iter().any(is_lfs) {
        return None;
    }
    let mut copy = ConfigText::default();
    for item in items.iter().filter(|item| !is_lfs(item)) {
        copy_item(item, guest.parent()?, &mut copy);
    }
    Some(copy)
}

/// A variable can name any file, so only one that commands can read anyway is copied.
fn read_as_shown(guest: &Path, layout: &Layout, guards: &Guards) -> Option<Vec<u8>> {
    let host = layout.host_path(guest)?;
    let real = host.canonicalize().ok()?;
    let is_shown = !layout.guest_paths(&real).is_empty() && may_be_shown(guards, &host);
    // A copy would hide a command's changes.
    if !is_shown || layout.is_writable(guest) {
        return None;
    }
    read_small(&real).filter(|text| text.len() as u64 <= LARGEST_INSPECTED)
}

/// `folder` is where the original lies.
fn copy_item(item: &Item, folder: &Path, copy: &mut ConfigText) {
    let mut parts = item.section.splitn(2, |&byte| byte == b'.');
    let section = String::from_utf8_lossy(parts.next().unwrap_or_default());
    let Some(name) = &item.name else {
        match parts.next() {
            Some(subsection) => copy.start(&section, subsection),
            None => copy.start_plain(&section),
        }
        return;
    };
    let name = String::from_utf8_lossy(name);
    let value = item.value.as_deref().unwrap_or(b"true");
    let is_include = name == "path" && matches!(&*section, "include" | "includeif");
    let is_expanded = value.starts_with(b"~") || value.starts_with(b"%(prefix)/");
    if is_include && !is_expanded {
        copy.add(&name, bytes(&folder.join(OsStr::from_bytes(value))));
    } else {
        copy.add(&name, value);
    }
}
