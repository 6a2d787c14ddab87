//! A request as a script asked for it.

use std::sync::Arc;
use std::time::Duration;

use bstr::ByteSlice;
use percent_encoding::percent_decode_str;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Method, header};
use vbash_kernel::{Error, Result};

use crate::location::Location;

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) url: Location,
    pub(crate) method: Method,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Option<Arc<Vec<u8>>>,
    pub(crate) is_insecure: bool,
    pub(crate) connect_timeout: Option<Duration>,
    pub(crate) idle_timeout: Option<Duration>,
}

impl Request {
    /// A GET. A user and password in the URL become a header.
    pub(crate) fn new(mut url: Location, user_agent: &'static str) -> Result<Self> {
        let mut headers = HeaderMap::new();
        headers.insert(header::USER_AGENT, HeaderValue::from_static(user_agent));
        headers.insert(header::ACCEPT, HeaderValue::from_static("*/*"));
        let site = &mut url.site;
        if !site.username().is_empty() {
            let login = format!(
                "{}:{}",
                site.username(),
                site.password().unwrap_or_default()
            );
            headers.insert(
                header::AUTHORIZATION,
                header_value(&basic_credentials(
                    &percent_decode_str(&login).collect::<Vec<_>>(),
                ))?,
            );
            site.set_username("")
                .and_then(|()| site.set_password(None))
                .map_err(|()| Error::new("the URL has no host"))?;
        }
        Ok(Self {
            url,
            method: Method::GET,
            headers,
            body: None,
            is_insecure: false,
            connect_timeout: None,
            idle_timeout: None,
        })
    }

    pub(crate) fn set_header(&mut self, name: HeaderName, value: &[u8]) -> Result<()> {
        self.headers
            .try_insert(name, header_value(value)?)
            .map(drop)
            .map_err(Error::new)
    }

    /// Applies lines such as `Name: value`. They replace the usual headers; `Name:` removes one, and `Name;` is empty.
    pub(crate) fn apply_header_lines(&mut self, lines: &[Vec<u8>]) -> Result<()> {
        let mut given = Vec::new();
        for line in lines {
            let invalid = || Error::new(format_args!("invalid header {:?}", line.as_bstr()));
            let (name, value) = match line.split_once_str(":") {
                Some((name, value)) => (
                    name,
                    Some(value.trim_ascii()).filter(|value| !value.is_empty()),
                ),
                None => (line.strip_suffix(b";").ok_or_else(invalid)?, Some(&b""[..])),
            };
            let name = HeaderName::from_bytes(name).map_err(|_| invalid())?;
            self.headers.remove(&name);
            given.extend(
                value
                    .map(header_value)
                    .transpose()?
                    .map(|value| (name, value)),
            );
        }
        given.into_iter().try_for_each(|(name, value)| {
            self.headers
                .try_append(name, value)
                .map(drop)
                .map_err(Error::new)
        })
    }

    /// The request that a redirect to `target` asks for. Credentials do not follow it to another origin.
    pub(crate) fn redirected(mut self, target: Location, status: u16, keeps_method: bool) -> Self {
        if target.site.origin() != self.url.site.origin() {
            for name in [header::AUTHORIZATION, header::COOKIE, header::HOST] {
                self.headers.remove(name);
            }
        }
        if status == 303 && self.method != Method::HEAD
            || matches!(status, 301 | 302) && self.method == Method::POST
        {
            self.body = None;
            self.headers.remove(header::CONTENT_TYPE);
            if !keeps_method {
                self.method = Method::GET;
            }
        }
        Self {
            url: target,
            ..self
        }
    }
}

/// Line breaks are refused, so that a value cannot become a second header.
fn header_value(value: &[u8]) -> Result<HeaderValue> {
    HeaderValue::from_bytes(value)
        .map_err(|_| Error::new(format_args!("invalid header value {:?}", value.as_bstr())))
}

pub(crate) fn basic_credentials(user_and_password: &[u8]) -> Vec<u8> {
    format!("Basic {}", data_encoding::BASE64.encode(user_and_password)).into_bytes()
}

pub(crate) fn parse_method(text: &[u8]) -> Result<Method> {
    Method::from_bytes(text)
        .map_err(|_| Error::new(format_args!("invalid method {:?}", text.as_bstr())))
}

/// Seconds, with a fraction if wanted. Zero is no limit.
pub(crate) fn parse_seconds(text: &[u8]) -> Result<Option<Duration>> {
    let seconds = text
        .to_str()
        .ok()
        .and_then(|text| Duration::try_from_secs_f64(text.parse().ok()?).ok());
    let seconds = seconds.ok_or_else(|| {
        Error::new(format_args!(
            "expected a number of seconds, not {:?}",
            text.as_bstr()
        ))
    })?;
    Ok(
        Some(seconds.min(Duration::from_secs(u32::MAX.into())))
            .filter(|seconds| !seconds.is_zero()),
    )
}
