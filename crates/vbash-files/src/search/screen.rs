//! Reading the files of a tree on all cores, to pass over those in which no line matches.
//!
//! Only the process prints. It gets the files back in the order of the walk, and searches the rest.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use memchr::{memchr, memrchr};
use vbash_kernel::{Crew, LoadedFile, PlainFile, SharedFile, Ticket};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::Regex;
use vbash_toolkit::walk::Walk;

use super::helpers::{Helpers, READ_SIZE, Recipe, Searcher};
use super::lines::{Selection, replace_nuls};
use super::parts::MIN_FILE_SIZE;

const BATCH_LEN: usize = 32;
/// Each keeps a descriptor open.
const FOLDERS_PER_BATCH: usize = 3;
/// The most content that a batch hands back.
const BATCH_BYTES: usize = 512 << 10;

/// What is known of a file before the process searches it.
pub(super) enum Screened {
    /// No line of it matches.
    NoMatch,
    Loaded(LoadedFile),
    /// It must be opened by its name.
    Unread,
}

/// Which files the process wants to see.
struct Rules {
    recipe: Arc<Recipe>,
    /// Whether it has no use for the content of a file without a match.
    drops_mismatches: bool,
    /// The file that it prints to, which it must know if the tree holds it.
    output: Option<Metadata>,
}

/// The files that the walk has met, and the process has not yet searched.
pub(super) struct Queue {
    helpers: Rc<Helpers>,
    rules: Arc<Rules>,
    /// Of all of them, the oldest first.
    names: VecDeque<(Vec<u8>, Lease)>,
    /// The oldest files are screened, the next ones are with the crew, and the newest are collected for a batch.
    screened: std::vec::IntoIter<Screened>,
    _screened_lease: Lease,
    batches: VecDeque<(Ticket<Vec<Screened>>, Lease)>,
    collected: Vec<PlainFile>,
    collected_folders: usize,
}

impl Queue {
    pub(super) fn new(helpers: Rc<Helpers>, drops_mismatches: bool, out: &Output) -> Self {
        let rules = Rules {
            recipe: helpers.recipe.clone(),
            drops_mismatches,
            output: out.file().and_then(|file| file.metadata().ok()),
        };
        Self {
            helpers,
            rules: Arc::new(rules),
            names: VecDeque::new(),
            screened: Vec::new().into_iter(),
            _screened_lease: Lease::default(),
            batches: VecDeque::new(),
            collected: Vec::new(),
            collected_folders: 0,
        }
    }

    /// Adds the walk's file, unless the process must open it itself. All earlier files then come first.
    pub(super) fn push(&mut self, name: &[u8], walk: &Walk) -> Result<bool> {
        if self.helpers.crew.worker_count() == 0 {
            return Ok(false);
        }
        let Some(file) = walk.plain_file() else {
            return Ok(false);
        };
        let is_new_folder = !self
            .collected
            .last()
            .is_some_and(|last| last.is_beside(&file));
        if is_new_folder && self.collected_folders == FOLDERS_PER_BATCH {
            self.submit();
        }
        self.collected_folders += usize::from(is_new_folder);
        self.names
            .push_back((name.to_vec(), Lease::new(name.len())?));
        self.collected.push(file);
        if self.collected.len() == BATCH_LEN {
            self.submit();
        }
        Ok(true)
    }

    fn submit(&mut self) {
        let files = std::mem::take(&mut self.collected);
        self.collected_folders = 0;
        let lease = Crew::spare_memory(BATCH_BYTES).unwrap_or_default();
        let mut room = lease.bytes();
        let rules = self.rules.clone();
        let ticket = self.helpers.crew.submit(move |scratch| {
            let searcher = rules.recipe.searcher(scratch);
            let screen_one = |file: &PlainFile| {
                screen(file, &rules, searcher, &mut room).unwrap_or(Screened::Unread)
            };
            files.iter().map(screen_one).collect()
        });
        self.batches.push_back((ticket, lease));
    }

    /// The oldest file. Unless the queue `drains`, that is only once the workers have enough to do.
    pub(super) fn pop(&mut self, drains: bool) -> Result<Option<(Vec<u8>, Screened)>> {
        if drains && !self.collected.is_empty() {
            self.submit();
        }
        let is_due = drains || self.batches.len() > self.helpers.window();
        if self.screened.len() == 0
            && is_due
            && let Some((ticket, lease)) = self.batches.pop_front()
        {
            self.screened = self.helpers.crew.finish(ticket)?.into_iter();
            self._screened_lease = lease;
        }
        let Some(screened) = self.screened.next() else {
            return Ok(None);
        };
        Ok(self.names.pop_front().map(|(name, _)| (name, screened)))
    }
}

/// After `None`, the process reads the file, and reports whatever fails.
fn screen(
    file: &PlainFile,
    rules: &Rules,
    searcher: &mut Searcher,
    room: &mut usize,
) -> Option<Screened> {
    tick().ok()?;
    let Searcher { regex, buffer } = searcher;
    let regex = if rules.drops_mismatches {
        regex.as_deref()
    } else {
        None
    };
    let selection = &rules.recipe.selection;
    buffer.resize(READ_SIZE, 0).ok()?;
    let file = file.open()?;
    if let Some(output) = &rules.output
        && output.is_same_file(file.metadata())
    {
        return None;
    }
    if file.metadata().size >= READ_SIZE as u64 {
        let has_match = large_file_has_match(&file, regex?, selection, buffer)?;
        return (!has_match).then_some(Screened::NoMatch);
    }

    let len = file.read_whole(buffer)?.len();
    let text = &mut buffer[..len];
    if let Some(regex) = regex
        && !may_be_encoded(text)
    {
        let is_binary = selection.detects_binary && memchr(0, text).is_some();
        if is_binary {
            replace_nuls(text, selection.terminator);
        }
        let found = regex.find_line(text, 0, selection.terminator).ok()?;
        if found.is_none() {
            return Some(Screened::NoMatch);
        }
        if is_binary {
            return None;
        }
    }
    *room = room.checked_sub(len)?;
    Some(Screened::Loaded(file.into_loaded(text.to_vec())))
}

/// `None` for a file that is binary, has a very long line, or is large enough to be searched in parts.
fn large_file_has_match(
    file: &SharedFile,
    regex: &Regex,
    selection: &Selection,
    buffer: &mut [u8],
) -> Option<bool> {
    let size = file.metadata().size;
    let mut offset = 0;
    while offset < size && size < MIN_FILE_SIZE {
        let count = file.read_at(buffer, offset).ok()?;
        let text = &buffer[..count];
        if offset == 0 && may_be_encoded(text)
            || selection.detects_binary && memchr(0, text).is_some()
        {
            return None;
        }
        let is_last = offset + count as u64 == size;
        let len = if is_last {
            count
        } else {
            memrchr(selection.terminator, text)? + 1
        };
        let found = regex
            .find_line(&text[..len], 0, selection.terminator)
            .ok()?;
        if found.is_some() || is_last {
            return Some(found.is_some());
        }
        offset += len as u64;
    }
    None
}

/// Whether it may begin with a byte order mark, for which `rg` decodes it.
fn may_be_encoded(text: &[u8]) -> bool {
    matches!(text, [0xef | 0xfe | 0xff, ..])
}
