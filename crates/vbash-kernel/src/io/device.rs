//! The devices in `/dev`.

use std::io::SeekFrom;
use std::rc::Rc;

use super::{File, ReadOptions, Stream};
use crate::randomness::Randomness;
use crate::{Errno, Kind, Metadata, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Device {
    Null,
    Zero,
    Full,
    Random,
    Urandom,
}

impl Device {
    pub(crate) const NAMED: [(&str, Self); 5] = [
        ("null", Self::Null),
        ("zero", Self::Zero),
        ("full", Self::Full),
        ("random", Self::Random),
        ("urandom", Self::Urandom),
    ];

    /// Linux's major and minor numbers.
    pub(crate) fn number(self) -> (u32, u32) {
        let minor = match self {
            Self::Null => 3,
            Self::Zero => 5,
            Self::Full => 7,
            Self::Random => 8,
            Self::Urandom => 9,
        };
        (1, minor)
    }
}

pub(crate) struct OpenDevice {
    pub(crate) device: Device,
    pub(crate) metadata: Metadata,
    pub(crate) reads: bool,
    pub(crate) writes: bool,
    pub(crate) randomness: Rc<Randomness>,
}

impl File {
    /// `/dev/null`, open for reading and writing.
    pub fn null() -> File {
        let metadata = Metadata::of_stream(Kind::CharDevice);
        File::new(OpenDevice {
            device: Device::Null,
            metadata,
            reads: true,
            writes: true,
            randomness: Rc::default(),
        })
    }
}

impl Stream for OpenDevice {
    fn metadata(&self) -> Result<Metadata> {
        Ok(self.metadata.clone())
    }

    fn read(&self, buffer: &mut [u8], options: &ReadOptions) -> Result<usize> {
        match self.device {
            _ if !self.reads => return Err(Errno::BadDescriptor.into()),
            Device::Null => return Ok(0),
            Device::Zero | Device::Full => buffer.fill(0),
            Device::Random | Device::Urandom => self.randomness.fill(buffer)?,
        }
        Ok(options.len_to_take(buffer))
    }

    fn write(&self, data: &[u8]) -> Result<usize> {
        match self.device {
            _ if !self.writes => Err(Errno::BadDescriptor.into()),
            Device::Full => Err(Errno::NoSpace.into()),
            _ => Ok(data.len()),
        }
    }

    fn seek(&self, _position: SeekFrom) -> Result<u64> {
        Ok(0)
    }
}
