//! `git push`, to a repository that the sandbox can see.

mod plan;
mod update;

use super::refspec::{self, ALL_TAGS, Refspec};
use super::transport::{Address, Local, base_of, default_remote};
use crate::cli::{Args, Row};
use crate::prelude::*;

#[derive(Default)]
pub struct Settings {
    more_refspecs: Vec<Vec<u8>>,
    follows_tags: Option<bool>,
    is_forced: bool,
    has_lease: bool,
    deletes: bool,
    sets_upstream: bool,
    is_dry_run: bool,
    is_quiet: bool,
}

pub static PUSH: Row<Settings> = Row::new(
    "git push",
    "[OPTION]... [REMOTE [REFSPEC]...]",
    "Send commits to a local repository",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("--all", "push every branch", |s| {
        s.more_refspecs.push(b"refs/heads/*:refs/heads/*".into())
    }),
    Opt::flag("--tags", "push every tag", |s| {
        s.more_refspecs.push(ALL_TAGS.into())
    }),
    Opt::flag(
        "--follow-tags",
        "also push the annotated tags in the history that is there afterwards",
        |s| s.follows_tags = Some(true),
    ),
    Opt::flag("--no-follow-tags", "", |s| s.follows_tags = Some(false)),
    Opt::flag("-d --delete", "delete the named references there", |s| {
        s.deletes = true
    }),
    Opt::flag("-f --force", "also make updates that lose commits", |s| {
        s.is_forced = true
    }),
    Opt::flag(
        "--force-with-lease",
        "the same, if the remote is as it was last fetched",
        |s| s.has_lease = true,
    ),
    Opt::flag(
        "-u --set-upstream",
        "make each branch follow the pushed one",
        |s| s.sets_upstream = true,
    ),
    Opt::flag("-n --dry-run", "change nothing", |s| s.is_dry_run = true),
    Opt::flag("-q --quiet", "print only errors", |s| s.is_quiet = true),
    Opt::flag("--no-verify", "hooks never run", |_| {}),
];

/// One reference of the remote, and what it is to become.
struct Update {
    /// Our reference's full name, or the revision as it was typed.
    source: Vec<u8>,
    /// `None` deletes it.
    new: Option<Id>,
    destination: Vec<u8>,
    is_forced: bool,
}

struct Push<'a> {
    repo: &'a Repo<'a>,
    settings: &'a Settings,
    remote: &'a [u8],
    target: Repo<'a>,
}

fn run(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    let words = args.all();
    let remote = match words.first() {
        Some(remote) => remote.clone(),
        None => push_remote(repo)?.ok_or_else(|| fatal!("No configured push destination."))?,
    };
    let config = &repo.config;
    if config.is_on(&format!("remote.{}.mirror", remote.as_bstr())) {
        return Err(fatal!("pushing to a mirror is not supported"));
    }
    if config.is_on("push.gpgsign") && config.get("push.gpgsign") != Some(b"if-asked") {
        return Err(fatal!(
            "signing a push is not supported, and push.gpgSign asks for it"
        ));
    }
    let mut targets = Buffer::new();
    for address in Address::for_pushing(config, &remote) {
        targets.push((open_target(repo, &address)?, address))?;
    }
    let mut specs = refspec::from_words(words.get(1..).unwrap_or_default())?;
    if settings.deletes {
        if specs.is_empty() || specs.iter().any(|spec| spec.contains(&b':')) {
            return Err(fatal!("--delete only accepts plain target ref names"));
        }
        specs.iter_mut().for_each(|spec| spec.insert(0, b':'));
    }
    specs.append(&mut settings.more_refspecs);
    if specs.is_empty() {
        specs = plan::default_refspecs(repo, &mut settings, &remote)?;
    }
    let is_configured = config.is_on("push.followtags");
    for (target, address) in targets.drain(..) {
        let mut push = Push {
            repo,
            settings: &settings,
            remote: &remote,
            target,
        };
        let mut updates = Buffer::new();
        for spec in &specs {
            push.expand(&Refspec::split(spec), &mut updates)?;
        }
        if settings.follows_tags.unwrap_or(is_configured) {
            push.follow_tags(&mut updates)?;
        }
        push.run(&updates, &address.shown())?;
    }
    Ok(())
}

fn open_target<'a>(repo: &Repo<'a>, address: &Address) -> Result<Repo<'a>> {
    let Some(path) = address.local_path()? else {
        return Err(fatal!(
            "pushing over the network is not supported; this git only fetches from there"
        ));
    };
    address.require_allowed(repo.cx, &repo.config)?;
    let target = Local::require(repo.cx, &base_of(repo), &path)?.repo;
    require_no_hooks(&target)?;
    Ok(target)
}

fn push_remote(repo: &Repo) -> Result<Option<Vec<u8>>> {
    let head = repo.refs.head()?;
    let key = head
        .branch_name()
        .map(|name| bytes!["branch.", name, ".pushremote"]);
    let own = key.and_then(|key| repo.config.get(key));
    match own.or(repo.config.get("remote.pushdefault")) {
        Some(remote) => Ok(Some(remote.to_vec())),
        None => default_remote(repo),
    }
}

/// Such a hook may be all that protects a branch, so it must not be skipped.
fn require_no_hooks(target: &Repo) -> Result<()> {
    let folder = target.config.get("core.hookspath").unwrap_or(b"hooks");
    let folder = crate::paths::absolute(&target.common_dir, folder);
    for name in ["pre-receive", "update"] {
        if target
            .cx
            .stat(&bytes![folder, "/", name])
            .or_absent()?
            .is_some()
        {
            return Err(fatal!(
                "the remote has a {name} hook, and hooks are never run"
            ));
        }
    }
    Ok(())
}
