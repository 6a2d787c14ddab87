//! `git rev-list` and `git shortlog`

use std::collections::BTreeMap;

use crate::cli::{Args, Row, wrong_usage};
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::pretty::{HasStyle, Layout, Mailmap, Printer, Shown, Style};
use crate::revision::{HasWalk, Selection, Walk, WalkOptions};

#[derive(Default)]
pub struct Settings {
    walk: WalkOptions,
    style: Style,
    counts: bool,
    sorts_by_count: bool,
    shows_emails: bool,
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

const USAGE: &str = "[OPTION]... REVISION... [--] [PATH]...";

pub static REV_LIST: Row<Settings> = Row::new(
    "git rev-list",
    USAGE,
    "List commits",
    &[COUNT, Settings::WALK_OPTIONS, Settings::STYLE_OPTIONS],
    list,
);
pub static SHORTLOG: Row<Settings> = Row::new(
    "git shortlog",
    USAGE,
    "Group commits by author",
    &[GROUPING, Settings::WALK_OPTIONS],
    group,
);

const COUNT: &[Opt<Settings>] = &[Opt::flag("--count", "only count them", |s| s.counts = true)];
const GROUPING: &[Opt<Settings>] = &[
    Opt::flag("-s --summary", "only count them", |s| s.counts = true),
    Opt::flag("-n --numbered", "sort by their number", |s| {
        s.sorts_by_count = true
    }),
    Opt::flag("-e --email", "show addresses", |s| s.shows_emails = true),
];

fn select(repo: &Repo, settings: &mut Settings, args: Args) -> Result<Selection> {
    (settings.walk.rewrites_parents, settings.style.marks_sides) =
        (settings.style.shows_parents, settings.walk.marks_sides);
    Selection::parse(
        repo,
        Args {
            words: std::mem::take(&mut settings.walk.words),
            ..args
        },
    )
}

fn list(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    let selection = Some(select(repo, &mut settings, args)?)
        .filter(|found| found.has_revisions)
        .ok_or_else(|| wrong_usage("rev-list"))?;
    let (out, layout, marks_sides) = (
        &repo.cx.out,
        settings.style.layout.clone(),
        settings.walk.marks_sides,
    );
    let (printer, mut sides) = (Printer::new(repo, settings.style)?, [0, 0]);
    Walk::new(
        repo,
        &selection.tips,
        settings.walk,
        Pathspec::parse(repo, &selection.paths)?,
    )?
    .each(|_, step| {
        sides[usize::from(step.is_left)] += 1;
        let text = || {
            printer.render(&Shown {
                step: &step,
                logged: None,
                against: None,
            })
        };
        match &layout {
            _ if settings.counts => {}
            None => writeln!(
                out,
                "{}{}",
                if marks_sides {
                    [">", "<"][usize::from(step.is_left)]
                } else {
                    ""
                },
                printer.ids(&step)?
            )?,
            Some(Layout::Custom { .. }) => {
                out.line(&bytes!["commit ", printer.ids(&step)?, "\n", text()?])?
            }
            Some(_) => out.line(&text()?)?,
        }
        Ok(true)
    })?;
    match (settings.counts, marks_sides) {
        (true, true) => writeln!(out, "{}\t{}", sides[1], sides[0]),
        (true, false) => writeln!(out, "{}", sides[0] + sides[1]),
        _ => Ok(()),
    }
}

fn group(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    let (selection, mailmap) = (
        select(repo, &mut settings, args)?.or_head(repo)?,
        Mailmap::load(repo)?,
    );
    let (mut authors, mut lease) = (BTreeMap::<Vec<u8>, Vec<Vec<u8>>>::new(), Lease::default());
    Walk::new(
        repo,
        &selection.tips,
        settings.walk,
        Pathspec::parse(repo, &selection.paths)?,
    )?
    .each(|_, step| {
        let author = mailmap.apply(step.commit.author());
        lease.grow(step.commit.data.len())?;
        authors
            .entry(if settings.shows_emails {
                author.person()
            } else {
                author.name
            })
            .or_default()
            .push(step.commit.subject());
        Ok(true)
    })?;
    let mut authors: Vec<_> = authors.into_iter().collect();
    if settings.sorts_by_count {
        sort_by(&mut authors, |a, b| b.1.len().cmp(&a.1.len()))?;
    }
    authors.iter().try_for_each(|(name, subjects)| {
        if settings.counts {
            return repo
                .cx
                .out
                .line(&bytes![format!("{:6}\t", subjects.len()), name]);
        }
        repo.cx
            .out
            .line(&bytes![name, format!(" ({}):", subjects.len())])?;
        subjects
            .iter()
            .rev()
            .try_for_each(|subject| repo.cx.out.line(&bytes!["      ", subject]))?;
        repo.cx.out.byte(b'\n')
    })
}
