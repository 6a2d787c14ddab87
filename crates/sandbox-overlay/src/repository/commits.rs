//! The commits that commands made.
//!
//! Those are the loose objects that only the upper folder has. Once `git gc` has packed them, the
//! overlay's log of `HEAD` tells of them instead.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use flate2::read::ZlibDecoder;

use super::view::View;
use crate::change;
use crate::patch::visible;
use crate::review::Review;
use crate::ties::main_of;

const MOST_COMMITS: usize = 1000;
const MOST_COMMIT_BYTES: u64 = 64 << 10;
const LONGEST_SUBJECT: usize = 200;

/// A commit that a command made. It is displayed as one line that is safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Commit {
    /// In hexadecimal.
    pub id: String,
    /// The first line of its message, up to 200 characters. A command wrote it.
    pub subject: String,
}

impl fmt::Display for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", short(&self.id), visible(&self.subject))
    }
}

#[derive(Clone)]
struct Described {
    parents: Vec<String>,
    subject: String,
}

/// One repository's commits.
pub(super) struct History<'a> {
    review: &'a Review,
    objects: PathBuf,
    /// Commits that the host is known to have.
    known: HashSet<String>,
    /// Those of the overlay's log, if it has packs of its own.
    logged: Option<HashMap<String, Described>>,
}

impl<'a> History<'a> {
    pub fn new(review: &'a Review, folder: &Path) -> Self {
        let objects = main_of(folder).unwrap_or(folder).join("objects");
        let log = folder.join("logs/HEAD");
        let hosts_log = View::Host(&review.sides).read(&log).unwrap_or_default();
        let known = hosts_log
            .lines()
            .filter_map(|line| line.split_str(" ").nth(1));
        let packs = &review.changes[change::range(&review.changes, &objects.join("pack"))];
        let has_packs = packs
            .iter()
            .any(|pack| pack.new.is_some() && !pack.is_folder());
        let logged = has_packs.then(|| {
            let log = View::Overlay(&review.sides).read(&log).unwrap_or_default();
            log.lines().filter_map(logged_commit).collect()
        });
        Self {
            review,
            objects,
            known: known.map(|id| id.to_str_lossy().into()).collect(),
            logged,
        }
    }

    pub fn add_known(&mut self, ids: impl Iterator<Item = String>) {
        self.known.extend(ids);
    }

    /// Those that lead to `tip`, and whether there may be more.
    pub fn new_commits(&self, tip: &str) -> (Vec<Commit>, bool) {
        let mut commits = Vec::new();
        let mut may_have_more = false;
        let mut met = HashSet::new();
        let mut pending = VecDeque::from([tip.to_owned()]);
        while let Some(id) = pending.pop_front() {
            let path = self.objects.join(&id[..2]).join(&id[2..]);
            let is_on_host = self.known.contains(&id) || View::Host(&self.review.sides).has(&path);
            if is_on_host || !met.insert(id.clone()) {
                continue;
            }
            if commits.len() == MOST_COMMITS {
                return (commits, true);
            }
            let logged = || self.logged.as_ref()?.get(&id).cloned();
            let Some(Described { parents, subject }) = self.loose(&path).or_else(logged) else {
                may_have_more |= self.logged.is_some();
                continue;
            };
            pending.extend(parents);
            commits.push(Commit { id, subject });
        }
        (commits, may_have_more)
    }

    fn loose(&self, path: &Path) -> Option<Described> {
        let file = self.review.sides.upper.file(path).ok()?;
        let mut object = Vec::new();
        let mut start = ZlibDecoder::new(file.take(2 * MOST_COMMIT_BYTES)).take(MOST_COMMIT_BYTES);
        start.read_to_end(&mut object).ok()?;
        let (_, body) = object.strip_prefix(b"commit ")?.split_once_str("\0")?;
        let (headers, message) = body.split_once_str("\n\n").unwrap_or((body, b""));
        let parents = headers
            .lines()
            .filter_map(|line| line.strip_prefix(b"parent "));
        Some(Described {
            parents: parents.filter_map(as_id).collect(),
            subject: subject(message),
        })
    }
}

/// A line is `OLD NEW WHO WHEN<tab>commit: SUBJECT`.
fn logged_commit(line: &[u8]) -> Option<(String, Described)> {
    let (ids, message) = line.split_once_str("\t")?;
    let mut ids = ids.split_str(" ").map(as_id);
    let old = ids.next()??;
    let new = ids.next()??;
    let (action, message) = message.split_once_str(": ")?;
    let parents = match action {
        b"commit" => vec![old],
        b"commit (initial)" => Vec::new(),
        _ => return None,
    };
    let subject = subject(message);
    Some((new, Described { parents, subject }))
}

fn subject(message: &[u8]) -> String {
    let line = message.trim_ascii().lines().next().unwrap_or_default();
    line.chars().take(LONGEST_SUBJECT).collect()
}

pub(super) fn is_id(text: &[u8]) -> bool {
    matches!(text.len(), 40 | 64) && text.iter().all(u8::is_ascii_hexdigit)
}

fn as_id(text: &[u8]) -> Option<String> {
    is_id(text).then(|| text.to_str_lossy().into())
}

pub(super) fn short(id: &str) -> &str {
    id.get(..7).unwrap_or(id)
}
