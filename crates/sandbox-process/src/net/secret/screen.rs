//! Keeping a token for reading out of its server's answers. An error page or a redirect may quote the request.

use std::io::{self, Write};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use data_encoding::BASE64;
use flate2::write::MultiGzDecoder;
use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};
use hyper::ext::ReasonPhrase;
use hyper::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, HeaderValue, RANGE};
use hyper::{Method, Request, Response};
use sandbox_core::{ChosenSecrets, Denial};

use super::Target;
use crate::net::Denials;

/// A shorter text may be in a download by chance.
const SHORTEST: usize = 12;

/// What the answer to one request must pass. The default changes nothing.
#[derive(Default)]
pub(in crate::net) struct Screen {
    spellings: Vec<Vec<u8>>,
    takes_gzip: bool,
    is_beyond_paths: bool,
    host: String,
    port: u16,
    denials: Denials,
}

impl Screen {
    /// Also has `request` ask for no packing that would hide a token from the search.
    pub(super) fn new<B>(
        chosen: &ChosenSecrets<'_>,
        request: &mut Request<B>,
        target: &Target,
        denials: &Denials,
    ) -> Self {
        // Any other header may hold what is no secret, such as the version of an API.
        let tokens = chosen.headers.iter().filter(|it| it.is_for_reading());
        let spellings = Vec::from_iter(tokens.flat_map(|it| spellings(it.expose_value())));
        let mut takes_gzip = false;
        if !spellings.is_empty() {
            let is_whole =
                request.method() != Method::HEAD && !request.headers().contains_key(RANGE);
            let accepted = request.headers().get(ACCEPT_ENCODING);
            let accepted = accepted.and_then(|it| it.to_str().ok()).unwrap_or_default();
            takes_gzip = is_whole && accepted.contains("gzip");
            let packing = HeaderValue::from_static(if takes_gzip { "gzip" } else { "identity" });
            request.headers_mut().insert(ACCEPT_ENCODING, packing);
            request.headers_mut().remove("te");
        }
        Self {
            spellings,
            takes_gzip,
            is_beyond_paths: chosen.is_beyond_paths,
            host: target.host.clone(),
            port: target.port,
            denials: denials.clone(),
        }
    }

    pub(in crate::net) fn reads_body(&self) -> bool {
        !self.spellings.is_empty()
    }

    pub(in crate::net) fn pass(self, response: Response<Incoming>) -> Response<Screened> {
        let (mut head, body) = response.into_parts();
        if self.is_beyond_paths && matches!(head.status.as_u16(), 401 | 403) {
            let (host, port) = (self.host.clone(), self.port);
            self.denials.add(Denial::TokenPath { host, port });
        }
        if self.reads_body() {
            head.extensions.remove::<ReasonPhrase>();
            for value in head.headers.values_mut() {
                let mut text = value.as_bytes().to_vec();
                self.blank(&mut text);
                *value = HeaderValue::try_from(text).unwrap_or(HeaderValue::from_static(""));
            }
        }
        let packing = head.headers.get(CONTENT_ENCODING);
        let is_gzip = packing.is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(b"gzip"));
        let unpacks = self.takes_gzip && is_gzip && !body.is_end_stream();
        if unpacks {
            head.headers.remove(CONTENT_ENCODING);
            head.headers.remove(CONTENT_LENGTH);
        }
        let body = Screened {
            body,
            screen: self,
            unpacker: unpacks.then(|| MultiGzDecoder::new(Vec::new())),
            held: Vec::new(),
            has_ended: false,
        };
        Response::from_parts(head, body)
    }

    fn blank(&self, text: &mut [u8]) {
        for spelling in &self.spellings {
            let starts = Vec::from_iter(memchr::memmem::find_iter(text, spelling));
            if !starts.is_empty() {
                let (host, port) = (self.host.clone(), self.port);
                self.denials.add(Denial::TokenEcho { host, port });
            }
            for start in starts {
                text[start..][..spelling.len()].fill(b'*');
            }
        }
    }

    /// Blanks `held`, and takes all of it but an end with which a token may start.
    fn release(&self, held: &mut Vec<u8>) -> Vec<u8> {
        self.blank(held);
        let longest = self.spellings.iter().map(Vec::len).max().unwrap_or(0);
        let mut starts = held.len().saturating_sub(longest)..held.len();
        let may_go_on = |&at: &usize| self.spellings.iter().any(|it| it.starts_with(&held[at..]));
        let end = starts.find(may_go_on).unwrap_or(held.len());
        let rest = held.split_off(end);
        std::mem::replace(held, rest)
    }
}

