//! `git log` and `git reflog`

use crate::cli::{Args, Row};
use crate::diff::{DiffOptions, HasDiff};
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::pretty::{Graph, HasStyle, History, Layout, Merges, Style};
use crate::revision::{HasWalk, Order, Selection, Step, Walk, WalkOptions, unknown_argument};

#[derive(Default)]
pub struct Settings {
    pub walk: WalkOptions,
    pub style: Style,
    pub diff: DiffOptions,
    pub merges: Option<Merges>,
    pub walks_log: bool,
    has_graph: bool,
    follows: bool,
}

impl HasWalk for Settings {
    fn walk(&mut self) -> &mut WalkOptions {
        &mut self.walk
    }
}

impl HasStyle for Settings {
    fn style(&mut self) -> &mut Style {
        &mut self.style
    }
}

impl HasDiff for Settings {
    fn diff(&mut self) -> &mut DiffOptions {
        &mut self.diff
    }
}

pub const TABLES: &[&[Opt<Settings>]] = &[
    OPTIONS,
    Settings::WALK_OPTIONS,
    Settings::STYLE_OPTIONS,
    Settings::DIFF_OPTIONS,
];

pub static LOG: Row<Settings> = Row::new(
    "git log",
    "[OPTION]... [REVISION]... [--] [PATH]...",
    "Show commits",
    TABLES,
    run,
);
pub static REFLOG: Row<Settings> = Row::new(
    "git reflog",
    "[show] [OPTION]... [NAME]",
    "Show where a reference has been",
    TABLES,
    reflog,
);

const OPTIONS: &[Opt<Settings>] = &[
    Opt::flag("--graph", "draw the lines of history", |s| {
        s.has_graph = true
    }),
    Opt::flag("--follow", "follow one file across renames", |s| {
        s.follows = true
    }),
    Opt::flag(
        "-g --walk-reflogs",
        "show the entries of a reference's log",
        |s| s.walks_log = true,
    ),
    Opt::flag("-m", "compare a merge with each parent", |s| {
        s.merges = Some(Merges::EachParent)
    }),
    Opt::flag("--cc", "compare it with all at once", |s| {
        s.merges = Some(Merges::Combined)
    }),
    Opt::flag("-q --quiet", "show no changes", |s| {
        s.diff.formats.nothing = true
    }),
    Opt::unsupported("-L", "tracing lines is not implemented; try git blame -L"),
];

impl Settings {
    /// Works out what follows from the options together, and gives the operands.
    pub fn settle(&mut self, args: Args) -> Args {
        (self.style.abbrev, self.style.marks_sides) = (self.diff.abbrev, self.walk.marks_sides);
        self.diff.pickaxe.ignores_case = self.walk.ignores_case;
        self.walk.rewrites_parents = self.has_graph || self.style.shows_parents;
        self.walk.order = self.walk.order.or(self.has_graph.then_some(Order::Lines));
        self.merges = self
            .merges
            .or(self.walk.first_parent.then_some(Merges::FirstParent));
        if self.merges == Some(Merges::Combined) && self.diff.formats.is_unset() {
            self.diff.show_patch();
        }
        Args {
            words: std::mem::take(&mut self.walk.words),
            ..args
        }
    }
}

fn reflog(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    if settings
        .walk
        .words
        .first()
        .is_some_and(|word| word == b"show")
    {
        settings.walk.words.remove(0);
    }
    settings.style.layout.get_or_insert(Layout::OneLine);
    (settings.style.abbreviates, settings.walks_log) = (true, true);
    run(repo, settings, args)
}

pub fn run(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    let args = settings.settle(args);
    let selection = Selection::parse(repo, args)?.or_head(repo)?;
    let (paths, merges) = (
        || Pathspec::parse(repo, &selection.paths),
        settings.merges.unwrap_or(Merges::Nothing),
    );
    let mut history = History::new(
        repo,
        settings.style.clone(),
        &settings.diff,
        merges,
        paths()?,
    )?;
    if settings.walks_log {
        if !selection.paths.is_empty() {
            return Err(fatal!(
                "limiting a reference's log by paths is not supported"
            ));
        }
        return selection
            .tips
            .iter()
            .try_for_each(|tip| show_log(repo, &mut history, &tip.name, &settings.walk));
    }
    settings.follows |= selection.paths.len() == 1 && repo.config.is_on("log.follow");
    match &selection.paths[..] {
        _ if settings.has_graph && settings.walk.is_reversed => {
            return Err(fatal!(
                "options '--reverse' and '--graph' cannot be used together"
            ));
        }
        [path] if settings.follows => history.followed = Some(repo.resolve_path(path)?),
        _ if settings.follows => return Err(fatal!("--follow requires exactly one pathspec")),
        _ => {}
    }
    history.graph = settings.has_graph.then(Graph::default);
    let limits = if settings.follows {
        Pathspec::default()
    } else {
        paths()?
    };
    Walk::new(repo, &selection.tips, settings.walk.clone(), limits)?.each(|walk, step| {
        if let Some(graph) = &mut history.graph {
            let mut parents = Vec::new();
            for &parent in step.parents.iter().take(if settings.walk.first_parent {
                1
            } else {
                usize::MAX
            }) {
                parents.extend(walk.will_show(parent)?.then_some(parent));
            }
            graph.add(step.commit.id, parents, b'*')?;
        }
        history.show(&step, None)
    })
}

fn show_log(repo: &Repo, history: &mut History, name: &[u8], options: &WalkOptions) -> Result<()> {
    let entries = repo.refs.log(
        &repo
            .full_name(name)?
            .ok_or_else(|| unknown_argument(name))?,
    )?;
    let filter = crate::revision::Filter::new(repo, options)?;
    let mut left = options.max_count.unwrap_or(usize::MAX);
    for (position, entry) in entries
        .iter()
        .enumerate()
        .skip(options.skip)
        .filter(|(_, entry)| !entry.new.is_null())
    {
        let commit = repo.commit(entry.new)?;
        if left > 0
            && filter.since.is_none_or(|since| commit.seconds >= since)
            && filter.accepts(options, &commit, commit.parents.len())?
        {
            let step = Step {
                parents: commit.parents.clone(),
                commit,
                is_left: false,
            };
            left -= usize::from(history.show(&step, Some((name, position, entry)))?);
        }
    }
    Ok(())
}
