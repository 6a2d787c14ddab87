//! Finds git hooks that an installer could not set up. Husky and its like exit with 0 all the same.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sandbox_core::{Denial, Exit, Intent};
use sandbox_process::read_small;

use crate::view::languages::paths_in;

/// Packages that set up hooks as they are installed, and where each puts them.
pub(super) const INSTALLERS: &[(&str, &str)] = &[
    ("husky", ".husky/_"),
    ("lefthook", ".git/hooks"),
    ("simple-git-hooks", ".git/hooks"),
];

const PACKAGE_MANAGERS: &[&str] = &["bun", "npm", "pnpm", "yarn"];

/// With these, a package manager runs the project's `prepare` script.
const PREPARING: &[&str] = &["ci", "i", "install", "prepare"];

/// A project whose hooks were not set up when a call began.
pub(super) struct Hooks {
    folder: PathBuf,
    package: PathBuf,
    installed: Option<SystemTime>,
    /// Whether the call's own words run the installer.
    is_asked_for: bool,
}

impl Hooks {
    pub(super) fn missing_in(project: &Path, commands: &[Vec<String>]) -> Option<Self> {
        let (installer, folder) = installer_of(project)?;
        let is_turned_off = std::env::var_os("HUSKY").is_some_and(|value| value == "0");
        if is_turned_off || !project.join(".git").exists() || has_hooks(&folder) {
            return None;
        }
        let package = project.join("node_modules").join(installer);
        Some(Self {
            installed: modified(&package),
            is_asked_for: commands.iter().any(|words| runs(installer, words)),
            folder,
            package,
        })
    }

    pub(super) fn denial(self, exit: Exit) -> Option<Denial> {
        // An install can fail before it has the installer.
        let could_run = exit.success() || self.package.exists();
        let has_run = self.is_asked_for && could_run || modified(&self.package) != self.installed;
        (has_run && !has_hooks(&self.folder)).then_some(Denial::NoEffect {
            path: self.folder,
            intent: Intent::GitHooks,
        })
    }
}

fn installer_of(project: &Path) -> Option<(&'static str, PathBuf)> {
    let manifest = read_small(&project.join("package.json"))?;
    let manifest = String::from_utf8_lossy(&manifest);
    let (installer, folder) = INSTALLERS
        .iter()
        .find(|(name, _)| manifest.contains(&format!("\"{name}")))?;
    Some((installer, project.join(folder)))
}

/// Whether this is an install whose `prepare` script would set husky up once more, and fail at it.
pub(crate) fn repeats_huskys_set_up(project: &Path, arguments: &[Vec<u8>]) -> bool {
    let text = |word: &Vec<u8>| String::from_utf8_lossy(word).into_owned();
    let words: Vec<String> = arguments.iter().take(2).map(text).collect();
    let Some((program, subcommand)) = words.split_first() else {
        return false;
    };
    // Anything else may commit, whose hooks must run, or print a result that husky's note would spoil.
    let installs = |word: &String| PREPARING.contains(&word.as_str());
    let is_configured = || {
        let config = read_small(&project.join(".git/config")).unwrap_or_default();
        project.join(".git").is_file() || String::from_utf8_lossy(&config).contains(".husky")
    };
    PACKAGE_MANAGERS
        .iter()
        .any(|name| Path::new(program).ends_with(name))
        && subcommand.iter().all(installs)
        && installer_of(project).is_some_and(|(name, folder)| name == "husky" && has_hooks(&folder))
        && is_configured()
}

fn runs(installer: &str, words: &[String]) -> bool {
    let Some((program, arguments)) = words.split_first() else {
        return false;
    };
    let has = |wanted: &[&str]| arguments.iter().any(|word| wanted.contains(&word.as_str()));
    let is_bare_yarn = program == "yarn" && arguments.is_empty();
    let prepares = PACKAGE_MANAGERS.contains(&program.as_str()) && (has(PREPARING) || is_bare_yarn);
    program == installer
        || has(&[installer])
        || prepares && !has(&["--ignore-scripts", "-g", "--global"])
}

fn has_hooks(folder: &Path) -> bool {
    let is_hook = |path: &PathBuf| path.extension().is_none_or(|ending| ending != "sample");
    paths_in(folder).iter().any(is_hook)
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.modified().ok()
}
