//! Templates such as `%h %an %s`.

use super::color::{self, RESET};
use super::column::Column;
use super::{Printer, Shown, Trailers, Wrap, date};
use crate::object::{Signature, body, header};
use crate::prelude::*;
use crate::revision::{Describer, Naming};

/// What the placeholders so far have set for the rest of a template.
#[derive(Default)]
struct State<'t> {
    /// `%C(auto)` is in force.
    is_colored: bool,
    column: Option<Column<'t>>,
    wrap: Wrap,
    /// Where the text that `wrap` is for starts.
    wrap_start: usize,
}

impl State<'_> {
    fn change_wrap(&mut self, text: &mut Buffer, wrap: Wrap) -> Result<()> {
        if wrap == self.wrap {
            return Ok(());
        }
        let start = self.wrap_start.min(text.len());
        let tail = Buffer::adopt(text[start..].to_vec())?;
        text.truncate(start);
        self.wrap.fill(&tail, text)?;
        self.wrap = wrap;
        self.wrap_start = text.len();
        Ok(())
    }
}

/// What stands between `start` and the next `)`.
fn enclosed<'t>(name: &'t [u8], start: &str) -> Option<&'t [u8]> {
    Some(name.strip_prefix(start.as_bytes())?.split_once_str(")")?.0)
}

