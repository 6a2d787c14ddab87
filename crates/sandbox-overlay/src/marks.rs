//! How an upper folder says that something of the host's is gone.
//!
//! A *whiteout* stands in the place of a deleted name. An *opaque* folder hides the host's folder of the same name.
//! Only Linux's overlayfs makes the second kind: our own code hides each name with a whiteout instead.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, Metadata};

pub use self::platform::{create_whiteout, is_opaque, is_whiteout};

/// Describes `name` itself, if it exists.
pub fn look_up(dir: &Dir, name: &OsStr) -> io::Result<Option<Metadata>> {
    match dir.symlink_metadata(name) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

/// Opens `name` if it is a folder, and not a link to one.
pub fn subfolder(dir: &Dir, name: &OsStr) -> io::Result<Option<Dir>> {
    look_up(dir, name)?
        .filter(Metadata::is_dir)
        .map(|_| dir.open_dir_nofollow(name))
        .transpose()
}

/// Makes `upper` show nothing of `lower`, at any depth, by whiteouts alone.
pub fn hide_lower(upper: &Dir, lower: &Dir) -> io::Result<()> {
    for entry in lower.entries()? {
        let name = entry?.file_name();
        if look_up(upper, &name)?.is_none() {
            create_whiteout(upper, &name)?;
        } else if let Some((upper, lower)) = subfolder(upper, &name)?.zip(subfolder(lower, &name)?)
        {
            hide_lower(&upper, &lower)?;
        }
    }
    platform::clear_opaque(upper)
}

/// Creates the upper twin of the host's folder `name`, with its permissions.
pub fn mirror_folder(upper: &Dir, lower: &Dir, name: &OsStr) -> io::Result<Dir> {
    upper.create_dir(name)?;
    upper.set_permissions(name, lower.symlink_metadata(name)?.permissions())?;
    upper.open_dir_nofollow(name)
}

/// Creates a symbolic link, whatever it points to.
pub fn create_link(dir: &Dir, name: &OsStr, target: &std::path::Path) -> io::Result<()> {
    #[cfg(not(windows))]
    return dir.symlink_contents(target, name);
    #[cfg(windows)]
    return DirExt::symlink(dir, target, name);
}

#[cfg(target_os = "linux")]
mod platform {
    use cap_std::fs::{FileTypeExt, MetadataExt};
    use rustix::fs::{FileType, Mode, fgetxattr, fremovexattr, mknodat};

    use super::*;

    const OPAQUE: &str = "user.overlay.opaque";

    /// Whether the entry `name`, which `metadata` describes, is a whiteout.
    pub fn is_whiteout(_dir: &Dir, _name: &OsStr, metadata: &Metadata) -> bool {
        metadata.file_type().is_char_device() && metadata.rdev() == 0
    }

    /// Puts a whiteout at `name`, which must be free.
    pub fn create_whiteout(dir: &Dir, name: &OsStr) -> io::Result<()> {
        Ok(mknodat(
            dir,
            name,
            FileType::CharacterDevice,
            Mode::empty(),
            0,
        )?)
    }

    /// Whether an upper folder hides its lower twin.
    pub fn is_opaque(dir: &Dir) -> bool {
        let mut value = [0];
        // The handle may be of the kind that gives no access to attributes.
        dir.open(".")
            .is_ok_and(|dir| fgetxattr(dir, OPAQUE, &mut value).is_ok())
            && value == *b"y"
    }

    pub(super) fn clear_opaque(dir: &Dir) -> io::Result<()> {
        if is_opaque(dir) {
            Ok(fremovexattr(dir.open(".")?, OPAQUE)?)
        } else {
            Ok(())
        }
    }
}

/// Elsewhere no kernel reads the folder, and nobody may make a device, so a whiteout is a file with this content.
#[cfg(not(target_os = "linux"))]
mod platform {
    use super::*;

    const WHITEOUT: &[u8] = b"sandbox whiteout 6f0c1d9e-52b7-4a38-9c41-e7d3a8b5f260\n";

    /// Whether the entry `name`, which `metadata` describes, is a whiteout.
    pub fn is_whiteout(dir: &Dir, name: &OsStr, metadata: &Metadata) -> bool {
        metadata.is_file()
            && metadata.len() == WHITEOUT.len() as u64
            && dir.read(name).is_ok_and(|text| text == WHITEOUT)
    }

    /// Puts a whiteout at `name`, which must be free.
    pub fn create_whiteout(dir: &Dir, name: &OsStr) -> io::Result<()> {
        dir.write(name, WHITEOUT)
    }

    /// Whether an upper folder hides its lower twin.
    pub fn is_opaque(_dir: &Dir) -> bool {
        false
    }

    pub(super) fn clear_opaque(_dir: &Dir) -> io::Result<()> {
        Ok(())
    }
}
