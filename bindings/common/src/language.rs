//! Keys and remedies, as each package's users write them.

use std::sync::LazyLock;

use sandbox::{Config, Key, Remedy, Wording};
use serde_json::Value;

use crate::{Failure, Result};

/// The keys of a `Config`, such as `allow-net-out`.
static KEYS: LazyLock<Vec<String>> = LazyLock::new(|| match serde_json::to_value(Config::new()) {
    Ok(Value::Object(config)) => config.into_iter().map(|(key, _)| key).collect(),
    _ => unreachable!("a Config is an object"),
});

/// Whose words to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// `allow_net_out=["example.com"]`
    Python,
    /// `allowNetOut: ["example.com"]`
    Node,
}

impl Language {
    /// A name that is written with hyphens, in this language's case.
    pub(crate) fn spell(self, name: &str) -> String {
        if self == Self::Python {
            return name.replace('-', "_");
        }
        let mut words = name.split('-');
        let mut spelled = words.next().unwrap_or_default().to_owned();
        for word in words {
            let (initial, rest) = word.split_at(1);
            spelled += &initial.to_uppercase();
            spelled += rest;
        }
        spelled
    }

    /// The key of a `Config` that `option` stands for.
    pub(crate) fn key_for(self, option: &str) -> Option<&'static str> {
        let mut keys = KEYS.iter().map(String::as_str);
        keys.find(|key| *key == option || self.spell(key) == option)
    }

    /// The first option that `remedies` are about.
    pub(crate) fn option_for(self, remedies: impl IntoIterator<Item = Remedy>) -> Option<String> {
        let key = remedies.into_iter().find_map(|remedy| key_of(&remedy))?;
        Some(self.spell(key.name()))
    }

    /// Spells the keys that a message of the library quotes.
    pub(crate) fn respell(self, message: &str) -> String {
        let mut message = message.to_owned();
        for key in KEYS.iter() {
            message = message.replace(&format!("`{key}`"), &format!("`{}`", self.spell(key)));
        }
        message
    }

    pub(crate) fn wording(self) -> Wording {
        match self {
            Self::Python => |remedy| Self::Python.word(remedy),
            Self::Node => |remedy| Self::Node.word(remedy),
        }
    }

    /// The result of the library, with its error in this language.
    pub(crate) fn tell<T>(self, result: sandbox::Result<T>) -> Result<T> {
        result.map_err(|error| Failure::of(&error, self))
    }

    fn word(self, remedy: &Remedy) -> String {
        match remedy {
            Remedy::Allow { key, value: None } => {
                format!("allow it with {}", self.setting(*key, self.true_literal()))
            }
            Remedy::Allow {
                key,
                value: Some(value),
            } => format!("allow it with {}", self.setting_to(*key, &[value])),
            Remedy::Set {
                key,
                value: Some(value),
            } => format!("pass {}", self.setting_to(*key, &[value])),
            Remedy::AcceptGaps { names } => {
                let names: Vec<&String> = names.iter().collect();
                format!("pass {}", self.setting_to(Key::AcceptGap, &names))
            }
            Remedy::Permit { .. } => "permit it in `permissions`".into(),
            Remedy::Lock => "run `sandbox lock`".into(),
            Remedy::InstallPython => {
                format!("install it with vbash's {}()", self.spell("install-python"))
            }
            Remedy::Diagnose => "see vbash's diagnose()".into(),
            other => self.respell(&other.to_string()),
        }
    }

    fn setting_to(self, key: Key, values: &[&String]) -> String {
        let quote = |value: &&String| Value::from(value.as_str()).to_string();
        let quoted: Vec<String> = values.iter().map(quote).collect();
        let quoted = quoted.join(", ");
        if takes_list(key) {
            return self.setting(key, &format!("[{quoted}]"));
        }
        self.setting(key, &quoted)
    }

    fn setting(self, key: Key, value: &str) -> String {
        let option = self.spell(key.name());
        match self {
            Self::Python => format!("{option}={value}"),
            Self::Node => format!("{option}: {value}"),
        }
    }

    fn true_literal(self) -> &'static str {
        match self {
            Self::Python => "True",
            Self::Node => "true",
        }
    }
}

fn takes_list(key: Key) -> bool {
    matches!(
        key,
        Key::AcceptGap
            | Key::AllowEnv
            | Key::AllowNetOut
            | Key::AllowRead
            | Key::AllowWrite
            | Key::Deny
            | Key::HostCommand
            | Key::Mount
            | Key::SecretHeader
    )
}

/// The setting that a remedy is about.
fn key_of(remedy: &Remedy) -> Option<Key> {
    match remedy {
        Remedy::Allow { key, .. }
        | Remedy::Set { key, .. }
        | Remedy::Unset { key }
        | Remedy::Raise { key }
        | Remedy::Permit { key } => Some(*key),
        Remedy::AcceptGaps { .. } => Some(Key::AcceptGap),
        _ => None,
    }
}
