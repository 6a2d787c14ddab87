//! `git branch`

use crate::cli::{Args, Row, wrong_usage};
use crate::config::Key;
use crate::prelude::*;
use crate::refs::listing::{HasListing, Listing};
use crate::refs::{self, Reference, without_category};

#[derive(Clone, PartialEq)]
enum Action {
    List,
    ShowCurrent,
    Delete,
    Rename,
    Follow(Vec<u8>),
    Unfollow,
}

#[derive(Default)]
pub struct Settings {
    listing: Listing,
    action: Option<Action>,
    lists_all: bool,
    only_remotes: bool,
    verbosity: u8,
    is_forced: bool,
    is_quiet: bool,
    tracks: Option<bool>,
}

option_groups!(Settings: listing);

pub static BRANCH: Row<Settings> = Row::new(
    "git branch",
    "[OPTION]... [NAME [START]]\n-d NAME...\n-m [OLD] NEW",
    "List, create, rename and delete branches",
    &[OPTIONS, Settings::LISTING_OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-l --list", "list those that match the operands", |s| {
        s.action = Some(Action::List)
    }),
    Opt::flag("-a --all", "list remote branches too", |s| {
        s.lists_all = true
    }),
    Opt::flag("-r --remotes", "list or delete only those", |s| {
        s.only_remotes = true
    }),
    Opt::flag(
        "-v --verbose",
        "show each commit; twice, the upstream too",
        |s| s.verbosity = s.verbosity.saturating_add(1),
    ),
    Opt::flag("--show-current", "show the current branch", |s| {
        s.action = Some(Action::ShowCurrent)
    }),
    Opt::flag("-d --delete", "delete merged branches", |s| {
        s.action = Some(Action::Delete)
    }),
    Opt::flag("-D", "delete any", |s| {
        (s.action, s.is_forced) = (Some(Action::Delete), true)
    }),
    Opt::flag("-m --move", "rename a branch", |s| {
        s.action = Some(Action::Rename)
    }),
    Opt::flag("-M", "even over another", |s| {
        (s.action, s.is_forced) = (Some(Action::Rename), true)
    }),
    Opt::flag("-f --force", "replace a branch", |s| s.is_forced = true),
    Opt::value(
        "-u --set-upstream-to",
        "NAME",
        "set the upstream",
        |s, name| set(&mut s.action, Action::Follow(name.into())),
    ),
    Opt::flag("--unset-upstream", "remove it", |s| {
        s.action = Some(Action::Unfollow)
    }),
    Opt::flag("-t --track", "make START the upstream", |s| {
        s.tracks = Some(true)
    }),
    Opt::flag("--no-track", "not even a remote one", |s| {
        s.tracks = Some(false)
    }),
    Opt::flag("-q --quiet", "print no notices", |s| s.is_quiet = true),
    Opt::flag("--no-column", "", |_| {}),
];

