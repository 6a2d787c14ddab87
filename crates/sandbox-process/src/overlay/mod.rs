//! Overlays. Each is mounted on its own host folder, in a namespace of the sandbox's, before anything else is. So
//! every later mount of a path within it, such as a read-only `.git`, shows the overlay too.

mod holders;
mod mounted;
mod pinned;

use std::path::{Path, PathBuf};

use sandbox_core::{Access, Error, Result};
use sandbox_guard::Guards;
use sandbox_overlay::{Layer, Store};

pub use self::mounted::MountedOverlays;
pub(crate) use self::pinned::PinnedFolders;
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
        if let Some(store) = &store {
            for layer in &layers {
                layer.check_mountable()?;
                store.note_guards(layer, guards)?;
            }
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

    pub(crate) fn layers(&self) -> &[Layer] {
        &self.layers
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
            Some(store) => store.during(call),
            None => call(),
        }
    }

    /// Mounts them, if there are any. Call it within [`during`](Self::during).
    pub(crate) fn mount(&self) -> Result<Option<MountedOverlays>> {
        let mount = |store| MountedOverlays::mount(store, &self.layers, &self.guards);
        self.store.as_ref().map(mount).transpose()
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
}
