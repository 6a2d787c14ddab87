//! The quickest ways to ask a host directory about many names.

use super::HostDir;
use super::name::Handle;
use crate::Metadata;

impl HostDir {
    /// Itself, for a look that is soon over. Where an overlay has no changes, that is the host's folder.
    pub(in crate::fs) fn for_reading(mut self) -> Self {
        if let Handle::Overlay(merged) = &self.handle
            && let Some(lower) = merged.untouched_lower()
        {
            self.handle = Handle::ReadOnly(lower.clone());
        }
        self
    }

    /// The attributes of the entry `name`, if it is a regular file. Its time of birth may be missing.
    pub(in crate::fs) fn describe_file(&self, name: &[u8]) -> Option<Metadata> {
        #[cfg(target_os = "linux")]
        match &self.handle {
            Handle::ReadOnly(dir) | Handle::Writable(dir) => return describe_file(dir, name),
            Handle::Mounted(mounted) => return describe_file(&mounted.dir, name),
            Handle::Overlay(_) => {}
        }
        let found = self.name(name).ok()?.metadata().ok()??;
        found.is_file().then_some(found)
    }
}

/// Unlike cap-std's, it allocates nothing.
#[cfg(target_os = "linux")]
#[allow(clippy::unnecessary_cast, reason = "the types depend on the processor")]
fn describe_file(dir: &cap_std::fs::Dir, name: &[u8]) -> Option<Metadata> {
    use jiff::Timestamp;
    use rustix::fs::{AtFlags, FileType, statat};

    use crate::Kind;
    use crate::fs::tree::MEMORY_DEVICE;

    let found = statat(dir, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
    if FileType::from_raw_mode(found.st_mode) != FileType::RegularFile {
        return None;
    }
    Some(Metadata {
        mode: found.st_mode & 0o7777,
        size: found.st_size as u64,
        blocks: found.st_blocks as u64,
        links: found.st_nlink as u64,
        device: (found.st_dev as u64).wrapping_add(MEMORY_DEVICE + 1),
        inode: found.st_ino as u64,
        accessed: Timestamp::new(found.st_atime as i64, found.st_atime_nsec as i32).ok()?,
        modified: Timestamp::new(found.st_mtime as i64, found.st_mtime_nsec as i32).ok()?,
        changed: Timestamp::new(found.st_ctime as i64, found.st_ctime_nsec as i32).ok()?,
        ..Metadata::of_stream(Kind::File)
    })
}
