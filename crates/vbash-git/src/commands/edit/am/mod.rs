//! `git am`

mod mail;
mod mailbox;
mod run;
mod session;

use self::mail::Keep;
use self::run::Am;
use self::session::{Choices, Session, folder, mail_name};
use crate::cli::{Args, Row};
use crate::prelude::*;

#[derive(Default)]
pub struct Settings {
    choices: Choices,
    keeps_returns: bool,
    manner: Manner,
    request: Option<Request>,
}

/// The options that hold for one command, and are not stored.
#[derive(Clone, Copy, Default)]
struct Manner {
    keeps_date: bool,
    /// Whether a mail without a patch becomes a commit. If that is open, it stops there.
    keeps_empty: Option<bool>,
}

/// What to do with the session in progress.
#[derive(Clone, Copy, PartialEq)]
enum Request {
    Continue,
    AllowEmpty,
    Skip,
    Abort,
    Quit,
    ShowMail,
    ShowPatch,
}

pub static AM: Row<Settings> = Row::new(
    "git am",
    "[OPTION]... [MAILBOX]...\n--continue|--skip|--abort|--quit",
    "Commit the patches in mailboxes",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-3 --3way", "merge a patch that does not apply", |s| {
        s.choices.merges = Some(true)
    }),
    Opt::flag("--no-3way", "", |s| s.choices.merges = Some(false)),
    Opt::flag("-s --signoff", "add a Signed-off-by line", |s| {
        s.choices.signs_off = true
    }),
    Opt::flag("-k --keep", "keep the whole subject", |s| {
        s.choices.keep = Keep::All
    }),
    Opt::flag(
        "--keep-non-patch",
        "keep its brackets, except [PATCH]",
        |s| s.choices.keep = Keep::OtherBrackets,
    ),
    Opt::flag("--keep-cr", "keep carriage returns", |s| {
        s.keeps_returns = true
    }),
    Opt::flag(
        "--committer-date-is-author-date",
        "date each commit as its mail",
        |s| s.manner.keeps_date = true,
    ),
    Opt::value(
        "-p",
        "NUM",
        "drop NUM leading folders, not 1",
        |s, levels| push(&mut s.choices.apply, bytes!["-p", levels]),
    ),
    Opt::value(
        "--directory",
        "DIR",
        "put DIR before each path",
        |s, folder| push(&mut s.choices.apply, bytes!["--directory=", folder]),
    ),
    Opt::value(
        "--whitespace",
        "nowarn",
        "white space is never checked",
        |s, action| push(&mut s.choices.apply, bytes!["--whitespace=", action]),
    ),
    Opt::flag("-q --quiet", "print only errors", |s| {
        s.choices.is_quiet = true
    }),
    Opt::flag("-u --utf8 --no-gpg-sign", "", |_| {}),
    Opt::flag(
        "-r --continue --resolved",
        "commit what is staged, and go on",
        |s| s.request = Some(Request::Continue),
    ),
    Opt::value(
        "--empty",
        "stop|drop|keep",
        "for a mail without a patch",
        |s, name| {
            let choices = [("stop", None), ("drop", Some(false)), ("keep", Some(true))];
            choose("--empty", name, &choices).map(|keeps| s.manner.keeps_empty = keeps)
        },
    ),
    Opt::flag("--allow-empty", "commit such a mail, and go on", |s| {
        s.request = Some(Request::AllowEmpty)
    }),
    Opt::flag("--skip", "go on without this patch", |s| {
        s.request = Some(Request::Skip)
    }),
    Opt::flag("--abort", "return to where it started", |s| {
        s.request = Some(Request::Abort)
    }),
    Opt::flag("--quit", "forget the rest, and stay here", |s| {
        s.request = Some(Request::Quit)
    }),
    Opt::optional_long(
        "--show-current-patch",
        "raw|diff",
        "show the mail at which it has stopped",
        |s, part| {
            let parts = [("raw", Request::ShowMail), ("diff", Request::ShowPatch)];
            set(
                &mut s.request,
                choose("--show-current-patch", part.unwrap_or(b"raw"), &parts)?,
            )
        },
    ),
];

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    repo.require_none_of(&["rebase-apply/rebasing"])?;
    let folder = folder(repo);
    let manner = settings.manner;
    let Some(request) = settings.request else {
        if folder.exists()? {
            return Err(fatal!(
                "an am session is in progress; use git am --continue, --skip or --abort"
            ));
        }
        let session = start(repo, settings, args)?;
        return Am::new(&at_top(repo)?, session, manner).apply_rest();
    };
    if !folder.exists()? {
        return Err(fatal!(
            "Resolve operation not in progress, we are not resuming."
        ));
    }
    let repo = &at_top(repo)?;
    match request {
        Request::Quit => folder.remove(),
        Request::Abort => abort(repo),
        Request::ShowPatch => repo.cx.out.write(&folder.read("patch")?),
        Request::ShowMail => repo
            .cx
            .out
            .write(&folder.read(&mail_name(Session::load(repo)?.next))?),
        Request::Continue => Am::new(repo, Session::load(repo)?, manner).resume(false),
        Request::AllowEmpty => Am::new(repo, Session::load(repo)?, manner).resume(true),
        Request::Skip => {
            let mut session = Session::load(repo)?;
            repo.reset_merge(repo.head_tree()?)?;
            session.next += 1;
            Am::new(repo, session, manner).apply_rest()
        }
    }
}

