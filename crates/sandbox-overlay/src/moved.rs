//! Following a host folder that was moved or renamed.

use std::path::Path;

use sandbox_core::Result;

use crate::Layer;
use crate::baseline::{Baseline, Version};
use crate::side::{Effort, Shape, Side};
use crate::stamp::Identity;

impl Layer {
    pub(crate) fn is_detached(&self) -> bool {
        matches!(self.host().try_exists(), Ok(false))
    }

    /// Whether its folder is gone, and `host` is that very folder, or a copy of it.
    pub(crate) fn has_moved_to(&self, host: &Path) -> bool {
        if !self.is_detached() {
            return false;
        }
        let (Ok(baseline), Ok(identity)) = (self.baseline(), Identity::at(host)) else {
            return false;
        };
        let is_same = identity.born.is_some() && baseline.root() == Some(identity);
        is_same || has_same_files(&baseline, host)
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
