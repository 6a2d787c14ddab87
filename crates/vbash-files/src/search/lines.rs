//! Selecting the lines of an input, with their context. Whole buffers are searched, not single lines.

use std::io::SeekFrom;
use std::ops::{ControlFlow, Range};
use std::rc::Rc;

use memchr::{memchr, memrchr, memrchr2};
use vbash_toolkit::framework::prelude::*;

use super::helpers::Helpers;
use super::parts::{MIN_FILE_SIZE, Parts};

/// How much of a file is looked at before it is taken for text.
const FIRST_BLOCK: usize = 96 << 10;
/// How much of a file is searched before workers are asked to help, since many searches end early.
const SEARCHED_ALONE: u64 = 192 << 10;

/// Which lines are wanted.
#[derive(Clone, Copy)]
pub(super) struct Selection {
    pub(super) is_inverted: bool,
    pub(super) before: usize,
    pub(super) after: usize,
    /// Whether every other line is context.
    pub(super) passes_all: bool,
    pub(super) max_count: u64,
    pub(super) terminator: u8,
    pub(super) numbers_lines: bool,
    /// Whether a NUL makes the input binary. From then on, each ends a line.
    pub(super) detects_binary: bool,
    /// Whether a match may span lines, so that all of the input must be at hand.
    pub(super) is_multiline: bool,
}

impl Default for Selection {
    fn default() -> Self {
        Self {
            is_inverted: false,
            before: 0,
            after: 0,
            passes_all: false,
            max_count: u64::MAX,
            terminator: b'\n',
            numbers_lines: false,
            detects_binary: true,
            is_multiline: false,
        }
    }
}

/// A selected line or a line of context. A match that spans lines comes as one.
pub(super) struct Line<'a> {
    pub(super) buffer: &'a [u8],
    /// Its place in `buffer`, without its terminator.
    pub(super) range: Range<usize>,
    pub(super) number: u64,
    pub(super) offset: u64,
    pub(super) is_selected: bool,
    /// Whether it is the first of this input, or lines were left out before it.
    pub(super) follows_gap: bool,
}

impl Line<'_> {
    pub(super) fn text(&self) -> &[u8] {
        &self.buffer[self.range.clone()]
    }
}

pub(super) type Flow = Result<ControlFlow<()>>;
pub(super) const GO_ON: Flow = Ok(ControlFlow::Continue(()));
pub(super) const STOP: Flow = Ok(ControlFlow::Break(()));

/// What finds the lines that match, and receives those selected.
pub(super) trait Sink {
    /// The first matching line from `start` on, without its terminator.
    fn find(&mut self, buffer: &[u8], start: usize) -> Result<Option<Range<usize>>>;

    fn line(&mut self, line: &Line) -> Flow;

    /// The input has its first NUL at `offset`.
    fn binary(&mut self, offset: u64) -> Flow;

    /// Workers that find the same lines as [`find`](Self::find), if there can be any.
    fn helpers(&mut self) -> Result<Option<Rc<Helpers>>>;
}

