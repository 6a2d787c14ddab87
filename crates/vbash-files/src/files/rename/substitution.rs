//! Perl's `s///`.

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::{Captures, Options, Regex, Syntax};

use super::program::{Quoted, take_escape, unsupported};

pub(super) struct Substitution {
    regex: Regex,
    replacement: Buffer<Piece>,
    is_global: bool,
}

enum Piece {
    Byte(u8),
    Group(usize),
    /// `\U`, `\L`, or `\E` for none.
    Case(Option<Case>),
    /// `\u` or `\l`
    NextCase(Case),
}

#[derive(Clone, Copy)]
enum Case {
    Upper,
    Lower,
}

impl Substitution {
    pub(super) fn new(pattern: &Quoted, replacement: &Quoted, flags: &[u8]) -> Result<Self> {
        if let Some(flag) = flags.iter().find(|flag| !b"gimsxo".contains(flag)) {
            return Err(unsupported(&[b"s///", &[*flag][..]].concat()));
        }
        let options = Options {
            ignore_case: flags.contains(&b'i'),
            multiline: flags.contains(&b'm'),
            dot_all: flags.contains(&b's'),
            ignore_whitespace: flags.contains(&b'x'),
            ..Options::new(Syntax::Perl, false)
        };
        let regex =
            Regex::new(&regex_source(pattern)?, options).context(|| quote_value(pattern.text))?;
        Ok(Self {
            replacement: parse_replacement(replacement, &regex)?,
            regex,
            is_global: flags.contains(&b'g'),
        })
    }

    pub(super) fn apply(&self, name: &[u8]) -> Result<Buffer> {
        let mut result = Buffer::new();
        let (mut copied, mut start) = (0, 0);
        // Unlike in sed, an empty match may follow right after another match.
        while start <= name.len()
            && let Some(captures) = self.regex.captures_at(name, start)?
        {
            let range = captures.range();
            result.extend_from_slice(&name[copied..range.start])?;
            self.expand(&captures, name, &mut result)?;
            copied = range.end;
            start = range.end + usize::from(range.is_empty());
            if !self.is_global {
                break;
            }
        }
        result.extend_from_slice(&name[copied..])?;
        Ok(result)
    }

    fn expand(&self, captures: &Captures, name: &[u8], result: &mut Buffer) -> Result<()> {
        let (mut case, mut next_case) = (None, None);
        for piece in self.replacement.iter() {
            let text = match piece {
                Piece::Byte(byte) => std::slice::from_ref(byte),
                Piece::Group(group) => captures.text(*group, name),
                Piece::Case(new) => {
                    case = *new;
                    continue;
                }
                Piece::NextCase(new) => {
                    next_case = Some(*new);
                    continue;
                }
            };
            tick_bytes(text.len() + 1)?;
            for byte in text {
                result.push(match next_case.take().or(case) {
                    Some(Case::Upper) => byte.to_ascii_uppercase(),
                    Some(Case::Lower) => byte.to_ascii_lowercase(),
                    None => *byte,
                })?;
            }
        }
        Ok(())
    }
}

/// Perl drops the backslash before a delimiter, and would put the value of a variable in.
fn regex_source(pattern: &Quoted) -> Result<Vec<u8>> {
    let interpolates = pattern.opening != b'\'';
    let (mut source, mut text) = (Vec::new(), pattern.text);
    loop {
        let taken = match text {
            [] => return Ok(source),
            [b'\\', next, ..] if *next == pattern.opening && !b"([{<".contains(next) => {
                text = &text[1..];
                1
            }
            [b'\\', _, ..] => 2,
            [b'$', next, ..] if interpolates && !b")| \n\t".contains(next) => {
                return Err(unsupported(text));
            }
            [b'@', next, ..] if interpolates && starts_variable(*next) => {
                return Err(unsupported(text));
            }
            _ => 1,
        };
        source.extend_from_slice(&text[..taken]);
        text = &text[taken..];
    }
}

fn starts_variable(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_{$".contains(&byte)
}

fn parse_replacement(replacement: &Quoted, regex: &Regex) -> Result<Buffer<Piece>> {
    let (mut pieces, mut text) = (Buffer::new(), replacement.text);
    while let Some(&byte) = text.split_off_first() {
        let piece = match (byte, text) {
            (b'\\', [b'\\' | b'\'', ..]) => Piece::Byte(take_escape(&mut text)?),
            _ if replacement.opening == b'\'' => Piece::Byte(byte),
            (b'\\', _) => take_escaped(&mut text)?,
            (b'$', _) => {
                let group = take_group(&mut text, regex);
                Piece::Group(group.ok_or_else(|| unsupported(&[b"$", text].concat()))?)
            }
            (b'@', [next, ..]) if starts_variable(*next) => {
                return Err(unsupported(&[b"@", text].concat()));
            }
            _ => Piece::Byte(byte),
        };
        // A group that the pattern lacks is empty.
        if !matches!(piece, Piece::Group(group) if group > regex.group_count()) {
            pieces.push(piece)?;
        }
    }
    Ok(pieces)
}

fn take_escaped(text: &mut &[u8]) -> Result<Piece> {
    let piece = match *text {
        [b'U', ..] => Piece::Case(Some(Case::Upper)),
        [b'L', ..] => Piece::Case(Some(Case::Lower)),
        [b'E', ..] => Piece::Case(None),
        [b'u', ..] => Piece::NextCase(Case::Upper),
        [b'l', ..] => Piece::NextCase(Case::Lower),
        [digit @ b'1'..=b'9', rest @ ..] if !rest.first().is_some_and(u8::is_ascii_digit) => {
            Piece::Group(usize::from(digit - b'0'))
        }
        _ => return take_escape(text).map(Piece::Byte),
    };
    *text = &text[1..];
    Ok(piece)
}

/// Takes what follows the `$` of `$1`, `${1}`, `$&` or `$+{name}`.
fn take_group(text: &mut &[u8], regex: &Regex) -> Option<usize> {
    let number = |digits: &[u8]| {
        digits
            .to_str()
            .ok()?
            .parse()
            .ok()
            .filter(|&group| group > 0)
    };
    let group;
    (group, *text) = match *text {
        [b'&', rest @ ..] => (0, rest),
        [b'{', rest @ ..] => {
            let (digits, rest) = rest.split_once_str("}")?;
            (number(digits)?, rest)
        }
        [b'+', b'{', rest @ ..] => {
            let (name, rest) = rest.split_once_str("}")?;
            (regex.group_named(name)?, rest)
        }
        _ => {
            let (digits, rest) =
                text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
            // To Perl, `$1[0]` and `$1{key}` are elements of other variables.
            if matches!(rest, [b'[' | b'{', ..]) {
                return None;
            }
            (number(digits)?, rest)
        }
    };
    Some(group)
}
