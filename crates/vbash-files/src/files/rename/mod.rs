//! `rename`, the Perl one that Debian has.

mod program;
mod substitution;
mod transliteration;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::push;

use self::program::Program;

pub(super) static RENAME: Tool<Settings> = Tool::new(
    "rename",
    "[OPTION]... EXPRESSION [FILE]...",
    "Rename files by Perl's s/// and y///",
    OPTIONS,
    run,
)
.options_first()
.failure_status(2)
.notes(
    "EXPRESSION is s/PATTERN/REPLACEMENT/[gimsx] or y/FROM/TO/[cds], or several joined by ;. Other Perl is an error.\n\
     With no FILE, the names are read from standard input.\n\
     As with Debian's rename, a file that is not renamed is reported, and the status is still 0.",
);

#[derive(Default)]
pub(super) struct Settings {
    expressions: Vec<Vec<u8>>,
    is_verbose: bool,
    is_dry_run: bool,
    overwrites: bool,
    keeps_folder: bool,
    reads_nul: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-v --verbose", "name each file that is renamed", |s| {
        s.is_verbose = true
    }),
    Opt::flag("-n --nono", "only show what would be done", |s| {
        s.is_dry_run = true
    }),
    Opt::flag("-f --force", "overwrite files that exist", |s| {
        s.overwrites = true
    }),
    Opt::flag(
        "-d --filename --nopath --nofullpath",
        "change only the last name of each path",
        |s| s.keeps_folder = true,
    ),
    Opt::flag(
        "--path --fullpath",
        "change the whole path (the default)",
        |s| s.keeps_folder = false,
    ),
    Opt::flag("-0 --null", "names on standard input end with NUL", |s| {
        s.reads_nul = true
    }),
    Opt::value(
        "-e -E",
        "EXPRESSION",
        "apply this; may be repeated",
        |s, expression| push(&mut s.expressions, expression),
    ),
    Opt::unsupported("-u --unicode", "names are treated as bytes"),
];

fn run(cx: &Context, mut settings: Settings, mut names: Operands) -> Result<()> {
    if settings.expressions.is_empty() {
        if names.is_empty() {
            return Err(Error::usage("missing expression"));
        }
        settings.expressions.push(names.remove(0));
    }
    let program = Program::parse(&settings.expressions.join(&b';'))?;
    if !names.is_empty() {
        return names
            .iter()
            .try_for_each(|name| rename(cx, &settings, &program, name));
    }
    // They are all read first, so that a `find` that writes them does not meet the new names.
    let text = cx.input(b"-")?.read_all()?;
    let terminator = if settings.reads_nul { 0 } else { b'\n' };
    for record in text.split_inclusive(|&byte| byte == terminator) {
        let name = record.strip_suffix(&[terminator]).unwrap_or(record);
        rename(cx, &settings, &program, name)?;
    }
    Ok(())
}

fn rename(cx: &Context, settings: &Settings, program: &Program, old: &[u8]) -> Result<()> {
    let start = match old.rfind_byte(b'/') {
        Some(slash) if settings.keeps_folder => slash + 1,
        _ => 0,
    };
    let new = [&old[..start], &program.apply(&old[start..])?].concat();
    if new == old {
        return Ok(());
    }
    if !settings.overwrites && cx.lstat(&new).optional()?.is_some() {
        return cx.write_stderr(&[old, b" not renamed: ", &new, b" already exists\n"].concat());
    }
    if settings.is_dry_run {
        return cx.out.line(&[b"rename(", old, b", ", &new, b")"].concat());
    }
    match cx.rename(old, &new) {
        Ok(()) if settings.is_verbose => cx.out.line(&[old, b" renamed as ", &new].concat()),
        Err(Error::Os(errno)) => {
            let cause = format!(": {errno}\n");
            cx.write_stderr(&[b"Can't rename ", old, b" ", &new, cause.as_bytes()].concat())
        }
        result => result,
    }
}
