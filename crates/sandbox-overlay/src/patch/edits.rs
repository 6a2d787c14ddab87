//! Which lines differ between two texts of any size.
//!
//! Lines are compared by their hashes, a window of them at a time, so neither text is held.

use std::hash::{BuildHasher, Hasher, RandomState};
use std::io::{self, BufRead};
use std::ops::Range;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use similar::{Algorithm, DiffOp};

const WINDOW_LINES: usize = 200_000;
/// Past this, the edits are still right, but may not be the fewest.
const PATIENCE: Duration = Duration::from_secs(5);

/// Lines of the old text that give way to lines of the new one. One of the two may be empty.
pub(super) struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

pub(super) struct Comparison {
    /// In order, with equal lines between any two.
    pub edits: Vec<Edit>,
    pub old_lines: usize,
}

pub(super) fn compare(old: impl BufRead, new: impl BufRead) -> io::Result<Comparison> {
    // The key is secret, so nobody can make two lines that pass for equal.
    let hashing = RandomState::new();
    let deadline = Instant::now() + PATIENCE;
    let mut old = Window::new(old);
    let mut new = Window::new(new);
    let mut edits: Vec<Edit> = Vec::new();
    loop {
        old.fill(&hashing)?;
        new.fill(&hashing)?;
        if old.lines.is_empty() && new.lines.is_empty() {
            let old_lines = old.start;
            return Ok(Comparison { edits, old_lines });
        }
        let steps = similar::capture_diff_slices_deadline(
            Algorithm::Myers,
            &old.lines,
            &new.lines,
            Some(deadline),
        );
        let is_last = old.lines.len() < WINDOW_LINES && new.lines.len() < WINDOW_LINES;
        let count = if is_last {
            steps.len()
        } else {
            settled(&steps)
        };

        let mut old_at = old.start;
        let mut new_at = new.start;
        for step in &steps[..count] {
            let edit = Edit {
                old: old_at..old_at + step.old_range().len(),
                new: new_at..new_at + step.new_range().len(),
            };
            old_at = edit.old.end;
            new_at = edit.new.end;
            if !is_equal(step) {
                append(&mut edits, edit);
            }
        }
        old.advance_to(old_at);
        new.advance_to(new_at);
    }
}

fn is_equal(step: &DiffOp) -> bool {
    matches!(step, DiffOp::Equal { .. })
}

/// How many steps hold whatever follows the window. What differs at its end may match in the next.
fn settled(steps: &[DiffOp]) -> usize {
    let is_far = |step: &DiffOp| step.old_range().end.max(step.new_range().end) >= WINDOW_LINES / 8;
    match steps.iter().rposition(is_equal) {
        Some(last) if is_far(&steps[last]) => last + 1,
        _ => steps.len(),
    }
}

fn append(edits: &mut Vec<Edit>, edit: Edit) {
    match edits.last_mut() {
        Some(last) if last.old.end == edit.old.start => {
            last.old.end = edit.old.end;
            last.new.end = edit.new.end;
        }
        _ => edits.push(edit),
    }
}

struct Window<R> {
    text: R,
    /// The number of its first line, from 0.
    start: usize,
    lines: Vec<u64>,
}

impl<R: BufRead> Window<R> {
    fn new(text: R) -> Self {
        Self {
            text,
            start: 0,
            lines: Vec::new(),
        }
    }

    fn fill(&mut self, hashing: &RandomState) -> io::Result<()> {
        while self.lines.len() < WINDOW_LINES && !self.text.fill_buf()?.is_empty() {
            let mut hasher = hashing.build_hasher();
            read_line(&mut self.text, |piece| {
                hasher.write(piece);
                Ok(())
            })?;
            self.lines.push(hasher.finish());
        }
        Ok(())
    }

    fn advance_to(&mut self, line: usize) {
        self.lines.drain(..line - self.start);
        self.start = line;
    }
}

/// Gives `take` the next line in pieces, with its end, and tells whether it has one.
pub(super) fn read_line(
    text: &mut impl BufRead,
    mut take: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<bool> {
    loop {
        let buffer = text.fill_buf()?;
        if buffer.is_empty() {
            return Ok(false);
        }
        let end = buffer.find_byte(b'\n');
        let length = end.map_or(buffer.len(), |end| end + 1);
        take(&buffer[..length])?;
        text.consume(length);
        if end.is_some() {
            return Ok(true);
        }
    }
}
