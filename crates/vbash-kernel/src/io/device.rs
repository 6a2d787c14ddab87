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
    /// Every device, with its name in `/dev`.
    pub(crate) const NAMED: [(&str, Self); 5] = [
        ("null", Self::Null),
        ("zero", Self::Zero),
        ("full", Self::Full),
        ("random", Self::Random),
        ("urandom", Self::Urandom),
    ];

    /// Linux's major and minor numbers.
    pub(crate) fn number(self) -> (u32, u32) {
        (1, self.minor())
    }

    pub(crate) fn minor(self) -> u32 {
        match self {
            Self::Null => 3,
            Self::Zero => 5,
            Self::Full => 7,
            Self::Random => 8,
            Self::Urandom => 9,
        }
    }

    pub(crate) fn from_minor(minor: u32) -> Option<Self> {
        let mut devices = Self::NAMED.iter().map(|&(_, device)| device);
        devices.find(|device| device.minor() == minor)
    }
}

/// An open device. It has no position, and never makes a process wait.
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
        if !self.reads {
            return Err(Errno::BadDescriptor.into());
        }
        match self.device {
            Device::Null => return Ok(0),
            Device::Zero | Device::Full => buffer.fill(0),
            Device::Random | Device::Urandom => self.randomness.fill(buffer)?,
        }
        Ok(options.len_to_take(buffer))
    }

    fn write(&self, data: &[u8]) -> Result<usize> {
        if !self.writes {
            return Err(Errno::BadDescriptor.into());
        }
        match self.device {
            Device::Full => Err(Errno::NoSpace.into()),
            _ => Ok(data.len()),
        }
    }

    fn seek(&self, _position: SeekFrom) -> Result<u64> {
        Ok(0)
    }
}
