//! `pathchk`

use vbash_toolkit::framework::prelude::*;

use super::operands::each_operand;

pub(super) static PATHCHK: Tool<Settings> = Tool::new(
    "pathchk",
    "[OPTION]... NAME...",
    "Check that file names are valid, or portable",
    OPTIONS,
    |cx, settings, names| each_operand(cx, &names, |name| check(cx, &settings, name)),
)
.options_first();

/// The longest path and the longest name that every POSIX system takes.
const PORTABLE_PATH: usize = 255;
const PORTABLE_NAME: usize = 14;
const MAX_NAME: usize = 255;

#[derive(Default)]
pub(super) struct Settings {
    is_for_posix: bool,
    refuses_odd_starts: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-p", "check for any POSIX system, not for this one", |s| {
        s.is_for_posix = true
    }),
    Opt::flag(
        "-P",
        "refuse an empty name, and one that starts with -",
        |s| s.refuses_odd_starts = true,
    ),
    Opt::flag("--portability", "the same as -p -P", |s| {
        s.is_for_posix = true;
        s.refuses_odd_starts = true;
    }),
];

fn check(cx: &Context, settings: &Settings, name: &[u8]) -> Result<()> {
    if settings.refuses_odd_starts && path::components(name).any(|part| part.starts_with(b"-")) {
        return Err(Error::new(format_args!(
            "leading '-' in a component of file name {}",
            quote(name)
        )));
    }
    if name.is_empty() && (settings.is_for_posix || settings.refuses_odd_starts) {
        return Err(Error::new("empty file name"));
    }
    if settings.is_for_posix {
        return check_portability(cx, name);
    }
    match cx.lstat(name) {
        Err(Error::Os(Errno::NotFound)) if !name.is_empty() => check_components(name, MAX_NAME),
        found => found.map(drop).context(|| quote_if_needed(name)),
    }
}

fn check_portability(cx: &Context, name: &[u8]) -> Result<()> {
    let is_portable = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
    if let Some((start, end, _)) = name.char_indices().find(|&(_, _, c)| !is_portable(c)) {
        let end = if cx.is_utf8() { end } else { start + 1 };
        return Err(Error::new(format_args!(
            "nonportable character {} in file name {}",
            quote_value(&name[start..end]),
            quote(name)
        )));
    }
    if name.len() > PORTABLE_PATH {
        return Err(Error::new(format_args!(
            "limit {PORTABLE_PATH} exceeded by length {} of file name {}",
            name.len(),
            quote(name)
        )));
    }
    check_components(name, PORTABLE_NAME)
}

fn check_components(name: &[u8], limit: usize) -> Result<()> {
    match path::components(name).find(|part| part.len() > limit) {
        Some(part) => Err(Error::new(format_args!(
            "limit {limit} exceeded by length {} of file name component {}",
            part.len(),
            quote_value(part)
        ))),
        None => Ok(()),
    }
}
