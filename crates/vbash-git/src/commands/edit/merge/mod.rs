//! `git merge`, of one commit at a time.

mod message;

use super::commit::COMMIT;
use crate::cli::{Args, Row, Subcommand};
use crate::history::{AUTOSTASH, CHERRY_PICK_HEAD, MERGE_HEAD, SQUASH_MSG};
use crate::merge::{Favor, Merged};
use crate::message::{HasMessage, Message, sign_off, tidy};
use crate::object::EMPTY_TREE;
use crate::prelude::*;
use crate::worktree::Operation;

#[derive(Default)]
pub struct Settings {
    message: Message,
    /// Whether it must or must not fast-forward. `Some(None)` is `--ff`, which overrides the configuration.
    fast_forwards: Option<Option<bool>>,
    leaves_uncommitted: bool,
    squashes: bool,
    autostashes: Option<bool>,
    allows_unrelated: bool,
    keeps_our_tree: bool,
    favor: Option<Favor>,
    signs_off: bool,
    hides_stat: bool,
    step: Option<Step>,
    is_quiet: bool,
}

#[derive(Clone, Copy)]
enum Step {
    Continue,
    Abort,
    Quit,
}

option_groups!(Settings: message);

pub static MERGE: Row<Settings> = Row::new(
    "git merge",
    "[OPTION]... [COMMIT]\n--continue|--abort|--quit",
    "Join a branch with the current one",
    &[OPTIONS, Settings::MESSAGE_OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("--ff-only", "only move the branch forward", |s| {
        s.fast_forwards = Some(Some(true))
    }),
    Opt::flag("--no-ff", "always make a commit", |s| {
        s.fast_forwards = Some(Some(false))
    }),
    Opt::flag("--ff", "", |s| s.fast_forwards = Some(None)),
    Opt::flag(
        "--no-commit",
        "stage the result, and do not commit it",
        |s| s.leaves_uncommitted = true,
    ),
    Opt::flag("--commit", "", |s| s.leaves_uncommitted = false),
    Opt::flag(
        "--squash",
        "stage the result for a commit with one parent",
        |s| s.squashes = true,
    ),
    Opt::flag("--no-squash", "", |s| s.squashes = false),
    Opt::flag("--autostash", "set local changes aside meanwhile", |s| {
        s.autostashes = Some(true)
    }),
    Opt::flag("--no-autostash", "", |s| s.autostashes = Some(false)),
    Opt::flag(
        "--allow-unrelated-histories",
        "merge without a common ancestor",
        |s| s.allows_unrelated = true,
    ),
    Opt::value(
        "-s --strategy",
        "ort|ours",
        "with ours, take none of their changes",
        |s, name| {
            let strategies = [("ort", false), ("recursive", false), ("ours", true)];
            choose("--strategy", name, &strategies).map(|keeps| s.keeps_our_tree = keeps)
        },
    ),
    Opt::value(Favor::OPTION, "ours|theirs", Favor::HELP, |s, name| {
        set(&mut s.favor, Favor::named(name)?)
    }),
    Opt::flag("--signoff", "add a Signed-off-by line", |s| {
        s.signs_off = true
    }),
    Opt::flag("-n --no-stat", "do not list the changed files", |s| {
        s.hides_stat = true
    }),
    Opt::flag("--stat", "", |s| s.hides_stat = false),
    Opt::flag(
        "--continue",
        "commit, once the conflicts are resolved",
        |s| s.step = Some(Step::Continue),
    ),
    Opt::flag("--abort", "give up after a conflict", |s| {
        s.step = Some(Step::Abort)
    }),
    Opt::flag("--quit", "forget the merge, and keep the files", |s| {
        s.step = Some(Step::Quit)
    }),
    Opt::flag("--no-verify", "hooks never run", |_| {}),
    Opt::flag("--no-edit", "keep the message as it is", |_| {}),
    Opt::flag("--no-gpg-sign", "", |_| {}),
    Opt::flag("-q --quiet", "print nothing", |s| s.is_quiet = true),
];

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    if let Some(step) = settings.step {
        return take_step(repo, step);
    }
    repo.require_no_conflicts(&repo.index()?, "Merging")?;
    for (marker, what) in [(MERGE_HEAD, "merge"), (CHERRY_PICK_HEAD, "cherry-pick")] {
        if repo.has_git_file(marker)? {
            return Err(fatal!(
                "You have not concluded your {what} ({marker} exists).\nPlease, commit your changes before you merge."
            ));
        }
    }
    if settings.squashes && settings.fast_forwards == Some(Some(false)) {
        return Err(fatal!(
            "options '--squash' and '--no-ff.' cannot be used together"
        ));
    }
    let head = repo.refs.head()?;
    if let Some(branch) = head.branch_name() {
        let key = bytes!["branch.", branch, ".mergeoptions"];
        if repo.config.get(&key).is_some_and(|words| !words.is_empty()) {
            let key = key.as_bstr();
            return Err(fatal!(
                "{key} is not supported; run 'git -c {key}= merge' with those options"
            ));
        }
    }
    let name = match &args.all()[..] {
        [] => head
            .branch
            .and_then(|branch| repo.upstream(&branch))
            .ok_or_else(|| fatal!("No remote for the current branch."))?,
        [name] if name == b"-" => b"@{-1}".into(),
        [name] => name.clone(),
        _ => return Err(fatal!("exactly one commit is supported here")),
    };
    let theirs = repo
        .resolve_as(&name, ObjectKind::Commit)?
        .ok_or_else(|| error!("{} - not one commit that can be merged", name.as_bstr()))?;
    let Some(ours) = head.id else {
        if settings.squashes || settings.fast_forwards == Some(Some(false)) {
            return Err(fatal!("only a fast-forward can merge into an empty head"));
        }
        repo.move_files([EMPTY_TREE, repo.tree_of(Some(theirs))?], Operation::Merge)?;
        return repo.update_ref(b"HEAD", None, theirs, b"initial pull");
    };
    let merge = Merge {
        repo,
        bases: repo.merge_bases(ours, &[theirs])?,
        settings,
        name,
        ours,
        theirs,
    };
    merge.run()
}

