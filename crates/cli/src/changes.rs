//! `sandbox changes`

use std::io::{BufWriter, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::{Args, ColorChoice, Subcommand};
use sandbox_core::{Error, Result};
use vbash::{Change, ChangeKind, Changes, DiffStyle};

use crate::report;
use crate::session::Session;

/// The status of an `apply` that refused something.
const INCOMPLETE: u8 = 1;

#[derive(Subcommand)]
pub enum Action {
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
    /// Drop the changes
    Discard(Selection),
}

#[derive(Args)]
pub struct Selection {
    /// The folder that was given to --session
    #[arg(long, value_name = "DIR")]
    session: PathBuf,
    /// Only these files or folders, from the workspace's top [default: all]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Action {
    pub fn execute(self) -> Result<u8> {
        let (Self::Diff { selection, .. } | Self::Apply(selection) | Self::Discard(selection)) =
            &self;
        let session = Session::open_existing(&selection.session)?;
        let changes = Changes::open(session.changes_dir())?;
        let paths: Vec<&Path> = selection.paths.iter().map(PathBuf::as_path).collect();
        match self {
            Self::Diff { stat: true, .. } => diff(&changes, &paths, DiffStyle::Stat),
            Self::Diff { color, .. } if is_colored(color) => {
                diff(&changes, &paths, DiffStyle::Colored)
            }
            Self::Diff { .. } => diff(&changes, &paths, DiffStyle::Patch),
            Self::Apply(_) => apply(&changes, &paths),
            Self::Discard(_) if paths.is_empty() => changes.discard_all().map(|()| 0),
            Self::Discard(_) => changes.discard(&paths).map(|()| 0),
        }
    }
}

fn is_colored(choice: ColorChoice) -> bool {
    match choice {
        ColorChoice::Auto => {
            std::io::stdout().is_terminal()
                && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        }
        _ => choice == ColorChoice::Always,
    }
}

fn diff(changes: &Changes, paths: &[&Path], style: DiffStyle) -> Result<u8> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    match changes.diff(paths, style, &mut out).and_then(|()| {
        out.flush()
            .map_err(|error| Error::io("cannot write the output", error))
    }) {
        Err(Error::Io { source, .. }) if source.kind() == ErrorKind::BrokenPipe => return Ok(0),
        written => written?,
    }
    let listed = changes.list(paths)?;
    for change in listed.iter().filter(|change| change.is_conflict()) {
        report::say(format_args!(
            "warning: the host has changed {:?} too, so it will not be applied",
            change.path()
        ));
    }
    if style != DiffStyle::Stat
        && listed
            .iter()
            .any(|change| change.path().iter().any(|name| name == ".git"))
    {
        report::say("a patch cannot show the changes in .git; list them with --stat");
    }
    Ok(0)
}

fn apply(changes: &Changes, paths: &[&Path]) -> Result<u8> {
    let applied = if paths.is_empty() {
        changes.apply_all()
    } else {
        changes.apply(paths)
    }?;
    let count = |kind| {
        applied
            .written
            .iter()
            .filter(|change: &&Change| !change.is_folder() && change.kind() == kind)
            .count()
    };
    let [added, modified, deleted] =
        [ChangeKind::Added, ChangeKind::Modified, ChangeKind::Deleted].map(count);
    report::say(format_args!(
        "applied: {added} added, {modified} modified, {deleted} deleted"
    ));
    for refusal in &applied.refused {
        report::say(format_args!("not applied: {refusal}"));
    }
    if applied.refused.is_empty() {
        return Ok(0);
    }
    report::say(
        "those changes are kept; see them with `sandbox changes diff`, or drop them with `sandbox changes discard`",
    );
    Ok(INCOMPLETE)
}
