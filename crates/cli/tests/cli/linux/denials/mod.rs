//! What is reported after a run: denials, and the hints after a failure.

mod direct;
mod files;
mod hints;

use serde_json::Value;

use crate::Finished;

/// The result of `--json`.
fn result(ran: &Finished) -> Value {
    serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"))
}

/// Each entry of a list in the result, as its kind, then the key and the value of its remedy.
fn remedies(ran: &Finished, list: &str) -> Vec<String> {
    let describe = |entry: &Value| {
        let remedy = &entry["remedy"];
        let parts = [&entry["kind"], &remedy["key"], &remedy["value"]];
        let parts: Vec<&str> = parts.into_iter().filter_map(Value::as_str).collect();
        parts.join(" ")
    };
    let result = result(ran);
    let entries = result[list].as_array().into_iter().flatten();
    entries.map(describe).collect()
}
