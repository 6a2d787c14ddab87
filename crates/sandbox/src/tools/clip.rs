//! Keeping the start and the end of a stream, where a model finds what it needs.

use std::collections::VecDeque;
use std::io;

use sandbox_core::Sandbox;

/// About 4,000 tokens at each end.
const END_BYTES: usize = 15_000;

/// Holds at most `end_bytes` in `head` and in `tail`, whatever is written to it.
pub(super) struct Clip {
    end_bytes: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    omitted: u64,
}

impl Clip {
    /// It keeps less if the sandbox's results may keep less.
    pub(super) fn new(sandbox: &dyn Sandbox) -> Self {
        let captured = sandbox.policy().limits.captured_bytes();
        Self {
            end_bytes: END_BYTES.min(captured / 2),
            head: Vec::new(),
            tail: VecDeque::new(),
            omitted: 0,
        }
    }

    /// What it does, for the model.
    pub(super) fn describe(&self) -> String {
        let bytes = self.end_bytes;
        format!("Of a longer text, only the first and the last {bytes} bytes are shown.")
    }

    /// The most that it shows. It is enough for one character.
    pub(super) fn capacity(&self) -> usize {
        (2 * self.end_bytes).max(4)
    }

    pub(super) fn push(&mut self, data: &[u8]) {
        let room = self.end_bytes - self.head.len();
        let (start, rest) = data.split_at(data.len().min(room));
        self.head.extend(start);

        // What could never stay in the tail is not copied.
        let skipped = rest.len().saturating_sub(self.end_bytes);
        self.tail.extend(&rest[skipped..]);
        let excess = self.tail.len().saturating_sub(self.end_bytes);
        self.tail.drain(..excess);
        self.omitted += (skipped + excess) as u64;
    }

    pub(super) fn is_cut(&self) -> bool {
        self.omitted > 0
    }

    pub(super) fn into_text(mut self) -> String {
        if self.is_cut() {
            let marker = format!("\n[... {} bytes omitted ...]\n", self.omitted);
            self.head.extend(marker.bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}

impl io::Write for Clip {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.push(data);
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
