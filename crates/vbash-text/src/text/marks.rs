//! Finds bytes that come every few places, such as delimiters and the ends of short lines.
//!
//! A search for each of them would cost a call and a branch that is hard to predict. Here a window
//! of text becomes a number, with one bit for each byte.

/// The bytes that one mask describes.
pub(super) const WINDOW: usize = 64;

/// The lowest bit stands for the first byte.
#[inline(always)]
pub(super) fn mask(window: &[u8; WINDOW], is_marked: impl Fn(u8) -> bool) -> u64 {
    let mut flags = [0; WINDOW];
    for (flag, &byte) in flags.iter_mut().zip(window) {
        *flag = u8::from(is_marked(byte));
    }
    pack(&flags)
}

/// Makes a mask of flags that are each 0 or 1.
#[inline(always)]
pub(super) fn pack(flags: &[u8; WINDOW]) -> u64 {
    /// A product with this has the lowest bit of each byte in its highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut mask = 0;
    for (index, eight) in flags.as_chunks::<8>().0.iter().enumerate() {
        mask |= u64::from_le_bytes(*eight).wrapping_mul(GATHER) >> 56 << (8 * index);
    }
    mask
}

/// The mask of the first `len` bytes.
#[inline(always)]
pub(super) fn first(len: usize) -> u64 {
    if len < WINDOW {
        (1 << len) - 1
    } else {
        u64::MAX
    }
}

/// The positions of one byte, in order.
pub(super) struct Marks<'a> {
    text: &'a [u8],
    len: usize,
    byte: u8,
    window_start: usize,
    /// What is left of the current window.
    bits: u64,
}

impl<'a> Marks<'a> {
    #[inline]
    pub(super) fn new(byte: u8, text: &'a [u8]) -> Self {
        Self::in_first(text.len(), byte, text)
    }

    /// Searches the first `len` bytes. That is quickest if the rest of a window follows them.
    #[inline]
    pub(super) fn in_first(len: usize, byte: u8, text: &'a [u8]) -> Self {
        let mut marks = Self {
            text,
            len,
            byte,
            window_start: 0,
            bits: 0,
        };
        marks.load();
        marks
    }

    #[inline(always)]
    fn load(&mut self) {
        let rest = &self.text[self.window_start..];
        let wanted = self.byte;
        let bits = match rest.first_chunk() {
            Some(window) => mask(window, |byte| byte == wanted),
            None => short_mask(rest, wanted),
        };
        self.bits = bits & first(self.len - self.window_start);
    }
}

#[cold]
fn short_mask(text: &[u8], wanted: u8) -> u64 {
    let mut window = [0; WINDOW];
    window[..text.len()].copy_from_slice(text);
    mask(&window, |byte| byte == wanted)
}

impl Iterator for Marks<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.bits == 0 {
            if self.window_start + WINDOW >= self.len {
                return None;
            }
            self.window_start += WINDOW;
            self.load();
        }
        let position = self.window_start + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(position)
    }
}

/// A line without its terminator, and the text that follows it, which lets it be read in pieces of
/// a fixed size.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    /// From the line's start to the end of the text.
    pub(super) onward: &'a [u8],
    pub(super) len: usize,
}

impl<'a> Line<'a> {
    #[inline]
    pub(super) fn bytes(self) -> &'a [u8] {
        &self.onward[..self.len]
    }
}

/// The last line may lack its terminator.
#[inline]
pub(super) fn lines(text: &[u8], terminator: u8) -> Lines<'_> {
    let ends = Marks::new(terminator, text);
    Lines { ends, start: 0 }
}

pub(super) struct Lines<'a> {
    ends: Marks<'a>,
    start: usize,
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Line<'a>> {
        let text = self.ends.text;
        if self.start >= text.len() {
            return None;
        }
        let end = self.ends.next().unwrap_or(text.len());
        let line = Line {
            onward: &text[self.start..],
            len: end - self.start,
        };
        self.start = end + 1;
        Some(line)
    }
}
