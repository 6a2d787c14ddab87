//! The long form of `git status`.

use super::{Status, conflict_kind};
use crate::diff::Change;
use crate::history::{CHERRY_PICK_HEAD, MERGE_HEAD, REVERT_HEAD};
use crate::prelude::*;

impl Status<'_> {
    fn has_hints(&self) -> bool {
        self.repo.config.get("advice.statushints").is_none()
            || self.repo.config.is_on("advice.statushints")
    }

    /// A heading with its hints, its lines and an empty one.
    fn section(
        &self,
        heading: &str,
        hints: &[&str],
        mut lines: impl Iterator<Item = Vec<u8>>,
    ) -> Result<()> {
        let out = &self.repo.cx.out;
        out.line(heading.as_bytes())?;
        hints
            .iter()
            .filter(|_| self.has_hints())
            .try_for_each(|hint| writeln!(out, "  ({hint})"))?;
        lines.try_for_each(|line| tick().and_then(|()| out.line(&bytes!["\t", line])))?;
        out.byte(b'\n')
    }

    fn name(&self, path: &[u8]) -> Vec<u8> {
        self.quoting.relative(path, &self.repo.prefix)
    }

    fn change(&self, change: &Change) -> Vec<u8> {
        let label = match change.letter() {
            'A' => "new file:",
            'D' => "deleted:",
            'R' => "renamed:",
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

    pub(super) fn print_long(&self, unborn: &str) -> Result<()> {
        let (repo, out) = (self.repo, &self.repo.cx.out);
        out.line(&self.head.branch_name().map_or_else(
            || repo.describe_detached(),
            |name| Ok(bytes!["On branch ", name]),
        )?)?;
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
            self.section(
                "Changes to be committed:",
                unstage.as_slice(),
                self.staged.iter().map(|change| self.change(change)),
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
            let hints = [
                &stage,
                r#"use "git restore <file>..." to discard changes in working directory"#,
            ];
            self.section(
                "Changes not staged for commit:",
                &hints,
                self.unstaged.iter().map(|change| self.change(change)),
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
                self.section(heading, &[&hint], paths.iter().map(|path| self.name(path)))?;
            }
        }
        self.print_verdict()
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
        let lines = self.conflicts.iter().map(|(path, stages)| {
            bytes![format!("{:17}", conflict_kind(stages).1), self.name(path)]
        });
        self.section(
            "Unmerged paths:",
            &unstage.into_iter().chain([resolve]).collect::<Vec<_>>(),
            lines,
        )
    }

    /// Tells of an unfinished operation, and whether it is one whose changes are not to be unstaged.
    fn print_operation(&self) -> Result<bool> {
        let (repo, has_conflicts) = (self.repo, !self.conflicts.is_empty());
        let notice =
            |heading: &str, hints: &[&str]| self.section(heading, hints, std::iter::empty());
        if repo.has_git_file("rebase-merge")? || repo.has_git_file("rebase-apply")? {
            notice(
                "You are currently rebasing.",
                &[r#"use "git rebase --continue", "--skip" or "--abort""#],
            )?;
        }
        if repo.has_git_file(MERGE_HEAD)? {
            match has_conflicts {
                true => notice(
                    "You have unmerged paths.",
                    &[
                        r#"fix conflicts and run "git commit""#,
                        r#"use "git merge --abort" to abort the merge"#,
                    ],
                )?,
                false => notice(
                    "All conflicts fixed but you are still merging.",
                    &[r#"use "git commit" to conclude merge"#],
                )?,
            }
            return Ok(true);
        }
        for (file, doing, command) in [
            (CHERRY_PICK_HEAD, "cherry-picking", "cherry-pick"),
            (REVERT_HEAD, "reverting", "revert"),
        ] {
            let Some(&id) = repo.pending(file)?.first() else {
                continue;
            };
            let next = if has_conflicts {
                "fix conflicts and run"
            } else {
                "all conflicts fixed: run"
            };
            let hints = [
                format!(r#"{next} "git {command} --continue""#),
                format!(r#"use "git {command} --skip" to skip this patch"#),
                format!(r#"use "git {command} --abort" to cancel the {command} operation"#),
            ];
            notice(
                &format!("You are currently {doing} commit {}.", repo.short(id)?),
                &hints.each_ref().map(String::as_str),
            )?;
            return Ok(file == CHERRY_PICK_HEAD);
        }
        Ok(false)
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

impl Repo<'_> {
    /// Such as `HEAD detached at v1`.
    pub fn describe_detached(&self) -> Result<Vec<u8>> {
        let log = self.refs.log(b"HEAD")?;
        let mut moves = log.iter().filter_map(|entry| {
            Some((
                entry.new,
                entry
                    .message
                    .strip_prefix(b"checkout: moving from ")?
                    .split_once_str(" to ")?
                    .1,
            ))
        });
        let Some((id, target)) = moves.next() else {
            return Ok(b"Not currently on any branch.".into());
        };
        let name = match self
            .refs
            .expand(target)
            .optional()?
            .flatten()
            .filter(|_| target != b"HEAD")
        {
            Some(reference) if self.peel(reference.id)?.0 == id => {
                let shortened = [&b"refs/tags/"[..], b"refs/remotes/"]
                    .iter()
                    .find_map(|folder| reference.name.strip_prefix(*folder));
                shortened.unwrap_or(&reference.name).to_vec()
            }
            _ => self.short(id)?.into(),
        };
        Ok(bytes![
            "HEAD detached ",
            if self.refs.head()?.id == Some(id) {
                "at "
            } else {
                "from "
            },
            name
        ])
    }
}
