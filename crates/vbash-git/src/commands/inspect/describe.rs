//! `git describe` and `git name-rev`

use crate::cli::{Args, Row};
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::revision::{Describer, Naming, Routes, Sources, Walk};

#[derive(Default)]
pub struct Settings {
    naming: Naming,
    looks_forward: bool,
    falls_back_to_id: bool,
    dirty_mark: Option<Vec<u8>>,
}

pub static DESCRIBE: Row<Settings> = Row::new(
    "git describe",
    "[OPTION]... [COMMIT]...",
    "Name a commit after the nearest tag",
    &[OPTIONS],
    describe,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("--tags", "use tags that are not annotated too", |s| {
        s.naming.takes_light_tags = true
    }),
    Opt::flag("--all", "use every reference", |s| {
        s.naming.takes_all = true
    }),
    Opt::flag("--contains", "use a tag that comes after the commit", |s| {
        s.looks_forward = true
    }),
    Opt::flag("--long", "add the distance and the id even at a tag", |s| {
        s.naming.is_long = true
    }),
    Opt::flag("--always", "show the id if there is no tag", |s| {
        s.falls_back_to_id = true
    }),
    Opt::flag("--first-parent", "follow only first parents", |s| {
        s.naming.first_parent = true
    }),
    Opt::flag(
        "--exact-match",
        "use only a tag of the commit itself",
        |s| s.naming.candidates = Some(0),
    ),
    Opt::value(
        "--candidates",
        "N",
        "compare the latest N tags",
        |s, most| set(&mut s.naming.candidates, count(most)?),
    ),
    Opt::optional(
        "--abbrev",
        "N",
        "show N digits; with 0, only the tag",
        |s, digits| {
            s.naming.abbrev = digits.map(count).transpose()?;
            Ok(())
        },
    ),
    Opt::flag("--no-abbrev", "", |s| s.naming.abbrev = Some(0)),
    Opt::value("--match", "PATTERN", "use only these tags", |s, pattern| {
        push(&mut s.naming.included, pattern)
    }),
    Opt::value("--exclude", "PATTERN", "leave these out", |s, pattern| {
        push(&mut s.naming.excluded, pattern)
    }),
    Opt::flag("--no-match", "", |s| s.naming.included.clear()),
    Opt::flag("--no-exclude", "", |s| s.naming.excluded.clear()),
    Opt::optional(
        "--dirty",
        "MARK",
        "add -dirty if tracked files have changed",
        |s, mark| set(&mut s.dirty_mark, mark.unwrap_or(b"-dirty")),
    ),
    Opt::optional(
        "--broken",
        "MARK",
        "as --dirty; a damaged repository is still an error",
        |s, _| {
            s.dirty_mark.get_or_insert(b"-dirty".into());
            Ok(())
        },
    ),
];

fn describe(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let naming = &settings.naming;
    let mut names = args.all();
    if naming.is_long && naming.abbrev == Some(0) {
        return Err(fatal!(
            "options '--long' and '--abbrev=0' cannot be used together"
        ));
    }
    let mark: &[u8] = match &settings.dirty_mark {
        Some(_) if !names.is_empty() => {
            return Err(fatal!(
                "option '--dirty' and commit-ishes cannot be used together"
            ));
        }
        Some(mark) if is_dirty(repo)? => mark,
        _ => b"",
    };
    if names.is_empty() {
        names.push(b"HEAD".into());
    }
    if settings.looks_forward {
        return describe_by_descendants(repo, &settings, names);
    }
    let describer = Describer::new(repo, naming)?;
    if !describer.has_names() && !describer.has_skipped_tags && !settings.falls_back_to_id {
        return Err(fatal!("No names found, cannot describe anything."));
    }
    for name in &names {
        let id = repo.require(name, ObjectKind::Commit)?;
        let description = match describer.describe(id)? {
            Some(description) => description,
            None if naming.candidates == Some(0) => {
                return Err(fatal!("no tag exactly matches '{id}'"));
            }
            None if settings.falls_back_to_id => {
                let digits = naming
                    .abbrev
                    .map(|digits| if digits == 0 { 40 } else { digits });
                repo.abbreviate(id, digits)?.into()
            }
            None if describer.has_skipped_tags => {
                return Err(fatal!(
                    "No annotated tags can describe '{id}'.\nHowever, there were unannotated tags: try --tags."
                ));
            }
            None => {
                return Err(fatal!(
                    "No tags can describe '{id}'.\nTry --always, or create some tags."
                ));
            }
        };
        repo.cx.out.line(&bytes![description, mark])?;
    }
    Ok(())
}

