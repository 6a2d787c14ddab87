//! `git tag`

use crate::cli::{Args, Row, wrong_usage};
use crate::identity::Role;
use crate::message::{self, HasMessage, Message};
use crate::object::split_message;
use crate::prelude::*;
use crate::pretty::padded;
use crate::refs::listing::{HasListing, Listing};
use crate::refs::{self, without_category};

#[derive(Default)]
pub struct Settings {
    listing: Listing,
    message: Message,
    lists: bool,
    lines: Option<usize>,
    deletes: bool,
    is_annotated: bool,
    is_forced: bool,
}

option_groups!(Settings: listing, message);

pub static TAG: Row<Settings> = Row::new(
    "git tag",
    "[OPTION]... NAME [OBJECT]\n-d NAME...\n[-l] [OPTION]... [PATTERN]...",
    "List, create and delete tags",
    &[
        OPTIONS,
        Settings::MESSAGE_OPTIONS,
        Settings::LISTING_OPTIONS,
    ],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-l --list", "list those that match", |s| s.lists = true),
    Opt::optional(
        "-n",
        "NUM",
        "list them with NUM lines of their message",
        |s, lines| set(&mut s.lines, lines.map_or(Ok(1), count)?),
    ),
    Opt::flag("-d --delete", "delete them", |s| s.deletes = true),
    Opt::flag("-a --annotate", "make a tag object, with a message", |s| {
        s.is_annotated = true
    }),
    Opt::flag("-f --force", "replace a tag", |s| s.is_forced = true),
    Opt::unsupported(
        "-s --sign -u --local-user -v --verify",
        "signing is not implemented",
    ),
];

fn run(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    settings.listing.default_to_order(repo, "tag.sort");
    let words = args.all();
    match &words[..] {
        names if settings.deletes => names.iter().try_for_each(|name| delete(repo, name)),
        patterns
            if patterns.is_empty()
                || settings.lists
                || settings.lines.is_some()
                || settings.listing.has_tests() =>
        {
            list(repo, &settings, patterns)
        }
        [name] => create(repo, &settings, name, b"HEAD"),
        [name, target] => create(repo, &settings, name, target),
        _ => Err(wrong_usage("tag")),
    }
}

fn list(repo: &Repo, settings: &Settings, patterns: &[Vec<u8>]) -> Result<()> {
    for tag in settings
        .listing
        .list(repo, &["refs/tags/"], |name| {
            settings.listing.matches(patterns, without_category(name))
        })?
        .iter()
    {
        match (&settings.listing.format, settings.lines) {
            (Some(template), _) => settings.listing.print(repo, tag, template)?,
            (None, Some(count @ 1..)) => {
                let object = repo.store.read(tag.id)?;
                let lines = bstr::join("\n    ", split_message(&object.data).1.lines().take(count));
                repo.cx
                    .out
                    .line(&bytes![padded(without_category(&tag.name), 15), " ", lines])?
            }
            _ => repo.cx.out.line(without_category(&tag.name))?,
        }
    }
    Ok(())
}

fn delete(repo: &Repo, name: &[u8]) -> Result<()> {
    let full = bytes!["refs/tags/", name];
    let Some(id) = repo.refs.get(&full)? else {
        repo.cx.set_status(1);
        return repo.note(bytes!["error: tag '", name, "' not found."]);
    };
    repo.refs.delete(&full)?;
    repo.cx.out.line(&bytes![
        "Deleted tag '",
        name,
        "' (was ",
        repo.short(id)?,
        ")"
    ])
}

fn create(repo: &Repo, settings: &Settings, name: &[u8], target: &[u8]) -> Result<()> {
    let full = bytes!["refs/tags/", name];
    let mut id = repo
        .resolve(target)?
        .ok_or_else(|| fatal!("Failed to resolve '{}' as a valid ref.", target.as_bstr()))?;
    if name.starts_with(b"-") || !refs::is_valid(&full) {
        return Err(fatal!("'{}' is not a valid tag name.", name.as_bstr()));
    }
    let (old, kind) = (repo.refs.get(&full)?, repo.store.read(id)?.kind);
    if old.is_some() && !settings.is_forced {
        return Err(fatal!("tag '{}' already exists", name.as_bstr()));
    }
    match settings.message.read(repo.cx)? {
        Some(text) => {
            let (tagger, text) = (
                repo.identity(Role::Committer)?.encode(),
                message::tidy(&text, true)?,
            );
            id = repo.store.write(
                ObjectKind::Tag,
                &bytes![
                    format!("object {id}\ntype {kind}\ntag "),
                    name,
                    "\ntagger ",
                    tagger,
                    "\n\n",
                    text
                ],
            )?;
        }
        None if settings.is_annotated => {
            return Err(fatal!(
                "there is no editor here; give the message with -m or -F"
            ));
        }
        None => {}
    }
    repo.update_ref(&full, old, id, b"")?;
    old.filter(|&old| old != id).map_or(Ok(()), |old| {
        repo.cx.out.line(&bytes![
            "Updated tag '",
            name,
            "' (was ",
            repo.short(old)?,
            ")"
        ])
    })
}