/// A patch applies to the whole work tree, wherever the command runs.
fn at_top<'a>(repo: &Repo<'a>) -> Result<Repo<'a>> {
    let top = repo.top()?;
    repo.cx.chdir(top)?;
    Repo::open(repo.cx, repo.git_dir.clone(), Some(top.to_vec()), None)
}

fn start(repo: &Repo, settings: Settings, args: Args) -> Result<Session> {
    let mut choices = settings.choices;
    choices.apply_settings(repo.cx)?;
    choices.merges = choices.merges.or(repo.config.flag("am.threeway")?);
    let keeps_returns = settings.keeps_returns || repo.config.is_on("am.keepcr");
    let mut mails = Buffer::new();
    for name in vbash_toolkit::framework::or_stdin(&args.all()) {
        let text = repo.cx.input(name).and_then(|mut input| input.read_all());
        let text = text.context(|| format!("could not open '{}' for reading", name.as_bstr()))?;
        if text.is_empty() && name != b"-"
            || text.starts_with(b"diff ")
            || text.starts_with(b"--- ")
        {
            return Err(fatal!(
                "Patch format detection failed: this is no mail; try git apply"
            ));
        }
        mailbox::split(&text, keeps_returns, &mut mails)?;
    }
    let index = repo.index()?;
    if index.conflicts().next().is_some() || repo.draft_index(&index)? != repo.head_tree()? {
        return Err(fatal!("Dirty index: cannot apply patches"));
    }
    repo.committer()?;
    match repo.refs.head()?.id {
        Some(head) => repo.refs.set("ORIG_HEAD", head)?,
        None => repo.refs.delete(b"ORIG_HEAD")?,
    }
    Ok(Session {
        choices,
        mails,
        next: 0,
    })
}

fn abort(repo: &Repo) -> Result<()> {
    let head = repo.refs.head()?;
    if folder(repo).commit("abort-safety")? != head.id || folder(repo).has("dirtyindex")? {
        repo.note("warning: You seem to have moved HEAD since the last 'am' failure.\nNot rewinding to ORIG_HEAD")?;
        return folder(repo).remove();
    }
    let start = repo.refs.get("ORIG_HEAD")?;
    repo.reset_merge(repo.tree_of(start)?)?;
    match (start, head.branch) {
        (Some(start), _) => repo.update_ref(b"HEAD", head.id, start, b"am --abort")?,
        (None, Some(branch)) => repo.refs.delete(&branch)?,
        (None, None) => {}
    }
    folder(repo).remove()
}
