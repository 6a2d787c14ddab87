//! Notes where a command's error messages say that a mount refused a change.
//!
//! The kernel tells nobody else of it. What a command prints is only a hint: each path is then held
//! against the guards that are really there.

use memchr::memmem;

/// The C library's words for `EROFS` and `EBUSY`, less the first letter, whose case varies.
const READ_ONLY: &[u8] = b"ead-only file system";
const BUSY: &[u8] = b"esource busy";
/// Git's words for a folder that lies in no checkout.
const NO_REPOSITORY: &[u8] = b"fatal: not a git repository (or any";

const LONGEST_LINE: usize = 8192;
const MOST_COMPLAINTS: usize = 100;

/// One message about a refused change.
#[derive(Debug, PartialEq)]
pub(crate) struct Complaint {
    /// Each part of it that could be the path.
    pub(crate) paths: Vec<String>,
    /// Whether something could not be moved or removed, as opposed to written.
    pub(crate) is_busy: bool,
    /// Whether it is git's, which found no repository.
    pub(crate) lacks_repository: bool,
}

#[derive(Default)]
pub(super) struct Complaints {
    line: Vec<u8>,
    found: Vec<Complaint>,
}

impl Complaints {
    /// Takes the next bytes of standard error.
    pub(super) fn scan(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let room = LONGEST_LINE - self.line.len();
            self.line.extend_from_slice(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        let is_busy = memmem::find(&self.line, BUSY).is_some();
        let lacks_repository = self.line.starts_with(NO_REPOSITORY);
        let is_complaint =
            is_busy || lacks_repository || memmem::find(&self.line, READ_ONLY).is_some();
        if is_complaint && self.found.len() < MOST_COMPLAINTS {
            let paths = possible_paths(&String::from_utf8_lossy(&self.line));
            self.found.push(Complaint {
                paths,
                is_busy,
                lacks_repository,
            });
        }
        self.line.clear();
    }

    pub(super) fn finish(mut self) -> Vec<Complaint> {
        self.end_line();
        self.found
    }
}

/// Programs put a path in quotes, between colons, or last before a colon.
fn possible_paths(line: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for part in line
        .split(['\'', '"', '`', '‘', '’'])
        .flat_map(|part| part.split(": "))
    {
        let part = part.trim();
        paths.push(part.to_owned());
        paths.extend(part.rsplit_once(' ').map(|(_, last)| last.to_owned()));
    }
    paths.retain(|path| !path.is_empty());
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_is_found_as_each_tool_words_it() {
        for line in [
            "bash: line 1: my app/.npmrc: Read-only file system\n",
            "Error: EROFS: read-only file system, open 'my app/.npmrc'",
            "OSError: [Errno 30] Read-only file system: 'my app/.npmrc'\r\n",
            "rm: cannot remove ‘my app/.npmrc’: Device or resource busy\n",
        ] {
            let mut complaints = Complaints::default();
            complaints.scan(b"'other': No such file\n");
            line.as_bytes()
                .chunks(7)
                .for_each(|chunk| complaints.scan(chunk));
            let found = complaints.finish();
            assert!(
                found.len() == 1 && found[0].paths.contains(&"my app/.npmrc".into()),
                "{found:?}"
            );
        }
    }
}
