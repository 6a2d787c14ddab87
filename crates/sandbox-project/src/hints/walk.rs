//! Reads a project's manifests and sources, nearest first, for a short while.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sandbox_guard::names::is_dependency_folder;
use sandbox_guard::read_small;

use super::paths::is_manifest;

/// The first entries are read however slow the machine is.
const FEWEST_ENTRIES: usize = 200;
const MOST_ENTRIES: usize = 20_000;
const MOST_BYTES: usize = 16 << 20;
const LONGEST: Duration = Duration::from_millis(150);

const BUILT: &[&str] = &["__pycache__", "build", "coverage", "dist", "out", "target"];
/// Other hidden folders hold caches, or what only CI and editors run.
const HIDDEN_SETTINGS: &[&str] = &[".cargo", ".config", ".husky", ".mvn"];

const SCRIPTS_AND_SETTINGS: &[&str] = &[
    ".envrc", ".npmrc", ".yarnrc", "Justfile", "Makefile", "Procfile", "Rakefile", "justfile",
];
const SOURCES: &[&str] = &[
    "astro",
    "bash",
    "c",
    "cfg",
    "cjs",
    "cpp",
    "cs",
    "cts",
    "ex",
    "exs",
    "go",
    "gradle",
    "ini",
    "java",
    "js",
    "jsx",
    "kt",
    "kts",
    "mjs",
    "mts",
    "php",
    "prisma",
    "properties",
    "py",
    "rb",
    "rs",
    "scala",
    "sh",
    "svelte",
    "toml",
    "ts",
    "tsx",
    "vue",
    "xml",
    "yaml",
    "yml",
];

/// Gives `visit` each file with its text. It follows no link.
pub(super) fn read(
    root: &Path,
    start: &Path,
    wants_sources: bool,
    mut visit: impl FnMut(&Path, &str),
) {
    let first = start.ancestors().take_while(|it| it.starts_with(root));
    let mut folders: VecDeque<PathBuf> = first.map(Path::to_owned).collect();
    if folders.is_empty() {
        folders.push_back(root.into());
    }
    let first = folders.clone();
    let started = Instant::now();
    let mut entries = 0;
    let mut bytes = 0;
    while let Some(folder) = folders.pop_front() {
        for (name, kind) in list(&folder) {
            entries += 1;
            let is_late = entries > FEWEST_ENTRIES && started.elapsed() > LONGEST;
            if is_late || entries > MOST_ENTRIES || bytes > MOST_BYTES {
                return;
            }
            let path = folder.join(&name);
            let is_wanted = is_manifest(&name) || wants_sources && is_source(&name);
            if kind.is_dir() && !is_skipped(&name) && !first.contains(&path) {
                folders.push_back(path);
            } else if kind.is_file() && is_wanted {
                let content = read_small(&path).unwrap_or_default();
                bytes += content.len();
                visit(&path, &String::from_utf8_lossy(&content));
            }
        }
    }
}

/// Manifests first, and then by name.
fn list(folder: &Path) -> Vec<(String, fs::FileType)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let describe =
        |it: fs::DirEntry| Some((it.file_name().into_string().ok()?, it.file_type().ok()?));
    let mut found: Vec<_> = entries.take(MOST_ENTRIES).filter_map(describe).collect();
    found.sort_by_cached_key(|(name, _)| (!is_manifest(name), name.clone()));
    found
}

fn is_skipped(folder: &str) -> bool {
    let is_hidden = folder.starts_with('.') && !HIDDEN_SETTINGS.contains(&folder);
    is_hidden || BUILT.contains(&folder) || is_dependency_folder(folder)
}

fn is_source(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    SCRIPTS_AND_SETTINGS.contains(&name)
        || name.starts_with(".env")
        || SOURCES.contains(&extension) && !name.contains("-lock.")
}
