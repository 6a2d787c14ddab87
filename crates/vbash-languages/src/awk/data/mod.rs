//! awk's values: numbers, strings and arrays, and the conversions between them.

mod array;
mod big;
mod builder;
mod characters;
mod conversion;
mod inline;
mod key;
mod number;
mod printf;
pub(super) mod scan;
mod text;
mod undecided;
mod value;

pub(super) use array::{Array, Table};
pub(super) use big::{Big, EXACT_LIMIT, leading_integer};
pub(super) use builder::Builder;
pub(super) use characters::{character_len, count_characters};
pub(super) use conversion::Conversion;
pub(super) use key::Key;
pub(super) use number::{Numerals, leading_number, radix_number, truncate};
pub(super) use printf::printf;
pub(super) use text::Text;
pub(super) use undecided::Undecided;
pub(super) use value::{Reflection, Value};
