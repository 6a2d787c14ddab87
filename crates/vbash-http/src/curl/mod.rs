//! `curl`

mod body;
mod explain;
mod glob;
mod options;
mod write_out;

use std::sync::Arc;
use std::time::{Duration, Instant};

use ureq::http::{Method, header};
use vbash_toolkit::framework::prelude::*;

use self::explain::BAD_URL;
pub(crate) use self::explain::explain;
use self::glob::{Glob, Instance};
use self::options::{OPTIONS, Settings};
use self::write_out::Facts;
use crate::exchange::{Response, header_lines};
use crate::failure::Failure;
use crate::location::Location;
use crate::request::Request;
use crate::target::{Spelling, Target, escape};
use crate::transfer::Transfer;

pub(crate) static CURL: Tool<Settings> = Tool::new(
    "curl",
    "[OPTION]... URL...",
    "Transfer data over HTTP and HTTPS",
    OPTIONS,
    run,
)
.failure_status(2)
.notes(
    "It reaches only the hosts that the sandbox's policy allows, on every redirect too.
Header names are shown in their customary case, whatever the server sent.",
);

const HTTP_ERROR: u8 = 22;
const DEFAULT_MAX_REDIRECTS: u32 = 50;

struct Curl<'a> {
    cx: &'a Context<'a>,
    settings: Settings,
    body: Option<Body>,
    header_dump: Option<Output>,
}

struct Body {
    bytes: Arc<Vec<u8>>,
    method: Method,
    content_type: Option<String>,
    _lease: Lease,
}

fn run(cx: &Context, mut settings: Settings, _: Operands) -> Result<()> {
    if settings.urls.is_empty() {
        return Err(Error::usage("no URL specified"));
    }
    for given in std::mem::take(&mut settings.headers) {
        let text = body::text_or_file(cx, &given)?;
        let lines: Vec<&[u8]> = if given.starts_with(b"@") {
            text.lines().take(1 << 16).collect()
        } else {
            vec![&text]
        };
        settings.headers.extend(
            lines
                .into_iter()
                .filter(|line| !line.is_empty())
                .map(<[u8]>::to_vec),
        );
    }
    let header_dump = settings
        .dump_headers
        .as_deref()
        .map(|file| create(cx, file))
        .transpose()?;
    let curl = Curl {
        cx,
        body: Body::new(cx, &settings)?,
        settings,
        header_dump,
    };
    (0..curl.settings.urls.len()).try_for_each(|index| curl.fetch_all(index))
}

fn create(cx: &Context, file: &[u8]) -> Result<Output> {
    if file == b"-" {
        Ok(cx.out.clone())
    } else {
        cx.open(file, Open::TRUNCATE)
            .map(Output::new)
            .context(|| quote(file))
    }
}

impl Body {
    fn new(cx: &Context, settings: &Settings) -> Result<Option<Self>> {
        let (content, method, content_type) =
            match (&settings.data[..], &settings.form[..], &settings.upload) {
                ([], [], None) => return Ok(None),
                (data, [], None) => (
                    body::data(cx, data)?,
                    Method::POST,
                    Some("application/x-www-form-urlencoded".into()),
                ),
                ([], form, None) => body::form(cx, form)
                    .map(|(content, kind)| (content, Method::POST, Some(kind)))?,
                ([], [], Some(file)) => (body::read(cx, file)?, Method::PUT, None),
                _ => return Err(Error::usage("-d, -F and -T cannot be mixed")),
            };
        let (bytes, lease) = content.into_parts();
        Ok(Some(Self {
            bytes: Arc::new(bytes),
            method,
            content_type,
            _lease: lease,
        }))
    }
}

