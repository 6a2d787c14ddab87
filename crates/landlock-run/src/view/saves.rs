//! Saving a granted single file by a rename, where there are no mounts.
//!
//! A link shows such a file in the private home. The rename replaces that link, and so never
//! reaches the host's file.

use std::fs::File;
use std::io;
use std::path::Path;

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use sandbox_core::Policy;
use sandbox_process::{Warn, home};

use super::View;

impl View {
    /// Writes what has replaced a link into the granted file, and puts the link back.
    pub(crate) fn keep_saves(&self, policy: &Policy, warn: &Warn) {
        for name in &self.linked {
            let Some(host) = home::folder().map(|home| home.join(name)) else {
                continue;
            };
            if !policy.paths.allow_write.contains(&host) || !host.is_file() {
                continue;
            }
            if let Err(error) = keep_save(&self.private_home, name, &host) {
                warn(&format!(
                    "cannot save {}: {error}; its new content is in {}",
                    host.display(),
                    self.private_home.join(name).display()
                ));
            }
        }
    }
}

fn keep_save(private_home: &Path, name: &Path, host: &Path) -> io::Result<()> {
    // Commands can write there, so no link of theirs is followed out of it.
    let folder = Dir::open_ambient_dir(private_home, ambient_authority())?;
    if !folder.symlink_metadata(name).is_ok_and(|it| it.is_file()) {
        return Ok(());
    }
    let mut source = folder.open(name)?;
    let mut target = File::options().write(true).open(host)?;
    let length = io::copy(&mut source, &mut target)?;
    target.set_len(length)?;
    folder.remove_file(name)?;
    folder.symlink_contents(host, name)
}