impl Printer<'_> {
    pub fn expand(&self, mut template: &[u8], shown: &Shown) -> Result<Buffer> {
        let mut text = Buffer::new();
        let mut state = State::default();
        while let Some((plain, rest)) = template.split_once_str("%") {
            tick()?;
            text.extend_from_slice(plain)?;
            if let Some(rest) = rest.strip_prefix(b"%") {
                text.push(b'%')?;
                template = rest;
                continue;
            }
            let has_sign = matches!(rest.first(), Some(b'+' | b'-' | b' '));
            let (sign, name) = rest.split_at(usize::from(has_sign));
            let start = text.len();
            let len = match state.column.take() {
                Some(column) => {
                    self.append_in_column(&column, name, shown, &mut state, &mut text)?
                }
                None => self.append(name, shown, &mut state, &mut text)?,
            };
            tick_bytes(text.len().saturating_sub(start))?;
            match (sign, text.len() > start) {
                (b"+" | b" ", true) => {
                    text.push(if sign == b"+" { b'\n' } else { b' ' })?;
                    text[start..].rotate_right(1);
                }
                (b"-", false) => {
                    text.truncate(text.rfind_not_byteset("\n").map_or(0, |last| last + 1))
                }
                // One that git does not know is plain text.
                (b"", _) if len == 0 => text.push(b'%')?,
                _ => {}
            }
            template = &name[len..];
        }
        text.extend_from_slice(template)?;
        state.change_wrap(&mut text, Wrap::default())?;
        Ok(text)
    }

    /// Colours in front of a placeholder go into its column with it.
    fn append_in_column<'t>(
        &self,
        column: &Column,
        name: &'t [u8],
        shown: &Shown,
        state: &mut State<'t>,
        text: &mut Buffer,
    ) -> Result<usize> {
        let mut value = Buffer::new();
        let mut len = 0;
        loop {
            tick()?;
            let is_color = name[len..].starts_with(b"C");
            len += self.append(&name[len..], shown, state, &mut value)?;
            if !is_color || name.get(len) != Some(&b'%') {
                break;
            }
            len += 1;
        }
        column.append(text, &value, self.margin)?;
        Ok(len)
    }

    /// Acts on the placeholder that starts `name`, and gives its length, or 0 if there is none.
    fn append<'t>(
        &self,
        name: &'t [u8],
        shown: &Shown,
        state: &mut State<'t>,
        text: &mut Buffer,
    ) -> Result<usize> {
        if name.starts_with(b"C(auto)") {
            state.is_colored = self.palette.is_on;
            if state.is_colored && !text.is_empty() {
                text.extend_from_slice(RESET.as_bytes())?;
            }
            return Ok("C(auto)".len());
        }
        if let Some((len, code)) = self.color(name)? {
            state.is_colored = false;
            text.extend_from_slice(code.as_bytes())?;
            return Ok(len);
        }
        if let Some((column, len)) = Column::parse(self.repo.cx, name) {
            state.column = Some(column);
            return Ok(len);
        }
        if let Some(numbers) = enclosed(name, "w(")
            && let Some(wrap) = Wrap::default().with(numbers)
        {
            state.change_wrap(text, wrap)?;
            return Ok(numbers.len() + "w()".len());
        }
        let found = match name {
            [b'a', part, ..] => self
                .person_part(shown.step.commit.author(), *part)?
                .map(|value| (2, value)),
            [b'c', part, ..] => self
                .person_part(shown.step.commit.committer(), *part)?
                .map(|value| (2, value)),
            [b'g', part, ..] => self.log_part(shown, *part)?.map(|value| (2, value)),
            [b'G', part, ..] => signature_part(&shown.step.commit, *part)?.map(|value| (2, value)),
            [b'x', digits @ ..] => super::hex_byte(digits).map(|byte| (3, vec![byte])),
            [b'(', ..] => match enclosed(name, "(") {
                Some(call) => self
                    .call(call, &shown.step.commit)?
                    .map(|value| (call.len() + 2, value)),
                None => None,
            },
            [letter, ..] => self
                .letter(*letter, shown, state.is_colored)?
                .map(|value| (1, value)),
            [] => None,
        };
        let (len, value) = found.unwrap_or_default();
        text.extend_from_slice(&value)?;
        Ok(len)
    }

    /// The length and the escape sequence of the colour that starts `name`.
    fn color(&self, name: &[u8]) -> Result<Option<(usize, String)>> {
        let Some(rest) = name.strip_prefix(b"C") else {
            return Ok(None);
        };
        let basic = ["red", "green", "blue", "reset"]
            .into_iter()
            .find(|word| rest.starts_with_str(word));
        let (len, description) = match (basic, enclosed(rest, "(")) {
            (Some(word), _) => (1 + word.len(), word.as_bytes()),
            (None, Some(inside)) => (3 + inside.len(), inside),
            (None, None) => return Ok(None),
        };
        let code = match description.strip_prefix(b"always,") {
            Some(forced) => color::parse(forced)?,
            None if self.palette.is_on => {
                color::parse(description.strip_prefix(b"auto,").unwrap_or(description))?
            }
            None => String::new(),
        };
        Ok(Some((len, code)))
    }

    fn letter(&self, letter: u8, shown: &Shown, is_colored: bool) -> Result<Option<Vec<u8>>> {
        let commit = &shown.step.commit;
        let parents = shown.step.parents.iter();
        let as_id = |id: String| {
            if is_colored {
                self.commit_color.paint(id)
            } else {
                id.into()
            }
        };
        Ok(Some(match letter {
            b'n' => b"\n".into(),
            b'H' => as_id(commit.id.to_string()),
            b'h' => as_id(self.short(commit.id)?),
            b'T' => commit.tree.to_string().into(),
            b't' => self.short(commit.tree)?.into(),
            b'P' => bstr::join(" ", parents.map(Id::to_string)),
            b'p' => bstr::join(
                " ",
                parents
                    .map(|&id| self.short(id))
                    .collect::<Result<Vec<_>>>()?,
            ),
            b's' => commit.subject(),
            b'f' => file_name(
                commit
                    .message()
                    .trim_ascii_start()
                    .lines()
                    .next()
                    .unwrap_or_default(),
            ),
            b'b' => body(commit.message()).to_vec(),
            b'B' => commit.message().to_vec(),
            b'N' => self
                .notes_of(commit.id)?
                .iter()
                .flat_map(|(_, note)| note.iter().copied())
                .collect(),
            b'e' => header(&commit.data, "encoding")
                .unwrap_or_default()
                .to_vec(),
            b'd' => self.names(commit.id, [" (", ")"], is_colored)?,
            b'D' => self.names(commit.id, ["", ""], is_colored)?,
            b'm' => vec![shown.step.mark(true, false).unwrap_or(b'>')],
            b'S' => shown.step.source.to_vec(),
            _ => return Ok(None),
        }))
    }

    /// A placeholder in brackets, such as `trailers:key=Fixes`.
    fn call(&self, call: &[u8], commit: &Commit) -> Result<Option<Vec<u8>>> {
        match call.split_once_str(":").unwrap_or((call, b"")) {
            (b"trailers", options) => Trailers::parse(options)
                .map(|trailers| trailers.format(commit.message()))
                .transpose(),
            (b"describe", options) => {
                let Some(naming) = naming(options) else {
                    return Ok(None);
                };
                Ok(Some(
                    Describer::new(self.repo, &naming)?
                        .describe(commit.id)?
                        .unwrap_or_default(),
                ))
            }
            _ => Ok(None),
        }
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

/// The options of `%(describe)`.
fn naming(options: &[u8]) -> Option<Naming> {
    let mut naming = Naming::default();
    for option in options.split_str(",").filter(|option| !option.is_empty()) {
        match super::split_option(option) {
            (b"tags", value) => naming.takes_light_tags = super::truth(value)?,
            (b"abbrev", digits) => naming.abbrev = Some(number(digits?)?),
            (b"match", pattern) => naming.included.push(pattern?.to_vec()),
            (b"exclude", pattern) => naming.excluded.push(pattern?.to_vec()),
            _ => return None,
        }
    }
    Some(naming)
}

/// `%G?` and its kin, which can only be answered for a commit that is not signed.
fn signature_part(commit: &Commit, part: u8) -> Result<Option<Vec<u8>>> {
    let value = match part {
        b'?' => "N",
        b'T' => "undefined",
        b'G' | b'S' | b'K' | b'F' | b'P' => "",
        _ => return Ok(None),
    };
    require_unsigned(commit)?;
    Ok(Some(value.into()))
}

pub(super) fn require_unsigned(commit: &Commit) -> Result<()> {
    match header(&commit.data, "gpgsig") {
        Some(_) => Err(fatal!(
            "commit {} is signed, and signatures cannot be checked here",
            commit.id
        )),
        None => Ok(()),
    }
}

/// A subject, fit for the name of a file.
pub fn file_name(subject: &[u8]) -> Vec<u8> {
    let words =
        subject.split(|&byte| !byte.is_ascii_alphanumeric() && !matches!(byte, b'.' | b'_'));
    let mut name = bstr::join("-", words.filter(|word| !word.is_empty()));
    name.dedup_by(|a, b| a == b && *a == b'.');
    name.trim_end_with(|c| matches!(c, '.' | '-')).to_vec()
}
