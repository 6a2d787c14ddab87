//! `git log` and `git reflog`

mod entries;
mod lines;

use crate::cli::{Args, Row};
use crate::diff::{DiffOptions, HasDiff};
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::pretty::{HasStyle, History, Layout, Merges, Style};
use crate::revision::{Filter, HasWalk, Order, Selection, Walk, WalkOptions};

#[derive(Default)]
pub struct Settings {
    pub walk: WalkOptions,
    pub style: Style,
    pub diff: DiffOptions,
    pub merges: Option<Merges>,
    pub walks_log: bool,
    pub shows_root: bool,
    shows_all_paths: bool,
    pub traced_lines: Vec<Vec<u8>>,
    log_patterns: Vec<Vec<u8>>,
    needs_changes: bool,
    has_graph: bool,
    follows: Option<bool>,
    pub output: Option<Vec<u8>>,
    /// An option that chose what to show of merges also asks for a patch.
    implies_patch: bool,
    /// But not for other commits.
    patches_only_merges: bool,
    /// Whether `log.diffMerges` may replace `merges`.
    has_usual_merges: bool,
}

option_groups!(Settings: walk, style, diff);

pub const TABLES: &[OptTable<Settings>] = &[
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
pub static WHATCHANGED: Row<Settings> = Row::new(
    "git whatchanged",
    "[OPTION]... [REVISION]... [--] [PATH]...",
    "Show the commits that change files, with their paths",
    TABLES,
    |repo, mut settings, args| {
        settings.diff.formats.raw |= settings.diff.formats.is_unset();
        settings.needs_changes = true;
        run(repo, settings, args)
    },
);
pub static REFLOG: Row<Settings> = Row::new(
    "git reflog",
    "[show] [OPTION]... [NAME]",
    "Show where a reference has been",
    TABLES,
    reflog,
);

pub const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("--graph", "draw the lines of history", |s| {
        s.has_graph = true
    }),
    Opt::flag("--follow", "follow one file across renames", |s| {
        s.follows = Some(true)
    }),
    Opt::value(
        "--grep-reflog",
        "REGEX",
        "with -g, entries whose message matches",
        |s, regex| push(&mut s.log_patterns, regex),
    ),
    Opt::flag("--no-follow", "", |s| s.follows = Some(false)),
    Opt::flag("--no-graph", "", |s| s.has_graph = false),
    Opt::value("--output", "FILE", "write to FILE", |s, file| {
        set(&mut s.output, file)
    }),
    Opt::flag(
        "-g --walk-reflogs",
        "show the entries of a reference's log",
        |s| s.walks_log = true,
    ),
    Opt::flag("-m", "compare a merge with each parent", |s| {
        s.merges = Some(Merges::EachParent);
        s.has_usual_merges = true;
    }),
    Opt::flag("--cc", "compare it with all at once", |s| {
        s.compare_merges(Merges::Combined)
    }),
    Opt::flag("-c", "the same, with every hunk", |s| {
        s.compare_merges(Merges::Combined);
        s.diff.keeps_trivial_hunks = true;
    }),
    Opt::value(
        "--diff-merges",
        "off|first-parent|separate|combined|dense-combined",
        "what to show of a merge",
        |s, form| {
            s.patches_only_merges = true;
            s.set_merges(form)?;
            s.implies_patch = s.merges != Some(Merges::Nothing);
            Ok(())
        },
    ),
    Opt::flag("--no-diff-merges", "", |s| {
        s.merges = Some(Merges::Nothing);
        s.has_usual_merges = false;
    }),
    Opt::flag(
        "--full-diff",
        "show all changes of the commits that the paths select",
        |s| s.shows_all_paths = true,
    ),
    Opt::flag("--root", "compare a first commit with nothing", |s| {
        s.shows_root = true
    }),
    Opt::flag("-r", "", |_| {}),
    Opt::flag("-q --quiet", "show no changes", |s| {
        s.diff.formats.nothing = true
    }),
    Opt::value(
        "-L",
        "FIRST,LAST:FILE",
        "the commits that changed these lines, or :FUNCTION:FILE",
        |s, range| push(&mut s.traced_lines, range),
    ),
];

impl Settings {
    fn compare_merges(&mut self, merges: Merges) {
        self.merges = Some(merges);
        self.has_usual_merges = false;
        self.implies_patch = true;
    }

    fn set_merges(&mut self, form: &[u8]) -> Result<()> {
        self.diff.keeps_trivial_hunks = matches!(form, b"c" | b"combined");
        self.has_usual_merges = matches!(form, b"m" | b"on");
        self.merges = Some(match form {
            b"off" | b"none" => Merges::Nothing,
            b"1" | b"first-parent" => Merges::FirstParent,
            b"m" | b"on" | b"separate" => Merges::EachParent,
            b"c" | b"combined" | b"cc" | b"dense-combined" => Merges::Combined,
            _ => {
                return Err(fatal!(
                    "unsupported value for '--diff-merges': '{}'",
                    form.as_bstr()
                ));
            }
        });
        Ok(())
    }

    /// Applies the settings that are for people, and not for scripts.
    pub fn configure(&mut self, repo: &Repo) -> Result<()> {
        if self.has_usual_merges
            && let Some(form) = repo.config.get("log.diffmerges")
        {
            self.set_merges(form)?;
        }
        self.style.configure(repo)
    }

