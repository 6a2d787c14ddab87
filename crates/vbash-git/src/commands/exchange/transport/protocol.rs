//! What is said to `git upload-pack`, and what it answers, in versions 0 and 2 of the protocol.

use super::packet::{DELIMITER, FLUSH, Reader, printable, push_line};
use super::{Depth, Listing, RemoteRef, Request, ShallowUpdate, require_storable};
use crate::prelude::*;
use crate::store::Incoming;

/// What a server says first.
#[derive(Default)]
pub struct Server {
    pub is_version_2: bool,
    /// In version 2, each feature of a command counts as one, such as `shallow`.
    capabilities: Buffer<Vec<u8>>,
    /// Version 0 names its shallow commits at once.
    shallow: Buffer<Id>,
}

fn unexpected(line: &[u8]) -> Error {
    let start = &line[..line.len().min(200)];
    fatal!("protocol error: unexpected {:?}", start.as_bstr())
}

fn parse_id(hex: &[u8]) -> Result<Id> {
    Id::from_hex(hex).map_err(|_| unexpected(hex))
}

impl Server {
    /// In version 0, the references come along.
    pub fn read(reader: &mut Reader) -> Result<(Self, Listing)> {
        let mut server = Self::default();
        let mut listing = Listing::default();
        let mut line = reader.line()?;
        if line
            .as_ref()
            .is_some_and(|line| line.starts_with(b"# service="))
        {
            while reader.line()?.is_some() {}
            line = reader.line()?;
        }
        while let Some(text) = line {
            match &text[..] {
                b"version 1" => {}
                b"version 2" => server.is_version_2 = true,
                _ if server.is_version_2 => server.add_capability_line(&text)?,
                _ => server.add_advertised(&text, &mut listing)?,
            }
            line = reader.line()?;
        }
        Ok((server, listing))
    }

    fn add_capability_line(&mut self, line: &[u8]) -> Result<()> {
        match line.split_once_str("=") {
            Some((b"fetch" | b"ls-refs", features)) => self.add_capabilities(features),
            _ => self.add_capabilities(line),
        }
    }

    fn add_capabilities(&mut self, words: &[u8]) -> Result<()> {
        for word in words.split_str(" ") {
            if word.starts_with(b"object-format=") && word != b"object-format=sha1" {
                let format = printable(word);
                return Err(fatal!("the remote's format is not supported: {format}"));
            }
            self.capabilities.push_owning(word.len(), word.to_vec())?;
        }
        Ok(())
    }

    fn add_advertised(&mut self, line: &[u8], listing: &mut Listing) -> Result<()> {
        let (line, capabilities) = line.split_once_str("\0").unwrap_or((line, b""));
        if !capabilities.is_empty() {
            self.add_capabilities(capabilities)?;
        }
        let (first, name) = line.split_once_str(" ").ok_or_else(|| unexpected(line))?;
        if first == b"shallow" {
            return self.shallow.push(parse_id(name)?);
        }
        let id = parse_id(first)?;
        if let Some(tag) = name.strip_suffix(b"^{}") {
            match listing.references.last_mut() {
                Some(last) if last.name == tag => last.peeled = Some(id),
                // An empty repository has no other line for its capabilities.
                None if tag == b"capabilities" => {}
                _ => return Err(unexpected(line)),
            }
            return Ok(());
        }
        let mut words = capabilities.split_str(" ");
        let target = words.find_map(|word| word.strip_prefix(b"symref=HEAD:"));
        listing.add(RemoteRef {
            name: name.to_vec(),
            id,
            peeled: None,
            target: target.filter(|_| name == b"HEAD").map(<[u8]>::to_vec),
        })
    }

    fn has(&self, capability: &str) -> bool {
        self.capabilities
            .iter()
            .any(|word| word == capability.as_bytes())
    }

    fn require(&self, capability: &str) -> Result<()> {
        if self.has(capability) {
            return Ok(());
        }
        Err(fatal!("the server does not support '{capability}'"))
    }

    pub fn list_request(&self, prefixes: &[Vec<u8>]) -> Result<Buffer> {
        let mut message = command("ls-refs")?;
        push_line(&mut message, "peel")?;
        push_line(&mut message, "symrefs")?;
        if self.has("unborn") {
            push_line(&mut message, "unborn")?;
        }
        push_line(&mut message, "ref-prefix HEAD")?;
        for prefix in prefixes {
            push_line(&mut message, bytes!["ref-prefix ", prefix])?;
        }
        message.extend_from_slice(FLUSH)?;
        Ok(message)
    }

