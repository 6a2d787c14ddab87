//! `git commit`

use crate::cli::{Args, Row};
use crate::commands::inspect::status;
use crate::editor::Editor;
use crate::history::{CHERRY_PICK_HEAD, MERGE_HEAD, MERGE_MSG, SQUASH_MSG};
use crate::identity::{self, Role};
use crate::index::Index;
use crate::message::{self, HasMessage, Message};
use crate::object::Signature;
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::pretty::date;

#[derive(Default)]
pub struct Settings {
    message: Message,
    reused: Option<Vec<u8>>,
    /// `fixup` or `squash`, and the commit that this one corrects.
    corrects: Option<(&'static str, Vec<u8>)>,
    takes_all: bool,
    only_named: bool,
    amends: bool,
    drops_comments: bool,
    keeps_message: bool,
    allows_empty: bool,
    allows_empty_message: bool,
    signs_off: bool,
    resets_author: bool,
    author: Option<Vec<u8>>,
    date: Option<Vec<u8>>,
    is_quiet: bool,
}

option_groups!(Settings: message);

pub static COMMIT: Row<Settings> = Row::new(
    "git commit",
    "[OPTION]... [PATH]...",
    "Record the staged changes",
    &[Settings::MESSAGE_OPTIONS, OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-a --all", "stage every tracked file first", |s| {
        s.takes_all = true
    }),
    Opt::flag("--amend", "replace the last commit", |s| s.amends = true),
    Opt::flag("--no-edit", "keep the message that is at hand", |s| {
        s.keeps_message = true
    }),
    Opt::value(
        "-C --reuse-message",
        "COMMIT",
        "take its message and author",
        |s, name| set(&mut s.reused, name),
    ),
    Opt::value(
        "--fixup",
        "COMMIT",
        "correct it in a rebase with --autosquash",
        |s, name| set(&mut s.corrects, ("fixup", name.to_vec())),
    ),
    Opt::value(
        "--squash",
        "COMMIT",
        "the same, and add to its message",
        |s, name| set(&mut s.corrects, ("squash", name.to_vec())),
    ),
    Opt::value(
        "--author",
        "'NAME <EMAIL>'",
        "name the author",
        |s, author| set(&mut s.author, author),
    ),
    Opt::value("--date", "DATE", "set the author's date", |s, date| {
        set(&mut s.date, date)
    }),
    Opt::flag(
        "--reset-author",
        "become the author of a reused commit",
        |s| s.resets_author = true,
    ),
    Opt::flag("-s --signoff", "add a Signed-off-by line", |s| {
        s.signs_off = true
    }),
    Opt::flag("--allow-empty", "commit even if nothing has changed", |s| {
        s.allows_empty = true
    }),
    Opt::flag("--allow-empty-message", "commit without a message", |s| {
        s.allows_empty_message = true
    }),
    Opt::flag("-q --quiet", "print no summary", |s| s.is_quiet = true),
    Opt::flag("-n --no-verify", "hooks never run", |_| {}),
    Opt::flag("-o --only", "commit nothing but the named paths", |s| {
        s.only_named = true
    }),
    Opt::value(
        "--cleanup",
        "whitespace|strip",
        "with strip, drop comments from the message",
        |s, mode| {
            choose("--cleanup", mode, &[("whitespace", false), ("strip", true)])
                .map(|strips| s.drops_comments = strips)
        },
    ),
    Opt::flag("--no-gpg-sign", "", |_| {}),
    Opt::unsupported("-S --gpg-sign", "signing is not implemented"),
];

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let (paths, (lock, mut index)) = (Pathspec::parse(repo, &args.all())?, repo.lock_index()?);
    let (head, merged, picked) = (
        repo.refs.head()?.id,
        repo.pending(MERGE_HEAD)?,
        repo.pending(CHERRY_PICK_HEAD)?,
    );
    if !(merged.is_empty() && picked.is_empty())
        && (settings.amends || settings.only_named || !paths.is_everything())
    {
        return Err(fatal!(
            "cannot amend, or commit only some paths, during a merge or a cherry-pick."
        ));
    }
    if let Some((_, name)) = &settings.corrects {
        repo.require(name, ObjectKind::Commit)?;
    }
    let amended = settings
        .amends
        .then(|| head.ok_or_else(|| fatal!("You have nothing to amend.")))
        .transpose()?;
    let parents = match amended {
        Some(id) => repo.commit(id)?.parents.clone(),
        None => head.into_iter().chain(merged.iter().copied()).collect(),
    };
    let tree = match settings.only_named && paths.is_everything() {
        false => stage(repo, &mut index, &paths, settings.takes_all)?,
        true if (settings.amends || settings.allows_empty) && !settings.takes_all => {
            repo.head_tree()?
        }
        true => {
            return Err(fatal!(
                "No paths with --include/--only does not make sense."
            ));
        }
    };
    if parents.len() < 2
        && tree == repo.tree_of(parents.first().copied())?
        && !settings.allows_empty
    {
        repo.cx.set_status(1);
        if settings.amends {
            return repo.note("You asked to amend the most recent commit, but doing so would make\nit empty. Pass --allow-empty to do so.");
        }
        if !paths.is_everything() {
            index = repo.index_of(tree)?;
        }
        return status::describe(repo, &index, "Initial commit");
    }

    let reused = settings
        .reused
        .as_ref()
        .map(|name| repo.require(name, ObjectKind::Commit))
        .transpose()?;
    let model = reused
        .or(amended)
        .or(picked.first().copied())
        .map(|id| repo.commit(id))
        .transpose()?;
    let kept_author = model
        .as_ref()
        .filter(|_| !settings.resets_author)
        .map(|commit| commit.author());
    let shows_date = kept_author.is_some() || settings.date.is_some();
    let author = author(repo, &settings, kept_author)?;
    let text = message(
        repo,
        &settings,
        model.as_deref().filter(|_| reused.or(amended).is_some()),
    )?;
    if text.is_empty() && !settings.allows_empty_message {
        repo.cx.set_status(1);
        return repo.note("Aborting commit due to empty commit message.");
    }
    let id = repo.commit_as_user(tree, &parents, Some(author), &text)?;
    let kinds = [
        (settings.amends, " (amend)"),
        (head.is_none(), " (initial)"),
        (!merged.is_empty(), " (merge)"),
        (!picked.is_empty(), " (cherry-pick)"),
    ];
    let kind = kinds
        .iter()
        .find(|(applies, _)| *applies)
        .map_or("", |(_, kind)| kind);
    repo.update_ref(
        b"HEAD",
        head,
        id,
        &bytes![
            "commit",
            kind,
            ": ",
            text.lines().next().unwrap_or_default()
        ],
    )?;
    repo.save_index(lock, &mut index)?;
    let stash = repo.take_merge_autostash()?;
    repo.forget_pending()?;
    if !settings.is_quiet {
        repo.summarize_commit(id, head.is_none(), shows_date)?;
    }
    stash.map_or(Ok(()), |id| repo.apply_autostash(id))
}

