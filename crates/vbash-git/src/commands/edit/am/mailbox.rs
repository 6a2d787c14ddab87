//! Mailboxes, and the headers and encodings of mail.

use data_encoding::{BASE64_MIME, HEXUPPER_PERMISSIVE};

use crate::prelude::*;

/// Nested any deeper, the parts of a mail are refused.
const MAX_NESTING: usize = 5;

/// Such as `From 1a2b... Mon Sep 17 00:00:00 2001`.
fn starts_mail(line: &[u8]) -> bool {
    let Some((before, after)) = line
        .strip_prefix(b"From ")
        .and_then(|rest| rest.rsplit_once_str(":"))
    else {
        return false;
    };
    let has_time = before.last().is_some_and(u8::is_ascii_digit)
        && after.first().is_some_and(u8::is_ascii_digit);
    let is_year = |word: &[u8]| number::<u32>(word).is_some_and(|year| year > 90);
    has_time && after.fields().skip(1).any(is_year)
}

/// Adds each mail of a mailbox, or the one mail that `text` is.
pub(super) fn split(text: &[u8], keeps_returns: bool, mails: &mut Buffer<Buffer>) -> Result<()> {
    let text = text.trim_ascii_start();
    let is_mailbox = text.lines().next().is_some_and(starts_mail);
    let mut mail = Buffer::new();
    for line in text.lines_with_terminator() {
        tick()?;
        if is_mailbox && starts_mail(line) && !mail.is_empty() {
            mails.push(std::mem::take(&mut mail))?;
        }
        match line.strip_suffix(b"\r\n") {
            Some(start) if !keeps_returns => mail.extend_from_slice(&bytes![start, "\n"])?,
            _ => mail.extend_from_slice(line)?,
        }
    }
    if mail.is_empty() {
        Ok(())
    } else {
        mails.push(mail)
    }
}

/// A mail, or a part of one.
pub(super) struct Entity<'a> {
    headers: &'a [u8],
    body: &'a [u8],
}

impl<'a> Entity<'a> {
    pub fn parse(text: &'a [u8]) -> Self {
        let is_header = |line: &&[u8]| {
            let name = line.split_once_str(":").map(|(name, _)| name);
            let is_folded = matches!(line, [b' ' | b'\t', ..]);
            is_folded
                || line.starts_with(b"From ")
                || name.is_some_and(|name| name.iter().all(u8::is_ascii_graphic))
        };
        let length = text
            .lines_with_terminator()
            .take_while(is_header)
            .map(<[u8]>::len)
            .sum();
        let (headers, body) = text.split_at(length);
        Self { headers, body }
    }

    /// A header's value on one line, with its encoded words decoded.
    pub fn header(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let mut lines = self.headers.lines();
        let Some(first) = lines.find_map(|line| header_value(line, name)) else {
            return Ok(None);
        };
        let folded = lines.take_while(|line| matches!(line, [b' ' | b'\t', ..]));
        let pieces = [first].into_iter().chain(folded).map(<[u8]>::trim_ascii);
        decode_words(bstr::join(" ", pieces).trim_ascii()).map(Some)
    }

    /// A parameter of `Content-Type`.
    fn parameter(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let header = self.header("Content-Type")?.unwrap_or_default();
        let mut pairs = header
            .split_str(";")
            .filter_map(|part| part.split_once_str("="));
        let found = pairs.find(|(key, _)| key.trim_ascii().eq_ignore_ascii_case(name.as_bytes()));
        Ok(found.map(|(_, value)| {
            value
                .trim_ascii()
                .trim_with(|letter| letter == '"')
                .to_vec()
        }))
    }

