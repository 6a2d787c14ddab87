//! `git show`

use super::log::{Settings, TABLES};
use crate::cli::{Args, Row};
use crate::object::{Signature, header, split_message, tag_target};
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
    settings.configure(repo)?;
    let args = settings.settle(args);
    let selection = Selection::parse(repo, args)?.or_head(repo)?;
    settings.merges.get_or_insert(Merges::Combined);
    settings.with_history(repo, &selection, |history| {
        if selection.tips.iter().any(|tip| tip.is_hidden)
            || settings.walk.max_count.is_some()
            || !settings.traced_lines.is_empty()
        {
            return settings.show_walk(repo, history, &selection);
        }
        let mut seen = HashSet::default();
        for tip in &selection.tips {
            if seen.insert(tip.id) || repo.store.read(tip.id)?.kind != ObjectKind::Commit {
                show(repo, history, tip.id, &tip.name)?;
            }
        }
        Ok(())
    })
}

fn show(repo: &Repo, history: &mut History, id: Id, name: &[u8]) -> Result<()> {
    let (object, out) = (repo.store.read(id)?, history.out.clone());
    let color = history.printer.commit_color.clone();
    if matches!(object.kind, ObjectKind::Tag | ObjectKind::Tree)
        && std::mem::replace(&mut history.has_shown, true)
    {
        out.byte(b'\n')?;
    }
    match object.kind {
        ObjectKind::Blob => out.write(&object.data),
        ObjectKind::Tree => {
            out.line(&bytes![color.paint(bytes!["tree ", name]), "\n"])?;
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
                color.paint(bytes![
                    "tag ",
                    header(&object.data, "tag").unwrap_or_default()
                ]),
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
                        source: name.into(),
                        ..Step::of(commit)
                    },
                    None,
                )
                .map(drop)
        }
    }
}
