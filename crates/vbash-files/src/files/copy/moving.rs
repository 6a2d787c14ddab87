//! The copy that `mv` makes where it cannot rename. One that is stopped leaves the destination as it was.

use vbash_kernel::without_stopping;
use vbash_toolkit::framework::prelude::*;

use super::{Copier, Job, Vacancy};

impl Copier<'_> {
    /// Tells whether the copy is complete, so that the source may go.
    pub(crate) fn copy_for_move(&mut self, job: &Job, vacancy: &Vacancy) -> Result<bool> {
        if !job.found.is_dir() {
            return self.copy_entry(job, vacancy).map(|()| true);
        }
        // A rename would replace an empty directory, and no other.
        if vacancy.existing.is_some() {
            self.cx.remove_dir(&job.target).context(|| {
                format!(
                    "inter-device move failed: {} to {}; unable to remove target",
                    quote(&job.source),
                    quote(&job.target)
                )
            })?;
        }
        self.made = Some(Buffer::new());
        let copied = self.copy(&job.source, &job.target);
        let made = self.made.take().unwrap_or_default();
        if copied.is_err() {
            // There is nobody left to tell if this fails.
            without_stopping(|| self.undo(&made, job, vacancy)).ok();
        }
        copied
    }

    /// To be called before the job's target is made, since a stop may come right after that.
    pub(super) fn note_made(&mut self, job: &Job) -> Result<()> {
        let Some(made) = &mut self.made else {
            return Ok(());
        };
        made.hold(Lease::new(job.target.len())?);
        made.push((job.target.clone(), job.found.kind))
    }

    /// What another process has put among the copies stays.
    fn undo(&self, made: &[(Vec<u8>, Kind)], job: &Job, vacancy: &Vacancy) -> Result<()> {
        let cx = self.cx;
        // A directory that is full may already be read-only.
        for (name, kind) in made {
            if *kind == Kind::Directory {
                cx.chmod(name, 0o700).optional()?;
            }
        }
        for (name, kind) in made.iter().rev() {
            match kind {
                Kind::Directory => cx.remove_dir(name).optional()?,
                _ => cx.remove_file(name).optional()?,
            };
        }
        if let Some(replaced) = &vacancy.existing {
            cx.create_dir(&job.target, 0o700)?;
            cx.chmod(&job.target, replaced.mode)?;
        }
        Ok(())
    }
}
