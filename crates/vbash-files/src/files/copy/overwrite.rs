//! Whether a destination that exists may be replaced, and clearing it away.

use vbash_kernel::{Permission, without_stopping};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::mode::permissions_text;
use vbash_toolkit::names::is_same_name;

use super::{Action, Clobber, Copier, Job, Rules};
use crate::files::confirm::confirm;

/// A destination that is ready.
#[derive(Default)]
pub(crate) struct Vacancy {
    /// What is still there, to be written over or merged with.
    pub(crate) existing: Option<Metadata>,
    /// Whether it is to be replaced instead, once the copy is whole.
    pub(crate) is_doomed: bool,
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
        let points_there =
            job.found.is_symlink() && !existing.is_symlink() && leads_to(cx, source, existing)?;
        if rules.action == Action::HardLink && (is_same || points_there && !has_backup) {
            return Ok(true);
        }
        let destroys_source = if is_same {
            let is_one_name = is_same_name(cx, source, target)?;
            let replaces_name = has_backup || rules.removes_first;
            // Two names of one symbolic link are copies of each other already.
            if existing.is_symlink() && !is_one_name && !replaces_name && !rules.is_move {
                return Ok(true);
            }
            // The source may be a link that needs the destination's name to lead anywhere.
            let is_through_link = !existing.is_symlink() && cx.lstat(source)?.is_symlink();
            existing.is_dir() || !replaces_name || is_one_name || is_through_link
        } else if points_there && rules.is_move && existing.links > 1 {
            !has_backup && is_same_name(cx, &cx.canonicalize(source)?, target)?
        } else {
            points_there && !has_backup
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
                is_doomed: false,
                backup: Some(backups.make(cx, &job.target)?),
            });
        }
        let is_in_the_way = rules.removes_first
            || rules.preserve.links && existing.links > 1
            || !rules.reads(job.found.kind);
        let is_doomed = (is_in_the_way || rules.is_move)
            && !existing.is_dir()
            && rules.action != Action::AttributesOnly;
        if is_doomed && !rules.is_move {
            announce_removal(cx, rules, &job.target)?;
        }
        Ok(Vacancy {
            existing: Some(existing),
            is_doomed,
            backup: None,
        })
    }

    /// Notes a destination that was filled, or else puts its backup back.
    pub(crate) fn conclude<T>(
        &mut self,
        job: &Job,
        vacancy: &Vacancy,
        result: Result<T>,
    ) -> Result<T> {
        match (&result, &vacancy.backup) {
            (Ok(_), _) if job.is_operand && !job.found.is_dir() => {
                self.names.grow(job.source.len() + job.target.len() + 128)?;
                self.filled.insert(job.target.clone(), job.source.clone());
            }
            (Err(_), Some(backup)) => {
                without_stopping(|| self.cx.rename(backup, &job.target)).optional()?;
            }
            _ => {}
        }
        result
    }
}

fn leads_to(cx: &Context, link: &[u8], file: &Metadata) -> Result<bool> {
    let pointee = cx.stat(link).optional()?;
    Ok(pointee.is_some_and(|pointee| pointee.is_same_file(file)))
}

pub(super) fn announce_removal(cx: &Context, rules: &Rules, name: &[u8]) -> Result<()> {
    if rules.is_verbose {
        writeln!(cx.out, "removed {}", quote(name))
    } else {
        Ok(())
    }
}
