//! The filesystems whose counts and times this kernel keeps itself.

use rustix::fs::StatFs;

/// The numbers of ext4, XFS, Btrfs, tmpfs, F2FS, ZFS and bcachefs.
const LOCAL: [u32; 7] = [
    0xef53,
    0x5846_5342,
    0x9123_683e,
    0x0102_1994,
    0xf2f5_2010,
    0x2fc1_2fc1,
    0xca45_1a4e,
];

/// Any other may be a server's, an image, or one that keeps no change times.
pub(super) fn is_local(filesystem: &StatFs) -> bool {
    LOCAL.contains(&(filesystem.f_type as u32))
}
