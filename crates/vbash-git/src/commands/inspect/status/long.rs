//! The long form of `git status`.

use super::{Status, conflict_kind};
use crate::diff::Change;
use crate::history::MERGE_HEAD;
use crate::prelude::*;

impl Status<'_> {
    pub(super) fn has_hints(&self) -> bool {
        self.repo.config.get("advice.statushints").is_none()
            || self.repo.config.is_on("advice.statushints")
    }

    /// A heading with its hints, its lines and an empty one.
    pub(super) fn section(
        &self,
        heading: &str,
        hints: &[&str],
        mut lines: impl Iterator<Item = Vec<u8>>,
    ) -> Result<()> {
        let out = &self.repo.cx.out;
        let color = self.palette.get("status.header", "normal")?;
        out.line(&color.tint(heading))?;
        hints
            .iter()
            .filter(|_| self.has_hints())
            .try_for_each(|hint| out.line(&color.tint(format!("  ({hint})"))))?;
        lines.try_for_each(|line| tick().and_then(|()| out.line(&bytes!["\t", line])))?;
        out.byte(b'\n')
    }

    fn name(&self, path: &[u8]) -> Vec<u8> {
        self.quoting.relative(path, self.prefix)
    }

    fn change(&self, change: &Change) -> Vec<u8> {
        let label = match change.letter() {
            'A' => "new file:",
            'D' => "deleted:",
            'R' => "renamed:",
            'C' => "copied:",
            'T' => "typechange:",
            _ => "modified:",
        };
        let source = change
            .source
            .as_ref()
            .map(|(source, _)| bytes![self.name(source), " -> "]);
        bytes![
            format!("{label:12}"),
            source.unwrap_or_default(),
            self.name(&change.path)
        ]
    }

    /// What has happened in a submodule, such as ` (new commits)`.
    fn submodule_note(change: &Change) -> String {
        let versions = change
            .old
            .zip(change.new)
            .filter(|(_, new)| new.mode == Mode::Submodule);
        let notes = [
            (
                versions.is_some_and(|(old, new)| old.id != new.id),
                "new commits",
            ),
            (change.dirt[1].is_modified, "modified content"),
            (change.dirt[1].has_untracked, "untracked content"),
        ];
        let notes: Vec<_> = notes
            .iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, note)| *note)
            .collect();
        if notes.is_empty() {
            String::new()
        } else {
            format!(" ({})", notes.join(", "))
        }
    }

    pub(super) fn print_long(&self, unborn: &str) -> Result<()> {
        let out = &self.repo.cx.out;
        self.print_place()?;
        if let Some(standing) = self.standing()?.filter(|_| self.head.id.is_some()) {
            out.line(standing.describe(self.has_hints()).as_bytes())?;
        }
        let is_merging = self.print_operation()?;
        if self.head.id.is_none() {
            writeln!(out, "\n{unborn}\n")?;
        }
        let unstage = match self.head.id {
            _ if is_merging => None,
            Some(_) => Some(r#"use "git restore --staged <file>..." to unstage"#),
            None => Some(r#"use "git rm --cached <file>..." to unstage"#),
        };
        if !self.staged.is_empty() {
            let color = self.added_color()?;
            self.section(
                "Changes to be committed:",
                unstage.as_slice(),
                self.staged
                    .iter()
                    .map(|change| color.tint(self.change(change))),
            )?;
        }
        self.print_conflicts(unstage)?;
        if !self.unstaged.is_empty() {
            let verb = if self.unstaged.iter().any(|change| change.new.is_none()) {
                "add/rm"
            } else {
                "add"
            };
            let stage = format!(r#"use "git {verb} <file>..." to update what will be committed"#);
            let mut hints = vec![
                &stage[..],
                r#"use "git restore <file>..." to discard changes in working directory"#,
            ];
            if self.unstaged.iter().any(|change| change.dirt[1].is_any()) {
                hints.push("commit or discard the untracked or modified content in submodules");
            }
            let color = self.palette.get("status.changed", "red")?;
            self.section(
                "Changes not staged for commit:",
                &hints,
                self.unstaged.iter().map(|change| {
                    bytes![
                        color.tint(self.change(change)),
                        Self::submodule_note(change)
                    ]
                }),
            )?;
        }
        for ((heading, command), paths) in
            [("Untracked files:", "add"), ("Ignored files:", "add -f")]
                .into_iter()
                .zip(self.strays())
        {
            if !paths.is_empty() {
                let hint = format!(
                    r#"use "git {command} <file>..." to include in what will be committed"#
                );
                let color = self.palette.get("status.untracked", "red")?;
                self.section(
                    heading,
                    &[&hint],
                    paths.iter().map(|path| color.tint(self.name(path))),
                )?;
            }
        }
        self.print_patches()?;
        self.print_verdict()?;
        match self.stashes {
            0 => Ok(()),
            1 => writeln!(out, "Your stash currently has 1 entry"),
            count => writeln!(out, "Your stash currently has {count} entries"),
        }
    }

    fn print_conflicts(&self, unstage: Option<&str>) -> Result<()> {
        let has = |kinds: &[&str]| {
            self.conflicts
                .iter()
                .any(|(_, stages)| kinds.contains(&conflict_kind(stages).0))
        };
        let resolve = match (
            has(&["DD"]),
            has(&["UD", "DU"]),
            has(&["AU", "UA", "AA", "UU"]),
        ) {
            (false, false, false) => return Ok(()),
            (false, false, true) => r#"use "git add <file>..." to mark resolution"#,
            (true, false, false) => r#"use "git rm <file>..." to mark resolution"#,
            _ => r#"use "git add/rm <file>..." as appropriate to mark resolution"#,
        };
        let color = self.palette.get("status.unmerged", "red")?;
        let lines = self.conflicts.iter().map(|(path, stages)| {
            color.tint(bytes![
                format!("{:17}", conflict_kind(stages).1),
                self.name(path)
            ])
        });
        self.section(
            "Unmerged paths:",
            &unstage.into_iter().chain([resolve]).collect::<Vec<_>>(),
            lines,
        )
    }

    fn print_verdict(&self) -> Result<()> {
        let is_resolved_merge = self.conflicts.is_empty() && self.repo.has_git_file(MERGE_HEAD)?;
        let (verdict, hint) = match () {
            _ if !self.staged.is_empty() || is_resolved_merge => match self.strays {
                Some(_) => return Ok(()),
                None => (
                    "Untracked files not listed",
                    "use -u option to show untracked files",
                ),
            },
            _ if self.unstaged.len() + self.conflicts.len() > 0 => (
                "no changes added to commit",
                r#"use "git add" and/or "git commit -a""#,
            ),
            _ if !self.strays()[0].is_empty() => (
                "nothing added to commit but untracked files present",
                r#"use "git add" to track"#,
            ),
            _ if self.head.id.is_none() => (
                "nothing to commit",
                r#"create/copy files and use "git add" to track"#,
            ),
            _ if self.strays.is_none() => ("nothing to commit", "use -u to show untracked files"),
            _ => {
                return self
                    .repo
                    .cx
                    .out
                    .line(b"nothing to commit, working tree clean");
            }
        };
        if self.has_hints() {
            writeln!(self.repo.cx.out, "{verdict} ({hint})")
        } else {
            writeln!(self.repo.cx.out, "{verdict}")
        }
    }
}
