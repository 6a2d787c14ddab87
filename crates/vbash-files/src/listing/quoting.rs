//! The quoting styles of `ls` and `stat`.

use bstr::ByteSlice;
use unicode_width::UnicodeWidthChar;
use vbash_toolkit::framework::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    Literal,
    Shell { always: bool, escapes: bool },
    C { always: bool },
    Escape,
    Locale,
    CLocale,
}

pub(super) const STYLES: &[(&str, Style)] = &[
    ("literal", Style::Literal),
    (
        "shell",
        Style::Shell {
            always: false,
            escapes: false,
        },
    ),
    (
        "shell-always",
        Style::Shell {
            always: true,
            escapes: false,
        },
    ),
    (
        "shell-escape",
        Style::Shell {
            always: false,
            escapes: true,
        },
    ),
    (
        "shell-escape-always",
        Style::Shell {
            always: true,
            escapes: true,
        },
    ),
    ("c", Style::C { always: true }),
    ("c-maybe", Style::C { always: false }),
    ("escape", Style::Escape),
    ("locale", Style::Locale),
    ("clocale", Style::CLocale),
];

#[derive(Clone, Copy)]
pub(super) struct Quoter {
    pub(super) style: Style,
    pub(super) is_utf8: bool,
    /// What cannot be printed, and is not escaped, becomes `?`.
    pub(super) hides_controls: bool,
}

impl Quoter {
    /// `name` in this style. The characters in `special` are quoted too.
    pub(super) fn quote(&self, name: &[u8], special: &[u8]) -> Vec<u8> {
        let has_special = || name.find_byteset(special).is_some();
        let quoted = match self.style {
            Style::Literal => name.to_vec(),
            Style::Shell { always, escapes }
                if always || has_special() || self.confuses_shell(name, escapes) =>
            {
                self.in_shell_quotes(name, escapes)
            }
            Style::Shell { .. } => name.to_vec(),
            Style::C { always: false }
                if !has_special() && !name.contains(&b'"') && self.is_printable(name) =>
            {
                name.to_vec()
            }
            Style::C { always: false } => self.with_escapes(name, ["\"", "\""], b""),
            Style::Escape => self.with_escapes(name, ["", ""], special),
            Style::Locale | Style::CLocale if self.is_utf8 => {
                self.with_escapes(name, ["‘", "’"], special)
            }
            Style::Locale => self.with_escapes(name, ["'", "'"], special),
            Style::C { always: true } | Style::CLocale => {
                self.with_escapes(name, ["\"", "\""], special)
            }
        };
        if !self.hides_controls {
            return quoted;
        }
        self.characters(&quoted)
            .flat_map(|(bytes, shown)| if shown.is_some() { bytes } else { b"?" })
            .copied()
            .collect()
    }

    /// The columns that `text` takes on a terminal.
    pub(super) fn width(&self, text: &[u8]) -> usize {
        let of_unprintable = |bytes: &[u8]| usize::from(self.is_utf8 && !bytes.is_utf8());
        self.characters(text)
            .map(|(bytes, shown)| {
                shown
                    .and_then(|c| c.width())
                    .unwrap_or(of_unprintable(bytes))
            })
            .sum()
    }

    /// Each character's bytes, and the character if it can be printed.
    fn characters<'a>(
        &self,
        mut text: &'a [u8],
    ) -> impl Iterator<Item = (&'a [u8], Option<char>)> + use<'a> {
        let is_utf8 = self.is_utf8;
        std::iter::from_fn(move || {
            let (character, len) = match bstr::decode_utf8(text) {
                (_, 0) => return None,
                (Some(character), len) if is_utf8 || len == 1 => (Some(character), len),
                _ => (None, 1),
            };
            Some((
                text.split_off(..len)?,
                character.filter(|character| !character.is_control()),
            ))
        })
    }

    fn is_printable(&self, text: &[u8]) -> bool {
        self.characters(text).all(|(_, shown)| shown.is_some())
    }

    fn confuses_shell(&self, name: &[u8], escapes: bool) -> bool {
        matches!(name, [] | [b'#' | b'~', ..] | b"{" | b"}")
            || name.find_byteset(b" !\"$&'()*;<=>?[\\^`|\t\n\r").is_some()
            || escapes && !self.is_printable(name)
    }

    fn in_shell_quotes(&self, name: &[u8], escapes: bool) -> Vec<u8> {
        let suits_double_quotes =
            || self.is_printable(name) && name.find_byteset(b"!\"$&()*;<=>?[\\^`|").is_none();
        if name.contains(&b'\'') && suits_double_quotes() {
            return [b"\"", name, b"\""].concat();
        }
        let (mut quoted, mut in_escapes) = (vec![b'\''], false);
        for (bytes, shown) in self.characters(name) {
            let was_in_escapes = std::mem::replace(&mut in_escapes, escapes && shown.is_none());
            quoted.extend_from_slice(match (was_in_escapes, in_escapes) {
                _ if shown == Some('\'') => b"'\\'",
                (false, true) => b"'$'",
                (true, false) => b"''",
                _ => b"",
            });
            if in_escapes {
                push_escape(bytes, &mut quoted)
            } else {
                quoted.extend_from_slice(bytes)
            }
        }
        quoted.push(b'\'');
        quoted
    }

    fn with_escapes(&self, name: &[u8], [open, close]: [&str; 2], special: &[u8]) -> Vec<u8> {
        let mut quoted = Vec::from(open);
        for (bytes, shown) in self.characters(name) {
            if shown.is_none() {
                push_escape(bytes, &mut quoted);
                continue;
            }
            if bytes == b"\\" || bytes == close.as_bytes() || special.contains(&bytes[0]) {
                quoted.push(b'\\');
            }
            quoted.extend_from_slice(bytes);
        }
        quoted.extend_from_slice(close.as_bytes());
        quoted
    }
}

fn push_escape(bytes: &[u8], quoted: &mut Vec<u8>) {
    for &byte in bytes {
        match byte {
            7..=13 => quoted.extend([b'\\', b"abtnvfr"[usize::from(byte - 7)]]),
            _ => quoted.extend(format!("\\{byte:03o}").bytes()),
        }
    }
}

impl Style {
    /// The style that `QUOTING_STYLE` names.
    pub(super) fn from_environment(cx: &Context) -> Result<Option<Self>> {
        let Some(name) = cx.var("QUOTING_STYLE") else {
            return Ok(None);
        };
        let style = choose("", &name, STYLES).ok();
        if style.is_none() {
            cx.warn(format_args!(
                "ignoring invalid value of environment variable QUOTING_STYLE: {}",
                quote_value(&name)
            ))?;
        }
        Ok(style)
    }
}
