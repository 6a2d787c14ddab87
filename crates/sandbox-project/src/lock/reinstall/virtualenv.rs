//! Makes a virtualenv anew from what is sound in the old one.
//!
//! pip lives in the folder that it fills, and a virtualenv often holds more than one file of requirements names. So
//! the packages that match the lock come back, and the installer finds the others missing.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};

use sandbox_core::Result;
use sandbox_process::Context;

use crate::lock::command::Installer;
use crate::lock::comparison::Comparison;
use crate::lock::snapshot::Snapshot;
use crate::lock::walk::as_path;

pub(super) struct Virtualenv {
    project: PathBuf,
    /// Relative to the project.
    root: PathBuf,
}

impl Virtualenv {
    /// The host folder that a Python installer would fill. It starts in `start`, and works in `folder`.
    pub(super) fn filled_by(
        installer: Installer,
        program: &str,
        start: &Path,
        folder: &Path,
    ) -> Option<PathBuf> {
        let active = env::var_os("VIRTUAL_ENV").map(PathBuf::from);
        let nearest = || {
            let is_project = |above: &&Path| {
                above.join("pyproject.toml").exists() || above.join(".venv").exists()
            };
            let mut projects = folder.ancestors().filter(is_project);
            // The members of a uv workspace share the root's.
            let filled = projects.clone().find(|above| above.join(".venv").exists());
            filled
                .or_else(|| projects.next())
                .unwrap_or(folder)
                .join(".venv")
        };
        match installer {
            Installer::Pip if program.contains('/') => Some(
                normalised(&start.join(program))
                    .ancestors()
                    .nth(2)?
                    .to_owned(),
            ),
            Installer::Pip => {
                let mut folders = Vec::from_iter(env::split_paths(&env::var_os("PATH")?));
                // The active one counts even if its pip has been deleted.
                folders
                    .retain(|bin| bin.join(program).exists() || bin.parent() == active.as_deref());
                Some(
                    normalised(&start.join(folders.first()?))
                        .parent()?
                        .to_owned(),
                )
            }
            Installer::UvPip | Installer::Poetry => Some(active.clone().unwrap_or_else(nearest)),
            Installer::UvSync => match env::var_os("UV_PROJECT_ENVIRONMENT") {
                Some(named) => Some(folder.join(named)),
                None => Some(nearest()),
            },
            _ => None,
        }
    }

    /// The one of `roots` that is at the host path `path`.
    pub(super) fn among(project: &Path, roots: &BTreeSet<PathBuf>, path: &Path) -> Option<Self> {
        let real = path.parent()?.canonicalize().ok()?.join(path.file_name()?);
        let root = roots.get(real.strip_prefix(project).ok()?)?;
        Some(Self {
            project: project.to_owned(),
            root: root.clone(),
        })
    }

    /// Brings back what is sound from below `old`. It gives the command that mends the rest, if one is needed.
    pub(super) fn seed(
        &self,
        installer: Installer,
        program: &str,
        old: &Path,
        locked: &Snapshot<'_>,
        found: &Comparison,
    ) -> Result<Option<Vec<OsString>>> {
        let records = locked.records().iter();
        let mut sound: BTreeSet<&Path> = records.map(|record| as_path(&record.path)).collect();
        sound.retain(|path| path.starts_with(&self.root));
        let essential = self.essential_among(&sound);
        for change in found.changes.iter().chain(&found.bytecode) {
            sound.remove(change.path.as_path());
        }
        for path in files_of_changed_packages(old, &sound, found) {
            sound.remove(path.as_path());
        }
        // What a link led to has stayed where it was.
        if old.join(&self.root).is_symlink() {
            sound.clear();
        }

        let is_usable = !essential.is_empty() && essential.iter().all(|path| sound.contains(path));
        // uv makes its own.
        if installer == Installer::UvSync && !is_usable {
            return Ok(None);
        }
        self.copy(old, &sound)?;
        if is_usable {
            return Ok(None);
        }
        let mut command: Vec<OsString> = match installer {
            Installer::UvPip if program.ends_with("uv") => {
                [program, "venv", "--allow-existing"].map(Into::into).into()
            }
            _ => vec![
                self.base_python(old, &sound),
                "-I".into(),
                "-m".into(),
                "venv".into(),
            ],
        };
        let settings = self.settings(old, &sound);
        if settings.contains("include-system-site-packages = true") {
            command.push("--system-site-packages".into());
        }
        if let Some(prompt) = settings
            .lines()
            .find_map(|line| line.strip_prefix("prompt = "))
        {
            command.push(format!("--prompt={}", prompt.trim_matches(['\'', '"'])).into());
        }
        command.push(self.project.join(&self.root).into());
        Ok(Some(command))
    }

