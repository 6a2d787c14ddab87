//! The digest algorithms, behind one interface.

use sha2::digest::Digest;
use vbash_toolkit::framework::prelude::*;

/// Hashed between two ticks.
const STEP: usize = 16 << 10;
pub(in crate::digests) const BLAKE2B_BYTES: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::digests) enum Algorithm {
    Bsd,
    Sysv,
    Crc,
    Md5,
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
    Sha512To224,
    Sha512To256,
    /// With the digest's length in bytes.
    Blake2b(usize),
    Sm3,
}

pub(in crate::digests) enum Checksum {
    Digest(Vec<u8>),
    /// What the three traditional algorithms give.
    Sum {
        value: u32,
        size: u64,
    },
}

impl Algorithm {
    /// Those that a tagged line may name.
    pub(in crate::digests) const DIGESTS: [Self; 10] = [
        Self::Md5,
        Self::Sha1,
        Self::Sha224,
        Self::Sha256,
        Self::Sha384,
        Self::Sha512,
        Self::Sha512To224,
        Self::Sha512To256,
        Self::Blake2b(BLAKE2B_BYTES),
        Self::Sm3,
    ];

    /// Its name in a tagged line, and its digest's length in bytes.
    pub(in crate::digests) fn describe(self) -> (&'static str, usize) {
        match self {
            Self::Bsd => ("BSD", 2),
            Self::Sysv => ("SYSV", 2),
            Self::Crc => ("CRC", 4),
            Self::Md5 => ("MD5", 16),
            Self::Sha1 => ("SHA1", 20),
            Self::Sha224 => ("SHA224", 28),
            Self::Sha256 => ("SHA256", 32),
            Self::Sha384 => ("SHA384", 48),
            Self::Sha512 => ("SHA512", 64),
            Self::Sha512To224 => ("SHA512/224", 28),
            Self::Sha512To256 => ("SHA512/256", 32),
            Self::Blake2b(bytes) => ("BLAKE2b", bytes),
            Self::Sm3 => ("SM3", 32),
        }
    }

    pub(in crate::digests) fn is_traditional(self) -> bool {
        matches!(self, Self::Bsd | Self::Sysv | Self::Crc)
    }

    pub(in crate::digests) fn checksum(self, input: &mut Input) -> Result<Checksum> {
        match self {
            Self::Bsd => bsd_sum(input),
            Self::Sysv => sysv_sum(input),
            Self::Crc => posix_crc(input),
            Self::Md5 => digest::<md5::Md5>(input),
            Self::Sha1 => digest::<sha1::Sha1>(input),
            Self::Sha224 => digest::<sha2::Sha224>(input),
            Self::Sha256 => digest::<sha2::Sha256>(input),
            Self::Sha384 => digest::<sha2::Sha384>(input),
            Self::Sha512 => digest::<sha2::Sha512>(input),
            Self::Sha512To224 => digest::<sha2::Sha512_224>(input),
            Self::Sha512To256 => digest::<sha2::Sha512_256>(input),
            Self::Sm3 => digest::<sm3::Sm3>(input),
            Self::Blake2b(bytes) => {
                let mut state = blake2b_simd::Params::new().hash_length(bytes).to_state();
                feed(input, &mut |piece| _ = state.update(piece))?;
                Ok(Checksum::Digest(state.finalize().as_bytes().to_vec()))
            }
        }
    }
}

/// Gives `update` the whole input, and returns its size.
fn feed(input: &mut Input, update: &mut dyn FnMut(&[u8])) -> Result<u64> {
    let mut size = 0;
    while let Some(chunk) = input.chunk()? {
        for piece in chunk.chunks(STEP) {
            tick_bytes(piece.len())?;
            update(piece);
        }
        size += chunk.len() as u64;
    }
    Ok(size)
}

fn digest<D: Digest>(input: &mut Input) -> Result<Checksum> {
    let mut state = D::new();
    feed(input, &mut |piece| state.update(piece))?;
    Ok(Checksum::Digest(state.finalize().to_vec()))
}

fn bsd_sum(input: &mut Input) -> Result<Checksum> {
    let mut sum = 0u16;
    let step = |sum: u16, &byte: &u8| sum.rotate_right(1).wrapping_add(byte.into());
    let size = feed(input, &mut |piece| sum = piece.iter().fold(sum, step))?;
    Ok(Checksum::Sum {
        value: sum.into(),
        size,
    })
}

fn sysv_sum(input: &mut Input) -> Result<Checksum> {
    let mut sum = 0u32;
    let size = feed(input, &mut |piece| {
        sum = sum.wrapping_add(piece.iter().map(|&byte| u32::from(byte)).sum())
    })?;
    let fold = |sum: u32| (sum & 0xffff) + (sum >> 16);
    Ok(Checksum::Sum {
        value: fold(fold(sum)),
        size,
    })
}

fn posix_crc(input: &mut Input) -> Result<Checksum> {
    let mut state = crc_fast::Digest::new(crc_fast::CrcAlgorithm::Crc32Cksum);
    let size = feed(input, &mut |piece| state.update(piece))?;
    state.update(&size.to_le_bytes()[..8 - size.leading_zeros() as usize / 8]);
    Ok(Checksum::Sum {
        value: state.finalize() as u32,
        size,
    })
}
