//! `unzip`

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::require_operands;
use vbash_toolkit::framework::setters::{push, set};

use super::archive::{Archive, Member};
use super::extract::Extractor;
use super::{Globs, list, spread_lists};

pub(super) const WARNED: u8 = 1;
pub(super) const DAMAGED: u8 = 2;
const NO_ARCHIVE: u8 = 9;
const NO_MATCH: u8 = 11;

#[derive(Clone, Copy, Default, PartialEq)]
enum Operation {
    #[default]
    Extract,
    List,
    ListFully,
    ListNames,
    Test,
    Print,
    Comment,
}

#[derive(Default)]
pub(in crate::archives) struct Settings {
    operation: Operation,
    is_zipinfo: bool,
    excluded: Vec<Vec<u8>>,
    ignores_case: bool,
    pub(super) quietness: u8,
    pub(super) target: Option<Vec<u8>>,
    pub(super) overwrites: Option<bool>,
    pub(super) only_newer: bool,
    pub(super) only_existing: bool,
    pub(super) drops_paths: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-l", "list the members", |s| s.operation = Operation::List),
    Opt::flag("-v", "list them with sizes and checksums", |s| {
        s.operation = Operation::ListFully
    }),
    Opt::flag("-Z", "with -1, list only their names", |s| {
        s.is_zipinfo = true
    }),
    Opt::flag("-1 -2", "", |s| s.operation = Operation::ListNames),
    Opt::flag("-t", "check them", |s| s.operation = Operation::Test),
    Opt::flag("-p", "print their content", |s| {
        (s.operation, s.quietness) = (Operation::Print, 2)
    }),
    Opt::flag("-c", "print their names and content", |s| {
        s.operation = Operation::Print
    }),
    Opt::flag("-z", "print the archive's comment", |s| {
        s.operation = Operation::Comment
    }),
    Opt::value("-d", "DIR", "extract into DIR", |s, folder| {
        set(&mut s.target, folder)
    }),
    Opt::value("-x", "GLOB...", "leave out what matches", |s, glob| {
        push(&mut s.excluded, glob)
    }),
    Opt::flag("-C", "let globs ignore case", |s| s.ignores_case = true),
    Opt::flag("-o", "overwrite files without asking", |s| {
        s.overwrites = Some(true)
    }),
    Opt::flag("-n", "never overwrite", |s| s.overwrites = Some(false)),
    Opt::flag("-u", "extract only what is new or newer", |s| {
        s.only_newer = true
    }),
    Opt::flag("-f", "extract only what is newer", |s| {
        (s.only_newer, s.only_existing) = (true, true)
    }),
    Opt::flag("-j", "keep only the last name of each path", |s| {
        s.drops_paths = true
    }),
    Opt::flag("-q", "print less; twice, even less", |s| {
        s.quietness = s.quietness.saturating_add(1)
    }),
    Opt::unsupported("-P", "encryption is not implemented"),
];

pub(in crate::archives) static UNZIP: Tool<Settings> = Tool::new(
    "unzip",
    "[OPTION]... ARCHIVE [GLOB]...",
    "List, check and unpack zip archives",
    OPTIONS,
    run,
)
.rewrite(|arguments| {
    spread_lists(arguments, &["-x"]);
    Ok(())
})
.failure_status(DAMAGED)
.usage_status(10)
.notes("Members are stored or deflated. Nothing is extracted outside the target folder.");

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    require_operands(&operands, 1)?;
    if settings.is_zipinfo != (settings.operation == Operation::ListNames) {
        return Err(Error::usage(
            "of zipinfo's formats, only -Z1 is implemented",
        ));
    }
    let (name, mut archive) = open(cx, &operands[0])?;
    if settings.quietness == 0 && !settings.is_zipinfo {
        cx.out.line(&[b"Archive:  ", &name[..]].concat())?;
        archive
            .zip
            .comment()
            .lines()
            .try_for_each(|line| cx.out.line(line))?;
    }
    let (members, unmatched) = choose_members(&settings, &archive, &operands[1..])?;
    match settings.operation {
        Operation::Extract => Extractor::new(cx, &settings)?.extract(&mut archive, &members)?,
        Operation::List => list::briefly(&cx.out, &members, settings.quietness < 2)?,
        Operation::ListFully => list::fully(&cx.out, &members, settings.quietness < 2)?,
        Operation::ListNames => members
            .iter()
            .try_for_each(|member| cx.out.line(&member.name))?,
        Operation::Test => test(cx, &settings, &name, &mut archive, &members)?,
        Operation::Print => members
            .iter()
            .try_for_each(|member| print(cx, &settings, &mut archive, member))?,
        Operation::Comment => {}
    }
    for glob in unmatched {
        cx.write_stderr(&[b"caution: filename not matched:  ", glob, b"\n"].concat())?;
        cx.set_status(NO_MATCH);
    }
    Ok(())
}

