//! `git fetch`

mod plan;
mod update;

use self::plan::{Plan, Role};
use self::update::Updater;
use super::download::{self, download};
use super::refspec::{self, Refspec};
use super::report_step;
use super::transport::{self, Address, Depth, Listing, WHOLE_DEPTH, base_of, default_remote};
use crate::cli::{Args, Row};
use crate::lock::Lock;
use crate::prelude::*;

pub const FETCH_HEAD: &str = "FETCH_HEAD";

#[derive(Clone, Default)]
pub struct Settings {
    fetches_all: bool,
    takes_many_remotes: bool,
    prunes: Option<bool>,
    pub is_dry_run: bool,
    pub is_quiet: bool,
    is_verbose: bool,
    appends: bool,
    skips_fetch_head: bool,
    is_forced: bool,
    may_move_head: bool,
    prunes_tags: bool,
    sets_upstream: bool,
    /// All tags, or none. Without it, those that point into the fetched history.
    tags: Option<bool>,
    depth: Option<Depth>,
    unshallows: bool,
    accepts_shallow: bool,
}

/// The settings of a subcommand that fetches.
pub trait Fetches: Sized + 'static {
    fn fetch(&mut self) -> &mut Settings;

    const FETCH_OPTIONS: OptTable<Self> = opt_table![
        Opt::flag("--all", "fetch from every remote", |s| {
            s.fetch().fetches_all = true
        }),
        Opt::flag("-a --append", "add to FETCH_HEAD", |s| {
            s.fetch().appends = true
        }),
        Opt::flag("-f --force", "also make updates that lose commits", |s| {
            s.fetch().is_forced = true
        }),
        Opt::flag("-p --prune", "delete what the remote no longer has", |s| {
            s.fetch().prunes = Some(true)
        }),
        Opt::flag("--no-prune", "", |s| s.fetch().prunes = Some(false)),
        Opt::flag("-t --tags", "fetch every tag", |s| {
            s.fetch().tags = Some(true)
        }),
        Opt::flag("--no-tags", "fetch no tag unasked", |s| {
            s.fetch().tags = Some(false)
        }),
        Opt::value("--depth", "N", "cut history after N commits", |s, text| {
            s.fetch().depth = Some(Depth::Total(Depth::parse(text)?));
            Ok(())
        }),
        Opt::value(
            "--deepen",
            "N",
            "add N commits to a shallow history",
            |s, text| {
                s.fetch().depth = Some(Depth::More(Depth::parse(text)?));
                Ok(())
            },
        ),
        Opt::flag("--unshallow", "complete a shallow history", |s| {
            s.fetch().unshallows = true
        }),
        Opt::flag(
            "--update-shallow",
            "accept a shallow remote's history",
            |s| s.fetch().accepts_shallow = true,
        ),
        Opt::flag(
            "--set-upstream",
            "make the current branch follow the fetched one",
            |s| s.fetch().sets_upstream = true,
        ),
        Opt::flag("--dry-run", "move no reference", |s| {
            s.fetch().is_dry_run = true
        }),
        Opt::flag("-q --quiet", "print only errors", |s| {
            s.fetch().is_quiet = true
        }),
        Opt::flag("-v --verbose", "also list what is up to date", |s| {
            s.fetch().is_verbose = true
        }),
        Opt::flag(
            "--progress --no-progress",
            "there is no progress meter",
            |_| {},
        ),
        Opt::flag(
            "--no-recurse-submodules",
            "submodules are never fetched",
            |_| {},
        ),
        Opt::unsupported("--recurse-submodules", "submodules are never fetched"),
        Opt::unsupported("--shallow-since --shallow-exclude", "try --depth"),
    ];
}

impl Fetches for Settings {
    fn fetch(&mut self) -> &mut Settings {
        self
    }
}

pub static FETCH: Row<Settings> = Row::new(
    "git fetch",
    "[OPTION]... [REMOTE [REFSPEC]...]",
    "Get commits and references from another repository",
    &[Settings::FETCH_OPTIONS, OPTIONS],
    |repo, settings, args: Args| fetch(repo, &settings, &args.all()),
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-m --multiple", "every operand is a remote", |s| {
        s.takes_many_remotes = true
    }),
    Opt::flag("-n", "the same as --no-tags", |s| s.tags = Some(false)),
    Opt::flag("-P --prune-tags", "let --prune delete tags too", |s| {
        s.prunes_tags = true
    }),
    Opt::flag(
        "-u --update-head-ok",
        "allow moving the current branch",
        |s| s.may_move_head = true,
    ),
    Opt::flag("--no-write-fetch-head", "leave FETCH_HEAD alone", |s| {
        s.skips_fetch_head = true
    }),
    Opt::flag(
        "--no-auto-gc --no-auto-maintenance",
        "there is no gc",
        |_| {},
    ),
    Opt::value(
        "-j --jobs",
        "N",
        "remotes are fetched in turn",
        |_, text| count(text).map(drop),
    ),
    Opt::unsupported("--filter", "partial clones are not supported; try --depth"),
];

/// It sets the status to 1 if a reference could not be updated.
pub fn fetch(repo: &Repo, settings: &Settings, words: &[Vec<u8>]) -> Result<()> {
    if settings.unshallows && settings.depth.is_some() {
        return Err(fatal!(
            "options '--depth' and '--unshallow' cannot be used together"
        ));
    }
    if settings.unshallows && repo.shallow.is_empty() {
        return Err(fatal!(
            "--unshallow on a complete repository does not make sense"
        ));
    }
    if settings.fetches_all && !words.is_empty() {
        return Err(fatal!("fetch --all does not take a repository argument"));
    }
    // A failed fetch must not leave older commits there to be merged.
    if settings.writes_fetch_head() && !settings.appends {
        Lock::take(repo.cx, &repo.git_path(FETCH_HEAD))?.commit(b"")?;
    }
    if settings.fetches_all {
        return fetch_each(repo, settings, &all_remotes(repo));
    }
    match words {
        _ if settings.takes_many_remotes => fetch_each(repo, settings, words),
        [remote, specs @ ..] => fetch_from(repo, settings, remote, specs),
        [] => match default_remote(repo)? {
            Some(remote) => fetch_from(repo, settings, &remote, &[]),
            None => Ok(()),
        },
    }
}

