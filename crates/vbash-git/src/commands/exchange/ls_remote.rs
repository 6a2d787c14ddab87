//! `git ls-remote`

use std::cmp::Ordering;

use vbash_toolkit::version::compare_versions;

use super::transport::{self, Address, Listing, base_of, default_remote};
use crate::cli::{Args, Row};
use crate::config::Config;
use crate::paths::matches_any;
use crate::prelude::*;

type Comparison = fn(&[u8], &[u8]) -> Ordering;

#[derive(Default)]
pub struct Settings {
    prefixes: Vec<Vec<u8>>,
    only_references: bool,
    shows_targets: bool,
    shows_url: bool,
    fails_if_none: bool,
    is_quiet: bool,
    /// How names are compared, and whether backwards.
    order: Option<(Comparison, bool)>,
}

pub static LS_REMOTE: Row<Settings> = Row::anywhere(
    "git ls-remote",
    "[OPTION]... [REMOTE [PATTERN]...]",
    "List another repository's references",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-h --heads", "list branches", |s| {
        s.prefixes.push(b"refs/heads/".into())
    }),
    Opt::flag("-t --tags", "list tags", |s| {
        s.prefixes.push(b"refs/tags/".into())
    }),
    Opt::flag("--refs", "leave out HEAD and what tags point at", |s| {
        s.only_references = true
    }),
    Opt::flag("--symref", "show where symbolic references lead", |s| {
        s.shows_targets = true
    }),
    Opt::flag("--get-url", "only print the remote's URL", |s| {
        s.shows_url = true
    }),
    Opt::flag("--exit-code", "exit with 2 if nothing matches", |s| {
        s.fails_if_none = true
    }),
    Opt::value(
        "--sort",
        "KEY",
        "refname or v:refname, backwards after a -",
        |s, key| {
            let comparison: Comparison = match key.strip_prefix(b"-").unwrap_or(key) {
                b"refname" => <[u8]>::cmp,
                b"v:refname" | b"version:refname" => compare_versions,
                _ => return Err(fatal!("sorting by '{}' is not supported", key.as_bstr())),
            };
            s.order = Some((comparison, key.starts_with(b"-")));
            Ok(())
        },
    ),
    Opt::flag("-q --quiet", "do not print the URL", |s| s.is_quiet = true),
];

/// At least the references of `remote` that start with one of `prefixes`.
pub fn list(repo: &Repo, remote: &[u8], prefixes: &[Vec<u8>]) -> Result<Listing> {
    let address = Address::of_remote(&repo.config, remote);
    transport::connect(repo.cx, &repo.config, &address, &base_of(repo))?.list(prefixes)
}

fn run(cx: &Context, settings: Settings, args: Args) -> Result<()> {
    let words = args.all();
    let repo = Repo::find(cx)?;
    let remote = match (words.first(), &repo) {
        (Some(remote), _) => Some(remote.clone()),
        (None, Some(repo)) => default_remote(repo)?,
        (None, None) => None,
    };
    let remote = remote.ok_or_else(|| fatal!("No remote configured to list refs from."))?;
    let (base, config) = match repo {
        Some(repo) => (base_of(&repo), repo.config),
        None => (cx.cwd().to_vec(), Config::load(cx, None)?),
    };
    let address = Address::of_remote(&config, &remote);
    if settings.shows_url {
        return cx.out.line(&address.url);
    }
    let everything = [Vec::new()];
    let prefixes = match settings.prefixes.is_empty() {
        true => &everything[..],
        false => &settings.prefixes,
    };
    let listing = transport::connect(cx, &config, &address, &base)?.list(prefixes)?;
    if words.is_empty() && !settings.is_quiet {
        cx.write_stderr(&bytes!["From ", address.shown(), "\n"])?;
    }
    // A pattern matches the end of a name, from a slash on.
    let patterns: Vec<_> = words
        .iter()
        .skip(1)
        .map(|word| bytes!["*/", word])
        .collect();
    let mut has_match = false;
    for line in lines(&settings, &listing)?.iter() {
        if prefixes.iter().any(|start| line.name.starts_with(start))
            && matches_any(&patterns, &bytes!["/", line.name])?
        {
            has_match = true;
            if let Some(target) = line.target.filter(|_| settings.shows_targets) {
                cx.out.line(&bytes!["ref: ", target, "\t", line.name])?;
            }
            cx.out.line(&bytes![line.id.to_string(), "\t", line.name])?;
        }
    }
    if settings.fails_if_none && !has_match {
        cx.set_status(2);
    }
    Ok(())
}

struct Line<'a> {
    name: Vec<u8>,
    id: Id,
    target: Option<&'a [u8]>,
}

fn lines<'a>(settings: &Settings, listing: &'a Listing) -> Result<Buffer<Line<'a>>> {
    let mut lines = Buffer::new();
    for reference in listing.references.iter() {
        let mut add = |name: Vec<u8>, id, target| {
            tick()?;
            lines.push_owning(name.len(), Line { name, id, target })
        };
        if !settings.only_references || reference.name != b"HEAD" {
            add(
                reference.name.clone(),
                reference.id,
                reference.target.as_deref(),
            )?;
        }
        if let Some(peeled) = reference.peeled.filter(|_| !settings.only_references) {
            add(bytes![reference.name, "^{}"], peeled, None)?;
        }
    }
    if let Some((compare, is_backwards)) = settings.order {
        sort_by(&mut lines, |a, b| compare(&a.name, &b.name))?;
        if is_backwards {
            lines.reverse();
        }
    }
    Ok(lines)
}
