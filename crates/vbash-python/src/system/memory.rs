//! The guest's memory, as a system call sees it.

use vbash_kernel::{Errno, Result};

use crate::link::SCRATCH;

/// Linux's `PATH_MAX`.
pub(super) const MAX_PATH: usize = 4096;

/// Every access is checked, and fails with [`Errno::BadAddress`].
pub(crate) struct Memory<'a>(pub(crate) &'a mut [u8]);

/// Static storage for one kind of result. The next result of that kind overwrites it.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    Message,
    ZoneName,
    FolderEntry,
}

impl Slot {
    const SIZE: u32 = 1344;
}

impl Memory<'_> {
    pub(crate) fn bytes(&self, address: u32, len: u32) -> Result<&[u8]> {
        let rest = self.0.get(address as usize..);
        let bytes = rest.and_then(|rest| rest.get(..len as usize));
        Ok(bytes.ok_or(Errno::BadAddress)?)
    }

    pub(crate) fn bytes_mut(&mut self, address: u32, len: u32) -> Result<&mut [u8]> {
        let rest = self.0.get_mut(address as usize..);
        let bytes = rest.and_then(|rest| rest.get_mut(..len as usize));
        Ok(bytes.ok_or(Errno::BadAddress)?)
    }

    pub(crate) fn write(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        let len = u32::try_from(bytes.len()).map_err(|_| Errno::BadAddress)?;
        self.bytes_mut(address, len)?.copy_from_slice(bytes);
        Ok(())
    }

    pub(crate) fn array<const N: usize>(&self, address: u32) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.bytes(address, N as u32)?);
        Ok(array)
    }

    pub(crate) fn u32(&self, address: u32) -> Result<u32> {
        self.array(address).map(u32::from_le_bytes)
    }

    pub(crate) fn set_u32(&mut self, address: u32, value: u32) -> Result<()> {
        self.write(address, &value.to_le_bytes())
    }

    /// A `timespec`'s or a `timeval`'s seconds and fraction.
    pub(super) fn time(&self, address: u32) -> Result<(i64, i32)> {
        let seconds = i64::from_le_bytes(self.array(address)?);
        let fraction = self.u32(address.wrapping_add(8))? as i32;
        Ok((seconds, fraction))
    }

    /// A string that is short enough for a path, without its NUL.
    pub(super) fn string(&self, address: u32) -> Result<&[u8]> {
        let rest = self.0.get(address as usize..).ok_or(Errno::BadAddress)?;
        let len = rest.iter().take(MAX_PATH).position(|&byte| byte == 0);
        Ok(&rest[..len.ok_or(Errno::NameTooLong)?])
    }

    /// Leaves bytes and a NUL in a slot, and gives their address.
    pub(super) fn keep(&mut self, slot: Slot, bytes: &[u8]) -> Result<i64> {
        if bytes.len() >= Slot::SIZE as usize {
            return Err(Errno::NameTooLong.into());
        }
        let address = SCRATCH + slot as u32 * Slot::SIZE;
        self.write(address, &[bytes, b"\0"].concat())?;
        Ok(address.into())
    }
}

/// A `timespec` or a `timeval`.
pub(super) fn time_bytes(seconds: i64, fraction: i64) -> [u8; 16] {
    let mut bytes = [0; 16];
    bytes[..8].copy_from_slice(&seconds.to_le_bytes());
    bytes[8..].copy_from_slice(&fraction.to_le_bytes());
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_access_leaves_the_memory() {
        let mut bytes = [1; 16];
        let mut memory = Memory(&mut bytes);
        let refused = Err(Errno::BadAddress.into());
        assert_eq!(memory.set_u32(12, 0), Ok(()));
        assert_eq!(memory.set_u32(13, 0), refused);
        assert_eq!(memory.set_u32(u32::MAX, 0), refused);
        assert_eq!(memory.bytes(1, u32::MAX).map(drop), refused);
        assert_eq!(memory.string(10), Ok(&[1, 1][..]));
        assert_eq!(memory.string(17).map(drop), refused);
    }
}
