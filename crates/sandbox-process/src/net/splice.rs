//! Moving bytes from socket to socket inside the kernel, which spares two copies of each.

use std::io;

use hyper::body::Bytes;
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use rustix::pipe::{PipeFlags, SpliceFlags, fcntl_setpipe_size, pipe_with, splice};
use tokio::io::{AsyncWriteExt, Interest};
use tokio::net::TcpStream;

const PIECE: usize = 256 << 10;

/// One end of a tunnel.
pub(super) struct Tunnel {
    pub(super) stream: TcpStream,
    /// What came right behind the head of `CONNECT` or of its response.
    pub(super) early: Bytes,
}

impl From<TcpStream> for Tunnel {
    fn from(stream: TcpStream) -> Self {
        Self {
            stream,
            early: Bytes::new(),
        }
    }
}

impl Tunnel {
    pub(super) fn of(upgraded: Upgraded) -> io::Result<Self> {
        let parts = upgraded
            .downcast::<TokioIo<TcpStream>>()
            .map_err(|_| io::ErrorKind::Unsupported)?;
        Ok(Self {
            stream: parts.io.into_inner(),
            early: parts.read_buf,
        })
    }

    pub(super) async fn join(mut self, mut other: Self) {
        if tokio::try_join!(
            other.stream.write_all(&self.early),
            self.stream.write_all(&other.early)
        )
        .is_ok()
        {
            relay(self.stream, other.stream).await;
        }
    }
}

/// Joins two connections until both directions have ended.
pub(super) async fn relay(one: TcpStream, other: TcpStream) {
    let pass = async |from, to| {
        transfer(from, to, u64::MAX).await?;
        Ok::<_, io::Error>(rustix::net::shutdown(to, rustix::net::Shutdown::Write)?)
    };
    let _ = tokio::try_join!(pass(&one, &other), pass(&other, &one));
}

/// Moves `left` bytes, or fewer if `from` ends.
pub(super) async fn transfer(from: &TcpStream, to: &TcpStream, mut left: u64) -> io::Result<()> {
    while left > 0 {
        from.readable().await?;
        // A pipe lasts only while data flows, so that an idle connection holds no descriptors for it.
        let (outlet, inlet) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
        // A user's large pipes are limited, and a small one works too.
        let _ = fcntl_setpipe_size(&inlet, PIECE);
        let flags = SpliceFlags::MOVE | SpliceFlags::NONBLOCK;
        while left > 0 {
            let fill = || {
                Ok(splice(
                    from,
                    None,
                    &inlet,
                    None,
                    left.min(PIECE as u64) as usize,
                    flags,
                )?)
            };
            let mut held = match from.try_io(Interest::READABLE, fill) {
                Ok(0) => return Ok(()),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                filled => filled?,
            };
            left -= held as u64;
            while held > 0 {
                held -= to
                    .async_io(Interest::WRITABLE, || {
                        Ok(splice(&outlet, None, to, None, held, flags)?)
                    })
                    .await?;
            }
        }
    }
    Ok(())
}
