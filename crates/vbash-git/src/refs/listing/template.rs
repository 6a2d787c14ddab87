//! The templates of `--format`, with their conditions, columns and colours.

use super::{Listing, atoms};
use crate::prelude::*;
use crate::pretty::color::{self, Palette, RESET, visible_width};
use crate::pretty::{MAX_COLUMN, hex_byte};
use crate::refs::Reference;

#[derive(Clone, Copy)]
pub enum Language {
    Shell,
    Perl,
    Python,
    Tcl,
}

pub enum Piece<'t> {
    Text(Vec<u8>),
    Field(&'t [u8]),
    Color(String),
    /// `halves` of the spare room go in front.
    Aligned {
        width: usize,
        halves: usize,
        inner: Vec<Self>,
    },
    /// The parts are the subject of the test, and what to show if it holds and if it does not.
    Condition {
        test: &'t [u8],
        parts: [Vec<Self>; 3],
    },
}

pub fn parse(mut template: &[u8]) -> Result<Vec<Piece<'_>>> {
    match sequence(&mut template)? {
        (pieces, b"") => Ok(pieces),
        (_, word) => Err(fatal!(
            "format: %({}) atom used without corresponding atom",
            word.as_bstr()
        )),
    }
}

/// The pieces up to `then`, `else` or `end`, and that word. It is empty at the end of the template.
fn sequence<'t>(template: &mut &'t [u8]) -> Result<(Vec<Piece<'t>>, &'t [u8])> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = template.split_once_str("%") {
        tick()?;
        pieces.push(Piece::Text(before.to_vec()));
        let Some(rest) = after.strip_prefix(b"(") else {
            let (byte, len) = hex_byte(after)
                .map_or((b'%', usize::from(after.starts_with(b"%"))), |byte| {
                    (byte, 2)
                });
            pieces.push(Piece::Text(vec![byte]));
            *template = &after[len..];
            continue;
        };
        let name;
        (name, *template) = rest.split_once_str(")").ok_or_else(|| {
            Error::usage(format_args!("malformed format string %{}", after.as_bstr()))
        })?;
        pieces.push(match name.split_once_str(":").unwrap_or((name, b"")) {
            (b"then" | b"else" | b"end", _) => return Ok((pieces, name)),
            (b"color", description) => Piece::Color(color::parse(description)?),
            (b"align", options) => aligned(options, template)?,
            (b"if", test) => condition(test, template)?,
            (kind, _) => atoms::require_known(kind).map(|()| Piece::Field(name))?,
        });
    }
    pieces.push(Piece::Text(std::mem::take(template).to_vec()));
    Ok((pieces, b""))
}

fn until<'t>(word: &str, template: &mut &'t [u8]) -> Result<Vec<Piece<'t>>> {
    match sequence(template)? {
        (pieces, found) if found == word.as_bytes() => Ok(pieces),
        _ => Err(fatal!("format: %({word}) atom missing")),
    }
}

fn aligned<'t>(options: &[u8], template: &mut &'t [u8]) -> Result<Piece<'t>> {
    let mut width = None;
    let mut halves = 0;
    for option in options.split_str(",") {
        match option.rsplit_str("=").next().unwrap_or_default() {
            b"left" => halves = 0,
            b"middle" => halves = 1,
            b"right" => halves = 2,
            digits => width = number(digits).filter(|&width| width <= MAX_COLUMN),
        }
    }
    let width = width.ok_or_else(|| fatal!("positive width expected with the %(align) atom"))?;
    Ok(Piece::Aligned {
        width,
        halves,
        inner: until("end", template)?,
    })
}

fn condition<'t>(test: &'t [u8], template: &mut &'t [u8]) -> Result<Piece<'t>> {
    if !test.is_empty() && !test.starts_with(b"equals=") && !test.starts_with(b"notequals=") {
        return Err(fatal!("unrecognized %(if) argument: {}", test.as_bstr()));
    }
    let subject = until("then", template)?;
    let parts = match sequence(template)? {
        (then, b"end") => [subject, then, Vec::new()],
        (then, b"else") => [subject, then, until("end", template)?],
        _ => return Err(fatal!("format: %(end) atom missing")),
    };
    Ok(Piece::Condition { test, parts })
}

impl Language {
    pub fn quote(self, value: &[u8]) -> Vec<u8> {
        let mark = if matches!(self, Self::Tcl) {
            b'"'
        } else {
            b'\''
        };
        let mut quoted = vec![mark];
        for &byte in value {
            match (self, byte) {
                (Self::Shell, b'\'' | b'!') => quoted.extend([b'\'', b'\\', byte, b'\'']),
                (Self::Perl | Self::Python, b'\'' | b'\\') => quoted.extend([b'\\', byte]),
                (Self::Tcl, b'[' | b']' | b'{' | b'}' | b'$' | b'\\' | b'"') => {
                    quoted.extend([b'\\', byte])
                }
                (Self::Python, b'\n') | (Self::Tcl, 9..=13) => {
                    quoted.extend([b'\\', b"tnvfr"[usize::from(byte - 9)]])
                }
                _ => quoted.push(byte),
            }
        }
        quoted.push(mark);
        quoted
    }
}

struct Filler<'a> {
    repo: &'a Repo<'a>,
    reference: &'a Reference,
    is_colored: bool,
}

impl Filler<'_> {
    fn fill(&self, pieces: &[Piece], language: Option<Language>) -> Result<Buffer> {
        let mut text = Buffer::new();
        for piece in pieces {
            tick()?;
            let value = self.value(piece)?;
            match language.filter(|_| !matches!(piece, Piece::Text(_))) {
                Some(language) => text.extend_from_slice(&language.quote(&value))?,
                None => text.extend_from_slice(&value)?,
            }
        }
        Ok(text)
    }

    fn value(&self, piece: &Piece) -> Result<Vec<u8>> {
        Ok(match piece {
            Piece::Text(text) => text.clone(),
            Piece::Field(name) => atoms::value(self.repo, self.reference, name)?,
            Piece::Color(code) if self.is_colored => code.clone().into(),
            Piece::Color(_) => Vec::new(),
            Piece::Aligned {
                width,
                halves,
                inner,
            } => {
                let inner = self.fill(inner, None)?;
                let spare = width.saturating_sub(visible_width(&inner));
                let before = spare * halves / 2;
                bytes![" ".repeat(before), inner, " ".repeat(spare - before)]
            }
            Piece::Condition { test, parts } => {
                let subject = self.fill(&parts[0], None)?;
                let holds = match test.split_once_str("=") {
                    Some((relation, other)) => (subject[..] == *other) == (relation == b"equals"),
                    None => !subject.trim_ascii().is_empty(),
                };
                self.fill(&parts[if holds { 1 } else { 2 }], None)?.to_vec()
            }
        })
    }
}

impl Listing {
    /// Prints a line for one reference.
    pub fn print(&self, repo: &Repo, reference: &Reference, template: &[u8]) -> Result<()> {
        let pieces = parse(template)?;
        let is_colored = Palette::new(repo, "ui", self.color)?.is_on;
        let mut text = Filler {
            repo,
            reference,
            is_colored,
        }
        .fill(&pieces, self.language)?;
        let last_color = pieces.iter().rev().find_map(|piece| match piece {
            Piece::Color(code) => Some(code),
            _ => None,
        });
        if is_colored && last_color.is_some_and(|code| code != RESET) {
            text.extend_from_slice(RESET.as_bytes())?;
        }
        repo.cx.out.line(&text)
    }
}
