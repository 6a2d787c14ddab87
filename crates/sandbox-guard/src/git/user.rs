//! What the user's own git stores and deletes by, beyond what a repository says.
//!
//! Without these, a sandbox's `git clean` would delete what the user ignores everywhere, and its
//! `git add` would store it. Nothing here names a program or holds a secret.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use sandbox_core::expand_home;
use sandbox_settings::{git_config, is_secret_variable};

use super::Repository;
use super::condition::Conditions;
use super::config::{DEEPEST_INCLUDE, MOST_FILES};
use crate::files::route;
use crate::names::{self, fold};
use crate::{Guards, LARGEST_INSPECTED, home, read_small};

/// The settings that change what git stores, or when it deletes.
const KEYS: &str = "clean.requireforce core.autocrlf core.eol core.filemode core.ignorecase \
    core.precomposeunicode core.safecrlf core.symlinks gc.auto gc.pruneexpire gc.reflogexpire \
    gc.reflogexpireunreachable gc.worktreepruneexpire merge.renormalize";

/// The system's and the user's settings, as they hold for one repository.
#[derive(Debug, Default)]
pub struct UserSettings {
    /// The rules of the global ignore file.
    pub ignore: Vec<u8>,
    /// The rules of the system's and the global attributes file.
    pub attributes: Vec<u8>,
    /// By `section.name`, in lower case. A value is made of letters, digits, blanks, dots and dashes.
    pub values: BTreeMap<String, String>,
    /// The filters that are defined, and whether each changes a file on its way to the work tree.
    /// Their commands are left out, since one can hold a key.
    pub filters: BTreeMap<String, bool>,
}

impl UserSettings {
    /// Reads them for the repository around the canonical host `folder`, if the policy lets it.
    pub fn read(guards: &Guards, folder: &Path) -> Self {
        if !guards.policy().uses_git_settings() {
            return Self::default();
        }
        let dot_git = folder.join(".git");
        let (repository, checkout) = Repository::around(&dot_git).unzip();
        let checkout = checkout.unwrap_or(folder);
        let mut reader = Reader {
            conditions: Conditions::new(repository, checkout),
            files_read: 0,
            ignore_file: user_file("ignore"),
            attributes_file: user_file("attributes"),
            found: Self::default(),
        };
        for file in config_files() {
            reader.read(&file, 0);
        }

        let rules = |file: PathBuf| rules_in(guards, &checkout.join(file));
        let mut found = reader.found;
        found.ignore = reader.ignore_file.map(rules).unwrap_or_default();
        found.attributes = rules("/etc/gitattributes".into());
        let own_attributes = reader.attributes_file.map(rules).unwrap_or_default();
        found.attributes.extend(own_attributes);
        found
    }
}

/// Whether git takes the value of a variable for true.
pub fn is_true(value: &[u8]) -> bool {
    !matches!(
        &value.to_ascii_lowercase()[..],
        b"" | b"0" | b"false" | b"no" | b"off"
    )
}

fn user_file(name: &str) -> Option<PathBuf> {
    Some(home::configured("XDG_CONFIG_HOME", ".config")?.join(format!("git/{name}")))
}

/// Weakest first.
fn config_files() -> Vec<PathBuf> {
    let mut files = Vec::new();
    let skips_system = env::var_os("GIT_CONFIG_NOSYSTEM");
    if !skips_system.is_some_and(|value| is_true(value.as_encoded_bytes())) {
        let named = env::var_os("GIT_CONFIG_SYSTEM");
        files.push(named.unwrap_or("/etc/gitconfig".into()).into());
    }
    if let Some(named) = env::var_os("GIT_CONFIG_GLOBAL") {
        files.push(named.into());
    } else {
        files.extend(user_file("config"));
        files.extend(env::home_dir().map(|home| home.join(".gitconfig")));
    }
    files.retain(|file: &PathBuf| file.is_absolute());
    files
}

