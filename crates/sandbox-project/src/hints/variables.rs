//! The host's variables that a text mentions.

use std::collections::BTreeSet;

use sandbox_settings::is_secret_variable;

/// Every shell has these, or else their value is of no use in a sandbox.
const BESIDE_THE_POINT: &[&str] = &[
    "COLORTERM",
    "COLUMNS",
    "DISPLAY",
    "EDITOR",
    "HOSTNAME",
    "LANG",
    "LINES",
    "LOGNAME",
    "PAGER",
    "PATH",
    "SHLVL",
    "TERM",
    "USER",
    "VISUAL",
    "XAUTHORITY",
];
const STARTS_BESIDE_THE_POINT: &[&str] = &["DBUS_", "GIT_CONFIG_", "GPG_", "LC_", "SSH_A", "XDG_"];

/// The variables that may be withheld, and that no text has mentioned yet.
pub(super) struct Unmentioned(BTreeSet<String>);

impl Unmentioned {
    pub(super) fn new(withholds_all: bool) -> Self {
        let mut names = BTreeSet::new();
        for (name, value) in std::env::vars_os() {
            let name = name.to_string_lossy();
            let value = value.to_string_lossy();
            // A path of the host's would lead nowhere.
            let is_setting = name.len() > 2 && !value.starts_with('/');
            let is_withheld = is_secret_variable(&name, &value) || withholds_all && is_setting;
            if is_withheld && !is_beside_the_point(&name) {
                names.insert(name.into_owned());
            }
        }
        Self(names)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those that are a whole word of `text`. So each is safe to paste.
    pub(super) fn take_from(&mut self, text: &str) -> Vec<String> {
        let is_in_text = |name: &String| is_name(name) && has_word(text, name);
        self.0.extract_if(.., is_in_text).collect()
    }
}

fn is_beside_the_point(name: &str) -> bool {
    let mut starts = STARTS_BESIDE_THE_POINT.iter();
    BESIDE_THE_POINT.contains(&name)
        || starts.any(|start| name.starts_with(start))
        || name.to_ascii_uppercase().ends_with("_PROXY")
}

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

fn is_name(name: &str) -> bool {
    name.chars().all(is_name_letter)
}

fn has_word(text: &str, word: &str) -> bool {
    // `contains` is the much faster search, and mostly fails.
    text.contains(word)
        && text.match_indices(word).any(|(start, _)| {
            let after = &text[start + word.len()..];
            !text[..start].ends_with(is_name_letter) && !after.starts_with(is_name_letter)
        })
}
