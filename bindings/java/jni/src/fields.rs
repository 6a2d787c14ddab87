//! The byte strings that pass between Java and Rust. Numbers and booleans travel as text.

use std::fmt::Display;
use std::str::FromStr;

use crate::failure::{Failure, Result};

pub(crate) type Reply = Vec<Vec<u8>>;

pub(crate) fn field(value: impl Display) -> Vec<u8> {
    value.to_string().into_bytes()
}

/// Arguments, read in order.
pub(crate) struct Fields(std::vec::IntoIter<Vec<u8>>);

impl Fields {
    pub fn new(fields: Vec<Vec<u8>>) -> Self {
        Self(fields.into_iter())
    }

    pub fn is_empty(&self) -> bool {
        self.0.len() == 0
    }

    pub fn bytes(&mut self) -> Result<Vec<u8>> {
        self.0
            .next()
            .ok_or_else(|| Failure::invalid("an argument is missing"))
    }

    pub fn text(&mut self) -> Result<String> {
        String::from_utf8(self.bytes()?).map_err(Failure::invalid)
    }

    pub fn parse<T: FromStr<Err: Display>>(&mut self) -> Result<T> {
        self.text()?.parse().map_err(Failure::invalid)
    }

    /// An empty field is `None`.
    pub fn optional<T: FromStr<Err: Display>>(&mut self) -> Result<Option<T>> {
        match &*self.text()? {
            "" => Ok(None),
            text => text.parse().map(Some).map_err(Failure::invalid),
        }
    }

    /// All that are left.
    pub fn rest<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        std::iter::from_fn(|| (!self.is_empty()).then(|| read(self))).collect()
    }
}