    /// Works out what follows from the options together, and gives the operands.
    pub fn settle(&mut self, args: Args) -> Args {
        (self.style.abbrev, self.style.marks_sides) = (self.diff.abbrev, self.walk.marks_sides);
        self.style.color = self.diff.color;
        self.style.marks_equivalents = self.walk.marks_equivalents();
        self.walk.uses_mailmap = self.style.uses_mailmap == Some(true);
        self.walk.decorating = self.style.decorating.clone();
        self.diff.pickaxe.ignores_case = self.walk.ignores_case;
        self.walk.rewrites_parents = self.has_graph || self.style.shows_parents;
        self.walk.order = self.walk.order.or(self.has_graph.then_some(Order::Lines));
        self.merges = self
            .merges
            .or(self.walk.first_parent.then_some(Merges::FirstParent));
        self.patches_only_merges &= self.diff.formats.is_unset();
        if self.walk.first_parent && self.merges == Some(Merges::EachParent) {
            self.merges = Some(Merges::FirstParent);
        }
        if self.implies_patch && self.diff.formats.is_unset() {
            self.diff.show_patch();
        }
        // Traced lines have a patch of their own.
        self.diff.formats.patch &= self.traced_lines.is_empty();
        Args {
            words: std::mem::take(&mut self.walk.words),
            ..args
        }
    }
}

fn reflog(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    match &settings.walk.words[..] {
        [verb, ..] if verb == b"show" => drop(settings.walk.words.remove(0)),
        [verb, ..] if matches!(&verb[..], b"delete" | b"exists" | b"expire") => {
            return Err(fatal!("'git reflog {}' is not supported", verb.as_bstr()));
        }
        _ => {}
    }
    settings.style.layout.get_or_insert(Layout::OneLine);
    settings.style.abbreviates.get_or_insert(true);
    settings.walks_log = true;
    run(repo, settings, args)
}

pub fn run(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    settings.configure(repo)?;
    let args = settings.settle(args);
    let selection = Selection::parse(repo, args)?.or_head(repo)?;
    settings.with_history(repo, &selection, |history| {
        settings.show_walk(repo, history, &selection)
    })
}

impl Settings {
    /// Runs `show` with what prints commits as these settings say.
    pub fn with_history(
        &self,
        repo: &Repo,
        selection: &Selection,
        show: impl FnOnce(&mut History) -> Result<()>,
    ) -> Result<()> {
        let paths = Pathspec::parse(
            repo,
            if self.shows_all_paths {
                &[]
            } else {
                &selection.paths
            },
        )?;
        let mut history = History::new(
            repo,
            self.style.clone(),
            &self.diff,
            self.merges.unwrap_or(Merges::Nothing),
            paths,
        )?;
        let out = super::output::create(repo.cx, self.output.as_deref())?;
        history.out = out.clone();
        history.patches_only_merges = self.patches_only_merges;
        history.needs_changes = self.needs_changes;
        history.shows_root |= self.shows_root;
        show(&mut history)?;
        out.flush()
    }

    pub fn show_walk(
        &self,
        repo: &Repo,
        history: &mut History,
        selection: &Selection,
    ) -> Result<()> {
        history
            .printer
            .highlight(Filter::new(repo, &self.walk)?, self.walk.inverts_messages)?;
        if !self.traced_lines.is_empty() {
            if self.has_graph || !self.diff.formats.is_unset() && !self.diff.formats.nothing {
                return Err(fatal!(
                    "-L does not support --graph, or diff formats besides -p and -s"
                ));
            }
            return lines::show(repo, self, history, selection);
        }
        if self.walks_log {
            if !selection.paths.is_empty() {
                return Err(fatal!(
                    "limiting a reference's log by paths is not supported"
                ));
            }
            return entries::show(repo, history, selection, self);
        }
        if self.has_graph && self.walk.is_reversed {
            return Err(fatal!(
                "options '--reverse' and '--graph' cannot be used together"
            ));
        }
        let follows = self
            .follows
            .unwrap_or(selection.paths.len() == 1 && repo.config.is_on("log.follow"));
        match &selection.paths[..] {
            [path] if follows => history.followed = Some(repo.resolve_path(path)?),
            _ if follows => return Err(fatal!("--follow requires exactly one pathspec")),
            _ => {}
        }
        if self.has_graph {
            history.start_graph()?;
        }
        let limits = Pathspec::parse(repo, if follows { &[] } else { &selection.paths })?;
        Walk::new(repo, &selection.tips, self.walk.clone(), limits)?.each(|walk, step| {
            if let Some(graph) = &mut history.graph {
                let followed = if self.walk.first_parent {
                    1
                } else {
                    usize::MAX
                };
                let mut parents = Vec::new();
                for &parent in step.parents.iter().take(followed) {
                    let is_drawn = if step.is_boundary {
                        graph.leads_to(parent)
                    } else {
                        walk.will_show(parent)?
                    };
                    parents.extend(is_drawn.then_some(parent));
                }
                let mark = match history.printer.mark(&step) {
                    Some(b'-') => b'o',
                    None | Some(b'+') => b'*',
                    Some(mark) => mark,
                };
                graph.add(step.commit.id, parents, mark)?;
            }
            history.show(&step, None)
        })
    }
}
