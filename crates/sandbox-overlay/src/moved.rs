//! Following a host folder that was moved or renamed.

use std::path::Path;

use sandbox_core::{Error, Result};

use crate::baseline::{Baseline, Version};
use crate::side::{Effort, Shape, Side};
use crate::stamp::Identity;
use crate::store::failure;
use crate::{Layer, Store};

impl Store {
    /// Gives `folder` the changes of a folder that is gone.
    pub(crate) fn attach(&self, folder: &Path) -> Result<()> {
        let folder = folder.canonicalize().map_err(failure(folder))?;
        self.check_host(&folder)?;
        let mut layers = self.layers()?;
        let is_used = |layer: &Layer| layer.is_used().unwrap_or(true);
        let is_stranded = |layer: &Layer| layer.is_detached() && is_used(layer);
        let known = layers.iter().position(|layer| layer.has_moved_to(&folder));
        let moved = known.or_else(|| layers.iter().position(is_stranded));
        let moved = moved.ok_or_else(nothing_to_attach)?;

        if let Some(later) = layers.iter().position(|layer| layer.host() == folder) {
            if is_used(&layers[later]) {
                return Err(Error::InvalidRequest(format!(
                    "{} has changes of its own by now; apply or discard those first",
                    folder.display()
                )));
            }
            // It is empty, so the two can change places.
            let gone = layers[moved].host().to_owned();
            layers[later].set_host(&gone)?;
        }
        layers[moved].attach(&folder)
    }
}

pub(crate) fn nothing_to_attach() -> Error {
    Error::InvalidRequest("no overlaid folder is gone, so there is nothing to attach".into())
}

impl Layer {
    pub(crate) fn is_detached(&self) -> bool {
        matches!(self.host().try_exists(), Ok(false))
    }

    /// Whether its folder is gone, and `host` is that very folder.
    pub(crate) fn has_moved_to(&self, host: &Path) -> bool {
        let Some(identity) = Identity::at(host).ok().filter(|_| self.is_detached()) else {
            return false;
        };
        let known = self.baseline().ok().and_then(|baseline| baseline.root());
        identity.born.is_some() && known == Some(identity)
    }

    /// Whether its folder is gone, and `host` looks like a copy of it. Another clone does too, so
    /// this only counts where the user has given both the session and the folder.
    pub(crate) fn may_be_copied_to(&self, host: &Path) -> bool {
        self.is_detached()
            && self
                .baseline()
                .is_ok_and(|baseline| has_same_files(&baseline, host))
    }

    /// Makes it the overlay on `host`.
    pub(crate) fn attach(&mut self, host: &Path) -> Result<()> {
        self.move_guards(self.host(), host)?;
        self.set_host(host)
    }
}

/// Whether `host` has most of the files that commands changed, as they saw them.
fn has_same_files(baseline: &Baseline, host: &Path) -> bool {
    let Ok(side) = Side::open(host) else {
        return false;
    };
    let effort = Effort::brief();
    let mut same = 0;
    let mut different = 0;
    for (path, version) in baseline.versions() {
        let Version::Present {
            shape, id: Some(_), ..
        } = version
        else {
            continue;
        };
        if shape.size == 0 || !effort.allows(shape.size) {
            continue;
        }
        let found = side.look_up(&path).ok().flatten();
        let found = found.as_ref().map(Shape::of);
        match version.is_at(&side, &path, found, effort) {
            Ok(true) => same += 1,
            _ => different += 1,
        }
    }
    same > different
}
