//! A cherry-pick or a revert of several commits that has stopped.

use super::{Action, Choices};
use crate::config::{Config, Scope};
use crate::merge::Favor;
use crate::operation::{SEQUENCER, StateFolder, line};
use crate::prelude::*;

/// Tells that the first commit of the list was refused, so `--continue` must not pass over it.
pub(super) const UNTRIED: &str = "untried";

pub(super) struct Sequence {
    pub action: Action,
    pub choices: Choices,
    /// Where `HEAD` was at the start.
    pub start: Id,
    /// Those that are left, from the one at which it has stopped.
    pub commits: Buffer<Id>,
}

impl Choices {
    /// Each with its key in the file `opts`.
    fn switches(&mut self) -> [(&'static str, &mut bool); 7] {
        [
            ("no-commit", &mut self.leaves_uncommitted),
            ("edit", &mut self.edits),
            ("allow-empty", &mut self.allows_empty),
            ("keep-redundant-commits", &mut self.keeps_redundant),
            ("signoff", &mut self.signs_off),
            ("record-origin", &mut self.names_origin),
            ("allow-ff", &mut self.fast_forwards),
        ]
    }

    fn encode(mut self) -> Vec<u8> {
        let mut text = String::from("[options]\n");
        for (key, _) in self.switches().iter().filter(|(_, is_on)| **is_on) {
            text += &format!("\t{key} = true\n");
        }
        if let Some(parent) = self.mainline {
            text += &format!("\tmainline = {parent}\n");
        }
        if let Some(favor) = self.favor {
            text += &format!("\tstrategy-option = {}\n", favor.name());
        }
        text.into()
    }

    fn load(repo: &Repo) -> Result<Self> {
        let mut choices = Self::default();
        if !repo.has_git_file("sequencer/opts")? {
            return Ok(choices);
        }
        let file = Config::of_file(repo.cx, &repo.git_path("sequencer/opts"), Scope::Local)?;
        for setting in file.settings.iter() {
            let value = setting.value.as_deref().unwrap_or_default();
            match setting.key.strip_prefix(b"options.").unwrap_or_default() {
                b"mainline" => choices.mainline = Some(count(value)?),
                b"strategy-option" => choices.favor = Some(Favor::named(value)?),
                b"allow-empty-message" | b"allow-rerere-auto" => {}
                key => match choices
                    .switches()
                    .into_iter()
                    .find(|(known, _)| known.as_bytes() == key)
                {
                    Some((_, is_on)) => *is_on = setting.as_bool()?,
                    None => {
                        return Err(fatal!(
                            "only real git can go on, since the option '{}' is set",
                            key.as_bstr()
                        ));
                    }
                },
            }
        }
        Ok(choices)
    }
}

impl Sequence {
    pub fn load(repo: &Repo, action: Action) -> Result<Option<Self>> {
        let folder = StateFolder::new(repo, SEQUENCER);
        let (Some(list), Some(start)) = (folder.find("todo")?, folder.commit("head")?) else {
            return Ok(None);
        };
        let mut commits = Buffer::new();
        for line in list.lines() {
            match line.fields().take(2).collect::<Vec<_>>()[..] {
                [] | [[b'#', ..], ..] => {}
                [word, name] if word == action.step().as_bytes() => {
                    commits.push(repo.require(name, ObjectKind::Commit)?)?
                }
                _ => return Err(fatal!("what is in progress is no {}", action.name())),
            }
        }
        Ok(Some(Self {
            action,
            choices: Choices::load(repo)?,
            start,
            commits,
        }))
    }

    /// Notes that it has stopped at the commit at `position`.
    pub fn save(&self, repo: &Repo, position: usize, is_untried: bool) -> Result<()> {
        let mut list = Buffer::new();
        for &id in &self.commits[position..] {
            list.extend_from_slice(&bytes![self.action.step(), " ", repo.one_line(id)?, "\n"])?;
        }
        let head = repo.require(b"HEAD", ObjectKind::Commit)?;
        StateFolder::new(repo, SEQUENCER).save(&[
            ("head", Some(&line(self.start))),
            ("abort-safety", Some(&line(head))),
            ("opts", Some(&self.choices.encode())),
            (UNTRIED, is_untried.then_some(b"")),
            ("todo", Some(&list)),
        ])
    }
}
