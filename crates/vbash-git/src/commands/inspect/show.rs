//! `git show`

use super::log::{self, Settings, TABLES};
use crate::cli::{Args, Row};
use crate::object::{Signature, header, split_message, tag_target};
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::pretty::{History, Merges};
use crate::revision::{Selection, Step};

pub static SHOW: Row<Settings> = Row::new(
    "git show",
    "[OPTION]... [OBJECT]... [--] [PATH]...",
    "Show commits, tags, trees and files",
    TABLES,
    run,
);

fn run(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    if settings.diff.formats.is_unset() {
        settings.diff.show_patch();
    }
    let args = settings.settle(args);
    let (words, paths) = (args.words.clone(), args.paths.clone());
    let selection = Selection::parse(repo, args)?.or_head(repo)?;
    let merges = *settings.merges.get_or_insert(Merges::Combined);
    if selection.tips.iter().any(|tip| tip.is_hidden) || settings.walk.max_count.is_some() {
        settings.walk.words = words;
        return log::run(
            repo,
            settings,
            Args {
                words: Vec::new(),
                paths,
            },
        );
    }
    let mut history = History::new(
        repo,
        settings.style.clone(),
        &settings.diff,
        merges,
        Pathspec::parse(repo, &selection.paths)?,
    )?;
    selection
        .tips
        .iter()
        .try_for_each(|tip| show(repo, &mut history, tip.id, &tip.name))
}

fn show(repo: &Repo, history: &mut History, id: Id, name: &[u8]) -> Result<()> {
    let (object, out) = (repo.store.read(id)?, &repo.cx.out);
    if matches!(object.kind, ObjectKind::Tag | ObjectKind::Tree)
        && std::mem::replace(&mut history.has_shown, true)
    {
        out.byte(b'\n')?;
    }
    match object.kind {
        ObjectKind::Blob => out.write(&object.data),
        ObjectKind::Tree => {
            out.line(&bytes!["tree ", name, "\n"])?;
            crate::tree::entries(&object.data).try_for_each(|entry| {
                let (name, version) = entry?;
                out.line(&bytes![
                    name,
                    if version.mode == Mode::Tree { "/" } else { "" }
                ])
            })
        }
        ObjectKind::Tag => {
            let tagger = header(&object.data, "tagger")
                .map(|line| history.printer.person("Tagger", &Signature::parse(line)))
                .transpose()?;
            out.line(&bytes![
                "tag ",
                header(&object.data, "tag").unwrap_or_default(),
                "\n",
                tagger.unwrap_or_default()
            ])?;
            out.write(split_message(&object.data).1)?;
            show(repo, history, tag_target(id, &object.data)?, name)
        }
        ObjectKind::Commit => {
            let commit = repo.commit(id)?;
            let before = repo.tree_of(commit.parents.first().copied())?;
            if !history.paths.is_everything()
                && repo
                    .tree_changes([before, commit.tree], &history.paths)?
                    .is_empty()
            {
                return Ok(());
            }
            history
                .show(
                    &Step {
                        parents: commit.parents.clone(),
                        commit,
                        is_left: false,
                    },
                    None,
                )
                .map(drop)
        }
    }
}
