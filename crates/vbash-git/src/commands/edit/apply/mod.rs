//! `git apply`

mod binary;
mod files;
mod patcher;
pub mod three_way;

use self::patcher::Patcher;
use crate::cli::{Args, Row};
use crate::prelude::*;

#[derive(Clone, Default)]
pub struct Settings {
    only_checks: bool,
    is_reversed: bool,
    changes_index: bool,
    spares_files: bool,
    merges: bool,
    ignores_context: bool,
    allows_empty: bool,
    is_verbose: bool,
    strip: Option<usize>,
    folder: Option<Vec<u8>>,
}

pub static APPLY: Row<Settings> = Row::anywhere(
    "git apply",
    "[OPTION]... [PATCH]...",
    "Apply patches, wholly or not at all",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("--check", "only tell whether they apply", |s| {
        s.only_checks = true
    }),
    Opt::flag("-R --reverse", "undo them", |s| s.is_reversed = true),
    Opt::flag("--index", "apply them to the index too", |s| {
        s.changes_index = true
    }),
    Opt::flag("--cached", "apply them to the index alone", |s| {
        (s.changes_index, s.spares_files) = (true, true)
    }),
    Opt::value(
        "-p",
        "NUM",
        "drop NUM leading folders, not 1",
        |s, levels| set(&mut s.strip, count(levels)?),
    ),
    Opt::value(
        "--directory",
        "DIR",
        "put DIR before each path",
        |s, folder| set(&mut s.folder, folder),
    ),
    Opt::flag("-3 --3way", "merge one that does not apply", |s| {
        s.merges = true;
        s.changes_index = true;
    }),
    Opt::flag("--binary", "binary patches always apply", |_| {}),
    Opt::flag("--unidiff-zero", "accept hunks without context", |s| {
        s.ignores_context = true
    }),
    Opt::flag("--allow-empty", "accept input that holds no patch", |s| {
        s.allows_empty = true
    }),
    Opt::flag("-v --verbose", "name each file", |s| s.is_verbose = true),
    Opt::value(
        "--whitespace",
        "nowarn",
        "white space is never checked",
        |_, action| choose("--whitespace", action, &[("nowarn", ())]),
    ),
    Opt::unsupported(
        "--reject --recount --stat --numstat --summary",
        "it is not implemented; try patch",
    ),
];

fn run(cx: &Context, settings: Settings, args: Args) -> Result<()> {
    let repo = if settings.changes_index {
        Some(Repo::discover(cx)?)
    } else {
        Repo::find(cx)?
    };
    let mut texts = Vec::new();
    for name in vbash_toolkit::framework::or_stdin(&args.all()) {
        let text = cx.input(name).and_then(|mut input| input.read_all());
        let text = text.context(|| format!("can't open patch '{}'", name.as_bstr()));
        texts.push(text.map_err(|error| error.with_status(128))?);
    }
    let texts: Vec<&[u8]> = texts.iter().map(|text| &text[..]).collect();
    let outcome = apply(cx, repo.as_ref(), &settings, &texts);
    match (&repo, &texts[..]) {
        (Some(repo), [text]) if outcome.is_err() && settings.merges && !settings.spares_files => {
            outcome.optional()?;
            three_way::merge(repo, &settings, text)
        }
        _ => outcome,
    }
}

pub fn to_repository(repo: &Repo, settings: &Settings, text: &[u8]) -> Result<()> {
    apply(repo.cx, Some(repo), settings, &[text])
}

fn apply(cx: &Context, repo: Option<&Repo>, settings: &Settings, texts: &[&[u8]]) -> Result<()> {
    let locked = repo
        .filter(|_| settings.changes_index)
        .map(Repo::lock_index);
    let (lock, index) = locked.transpose()?.unzip();
    let mut patcher = Patcher::new(cx, settings, repo, index.unwrap_or_default());
    for text in texts {
        patcher.read_patches(text)?;
    }
    patcher.require_room()?;
    if settings.only_checks {
        return Ok(());
    }
    patcher.write()?;
    match repo.zip(lock) {
        Some((repo, lock)) => repo.save_index(lock, &mut patcher.index),
        None => Ok(()),
    }
}
