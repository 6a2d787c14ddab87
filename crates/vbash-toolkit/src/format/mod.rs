//! printf's conversions, backslash escapes and shell quoting.

mod decimal;
mod escape;
mod float;
mod json;
mod parse;
mod shell_quote;
mod sink;
mod spec;

pub use escape::{Dialect, Escape, Flow, push_code_point, unescape};
pub use float::Float;
pub use json::json_string;
pub use parse::Parsed;
pub use parse::{is_space, parse_signed, parse_unsigned};
pub use shell_quote::{ansi_c_quote, backslash_quote, needs_ansi_c_quotes, single_quote};
pub use sink::Sink;
pub use spec::Spec;

/// A user's text in a message, which is not charged and so is kept short.
pub fn shown(text: &[u8]) -> &bstr::BStr {
    bstr::BStr::new(&text[..text.len().min(4 << 10)])
}
