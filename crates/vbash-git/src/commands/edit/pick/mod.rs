//! `git cherry-pick` and `git revert`

mod one;
mod sequence;

use self::sequence::{Sequence, UNTRIED};
use super::commit::COMMIT;
use crate::cli::{Args, Row, Subcommand, wrong_usage};
use crate::history::{CHERRY_PICK_HEAD, MERGE_HEAD, REVERT_HEAD};
use crate::merge::Favor;
use crate::operation::{SEQUENCER, StateFolder};
use crate::prelude::*;
use crate::revision::Walk;

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Pick,
    Revert,
}

impl Action {
    fn name(self) -> &'static str {
        match self {
            Self::Pick => "cherry-pick",
            Self::Revert => "revert",
        }
    }

    /// Its word in a to-do list.
    fn step(self) -> &'static str {
        match self {
            Self::Pick => "pick",
            Self::Revert => "revert",
        }
    }

    fn marker(self) -> &'static str {
        match self {
            Self::Pick => CHERRY_PICK_HEAD,
            Self::Revert => REVERT_HEAD,
        }
    }
}

/// The options that hold for every commit.
#[derive(Clone, Copy, Default)]
struct Choices {
    leaves_uncommitted: bool,
    edits: bool,
    allows_empty: bool,
    keeps_redundant: bool,
    signs_off: bool,
    names_origin: bool,
    fast_forwards: bool,
    mainline: Option<usize>,
    favor: Option<Favor>,
}

#[derive(Default)]
pub struct Settings {
    choices: Choices,
    step: Option<Step>,
}

#[derive(Clone, Copy)]
enum Step {
    Continue,
    Skip,
    Abort,
    Quit,
}

const USAGE: &str = "[OPTION]... COMMIT|RANGE...\n--continue|--skip|--abort|--quit";

pub static CHERRY_PICK: Row<Settings> = Row::new(
    "git cherry-pick",
    USAGE,
    "Repeat the changes of commits",
    &[PICKING, SHARED],
    |repo, settings, args| run(repo, Action::Pick, settings, args),
);
pub static REVERT: Row<Settings> = Row::new(
    "git revert",
    USAGE,
    "Undo the changes of commits",
    &[SHARED],
    |repo, settings, args| run(repo, Action::Revert, settings, args),
);

const PICKING: OptTable<Settings> = opt_table![
    Opt::flag("-x", "name the original in the message", |s| {
        s.choices.names_origin = true
    }),
    Opt::flag("--ff", "move forward to a child of HEAD", |s| {
        s.choices.fast_forwards = true
    }),
    Opt::flag("--allow-empty", "keep commits that were empty", |s| {
        s.choices.allows_empty = true
    }),
    Opt::flag(
        "--keep-redundant-commits",
        "keep those that become empty too",
        |s| s.choices.keeps_redundant = true,
    ),
    Opt::flag("--allow-empty-message", "", |_| {}),
];
const SHARED: OptTable<Settings> = opt_table![
    Opt::flag(
        "-n --no-commit",
        "stage the result, and do not commit it",
        |s| s.choices.leaves_uncommitted = true,
    ),
    Opt::value(
        "-m --mainline",
        "NUM",
        "compare a merge with this parent",
        |s, number| set(&mut s.choices.mainline, count(number)?),
    ),
    Opt::flag("-s --signoff", "add a Signed-off-by line", |s| {
        s.choices.signs_off = true
    }),
    Opt::value(Favor::OPTION, "ours|theirs", Favor::HELP, |s, name| {
        set(&mut s.choices.favor, Favor::named(name)?)
    }),
    Opt::flag("-e --edit", "give the message to GIT_EDITOR", |s| {
        s.choices.edits = true
    }),
    Opt::flag("--no-edit", "", |s| s.choices.edits = false),
    Opt::flag("--no-gpg-sign", "", |_| {}),
    Opt::flag(
        "--continue",
        "go on, once the conflicts are resolved",
        |s| s.step = Some(Step::Continue),
    ),
    Opt::flag("--skip", "go on without the commit in conflict", |s| {
        s.step = Some(Step::Skip)
    }),
    Opt::flag("--abort", "return to where it started", |s| {
        s.step = Some(Step::Abort)
    }),
    Opt::flag("--quit", "forget the rest, and keep the files", |s| {
        s.step = Some(Step::Quit)
    }),
];