    /// Adds the decoded text of each part, and gives the character set of the first.
    pub fn decode_into(&self, text: &mut Buffer, depth: usize) -> Result<Option<Vec<u8>>> {
        if depth > MAX_NESTING {
            return Err(fatal!(
                "the parts of a mail are nested more than {MAX_NESTING} deep"
            ));
        }
        let Some(boundary) = self.parameter("boundary")? else {
            self.decode_body(text)?;
            return self.parameter("charset");
        };
        let separator = bytes!["\n--", boundary];
        let mut charset = None;
        for part in self
            .body
            .split_str(&separator)
            .skip(1)
            .take_while(|part| !part.starts_with(b"--"))
        {
            let content = part
                .split_once_str("\n")
                .map_or(&b""[..], |(_, content)| content);
            charset = charset.or(Entity::parse(content).decode_into(text, depth + 1)?);
            if !text.ends_with(b"\n") {
                text.push(b'\n')?;
            }
        }
        Ok(charset)
    }

    fn decode_body(&self, text: &mut Buffer) -> Result<()> {
        let _decoded = Lease::new(self.body.len())?;
        tick_bytes(self.body.len())?;
        let encoding = self
            .header("Content-Transfer-Encoding")?
            .unwrap_or_default();
        match &encoding.to_ascii_lowercase()[..] {
            b"base64" => text.extend_from_slice(&base64(self.body)?),
            b"quoted-printable" => text.extend_from_slice(&quoted_printable(self.body)),
            _ => text.extend_from_slice(self.body),
        }
    }
}

pub(super) fn header_value<'a>(line: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let (key, value) = line.split_once_str(":")?;
    key.eq_ignore_ascii_case(name.as_bytes()).then_some(value)
}

fn base64(text: &[u8]) -> Result<Vec<u8>> {
    BASE64_MIME
        .decode(text)
        .map_err(|error| fatal!("the mail's base64 is corrupt: {error}"))
}

fn quoted_printable(mut text: &[u8]) -> Vec<u8> {
    let mut decoded = Vec::new();
    while let Some((plain, rest)) = text.split_once_str("=") {
        decoded.extend(plain);
        text = rest;
        if let Some(next_line) = rest.strip_prefix(b"\n").or(rest.strip_prefix(b"\r\n")) {
            text = next_line;
        } else if let Some(byte) = rest
            .get(..2)
            .and_then(|digits| HEXUPPER_PERMISSIVE.decode(digits).ok())
        {
            decoded.extend(byte);
            text = &rest[2..];
        } else {
            decoded.push(b'=');
        }
    }
    decoded.extend(text);
    decoded
}

pub(super) fn to_utf8(text: &[u8], charset: &[u8]) -> Result<Vec<u8>> {
    let encoding = encoding_rs::Encoding::for_label(charset);
    let decoded = match encoding {
        Some(encoding) if encoding == encoding_rs::UTF_8 => return Ok(text.to_vec()),
        Some(encoding) => encoding.decode_without_bom_handling_and_without_replacement(text),
        None => None,
    };
    let decoded =
        decoded.ok_or_else(|| fatal!("cannot convert from {} to UTF-8", charset.as_bstr()))?;
    Ok(decoded.into_owned().into())
}

/// Decodes each `=?CHARSET?q?TEXT?=` and `=?CHARSET?b?TEXT?=`. Blanks between two of them do not count.
pub(super) fn decode_words(mut text: &[u8]) -> Result<Vec<u8>> {
    let mut decoded = Vec::new();
    while let Some((plain, rest)) = text.split_once_str("=?") {
        tick()?;
        let [charset, kind, word, [b'=', after @ ..]] =
            rest.splitn_str(4, "?").collect::<Vec<_>>()[..]
        else {
            break;
        };
        let bytes = match kind {
            b"q" | b"Q" => quoted_printable(&word.replace("_", " ")),
            b"b" | b"B" => base64(word)?,
            _ => break,
        };
        if !plain.trim_ascii().is_empty() {
            decoded.extend(plain);
        }
        decoded.extend(to_utf8(&bytes, charset)?);
        text = after;
    }
    decoded.extend(text);
    Ok(decoded)
}
