//! The colors of file names, from `LS_COLORS`.

use vbash_toolkit::format::{Dialect, Escape};
use vbash_toolkit::framework::prelude::*;

const DEFAULTS: &[u8] =
    b"lc=\\e[:rc=m:rs=0:di=01;34:ln=01;36:pi=33:so=01;35:bd=01;33:cd=01;33:ex=01;32:\
    su=37;41:sg=30;43:st=37;44:ow=34;42:tw=30;42:cl=\\e[K";
const OTHER_KEYS: &[&str] = &["ec", "no", "fi", "mi", "or", "do", "ca", "mh"];

/// Keys, such as `di` or `*.gz`, and their codes. A later one wins.
pub(crate) struct Colors(Buffer<(Vec<u8>, Vec<u8>)>);

/// What is wrong with `LS_COLORS`.
#[derive(Default)]
pub(crate) struct Unparsable {
    pub(crate) unknown_key: Option<Vec<u8>>,
}

impl Colors {
    /// The usual colors, changed by `settings`.
    pub(crate) fn parse(settings: &[u8]) -> Result<Result<Self, Unparsable>> {
        let mut colors = Self(Buffer::new());
        colors.0.hold(Lease::new(settings.len())?);
        for (mut text, is_checked) in [(DEFAULTS, false), (settings, true)] {
            while !text.is_empty() {
                tick()?;
                if let Some(rest) = text.strip_prefix(b":") {
                    text = rest;
                    continue;
                }
                let Some((key, code)) = take_setting(&mut text) else {
                    return Ok(Err(Unparsable::default()));
                };
                let is_known = || {
                    colors.get(&key).is_some()
                        || OTHER_KEYS.iter().any(|other| other.as_bytes() == key)
                };
                if is_checked && !key.starts_with(b"*") && !is_known() {
                    return Ok(Err(Unparsable {
                        unknown_key: Some(key),
                    }));
                }
                colors.0.push((key, code))?;
            }
        }
        Ok(Ok(colors))
    }

    /// Whether a symbolic link has the color of its target.
    pub(crate) fn follows_links(&self) -> bool {
        self.get("ln") == Some(b"target")
    }

    pub(crate) fn get(&self, key: impl AsRef<[u8]>) -> Option<&[u8]> {
        self.0
            .iter()
            .rev()
            .find(|(known, _)| known == key.as_ref())
            .map(|(_, code)| code.as_slice())
    }

    /// Whether `key` has a code that changes anything.
    pub(crate) fn has(&self, key: &str) -> bool {
        !matches!(self.get(key), None | Some(b"" | b"0" | b"00"))
    }

    /// The code for a file that exists.
    pub(crate) fn of(&self, name: &[u8], kind: Kind, mode: u32, links: u64) -> Option<&[u8]> {
        let has_bits = |bits: u32| mode & bits == bits;
        let (special, plain): (&[(&str, bool)], _) = match kind {
            Kind::File => (
                &[
                    ("su", has_bits(0o4000)),
                    ("sg", has_bits(0o2000)),
                    ("ex", mode & 0o111 != 0),
                    ("mh", links > 1),
                ],
                "fi",
            ),
            Kind::Directory => (
                &[
                    ("tw", has_bits(0o1002)),
                    ("ow", has_bits(0o002)),
                    ("st", has_bits(0o1000)),
                ],
                "di",
            ),
            Kind::Symlink => (&[], "ln"),
            Kind::Fifo => (&[], "pi"),
            Kind::Socket => (&[], "so"),
            Kind::BlockDevice => (&[], "bd"),
            Kind::CharDevice => (&[], "cd"),
        };
        match special
            .iter()
            .find(|&&(key, applies)| applies && self.has(key))
        {
            Some((key, _)) => self.get(key),
            None => self
                .of_suffix(name)
                .filter(|_| kind == Kind::File)
                .or_else(|| self.get(plain)),
        }
    }

    fn of_suffix(&self, name: &[u8]) -> Option<&[u8]> {
        let ends_name = |suffix: &[u8]| {
            name[name.len().saturating_sub(suffix.len())..].eq_ignore_ascii_case(suffix)
        };
        let found = self
            .0
            .iter()
            .rev()
            .find(|(key, _)| key.strip_prefix(b"*").is_some_and(ends_name));
        found.map(|(_, code)| code.as_slice())
    }

    /// `text` in the color of a file.
    pub(crate) fn paint(&self, text: &[u8], name: &[u8], file: &Metadata) -> Vec<u8> {
        let code = self.of(name, file.kind, file.mode, file.links);
        code.map_or(text.to_vec(), |code| {
            [&self.start(code), text, &self.end()].concat()
        })
    }

    /// What switches to `code`.
    pub(crate) fn start(&self, code: &[u8]) -> Vec<u8> {
        [
            self.get("lc").unwrap_or_default(),
            code,
            self.get("rc").unwrap_or_default(),
        ]
        .concat()
    }

    /// What switches back to plain text.
    pub(crate) fn end(&self) -> Vec<u8> {
        self.get("ec").map_or_else(
            || self.start(self.get("rs").unwrap_or_default()),
            Into::into,
        )
    }
}

/// Takes `KEY=CODE` off the start of `text`.
fn take_setting(text: &mut &[u8]) -> Option<(Vec<u8>, Vec<u8>)> {
    let key = if text.starts_with(b"*") {
        take_until(text, b":=")?
    } else {
        text.split_off(..2)?.to_vec()
    };
    *text = text.strip_prefix(b"=")?;
    Some((key, take_until(text, b":")?))
}

/// Takes text with escapes such as `\e`, `\_` and `^[`, up to one of `ends`.
fn take_until(text: &mut &[u8], ends: &[u8]) -> Option<Vec<u8>> {
    let mut taken = Vec::new();
    loop {
        let byte;
        (byte, *text) = match *text {
            [b'\\', b'_', rest @ ..] => (b' ', rest),
            [b'\\' | b'^', b'?', rest @ ..] => (0x7f, rest),
            [b'\\', escape @ ..] => match Escape::parse(escape, Dialect::ProgramFormat) {
                (Escape::Byte(byte), rest) if rest.len() < escape.len() => (byte, rest),
                _ => (*escape.first()?, &escape[1..]),
            },
            [b'^', letter @ b'@'..=b'~', rest @ ..] => (letter & 0x1f, rest),
            [b'^', ..] => return None,
            [byte, rest @ ..] if !ends.contains(byte) => (*byte, rest),
            _ => return Some(taken),
        };
        taken.push(byte);
    }
}
