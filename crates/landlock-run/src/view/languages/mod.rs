//! What each language's tools need, beyond their programs and their copied settings.

mod java;
mod node;
mod pnpm;
mod python;
mod ruby;

pub(super) use self::java::OPTIONS as JAVA_OPTIONS;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sandbox_core::{Policy, Result};
use sandbox_process::environment::{Variables, variable};
use sandbox_process::{Layout, Scratch};

use super::copies::Copies;
use super::toolchains::{Bounds, is_program};
use crate::launcher::Tier;

/// A view that is being made. It has all its grants already.
pub(super) struct Setup<'a> {
    pub(super) policy: &'a Policy,
    pub(super) tier: Tier,
    pub(super) layout: &'a mut Layout,
    pub(super) variables: &'a mut Variables,
    pub(super) copies: &'a mut Copies,
    pub(super) bounds: &'a Bounds,
    pub(super) scratch: &'a Scratch,
    pub(super) private_home: &'a Path,
}

impl Setup<'_> {
    /// Gives the project's virtual environment, if that lies outside it.
    pub(super) fn complete(mut self) -> Result<Option<PathBuf>> {
        java::set_up(&mut self)?;
        node::set_up(&mut self);
        pnpm::set_up(&mut self)?;
        ruby::set_up(&mut self);
        Ok(python::set_up(&mut self))
    }

    /// Shows a path of the host read-only, and gives its canonical form.
    fn show(&mut self, path: &Path) -> Option<PathBuf> {
        self.bounds.show(self.layout, path)
    }

    fn variable(&self, name: &str) -> Option<&OsStr> {
        let value = self.variables.get(name.as_bytes())?;
        Some(OsStr::from_bytes(value))
    }

    fn set_variable(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.variables.extend([variable(name, value)]);
    }

    fn find_program(&self, name: &str) -> Option<PathBuf> {
        let folders = std::env::split_paths(self.variable("PATH")?);
        let mut candidates = folders.map(|folder| folder.join(name));
        candidates.find(|path| path.is_absolute() && is_program(path))
    }

    /// The folder that commands start in, and those above it up to the workspace.
    fn project_folders(&self) -> Vec<PathBuf> {
        let Some(workspace) = &self.policy.workspace else {
            return Vec::new();
        };
        let start = self.variable("PWD").map(Path::new);
        let above = start.unwrap_or(&workspace.path).ancestors();
        let within = above.filter(|folder| folder.starts_with(&workspace.path));
        within.map(Path::to_owned).collect()
    }

    /// The nearest of the [`project_folders`](Self::project_folders) that has `name`.
    fn folder_with(&self, name: &str) -> Option<PathBuf> {
        let mut folders = self.project_folders().into_iter();
        folders.find(|folder| folder.join(name).exists())
    }
}

/// The paths in a folder, or none if it cannot be listed.
pub(crate) fn paths_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).collect()
}
