//! `wget`

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::percent_decode;
use ureq::http::{Method, header};
use vbash_toolkit::framework::prelude::*;

use crate::exchange::Response;
use crate::failure::Failure;
use crate::location::Location;
use crate::request::{Request, basic_credentials, parse_method, parse_seconds};
use crate::target::{Spelling, Target};
use crate::transfer::Transfer;
use crate::{push, set};

pub(crate) static WGET: Tool<Settings> = Tool::new("wget", "[OPTION]... URL...", "Download files over HTTP and HTTPS", OPTIONS, run)
    .usage_status(2)
    .notes("It reaches only the hosts that the sandbox's policy allows, on every redirect too.\nIt reports one line a file, and tries once unless --tries is given.");

#[derive(Default)]
pub(crate) struct Settings {
    url_file: Option<Vec<u8>>,
    output: Option<Vec<u8>>,
    prefix: Option<Vec<u8>>,
    no_clobber: bool,
    quiet: bool,
    show_headers: bool,
    spider: bool,
    content_on_error: bool,
    method: Option<Method>,
    headers: Vec<Vec<u8>>,
    body: Option<BodySource>,
    user: Option<Vec<u8>>,
    password: Option<Vec<u8>>,
    max_redirects: Option<u32>,
    tries: Option<u32>,
    timeout: Option<Duration>,
    https_only: bool,
    insecure: bool,
}

enum BodySource {
    Text(Vec<u8>),
    File(Vec<u8>),
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "-i --input-file",
        "FILE",
        "read more URLs from this file",
        |s, file| set(&mut s.url_file, file.into()),
    ),
    Opt::value(
        "-O --output-document",
        "FILE",
        "write everything here; - is standard output",
        |s, file| set(&mut s.output, file.into()),
    ),
    Opt::value(
        "-P --directory-prefix",
        "DIR",
        "save files in this folder",
        |s, dir| set(&mut s.prefix, dir.into()),
    ),
    Opt::flag("--no-clobber", "skip files that exist (also -nc)", |s| {
        s.no_clobber = true
    }),
    Opt::flag(
        "-q --quiet",
        "print nothing, except the policy's refusals",
        |s| s.quiet = true,
    ),
    Opt::flag(
        "--no-verbose",
        "always so: one line a file (also -nv)",
        |_| {},
    ),
    Opt::flag("-S --server-response", "show the response's headers", |s| {
        s.show_headers = true
    }),
    Opt::flag("--spider", "only check that the URLs exist", |s| {
        s.spider = true
    }),
    Opt::flag(
        "--content-on-error",
        "save the body of an HTTP error too",
        |s| s.content_on_error = true,
    ),
    Opt::value("--method", "METHOD", "use this method", |s, method| {
        set(&mut s.method, parse_method(&method.to_ascii_uppercase())?)
    }),
    Opt::value("--header", "LINE", "add or replace a header", |s, line| {
        push(&mut s.headers, line.into())
    }),
    Opt::value(
        "-U --user-agent",
        "NAME",
        "send this User-Agent",
        |s, name| push(&mut s.headers, [b"User-Agent: ", name].concat()),
    ),
    Opt::value("--referer", "URL", "send this Referer", |s, url| {
        push(&mut s.headers, [b"Referer: ", url].concat())
    }),
    Opt::value(
        "--post-data --body-data",
        "DATA",
        "send this body",
        |s, data| set(&mut s.body, BodySource::Text(data.into())),
    ),
    Opt::value(
        "--post-file --body-file",
        "FILE",
        "send this file as the body",
        |s, file| set(&mut s.body, BodySource::File(file.into())),
    ),
    Opt::value(
        "--user --http-user",
        "USER",
        "use basic authentication",
        |s, user| set(&mut s.user, user.into()),
    ),
    Opt::value(
        "--password --http-password",
        "PASSWORD",
        "with this password",
        |s, password| set(&mut s.password, password.into()),
    ),
    Opt::value(
        "--max-redirect",
        "NUM",
        "follow this many redirects at most (20)",
        |s, count| {
            set(
                &mut s.max_redirects,
                parse_number(count, "invalid number of redirects")?,
            )
        },
    ),
    Opt::value(
        "-t --tries",
        "NUM",
        "try this often when the connection fails; 0 is for ever",
        |s, count| {
            set(
                &mut s.tries,
                parse_number(count, "invalid number of tries")?,
            )
        },
    ),
    Opt::value(
        "-T --timeout",
        "SECONDS",
        "give up when the server is silent this long",
        |s, time| parse_seconds(time).map(|time| s.timeout = time),
    ),
    Opt::flag("--https-only", "use HTTPS only", |s| s.https_only = true),
    Opt::flag("--no-check-certificate", "do not check certificates", |s| {
        s.insecure = true
    }),
    Opt::value("-n", "c|v", "", |s, letters| match letters {
        b"c" | b"v" => {
            s.no_clobber |= letters == b"c";
            Ok(())
        }
        _ => Err(Error::usage(format_args!(
            "option '-n{}' is not supported",
            letters.as_bstr()
        ))),
    }),
    Opt::unsupported(
        "-r --recursive -m --mirror -p --page-requisites -c --continue -N --timestamping -b --background",
        "it is not implemented",
    ),
];

