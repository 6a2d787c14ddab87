//! What a file has besides its content and mode: its owner and its extended attributes.

pub(super) use self::platform::{copy_own, inherit};

#[cfg(unix)]
mod platform {
    use std::fs::File;
    use std::io::{self, ErrorKind};
    use std::os::unix::fs::fchown;
    use std::path::Path;

    use cap_std::fs::MetadataExt;
    use xattr::FileExt;

    use crate::side::Side;

    /// A write clears these too: they vouch for the old content.
    const NOT_INHERITED: [&str; 3] = ["security.capability", "security.evm", "security.ima"];

    /// Gives `file` those of the host's file at `path`, which it takes the place of.
    pub fn inherit(host: &Side, path: &Path, file: &File) -> io::Result<()> {
        let old = host.look_up(path)?.ok_or(ErrorKind::NotFound)?;
        // Only root can give a file away. For others it becomes their own, as after `sed -i`.
        if fchown(file, Some(old.uid()), Some(old.gid())).is_err() {
            fchown(file, None, Some(old.gid())).ok();
        }
        match host.file(path) {
            Ok(old) => copy(&old, file, |name| !NOT_INHERITED.contains(&name)),
            // Its attributes cannot be read either.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Gives `file` those that a command set. One that grants a right is left out.
    pub fn copy_own(upper: &File, file: &File) -> io::Result<()> {
        let is_plain = |name: &str| name.starts_with("user.") && !name.starts_with("user.overlay.");
        match copy(upper, file, is_plain) {
            // The command would have been told the same on the host.
            Err(error) if error.kind() == ErrorKind::Unsupported => Ok(()),
            copied => copied,
        }
    }

    fn copy(from: &File, to: &File, is_wanted: impl Fn(&str) -> bool) -> io::Result<()> {
        let names = match from.list_xattr() {
            Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(()),
            names => names?,
        };
        for name in names.filter(|name| is_wanted(&name.to_string_lossy())) {
            let Some(value) = from.get_xattr(&name)? else {
                continue;
            };
            // A security label may be there already, and not be ours to set.
            if to.get_xattr(&name)?.as_ref() != Some(&value) {
                to.set_xattr(&name, &value).map_err(|error| {
                    let message = format!("cannot keep its attribute {}: {error}", name.display());
                    io::Error::new(error.kind(), message)
                })?;
            }
        }
        Ok(())
    }
}

#[cfg(not(unix))]
mod platform {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    use crate::side::Side;

    pub fn inherit(_host: &Side, _path: &Path, _file: &File) -> io::Result<()> {
        Ok(())
    }

    pub fn copy_own(_upper: &File, _file: &File) -> io::Result<()> {
        Ok(())
    }
}
