//! Templates such as `%h %an %s`.

use super::{Printer, Shown, date, first_columns, last_columns, width};
use crate::object::{Signature, body};
use crate::prelude::*;

const MAX_COLUMN: usize = 16 << 10;

/// `%<(20,trunc)` and the like, which fit the next placeholder to a column.
struct Column<'a> {
    alignment: &'a [u8],
    width: usize,
    cut: &'a [u8],
}

impl<'a> Column<'a> {
    fn take(template: &mut &'a [u8]) -> Option<Self> {
        let (alignment, rest) = template.split_at(
            template
                .find_not_byteset("<>")
                .filter(|len| (1..=2).contains(len))?,
        );
        let (inside, rest) = rest.strip_prefix(b"(")?.split_once_str(")")?;
        let (width, cut) = inside.split_once_str(",").unwrap_or((inside, b""));
        let width = number(width).filter(|&width| width <= MAX_COLUMN)?;
        *template = rest;
        Some(Self {
            alignment,
            width,
            cut,
        })
    }

    fn fit(&self, text: &[u8]) -> Vec<u8> {
        let room = self.width.saturating_sub(2);
        let Some(spare) = self.width.checked_sub(width(text)) else {
            return match self.cut {
                b"trunc" => bytes![first_columns(text, room), ".."],
                b"ltrunc" => bytes!["..", last_columns(text, room)],
                b"mtrunc" => bytes![
                    first_columns(text, room / 2),
                    "..",
                    last_columns(text, room - room / 2)
                ],
                _ => text.to_vec(),
            };
        };
        let before = match self.alignment {
            b"<" => 0,
            b"><" => spare / 2,
            _ => spare,
        };
        bytes![" ".repeat(before), text, " ".repeat(spare - before)]
    }
}

/// Skips a colour, as there is no terminal to show it on.
fn after_color(template: &[u8]) -> Option<&[u8]> {
    let rest = template.strip_prefix(b"C")?;
    let named = ["red", "green", "blue", "reset"]
        .iter()
        .find_map(|name| rest.strip_prefix(name.as_bytes()));
    named.or_else(|| Some(rest.strip_prefix(b"(")?.split_once_str(")")?.1))
}

