//! `git push`, to a repository that the sandbox can see.

mod update;

use super::reachable::{IdSet, commit_behind, stored_commit};
use super::refspec::{self, ALL_TAGS, Refspec};
use super::transport::{Address, Local, base_of, default_remote, require_storable};
use crate::cli::{Args, Row};
use crate::prelude::*;
use crate::refs::without_category;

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

const OPTIONS: &[Opt<Settings>] = &[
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
    let mut targets = Buffer::new();
    for address in Address::for_pushing(&repo.config, &remote) {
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
        specs = default_refspecs(repo, &mut settings, &remote)?;
    }
    let is_configured = repo.config.is_on("push.followtags");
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

fn default_refspecs(repo: &Repo, settings: &mut Settings, remote: &[u8]) -> Result<Vec<Vec<u8>>> {
    let config = &repo.config;
    if config.is_on(&format!("remote.{}.mirror", remote.as_bstr())) {
        return Err(fatal!("pushing to a mirror is not supported"));
    }
    let configured: Vec<_> = config
        .all(bytes!["remote.", remote, ".push"])
        .map(Vec::from)
        .collect();
    if !configured.is_empty() {
        return Ok(configured);
    }
    let branch = repo.refs.head()?.branch;
    let branch = branch.ok_or_else(|| fatal!("You are not currently on a branch."))?;
    let name = without_category(&branch).as_bstr();
    let is_own_remote = default_remote(repo)?.as_deref() == Some(remote);
    let upstream = config.get(bytes!["branch.", name, ".merge"]);
    let destination = match (config.get("push.default").unwrap_or(b"simple"), upstream) {
        (b"current", _) => &branch[..],
        (b"simple", _) if !is_own_remote => &branch,
        (b"simple" | b"upstream", None) if config.is_on("push.autosetupremote") => {
            settings.sets_upstream = true;
            &branch
        }
        (b"simple" | b"upstream", None) => {
            return Err(fatal!(
                "The current branch {name} has no upstream branch.\n\
                 To push the current branch and set the remote as upstream, use\n\n    \
                 git push --set-upstream {} {name}\n",
                remote.as_bstr()
            ));
        }
        (b"simple", Some(upstream)) if upstream != branch => {
            return Err(fatal!(
                "The upstream branch of your current branch does not match\nthe name of your current branch."
            ));
        }
        (b"simple" | b"upstream", Some(upstream)) if is_own_remote => upstream,
        (mode, _) => {
            return Err(fatal!(
                "with push.default={}, name what to push",
                mode.as_bstr()
            ));
        }
    };
    Ok(vec![bytes![branch, ":", destination]])
}

impl Push<'_> {
    fn expand(&self, spec: &Refspec, updates: &mut Buffer<Update>) -> Result<()> {
        let mut add = |source: Vec<u8>, new, destination: Vec<u8>| {
            require_storable(&destination)?;
            let size = source.len() + destination.len();
            let is_forced = spec.is_forced || self.settings.is_forced;
            updates.push_owning(
                size,
                Update {
                    source,
                    new,
                    destination,
                    is_forced,
                },
            )
        };
        if spec.is_negative {
            return Err(fatal!("pushing with a negative refspec is not supported"));
        }
        if spec.is_pattern() {
            let pattern = spec.destination.as_ref().unwrap_or(&spec.source);
            for ours in self.repo.refs.list(b"refs/")?.iter() {
                if let Some(destination) = crate::refs::translate(&ours.name, &spec.source, pattern)
                {
                    add(ours.name.clone(), Some(ours.id), destination)?;
                }
            }
            return Ok(());
        }
        let mut new = None;
        let mut full_source = Vec::new();
        if !spec.source.is_empty() {
            let unknown = || error!("src refspec {} does not match any", spec.source.as_bstr());
            new = Some(self.repo.resolve(&spec.source)?.ok_or_else(unknown)?);
            if let Some(name) = self.repo.full_name(&spec.source)? {
                full_source = self.repo.refs.follow(&name)?.0;
            }
        }
        let destination = match &spec.destination {
            Some(name) => self.full_destination(name, &full_source, new.is_none())?,
            None => full_source.clone(),
        };
        let is_named = !full_source.is_empty() && spec.source != b"HEAD";
        add(
            if is_named {
                full_source
            } else {
                spec.source.clone()
            },
            new,
            destination,
        )
    }

    /// Adds the annotated tags that the remote lacks, of the commits that it has or is about to get.
    fn follow_tags(&self, updates: &mut Buffer<Update>) -> Result<()> {
        let store = &self.repo.store;
        let theirs = self.target.refs.list(b"refs/")?;
        let pushed = updates.iter().filter_map(|update| update.new);
        let mut waiting = Buffer::new();
        for id in pushed.chain(theirs.iter().map(|reference| reference.id)) {
            waiting.extend_from_slice(commit_behind(store, id)?.as_slice())?;
        }
        let mut history = IdSet::default();
        while let Some(id) = waiting.pop() {
            if history.insert(id)? && self.repo.shallow.binary_search(&id).is_err() {
                waiting.extend_from_slice(&stored_commit(store, id)?.parents)?;
            }
        }
        for tag in self.repo.refs.list(b"refs/tags/")?.iter() {
            tick_bytes(16 * updates.len())?;
            let tagged = commit_behind(store, tag.id)?;
            if tagged.is_some_and(|commit| commit != tag.id && history.contains(commit))
                && self.target.refs.get(&tag.name)?.is_none()
                && updates.iter().all(|update| update.destination != tag.name)
            {
                self.expand(&Refspec::split(&tag.name), updates)?;
            }
        }
        Ok(())
    }

    fn full_destination(&self, name: &[u8], source: &[u8], deletes: bool) -> Result<Vec<u8>> {
        if name.starts_with(b"refs/") {
            return Ok(name.to_vec());
        }
        if let Some(existing) = self.target.refs.expand(name)? {
            return Ok(existing.name);
        }
        let mut folders = ["refs/heads/", "refs/tags/"].into_iter();
        match folders.find(|folder| source.starts_with_str(folder)) {
            Some(folder) => Ok(bytes![folder, name]),
            None if deletes => Err(error!(
                "unable to delete '{}': remote ref does not exist",
                name.as_bstr()
            )),
            None => Err(error!(
                "The destination '{}' is not a full refname",
                name.as_bstr()
            )),
        }
    }
}
