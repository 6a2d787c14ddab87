//! `git for-each-ref`, `git show-ref` and `git symbolic-ref`

use crate::cli::{Args, Row, wrong_usage};
use crate::paths::{Wildcard, is_within};
use crate::prelude::*;
use crate::refs::listing::{self, HasListing, Listing};
use crate::refs::{self, Target};

#[derive(Default)]
pub struct Settings {
    listing: Listing,
    most: Option<usize>,
    folders: Vec<&'static str>,
    verifies: bool,
    only_ids: bool,
    is_short: bool,
    is_quiet: bool,
}

impl HasListing for Settings {
    fn listing(&mut self) -> &mut Listing {
        &mut self.listing
    }
}

const QUIET: Opt<Settings> = Opt::flag(
    "-q --quiet",
    "tell of a missing one only by the status",
    |s| s.is_quiet = true,
);
const COUNT: &[Opt<Settings>] = &[Opt::value(
    "--count",
    "NUM",
    "list at most NUM",
    |s, most| set(&mut s.most, count(most)?),
)];
const SHOWING: &[Opt<Settings>] = &[
    Opt::flag("--heads", "only branches", |s| {
        s.folders.push("refs/heads/")
    }),
    Opt::flag("--tags", "only tags", |s| s.folders.push("refs/tags/")),
    Opt::flag("--verify", "require each full NAME", |s| s.verifies = true),
    Opt::flag("-s --hash", "show only ids", |s| s.only_ids = true),
    QUIET,
];
const FOLLOWING: &[Opt<Settings>] = &[
    Opt::flag("--short", "shorten the target", |s| s.is_short = true),
    QUIET,
];

pub static FOR_EACH_REF: Row<Settings> = Row::new(
    "git for-each-ref",
    "[OPTION]... [PATTERN]...",
    "List references in a format",
    &[COUNT, Settings::LISTING_OPTIONS],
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
                    || Wildcard::new(pattern, false)?.matches(name)?)
            })
    };
    let template = settings
        .listing
        .format
        .as_deref()
        .unwrap_or(b"%(objectname) %(objecttype)\t%(refname)");
    let found = settings.listing.list(repo, b"refs/", is_wanted)?;
    found
        .iter()
        .take(settings.most.unwrap_or(usize::MAX))
        .try_for_each(|reference| listing::print(repo, reference, template))
}

fn show(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let names = args.all();
    let fits = |full: &[u8], name: &[u8]| {
        full == name || !settings.verifies && full.ends_with(&bytes!["/", name])
    };
    let found = settings.listing.list(repo, b"refs/", |full| {
        let is_in_folder = settings.folders.is_empty()
            || settings
                .folders
                .iter()
                .any(|folder| full.starts_with_str(folder));
        Ok(is_in_folder && (names.is_empty() || names.iter().any(|name| fits(full, name))))
    })?;
    let missing = names
        .iter()
        .find(|name| settings.verifies && !found.iter().any(|reference| reference.name == **name));
    if let Some(name) = missing.filter(|_| !settings.is_quiet) {
        return Err(fatal!("'{}' - not a valid ref", name.as_bstr()));
    }
    repo.cx
        .set_status(u8::from(found.is_empty() || missing.is_some()));
    let template: &[u8] = if settings.only_ids {
        b"%(objectname)"
    } else {
        b"%(objectname) %(refname)"
    };
    found
        .iter()
        .filter(|_| !settings.is_quiet)
        .try_for_each(|reference| listing::print(repo, reference, template))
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
