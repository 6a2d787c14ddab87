//! The classes of characters that have names, in ASCII and beyond it.

/// A class with a name, such as `[:alpha:]` or `\w`.
#[derive(Clone, Copy)]
pub(super) struct Class {
    pub(super) ascii: fn(&u8) -> bool,
    /// The test for other characters, if the class has any.
    pub(super) wide: Option<fn(char) -> bool>,
}

impl Class {
    pub(super) const DIGIT: Self = Self {
        ascii: u8::is_ascii_digit,
        wide: None,
    };
    pub(super) const UNICODE_DIGIT: Self = Self {
        wide: Some(|c| c.is_numeric() && is_word(c)),
        ..Self::DIGIT
    };
    pub(super) const WORD: Self = Self::new(
        |&byte| byte == b'_' || byte.is_ascii_alphanumeric(),
        is_word,
    );
    pub(super) const SPACE: Self = Self::new(|byte| matches!(byte, b' ' | b'\t'..=b'\r'), is_space);
    pub(super) const BLANK: Self = Self::new(
        |byte| matches!(byte, b' ' | b'\t'),
        |c| is_space(c) && !is_break(c),
    );
    pub(super) const LINE_BREAK: Self = Self::new(|byte| matches!(byte, b'\n'..=b'\r'), is_break);

    const fn new(ascii: fn(&u8) -> bool, wide: fn(char) -> bool) -> Self {
        Self {
            ascii,
            wide: Some(wide),
        }
    }

    /// One of POSIX's classes.
    pub(super) fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"alpha" => Self::new(u8::is_ascii_alphabetic, char::is_alphabetic),
            b"alnum" => Self::new(u8::is_ascii_alphanumeric, char::is_alphabetic),
            b"upper" => Self::new(u8::is_ascii_uppercase, char::is_uppercase),
            b"lower" => Self::new(u8::is_ascii_lowercase, char::is_lowercase),
            b"punct" => Self::new(u8::is_ascii_punctuation, |c| {
                is_graphic(c) && !c.is_alphabetic()
            }),
            b"graph" => Self::new(u8::is_ascii_graphic, is_graphic),
            b"print" => Self::new(
                |byte| matches!(byte, b' '..=b'~'),
                |c| !c.is_control() && !is_break(c),
            ),
            b"cntrl" => Self::new(u8::is_ascii_control, |c| c.is_control() || is_break(c)),
            b"xdigit" => Self {
                ascii: u8::is_ascii_hexdigit,
                wide: None,
            },
            b"digit" => Self::DIGIT,
            b"space" => Self::SPACE,
            b"blank" => Self::BLANK,
            _ => return None,
        })
    }
}

fn is_word(c: char) -> bool {
    regex_syntax::is_word_character(c)
}

/// No-break spaces, and U+0085, do not count.
fn is_space(c: char) -> bool {
    c.is_whitespace() && !matches!(c, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}')
}

fn is_break(c: char) -> bool {
    matches!(c, '\u{2028}' | '\u{2029}')
}

fn is_graphic(c: char) -> bool {
    !c.is_control() && !is_space(c)
}
