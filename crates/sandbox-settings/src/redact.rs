//! Cuts the tokens out of a project's file of settings.

use std::ops::Range;

use crate::Format;
use crate::edit::{self, Edit};
use crate::secret::setting::{Role, has_names_as_keys};
use crate::secret::url::Doubt;
use crate::secret::variable::PRIVATE_KEY;
use crate::secret::{REDACTED, text};
use crate::syntax::{self, Entry, Scalar, Unreadable, Value};

/// `text` without its tokens, or `None` if it holds none. Everything else stays, byte for byte where it can.
///
/// # Errors
///
/// The file may hold a token that cannot be cut out, most often because it does not parse.
pub fn without_tokens(format: Format, text: &[u8]) -> Result<Option<Vec<u8>>, Unreadable> {
    let (mark, body) = syntax::split_mark(text);
    let decoded = syntax::decode(body);
    let edits = match find_edits(format, &decoded) {
        Ok(edits) => edits,
        // Without its zeros, UTF-16 reads as ASCII.
        Err(cause) if text::may_hold_secret(format, &decoded.replace('\0', "")) => {
            return Err(cause);
        }
        Err(_) => return Ok(None),
    };
    if edits.is_empty() && !decoded.contains(PRIVATE_KEY) {
        return Ok(None);
    }
    // Read the result again, so that odd syntax gives an error and never a broken file or a token.
    let clean = edit::apply(body, edits);
    let decoded = syntax::decode(&clean);
    let is_clean = find_edits(format, &decoded).is_ok_and(|edits| edits.is_empty());
    if !is_clean || decoded.contains(PRIVATE_KEY) {
        return Err(Unreadable::new(
            "a secret cannot be told from the settings around it",
        ));
    }
    Ok(Some([mark, &clean].concat()))
}

fn find_edits(format: Format, text: &str) -> Result<Vec<Edit>, Unreadable> {
    if text.contains('\0') {
        return Err(Unreadable::new("not UTF-8 text"));
    }
    let entries = syntax::parse(format, text)?;
    let mut search = Search {
        format,
        text,
        edits: Vec::new(),
        scalars: Vec::new(),
    };
    search.table(&entries, None);
    search.comments();
    Ok(search.edits)
}

/// What a key says about the things below it.
#[derive(Clone, Copy)]
struct Parent {
    role: Role,
    has_names_as_keys: bool,
}

struct Search<'a> {
    format: Format,
    text: &'a str,
    edits: Vec<Edit>,
    /// Where the keys and values are. Comments are between them.
    scalars: Vec<Range<usize>>,
}

impl Search<'_> {
    fn table(&mut self, entries: &[Entry], parent: Option<Parent>) {
        let mut removed = Vec::new();
        for entry in entries {
            let mut own = Parent {
                role: Role::of(self.format, &entry.key.text),
                has_names_as_keys: has_names_as_keys(&entry.key.text),
            };
            match parent {
                Some(parent) if parent.has_names_as_keys => own.role = Role::Ordinary,
                // Cargo's `[env]` takes `NAME = { value = "..." }`, and the value may not be left out.
                Some(parent) if entry.key.text == "value" => {
                    self.value(&entry.value, parent);
                    continue;
                }
                _ => {}
            }
            if self.is_credential(&entry.value, own.role) {
                removed.push(entry.span.clone());
            }
            self.scalar(&entry.key, Role::Ordinary);
            // Even if it is removed, since a YAML alias has its text elsewhere.
            self.value(&entry.value, own);
        }
        // A YAML block without entries would be null, and no longer a table.
        if self.format == Format::YarnrcYml
            && parent.is_some()
            && removed.len() == entries.len()
            && let Some(last) = removed.pop_if(|last| self.is_in_block(last))
        {
            self.edits.push(Edit::Replace(last, "{}".to_owned()));
        }
        self.edits.extend(removed.into_iter().map(Edit::Remove));
    }

    fn is_in_block(&self, entry: &Range<usize>) -> bool {
        // Aliases can ask about one place many times, so do not look far.
        let mut after = self.text[entry.end..].bytes().take(256);
        let next = after.find(|byte| !byte.is_ascii_whitespace());
        !matches!(next, Some(b',' | b'}' | b']'))
    }

    fn is_credential(&self, value: &Value, role: Role) -> bool {
        match value {
            Value::Scalar(scalar) => role.is_credential(self.format, &scalar.text),
            // In any other list, the items around a token stay.
            Value::List(items) if matches!(role, Role::Secret | Role::KeyOrPath) => {
                items.iter().any(|item| self.is_credential(item, role))
            }
            Value::List(_) | Value::Table(_) => false,
        }
    }

    fn value(&mut self, value: &Value, key: Parent) {
        match value {
            Value::Scalar(scalar) if key.role.is_credential(self.format, &scalar.text) => {
                self.scalars.push(scalar.span.clone());
                self.rewrite(scalar, REDACTED);
            }
            Value::Scalar(scalar) => self.scalar(scalar, key.role),
            Value::List(items) => items.iter().for_each(|item| self.value(item, key)),
            Value::Table(entries) => self.table(entries, Some(key)),
        }
    }

    fn scalar(&mut self, scalar: &Scalar, role: Role) {
        self.scalars.push(scalar.span.clone());
        let meaning = scalar.text.trim_end();
        let secrets = text::secrets(meaning, role, Doubt::Keep);
        if secrets.is_empty() {
            return;
        }
        // With escapes or folded lines, an offset in the meaning is not one in the file.
        let Some(offset) = self.text[scalar.span.clone()].find(meaning) else {
            self.rewrite(scalar, &text::replace(&scalar.text, &secrets));
            return;
        };
        let start = scalar.span.start + offset;
        for secret in secrets {
            let span = start + secret.span.start..start + secret.span.end;
            self.edits
                .push(Edit::Replace(span, secret.replacement.to_owned()));
        }
    }

    fn rewrite(&mut self, scalar: &Scalar, meaning: &str) {
        let written = syntax::quote(self.format, meaning);
        self.edits.push(Edit::Replace(scalar.span.clone(), written));
    }

    fn comments(&mut self) {
        let mut scalars = std::mem::take(&mut self.scalars);
        scalars.push(self.text.len()..self.text.len());
        scalars.sort_by_key(|span| span.start);
        let mut at = 0;
        for scalar in scalars {
            if at < scalar.start {
                self.comments_in(at..scalar.start);
            }
            at = at.max(scalar.end);
        }
    }

    fn comments_in(&mut self, gap: Range<usize>) {
        let mut start = gap.start;
        for line in self.text[gap].split(['\n', '\r']) {
            if let Some(mark) = line.find(['#', ';'])
                && text::is_secret_comment(self.format, &line[mark..])
            {
                self.edits
                    .push(Edit::Remove(start + mark..start + line.len()));
            }
            start += line.len() + 1;
        }
    }
}