impl Printer<'_> {
    pub(super) fn expand(&self, mut template: &[u8], shown: &Shown) -> Result<Buffer> {
        let (mut text, mut column) = (Buffer::new(), None);
        while let Some((plain, rest)) = template.split_once_str("%") {
            tick()?;
            text.extend_from_slice(plain)?;
            template = rest;
            if let Some(rest) = after_color(template) {
                template = rest;
                continue;
            }
            if let Some(next) = Column::take(&mut template) {
                column = Some(next);
                continue;
            }
            let (sign, name) = template.split_at(usize::from(matches!(
                template.first(),
                Some(b'+' | b'-' | b' ')
            )));
            let Some((len, value)) = self.placeholder(name, shown)? else {
                text.push(b'%')?;
                continue;
            };
            let value = column
                .take()
                .map(|column| column.fit(&value))
                .unwrap_or(value);
            match (sign, value.is_empty()) {
                (b"+", false) => text.push(b'\n')?,
                (b" ", false) => text.push(b' ')?,
                (b"-", true) => {
                    text.truncate(text.rfind_not_byteset("\n").map_or(0, |last| last + 1))
                }
                _ => {}
            }
            tick_bytes(value.len())?;
            text.extend_from_slice(&value)?;
            template = &name[len..];
        }
        text.extend_from_slice(template)?;
        Ok(text)
    }

    /// The length and the value of the placeholder that starts `name`. One that git does not know is plain text.
    fn placeholder(&self, name: &[u8], shown: &Shown) -> Result<Option<(usize, Vec<u8>)>> {
        let (commit, parents) = (&shown.step.commit, shown.step.parents.iter());
        let value = match name {
            [b'a', part, ..] => {
                return Ok(self
                    .person_part(commit.author(), *part)?
                    .map(|value| (2, value)));
            }
            [b'c', part, ..] => {
                return Ok(self
                    .person_part(commit.committer(), *part)?
                    .map(|value| (2, value)));
            }
            [b'g', part, ..] => return Ok(self.log_part(shown, *part)?.map(|value| (2, value))),
            [b'x', high, low, ..] => {
                let digit = |byte: &u8| char::from(*byte).to_digit(16);
                return Ok(digit(high)
                    .zip(digit(low))
                    .map(|(high, low)| (3, vec![(high * 16 + low) as u8])));
            }
            [b'%', ..] => b"%".into(),
            [b'n', ..] => b"\n".into(),
            [b'H', ..] => commit.id.to_string().into(),
            [b'h', ..] => self.short(commit.id)?.into(),
            [b'T', ..] => commit.tree.to_string().into(),
            [b't', ..] => self.short(commit.tree)?.into(),
            [b'P', ..] => bstr::join(" ", parents.map(Id::to_string)),
            [b'p', ..] => bstr::join(
                " ",
                parents
                    .map(|&id| self.short(id))
                    .collect::<Result<Vec<_>>>()?,
            ),
            [b's', ..] => commit.subject(),
            [b'f', ..] => file_name(commit.message().lines().next().unwrap_or_default()),
            [b'b', ..] => body(commit.message()).to_vec(),
            [b'B', ..] => commit.message().to_vec(),
            [b'N', ..] => self.note(commit.id)?.to_vec(),
            [b'e', ..] => crate::object::header(&commit.data, "encoding")
                .unwrap_or_default()
                .to_vec(),
            [b'd', ..] => self.names(commit.id, [" (", ")"])?,
            [b'D', ..] => self.names(commit.id, ["", ""])?,
            [b'm', ..] => if shown.step.is_left { b"<" } else { b">" }.into(),
            [b'G' | b'S' | b'(', ..] | [b'w', b'(', ..] | [b'<' | b'>', b'|', ..] => {
                return Err(fatal!(
                    "the placeholder at '%{}' is not supported",
                    name.as_bstr()
                ));
            }
            _ => return Ok(None),
        };
        Ok(Some((1, value)))
    }

    fn person_part(&self, who: Signature, part: u8) -> Result<Option<Vec<u8>>> {
        let who = if matches!(part, b'N' | b'E' | b'L') {
            self.mailmap.apply(who)
        } else {
            who
        };
        let style = match part {
            b'n' | b'N' => return Ok(Some(who.name)),
            b'e' | b'E' => return Ok(Some(who.email)),
            b'l' | b'L' => return Ok(who.email.split_str("@").next().map(<[u8]>::to_vec)),
            b'd' => return self.date(who.time).map(Some),
            b'D' => "rfc",
            b'r' => "relative",
            b't' => "unix",
            b'i' => "iso",
            b'I' => "iso-strict",
            b's' => "short",
            b'h' => "human",
            _ => return Ok(None),
        };
        date::format(self.repo.cx, who.time, style.as_bytes()).map(Some)
    }

    fn log_part(&self, shown: &Shown, part: u8) -> Result<Option<Vec<u8>>> {
        let Some((name, position, entry)) = shown.logged else {
            return Ok(b"dDsnNeE".contains(&part).then(Vec::new));
        };
        match part {
            b'd' => self
                .selector(&self.repo.refs.shorten(name)?, position, entry)
                .map(Some),
            b'D' => self.selector(name, position, entry).map(Some),
            b's' => Ok(Some(entry.message.clone())),
            b'n' | b'N' | b'e' | b'E' => self.person_part(entry.who.clone(), part),
            _ => Ok(None),
        }
    }
}

/// A subject, fit for the name of a file.
fn file_name(subject: &[u8]) -> Vec<u8> {
    let words =
        subject.split(|&byte| !byte.is_ascii_alphanumeric() && !matches!(byte, b'.' | b'_'));
    let mut name = bstr::join("-", words.filter(|word| !word.is_empty()));
    name.dedup_by(|a, b| a == b && *a == b'.');
    name.trim_end_with(|c| matches!(c, '.' | '-')).to_vec()
}
