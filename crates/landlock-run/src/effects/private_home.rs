//! Finds a call's changes to the programs and settings in the private home, with a few stats.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sandbox_core::{Denial, Intent};
use sandbox_process::{home, read_small};

use crate::view::languages::paths_in;
use crate::view::{View, settings};

/// Where global installs go. A `*` stands for each name in a folder.
const INSTALLS: &[&str] = &[
    ".bun/bin/*",
    ".bun/install/global/package.json",
    ".cargo/bin/*",
    ".config/composer/composer.json",
    ".config/yarn/global/package.json",
    ".deno/bin/*",
    ".gem/ruby/*/specifications",
    ".local/bin/*",
    ".local/lib/*/site-packages/*",
    ".local/share/gem/ruby/*/specifications",
    ".local/share/pnpm/global/*/package.json",
    ".npm-global/bin/*",
    "bin/*",
    "go/bin/*",
];

/// Settings beyond those that are copied.
const SETTINGS: &[&str] = &[
    ".bash_profile",
    ".bashrc",
    ".cargo/credentials.toml",
    ".config/composer/auth.json",
    ".config/composer/config.json",
    ".config/fish/config.fish",
    ".config/pnpm/config.yaml",
    ".config/pypoetry/auth.toml",
    ".config/pypoetry/config.toml",
    ".gem/credentials",
    ".gradle/gradle.properties",
    ".local/share/gem/credentials",
    ".m2/settings.xml",
    ".netrc",
    ".profile",
    ".pypirc",
    ".zprofile",
    ".zshenv",
    ".zshrc",
];

/// So that a command cannot slow later runs by filling a folder.
const MOST_NAMES: usize = 1000;

#[derive(PartialEq)]
enum Stamp {
    /// The inode, and when it last changed.
    Changed(u64, i64, i64),
    Lines(Vec<String>),
}

/// By pattern, the stamp of each path that it matches.
pub(super) struct Stamps(Vec<(&'static str, Intent, BTreeMap<PathBuf, Stamp>)>);

impl Stamps {
    pub(super) fn take(view: &View) -> Self {
        let installs = INSTALLS.iter().map(|name| (*name, Intent::Install));
        let settings = settings::names().chain(SETTINGS.iter().copied());
        let patterns = installs.chain(settings.map(|name| (name, Intent::Settings)));
        Self(
            patterns
                .map(|(pattern, intent)| (pattern, intent, stamps(view, pattern)))
                .collect(),
        )
    }

    pub(super) fn changes(&self, view: &View) -> Vec<Denial> {
        let mut denials = Vec::new();
        for &(pattern, intent, ref before) in &self.0 {
            // One install fills several of these places.
            let is_told = intent == Intent::Install && !denials.is_empty();
            if is_told || stamps(view, pattern) == *before {
                continue;
            }
            let path = match intent {
                Intent::Settings => sandbox_process::home::settings_file(pattern),
                _ => home::folder().map(|home| home.join(folder_of(pattern))),
            };
            denials.extend(path.map(|path| Denial::NoEffect { path, intent }));
        }
        denials
    }
}

/// The part that a user would know the place by. No command has chosen any of it.
fn folder_of(pattern: &str) -> &str {
    match pattern.split_once("/*") {
        Some((folder, _)) => folder,
        None => pattern
            .rsplit_once('/')
            .map_or(pattern, |(folder, _)| folder),
    }
}

/// Whether a command has installed something in the private home's `folder`.
pub(super) fn holds_files(view: &View, folder: &str) -> bool {
    let mut patterns = INSTALLS
        .iter()
        .filter(|pattern| folder_of(pattern) == folder);
    patterns.any(|pattern| !stamps(view, pattern).is_empty())
}

fn stamps(view: &View, pattern: &str) -> BTreeMap<PathBuf, Stamp> {
    let mut paths = vec![view.private_home.clone()];
    for part in pattern.split('/') {
        if part == "*" {
            paths = paths
                .iter()
                .flat_map(|folder| paths_in(folder))
                .take(MOST_NAMES)
                .collect();
        } else {
            paths.iter_mut().for_each(|path| path.push(part));
        }
    }
    // A grant shows the user's own file there, so a change to it does reach them.
    paths.retain(|path| view.is_private(path) && !is_incidental(path));
    paths
        .into_iter()
        .filter_map(|path| Some((path.clone(), stamp(&path)?)))
        .collect()
}

/// Python writes the first by itself, and the sandbox the second.
fn is_incidental(path: &Path) -> bool {
    path.ends_with("__pycache__") || path.ends_with("sandbox-host.pth")
}

fn stamp(path: &Path) -> Option<Stamp> {
    let found = path.symlink_metadata().ok()?;
    // Yarn 1 notes there when it last looked for a newer version of itself.
    if path.ends_with(".yarnrc") {
        let text = String::from_utf8_lossy(&read_small(path)?).into_owned();
        let is_setting = |line: &&str| {
            !line.is_empty() && !line.starts_with('#') && !line.contains("lastUpdateCheck")
        };
        let mut lines: Vec<String> = text
            .lines()
            .filter(is_setting)
            .map(|line| line.replace('"', ""))
            .collect();
        lines.sort();
        return (!lines.is_empty()).then_some(Stamp::Lines(lines));
    }
    Some(Stamp::Changed(
        found.ino(),
        found.ctime(),
        found.ctime_nsec(),
    ))
}