fn is_dirty(repo: &Repo) -> Result<bool> {
    let index = repo.index()?;
    let all = Pathspec::default();
    let mut changes = repo.unstaged_changes(&index, &all)?;
    crate::diff::DiffOptions::default().add_dirty_submodules(repo, &index, &all, &mut changes)?;
    Ok(!changes.is_empty()
        || !repo
            .staged_changes(repo.head_tree()?, &index, &all)?
            .is_empty())
}

fn describe_by_descendants(repo: &Repo, settings: &Settings, names: Vec<Vec<u8>>) -> Result<()> {
    let naming = &settings.naming;
    let in_tags = |patterns: &[Vec<u8>]| {
        patterns
            .iter()
            .map(|pattern| bytes!["refs/tags/", pattern])
            .collect()
    };
    let mut sources = Sources::default();
    if !naming.takes_all {
        sources = Sources {
            only_tags: true,
            is_short: true,
            included: in_tags(&naming.included),
            excluded: in_tags(&naming.excluded),
        };
    }
    let lookup = Lookup {
        sources,
        only_names: true,
        needs_name: true,
        falls_back_to_id: settings.falls_back_to_id,
        ..Lookup::default()
    };
    let routes = Routes::find(repo, &lookup.sources)?;
    names.iter().try_for_each(|name| {
        lookup.print(repo, &routes, name, repo.require(name, ObjectKind::Commit)?)
    })
}

#[derive(Default)]
pub struct Lookup {
    sources: Sources,
    only_names: bool,
    needs_name: bool,
    falls_back_to_id: bool,
    lists_all: bool,
    annotates_input: bool,
}

pub static NAME_REV: Row<Lookup> = Row::new(
    "git name-rev",
    "[OPTION]... COMMIT...",
    "Name a commit after a reference that leads to it",
    &[LOOKUP],
    name_rev,
);

const LOOKUP: OptTable<Lookup> = opt_table![
    Opt::flag("--name-only", "show only the names", |s| {
        s.only_names = true
    }),
    Opt::flag("--tags", "use only tags", |s| s.sources.only_tags = true),
    Opt::value(
        "--refs",
        "PATTERN",
        "use only these references",
        |s, pattern| push(&mut s.sources.included, pattern),
    ),
    Opt::value("--exclude", "PATTERN", "leave these out", |s, pattern| {
        push(&mut s.sources.excluded, pattern)
    }),
    Opt::flag("--no-undefined", "fail if there is no name", |s| {
        s.needs_name = true
    }),
    Opt::flag("--always", "show the id instead of failing", |s| {
        s.falls_back_to_id = true
    }),
    Opt::flag("--all", "name every commit", |s| s.lists_all = true),
    Opt::flag(
        "--annotate-stdin --stdin",
        "add names to the ids in standard input",
        |s| s.annotates_input = true,
    ),
];

fn name_rev(repo: &Repo, mut lookup: Lookup, args: Args) -> Result<()> {
    lookup.sources.is_short = lookup.sources.only_tags && lookup.only_names;
    let routes = Routes::find(repo, &lookup.sources)?;
    if lookup.annotates_input {
        return lookup.annotate(repo, &routes);
    }
    if lookup.lists_all {
        let mut walk = Walk::over(repo, &repo.all_tips()?)?;
        while let Some(step) = walk.next()? {
            lookup.print(
                repo,
                &routes,
                step.commit.id.to_string().as_bytes(),
                step.commit.id,
            )?;
        }
    }
    for name in args.all() {
        match repo.resolve(&name)? {
            Some(id) => lookup.print(repo, &routes, &name, id)?,
            None => repo.note(bytes!["Could not get sha1 for ", name, ". Skipping."])?,
        }
    }
    Ok(())
}

impl Lookup {
    fn print(&self, repo: &Repo, routes: &Routes, typed: &[u8], id: Id) -> Result<()> {
        let name = match routes.name(id) {
            Some(name) => name,
            None if !self.needs_name => b"undefined".into(),
            None if self.falls_back_to_id => repo.short(id)?.into(),
            None => return Err(fatal!("cannot describe '{id}'")),
        };
        if !self.only_names {
            repo.cx.out.write(&bytes![typed, " "])?;
        }
        repo.cx.out.line(&name)
    }

    fn annotate(&self, repo: &Repo, routes: &Routes) -> Result<()> {
        let out = &repo.cx.out;
        let mut input = repo.cx.input(b"-")?;
        let is_digit = |byte: &u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        while let Some(line) = input.line()? {
            for run in line
                .strip_suffix(b"\n")
                .unwrap_or(line)
                .chunk_by(|a, b| is_digit(a) == is_digit(b))
            {
                match Id::from_hex(run).ok().and_then(|id| routes.name(id)) {
                    Some(name) if self.only_names => out.write(&name)?,
                    Some(name) => out.write(&bytes![run, " (", name, ")"])?,
                    None => out.write(run)?,
                }
            }
            out.byte(b'\n')?;
        }
        Ok(())
    }
}
