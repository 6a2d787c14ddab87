//! A checked description of a sandbox, and the bubblewrap arguments for it.

mod arguments;
mod builder;
mod presets;
mod validate;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::{fmt, mem};

use sandbox_process::environment::Variables;
use sandbox_process::{Layout, Node};

pub(crate) use self::arguments::{OwnNamespaces, SECCOMP, options};
pub use self::builder::{Bind, Builder, Symlink, TmpBacking};
use crate::{Error, Obstacle};

/// The starting points for a [`Profile`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Preset {
    /// For untrusted input: see [`Builder::public_bot`].
    #[default]
    PublicBot,
    /// For trusted jobs only: see [`Builder::trusted_maintenance`].
    TrustedMaintenance,
}

impl fmt::Display for Preset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::PublicBot => "public-bot",
            Self::TrustedMaintenance => "trusted-maintenance",
        })
    }
}

impl FromStr for Preset {
    type Err = sandbox_core::Error;

    fn from_str(text: &str) -> sandbox_core::Result<Self> {
        let unknown =
            || format!("`{text}` is not a preset: give public-bot or trusted-maintenance");
        let presets = [Self::PublicBot, Self::TrustedMaintenance];
        let named = presets
            .into_iter()
            .find(|preset| preset.to_string().eq_ignore_ascii_case(text.trim()));
        named.ok_or_else(|| sandbox_core::Error::InvalidPolicy(unknown()))
    }
}

/// A checked sandbox description, for any number of commands. Clones share it. A [`Builder`] makes one.
#[derive(Clone)]
pub struct Profile(pub(crate) Arc<Parts>);

#[derive(Clone)]
pub(crate) struct Parts {
    preset: Preset,
    pub(crate) layout: Layout,
    /// Files of `/etc` that exist only in the sandbox.
    pub(crate) generated: Vec<(PathBuf, Vec<u8>)>,
    pub(crate) variables: Variables,
    pub(crate) network: bool,
    pub(crate) workspace: PathBuf,
    pub(crate) home: PathBuf,
    pub(crate) shell: PathBuf,
    pub(crate) filter: Vec<u8>,
    pub(crate) options: Vec<OsString>,
    bubblewrap: Option<PathBuf>,
}

impl Profile {
    /// The preset that it was built from.
    pub fn preset(&self) -> Preset {
        self.0.preset
    }

    /// Where commands see the workspace.
    pub fn workspace_destination(&self) -> &Path {
        &self.0.workspace
    }

    /// Whether commands have the host's network.
    pub fn has_network(&self) -> bool {
        self.0.network
    }

    pub(crate) fn bubblewrap(&self) -> Result<&Path, Error> {
        self.0
            .bubblewrap
            .as_deref()
            .ok_or(Error::Unavailable(Obstacle::NotInstalled))
    }

    pub(crate) fn has_bash(&self) -> bool {
        self.0.shell.ends_with("bash")
    }

    pub(crate) fn shell_command(&self, command: &OsStr) -> Vec<Vec<u8>> {
        [
            self.0.shell.as_os_str(),
            "-c".as_ref(),
            "--".as_ref(),
            command,
        ]
        .map(|word| word.as_bytes().to_vec())
        .into()
    }

    /// The sandbox's path for `workdir`: one relative to the workspace, a host path that shows, or the sandbox's own.
    pub(crate) fn working_folder(&self, workdir: Option<&Path>) -> Result<PathBuf, Error> {
        let layout = &self.0.layout;
        let workdir = workdir.unwrap_or("".as_ref());
        let guest = validate::normalise(&self.0.workspace.join(workdir));
        let shown = |host: &Path| {
            let host = host.canonicalize().ok().filter(|host| host.is_dir())?;
            let mut places = layout.guest_paths(&host);
            let best = places
                .iter()
                .position(|place| *place == guest || place.starts_with(&self.0.workspace));
            places.get_mut(best.unwrap_or(0)).map(mem::take)
        };
        let is_own_folder = layout.entries().any(|(path, entry)| {
            path == guest && matches!(entry.node, Node::Tmpfs | Node::Empty)
                || path != guest && path.starts_with(&guest)
        });
        let as_host_path = workdir.is_absolute().then(|| shown(workdir)).flatten();
        let found = as_host_path
            .or_else(|| shown(&layout.host_path(&guest)?))
            .or(is_own_folder.then(|| guest.clone()));
        found.ok_or_else(|| Error::InvalidWorkdir(workdir.to_owned()))
    }
}

/// Leaves the variables out, since their values may be secret.
impl fmt::Debug for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profile")
            .field("preset", &self.0.preset)
            .field("options", &self.0.options)
            .finish_non_exhaustive()
    }
}
