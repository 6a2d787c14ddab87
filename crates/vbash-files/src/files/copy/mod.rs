//! Copying a file or a tree, for `cp`, `install`, and `mv` between filesystems.

mod content;
mod moving;
mod overwrite;
mod parents;
mod repeats;
mod rules;
mod same_file;

pub(super) use overwrite::Vacancy;
pub(super) use rules::{Action, Clobber, Preserve, Rules, Sparse};
use vbash_kernel::without_stopping;
use vbash_toolkit::backup::Backups;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::names::is_same_name;
use vbash_toolkit::walk::{Step, Walk};

use self::repeats::PathsByFile;
use super::just_created::JustCreated;

pub(super) struct Copier<'a> {
    cx: &'a Context<'a>,
    rules: &'a Rules,
    backups: Option<Backups>,
    /// The first copy of each file that may be met again under another name.
    copies: PathsByFile,
    /// How each file among the operands was named.
    operands: PathsByFile,
    just_created: JustCreated,
    /// While `mv` copies a tree, all that it has made of it.
    made: Option<Buffer<(Vec<u8>, Kind)>>,
}

/// A file and the place for its copy.
pub(super) struct Job {
    pub(super) source: Vec<u8>,
    pub(super) target: Vec<u8>,
    pub(super) found: Metadata,
    pub(super) is_operand: bool,
}

/// A directory whose copy is being filled.
struct OpenDirectory {
    source: Metadata,
    is_new: bool,
}

impl<'a> Copier<'a> {
    pub(super) fn new(cx: &'a Context<'a>, rules: &'a Rules, backups: Option<Backups>) -> Self {
        Self {
            cx,
            rules,
            backups,
            copies: PathsByFile::default(),
            operands: PathsByFile::default(),
            just_created: JustCreated::default(),
            made: None,
        }
    }

    /// Copies all that it can, reports the rest, and tells whether the copy is complete.
    pub(super) fn copy(&mut self, source: &[u8], target: &[u8]) -> Result<bool> {
        let cx = self.cx;
        let follow = self.rules.follow.unwrap_or_default();
        let (mut walk, mut open) = (
            Walk::new(cx, source, follow),
            Buffer::<OpenDirectory>::new(),
        );
        let mut is_complete = true;
        while let Some(step) = walk.step()? {
            let below = walk.relative_path();
            let copy = if below.is_empty() {
                target.to_vec()
            } else {
                path::join(target, below)
            };
            let name = || quote(walk.path());
            let result = match step {
                Step::Visit => self.job(&walk, copy).and_then(|job| {
                    // In an overlay, the copy's inode changes when something is first put in it.
                    let is_the_copy = job.found.is_dir()
                        && !job.is_operand
                        && cx.stat(target)?.is_same_file(&job.found);
                    if is_the_copy {
                        let (source, target) = (quote(source), quote(target));
                        return Err(Error::new(format_args!(
                            "cannot copy a directory, {source}, into itself, {target}"
                        )));
                    }
                    self.visit(&job, &mut open)
                }),
                Step::Leave => self.close(open.pop(), &copy).map(|()| false),
                Step::Unreadable(errno) => self
                    .close(open.pop(), &copy)
                    .and(Err(errno).context(|| format!("cannot access {}", name()))),
                Step::Inaccessible(errno) => {
                    Err(errno).context(|| format!("cannot stat {}", name()))
                }
                Step::Loop(_) => Err(Error::new(format_args!(
                    "cannot copy cyclic symbolic link {}",
                    name()
                ))),
            };
            is_complete &= result.is_ok();
            if cx.attempt(result)? != Some(true) {
                walk.prune();
            }
        }
        Ok(is_complete)
    }

    fn job(&self, walk: &Walk, target: Vec<u8>) -> Result<Job> {
        let (source, is_operand) = (walk.path().to_vec(), walk.depth() == 0);
        let found = if self.rules.follows(is_operand) {
            self.cx.stat(&source)
        } else {
            self.cx.lstat(&source)
        };
        let found = found.context(|| format!("cannot stat {}", quote(&source)))?;
        Ok(Job {
            source,
            target,
            found,
            is_operand,
        })
    }

    /// Tells whether the job is a directory whose entries are to follow.
    fn visit(&mut self, job: &Job, open: &mut Buffer<OpenDirectory>) -> Result<bool> {
        if job.found.is_dir() && !self.rules.is_recursive {
            return Err(Error::new(format_args!(
                "-r not specified; omitting directory {}",
                quote(&job.source)
            )));
        }
        if self.is_repeated_file(job)? {
            return Ok(false);
        }
        let Some(vacancy) = self.make_room(job)? else {
            return Ok(false);
        };
        if job.found.is_dir() && !self.rules.is_move && self.is_repeated_directory(job)? {
            return Ok(false);
        }
        if vacancy.existing.is_none() {
            self.note_made(job)?;
        }
        if job.found.is_dir() {
            let directory = self.open(job, &vacancy)?;
            if self.rules.stays_on_device
                && open
                    .first()
                    .is_some_and(|top| top.source.device != job.found.device)
            {
                return self.close(Some(directory), &job.target).map(|()| false);
            }
            return open.push(directory).map(|()| true);
        }
        let created = self.copy_entry(job, &vacancy);
        self.conclude(job, &vacancy, created).map(|()| false)
    }

