//! The table of `git blame`, and its form for programs.

use super::Blame;
use crate::object::Signature;
use crate::paths::Quoting;
use crate::prelude::*;
use crate::pretty::{date, padded, width};
use crate::revision::Origin;

impl Blame<'_> {
    fn is_boundary(&self, commit: &Commit) -> bool {
        commit.parents.is_empty() && !self.settings.includes_roots || self.tracing.stops_at(commit)
    }

    fn marks(&self, origin: &Origin) -> String {
        let commit = &origin.source.commit;
        let config = &self.repo.config;
        let marks = [
            ('^', self.is_boundary(commit) && !self.settings.uses_tabs),
            (
                '*',
                self.tracing.ignored.contains(&commit.id)
                    && config.is_on("blame.markunblamablelines"),
            ),
            (
                '?',
                origin.is_guessed && config.is_on("blame.markignoredlines"),
            ),
        ];
        marks
            .iter()
            .filter(|(_, applies)| *applies)
            .map(|(mark, _)| mark)
            .collect()
    }

    fn text(&self, place: usize) -> &[u8] {
        self.lines[place]
            .strip_suffix(b"\n")
            .unwrap_or(self.lines[place])
    }

    pub(super) fn print_table(&self, path: &[u8]) -> Result<()> {
        let (repo, settings) = (self.repo, self.settings);
        let author = |origin: &Origin| {
            let who = self.mailmap.apply(origin.source.commit.author());
            (
                if settings.shows_emails {
                    bytes!["<", who.email, ">"]
                } else {
                    who.name
                },
                who.time,
            )
        };
        let widest =
            |of: &dyn Fn(&(usize, Origin)) -> usize| self.origins.iter().map(of).max().unwrap_or(0);
        let (name_width, author_width) = (
            widest(&|(_, origin)| origin.source.path.len()),
            widest(&|(_, origin)| width(&author(origin).0)),
        );
        let (old_width, new_width) = (
            widest(&|(_, origin)| origin.line + 1).to_string().len(),
            widest(&|(place, _)| place + 1).to_string().len(),
        );
        let shows_names = settings.shows_names
            || self
                .origins
                .iter()
                .any(|(_, origin)| origin.source.path != path);
        let digits = if settings.has_full_ids {
            40
        } else {
            settings
                .abbrev
                .map_or_else(|| repo.default_abbrev(), Ok)?
                .max(4)
                + 1
        }
        .min(40);
        let style = settings
            .date
            .as_deref()
            .or(repo.config.get("blame.date"))
            .unwrap_or(b"iso");
        for (place, origin) in &self.origins {
            tick()?;
            let commit = &origin.source.commit;
            let mut row = bytes![self.marks(origin), commit.id.to_string()];
            row.truncate(digits);
            if settings.blanks_boundaries && self.is_boundary(commit) {
                row.fill(b' ');
            }
            if settings.uses_tabs {
                let (name, time) = author(origin);
                let when = date::format(repo.cx, time, style)?;
                let gap = " ".repeat(10usize.saturating_sub(name.len()));
                repo.cx.out.line(&bytes![
                    row,
                    "\t(",
                    gap,
                    name,
                    "\t",
                    when,
                    format!("\t{})", place + 1),
                    self.text(*place)
                ])?;
                continue;
            }
            if shows_names {
                row.extend(bytes![" ", padded(&origin.source.path, name_width)]);
            }
            if settings.shows_old_numbers {
                row.extend(format!(" {:old_width$}", origin.line + 1).bytes());
            }
            if !settings.hides_authors {
                let (name, time) = author(origin);
                let when = padded(
                    &date::format(repo.cx, time, style)?,
                    match style {
                        b"relative" => 22,
                        b"default" => 30,
                        b"rfc" | b"rfc2822" => 31,
                        b"human" => 16,
                        _ => 0,
                    },
                );
                row.extend(bytes![" (", padded(&name, author_width), " ", when]);
            }
            repo.cx.out.line(&bytes![
                row,
                format!(" {:new_width$}) ", place + 1),
                self.text(*place)
            ])?;
        }
        Ok(())
    }

    pub(super) fn print_porcelain(&self, repeats: bool) -> Result<()> {
        let (out, mut described) = (&self.repo.cx.out, HashSet::default());
        let is_run = |(a, first): &(usize, Origin), (b, next): &(usize, Origin)| {
            a + 1 == *b
                && first.line + 1 == next.line
                && first.source.commit.id == next.source.commit.id
        };
        let mut paths = HashMap::<Id, HashSet<&[u8]>>::default();
        for (_, origin) in &self.origins {
            paths
                .entry(origin.source.commit.id)
                .or_default()
                .insert(&origin.source.path);
        }
        for run in self.origins.chunk_by(is_run) {
            for (index, (place, origin)) in run.iter().enumerate() {
                let length = if index == 0 {
                    format!(" {}", run.len())
                } else {
                    String::new()
                };
                writeln!(
                    out,
                    "{} {} {}{length}",
                    origin.source.commit.id,
                    origin.line + 1,
                    place + 1
                )?;
                if described.insert(origin.source.commit.id) || repeats {
                    self.describe(origin)?;
                    self.name_file(origin)?;
                } else if index == 0 && paths[&origin.source.commit.id].len() > 1 {
                    self.name_file(origin)?;
                }
                out.line(&bytes!["\t", self.text(*place)])?;
            }
        }
        Ok(())
    }

    fn describe(&self, origin: &Origin) -> Result<()> {
        let out = &self.repo.cx.out;
        let commit = &origin.source.commit;
        for (role, who) in [
            ("author", commit.author()),
            ("committer", commit.committer()),
        ] {
            let Signature { name, email, time } = self.mailmap.apply(who);
            out.line(&bytes![role, " ", name, "\n", role, "-mail <", email, ">"])?;
            writeln!(
                out,
                "{role}-time {}\n{role}-tz {}",
                time.seconds,
                time.zone("")
            )?;
        }
        out.line(&bytes![
            "summary ",
            commit.subject(),
            if self.is_boundary(commit) {
                "\nboundary"
            } else {
                ""
            }
        ])
    }

    fn name_file(&self, origin: &Origin) -> Result<()> {
        let out = &self.repo.cx.out;
        let quoting = Quoting::of(&self.repo.config, false)?;
        if let Some(previous) = &origin.previous {
            out.line(&bytes![
                format!("previous {} ", previous.commit.id),
                quoting.apply(&previous.path)
            ])?;
        }
        out.line(&bytes!["filename ", quoting.apply(&origin.source.path)])
    }
}
