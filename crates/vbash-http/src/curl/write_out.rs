//! `curl --write-out`

use std::time::Duration;

use ureq::http::HeaderMap;
use vbash_toolkit::framework::prelude::*;

/// What is known about a transfer, as far as it got.
#[derive(Default)]
pub(super) struct Facts {
    pub(super) status: u16,
    pub(super) headers: HeaderMap,
    pub(super) url: String,
    pub(super) redirect_url: String,
    pub(super) redirects: u32,
    pub(super) downloaded: u64,
    pub(super) uploaded: usize,
    pub(super) elapsed: Duration,
    pub(super) exit_code: u8,
}

impl Facts {
    pub(super) fn print(&self, mut format: &[u8], out: &Output) -> Result<()> {
        while let [first, rest @ ..] = format {
            tick()?;
            let variable =
                |opening: &str| format.strip_prefix(opening.as_bytes())?.split_once_str("}");
            let text;
            (text, format) = match (variable("%{"), variable("%header{"), format) {
                (Some((name, rest)), ..) => (self.variable(name)?, rest),
                (_, Some((name, rest)), _) => (self.header(&name.to_str_lossy()), rest),
                (.., [b'%', b'%', rest @ ..]) => (b"%".into(), rest),
                (.., [b'\\', b'n', rest @ ..]) => (b"\n".into(), rest),
                (.., [b'\\', b'r', rest @ ..]) => (b"\r".into(), rest),
                (.., [b'\\', b't', rest @ ..]) => (b"\t".into(), rest),
                _ => (vec![*first], rest),
            };
            out.write(&text)?;
        }
        Ok(())
    }

    fn header(&self, name: &str) -> Vec<u8> {
        self.headers
            .get(name)
            .map(|value| value.as_bytes().to_vec())
            .unwrap_or_default()
    }

    fn variable(&self, name: &[u8]) -> Result<Vec<u8>> {
        let text = match name {
            b"content_type" => return Ok(self.header("content-type")),
            b"http_code" | b"response_code" => format!("{:03}", self.status),
            b"url_effective" => self.url.clone(),
            b"redirect_url" => self.redirect_url.clone(),
            b"num_redirects" => self.redirects.to_string(),
            b"size_download" => self.downloaded.to_string(),
            b"size_upload" => self.uploaded.to_string(),
            b"time_total" => format!("{:.6}", self.elapsed.as_secs_f64()),
            b"exitcode" => self.exit_code.to_string(),
            _ => {
                return Err(Error::new(format_args!(
                    "the --write-out variable {} is not supported",
                    quote(name)
                )));
            }
        };
        Ok(text.into_bytes())
    }
}
