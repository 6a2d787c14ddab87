//! Puts the result of a patch in place: the new content, its mode and time, and a backup of the old.

use vbash_toolkit::backup::Backups;
use vbash_toolkit::clock::{self, TimeZone};
use vbash_toolkit::diff::patchfile::{Extent, Relation};
use vbash_toolkit::framework::prelude::*;

use super::options::Zone;
use super::{Job, Patcher, quoted};

impl Patcher<'_> {
    pub(super) fn save(
        &mut self,
        job: &Job,
        name: &[u8],
        old_text: Buffer,
        text: &[u8],
    ) -> Result<()> {
        if self.settings.output.is_some() {
            return self
                .output
                .as_ref()
                .map_or(Ok(()), |output| output.out.write(text));
        }
        let source = job.source.as_deref().unwrap_or(name);
        let deletes = job.header.new.extent == Extent::Absent && !self.settings.posix;
        let removes = text.is_empty() && (deletes || self.settings.remove_empty);
        let is_left_over = deletes && !removes;
        if removes {
            self.detail(format_args!("Removing file {}", quoted(name)))?;
        } else if is_left_over {
            self.cx.set_status(1);
            self.inform(format_args!(
                "Not deleting file {} as content differs from patch",
                quoted(name)
            ))?;
        }
        if self.settings.dry_run {
            return Ok(());
        }
        let old = self.describe(source)?;
        let is_safe_to_lose =
            !(job.is_inexact || is_left_over) || !self.settings.backup_if_mismatch.unwrap_or(true);
        if (self.settings.backup || !is_safe_to_lose) && !self.written.contains_key(name) {
            self.back_up(name, &old_text, job.kind(), old.as_ref())?;
        }
        self.remember(job, name)?;
        if removes {
            self.remove(name)?;
        } else if job.rejects.count < job.hunk_count || job.hunk_count == 0 {
            let new_mode = job
                .header
                .new
                .mode
                .filter(|_| job.header.new.mode != job.header.old.mode);
            self.write(
                name,
                text,
                job.kind(),
                new_mode.or(old.as_ref().map(|old| old.mode)),
            )?;
            self.set_time(job, name, old.as_ref())?;
        }
        let is_moved = job.header.relation == Some(Relation::Renamed) && source != name;
        if is_moved && !self.originals.contains_key(source) {
            self.remove(source)
        } else {
            Ok(())
        }
    }

    fn remember(&mut self, job: &Job, name: &[u8]) -> Result<()> {
        if job.header.is_git
            && job.kind() == Kind::File
            && let Some(text) = self.cx.read_file(name).optional()?
        {
            self.originals.entry(name.into()).or_insert(text);
        }
        Ok(())
    }

    fn back_up(
        &mut self,
        name: &[u8],
        text: &[u8],
        kind: Kind,
        old: Option<&Metadata>,
    ) -> Result<()> {
        let backup = self.backup_name(name)?;
        self.write(
            &backup,
            text,
            if old.is_some() { kind } else { Kind::File },
            old.map(|old| old.mode),
        )?;
        old.map_or(Ok(()), |old| {
            self.cx
                .set_times(&backup, Some(old.accessed), Some(old.modified), false)
        })
    }

    fn backup_name(&self, name: &[u8]) -> Result<Vec<u8>> {
        let settings = &self.settings;
        let parts = [
            &settings.prefix,
            &settings.basename_prefix,
            &settings.suffix,
        ];
        if parts.iter().any(|part| part.is_some()) {
            let [prefix, basename_prefix, suffix] =
                parts.map(|part| part.as_deref().unwrap_or_default());
            let (folder, base) = name.split_at(name.len() - path::base_name(name).len());
            return Ok([prefix, folder, basename_prefix, base, suffix].concat());
        }
        let method = settings
            .version_control
            .clone()
            .or_else(|| self.cx.var("PATCH_VERSION_CONTROL"));
        let suffix = self
            .cx
            .var("SIMPLE_BACKUP_SUFFIX")
            .unwrap_or_else(|| b".orig".into());
        let backups = Backups::choose(self.cx, method.as_deref(), Some(&suffix))?;
        backups.map_or_else(
            || Ok([name, &suffix].concat()),
            |backups| backups.name_for(self.cx, name),
        )
    }

    /// The file is replaced whole or not at all.
    pub(super) fn write(
        &mut self,
        name: &[u8],
        text: &[u8],
        kind: Kind,
        mode: Option<u32>,
    ) -> Result<()> {
        self.written.insert(
            name.into(),
            Lease::new(name.len() + size_of::<(Vec<u8>, Lease)>())?,
        );
        let cx = self.cx;
        let write = || {
            cx.create_dir_all(path::dir_name(name), 0o777)?;
            if kind == Kind::Symlink {
                return cx.replace_with(name, |new| cx.symlink(text, new));
            }
            let replacement = cx.replace(name)?;
            replacement.file().write_all(text)?;
            mode.map_or(Ok(()), |mode| cx.chmod(replacement.path(), mode & 0o777))?;
            replacement.commit()
        };
        write().context(|| format!("Can't create file {} ", quoted(name)))
    }

    /// Removes a file, and the folders that this leaves empty.
    fn remove(&self, name: &[u8]) -> Result<()> {
        match self.cx.remove_file(name) {
            Err(Error::Os(Errno::NotFound)) => {}
            removed => removed.context(|| format!("Can't remove file {} ", quoted(name)))?,
        }
        for slash in name.rfind_iter("/") {
            if self.cx.remove_dir(&name[..slash]).optional()?.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn set_time(&self, job: &Job, name: &[u8], old: Option<&Metadata>) -> Result<()> {
        let zone = match self.settings.set_time {
            None => return Ok(()),
            Some(Zone::Utc) => TimeZone::UTC,
            Some(Zone::Local) => clock::zone(&self.cx.environment()),
        };
        let parse = |time: &[u8]| {
            clock::parse_date(time, self.cx.now(), &zone).filter(|_| !time.trim_ascii().is_empty())
        };
        let Some(time) = parse(job.header.new.time) else {
            return Ok(());
        };
        let is_other_time = old
            .zip(parse(job.header.old.time))
            .is_some_and(|(old, time)| old.modified != time);
        if self.settings.force || !(is_other_time || job.is_inexact) {
            return self.cx.set_times(name, Some(time), Some(time), false);
        }
        let cause = if is_other_time { "time" } else { "contents" };
        self.say(format_args!(
            "Not setting time of file {} ({cause} mismatch)",
            quoted(name)
        ))
    }
}
