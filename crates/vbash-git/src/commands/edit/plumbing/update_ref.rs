//! `git update-ref`

use crate::cli::{Args, Row, wrong_usage};
use crate::object::NULL_ID;
use crate::prelude::*;
use crate::refs::{RefChange, Transaction};

#[derive(Default)]
pub struct Settings {
    reason: Option<Vec<u8>>,
    deletes: bool,
    keeps_symbolic: bool,
    reads_input: bool,
    ends_with_nul: bool,
    creates_log: bool,
}

pub static UPDATE_REF: Row<Settings> = Row::new(
    "git update-ref",
    "[OPTION]... REF NEW [OLD]\n[OPTION]... -d REF [OLD]\n[OPTION]... --stdin",
    "Move, create or delete references",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value("-m", "REASON", "put this in the log", |s, text| {
        set(&mut s.reason, text)
    }),
    Opt::flag("-d", "delete it", |s| s.deletes = true),
    Opt::flag("--no-deref", "change a symbolic reference itself", |s| {
        s.keeps_symbolic = true
    }),
    Opt::flag("--stdin", "read changes, and make all or none", |s| {
        s.reads_input = true
    }),
    Opt::flag("-z", "their fields end with NUL", |s| {
        s.ends_with_nul = true
    }),
    Opt::flag("--create-reflog", "start a log for it", |s| {
        s.creates_log = true
    }),
];

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let words = args.all();
    let (name, new, old) = match &words[..] {
        [] if settings.reads_input && !settings.deletes => return follow_input(repo, &settings),
        _ if settings.reads_input || settings.ends_with_nul => {
            return Err(wrong_usage("update-ref"));
        }
        [name, old @ ..] if settings.deletes && old.len() < 2 => (name, NULL_ID, old.first()),
        [name, new, old @ ..] if !settings.deletes && old.len() < 2 && !new.is_empty() => {
            (name, value(repo, new)?, old.first())
        }
        _ => return Err(wrong_usage("update-ref")),
    };
    let old = old.map(|old| value(repo, old)).transpose()?;
    let change = RefChange {
        name: name.clone(),
        new: Some(new),
        old: old.filter(|old| !(settings.deletes && old.is_null())),
        follows: !settings.keeps_symbolic,
    };
    let outcome =
        Transaction::prepare(repo, &[change]).and_then(|prepared| commit(prepared, &settings));
    match outcome {
        Err(error) if settings.deletes => Err(error.with_status(1)),
        outcome => outcome,
    }
}

fn commit(transaction: Transaction, settings: &Settings) -> Result<()> {
    transaction.commit(
        settings.reason.as_deref().unwrap_or_default(),
        settings.creates_log,
    )
}

/// Zeros, or nothing, stand for a reference that does not exist.
fn value(repo: &Repo, name: &[u8]) -> Result<Id> {
    match Id::from_hex(name) {
        Ok(id) => Ok(id),
        _ if name.is_empty() => Ok(NULL_ID),
        _ => repo
            .resolve(name)?
            .ok_or_else(|| fatal!("{}: not a valid SHA1", name.as_bstr())),
    }
}

fn follow_input(repo: &Repo, settings: &Settings) -> Result<()> {
    let input = repo.cx.input(b"-")?.read_all()?;
    let terminator = if settings.ends_with_nul { "\0" } else { "\n" };
    let mut records = input
        .strip_suffix(terminator.as_bytes())
        .unwrap_or(&input)
        .split_str(terminator);
    let mut changes = Buffer::new();
    let mut prepared = None;
    let mut is_started = false;
    let mut follows = !settings.keeps_symbolic;
    while let Some(record) = records.next().filter(|_| !input.is_empty()) {
        tick()?;
        let (verb, rest) = record.split_once_str(" ").unwrap_or((record, b""));
        let value_count = match verb {
            b"commit" | b"abort" => 0,
            _ if prepared.is_some() => {
                return Err(fatal!("prepared transactions can only be closed"));
            }
            b"option" if rest == b"no-deref" => {
                follows = false;
                continue;
            }
            b"start" | b"prepare" => 0,
            b"create" | b"delete" | b"verify" => 1,
            b"update" => 2,
            _ => return Err(fatal!("unknown command: {}", record.as_bstr())),
        };
        if value_count > 0 {
            let fields: Vec<Vec<u8>> = match settings.ends_with_nul {
                true => [rest]
                    .into_iter()
                    .chain(records.by_ref().take(value_count))
                    .map(<[u8]>::to_vec)
                    .collect(),
                false => rest.split_str(" ").map(unquoted).collect::<Result<_>>()?,
            };
            let change = read_change(repo, settings, verb, &fields, follows)?;
            changes.push_owning(record.len(), change)?;
            follows = !settings.keeps_symbolic;
            continue;
        }
        if matches!(verb, b"prepare" | b"commit") && prepared.is_none() {
            prepared = Some(Transaction::prepare(repo, &changes)?);
        }
        is_started = matches!(verb, b"start" | b"prepare");
        if !is_started {
            changes.clear();
            if let Some(transaction) = prepared.take().filter(|_| verb == b"commit") {
                commit(transaction, settings)?;
            }
        }
        repo.cx.out.line(&bytes![verb, ": ok"])?;
    }
    // A transaction that was started and not committed is given up.
    if is_started {
        return Ok(());
    }
    commit(Transaction::prepare(repo, &changes)?, settings)
}

fn unquoted(field: &[u8]) -> Result<Vec<u8>> {
    let undone = gix_quote::ansi_c::undo(field.as_bstr());
    Ok(undone
        .map_err(|_| fatal!("badly quoted argument: {}", field.as_bstr()))?
        .0
        .to_vec())
}

fn read_change(
    repo: &Repo,
    settings: &Settings,
    verb: &[u8],
    fields: &[Vec<u8>],
    follows: bool,
) -> Result<RefChange> {
    // Between NULs, an empty field is one that is left out.
    let optional = |field: Option<&Vec<u8>>| match field {
        Some(field) if !(settings.ends_with_nul && field.is_empty()) => {
            value(repo, field).map(Some)
        }
        _ => Ok(None),
    };
    let wrong = |problem| fatal!("{} {}: {problem}", verb.as_bstr(), fields[0].as_bstr());
    let (new, old) = match (verb, &fields[1..]) {
        (b"update", [new, old @ ..]) if old.len() < 2 => {
            (Some(value(repo, new)?), optional(old.first())?)
        }
        (b"create", [new]) => match value(repo, new)? {
            NULL_ID => return Err(wrong("zero <newvalue>")),
            new => (Some(new), Some(NULL_ID)),
        },
        (b"delete", old @ ([] | [_])) => match optional(old.first())? {
            Some(NULL_ID) => return Err(wrong("zero <oldvalue>")),
            old => (Some(NULL_ID), old),
        },
        (b"verify", old @ ([] | [_])) => (None, optional(old.first())?.or(Some(NULL_ID))),
        _ => return Err(wrong("wrong number of values")),
    };
    let name = fields[0].clone();
    Ok(RefChange {
        name,
        new,
        old,
        follows,
    })
}
