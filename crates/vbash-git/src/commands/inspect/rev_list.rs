//! `git rev-list`

use crate::cli::{Args, Row, wrong_usage};
use crate::object::{header, tag_target};
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::pretty::color::When;
use crate::pretty::{HasStyle, Layout, Printer, Shown, Style};
use crate::revision::{HasWalk, Selection, Step, Tip, Walk, WalkOptions};

#[derive(Default)]
pub struct Settings {
    walk: WalkOptions,
    style: Style,
    counts: bool,
    is_quiet: bool,
    shows_times: bool,
    hides_headers: bool,
    lists_objects: bool,
    hides_paths: bool,
}

option_groups!(Settings: walk, style);

pub static REV_LIST: Row<Settings> = Row::new(
    "git rev-list",
    "[OPTION]... REVISION... [--] [PATH]...",
    "List commits",
    &[OPTIONS, Settings::WALK_OPTIONS, Settings::STYLE_OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("--count", "only count them", |s| s.counts = true),
    Opt::flag("--quiet", "print nothing", |s| s.is_quiet = true),
    Opt::flag("--timestamp", "show each one's time", |s| {
        s.shows_times = true
    }),
    Opt::flag(
        "--no-commit-header",
        "show a template without a line for the id",
        |s| s.hides_headers = true,
    ),
    Opt::flag("--commit-header", "", |s| s.hides_headers = false),
    Opt::flag("--objects", "list their tags, trees and blobs too", |s| {
        s.lists_objects = true
    }),
    Opt::flag("--no-object-names", "without their paths", |s| {
        s.hides_paths = true
    }),
    Opt::value("--abbrev", "N", "shorten ids to N digits", |s, digits| {
        set(&mut s.style.abbrev, count(digits)?)
    }),
    Opt::optional("--color", "WHEN", "always, never or auto", |s, when| {
        set(&mut s.style.color, When::of_option(when)?)
    }),
    Opt::flag("--no-color", "", |s| s.style.color = Some(When::Never)),
];

fn run(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    settings.walk.rewrites_parents = settings.style.shows_parents;
    settings.style.marks_sides = settings.walk.marks_sides;
    settings.style.marks_equivalents = settings.walk.marks_equivalents();
    let words = std::mem::take(&mut settings.walk.words);
    let selection = Selection::parse(repo, Args { words, ..args })?;
    if !selection.has_revisions {
        return Err(wrong_usage("rev-list"));
    }
    let printer = Printer::new(repo, settings.style.clone())?;
    let paths = || Pathspec::parse(repo, &selection.paths);
    // On the left, on the right, and on both sides.
    let mut counts = [0; 3];
    let mut commits = Buffer::new();
    Walk::new(repo, &selection.tips, settings.walk.clone(), paths()?)?.each(|_, step| {
        counts[if step.is_equivalent {
            2
        } else {
            usize::from(!step.is_left)
        }] += 1;
        if !settings.counts && !settings.is_quiet {
            settings.print(repo, &printer, &step)?;
        }
        if settings.lists_objects {
            commits.push(step.commit)?;
        }
        Ok(true)
    })?;
    if settings.lists_objects {
        let mut objects = Objects {
            repo,
            settings: &settings,
            paths: paths()?,
            seen: HashSet::default(),
            lease: Lease::default(),
            listed: 0,
        };
        objects.list(&selection.tips, &commits)?;
        counts[1] += objects.listed;
    }
    let out = &repo.cx.out;
    let [left, right, both] = counts;
    match (settings.style.marks_sides, settings.style.marks_equivalents) {
        _ if !settings.counts => Ok(()),
        (true, true) => writeln!(out, "{left}\t{right}\t{both}"),
        (true, false) => writeln!(out, "{left}\t{right}"),
        (false, true) => writeln!(out, "{}\t{both}", left + right),
        (false, false) => writeln!(out, "{}", left + right),
    }
}

impl Settings {
    fn print(&self, repo: &Repo, printer: &Printer, step: &Step) -> Result<()> {
        let out = &repo.cx.out;
        if self.shows_times {
            write!(out, "{} ", step.commit.seconds)?;
        }
        let ids = bytes![printer.mark(step).as_slice(), printer.ids(step)?];
        match printer.layout {
            _ if self.style.layout.is_none() => out.line(&ids),
            Layout::OneLine => out.line(&bytes![ids, " ", step.commit.subject()]),
            Layout::Custom { .. } => {
                if !self.hides_headers {
                    out.line(&bytes!["commit ", ids])?;
                }
                let text = printer.render(&Shown::of(step))?;
                if text.is_empty() {
                    Ok(())
                } else {
                    out.line(&text)
                }
            }
            _ => out.line(&printer.render(&Shown::of(step))?),
        }
    }
}

struct Objects<'a> {
    repo: &'a Repo<'a>,
    settings: &'a Settings,
    paths: Pathspec,
    seen: HashSet<Id>,
    lease: Lease,
    listed: usize,
}

