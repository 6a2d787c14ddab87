//! Keeping the start and the end of a stream, where a model finds what it needs.

use std::collections::VecDeque;
use std::io;

/// About 4,000 tokens at each end.
pub(crate) const END_BYTES: usize = 15_000;

#[derive(Default)]
pub(crate) struct Clip {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    omitted: u64,
}

impl Clip {
    pub fn is_cut(&self) -> bool {
        self.omitted > 0
    }

    pub fn into_text(mut self) -> String {
        if self.is_cut() {
            self.head
                .extend(format!("\n[... {} bytes omitted ...]\n", self.omitted).bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}

impl io::Write for Clip {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let (start, rest) = data.split_at(data.len().min(END_BYTES - self.head.len()));
        self.head.extend(start);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(END_BYTES);
        self.tail.drain(..excess);
        self.omitted += excess as u64;
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
