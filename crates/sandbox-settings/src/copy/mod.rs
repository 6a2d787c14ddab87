//! Makes a copy of a user's file that holds only settings known to be harmless.

mod allowlist;
mod rules;
mod write;

use self::rules::Rules;
use self::write::{Kept, Table};
use crate::secret::setting::{Role, has_names_as_keys, normal};
use crate::secret::text;
use crate::secret::url::Doubt;
use crate::syntax::{self, Entry, Scalar, Unreadable, Value};
use crate::{Format, is_secret_variable, without_url_credentials};

/// The keys that name a file of trusted certificates, in the form that `normal` gives.
const CERTIFICATE_KEYS: &[&str] = &[
    "bundlesslcacert",
    "cafile",
    "cafilepath",
    "cainfo",
    "cert",
    "httpscafilepath",
    "sslcacert",
];

/// A new file in `format` with the allowed settings of `text`. A URL loses its credentials, and keeps its host.
///
/// # Errors
///
/// The file is not valid in its format.
pub fn allowed_settings(format: Format, text: &[u8]) -> Result<Vec<u8>, Unreadable> {
    let (_, original) = syntax::split_mark(text);
    let entries = syntax::parse_leniently(format, &syntax::decode(original))?;
    let filter = Filter { format, original };
    let kept = filter.table(&entries, &Rules::of(format), false);
    Ok(write::file(format, &kept))
}

/// The files of trusted certificates that the allowed settings of `text` name.
///
/// # Errors
///
/// The file is not valid in its format.
pub fn certificate_files(format: Format, text: &[u8]) -> Result<Vec<String>, Unreadable> {
    values_of(CERTIFICATE_KEYS, format, text)
}

/// The folders and URLs that the allowed settings of `text` give as `find-links`.
///
/// # Errors
///
/// The file is not valid in its format.
pub fn package_locations(format: Format, text: &[u8]) -> Result<Vec<String>, Unreadable> {
    let values = values_of(&["findlinks"], format, text)?;
    let words = values.iter().flat_map(|value| value.split_whitespace());
    Ok(words.map(String::from).collect())
}

fn values_of(keys: &[&str], format: Format, text: &[u8]) -> Result<Vec<String>, Unreadable> {
    let allowed = allowed_settings(format, text)?;
    let mut files = Vec::new();
    for entry in syntax::parse_leniently(format, &syntax::decode(&allowed))? {
        find_values(keys, &entry.key.text, &entry.value, &mut files);
    }
    Ok(files)
}

fn find_values(keys: &[&str], key: &str, value: &Value, files: &mut Vec<String>) {
    match value {
        Value::Scalar(file) => {
            let name = normal(key.rsplit(':').next().unwrap_or_default());
            if keys.contains(&name.as_str()) && !file.text.is_empty() {
                files.push(file.text.clone());
            }
        }
        Value::List(items) => {
            for item in items {
                find_values(keys, key, item, files);
            }
        }
        Value::Table(entries) => {
            for entry in entries {
                find_values(keys, &entry.key.text, &entry.value, files);
            }
        }
    }
}

/// Cargo's aliases and runners are whole commands, as a text or as a list of words.
fn is_command_with_secret(value: &Value) -> bool {
    let words: Vec<&str> = match value {
        Value::Scalar(command) => command.text.split_whitespace().collect(),
        Value::List(items) => return items.iter().any(is_command_with_secret),
        Value::Table(_) => return false,
    };
    words.into_iter().any(|word| {
        let (name, _) = word.split_once('=').unwrap_or((word, ""));
        let is_variable = word.contains('=')
            && name
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        (is_variable || name.starts_with("--")) && is_secret_variable(name, "")
    })
}

struct Filter<'a> {
    format: Format,
    original: &'a [u8],
}

impl Filter<'_> {
    fn table(&self, entries: &[Entry], rules: &Rules, keys_are_names: bool) -> Table {
        let mut kept = Vec::new();
        for Entry { key, value, .. } in entries {
            let role = if keys_are_names {
                Role::Ordinary
            } else {
                Role::of(self.format, &key.text)
            };
            // Yarn refuses a merge with `<<`. To drop it would hide that, and lose the registry in it.
            let value = if key.text == "<<" && self.format == Format::YarnrcYml {
                self.value(value, rules, role, keys_are_names)
            } else {
                let rules = rules.below(self.name(&key.text));
                self.value(value, &rules, role, has_names_as_keys(&key.text))
            };
            kept.extend(value.map(|value| (self.scalar(key), value)));
        }
        kept
    }

    /// `key` without the marks that do not change which setting it is.
    fn name<'a>(&self, key: &'a str) -> &'a str {
        match self.format {
            Format::Gemrc => key.trim_start_matches(':'),
            Format::Npmrc => key.trim_end_matches("[]"),
            // `--install.frozen-lockfile` is a flag for one command.
            Format::Yarnrc if key.starts_with("--") => {
                key.split_once('.').map_or(key, |(_, flag)| flag)
            }
            _ => key,
        }
    }

    fn value(
        &self,
        value: &Value,
        rules: &Rules,
        role: Role,
        keys_are_names: bool,
    ) -> Option<Kept> {
        match value {
            _ if self.format == Format::Cargo && is_command_with_secret(value) => None,
            Value::Scalar(scalar) => {
                let is_allowed =
                    rules.allow_value() && !role.is_credential(self.format, &scalar.text);
                is_allowed.then(|| Kept::Scalar(self.scalar(scalar)))
            }
            // An empty list can be a rule, such as that no git repository is approved.
            Value::List(items) if items.is_empty() => {
                rules.allow_value().then_some(Kept::List(Vec::new()))
            }
            Value::List(items) => {
                let keep = |item| self.value(item, rules, role, keys_are_names);
                let kept: Vec<Kept> = items.iter().filter_map(keep).collect();
                (!kept.is_empty()).then_some(Kept::List(kept))
            }
            Value::Table(entries) => {
                let kept = self.table(entries, rules, keys_are_names);
                (!kept.is_empty()).then_some(Kept::Table(kept))
            }
        }
    }

    fn scalar(&self, scalar: &Scalar) -> Vec<u8> {
        let secrets = text::secrets(&scalar.text, Role::Ordinary, Doubt::Remove);
        let clean = without_url_credentials(&text::replace(&scalar.text, &secrets));
        let written = &self.original[scalar.span.clone()];
        // As it was written, a number stays a number, and a name in Latin-1 keeps its bytes.
        if clean == scalar.text && write::can_reuse(self.format, written, &clean) {
            return written.to_vec();
        }
        syntax::quote(self.format, &clean).into_bytes()
    }
}
