//! `git shortlog`

use std::collections::{BTreeMap, BTreeSet};

use crate::cli::{Args, Row};
use crate::object::Signature;
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::pretty::{HasStyle, Layout, Mailmap, Printer, Shown, Style, Trailers, Wrap};
use crate::revision::{HasWalk, Selection, Step, Walk, WalkOptions};

const USUAL_WRAP: Wrap = Wrap {
    width: 76,
    indents: [6, 9],
    taken: 0,
};

/// Subjects by the group that they belong to, newest first.
#[derive(Default)]
pub struct Shortlog {
    groups: BTreeMap<Vec<u8>, Vec<Vec<u8>>>,
    only_counts: bool,
    sorts_by_count: bool,
    pub wrap: Option<Wrap>,
    lease: Lease,
}

enum Group {
    Author,
    Committer,
    Trailer(Trailers),
    Template(Vec<u8>),
}

#[derive(Default)]
pub struct Settings {
    walk: WalkOptions,
    style: Style,
    shortlog: Shortlog,
    groups: Vec<Group>,
    shows_emails: bool,
}

option_groups!(Settings: walk, style);

pub static SHORTLOG: Row<Settings> = Row::new(
    "git shortlog",
    "[OPTION]... [REVISION]... [--] [PATH]...",
    "Group commits by author",
    &[OPTIONS, Settings::WALK_OPTIONS, Settings::STYLE_OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-s --summary", "only count them", |s| {
        s.shortlog.only_counts = true
    }),
    Opt::flag("-n --numbered", "sort by their number", |s| {
        s.shortlog.sorts_by_count = true
    }),
    Opt::flag("-e --email", "show addresses", |s| s.shows_emails = true),
    Opt::flag("-c --committer", "group by committer", |s| {
        s.groups.push(Group::Committer)
    }),
    Opt::value(
        "--group",
        "author|committer|trailer:KEY|format:TEMPLATE",
        "group by this",
        |s, name| {
            let group = match name.split_once_str(":").unwrap_or((name, b"")) {
                (b"author", b"") => Group::Author,
                (b"committer", b"") => Group::Committer,
                (b"trailer", key) => Group::Trailer(Trailers::values_of(key)),
                (b"format", template) => Group::Template(template.to_vec()),
                _ if name.contains(&b'%') => Group::Template(name.to_vec()),
                _ => {
                    return Err(Error::usage(format_args!(
                        "unknown group type: {}",
                        name.as_bstr()
                    )));
                }
            };
            push(&mut s.groups, group)
        },
    ),
    Opt::optional(
        "-w",
        "WIDTH,INDENT,INDENT",
        "fill the subjects",
        |s, numbers| {
            let wrap = USUAL_WRAP.with(numbers.unwrap_or_default());
            set(
                &mut s.shortlog.wrap,
                wrap.ok_or_else(|| Error::usage("-w[<width>[,<indent1>[,<indent2>]]]"))?,
            )
        },
    ),
    Opt::value("--abbrev", "N", "", |s, digits| {
        set(&mut s.style.abbrev, count(digits)?)
    }),
    Opt::flag("--no-color", "", |_| {}),
];

fn run(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    let words = std::mem::take(&mut settings.walk.words);
    let selection = Selection::parse(repo, Args { words, ..args })?;
    let mut shortlog = std::mem::take(&mut settings.shortlog);
    let mailmap = Mailmap::load(repo)?;
    if settings.groups.is_empty() {
        settings.groups.push(Group::Author);
    }
    if !selection.has_revisions
        && let Some(log) = given_log(repo.cx)?
    {
        if log.is_empty() {
            repo.note(
                "hint: without a revision, shortlog reads standard input; try 'git shortlog HEAD'",
            )?;
        }
        settings.read_log(&log, &mailmap, &mut shortlog)?;
        return shortlog.print(&repo.cx.out);
    }
    let selection = selection.or_head(repo)?;
    let printer = Printer::new(repo, settings.style.clone())?;
    Walk::new(
        repo,
        &selection.tips,
        settings.walk.clone(),
        Pathspec::parse(repo, &selection.paths)?,
    )?
    .each(|_, step| {
        let subject = match printer.layout {
            Layout::Custom { .. } => printer.render(&Shown::of(&step))?.to_vec(),
            _ => step.commit.subject(),
        };
        for group in settings.groups_of(&step, &printer, &mailmap)? {
            shortlog.add(
                group,
                if subject.is_empty() {
                    b"<none>"
                } else {
                    &subject
                },
            )?;
        }
        Ok(true)
    })?;
    shortlog.print(&repo.cx.out)
}

