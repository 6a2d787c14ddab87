//! An option's value that is one of a few words, as in `--color=auto`.

use vbash_kernel::{Error, Result};

use super::quote_value;

/// The choice that `value` names or abbreviates, or GNU's message about the argument of `option`.
pub fn choose<T: Copy + PartialEq>(option: &str, value: &[u8], choices: &[(&str, T)]) -> Result<T> {
    if let Some(&(_, exact)) = choices.iter().find(|(name, _)| name.as_bytes() == value) {
        return Ok(exact);
    }
    let mut candidates = choices
        .iter()
        .filter(|(name, _)| name.as_bytes().starts_with(value))
        .map(|&(_, choice)| choice);
    let problem = match candidates.next() {
        // An abbreviation of several synonyms is not ambiguous.
        Some(first) if candidates.all(|other| other == first) => return Ok(first),
        Some(_) => "ambiguous",
        None => "invalid",
    };
    let value = quote_value(value);
    let mut message = format!("{problem} argument {value} for ‘{option}’\nValid arguments are:");
    for synonyms in choices.chunk_by(|a, b| a.1 == b.1) {
        let names: Vec<String> = synonyms
            .iter()
            .map(|(name, _)| format!("‘{name}’"))
            .collect();
        message += &format!("\n  - {}", names.join(", "));
    }
    Err(Error::usage(message))
}