struct Reader {
    conditions: Conditions,
    files_read: usize,
    ignore_file: Option<PathBuf>,
    attributes_file: Option<PathBuf>,
    found: UserSettings,
}

impl Reader {
    fn read(&mut self, file: &Path, depth: usize) {
        if depth > DEEPEST_INCLUDE || self.files_read == MOST_FILES {
            return;
        }
        self.files_read += 1;
        let text = read_small(file).unwrap_or_default();
        for item in git_config::items(&text).flatten() {
            let Some(name) = item.name else {
                continue;
            };
            let value = item.value.unwrap_or_else(|| b"true".into());
            if name == b"path" && self.includes(&item.section, file) {
                self.read(&file.with_file_name("").join(as_path(&value)), depth + 1);
            } else {
                self.set(&item.section.to_str_lossy(), &name.to_str_lossy(), &value);
            }
        }
    }

    fn includes(&self, section: &[u8], file: &Path) -> bool {
        match section.strip_prefix(b"includeif.") {
            Some(condition) => self.conditions.holds(&condition.to_str_lossy(), file),
            None => section == b"include",
        }
    }

    fn set(&mut self, section: &str, name: &str, value: &[u8]) {
        let key = format!("{section}.{name}");
        if key == "core.excludesfile" {
            self.ignore_file = Some(as_path(value));
        } else if key == "core.attributesfile" {
            self.attributes_file = Some(as_path(value));
        } else if let Some(filter) = section.strip_prefix("filter.") {
            if matches!(name, "clean" | "smudge" | "process") && !filter.contains(['\n', '\0']) {
                let smudges = self.found.filters.entry(filter.into()).or_default();
                *smudges |= name != "clean" && value != b"cat";
            }
        } else if KEYS.split_whitespace().any(|known| known == key) {
            let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b" .-".contains(byte);
            if value.iter().all(is_plain) {
                self.found.values.insert(key, value.to_str_lossy().into());
            }
        }
    }
}

fn as_path(value: &[u8]) -> PathBuf {
    expand_home(&value.to_path_lossy())
}

/// The rules in a file of patterns, without its comments. A file that is a secret gives none.
fn rules_in(guards: &Guards, file: &Path) -> Vec<u8> {
    let Some(text) = read_small(file).filter(|_| may_be_shown(guards, file)) else {
        return Vec::new();
    };
    if text.len() as u64 > LARGEST_INSPECTED || text.contains_str("PRIVATE KEY-----") {
        return Vec::new();
    }
    let mut rules = Vec::new();
    for line in text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&text).lines() {
        if !line.is_empty() && !line.starts_with(b"#") && !holds_secret(&line.to_str_lossy()) {
            rules.extend_from_slice(line);
            rules.push(b'\n');
        }
    }
    rules
}

fn may_be_shown(guards: &Guards, file: &Path) -> bool {
    let route = route(file);
    // A command could have made such a link, to have any file of the host read.
    let is_planted = route.links.iter().any(|link| guards.is_granted(link));
    if is_planted && !guards.is_granted(&route.target) {
        return false;
    }
    let has_secret_name = |path: &PathBuf| {
        let mut names = path.iter().rev().map(fold);
        let name = names.next().unwrap_or_default();
        names::secrecy(&names.next().unwrap_or_default(), &name).is_some()
    };
    let mut hidden = guards.hidden();
    !route
        .links
        .iter()
        .chain([&route.target])
        .any(has_secret_name)
        && !hidden.any(|(place, _)| route.target.starts_with(place))
        && !guards
            .guard_on(&route.target)
            .is_some_and(|guard| guard.is_mask())
}

/// A rule such as `secret_token.rb` only names a secret file.
fn holds_secret(line: &str) -> bool {
    line.split_whitespace()
        .any(|word| match word.split_once('=') {
            Some((name, value)) => is_secret_variable(name, value),
            None => is_secret_variable("", word),
        })
}