impl Curl<'_> {
    /// Fetches each URL that the one at `index` stands for.
    fn fetch_all(&self, index: usize) -> Result<()> {
        let text = &self.settings.urls[index];
        let glob = match self.settings.globs_are_text {
            true => Ok(Glob::literal(text)),
            false => Glob::parse(text),
        };
        let glob = match glob {
            Ok(glob) => glob,
            Err(problem) => {
                self.cx.set_status(BAD_URL);
                if self.settings.silent && !self.settings.show_error {
                    return Ok(());
                }
                return self.cx.warn(format_args!(
                    "({BAD_URL}) {problem} in URL; -g takes brackets as text"
                ));
            }
        };
        for number in 0..glob.count {
            tick_bytes(text.len())?;
            self.fetch(index, &glob.instance(number))?;
        }
        Ok(())
    }

    /// As with the real curl, the last URL decides the status.
    fn fetch(&self, index: usize, instance: &Instance) -> Result<()> {
        let (started, mut facts) = (Instant::now(), Facts::default());
        let outcome = self.transfer(index, instance, &mut facts);
        let is_refusal = matches!(outcome, Err(Failure::Refused(_)));
        let complaint = match outcome {
            Ok(())
                if facts.status >= 400 && (self.settings.fail || self.settings.fail_with_body) =>
            {
                Some((
                    HTTP_ERROR,
                    format!("The requested URL returned error: {}", facts.status),
                ))
            }
            Ok(()) => None,
            Err(failure) => Some(explain(failure)?),
        };
        if let Some((code, message)) = complaint {
            facts.exit_code = code;
            if !self.settings.silent || self.settings.show_error || is_refusal {
                self.cx.warn(format_args!("({code}) {message}"))?;
            }
        }
        self.cx.set_status(facts.exit_code);
        facts.elapsed = started.elapsed();
        match &self.settings.write_out {
            Some(format) => facts.print(&body::text_or_file(self.cx, format)?, &self.cx.out),
            None => Ok(()),
        }
    }

    fn transfer(
        &self,
        index: usize,
        instance: &Instance,
        facts: &mut Facts,
    ) -> Result<(), Failure> {
        let settings = &self.settings;
        let request = self.request(&instance.url)?;
        let file = self.output_file(index, instance, &request.url.target)?;
        (facts.url, facts.uploaded) = (
            request.url.to_string(),
            request.body.as_ref().map_or(0, |body| body.len()),
        );
        let (response, heads) = self.send_with_retries(&request, facts)?;
        if settings.fail && facts.status >= 400 {
            return Ok(());
        }
        if settings.create_dirs {
            self.cx
                .create_dir_all(path::dir_name(&file), 0o750)
                .context(|| quote(&file))?;
        }
        let name = (file != b"-").then_some(&file[..]);
        let destination = Destination::open(self.cx, name).context(|| quote(&file))?;
        let output = &destination.out;
        if settings.include_headers || settings.head_only {
            output.write(&heads).and_then(|()| output.flush())?;
        }
        let mut body = response.into_body(settings.compressed);
        let copied = body.copy_to(output);
        facts.downloaded = body.received();
        copied?;
        Ok(destination.finish()?)
    }

    fn send_with_retries(
        &self,
        request: &Request,
        facts: &mut Facts,
    ) -> Result<(Response, Buffer), Failure> {
        let mut attempt = 0;
        loop {
            let sent = self.send(request.clone(), facts);
            let is_transient = match &sent {
                Ok((response, _)) => matches!(response.status(), 408 | 429 | 500 | 502..=504),
                Err(Failure::CannotConnect(..)) => self.settings.retry_refused,
                Err(failure) => matches!(failure, Failure::TimedOut | Failure::UnknownHost(_)),
            };
            if !is_transient || attempt == self.settings.retries {
                return sent;
            }
            drop(sent);
            self.cx.sleep(
                self.settings
                    .retry_delay
                    .unwrap_or(Duration::from_secs(1 << attempt.min(9))),
            )?;
            attempt += 1;
        }
    }

    /// The final response, and the headers of every response on the way.
    fn send(&self, request: Request, facts: &mut Facts) -> Result<(Response, Buffer), Failure> {
        let settings = &self.settings;
        let mut transfer = Transfer {
            request,
            max_redirects: settings
                .follow
                .then_some(settings.max_redirects.unwrap_or(DEFAULT_MAX_REDIRECTS)),
            keeps_method: settings.method.is_some(),
            https_only: settings.https_only,
            deadline: settings.max_time.map(|time| Instant::now() + time),
            redirects: 0,
        };
        let mut heads = Buffer::new();
        let response = transfer.run(self.cx, |request, response| {
            (facts.status, facts.headers) = (response.status(), response.head.headers.clone());
            heads.extend_from_slice(&self.show_exchange(request, response)?)
        });
        (facts.url, facts.redirects) = (transfer.request.url.to_string(), transfer.redirects);
        let response = response?;
        facts.redirect_url = transfer
            .redirect_target(&response)
            .and_then(Result::ok)
            .map(|url| url.to_string())
            .unwrap_or_default();
        Ok((response, heads))
    }

    /// Serves `-v` and `-D`, and gives the response's headers as `-i` shows them.
    fn show_exchange(&self, request: &Request, response: &Response) -> Result<Vec<u8>> {
        let block = |prefix: &str, lines: &mut dyn Iterator<Item = Vec<u8>>| -> Vec<u8> {
            lines
                .chain([Vec::new()])
                .flat_map(|line| [prefix.as_bytes(), &line, b"\r\n"].concat())
                .collect()
        };
        if self.settings.verbose {
            let start = format!(
                "{} {} HTTP/1.1",
                request.method,
                request.url.target.as_bytes().as_bstr()
            )
            .into_bytes();
            self.cx.write_stderr(&block(
                "> ",
                &mut std::iter::once(start).chain(header_lines(&request.headers)),
            ))?;
            self.cx
                .write_stderr(&block("< ", &mut response.head_lines()))?;
        }
        let head = block("", &mut response.head_lines());
        self.header_dump
            .iter()
            .try_for_each(|dump| dump.write(&head).and_then(|()| dump.flush()))?;
        Ok(head)
    }

    fn request(&self, text: &[u8]) -> Result<Request, Failure> {
        let settings = &self.settings;
        let spelling = match settings.keeps_dots {
            true => Spelling::CurlAsIs,
            false => Spelling::Curl,
        };
        let mut request = Request::new(Location::parse(text, spelling)?, "curl/7.88.1")?;
        if let Some(body) = &self.body {
            self.attach(body, &mut request)?;
        }
        if settings.compressed {
            request.set_header(header::ACCEPT_ENCODING, b"gzip")?;
        }
        request
            .apply_header_lines(&settings.implied_headers)
            .and_then(|()| request.apply_header_lines(&settings.headers))
            .map_err(|error| error.with_status(2))?;
        request.method = settings
            .method
            .clone()
            .or(settings.head_only.then_some(Method::HEAD))
            .unwrap_or(request.method);
        Ok(Request {
            is_insecure: settings.insecure,
            connect_timeout: settings.connect_timeout,
            ..request
        })
    }

    fn attach(&self, body: &Body, request: &mut Request) -> Result<(), Failure> {
        let target = request.url.target.clone();
        if self.settings.data_in_query {
            let separator = match target.query() {
                b"" => "?",
                b"?" => "",
                _ => "&",
            };
            let text = [target.as_bytes(), separator.as_bytes(), &body.bytes].concat();
            return request.url.set_target(&text);
        }
        if let Some(file) = self.settings.upload.as_deref()
            && file != b"-"
            && target.file_name().is_empty()
        {
            let is_reserved = |byte: u8| !byte.is_ascii_alphanumeric() && !b"-._~".contains(&byte);
            let name = escape(path::base_name(file), is_reserved);
            request
                .url
                .set_target(&[target.path(), &name, target.query()].concat())?;
        }
        (request.method, request.body) = (body.method.clone(), Some(body.bytes.clone()));
        Ok(body
            .content_type
            .iter()
            .try_for_each(|kind| request.set_header(header::CONTENT_TYPE, kind.as_bytes()))?)
    }

    fn output_file(&self, index: usize, instance: &Instance, target: &Target) -> Result<Vec<u8>> {
        let name = match self.settings.outputs.get(index) {
            Some(Some(name)) if name != b"-" => &instance.file_name(name)?[..],
            Some(None) => match target.file_name() {
                b"" => return Err(Error::new("the URL has no file name")),
                name => name,
            },
            _ => return Ok(b"-".into()),
        };
        Ok(path::join(&self.settings.output_dir, name))
    }
}
