//! Reading what a model wrote. Models often put a number in quotes, so that is accepted.

use std::time::Duration;

use sandbox_core::{Error, Result};
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer};
use serde_json::Value;

use super::Arguments;

/// Reads the JSON text that a model wrote. The error's message is for the model.
pub fn read_arguments(json: &[u8]) -> Result<Arguments> {
    // Some models write nothing at all for a tool that needs no argument.
    if json.trim_ascii().is_empty() {
        return Ok(Arguments::new());
    }
    serde_json::from_slice(json)
        .map_err(|error| Error::InvalidRequest(format!("invalid arguments: {error}")))
}

/// A longer time is as good as none, and could overflow a clock.
const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

pub(super) fn parse<T: DeserializeOwned>(arguments: Arguments) -> Result<T> {
    serde_path_to_error::deserialize(Value::from(arguments))
        .map_err(|error| Error::InvalidRequest(format!("invalid arguments: {error}")))
}

/// Reads a file's path. Nothing expands `~`, so a write would make a folder of that name.
pub(super) fn path<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let path = String::deserialize(deserializer)?;
    if path.is_empty() {
        return Err(de::Error::custom("it is empty"));
    }
    if path.starts_with("~/") {
        let cause = "~ is not expanded here; write the home's path, which `echo ~` shows";
        return Err(de::Error::custom(cause));
    }
    Ok(path)
}

/// A time above 0.
pub(super) struct Seconds(pub Duration);

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        match number(&value) {
            Some(seconds) if seconds > 0.0 => {
                let seconds = seconds.min(YEAR.as_secs_f64());
                Ok(Self(Duration::from_secs_f64(seconds)))
            }
            _ => Err(mismatch(&value, "a number of seconds above 0")),
        }
    }
}

/// A whole number from 1.
#[derive(Clone, Copy)]
pub(super) struct Ordinal(pub u64);

impl Ordinal {
    pub(super) fn of(value: &Value) -> Option<Self> {
        let number = number(value)?;
        let is_ordinal = number >= 1.0 && number.fract() == 0.0;
        is_ordinal.then_some(Self(number as u64))
    }
}

impl<'de> Deserialize<'de> for Ordinal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        Self::of(&value).ok_or_else(|| mismatch(&value, "a whole number from 1"))
    }
}

pub(super) fn number(value: &Value) -> Option<f64> {
    let number = match value {
        Value::Number(number) => number.as_f64()?,
        Value::String(text) => text.trim().parse().ok()?,
        _ => return None,
    };
    number.is_finite().then_some(number)
}

fn mismatch<E: de::Error>(value: &Value, expected: &str) -> E {
    E::custom(format!("{:.40} is not {expected}", value.to_string()))
}