fn run(repo: &Repo, action: Action, settings: Settings, args: Args) -> Result<()> {
    let words = args.all();
    if words.is_empty() != settings.step.is_some() {
        return Err(wrong_usage(action.name()));
    }
    let folder = StateFolder::new(repo, SEQUENCER);
    let Some(step) = settings.step else {
        return start(repo, action, settings.choices, &words);
    };
    let is_marked = repo.has_git_file(CHERRY_PICK_HEAD)? || repo.has_git_file(REVERT_HEAD)?;
    let head = repo.refs.head()?.id;
    let has_moved = folder.exists()? && folder.commit("abort-safety")? != head;
    match step {
        Step::Quit => folder.remove().and_then(|()| repo.forget_pending()),
        _ if !is_marked && !folder.exists()? => Err(fatal!("no cherry-pick or revert in progress")),
        Step::Abort if has_moved => {
            repo.note("warning: You seem to have moved HEAD. Not rewinding, check your HEAD!")?;
            folder.remove()
        }
        Step::Abort => {
            let start = folder.commit("head")?.or(head);
            repo.reset_merge(repo.tree_of(start)?)?;
            if let Some(start) = start {
                repo.update_ref(
                    b"HEAD",
                    head,
                    start,
                    format!("reset: moving to {start}").as_bytes(),
                )?;
            }
            folder.remove().and_then(|()| repo.forget_pending())
        }
        Step::Skip if has_moved && !is_marked => Err(fatal!(
            "there is nothing to skip; try git {} --continue",
            action.name()
        )),
        Step::Skip => {
            let sequence = Sequence::load(repo, action)?;
            repo.reset_merge(repo.head_tree()?)?;
            repo.forget_pending()?;
            sequence.map_or(Ok(()), |sequence| pick_from(repo, &sequence, 1))
        }
        Step::Continue => {
            let sequence = Sequence::load(repo, action)?;
            if is_marked {
                COMMIT.run(repo.cx, vec!["--no-edit".into(), "--cleanup=strip".into()])?;
            }
            let Some(sequence) = sequence.filter(|_| repo.cx.status() == 0) else {
                return Ok(());
            };
            if repo.draft_index(&repo.index()?)? != repo.head_tree()? {
                return Err(fatal!(
                    "your staged changes would be overwritten; commit or stash them first"
                ));
            }
            let is_untried = folder.has(UNTRIED)? && !is_marked && !has_moved;
            pick_from(repo, &sequence, usize::from(!is_untried))
        }
    }
}

fn start(repo: &Repo, action: Action, choices: Choices, words: &[Vec<u8>]) -> Result<()> {
    let (commits, is_single) = commits_named(repo, action, words)?;
    repo.require_no_conflicts(&repo.index()?, "Merging")?;
    if repo.has_git_file(MERGE_HEAD)? {
        return Err(fatal!(
            "You have not concluded your merge (MERGE_HEAD exists)."
        ));
    }
    if is_single {
        return one::pick(repo, action, choices, commits[0]).map(drop);
    }
    if repo.has_git_file(SEQUENCER)? {
        return Err(fatal!(
            "a cherry-pick or revert is already in progress; use --continue, --abort or --quit"
        ));
    }
    let sequence = Sequence {
        action,
        choices,
        start: repo.require(b"HEAD", ObjectKind::Commit)?,
        commits,
    };
    pick_from(repo, &sequence, 0)
}

/// The commits in the order of work, and whether one was named by itself.
fn commits_named(repo: &Repo, action: Action, words: &[Vec<u8>]) -> Result<(Buffer<Id>, bool)> {
    let mut tips = Vec::new();
    for word in words {
        let word = if word == b"-" { b"@{-1}" } else { &word[..] };
        tips.extend(
            repo.tips(word)?
                .ok_or_else(|| fatal!("bad revision '{}'", word.as_bstr()))?,
        );
    }
    let mut commits = Buffer::new();
    let is_range = tips.iter().any(|tip| tip.is_hidden);
    if is_range {
        let mut walk = Walk::over(repo, &tips)?;
        while let Some(step) = walk.next()? {
            commits.push(step.commit.id)?;
        }
        if action == Action::Pick {
            commits.reverse();
        }
    } else {
        let mut seen = HashSet::default();
        for tip in &tips {
            let id = repo.peel_to(tip.id, ObjectKind::Commit)?;
            let id = id.ok_or_else(|| fatal!("{} is not a commit", tip.name.as_bstr()))?;
            if seen.insert(id) {
                commits.push(id)?;
            }
        }
    }
    if commits.is_empty() {
        return Err(fatal!("empty commit set passed"));
    }
    Ok((commits, tips.len() == 1))
}

fn pick_from(repo: &Repo, sequence: &Sequence, first: usize) -> Result<()> {
    for (position, &id) in sequence.commits.iter().enumerate().skip(first) {
        let outcome = one::pick(repo, sequence.action, sequence.choices, id);
        // A refusal of the first commit leaves nothing to go on with.
        if outcome == Ok(false) || outcome.is_err() && position > 0 {
            vbash_kernel::without_stopping(|| sequence.save(repo, position, outcome.is_err()))?;
        }
        if !outcome? {
            return Ok(());
        }
    }
    StateFolder::new(repo, SEQUENCER).remove()
}
