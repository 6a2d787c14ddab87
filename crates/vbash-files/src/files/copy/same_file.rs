//! A source and a destination that are one file, or that lead to one.

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::names::is_same_name;
use vbash_toolkit::walk::Follow;

use super::{Action, Copier, Job};

/// What would come of a copy.
enum Verdict {
    Harmless,
    Needless,
    Destructive,
}

impl Verdict {
    fn destructive_if(condition: bool) -> Self {
        if condition {
            Self::Destructive
        } else {
            Self::Harmless
        }
    }
}

impl Copier<'_> {
    /// Fails if going on would destroy the source.
    pub(super) fn is_done_already(&self, job: &Job, existing: &Metadata) -> Result<bool> {
        let is_same = job.found.is_same_file(existing);
        let verdict = if is_same && self.rules.action == Action::HardLink {
            Verdict::Needless
        } else if job.found.is_symlink() && existing.is_symlink() {
            self.judge_two_links(job, is_same)?
        } else if is_same {
            self.judge_one_file(job)?
        } else if self.rules.follow == Some(Follow::Never) {
            self.judge_link_and_file(job, existing)?
        } else {
            Verdict::Harmless
        };
        match verdict {
            Verdict::Harmless => Ok(false),
            Verdict::Needless => Ok(true),
            Verdict::Destructive => Err(Error::new(format_args!(
                "{} and {} are the same file",
                quote(&job.source),
                quote(&job.target)
            ))),
        }
    }

    fn judge_two_links(&self, job: &Job, is_same: bool) -> Result<Verdict> {
        if !is_same {
            return Ok(Verdict::Harmless);
        }
        if is_same_name(self.cx, &job.source, &job.target)? {
            return Ok(Verdict::Destructive);
        }
        Ok(match (&self.backups, self.rules.is_move) {
            (Some(_), _) => Verdict::Harmless,
            (None, true) => Verdict::Destructive,
            (None, false) => Verdict::Needless,
        })
    }

    /// Only a copy that takes the destination's name can be harmless, and only if the source does not need that name.
    fn judge_one_file(&self, job: &Job) -> Result<Verdict> {
        let (cx, rules) = (self.cx, self.rules);
        let replaces_name = self.backups.is_some() || rules.removes_first;
        let is_through_link = cx.lstat(&job.source)?.is_symlink();
        Ok(Verdict::destructive_if(
            !replaces_name || is_through_link || is_same_name(cx, &job.source, &job.target)?,
        ))
    }

    /// Links are not followed here, but one of the two may lead to the other.
    fn judge_link_and_file(&self, job: &Job, existing: &Metadata) -> Result<Verdict> {
        let (cx, rules) = (self.cx, self.rules);
        if self.backups.is_some() {
            return Ok(Verdict::Harmless);
        }
        if existing.is_symlink() {
            let replaces_link = rules.is_move
                || rules.removes_first
                || matches!(rules.action, Action::HardLink | Action::SymbolicLink);
            let is_destructive = !replaces_link && leads_to(cx, &job.target, &job.found)?;
            return Ok(Verdict::destructive_if(is_destructive));
        }
        if !job.found.is_symlink() || !leads_to(cx, &job.source, existing)? {
            return Ok(Verdict::Harmless);
        }
        if rules.action == Action::HardLink {
            return Ok(Verdict::Needless);
        }
        // The link may lead to another name of the file, which stays.
        if rules.is_move && existing.links > 1 {
            let pointee = cx.canonicalize(&job.source)?;
            return is_same_name(cx, &pointee, &job.target).map(Verdict::destructive_if);
        }
        Ok(Verdict::Destructive)
    }
}

fn leads_to(cx: &Context, link: &[u8], file: &Metadata) -> Result<bool> {
    let pointee = cx.stat(link).optional()?;
    Ok(pointee.is_some_and(|pointee| pointee.is_same_file(file)))
}
