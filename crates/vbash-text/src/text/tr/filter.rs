//! The steps that `tr` applies to its bytes, in forms that the compiler can vectorise.

use crate::text::marks::{WINDOW, first, mask, pack};

/// A set with more ranges than this is quicker to look up in its table.
const FEW_RANGES: usize = 4;

/// Removes the bytes of a set: all of them, or those that repeat the byte before.
pub(super) struct Remover {
    members: [bool; 256],
    /// The first byte of each range, and how many more it has.
    ranges: Vec<(u8, u8)>,
    only_repeats: bool,
    previous: Option<u8>,
}

impl Remover {
    pub(super) fn deleting(members: [bool; 256]) -> Self {
        let mut ranges = Vec::new();
        let mut start = 0;
        for run in members.chunk_by(|a, b| a == b) {
            if run[0] {
                ranges.push((start as u8, (run.len() - 1) as u8));
            }
            start += run.len();
        }
        Self {
            members,
            ranges,
            only_repeats: false,
            previous: None,
        }
    }

    pub(super) fn squeezing(members: [bool; 256]) -> Self {
        Self {
            only_repeats: true,
            ..Self::deleting(members)
        }
    }

    /// How large a target [`copy`](Self::copy) needs for `len` bytes.
    pub(super) fn target_len(len: usize) -> usize {
        len + WINDOW
    }

    /// Copies the bytes that stay, and tells how many there are.
    pub(super) fn copy(&mut self, source: &[u8], target: &mut [u8]) -> usize {
        let mut len = 0;
        let mut start = 0;
        // Whole windows are copied from any place in the current one, and the byte before it is
        // read too. So the first byte and the last ones go one at a time.
        while start < source.len() {
            let around = start.checked_sub(1).map(|before| &source[before..]);
            if let Some(around) = around.and_then(|around| around.first_chunk()) {
                len += self.copy_window(around, &mut target[len..]);
                start += WINDOW;
                self.previous = Some(source[start - 1]);
                continue;
            }
            let byte = source[start];
            let is_spared = self.only_repeats && self.previous != Some(byte);
            target[len] = byte;
            len += usize::from(is_spared || !self.members[usize::from(byte)]);
            start += 1;
            self.previous = Some(byte);
        }
        len
    }

    /// `around` has the byte before the window, the window, and the next one.
    #[inline(always)]
    fn copy_window(&self, around: &[u8; 1 + 2 * WINDOW], target: &mut [u8]) -> usize {
        let window: &[u8; WINDOW] = around[1..].first_chunk().expect("it holds two windows");
        let mut kept = !self.removed(window, around);
        let mut len = 0;
        while kept != 0 {
            let start = kept.trailing_zeros() as usize;
            let run = (kept >> start).trailing_ones() as usize;
            target[len..][..WINDOW].copy_from_slice(&around[1 + start..][..WINDOW]);
            len += run;
            kept &= !first(start + run);
        }
        len
    }

    #[inline(always)]
    fn removed(&self, window: &[u8; WINDOW], bytes_before: &[u8]) -> u64 {
        let mut flags = [0; WINDOW];
        let mut candidates = u64::MAX;
        if self.only_repeats {
            for ((flag, byte), before) in flags.iter_mut().zip(window).zip(bytes_before) {
                *flag = u8::from(byte == before);
            }
            candidates = pack(&flags);
        }
        if self.ranges.len() > FEW_RANGES {
            return candidates & mask(window, |byte| self.members[usize::from(byte)]);
        }
        flags = [0; WINDOW];
        for &(low, span) in &self.ranges {
            for (flag, byte) in flags.iter_mut().zip(window) {
                *flag |= u8::from(byte.wrapping_sub(low) <= span);
            }
        }
        candidates & pack(&flags)
    }
}

/// Replaces each byte.
pub(super) struct Mapping {
    table: [u8; 256],
    shift: Option<Shift>,
}

/// A mapping that moves one range of bytes, as `a-z A-Z` does.
#[derive(Clone, Copy)]
struct Shift {
    low: u8,
    span: u8,
    by: u8,
}

impl Mapping {
    /// `None` if the table changes nothing.
    pub(super) fn new(table: [u8; 256]) -> Option<Self> {
        let moves = |byte: u8| table[usize::from(byte)].wrapping_sub(byte);
        let low = (0..=u8::MAX).find(|&byte| moves(byte) != 0)?;
        let high = (0..=u8::MAX).rfind(|&byte| moves(byte) != 0)?;
        let by = moves(low);
        let span = high - low;
        let is_shift = (low..=high).all(|byte| moves(byte) == by);
        let shift = is_shift.then_some(Shift { low, span, by });
        Some(Self { table, shift })
    }

    pub(super) fn copy(&self, source: &[u8], target: &mut [u8]) {
        let pairs = target.iter_mut().zip(source);
        let Some(Shift { low, span, by }) = self.shift else {
            return pairs.for_each(|(slot, &byte)| *slot = self.table[usize::from(byte)]);
        };
        for (slot, &byte) in pairs {
            let is_moved = byte.wrapping_sub(low) <= span;
            *slot = byte.wrapping_add(if is_moved { by } else { 0 });
        }
    }
}
