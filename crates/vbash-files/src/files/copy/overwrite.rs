//! Whether a destination that exists may be replaced, and clearing it away.

use vbash_kernel::{Permission, without_stopping};
use vbash_toolkit::backup::Backups;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::mode::permissions_text;
use vbash_toolkit::names::is_same_name;
use vbash_toolkit::walk::Follow;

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
    pub(crate) fn make_room(&mut self, job: &Job) -> Result<Option<Vacancy>> {
        let rules = self.rules;
        let Some(existing) = self.existing(job)? else {
            return self.check_way(job).map(|()| Some(Vacancy::default()));
        };
        let merges = job.found.is_dir() && !rules.is_move;
        let is_done = rules.clobber != Clobber::Keep && self.is_done_already(job, &existing)?;
        if rules.only_if_newer && !job.found.is_dir() && job.found.modified <= existing.modified {
            return self.keep_current(job).map(|()| None);
        }
        if !merges && !self.wants_to_replace(job, &existing)? || is_done {
            return Ok(None);
        }
        self.check_kinds(job, &existing)?;
        let is_kept_anyway = self.backups.as_ref().is_some_and(Backups::are_numbered);
        if job.is_operand && !existing.is_dir() && !is_kept_anyway && !self.follows_link(job)? {
            self.just_created.protect(&job.target, &job.source)?;
        }
        self.check_way(job)?;
        self.clear(job, existing).map(Some)
    }

    /// Whether the copy is written to what a symbolic link at its destination leads to.
    fn writes_through_links(&self, job: &Job) -> bool {
        let rules = self.rules;
        let replaces_name = rules.is_move
            || rules.removes_first
            || self.backups.is_some()
            || matches!(rules.action, Action::HardLink | Action::SymbolicLink);
        !replaces_name && rules.reads(job.found.kind)
    }

    /// Whether it is written through a link that an earlier operand has just made.
    fn follows_link(&self, job: &Job) -> Result<bool> {
        if !self.writes_through_links(job) || !self.just_created.contains(&job.target) {
            return Ok(false);
        }
        let found = self.cx.lstat(&job.target).optional()?;
        Ok(found.is_some_and(|found| found.is_symlink()))
    }

    /// A source must not choose where a later one is written.
    fn check_way(&self, job: &Job) -> Result<()> {
        if !job.is_operand || !self.follows_link(job)? {
            return Ok(());
        }
        Err(Error::new(format_args!(
            "will not copy {} through just-created symlink {}",
            quote(&job.source),
            quote(&job.target)
        )))
    }

    /// What the copy would replace, or be written over.
    fn existing(&self, job: &Job) -> Result<Option<Metadata>> {
        let found = if self.writes_through_links(job) {
            self.cx.stat(&job.target)
        } else {
            self.cx.lstat(&job.target)
        };
        let found = match found {
            Err(Error::Os(Errno::NotFound)) => return Ok(None),
            // `-f` replaces a link that cannot be followed.
            Err(Error::Os(Errno::SymlinkLoop)) if self.rules.retries => self.cx.lstat(&job.target),
            found => found,
        };
        found
            .map(Some)
            .context(|| format!("cannot stat {}", quote(&job.target)))
    }

    /// `-u` leaves a destination alone, but names of one source still become names of one copy.
    fn keep_current(&mut self, job: &Job) -> Result<()> {
        if self.link_to_first_copy(job, false)? {
            return Ok(());
        }
        self.note_copy(job)
    }

    fn wants_to_replace(&self, job: &Job, existing: &Metadata) -> Result<bool> {
        let (cx, rules) = (self.cx, self.rules);
        if rules.clobber != Clobber::Ask {
            return Ok(rules.clobber == Clobber::Replace);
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
        // `cp -rb folder/. .` merges, and does not move its destination aside.
        let is_dot = matches!(path::base_name(&job.source), b"." | b"..");
        if let Some(backups) = &self.backups
            && !is_dot
            && (rules.is_move || !existing.is_dir())
        {
            if !backups.are_numbered() && is_source(cx, &backups.simple_name_for(&job.target), job)?
            {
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
        let is_special = rules.follow == Some(Follow::Never) && !job.found.is_file();
        let is_shared = rules.preserve.links && existing.links > 1;
        let is_in_the_way =
            rules.removes_first || !rules.omits_content && (is_shared || is_special);
        let is_doomed = (is_in_the_way || rules.is_move) && !existing.is_dir();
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
                self.just_created.add(&job.target)?;
            }
            (Err(_), Some(backup)) => {
                without_stopping(|| self.cx.rename(backup, &job.target)).optional()?;
            }
            _ => {}
        }
        result
    }
}

/// Whether a backup under this name would replace the job's source.
fn is_source(cx: &Context, backup: &[u8], job: &Job) -> Result<bool> {
    if path::base_name(backup) != path::base_name(&job.source) {
        return Ok(false);
    }
    let found = cx.stat(backup).optional()?;
    let is_same_file = found.is_some_and(|found| found.is_same_file(&job.found));
    Ok(is_same_file || is_same_name(cx, backup, &job.source)?)
}

pub(super) fn announce_removal(cx: &Context, rules: &Rules, name: &[u8]) -> Result<()> {
    if rules.is_verbose {
        writeln!(cx.out, "removed {}", quote(name))
    } else {
        Ok(())
    }
}
