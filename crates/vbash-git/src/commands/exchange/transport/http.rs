//! The smart HTTP protocol. The requests are those of `vbash-http`, so the sandbox's policy judges each.

use vbash_http::{Client, Reply};

use super::packet::Reader;
use super::protocol::{self, Server};
use super::{Address, Listing, Request, ShallowUpdate, Transport};
use crate::config::{Config, Setting};
use crate::prelude::*;
use crate::store::Incoming;

/// Some servers tell git from a browser by how this starts.
const USER_AGENT: &str = "git/2.39.5 (vbash)";
const SERVICE: &str = "git-upload-pack";
const MAX_ERROR_TEXT: usize = 2048;

pub struct Http<'a> {
    cx: &'a Context<'a>,
    client: Client,
    may_redirect: bool,
    server: Server,
}

impl<'a> Http<'a> {
    pub fn new(cx: &'a Context<'a>, config: &Config, address: &Address) -> Result<Self> {
        let url = address.shown();
        let last = |name| settings_for(config, &url, name).last();
        let is_off = |name| last(name).is_some_and(|setting| setting.as_bool() == Ok(false));
        for name in ["proxy", "sslcert", "pinnedpubkey", "cookiefile"] {
            if last(name).is_some_and(|setting| setting.value.as_deref() != Some(b"")) {
                return Err(fatal!("the setting http.{name} is not supported"));
            }
        }
        let mut headers = Vec::new();
        for setting in settings_for(config, &url, "extraheader") {
            match setting.value.as_deref().unwrap_or_default() {
                b"" => headers.clear(),
                line => headers.push(line.to_vec()),
            }
        }
        if !matches!(config.get("protocol.version"), Some(b"0" | b"1")) {
            headers.push(b"Git-Protocol: version=2".into());
        }
        let client = Client::new(&address.url, USER_AGENT, &headers);
        let mut client = client.context(|| format!("unable to access '{}'", url.as_bstr()))?;
        if is_off("sslverify") || cx.var("GIT_SSL_NO_VERIFY").is_some() {
            client.skip_certificate_check();
        }
        Ok(Self {
            cx,
            client,
            may_redirect: !is_off("followredirects"),
            server: Server::default(),
        })
    }

    fn post(&self, message: Buffer) -> Result<Reader> {
        let headers = [
            format!("Content-Type: application/x-{SERVICE}-request").into(),
            format!("Accept: application/x-{SERVICE}-result").into(),
        ];
        let reply = self.client.post(self.cx, SERVICE, &headers, message);
        Ok(Reader::new(self.require_success(reply)?))
    }

    fn require_success(&self, reply: Result<Reply>) -> Result<Reply> {
        let url = self.client.url();
        let mut reply = reply.context(|| format!("unable to access '{url}'"))?;
        if reply.status == 200 {
            return Ok(reply);
        }
        if reply.content_type.starts_with(b"text/plain") {
            let mut text = [0; MAX_ERROR_TEXT];
            let count = reply.read(&mut text).optional()?.unwrap_or(0);
            protocol::show_remote_text(self.cx, &text[..count])?;
        }
        Err(match reply.status {
            401 => fatal!("Authentication failed for '{url}'"),
            404 => fatal!("repository '{url}' not found"),
            status => {
                fatal!("unable to access '{url}': The requested URL returned error: {status}")
            }
        })
    }
}

impl Transport for Http<'_> {
    fn list(&mut self, prefixes: &[Vec<u8>]) -> Result<Listing> {
        let first_url = self.client.url();
        let suffix = format!("info/refs?service={SERVICE}");
        let reply = self.client.get(self.cx, &suffix, self.may_redirect);
        let reply = self.require_success(reply)?;
        let url = self.client.url();
        if url != first_url {
            let warning = format!("warning: redirecting to {url}\n");
            self.cx.write_stderr(warning.as_bytes())?;
        }
        let smart_type = format!("application/x-{SERVICE}-advertisement");
        if !reply.content_type.starts_with(smart_type.as_bytes()) {
            return Err(fatal!(
                "'{url}' is no repository, or its server has only the dumb protocol, which is not supported"
            ));
        }
        let (server, listing) = Server::read(&mut Reader::new(reply))?;
        self.server = server;
        if !self.server.is_version_2 {
            return Ok(listing);
        }
        protocol::read_listing(&mut self.post(self.server.list_request(prefixes)?)?)
    }

    fn fetch(&self, request: &Request, pack: &Incoming) -> Result<ShallowUpdate> {
        let mut reader = self.post(self.server.fetch_request(request)?)?;
        self.server.read_pack(self.cx, &mut reader, pack)
    }
}

/// The settings `http.NAME` and `http.URL.NAME` that count for `url`, in order. One does not count
/// after another that fits the URL more closely.
fn settings_for<'c>(
    config: &'c Config,
    url: &'c [u8],
    name: &'c str,
) -> impl Iterator<Item = &'c Setting> {
    let mut closest = 0;
    config.settings.iter().filter(move |setting| {
        let scope = setting.key.strip_prefix(b"http.");
        let fit = match scope.and_then(|rest| rest.strip_suffix(name.as_bytes())) {
            Some(b"") => 0,
            Some([scope @ .., b'.']) if covers(scope, url) => scope.len(),
            _ => return false,
        };
        closest = closest.max(fit);
        fit == closest
    })
}

/// Whether `url` has the scheme, the host and the port of `scope`, and lies at or below its path.
fn covers(scope: &[u8], url: &[u8]) -> bool {
    let (Some((scope_site, scope_path)), Some((site, path))) = (split_url(scope), split_url(url))
    else {
        return false;
    };
    let scope_labels: Vec<_> = scope_site.split(|byte| b"./:".contains(byte)).collect();
    let labels: Vec<_> = site.split(|byte| b"./:".contains(byte)).collect();
    let mut pairs = scope_labels.iter().zip(&labels);
    scope_labels.len() == labels.len()
        && pairs.all(|(wanted, label)| *wanted == b"*" || wanted == label)
        && crate::paths::is_within(path, scope_path)
}

/// `scheme://host:port` in lower case, and the path without slashes at its ends.
fn split_url(url: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let (scheme, rest) = url.split_once_str("://")?;
    let (host, path) = rest.split_once_str("/").unwrap_or((rest, b""));
    let has_port = !host.ends_with(b"]") && host.contains(&b':');
    let usual_port = match scheme {
        _ if has_port => "",
        b"https" => ":443",
        _ => ":80",
    };
    let site = bytes![scheme, "://", host, usual_port].to_ascii_lowercase();
    Some((site, path.trim_end_with(|end| end == '/')))
}
