//! Which places a search need try, for both ways of running a program.

use vbash_kernel::Result;

use super::literal::find_by_window;
use super::program::{Address, Program, Step};

impl Program {
    /// Whether running it rules out a text sooner than any search through that text could.
    #[inline]
    pub(super) fn fails_at_once(&self) -> bool {
        self.is_anchored && self.is_straight
    }

    /// The first position from `start` on at which a match may begin.
    #[inline]
    pub(super) fn next_attempt(&self, text: &[u8], start: usize) -> Result<Option<usize>> {
        let last = if self.is_anchored { 0 } else { text.len() };
        if start > last {
            return Ok(None);
        }
        let Some(first) = self.first_bytes.as_ref().filter(|_| !self.is_anchored) else {
            return Ok(Some(start));
        };
        if text.get(start).is_some_and(|&byte| first.contains(byte)) {
            return Ok(Some(start));
        }
        find_by_window(text, start, 0, |window| match self.few_first_bytes {
            Some([a, b, c]) => memchr::memchr3(a, b, c, window),
            None => window.iter().position(|&byte| first.contains(byte)),
        })
    }

    /// The next length to try for the run before `address`, which has `taken` more than its minimum.
    #[inline]
    pub(super) fn shorter_run(
        &self,
        address: Address,
        taken: &[u8],
        is_outside_calls: bool,
    ) -> Option<usize> {
        match (&self.steps[address - 1], &self.steps[address..]) {
            // Text follows, so only a place where its first byte stands is worth trying.
            (_, [Step::Text(next), ..]) => memchr::memrchr(next[0], taken),
            (_, [Step::Close(..), Step::Text(next), ..]) if is_outside_calls => {
                memchr::memrchr(next[0], taken)
            }
            // A character is given back whole, so pass over continuation bytes.
            (Step::Run(run), _) if !run.set.is_narrow() => {
                taken.iter().rposition(|byte| !matches!(byte, 0x80..0xc0))
            }
            _ => taken.len().checked_sub(1),
        }
    }
}
