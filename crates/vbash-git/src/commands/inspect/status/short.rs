//! The forms of `git status` that have a line for each path.

use std::collections::BTreeMap;

use super::{Status, conflict_kind};
use crate::diff::Change;
use crate::index::Stages;
use crate::object::NULL_ID;
use crate::paths::Quoting;
use crate::prelude::*;

#[derive(Default)]
struct Record<'a> {
    /// Against `HEAD`, and against the index.
    changes: [Option<&'a Change>; 2],
    conflict: Option<&'a Stages>,
}

impl Record<'_> {
    fn letters(&self, blank: char) -> String {
        let letters = || {
            self.changes
                .iter()
                .map(|change| change.map_or(blank, Change::letter))
                .collect()
        };
        self.conflict
            .map_or_else(letters, |stages| conflict_kind(stages).0.into())
    }

    fn source(&self) -> Option<&(Vec<u8>, usize)> {
        self.changes
            .iter()
            .find_map(|change| change.as_ref()?.source.as_ref())
    }
}

impl Status<'_> {
    fn records(&self) -> BTreeMap<&[u8], Record<'_>> {
        let mut records = BTreeMap::<&[u8], Record>::new();
        for (side, changes) in [&self.staged, &self.unstaged].into_iter().enumerate() {
            changes.iter().for_each(|change| {
                records.entry(&change.path).or_default().changes[side] = Some(change)
            });
        }
        records.extend(self.conflicts.iter().map(|&(path, stages)| {
            (
                path,
                Record {
                    conflict: Some(stages),
                    ..Record::default()
                },
            )
        }));
        records
    }

    fn record(&self, text: &[u8]) -> Result<()> {
        tick().and_then(|()| {
            self.repo
                .cx
                .out
                .write(&bytes![text, self.quoting.terminator()])
        })
    }

    pub(super) fn print_short(&self, prefix: &[u8], shows_branch: bool) -> Result<()> {
        if shows_branch {
            let unborn = if self.head.id.is_none() {
                "No commits yet on "
            } else {
                ""
            };
            let standing = self.standing()?.map(|standing| match standing.summary() {
                summary if summary.is_empty() => bytes!["...", standing.upstream],
                summary => bytes!["...", standing.upstream, " [", summary, "]"],
            });
            self.record(&bytes![
                "## ",
                unborn,
                self.head.branch_name().unwrap_or(b"HEAD (no branch)"),
                standing.unwrap_or_default()
            ])?;
        }
        let name = |path: &[u8]| match self.quoting.relative(path, prefix) {
            plain
                if self.quoting != Quoting::Never
                    && plain.contains(&b' ')
                    && !plain.starts_with(b"\"") =>
            {
                bytes!["\"", plain, "\""]
            }
            name => name,
        };
        for (path, record) in self.records() {
            let names = match record.source() {
                Some((source, _)) if self.quoting == Quoting::Never => bytes![path, "\0", source],
                Some((source, _)) => bytes![name(source), " -> ", name(path)],
                None => name(path),
            };
            self.record(&bytes![record.letters(' '), " ", names])?;
        }
        self.print_strays(["?? ", "!! "], name)
    }

    fn print_strays(&self, marks: [&str; 2], name: impl Fn(&[u8]) -> Vec<u8>) -> Result<()> {
        let mut marked = marks
            .into_iter()
            .zip(self.strays())
            .flat_map(|(mark, paths)| paths.iter().map(move |path| (mark, path)));
        marked.try_for_each(|(mark, path)| self.record(&bytes![mark, name(path)]))
    }

    pub(super) fn print_v2(&self, shows_branch: bool) -> Result<()> {
        if shows_branch {
            self.record(&bytes![
                "# branch.oid ",
                self.head.id.map_or("(initial)".into(), |id| id.to_string())
            ])?;
            self.record(&bytes![
                "# branch.head ",
                self.head.branch_name().unwrap_or(b"(detached)")
            ])?;
            if let Some(standing) = self.standing()? {
                self.record(&bytes!["# branch.upstream ", standing.upstream])?;
                standing.distance.map_or(Ok(()), |(ahead, behind)| {
                    self.record(format!("# branch.ab +{ahead} -{behind}").as_bytes())
                })?;
            }
        }
        let prefix: &[u8] = if self.quoting == Quoting::Never {
            b""
        } else {
            &self.repo.prefix
        };
        let name = |path: &[u8]| self.quoting.relative(path, prefix);
        let (conflicted, settled): (Vec<_>, Vec<_>) = self
            .records()
            .into_iter()
            .partition(|(_, record)| record.conflict.is_some());
        for (path, record) in settled.into_iter().chain(conflicted) {
            let entry = self.index.get(path);
            let indexed =
                record.changes[1].map_or(entry.map(|entry| entry.version), |change| change.old);
            let stored = record.conflict.map_or(
                vec![
                    record.changes[0].map_or(indexed, |change| change.old),
                    indexed,
                ],
                |stages| stages.to_vec(),
            );
            let on_disk = entry
                .map(|entry| self.repo.probe().version(path, entry))
                .transpose()?
                .flatten();
            let modes = stored
                .iter()
                .chain([&on_disk])
                .map(|&version| Version::columns(version).0);
            let ids = stored
                .iter()
                .map(|version| version.map_or(NULL_ID, |version| version.id).to_string());
            let is_submodule = stored
                .iter()
                .flatten()
                .any(|version| version.mode == Mode::Submodule);
            let columns = [
                record.letters('.'),
                if is_submodule {
                    "S...".into()
                } else {
                    "N...".into()
                },
            ];
            let columns = columns
                .into_iter()
                .chain(modes)
                .chain(ids)
                .collect::<Vec<_>>()
                .join(" ");
            self.record(&match record.source() {
                Some((source, similarity)) => {
                    let separator = if self.quoting == Quoting::Never {
                        "\0"
                    } else {
                        "\t"
                    };
                    bytes![
                        format!("2 {columns} R{similarity} "),
                        name(path),
                        separator,
                        name(source)
                    ]
                }
                None => bytes![
                    if record.conflict.is_some() {
                        "u "
                    } else {
                        "1 "
                    },
                    columns,
                    " ",
                    name(path)
                ],
            })?;
        }
        self.print_strays(["? ", "! "], name)
    }
}
