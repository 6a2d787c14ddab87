//! The colors of file names, from `LS_COLORS`.

use vbash_toolkit::format::{Dialect, unescape};
use vbash_toolkit::framework::prelude::*;

const DEFAULTS: &[u8] =
    b"lc=\\e[:rc=m:rs=0:di=01;34:ln=01;36:pi=33:so=01;35:bd=01;33:cd=01;33:ex=01;32:\
    su=37;41:sg=30;43:st=37;44:ow=34;42:tw=30;42:cl=\\e[K";
const OTHER_KEYS: &[&str] = &["ec", "no", "fi", "mi", "or", "do", "ca", "mh"];

/// Keys, such as `di` or `*.gz`, and their codes. A later one wins.
pub(crate) struct Colors(Buffer<(Vec<u8>, Vec<u8>)>);

impl Colors {
    /// The usual colors, changed by `settings`. The error is the key that is not understood.
    pub(crate) fn parse(settings: &[u8]) -> Result<Result<Self, Vec<u8>>> {
        let mut colors = Self(Buffer::new());
        colors.0.hold(Lease::new(settings.len())?);
        for (text, is_checked) in [(DEFAULTS, false), (settings, true)] {
            for setting in text.split_str(":").filter(|setting| !setting.is_empty()) {
                let Some((key, value)) = setting.split_once_str("=") else {
                    return Ok(Err(setting.into()));
                };
                let is_known = || {
                    colors.get(key).is_some()
                        || OTHER_KEYS.iter().any(|other| other.as_bytes() == key)
                };
                if is_checked && !key.starts_with(b"*") && !is_known() {
                    return Ok(Err(key.into()));
                }
                let mut code = Vec::new();
                unescape(
                    &value.replace("^[", "\\e"),
                    Dialect::PrintfFormat,
                    false,
                    &mut code,
                )?;
                colors.0.push((key.into(), code))?;
            }
        }
        Ok(Ok(colors))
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
