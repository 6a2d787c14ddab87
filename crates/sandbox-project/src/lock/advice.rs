//! The commands that reinstall a project's dependencies, going by its lockfiles.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use sandbox_core::Remedy;

use super::Difference;
use super::roots::{NODE_MODULES, VENDOR, is_virtualenv_name};

/// Files that tell how a folder was installed, the most telling first, each with its command.
type Signs = &'static [(&'static str, &'static str)];

const YARN: &str = "yarn install --frozen-lockfile";
const PIP: &str = "pip install -r requirements.txt";

const NODE: Signs = &[
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
    ("bun.lock", "bun install --frozen-lockfile"),
    ("bun.lockb", "bun install --frozen-lockfile"),
    ("yarn.lock", YARN),
    ("package-lock.json", "npm ci"),
    ("npm-shrinkwrap.json", "npm ci"),
];
const PYTHON: Signs = &[
    ("uv.lock", "uv sync --frozen"),
    ("poetry.lock", "poetry install"),
    ("requirements.txt", PIP),
];
const VENDORED: Signs = &[
    ("composer.json", "composer install"),
    ("Gemfile", "bundle install"),
    ("go.work", "go work vendor"),
    ("go.mod", "go mod vendor"),
    ("Cargo.toml", "cargo vendor --locked"),
];

pub(super) fn reinstalls(project: &Path, changes: &[Difference]) -> Vec<Remedy> {
    let roots: BTreeSet<PathBuf> = changes
        .iter()
        .filter_map(|change| root_of(project, &change.path))
        .collect();
    let mut remedies = Vec::new();
    for (folder, command) in roots.iter().filter_map(|root| reinstall(project, root)) {
        let folder = folder.to_string_lossy().into_owned();
        // A command may have chosen these names, and people paste the advice.
        let is_safe = !folder.contains(char::is_control);
        let remedy = Remedy::Reinstall { command, folder };
        if is_safe && !remedies.contains(&remedy) {
            remedies.push(remedy);
        }
    }
    remedies
}

/// Where the install is run that fills the `node_modules` of `folder`. In a monorepo, that is further up.
pub(super) fn node_install_folder<'a>(project: &Path, folder: &'a Path) -> Option<&'a Path> {
    let nearest = |signs| {
        let mut above = folder
            .ancestors()
            .take_while(|above| above.starts_with(project));
        above.find(|above| command_in(above, signs).is_some())
    };
    nearest(NODE).or_else(|| nearest(&[("package.json", "")]))
}

/// The dependency folder that holds `path`, as a host path.
fn root_of(project: &Path, path: &Path) -> Option<PathBuf> {
    let mut root = project.to_owned();
    for name in path {
        // A virtualenv may have lost its `pyvenv.cfg`, so the files beside it decide.
        let is_virtualenv = is_virtualenv_name(name) && command_in(&root, PYTHON).is_some();
        root.push(name);
        if name == NODE_MODULES || name == VENDOR || is_virtualenv {
            return Some(root);
        }
    }
    None
}

fn reinstall<'a>(project: &Path, root: &'a Path) -> Option<(&'a Path, String)> {
    let folder = root.parent()?;
    match root.file_name()?.to_str()? {
        NODE_MODULES => {
            let folder = node_install_folder(project, folder)?;
            Some((folder, node_command(folder).into()))
        }
        VENDOR => Some((folder, command_in(folder, VENDORED)?.into())),
        name => Some((folder, python_command(folder, name)?)),
    }
}

fn node_command(folder: &Path) -> &'static str {
    let is_yarn_2 = || {
        let lockfile = folder.join("yarn.lock");
        fs::read_to_string(lockfile).is_ok_and(|text| text.contains("\n__metadata:"))
    };
    match command_in(folder, NODE) {
        Some(YARN) if is_yarn_2() => "yarn install --immutable",
        Some(command) => command,
        None => "npm install",
    }
}

fn python_command(folder: &Path, virtualenv: &str) -> Option<String> {
    let is_default = virtualenv == ".venv";
    let command = command_in(folder, PYTHON)?;
    // uv and Poetry fill only `.venv`.
    if command != PIP && is_default {
        return Some(command.into());
    }
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    if !folder.join("requirements.txt").is_file() || !virtualenv.chars().all(is_plain) {
        return None;
    }
    let has = |name: &str| folder.join(virtualenv).join(name).exists();
    let is_uvs = has("CACHEDIR.TAG") && !has("bin/pip");
    if is_uvs && is_default {
        return Some(format!("uv {PIP}"));
    }
    Some(format!("./{virtualenv}/bin/{PIP}"))
}

fn command_in(folder: &Path, signs: Signs) -> Option<&'static str> {
    let (_, command) = signs.iter().find(|(file, _)| folder.join(file).is_file())?;
    Some(command)
}