/// Gives `sink` the lines of `input`, and counts those selected. If the search ends early, what follows the last
/// selected line stays unread.
pub(super) fn select(input: &mut Input, selection: Selection, sink: &mut impl Sink) -> Result<u64> {
    let context_owed = if selection.passes_all { usize::MAX } else { 0 };
    let selection = Selection {
        after: selection.after.max(context_owed),
        ..selection
    };
    let mut scan = Scan {
        selection,
        context_owed,
        ..Scan::default()
    };
    let (terminator, mut is_binary, mut converted) = (selection.terminator, false, Buffer::new());
    // What the caller has only peeked at is still to be seen.
    let mut is_peeked = !input.buffered().is_empty();
    let mut has_asked_for_help = false;
    loop {
        let seen = if is_peeked { 0 } else { input.buffered().len() };
        let has_enough =
            std::mem::take(&mut is_peeked) && !selection.is_multiline && !input.file().is_ready();
        let has_more = has_enough || read_more(input, selection.is_multiline)?;
        let buffer = input.buffered();
        if selection.detects_binary
            && !is_binary
            && let Some(at) = memchr(0, &buffer[seen..])
        {
            // Workers cut a file into other blocks. What counts as text must not depend on whether there are any.
            if has_asked_for_help
                && let Some(end) = memrchr(terminator, &buffer[..seen + at])
                && scan.search(&buffer[..=end], sink)?.is_break()
            {
                input.consume(scan.selected_end);
                break;
            }
            is_binary = true;
            if sink.binary(scan.base + (seen + at) as u64)?.is_break() {
                break;
            }
        }
        let last = if is_binary {
            memrchr2(terminator, 0, &buffer[seen..])
        } else {
            memrchr(terminator, &buffer[seen..])
        };
        let mut whole_lines = match last {
            _ if !has_more => buffer,
            Some(at) => &buffer[..=seen + at],
            None => continue,
        };
        if is_binary {
            converted.clear();
            converted.extend_from_slice(whole_lines)?;
            replace_nuls(&mut converted, terminator);
            whole_lines = &converted;
        }
        if scan.search(whole_lines, sink)?.is_break() || !has_more {
            let reached = if scan.position < whole_lines.len() || has_more {
                scan.selected_end
            } else {
                whole_lines.len()
            };
            input.consume(reached);
            break;
        }
        let finished = scan.discard(whole_lines)?;
        input.consume(finished);
        if !has_asked_for_help && !is_binary && scan.base >= SEARCHED_ALONE {
            has_asked_for_help = true;
            if scan.search_in_parts(input, sink)?.is_break() {
                break;
            }
            is_peeked = !input.buffered().is_empty();
        }
    }
    Ok(scan.selected)
}

/// Makes each NUL end a line.
pub(super) fn replace_nuls(text: &mut [u8], terminator: u8) {
    for byte in text {
        *byte = if *byte == 0 { terminator } else { *byte };
    }
}

