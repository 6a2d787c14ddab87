//! `-printf`

use vbash_kernel::Timestamp;
use vbash_toolkit::accounts::name_of;
use vbash_toolkit::clock::{self, TimeZone};
use vbash_toolkit::format::{Dialect, Escape, Spec};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::mode;

use super::visit::Visit;
use crate::listing::attributes::{Time, filesystem_type, type_letter};

const DIRECTIVES: &[u8] = b"abcdDfFgGhHiklmMnpPsStuUyYZ";

pub(super) struct Format {
    pieces: Buffer<Piece>,
    zone: TimeZone,
}

enum Piece {
    Byte(u8),
    Field(Spec, u8),
    /// One part of a time, by its letter.
    Time(Spec, Time, u8),
}

impl Format {
    pub(super) fn parse(cx: &Context, mut text: &[u8]) -> Result<Self> {
        let mut pieces = Buffer::new();
        while let Some(&byte) = text.split_off_first() {
            tick()?;
            pieces.push(match (byte, text) {
                (b'\\', [b'c', ..]) => break,
                (b'\\', _) => Piece::Byte(escape(cx, &mut text)?),
                (b'%', _) => directive(cx, &mut text)?,
                _ => Piece::Byte(byte),
            })?;
        }
        Ok(Self {
            pieces,
            zone: clock::zone(&cx.environment()),
        })
    }

    pub(super) fn print(&self, file: &Visit, mut out: &Output) -> Result<()> {
        self.pieces.iter().try_for_each(|piece| match *piece {
            Piece::Byte(byte) => out.byte(byte),
            Piece::Field(spec, b'd') => spec.signed(file.depth() as i64, &mut out),
            Piece::Field(spec, letter) => match name_field(file, letter)? {
                Some(text) => spec.text(&text, &mut out),
                None => file.metadata()?.map_or(Ok(()), |metadata| {
                    self.metadata_field(file, metadata, spec, letter, out)
                }),
            },
            Piece::Time(spec, time, part) => {
                match file.metadata()?.and_then(|metadata| time.of(metadata)) {
                    Some(time) => spec.text(&self.time_part(time, part)?, &mut out),
                    None => spec.text(b"", &mut out),
                }
            }
        })
    }

    fn metadata_field(
        &self,
        file: &Visit,
        metadata: &Metadata,
        spec: Spec,
        letter: u8,
        mut out: &Output,
    ) -> Result<()> {
        let whole_time = |time| clock::strftime(b"%a %b %e %H:%M:%S.%N0 %Y", time, &self.zone);
        let text = match letter {
            b'a' => return spec.text(&whole_time(metadata.accessed)?, &mut out),
            b'c' => return spec.text(&whole_time(metadata.changed)?, &mut out),
            b't' => return spec.text(&whole_time(metadata.modified)?, &mut out),
            b'm' => return spec.unsigned(b'o', metadata.mode.into(), &mut out),
            b'S' if metadata.size == 0 && metadata.blocks == 0 => {
                return spec.float(b'g', 1.0, &mut out);
            }
            b'S' => {
                return spec.float(
                    b'g',
                    512.0 * metadata.blocks as f64 / metadata.size as f64,
                    &mut out,
                );
            }
            b'b' => metadata.blocks.to_string(),
            b'k' => metadata.blocks.div_ceil(2).to_string(),
            b'D' => metadata.device.to_string(),
            b'g' => name_of(file.cx, metadata.gid).into(),
            b'G' => metadata.gid.to_string(),
            b'u' => name_of(file.cx, metadata.uid).into(),
            b'U' => metadata.uid.to_string(),
            b'i' => metadata.inode.to_string(),
            b'M' => mode::text(metadata.kind, metadata.mode),
            b'n' => metadata.links.to_string(),
            b's' => metadata.size.to_string(),
            _ => {
                return file.cx.report(Error::new(format_args!(
                    "getfilecon failed: {}: No data available",
                    quote_value(file.path())
                )));
            }
        };
        spec.text(text.as_bytes(), &mut out)
    }

