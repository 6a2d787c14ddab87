//! `realpath` and `readlink`

use vbash_toolkit::framework::expect_operands;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::canonical::{Existence, canonicalize, is_within, relative_path};

pub(super) static REALPATH: Tool<Settings> = Tool::new(
    "realpath",
    "[OPTION]... FILE...",
    "Print absolute paths, with symbolic links resolved",
    opt_table![
        EXISTING,
        MISSING,
        Opt::flag("-L --logical", "resolve .. before symbolic links", |s| {
            s.links = Links::Last
        }),
        Opt::flag(
            "-P --physical",
            "resolve symbolic links as they come (the default)",
            |s| s.links = Links::AtOnce,
        ),
        Opt::flag(
            "-s --strip --no-symlinks",
            "leave symbolic links as they are",
            |s| s.links = Links::Never,
        ),
        Opt::flag("-q --quiet", "hide most errors", |s| {
            s.shows_errors = Some(false)
        }),
        Opt::value(
            "--relative-to",
            "DIR",
            "print the way from this directory",
            |s, dir| set(&mut s.origin, dir),
        ),
        Opt::value(
            "--relative-base",
            "DIR",
            "print relative paths only below here",
            |s, dir| set(&mut s.base, dir),
        ),
        ZERO,
    ],
    realpath,
);

pub(super) static READLINK: Tool<Settings> = Tool::new(
    "readlink",
    "[OPTION]... FILE...",
    "Print the targets of symbolic links",
    opt_table![
        Opt::flag(
            "-f --canonicalize",
            "resolve the whole path; its last name may be missing",
            |s| {
                s.existence = Some(Existence::AllButLast);
            },
        ),
        EXISTING,
        MISSING,
        Opt::flag("-n --no-newline", "do not end the line", |s| {
            s.omits_terminator = true
        }),
        Opt::flag("-q -s --quiet --silent", "hide errors (the default)", |s| {
            s.shows_errors = Some(false)
        }),
        Opt::flag("-v --verbose", "report errors", |s| {
            s.shows_errors = Some(true)
        }),
        ZERO,
    ],
    readlink,
);

const EXISTING: Opt<Settings> = Opt::flag(
    "-e --canonicalize-existing",
    "resolve a path that must exist",
    |s| {
        s.existence = Some(Existence::All);
    },
);
const MISSING: Opt<Settings> = Opt::flag(
    "-m --canonicalize-missing",
    "resolve a path that need not exist",
    |s| {
        s.existence = Some(Existence::Nothing);
    },
);
const ZERO: Opt<Settings> = Opt::flag("-z --zero", "end each line with NUL", |s| s.is_zero = true);

#[derive(Default)]
pub(super) struct Settings {
    existence: Option<Existence>,
    links: Links,
    origin: Option<Vec<u8>>,
    base: Option<Vec<u8>>,
    shows_errors: Option<bool>,
    omits_terminator: bool,
    is_zero: bool,
}

/// When symbolic links are resolved.
#[derive(Clone, Copy, Default, PartialEq)]
enum Links {
    #[default]
    AtOnce,
    Last,
    Never,
}

fn realpath(cx: &Context, mut settings: Settings, files: Operands) -> Result<()> {
    expect_operands(&files, 1, usize::MAX)?;
    settings.shows_errors.get_or_insert(true);
    let existence = settings.existence.unwrap_or_default();
    let resolve = |name: &[u8]| {
        let resolved = canonicalize(cx, name, existence, settings.links == Links::AtOnce)?;
        if settings.links == Links::Last {
            canonicalize(cx, &resolved, existence, true)
        } else {
            Ok(resolved)
        }
    };
    let directory = |name: &[u8]| {
        let slash: &[u8] = if existence == Existence::All && !name.is_empty() {
            b"/"
        } else {
            b""
        };
        resolve(&[name, slash].concat()).context(|| quote_if_needed(name))
    };
    let origin = settings
        .origin
        .as_deref()
        .or(settings.base.as_deref())
        .map(directory)
        .transpose()?;
    let base = directory(settings.base.as_deref().unwrap_or(b"/"))?;
    print_each(cx, &settings, &files, |name| {
        let resolved = resolve(name)?;
        let origin = origin
            .as_ref()
            .filter(|origin| is_within(origin, &base) && is_within(&resolved, &base));
        Ok(origin
            .map(|origin| relative_path(&resolved, origin))
            .unwrap_or(resolved))
    })
}

fn readlink(cx: &Context, mut settings: Settings, files: Operands) -> Result<()> {
    expect_operands(&files, 1, usize::MAX)?;
    if files.len() > 1 && std::mem::take(&mut settings.omits_terminator) {
        cx.warn("ignoring --no-newline with multiple arguments")?;
    }
    print_each(cx, &settings, &files, |name| match settings.existence {
        Some(existence) => canonicalize(cx, name, existence, true),
        None => cx.read_link(name),
    })
}

fn print_each(
    cx: &Context,
    settings: &Settings,
    files: &[Vec<u8>],
    resolve: impl Fn(&[u8]) -> Result<Vec<u8>>,
) -> Result<()> {
    let terminator =
        Some(if settings.is_zero { 0 } else { b'\n' }).filter(|_| !settings.omits_terminator);
    for name in files {
        match resolve(name) {
            Ok(resolved) => cx.out.write(&[&resolved, terminator.as_slice()].concat())?,
            Err(Error::Os(_)) if settings.shows_errors != Some(true) => cx.set_status(1),
            Err(error) => cx.report(error.context(quote_if_needed(name)))?,
        }
    }
    Ok(())
}
