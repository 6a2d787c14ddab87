//! The streams that the proxy speaks HTTP over.

use std::io::{self, Cursor};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};

use crate::net::splice::Tunnel;

pub(super) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub(super) type Stream = Box<dyn Duplex>;

/// All of a tunnel, with what has been read of it.
pub(super) fn whole(tunnel: Tunnel) -> Stream {
    let (reader, writer) = tunnel.stream.into_split();
    let reader = Cursor::new(tunnel.early).chain(reader);
    Box::new(tokio::io::join(reader, writer))
}

/// Takes the end of the connection for the end of TLS, which many peers do not announce. HTTP's own
/// framing still finds a message that was cut short.
pub(super) fn lenient(tls: impl Duplex + 'static) -> Stream {
    let (reader, writer) = tokio::io::split(tls);
    Box::new(tokio::io::join(Lenient(reader), writer))
}

struct Lenient<R>(R);

impl<R: AsyncRead + Unpin> AsyncRead for Lenient<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        match ready!(Pin::new(&mut self.0).poll_read(context, buffer)) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Poll::Ready(Ok(())),
            read => Poll::Ready(read),
        }
    }
}
