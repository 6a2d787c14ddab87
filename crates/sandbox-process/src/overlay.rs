//! Overlays. Each is mounted on its own host folder, in a namespace of the sandbox's, before anything else is. So
//! every later mount of a path within it, such as a read-only `.git`, shows the overlay too.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::mount::{MsFlags, mount};
use nix::sched::CloneFlags;
use nix::unistd::chdir;
use sandbox_core::{Access, Error, Result};
use sandbox_guard::Guards;
use sandbox_overlay::{Layer, Store};

use crate::process::{Confine, Failure, Identity, Step, c_path};
use crate::{Context, Layout, Options, Reason};

/// The overlays of one sandbox.
pub struct Overlays {
    store: Option<Store>,
    layers: Vec<Layer>,
    guards: Guards,
}

impl Overlays {
    /// Opens those that a resolved policy asks for.
    pub fn new(guards: &Guards, options: &Options) -> Result<Self> {
        let policy = guards.policy();
        let workspace = policy
            .workspace
            .iter()
            .map(|workspace| (&workspace.path, workspace.access));
        let mut grants: Vec<_> = workspace
            .chain(
                policy
                    .mounts
                    .iter()
                    .map(|mount| (&mount.host, mount.access)),
            )
            .collect();
        grants.dedup();
        let covered = || {
            grants
                .iter()
                .filter(|(_, access)| *access == Access::Overlay)
                .map(|(host, _)| *host)
        };
        for (host, access) in grants
            .iter()
            .filter(|(_, access)| *access != Access::ReadOnly)
        {
            if let Some(outer) = covered().find(|&outer| {
                host.starts_with(outer) && (outer, Access::Overlay) != (*host, *access)
            }) {
                let (host, outer) = (host.display(), outer.display());
                return Err(Error::InvalidPolicy(format!(
                    "{host} lies in the overlay on {outer}, so it can only be mounted `ro`"
                )));
            }
        }
        let store = covered()
            .next()
            .map(|_| Store::new(options.changes_dir.as_deref()))
            .transpose()?;
        let layers: Vec<Layer> = store
            .iter()
            .flat_map(|store| covered().map(|host| store.layer(host)))
            .collect::<Result<_>>()?;
        for layer in &layers {
            layer.check_mountable()?;
            layer.note_guards(guards)?;
        }
        Ok(Self {
            store,
            layers,
            guards: guards.clone(),
        })
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.layers.is_empty()
    }

    /// Where their changes are kept.
    pub fn folder(&self) -> Option<&Path> {
        self.store.as_ref().map(Store::path)
    }

    /// The folders that take what is written to them.
    pub(crate) fn upper_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.layers.iter().map(Layer::upper)
    }

    /// Whether what is written to this host path goes to an overlay.
    pub fn covers(&self, host: &Path) -> bool {
        self.layers
            .iter()
            .any(|layer| host.starts_with(layer.host()))
    }

    /// Runs something that may change them.
    pub(crate) fn during<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        match &self.store {
            Some(store) => store.during_mount(&self.layers, &self.guards, call),
            None => call(),
        }
    }

    /// Call it once they are mounted, and before the command is released.
    pub(crate) fn hold_reserves(&self) {
        self.layers.iter().for_each(Layer::hold_reserve);
    }

    /// Drops the protection of files that an overlay has deleted or replaced. Mounting there would bring them back.
    pub fn forget_hidden(&self, layout: &mut Layout) -> Result<()> {
        let mut hidden = Vec::new();
        for (guest, entry) in layout.entries().filter(|_| !self.is_empty()) {
            let Some(host) = layout.host_path_beneath(guest) else {
                continue;
            };
            for layer in &self.layers {
                if layer.hides(&host).context(host.display())? {
                    if entry.reason == Reason::Mount {
                        return Err(Error::Setup(format!(
                            "cannot mount {}: the overlay has removed it",
                            guest.display()
                        )));
                    }
                    hidden.push(guest.to_owned());
                }
            }
        }
        hidden.iter().for_each(|guest| layout.remove(guest));
        Ok(())
    }

    /// What a new process needs to mount them.
    pub fn plan(&self) -> Result<OverlayMounts> {
        let plan = |layer: &Layer| {
            let lower = layer.host().as_os_str().as_bytes().iter();
            let escaped = lower.flat_map(|byte| {
                br"\,:"
                    .contains(byte)
                    .then_some(b'\\')
                    .into_iter()
                    .chain([*byte])
            });
            let options: Vec<u8> = b"userxattr,upperdir=upper,workdir=work,lowerdir="
                .iter()
                .copied()
                .chain(escaped)
                .collect();
            Ok(Planned {
                layer: c_path(layer.upper().with_file_name(""))?,
                host: c_path(layer.host())?,
                options: c_path(std::ffi::OsStr::from_bytes(&options))?,
                label: format!(
                    "mounting an overlay on {}, which must hold no other mount",
                    layer.host().display()
                ),
            })
        };
        Ok(OverlayMounts {
            identity: Identity::current(),
            mounts: self.layers.iter().map(plan).collect::<Result<_>>()?,
        })
    }
}

struct Planned {
    layer: CString,
    host: CString,
    options: CString,
    label: String,
}

/// The first steps in a new user and mount namespace: it maps the user, and mounts the overlays.
pub struct OverlayMounts {
    identity: Identity,
    mounts: Vec<Planned>,
}

impl OverlayMounts {
    /// The namespaces that it needs.
    pub const NAMESPACES: CloneFlags = CloneFlags::CLONE_NEWUSER.union(CloneFlags::CLONE_NEWNS);
}

// SAFETY: every step is a system call on data that `plan` prepared.
unsafe impl Confine for OverlayMounts {
    fn confine(&self) -> Result<(), Failure<'_>> {
        self.identity.map().step("mapping the user")?;
        let (kind, flags) = (Some(c"overlay"), MsFlags::MS_NOSUID | MsFlags::MS_NODEV);
        self.mounts.iter().try_for_each(
            |Planned {
                 layer,
                 host,
                 options,
                 label,
             }| {
                chdir(&**layer)
                    .and_then(|()| mount(kind, &**host, kind, flags, Some(&**options)))
                    .step(label)
            },
        )
    }
}
