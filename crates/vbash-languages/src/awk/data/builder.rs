//! Where strings are put together.

use std::ops::Deref;

use vbash_kernel::{Buffer, Result, tick_bytes};
use vbash_toolkit::format::Sink;

use super::Text;

/// The bytes that are handled between two ticks. A buffer that has held as many is not kept for shorter strings.
pub(super) const STRIDE: usize = 256 << 10;

/// A buffer that serves for one string after another, so that building one seldom allocates.
#[derive(Default)]
pub(in crate::awk) struct Builder(pub(super) Buffer);

impl Builder {
    #[inline]
    pub(in crate::awk) fn clear(&mut self) {
        if self.len() >= STRIDE {
            self.0 = Buffer::new();
        }
        self.0.clear();
    }

    /// Makes what was built the content of `target`, and starts anew.
    #[inline]
    pub(in crate::awk) fn finish(&mut self, target: &mut Text) -> Result<()> {
        if self.len() >= STRIDE {
            *target = Text::adopt(std::mem::take(self))?;
            return Ok(());
        }
        target.assign_part(self, 0..self.len())?;
        self.0.clear();
        Ok(())
    }

    /// Changes the case of the ASCII letters from `start` on.
    #[inline]
    pub(in crate::awk) fn change_case(&mut self, start: usize, to_upper: bool) {
        if to_upper {
            self.0[start..].make_ascii_uppercase()
        } else {
            self.0[start..].make_ascii_lowercase()
        }
    }

    #[cold]
    fn put_in_strides(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.reserve(bytes.len())?;
        for chunk in bytes.chunks(STRIDE) {
            tick_bytes(STRIDE)?;
            self.0.extend_from_slice(chunk)?;
        }
        Ok(())
    }
}

impl Sink for Builder {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        match *bytes {
            [] => Ok(()),
            [byte] => self.0.push(byte),
            _ if bytes.len() < STRIDE => self.0.extend_from_slice(bytes),
            _ => self.put_in_strides(bytes),
        }
    }

    #[inline(always)]
    fn fill(&mut self, byte: u8, mut count: usize) -> Result<()> {
        while count > 0 {
            let step = count.min(STRIDE);
            tick_bytes(step)?;
            self.0.resize(self.len() + step, byte)?;
            count -= step;
        }
        Ok(())
    }
}

impl Deref for Builder {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}
