//! The tool `read_file`.

use std::ops::ControlFlow;

use sandbox_core::{CancelHandle, Error, Result, Sandbox};
use serde::Deserialize;

use super::arguments::Ordinal;
use super::lines::Lines;
use super::scan::scan;
use super::text::{self, Text};
use super::{Clip, Image, Reply};
use crate::Handle;

pub(super) const SCHEMA: &str = r#"{
  "type": "object",
  "properties": {
    "path": {"type": "string", "description": "Absolute, or relative to the shell's working folder."},
    "offset": {"type": "integer", "minimum": 1, "description": "The first line to show, from 1."},
    "limit": {"type": "integer", "minimum": 1, "description": "The most lines to show."}
  },
  "required": ["path"],
  "additionalProperties": false
}"#;

/// Models' services refuse larger ones.
const LARGEST_IMAGE: usize = 5 << 20;
/// How much of a file tells whether it is an image.
const HEADER_BYTES: usize = 32;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    #[serde(deserialize_with = "super::arguments::path")]
    path: String,
    offset: Option<Ordinal>,
    limit: Option<Ordinal>,
}

pub(super) fn description(sandbox: &dyn Sandbox) -> String {
    let bytes = Clip::new(sandbox).capacity();
    format!(
        "Reads a UTF-8 text file of any size in the sandbox, or a range of its lines. It shows at most {bytes} bytes, \
         and then tells how to read on. A PNG, JPEG, GIF or WebP file of up to {LARGEST_IMAGE} bytes is shown as an image."
    )
}

struct Reading {
    /// The start of the file, and all of it if it is an image.
    start: Vec<u8>,
    lines: Lines,
}

impl Reading {
    fn take(&mut self, piece: &[u8]) -> ControlFlow<()> {
        let missing = HEADER_BYTES.saturating_sub(self.start.len());
        let (header, rest) = piece.split_at(missing.min(piece.len()));
        self.start.extend(header);
        if image_type(&self.start).is_none() {
            return self.lines.take(piece);
        }
        let room = LARGEST_IMAGE + 1 - self.start.len();
        self.start.extend(&rest[..room.min(rest.len())]);
        if self.start.len() > LARGEST_IMAGE {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }
}

pub(super) fn call(
    sandbox: &mut Handle,
    arguments: Arguments,
    cancel: &CancelHandle,
) -> Result<Reply> {
    let path = &arguments.path;
    let first = arguments.offset.map_or(1, |Ordinal(line)| line);
    let most_lines = arguments.limit.map_or(u64::MAX, |Ordinal(lines)| lines);
    let reading = Reading {
        start: Vec::new(),
        lines: Lines::new(first, most_lines, Clip::new(sandbox).capacity()),
    };
    let reading = scan(sandbox, path, cancel, reading, Reading::take)?;
    if let Some(media_type) = image_type(&reading.start) {
        return show_image(path, media_type, reading.start);
    }

    let mut text = show_lines(path, first, &reading.lines)?;
    // A model that does not know of the missing token would think that there is none.
    text.denials(sandbox.denials(), sandbox.wording());
    Ok(Reply::text(text.0))
}

fn show_lines(path: &str, first: u64, lines: &Lines) -> Result<Text> {
    if let Some(total) = lines.total()
        && first > total.max(1)
    {
        let total = text::count(total, "line");
        let message = format!("offset {first} is past the end of {path}, which has {total}");
        return Err(Error::InvalidRequest(message));
    }
    let shown = as_text(path, &lines.kept, lines.start)?;
    let mut text = Text(shown.into());

    let Some(last) = lines.last_before_more() else {
        return Ok(text);
    };
    let total = match lines.total() {
        Some(total) => format!(" of {total}"),
        None => String::new(),
    };
    let next = last + 1;
    if lines.is_line_cut {
        let bytes = shown.len();
        let rest = lines.end() + 1;
        text.note(format!(
            "line {last}{total} is cut after {bytes} bytes; for its rest, use tail -c +{rest} and head -c in bash"
        ));
        if lines.total() != Some(last) {
            text.note(format!("for the lines after it, pass offset {next}"));
        }
    } else {
        text.note(format!(
            "lines {first}-{last}{total}; to read on, pass offset {next}"
        ));
    }
    Ok(text)
}

/// A model that wrote a lossy copy back would damage the file. `bytes` start at `position` in it.
pub(super) fn as_text<'a>(path: &str, bytes: &'a [u8], position: u64) -> Result<&'a str> {
    str::from_utf8(bytes).map_err(|error| {
        let position = position + error.valid_up_to() as u64;
        Error::InvalidRequest(format!(
            "{path} is not UTF-8 text (at byte {position}); use bash, with iconv or xxd"
        ))
    })
}

fn image_type(start: &[u8]) -> Option<&'static str> {
    let header = &start[..start.len().min(HEADER_BYTES)];
    // Two of the signatures are plain letters, with which a text could start.
    let is_binary = header.iter().any(|&byte| byte < b'\t') || str::from_utf8(header).is_err();
    let has = |position: usize, signature: &[u8]| {
        let rest = header.get(position..).unwrap_or_default();
        is_binary && rest.starts_with(signature)
    };
    if has(0, b"\x89PNG\r\n\x1a\n") {
        Some("image/png")
    } else if has(0, b"\xff\xd8\xff") {
        Some("image/jpeg")
    } else if has(0, b"GIF87a") || has(0, b"GIF89a") {
        Some("image/gif")
    } else if has(0, b"RIFF") && has(8, b"WEBP") {
        Some("image/webp")
    } else {
        None
    }
}

fn show_image(path: &str, media_type: &'static str, bytes: Vec<u8>) -> Result<Reply> {
    if bytes.len() > LARGEST_IMAGE {
        return Err(Error::InvalidRequest(format!(
            "{path} is an image of more than {LARGEST_IMAGE} bytes, which is too large to show; make a smaller copy"
        )));
    }
    let mut reply = Reply::text(format!("[{path}: {media_type}, {} bytes]", bytes.len()));
    reply.image = Some(Image { media_type, bytes });
    Ok(reply)
}
