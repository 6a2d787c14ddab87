//! Searches a granted folder, at every depth, for what needs protecting.

use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustix::fs::{Mode, OFlags};

/// The words that mark a `.env.*` file as a template.
const TEMPLATE_WORDS: [&str; 8] = [
    "defaults", "dist", "example", "examples", "sample", "schema", "template", "tpl",
];

/// Fewer folders than this are read sooner than threads are started.
const WORTH_THREADS: usize = 64;

/// In the order in which they are dealt with: what is hidden comes before what is frozen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Finding {
    SecretFile,
    LiveSocket,
    /// A command could have locked the folder to keep its secrets from this search, and unlock it later.
    Unsearchable,
    Repository,
}

#[derive(Default)]
struct Listing {
    findings: Vec<(Finding, PathBuf)>,
    folders: Vec<PathBuf>,
}

/// No folder is skipped, since a command could move a secret's folder into it for the next call.
pub(super) fn search(root: &Path) -> Vec<(Finding, PathBuf)> {
    let (mut findings, mut level) = (Vec::new(), vec![root.to_owned()]);
    while !level.is_empty() {
        let listings: Vec<Listing> = match level.len() {
            ..WORTH_THREADS => level.drain(..).map(list).collect(),
            _ => level.par_drain(..).map(list).collect(),
        };
        for listing in listings {
            findings.extend(listing.findings);
            level.extend(listing.folders);
        }
    }
    findings
}

fn list(folder: PathBuf) -> Listing {
    match try_list(&folder) {
        Ok(listing) => listing,
        Err(error) if error.kind() == ErrorKind::NotFound => Listing::default(),
        Err(_) => Listing {
            findings: vec![(Finding::Unsearchable, folder)],
            folders: Vec::new(),
        },
    }
}

fn try_list(folder: &Path) -> std::io::Result<Listing> {
    let mut listing = Listing::default();
    // The dot needs the right to enter the folder, as mounting a mask in it will.
    for entry in fs::read_dir(folder.join("."))? {
        let entry = entry?;
        let (name, kind) = (entry.file_name(), entry.file_type()?);
        if name == ".git" {
            listing
                .findings
                .push((Finding::Repository, folder.join(&name)));
        }
        if kind.is_dir() {
            listing.folders.push(folder.join(name));
        } else if is_secret_file(&name) {
            fs::symlink_metadata(folder.join(&name))?;
            listing
                .findings
                .push((Finding::SecretFile, folder.join(name)));
        } else if kind.is_socket() && is_live(&entry.path()) {
            listing
                .findings
                .push((Finding::LiveSocket, folder.join(name)));
        }
    }
    Ok(listing)
}

fn is_secret_file(name: &OsStr) -> bool {
    let Some((start, rest)) = name.as_bytes().split_at_checked(".env".len()) else {
        return false;
    };
    let is_template = |word: &[u8]| {
        TEMPLATE_WORDS
            .iter()
            .any(|template| word.eq_ignore_ascii_case(template.as_bytes()))
    };
    start.eq_ignore_ascii_case(b".env")
        && matches!(rest.first(), None | Some(b'.' | b'-' | b'_' | b'~'))
        && !rest
            .split(|byte| !byte.is_ascii_alphabetic())
            .any(is_template)
}

/// A stale socket is left alone, so that a server can replace it. A datagram's `connect` reaches no listener.
fn is_live(socket: &Path) -> bool {
    // An address holds only a short path.
    let Ok(handle) = rustix::fs::open(socket, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()) else {
        return false;
    };
    let probe = UnixDatagram::unbound()
        .and_then(|probe| probe.connect(format!("/proc/self/fd/{}", handle.as_raw_fd())));
    !probe.is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn templates_are_not_secret() {
        for name in [
            ".env",
            ".ENV",
            ".env.local",
            ".env.production.local",
            ".env-test",
            ".env~",
        ] {
            assert!(is_secret_file(name.as_ref()), "{name}");
        }
        for name in [
            ".env.example",
            ".env.local.Sample",
            ".env-template",
            ".environment",
            "env",
            "a.env.rs",
        ] {
            assert!(!is_secret_file(name.as_ref()), "{name}");
        }
    }
}
