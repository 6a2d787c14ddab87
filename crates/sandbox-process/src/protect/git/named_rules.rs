//! Shows the user's rules at the paths that git's settings name.
//!
//! A global or a repository's config wins over the sandbox's settings, and git takes a file that is
//! missing for one without rules.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use sandbox_core::Result;
use sandbox_guard::read_small;

use super::settings::Settings;
use crate::{Context, Layout, Node, Reason};

/// Tells a copy of the user's git rules from a file that somebody else has put there.
pub const COPIED_RULES_HEADING: &[u8] =
    b"# A copy of your global rules. The sandbox writes it anew.\n";

/// `folder` is where the host has the `settings`, and `home` is the sandbox's.
pub(in crate::protect) fn show_named_rules(
    settings: &Settings,
    folder: &Path,
    home: Option<&Path>,
    has_mounts: bool,
    layout: &mut Layout,
) -> Result<()> {
    let user = &settings.user;
    for (file, rules, names) in [
        ("user.excludes", &user.ignore, &user.ignore_names),
        ("user.attributes", &user.attributes, &user.attributes_names),
    ] {
        for guest in names.iter().filter_map(|name| guest_path(name, home)) {
            let around = layout.covering(&guest);
            match around.map(|(base, entry)| (base, &entry.node, entry.reason)) {
                // A mount would leave its empty mount point in a home that lasts.
                Some((base, Node::Bind { source, .. }, Reason::Private)) => {
                    let name = guest.strip_prefix(base).unwrap_or(&guest);
                    let doing = format!("copying git's rules to {}", source.join(name).display());
                    copy(source, name, rules).context(doing)?;
                }
                None | Some((_, Node::Empty | Node::Tmpfs, _))
                    if has_mounts && !rules.is_empty() =>
                {
                    layout.set(guest, Node::read_only(folder.join(file)), Reason::Private);
                }
                // The host's own file shows, or nothing can be put there.
                _ => {}
            }
        }
    }
    Ok(())
}

fn guest_path(name: &Path, home: Option<&Path>) -> Option<PathBuf> {
    match name.strip_prefix("~") {
        Ok(rest) => Some(home?.join(rest)),
        Err(_) => Some(name.into()),
    }
}

/// Commands can write to `folder`, so no link in it is followed to the outside.
fn copy(folder: &Path, name: &Path, rules: &[u8]) -> io::Result<()> {
    let path = folder.join(name);
    let content = [COPIED_RULES_HEADING, rules].concat();
    let is_wanted = match path.symlink_metadata() {
        Err(_) => !rules.is_empty(),
        Ok(found) if found.is_file() => {
            // An empty one is the mount point of an earlier grant.
            let is_ours = |old: &[u8]| old.is_empty() || old.starts_with(COPIED_RULES_HEADING);
            read_small(&path).is_some_and(|old| is_ours(&old) && old != content)
        }
        Ok(_) => false,
    };
    if !is_wanted {
        return Ok(());
    }
    let folder = Dir::open_ambient_dir(folder, ambient_authority())?;
    folder.create_dir_all(name.parent().unwrap_or(name))?;
    // The old one may be a hard link.
    let _ = folder.remove_file(name);
    folder.write(name, content)
}
