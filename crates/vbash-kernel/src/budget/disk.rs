//! By how much a call has grown the host's files.

use sandbox_core::Resource;

use super::shield::is_shielded;
use super::{METER, stop};
use crate::Result;

/// Counts bytes that the host's disk now holds, and ends the call once they are
/// too many. What a write takes is known only afterwards.
pub(crate) fn charge_disk(bytes: u64) -> Result<()> {
    let left = METER.with(|meter| {
        let left = meter.disk_left.get().saturating_sub_unsigned(bytes);
        meter.disk_left.set(left);
        left
    });
    if left < 0 && bytes > 0 {
        let stopped = stop(Resource::Disk);
        if !is_shielded() {
            return Err(stopped);
        }
    }
    Ok(())
}

/// Counts bytes that the host's disk no longer holds, whoever wrote them.
pub(crate) fn release_disk(bytes: u64) {
    METER.with(|meter| {
        let left = meter.disk_left.get().saturating_add_unsigned(bytes);
        meter.disk_left.set(left);
    });
}
