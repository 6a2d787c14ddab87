//! The paths outside a project that a manifest or a command names.
//!
//! Manifests have many syntaxes, and in each a path is a word or a quoted string. So none is
//! parsed: whatever looks like a path, exists and is harmless to offer, counts.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sandbox_core::{Policy, expand_home};
use sandbox_guard::{Anchors, Guards};
use sandbox_process::sockets;

use crate::root;

const MANIFESTS: &[&str] = &[
    "Cargo.toml",
    "Gemfile",
    "Pipfile",
    "build.gradle",
    "build.gradle.kts",
    "composer.json",
    "deno.json",
    "go.mod",
    "go.work",
    "jsconfig.json",
    "package.json",
    "pnpm-workspace.yaml",
    "pom.xml",
    "pyproject.toml",
    "settings.gradle",
    "settings.gradle.kts",
    "uv.toml",
];
const PACKAGES: &[&str] = &[".gem", ".jar", ".tar.gz", ".tgz", ".whl"];
const SCHEMES: &[&str] = &["file://", "file:", "link:", "portal:", "workspace:", "-e"];
const SYSTEM: &[&str] = &["/dev", "/etc", "/proc", "/run", "/sys"];

/// A text may name any number, and each costs some system calls.
const MOST_IN_A_TEXT: usize = 64;

/// Where these clients look for their servers unasked.
const CLIENTS: &[(&[&str], &str)] = &[
    (
        &[
            "createdb",
            "dropdb",
            "pg_dump",
            "pg_isready",
            "pg_restore",
            "psql",
        ],
        "/run/postgresql/.s.PGSQL.5432",
    ),
    (
        &["mariadb", "mysql", "mysqldump"],
        "/run/mysqld/mysqld.sock",
    ),
    (&["docker", "docker-compose"], "/var/run/docker.sock"),
];

pub(super) fn is_manifest(name: &str) -> bool {
    MANIFESTS.contains(&name)
        || name.starts_with("tsconfig") && name.ends_with(".json")
        || name.contains("requirements") && (name.ends_with(".txt") || name.ends_with(".in"))
}

/// Nothing, unless `file` is a manifest.
pub(super) fn in_manifest(file: &Path, text: &str, root: &Path) -> Vec<PathBuf> {
    let Some(folder) = file.parent().filter(|_| is_manifest(name_of(file))) else {
        return Vec::new();
    };
    let mut paths = Vec::new();
    for mut path in outside(text, folder, Some(root)) {
        // Maven takes a folder for the POM in it, and a parent needs no more than that.
        if file.ends_with("pom.xml") && root.starts_with(&path) {
            path.push("pom.xml");
        }
        let name = name_of(&path);
        let is_package = is_manifest(name) || PACKAGES.iter().any(|end| name.ends_with(end));
        let is_offered = if path.is_dir() {
            is_fit_folder(&path, Some(root))
        } else {
            is_fit_file(&path) && (is_package || path.parent().is_some_and(is_in_a_project))
        };
        if is_offered {
            paths.push(path);
        }
    }
    paths
}

/// The user wrote it, so a file may lie anywhere.
pub(super) fn in_command(text: &str, folder: &Path, root: Option<&Path>) -> Vec<PathBuf> {
    let mut paths = outside(text, folder, root);
    paths.retain(|path| is_fit_file(path) || path.is_dir() && is_fit_folder(path, root));
    paths
}

/// The sockets that the host has, and that a program in the command uses unless told otherwise.
pub(super) fn sockets_of_clients(command: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for (clients, socket) in CLIENTS {
        let mut programs = command.split_whitespace().map(|it| name_of(it.as_ref()));
        if programs.any(|program| clients.contains(&program))
            && let Ok(path) = Path::new(socket).canonicalize()
            && sockets::denial_for(&path).is_some()
        {
            found.push(path);
        }
    }
    found
}

/// The canonical paths that `text` names from `folder`, less those in the project, the system's
/// and the hidden ones.
fn outside(text: &str, folder: &Path, root: Option<&Path>) -> Vec<PathBuf> {
    let mut written = BTreeSet::new();
    for line in text.lines().map(str::trim) {
        if line.starts_with('#') || line.starts_with("//") {
            continue;
        }
        let strings = line.split(['"', '\'', '<', '>']);
        let words = line.split(|it: char| it.is_whitespace() || "\"'<>,;=()[]{}#|&".contains(it));
        written.extend(strings.chain(words).filter_map(as_path));
    }
    // `/dev/stderr` leads to a file of the user's, and works in a sandbox too.
    written.retain(|path| !is_systems(path));
    let mut paths = Vec::new();
    for path in written.into_iter().take(MOST_IN_A_TEXT) {
        let Ok(path) = folder.join(expand_home(&path)).canonicalize() else {
            continue;
        };
        let is_inside = root.is_some_and(|root| path.starts_with(root));
        let is_printable = path
            .to_str()
            .is_some_and(|it| !it.contains(char::is_control));
        if is_printable && !is_inside && !is_systems(&path) && !is_hidden(&path, folder) {
            paths.push(path);
        }
    }
    paths
}

fn is_systems(path: &Path) -> bool {
    SYSTEM.iter().any(|place| path.starts_with(place))
}

/// The path in `word`, up to its first wildcard, if it may lead out of a folder.
fn as_path(word: &str) -> Option<PathBuf> {
    let after_scheme = |scheme: &&str| word.strip_prefix(scheme);
    let word = SCHEMES.iter().find_map(after_scheme).unwrap_or(word);
    let path = Path::new(word);
    let leads_out =
        path.is_absolute() || word.starts_with("~/") || path.iter().any(|it| it == "..");
    let plain = path
        .iter()
        .take_while(|it| !it.as_encoded_bytes().contains(&b'*'));
    leads_out.then(|| plain.collect())
}

/// Tools keep their logins under such names. The way to the project itself may have some.
fn is_hidden(path: &Path, folder: &Path) -> bool {
    let mut own_steps = path.ancestors().take_while(|it| !folder.starts_with(it));
    own_steps.any(|step| name_of(step).starts_with('.'))
}

fn is_fit_folder(path: &Path, root: Option<&Path>) -> bool {
    // The folder that holds all of the user's projects is none itself.
    let is_above = root.is_some_and(|root| root.starts_with(path));
    let has_manifest = || MANIFESTS.iter().any(|name| path.join(name).is_file());
    is_in_a_project(path) && (!is_above || has_manifest())
}

/// That leaves out the home, `Documents`, the folders of settings and the like.
fn is_in_a_project(folder: &Path) -> bool {
    root::find(folder).is_ok_and(|root| root.is_some())
}

/// To name a secret file would unmask it.
fn is_fit_file(path: &Path) -> bool {
    let (Ok(guards), Some(folder)) = (Guards::new(&Policy::new(), None), path.parent()) else {
        return false;
    };
    let secrecy = guards.area(folder).secrecy_of(path, &Anchors::default());
    path.is_file() && secrecy.is_none()
}

fn name_of(path: &Path) -> &str {
    let name = path.file_name().and_then(|name| name.to_str());
    name.unwrap_or_default()
}