const FILE_ERROR: u8 = 3;
const NETWORK_ERROR: u8 = 4;
const SERVER_ERROR: u8 = 8;

struct Wget<'a> {
    cx: &'a Context<'a>,
    settings: Settings,
    body: Option<Arc<Vec<u8>>>,
    document: Option<Output>,
    /// Whether any body arrived whole, and whether any broke off.
    has_document: Cell<bool>,
    is_cut: Cell<bool>,
}

fn run(cx: &Context, settings: Settings, urls: Operands) -> Result<()> {
    let file_error =
        |file: &[u8], error: Error| error.context(quote_if_needed(file)).with_status(FILE_ERROR);
    let read = |file: &[u8]| {
        cx.input(file)
            .and_then(|mut input| input.read_all())
            .map_err(|error| file_error(file, error))
    };
    if urls.is_empty() && settings.url_file.is_none() {
        return Err(Error::usage("missing URL").with_status(1));
    }
    let listed = settings
        .url_file
        .as_deref()
        .map(read)
        .transpose()?
        .unwrap_or_default();
    let (body, _lease) = match &settings.body {
        None => (None, None),
        Some(BodySource::Text(text)) => (Some(text.clone()), None),
        Some(BodySource::File(file)) => Some(read(file)?.into_parts()).unzip(),
    };
    let document = match settings.output.as_deref() {
        None => None,
        Some(b"-") => Some(Destination::open(cx, None)?),
        Some(file) => {
            Some(Destination::open(cx, Some(file)).map_err(|error| file_error(file, error))?)
        }
    };
    let wget = Wget {
        cx,
        settings,
        body: body.map(Arc::new),
        document: document.as_ref().map(|document| document.out.clone()),
        has_document: Cell::new(false),
        is_cut: Cell::new(false),
    };
    let listed = listed
        .lines()
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty());
    urls.iter()
        .map(Vec::as_slice)
        .chain(listed)
        .try_for_each(|url| {
            tick().and_then(|()| {
                wget.download(url)
                    .or_else(|failure| wget.report(url, failure))
            })
        })?;
    match document {
        Some(document) if wget.has_document.get() && !wget.is_cut.get() => document
            .finish()
            .map_err(|error| error.with_status(FILE_ERROR)),
        // The file of `-O` keeps its old content.
        _ => Ok(()),
    }
}