    /// It ends the negotiation at once, so the answer is the pack.
    pub fn fetch_request(&self, request: &Request) -> Result<Buffer> {
        let mut features = vec!["thin-pack", "ofs-delta", "no-progress"];
        if request.includes_tags {
            features.push("include-tag");
        }
        if request.depth.is_some() || !request.shallow.is_empty() {
            self.require("shallow")?;
        }
        if matches!(request.depth, Some(Depth::More(_))) {
            if !self.is_version_2 {
                self.require("deepen-relative")?;
            }
            features.push("deepen-relative");
        }
        let mut message = Buffer::new();
        let mut after_first_want = String::new();
        if self.is_version_2 {
            message = command("fetch")?;
            for feature in features {
                push_line(&mut message, feature)?;
            }
        } else {
            self.require("side-band-64k")?;
            features.extend(["side-band-64k", "multi_ack_detailed"]);
            features.retain(|feature| self.has(feature));
            after_first_want = format!(" {}", features.join(" "));
        }
        for id in request.wants {
            let rest = std::mem::take(&mut after_first_want);
            push_line(&mut message, format!("want {id}{rest}"))?;
        }
        for id in request.shallow {
            push_line(&mut message, format!("shallow {id}"))?;
        }
        if let Some(Depth::Total(depth) | Depth::More(depth)) = request.depth {
            push_line(&mut message, format!("deepen {depth}"))?;
        }
        if !self.is_version_2 {
            message.extend_from_slice(FLUSH)?;
        }
        for id in request.haves {
            push_line(&mut message, format!("have {id}"))?;
        }
        push_line(&mut message, "done")?;
        if self.is_version_2 {
            message.extend_from_slice(FLUSH)?;
        }
        Ok(message)
    }

    /// Reads the answer to [`fetch_request`](Self::fetch_request).
    pub fn read_pack(
        &self,
        cx: &Context,
        reader: &mut Reader,
        pack: &Incoming,
    ) -> Result<ShallowUpdate> {
        let mut update = ShallowUpdate::default();
        update.shallow.extend_from_slice(&self.shallow)?;
        let mut has_pack_started = false;
        loop {
            match reader.packet()? {
                None if has_pack_started => return Ok(update),
                None => {}
                // The first byte names the band: data, progress, or a fatal error.
                Some([1, data @ ..]) => {
                    has_pack_started = true;
                    pack.write(data)?;
                }
                Some([2, text @ ..]) => show_remote_text(cx, text)?,
                Some([3, text @ ..]) => return Err(fatal!("remote error: {}", printable(text))),
                Some(line) => read_preamble(line.trim_ascii_end(), &mut update)?,
            }
        }
    }
}

fn command(name: &str) -> Result<Buffer> {
    let mut message = Buffer::new();
    push_line(&mut message, format!("command={name}"))?;
    message.extend_from_slice(DELIMITER)?;
    Ok(message)
}

/// One of the lines that come before a pack.
fn read_preamble(line: &[u8], update: &mut ShallowUpdate) -> Result<()> {
    match line.split_once_str(" ").unwrap_or((line, b"")) {
        (b"shallow", id) => update.shallow.push(parse_id(id)?),
        (b"unshallow", id) => update.unshallow.push(parse_id(id)?),
        (b"ACK" | b"NAK" | b"shallow-info" | b"packfile", _) => Ok(()),
        _ => Err(unexpected(line)),
    }
}

pub fn show_remote_text(cx: &Context, text: &[u8]) -> Result<()> {
    let lines = text.split(|byte| matches!(byte, b'\r' | b'\n'));
    for line in lines.filter(|line| !line.is_empty()) {
        cx.write_stderr(format!("remote: {}\n", printable(line)).as_bytes())?;
    }
    Ok(())
}

/// Reads the answer to [`Server::list_request`].
pub fn read_listing(reader: &mut Reader) -> Result<Listing> {
    let mut listing = Listing::default();
    while let Some(line) = reader.line()? {
        let mut words = line.split_str(" ");
        let (Some(id), Some(name)) = (words.next(), words.next()) else {
            return Err(unexpected(&line));
        };
        let mut target = None;
        let mut peeled = None;
        for attribute in words {
            match attribute.split_once_str(":") {
                Some((b"symref-target", name)) => target = Some(name.to_vec()),
                Some((b"peeled", id)) => peeled = Some(parse_id(id)?),
                _ => {}
            }
        }
        if id == b"unborn" {
            target.as_deref().map(require_storable).transpose()?;
            listing.unborn_branch = target;
            continue;
        }
        listing.add(RemoteRef {
            name: name.to_vec(),
            id: parse_id(id)?,
            peeled,
            target,
        })?;
    }
    Ok(listing)
}
