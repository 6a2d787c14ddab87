//! Follows an allowlist down a tree of keys.

use super::allowlist;
use crate::Format;
use crate::secret::setting::normal;

#[derive(Clone)]
struct Rule {
    /// The keys still to match.
    keys: Vec<String>,
    refuses: bool,
}

/// The rules that still apply at one place in a tree.
pub(super) struct Rules(Vec<Rule>);

impl Rules {
    pub fn of(format: Format) -> Self {
        let mut rules = Vec::new();
        for (tables, words) in allowlist::of(format) {
            for table in *tables {
                rules.extend(words.split_whitespace().map(|word| {
                    let path = table.to_string() + word.trim_start_matches('!');
                    // Npm's keys for one registry start with `//`.
                    let keys = if path.starts_with("//") {
                        vec![normal(&path)]
                    } else {
                        path.split('/').map(normal).collect()
                    };
                    let refuses = word.starts_with('!');
                    Rule { keys, refuses }
                }));
            }
        }
        Self(rules)
    }

    /// The rules for the value of `key`.
    pub fn below(&self, key: &str) -> Self {
        let key = normal(key);
        let mut rules = Vec::new();
        for rule in &self.0 {
            match &rule.keys[..] {
                [all] if all == "**" => rules.push(rule.clone()),
                [last] if rule.refuses && matches(last, &key) => return Self(Vec::new()),
                [first, rest @ ..] if matches(first, &key) => rules.push(Rule {
                    keys: rest.to_vec(),
                    refuses: rule.refuses,
                }),
                _ => {}
            }
        }
        Self(rules)
    }

    /// Whether a value may stand here.
    pub fn allow_value(&self) -> bool {
        let mut rules = self.0.iter();
        rules.any(|rule| rule.keys.is_empty() || rule.keys == ["**"])
    }
}

fn matches(pattern: &str, key: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once('*') else {
        return pattern == key;
    };
    let Some(key) = key.strip_prefix(start) else {
        return false;
    };
    match pattern.strip_suffix('*') {
        Some(middle) => key.contains(middle),
        None => key.ends_with(pattern),
    }
}
