//! Searching a large host file in parts, on all cores.
//!
//! A worker reads a part and finds its matching lines. The process goes through the parts in order, as if it had read
//! them itself. At the first part that is unusual, it reads on alone.

use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use memchr::memchr;
use vbash_kernel::{Crew, SharedFile, Ticket};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::Regex;

use super::helpers::{Helpers, READ_SIZE};
use super::lines::{Flow, Line, Selection, Sink};

/// A smaller file is not worth the threads.
pub(super) const MIN_FILE_SIZE: u64 = 2 << 20;
/// How far a part's last line, and the context of its first, may reach beyond it.
const MARGIN: usize = 32 << 10;
/// Most lines end this soon after their part.
const USUAL_MARGIN: usize = 1 << 10;
/// Any further matches of a part are left for the process to find.
const MAX_MATCHES: usize = 16 << 10;
const BUFFER_SIZE: usize = READ_SIZE + 2 * MARGIN;
const PART_BYTES: usize = BUFFER_SIZE + MAX_MATCHES * size_of::<Range<usize>>();

/// The lines that begin within [`READ_SIZE`] bytes of the file.
#[derive(Default)]
pub(super) struct Part {
    buffer: Vec<u8>,
    /// Where the buffer begins in the file.
    offset: u64,
    /// These are positions in the buffer.
    lines: Range<usize>,
    matches: Vec<Range<usize>>,
    searched_end: usize,
}

/// The rest of a file.
pub(super) struct Parts {
    helpers: Rc<Helpers>,
    file: Arc<SharedFile>,
    /// Where the first part begins that has not been submitted.
    next_offset: u64,
    pending: VecDeque<Ticket<Option<Part>>>,
    _lease: Lease,
}

impl Parts {
    /// The parts from `offset` on, where a line begins. `None` if no worker can help.
    pub(super) fn start(helpers: Rc<Helpers>, file: SharedFile, offset: u64) -> Option<Self> {
        if helpers.crew.start() == 0 {
            return None;
        }
        let window = helpers.window();
        let mut parts = Self {
            _lease: Crew::spare_memory(window * PART_BYTES)?,
            helpers,
            file: Arc::new(file),
            next_offset: offset,
            pending: VecDeque::new(),
        };
        for _ in 0..window {
            parts.reuse(Part::default());
        }
        Some(parts)
    }

    /// The next part, unless the process must read on by itself.
    pub(super) fn next(&mut self) -> Result<Option<Part>> {
        match self.pending.pop_front() {
            Some(ticket) => self.helpers.crew.finish(ticket),
            None => Ok(None),
        }
    }

    /// Has one more part read, into the memory of one that is finished.
    pub(super) fn reuse(&mut self, mut part: Part) {
        let start = self.next_offset;
        self.next_offset += READ_SIZE as u64;
        // The last part may end within a line, or grow.
        if self.next_offset >= self.file.metadata().size {
            return;
        }
        let file = self.file.clone();
        let recipe = self.helpers.recipe.clone();
        let ticket = self.helpers.crew.submit(move |scratch| {
            let regex = recipe.searcher(scratch).regex.as_deref()?;
            part.read(&file, start, &recipe.selection)?;
            part.search(regex, recipe.selection.terminator).ok()?;
            Some(part)
        });
        self.pending.push_back(ticket);
    }
}

impl Part {
    fn read(&mut self, file: &SharedFile, start: u64, selection: &Selection) -> Option<()> {
        // A line begins at `start` if the byte before it ends one.
        let wanted_before = if selection.before > 0 { MARGIN } else { 1 };
        self.offset = start.saturating_sub(wanted_before as u64);
        let first = ((start - self.offset) as usize).checked_sub(1)?;
        let last = first + READ_SIZE;
        if self.buffer.is_empty() {
            self.buffer = vec![0; BUFFER_SIZE];
        }

        let mut len = 0;
        let end = [USUAL_MARGIN, MARGIN].into_iter().find_map(|margin| {
            let room = &mut self.buffer[len..last + margin];
            len += file.read_at(room, self.offset + len as u64).ok()?;
            let line_rest = memchr(selection.terminator, self.buffer.get(last..len)?)?;
            Some(last + line_rest + 1)
        })?;
        let begin = first + memchr(selection.terminator, &self.buffer[first..end])? + 1;
        self.lines = begin..end;
        let is_binary = selection.detects_binary && memchr(0, &self.buffer[begin..end]).is_some();
        (!is_binary).then_some(())
    }

    fn search(&mut self, regex: &Regex, terminator: u8) -> Result<()> {
        let text = &self.buffer[..self.lines.end];
        self.matches.clear();
        self.searched_end = self.lines.start;
        while self.matches.len() < MAX_MATCHES {
            let Some(line) = regex.find_line(text, self.searched_end, terminator)? else {
                self.searched_end = text.len();
                break;
            };
            self.searched_end = line.end + 1;
            self.matches.push(line);
        }
        Ok(())
    }

    /// Its text from the file's `offset` on, and a sink that knows the matches there.
    ///
    /// The first `kept` bytes are context, and the part's own lines must follow. They do not if the context is longer
    /// than the margin, or the file has changed.
    pub(super) fn view<'a, S: Sink>(
        &'a self,
        offset: u64,
        kept: usize,
        sink: &'a mut S,
    ) -> Option<(&'a [u8], Replay<'a, S>)> {
        let shift = usize::try_from(offset.checked_sub(self.offset)?).ok()?;
        if shift + kept != self.lines.start {
            return None;
        }
        let replay = Replay {
            matches: &self.matches,
            searched_end: self.searched_end - shift,
            shift,
            sink,
        };
        Some((&self.buffer[shift..self.lines.end], replay))
    }
}

/// A sink whose search a worker has done.
pub(super) struct Replay<'a, S> {
    /// Those still to come. They lie `shift` further in the part's buffer than in the view.
    matches: &'a [Range<usize>],
    shift: usize,
    searched_end: usize,
    sink: &'a mut S,
}

impl<S: Sink> Sink for Replay<'_, S> {
    fn find(&mut self, buffer: &[u8], start: usize) -> Result<Option<Range<usize>>> {
        match self.matches.split_off_first() {
            Some(line) => Ok(Some(line.start - self.shift..line.end - self.shift)),
            None => self.sink.find(buffer, start.max(self.searched_end)),
        }
    }

    fn line(&mut self, line: &Line) -> Flow {
        self.sink.line(line)
    }

    fn binary(&mut self, offset: u64) -> Flow {
        self.sink.binary(offset)
    }

    fn helpers(&mut self) -> Result<Option<Rc<Helpers>>> {
        Ok(None)
    }
}