    /// Copies anything but a directory.
    fn copy_entry(&mut self, job: &Job, vacancy: &Vacancy) -> Result<()> {
        let verb = if self.rules.is_move { "copied " } else { "" };
        self.announce(verb, job, vacancy)?;
        self.create(job, vacancy)
    }

    pub(super) fn announce(&self, verb: &str, job: &Job, vacancy: &Vacancy) -> Result<()> {
        if !self.rules.is_verbose {
            return Ok(());
        }
        let backup = vacancy
            .backup
            .as_ref()
            .map(|name| format!(" (backup: {})", quote(name)))
            .unwrap_or_default();
        writeln!(
            self.cx.out,
            "{verb}{} -> {}{backup}",
            quote(&job.source),
            quote(&job.target)
        )
    }

    fn open(&self, job: &Job, vacancy: &Vacancy) -> Result<OpenDirectory> {
        let (cx, is_new) = (self.cx, vacancy.existing.is_none());
        if is_new {
            let created = self.rules.start_directory(cx, &job.found, &job.target);
            created.context(|| format!("cannot create directory {}", quote(&job.target)))?;
            if self.rules.is_move && self.rules.is_verbose {
                writeln!(cx.out, "created directory {}", quote(&job.target))?;
            } else {
                self.announce("", job, vacancy)?;
            }
        }
        Ok(OpenDirectory {
            source: job.found.clone(),
            is_new,
        })
    }

    fn close(&self, directory: Option<OpenDirectory>, copy: &[u8]) -> Result<()> {
        directory.map_or(Ok(()), |it| {
            self.rules
                .finish_directory(self.cx, &it.source, copy, it.is_new)
        })
    }

    fn create(&mut self, job: &Job, vacancy: &Vacancy) -> Result<()> {
        let (
            cx,
            rules,
            Job {
                source,
                target,
                found,
                ..
            },
        ) = (self.cx, self.rules, job);
        let replaces = vacancy.is_doomed || vacancy.existing.is_some() && rules.retries;
        if self.link_to_first_copy(job, vacancy.is_doomed)? {
            return Ok(());
        }
        match (rules.action, found.kind) {
            (Action::HardLink, kind) => {
                let file = if kind == Kind::Symlink {
                    source.clone()
                } else {
                    cx.canonicalize(source)?
                };
                let replaces =
                    replaces || vacancy.existing.is_some() && rules.clobber == Clobber::Ask;
                return self.hard_link(&file, source, target, replaces);
            }
            (Action::SymbolicLink, _) => {
                self.symbolic_link(job, replaces)?;
                self.note_copy(job)?;
                return rules.preserve.apply_times(cx, found, target, false);
            }
            (_, Kind::Symlink) => self
                .link(target, replaces, |name| {
                    cx.symlink(&cx.read_link(source)?, name)
                })
                .context(|| format!("cannot create symbolic link {}", quote(target)))?,
            (_, kind) if rules.reads(kind) => content::copy_file(cx, rules, job, vacancy)?,
            (_, Kind::Fifo) => self
                .link(target, replaces, |name| {
                    cx.create_fifo(name, rules.initial_mode(found))
                })
                .context(|| format!("cannot create fifo {}", quote(target)))?,
            _ => Err(Errno::NotPermitted)
                .context(|| format!("cannot create special file {}", quote(target)))?,
        }
        // A copy that is in place gets its attributes too.
        let preserved = without_stopping(|| rules.preserve.apply(cx, found, target));
        self.note_copy(job)?;
        preserved
    }

    fn hard_link(&self, file: &[u8], shown: &[u8], target: &[u8], replaces: bool) -> Result<()> {
        self.link(target, replaces, |name| self.cx.hard_link(file, name))
            .context(|| {
                format!(
                    "cannot create hard link {} to {}",
                    quote(target),
                    quote(shown)
                )
            })
    }

    fn symbolic_link(&self, Job { source, target, .. }: &Job, replaces: bool) -> Result<()> {
        let has_folder = self.cx.stat(path::dir_name(target)).optional()?.is_some();
        if has_folder
            && !source.starts_with(b"/")
            && !is_same_name(self.cx, target, path::base_name(target))?
        {
            let problem = "can make relative symbolic links only in current directory";
            return Err(Error::new(problem).context(quote_if_needed(target)));
        }
        self.link(target, replaces, |name| self.cx.symlink(source, name))
            .context(|| {
                format!(
                    "cannot create symbolic link {} to {}",
                    quote(target),
                    quote(source)
                )
            })
    }

    fn link(
        &self,
        name: &[u8],
        replaces: bool,
        create: impl Fn(&[u8]) -> Result<()>,
    ) -> Result<()> {
        if replaces {
            self.cx.replace_with(name, create)
        } else {
            create(name)
        }
    }
}