/// The secret parts of a header's `value`: as they are, and as a URL or JSON would quote them.
fn spellings(value: &str) -> Vec<Vec<u8>> {
    let (scheme, token) = value.split_once(' ').unwrap_or(("", value));
    let mut parts = vec![value.to_owned(), token.trim_end_matches('=').to_owned()];
    if scheme == "Basic"
        && let Ok(login) = BASE64.decode(token.as_bytes())
        && let Some((name, password)) = String::from_utf8_lossy(&login).split_once(':')
    {
        // Without a password, the name is the token.
        parts.push(if password.is_empty() { name } else { password }.to_owned());
    }
    let mut spellings = Vec::new();
    for part in parts.into_iter().filter(|part| part.len() >= SHORTEST) {
        let in_path = part.replace('+', "%2B").replace('=', "%3D");
        let in_query = in_path.replace('/', "%2F");
        spellings.extend([in_path, in_query, part.replace('/', "\\/"), part]);
    }
    spellings.sort();
    spellings.dedup();
    spellings.into_iter().map(String::into_bytes).collect()
}

/// A body on its way through a [`Screen`].
pub(in crate::net) struct Screened {
    body: Incoming,
    screen: Screen,
    unpacker: Option<MultiGzDecoder<Vec<u8>>>,
    held: Vec<u8>,
    has_ended: bool,
}

impl Screened {
    /// Takes the next piece, or `None` at the end, and gives what may leave.
    fn take(&mut self, piece: Option<&[u8]>) -> io::Result<Vec<u8>> {
        if let Some(unpacker) = &mut self.unpacker {
            match piece {
                Some(piece) => unpacker.write_all(piece)?,
                None => unpacker.try_finish()?,
            }
            self.held.append(unpacker.get_mut());
        } else {
            self.held.extend_from_slice(piece.unwrap_or_default());
        }
        let mut released = self.screen.release(&mut self.held);
        if piece.is_none() {
            self.has_ended = true;
            released.append(&mut self.held);
        }
        Ok(released)
    }
}

impl Body for Screened {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        while !self.has_ended {
            let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
            let frame = frame.transpose().map_err(io::Error::other)?;
            if !self.screen.reads_body() {
                return Poll::Ready(frame.map(Ok));
            }
            // Trailers end the body, and are left out.
            let piece = frame.and_then(|frame| frame.into_data().ok());
            let released = self.take(piece.as_deref())?;
            if !released.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(released.into()))));
            }
        }
        Poll::Ready(None)
    }

    fn is_end_stream(&self) -> bool {
        let is_all_out = self.unpacker.is_none() && self.held.is_empty();
        self.has_ended || is_all_out && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        match self.body.size_hint().exact() {
            Some(left) if self.unpacker.is_none() => {
                SizeHint::with_exact(left + self.held.len() as u64)
            }
            _ => SizeHint::default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_blanked_wherever_the_pieces_end() {
        let screen = Screen {
            spellings: spellings("Bearer fake/token+0123"),
            ..Screen::default()
        };
        let text = b"fake fake/token+0123 fake%2Ftoken%2B0123 fak";
        for size in 1..text.len() {
            let (mut held, mut released) = (Vec::new(), Vec::new());
            for piece in text.chunks(size) {
                held.extend(piece);
                released.extend(screen.release(&mut held));
            }
            released.extend(held);
            assert_eq!(released, b"fake *************** ******************* fak");
        }
    }
}
