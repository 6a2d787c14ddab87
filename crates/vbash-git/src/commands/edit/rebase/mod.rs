//! `git rebase`

mod plan;
mod run;
mod start;
mod state;
mod todo;

use self::run::Run;
use self::state::{Empty, REBASE_HEAD, Rebase, folder};
use crate::cli::{Args, Row, wrong_usage};
use crate::merge::Favor;
use crate::operation::REBASE_APPLY;
use crate::paths::Pathspec;
use crate::prelude::*;

#[derive(Default)]
pub struct Settings {
    onto: Option<Vec<u8>>,
    from_root: bool,
    keeps_base: bool,
    uses_fork_point: Option<bool>,
    is_interactive: bool,
    is_forced: bool,
    autosquashes: Option<bool>,
    autostashes: Option<bool>,
    commands: Vec<Vec<u8>>,
    empty: Option<Empty>,
    drops_empty: bool,
    reapplies: Option<bool>,
    favor: Option<Favor>,
    signs_off: bool,
    request: Option<Request>,
    is_quiet: bool,
}

/// What to do with the rebase in progress.
#[derive(Clone, Copy)]
enum Request {
    Continue,
    Skip,
    Abort,
    Quit,
    EditList,
    ShowPatch,
}

pub static REBASE: Row<Settings> = Row::new(
    "git rebase",
    "[OPTION]... [UPSTREAM [BRANCH]]\n[OPTION]... --root [BRANCH]\n--continue|--skip|--abort|--quit",
    "Repeat a branch's commits on another base",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value("--onto", "COMMIT", "the new base", |s, name| {
        set(&mut s.onto, name)
    }),
    Opt::flag("--root", "repeat every commit", |s| s.from_root = true),
    Opt::flag("--keep-base", "stay on the common ancestor", |s| {
        s.keeps_base = true
    }),
    Opt::flag(
        "--fork-point",
        "leave out what the upstream once had",
        |s| s.uses_fork_point = Some(true),
    ),
    Opt::flag("--no-fork-point", "", |s| s.uses_fork_point = Some(false)),
    Opt::flag(
        "-i --interactive",
        "give the to-do list to GIT_SEQUENCE_EDITOR",
        |s| s.is_interactive = true,
    ),
    Opt::flag("-f --force-rebase --no-ff", "make every commit anew", |s| {
        s.is_forced = true
    }),
    Opt::flag(
        "--autosquash",
        "fold in commits titled fixup!, squash! or amend!",
        |s| s.autosquashes = Some(true),
    ),
    Opt::flag("--no-autosquash", "", |s| s.autosquashes = Some(false)),
    Opt::flag("--autostash", "set local changes aside meanwhile", |s| {
        s.autostashes = Some(true)
    }),
    Opt::flag("--no-autostash", "", |s| s.autostashes = Some(false)),
    Opt::value(
        "-x --exec",
        "COMMAND",
        "run it after each commit",
        |s, command| {
            if command.contains(&b'\n') || command.trim_ascii().is_empty() {
                return Err(error!("exec commands cannot be empty or contain newlines"));
            }
            push(&mut s.commands, command)
        },
    ),
    Opt::value(
        "--empty",
        "drop|keep|ask",
        "for a commit that becomes empty",
        |s, name| {
            let choices = [
                ("drop", Empty::Drop),
                ("keep", Empty::Keep),
                ("ask", Empty::Ask),
            ];
            set(&mut s.empty, choose("--empty", name, &choices)?)
        },
    ),
    Opt::flag("--no-keep-empty", "drop commits that were empty", |s| {
        s.drops_empty = true
    }),
    Opt::flag("--keep-empty", "", |s| s.drops_empty = false),
    Opt::flag(
        "--reapply-cherry-picks",
        "repeat changes that the upstream has too",
        |s| s.reapplies = Some(true),
    ),
    Opt::flag("--no-reapply-cherry-picks", "", |s| {
        s.reapplies = Some(false)
    }),
    Opt::value(Favor::OPTION, "ours|theirs", Favor::HELP, |s, name| {
        set(&mut s.favor, Favor::named(name)?)
    }),
    Opt::flag("--signoff", "add a Signed-off-by line to each", |s| {
        s.signs_off = true
    }),
    Opt::flag(
        "--continue",
        "go on, once the conflicts are resolved",
        |s| s.request = Some(Request::Continue),
    ),
    Opt::flag("--skip", "go on without the commit in conflict", |s| {
        s.request = Some(Request::Skip)
    }),
    Opt::flag("--abort", "return to where the rebase started", |s| {
        s.request = Some(Request::Abort)
    }),
    Opt::flag("--quit", "forget the rebase, and stay here", |s| {
        s.request = Some(Request::Quit)
    }),
    Opt::flag(
        "--edit-todo",
        "give what is left to GIT_SEQUENCE_EDITOR",
        |s| s.request = Some(Request::EditList),
    ),
    Opt::flag(
        "--show-current-patch",
        "show the commit at which it has stopped",
        |s| s.request = Some(Request::ShowPatch),
    ),
    Opt::flag("-q --quiet", "print nothing", |s| s.is_quiet = true),
    Opt::flag("--no-verify", "hooks never run", |_| {}),
    Opt::flag("-m --merge -n --no-stat --no-gpg-sign", "", |_| {}),
    Opt::unsupported(
        "-r --rebase-merges --update-refs --apply",
        "it is not implemented",
    ),
];

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    repo.top()?;
    if repo.has_git_file("rebase-apply/applying")? {
        return Err(fatal!(
            "It looks like 'git am' is in progress. Cannot rebase."
        ));
    }
    repo.require_none_of(&[REBASE_APPLY])?;
    let words = args.all();
    let Some(request) = settings.request else {
        return warn_if_stopped(repo, start::start(repo, &settings, &words));
    };
    if !words.is_empty() || settings.onto.is_some() {
        return Err(wrong_usage("rebase"));
    }
    let outcome = match request {
        Request::Continue => resume(repo),
        Request::Skip => skip(repo),
        Request::Abort => abort(repo),
        Request::Quit => Rebase::load_start(repo)?.forget(repo),
        Request::EditList => {
            let rebase = Rebase::load(repo)?;
            let left = todo::edit(repo, &rebase.steps[rebase.taken..], rebase.taken > 0)?;
            let list = todo::encode(repo, &left, todo::Form::Stored)?;
            folder(repo).save(&[("git-rebase-todo", Some(&list))])
        }
        Request::ShowPatch => {
            Rebase::load_start(repo)?;
            crate::commands::run(repo.cx, "show", &[REBASE_HEAD.as_bytes(), b"--"])
        }
    };
    warn_if_stopped(repo, outcome)
}

