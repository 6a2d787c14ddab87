//! `git am`

mod mail;
mod mailbox;
mod session;

use vbash_kernel::without_stopping;

use self::mail::{Keep, Mail};
use self::session::{Choices, Session, folder, mail_name};
use super::apply;
use crate::cli::{Args, Row};
use crate::identity::Role;
use crate::message::sign_off;
use crate::object::Signature;
use crate::paths::Pathspec;
use crate::prelude::*;

const GO_ON: &str = "\
When you have resolved this problem, run \"git am --continue\".
If you prefer to skip this patch, run \"git am --skip\" instead.";
const GIVE_UP: &str = "To restore the original branch and stop patching, run \"git am --abort\".";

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

const OPTIONS: &[Opt<Settings>] = &[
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
    if index.conflicts().next().is_some() || repo.draft_tree(index.files())? != repo.head_tree()? {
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

struct Am<'a> {
    repo: &'a Repo<'a>,
    session: Session,
    manner: Manner,
}

impl<'a> Am<'a> {
    fn new(repo: &'a Repo<'a>, session: Session, manner: Manner) -> Self {
        Self {
            repo,
            session,
            manner,
        }
    }

    fn say(&self, line: &[u8]) -> Result<()> {
        if self.session.choices.is_quiet {
            return Ok(());
        }
        self.repo.cx.out.line(line)
    }

    fn stop(&self, problem: &[u8]) -> Result<()> {
        self.repo
            .cx
            .out
            .line(&bytes![problem, "\n", GO_ON, "\n", GIVE_UP])?;
        exit(self.repo.cx, 128)
    }

    fn resume(mut self, allows_empty: bool) -> Result<()> {
        let repo = self.repo;
        let message = folder(repo).read("final-commit")?;
        self.say(&bytes!["Applying: ", first_line(&message)])?;
        let index = repo.index()?;
        if index.conflicts().next().is_some() {
            return self.stop(
                b"You still have unmerged paths in your index.\n\
                  You should 'git add' each file with resolved conflicts to mark them as such.\n\
                  You might run `git rm` on a file to accept \"deleted by them\" for it.",
            );
        }
        let is_empty = repo.draft_tree(index.files())? == repo.head_tree()?;
        if is_empty && allows_empty && folder(repo).read("patch")?.is_empty() {
            repo.cx
                .out
                .line(b"No changes - recorded it as an empty commit.")?;
        } else if is_empty {
            return self.stop(
                b"No changes - did you forget to use 'git add'?\n\
                  If there is nothing left to stage, chances are that something else\n\
                  already introduced the same changes; you might want to skip this patch.",
            );
        }
        self.commit(&folder(repo).author()?, &message)?;
        self.apply_rest()
    }

    /// Whatever ends it early, a limit included, leaves a session that can go on or be given up.
    fn apply_rest(mut self) -> Result<()> {
        let repo = self.repo;
        while self.session.next < self.session.mails.len() {
            let mut current = None;
            let outcome = self.apply_next(&mut current);
            if outcome != Ok(true) {
                without_stopping(|| self.session.save(repo, current.as_ref()))?;
                return outcome.map(drop);
            }
        }
        folder(repo).remove()
    }

    /// Whether the next mail is done with. `current` gets its content.
    fn apply_next(&mut self, current: &mut Option<Mail>) -> Result<bool> {
        let (repo, session) = (self.repo, &self.session);
        let mail = current.insert(Mail::parse(
            repo,
            &session.mails[session.next],
            session.choices.keep,
        )?);
        if session.choices.signs_off {
            sign_off(&mut mail.message, &repo.identity(Role::Committer)?)?;
        }
        if mail.author.name.is_empty() {
            return Err(fatal!("the mail names no author"));
        }
        let title = first_line(&mail.message);
        if mail.patch.is_empty() {
            return self.take_empty(mail);
        }
        self.say(&bytes!["Applying: ", title])?;
        let settings = session.choices.apply_settings(repo.cx)?;
        let mut applied = apply::to_repository(repo, &settings, &mail.patch).map(|()| true);
        if applied.is_err() && session.choices.merges == Some(true) {
            applied.optional()?;
            applied = self.merge(&settings, mail);
            if applied == Ok(true) && repo.draft_tree(repo.index()?.files())? == repo.head_tree()? {
                self.say(b"No changes -- Patch already applied.")?;
                self.session.next += 1;
                return Ok(true);
            }
        }
        match applied {
            Ok(true) => return self.commit(&mail.author, &mail.message).map(|()| true),
            Ok(false) => repo.note("error: Failed to merge in the changes.")?,
            Err(Error::Stopped) => return applied,
            Err(error) => repo.note(format!("error: {error}"))?,
        }
        repo.note("hint: Use 'git am --show-current-patch=diff' to see the failed patch")?;
        self.stop(&bytes![
            "Patch failed at ",
            mail_name(session.next),
            " ",
            title
        ])?;
        Ok(false)
    }

    fn take_empty(&mut self, mail: &Mail) -> Result<bool> {
        let title = first_line(&mail.message);
        match self.manner.keeps_empty {
            Some(true) => {
                self.say(&bytes!["Creating an empty commit: ", title])?;
                self.commit(&mail.author, &mail.message)?;
            }
            Some(false) => {
                self.say(&bytes!["Skipping: ", title])?;
                self.session.next += 1;
            }
            None => {
                let offer =
                    "To record the empty patch as an empty commit, run \"git am --allow-empty\".";
                writeln!(
                    self.repo.cx.out,
                    "Patch is empty.\n{GO_ON}\n{offer}\n{GIVE_UP}"
                )?;
                self.repo.cx.set_status(128);
            }
        }
        Ok(self.manner.keeps_empty.is_some())
    }

    /// Whether the merge is free of conflicts.
    fn merge(&self, settings: &apply::Settings, mail: &Mail) -> Result<bool> {
        let repo = self.repo;
        let [base, theirs] = apply::three_way::trees(repo, settings, &mail.patch)?;
        let ours = repo.head_tree()?;
        self.say(b"Using index info to reconstruct a base tree...")?;
        for change in repo
            .tree_changes([ours, base], &Pathspec::default())?
            .iter()
        {
            if change.new.is_some() {
                self.say(&bytes![format!("{}\t", change.letter()), change.path])?;
            }
        }
        self.say(b"Falling back to patching base and 3-way merge...")?;
        let merged =
            repo.merge_patch([base, ours, theirs], [b"HEAD", first_line(&mail.message)])?;
        let (lock, mut index) = repo.lock_index()?;
        repo.apply_merge(&mut index, ours, &merged)?;
        repo.save_index(lock, &mut index)?;
        if !self.session.choices.is_quiet {
            repo.cx.out.write(merged.messages.as_bytes())?;
        }
        Ok(merged.conflicts.is_empty())
    }

    /// Commits what is staged for the next mail.
    fn commit(&mut self, author: &Signature, message: &[u8]) -> Result<()> {
        let repo = self.repo;
        let tree = repo.draft_tree(repo.index()?.files())?;
        let head = repo.refs.head()?.id;
        let mut committer = repo.committer()?;
        if self.manner.keeps_date {
            committer.time = author.time;
        }
        let id = repo.write_commit(tree, head.as_slice(), [author, &committer], message)?;
        let reason = bytes![repo.reflog_action(b"am"), ": ", first_line(message)];
        without_stopping(|| repo.update_ref(b"HEAD", head, id, &reason))?;
        self.session.next += 1;
        Ok(())
    }
}

fn first_line(message: &[u8]) -> &[u8] {
    message.lines().next().unwrap_or_default()
}
