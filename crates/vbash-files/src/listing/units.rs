//! The unit in which `ls`, `du` and `df` show sizes.

use vbash_toolkit::framework::human_size;
use vbash_toolkit::framework::prelude::*;

#[derive(Clone, PartialEq)]
pub(super) enum Unit {
    /// The largest power of this base that fits.
    Human(u64),
    /// Blocks of this size, and the text that follows their number.
    Blocks(u64, String),
}

impl Unit {
    pub(super) const BYTES: Self = Self::Blocks(1, String::new());
    pub(super) const KIBIBYTES: Self = Self::Blocks(1024, String::new());

    /// Reads the argument of `option`, such as `512`, `1M`, `K` or `si`.
    pub(super) fn parse(text: &[u8], option: &str) -> Result<Self> {
        // The quote asks for separators between thousands, which the C locales lack.
        let size = text.strip_prefix(b"'").unwrap_or(text);
        if let Ok(base) = choose(option, size, &[("human-readable", 1024), ("si", 1000)]) {
            return Ok(Self::Human(base));
        }
        let has_digits = size.first().is_some_and(u8::is_ascii_digit);
        let suffix = match size.to_ascii_uppercase().as_slice() {
            _ if has_digits => String::new(),
            b"KB" => "kB".into(),
            upper => upper.to_str_lossy().replace('I', "i"),
        };
        match parse_amount(size, text, option)? {
            0 => Err(Error::new(format_args!(
                "invalid {option} argument '{}'",
                text.as_bstr()
            ))),
            size => Ok(Self::Blocks(size, suffix)),
        }
    }

    /// The unit in the first of these variables that is set.
    pub(super) fn from_variables(cx: &Context, names: &[&str]) -> Option<Self> {
        Self::parse(&names.iter().find_map(|name| cx.var(name))?, "").ok()
    }

    /// The unit for disk usage when no option gives one. `own_variable` is the command's, such as `DU_BLOCK_SIZE`.
    pub(super) fn for_usage(cx: &Context, own_variable: &str) -> Self {
        let usual = || {
            Self::Blocks(
                if cx.var("POSIXLY_CORRECT").is_some() {
                    512
                } else {
                    1024
                },
                String::new(),
            )
        };
        Self::from_variables(cx, &[own_variable, "BLOCK_SIZE", "BLOCKSIZE"]).unwrap_or_else(usual)
    }

    /// `bytes` in this unit, rounded up.
    pub(super) fn show(&self, bytes: u64) -> String {
        match self {
            Self::Human(base) => human_size(bytes, *base),
            Self::Blocks(size, suffix) => {
                [itoa::Buffer::new().format(bytes.div_ceil(*size)), suffix].concat()
            }
        }
    }
}

/// Reads `size`, which is the end of the `argument` of `option`.
pub(super) fn parse_amount(size: &[u8], argument: &[u8], option: &str) -> Result<u64> {
    parse_size(size, "").map_err(|_| {
        let argument = argument.as_bstr();
        let digits = size.iter().take_while(|byte| byte.is_ascii_digit()).count();
        Error::new(match &size[digits..] {
            _ if digits == 0 => format!("invalid {option} argument '{argument}'"),
            [] | [b'K' | b'M' | b'G' | b'T' | b'P' | b'E' | b'Z' | b'Y'] => {
                format!("{option} argument '{argument}' too large")
            }
            _ => format!("invalid suffix in {option} argument '{argument}'"),
        })
    })
}
