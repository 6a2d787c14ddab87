//! Whether a destination that exists may be replaced, and clearing it away.

use vbash_kernel::Permission;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::mode::permissions_text;

use super::{Action, Clobber, Copier, Job};
use crate::files::canonical::is_same_name;
use crate::files::confirm::confirm;

/// A destination that is ready.
#[derive(Default)]
pub(crate) struct Vacancy {
    /// What is still there, to be written over or merged with.
    pub(crate) existing: Option<Metadata>,
    pub(crate) backup: Option<Vec<u8>>,
}

impl Copier<'_> {
    /// `None` means that the destination stays as it is, which is no failure.
    pub(crate) fn make_room(&self, job: &Job) -> Result<Option<Vacancy>> {
        let (cx, rules) = (self.cx, self.rules);
        let existing = match cx.lstat(&job.target) {
            Err(Error::Os(Errno::NotFound)) => return Ok(Some(Vacancy::default())),
            other => other.context(|| format!("cannot stat {}", quote(&job.target)))?,
        };
        let replaces_name = rules.is_move
            || rules.removes_first
            || self.backups.is_some()
            || matches!(rules.action, Action::HardLink | Action::SymbolicLink)
            || job.found.is_symlink();
        let is_followed = existing.is_symlink() && !replaces_name && !job.found.is_dir();
        let existing = if is_followed {
            cx.stat(&job.target).optional()?.unwrap_or(existing)
        } else {
            existing
        };
        let merges = job.found.is_dir() && !rules.is_move;
        if !merges && rules.clobber == Clobber::Keep || self.is_done_already(job, &existing)? {
            return Ok(None);
        }
        if !merges && !self.wants_to_replace(job, &existing)? {
            return Ok(None);
        }
        self.check_kinds(job, &existing)?;
        self.clear(job, existing).map(Some)
    }

    /// Fails if going on would destroy the source, or what an earlier operand has just made.
    fn is_done_already(&self, job: &Job, existing: &Metadata) -> Result<bool> {
        let (cx, rules, has_backup) = (self.cx, self.rules, self.backups.is_some());
        let (source, target) = (&job.source, &job.target);
        let is_same = job.found.is_same_file(existing);
        if is_same && rules.action == Action::HardLink {
            return Ok(true);
        }
        let destroys_source = if is_same {
            existing.is_dir()
                || !has_backup && !rules.removes_first
                || is_same_name(cx, source, target)?
        } else {
            let may_point_there = job.found.is_symlink() && !existing.is_symlink() && !has_backup;
            may_point_there
                && cx
                    .stat(source)
                    .optional()?
                    .is_some_and(|pointee| pointee.is_same_file(existing))
        };
        if destroys_source {
            return Err(Error::new(format_args!(
                "{} and {} are the same file",
                quote(source),
                quote(target)
            )));
        }
        match self
            .filled
            .get(target)
            .filter(|_| job.is_operand && !has_backup)
        {
            None => Ok(false),
            Some(earlier) if !rules.is_move && is_same_name(cx, earlier, source)? => cx
                .warn(format_args!(
                    "warning: source file {} specified more than once",
                    quote(source)
                ))
                .map(|()| true),
            Some(_) => {
                let (source, target) = (quote(source), quote(target));
                Err(Error::new(format_args!(
                    "will not overwrite just-created {target} with {source}"
                )))
            }
        }
    }

    fn wants_to_replace(&self, job: &Job, existing: &Metadata) -> Result<bool> {
        let (cx, rules) = (self.cx, self.rules);
        if rules.only_if_newer && !job.found.is_dir() && job.found.modified <= existing.modified {
            return Ok(false);
        }
        if rules.clobber != Clobber::Ask {
            return Ok(true);
        }
        let name = quote(&job.target);
        if existing.is_symlink()
            || cx
                .access(&job.target, Permission::Write)
                .optional()?
                .is_some()
        {
            return confirm(cx, format_args!("overwrite {name}"));
        }
        let (mode, letters) = (existing.mode, permissions_text(existing.mode));
        if rules.is_move || rules.retries || rules.removes_first {
            confirm(
                cx,
                format_args!("replace {name}, overriding mode {mode:04o} ({letters})"),
            )
        } else {
            confirm(
                cx,
                format_args!("unwritable {name} (mode {mode:04o}, {letters}); try anyway"),
            )
        }
    }

    fn check_kinds(&self, job: &Job, existing: &Metadata) -> Result<()> {
        if job.found.is_dir() == existing.is_dir() || self.rules.is_move && self.backups.is_some() {
            return Ok(());
        }
        let (source, target) = (quote(&job.source), quote(&job.target));
        Err(Error::new(if existing.is_dir() {
            format!("cannot overwrite directory {target} with non-directory")
        } else {
            format!("cannot overwrite non-directory {target} with directory {source}")
        }))
    }

    fn clear(&self, job: &Job, existing: Metadata) -> Result<Vacancy> {
        let (cx, rules) = (self.cx, self.rules);
        if let Some(backups) = self
            .backups
            .as_ref()
            .filter(|_| rules.is_move || !existing.is_dir())
        {
            if is_same_name(cx, &backups.name_for(cx, &job.target)?, &job.source)? {
                let (source, target) = (quote(&job.source), quote(&job.target));
                let verb = if rules.is_move { "moved" } else { "copied" };
                return Err(Error::new(format_args!(
                    "backing up {target} might destroy source;  {source} not {verb}"
                )));
            }
            return Ok(Vacancy {
                existing: None,
                backup: Some(backups.make(cx, &job.target)?),
            });
        }
        let is_in_the_way = rules.removes_first
            || rules.preserve.links && existing.links > 1
            || !rules.reads(job.found.kind);
        if is_in_the_way
            && !rules.is_move
            && !existing.is_dir()
            && rules.action != Action::AttributesOnly
        {
            return remove(cx, &job.target, rules.is_verbose).map(|()| Vacancy::default());
        }
        Ok(Vacancy {
            existing: Some(existing),
            backup: None,
        })
    }

    /// Notes a destination that was filled, or else puts its backup back.
    pub(crate) fn conclude(
        &mut self,
        job: &Job,
        vacancy: &Vacancy,
        result: Result<()>,
    ) -> Result<()> {
        match (&result, &vacancy.backup) {
            (Ok(()), _) if job.is_operand && !job.found.is_dir() => {
                self.names.grow(job.source.len() + job.target.len() + 128)?;
                self.filled.insert(job.target.clone(), job.source.clone());
            }
            (Err(_), Some(backup)) => drop(self.cx.rename(backup, &job.target).optional()?),
            _ => {}
        }
        result
    }
}

pub(super) fn remove(cx: &Context, name: &[u8], is_verbose: bool) -> Result<()> {
    cx.remove_file(name)
        .context(|| format!("cannot remove {}", quote(name)))?;
    if is_verbose {
        writeln!(cx.out, "removed {}", quote(name))
    } else {
        Ok(())
    }
}
