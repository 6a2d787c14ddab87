//! The unix sockets that host processes listen on. A read-only mount does not stop a `connect`.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use sandbox_core::{Denial, Policy};
use sandbox_guard::home;

use crate::{Layout, Node};

/// How many columns of `/proc/net/unix` come before the name.
const COLUMNS_BEFORE_NAME: usize = 7;

/// Parts of the paths of agents that hold keys, of the desktop, and of services that the C library
/// tries in passing.
const NEVER_OFFERED: &[&str] = &[
    "agent", "/gnupg", "/keyring", "/ssh", "/bus", "dbus", "wayland", ".x11-", "/tmux", "nscd",
    "/systemd", "/sss", "/avahi", "/dev/log",
];

/// The canonical paths of the sockets that are bound on the host. A name that was bound relative
/// to its server's folder is looked for in the likely ones that `layout` shows.
pub fn bound_on_host(layout: &Layout) -> BTreeSet<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let names: BTreeSet<&Path> = table
        .split(|&byte| byte == b'\n')
        .skip(1)
        .filter_map(name_in)
        .collect();
    let (absolute, relative): (Vec<&Path>, Vec<&Path>) =
        names.into_iter().partition(|name| name.is_absolute());
    let mut candidates: Vec<PathBuf> = absolute.into_iter().map(Path::to_owned).collect();
    if !relative.is_empty() {
        for folder in likely_folders(layout) {
            candidates.extend(relative.iter().map(|name| folder.join(name)));
        }
    }
    candidates.retain(|path| {
        path.symlink_metadata()
            .is_ok_and(|found| found.file_type().is_socket())
    });
    candidates
        .iter()
        .filter_map(|path| path.canonicalize().ok())
        .collect()
}

/// Whether denials may name the host's servers. A command could map the host by them, so it takes
/// a sandbox that works for the host's user, as one with that user's git settings does.
pub fn are_named_for(policy: &Policy) -> bool {
    policy.uses_git_settings()
}

/// The denial for a connection that did not reach the host's `path`, if a server listens there
/// that the user may want to grant.
pub fn denial_for(path: &Path) -> Option<Denial> {
    let path = path.canonicalize().ok()?;
    let is_socket = path.metadata().ok()?.file_type().is_socket();
    let text = path.to_string_lossy().to_ascii_lowercase();
    let is_private = home::credentials().iter().any(|it| path.starts_with(it));
    let is_left_out = is_private || NEVER_OFFERED.iter().any(|part| text.contains(part));
    (is_socket && !is_left_out).then_some(Denial::Socket { path })
}

/// The granted folders, and those within them in which a process is at work.
fn likely_folders(layout: &Layout) -> BTreeSet<PathBuf> {
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut folders: BTreeSet<PathBuf> = processes
        .filter_map(|process| process.path().join("cwd").read_link().ok())
        .collect();
    folders.retain(|folder| !layout.guest_paths(folder).is_empty());
    for (_, entry) in layout
        .entries()
        .filter(|(_, entry)| !entry.reason.is_restriction())
    {
        if let Node::Bind { source, .. } = &entry.node {
            folders.insert(source.clone());
        }
    }
    folders
}

/// A name may hold spaces. An abstract one starts with `@`, and is no file.
fn name_in(line: &[u8]) -> Option<&Path> {
    let mut rest = line;
    for _ in 0..COLUMNS_BEFORE_NAME {
        rest = rest.trim_ascii_start();
        rest = &rest[rest.iter().position(|&byte| byte == b' ')? + 1..];
    }
    (!rest.starts_with(b"@")).then(|| Path::new(OsStr::from_bytes(rest)))
}

/// A stale socket is left alone, so that a server can replace it. A datagram's `connect` reaches no listener.
pub(super) fn is_live(socket: &Path) -> bool {
    // An address holds only a short path.
    let Ok(handle) = rustix::fs::open(socket, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()) else {
        return false;
    };
    let address = format!("/proc/self/fd/{}", handle.as_raw_fd());
    let probe = UnixDatagram::unbound().and_then(|probe| probe.connect(address));
    !probe.is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_the_rest_of_its_line() {
        let start = "0000000000000000: 00000002 00000000 00010000 0001 01  1234";
        let name = |end: &str| name_in(format!("{start}{end}").as_bytes()).map(Path::to_owned);
        assert_eq!(
            name(" /run/my tools/a.sock"),
            Some("/run/my tools/a.sock".into())
        );
        assert_eq!(name(" @abstract"), None);
        assert_eq!(name(""), None);
    }
}
