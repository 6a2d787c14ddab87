//! What the long form says of where `HEAD` is, and of unfinished operations.

use super::Status;
use crate::history::{CHERRY_PICK_HEAD, MERGE_HEAD, REVERT_HEAD};
use crate::prelude::*;
use crate::refs::without_category;

/// How many of a rebase's steps are shown, of those done and of those to come.
const STEPS_SHOWN: usize = 2;

impl Status<'_> {
    fn notice(&self, heading: &str, hints: &[&str]) -> Result<()> {
        self.section(heading, hints, std::iter::empty())
    }

    /// The first line.
    pub(super) fn print_place(&self) -> Result<()> {
        let (words, name) = match (self.head.branch_name(), self.repo.rebase_folder()?) {
            (Some(name), _) => (b"On branch ".to_vec(), name.to_vec()),
            (None, Some(folder)) => {
                let kind = if self.repo.has_git_file("rebase-merge/interactive")? {
                    "interactive "
                } else {
                    ""
                };
                (
                    bytes![kind, "rebase in progress; onto "],
                    self.repo
                        .named_in(&format!("{folder}/onto"))?
                        .unwrap_or_default()
                        .into(),
                )
            }
            (None, None) => {
                let mut words = self.repo.describe_detached()?;
                let start = words
                    .rfind_byte(b' ')
                    .filter(|_| words.starts_with(b"HEAD"))
                    .map_or(words.len(), |blank| blank + 1);
                let name = words.split_off(start);
                (words, name)
            }
        };
        let color = match self.head.branch {
            Some(_) => self.palette.get("status.header", "normal")?,
            None => self.palette.get("status.nobranch", "red")?,
        };
        self.repo.cx.out.line(&bytes![
            color.tint(words),
            self.palette.get("status.branch", "normal")?.tint(name)
        ])
    }

    /// Tells of unfinished operations, and whether one's changes are not to be unstaged.
    pub(super) fn print_operation(&self) -> Result<bool> {
        let repo = self.repo;
        let is_merging = repo.has_git_file(MERGE_HEAD)?;
        if is_merging {
            self.print_merge()?;
        } else if repo.has_git_file("rebase-apply/applying")? {
            self.print_am()?;
        } else if let Some(folder) = self.repo.rebase_folder()? {
            self.print_rebase(folder)?;
        } else {
            self.print_pick()?;
        }
        if repo.has_git_file("BISECT_LOG")? {
            let start = self
                .repo
                .named_in("BISECT_START")?
                .map(|name| format!(", started from branch '{name}'"));
            let hint = r#"use "git bisect reset" to get back to the original branch"#;
            self.notice(
                &format!("You are currently bisecting{}.", start.unwrap_or_default()),
                &[hint],
            )?;
        }
        Ok(is_merging || repo.has_git_file(CHERRY_PICK_HEAD)?)
    }

    fn print_merge(&self) -> Result<()> {
        if self.conflicts.is_empty() {
            return self.notice(
                "All conflicts fixed but you are still merging.",
                &[r#"use "git commit" to conclude merge"#],
            );
        }
        self.notice(
            "You have unmerged paths.",
            &[
                r#"fix conflicts and run "git commit""#,
                r#"use "git merge --abort" to abort the merge"#,
            ],
        )
    }

    fn print_am(&self) -> Result<()> {
        let heading = "You are in the middle of an am session.";
        let skip = r#"use "git am --skip" to skip this patch"#;
        let abort = r#"use "git am --abort" to restore the original branch"#;
        if self.repo.has_git_file("rebase-apply/patch")?
            && self.repo.state_file("rebase-apply/patch")?.is_empty()
        {
            let keep = r#"use "git am --allow-empty" to record this patch as an empty commit"#;
            return self.notice(
                &format!("{heading}\nThe current patch is empty."),
                &[skip, keep, abort],
            );
        }
        self.notice(
            heading,
            &[
                r#"fix conflicts and then run "git am --continue""#,
                skip,
                abort,
            ],
        )
    }

    fn print_rebase(&self, folder: &str) -> Result<()> {
        let is_interactive = self.repo.has_git_file("rebase-merge/interactive")?;
        if is_interactive {
            self.print_steps()?;
        }
        let onto = self
            .repo
            .named_in(&format!("{folder}/onto"))?
            .unwrap_or_default();
        let what = self
            .repo
            .named_in(&format!("{folder}/head-name"))?
            .map(|branch| format!(" branch '{branch}' on '{onto}'"));
        let heading = format!(
            "You are currently rebasing{}.",
            what.as_deref().unwrap_or_default()
        );
        if !self.conflicts.is_empty() {
            let hints = [
                r#"fix conflicts and then run "git rebase --continue""#,
                r#"use "git rebase --skip" to skip this patch"#,
                r#"use "git rebase --abort" to check out the original branch"#,
            ];
            return self.notice(&heading, &hints);
        }
        if !is_interactive || self.repo.has_git_file("MERGE_MSG")? {
            return self.notice(
                &heading,
                &[r#"all conflicts fixed: run "git rebase --continue""#],
            );
        }
        let during = what.map_or("during a rebase".into(), |what| {
            format!("while rebasing{what}")
        });
        let hints = [
            r#"use "git commit --amend" to amend the current commit"#,
            r#"use "git rebase --continue" once you are satisfied with your changes"#,
        ];
        self.notice(
            &format!("You are currently editing a commit {during}."),
            &hints,
        )
    }

    fn print_steps(&self) -> Result<()> {
        let out = &self.repo.cx.out;
        let done = self.steps("rebase-merge/done")?;
        match done.len() {
            0 => writeln!(out, "No commands done.")?,
            1 => writeln!(out, "Last command done (1 command done):")?,
            count => writeln!(out, "Last commands done ({count} commands done):")?,
        }
        done[done.len().saturating_sub(STEPS_SHOWN)..]
            .iter()
            .try_for_each(|step| out.line(&bytes!["   ", step]))?;
        if done.len() > STEPS_SHOWN && self.has_hints() {
            let file = self.repo.git_path("rebase-merge/done");
            let shown = file
                .strip_prefix(&self.repo.work_path(b"")?[..])
                .unwrap_or(&file);
            out.line(&bytes!["  (see more in file ", shown, ")"])?;
        }
        let next = self.steps("rebase-merge/git-rebase-todo")?;
        match next.len() {
            0 => return writeln!(out, "No commands remaining."),
            1 => writeln!(out, "Next command to do (1 remaining command):")?,
            count => writeln!(out, "Next commands to do ({count} remaining commands):")?,
        }
        next.iter()
            .take(STEPS_SHOWN)
            .try_for_each(|step| out.line(&bytes!["   ", step]))?;
        if self.has_hints() {
            writeln!(out, r#"  (use "git rebase --edit-todo" to view and edit)"#)?;
        }
        Ok(())
    }

    /// The lines of a to-do list, with short ids.
    fn steps(&self, file: &str) -> Result<Buffer<Vec<u8>>> {
        let mut steps = Buffer::new();
        for line in self
            .repo
            .state_file(file)?
            .lines()
            .map(<[u8]>::trim_ascii)
            .filter(|line| !matches!(line, [] | [b'#', ..]))
        {
            let hex = line.split_str(" ").nth(1).unwrap_or_default();
            let step = match Id::from_hex(hex) {
                Ok(id) => line.replacen(hex, self.repo.short(id)?, 1),
                Err(_) => line.to_vec(),
            };
            steps.push_owning(step.len(), step)?;
        }
        Ok(steps)
    }

    fn print_pick(&self) -> Result<()> {
        let todo = self.repo.state_file("sequencer/todo")?;
        let kinds = [
            (
                CHERRY_PICK_HEAD,
                "pick ",
                "cherry-pick",
                "cherry-picking",
                "Cherry-pick",
            ),
            (REVERT_HEAD, "revert ", "revert", "reverting", "Revert"),
        ];
        for (file, step, command, doing, title) in kinds {
            let is_series = todo.starts_with_str(step);
            let heading = match self.repo.pending(file)?.first() {
                _ if is_series => format!("{title} currently in progress."),
                Some(&id) => format!("You are currently {doing} commit {}.", self.repo.short(id)?),
                None => continue,
            };
            let next = match () {
                _ if !self.conflicts.is_empty() => {
                    format!(r#"fix conflicts and run "git {command} --continue""#)
                }
                _ if is_series => format!(r#"run "git {command} --continue" to continue"#),
                _ => format!(r#"all conflicts fixed: run "git {command} --continue""#),
            };
            let skip = format!(r#"use "git {command} --skip" to skip this patch"#);
            let abort = format!(r#"use "git {command} --abort" to cancel the {command} operation"#);
            return self.notice(&heading, &[&next, &skip, &abort]);
        }
        Ok(())
    }
}

impl Repo<'_> {
    fn state_file(&self, name: &str) -> Result<Buffer> {
        Ok(self
            .cx
            .read_file(&self.git_path(name))
            .or_absent()?
            .unwrap_or_default())
    }

    /// The branch or the commit that a file of the repository names.
    fn named_in(&self, file: &str) -> Result<Option<String>> {
        let text = self.state_file(file)?;
        Ok(match text.trim_ascii() {
            b"" | b"detached HEAD" => None,
            name => Some(match Id::from_hex(name) {
                Ok(id) => self.short(id)?,
                Err(_) => without_category(name).to_str_lossy().into_owned(),
            }),
        })
    }

    fn rebase_folder(&self) -> Result<Option<&'static str>> {
        for folder in ["rebase-apply", "rebase-merge"] {
            if self.has_git_file(folder)? && !self.has_git_file("rebase-apply/applying")? {
                return Ok(Some(folder));
            }
        }
        Ok(None)
    }

    /// What `git branch` shows in brackets when `HEAD` is detached.
    pub fn describe_missing_branch(&self) -> Result<Vec<u8>> {
        if let Some(folder) = self.rebase_folder()? {
            let what = match self.named_in(&format!("{folder}/head-name"))? {
                Some(branch) => branch,
                None => format!(
                    "detached HEAD {}",
                    self.named_in(&format!("{folder}/orig-head"))?
                        .unwrap_or_default()
                ),
            };
            return Ok(format!("no branch, rebasing {what}").into());
        }
        if let Some(start) = self.named_in("BISECT_START")? {
            return Ok(format!("no branch, bisect started on {start}").into());
        }
        let place = self.describe_detached()?;
        Ok(if place.starts_with(b"HEAD") {
            place
        } else {
            b"no branch".into()
        })
    }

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