fn open(cx: &Context, given: &[u8]) -> Result<(Vec<u8>, Archive)> {
    let shown = given.as_bstr();
    let mut problem = Error::new(format_args!(
        " cannot find or open {shown}, {shown}.zip or {shown}.ZIP."
    ));
    for name in ["", ".zip", ".ZIP"].map(|suffix| [given, suffix.as_bytes()].concat()) {
        match cx.open(&name, Open::READ).and_then(Archive::open) {
            Ok(archive) => return Ok((name, archive)),
            Err(Error::Os(_)) => {}
            Err(error) => problem = error.context(quote(&name)),
        }
    }
    Err(problem.with_status(NO_ARCHIVE))
}

/// The members that are wanted, and the globs that match none.
fn choose_members<'a>(
    settings: &Settings,
    archive: &Archive,
    wanted: &'a [Vec<u8>],
) -> Result<(Buffer<Member>, Vec<&'a [u8]>)> {
    let (included, excluded) = (
        Globs::new(wanted, settings.ignores_case)?,
        Globs::new(&settings.excluded, settings.ignores_case)?,
    );
    let mut unmatched: Vec<_> = wanted.iter().map(|glob| Some(&glob[..])).collect();
    let mut chosen = Buffer::new();
    for member in archive.members()?.drain(..) {
        let glob = included
            .find(&member.name)?
            .inspect(|&index| unmatched[index] = None);
        if (glob.is_some() || wanted.is_empty()) && excluded.find(&member.name)?.is_none() {
            chosen.push(member)?;
        }
    }
    Ok((chosen, unmatched.into_iter().flatten().collect()))
}

/// A name, in the columns that unzip gives it.
pub(super) fn padded(name: &[u8]) -> Vec<u8> {
    [name, &b" ".repeat(22usize.saturating_sub(name.len()))].concat()
}

/// The line that tells of unpacking a member.
pub(super) fn progress(member: &Member, shown: &[u8]) -> Vec<u8> {
    [
        if member.is_stored {
            b" extracting: "
        } else {
            b"  inflating: "
        },
        &padded(shown)[..],
        b"  ",
    ]
    .concat()
}

/// Gives `emit` the member's content. It reports a wrong checksum, and tells whether that was right.
pub(super) fn unpack(
    cx: &Context,
    archive: &mut Archive,
    member: &Member,
    emit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<bool> {
    let Some(fault) = archive.read(member, emit).context(|| quote(&member.name))? else {
        return Ok(true);
    };
    cx.set_status(DAMAGED);
    cx.write_stderr(&[&padded(&member.name)[..], b"  ", fault.as_bytes(), b"\n"].concat())?;
    Ok(false)
}

fn print(cx: &Context, settings: &Settings, archive: &mut Archive, member: &Member) -> Result<()> {
    let is_announced = settings.quietness == 0 && !member.is_dir();
    if is_announced {
        cx.out.line(&progress(member, &member.name))?;
    }
    unpack(cx, archive, member, |bytes| cx.out.write(bytes))?;
    cx.out.repeat(b'\n', is_announced.into())
}

fn test(
    cx: &Context,
    settings: &Settings,
    name: &[u8],
    archive: &mut Archive,
    members: &[Member],
) -> Result<()> {
    for member in members {
        let fault = match archive.read(member, |_| Ok(())) {
            Err(Error::Stopped) => return Err(Error::Stopped),
            read => read.unwrap_or_else(|error| Some(error.to_string())),
        };
        if fault.is_some() {
            cx.set_status(DAMAGED);
        }
        if fault.is_some() || settings.quietness == 0 {
            let outcome = fault.as_deref().unwrap_or("OK").as_bytes();
            cx.out
                .line(&[b"    testing: ", &padded(&member.name)[..], b"   ", outcome].concat())?;
        }
    }
    match (cx.status(), settings.quietness) {
        (0, 2..) => Ok(()),
        (0, _) => writeln!(
            cx.out,
            "No errors detected in compressed data of {}.",
            name.as_bstr()
        ),
        _ => writeln!(
            cx.out,
            "At least one error was detected in {}.",
            name.as_bstr()
        ),
    }
}
