//! A file's settings as a plain list, secrets included, for whoever must act on them.

use crate::Format;
use crate::syntax::{self, Unreadable, Value};

/// The settings of one file, in the order in which they are written. It has no `Debug`, since it holds tokens.
#[derive(Default)]
pub struct Settings(Vec<(Vec<String>, String)>);

impl Settings {
    /// Reads `text`.
    ///
    /// # Errors
    ///
    /// The file is not valid in its format.
    pub fn read(format: Format, text: &[u8]) -> Result<Self, Unreadable> {
        let (_, text) = syntax::split_mark(text);
        let entries = syntax::parse_leniently(format, &syntax::decode(text))?;
        let mut settings = Self::default();
        settings.add(&mut Vec::new(), Value::Table(entries));
        Ok(settings)
    }

    /// Each value with the keys that lead to it. A list gives one for each item, and a table in a list has its
    /// position as a key.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Vec<&str>, &str)> {
        self.0.iter().map(|(keys, value)| {
            let keys = keys.iter().map(String::as_str).collect();
            (keys, value.as_str())
        })
    }

    /// The last value that `wanted` leads to.
    pub fn get(&self, wanted: &[&str]) -> Option<&str> {
        let (_, value) = self.iter().rfind(|(keys, _)| keys == wanted)?;
        Some(value)
    }

    /// The value of `name`, in the table that holds the setting at `keys`.
    pub fn beside(&self, keys: &[&str], name: &str) -> Option<&str> {
        let (_, table) = keys.split_last()?;
        self.get(&[table, &[name]].concat())
    }

    fn add(&mut self, keys: &mut Vec<String>, value: Value) {
        match value {
            Value::Scalar(scalar) => self.0.push((keys.clone(), scalar.text)),
            Value::Table(entries) => {
                for entry in entries {
                    self.add_below(keys, entry.key.text, entry.value);
                }
            }
            Value::List(items) => {
                for (position, item) in items.into_iter().enumerate() {
                    match item {
                        Value::Table(_) => self.add_below(keys, position.to_string(), item),
                        _ => self.add(keys, item),
                    }
                }
            }
        }
    }

    fn add_below(&mut self, keys: &mut Vec<String>, key: String, value: Value) {
        keys.push(key);
        self.add(keys, value);
        keys.pop();
    }
}

impl FromIterator<(Vec<String>, String)> for Settings {
    fn from_iter<T: IntoIterator<Item = (Vec<String>, String)>>(settings: T) -> Self {
        Self(settings.into_iter().collect())
    }
}
