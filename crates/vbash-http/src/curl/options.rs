//! curl's options.

use std::time::Duration;

use ureq::http::Method;
use vbash_toolkit::framework::prelude::*;

use super::body::Piece;
use crate::request::{basic_credentials, parse_method, parse_seconds};
use crate::{push, set};

#[derive(Default)]
pub(crate) struct Settings {
    pub(super) urls: Vec<Vec<u8>>,
    /// For each URL in turn. `None` takes the name from the URL.
    pub(super) outputs: Vec<Option<Vec<u8>>>,
    pub(super) output_dir: Vec<u8>,
    pub(super) create_dirs: bool,
    pub(super) method: Option<Method>,
    /// Those of shorthand options, which `-H` overrides.
    pub(super) implied_headers: Vec<Vec<u8>>,
    pub(super) headers: Vec<Vec<u8>>,
    pub(super) data: Vec<Piece>,
    pub(super) form: Vec<Piece>,
    pub(super) upload: Option<Vec<u8>>,
    pub(super) data_in_query: bool,
    pub(super) head_only: bool,
    pub(super) include_headers: bool,
    pub(super) dump_headers: Option<Vec<u8>>,
    pub(super) write_out: Option<Vec<u8>>,
    pub(super) fail: bool,
    pub(super) fail_with_body: bool,
    pub(super) silent: bool,
    pub(super) show_error: bool,
    pub(super) verbose: bool,
    pub(super) follow: bool,
    pub(super) max_redirects: Option<u32>,
    pub(super) https_only: bool,
    pub(super) insecure: bool,
    pub(super) compressed: bool,
    pub(super) globs_are_text: bool,
    pub(super) keeps_dots: bool,
    pub(super) max_time: Option<Duration>,
    pub(super) connect_timeout: Option<Duration>,
    pub(super) retries: u32,
    pub(super) retry_delay: Option<Duration>,
    pub(super) retry_refused: bool,
}

impl Settings {
    fn imply(&mut self, name: &str, value: &[u8]) -> Result<()> {
        self.implied_headers
            .retain(|line| !line.starts_with(format!("{name}:").as_bytes()));
        push(
            &mut self.implied_headers,
            [name.as_bytes(), b": ", value].concat(),
        )
    }
}

