//! Starting a rebase.

use super::run::Run;
use super::state::{Empty, Rebase, folder};
use super::todo::{self, Action, Step};
use super::{Settings, plan};
use crate::cli::{Subcommand, wrong_usage};
use crate::commands::edit::checkout::CHECKOUT;
use crate::history::{CHERRY_PICK_HEAD, MERGE_HEAD, REVERT_HEAD};
use crate::object::EMPTY_TREE;
use crate::prelude::*;
use crate::refs::without_category;

pub(super) fn start(repo: &Repo, settings: &Settings, words: &[Vec<u8>]) -> Result<()> {
    if folder(repo).exists()? {
        return Err(fatal!(
            "a rebase is in progress; use git rebase --continue, --skip or --abort"
        ));
    }
    for marker in [MERGE_HEAD, CHERRY_PICK_HEAD, REVERT_HEAD] {
        if repo.has_git_file(marker)? {
            return Err(error!("cannot rebase while {marker} exists"));
        }
    }
    let (upstream_name, tip_name) = match words {
        [] => (None, None),
        [tip] if settings.from_root => (None, Some(tip)),
        [upstream] => (Some(upstream), None),
        [upstream, tip] if !settings.from_root => (Some(upstream), Some(tip)),
        _ => return Err(wrong_usage("rebase")),
    };
    let (branch, original) = match tip_name {
        Some(name) => named_tip(repo, name)?,
        None => (
            repo.refs.head()?.branch,
            repo.require(b"HEAD", ObjectKind::Commit)?,
        ),
    };
    let bases = Bases::find(repo, settings, upstream_name, branch.as_deref(), original)?;
    let autostashes = settings
        .autostashes
        .unwrap_or(repo.config.is_on("rebase.autostash"));
    if !autostashes {
        repo.require_clean("rebase")?;
    }
    let is_forced = settings.is_forced || settings.signs_off;
    let is_plain = !is_forced
        && !settings.is_interactive
        && settings.commands.is_empty()
        && settings.autosquashes != Some(true);
    if is_plain && bases.is_up_to_date(repo, original)? {
        return stay(repo, settings, tip_name, branch.as_deref());
    }
    let empty = match settings.empty {
        Some(empty) => empty,
        None if settings.is_interactive => Empty::Ask,
        None if !settings.commands.is_empty() => Empty::Keep,
        None => Empty::Drop,
    };
    let rebase = Rebase {
        branch,
        original,
        onto: bases.onto,
        no_parent: bases.is_rootless.then_some(bases.onto),
        steps: steps(repo, settings, &bases, original)?,
        autostash: if autostashes {
            repo.create_autostash()?
        } else {
            None
        },
        taken: 0,
        empty,
        favor: settings.favor,
        signs_off: settings.signs_off,
        is_quiet: settings.is_quiet,
    };
    let mut run = Run::new(repo, rebase, bases.onto);
    run.is_forced = is_forced;
    run.advance(bases.onto, "start", &bytes!["checkout ", bases.onto_name])?;
    let outcome = run.take_steps();
    // After a refusal, all is as it was.
    if let Some(id) = run.rebase.autostash
        && !folder(repo).exists()?
    {
        repo.apply_autostash(id)?;
    }
    outcome
}

struct Bases {
    upstream: Option<Id>,
    /// The latest commit of the branch that the upstream has had at any time.
    fork_point: Option<Id>,
    onto: Id,
    onto_name: Vec<u8>,
    /// Whether `onto` only stands for no parent.
    is_rootless: bool,
}

impl Bases {
    fn find(
        repo: &Repo,
        settings: &Settings,
        named: Option<&Vec<u8>>,
        branch: Option<&[u8]>,
        tip: Id,
    ) -> Result<Self> {
        if settings.from_root {
            let onto = match &settings.onto {
                Some(name) => new_base(repo, name)?,
                None => repo.commit_as_user(EMPTY_TREE, &[], None, b"")?,
            };
            return Ok(Self {
                upstream: settings.onto.as_ref().and(Some(onto)),
                fork_point: None,
                onto,
                onto_name: settings.onto.clone().unwrap_or(onto.to_string().into()),
                is_rootless: settings.onto.is_none(),
            });
        }
        let name = match named {
            Some(name) if name == b"-" => Some(b"@{-1}".to_vec()),
            Some(name) => Some(name.clone()),
            None => branch.and_then(|branch| repo.upstream(branch)),
        };
        let name =
            name.ok_or_else(|| error!("there is no upstream; name the branch to rebase against"))?;
        let upstream = repo
            .resolve_as(&name, ObjectKind::Commit)?
            .ok_or_else(|| fatal!("invalid upstream '{}'", name.as_bstr()))?;
        let by_default = named.is_none() && !settings.keeps_base;
        let by_default = by_default && repo.config.flag("rebase.forkpoint")? != Some(false);
        let fork_point = match settings.uses_fork_point.unwrap_or(by_default) {
            true => repo.fork_point(&name, tip)?,
            false => None,
        };
        let onto_name = match &settings.onto {
            Some(_) if settings.keeps_base => return Err(wrong_usage("rebase")),
            Some(onto) => onto.clone(),
            None if settings.keeps_base => bytes![name, format!("...{tip}")],
            None => name,
        };
        Ok(Self {
            upstream: Some(upstream),
            fork_point,
            onto: new_base(repo, &onto_name)?,
            onto_name,
            is_rootless: false,
        })
    }

