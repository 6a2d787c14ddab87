//! A URL, split into the server that the policy judges and the target that the server gets.

use std::fmt;

use bstr::ByteSlice;
use url::{Position, Url};

use crate::failure::Failure;
use crate::target::{Spelling, Target, escape_location, is_blank_or_control};

/// Servers refuse far less, and parsing is not charged.
const MAX_URL: usize = 1 << 20;

#[derive(Clone)]
pub(crate) struct Location {
    /// The scheme, any credentials, the host and the port. Its path is `/`.
    pub(crate) site: Url,
    pub(crate) target: Target,
    spelling: Spelling,
}

impl Location {
    /// A URL as people type it: without a scheme, it is `http`.
    pub(crate) fn parse(text: &[u8], spelling: Spelling) -> Result<Self, Failure> {
        if text.len() > MAX_URL {
            return Err(Failure::BadUrl("it is too long".into()));
        }
        let (scheme, rest) = match text.split_once_str("://") {
            Some((scheme, rest)) if scheme.find_byteset("/?#").is_none() => {
                (scheme, rest.trim_start_with(|start| start == '/'))
            }
            _ => (&b"http"[..], text),
        };
        let scheme = scheme.to_str_lossy().to_ascii_lowercase();
        if !matches!(&scheme[..], "http" | "https") {
            return Err(Failure::UnsupportedScheme(scheme));
        }
        let (authority, target) = rest.split_at(rest.find_byteset("/?#").unwrap_or(rest.len()));
        // Readers of URLs disagree on which host these leave.
        let is_ambiguous = |&byte: &u8| byte == b'\\' || is_blank_or_control(byte);
        let authority = match authority.to_str() {
            Ok(text) if !authority.iter().any(is_ambiguous) => text,
            _ => return Err(Failure::BadUrl("its host is malformed".into())),
        };
        let site = Url::parse(&format!("{scheme}://{authority}/"));
        Ok(Self {
            site: site.map_err(|error| Failure::BadUrl(error.to_string()))?,
            target: Target::new(target, spelling)?,
            spelling,
        })
    }

    /// The same site, with another path and query.
    pub(crate) fn set_target(&mut self, text: &[u8]) -> Result<(), Failure> {
        if text.len() > MAX_URL {
            return Err(Failure::BadUrl("it is too long".into()));
        }
        self.target = Target::new(text, self.spelling)?;
        Ok(())
    }

    /// Where a `Location` header leads from here.
    pub(crate) fn join(&self, reference: &[u8]) -> Result<Self, Failure> {
        let reference = match self.spelling {
            Spelling::Wget => reference.to_vec(),
            _ => escape_location(reference),
        };
        let path = self.target.path();
        let first_mark = reference.find_byteset(":/?#").map(|at| reference[at]);
        let base = match &reference[..] {
            [b'/', b'/', ..] => {
                let text = [self.site.scheme().as_bytes(), b":", &reference].concat();
                return Self::parse(&text, self.spelling);
            }
            _ if first_mark == Some(b':') => return self.join_absolute(&reference),
            [b'/', ..] => b"",
            [b'?', ..] => path,
            [] | [b'#', ..] => self.target.as_bytes(),
            _ => &path[..path.len() - self.target.file_name().len()],
        };
        let mut joined = self.clone();
        joined.set_target(&[base, &reference].concat())?;
        Ok(joined)
    }

    fn join_absolute(&self, url: &[u8]) -> Result<Self, Failure> {
        match url.split_once_str(":").unwrap_or_default() {
            (_, [b'/', b'/', ..]) => Self::parse(url, self.spelling),
            (scheme, _) => Err(Failure::UnsupportedScheme(scheme.to_str_lossy().into())),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let site = &self.site[..Position::AfterPort];
        write!(f, "{site}{}", self.target.as_bytes().as_bstr())
    }
}
