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

    /// Such as `SC.U`, for new commits, modified files and untracked ones.
    fn submodule_state(&self) -> String {
        let Some(change) = self.changes[1] else {
            return "S...".into();
        };
        let has_new_commits = change
            .old
            .zip(change.new)
            .is_some_and(|(old, new)| old.id != new.id);
        let flags = [
            (true, 'S'),
            (has_new_commits, 'C'),
            (change.dirt[1].is_modified, 'M'),
            (change.dirt[1].has_untracked, 'U'),
        ];
        flags
            .iter()
            .map(|&(is_set, letter)| if is_set { letter } else { '.' })
            .collect()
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

    fn print_branch(&self) -> Result<()> {
        let local = self.palette.get("status.localbranch", "green")?;
        let remote = self.palette.get("status.remotebranch", "red")?;
        let mut line = bytes![
            "## ",
            if self.head.id.is_none() {
                "No commits yet on "
            } else {
                ""
            }
        ];
        line.extend(match self.head.branch_name() {
            Some(name) => local.tint(name),
            None => self
                .palette
                .get("status.nobranch", "red")?
                .tint("HEAD (no branch)"),
        });
        if let Some(standing) = self.standing()? {
            line.extend(bytes!["...", remote.tint(&standing.upstream)]);
            let ahead = |count: usize| bytes!["ahead ", local.tint(count.to_string())];
            let behind = |count: usize| bytes!["behind ", remote.tint(count.to_string())];
            line.extend(match standing.distance {
                None => b" [gone]".to_vec(),
                Some((0, 0)) => Vec::new(),
                Some((count, 0)) => bytes![" [", ahead(count), "]"],
                Some((0, count)) => bytes![" [", behind(count), "]"],
                Some((ours, theirs)) => bytes![" [", ahead(ours), ", ", behind(theirs), "]"],
            });
        }
        self.record(&line)
    }

    /// With `details_submodules`, `m` and `?` stand for changes inside one.
    fn colored_letters(&self, record: &Record, details_submodules: bool) -> Result<Vec<u8>> {
        let mut letters = record.letters(' ').into_bytes();
        if record.conflict.is_some() {
            return Ok(self.palette.get("status.unmerged", "red")?.tint(letters));
        }
        if let Some(change) =
            record.changes[1].filter(|change| details_submodules && change.old == change.new)
        {
            letters[1] = if change.dirt[1].is_modified {
                b'm'
            } else {
                b'?'
            };
        }
        let colors = [
            self.added_color()?,
            self.palette.get("status.changed", "red")?,
        ];
        Ok(letters
            .iter()
            .zip(colors)
            .flat_map(|(&letter, color)| {
                if letter == b' ' {
                    vec![letter]
                } else {
                    color.tint([letter])
                }
            })
            .collect())
    }

    pub(super) fn print_short(
        &self,
        prefix: &[u8],
        shows_branch: bool,
        details_submodules: bool,
    ) -> Result<()> {
        if shows_branch {
            self.print_branch()?;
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
            self.record(&bytes![
                self.colored_letters(&record, details_submodules)?,
                " ",
                names
            ])?;
        }
        let color = self.palette.get("status.untracked", "red")?;
        self.print_strays([&color.tint("??"), &color.tint("!!")], name)
    }

    fn print_strays(&self, marks: [&[u8]; 2], name: impl Fn(&[u8]) -> Vec<u8>) -> Result<()> {
        let mut marked = marks
            .into_iter()
            .zip(self.strays())
            .flat_map(|(mark, paths)| paths.iter().map(move |path| (mark, path)));
        marked.try_for_each(|(mark, path)| self.record(&bytes![mark, " ", name(path)]))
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
        if self.stashes > 0 {
            self.record(format!("# stash {}", self.stashes).as_bytes())?;
        }
        let prefix: &[u8] = if self.quoting == Quoting::Never {
            b""
        } else {
            self.prefix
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
                    record.submodule_state()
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
        self.print_strays([b"?", b"!"], name)
    }
}
