//! Reading git's configuration as git does, to learn which files it would obey.

use std::env;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use sandbox_core::expand_home;
use sandbox_settings::git_config;

use crate::{home, read_small};

/// Git stops here too.
pub(super) const DEEPEST_INCLUDE: usize = 10;
/// Files that include each other twice would otherwise take for ever.
pub(super) const MOST_FILES: usize = 256;

/// The settings of some files and of all that those include.
///
/// An `includeIf` counts whatever its condition, and so does a value that a later
/// one replaces: a command can change the branch, and with it which one applies.
#[derive(Clone, Default)]
pub(crate) struct Config {
    /// They need not exist, since git would read them once they do.
    files: Vec<PathBuf>,
    settings: Vec<Setting>,
}

#[derive(Clone)]
struct Setting {
    /// `section.name`, or `section.*.name` if it has a subsection.
    key: String,
    value: Vec<u8>,
}

impl Config {
    /// The system's and the user's.
    pub(crate) fn of_user() -> Self {
        let mut files = vec![PathBuf::from("/etc/gitconfig")];
        files.extend(
            home::configured("XDG_CONFIG_HOME", ".config").map(|folder| folder.join("git/config")),
        );
        files.extend(env::home_dir().map(|home| home.join(".gitconfig")));
        for name in ["GIT_CONFIG_SYSTEM", "GIT_CONFIG_GLOBAL"] {
            files.extend(env::var_os(name).map(PathBuf::from));
        }
        let mut config = Self::default();
        for file in files.iter().filter(|file| file.is_absolute()) {
            config.read(file);
        }
        config
    }

    pub(crate) fn read(&mut self, file: &Path) {
        self.read_at_depth(file, 0);
    }

    fn read_at_depth(&mut self, file: &Path, depth: usize) {
        if depth > DEEPEST_INCLUDE || self.files.len() >= MOST_FILES {
            return;
        }
        self.files.push(file.into());
        let text = read_small(file).unwrap_or_default();
        for item in git_config::items(&text).flatten() {
            let (Some(name), Some(value)) = (item.name, item.value) else {
                continue;
            };
            let key = general_key(&item.section, &name);
            if key == "include.path" || key == "includeif.*.path" {
                let folder = file.parent().unwrap_or(file);
                self.read_at_depth(&folder.join(as_path(&value)), depth + 1);
            } else {
                self.settings.push(Setting { key, value });
            }
        }
    }

    pub(crate) fn files(&self) -> &[PathBuf] {
        &self.files
    }

    pub(super) fn values(&self, key: &str) -> impl Iterator<Item = &[u8]> {
        let matching = self
            .settings
            .iter()
            .filter(move |setting| setting.key == key);
        matching.map(|setting| &setting.value[..])
    }

    /// Where hooks are kept. A relative path counts from `checkout`.
    pub(crate) fn hook_folders(&self, checkout: Option<&Path>) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for value in self
            .values("core.hookspath")
            .chain(self.values("init.templatedir"))
        {
            let Some(folder) = locate(value, checkout) else {
                continue;
            };
            // Husky's hooks, in `.husky/_`, run the scripts one level up.
            match folder.parent() {
                Some(parent) if folder.ends_with("_") => folders.push(parent.into()),
                _ => folders.push(folder),
            }
        }
        folders
    }

    /// The files that the commands in these settings name, such as a filter's script.
    pub(crate) fn programs(&self, checkout: Option<&Path>) -> Vec<PathBuf> {
        let mut programs = Vec::new();
        for setting in self
            .settings
            .iter()
            .filter(|setting| runs_unasked(&setting.key))
        {
            let words = setting
                .value
                .fields_with(|letter| " \t\"'!".contains(letter));
            let files = words.filter_map(|word| locate(word, checkout));
            programs.extend(files.filter(|file| file.is_file()));
        }
        programs
    }
}

/// `section.name`, with `*` for any subsection.
pub(super) fn general_key(section: &[u8], name: &[u8]) -> String {
    let name = name.as_bstr();
    match section.split_once_str(".") {
        Some((section, _)) => format!("{}.*.{name}", section.as_bstr()),
        None => format!("{}.{name}", section.as_bstr()),
    }
}

/// Whether everyday commands of git run this key's value.
fn runs_unasked(key: &str) -> bool {
    matches!(
        key,
        "core.fsmonitor"
            | "core.editor"
            | "core.pager"
            | "core.sshcommand"
            | "core.askpass"
            | "credential.helper"
            | "credential.*.helper"
            | "diff.external"
            | "diff.*.command"
            | "diff.*.textconv"
            | "filter.*.clean"
            | "filter.*.smudge"
            | "filter.*.process"
            | "gpg.program"
            | "merge.*.driver"
    )
}

pub(super) fn as_path(value: &[u8]) -> PathBuf {
    expand_home(&value.to_path_lossy())
}

fn locate(value: &[u8], checkout: Option<&Path>) -> Option<PathBuf> {
    let path = as_path(value);
    if path.is_absolute() {
        return Some(path);
    }
    if value.is_empty() {
        return None;
    }
    Some(checkout?.join(path))
}
