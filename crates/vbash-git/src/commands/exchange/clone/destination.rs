//! Where a clone goes.

use crate::prelude::*;

/// The folder of a clone. Unless it is kept, all that the clone made is removed again, even after a
/// limit has stopped the command.
pub struct Destination<'a> {
    cx: &'a Context<'a>,
    top: &'a [u8],
    /// The folders that did not exist, deepest first.
    new_folders: Vec<&'a [u8]>,
    is_kept: bool,
}

impl<'a> Destination<'a> {
    pub fn claim(cx: &'a Context<'a>, top: &'a [u8], typed: &[u8]) -> Result<Self> {
        let mut new_folders = Vec::new();
        let mut folder = top;
        while cx.lstat(folder).or_absent()?.is_none() {
            // Once the folder above exists, such a name leads to one that is not the clone's.
            if path::base_name(folder) == b".." {
                return Err(fatal!(
                    "could not create '{}': '..' follows a missing folder",
                    typed.as_bstr()
                ));
            }
            new_folders.push(folder);
            folder = path::dir_name(folder);
        }
        if new_folders.is_empty() && !cx.read_dir(top).is_ok_and(|entries| entries.is_empty()) {
            return Err(fatal!(
                "destination path '{}' already exists and is not an empty directory.",
                typed.as_bstr()
            ));
        }
        Ok(Self {
            cx,
            top,
            new_folders,
            is_kept: false,
        })
    }

    pub fn keep(mut self) {
        self.is_kept = true;
    }

    fn remove(&self) -> Result<()> {
        for entry in self
            .cx
            .read_dir(self.top)
            .or_absent()?
            .unwrap_or_default()
            .iter()
        {
            self.cx.remove_all(&path::join(self.top, &entry.name))?;
        }
        for folder in &self.new_folders {
            self.cx.remove_dir(folder).optional()?;
        }
        Ok(())
    }
}

impl Drop for Destination<'_> {
    fn drop(&mut self) {
        if !self.is_kept {
            // The failure that led here is the one to report.
            vbash_kernel::without_stopping(|| self.remove()).ok();
        }
    }
}
