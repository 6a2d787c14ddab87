//! `git status`

mod long;
mod short;

use crate::cli::{Args, Row};
use crate::diff::{Changes, DiffOptions};
use crate::index::{Index, Stages};
use crate::paths::{Pathspec, Quoting};
use crate::prelude::*;
use crate::refs::{Head, Standing};
use crate::worktree::{Scan, Strays};

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Long,
    Short,
    Porcelain,
    PorcelainV2,
}

#[derive(Clone, Copy, PartialEq)]
enum Untracked {
    No,
    Folders,
    All,
}

#[derive(Default)]
pub struct Settings {
    form: Option<Form>,
    shows_branch: bool,
    untracked: Option<Untracked>,
    shows_ignored: bool,
    is_nul_terminated: bool,
    finds_no_renames: bool,
}

pub static STATUS: Row<Settings> = Row::new(
    "git status",
    "[OPTION]... [PATH]...",
    "Show what has changed",
    &[OPTIONS],
    run,
);

const UNTRACKED: &[(&str, Untracked)] = &[
    ("no", Untracked::No),
    ("normal", Untracked::Folders),
    ("all", Untracked::All),
];

const OPTIONS: &[Opt<Settings>] = &[
    Opt::flag("-s --short", "a line for each path", |s| {
        s.form = Some(Form::Short)
    }),
    Opt::flag("--long", "in sections, with hints", |s| {
        s.form = Some(Form::Long)
    }),
    Opt::optional(
        "--porcelain",
        "v1|v2",
        "a form for programs",
        |s, version| {
            let forms = [
                ("v1", Form::Porcelain),
                ("1", Form::Porcelain),
                ("v2", Form::PorcelainV2),
                ("2", Form::PorcelainV2),
            ];
            set(
                &mut s.form,
                choose("--porcelain", version.unwrap_or(b"v1"), &forms)?,
            )
        },
    ),
    Opt::flag(
        "-b --branch",
        "show the branch in the short forms too",
        |s| s.shows_branch = true,
    ),
    Opt::optional(
        "-u --untracked-files",
        "no|normal|all",
        "which untracked files to show",
        |s, which| {
            set(
                &mut s.untracked,
                choose("--untracked-files", which.unwrap_or(b"all"), UNTRACKED)?,
            )
        },
    ),
    Opt::flag("--ignored", "show ignored files too", |s| {
        s.shows_ignored = true
    }),
    Opt::flag("-z", "end records with NUL", |s| s.is_nul_terminated = true),
    Opt::flag("--no-renames", "do not detect renames", |s| {
        s.finds_no_renames = true
    }),
];

struct Status<'a> {
    repo: &'a Repo<'a>,
    index: &'a Index,
    head: Head,
    staged: Changes,
    unstaged: Changes,
    conflicts: Buffer<(&'a [u8], &'a Stages)>,
    /// `None` if they were not looked for.
    strays: Option<Strays>,
    quoting: Quoting,
}

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let index = repo.index()?;
    let status = Status::gather(
        repo,
        &index,
        &settings,
        &Pathspec::parse(repo, &args.all())?,
    )?;
    let usual = if repo.config.is_on("status.short") {
        Form::Short
    } else {
        Form::Long
    };
    match settings.form.unwrap_or(if settings.is_nul_terminated {
        Form::Porcelain
    } else {
        usual
    }) {
        Form::Long => status.print_long("No commits yet"),
        Form::Short if !settings.is_nul_terminated => status.print_short(
            &repo.prefix,
            settings.shows_branch || repo.config.is_on("status.branch"),
        ),
        Form::Short | Form::Porcelain => status.print_short(b"", settings.shows_branch),
        Form::PorcelainV2 => status.print_v2(settings.shows_branch),
    }
}

/// Prints the long form. `unborn` is what it says before the first commit.
pub fn describe(repo: &Repo, index: &Index, unborn: &str) -> Result<()> {
    Status::gather(repo, index, &Settings::default(), &Pathspec::default())?.print_long(unborn)
}

impl<'a> Status<'a> {
    fn gather(
        repo: &'a Repo<'a>,
        index: &'a Index,
        settings: &Settings,
        paths: &Pathspec,
    ) -> Result<Self> {
        repo.top()?;
        let options = DiffOptions {
            renames: settings.finds_no_renames.then_some(None),
            ..DiffOptions::default()
        };
        let settled = |mut changes: Changes| {
            changes.retain(|change| {
                index
                    .get(&change.path)
                    .is_none_or(|entry| entry.conflict.is_none())
            });
            options.refine(repo, changes)
        };
        let mut conflicts = Buffer::new();
        for conflict in index.conflicts() {
            if paths.matches(conflict.0)? {
                conflicts.push(conflict)?;
            }
        }
        let configured = repo
            .config
            .get("status.showuntrackedfiles")
            .map(|word| choose("status.showUntrackedFiles", word, UNTRACKED));
        let untracked = settings
            .untracked
            .or(configured.transpose()?)
            .unwrap_or(Untracked::Folders);
        repo.warn_of_dirty_submodules(index, paths)?;
        let mut scan = Scan::new(repo, index, paths)?;
        (scan.collapses, scan.lists_ignored) =
            (untracked == Untracked::Folders, settings.shows_ignored);
        Ok(Self {
            repo,
            index,
            head: repo.refs.head()?,
            staged: settled(repo.staged_changes(repo.head_tree()?, index, paths)?)?,
            unstaged: settled(repo.unstaged_changes(index, paths)?)?,
            conflicts,
            strays: (untracked != Untracked::No)
                .then(|| scan.run())
                .transpose()?,
            quoting: Quoting::of(&repo.config, settings.is_nul_terminated)?,
        })
    }

    fn standing(&self) -> Result<Option<Standing>> {
        Ok(self
            .head
            .branch
            .as_deref()
            .map(|branch| self.repo.standing(branch))
            .transpose()?
            .flatten())
    }

    fn strays(&self) -> [&[Vec<u8>]; 2] {
        self.strays
            .as_ref()
            .map_or([&[], &[]], |strays| [&strays.untracked, &strays.ignored])
    }
}

/// A conflict's two letters, and its words.
fn conflict_kind(stages: &Stages) -> (&'static str, &'static str) {
    match stages.map(|stage| stage.is_some()) {
        [true, false, false] => ("DD", "both deleted:"),
        [false, true, false] => ("AU", "added by us:"),
        [true, true, false] => ("UD", "deleted by them:"),
        [false, false, true] => ("UA", "added by them:"),
        [true, false, true] => ("DU", "deleted by us:"),
        [false, true, true] => ("AA", "both added:"),
        _ => ("UU", "both modified:"),
    }
}
