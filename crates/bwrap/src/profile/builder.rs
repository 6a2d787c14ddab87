//! The settings of a profile, before they are checked.

use std::ffi::OsString;
use std::path::PathBuf;

use super::Preset;

/// What is behind `/tmp`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TmpBacking {
    /// Memory. Each command starts with an empty one.
    Tmpfs,
    /// This host folder.
    BindHost(PathBuf),
}

/// A host path, and where commands see it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bind {
    pub(super) source: PathBuf,
    pub(super) destination: PathBuf,
}

impl Bind {
    /// Shows `source` at the absolute path `destination`.
    pub fn new(source: impl Into<PathBuf>, destination: impl Into<PathBuf>) -> Self {
        Self {
            source: source.into(),
            destination: destination.into(),
        }
    }
}

/// A symbolic link that exists only in the sandbox.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symlink {
    pub(super) target: PathBuf,
    pub(super) link: PathBuf,
}

impl Symlink {
    /// A link to `target`, at the absolute path `link`. The order is that of `ln -s`.
    pub fn new(target: impl Into<PathBuf>, link: impl Into<PathBuf>) -> Self {
        Self {
            target: target.into(),
            link: link.into(),
        }
    }
}

/// Makes a [`Profile`](crate::Profile) from a preset. A setter that takes a list replaces the earlier list, and
/// leaves the preset's system folders alone.
///
/// ```
/// use bwrap::{Bind, Builder, Preset, TmpBacking};
/// # let [workspace, home, cache, data] = [(); 4].map(|()| tempfile::tempdir().unwrap());
/// # let [workspace, home, cache, data] = [&workspace, &home, &cache, &data].map(|folder| folder.path());
///
/// let profile = Builder::public_bot(workspace, home, cache, Some(TmpBacking::Tmpfs))
///     .with_read_only_mounts([Bind::new(data, "/data")])
///     .with_env([("TZ", "UTC")])
///     .build()?;
/// assert_eq!(profile.preset(), Preset::PublicBot);
/// # Ok::<(), bwrap::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Builder {
    pub(super) preset: Preset,
    pub(super) workspace: PathBuf,
    /// Without one, it shows at its own canonical path.
    pub(super) workspace_destination: Option<PathBuf>,
    pub(super) workspace_writable: bool,
    pub(super) home: Bind,
    pub(super) cache: Bind,
    pub(super) tmp: Option<TmpBacking>,
    pub(super) read_only_mounts: Vec<Bind>,
    pub(super) writable_mounts: Vec<Bind>,
    pub(super) tmpfs_overlays: Vec<PathBuf>,
    pub(super) file_overlays: Vec<Bind>,
    pub(super) symlinks: Vec<Symlink>,
    pub(super) credential_files: Vec<Bind>,
    pub(super) network: bool,
    pub(super) host_env: bool,
    pub(super) env: Vec<(OsString, OsString)>,
}

impl Builder {
    /// A sandbox for untrusted input.
    ///
    /// It has no network and a cleared environment. The three folders, which must exist, are writable at `/workspace`,
    /// `/home/sandbox` and `/cache`. The system's programs and a minimal `/etc` are read-only, and nothing else of the
    /// host shows. Without `tmp`, `/tmp` is in memory.
    pub fn public_bot(
        workspace: impl Into<PathBuf>,
        synthetic_home: impl Into<PathBuf>,
        cache_root: impl Into<PathBuf>,
        tmp: Option<TmpBacking>,
    ) -> Self {
        Self {
            preset: Preset::PublicBot,
            workspace: workspace.into(),
            workspace_destination: Some("/workspace".into()),
            workspace_writable: true,
            home: Bind::new(synthetic_home, "/home/sandbox"),
            cache: Bind::new(cache_root, "/cache"),
            tmp,
            read_only_mounts: Vec::new(),
            writable_mounts: Vec::new(),
            tmpfs_overlays: Vec::new(),
            file_overlays: Vec::new(),
            symlinks: Vec::new(),
            credential_files: Vec::new(),
            network: false,
            host_env: false,
            env: Vec::new(),
        }
    }