pub(super) const OPTIONS: OptTable<Settings> = opt_table![
    Opt::operand(|s, url| push(&mut s.urls, url.into())),
    Opt::value("--url", "URL", "one more URL", |s, url| {
        push(&mut s.urls, url.into())
    }),
    Opt::flag("-g --globoff", "take { } [ ] in URLs as text", |s| {
        s.globs_are_text = true
    }),
    Opt::flag("--path-as-is", "keep . and .. in URLs", |s| {
        s.keeps_dots = true
    }),
    // The request.
    Opt::value("-X --request", "METHOD", "use this method", |s, method| {
        set(&mut s.method, parse_method(method)?)
    }),
    Opt::flag("-I --head", "fetch the headers only", |s| {
        s.head_only = true
    }),
    Opt::value(
        "-H --header",
        "LINE",
        "add or replace a header; @FILE reads them",
        |s, line| push(&mut s.headers, line.into()),
    ),
    Opt::value(
        "-A --user-agent",
        "NAME",
        "send this User-Agent",
        |s, name| s.imply("User-Agent", name),
    ),
    Opt::value("-e --referer", "URL", "send this Referer", |s, url| {
        s.imply("Referer", url)
    }),
    Opt::value(
        "-b --cookie",
        "NAME=VALUE",
        "send these cookies",
        |s, cookies| match cookies.contains(&b'=') {
            true => s.imply("Cookie", cookies),
            false => Err(Error::new(
                "cookie files are not supported; give -b NAME=VALUE",
            )),
        },
    ),
    Opt::value(
        "-u --user",
        "USER:PASSWORD",
        "use basic authentication",
        |s, login| s.imply("Authorization", &basic_credentials(login)),
    ),
    Opt::value(
        "--oauth2-bearer",
        "TOKEN",
        "send this bearer token",
        |s, token| s.imply("Authorization", &[b"Bearer ", token].concat()),
    ),
    Opt::value("-r --range", "RANGE", "ask for these bytes", |s, range| {
        s.imply("Range", &[b"bytes=", range].concat())
    }),
    Opt::flag("--compressed", "ask for gzip, and unpack it", |s| {
        s.compressed = true
    }),
    // Its body.
    Opt::value(
        "-d --data --data-ascii",
        "DATA",
        "post this; @FILE reads it, without line ends",
        |s, data| push(&mut s.data, Piece::Lines(data.into())),
    ),
    Opt::value(
        "--data-binary",
        "DATA",
        "post this; @FILE reads it whole",
        |s, data| push(&mut s.data, Piece::Binary(data.into())),
    ),
    Opt::value(
        "--data-raw",
        "DATA",
        "post this, even if it starts with @",
        |s, data| push(&mut s.data, Piece::Raw(data.into())),
    ),
    Opt::value(
        "--data-urlencode",
        "[NAME=]DATA",
        "post this, percent-encoded",
        |s, data| push(&mut s.data, Piece::Encoded(data.into())),
    ),
    Opt::value(
        "--json",
        "DATA",
        "post this as JSON; @FILE reads it",
        |s, data| {
            s.imply("Content-Type", b"application/json")?;
            s.imply("Accept", b"application/json")?;
            push(&mut s.data, Piece::Json(data.into()))
        },
    ),
    Opt::flag("-G --get", "put the data in the URL's query", |s| {
        s.data_in_query = true
    }),
    Opt::value(
        "-F --form",
        "NAME=CONTENT",
        "post a form field; @FILE attaches a file",
        |s, field| push(&mut s.form, Piece::Binary(field.into())),
    ),
    Opt::value(
        "--form-string",
        "NAME=TEXT",
        "post a form field as it is",
        |s, field| push(&mut s.form, Piece::Raw(field.into())),
    ),
    Opt::value("-T --upload-file", "FILE", "put this file", |s, file| {
        set(&mut s.upload, file.into())
    }),
    // The transfer.
    Opt::flag("-L --location", "follow redirects", |s| s.follow = true),
    Opt::value(
        "--max-redirs",
        "NUM",
        "follow this many at most (50)",
        |s, count| match count {
            b"-1" => set(&mut s.max_redirects, u32::MAX),
            _ => set(
                &mut s.max_redirects,
                parse_number(count, "invalid number of redirects")?,
            ),
        },
    ),
    Opt::value(
        "-m --max-time",
        "SECONDS",
        "give up after this time",
        |s, time| parse_seconds(time).map(|time| s.max_time = time),
    ),
    Opt::value(
        "--connect-timeout",
        "SECONDS",
        "give up connecting after this time",
        |s, time| parse_seconds(time).map(|time| s.connect_timeout = time),
    ),
    Opt::value(
        "--retry",
        "NUM",
        "try again after a timeout, or a status such as 503",
        |s, count| parse_number(count, "invalid number of retries").map(|count| s.retries = count),
    ),
    Opt::value(
        "--retry-delay",
        "SECONDS",
        "wait this long between tries",
        |s, time| parse_seconds(time).map(|time| s.retry_delay = time),
    ),
    Opt::flag(
        "--retry-connrefused",
        "also try again when the connection is refused",
        |s| s.retry_refused = true,
    ),
    Opt::flag("-k --insecure", "do not check certificates", |s| {
        s.insecure = true
    }),
    Opt::value(
        "--proto",
        "=https",
        "use HTTPS only",
        |s, protocols| match protocols {
            b"=https" => {
                s.https_only = true;
                Ok(())
            }
            _ => Err(Error::new("--proto supports only =https")),
        },
    ),
    Opt::flag(
        "--http1.1 --tlsv1.2 -N --no-buffer -q --disable",
        "always so: HTTP/1.1, TLS 1.2 or later, no buffer, no .curlrc",
        |_| {},
    ),
    // The output.
    Opt::value("-o --output", "FILE", "write the body here", |s, file| {
        push(&mut s.outputs, Some(file.into()))
    }),
    Opt::flag(
        "-O --remote-name",
        "write the body to the URL's file name",
        |s| s.outputs.push(None),
    ),
    Opt::value(
        "--output-dir",
        "DIR",
        "put output files in this folder",
        |s, dir| {
            s.output_dir = dir.into();
            Ok(())
        },
    ),
    Opt::flag("--create-dirs", "create the output's folders", |s| {
        s.create_dirs = true
    }),
    Opt::flag("-i --include", "write the response's headers too", |s| {
        s.include_headers = true
    }),
    Opt::value(
        "-D --dump-header",
        "FILE",
        "write the response's headers here",
        |s, file| set(&mut s.dump_headers, file.into()),
    ),
    Opt::value(
        "-w --write-out",
        "FORMAT",
        "print this afterwards, such as %{http_code}",
        |s, format| set(&mut s.write_out, format.into()),
    ),
    Opt::flag(
        "-f --fail",
        "fail with status 22, and no body, on an HTTP error",
        |s| s.fail = true,
    ),
    Opt::flag("--fail-with-body", "the same, but write the body", |s| {
        s.fail_with_body = true
    }),
    Opt::flag(
        "-s --silent",
        "print no errors, except the policy's refusals",
        |s| s.silent = true,
    ),
    Opt::flag("-S --show-error", "print errors in spite of -s", |s| {
        s.show_error = true
    }),
    Opt::flag(
        "-v --verbose",
        "show the headers of requests and responses",
        |s| s.verbose = true,
    ),
    Opt::flag(
        "-# --progress-bar --no-progress-meter",
        "has no effect: progress is never shown",
        |_| {},
    ),
    Opt::unsupported(
        "-x --proxy --resolve --connect-to --unix-socket --interface",
        "the sandbox's policy decides where connections go",
    ),
    Opt::unsupported(
        "-c --cookie-jar -n --netrc -K --config",
        "curl keeps no files of its own here",
    ),
    Opt::unsupported(
        "-E --cert --key --cacert --capath",
        "only the built-in root certificates are used",
    ),
    Opt::unsupported(
        "-C --continue-at -J --remote-header-name -Z --parallel --http2 --http3",
        "it is not implemented",
    ),
];