fn warn_if_stopped(repo: &Repo, outcome: Result<()>) -> Result<()> {
    if let Some(list) = folder(repo).find("git-rebase-todo")? {
        todo::warn_of_commands(repo, &list)?;
    }
    outcome
}

fn discard_changes(repo: &Repo, commit: Id) -> Result<()> {
    let (lock, mut index) = repo.lock_index()?;
    repo.reset_hard(&mut index, repo.tree_of(Some(commit))?)?;
    repo.save_index(lock, &mut index)
}

fn abort(repo: &Repo) -> Result<()> {
    let rebase = Rebase::load_start(repo)?;
    let old = repo.refs.head()?.id;
    discard_changes(repo, rebase.original)?;
    vbash_kernel::without_stopping(|| {
        let place = rebase
            .branch
            .clone()
            .unwrap_or(rebase.original.to_string().into());
        let reason = bytes![
            repo.reflog_action(b"rebase"),
            " (abort): returning to ",
            place
        ];
        repo.refs.set("HEAD", rebase.original)?;
        if let Some(branch) = &rebase.branch {
            repo.update_ref(branch, repo.refs.get(branch)?, rebase.original, &reason)?;
            repo.refs.set_symbolic(b"HEAD", branch)?;
        }
        repo.append_log(b"HEAD", old, rebase.original, &reason)?;
        repo.forget_merge()?;
        rebase.forget(repo)
    })?;
    rebase
        .autostash
        .map_or(Ok(()), |id| repo.apply_autostash(id))
}

fn skip(repo: &Repo) -> Result<()> {
    let rebase = Rebase::load(repo)?;
    // The tip's message then holds real git's notes on the squashes so far.
    let fixups = folder(repo).find("current-fixups")?.unwrap_or_default();
    if fixups.lines().count() > 1 {
        return Err(fatal!(
            "only real git can skip a commit in a chain of fixups that it has begun"
        ));
    }
    let head = repo.require(b"HEAD", ObjectKind::Commit)?;
    discard_changes(repo, head)?;
    Run::new(repo, rebase, head).take_steps()
}

/// Commits what is staged in place of the commit at which it has stopped, and goes on.
fn resume(repo: &Repo) -> Result<()> {
    let head = repo.require(b"HEAD", ObjectKind::Commit)?;
    let mut run = Run::new(repo, Rebase::load(repo)?, head);
    let index = repo.index()?;
    let is_resolved = index.conflicts().next().is_none()
        && repo
            .unstaged_changes(&index, &Pathspec::default())?
            .is_empty();
    if !is_resolved {
        let advice =
            b"You must edit all merge conflicts and then\nmark them as resolved using git add";
        for (path, _) in index.conflicts() {
            repo.cx.out.line(&bytes![path, ": needs merge"])?;
        }
        repo.cx.out.line(advice)?;
        return exit(repo.cx, 1);
    }
    let tree = repo.draft_index(&index)?;
    if tree != repo.head_tree()? {
        let folder = folder(repo);
        let amended = folder.commit("amend")?;
        let Some(text) = folder
            .find("message")?
            .filter(|_| amended.is_none_or(|id| id == head))
        else {
            return Err(error!(
                "you have staged changes; commit them, and then run 'git rebase --continue' again"
            ));
        };
        let author = match amended {
            Some(_) => None,
            None => Some(folder.author()?),
        };
        run.commit(tree, author, &run.edited(&text)?, "continue")?;
        // The resolution is kept even if the next step is refused.
        run.stop(None, None)?;
        let id = repo.require(b"HEAD", ObjectKind::Commit)?;
        repo.summarize_commit(id, false, amended.is_some())?;
    }
    run.take_steps()
}
