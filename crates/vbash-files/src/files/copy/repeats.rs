//! Sources that one command meets twice: under the same name, or as hard links.

use std::collections::HashMap;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::names::is_same_name;
use vbash_toolkit::walk::Follow;

use super::overwrite::announce_removal;
use super::{Action, Copier, Job};

/// A path for each of some files.
#[derive(Default)]
pub(super) struct PathsByFile {
    paths: HashMap<(u64, u64), Vec<u8>>,
    lease: Lease,
}

impl PathsByFile {
    fn get(&self, file: &Metadata) -> Option<&[u8]> {
        let path = self.paths.get(&(file.device, file.inode))?;
        Some(path)
    }

    fn insert(&mut self, file: &Metadata, path: &[u8]) -> Result<()> {
        // Streams cannot be told apart.
        if file.device != 0 {
            self.lease.grow(path.len() + 96)?;
            self.paths.insert((file.device, file.inode), path.to_vec());
        }
        Ok(())
    }
}

impl Copier<'_> {
    /// Warns of a file that is an operand for the second time.
    pub(super) fn is_repeated_file(&mut self, job: &Job) -> Result<bool> {
        if !job.is_operand || job.found.is_dir() || self.backups.is_some() || !self.rules.is_cp() {
            return Ok(false);
        }
        if let Some(earlier) = self.operands.get(&job.found)
            && is_same_name(self.cx, earlier, &job.source)?
        {
            return self.warn_of_repeat("file", job).map(|()| true);
        }
        self.operands.insert(&job.found, &job.source)?;
        Ok(false)
    }

    /// The same for a directory. One that would get a second copy is an error, unless links lead there.
    pub(super) fn is_repeated_directory(&mut self, job: &Job) -> Result<bool> {
        let Some(earlier) = self.copies.get(&job.found) else {
            if job.is_operand {
                self.copies.insert(&job.found, &job.target)?;
            }
            return Ok(false);
        };
        if is_same_name(self.cx, earlier, &job.target)? {
            return self.warn_of_repeat("directory", job).map(|()| true);
        }
        if self.rules.follows(job.is_operand) {
            return Ok(false);
        }
        Err(Error::new(format_args!(
            "will not create hard link {} to directory {}",
            quote(&job.target),
            quote(earlier)
        )))
    }

    fn warn_of_repeat(&self, kind: &str, job: &Job) -> Result<()> {
        self.cx.warn(format_args!(
            "warning: source {kind} {} specified more than once",
            quote(&job.source)
        ))
    }

    /// Remembers the copy of a file that may be met again under another name.
    pub(super) fn note_copy(&mut self, job: &Job) -> Result<()> {
        let may_return = job.found.links > 1 || self.rules.follow != Some(Follow::Never);
        if may_return && self.rules.preserve.links && self.rules.action != Action::HardLink {
            self.copies.insert(&job.found, &job.target)?;
        }
        Ok(())
    }

    /// Tells whether the file had a copy, of which the destination is now one more name.
    pub(super) fn link_to_first_copy(&self, job: &Job, is_announced: bool) -> Result<bool> {
        let Some(first) = self.copies.get(&job.found) else {
            return Ok(false);
        };
        let replaces = self.cx.lstat(&job.target).optional()?.is_some();
        self.hard_link(first, first, &job.target, replaces)?;
        if replaces && !is_announced {
            announce_removal(self.cx, self.rules, &job.target)?;
        }
        Ok(true)
    }
}
