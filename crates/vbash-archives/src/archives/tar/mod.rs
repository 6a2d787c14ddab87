//! GNU tar.

mod compare;
mod create;
mod delegate;
mod edit;
pub mod export;
mod extract;
mod list;
mod member;
mod options;
mod reader;
mod rename;
mod select;
mod settings;
mod stream;
mod traditional;
mod writer;

use std::fmt::Display;

use vbash_kernel::Timestamp;
use vbash_toolkit::clock;
use vbash_toolkit::framework::prelude::*;

use self::extract::Extractor;
use self::list::Lister;
use self::member::{Member, escaped};
use self::options::OPTIONS;
use self::reader::Reader;
use self::rename::Renamer;
use self::select::Selection;
use self::settings::{Operation, Settings};
use super::confine::climbs;

pub(super) static TAR: Tool<Settings> = Tool::new(
    "tar",
    "-c|-t|-x|-d|-r|-u|-A|--delete [OPTION]... [FILE]...",
    "Pack and unpack tar archives",
    OPTIONS,
    run,
)
.rewrite(traditional::rewrite)
.failure_status(2)
.syntax_status(64)
.usage_hint(|_| "Try 'tar --help' or 'tar --usage' for more information.".into())
.notes("Without -P nothing is extracted outside the target folder, not even through a link that was there.");

const OPERATIONS: &str = "'-Acdtrux', '--delete' or '--test-label'";

/// What every operation works with.
struct Tar<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    operation: Operation,
    selection: Selection,
    renamer: Renamer<'a>,
    lister: Lister<'a>,
    newer_than: Option<Timestamp>,
}

fn run(cx: &Context, mut settings: Settings, _: Operands) -> Result<()> {
    settings.operations.dedup();
    settings.file = settings.file.or_else(|| cx.var("TAPE"));
    let operation = match settings.operations[..] {
        [] => {
            return Err(Error::usage(format_args!(
                "You must specify one of the {OPERATIONS} options"
            )));
        }
        [operation] => operation,
        _ => {
            return Err(Error::usage(
                "You may not specify more than one '-Acdtrux', '--delete' or  '--test-label' option",
            ));
        }
    };
    if settings.backup.is_some() && operation != Operation::Extract {
        return Err(Error::usage("backups are implemented only for extracting"));
    }
    match Tar::new(cx, &settings, operation).and_then(Tar::run) {
        Ok(()) if cx.status() == 2 => Err(Error::new(
            "Exiting with failure status due to previous errors",
        )),
        Err(Error::Failure(failure)) if failure.is_usage => Err(Error::Failure(failure)),
        Err(error) => cx
            .report(error)
            .and(Err(Error::new("Error is not recoverable: exiting now"))),
        Ok(()) => Ok(()),
    }
}

/// A date, or the time of a file whose name starts with `/` or `.`.
fn date_or_file(cx: &Context, text: &[u8]) -> Result<Timestamp> {
    if matches!(text, [b'/' | b'.', ..]) {
        return Ok(cx
            .stat(text)
            .context(|| format!("{}: Cannot stat", escaped(text)))?
            .modified);
    }
    let date = clock::parse_date(text, cx.now(), &clock::zone(&cx.environment()));
    date.ok_or_else(|| Error::usage(format_args!("Unknown date format {}", quote_value(text))))
}

/// Prints a warning, unless `--warning` has turned its `kind` off.
fn warn(cx: &Context, settings: &Settings, kind: &str, message: impl Display) -> Result<()> {
    let verdict = |word: &Vec<u8>| match word.strip_prefix(b"no-") {
        Some(off) => (off == kind.as_bytes()).then_some(false),
        None if word == b"none" => Some(false),
        None => (word == kind.as_bytes() || word == b"all").then_some(true),
    };
    if settings
        .warnings
        .iter()
        .rev()
        .find_map(verdict)
        .unwrap_or(true)
    {
        cx.warn(message)
    } else {
        Ok(())
    }
}

fn enter(cx: &Context, folder: &[u8]) -> Result<()> {
    if *cx.cwd() == *folder {
        Ok(())
    } else {
        cx.chdir(folder)
            .context(|| format!("{}: Cannot open", escaped(folder)))
    }
}

impl<'a> Tar<'a> {
    fn new(cx: &'a Context<'a>, settings: &'a Settings, operation: Operation) -> Result<Self> {
        Ok(Self {
            cx,
            settings,
            operation,
            selection: Selection::new(cx, settings)?,
            renamer: Renamer::new(cx, settings)?,
            lister: Lister::new(cx, settings, operation),
            newer_than: settings
                .newer
                .as_ref()
                .map(|(date, _)| date_or_file(cx, date))
                .transpose()?,
        })
    }

    fn run(mut self) -> Result<()> {
        let (cx, settings) = (self.cx, self.settings);
        match self.operation {
            Operation::Create => self.create(),
            Operation::Append | Operation::Update | Operation::Concatenate => self.append(),
            Operation::Delete => self.delete(),
            Operation::List => self.each_member(|_, _| Ok(())),
            Operation::Compare => {
                self.each_member(|member, reader| compare::compare(cx, settings, member, reader))
            }
            Operation::Extract => {
                let mut extractor = Extractor::new(cx, settings)?;
                let extracted =
                    self.each_member(|member, reader| extractor.extract(member, reader));
                extractor.finish().and(extracted)
            }
        }
    }

    /// Gives `take` each wanted member under its new name, in the folder that it belongs in.
    fn each_member(
        &mut self,
        mut take: impl FnMut(Member, &mut Reader) -> Result<()>,
    ) -> Result<()> {
        let (cx, settings) = (self.cx, self.settings);
        let mut awaited = settings.starting_file.as_deref();
        stream::reading(cx, settings, |input| {
            let mut reader = Reader::new(cx, input, settings.ignore_zeros);
            while let Some(member) = reader.next()? {
                awaited = awaited
                    .filter(|name| path::trim_slashes(name) != path::trim_slashes(&member.name));
                let is_due =
                    awaited.is_none() && self.newer_than.is_none_or(|time| member.modified >= time);
                if let Some(folder) = self
                    .selection
                    .take(&member.name, settings.occurrence)?
                    .filter(|_| is_due)
                {
                    enter(cx, &folder)?;
                    self.admit(member)?
                        .map_or(Ok(()), |member| take(member, &mut reader))?;
                }
            }
            reader.finish_record(settings.record_size())
        })?;
        if let Some(name) = awaited {
            cx.report(Error::new(format_args!(
                "{}: Not found in archive",
                escaped(name)
            )))?;
        }
        self.selection.report_missing(cx)
    }

    /// Renames and lists a member. It gives `None` for one that is not to be touched.
    fn admit(&mut self, stored: Member) -> Result<Option<Member>> {
        let mut member = stored.clone();
        self.renamer.apply(&mut member, self.settings.strip)?;
        if self.operation == Operation::Extract
            && climbs(&stored.name)
            && !self.settings.absolute_names
        {
            self.cx.report(Error::new(format_args!(
                "{}: Member name contains '..'",
                escaped(&stored.name)
            )))?;
            return Ok(None);
        }
        if member.name.is_empty()
            && (self.operation != Operation::List || self.settings.show_transformed)
        {
            return Ok(None);
        }
        self.lister.show(
            &member,
            if self.settings.show_transformed {
                &member.name
            } else {
                &stored.name
            },
        )?;
        Ok(Some(member))
    }
}