fn run(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    settings.listing.default_to_order(repo, "branch.sort");
    let (words, head) = (args.all(), repo.refs.head()?);
    let current = || {
        head.branch_name()
            .ok_or_else(|| fatal!("HEAD is not on any branch"))
    };
    let named_or_current = || words.first().map_or_else(current, |name| Ok(name));
    match (&settings.action, &words[..]) {
        (None, []) | (Some(Action::List), _) => list(repo, &settings, &words),
        (None, _) if settings.listing.has_tests() => list(repo, &settings, &words),
        (None, [name, start @ ..])
            if start.len() < 2 && !settings.lists_all && !settings.only_remotes =>
        {
            let start = start
                .first()
                .map_or(head.branch_name().unwrap_or(b"HEAD"), Vec::as_slice);
            let id = repo
                .resolve_as(start, ObjectKind::Commit)?
                .ok_or_else(|| fatal!("not a valid object name: '{}'", start.as_bstr()))?;
            if let Some(place) = repo
                .work_tree_on(&bytes!["refs/heads/", name])?
                .filter(|_| settings.is_forced)
            {
                let (name, place) = (name.as_bstr(), place.as_bstr());
                return Err(fatal!(
                    "cannot force update the branch '{name}' checked out at '{place}'"
                ));
            }
            repo.start_branch(&repo.new_branch(name, settings.is_forced)?, id, start)?;
            repo.track(name, start, settings.tracks, settings.is_quiet)
        }
        (Some(Action::ShowCurrent), []) => head
            .branch_name()
            .map_or(Ok(()), |name| repo.cx.out.line(name)),
        (Some(Action::Delete), [_, ..]) => words
            .iter()
            .try_for_each(|name| delete(repo, &settings, name)),
        (Some(Action::Rename), [new]) => rename(repo, current()?, new, settings.is_forced),
        (Some(Action::Rename), [old, new]) => rename(repo, old, new, settings.is_forced),
        (Some(Action::Follow(upstream)), [] | [_]) => {
            repo.track(named_or_current()?, upstream, Some(true), settings.is_quiet)
        }
        (Some(Action::Unfollow), [] | [_]) => {
            let name = named_or_current()?;
            repo.upstream(&bytes!["refs/heads/", name])
                .ok_or_else(|| fatal!("Branch '{}' has no upstream information", name.as_bstr()))?;
            [".remote", ".merge"].iter().try_for_each(|part| {
                repo.edit_config()?
                    .unset(&Key::parse(&bytes!["branch.", name, part])?)
            })
        }
        _ => Err(wrong_usage("branch")),
    }
}

fn list(repo: &Repo, settings: &Settings, patterns: &[Vec<u8>]) -> Result<()> {
    let (head, shows_local) = (
        repo.refs.head()?,
        settings.lists_all || !settings.only_remotes,
    );
    let mut folders = Vec::new();
    if shows_local {
        folders.push("refs/heads/");
    }
    if settings.lists_all || settings.only_remotes {
        folders.push("refs/remotes/");
    }
    let found = settings.listing.list(repo, &folders, |name| {
        settings.listing.matches(patterns, without_category(name))
    })?;
    let mut rows = Vec::new();
    if let (None, Some(id), true) = (&head.branch, head.id, shows_local && patterns.is_empty())
        && settings.listing.accepts(repo, id)?
    {
        let place = repo.describe_missing_branch()?;
        rows.push((
            bytes!["(", place, ")"],
            Reference {
                name: b"HEAD".to_vec(),
                id,
            },
        ));
    }
    for branch in found.iter() {
        let folder = if shows_local && branch.name.starts_with(b"refs/remotes/") {
            "remotes/"
        } else {
            ""
        };
        rows.push((
            bytes![folder, without_category(&branch.name)],
            branch.clone(),
        ));
    }
    settings
        .listing
        .print_branches(repo, &rows, settings.verbosity)
}

fn delete(repo: &Repo, settings: &Settings, name: &[u8]) -> Result<()> {
    let (folder, kind) = if settings.only_remotes {
        ("refs/remotes/", "remote-tracking branch")
    } else {
        ("refs/heads/", "branch")
    };
    let (full, shown) = (bytes![folder, name], name.as_bstr());
    let is_merged = |id| {
        let upstream = repo
            .upstream(&full)
            .map(|upstream| repo.refs.get(upstream))
            .transpose()?
            .flatten();
        upstream
            .or(repo.refs.head()?.id)
            .map_or(Ok(false), |tip| repo.is_ancestor(id, tip))
    };
    let problem = match (repo.refs.get(&full)?, repo.work_tree_on(&full)?) {
        (_, Some(place)) => format!(
            "Cannot delete branch '{shown}' checked out at '{}'",
            place.as_bstr()
        ),
        (None, _) => format!("{kind} '{shown}' not found."),
        (Some(id), _) if !settings.is_forced && !settings.only_remotes && !is_merged(id)? => {
            format!(
                "The branch '{shown}' is not fully merged.\nIf you are sure you want to delete it, run 'git branch -D {shown}'."
            )
        }
        (Some(id), _) => {
            repo.refs.delete(&full)?;
            if !settings.only_remotes {
                repo.edit_config()?
                    .replace_section(&bytes!["branch.", name], None)?;
            }
            return if settings.is_quiet {
                Ok(())
            } else {
                writeln!(
                    repo.cx.out,
                    "Deleted {kind} {shown} (was {}).",
                    repo.short(id)?
                )
            };
        }
    };
    repo.cx.set_status(1);
    repo.note(format!("error: {problem}"))
}

