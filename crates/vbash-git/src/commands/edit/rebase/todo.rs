//! The to-do list of a rebase.

use crate::prelude::*;

/// Real git would run an `exec` line outside the sandbox, so ours are stored as comments.
const SANDBOXED_EXEC: &[u8] = b"# in the sandbox: exec ";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action {
    Pick,
    Reword,
    Edit,
    Squash,
    Fixup,
    /// A fixup that brings its own message.
    Amend,
    Drop,
}

impl Action {
    /// Whether the commit becomes part of the one before it.
    pub fn folds(self) -> bool {
        matches!(self, Self::Squash | Self::Fixup | Self::Amend)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Pick => "pick",
            Self::Reword => "reword",
            Self::Edit => "edit",
            Self::Squash => "squash",
            Self::Fixup => "fixup",
            Self::Amend => "fixup -C",
            Self::Drop => "drop",
        }
    }
}

#[derive(Clone)]
pub(super) enum Step {
    Commit(Action, Id),
    Exec {
        command: Vec<u8>,
        /// Whether real git stored it, and so may run it.
        is_real: bool,
    },
    Break,
}

/// Who reads or has written a list.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Stored,
    ForEditor,
}

pub(super) fn encode(repo: &Repo, steps: &[Step], form: Form) -> Result<Buffer> {
    let mut text = Buffer::new();
    for step in steps {
        let line = match step {
            Step::Commit(action, id) => {
                let name = match form {
                    Form::Stored => id.to_string(),
                    Form::ForEditor => repo.short(*id)?,
                };
                bytes![action.name(), " ", name, " ", repo.commit(*id)?.subject()]
            }
            Step::Exec { command, is_real } if *is_real || form == Form::ForEditor => {
                bytes!["exec ", command]
            }
            Step::Exec { command, .. } => bytes![SANDBOXED_EXEC, command],
            Step::Break => b"break".into(),
        };
        text.extend_from_slice(&bytes![line, "\n"])?;
    }
    Ok(text)
}

/// Tells of the commands in a stored list that real git would not run.
pub(super) fn warn_of_commands(repo: &Repo, list: &[u8]) -> Result<()> {
    if !list.lines().any(|line| line.starts_with(SANDBOXED_EXEC)) {
        return Ok(());
    }
    repo.note("warning: the exec steps that are left run only in the sandbox; real git would pass over them")
}

fn split_word(text: &[u8]) -> (&[u8], &[u8]) {
    let (word, rest) = text.split_at(text.find_byteset(" \t").unwrap_or(text.len()));
    (word, rest.trim_ascii_start())
}

pub(super) fn parse(repo: &Repo, list: &[u8], form: Form, steps: &mut Buffer<Step>) -> Result<()> {
    for line in list.lines() {
        tick()?;
        if let Some(step) = parse_line(repo, line.trim_ascii_start(), form)? {
            steps.push_owning(line.len(), step)?;
        }
    }
    Ok(())
}

fn parse_line(repo: &Repo, line: &[u8], form: Form) -> Result<Option<Step>> {
    let exec = |command: &[u8], is_real| {
        let command = command.to_vec();
        Ok(Some(Step::Exec { command, is_real }))
    };
    if let Some(command) = line.strip_prefix(SANDBOXED_EXEC) {
        return exec(command, false);
    }
    let invalid = || error!("invalid line in the to-do list: {}", line.as_bstr());
    let (word, mut rest) = split_word(line);
    let action = match word {
        [] | [b'#', ..] | b"noop" => return Ok(None),
        b"break" | b"b" => return Ok(Some(Step::Break)),
        b"exec" | b"x" if !rest.is_empty() => {
            return exec(rest, form == Form::Stored && line == bytes!["exec ", rest]);
        }
        b"pick" | b"p" => Action::Pick,
        b"reword" | b"r" => Action::Reword,
        b"edit" | b"e" => Action::Edit,
        b"squash" | b"s" => Action::Squash,
        b"drop" | b"d" => Action::Drop,
        b"fixup" | b"f" => match split_word(rest) {
            (b"-C" | b"-c", after) => {
                rest = after;
                Action::Amend
            }
            _ => Action::Fixup,
        },
        b"label" | b"l" | b"reset" | b"t" | b"merge" | b"m" | b"update-ref" | b"u" => {
            return Err(fatal!(
                "only real git can take the step '{}' of a rebase",
                word.as_bstr()
            ));
        }
        _ => return Err(invalid()),
    };
    let id = repo.resolve_as(split_word(rest).0, ObjectKind::Commit)?;
    Ok(Some(Step::Commit(action, id.ok_or_else(invalid)?)))
}