    /// What creating a virtualenv makes, as opposed to installing into one.
    fn essential_among<'a>(&self, locked: &BTreeSet<&'a Path>) -> Vec<&'a Path> {
        let is_essential = |path: &&Path| {
            let below = path.strip_prefix(&self.root).unwrap_or(path);
            let name = below.to_string_lossy().to_lowercase();
            ["pyvenv.cfg", "lib64", "bin/pip", "bin/python"].contains(&name.as_str())
                || name.starts_with("bin/python3")
                || name.starts_with("bin/activate")
                || name.ends_with("/site-packages/_virtualenv.pth")
                || name.ends_with("/site-packages/_virtualenv.py")
        };
        locked.iter().copied().filter(is_essential).collect()
    }

    /// A folder comes before what it holds.
    fn copy(&self, old: &Path, sound: &BTreeSet<&Path>) -> Result<()> {
        let mut folders = BTreeSet::new();
        for &path in sound {
            let is_root = path == self.root;
            if !is_root && !path.parent().is_some_and(|folder| folders.contains(folder)) {
                continue;
            }
            let from = old.join(path);
            let to = self.project.join(path);
            let found = from.symlink_metadata().context(from.display())?;
            copy_entry(&from, &to, &found).context(to.display())?;
            if found.is_dir() {
                folders.insert(path);
            }
        }
        Ok(())
    }

    /// The text of `pyvenv.cfg`, if the lock vouches for it.
    fn settings(&self, old: &Path, sound: &BTreeSet<&Path>) -> String {
        let path = self.root.join("pyvenv.cfg");
        if !sound.contains(path.as_path()) {
            return String::new();
        }
        fs::read_to_string(old.join(path)).unwrap_or_default()
    }

    /// The interpreter that it was made from, going only by what the lock vouches for.
    fn base_python(&self, old: &Path, sound: &BTreeSet<&Path>) -> OsString {
        let links = self.essential_among(sound).into_iter();
        let mut targets = links.filter_map(|path| fs::read_link(old.join(path)).ok());
        if let Some(target) = targets.find(|target| target.is_absolute()) {
            return target.into();
        }
        let settings = self.settings(old, sound);
        let value = |key| settings.lines().find_map(|line| line.strip_prefix(key));
        let command = value("command = ").and_then(|line| line.split_once(" -m venv"));
        let creator = command.map(|(python, _)| python).or(value("executable = "));
        creator.unwrap_or("python3").into()
    }
}

/// An installer takes a package for whole as long as its `.dist-info` is there, so all of it has to go.
fn files_of_changed_packages(
    old: &Path,
    sound: &BTreeSet<&Path>,
    found: &Comparison,
) -> Vec<PathBuf> {
    let changed: BTreeSet<&Path> = found
        .changes
        .iter()
        .map(|change| change.path.as_path())
        .collect();
    let is_dist_info = |path: &Path| path.extension().is_some_and(|end| end == "dist-info");
    let mut dropped = Vec::new();
    for &info in sound.iter().filter(|path| is_dist_info(path)) {
        let record = info.join("RECORD");
        let mut files = Vec::new();
        if sound.contains(record.as_path()) {
            for line in fs::read_to_string(old.join(&record))
                .unwrap_or_default()
                .lines()
            {
                let listed = line
                    .rsplitn(3, ',')
                    .last()
                    .unwrap_or(line)
                    .trim_matches('"');
                files.push(normalised(&info.with_file_name("").join(listed)));
            }
        }
        let has_changed_file = files.iter().any(|file| changed.contains(file.as_path()));
        if has_changed_file || found.differs_within(info) {
            dropped.push(info.to_owned());
            dropped.append(&mut files);
        }
    }
    dropped
}

fn copy_entry(from: &Path, to: &Path, found: &fs::Metadata) -> io::Result<()> {
    if found.is_symlink() {
        return symlink(fs::read_link(from)?, to);
    }
    if found.is_dir() {
        fs::create_dir(to)?;
        return fs::set_permissions(
            to,
            fs::Permissions::from_mode(found.permissions().mode() | 0o700),
        );
    }
    // Packages can be large, and installers replace their files. The others they may write over.
    let is_in_package = to
        .ancestors()
        .skip(2)
        .any(|above| above.ends_with("site-packages"));
    if !found.is_file() || is_in_package && fs::hard_link(from, to).is_ok() {
        return Ok(());
    }
    fs::copy(from, to).map(drop)
}

/// Without `.` and `..`, and without following the link that a virtualenv's `python` is.
fn normalised(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => {
                normal.pop();
            }
            name => normal.push(name),
        }
    }
    normal
}