    /// Seconds have ten decimals.
    fn time_part(&self, time: Timestamp, part: u8) -> Result<Buffer> {
        let format: &[u8] = match part {
            b'@' => b"%s.%N0",
            b'+' => b"%Y-%m-%d+%T.%N0",
            b'S' => b"%S.%N0",
            b'T' | b'X' => b"%T.%N0",
            _ => &[b'%', part],
        };
        clock::strftime(format, time, &self.zone)
    }
}

fn escape(cx: &Context, text: &mut &[u8]) -> Result<u8> {
    match text.first() {
        Some(b'a' | b'b' | b'f' | b'n' | b'r' | b't' | b'v' | b'\\' | b'0'..=b'7') => {
            if let (Escape::Byte(byte), rest) = Escape::parse(text, Dialect::ProgramFormat) {
                *text = rest;
                return Ok(byte);
            }
        }
        Some(&other) => cx.warn(format_args!(
            "warning: unrecognized escape `\\{}'",
            char::from(other)
        ))?,
        None => cx.warn("warning: escape `\\' followed by nothing at all")?,
    }
    Ok(b'\\')
}

/// Reads what follows a `%`. What is not understood stays text.
fn directive(cx: &Context, text: &mut &[u8]) -> Result<Piece> {
    let (spec, rest) = if text.starts_with(b"*") {
        (Spec::default(), *text)
    } else {
        Spec::parse(text, || Ok(0))?
    };
    let (piece, rest) = match rest {
        [] => return Err(Error::new("error: % at end of format string")),
        [b'%', rest @ ..] => (Piece::Byte(b'%'), rest),
        [b'A', part, rest @ ..] => (Piece::Time(spec, Time::Accessed, *part), rest),
        [b'B', part, rest @ ..] => (Piece::Time(spec, Time::Created, *part), rest),
        [b'C', part, rest @ ..] => (Piece::Time(spec, Time::Changed, *part), rest),
        [b'T', part, rest @ ..] => (Piece::Time(spec, Time::Modified, *part), rest),
        [letter, rest @ ..] if DIRECTIVES.contains(letter) => (Piece::Field(spec, *letter), rest),
        [letter, ..] => {
            let shown = char::from(*letter);
            if "{[(".contains(shown) {
                return Err(Error::new(format_args!(
                    "error: the format directive `%{shown}' is reserved for future use"
                )));
            } else if "ABCT".contains(shown) {
                cx.warn(format_args!(
                    "warning: format directive `%{shown}' should be followed by another character"
                ))?;
            } else {
                cx.warn(format_args!(
                    "warning: unrecognized format directive `%{shown}'"
                ))?;
            }
            (Piece::Byte(b'%'), *text)
        }
    };
    *text = rest;
    Ok(piece)
}

/// The fields that the walk already knows, or that need no `stat` of the file itself.
fn name_field(file: &Visit, letter: u8) -> Result<Option<Vec<u8>>> {
    let path = file.path();
    let last_slash = path::trim_slashes(path).rfind_byte(b'/');
    Ok(Some(match letter {
        b'p' => path.into(),
        b'P' => file.relative_path().into(),
        b'H' => file.ancestor(0).into(),
        b'f' if file.name() != b"/" && path.ends_with(b"/") => [file.name(), b"/"].concat(),
        b'f' => file.name().into(),
        b'h' => last_slash.map_or(&b"."[..], |slash| &path[..slash]).into(),
        b'l' => file.link_target()?.unwrap_or_default(),
        b'F' => filesystem_type(file.cx, path)?.into(),
        b'Y' if file.kind() == Kind::Symlink => vec![match file.cx.stat(path) {
            Ok(target) => type_letter(target.kind),
            Err(Error::Os(Errno::NotFound | Errno::NotDirectory)) => b'N',
            Err(Error::Os(Errno::SymlinkLoop)) => b'L',
            Err(error) => file.complain(error).map(|()| b'?')?,
        }],
        b'y' | b'Y' => vec![type_letter(file.kind())],
        _ => return Ok(None),
    }))
}
