//! Comma-separated values, as gawk's `--csv` reads them.

use vbash_toolkit::format::Sink;
use vbash_toolkit::framework::prelude::*;

use super::splitter::Spans;
use crate::awk::data::Text;

/// Reads up to a newline outside quotes, and drops each carriage return that ends a line. It tells whether a newline
/// ended the record, unless there was none.
pub(super) fn read_record(input: &mut Input, record: &mut Text) -> Result<Option<bool>> {
    let mut is_quoted = false;
    let mut ending = None;
    while let Some(line) = input.record(b'\n')? {
        let has_newline = line.ends_with(b"\n");
        let content = &line[..line.len() - usize::from(has_newline)];
        let content = content.strip_suffix(b"\r").unwrap_or(content);
        if ending.is_none() {
            record.assign(content)?;
        } else {
            record.put(content)?;
        }
        is_quoted ^= bytecount::count(content, b'"') % 2 == 1;
        if !is_quoted {
            return Ok(Some(has_newline));
        }
        if has_newline {
            record.put(b"\n")?;
        }
        ending = Some(false);
    }
    Ok(ending)
}

/// Finds the fields, with their quotes.
pub(super) fn split(text: &[u8], spans: &mut Spans) -> Result<()> {
    let mut start = 0;
    while start <= text.len() {
        let rest = &text[start..];
        let len = match rest {
            [b'"', body @ ..] => closing_quote(body)?.map_or(rest.len(), |at| at + 2),
            _ => rest.find_byte(b',').unwrap_or(rest.len()),
        };
        tick_bytes(len)?;
        spans.push(start..start + len)?;
        start += len + 1;
    }
    Ok(())
}

/// Where the quote is that ends a field. Only one before a comma, or at the end of the record, does.
fn closing_quote(body: &[u8]) -> Result<Option<usize>> {
    let mut from = 0;
    while let Some(offset) = body[from..].find_byte(b'"') {
        tick()?;
        let at = from + offset;
        from = match body.get(at + 1) {
            None | Some(b',') => return Ok(Some(at)),
            Some(b'"') => at + 2,
            Some(_) => at + 1,
        };
    }
    Ok(None)
}

/// The text of a field, given what follows its opening quote.
pub(super) fn unquote(body: &[u8]) -> Result<Text> {
    let mut rest = &body[..closing_quote(body)?.unwrap_or(body.len())];
    let mut text = Text::EMPTY;
    while let Some(at) = rest.find("\"\"") {
        tick()?;
        text.put(&rest[..=at])?;
        rest = &rest[at + 2..];
    }
    text.put(rest)?;
    Ok(text)
}
