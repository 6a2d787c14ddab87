//! HTTP for a command of another crate. Every request passes the gate, as curl's do.

use std::sync::Arc;

use ureq::http::{Method, header};
use vbash_kernel::{Buffer, Error, Process, Result};

use crate::body::Download;
use crate::failure::Failure;
use crate::location::Location;
use crate::request::Request;
use crate::target::Spelling;
use crate::transfer::Transfer;

const MAX_REDIRECTS: u32 = 20;

/// Makes requests below one URL, each with the same headers.
pub struct Client {
    base: Request,
}

/// A response whose body is still on the wire.
pub struct Reply {
    /// Such as 200.
    pub status: u16,
    /// Empty if the server named none.
    pub content_type: Vec<u8>,
    body: Download,
}

impl Client {
    /// A user and password in `url` become a header. `headers` are lines such as `Name: value`.
    pub fn new(url: &[u8], user_agent: &'static str, headers: &[Vec<u8>]) -> Result<Self> {
        let mut base = Request::new(parse_url(url)?, user_agent)?;
        base.set_header(header::ACCEPT_ENCODING, b"gzip")?;
        base.apply_header_lines(headers)?;
        Ok(Self { base })
    }

    /// Takes any certificate, as `curl --insecure` does.
    pub fn skip_certificate_check(&mut self) {
        self.base.is_insecure = true;
    }

    /// The URL that requests go below, without credentials. It ends in a slash.
    pub fn url(&self) -> String {
        format!("{}/", self.base.url.to_string().trim_end_matches('/'))
    }

    /// Gets `suffix`. If a redirect is followed, later requests go where it led, and without the
    /// credentials if that is another origin.
    pub fn get(&mut self, process: &Process, suffix: &str, may_redirect: bool) -> Result<Reply> {
        let request = self.request(suffix)?;
        let mut transfer = transfer(request, may_redirect.then_some(MAX_REDIRECTS));
        let reply = send(process, &mut transfer)?;
        if transfer.redirects > 0 && reply.status == 200 {
            let target = transfer.request.url.to_string();
            let Some(base) = target.strip_suffix(suffix) else {
                let problem = format!("it redirects to {target}, which does not end in {suffix}");
                return Err(Error::new(problem));
            };
            self.base.url = parse_url(base.as_bytes())?;
            self.base.headers = transfer.request.headers;
        }
        Ok(reply)
    }

    /// Posts `body` to `suffix`, with further header lines. It follows no redirect.
    pub fn post(
        &self,
        process: &Process,
        suffix: &str,
        headers: &[Vec<u8>],
        body: Buffer,
    ) -> Result<Reply> {
        let (body, _lease) = body.into_parts();
        let mut request = self.request(suffix)?;
        request.method = Method::POST;
        request.body = Some(Arc::new(body));
        request.apply_header_lines(headers)?;
        send(process, &mut transfer(request, None))
    }

    fn request(&self, suffix: &str) -> Result<Request> {
        let mut request = self.base.clone();
        request.url = parse_url((self.url() + suffix).as_bytes())?;
        Ok(request)
    }
}

impl Reply {
    /// Reads some of the body. Zero means its end.
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        self.body.read(buffer).map_err(explain)
    }
}

fn parse_url(text: &[u8]) -> Result<Location> {
    Location::parse(text, Spelling::Curl).map_err(explain)
}

fn transfer(request: Request, max_redirects: Option<u32>) -> Transfer {
    Transfer {
        // A redirect must not take the conversation out of TLS.
        https_only: request.url.site.scheme() == "https",
        request,
        max_redirects,
        keeps_method: false,
        deadline: None,
        redirects: 0,
    }
}

fn send(process: &Process, transfer: &mut Transfer) -> Result<Reply> {
    let response = transfer.run(process, |_, _| Ok(())).map_err(explain)?;
    let content_type = response.header(header::CONTENT_TYPE).unwrap_or_default();
    Ok(Reply {
        status: response.status(),
        content_type: content_type.to_vec(),
        body: response.into_body(true),
    })
}

fn explain(failure: Failure) -> Error {
    match crate::curl::explain(failure) {
        Ok((_, message)) => Error::new(message),
        Err(error) => error,
    }
}
