//! A string that lies within its own three words.

pub(super) const CAPACITY: usize = 22;

/// The unused bytes are zero, so two are compared word by word.
#[derive(Clone, Copy, PartialEq)]
#[repr(C, align(8))]
pub(super) struct Short {
    bytes: [u8; CAPACITY + 1],
    length: Length,
}

macro_rules! lengths {
    ($($length:ident)*) => {
        /// As an enum, it leaves the other values of its byte to mark a long string, and needs no check of bounds.
        #[derive(Clone, Copy, PartialEq)]
        #[repr(u8)]
        enum Length { $($length),* }

        const LENGTHS: [Length; CAPACITY + 1] = [$(Length::$length),*];
    };
}

lengths!(L0 L1 L2 L3 L4 L5 L6 L7 L8 L9 L10 L11 L12 L13 L14 L15 L16 L17 L18 L19 L20 L21 L22);

/// The bytes as little-endian words. A few loads that overlap cost less than a call of `memcpy`.
#[inline]
fn words(source: &[u8]) -> [u64; 3] {
    let length = source.len();
    if let (Some(first), Some(last)) = (source.first_chunk(), source.last_chunk()) {
        let first = u64::from_le_bytes(*first);
        // The bytes that follow the last whole word.
        let tail = u64::from_le_bytes(*last) >> 8 >> (8 * (7 - length % 8));
        return match source[8..].first_chunk() {
            Some(second) => [first, u64::from_le_bytes(*second), tail],
            None => [first, tail, 0],
        };
    }
    if let (Some(first), Some(last)) = (source.first_chunk(), source.last_chunk()) {
        let first = u64::from(u32::from_le_bytes(*first));
        let last = u64::from(u32::from_le_bytes(*last));
        return [first | last << (8 * (length - 4)), 0, 0];
    }
    if length == 0 {
        return [0; 3];
    }
    let byte = |index: usize| u64::from(source[index]) << (8 * index);
    [byte(0) | byte(length / 2) | byte(length - 1), 0, 0]
}

impl Short {
    /// A constant of at most [`CAPACITY`] bytes.
    pub const fn constant(source: &[u8]) -> Self {
        let mut bytes = [0; CAPACITY + 1];
        bytes.split_at_mut(source.len()).0.copy_from_slice(source);
        Self {
            bytes,
            length: LENGTHS[source.len()],
        }
    }

    /// Gives `None` if the bytes do not fit.
    #[inline]
    pub fn new(source: &[u8]) -> Option<Self> {
        let length = *LENGTHS.get(source.len())?;
        let [first, second, third] = words(source);
        let mut bytes = [0; CAPACITY + 1];
        bytes[..8].copy_from_slice(&first.to_le_bytes());
        bytes[8..16].copy_from_slice(&second.to_le_bytes());
        bytes[16..].copy_from_slice(&third.to_le_bytes()[..7]);
        Some(Self { bytes, length })
    }

    #[inline]
    pub fn from_integer(number: i64) -> Self {
        // The longest number has 20 bytes.
        Self::new(itoa::Buffer::new().format(number).as_bytes()).unwrap_or(Self::constant(b""))
    }

    /// Gives false, and changes nothing, if the tail does not fit.
    #[inline]
    pub fn append(&mut self, tail: &[u8]) -> bool {
        let start = self.length as usize;
        let Some(&length) = LENGTHS.get(start + tail.len()) else {
            return false;
        };
        self.bytes[start..start + tail.len()].copy_from_slice(tail);
        self.length = length;
        true
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::{CAPACITY, Short};

    #[test]
    fn every_length_keeps_its_bytes_and_zeroes_the_rest() {
        let source: Vec<u8> = (200..=255).collect();
        for length in 0..=CAPACITY {
            let bytes = &source[..length];
            assert!(Short::new(bytes) == Some(Short::constant(bytes)));
        }
        assert!(Short::new(&source[..=CAPACITY]).is_none());
    }
}
