//! Request bodies: `-d` and its kin, and `-F`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use vbash_toolkit::framework::prelude::*;

const READ_ERROR: u8 = 26;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// One option's argument, by how it is read.
pub(super) enum Piece {
    Raw(Vec<u8>),
    Binary(Vec<u8>),
    Lines(Vec<u8>),
    Encoded(Vec<u8>),
    Json(Vec<u8>),
}

pub(super) fn read(cx: &Context, file: &[u8]) -> Result<Buffer> {
    let content = cx.input(file).and_then(|mut input| input.read_all());
    content
        .context(|| format!("({READ_ERROR}) cannot read {}", quote(file)))
        .map_err(|error| error.with_status(READ_ERROR))
}

/// `text`, or the content of the file that it names after an `@`.
pub(super) fn text_or_file(cx: &Context, text: &[u8]) -> Result<Buffer> {
    text.strip_prefix(b"@")
        .map_or_else(|| Buffer::adopt(text.to_vec()), |file| read(cx, file))
}

pub(super) fn data(cx: &Context, pieces: &[Piece]) -> Result<Buffer> {
    let mut body = Buffer::new();
    for piece in pieces {
        if !body.is_empty() && !matches!(piece, Piece::Json(_)) {
            body.push(b'&')?;
        }
        match piece {
            Piece::Lines(text) if text.starts_with(b"@") => {
                let content = text_or_file(cx, text)?;
                content
                    .split(|byte| b"\r\n".contains(byte))
                    .try_for_each(|line| {
                        tick_bytes(line.len()).and_then(|()| body.extend_from_slice(line))
                    })?;
            }
            Piece::Raw(text) | Piece::Lines(text) => body.extend_from_slice(text)?,
            Piece::Binary(text) | Piece::Json(text) => {
                body.extend_from_slice(&text_or_file(cx, text)?)?
            }
            Piece::Encoded(text) => encode(cx, text, &mut body)?,
        }
    }
    Ok(body)
}

/// `CONTENT`, `NAME=CONTENT` or `NAME@FILE`.
fn encode(cx: &Context, text: &[u8], body: &mut Buffer) -> Result<()> {
    let (name, content) = match (text.split_once_str("="), text.split_once_str("@")) {
        (Some((name, content)), _) => (name, Buffer::adopt(content.to_vec())?),
        (None, Some((name, file))) => (name, read(cx, file)?),
        (None, None) => (&b""[..], Buffer::adopt(text.to_vec())?),
    };
    if !name.is_empty() {
        body.extend_from_slice(&[name, b"="].concat())?;
    }
    percent_encode(&content, RESERVED).try_for_each(|part| {
        tick()?;
        body.extend_from_slice(if part == "%20" { b"+" } else { part.as_bytes() })
    })
}

/// A multipart body, and its content type.
pub(super) fn form(cx: &Context, fields: &[Piece]) -> Result<(Buffer, String)> {
    let boundary = format!("------------------------{:016x}", cx.random()?);
    let mut body = Buffer::new();
    for field in fields {
        body.extend_from_slice(format!("--{boundary}\r\n").as_bytes())?;
        match field {
            Piece::Binary(text) => form_field(cx, text, false, &mut body)?,
            Piece::Raw(text) | Piece::Lines(text) | Piece::Encoded(text) | Piece::Json(text) => {
                form_field(cx, text, true, &mut body)?
            }
        }
        body.extend_from_slice(b"\r\n")?;
    }
    body.extend_from_slice(format!("--{boundary}--\r\n").as_bytes())?;
    Ok((body, format!("multipart/form-data; boundary={boundary}")))
}

/// `NAME=TEXT`, `NAME=@FILE` or `NAME=<FILE`, each with an optional `;type=` and `;filename=`.
fn form_field(cx: &Context, field: &[u8], is_literal: bool, body: &mut Buffer) -> Result<()> {
    let (name, value) = field
        .split_once_str("=")
        .ok_or_else(|| Error::usage("a form field must be NAME=CONTENT"))?;
    let mut parts = value.split(|&byte| byte == b';' && !is_literal);
    let source = parts.next().unwrap_or_default();
    let (content, mut file_name, mut content_type) = match source {
        [b'@', file @ ..] if !is_literal => (
            read(cx, file)?,
            Some(path::base_name(file)),
            Some(guess_type(file)),
        ),
        [b'<', file @ ..] if !is_literal => (read(cx, file)?, None, None),
        _ => (Buffer::adopt(source.to_vec())?, None, None),
    };
    for part in parts {
        match part.trim_ascii_start().split_once_str("=") {
            Some((b"type", value)) if value.find_byteset("\r\n").is_none() => {
                content_type = Some(value)
            }
            Some((b"filename", value)) => file_name = Some(value),
            _ => {
                return Err(Error::usage(format_args!(
                    "unknown form attribute {}; --form-string takes text as it is",
                    quote(part)
                )));
            }
        }
    }
    let quoted = |text: &[u8]| {
        [
            b"\"",
            &text
                .replace("\"", "%22")
                .replace("\r", "%0D")
                .replace("\n", "%0A")[..],
            b"\"",
        ]
        .concat()
    };
    let mut head = [b"Content-Disposition: form-data; name=", &quoted(name)[..]].concat();
    head.extend(
        file_name
            .map(|name| [b"; filename=", &quoted(name)[..]].concat())
            .unwrap_or_default(),
    );
    head.extend(
        content_type
            .map(|name| [b"\r\nContent-Type: ", name].concat())
            .unwrap_or_default(),
    );
    [&head[..], b"\r\n\r\n", &content]
        .iter()
        .try_for_each(|part| body.extend_from_slice(part))
}

/// The few that curl knows.
fn guess_type(file: &[u8]) -> &'static [u8] {
    match &file
        .rsplit_str(".")
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase()[..]
    {
        b"gif" => b"image/gif",
        b"jpg" | b"jpeg" => b"image/jpeg",
        b"png" => b"image/png",
        b"svg" => b"image/svg+xml",
        b"txt" => b"text/plain",
        b"htm" | b"html" => b"text/html",
        b"pdf" => b"application/pdf",
        b"xml" => b"application/xml",
        _ => b"application/octet-stream",
    }
}