impl Objects<'_> {
    fn list(&mut self, tips: &[Tip], commits: &[Rc<Commit>]) -> Result<()> {
        let repo = self.repo;
        if tips.iter().any(|tip| tip.is_hidden) {
            // What the commits at the edge have is left out.
            let _table = Lease::new(40 * commits.len())?;
            let inside: HashSet<Id> = commits.iter().map(|commit| commit.id).collect();
            let hidden: Vec<Id> = tips
                .iter()
                .filter(|tip| tip.is_hidden)
                .map(|tip| tip.id)
                .collect();
            for &parent in commits
                .iter()
                .flat_map(|commit| &commit.parents)
                .filter(|parent| !inside.contains(*parent))
            {
                if repo.commits_between(&hidden, parent)?.is_empty() {
                    self.visit(repo.commit(parent)?.tree, ObjectKind::Tree, b"", false)?;
                }
            }
        }
        for tip in tips.iter().filter(|tip| !tip.is_hidden) {
            let mut id = tip.id;
            let mut object = repo.store.read(id)?;
            while object.kind == ObjectKind::Tag {
                self.visit(
                    id,
                    object.kind,
                    header(&object.data, "tag").unwrap_or_default(),
                    true,
                )?;
                id = tag_target(id, &object.data)?;
                object = repo.store.read(id)?;
            }
            if object.kind != ObjectKind::Commit {
                self.visit(
                    id,
                    object.kind,
                    tip.name.split_once_str(":").unwrap_or_default().1,
                    true,
                )?;
            }
        }
        commits
            .iter()
            .try_for_each(|commit| self.visit(commit.tree, ObjectKind::Tree, b"", true))
    }

    fn visit(&mut self, id: Id, kind: ObjectKind, path: &[u8], is_listed: bool) -> Result<()> {
        if !self.seen.insert(id) {
            return Ok(());
        }
        self.lease.grow(48)?;
        let _path = Lease::new(path.len())?;
        self.listed += usize::from(is_listed);
        if is_listed && !self.settings.counts && !self.settings.is_quiet {
            let name = if self.settings.hides_paths {
                Vec::new()
            } else {
                bytes![" ", path.lines().next().unwrap_or_default()]
            };
            self.repo.cx.out.line(&bytes![id.to_string(), name])?;
        }
        if kind != ObjectKind::Tree {
            return Ok(());
        }
        for entry in crate::tree::entries(&self.repo.tree(id)?) {
            let (name, version) = entry?;
            let path = path::join(path, name);
            let is_selected = match version.mode {
                Mode::Submodule => false,
                Mode::Tree => self.paths.reaches_into(&path),
                _ => self.paths.matches(&path)?,
            };
            if is_selected {
                self.visit(version.id, version.mode.object_kind(), &path, is_listed)?;
            }
        }
        Ok(())
    }
}
