//! `touch`

use vbash_kernel::Timestamp;
use vbash_toolkit::clock::{self, TimeZone};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::operands::{each_operand, expect_files};

pub(super) static TOUCH: Tool<Settings> = Tool::new(
    "touch",
    "[OPTION]... FILE...",
    "Set the times of files, creating those that are missing",
    OPTIONS,
    run,
);

#[derive(Default)]
pub(super) struct Settings {
    sets_accessed: bool,
    sets_modified: bool,
    never_creates: bool,
    changes_links: bool,
    date: Option<Vec<u8>>,
    stamp: Option<Vec<u8>>,
    reference: Option<Vec<u8>>,
}

const IS_ACCESS_TIME: &[(&str, bool)] = &[
    ("atime", true),
    ("access", true),
    ("use", true),
    ("mtime", false),
    ("modify", false),
];

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-a", "change only the access time", |s| {
        s.sets_accessed = true
    }),
    Opt::flag("-m", "change only the modification time", |s| {
        s.sets_modified = true
    }),
    Opt::value(
        "--time",
        "WORD",
        "change only this time: atime or mtime",
        |s, word| {
            *if choose("--time", word, IS_ACCESS_TIME)? {
                &mut s.sets_accessed
            } else {
                &mut s.sets_modified
            } = true;
            Ok(())
        },
    ),
    Opt::flag("-c --no-create", "create no file", |s| {
        s.never_creates = true
    }),
    Opt::flag(
        "-h --no-dereference",
        "change a symbolic link, not its target",
        |s| s.changes_links = true,
    ),
    Opt::value(
        "-d --date",
        "TEXT",
        "use this time, as date -d reads it",
        |s, text| set(&mut s.date, text),
    ),
    Opt::value(
        "-t",
        "STAMP",
        "use the time [[CC]YY]MMDDhhmm[.ss]",
        |s, stamp| set(&mut s.stamp, stamp),
    ),
    Opt::value(
        "-r --reference",
        "FILE",
        "use this file's times",
        |s, file| set(&mut s.reference, file),
    ),
    Opt::flag("-f", "no effect, as in GNU touch", |_| {}),
];

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    let (accessed, modified) = times(cx, &settings)?;
    let accessed = (settings.sets_accessed || !settings.sets_modified).then_some(accessed);
    let modified = (settings.sets_modified || !settings.sets_accessed).then_some(modified);
    expect_files(&files)?;
    each_operand(cx, &files, |name| {
        let file = if name == b"-" { b"/dev/stdout" } else { name };
        let set_times = || cx.set_times(file, accessed, modified, !settings.changes_links);
        match set_times() {
            Err(Error::Os(Errno::NotFound)) if settings.never_creates => Ok(()),
            result if settings.never_creates || settings.changes_links || name.ends_with(b"/") => {
                result.context(|| format!("setting times of {}", quote(name)))
            }
            Err(Error::Os(_)) => cx
                .open(file, Open::WRITE)
                .and_then(|_| set_times())
                .context(|| format!("cannot touch {}", quote(name))),
            result => result,
        }
    })
}

/// The access time and the modification time to set.
fn times(cx: &Context, settings: &Settings) -> Result<(Timestamp, Timestamp)> {
    let zone = || clock::zone(&cx.environment());
    let invalid = |text| Error::new(format_args!("invalid date format {}", quote_value(text)));
    let now = cx.now();
    let (accessed, modified) = match (&settings.stamp, &settings.reference, &settings.date) {
        (Some(stamp), None, None) => {
            let time = parse_stamp(stamp, now, &zone()).ok_or_else(|| invalid(stamp))?;
            (time, time)
        }
        (Some(_), ..) => {
            return Err(Error::usage(
                "cannot specify times from more than one source",
            ));
        }
        (_, Some(file), _) => {
            let found = if settings.changes_links {
                cx.lstat(file)
            } else {
                cx.stat(file)
            };
            let found = found.context(|| format!("failed to get attributes of {}", quote(file)))?;
            (found.accessed, found.modified)
        }
        _ => (now, now),
    };
    let Some(text) = &settings.date else {
        return Ok((accessed, modified));
    };
    let from = |base| clock::parse_date(text, base, &zone()).ok_or_else(|| invalid(text));
    Ok((from(accessed)?, from(modified)?))
}

/// A leap second is the one after second 59.
fn parse_stamp(stamp: &[u8], now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let Some(minute) = stamp.strip_suffix(b".60") else {
        return clock::parse_stamp(stamp, now, zone);
    };
    let before = clock::parse_stamp(&[minute, b".59"].concat(), now, zone)?;
    Timestamp::from_second(before.as_second() + 1).ok()
}
