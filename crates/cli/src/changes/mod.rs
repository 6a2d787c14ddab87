//! `sandbox changes`

mod json;

use std::io::{BufWriter, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::{Args, ColorChoice, Subcommand};
use sandbox::{
    Change, ChangeKind, Changes, DiffStyle, Error, Ignored, Key, Refusal, Remedy, Result, Session,
};

use crate::{SUCCESS, report};

/// The status of an `apply` that refused something.
const INCOMPLETE: u8 = 1;
const SHOWN_FOR_ONE_CAUSE: usize = 3;

#[derive(Subcommand)]
pub enum Action {
    /// List the changed files and the new commits
    List {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        selection: Selection,
    },
    /// Print the changes as a patch that `git apply` accepts
    Diff {
        /// One line for each file
        #[arg(long)]
        stat: bool,
        /// When to colour it
        #[arg(long, value_name = "WHEN", default_value = "auto")]
        color: ColorChoice,
        #[command(flatten)]
        selection: Selection,
    },
    /// Write the changes to the host; status 1 if any is refused
    Apply(Selection),
    /// Drop the changes, also those that git ignores
    Discard(Selection),
    /// Make the changes to a folder that was moved those of its new place
    Attach {
        /// The folder that was given to --session
        #[arg(long, value_name = "DIR")]
        session: PathBuf,
        /// Where the folder is now
        #[arg(value_name = "NEW-FOLDER")]
        folder: PathBuf,
    },
}

#[derive(Args)]
pub struct Selection {
    /// The folder that was given to --session [default: this project's latest run without one]
    #[arg(long, value_name = "DIR")]
    session: Option<PathBuf>,
    /// Also take the files that git ignores, which otherwise count only when named
    #[arg(long)]
    ignored: bool,
    /// Only these files or folders, from the workspace's top [default: all]. What the host would run is applied only when named
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Action {
    pub fn execute(self) -> Result<u8> {
        match self {
            Self::List { json, selection } => {
                selection.with_changes(|changes, paths, _| list(changes, paths, json))
            }
            Self::Diff {
                stat,
                color,
                selection,
            } => {
                let style = match (stat, is_colored(color)) {
                    (true, _) => DiffStyle::Stat,
                    (false, true) => DiffStyle::Colored,
                    (false, false) => DiffStyle::Patch,
                };
                selection.with_changes(|changes, paths, hints| diff(changes, paths, style, hints))
            }
            Self::Apply(selection) => selection.with_changes(apply),
            Self::Discard(selection) => {
                selection.with_changes(|changes, paths, _| discard(changes, paths))
            }
            Self::Attach { session, folder } => {
                let session = Session::open_existing(session)?;
                session.changes()?.attach(&folder)?;
                Ok(SUCCESS)
            }
        }
    }
}

/// Words the commands that a message suggests. People paste them, so each names its session. Without
/// that, it would act on the latest run.
struct Hints {
    session: PathBuf,
}

impl Hints {
    fn command(&self, action: &str) -> String {
        let flag = report::session_flag(&self.session);
        format!("sandbox changes {action} {flag}")
    }

    /// The remedy itself does not know the session.
    fn complete(&self, error: Error) -> Error {
        let Error::Refused {
            reason,
            remedy: Remedy::Attach,
        } = error
        else {
            return error;
        };
        let attach = self.command("attach");
        Error::InvalidState(format!(
            "{reason}; if it was moved, run `{attach} NEW-FOLDER`"
        ))
    }
}

impl Selection {
    fn with_changes(
        &self,
        act: impl FnOnce(&Changes, &[&Path], &Hints) -> Result<u8>,
    ) -> Result<u8> {
        let here = std::env::current_dir().unwrap_or_default();
        let folder = match &self.session {
            Some(session) => session.clone(),
            None => latest_session(&here)?,
        };
        let session = Session::open_existing(&folder)?;
        let hints = Hints { session: folder };
        let changes = session
            .changes()?
            .with_ignored(self.ignored)
            .on_wait(|| report::say("waiting for a call in this session to end"));
        for folder in here.ancestors().filter(|folder| folder.is_absolute()) {
            if changes.has_moved_to(folder) {
                changes.attach(folder)?;
                report::say(format_args!(
                    "the changes have followed the move to {folder:?}"
                ));
            }
        }
        let paths: Vec<&Path> = self.paths.iter().map(PathBuf::as_path).collect();
        act(&changes, &paths, &hints).map_err(|error| hints.complete(error))
    }
}

fn latest_session(here: &Path) -> Result<PathBuf> {
    let kept = sandbox::kept_sessions(here)?;
    let Some((latest, earlier)) = kept.split_first() else {
        let reason = "no changes are kept for this folder, unless they are in a session";
        let remedy = Remedy::Set {
            key: Key::Session,
            value: None,
        };
        return Err(Error::refused(reason, remedy));
    };
    let has_changes = |session: &&PathBuf| {
        let changes = Changes::open(session.join("changes"));
        !changes.is_ok_and(|changes| {
            // What git ignores stays after an apply.
            changes.is_surely_empty() || changes.list(&[]).is_ok_and(|listed| listed.is_empty())
        })
    };
    if let Some(earlier) = earlier.iter().find(has_changes) {
        let flag = report::session_flag(earlier);
        report::say(format_args!(
            "this is the latest run; an earlier one has changes too: {flag}"
        ));
    }
    Ok(latest.clone())
}

fn is_colored(choice: ColorChoice) -> bool {
    match choice {
        ColorChoice::Always => true,
        ColorChoice::Never => false,
        ColorChoice::Auto => {
            let no_color = std::env::var_os("NO_COLOR").unwrap_or_default();
            std::io::stdout().is_terminal() && no_color.is_empty()
        }
    }
}

fn list(changes: &Changes, paths: &[&Path], as_json: bool) -> Result<u8> {
    let summary = changes.summary(paths)?;
    if as_json {
        return report::answer(json::of(&summary));
    }
    report::print(summary.to_string().as_bytes())?;
    tell_of_ignored(&summary.ignored);
    Ok(SUCCESS)
}

fn tell_of_ignored(ignored: &Ignored) {
    if !ignored.is_empty() {
        report::say(format_args!(
            "{ignored}; to take them, name them or add --ignored"
        ));
    }
}

fn diff(changes: &Changes, paths: &[&Path], style: DiffStyle, hints: &Hints) -> Result<u8> {
    match print_diff(changes, paths, style) {
        // The reader has left, as a pager does, and wants no warnings either.
        Err(Error::Io { source, .. }) if source.kind() == ErrorKind::BrokenPipe => {
            return Ok(SUCCESS);
        }
        printed => printed?,
    }
    let summary = changes.summary(paths)?;
    for change in &summary.changes {
        if change.is_conflict() {
            let path = change.path();
            report::say(format_args!(
                "warning: the host has changed {path:?} too, so it will not be applied"
            ));
        }
    }
    if summary.history_conflicts > 0 {
        report::say(
            "warning: the host has changed a repository's history too, so it will not be applied",
        );
    }
    let has_git_changes = summary.history_files > 0 || summary.changes.iter().any(is_in_git);
    if style != DiffStyle::Stat && has_git_changes {
        let list = hints.command("list");
        report::say(format_args!(
            "a patch cannot show the changes in .git; see them with `{list}`"
        ));
    }
    tell_of_ignored(&summary.ignored);
    Ok(SUCCESS)
}

fn is_in_git(change: &Change) -> bool {
    change.path().iter().any(|name| name == ".git")
}

fn print_diff(changes: &Changes, paths: &[&Path], style: DiffStyle) -> Result<()> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    changes.diff(paths, style, &mut out)?;
    out.flush()
        .map_err(|error| Error::io("cannot write the output", error))
}

fn apply(changes: &Changes, paths: &[&Path], hints: &Hints) -> Result<u8> {
    let applied = if paths.is_empty() {
        changes.apply_all()?
    } else {
        changes.apply(paths)?
    };
    tell_of_written(&applied.written);
    tell_of_ignored(&applied.ignored);
    if applied.refused.is_empty() {
        return Ok(SUCCESS);
    }

    tell_of(&applied.refused);
    let is_git_conflict =
        |refusal: &Refusal| refusal.change.is_conflict() && is_in_git(&refusal.change);
    if applied.refused.iter().any(is_git_conflict) {
        report::say(
            "to merge the overlay's commits yourself, run `git bundle create - HEAD` in it, and fetch from that bundle",
        );
    }
    let diff = hints.command("diff");
    let mut discard = hints.command("discard");
    // Without paths, it would also drop the changes that this apply was not asked for.
    if !paths.is_empty() {
        discard += " PATH...";
    }
    report::say(format_args!(
        "those changes are kept; see them with `{diff}`, or drop them with `{discard}`"
    ));
    Ok(INCOMPLETE)
}

/// A repository that stays can be thousands of files, for one reason.
fn tell_of(refusals: &[Refusal]) {
    for run in refusals.chunk_by(|one, next| one.reason == next.reason) {
        let is_shortened = run[0].follows_another && run.len() > SHOWN_FOR_ONE_CAUSE + 1;
        let shown = if is_shortened {
            SHOWN_FOR_ONE_CAUSE
        } else {
            run.len()
        };
        for refusal in &run[..shown] {
            report::say(format_args!("not applied: {refusal}"));
        }
        if is_shortened {
            report::say(format_args!(
                "not applied: {} more, for the same reason",
                run.len() - shown
            ));
        }
    }
}

/// It counts as the list does.
fn tell_of_written(written: &[Change]) {
    let files = written.iter().filter(|change| !change.is_folder());
    let (history, files): (Vec<&Change>, _) = files.partition(|file| file.is_history());
    let count = |kind| files.iter().filter(|file| file.kind() == kind).count();
    let added = count(ChangeKind::Added);
    let modified = count(ChangeKind::Modified);
    let deleted = count(ChangeKind::Deleted);
    let history = match history.len() {
        0 => String::new(),
        1 => ", and 1 file of git's history".into(),
        count => format!(", and {count} files of git's history"),
    };
    report::say(format_args!(
        "applied: {added} added, {modified} modified, {deleted} deleted{history}"
    ));
}

fn discard(changes: &Changes, paths: &[&Path]) -> Result<u8> {
    if paths.is_empty() {
        changes.discard_all()?;
    } else {
        changes.discard(paths)?;
    }
    Ok(SUCCESS)
}