/// What a title such as `fixup! Add x` asks for, and for which commit.
pub(super) fn fold_request(title: &[u8]) -> Option<(Action, &[u8])> {
    let strip = |title| {
        let kinds = [
            ("fixup! ", Action::Fixup),
            ("squash! ", Action::Squash),
            ("amend! ", Action::Amend),
        ];
        kinds.into_iter().find_map(|(start, action)| {
            let rest = <[u8]>::strip_prefix(title, start.as_bytes())?;
            Some((action, rest.trim_ascii_start()))
        })
    };
    let (action, mut target) = strip(title)?;
    while let Some((_, rest)) = strip(target) {
        target = rest;
    }
    Some((action, target))
}

/// Puts each commit that asks for it after the one that it corrects.
pub(super) fn autosquash(repo: &Repo, picks: &[Id]) -> Result<Buffer<Step>> {
    // Each commit so far, with its title, and the position of the first commit of its group.
    let mut earlier: Buffer<(Id, Vec<u8>, usize)> = Buffer::new();
    let mut placed = Buffer::new();
    for (position, &id) in picks.iter().enumerate() {
        let title = repo.commit(id)?.subject();
        let (mut action, mut group) = (Action::Pick, position);
        if let Some((asked, target)) = fold_request(&title) {
            tick_bytes(8 * earlier.len())?;
            let named = match target.contains(&b' ') {
                true => None,
                false => repo
                    .resolve_as(target, ObjectKind::Commit)
                    .optional()?
                    .flatten(),
            };
            let found = (earlier.iter().find(|(_, title, _)| title == target))
                .or_else(|| earlier.iter().find(|(id, ..)| Some(*id) == named))
                .or_else(|| {
                    earlier
                        .iter()
                        .find(|(_, title, _)| title.starts_with(target))
                });
            if let Some((.., first)) = found {
                (action, group) = (asked, *first);
            }
        }
        placed.push((group, action, id))?;
        earlier.push_owning(title.len(), (id, title, group))?;
    }
    sort_by(&mut placed, |a, b| a.0.cmp(&b.0))?;
    Buffer::adopt(
        placed
            .iter()
            .map(|&(_, action, id)| Step::Commit(action, id))
            .collect(),
    )
}

/// Runs the commands after each commit, once all that folds into it has.
pub(super) fn with_commands(steps: &[Step], commands: &[Vec<u8>]) -> Result<Buffer<Step>> {
    let mut all = Buffer::new();
    for (position, step) in steps.iter().enumerate() {
        all.push(step.clone())?;
        if matches!(steps.get(position + 1), Some(Step::Commit(next, _)) if next.folds()) {
            continue;
        }
        for command in commands {
            tick()?;
            let step = Step::Exec {
                command: command.clone(),
                is_real: false,
            };
            all.push_owning(command.len(), step)?;
        }
    }
    Ok(all)
}

/// Lets an editor change the steps. `follows_commits` tells whether some are done already.
pub(super) fn edit(repo: &Repo, steps: &[Step], follows_commits: bool) -> Result<Buffer<Step>> {
    let editor = crate::editor::Editor::for_todo_lists(repo).ok_or_else(|| {
        error!("there is no editor here; set GIT_SEQUENCE_EDITOR to true, or to a command such as sed -i")
    })?;
    let list = encode(repo, steps, Form::ForEditor)?;
    let list = editor.edit(repo.cx, "git-rebase-todo", &list)?;
    let mut edited = Buffer::new();
    parse(repo, &list, Form::ForEditor, &mut edited)?;
    let first = edited.iter().find_map(|step| match step {
        Step::Commit(action, _) if *action != Action::Drop => Some(*action),
        _ => None,
    });
    if let Some(action) = first.filter(|action| action.folds() && !follows_commits) {
        return Err(error!(
            "cannot '{}' without a previous commit",
            action.name()
        ));
    }
    Ok(edited)
}
