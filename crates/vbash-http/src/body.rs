//! Reading a response's body as it arrives.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use vbash_kernel::{Error, File};
use vbash_toolkit::framework::Output;
use vbash_toolkit::gzip::Decoder;

use crate::exchange::Connection;
use crate::failure::Failure;

const COPY_SIZE: usize = 64 << 10;

type Reader = Box<dyn Read + Send>;

pub(crate) struct Download {
    content: File,
    announced_length: Option<u64>,
    progress: SharedProgress,
    _connection: Connection,
}

/// What happened on the wire. An error loses its kind on its way through the decoder and the kernel.
#[derive(Default)]
struct Progress {
    received: u64,
    failure: Option<ureq::Error>,
}

#[derive(Clone, Default)]
struct SharedProgress(Arc<Mutex<Progress>>);

impl SharedProgress {
    fn lock(&self) -> MutexGuard<'_, Progress> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Download {
    /// `encoding` is what to undo, in lower case, or empty.
    pub(crate) fn new(
        reader: Reader,
        announced_length: Option<u64>,
        encoding: &str,
        connection: Connection,
    ) -> Self {
        let progress = SharedProgress::default();
        let mut reader: Reader = Box::new(Watched(reader, progress.clone()));
        match encoding {
            "" | "identity" | "none" => {}
            "gzip" | "x-gzip" => reader = Box::new(Gunzip::Unstarted(BufReader::new(reader))),
            _ => reader = Box::new(Undecodable(reader)),
        }
        Self {
            content: File::from_reader(reader),
            announced_length,
            progress,
            _connection: connection,
        }
    }

    /// How many bytes have arrived, before any decompression.
    pub(crate) fn received(&self) -> u64 {
        self.progress.lock().received
    }

    pub(crate) fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Failure> {
        match self.content.read(buffer) {
            Ok(count) => Ok(count),
            Err(Error::Stopped) => Err(Error::Stopped.into()),
            Err(error) => Err(self.cause_of(&error)),
        }
    }

    fn cause_of(&self, error: &Error) -> Failure {
        let progress = self.progress.lock();
        match &progress.failure {
            None => Failure::BadEncoding(error.to_string()),
            Some(ureq::Error::Timeout(_)) => Failure::TimedOut,
            Some(ureq::Error::Io(cause)) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                let missing = |length: u64| length.saturating_sub(progress.received);
                Failure::Cut(self.announced_length.map(missing))
            }
            Some(other) => Failure::Broken(other.to_string()),
        }
    }

    pub(crate) fn copy_to(&mut self, output: &Output) -> Result<(), Failure> {
        let mut buffer = vec![0; COPY_SIZE];
        loop {
            let count = self.read(&mut buffer)?;
            if count == 0 {
                return Ok(());
            }
            output.write(&buffer[..count])?;
            output.flush()?;
        }
    }
}

struct Watched(Reader, SharedProgress);

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer) {
            Ok(count) => {
                self.1.lock().received += count as u64;
                Ok(count)
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Err(error),
            Err(error) => {
                self.1.lock().failure = Some(error.into());
                Err(io::ErrorKind::Other.into())
            }
        }
    }
}

/// The answer to `HEAD`, or a 304, names an encoding and has no body. That is no broken gzip stream.
enum Gunzip {
    Unstarted(BufReader<Reader>),
    Started(Box<Decoder<BufReader<Reader>>>),
    Empty,
}

impl Read for Gunzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Self::Unstarted(source) = self
            && !source.fill_buf()?.is_empty()
            && let Self::Unstarted(source) = std::mem::replace(self, Self::Empty)
        {
            *self = Self::Started(Box::new(Decoder::of_all_members(source)));
        }
        match self {
            Self::Started(decoder) => decoder.read(buffer),
            _ => Ok(0),
        }
    }
}

/// A body in an encoding that was not asked for.
struct Undecodable(Reader);

impl Read for Undecodable {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 => Ok(0),
            _ => Err(io::Error::other("only gzip is understood")),
        }
    }
}
