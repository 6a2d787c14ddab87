//! How an upper folder says that something of the host's is gone.
//!
//! A *whiteout* stands in the place of a deleted name. An *opaque* folder hides the host's folder of the same name.
//! Only Linux's overlayfs makes the second kind: our own code hides each name with a whiteout instead.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, DirBuilder, Metadata};

pub use self::platform::is_opaque;
use crate::side::{Shape, set_mode};

/// Where overlayfs's kind of whiteout cannot be made, it is a file with this content. Only the
/// virtual backend works in such a folder.
const PLAIN_WHITEOUT: &[u8] = b"sandbox whiteout 6f0c1d9e-52b7-4a38-9c41-e7d3a8b5f260\n";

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
    mark_as_twin(upper);
    platform::clear_opaque(upper)
}

/// Creates the upper twin of the host's folder `name`, with its permissions.
pub fn mirror_folder(upper: &Dir, lower: &Dir, name: &OsStr) -> io::Result<Dir> {
    let permissions = lower.symlink_metadata(name)?.permissions();
    // It has them from the start, or a kill would leave a change of mode that nobody made.
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    cap_std::fs::DirBuilderExt::mode(
        &mut builder,
        cap_std::fs::PermissionsExt::mode(&permissions),
    );
    with_write_access(upper, || upper.create_dir_with(name, &builder))?;
    upper.set_permissions(name, permissions)?;
    let twin = upper.open_dir_nofollow(name)?;
    mark_as_twin(&twin);
    Ok(twin)
}

/// Runs `step` again with the right to write in an upper folder, if it lacks that. A copy of what a
/// read-only folder holds adds no name to what commands see.
pub fn with_write_access(upper: &Dir, step: impl Fn() -> io::Result<()>) -> io::Result<()> {
    match step() {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {}
        done => return done,
    }
    let itself = OsStr::new(".");
    let mode = Shape::of(&upper.dir_metadata()?).mode;
    set_mode(upper, itself, mode | 0o700)?;
    let done = step();
    set_mode(upper, itself, mode)?;
    done
}

fn mark_as_twin(upper: &Dir) {
    // Only overlayfs needs it, and that is not mounted where the attribute cannot be set.
    platform::mark_as_twin(upper).ok();
}

/// Creates a symbolic link, whatever it points to.
pub fn create_link(dir: &Dir, name: &OsStr, target: &std::path::Path) -> io::Result<()> {
    #[cfg(not(windows))]
    return dir.symlink_contents(target, name);
    #[cfg(windows)]
    return DirExt::symlink(dir, target, name);
}

/// Whether the entry `name`, which `metadata` describes, is a whiteout.
pub fn is_whiteout(dir: &Dir, name: &OsStr, metadata: &Metadata) -> bool {
    if !metadata.is_file() {
        return platform::is_whiteout(metadata);
    }
    metadata.len() == PLAIN_WHITEOUT.len() as u64
        && dir.read(name).is_ok_and(|text| text == PLAIN_WHITEOUT)
}

/// Puts a whiteout at `name`, which must be free.
pub fn create_whiteout(dir: &Dir, name: &OsStr) -> io::Result<()> {
    let refusals = [ErrorKind::PermissionDenied, ErrorKind::Unsupported];
    match platform::create_whiteout(dir, name) {
        Err(error) if refusals.contains(&error.kind()) => dir.write(name, PLAIN_WHITEOUT),
        created => created,
    }
}

#[cfg(target_os = "linux")]
pub(crate) mod platform {
    use cap_std::fs::{FileTypeExt, MetadataExt};
    use rustix::fs::{FileType, Mode, XattrFlags, fgetxattr, fremovexattr, fsetxattr, mknodat};

    use super::*;

    const OPAQUE: &str = "user.overlay.opaque";
    const ORIGIN: &str = "user.overlay.origin";

    pub fn is_whiteout(metadata: &Metadata) -> bool {
        metadata.file_type().is_char_device() && metadata.rdev() == 0
    }

    pub fn create_whiteout(dir: &Dir, name: &OsStr) -> io::Result<()> {
        mknodat(dir, name, FileType::CharacterDevice, Mode::empty(), 0)?;
        Ok(())
    }

    /// Whether an upper folder hides its lower twin.
    pub fn is_opaque(dir: &Dir) -> bool {
        let mut value = [0];
        // The handle may be of the kind that gives no access to attributes.
        dir.open(".")
            .is_ok_and(|dir| fgetxattr(dir, OPAQUE, &mut value).is_ok())
            && value == *b"y"
    }

    pub fn clear_opaque(dir: &Dir) -> io::Result<()> {
        if is_opaque(dir) {
            fremovexattr(dir.open(".")?, OPAQUE)?;
        }
        Ok(())
    }

    /// Without this mark, overlayfs lists a folder's whiteouts once its lower twin is gone.
    pub fn mark_as_twin(dir: &Dir) -> io::Result<()> {
        fsetxattr(dir.open(".")?, ORIGIN, b"", XattrFlags::empty())?;
        Ok(())
    }
}

/// Elsewhere no kernel reads the folder.
#[cfg(not(target_os = "linux"))]
mod platform {
    use super::*;

    pub fn is_whiteout(_metadata: &Metadata) -> bool {
        false
    }

    pub fn create_whiteout(_dir: &Dir, _name: &OsStr) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    /// Whether an upper folder hides its lower twin.
    pub fn is_opaque(_dir: &Dir) -> bool {
        false
    }

    pub fn clear_opaque(_dir: &Dir) -> io::Result<()> {
        Ok(())
    }

    pub fn mark_as_twin(_dir: &Dir) -> io::Result<()> {
        Ok(())
    }
}
