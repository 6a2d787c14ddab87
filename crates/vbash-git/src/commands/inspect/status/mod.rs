//! `git status`

mod long;
mod operation;
mod options;
mod short;

use self::options::{OPTIONS, UNTRACKED};
use crate::cli::{Args, Row};
use crate::diff::{Changes, DEFAULT_SIMILARITY, DiffOptions, Ignored, Report};
use crate::index::{Index, Stages};
use crate::paths::{Ignores, Pathspec, Quoting};
use crate::prelude::*;
use crate::pretty::color::{Color, Palette};
use crate::refs::{Head, Standing};
use crate::worktree::{Extent, Scan, Strays};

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
    shows_branch: Option<bool>,
    shows_stash: Option<bool>,
    verbosity: u8,
    ignored_in_submodules: Option<Ignored>,
    shows_ignored_folders_whole: bool,
    untracked: Option<Untracked>,
    shows_ignored: bool,
    is_nul_terminated: bool,
    finds_renames: Option<bool>,
}

pub static STATUS: Row<Settings> = Row::new(
    "git status",
    "[OPTION]... [PATH]...",
    "Show what has changed",
    &[OPTIONS],
    run,
);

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
    palette: Palette<'a>,
    /// The folder that paths are shown from, except to programs.
    prefix: &'a [u8],
    /// How many stashes to tell of.
    stashes: usize,
    verbosity: u8,
}

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let index = repo.index()?;
    let mut status = Status::gather(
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
        Form::Short => {
            let prefix = if settings.is_nul_terminated {
                b""
            } else {
                status.prefix
            };
            status.print_short(
                prefix,
                settings
                    .shows_branch
                    .unwrap_or(repo.config.is_on("status.branch")),
                true,
            )
        }
        Form::Porcelain => {
            status.palette.is_on = false;
            status.print_short(b"", settings.shows_branch == Some(true), false)
        }
        Form::PorcelainV2 => status.print_v2(settings.shows_branch == Some(true)),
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
        let finds_renames = settings.finds_renames.or(repo
            .config
            .get("status.renames")
            .map(|_| repo.config.is_on("status.renames")));
        let mut options = DiffOptions {
            renames: finds_renames.map(|is_on| is_on.then_some(DEFAULT_SIMILARITY)),
            ignored_in_submodules: settings.ignored_in_submodules,
            ..DiffOptions::default()
        };
        let settled = |options: &DiffOptions, mut changes: Changes| {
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
        let extent = match untracked {
            Untracked::No => Extent::Files,
            _ => Extent::Both,
        };
        let survey = repo.survey(index, paths, extent)?;
        let mut unstaged = repo.surveyed_changes(&survey)?;
        let usual = (untracked == Untracked::No).then_some(Ignored::Untracked);
        repo.add_dirt(
            index,
            paths,
            [settings.ignored_in_submodules, usual],
            &mut unstaged,
        )?;
        let unstaged = settled(&options, unstaged)?;
        // No setting hides a submodule that is about to be committed.
        options.ignored_in_submodules.get_or_insert(Ignored::Dirty);
        let mut scan = Scan::new(repo, index, paths)?;
        scan.survey = Some(survey);
        (scan.collapses, scan.lists_ignored) =
            (untracked == Untracked::Folders, settings.shows_ignored);
        let mut strays = (untracked != Untracked::No)
            .then(|| scan.run())
            .transpose()?;
        if let Some(strays) = strays
            .as_mut()
            .filter(|_| settings.shows_ignored_folders_whole)
        {
            strays.ignored = matching_ignored(repo, index, paths)?;
        }
        let shows_stash = settings
            .shows_stash
            .unwrap_or(repo.config.is_on("status.showstash"));
        Ok(Self {
            repo,
            index,
            head: repo.refs.head()?,
            staged: settled(
                &options,
                repo.staged_changes(repo.head_tree()?, index, paths)?,
            )?,
            unstaged,
            conflicts,
            strays,
            palette: Palette::new(repo, "status", None)?,
            prefix: if repo.config.flag("status.relativepaths")? == Some(false) {
                b""
            } else {
                &repo.prefix
            },
            stashes: if shows_stash {
                repo.refs.log(b"refs/stash")?.len()
            } else {
                0
            },
            verbosity: settings.verbosity,
            quoting: Quoting::of(&repo.config, settings.is_nul_terminated)?,
        })
    }

    /// The patches of `-v`.
    fn print_patches(&self) -> Result<()> {
        let out = &self.repo.cx.out;
        let sections = [
            (
                &self.staged,
                "Changes to be committed:".to_owned(),
                ["c/", "i/"],
            ),
            (
                &self.unstaged,
                format!("{}\nChanges not staged for commit:", "-".repeat(50)),
                ["i/", "w/"],
            ),
        ];
        for (changes, heading, prefixes) in sections
            .iter()
            .take(self.verbosity.into())
            .filter(|(changes, ..)| !changes.is_empty())
        {
            let mut options = DiffOptions::default();
            options.show_patch();
            if self.verbosity > 1 {
                writeln!(out, "{heading}")?;
                options.default_to_prefixes(*prefixes);
            }
            Report::new(self.repo, &options)?.show(changes)?;
        }
        Ok(())
    }

    fn added_color(&self) -> Result<Color> {
        let has_usual_name = self.repo.config.get("color.status.added").is_some();
        self.palette.get(
            if has_usual_name {
                "status.added"
            } else {
                "status.updated"
            },
            "green",
        )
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

/// The files and folders that a rule itself names.
fn matching_ignored(repo: &Repo, index: &Index, paths: &Pathspec) -> Result<Buffer<Vec<u8>>> {
    let mut scan = Scan::new(repo, index, paths)?;
    scan.lists_ignored = true;
    let mut ignores = Ignores::standard(repo)?;
    let mut matching = Buffer::<Vec<u8>>::new();
    for mut path in scan.run()?.ignored.drain(..) {
        let mut len = path.len();
        for slash in path.rfind_iter("/") {
            if !index.has_folder(&path[..slash]) && ignores.ignores(&path[..slash], true)? {
                len = slash + 1;
            }
        }
        path.truncate(len);
        if matching.last() != Some(&path) {
            matching.push_owning(len, path)?;
        }
    }
    Ok(matching)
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
