//! Looking at sixteen bytes in one step. Fields are so short that a call of `memcpy` or `memchr` costs more than the
//! work, and their lengths vary too much for the end of a loop over bytes to be predicted.

pub(in crate::awk) const CHUNK: usize = size_of::<u128>();
const EACH_BYTE: u64 = u64::MAX / 0xff;

/// The bytes from `start` on, the first one lowest, with zeros after the last.
#[inline(always)]
pub(super) fn load(bytes: &[u8], start: usize) -> u128 {
    let at = start.min(bytes.len().wrapping_sub(CHUNK));
    match bytes.get(at..).and_then(<[u8]>::first_chunk) {
        Some(chunk) => u128::from_le_bytes(*chunk).wrapping_shr(8 * (start - at) as u32),
        None => load_few(&bytes[start..]),
    }
}

/// There are fewer than sixteen `bytes`. The two halves that are loaded may overlap.
#[inline]
fn load_few(bytes: &[u8]) -> u128 {
    let len = bytes.len();
    if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let high = u64::from_le_bytes(*last).unbounded_shr(8 * (CHUNK - len) as u32);
        return u128::from(u64::from_le_bytes(*first)) | u128::from(high) << 64;
    }
    if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let high = u64::from(u32::from_le_bytes(*last)) << (8 * (len - 4));
        return (u64::from(u32::from_le_bytes(*first)) | high).into();
    }
    if len == 0 {
        return 0;
    }
    let byte = |index: usize| u32::from(bytes[index]) << (8 * index);
    (byte(0) | byte(len / 2) | byte(len - 1)).into()
}

/// A bit for each of the sixteen bytes from `start` on, which is set if the byte is there and passes `test`.
/// `start` is within `bytes`.
#[inline(always)]
pub(in crate::awk) fn mask(bytes: &[u8], start: usize, test: impl Fn(u8) -> bool) -> u32 {
    let at = start.min(bytes.len().wrapping_sub(CHUNK));
    match bytes.get(at..).and_then(<[u8]>::first_chunk) {
        Some(chunk) => classify(chunk, test) >> (start - at),
        None => mask_few(&bytes[start..], test),
    }
}

#[inline(never)]
fn mask_few(bytes: &[u8], test: impl Fn(u8) -> bool) -> u32 {
    classify(&load_few(bytes).to_le_bytes(), test) & ((1 << bytes.len()) - 1)
}

#[inline(always)]
fn classify(chunk: &[u8; CHUNK], test: impl Fn(u8) -> bool) -> u32 {
    let mut flags = [0; CHUNK];
    for (flag, &byte) in flags.iter_mut().zip(chunk) {
        *flag = u8::from(test(byte));
    }
    // With the flags in memory, the compiler turns the loop into a few vector instructions. Otherwise it merges the
    // loop with the next step, and goes byte by byte.
    let (words, _) = std::hint::black_box(&flags).as_chunks();
    // The product has the lowest bit of each byte in its highest byte.
    let gather = |word| (u64::from_le_bytes(word).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u32;
    gather(words[0]) | gather(words[1]) << 8
}

/// The number that the lowest `len` bytes of `word` spell, if they are one to eight digits.
#[inline(always)]
pub(super) fn digits(word: u64, len: usize) -> Option<u32> {
    if !(1..=8).contains(&len) {
        return None;
    }
    // The shift drops what follows the digits, and puts zeros before them.
    let values = (word ^ (EACH_BYTE * u64::from(b'0'))) << (8 * (8 - len));
    let above_nine = values.wrapping_add(EACH_BYTE * (0x80 - 10)) | values;
    if above_nine & (EACH_BYTE << 7) != 0 {
        return None;
    }
    let pairs = (values.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32)
}

/// The number that a part of `bytes` spells, if it is one to eight digits.
#[inline(always)]
pub(in crate::awk) fn small_integer(bytes: &[u8], part: std::ops::Range<usize>) -> Option<u32> {
    digits(load(bytes, part.start) as u64, part.end - part.start)
}

/// Where `wanted` first occurs in `text`.
#[inline]
pub(in crate::awk) fn find(text: &[u8], wanted: &[u8]) -> Option<usize> {
    /// In a longer text, it pays to prepare a search that takes linear time.
    const MAX_PLAIN_SEARCH: usize = 256;
    let (first, last) = match *wanted {
        [only] => return memchr::memchr(only, text),
        [first, .., last] if text.len() <= MAX_PLAIN_SEARCH => (first, last),
        _ => return memchr::memmem::find(text, wanted),
    };
    let mut start = 0;
    while start + wanted.len() <= text.len() {
        let ends = mask(text, start + wanted.len() - 1, |byte| byte == last);
        let mut candidates = ends & mask(text, start, |byte| byte == first);
        while candidates != 0 {
            let at = start + candidates.trailing_zeros() as usize;
            if text[at..].starts_with(wanted) {
                return Some(at);
            }
            candidates &= candidates - 1;
        }
        start += CHUNK;
    }
    None
}