/// What standard input holds, unless nothing was put there. A call seldom has a terminal, so its own
/// empty input counts as one.
fn given_log(cx: &Context) -> Result<Option<Buffer>> {
    let Some(input) = cx.fd(0).optional()? else {
        return Ok(None);
    };
    if input.is_terminal() || !matches!(input.metadata()?.kind, Kind::File | Kind::Fifo) {
        return Ok(None);
    }
    let log = input.read_to_end()?;
    Ok(Some(log).filter(|log| !log.is_empty() || !input.is_inherited_input()))
}

impl Settings {
    fn name(&self, mailmap: &Mailmap, who: Signature) -> Vec<u8> {
        let who = mailmap.apply(who);
        if self.shows_emails {
            who.person()
        } else {
            who.name
        }
    }

    fn groups_of(
        &self,
        step: &Step,
        printer: &Printer,
        mailmap: &Mailmap,
    ) -> Result<BTreeSet<Vec<u8>>> {
        let mut names = BTreeSet::new();
        for group in &self.groups {
            match group {
                Group::Author => names.extend([self.name(mailmap, step.commit.author())]),
                Group::Committer => names.extend([self.name(mailmap, step.commit.committer())]),
                Group::Template(template) => {
                    names.extend([printer.expand(template, &Shown::of(step))?.to_vec()])
                }
                Group::Trailer(trailers) => {
                    for value in trailers.format(step.commit.message())?.lines() {
                        let is_person = value.contains(&b'<') && value.contains(&b'>');
                        names.insert(if is_person {
                            self.name(mailmap, Signature::parse(value))
                        } else {
                            value.to_vec()
                        });
                    }
                }
            }
        }
        Ok(names)
    }

    /// Takes the people and the subjects from what `git log` has printed.
    fn read_log(&self, text: &[u8], mailmap: &Mailmap, shortlog: &mut Shortlog) -> Result<()> {
        let labels = match self.groups[..] {
            [Group::Author] => ["Author: ", "author "],
            [Group::Committer] => ["Commit: ", "committer "],
            _ => {
                return Err(fatal!(
                    "only authors or committers can be grouped from standard input"
                ));
            }
        };
        let mut lines = text.lines();
        while let Some(person) = lines.find_map(|line| {
            labels
                .iter()
                .find_map(|label| line.strip_prefix(label.as_bytes()))
        }) {
            let subject = lines
                .by_ref()
                .skip_while(|line| !line.is_empty())
                .find(|line| !line.is_empty());
            shortlog.add(
                self.name(mailmap, Signature::parse(person)),
                subject.unwrap_or_default(),
            )?;
        }
        Ok(())
    }
}

impl Shortlog {
    pub fn add(&mut self, group: Vec<u8>, subject: &[u8]) -> Result<()> {
        tick()?;
        let mut subject = subject.trim_ascii_start();
        if subject.starts_with(b"[PATCH")
            && let Some((_, rest)) = subject.split_once_str("]")
        {
            subject = rest.trim_ascii_start();
        }
        self.lease.grow(group.len() + subject.len() + 64)?;
        self.groups
            .entry(group)
            .or_default()
            .push(crate::object::subject(subject));
        Ok(())
    }

    pub fn print(&self, out: &Output) -> Result<()> {
        let mut groups: Vec<_> = self.groups.iter().collect();
        if self.sorts_by_count {
            sort_by(&mut groups, |a, b| b.1.len().cmp(&a.1.len()))?;
        }
        for (name, subjects) in groups {
            if self.only_counts {
                out.line(&bytes![format!("{:6}\t", subjects.len()), name])?;
                continue;
            }
            out.line(&bytes![name, format!(" ({}):", subjects.len())])?;
            for subject in subjects.iter().rev() {
                let mut text = Buffer::new();
                self.wrap
                    .unwrap_or(Wrap {
                        width: 0,
                        ..USUAL_WRAP
                    })
                    .fill(subject, &mut text)?;
                out.line(&text)?;
            }
            out.byte(b'\n')?;
        }
        Ok(())
    }
}
