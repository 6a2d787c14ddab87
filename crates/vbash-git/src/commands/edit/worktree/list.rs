//! `git worktree list`

use unicode_width::UnicodeWidthStr;

use super::{Presence, operands, presence};
use crate::cli::{Args, Row};
use crate::object::NULL_ID;
use crate::paths::Quoting;
use crate::prelude::*;
use crate::worktree::WorkTree;

#[derive(Default)]
pub struct Settings {
    is_porcelain: bool,
    is_verbose: bool,
    ends_with_nul: bool,
}

pub static LIST: Row<Settings> = Row::new(
    "git worktree list",
    "[OPTION]...",
    "List them",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("--porcelain", "print a line for each attribute", |s| {
        s.is_porcelain = true
    }),
    Opt::flag("-z", "end those lines with NUL", |s| s.ends_with_nul = true),
    Opt::flag("-v --verbose", "say why one is locked or prunable", |s| {
        s.is_verbose = true
    }),
];

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let [] = operands(args, "worktree list")?;
    if settings.ends_with_nul && !settings.is_porcelain {
        return Err(fatal!("the option '-z' requires '--porcelain'"));
    }
    let mut trees = repo.work_trees()?;
    trees.retain(|tree| !tree.path.is_empty());
    if settings.is_porcelain {
        let quoting = Quoting::of(&repo.config, settings.ends_with_nul)?;
        return trees
            .iter()
            .try_for_each(|tree| show_attributes(repo, tree, quoting));
    }
    let name = |tree: &WorkTree| repo.short(tree.head.id.unwrap_or(NULL_ID));
    let longest = trees.iter().map(|tree| tree.path.len()).max().unwrap_or(0);
    let mut digits = 0;
    for tree in trees.iter() {
        digits = digits.max(name(tree)?.len());
    }
    for tree in trees.iter() {
        let padding = (longest + 2).saturating_sub(tree.path.to_str_lossy().width());
        let state = match tree.head.branch_name() {
            _ if tree.is_bare => b"(bare)".to_vec(),
            Some(branch) => bytes![format!("{:digits$} [", name(tree)?), branch, "]"],
            None => format!("{:digits$} (detached HEAD)", name(tree)?).into(),
        };
        let remark = match remark(repo, tree)? {
            Some((word, reason)) if settings.is_verbose && !reason.is_empty() => {
                bytes!["\n\t", word, ": ", reason]
            }
            Some((word, _)) => bytes![" ", word],
            None => Vec::new(),
        };
        repo.cx
            .out
            .line(&bytes![tree.path, " ".repeat(padding), state, remark])?;
    }
    Ok(())
}

/// `locked` or `prunable`, and the reason.
fn remark(repo: &Repo, tree: &WorkTree) -> Result<Option<(&'static str, Vec<u8>)>> {
    if let Some(reason) = tree.file(repo, "locked")? {
        return Ok(Some(("locked", reason.trim_ascii().to_vec())));
    }
    Ok(match presence(repo, tree)? {
        Presence::Gone(reason) => Some(("prunable", reason.into())),
        _ => None,
    })
}

fn show_attributes(repo: &Repo, tree: &WorkTree, quoting: Quoting) -> Result<()> {
    let mut lines = vec![bytes!["worktree ", tree.path]];
    if tree.is_bare {
        lines.push(b"bare".into());
    } else {
        lines.push(format!("HEAD {}", tree.head.id.unwrap_or(NULL_ID)).into());
        lines.push(match &tree.head.branch {
            Some(branch) => bytes!["branch ", branch],
            None => b"detached".into(),
        });
    }
    match remark(repo, tree)? {
        Some((word, reason)) if reason.is_empty() => lines.push(word.into()),
        Some((word, reason)) => lines.push(bytes![word, " ", quoting.apply(&reason)]),
        None => {}
    }
    lines.push(Vec::new());
    lines
        .iter()
        .try_for_each(|line| repo.cx.out.write(&bytes![line, quoting.terminator()]))
}
