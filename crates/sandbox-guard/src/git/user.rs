//! What the user's own git stores and deletes by, beyond what a repository says.
//!
//! Without these, a sandbox's `git clean` would delete what the user ignores everywhere, and its
//! `git add` would store it. Nothing here names a program or holds a secret.

use std::collections::BTreeMap;
use std::env;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;
use sandbox_settings::git_config;

use super::Repository;
use super::condition::Conditions;
use super::config::{DEEPEST_INCLUDE, MOST_FILES, as_path};
use super::rules::rules_in;
use crate::{Guards, home, read_small};

/// The settings that change what git stores, or when it deletes, and the name of a first branch.
const KEYS: &str = "clean.requireforce core.autocrlf core.eol core.filemode core.ignorecase \
    core.precomposeunicode core.safecrlf core.symlinks gc.auto gc.pruneexpire gc.reflogexpire \
    gc.reflogexpireunreachable gc.worktreepruneexpire init.defaultbranch merge.renormalize";

/// The system's and the user's settings, as they hold for one repository.
#[derive(Debug, Default)]
pub struct UserSettings {
    /// The rules of the global ignore file.
    pub ignore: Vec<u8>,
    /// The rules of the system's and the global attributes file.
    pub attributes: Vec<u8>,
    /// How the user's and the repository's config name the global ignore file, with any `~`.
    pub ignore_names: Vec<PathBuf>,
    /// The same for the global attributes file.
    pub attributes_names: Vec<PathBuf>,
    /// By `section.name`, in lower case. A value is made of letters, digits, blanks, dots and dashes.
    pub values: BTreeMap<String, String>,
    /// The filters that are defined, and whether each changes a file on its way to the work tree.
    /// Their commands are left out, since one can hold a key.
    pub filters: BTreeMap<String, bool>,
    /// Whether Git LFS leaves a pointer where it would have to download.
    pub skips_lfs_downloads: bool,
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
        let of_repository = |key| repository.as_ref()?.setting(key);
        let repositorys_ignore = of_repository("core.excludesfile");
        let repositorys_attributes = of_repository("core.attributesfile");
        let mut reader = Reader {
            conditions: Conditions::new(repository, checkout),
            files_read: 0,
            ignore_name: None,
            attributes_name: None,
            lfs_skips: BTreeMap::new(),
            found: Self::default(),
        };
        for file in config_files() {
            reader.read(&file, 0);
        }

        let locate = |name: &Option<Vec<u8>>, default| {
            let file = name.as_deref().map(as_path).or_else(|| user_file(default));
            file.map(|file| checkout.join(file))
        };
        let mut found = reader.found;
        if let Some(file) = locate(&reader.ignore_name, "ignore") {
            found.ignore = rules_in(guards, &file);
            found.ignore_names = names_of(&file, [reader.ignore_name, repositorys_ignore]);
        }
        found.attributes = rules_in(guards, "/etc/gitattributes".as_ref());
        if let Some(file) = locate(&reader.attributes_name, "attributes") {
            found.attributes.extend(rules_in(guards, &file));
            let names = [reader.attributes_name, repositorys_attributes];
            found.attributes_names = names_of(&file, names);
        }
        // Git prefers the long-running process.
        let skips = |key| reader.lfs_skips.get(key).copied();
        found.skips_lfs_downloads = skips("process").or(skips("smudge")).unwrap_or(false);
        found
    }
}

impl Repository {
    /// The rules of the ignore file that its own config names in place of the global one.
    pub fn own_ignore_rules(&self, guards: &Guards, checkout: &Path) -> Option<Vec<u8>> {
        let name = self.setting("core.excludesfile")?;
        Some(rules_in(guards, &checkout.join(as_path(&name))))
    }
}

/// Those of the settings' `values` that lead to `file` from any folder.
fn names_of(file: &Path, values: [Option<Vec<u8>>; 2]) -> Vec<PathBuf> {
    let Ok(file) = file.canonicalize() else {
        return Vec::new();
    };
    let mut names = Vec::new();
    for value in values.into_iter().flatten() {
        let path = as_path(&value);
        let is_plain = path.components().all(|step| step != Component::ParentDir);
        if path.is_absolute() && is_plain && path.canonicalize().is_ok_and(|real| real == file) {
            names.push(value.to_path_lossy().into_owned());
        }
    }
    names.dedup();
    names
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
pub(super) fn config_files() -> Vec<PathBuf> {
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
    ignore_name: Option<Vec<u8>>,
    attributes_name: Option<Vec<u8>>,
    /// Whether each of Git LFS's commands has `--skip`.
    lfs_skips: BTreeMap<String, bool>,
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
            self.ignore_name = Some(value.into());
        } else if key == "core.attributesfile" {
            self.attributes_name = Some(value.into());
        } else if let Some(filter) = section.strip_prefix("filter.") {
            if matches!(name, "clean" | "smudge" | "process") && !filter.contains(['\n', '\0']) {
                let smudges = self.found.filters.entry(filter.into()).or_default();
                *smudges |= name != "clean" && value != b"cat";
            }
            if filter == "lfs" && !value.is_empty() {
                let skips = value
                    .split(u8::is_ascii_whitespace)
                    .any(|word| word == b"--skip");
                self.lfs_skips.insert(name.into(), skips);
            }
        } else if KEYS.split_whitespace().any(|known| known == key) {
            let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b" .-".contains(byte);
            if value.iter().all(is_plain) {
                self.found.values.insert(key, value.to_str_lossy().into());
            }
        }
    }
}
