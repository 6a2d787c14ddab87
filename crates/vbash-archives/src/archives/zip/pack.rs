//! `zip`

use std::cell::Cell;
use std::io::{SeekFrom, Write};

use vbash_kernel::Rewrite;
use vbash_toolkit::clock;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::require_operands;
use vbash_toolkit::framework::setters::push;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::archive::{Archive, CODEC_SIZE, Member, Sink, from_zip, text, zip_time};
use super::deflated::{self, Content};
use super::plan::Plan;
use super::{saving, spread_lists};

const NOTHING_TO_DO: u8 = 12;
const UNREADABLE_FILE: u8 = 18;
/// A file up to this size is stored if compressing would make it larger.
const TRIAL_SIZE: usize = 4 << 10;
const DEFAULT_LEVEL: u32 = 6;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Operation {
    #[default]
    Add,
    Update,
    Freshen,
    Delete,
}

#[derive(Default)]
pub(in crate::archives) struct Settings {
    pub(super) operation: Operation,
    pub(super) recurses: bool,
    pub(super) drops_paths: bool,
    pub(super) drops_folders: bool,
    pub(super) keeps_links: bool,
    pub(super) included: Vec<Vec<u8>>,
    pub(super) excluded: Vec<Vec<u8>>,
    level: Option<u32>,
    is_quiet: bool,
    moves: bool,
    tests: bool,
    reads_names: bool,
    only_shows: bool,
    writes_stdout: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-r --recurse-paths", "add what directories hold", |s| {
        s.recurses = true
    }),
    Opt::flag("-u --update", "add only what is new or newer", |s| {
        s.operation = Operation::Update
    }),
    Opt::flag("-f --freshen", "replace only what is newer", |s| {
        s.operation = Operation::Freshen
    }),
    Opt::flag("-d --delete", "delete the members that match", |s| {
        s.operation = Operation::Delete
    }),
    Opt::flag("-m --move", "remove the files once they are packed", |s| {
        s.moves = true
    }),
    Opt::flag(
        "-j --junk-paths",
        "store only the last name of each path",
        |s| s.drops_paths = true,
    ),
    Opt::flag("-D --no-dir-entries", "store no directories", |s| {
        s.drops_folders = true
    }),
    Opt::flag("-y --symlinks", "store links, not their targets", |s| {
        s.keeps_links = true
    }),
    Opt::value(
        "-x --exclude",
        "GLOB...",
        "leave out what matches",
        |s, glob| push(&mut s.excluded, bare(glob)),
    ),
    Opt::value(
        "-i --include",
        "GLOB...",
        "take only what matches",
        |s, glob| push(&mut s.included, bare(glob)),
    ),
    Opt::digits("store (0), or compress fast (1) to best (9)", |s, level| {
        parse_number(&level[level.len() - 1..], "invalid level").map(|level| s.level = Some(level))
    }),
    Opt::flag("-@ --names-stdin", "read names from standard input", |s| {
        s.reads_names = true
    }),
    Opt::flag("-T --test", "check the archive", |s| s.tests = true),
    Opt::flag("--show-files", "list the members; also -sf", |s| {
        s.only_shows = true
    }),
    Opt::flag("-q --quiet", "print no progress", |s| s.is_quiet = true),
    Opt::flag(
        "-X --no-extra",
        "store no extra fields, as is usual here",
        |_| {},
    ),
    Opt::unsupported(
        "-e --encrypt -P --password",
        "encryption is not implemented",
    ),
];

pub(in crate::archives) static ZIP: Tool<Settings> = Tool::new(
    "zip",
    "[OPTION]... ARCHIVE [FILE]...",
    "Pack files into a zip archive",
    OPTIONS,
    run,
)
.rewrite(|arguments| {
    spread_lists(arguments, &["-x", "-i", "--exclude", "--include"]);
    arguments
        .iter_mut()
        .filter(|word| *word == b"-sf")
        .for_each(|word| *word = b"--show-files".to_vec());
    Ok(())
})
.failure_status(15)
.usage_status(16)
.notes("Names must be UTF-8. Times are stored as local times, to two seconds.");

fn bare(glob: &[u8]) -> &[u8] {
    glob.strip_prefix(b"./").unwrap_or(glob)
}

pub(super) fn notify(cx: &Context, settings: &Settings, message: &str) -> Result<()> {
    match settings {
        Settings { is_quiet: true, .. } => Ok(()),
        Settings {
            writes_stdout: true,
            ..
        } => cx.write_stderr(format!("{message}\n").as_bytes()),
        _ => cx.out.line(message.as_bytes()),
    }
}

