//! The INI dialect of Python's `configparser`. The INI crates do not tell where a value is written.

use super::lines::lines;
use super::{Entry, Scalar, Unreadable, Value, push_to_last_table};

/// A table for each section. Each value is a list of its lines.
pub(super) fn parse(text: &str) -> Result<Vec<Entry>, Unreadable> {
    let mut sections: Vec<Entry> = Vec::new();
    let mut key_indent = 0;
    for line in lines(text) {
        let end = line.span.end;
        // A line that is indented more than its key goes on with the value.
        if line.indent > key_indent
            && let Some(Value::Table(settings)) = sections.last_mut().map(|last| &mut last.value)
            && let Some(setting) = settings.last_mut()
            && let Value::List(parts) = &mut setting.value
        {
            parts.push(Value::Scalar(Scalar::trimmed(text, line.span)));
            setting.span.end = end;
            continue;
        }
        key_indent = line.indent;
        if let Some(name) = line.section() {
            let name = Scalar::trimmed(text, name);
            sections.push(Entry::new(name, Value::Table(Vec::new()), end));
            continue;
        }
        let Some((key, value)) = line.split(&['=', ':']) else {
            return Err(Unreadable::at(text, end, "expected `key = value`"));
        };
        let parts = vec![Value::Scalar(Scalar::trimmed(text, value))];
        let setting = Entry::new(Scalar::trimmed(text, key), Value::List(parts), end);
        if push_to_last_table(&mut sections, setting).is_some() {
            return Err(Unreadable::at(text, end, "a setting before any section"));
        }
    }
    Ok(sections)
}