/// Reads a block, or everything, and tells whether more may follow.
fn read_more(input: &mut Input, wants_all: bool) -> Result<bool> {
    while input.fill()? {
        if !wants_all && (input.buffered().len() >= FIRST_BLOCK || !input.file().is_ready()) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Positions count from the start of the buffer, which lies at `base` in the input.
#[derive(Default)]
struct Scan {
    selection: Selection,
    base: u64,
    /// The first line that has not been searched.
    position: usize,
    selected: u64,
    selected_end: usize,
    /// Where in the input the last line that was given ends.
    given_end: Option<u64>,
    context_owed: usize,
    /// The lines that end before `counted`.
    line_count: u64,
    counted: usize,
}

impl Scan {
    fn search(&mut self, buffer: &[u8], sink: &mut impl Sink) -> Flow {
        while self.position < buffer.len() && self.selected < self.selection.max_count {
            let found = sink.find(buffer, self.position)?;
            if self.selection.is_inverted {
                let end = found.as_ref().map_or(buffer.len(), |line| line.start);
                while self.position < end && self.selected < self.selection.max_count {
                    if self
                        .select(buffer, self.line_at(buffer, self.position), sink)?
                        .is_break()
                    {
                        return STOP;
                    }
                }
            } else if let Some(line) = found.clone()
                && self.select(buffer, line, sink)?.is_break()
            {
                return STOP;
            }
            if self.selected < self.selection.max_count {
                self.position = found.map_or(buffer.len(), |line| buffer.len().min(line.end + 1));
            }
        }
        let is_stopped = self
            .give_owed_context(buffer, buffer.len(), sink)?
            .is_break();
        if is_stopped || (self.selected >= self.selection.max_count && self.context_owed == 0) {
            STOP
        } else {
            GO_ON
        }
    }

    /// Searches as much of a large host file as workers can, and moves `input` past that.
    fn search_in_parts(&mut self, input: &mut Input, sink: &mut impl Sink) -> Flow {
        let Some(file) = input.file().share() else {
            return GO_ON;
        };
        if file.metadata().size < MIN_FILE_SIZE {
            return GO_ON;
        }
        let Some(helpers) = sink.helpers()? else {
            return GO_ON;
        };
        // The input need not have begun at the start of the file.
        let reached = input.file().position()?;
        let Some(origin) = reached.checked_sub(self.base + input.buffered().len() as u64) else {
            return GO_ON;
        };
        let unsearched = origin + self.base + self.position as u64;
        let Some(mut parts) = Parts::start(helpers, file, unsearched) else {
            return GO_ON;
        };
        while let Some(part) = parts.next()?
            && let Some((text, mut replay)) = part.view(origin + self.base, self.position, sink)
        {
            if self.search(text, &mut replay)?.is_break() {
                input.seek(SeekFrom::Start(
                    origin + self.base + self.selected_end as u64,
                ))?;
                return STOP;
            }
            self.discard(text)?;
            parts.reuse(part);
        }
        input.seek(SeekFrom::Start(origin + self.base))?;
        // The context that is kept must be at hand again.
        if input.peek(self.position)?.len() < self.position {
            return STOP;
        }
        GO_ON
    }

    fn line_at(&self, buffer: &[u8], start: usize) -> Range<usize> {
        start
            ..memchr(self.selection.terminator, &buffer[start..])
                .map_or(buffer.len(), |len| start + len)
    }

    /// The first position in the buffer that has not been given.
    fn first_not_given(&self) -> usize {
        self.given_end
            .map_or(0, |end| end.saturating_sub(self.base) as usize)
    }

    #[inline]
    fn select(&mut self, buffer: &[u8], line: Range<usize>, sink: &mut impl Sink) -> Flow {
        if self.give_owed_context(buffer, line.start, sink)?.is_break() {
            return STOP;
        }
        let mut start = self.context_start(buffer, line.start)?;
        while start < line.start {
            let context = self.line_at(buffer, start);
            start = context.end + 1;
            if self.give(buffer, context, false, sink)?.is_break() {
                return STOP;
            }
        }
        self.selected += 1;
        self.position = buffer.len().min(line.end + 1);
        (self.selected_end, self.context_owed) = (self.position, self.selection.after);
        self.give(buffer, line, true, sink)
    }

    #[inline]
    fn give_owed_context(&mut self, buffer: &[u8], end: usize, sink: &mut impl Sink) -> Flow {
        while self.context_owed > 0 && self.first_not_given() < end {
            self.context_owed -= 1;
            if self
                .give(
                    buffer,
                    self.line_at(buffer, self.first_not_given()),
                    false,
                    sink,
                )?
                .is_break()
            {
                return STOP;
            }
        }
        GO_ON
    }

    /// Where the context of the line at `start` begins.
    #[inline]
    fn context_start(&self, buffer: &[u8], mut start: usize) -> Result<usize> {
        let floor = self.first_not_given();
        for _ in 0..self.selection.before {
            if start <= floor {
                break;
            }
            tick()?;
            start =
                memrchr(self.selection.terminator, &buffer[..start - 1]).map_or(0, |end| end + 1);
        }
        Ok(start)
    }

    #[inline]
    fn give(
        &mut self,
        buffer: &[u8],
        range: Range<usize>,
        is_selected: bool,
        sink: &mut impl Sink,
    ) -> Flow {
        tick_bytes(range.len())?;
        self.count_lines(buffer, range.start);
        let offset = self.base + range.start as u64;
        let follows_gap = self.given_end.replace(self.base + range.end as u64 + 1) != Some(offset);
        sink.line(&Line {
            buffer,
            range,
            number: self.line_count + 1,
            offset,
            is_selected,
            follows_gap,
        })
    }

    #[inline]
    fn count_lines(&mut self, buffer: &[u8], end: usize) {
        if self.selection.numbers_lines {
            self.line_count +=
                bytecount::count(&buffer[self.counted..end], self.selection.terminator) as u64;
            self.counted = end;
        }
    }

    /// Gives the length of the part of a searched buffer that is not needed as context, and moves past it.
    fn discard(&mut self, buffer: &[u8]) -> Result<usize> {
        let len = self.context_start(buffer, buffer.len())?;
        self.count_lines(buffer, len);
        self.base += len as u64;
        (self.position, self.selected_end, self.counted) = (buffer.len() - len, 0, 0);
        Ok(len)
    }
}