impl Settings {
    fn writes_fetch_head(&self) -> bool {
        !self.is_dry_run && !self.skips_fetch_head
    }
}

/// In the order of the configuration.
fn all_remotes(repo: &Repo) -> Vec<Vec<u8>> {
    let mut names = Vec::new();
    for setting in repo.config.settings.iter() {
        let rest = setting.key.strip_prefix(b"remote.");
        if let Some(name) = rest.and_then(|rest| rest.strip_suffix(b".url"))
            && !names.iter().any(|known| known == name)
            && !repo.config.is_on(&remote_key(name, "skipfetchall"))
            && !repo.config.is_on(&remote_key(name, "skipdefaultupdate"))
        {
            names.push(name.to_vec());
        }
    }
    names
}

fn remote_key(remote: &[u8], name: &str) -> String {
    format!("remote.{}.{name}", remote.as_bstr())
}

fn fetch_each(repo: &Repo, settings: &Settings, remotes: &[Vec<u8>]) -> Result<()> {
    if let [only] = remotes {
        return fetch_from(repo, settings, only, &[]);
    }
    for remote in remotes {
        let name = transport::without_credentials(remote);
        if !settings.is_quiet {
            repo.cx.out.line(&bytes!["Fetching ", name])?;
            repo.cx.out.flush()?;
        }
        if report_step(repo.cx, fetch_from(repo, settings, remote, &[]))?.is_none() {
            repo.note(bytes!["error: could not fetch ", name])?;
        }
    }
    Ok(())
}

/// The remote's own setting, or else the one for every fetch.
fn is_configured(repo: &Repo, remote: &[u8], name: &str) -> Result<bool> {
    let own = repo.config.flag(&remote_key(remote, name))?;
    Ok(own.or(repo.config.flag(&format!("fetch.{name}"))?) == Some(true))
}

fn fetch_from(repo: &Repo, settings: &Settings, remote: &[u8], words: &[Vec<u8>]) -> Result<()> {
    let tags = match repo.config.get(remote_key(remote, "tagopt")) {
        Some(b"--tags") => settings.tags.or(Some(true)),
        Some(b"--no-tags") => settings.tags.or(Some(false)),
        _ => settings.tags,
    };
    let prunes = match settings.prunes {
        Some(chosen) => chosen,
        None => is_configured(repo, remote, "prune")?,
    };
    let prunes_tags = prunes && (settings.prunes_tags || is_configured(repo, remote, "prunetags")?);
    let texts = refspec::from_words(words)?;
    let given = texts.iter().map(|text| Refspec::for_fetch(text));
    let mut plan = Plan::new(
        repo,
        remote,
        given.collect::<Result<_>>()?,
        tags,
        prunes_tags,
    )?;

    let address = Address::of_remote(&repo.config, remote);
    let mut transport = transport::connect(repo.cx, &repo.config, &address, &base_of(repo))?;
    let listing = transport.list(&plan.prefixes())?;
    plan.select(&listing)?;
    if !settings.may_move_head {
        plan.require_none_checked_out(repo)?;
    }

    let mut options = download::Options {
        depth: settings
            .depth
            .or(settings.unshallows.then_some(Depth::Total(WHOLE_DEPTH))),
        accepts_shallow: settings.accepts_shallow,
        includes_tags: plan.follows_tags(),
    };
    if plan.follows_tags() {
        plan.follow_tags(repo, &listing, Role::NotForMerge)?;
    }
    let mut repo = download(
        repo,
        &*transport,
        &listing,
        &plan.wanted_tips(repo)?,
        options,
    )?;
    if plan.follows_tags() {
        // Only now does it show which tags point below the tips.
        let tags = plan.follow_tags(&repo, &listing, Role::FollowedTag)?;
        options.depth = None;
        repo = download(&repo, &*transport, &listing, &tags, options)?;
    }

    let mut updater = Updater::new(&repo, settings, address.shortened());
    if prunes {
        for name in plan.stale(&repo, &listing)?.iter() {
            updater.prune(name)?;
        }
    }
    updater.store(&mut plan.items)?;
    if settings.sets_upstream && !settings.is_dry_run {
        set_upstream(&repo, remote, &plan)?;
    }
    Ok(())
}

/// The references that follow branches which the remote no longer has.
pub fn stale_references(repo: &Repo, remote: &[u8], listing: &Listing) -> Result<Buffer<Vec<u8>>> {
    Plan::new(repo, remote, Vec::new(), Some(false), false)?.stale(repo, listing)
}

fn set_upstream(repo: &Repo, remote: &[u8], plan: &Plan) -> Result<()> {
    let head = repo.refs.head()?;
    let mut sources = plan.items.iter().filter(|item| item.destination.is_none());
    match (head.branch_name(), sources.next(), sources.next()) {
        (Some(branch), Some(item), None) if item.name.starts_with(b"refs/heads/") => {
            repo.set_config(&bytes!["branch.", branch, ".remote"], remote)?;
            repo.set_config(&bytes!["branch.", branch, ".merge"], &item.name)
        }
        _ => repo
            .note("warning: --set-upstream needs a current branch and exactly one branch to fetch"),
    }
}
