//! `ls`, `dir` and `vdir`: which files are listed.

mod columns;
mod entry;
mod long;
mod options;
mod printer;
mod style;

use std::rc::Rc;

use vbash_kernel::{Detail, DirEntry, Listing, ReadAhead};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::glob::{self, Pattern};
use vbash_toolkit::walk;

use self::entry::Entry;
use self::options::{Follow, Format, Marks, OPTIONS, Settings, Shown, Sort};
use self::printer::Printer;
use self::style::Style;
use super::colors::Colors;

pub(super) static LS: Tool<Settings> = Tool::new(
    "ls",
    "[OPTION]... [FILE]...",
    "List files and the contents of directories",
    OPTIONS,
    run,
)
.failure_status(2);
pub(super) static DIR: Tool<Settings> = LS.alias("dir", "List files in columns");
pub(super) static VDIR: Tool<Settings> = LS.alias("vdir", "List files in the long format");

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    let style = Style::new(cx, &settings)?;
    let mut lister = Lister::new(cx, &settings, &style)?;
    let operands = if operands.is_empty() {
        vec![b".".to_vec()]
    } else {
        operands
    };
    let has_headings = operands.len() > 1 || settings.recursive;
    let mut entries = Buffer::new();
    for name in operands {
        match lister.describe_operand(&name) {
            Ok(metadata) => {
                Entry::described(cx, name.clone(), &name, metadata)?.add_to(&mut entries)?
            }
            // A working folder that was removed is empty.
            Err(Error::Os(Errno::NotFound)) if name == b"." => lister.printer.total(&[])?,
            Err(error) => lister.complain("cannot access", &name, error, true)?,
        }
    }
    entry::sort(&mut entries, &settings, &style);
    let is_opened =
        |entry: &Entry| entry.kind == Kind::Directory && !settings.directories_themselves;
    entries
        .iter()
        .rev()
        .filter(|entry| is_opened(entry))
        .try_for_each(|entry| lister.queue(entry.name.clone(), 0))?;
    // The directories count towards the widths, though they are listed later.
    let widths = lister.printer.measure(&entries)?;
    entries.retain(|entry| !is_opened(entry));
    lister.printer.files(b"", &entries, &widths)?;
    while let Some(directory) = lister.pending.pop() {
        lister.list_directory(&directory, has_headings)?;
    }
    lister.printer.finish()
}

struct Pending {
    path: Vec<u8>,
    depth: usize,
    _lease: Lease,
}

struct Lister<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    style: &'a Style,
    printer: Printer<'a>,
    excluded: Vec<Pattern>,
    needs_metadata: bool,
    /// Present if the entries of large directories are worth describing on all cores.
    ahead: Option<Rc<ReadAhead>>,
    /// The next directory is last.
    pending: Buffer<Pending>,
    ancestors: Buffer<Metadata>,
}

impl<'a> Lister<'a> {
    fn new(cx: &'a Context<'a>, settings: &'a Settings, style: &'a Style) -> Result<Self> {
        let options = glob::Options {
            utf8: cx.is_utf8(),
            literal_leading_dot: true,
            ..Default::default()
        };
        let hidden = settings
            .hidden
            .iter()
            .filter(|_| settings.shown == Shown::Visible);
        let excluded = settings
            .ignored
            .iter()
            .chain(hidden)
            .map(|pattern| Pattern::new(pattern, options));
        let needs_metadata = style.format == Format::Long
            || matches!(entry::sort_key(settings, style), Sort::Size | Sort::Time)
            || settings.inode
            || settings.blocks
            || style.has_hyperlinks;
        Ok(Self {
            cx,
            settings,
            style,
            printer: Printer::new(cx, settings, style),
            excluded: excluded.collect::<Result<_>>()?,
            needs_metadata,
            ahead: needs_metadata.then(|| Rc::new(ReadAhead::new(walk::crew(), Detail::Metadata))),
            pending: Buffer::new(),
            ancestors: Buffer::new(),
        })
    }

    fn complain(&self, failure: &str, path: &[u8], error: Error, is_operand: bool) -> Result<()> {
        let status = self.cx.status().max(1 + u8::from(is_operand));
        self.cx.report(
            error
                .context(format_args!("{failure} {}", quote(path)))
                .with_status(status),
        )
    }

    fn describe_operand(&self, path: &[u8]) -> Result<Metadata> {
        let shows_links = self.settings.directories_themselves
            || self.style.format == Format::Long
            || self.style.marks == Marks::Classify;
        match self.settings.follow {
            Some(Follow::Always | Follow::Operands) => self.cx.stat(path),
            None if shows_links => self.cx.lstat(path),
            None | Some(Follow::OperandsToDirectories) => match self.cx.stat(path) {
                Ok(target) if target.is_dir() => Ok(target),
                Ok(_) | Err(Error::Os(Errno::NotFound | Errno::SymlinkLoop)) => self.cx.lstat(path),
                failed => failed,
            },
        }
    }