fn take_step(repo: &Repo, step: Step) -> Result<()> {
    match step {
        Step::Quit => repo.forget_pending(),
        _ if !repo.has_git_file(MERGE_HEAD)? => Err(fatal!(
            "There is no merge in progress (MERGE_HEAD missing)."
        )),
        Step::Continue => COMMIT.run(repo.cx, vec!["--no-edit".into(), "--cleanup=strip".into()]),
        Step::Abort => {
            repo.reset_merge(repo.head_tree()?)?;
            let stash = repo.take_merge_autostash()?;
            repo.forget_pending()?;
            stash.map_or(Ok(()), |id| repo.apply_autostash(id))
        }
    }
}

struct Merge<'a> {
    repo: &'a Repo<'a>,
    settings: Settings,
    /// Their commit, as the user named it.
    name: Vec<u8>,
    ours: Id,
    theirs: Id,
    bases: Vec<Id>,
}

impl Merge<'_> {
    fn say(&self, text: &str) -> Result<()> {
        if self.settings.is_quiet {
            return Ok(());
        }
        self.repo.cx.out.line(text.as_bytes())
    }

    fn run(&self) -> Result<()> {
        let (repo, settings) = (self.repo, &self.settings);
        if self.bases.is_empty() && !settings.allows_unrelated {
            return Err(fatal!("refusing to merge unrelated histories"));
        }
        repo.refs.set("ORIG_HEAD", self.ours)?;
        if self.bases == [self.theirs] {
            let remark = if settings.squashes {
                " (nothing to squash)"
            } else {
                ""
            };
            return self.say(&format!("Already up to date.{remark}"));
        }
        let wanted = match (settings.fast_forwards, repo.config.get("merge.ff")) {
            (Some(chosen), _) => chosen,
            (None, Some(b"only")) => Some(true),
            (None, _) => repo
                .config
                .flag("merge.ff")?
                .filter(|&is_allowed| !is_allowed),
        };
        let fast_forwards =
            self.bases == [self.ours] && wanted != Some(false) && !settings.keeps_our_tree;
        if fast_forwards {
            let [from, to] = [repo.short(self.ours)?, repo.short(self.theirs)?];
            self.say(&format!("Updating {from}..{to}"))?;
        } else if wanted == Some(true) {
            return Err(fatal!("Not possible to fast-forward, aborting."));
        }
        let stash = match settings
            .autostashes
            .unwrap_or(repo.config.is_on("merge.autostash"))
        {
            true => repo.create_autostash()?,
            false => None,
        };
        let outcome = if fast_forwards {
            self.fast_forward()
        } else {
            self.combine()
        };
        let Some(stash) = stash else {
            return outcome.map(drop);
        };
        if outcome == Ok(false) {
            repo.refs.set(AUTOSTASH, stash)?;
            return repo.unlist_autostash(stash);
        }
        repo.apply_autostash(stash).and(outcome.map(drop))
    }

    /// This and [`combine`](Self::combine) tell whether nothing is left to commit.
    fn fast_forward(&self) -> Result<bool> {
        let repo = self.repo;
        let trees = [repo.head_tree()?, repo.tree_of(Some(self.theirs))?];
        repo.move_files(trees, Operation::Merge)?;
        self.say("Fast-forward")?;
        if self.settings.squashes {
            self.prepare_squash()?;
        } else {
            let remark = match self.settings.message.paragraphs[..] {
                [] => "",
                _ => " (no commit created; -m option ignored)",
            };
            self.move_head(self.theirs, &format!("Fast-forward{remark}"))?;
        }
        self.show_stat(trees)?;
        Ok(true)
    }

    fn combine(&self) -> Result<bool> {
        let (repo, settings) = (self.repo, &self.settings);
        let text = match settings.message.read(repo.cx)? {
            Some(text) => text,
            None => Buffer::adopt(message::title(repo, &self.name)?)?,
        };
        let mut text = tidy(&text, false)?;
        let committer = repo.committer()?;
        if settings.signs_off {
            sign_off(&mut text, &committer)?;
        }
        let old_tree = repo.head_tree()?;
        let merged = self
            .merge_files(old_tree)
            .map_err(|error| error.with_status(2))?;
        repo.cx.out.write(merged.messages.as_bytes())?;
        let has_conflicts = !merged.conflicts.is_empty();
        if settings.squashes {
            self.prepare_squash()?;
            if has_conflicts {
                repo.suspend(None, b"", &merged)?;
            }
        } else if settings.leaves_uncommitted || has_conflicts {
            repo.suspend(Some((MERGE_HEAD, self.theirs)), &text, &merged)?;
        } else {
            let id = repo.commit_as_user(merged.tree, &[self.ours, self.theirs], None, &text)?;
            let strategy = if settings.keeps_our_tree {
                "ours"
            } else {
                "ort"
            };
            let outcome = format!("Merge made by the '{strategy}' strategy.");
            self.move_head(id, &outcome)?;
            self.say(&outcome)?;
            self.show_stat([old_tree, merged.tree])?;
            return Ok(true);
        }
        if has_conflicts {
            let complaint = b"Automatic merge failed; fix conflicts and then commit the result.";
            repo.cx.out.line(complaint)?;
        } else {
            repo.note("Automatic merge went well; stopped before committing as requested")?;
        }
        Ok(false)
    }

    fn merge_files(&self, ours: Id) -> Result<Merged> {
        let repo = self.repo;
        let trees = if self.settings.keeps_our_tree {
            [ours; 3]
        } else {
            [
                repo.base_tree(&self.bases)?,
                ours,
                repo.tree_of(Some(self.theirs))?,
            ]
        };
        let label = match &self.name[..] {
            b"FETCH_HEAD" => self.theirs.to_string().into(),
            name => name.to_vec(),
        };
        repo.merge_into_files(trees, &label, self.settings.favor)
    }

    fn prepare_squash(&self) -> Result<()> {
        let repo = self.repo;
        let text = message::squashed(repo, self.ours, self.theirs)?;
        repo.cx.write_file(&repo.git_path(SQUASH_MSG), &text)?;
        repo.cx.out.line(b"Squash commit -- not updating HEAD")
    }

    fn move_head(&self, id: Id, outcome: &str) -> Result<()> {
        let action = self.repo.reflog_action(&bytes!["merge ", self.name]);
        let reason = bytes![action, ": ", outcome];
        self.repo
            .update_ref(b"HEAD", Some(self.ours), id, &reason)?;
        self.repo.forget_pending()
    }

    fn show_stat(&self, trees: [Id; 2]) -> Result<()> {
        let is_off = self.repo.config.flag("merge.stat")? == Some(false);
        if self.settings.is_quiet || self.settings.hides_stat || is_off {
            return Ok(());
        }
        self.repo.summarize_changes(trees, true)
    }
}
