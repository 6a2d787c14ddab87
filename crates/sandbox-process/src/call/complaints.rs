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
/// How the names of servers' sockets look, and how clients say that they reached none.
const SOCKET_NAMES: [&[u8]; 2] = [b".sock", b".s.PGSQL."];
const SOCKET_FAILURES: [&[u8]; 4] = [b"o such file", b"ENOENT", b"onnect", b"dial unix"];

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
    /// Whether it tells of a unix socket that could not be reached.
    pub(crate) is_of_socket: bool,
}

impl Complaint {
    /// The one that a line of an error message makes, if any.
    pub(crate) fn in_line(line: &[u8]) -> Option<Self> {
        let has = |words: &[u8]| memmem::find(line, words).is_some();
        let is_busy = has(BUSY);
        let lacks_repository = line.starts_with(NO_REPOSITORY);
        let is_of_socket =
            SOCKET_NAMES.into_iter().any(has) && SOCKET_FAILURES.into_iter().any(has);
        let is_complaint = is_busy || lacks_repository || is_of_socket || has(READ_ONLY);
        if !is_complaint {
            return None;
        }
        let line = String::from_utf8_lossy(line);
        let paths = if is_of_socket {
            absolute_paths(&line)
        } else {
            possible_paths(&line)
        };
        Some(Self {
            paths,
            is_busy,
            lacks_repository,
            is_of_socket,
        })
    }
}

#[derive(Default)]
pub(super) struct Complaints {
    line: Vec<u8>,
    found: Vec<Complaint>,
    count: usize,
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
        if self.count < MOST_COMPLAINTS
            && let Some(complaint) = Complaint::in_line(&self.line)
        {
            self.count += 1;
            self.found.push(complaint);
        }
        self.line.clear();
    }

    /// Those that were found since this was last asked.
    pub(super) fn take(&mut self) -> Vec<Complaint> {
        std::mem::take(&mut self.found)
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

/// A socket is named in passing, as in `at unix:///run/docker.sock. Is it running?`.
fn absolute_paths(line: &str) -> Vec<String> {
    let words = line.split(|letter: char| letter.is_whitespace() || "'\"`:,;()".contains(letter));
    let paths = words.filter(|word| word.starts_with('/'));
    paths
        .map(|path| path.trim_end_matches('.').into())
        .collect()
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
