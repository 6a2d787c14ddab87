//! Keeps what is unpacked inside its target folder, whatever the archive or an earlier one has planted there.

use vbash_toolkit::framework::prelude::*;

/// Checks paths that are relative to the working folder, which is the target.
#[derive(Default)]
pub(super) struct Confinement {
    /// The latest folder that was found to be there, and inside.
    known_good: Option<Vec<u8>>,
}

impl Confinement {
    /// Fails if the folder that holds `name` lies outside. The caller must not follow a link at `name` itself.
    pub(super) fn check(&mut self, cx: &Context, name: &[u8]) -> Result<()> {
        let parent = path::dir_name(name);
        if climbs(name) || name.starts_with(b"/") {
            return Err(outside());
        }
        if self.known_good.as_deref() == Some(parent) {
            return Ok(());
        }
        let mut folder = parent;
        let real = loop {
            match cx.canonicalize(folder) {
                Err(Error::Os(Errno::NotFound)) if folder != b"." => {
                    folder = path::dir_name(folder)
                }
                other => break other?,
            }
        };
        let target = cx.cwd();
        if *target != *b"/" && !matches!(real.strip_prefix(&*target), Some([] | [b'/', ..])) {
            return Err(outside());
        }
        self.known_good = (folder == parent).then(|| parent.into());
        Ok(())
    }

    /// To be called after making a symbolic link or changing folder, since paths may then lead elsewhere.
    pub(super) fn forget(&mut self) {
        self.known_good = None;
    }
}

/// Whether `..` is a part of `name`.
pub(super) fn climbs(name: &[u8]) -> bool {
    path::components(name).any(|part| part == b"..")
}

fn outside() -> Error {
    Error::new("It lies outside the target folder")
}

/// Calls `create`, and again after making the missing folders above `name`.
pub(super) fn with_parents<T>(
    cx: &Context,
    name: &[u8],
    create: impl Fn() -> Result<T>,
) -> Result<T> {
    match create() {
        Err(Error::Os(Errno::NotFound)) => cx
            .create_dir_all(path::dir_name(name), 0o777)
            .and_then(|()| create()),
        other => other,
    }
}