    fn queue(&mut self, path: Vec<u8>, depth: usize) -> Result<()> {
        self.pending.push(Pending {
            _lease: Lease::new(path.len())?,
            path,
            depth,
        })
    }

    fn list_directory(&mut self, directory: &Pending, has_heading: bool) -> Result<()> {
        let Pending { path, depth, .. } = directory;
        let listed = Listing::new(self.cx, path, self.ahead.clone());
        let (mut listing, metadata) = match listed
            .and_then(|listing| Ok((listing, self.cx.stat(path)?)))
        {
            Ok(opened) => opened,
            Err(error) => return self.complain("cannot open directory", path, error, *depth == 0),
        };
        self.ancestors.truncate(*depth);
        if self
            .ancestors
            .iter()
            .any(|ancestor| ancestor.is_same_file(&metadata))
        {
            return self.cx.report(
                Error::new("not listing already-listed directory").context(quote_if_needed(path)),
            );
        }
        self.ancestors.push(metadata)?;
        if has_heading {
            self.printer.heading(path)?;
        }
        let dots = [".", ".."];
        let mut entries = Buffer::with_capacity(listing.entries().len() + dots.len())?;
        for name in dots.map(Vec::from) {
            if self.is_shown(&name)? {
                self.describe(path, name, Kind::Directory, None)?
                    .add_to(&mut entries)?;
            }
        }
        while let Some(DirEntry { name, kind }) = listing.advance()?.cloned() {
            if self.is_shown(&name)? {
                self.describe(path, name, kind, Some(&listing))?
                    .add_to(&mut entries)?;
            }
        }
        drop(listing);
        entry::sort(&mut entries, self.settings, self.style);
        for entry in entries
            .iter()
            .rev()
            .filter(|entry| self.settings.recursive && entry.kind == Kind::Directory)
        {
            if !is_dot(&entry.name) {
                self.queue(path::join(path::trim_slashes(path), &entry.name), depth + 1)?;
            }
        }
        self.printer.total(&entries)?;
        let widths = self.printer.measure(&entries)?;
        self.printer.files(path, &entries, &widths)
    }

    fn is_shown(&self, name: &[u8]) -> Result<bool> {
        tick()?;
        for pattern in &self.excluded {
            if pattern.matches(name)? {
                return Ok(false);
            }
        }
        Ok(match self.settings.shown {
            Shown::Visible => !name.starts_with(b"."),
            Shown::AlmostAll => !is_dot(name),
            Shown::All => true,
        })
    }

    /// Whether the kind that a directory tells is not enough to show an entry.
    fn needs_more_than(&self, kind: Kind) -> bool {
        let (settings, style) = (self.settings, self.style);
        let has_any = |keys: &[&str]| {
            style
                .colors
                .as_ref()
                .is_some_and(|colors| keys.iter().any(|key| colors.has(key)))
        };
        match kind {
            Kind::File => style.marks == Marks::Classify || has_any(&["ex", "su", "sg", "mh"]),
            Kind::Directory => has_any(&["ow", "st", "tw"]),
            Kind::Symlink if settings.follow == Some(Follow::Always) => {
                settings.recursive
                    || settings.directories_first
                    || style.marks != Marks::None
                    || style.colors.is_some()
            }
            Kind::Symlink => {
                settings.directories_first
                    || has_any(&["or"])
                    || style.colors.as_ref().is_some_and(Colors::follows_links)
            }
            _ => false,
        }
    }

    /// A `listing` stands at this entry.
    fn describe(
        &self,
        directory: &[u8],
        name: Vec<u8>,
        kind: Kind,
        listing: Option<&Listing>,
    ) -> Result<Entry> {
        if self.needs_metadata || self.needs_more_than(kind) {
            let path = path::join(if directory == b"." { b"" } else { directory }, &name);
            let follows = self.settings.follow == Some(Follow::Always);
            let described = if follows {
                self.cx.stat(&path)
            } else {
                listing
                    .and_then(Listing::metadata)
                    .map_or_else(|| self.cx.lstat(&path), Ok)
            };
            match described {
                Ok(metadata) => return Entry::described(self.cx, name, &path, metadata),
                Err(error) => self.complain("cannot access", &path, error, false)?,
            }
        }
        Ok(Entry {
            name,
            kind,
            metadata: None,
            link: None,
        })
    }
}

fn is_dot(name: &[u8]) -> bool {
    matches!(name, b"." | b"..")
}