/// Gives the tree to commit. Paths that are named are committed as they are now, and nothing else is.
fn stage(repo: &Repo, index: &mut Index, paths: &Pathspec, takes_all: bool) -> Result<Id> {
    if paths.is_everything() {
        if takes_all {
            repo.stage_tracked(index, paths)?;
        }
        return repo
            .require_no_conflicts(index, "Committing")
            .and_then(|()| repo.draft_index(index));
    } else if takes_all {
        return Err(fatal!("paths with -a does not make sense"));
    }
    let mut partial = repo.index_like(index, repo.head_tree()?)?;
    repo.require_known(
        paths,
        index.iter().chain(partial.iter()).map(|(path, _)| path),
    )?;
    for (path, entry) in partial.select(paths)?.iter() {
        if index.get(path).is_none() {
            index.insert(path, entry.clone())?;
        }
    }
    repo.stage_tracked(index, paths)?;
    repo.reset_entries(&mut partial, index, paths)?;
    repo.draft_index(&partial)
}

fn author(repo: &Repo, settings: &Settings, kept: Option<Signature>) -> Result<Signature> {
    let mut author = match (kept, &settings.author) {
        (Some(kept), _) => kept,
        (None, Some(_)) => repo.guessed_identity(Role::Author)?,
        (None, None) => repo.identity(Role::Author)?,
    };
    if let Some(text) = &settings.author {
        let Signature { name, email, .. } = Signature::parse(text);
        (author.name, author.email) = (identity::tidy(&name), identity::tidy(&email));
        if author.name.is_empty() || !text.contains(&b'>') {
            return Err(fatal!(
                "--author '{}' is not 'Name <email>'",
                text.as_bstr()
            ));
        }
    }
    if let Some(text) = &settings.date {
        author.time = date::parse(repo.cx, text)?;
    }
    Ok(author)
}

fn message(repo: &Repo, settings: &Settings, model: Option<&Commit>) -> Result<Buffer> {
    let given = settings.message.read(repo.cx)?;
    let is_final = given.is_some()
        || settings.keeps_message
        || settings.reused.is_some()
        || matches!(settings.corrects, Some(("fixup", _)));
    let text = match (&settings.corrects, given) {
        (Some((kind, name)), given) => {
            let title = repo
                .commit(repo.require(name, ObjectKind::Commit)?)?
                .subject();
            Buffer::adopt(bytes![
                kind,
                "! ",
                title,
                "\n\n",
                *given.unwrap_or_default()
            ])?
        }
        (None, Some(given)) => given,
        (None, None) => prepared_message(repo, model)?,
    };
    let mut text = if is_final {
        message::tidy(&text, settings.drops_comments)?
    } else if Editor::for_messages(repo).is_some() {
        repo.edited_message(&text)?
    } else {
        return Err(error!(
            "there is no editor here; give the message with -m or -F, or keep it with --no-edit"
        ));
    };
    if settings.signs_off {
        message::sign_off(&mut text, &repo.identity(Role::Committer)?)?;
    }
    Ok(text)
}

fn prepared_message(repo: &Repo, model: Option<&Commit>) -> Result<Buffer> {
    if let Some(commit) = model {
        return Buffer::adopt(commit.message().into());
    }
    let mut text = Buffer::new();
    for name in [SQUASH_MSG, MERGE_MSG] {
        let part = repo.cx.read_file(&repo.git_path(name)).or_absent()?;
        text.extend_from_slice(&part.unwrap_or_default())?;
    }
    Ok(text)
}
