//! `openssl base64` and `openssl enc -base64`

use data_encoding::{BASE64, BASE64_MIME_PERMISSIVE};
use vbash_toolkit::framework::prelude::*;

use super::{Arguments, open_output};

/// They make a line of 64 characters.
pub(super) const LINE_BYTES: usize = 48;

pub(super) fn run(cx: &Context, mut arguments: Arguments) -> Result<()> {
    let mut is_base64 = arguments.command == b"base64";
    let mut decodes = false;
    let mut line_end = &b"\n"[..];
    let mut input = &b"-"[..];
    let mut output = None;
    while let Some(option) = arguments.option() {
        match option {
            b"a" | b"base64" => is_base64 = true,
            b"d" | b"e" => decodes = option == b"d",
            b"A" => line_end = b"",
            b"in" => input = arguments.value(option)?,
            b"out" => output = Some(arguments.value(option)?),
            _ => return Err(arguments.unsupported(option)),
        }
    }
    if !is_base64 {
        return Err(arguments.mistake("only -base64 is supported"));
    }
    if !arguments.rest.is_empty() {
        return Err(arguments.mistake("name the input with -in"));
    }
    let content = cx.input(input).and_then(|mut input| input.read_all());
    let content = content.context(|| input.as_bstr())?;
    let destination = open_output(cx, output)?;
    if decodes {
        decode(content, &destination.out)?;
    } else {
        encode(&content, line_end, &destination.out)?;
    }
    destination.finish()
}

pub(super) fn encode(bytes: &[u8], line_end: &[u8], out: &Output) -> Result<()> {
    for line in bytes.chunks(LINE_BYTES) {
        out.write(BASE64.encode(line).as_bytes())?;
        out.write(line_end)?;
    }
    Ok(())
}

fn decode(text: Buffer, out: &Output) -> Result<()> {
    let mut digits = Buffer::new();
    // The lines around a PEM block are skipped.
    for line in text.lines().filter(|line| !line.starts_with(b"-----")) {
        tick_bytes(line.len())?;
        for word in line.split(u8::is_ascii_whitespace) {
            digits.extend_from_slice(word)?;
        }
    }
    for block in digits.chunks(4096) {
        let bytes = BASE64_MIME_PERMISSIVE.decode(block);
        out.write(&bytes.map_err(|_| Error::new("the input is not base64"))?)?;
    }
    Ok(())
}