fn run(cx: &Context, mut settings: Settings, mut operands: Operands) -> Result<()> {
    require_operands(&operands, 1)?;
    let mut name = operands.remove(0);
    settings.writes_stdout = name == b"-";
    if !settings.writes_stdout && !path::base_name(&name).contains(&b'.') {
        name.extend(b".zip");
    }
    let old = match cx.open(&name, Open::READ) {
        _ if settings.writes_stdout => None,
        Err(Error::Os(Errno::NotFound)) => None,
        file => Some(
            file.and_then(Archive::open)
                .context(|| quote(&name))
                .map_err(|error| error.with_status(3))?,
        ),
    };
    let members = old
        .as_ref()
        .map(Archive::members)
        .transpose()?
        .unwrap_or_default();
    if settings.only_shows {
        return show(cx, &members);
    }
    let mut plan = Plan::new(cx, &settings, &name, &members)?;
    let listed = if settings.reads_names {
        cx.input(b"-")?.read_all()?
    } else {
        Buffer::new()
    };
    operands
        .iter()
        .map(Vec::as_slice)
        .chain(listed.lines())
        .try_for_each(|operand| plan.take(operand))?;
    let refreshes = matches!(settings.operation, Operation::Update | Operation::Freshen);
    if refreshes && operands.is_empty() {
        members
            .iter()
            .try_for_each(|member| plan.take(&member.name))?;
    }
    if plan.has_changes() {
        rewrite(cx, &settings, &name, &plan, old)?;
    } else if !settings.tests || old.is_none() {
        cx.set_status(NOTHING_TO_DO);
        return if refreshes {
            Ok(())
        } else {
            writeln!(cx.out, "\nzip error: Nothing to do! ({})", name.as_bstr())
        };
    }
    if settings.tests && !settings.writes_stdout {
        test(cx, &settings, &name)?;
    }
    if settings.moves && cx.status() == 0 {
        for (file, metadata) in plan
            .entries
            .values()
            .rev()
            .filter_map(|entry| entry.source.as_ref())
        {
            // A folder stays if something in it was left out.
            if metadata.is_dir() {
                cx.remove_dir(file).optional().map(drop)?
            } else {
                cx.remove_file(file).context(|| quote(file))?
            }
        }
    }
    Ok(())
}

fn show(cx: &Context, members: &[Member]) -> Result<()> {
    cx.out.line(b"Archive contains:")?;
    members
        .iter()
        .try_for_each(|member| cx.out.line(&[b"  ", &member.name[..]].concat()))?;
    let total: u128 = members.iter().map(|member| u128::from(member.size)).sum();
    writeln!(cx.out, "Total {} entries ({total} bytes)", members.len())
}

fn test(cx: &Context, settings: &Settings, name: &[u8]) -> Result<()> {
    let mut archive = Archive::open(cx.open(name, Open::READ)?)?;
    for member in archive.members()?.iter() {
        if let Some(fault) = archive.read(member, |_| Ok(()))? {
            return Err(Error::new(fault)
                .context(quote(&member.name))
                .with_status(8));
        }
    }
    notify(cx, settings, &format!("test of {} OK", name.as_bstr()))
}

/// Writes the new archive beside the old one, which it replaces only when it is whole.
fn rewrite(
    cx: &Context,
    settings: &Settings,
    name: &[u8],
    plan: &Plan,
    mut old: Option<Archive>,
) -> Result<()> {
    let _compressor = Lease::new(CODEC_SIZE)?;
    let started = if settings.writes_stdout {
        cx.replace(b"/tmp/zip").map(Rewrite::from)
    } else if old.is_some() {
        cx.rewrite(name)
    } else {
        cx.replace(name).map(Rewrite::from)
    };
    let rewrite = started.context(|| quote(name))?;
    let draft = rewrite.file();
    let failure = Cell::new(None);
    let mut writer = ZipWriter::new(Sink::new(draft, &failure));
    let mut deflated = Buffer::new();
    for (member, entry) in plan.entries.iter().filter(|(_, entry)| !entry.is_deleted) {
        let added = match &entry.source {
            Some((file, metadata)) => add(cx, settings, &mut writer, member, file, metadata)?,
            None => Added::Nothing,
        };
        let is_added = !matches!(added, Added::Nothing);
        if let Added::Deflated(content) = added {
            deflated.push((&member[..], content))?;
        }
        if let (false, Some(index), Some(old)) = (is_added, entry.old, &mut old) {
            old.zip
                .by_index_raw(index)
                .and_then(|kept| writer.raw_copy_file(kept))
                .map_err(from_zip)?;
        }
        failure.take().map_or(Ok(()), Err)?;
    }
    writer.finish().map_err(from_zip)?;
    failure.take().map_or(Ok(()), Err)?;
    drop(old);
    deflated::correct_headers(draft, &deflated)?;
    report(cx, settings, plan, &Archive::open(draft.clone())?)?;
    if settings.writes_stdout {
        draft.seek(SeekFrom::Start(0))?;
        Input::new(draft.clone()).copy_to(&cx.out).map(drop)
    } else {
        rewrite.commit().context(|| quote(name))
    }
}

