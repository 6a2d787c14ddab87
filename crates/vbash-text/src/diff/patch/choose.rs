//! Decides which file a patch is for, and whether it is meant the other way round.

use vbash_toolkit::diff::patchfile::{Extent, Format, Version};
use vbash_toolkit::framework::prelude::*;

use super::options::Verbosity;
use super::{Job, Patcher, quoted};

const RULE: &str = "--------------------------";

impl Patcher<'_> {
    pub(super) fn stripped<'n>(&self, version: &'n Version) -> Option<&'n [u8]> {
        self.strip(version.name.as_deref()?)
    }

    /// `name` after `-p`. Without that option only its last part is left.
    fn strip<'n>(&self, name: &'n [u8]) -> Option<&'n [u8]> {
        let without_first =
            |name: &'n [u8]| Some(name.split_once_str("/")?.1.trim_start_with(|c| c == '/'));
        let tails = std::iter::successors(Some(name), |name| without_first(name));
        self.settings
            .strip
            .map_or_else(|| tails.clone().last(), |count| tails.clone().nth(count))
            .filter(|name| !name.is_empty())
    }

    /// A name from a patch may not lead out of the working folder, by its text or through a link.
    fn is_safe(&self, name: &[u8]) -> Result<bool> {
        let cwd = self.cx.cwd();
        if *cwd == *b"/" {
            return Ok(true);
        }
        if name.starts_with(b"/") || path::components(name).any(|part| part == b"..") {
            return self
                .say(format_args!(
                    "Ignoring potentially dangerous file name {}",
                    quoted(name)
                ))
                .map(|()| false);
        }
        for slash in name.rfind_iter("/") {
            if let Some(folder) = self.cx.canonicalize(&name[..slash]).optional()? {
                return Ok(matches!(folder.strip_prefix(&*cwd), Some([] | [b'/', ..])));
            }
        }
        Ok(true)
    }

    /// The names that the patch offers, in the order of its lines.
    fn candidates(&self, job: &Job) -> Result<Vec<Vec<u8>>> {
        let mut names: Vec<_> = [&job.header.old, &job.header.new]
            .into_iter()
            .filter_map(|version| self.stripped(version))
            .collect();
        if job.is_reversed && job.header.relation.is_none() {
            names.reverse();
        }
        if names.is_empty() || self.settings.posix {
            names.extend(
                job.header
                    .index
                    .as_deref()
                    .and_then(|name| self.strip(name)),
            );
        }
        names.dedup();
        let safe = names.into_iter().filter_map(|name| {
            self.is_safe(name)
                .map(|is_safe| is_safe.then(|| name.into()))
                .transpose()
        });
        safe.collect()
    }

    pub(super) fn choose_source(&self, job: &mut Job, lines_read: usize) -> Result<()> {
        self.introduce(job, lines_read)?;
        let names = self
            .named_file
            .clone()
            .map_or_else(|| self.candidates(job), |name| Ok(vec![name]))?;
        let mut existing = Vec::new();
        for name in &names {
            existing.extend(self.describe(name)?.map(|metadata| (name, metadata)));
        }
        let takes_first = self.settings.posix || job.header.relation.is_some();
        let found = existing
            .into_iter()
            .min_by_key(|(name, _)| (!takes_first).then(|| length(name)));
        let mut is_surprising = false;
        if let Some(name) = found.as_ref().map(|(name, _)| *name).or(names.last()) {
            is_surprising =
                self.check_extent(job, name, found.as_ref().map(|(_, metadata)| metadata))?;
        }
        job.source = match found {
            Some((name, _)) => Some(name.clone()),
            None if is_surprising || self.named_file.is_some() => names.last().cloned(),
            None if job.header.old.extent != Extent::Unknown => {
                names.into_iter().min_by_key(|name| length(name))
            }
            None => None,
        };
        self.describe_layout(job)?;
        if job.source.is_none() {
            self.report_no_file(job, lines_read)
        } else {
            Ok(())
        }
    }

    /// The file that gets the result. There is none for a patch that is skipped before it starts.
    pub(super) fn destination(&self, job: &mut Job) -> Result<Option<Vec<u8>>> {
        if job.is_skipped {
            return Ok(None);
        }
        if self.settings.output.is_some() || job.header.relation.is_none() {
            return Ok(self.settings.output.clone().or_else(|| job.source.clone()));
        }
        match self.stripped(&job.header.new) {
            Some(name) if self.is_safe(name)? => Ok(Some(name.into())),
            _ => self
                .say("Cannot rename file without two valid file names")
                .map(|()| None),
        }
    }

    /// Tells whether the patch would create a file that is there, or delete one that is not.
    fn check_extent(&self, job: &mut Job, name: &[u8], file: Option<&Metadata>) -> Result<bool> {
        let (old, new) = (job.header.old.extent, job.header.new.extent);
        let (action, state) = match file {
            Some(file) if file.kind != job.kind() => return Ok(false),
            Some(file) if file.size > 0 && old == Extent::Absent => ("create", "already exists"),
            Some(file) if file.size == 0 && new != Extent::Unknown && old != Extent::Empty => {
                ("empty out", "is already empty")
            }
            None if new != Extent::Unknown && old != Extent::Absent => ("delete", "does not exist"),
            _ => return Ok(false),
        };
        let manner = if job.is_reversed {
            ", when reversed,"
        } else {
            ""
        };
        let problem = format!(
            "The next patch{manner} would {action} the file {},\nwhich {state}!",
            quoted(name)
        );
        self.consider_reversing(job, &problem).map(|()| true)
    }

    /// Reverses or skips a patch that seems to be meant the other way round, as the options say.
    pub(super) fn consider_reversing(&self, job: &mut Job, problem: &str) -> Result<()> {
        let (ask, tell) = if job.is_reversed {
            ("Ignore", "Ignoring")
        } else {
            ("Assume", "Assuming")
        };
        if self.settings.forward {
            job.is_skipped = true;
            self.say(format_args!("{problem}  Skipping patch."))
        } else if self.settings.force {
            self.inform(format_args!("{problem}  Applying it anyway."))
        } else if self.settings.batch {
            job.reverse();
            self.say(format_args!("{problem}  {tell} -R."))
        } else {
            job.is_skipped = true;
            self.say(format_args!(
                "{problem}  {ask} -R? [n] \nApply anyway? [n] "
            ))?;
            self.inform("Skipping patch.")
        }
    }

    fn introduce(&self, job: &Job, lines_read: usize) -> Result<()> {
        let opening = if lines_read == job.header.text.len() {
            "Looks"
        } else {
            "The next patch looks"
        };
        let format = match job.header.format {
            Format::Context => "new-style context",
            Format::Normal => "normal",
            Format::GitBinary => "git binary",
            Format::Unified | Format::Ed => "unified",
        };
        self.detail(format_args!(
            "Hmm...  {opening} like a {format} diff to me..."
        ))
    }

    fn describe_layout(&self, job: &Job) -> Result<()> {
        let indent = job.header.indent;
        if indent > 0 {
            self.inform(format_args!(
                "(Patch is indented {indent} space{}.)",
                if indent == 1 { "" } else { "s" }
            ))?;
        }
        if job.header.has_crlf && !self.settings.binary {
            self.inform("(Stripping trailing CRs from patch; use --binary to disable.)")?;
        }
        if job.source.is_some() && self.settings.verbosity == Verbosity::Verbose {
            self.show_header(job)
        } else {
            Ok(())
        }
    }

    fn show_header(&self, job: &Job) -> Result<()> {
        if job.header.text.is_empty() {
            return Ok(());
        }
        self.say(format_args!("The text leading up to this was:\n{RULE}"))?;
        job.header.text.iter().try_for_each(|line| {
            self.messages
                .byte(b'|')
                .and_then(|()| self.messages.write(line))
        })?;
        self.say(RULE)
    }

    fn report_no_file(&self, job: &mut Job, lines_read: usize) -> Result<()> {
        job.is_skipped = true;
        self.inform(format_args!(
            "can't find file to patch at input line {}",
            lines_read + 1
        ))?;
        if job.header.format != Format::Normal {
            let mistake = if self.settings.strip.is_some() {
                "used the wrong"
            } else {
                "should have used the"
            };
            self.inform(format_args!("Perhaps you {mistake} -p or --strip option?"))?;
        }
        self.show_header(job)?;
        if self.settings.force || self.settings.batch {
            return self.say("No file to patch.  Skipping patch.");
        }
        self.say("File to patch: \nSkip this patch? [y] ")?;
        self.inform("Skipping patch.")
    }
}

/// Of several names, the shortest by this measure is taken.
fn length(name: &[u8]) -> (usize, usize, usize) {
    (
        path::components(name).count(),
        path::base_name(name).len(),
        name.len(),
    )
}