impl Wget<'_> {
    fn download(&self, text: &[u8]) -> Result<(), Failure> {
        let request = self.request(text)?;
        let name = path::join(
            self.settings.prefix.as_deref().unwrap_or_default(),
            &file_name(&request.url.target),
        );
        if self.settings.no_clobber
            && self.document.is_none()
            && self.cx.lstat(&name).optional()?.is_some()
        {
            return Ok(self.say(format_args!(
                "File {} already there; not retrieving.",
                quote_value(&name)
            ))?);
        }
        let response = self.send(&request)?;
        let status = response.head.status;
        if response.status() >= 400 {
            self.fail(if response.status() == 401 {
                6
            } else {
                SERVER_ERROR
            });
            self.say(format_args!(
                "{}: ERROR {}: {}.",
                request.url,
                status.as_u16(),
                status.canonical_reason().unwrap_or_default()
            ))?;
            if !self.settings.content_on_error {
                return Ok(());
            }
        }
        if self.settings.spider {
            return Ok(self.say(format_args!("URL: {} {status}", request.url))?);
        }
        let (output, name) = match &self.document {
            Some(document) => (
                document.clone(),
                self.settings.output.clone().unwrap_or_default(),
            ),
            None => self
                .create_unused(&name)
                .context(|| quote_if_needed(&name))?,
        };
        let mut body = response.into_body(false);
        body.copy_to(&output)
            .inspect_err(|_| self.is_cut.set(true))?;
        let size = body.received();
        self.has_document.set(true);
        Ok(self.say(format_args!(
            "URL:{} [{size}] -> \"{}\"",
            request.url,
            name.as_bstr()
        ))?)
    }

    fn request(&self, text: &[u8]) -> Result<Request, Failure> {
        let settings = &self.settings;
        let mut request = Request::new(Location::parse(text, Spelling::Wget)?, "Wget/1.21.3")?;
        if self.body.is_some() {
            (request.method, request.body) = (Method::POST, self.body.clone());
            request.set_header(header::CONTENT_TYPE, b"application/x-www-form-urlencoded")?;
        }
        if let Some(user) = &settings.user {
            let login = [
                user,
                &b":"[..],
                settings.password.as_deref().unwrap_or_default(),
            ]
            .concat();
            request.set_header(header::AUTHORIZATION, &basic_credentials(&login))?;
        }
        request
            .apply_header_lines(&settings.headers)
            .map_err(|error| error.with_status(2))?;
        request.method = settings
            .method
            .clone()
            .or(settings.spider.then_some(Method::HEAD))
            .unwrap_or(request.method);
        Ok(Request {
            is_insecure: settings.insecure,
            connect_timeout: settings.timeout,
            idle_timeout: settings.timeout,
            ..request
        })
    }

    fn send(&self, request: &Request) -> Result<Response, Failure> {
        let mut tries = 0;
        loop {
            let mut transfer = Transfer {
                request: request.clone(),
                max_redirects: Some(self.settings.max_redirects.unwrap_or(20)),
                keeps_method: false,
                https_only: self.settings.https_only,
                deadline: None,
                redirects: 0,
            };
            let sent = transfer.run(self.cx, |_, response| {
                let mut lines = response.head_lines().filter(|_| self.settings.show_headers);
                lines.try_for_each(|line| self.cx.write_stderr(&[b"  ", &line[..], b"\n"].concat()))
            });
            tries += 1;
            if !matches!(
                sent,
                Err(Failure::TimedOut | Failure::NoReply | Failure::Broken(_))
            ) || tries == self.settings.tries.unwrap_or(1)
            {
                return sent;
            }
            self.cx.sleep(Duration::from_secs(tries.min(10).into()))?;
        }
    }

    /// `name`, or else `name.1`, `name.2`...
    fn create_unused(&self, name: &[u8]) -> Result<(Output, Vec<u8>)> {
        self.cx.create_dir_all(path::dir_name(name), 0o777)?;
        let (mut candidate, mut copies) = (name.to_vec(), 0u64);
        loop {
            match self.cx.open(&candidate, Open::WRITE.exclusive()) {
                Err(Error::Os(Errno::Exists)) => copies += 1,
                opened => return Ok((Output::new(opened?), candidate)),
            }
            candidate = [name, format!(".{copies}").as_bytes()].concat();
        }
    }

    fn say(&self, message: std::fmt::Arguments<'_>) -> Result<()> {
        if self.settings.quiet {
            Ok(())
        } else {
            self.cx.write_stderr(format!("{message}\n").as_bytes())
        }
    }

    /// Of several failures, the one with the lowest status counts.
    fn fail(&self, status: u8) {
        self.cx.set_status(if self.cx.status() == 0 {
            status
        } else {
            status.min(self.cx.status())
        });
    }

    fn report(&self, url: &[u8], failure: Failure) -> Result<()> {
        let url = url.as_bstr();
        let (status, message) = match failure {
            Failure::Refused(reason) => {
                self.fail(NETWORK_ERROR);
                return self.cx.warn(reason);
            }
            Failure::BadUrl(cause) => (1, format!("{url}: {cause}")),
            Failure::UnsupportedScheme(scheme) => {
                (1, format!("{url}: Unsupported scheme ‘{scheme}’"))
            }
            Failure::Local(Error::Stopped) => return Err(Error::Stopped),
            Failure::Local(Error::Failure(mistake)) if mistake.status.is_some() => {
                return Err(Error::Failure(mistake));
            }
            Failure::Local(error) => (FILE_ERROR, error.to_string()),
            Failure::UnknownHost(host) => (
                NETWORK_ERROR,
                format!("unable to resolve host address ‘{host}’"),
            ),
            Failure::CannotConnect(host, port) => {
                (NETWORK_ERROR, format!("cannot connect to {host}:{port}"))
            }
            Failure::TimedOut => (NETWORK_ERROR, format!("{url}: Connection timed out")),
            Failure::NoReply => (NETWORK_ERROR, format!("{url}: No data received")),
            Failure::Cut(_) => (
                NETWORK_ERROR,
                format!("{url}: Connection closed before the end of the body"),
            ),
            Failure::Broken(cause) | Failure::BadEncoding(cause) => {
                (NETWORK_ERROR, format!("{url}: {cause}"))
            }
            Failure::Tls(cause) => (5, format!("{url}: {cause}")),
            Failure::TooManyRedirects(max) => {
                (SERVER_ERROR, format!("{max} redirections exceeded"))
            }
        };
        self.fail(status);
        self.say(format_args!("wget: {message}"))
    }
}

/// The last name of the URL's path, with its query. A slash in it stays encoded, so it is one name.
fn file_name(target: &Target) -> Vec<u8> {
    let last = match target.file_name() {
        b"" => b"index.html",
        name => name,
    };
    let name: Vec<u8> = percent_decode(&[last, target.query()].concat()).collect();
    match &name[..] {
        b"." | b".." => name.replace(".", "%2E"),
        _ => name.replace("/", "%2F"),
    }
}
