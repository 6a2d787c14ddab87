//! Which files grep searches, and its status.

use vbash_kernel::{Detail, Status};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::glob::{self, Pattern};
use vbash_toolkit::walk::{Follow, Step, Walk};

use super::options::{Directories, Filter, Settings};
use super::printer::Printer;
use crate::search::output_of;
use crate::search::screen::{Queue, Screened};

pub(super) struct Search<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    printer: Printer<'a>,
    filters: Vec<(Filter, Pattern)>,
    has_selected: bool,
    has_failed: bool,
    _filters_lease: Lease,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        cx: &'a Context<'a>,
        settings: &'a Settings,
        printer: Printer<'a>,
    ) -> Result<Self> {
        let mut lease = Lease::default();
        let mut compile = |glob: &[u8]| {
            lease.grow(size_of::<Pattern>() + glob.len() * size_of::<usize>())?;
            Pattern::new(
                glob,
                glob::Options {
                    utf8: cx.is_utf8(),
                    ..Default::default()
                },
            )
        };
        let mut filters = Vec::new();
        for (filter, glob) in &settings.filters {
            if *filter != Filter::ExcludeFrom {
                filters.push((*filter, compile(glob)?));
                continue;
            }
            let globs = cx
                .input(glob)
                .and_then(|mut input| input.read_all())
                .context(|| glob.as_bstr())?;
            for glob in globs
                .lines()
                .map(<[u8]>::trim_ascii_end)
                .filter(|glob| !glob.is_empty())
            {
                tick()?;
                filters.push((Filter::Exclude, compile(glob)?));
            }
        }
        Ok(Self {
            cx,
            settings,
            printer,
            filters,
            has_selected: false,
            has_failed: false,
            _filters_lease: lease,
        })
    }

    pub(super) fn run(mut self, files: &[Vec<u8>]) -> Result<()> {
        match files {
            [] if self.settings.directories == Directories::Recurse => self.tree(b"")?,
            [] => self.operand(b"-", false)?,
            _ => files
                .iter()
                .try_for_each(|name| self.operand(name, files.len() > 1))?,
        }
        self.cx.set_status(if self.has_failed && !self.is_done() {
            2
        } else {
            u8::from(!self.has_selected)
        });
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.settings.is_quiet && self.has_selected
    }

    fn operand(&mut self, name: &[u8], is_one_of_many: bool) -> Result<()> {
        if self.is_done() {
            return Ok(());
        }
        let label = if name == b"-" {
            self.settings
                .label
                .as_deref()
                .unwrap_or(b"(standard input)")
        } else {
            name
        };
        if let Some(program) = super::compressed::decompressor(self.cx.name(), name) {
            let (input, child) = output_of(self.cx, &[program, b"-cdfq", b"--", name])?;
            self.file(Ok(input), label, is_one_of_many)?;
            // Only gzip's status 2 is a warning.
            self.has_failed |= match self.cx.wait(&child)? {
                Status::Exited(2) => program != b"gzip",
                status => status == Status::Exited(1),
            };
            return Ok(());
        }
        if name == b"-" {
            return self.file(self.cx.input(name), label, is_one_of_many);
        }
        let kind = match self.cx.stat(name) {
            Ok(metadata) => metadata.kind,
            Err(error) => return self.fail(name, error),
        };
        match (kind, self.settings.directories) {
            _ if self.is_excluded(name, kind == Kind::Directory)? => Ok(()),
            (Kind::Directory, Directories::Recurse) => self.tree(with_one_final_slash(name)),
            (Kind::Directory, Directories::Skip) => Ok(()),
            (Kind::Directory | Kind::File, _) => {
                self.file(self.cx.input(name), name, is_one_of_many)
            }
            _ if self.settings.reads_devices == Some(false) => Ok(()),
            _ => self.file(self.cx.input(name), name, is_one_of_many),
        }
    }

    /// An empty `root` is the working directory, which is left out of the names.
    fn tree(&mut self, root: &[u8]) -> Result<()> {
        let follow = if self.settings.follows_links {
            Follow::Always
        } else {
            Follow::Root
        };
        let helpers = self.printer.shared_helpers()?;
        let mut walk = Walk::new(self.cx, if root.is_empty() { b"." } else { root }, follow)
            .deep()
            .ahead_with(helpers.crew.clone(), Detail::Name);
        let mut queue = Queue::new(helpers, !self.settings.selection.is_inverted, &self.cx.out);
        let reads_devices = self
            .settings
            .reads_devices
            .unwrap_or(self.settings.follows_links);
        while !self.is_done()
            && let Some(step) = walk.step()?
        {
            let name = if root.is_empty() && walk.depth() > 0 {
                walk.relative_path()
            } else {
                walk.path()
            };
            let kind = walk.kind();
            match step {
                Step::Leave => continue,
                Step::Unreadable(_) | Step::Inaccessible(_) => {}
                _ if walk.depth() > 0
                    && self.is_excluded(walk.name(), kind == Kind::Directory)? =>
                {
                    walk.prune();
                    continue;
                }
                Step::Loop(_) => {}
                _ if kind == Kind::Directory => continue,
                _ if kind == Kind::Symlink && follow != Follow::Always => continue,
                _ if queue.push(name, &walk)? => {
                    self.search_queued(&mut queue, false)?;
                    continue;
                }
                _ => {}
            }
            // What this step prints must follow the files before it.
            self.search_queued(&mut queue, true)?;
            match (step, kind) {
                _ if self.is_done() => {}
                (Step::Unreadable(errno) | Step::Inaccessible(errno), _) => {
                    self.fail(name, errno.into())?
                }
                (Step::Loop(_), _) => self.say(name, "warning: recursive directory loop")?,
                (_, Kind::File) => self.file(walk.open().and_then(Input::scan), name, true)?,
                _ if reads_devices || kind == Kind::Symlink => {
                    self.file(self.cx.open(name, Open::READ).map(Input::new), name, true)?
                }
                _ => {}
            }
        }
        self.search_queued(&mut queue, true)
    }

    /// Searches the files whose turn has come, or all if the queue `drains`.
    fn search_queued(&mut self, queue: &mut Queue, drains: bool) -> Result<()> {
        while !self.is_done()
            && let Some((name, screened)) = queue.pop(drains)?
        {
            let opened = match screened {
                Screened::NoMatch => {
                    let shows_name = self.settings.shows_names.unwrap_or(true);
                    self.printer.pass_over(&name, shows_name);
                    self.printer.summarize(0)?;
                    continue;
                }
                Screened::Loaded(file) => Ok(file.into_file()),
                Screened::Unread => self.cx.open(&name, Open::SCAN),
            };
            self.file(opened.and_then(Input::scan), &name, true)?;
        }
        Ok(())
    }

    /// The last glob that matches the name, or what follows one of its slashes, decides.
    fn is_excluded(&self, name: &[u8], is_directory: bool) -> Result<bool> {
        let mut is_excluded = false;
        for (filter, glob) in self.filters.iter().rev() {
            if (*filter == Filter::ExcludeDirectory) != is_directory {
                continue;
            }
            if glob.matches_tail(name)? {
                return Ok(*filter != Filter::Include);
            }
            is_excluded = *filter == Filter::Include;
        }
        Ok(is_excluded)
    }

    fn file(&mut self, opened: Result<Input>, name: &[u8], is_one_of_many: bool) -> Result<()> {
        let mut input = match opened {
            Ok(input) => input,
            Err(error) => return self.fail(name, error),
        };
        if self.is_output(&input)? {
            return self.complain(name, "input file is also the output");
        }
        let searched = self.printer.search(
            &mut input,
            name,
            self.settings.shows_names.unwrap_or(is_one_of_many),
        );
        let selected = searched.or_else(|error| self.fail(name, error).map(|()| 0))?;
        self.has_selected |= selected > 0;
        self.printer.summarize(selected)
    }

    fn is_output(&self, input: &Input) -> Result<bool> {
        let could_loop = self.settings.prints_lines() && self.settings.selection.max_count > 1;
        let Some(output) = self.cx.out.file().filter(|_| could_loop) else {
            return Ok(false);
        };
        let output = output.metadata()?;
        Ok(output.is_file() && output.is_same_file(&input.file().metadata()?))
    }

    /// Reports a file that cannot be read. Any other error ends the search.
    fn fail(&mut self, name: &[u8], error: Error) -> Result<()> {
        if let Error::Os(errno) = error {
            self.complain(name, &errno.to_string())
        } else {
            Err(error)
        }
    }

    fn complain(&mut self, name: &[u8], problem: &str) -> Result<()> {
        self.has_failed = true;
        self.say(name, problem)
    }

    fn say(&self, name: &[u8], problem: &str) -> Result<()> {
        if self.settings.hides_errors {
            return Ok(());
        }
        self.cx
            .write_stderr(&[b"grep: ", name, b": ", problem.as_bytes(), b"\n"].concat())
    }
}

/// The names under `d//` start with `d/`.
fn with_one_final_slash(mut folder: &[u8]) -> &[u8] {
    while folder.len() > 2 && folder.ends_with(b"//") {
        folder = &folder[..folder.len() - 1];
    }
    folder
}
