//! The colors of `diff --color`.

use vbash_toolkit::framework::prelude::*;

#[derive(Clone, Copy)]
pub(super) enum Part {
    Reset,
    Header,
    Added,
    Deleted,
    LineNumbers,
}

const DEFAULTS: [(&str, &str); 5] = [
    ("rs", "0"),
    ("hd", "1"),
    ("ad", "32"),
    ("de", "31"),
    ("ln", "36"),
];

/// The codes that replace the default ones, by part.
#[derive(Default)]
pub(in crate::diff) struct Palette([Option<Vec<u8>>; DEFAULTS.len()]);

impl Palette {
    pub(in crate::diff) fn read(&mut self, text: &[u8]) -> Result<()> {
        for entry in text.split_str(":").filter(|entry| !entry.is_empty()) {
            let (key, code) = entry
                .split_once_str("=")
                .ok_or_else(|| Error::new("unparsable value for --palette"))?;
            let index = DEFAULTS
                .iter()
                .position(|(known, _)| known.as_bytes() == key);
            let index = index.ok_or_else(|| {
                Error::new(format_args!("unrecognized prefix: {}", key.as_bstr()))
            })?;
            self.0[index] = Some(code.into());
        }
        Ok(())
    }

    pub(super) fn start(&self, part: Part, out: &Output) -> Result<()> {
        let code = self.0[part as usize]
            .as_deref()
            .unwrap_or(DEFAULTS[part as usize].1.as_bytes());
        [b"\x1b[", code, b"m"]
            .into_iter()
            .try_for_each(|piece| out.write(piece))
    }
}
