//! The filesystems whose counts and times this kernel keeps itself.

use rustix::fs::StatFs;

const BCACHEFS: u32 = 0xca45_1a4e;
const BTRFS: u32 = 0x9123_683e;
const EXT4: u32 = 0xef53;
const F2FS: u32 = 0xf2f5_2010;
const TMPFS: u32 = 0x0102_1994;
const XFS: u32 = 0x5846_5342;
const ZFS: u32 = 0x2fc1_2fc1;

/// Any other may be a server's, an image, or one that keeps no change times.
pub(super) fn is_local(filesystem: &StatFs) -> bool {
    let kind = filesystem.f_type as u32;
    matches!(kind, BCACHEFS | BTRFS | EXT4 | F2FS | TMPFS | XFS | ZFS)
}

/// Whether each new file shows at once in its number of free inodes. Others have no such number,
/// or estimate it from their free space.
pub(super) fn counts_inodes(filesystem: &StatFs) -> bool {
    let kind = filesystem.f_type as u32;
    matches!(kind, EXT4 | TMPFS | XFS) && filesystem.f_files != 0
}
