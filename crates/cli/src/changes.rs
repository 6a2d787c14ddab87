//! `sandbox changes`

use std::io::{BufWriter, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::{Args, ColorChoice, Subcommand};
use sandbox::{Change, ChangeKind, Changes, DiffStyle, Error, Result, Session};

use crate::{SUCCESS, report};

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
    /// Only these files or folders, from the workspace's top [default: all]. What the host would run is applied only when named
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Action {
    pub fn execute(self) -> Result<u8> {
        let (Self::Diff { selection, .. } | Self::Apply(selection) | Self::Discard(selection)) =
            &self;
        let session = Session::open_existing(&selection.session)?;
        let changes = session.changes()?;
        let paths: Vec<&Path> = selection.paths.iter().map(PathBuf::as_path).collect();
        match self {
            Self::Diff { stat: true, .. } => diff(&changes, &paths, DiffStyle::Stat),
            Self::Diff { color, .. } if is_colored(color) => {
                diff(&changes, &paths, DiffStyle::Colored)
            }
            Self::Diff { .. } => diff(&changes, &paths, DiffStyle::Patch),
            Self::Apply(_) => apply(&changes, &paths),
            Self::Discard(_) => discard(&changes, &paths),
        }
    }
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

fn diff(changes: &Changes, paths: &[&Path], style: DiffStyle) -> Result<u8> {
    match print_diff(changes, paths, style) {
        // The reader has left, as a pager does, and wants no warnings either.
        Err(Error::Io { source, .. }) if source.kind() == ErrorKind::BrokenPipe => {
            return Ok(SUCCESS);
        }
        printed => printed?,
    }
    let listed = changes.list(paths)?;
    for change in &listed {
        if change.is_conflict() {
            let path = change.path();
            report::say(format_args!(
                "warning: the host has changed {path:?} too, so it will not be applied"
            ));
        }
    }
    let is_in_git = |change: &Change| change.path().iter().any(|name| name == ".git");
    if style != DiffStyle::Stat && listed.iter().any(is_in_git) {
        report::say("a patch cannot show the changes in .git; list them with --stat");
    }
    Ok(SUCCESS)
}

fn print_diff(changes: &Changes, paths: &[&Path], style: DiffStyle) -> Result<()> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    changes.diff(paths, style, &mut out)?;
    out.flush()
        .map_err(|error| Error::io("cannot write the output", error))
}

fn apply(changes: &Changes, paths: &[&Path]) -> Result<u8> {
    let applied = if paths.is_empty() {
        changes.apply_all()?
    } else {
        changes.apply(paths)?
    };
    let added = count_files(&applied.written, ChangeKind::Added);
    let modified = count_files(&applied.written, ChangeKind::Modified);
    let deleted = count_files(&applied.written, ChangeKind::Deleted);
    report::say(format_args!(
        "applied: {added} added, {modified} modified, {deleted} deleted"
    ));
    if applied.refused.is_empty() {
        return Ok(SUCCESS);
    }

    for refusal in &applied.refused {
        report::say(format_args!("not applied: {refusal}"));
    }
    report::say(
        "those changes are kept; see them with `sandbox changes diff`, or drop them with `sandbox changes discard`",
    );
    Ok(INCOMPLETE)
}

fn count_files(changes: &[Change], kind: ChangeKind) -> usize {
    let is_counted = |change: &&Change| !change.is_folder() && change.kind() == kind;
    changes.iter().filter(is_counted).count()
}

fn discard(changes: &Changes, paths: &[&Path]) -> Result<u8> {
    if paths.is_empty() {
        changes.discard_all()?;
    } else {
        changes.discard(paths)?;
    }
    Ok(SUCCESS)
}
