//! A rebase that has stopped. Its files are git's own, so either git can go on.

use super::todo::{self, Form, Step};
use crate::merge::Favor;
use crate::object::Signature;
use crate::operation::{REBASE_MERGE, StateFolder, author_script, line};
use crate::prelude::*;

pub(super) const REBASE_HEAD: &str = "REBASE_HEAD";
const DETACHED: &[u8] = b"detached HEAD";

/// Each marks something that only real git does.
const FOREIGN_FILES: [&str; 5] = [
    "cdate_is_adate",
    "gpg_sign_opt",
    "ignore_date",
    "refs-to-delete",
    "update-refs",
];

/// What becomes of a commit whose changes are there already.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Empty {
    Drop,
    Keep,
    Ask,
}

pub(super) struct Rebase {
    /// The branch's full name. `None` if `HEAD` was detached.
    pub branch: Option<Vec<u8>>,
    /// Where the branch is, until the rebase ends.
    pub original: Id,
    pub onto: Id,
    /// With `--root`, an empty commit that stands for no parent.
    pub no_parent: Option<Id>,
    pub autostash: Option<Id>,
    pub steps: Buffer<Step>,
    /// How many of those have been taken.
    pub taken: usize,
    pub empty: Empty,
    pub favor: Option<Favor>,
    pub signs_off: bool,
    pub is_quiet: bool,
}

/// The commit that `--continue` is to make of what is staged.
pub(super) struct Unfinished<'a> {
    pub id: Id,
    pub author: Signature,
    pub message: &'a [u8],
    /// The commit that it replaces.
    pub amends: Option<Id>,
}

pub(super) fn folder<'a>(repo: &'a Repo<'a>) -> StateFolder<'a> {
    StateFolder::new(repo, REBASE_MERGE)
}

impl Rebase {
    /// What is needed to give it up, whichever git has started it.
    pub fn load_start(repo: &Repo) -> Result<Self> {
        let folder = folder(repo);
        if !folder.exists()? {
            return Err(fatal!("No rebase in progress?"));
        }
        let commit = |name| repo.require(folder.read(name)?.trim_ascii(), ObjectKind::Commit);
        let head_name = folder.read("head-name")?.trim_ascii().to_vec();
        let empty = if folder.has("drop_redundant_commits")? {
            Empty::Drop
        } else if folder.has("keep_redundant_commits")? {
            Empty::Keep
        } else {
            Empty::Ask
        };
        Ok(Self {
            branch: (head_name != DETACHED).then_some(head_name),
            original: commit("orig-head")?,
            onto: commit("onto")?,
            no_parent: folder.commit("squash-onto")?,
            autostash: folder.commit("autostash")?,
            steps: Buffer::new(),
            taken: 0,
            empty,
            favor: None,
            signs_off: folder.has("signoff")?,
            is_quiet: folder.has("quiet")?,
        })
    }

    pub fn load(repo: &Repo) -> Result<Self> {
        let mut rebase = Self::load_start(repo)?;
        let folder = folder(repo);
        let refusal =
            |name| fatal!("only real git can go on with this rebase, which has the file {name}");
        for name in FOREIGN_FILES {
            if folder.has(name)? {
                return Err(refusal(name));
            }
        }
        let text = |name| Ok::<_, Error>(folder.find(name)?.unwrap_or_default());
        if !matches!(text("strategy")?.trim_ascii(), b"" | b"ort" | b"recursive") {
            return Err(refusal("strategy"));
        }
        for option in crate::cli::split_words(&text("strategy_opts")?) {
            let favor = Favor::named(option.strip_prefix(b"--").unwrap_or(&option));
            rebase.favor = Some(favor.map_err(|_| refusal("strategy_opts"))?);
        }
        todo::parse(repo, &text("done")?, Form::Stored, &mut rebase.steps)?;
        rebase.taken = rebase.steps.len();
        todo::parse(
            repo,
            &folder.read("git-rebase-todo")?,
            Form::Stored,
            &mut rebase.steps,
        )?;
        Ok(rebase)
    }

    /// The lists of what is done and of what is left.
    pub fn lists(&self, repo: &Repo) -> Result<[Buffer; 2]> {
        let (done, left) = self.steps.split_at(self.taken);
        Ok([
            todo::encode(repo, done, Form::Stored)?,
            todo::encode(repo, left, Form::Stored)?,
        ])
    }

    pub fn save(
        &self,
        repo: &Repo,
        [done, left]: &[Buffer; 2],
        unfinished: Option<&Unfinished>,
    ) -> Result<()> {
        let marker = |is_set: bool| is_set.then_some(&b""[..]);
        let favor = self
            .favor
            .map(|favor| format!(" --{}\n", favor.name()).into_bytes());
        folder(repo).save(&[
            (
                "head-name",
                Some(&bytes![self.branch.as_deref().unwrap_or(DETACHED), "\n"]),
            ),
            ("orig-head", Some(&line(self.original))),
            ("onto", Some(&line(self.onto))),
            ("squash-onto", self.no_parent.map(line).as_deref()),
            ("autostash", self.autostash.map(line).as_deref()),
            ("done", Some(done)),
            ("git-rebase-todo", Some(left)),
            ("msgnum", Some(&line(self.taken))),
            ("end", Some(&line(self.steps.len()))),
            ("interactive", marker(true)),
            ("drop_redundant_commits", marker(self.empty == Empty::Drop)),
            ("keep_redundant_commits", marker(self.empty == Empty::Keep)),
            ("quiet", marker(self.is_quiet)),
            ("signoff", self.signs_off.then_some(b"--signoff\n")),
            ("strategy", self.favor.and(Some(b"ort\n"))),
            ("strategy_opts", favor.as_deref()),
            (
                "stopped-sha",
                unfinished.map(|commit| line(commit.id)).as_deref(),
            ),
            ("message", unfinished.map(|commit| commit.message)),
            (
                "author-script",
                unfinished
                    .map(|commit| author_script(&commit.author))
                    .as_deref(),
            ),
            (
                "amend",
                unfinished
                    .and_then(|commit| commit.amends)
                    .map(line)
                    .as_deref(),
            ),
            // What real git notes of an earlier stop.
            ("current-fixups", None),
            ("message-fixup", None),
            ("message-squash", None),
            ("patch", None),
        ])?;
        match unfinished {
            Some(commit) => repo.refs.set(REBASE_HEAD, commit.id)?,
            None => remove_rebase_head(repo)?,
        }
        self.autostash
            .map_or(Ok(()), |id| repo.unlist_autostash(id))
    }

    /// Ends it, and leaves its stash in the list of stashes.
    pub fn forget(&self, repo: &Repo) -> Result<()> {
        if let Some(id) = self.autostash {
            repo.list_autostash(id)?;
        }
        folder(repo).remove()?;
        remove_rebase_head(repo)
    }
}

fn remove_rebase_head(repo: &Repo) -> Result<()> {
    repo.cx
        .remove_file(&repo.git_path(REBASE_HEAD))
        .or_absent()
        .map(drop)
}
