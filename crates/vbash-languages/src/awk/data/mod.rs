//! awk's values: numbers, strings and arrays, and the conversions between them.

mod array;
mod big;
mod number;
mod printf;
mod text;
mod undecided;
mod value;

pub(super) use array::{Array, Key, Table};
pub(super) use big::{Big, EXACT_LIMIT, leading_integer};
pub(super) use number::{Numerals, leading_number, radix_number};
pub(super) use printf::printf;
pub(super) use text::{Text, character_len, count_characters};
pub(super) use undecided::Undecided;
pub(super) use value::{Conversion, Reflection, Value};