enum Added {
    /// There is no file, or it could not be read.
    Nothing,
    Complete,
    /// Its headers are still to be corrected.
    Deflated(Content),
}

fn add(
    cx: &Context,
    settings: &Settings,
    writer: &mut ZipWriter<Sink>,
    name: &[u8],
    file: &[u8],
    metadata: &Metadata,
) -> Result<Added> {
    let time = clock::zone(&cx.environment()).to_datetime(metadata.modified);
    let options = SimpleFileOptions::default()
        .last_modified_time(zip_time(time))
        .unix_permissions(metadata.mode);
    let is_large = metadata.size >> 31 > 0;
    let options = options
        .compression_method(CompressionMethod::Stored)
        .large_file(is_large);
    match metadata.kind {
        Kind::Directory => writer
            .add_directory(text(name)?, options)
            .map_err(from_zip)?,
        Kind::Symlink => writer
            .add_symlink(text(name)?, text(&cx.read_link(file)?)?, options)
            .map_err(from_zip)?,
        _ => {
            let Some(mut input) = cx.attempt(
                cx.input(file)
                    .context(|| quote(file))
                    .map_err(|error| error.with_status(UNREADABLE_FILE)),
            )?
            else {
                return Ok(Added::Nothing);
            };
            let level = settings.level.unwrap_or(DEFAULT_LEVEL);
            let start = input.peek(TRIAL_SIZE)?;
            // A small file is stored if it would not shrink.
            let is_small = start.len() < TRIAL_SIZE && !is_large;
            if level > 0 && is_small {
                writer.start_file(text(name)?, options).map_err(from_zip)?;
                let content = deflated::deflate_or_store(level, start, writer)?;
                input.chunk()?;
                return Ok(content.map_or(Added::Complete, Added::Deflated));
            }
            let deflates = level > 0;
            // The sizes of a large file are in other fields, so that is left to the crate.
            if deflates && !is_large {
                writer.start_file(text(name)?, options).map_err(from_zip)?;
                return deflated::deflate(level, &mut input, writer).map(Added::Deflated);
            }
            let deflated = options
                .compression_method(CompressionMethod::Deflated)
                .compression_level(Some(level.into()));
            writer
                .start_file(text(name)?, if deflates { deflated } else { options })
                .map_err(from_zip)?;
            while let Some(chunk) = input.chunk()? {
                chunk.chunks(16 << 10).try_for_each(|piece| {
                    tick_bytes(piece.len()).and_then(|()| Ok(writer.write_all(piece)?))
                })?;
            }
        }
    }
    Ok(Added::Complete)
}

fn report(cx: &Context, settings: &Settings, plan: &Plan, written: &Archive) -> Result<()> {
    let members = written.members()?;
    for (name, entry) in &plan.entries {
        let member = written
            .zip
            .index_for_name_raw(name)
            .map(|index| &members[index]);
        if entry.is_deleted {
            notify(cx, settings, &format!("deleting: {}", name.as_bstr()))?;
        } else if let Some(member) = member.filter(|_| entry.source.is_some()) {
            let verb = match (entry.old, settings.operation) {
                (None, _) => "  adding",
                (_, Operation::Freshen) => "freshening",
                _ => "updating",
            };
            let (method, saving) = (
                if member.is_stored {
                    "stored"
                } else {
                    "deflated"
                },
                saving(member.size, member.packed_size),
            );
            notify(
                cx,
                settings,
                &format!("{verb}: {} ({method} {saving}%)", name.as_bstr()),
            )?;
        }
    }
    Ok(())
}