    /// A sandbox for trusted jobs only: **the network is on, so a command can send out whatever it can read.**
    ///
    /// The host's root is read-only, with homes, `/run`, service sockets and `/etc/shadow` hidden. The workspace is
    /// writable at its own path, the home at `/home/sandbox`, and `cache_root`, which holds the XDG cache and state,
    /// at `/cache`. Without `tmp`, `/tmp` is the folder `tmp` in `cache_root`.
    pub fn trusted_maintenance(
        workspace: impl Into<PathBuf>,
        synthetic_home: impl Into<PathBuf>,
        cache_root: impl Into<PathBuf>,
        tmp: Option<TmpBacking>,
    ) -> Self {
        Self {
            preset: Preset::TrustedMaintenance,
            workspace_destination: None,
            network: true,
            host_env: true,
            ..Self::public_bot(workspace, synthetic_home, cache_root, tmp)
        }
    }

    /// Sets where commands see the workspace.
    pub fn with_workspace_destination(self, destination: impl Into<PathBuf>) -> Self {
        Self {
            workspace_destination: Some(destination.into()),
            ..self
        }
    }

    /// Sets whether commands may change the workspace.
    pub fn with_writable_workspace(self, workspace_writable: bool) -> Self {
        Self {
            workspace_writable,
            ..self
        }
    }

    /// Sets where commands see the synthetic home.
    pub fn with_home_destination(mut self, destination: impl Into<PathBuf>) -> Self {
        self.home.destination = destination.into();
        self
    }

    /// Sets where commands see the cache root.
    pub fn with_cache_destination(mut self, destination: impl Into<PathBuf>) -> Self {
        self.cache.destination = destination.into();
        self
    }

    /// Sets what is behind `/tmp`.
    pub fn with_tmp_backing(self, tmp: TmpBacking) -> Self {
        Self {
            tmp: Some(tmp),
            ..self
        }
    }

    /// Sets the other host paths that commands may read.
    pub fn with_read_only_mounts(self, mounts: impl IntoIterator<Item = Bind>) -> Self {
        Self {
            read_only_mounts: mounts.into_iter().collect(),
            ..self
        }
    }

    /// Sets the other host paths that commands may change.
    pub fn with_writable_mounts(self, mounts: impl IntoIterator<Item = Bind>) -> Self {
        Self {
            writable_mounts: mounts.into_iter().collect(),
            ..self
        }
    }

    /// Sets the sandbox's folders that are covered by an empty, writable one in memory.
    pub fn with_tmpfs_overlays(
        self,
        folders: impl IntoIterator<Item = impl Into<PathBuf>>,
    ) -> Self {
        Self {
            tmpfs_overlays: folders.into_iter().map(Into::into).collect(),
            ..self
        }
    }

    /// Sets the host files that show, read-only, in place of the sandbox's.
    pub fn with_file_overlays(self, files: impl IntoIterator<Item = Bind>) -> Self {
        Self {
            file_overlays: files.into_iter().collect(),
            ..self
        }
    }

    /// Sets the symbolic links.
    pub fn with_symlinks(self, symlinks: impl IntoIterator<Item = Symlink>) -> Self {
        Self {
            symlinks: symlinks.into_iter().collect(),
            ..self
        }
    }

    /// Sets the credentials that commands may read. Each is a regular file, shown within the home, the workspace or the
    /// cache. Where the destination does not exist, an empty file stays behind in that folder.
    pub fn with_credential_files(self, files: impl IntoIterator<Item = Bind>) -> Self {
        Self {
            credential_files: files.into_iter().collect(),
            ..self
        }
    }

    /// Sets whether commands have the host's network, its loopback included.
    pub fn with_network(self, network: bool) -> Self {
        Self { network, ..self }
    }

    /// Sets whether commands get the host's variables, less those that look secret.
    pub fn with_host_env(self, host_env: bool) -> Self {
        Self { host_env, ..self }
    }

    /// Sets the variables that win over the preset's and the host's. No value ever appears on a command line.
    pub fn with_env(
        self,
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        Self {
            env: variables
                .into_iter()
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            ..self
        }
    }
}
