//! `patch`. It has no terminal to ask, so each question gets its default answer.

mod choose;
mod hunks;
mod options;
mod rejects;
mod save;

use std::cell::Cell;
use std::fmt::Display;

use hashbrown::HashMap;
use vbash_toolkit::diff::engine;
use vbash_toolkit::diff::patchfile::{Extent, Format, Header, Parser, Relation};
use vbash_toolkit::framework::prelude::*;

use self::options::{OPTIONS, ReadOnly, Settings, Verbosity};
use self::rejects::Rejects;
use super::shell_word;

pub(super) static PATCH: Tool<Settings> = Tool::new(
    "patch",
    "[OPTION]... [FILE [PATCH]]",
    "Apply a diff to files",
    OPTIONS,
    run,
)
.failure_status(2)
.usage_hint(super::usage_hint);

const SYMLINK_MODE: u32 = 0o120000;

struct Patcher<'a> {
    cx: &'a Context<'a>,
    settings: Settings,
    /// The file that the command line names.
    named_file: Option<Vec<u8>>,
    /// Whether the patch's last line lacks its newline, and that is still to be told.
    is_cut: Cell<bool>,
    messages: Output,
    /// Where `-o` sends the results.
    output: Option<Destination<'a>>,
    /// The files that this run has written. Each is backed up only once, and rejects are added to.
    written: HashMap<Vec<u8>, Lease>,
    /// What the files of this git commit held before it, since that is what its copies and renames mean.
    originals: HashMap<Vec<u8>, Buffer>,
}

/// The patch to one file, and how it is going.
#[derive(Default)]
struct Job<'a> {
    header: Header<'a>,
    source: Option<Vec<u8>>,
    is_reversed: bool,
    is_skipped: bool,
    is_inexact: bool,
    hunk_count: usize,
    rejects: Rejects,
}

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    if let Some(extra) = operands.get(2) {
        return Err(Error::usage(format_args!(
            "{}: extra operand",
            quoted(extra)
        )));
    }
    let fatal = |error: Error| {
        if error == Error::Stopped {
            error
        } else {
            Error::new(format_args!("**** {error}"))
        }
    };
    patch_all(cx, settings, &operands).map_err(fatal)
}

fn patch_all(cx: &Context, settings: Settings, operands: &[Vec<u8>]) -> Result<()> {
    if let Some(folder) = &settings.directory {
        cx.chdir(folder)
            .context(|| format!("Can't change to directory {} ", quoted(folder)))?;
    }
    let name = operands
        .get(1)
        .or(settings.input.as_ref())
        .map_or(&b"-"[..], |name| name);
    let text = cx.input(name).and_then(|mut input| input.read_all());
    let text = text.context(|| format!("Can't open patch file {} ", quoted(name)))?;
    let mut lines = engine::split_lines(&text)?;
    let is_cut = lines
        .last()
        .is_some_and(|last| !last.ends_with(b"\n") && !last.starts_with(b"\\"));
    lines.truncate(lines.len() - usize::from(is_cut));
    let mut patcher = Patcher::new(cx, settings, operands.first().cloned())?;
    patcher.is_cut.set(is_cut);
    let result = patcher.patch_files(&lines);
    let finished = match patcher.output {
        Some(output) if result.is_ok() => output.finish(),
        Some(output) => output.out.flush(),
        None => Ok(()),
    };
    finished.and(patcher.messages.flush()).and(result)
}

fn quoted(name: &[u8]) -> String {
    shell_word(name).as_bstr().to_string()
}

impl<'a> Patcher<'a> {
    fn new(cx: &'a Context<'a>, settings: Settings, named_file: Option<Vec<u8>>) -> Result<Self> {
        let (output, messages) = match settings.output.as_deref() {
            Some(b"-") => (Some(Destination::open(cx, None)?), Output::for_fd(cx, 2)),
            Some(name) if !settings.dry_run => {
                let file = Destination::open(cx, Some(name))
                    .context(|| format!("Can't create file {} ", quoted(name)))?;
                (Some(file), cx.out.clone())
            }
            _ => (None, cx.out.clone()),
        };
        Ok(Self {
            cx,
            settings,
            named_file,
            is_cut: Cell::new(false),
            messages,
            output,
            written: HashMap::new(),
            originals: HashMap::new(),
        })
    }

    fn say(&self, message: impl Display) -> Result<()> {
        writeln!(self.messages, "{message}")
    }

    fn inform(&self, message: impl Display) -> Result<()> {
        if self.settings.verbosity == Verbosity::Silent {
            Ok(())
        } else {
            self.say(message)
        }
    }

    fn detail(&self, message: impl Display) -> Result<()> {
        if self.settings.verbosity == Verbosity::Verbose {
            self.say(message)
        } else {
            Ok(())
        }
    }

    fn note_cut(&self) -> Result<()> {
        if self.is_cut.take() {
            self.say("patch unexpectedly ends in middle of line")
        } else {
            Ok(())
        }
    }

    fn patch_files(&mut self, lines: &[&[u8]]) -> Result<()> {
        let mut parser = Parser::new(lines, self.settings.binary);
        let is_empty = lines.is_empty() && !self.is_cut.get();
        while let Some(header) = parser.next_header(self.settings.format)? {
            let mut job = Job {
                header,
                ..Job::default()
            };
            if self.settings.reverse {
                job.reverse();
            }
            self.patch_file(&mut job, &mut parser)
                .or_else(|error| self.note_cut().and(Err(error)))?;
        }
        self.note_cut()?;
        if parser.lines_read() == 0 && !is_empty {
            return Err(Error::new("Only garbage was found in the patch input."));
        }
        self.detail(if parser.lines_read() < lines.len() {
            "Hmm...  Ignoring the trailing garbage.\ndone"
        } else {
            "done"
        })
    }

