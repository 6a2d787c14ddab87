//! `git for-each-ref`, `git show-ref` and `git symbolic-ref`

use crate::cli::{Args, Row, wrong_usage};
use crate::paths::{Wildcard, is_within};
use crate::prelude::*;
use crate::refs::listing::{HasListing, Language, Listing};
use crate::refs::{self, Reference, Target};

#[derive(Default)]
pub struct Settings {
    listing: Listing,
    most: Option<usize>,
    folders: Vec<&'static str>,
    verifies: bool,
    only_ids: bool,
    is_short: bool,
    is_quiet: bool,
    shows_head: bool,
    peels_tags: bool,
    abbrev: Option<Option<usize>>,
}

option_groups!(Settings: listing);

const QUIET: Opt<Settings> = Opt::flag(
    "-q --quiet",
    "tell of a missing one only by the status",
    |s| s.is_quiet = true,
);
const FORMATTING: OptTable<Settings> = opt_table![
    Opt::value("--count", "NUM", "list at most NUM", |s, most| {
        set(&mut s.most, count(most)?)
    }),
    Opt::flag("-s --shell", "quote each value for the shell", |s| {
        s.listing.language = Some(Language::Shell)
    }),
    Opt::flag("-p --perl", "for Perl", |s| {
        s.listing.language = Some(Language::Perl)
    }),
    Opt::flag("--python", "for Python", |s| {
        s.listing.language = Some(Language::Python)
    }),
    Opt::flag("--tcl", "for Tcl", |s| {
        s.listing.language = Some(Language::Tcl)
    }),
];
const SHOWING: OptTable<Settings> = opt_table![
    Opt::flag("--heads", "only branches", |s| {
        s.folders.push("refs/heads/")
    }),
    Opt::flag("--tags", "only tags", |s| s.folders.push("refs/tags/")),
    Opt::flag("--verify", "require each full NAME", |s| s.verifies = true),
    Opt::optional_long("-s --hash", "DIGITS", "show only ids", |s, digits| {
        s.only_ids = true;
        digits.map_or(Ok(()), |digits| set(&mut s.abbrev, Some(count(digits)?)))
    }),
    Opt::optional("--abbrev", "DIGITS", "shorten them", |s, digits| {
        set(&mut s.abbrev, digits.map(count).transpose()?)
    }),
    Opt::flag("--head", "show HEAD too", |s| s.shows_head = true),
    Opt::flag(
        "-d --dereference",
        "show what each tag leads to as well",
        |s| s.peels_tags = true,
    ),
    QUIET,
];
const FOLLOWING: OptTable<Settings> = opt_table![
    Opt::flag("--short", "shorten the target", |s| s.is_short = true),
    QUIET,
];

pub static FOR_EACH_REF: Row<Settings> = Row::new(
    "git for-each-ref",
    "[OPTION]... [PATTERN]...",
    "List references in a format",
    &[FORMATTING, Settings::LISTING_OPTIONS],
    for_each,
);
pub static SHOW_REF: Row<Settings> = Row::new(
    "git show-ref",
    "[OPTION]... [NAME]...",
    "List references with their ids",
    &[SHOWING],
    show,
);
pub static SYMBOLIC_REF: Row<Settings> = Row::new(
    "git symbolic-ref",
    "[OPTION]... NAME [TARGET]",
    "Read or set what a reference points at",
    &[FOLLOWING],
    symbolic,
);

fn for_each(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let patterns = args.all();
    let is_wanted = |name: &[u8]| {
        patterns
            .iter()
            .try_fold(patterns.is_empty(), |fits, pattern| {
                Ok(fits
                    || is_within(name, path::trim_slashes(pattern))
                    || Wildcard::new(pattern, settings.listing.ignores_case)?.matches(name)?)
            })
    };
    let template = settings
        .listing
        .format
        .as_deref()
        .unwrap_or(b"%(objectname) %(objecttype)\t%(refname)");
    let found = settings.listing.list(repo, &["refs/"], is_wanted)?;
    found
        .iter()
        .take(settings.most.filter(|&most| most > 0).unwrap_or(usize::MAX))
        .try_for_each(|reference| settings.listing.print(repo, reference, template))
}

fn show(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let names = args.all();
    let fits = |full: &[u8], name: &[u8]| {
        full == name || !settings.verifies && full.ends_with(&bytes!["/", name])
    };
    let listed = settings.listing.list(repo, &["refs/"], |full| {
        let is_in_folder = settings.folders.is_empty()
            || settings
                .folders
                .iter()
                .any(|folder| full.starts_with_str(folder));
        Ok(is_in_folder && (names.is_empty() || names.iter().any(|name| fits(full, name))))
    })?;
    let shows_head =
        settings.shows_head || settings.verifies && names.iter().any(|name| name == b"HEAD");
    let head = repo
        .refs
        .get("HEAD")?
        .filter(|_| shows_head)
        .map(|id| Reference {
            name: b"HEAD".into(),
            id,
        });
    let found: Vec<_> = head.iter().chain(listed.iter()).collect();
    let missing = names
        .iter()
        .find(|name| settings.verifies && !found.iter().any(|reference| reference.name == **name));
    if let Some(name) = missing.filter(|_| !settings.is_quiet) {
        return Err(fatal!("'{}' - not a valid ref", name.as_bstr()));
    }
    repo.cx
        .set_status(u8::from(found.is_empty() || missing.is_some()));
    let print = |id: Id, name: &[u8]| {
        repo.cx.out.line(&bytes![
            repo.abbreviate(id, settings.abbrev.unwrap_or(Some(40)))?,
            name
        ])
    };
    for reference in found.iter().filter(|_| !settings.is_quiet) {
        print(
            reference.id,
            &if settings.only_ids {
                Vec::new()
            } else {
                bytes![" ", reference.name]
            },
        )?;
        if settings.peels_tags
            && let (peeled, _) = repo.peel(reference.id)?
            && peeled != reference.id
        {
            print(peeled, &bytes![" ", reference.name, "^{}"])?;
        }
    }
    Ok(())
}

fn symbolic(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    match &args.all()[..] {
        [name] => match repo.refs.read(name)? {
            Some(Target::Symbolic(target)) => repo.cx.out.line(&if settings.is_short {
                repo.refs.shorten(&target)?
            } else {
                target
            }),
            _ if settings.is_quiet => exit(repo.cx, 1),
            _ => Err(fatal!("ref {} is not a symbolic ref", name.as_bstr())),
        },
        [name, target] if target.starts_with(b"refs/") && refs::is_valid(target) => {
            repo.refs.set_symbolic(name, target)
        }
        [name, _] => Err(fatal!(
            "Refusing to point {} outside of refs/",
            name.as_bstr()
        )),
        _ => Err(wrong_usage("symbolic-ref")),
    }
}
