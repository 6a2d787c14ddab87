//! Which files grep searches, and its status.

use super::options::{Directories, Filter, Settings};
use super::printer::Printer;
use crate::framework::prelude::*;

pub(super) struct Search<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    printer: Printer<'a>,
    filters: Vec<(Filter, globset::GlobMatcher)>,
    has_selected: bool,
    has_failed: bool,
}

impl<'a> Search<'a> {
    pub(super) fn new(cx: &'a Context<'a>, settings: &'a Settings, printer: Printer<'a>) -> Result<Self> {
        let compile = |glob: &[u8]| {
            Ok::<_, Error>(globset::Glob::new(&glob.to_str_lossy()).map_err(Error::new)?.compile_matcher())
        };
        let mut filters = Vec::new();
        for (filter, glob) in &settings.filters {
            if *filter != Filter::ExcludeFrom {
                filters.push((*filter, compile(glob)?));
                continue;
            }
            let globs = cx.input(glob).and_then(|mut input| input.read_all()).context(|| glob.as_bstr())?;
            for glob in globs.lines().map(<[u8]>::trim_ascii_end).filter(|glob| !glob.is_empty()) {
                tick()?;
                filters.push((Filter::Exclude, compile(glob)?));
            }
        }
        Ok(Self { cx, settings, printer, filters, has_selected: false, has_failed: false })
    }

    pub(super) fn run(mut self, files: &[Vec<u8>]) -> Result<()> {
        match files {
            [] if self.settings.directories == Directories::Recurse => self.tree(b"")?,
            [] => self.operand(b"-", false)?,
            _ => files.iter().try_for_each(|name| self.operand(name, files.len() > 1))?,
        }
        self.cx.set_status(if self.has_failed && !self.is_done() { 2 } else { u8::from(!self.has_selected) });
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.settings.is_quiet && self.has_selected
    }

    fn operand(&mut self, name: &[u8], is_one_of_many: bool) -> Result<()> {
        if self.is_done() {
            return Ok(());
        }
        if name == b"-" {
            let label = self.settings.label.as_deref().unwrap_or(b"(standard input)");
            return self.file(self.cx.input(name), label, is_one_of_many);
        }
        let kind = match self.cx.stat(name) {
            Ok(metadata) => metadata.kind,
            Err(error) => return self.fail(name, error),
        };
        match (kind, self.settings.directories) {
            _ if self.is_excluded(name, kind == Kind::Directory)? => Ok(()),
            (Kind::Directory, Directories::Recurse) => self.tree(name),
            (Kind::Directory, Directories::Skip) => Ok(()),
            (Kind::Directory | Kind::File, _) => self.file(self.cx.input(name), name, is_one_of_many),
            _ if self.settings.reads_devices == Some(false) => Ok(()),
            _ => self.file(self.cx.input(name), name, is_one_of_many),
        }
    }

    fn tree(&mut self, root: &[u8]) -> Result<()> {
        tick()?;
        let entries = match self.cx.read_dir(if root.is_empty() { b"." } else { root }) {
            Ok(entries) => entries,
            Err(error) => return self.fail(root, error),
        };
        for entry in entries.iter() {
            let name = path::join(root, &entry.name);
            let follows = entry.kind == Kind::Symlink && self.settings.follows_links;
            match if follows { self.cx.stat(&name).map(|target| target.kind) } else { Ok(entry.kind) } {
                Err(error) => self.fail(&name, error)?,
                Ok(kind) if self.is_done() || self.is_excluded(&entry.name, kind == Kind::Directory)? => {}
                Ok(Kind::Directory) => self.tree(&name)?,
                Ok(Kind::File) => self.file(self.cx.open(&name, Open::READ).map(Input::new), &name, true)?,
                Ok(_) => {}
            }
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
            for start in [0].into_iter().chain(name.find_iter("/").map(|slash| slash + 1)) {
                if glob.is_match(&*name[start..].to_str_lossy()) {
                    return Ok(*filter != Filter::Include);
                }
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
        let searched = self.printer.search(&mut input, name, self.settings.shows_names.unwrap_or(is_one_of_many));
        let selected = searched.or_else(|error| self.fail(name, error).map(|()| 0))?;
        self.has_selected |= selected > 0;
        self.printer.summarize(selected)
    }

    fn is_output(&self, input: &Input) -> Result<bool> {
        let could_loop = self.settings.prints_lines() && self.settings.selection.max_count > 1;
        let Some(output) = self.cx.out.file().filter(|_| could_loop) else { return Ok(false) };
        let output = output.metadata()?;
        Ok(output.is_file() && output.is_same_file(&input.file().metadata()?))
    }

    /// Reports a file that cannot be read. Any other error ends the search.
    fn fail(&mut self, name: &[u8], error: Error) -> Result<()> {
        if let Error::Os(errno) = error { self.complain(name, &errno.to_string()) } else { Err(error) }
    }

    fn complain(&mut self, name: &[u8], problem: &str) -> Result<()> {
        self.has_failed = true;
        if self.settings.hides_errors {
            return Ok(());
        }
        self.cx.write_stderr(&[b"grep: ", name, b": ", problem.as_bytes(), b"\n"].concat())
    }
}
