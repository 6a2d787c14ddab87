//! tr's sets: escapes, ranges, classes and repeats.

use vbash_toolkit::framework::prelude::*;

/// Repeats beyond this are of no use against a first set of this length.
const MAX_REPEAT: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Set {
    pub(super) bytes: Buffer,
    /// Where `[c*]` stands, with its byte.
    pub(super) filler: Option<(usize, u8)>,
    /// Where `[:upper:]` or `[:lower:]` start.
    pub(super) case_classes: Vec<usize>,
    pub(super) has_other_class: bool,
    pub(super) has_equivalence: bool,
    pub(super) ends_with_class: bool,
}

/// A byte, and whether a backslash made it plain.
type Token = (u8, bool);

impl Set {
    pub(super) fn parse(cx: &Context, text: &[u8]) -> Result<Self> {
        let (tokens, mut set) = (unescape(cx, text)?, Self::default());
        let mut rest = &tokens[..];
        while !rest.is_empty() {
            tick()?;
            set.ends_with_class = false;
            rest = match (set.add_bracketed(rest)?, rest) {
                (Some(after), _) => after,
                (None, [(low, _), (b'-', false), (high, _), after @ ..]) => {
                    if high < low {
                        let shown = [*low, b'-', *high];
                        return Err(Error::new(format_args!(
                            "range-endpoints of '{}' are in reverse collating sequence order",
                            shown.as_bstr()
                        )));
                    }
                    (*low..=*high).try_for_each(|byte| set.bytes.push(byte))?;
                    after
                }
                (None, _) => set.bytes.push(rest[0].0).map(|()| &rest[1..])?,
            };
        }
        Ok(set)
    }

    /// Adds `[:class:]`, `[=c=]` or `[c*n]` if `tokens` starts with one, and gives the rest.
    fn add_bracketed<'a>(&mut self, tokens: &'a [Token]) -> Result<Option<&'a [Token]>> {
        let [(b'[', false), inner @ ..] = tokens else {
            return Ok(None);
        };
        let text = |tokens: &[Token]| tokens.iter().map(|&(byte, _)| byte).collect::<Vec<u8>>();
        if let [(byte, _), (b'*', false), rest @ ..] = inner
            && let Some(len) = rest
                .iter()
                .take(32)
                .position(|&token| token == (b']', false))
        {
            self.repeat(*byte, &text(&rest[..len]))?;
            return Ok(Some(&rest[len + 1..]));
        }
        let [(mark @ (b':' | b'='), false), rest @ ..] = inner else {
            return Ok(None);
        };
        let Some(len) = rest
            .windows(2)
            .take(256)
            .position(|pair| pair == [(*mark, false), (b']', false)])
        else {
            return Ok(None);
        };
        match (mark, &text(&rest[..len])[..]) {
            (b':', name) => self.add_class(name)?,
            (_, [byte]) => self
                .bytes
                .push(*byte)
                .map(|()| self.has_equivalence = true)?,
            (_, []) => return Err(Error::new("missing equivalence class character '[==]'")),
            (_, name) => {
                return Err(Error::new(format_args!(
                    "{}: equivalence class operand must be a single character",
                    name.as_bstr()
                )));
            }
        }
        Ok(Some(&rest[len + 2..]))
    }

    fn repeat(&mut self, byte: u8, count: &[u8]) -> Result<()> {
        let radix = if count.starts_with(b"0") { 8 } else { 10 };
        let parsed = if count.is_empty() {
            Some(0)
        } else {
            count
                .to_str()
                .ok()
                .and_then(|count| usize::from_str_radix(count, radix).ok())
        };
        match parsed.ok_or_else(|| {
            Error::new(format_args!(
                "invalid repeat count {} in [c*n] construct",
                quote_value(count)
            ))
        })? {
            0 if self.filler.is_some() => Err(Error::new(
                "only one [c*] repeat construct may appear in string2",
            )),
            0 => {
                self.filler = Some((self.bytes.len(), byte));
                Ok(())
            }
            count => self
                .bytes
                .resize(self.bytes.len() + count.min(MAX_REPEAT), byte),
        }
    }

    fn add_class(&mut self, name: &[u8]) -> Result<()> {
        let is_member: fn(&u8) -> bool = match name {
            b"alnum" => u8::is_ascii_alphanumeric,
            b"alpha" => u8::is_ascii_alphabetic,
            b"blank" => |byte| matches!(byte, b' ' | b'\t'),
            b"cntrl" => u8::is_ascii_control,
            b"digit" => u8::is_ascii_digit,
            b"graph" => u8::is_ascii_graphic,
            b"lower" => u8::is_ascii_lowercase,
            b"print" => |byte| matches!(byte, b' '..=b'~'),
            b"punct" => u8::is_ascii_punctuation,
            b"space" => |byte| matches!(byte, b' ' | b'\t'..=b'\r'),
            b"upper" => u8::is_ascii_uppercase,
            b"xdigit" => u8::is_ascii_hexdigit,
            b"" => return Err(Error::new("missing character class name '[::]'")),
            _ => {
                return Err(Error::new(format_args!(
                    "invalid character class {}",
                    quote_value(name)
                )));
            }
        };
        match name {
            b"upper" | b"lower" => self.case_classes.push(self.bytes.len()),
            _ => self.has_other_class = true,
        }
        self.ends_with_class = true;
        (0..=u8::MAX)
            .filter(is_member)
            .try_for_each(|byte| self.bytes.push(byte))
    }

    pub(super) fn membership(&self) -> [bool; 256] {
        let mut table = [false; 256];
        self.bytes
            .iter()
            .chain(self.filler.iter().map(|(_, byte)| byte))
            .for_each(|&byte| table[usize::from(byte)] = true);
        table
    }
}

fn unescape(cx: &Context, mut text: &[u8]) -> Result<Vec<Token>> {
    let mut tokens = Vec::new();
    loop {
        let token;
        (token, text) = match text {
            [] => return Ok(tokens),
            [b'\\'] => cx
                .warn("warning: an unescaped backslash at end of string is not portable")
                .map(|()| ((b'\\', true), &text[1..]))?,
            [b'\\', digits @ ..] if matches!(digits[0], b'0'..=b'7') => {
                let most = if digits[0] <= b'3' { 3 } else { 2 };
                if let [
                    high @ b'4'..=b'7',
                    middle @ b'0'..=b'7',
                    low @ b'0'..=b'7',
                    ..,
                ] = *digits
                {
                    let [high, middle, low] = [high, middle, low].map(char::from);
                    cx.warn(format_args!(
                        "warning: the ambiguous octal escape \\{high}{middle}{low} is being\n\
                         \tinterpreted as the 2-byte sequence \\0{high}{middle}, {low}"
                    ))?;
                }
                let (digits, rest) = digits.split_at(
                    digits
                        .iter()
                        .take(most)
                        .take_while(|digit| matches!(digit, b'0'..=b'7'))
                        .count(),
                );
                (
                    (
                        digits
                            .iter()
                            .fold(0, |value, digit| value * 8 + (digit - b'0')),
                        true,
                    ),
                    rest,
                )
            }
            [b'\\', letter, rest @ ..] => (
                (
                    b"abtnvfr"
                        .find_byte(*letter)
                        .map_or(*letter, |index| 7 + index as u8),
                    true,
                ),
                rest,
            ),
            [byte, rest @ ..] => ((*byte, false), rest),
        };
        tokens.push(token);
    }
}
