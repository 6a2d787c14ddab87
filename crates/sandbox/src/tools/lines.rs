//! Picking a range of lines out of a stream, in bounded memory.

use std::ops::ControlFlow;

/// How far beyond the range the lines are still counted.
const MOST_COUNTED_BYTES: u64 = 16 << 20;

pub(super) struct Lines {
    /// The first line to keep, from 1.
    first: u64,
    most_lines: u64,
    most_bytes: usize,
    /// Whole lines, unless the first alone is too long.
    pub(super) kept: Vec<u8>,
    /// How many line feeds `kept` has.
    kept_lines: u64,
    /// Where `kept` starts in the stream.
    pub(super) start: u64,
    is_full: bool,
    /// Whether `kept` is only the start of a line.
    pub(super) is_line_cut: bool,
    seen_bytes: u64,
    seen_lines: u64,
    is_within_line: bool,
    has_stopped: bool,
}

impl Lines {
    pub(super) fn new(first: u64, most_lines: u64, most_bytes: usize) -> Self {
        Self {
            first,
            most_lines,
            most_bytes,
            kept: Vec::new(),
            kept_lines: 0,
            start: 0,
            is_full: false,
            is_line_cut: false,
            seen_bytes: 0,
            seen_lines: 0,
            is_within_line: false,
            has_stopped: false,
        }
    }

    pub(super) fn take(&mut self, piece: &[u8]) -> ControlFlow<()> {
        let line_feeds = bytecount::count(piece, b'\n') as u64;
        let to_skip = (self.first - 1).saturating_sub(self.seen_lines);
        if to_skip == 0 {
            self.keep(piece);
        } else if to_skip <= line_feeds {
            let mut ends = memchr::memchr_iter(b'\n', piece);
            let skipped = ends.nth(to_skip as usize - 1).map_or(0, |end| end + 1);
            self.start = self.seen_bytes + skipped as u64;
            self.keep(&piece[skipped..]);
        }

        self.seen_lines += line_feeds;
        self.seen_bytes += piece.len() as u64;
        if let Some(&last) = piece.last() {
            self.is_within_line = last != b'\n';
        }
        if self.is_full && self.seen_bytes - self.end() > MOST_COUNTED_BYTES {
            self.has_stopped = true;
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }

    fn keep(&mut self, mut rest: &[u8]) {
        while !self.is_full && !rest.is_empty() {
            let length = memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1);
            let (line, after) = rest.split_at(length);
            rest = after;

            let room = self.most_bytes - self.kept.len();
            if line.len() > room {
                self.kept.extend(&line[..room]);
                return self.close_at_last_line();
            }
            self.kept.extend(line);
            if line.ends_with(b"\n") {
                self.kept_lines += 1;
                self.is_full = self.kept_lines == self.most_lines;
            }
        }
    }

    fn close_at_last_line(&mut self) {
        self.is_full = true;
        if let Some(end) = memchr::memrchr(b'\n', &self.kept) {
            return self.kept.truncate(end + 1);
        }
        self.is_line_cut = true;
        // Half a character is no fault of the file's.
        if let Err(error) = str::from_utf8(&self.kept)
            && error.error_len().is_none()
        {
            self.kept.truncate(error.valid_up_to());
        }
    }

    /// Where `kept` ends in the stream.
    pub(super) fn end(&self) -> u64 {
        self.start + self.kept.len() as u64
    }

    /// The last line of `kept`, if the stream goes on after that.
    pub(super) fn last_before_more(&self) -> Option<u64> {
        let has_more = self.is_full && self.seen_bytes > self.end();
        has_more.then(|| self.first + self.kept_lines.max(1) - 1)
    }

    /// How many lines the stream has, if it was read to its end.
    pub(super) fn total(&self) -> Option<u64> {
        let total = self.seen_lines + u64::from(self.is_within_line);
        (!self.has_stopped).then_some(total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_of_the_pieces_changes_nothing() {
        let text = "one\n\nthree\nfünf-fünf-fünf\nend";
        for (first, most_lines, most_bytes, kept, last) in [
            (1, 99, 99, text, None),
            (2, 2, 99, "\nthree\n", Some(3)),
            (1, 99, 10, "one\n\n", Some(2)),
            (1, 99, 11, "one\n\nthree\n", Some(3)),
            (4, 99, 8, "fünf-f", Some(4)),
            (5, 1, 3, "end", None),
            (6, 1, 99, "", None),
        ] {
            for size in 1..=text.len() {
                let mut lines = Lines::new(first, most_lines, most_bytes);
                for piece in text.as_bytes().chunks(size) {
                    assert!(lines.take(piece).is_continue());
                }
                assert_eq!(lines.kept, kept.as_bytes(), "{first} {size}");
                assert_eq!(lines.last_before_more(), last, "{first} {size}");
                assert_eq!(lines.total(), Some(5));
            }
        }
    }
}