fn rename(repo: &Repo, old: &[u8], new: &[u8], is_forced: bool) -> Result<()> {
    let (from, to) = (
        bytes!["refs/heads/", old],
        repo.new_branch(new, is_forced || old == new)?,
    );
    let is_current = repo.refs.head()?.branch.as_ref() == Some(&from);
    if let Some(place) = repo
        .work_tree_on(&to)?
        .filter(|_| from != to)
        .or(repo.work_tree_on(&from)?.filter(|_| !is_current))
    {
        return Err(fatal!(
            "cannot rename: a branch is checked out at '{}'",
            place.as_bstr()
        ));
    }
    match repo.refs.get(&from)? {
        Some(id) if from != to => {
            repo.refs.rename(&from, &to, id)?;
            let logs = [&to[..]]
                .into_iter()
                .chain(is_current.then_some(&b"HEAD"[..]));
            logs.into_iter().try_for_each(|log| {
                repo.append_log(
                    log,
                    Some(id),
                    id,
                    &bytes!["Branch: renamed ", from, " to ", to],
                )
            })?;
        }
        None if !is_current => return Err(fatal!("No branch named '{}'.", old.as_bstr())),
        _ => {}
    }
    if is_current {
        repo.refs.set_symbolic(b"HEAD", &to)?;
    }
    repo.edit_config()?
        .replace_section(&bytes!["branch.", old], Some(&bytes!["branch.", new]))
        .map(drop)
}

impl Repo<'_> {
    /// The full name of a branch that may be created.
    pub fn new_branch(&self, name: &[u8], may_exist: bool) -> Result<Vec<u8>> {
        let full = bytes!["refs/heads/", name];
        if name == b"HEAD" || name.starts_with(b"-") || !refs::is_valid(&full) {
            return Err(fatal!("'{}' is not a valid branch name", name.as_bstr()));
        }
        match self.refs.get(&full)? {
            Some(_) if !may_exist => {
                Err(fatal!("a branch named '{}' already exists", name.as_bstr()))
            }
            _ => Ok(full),
        }
    }

    pub fn start_branch(&self, full: &[u8], id: Id, start: &[u8]) -> Result<()> {
        let old = self.refs.get(full)?;
        self.update_ref(
            full,
            old,
            id,
            &bytes![
                if old.is_some() {
                    "branch: Reset to "
                } else {
                    "branch: Created from "
                },
                start
            ],
        )
    }

    /// Makes `start` the upstream of a branch if that is wanted, or by default if it is a remote one.
    pub fn track(
        &self,
        branch: &[u8],
        start: &[u8],
        is_wanted: Option<bool>,
        is_quiet: bool,
    ) -> Result<()> {
        let full = self
            .full_name(start)?
            .map(|name| self.refs.follow(&name))
            .transpose()?
            .map(|(name, _)| name);
        match (
            full.as_deref().and_then(|name| self.origin_of(name)),
            is_wanted,
        ) {
            (None, Some(true)) => Err(fatal!(
                "the requested upstream branch '{}' does not exist",
                start.as_bstr()
            )),
            (Some((remote, merged)), _) if is_wanted.unwrap_or(remote != b".") => {
                self.set_config(&bytes!["branch.", branch, ".remote"], remote)?;
                self.set_config(&bytes!["branch.", branch, ".merge"], &merged)?;
                let upstream = without_category(full.as_deref().unwrap_or_default());
                if is_quiet {
                    Ok(())
                } else {
                    self.cx.out.line(&bytes![
                        "branch '",
                        branch,
                        "' set up to track '",
                        upstream,
                        "'."
                    ])
                }
            }
            _ => Ok(()),
        }
    }
}
