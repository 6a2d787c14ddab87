//! Colours: when they are on, how settings name them, and the escape sequences that they become.

use crate::prelude::*;

pub const RESET: &str = "\x1b[m";

const NAMES: [&str; 8] = [
    "black", "red", "green", "yellow", "blue", "magenta", "cyan", "white",
];
/// Each with the codes that turn it on and off.
const ATTRIBUTES: [(&str, u8, u8); 7] = [
    ("bold", 1, 22),
    ("dim", 2, 22),
    ("italic", 3, 23),
    ("ul", 4, 24),
    ("blink", 5, 25),
    ("reverse", 7, 27),
    ("strike", 9, 29),
];

#[derive(Clone, Copy, PartialEq)]
pub enum When {
    Never,
    Auto,
    Always,
}

impl When {
    /// The value of `--color`.
    pub fn of_option(word: Option<&[u8]>) -> Result<Self> {
        match &word.unwrap_or(b"always").to_ascii_lowercase()[..] {
            b"never" => Ok(Self::Never),
            b"auto" => Ok(Self::Auto),
            b"always" => Ok(Self::Always),
            _ => Err(Error::usage(
                r#"option `color' expects "always", "auto", or "never""#,
            )),
        }
    }

    fn of_setting(repo: &Repo, key: &str) -> Result<Option<Self>> {
        let Some(word) = repo.config.get(key) else {
            return Ok(None);
        };
        if let Ok(when) = Self::of_option(Some(word)) {
            return Ok(Some(when));
        }
        Ok(Some(if repo.config.flag(key)? == Some(true) {
            Self::Auto
        } else {
            Self::Never
        }))
    }
}

/// The colours of one family of commands, which the settings `color.SECTION.*` can change.
#[derive(Clone, Copy)]
pub struct Palette<'a> {
    repo: &'a Repo<'a>,
    pub is_on: bool,
}

/// Both parts are empty when colours are off.
#[derive(Clone, Default)]
pub struct Color {
    pub code: String,
    pub reset: &'static str,
}

impl<'a> Palette<'a> {
    /// `chosen` comes from an option, and wins over `color.SECTION` and `color.ui`.
    pub fn new(repo: &'a Repo<'a>, section: &str, chosen: Option<When>) -> Result<Self> {
        let when = chosen
            .or(When::of_setting(repo, &format!("color.{section}"))?)
            .or(When::of_setting(repo, "color.ui")?);
        let is_on = match when.unwrap_or(When::Auto) {
            When::Never => false,
            When::Always => true,
            When::Auto => {
                repo.prints_to_terminal() && repo.cx.var("TERM").is_some_and(|kind| kind != b"dumb")
            }
        };
        Ok(Self { repo, is_on })
    }

    /// The colour of the setting `color.SLOT`, or else the `usual` one.
    pub fn get(&self, slot: &str, usual: &str) -> Result<Color> {
        if !self.is_on {
            return Ok(Color::default());
        }
        let description = self.repo.config.get(format!("color.{slot}"));
        Ok(Color {
            code: parse(description.unwrap_or(usual.as_bytes()))?,
            reset: RESET,
        })
    }
}

impl Color {
    /// As patches do it: the text ends in a reset even if it has no colour.
    pub fn paint(&self, text: impl AsRef<[u8]>) -> Vec<u8> {
        bytes![self.code, text, self.reset]
    }

    /// As listings do it: text without a colour stays plain.
    pub fn tint(&self, text: impl AsRef<[u8]>) -> Vec<u8> {
        if self.code.is_empty() {
            text.as_ref().to_vec()
        } else {
            self.paint(text)
        }
    }
}

/// The escape sequence for a description such as `bold red ul`.
pub fn parse(description: &[u8]) -> Result<String> {
    let invalid = || fatal!("invalid color value: {}", description.as_bstr());
    let text = description
        .to_str()
        .map_err(|_| invalid())?
        .to_ascii_lowercase();
    let mut attributes = std::collections::BTreeSet::new();
    let mut colors = Vec::new();
    let mut resets = false;
    for word in text.split_ascii_whitespace() {
        tick()?;
        // The first colour is the text's, and the second the background's.
        let base = if colors.is_empty() { 30 } else { 40 };
        if word == "reset" {
            resets = true;
        } else if let Some(code) = color_code(word, base).filter(|_| colors.len() < 2) {
            colors.push(code);
        } else {
            attributes.insert(attribute_code(word).ok_or_else(invalid)?);
        }
    }
    let mut codes = Vec::new();
    if resets {
        codes.push(String::new());
    }
    codes.extend(attributes.iter().map(u8::to_string));
    codes.extend(colors.into_iter().filter(|code| !code.is_empty()));
    Ok(if codes.is_empty() {
        String::new()
    } else {
        format!("\x1b[{}m", codes.join(";"))
    })
}

fn attribute_code(word: &str) -> Option<u8> {
    let negated = word.strip_prefix("no-").or(word.strip_prefix("no"));
    let &(_, on, off) = ATTRIBUTES
        .iter()
        .find(|(name, ..)| *name == negated.unwrap_or(word))?;
    Some(if negated.is_some() { off } else { on })
}

fn color_code(word: &str, base: usize) -> Option<String> {
    if let Some(hex) = word.strip_prefix('#').filter(|hex| hex.len() == 6) {
        let [_, red, green, blue] = u32::from_str_radix(hex, 16).ok()?.to_be_bytes();
        return Some(format!("{};2;{red};{green};{blue}", base + 8));
    }
    let position = |name: &str| NAMES.iter().position(|known| *known == name);
    let index = match word {
        "normal" | "-1" => return Some(String::new()),
        "default" => return Some((base + 9).to_string()),
        _ => match word.strip_prefix("bright") {
            Some(name) => position(name)? + 8,
            None => position(word).or(word.parse::<u8>().ok().map(usize::from))?,
        },
    };
    Some(match index {
        ..8 => (base + index).to_string(),
        8..16 => (base + 60 + index - 8).to_string(),
        _ => format!("{};5;{index}", base + 8),
    })
}

/// The columns that text takes, where its colours take none.
pub fn visible_width(mut text: &[u8]) -> usize {
    let mut columns = 0;
    while let Some((before, after)) = text.split_once_str("\x1b[") {
        columns += super::width(before);
        let codes = &after[after.find_not_byteset("0123456789;").unwrap_or(after.len())..];
        text = codes.strip_prefix(b"m").unwrap_or(after);
    }
    columns + super::width(text)
}