    fn patch_file(&mut self, job: &mut Job, parser: &mut Parser) -> Result<()> {
        if job.header.format == Format::Ed {
            return Err(Error::new("ed scripts are not supported"));
        }
        if !job
            .header
            .text
            .first()
            .is_some_and(|line| line.starts_with(b"diff --git "))
        {
            self.originals.clear();
        }
        self.choose_source(job, parser.lines_read())?;
        let destination = self.destination(job)?;
        let old_text = match (job.source.clone(), &destination) {
            (Some(source), Some(destination)) if !job.is_skipped => {
                self.open(job, &source, destination)?
            }
            _ => None,
        };
        job.is_skipped |= old_text.is_none();
        let new_text = self.apply_hunks(job, parser, old_text.as_deref().unwrap_or_default())?;
        if let (Some(destination), Some(old_text)) =
            (&destination, old_text.filter(|_| !job.is_skipped))
        {
            self.save(job, destination, old_text, &new_text)?;
        }
        if job.is_skipped || job.rejects.count > 0 {
            self.cx.set_status(1);
        }
        self.save_rejects(job, destination.as_deref())
    }

    /// The content of the file to patch, or `None` after telling why it is left alone.
    fn open(&mut self, job: &Job, source: &[u8], destination: &[u8]) -> Result<Option<Buffer>> {
        let (name, metadata) = (quoted(source), self.describe(source)?);
        let is_read_only = metadata
            .as_ref()
            .is_some_and(|file| file.is_file() && file.mode & 0o200 == 0);
        let refusal = match (&metadata, self.settings.read_only) {
            _ if job.header.format == Format::GitBinary => {
                format!("File {name}: git binary diffs are not supported.")
            }
            (Some(file), _) if file.kind != job.kind() => {
                let kind = if job.kind() == Kind::Symlink {
                    "symbolic link"
                } else {
                    "regular file"
                };
                format!("File {name} is not a {kind} -- refusing to patch")
            }
            (_, ReadOnly::Fail) if is_read_only => {
                format!("File {name} is read-only; refusing to patch")
            }
            (_, ReadOnly::Warn) if is_read_only && self.settings.output.is_none() => {
                self.say(format_args!(
                    "File {name} is read-only; trying to patch anyway"
                ))?;
                String::new()
            }
            _ => String::new(),
        };
        if !refusal.is_empty() {
            return self.say(refusal).map(|()| None);
        }
        let text = match (
            self.originals
                .get(source)
                .filter(|_| job.header.relation.is_some()),
            metadata,
        ) {
            (Some(original), _) => Buffer::adopt(original.to_vec())?,
            (_, Some(file)) if file.is_symlink() => Buffer::adopt(self.cx.read_link(source)?)?,
            (_, Some(_)) => self
                .cx
                .read_file(source)
                .context(|| format!("Can't open file {name} "))?,
            (_, None) => Buffer::new(),
        };
        self.check_prerequisite(job, &text)?;
        self.announce(job, source, destination)?;
        Ok(Some(text))
    }

    fn describe(&self, name: &[u8]) -> Result<Option<Metadata>> {
        if self.settings.follow_symlinks {
            self.cx.stat(name)
        } else {
            self.cx.lstat(name)
        }
        .optional()
    }

    fn check_prerequisite(&self, job: &Job, text: &[u8]) -> Result<()> {
        let Some(word) = job.header.prerequisite.filter(|word| {
            !text
                .split(u8::is_ascii_whitespace)
                .any(|field| field == *word)
        }) else {
            return Ok(());
        };
        let problem = format!("file doesn't appear to be the {} version --", quoted(word));
        match (self.settings.force, self.settings.batch) {
            (true, _) => self.inform(format_args!("Warning: this {problem} patching anyway.")),
            (_, true) => Err(Error::new(format_args!("This {problem} aborting."))),
            _ => self
                .say(format_args!("This {problem} patch anyway? [n] "))
                .and(Err(Error::new("aborted"))),
        }
    }

    fn announce(&self, job: &Job, source: &[u8], destination: &[u8]) -> Result<()> {
        let origin = match job.header.relation {
            Some(Relation::Renamed) if source == destination => self
                .stripped(&job.header.old)
                .map(|old| ("already renamed", old)),
            _ if source == destination => None,
            Some(Relation::Renamed) => Some(("renamed", source)),
            Some(Relation::Copied) => Some(("copied", source)),
            None => Some(("read", source)),
        };
        let origin = origin
            .map(|(how, name)| format!(" ({how} from {})", name.as_bstr()))
            .unwrap_or_default();
        let verb = if self.settings.dry_run {
            "checking"
        } else {
            "patching"
        };
        let kind = if job.kind() == Kind::Symlink {
            "symbolic link"
        } else {
            "file"
        };
        self.inform(format_args!(
            "{verb} {kind} {}{origin}",
            quoted(destination)
        ))?;
        self.detail("Using Plan A...")
    }
}

impl Job<'_> {
    fn reverse(&mut self) {
        self.header.reverse();
        self.is_reversed = !self.is_reversed;
    }

    fn kind(&self) -> Kind {
        if self.header.old.mode.or(self.header.new.mode) == Some(SYMLINK_MODE) {
            Kind::Symlink
        } else {
            Kind::File
        }
    }

    fn creates(&self) -> bool {
        self.header.old.extent == Extent::Absent
    }
}