    /// Whether the branch is a straight line from the new base, and has nothing to lose.
    fn is_up_to_date(&self, repo: &Repo, tip: Id) -> Result<bool> {
        let Some(upstream) = self.upstream else {
            return Ok(false);
        };
        let starts_there = self.fork_point.is_none_or(|id| id == self.onto)
            && repo.merge_bases(upstream, &[tip])? == [self.onto];
        if !starts_there {
            return Ok(false);
        }
        let commits = repo.commits_between(&[self.onto], tip)?;
        Ok(commits.iter().all(|commit| commit.parents.len() == 1))
    }
}

/// `A...B` is their common ancestor.
fn new_base(repo: &Repo, name: &[u8]) -> Result<Id> {
    let commit = |name: &[u8]| {
        let name = if name.is_empty() { b"HEAD" } else { name };
        repo.resolve_as(name, ObjectKind::Commit)?
            .ok_or_else(|| fatal!("Does not point to a valid commit '{}'", name.as_bstr()))
    };
    let Some((one, other)) = name.split_once_str("...") else {
        return commit(name);
    };
    match repo.merge_bases(commit(one)?, &[commit(other)?])?[..] {
        [base] => Ok(base),
        _ => Err(fatal!("'{}': need exactly one merge base", name.as_bstr())),
    }
}

fn steps(repo: &Repo, settings: &Settings, bases: &Bases, tip: Id) -> Result<Buffer<Step>> {
    let hidden: Vec<Id> = bases.upstream.into_iter().chain(bases.fork_point).collect();
    let reapplies = settings.reapplies.unwrap_or(settings.keeps_base);
    let rival = bases.upstream.filter(|_| !reapplies);
    let picks = plan::commits_to_pick(repo, &hidden, rival, tip, settings.drops_empty)?;
    let by_default = settings.is_interactive && repo.config.is_on("rebase.autosquash");
    let steps = match settings.autosquashes.unwrap_or(by_default) {
        true => todo::autosquash(repo, &picks)?,
        false => Buffer::adopt(
            picks
                .iter()
                .map(|&id| Step::Commit(Action::Pick, id))
                .collect(),
        )?,
    };
    let steps = todo::with_commands(&steps, &settings.commands)?;
    if !settings.is_interactive {
        return Ok(steps);
    }
    let edited = todo::edit(repo, &steps, false)?;
    if edited.is_empty() && !steps.is_empty() {
        return Err(error!("nothing to do"));
    }
    Ok(edited)
}

fn stay(
    repo: &Repo,
    settings: &Settings,
    named: Option<&Vec<u8>>,
    branch: Option<&[u8]>,
) -> Result<()> {
    if let Some(name) = named {
        CHECKOUT.run(repo.cx, vec!["-q".into(), name.clone(), "--".into()])?;
    }
    let line = match named.map(Vec::as_slice).or(branch.map(without_category)) {
        _ if settings.is_quiet => return Ok(()),
        Some(name) => bytes!["Current branch ", name, " is up to date."],
        None => b"HEAD is up to date.".into(),
    };
    repo.cx.out.line(&line)
}

/// The branch that `name` is, if it is one, and its commit.
fn named_tip(repo: &Repo, name: &[u8]) -> Result<(Option<Vec<u8>>, Id)> {
    let branch = bytes!["refs/heads/", name];
    let Some(id) = repo.refs.get(&branch).optional()?.flatten() else {
        return Ok((None, repo.require(name, ObjectKind::Commit)?));
    };
    if repo.refs.head()?.branch.as_ref() != Some(&branch) {
        repo.require_not_checked_out(&branch)?;
    }
    Ok((Some(branch), id))
}
