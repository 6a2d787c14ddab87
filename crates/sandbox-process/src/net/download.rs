//! Taking a large plain download out of hyper's hands, so that its body can be [spliced](super::splice).

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use hyper::body::{Body, Incoming};
use hyper::client::conn::http1::Connection;
use hyper::{Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

/// For less, keeping the client's connection alive is worth more.
const LARGE: u64 = 4 << 20;

pub(super) struct Download {
    /// The response's head, and what hyper has read of its body.
    start: Vec<u8>,
    server: TcpStream,
    left: u64,
}

pub(super) fn is_large(response: &Response<Incoming>) -> bool {
    response.status() == StatusCode::OK
        && response
            .body()
            .size_hint()
            .exact()
            .is_some_and(|len| len >= LARGE)
}

impl Download {
    pub(super) fn take_over(
        response: Response<Incoming>,
        connection: Connection<TokioIo<TcpStream>, Incoming>,
    ) -> Self {
        let (head, mut body) = response.into_parts();
        let len = body.size_hint().lower();
        let mut start = b"HTTP/1.1 200 OK\r\nconnection: close\r\n".to_vec();
        for (name, value) in &head.headers {
            start.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
        }
        start.extend(b"\r\n");
        let end = start.len() as u64 + len;
        while let Poll::Ready(Some(Ok(frame))) =
            Pin::new(&mut body).poll_frame(&mut Context::from_waker(Waker::noop()))
        {
            start.extend(frame.into_data().unwrap_or_default());
        }
        let parts = connection.into_parts();
        start.extend(parts.read_buf);
        start.truncate(usize::try_from(end).unwrap_or(usize::MAX));
        Self {
            left: end - start.len() as u64,
            start,
            server: parts.io.into_inner(),
        }
    }

    pub(super) async fn send(self, mut client: TcpStream) -> io::Result<()> {
        client.write_all(&self.start).await?;
        super::splice::transfer(&self.server, &client, self.left).await
    }
}
