//! `git check-ignore`

use crate::cli::{Args, Row};
use crate::paths::{Ignores, Quoting};
use crate::prelude::*;

#[derive(Default)]
pub struct Settings {
    is_verbose: bool,
    is_quiet: bool,
    shows_unmatched: bool,
    reads_stdin: bool,
    skips_index: bool,
    is_nul_terminated: bool,
}

pub static CHECK_IGNORE: Row<Settings> = Row::new(
    "git check-ignore",
    "[OPTION]... PATH...",
    "Tell which paths are ignored",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-v --verbose", "show the rule that matches", |s| {
        s.is_verbose = true
    }),
    Opt::flag(
        "-n --non-matching",
        "with -v, show the other paths too",
        |s| s.shows_unmatched = true,
    ),
    Opt::flag("-q --quiet", "tell only by the status", |s| {
        s.is_quiet = true
    }),
    Opt::flag("--stdin", "read the paths from standard input", |s| {
        s.reads_stdin = true
    }),
    Opt::flag("-z", "end paths and fields with NUL", |s| {
        s.is_nul_terminated = true
    }),
    Opt::flag("--no-index", "check tracked files too", |s| {
        s.skips_index = true
    }),
];

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let (words, listed) = (
        args.all(),
        if settings.reads_stdin {
            repo.cx.input(b"-")?.read_all()?
        } else {
            Buffer::new()
        },
    );
    if words.is_empty() && !settings.reads_stdin {
        return Err(fatal!("no path specified"));
    }
    let (index, mut ignores, quoting) = (
        repo.index()?,
        Ignores::standard(repo)?,
        Quoting::of(&repo.config, settings.is_nul_terminated)?,
    );
    repo.cx.set_status(1);
    let [colon, tab, end] = if settings.is_nul_terminated {
        ["\0"; 3]
    } else {
        [":", "\t", "\n"]
    };
    let records = listed.split_str(end).filter(|record| !record.is_empty());
    for typed in words.iter().map(Vec::as_slice).chain(records) {
        let path = repo.resolve_path(typed)?;
        let is_folder =
            typed.ends_with(b"/") || repo.probe().stat(&path)?.is_some_and(|file| file.is_dir());
        let is_tracked =
            !settings.skips_index && (index.get(&path).is_some() || index.has_folder(&path));
        let rule = ignores
            .rule(&path, is_folder)?
            .filter(|(_, rule)| !is_tracked && (settings.is_verbose || rule.ignores()));
        let source = match rule.inspect(|_| repo.cx.set_status(0)) {
            _ if settings.is_quiet => continue,
            Some((_, rule)) if settings.is_verbose => {
                bytes![
                    rule.file,
                    colon,
                    rule.line.to_string(),
                    colon,
                    rule.text,
                    tab
                ]
            }
            Some(_) => Vec::new(),
            None if settings.shows_unmatched => bytes![colon, colon, tab],
            None => continue,
        };
        repo.cx
            .out
            .write(&bytes![source, quoting.apply(typed), end])?;
    }
    Ok(())
}
