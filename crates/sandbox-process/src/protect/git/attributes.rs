//! Gives the masks their filter in `info/attributes`, which wins over a project's own attributes.
//! Another filter, such as git-crypt's, would store what the mask shows.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::time::UNIX_EPOCH;

use cap_std::fs::{Dir, OpenOptions};
use sandbox_guard::LARGEST_INSPECTED;

pub(super) const FILE: &str = "info/attributes";

/// The file that a mount needs to lie on. If it was made for that, dropping this removes it.
pub(super) struct MountPoint {
    git_folder: Dir,
    /// Each call holds a shared lock, since to remove the file would lift the others' mounts.
    file: File,
    /// What the repository has in it.
    pub(super) rules: Vec<u8>,
}

impl MountPoint {
    pub(super) fn open(git_folder: Dir) -> io::Result<Self> {
        git_folder.create_dir_all("info")?;
        let mut options = OpenOptions::new();
        options.write(true).create_new(true);
        if let Ok(new) = git_folder.open_with(FILE, &options) {
            // By this, whichever call ends last knows that it is not the user's.
            new.into_std().set_modified(UNIX_EPOCH)?;
        }
        if !git_folder.symlink_metadata(FILE)?.is_file() {
            return Err(ErrorKind::InvalidInput.into());
        }
        let file = git_folder.open(FILE)?.into_std();
        file.try_lock_shared()?;
        let mut rules = Vec::new();
        (&file).take(LARGEST_INSPECTED).read_to_end(&mut rules)?;
        Ok(Self {
            git_folder,
            file,
            rules,
        })
    }
}

impl Drop for MountPoint {
    fn drop(&mut self) {
        let is_ours = self.file.metadata().is_ok_and(|found| {
            found.len() == 0 && found.modified().is_ok_and(|time| time == UNIX_EPOCH)
        });
        let is_in_place = rustix::fs::fstat(&self.file).is_ok_and(|found| found.st_nlink > 0);
        if is_ours && is_in_place && self.file.try_lock().is_ok() {
            // An empty one that stays means nothing to git.
            let _ = self.git_folder.remove_file(FILE);
        }
    }
}
