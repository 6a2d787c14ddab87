//! The fields of a reference, such as `%(refname:short)` and `%(*authordate)`.

use crate::object::{Signature, body, header, split_message, subject, tag_target};
use crate::prelude::*;
use crate::pretty::{Trailers, date, file_name};
use crate::refs::{Reference, Target, without_category};

const ROLES: [&str; 4] = ["author", "committer", "tagger", "creator"];
const OTHERS: &str = "refname symref upstream push HEAD worktreepath objectname objecttype objectsize tree parent numparent \
                      object type tag subject body contents trailers raw";

/// The role and the rest of a name such as `authordate`.
fn split_role(kind: &[u8]) -> Option<(&'static str, &[u8])> {
    let found = ROLES
        .into_iter()
        .find_map(|role| Some((role, kind.strip_prefix(role.as_bytes())?)));
    found.filter(|(_, part)| matches!(*part, b"" | b"name" | b"email" | b"date"))
}

pub fn require_known(kind: &[u8]) -> Result<()> {
    let plain = kind.strip_prefix(b"*").unwrap_or(kind);
    if split_role(plain).is_some() || OTHERS.split(' ').any(|known| known.as_bytes() == plain) {
        return Ok(());
    }
    Err(fatal!("unknown field name: {}", kind.as_bstr()))
}

fn bad_form(form: &[u8]) -> Error {
    fatal!("unrecognized argument of a field: {}", form.as_bstr())
}

pub fn value(repo: &Repo, reference: &Reference, name: &[u8]) -> Result<Vec<u8>> {
    let (kind, form) = name.split_once_str(":").unwrap_or((name, b""));
    let full = &reference.name;
    let is_branch = full.starts_with(b"refs/heads/");
    match kind {
        b"refname" if !full.starts_with(b"refs/") => Ok(full.clone()),
        b"HEAD" if !full.starts_with(b"refs/") => Ok(b"*".into()),
        b"refname" => reference_name(repo, full, form),
        b"*refname" => Ok(bytes![reference_name(repo, full, form)?, "^{}"]),
        b"symref" => match repo.refs.read(full)? {
            Some(Target::Symbolic(_)) => reference_name(repo, &repo.refs.follow(full)?.0, form),
            _ => Ok(Vec::new()),
        },
        b"upstream" | b"push" if !is_branch => Ok(Vec::new()),
        b"upstream" => counterpart(repo, reference, repo.upstream(full), form),
        b"push" => counterpart(repo, reference, repo.push_target(full), form),
        b"HEAD" => Ok(if repo.refs.follow(b"HEAD")?.0 == *full {
            "*"
        } else {
            " "
        }
        .into()),
        b"worktreepath" => Ok(repo.work_tree_on(full)?.unwrap_or_default()),
        [b'*', kind @ ..] => {
            let tag = repo.store.read(reference.id)?;
            if tag.kind != ObjectKind::Tag {
                return Ok(Vec::new());
            }
            object_part(repo, tag_target(reference.id, &tag.data)?, kind, form)
        }
        _ => object_part(repo, reference.id, kind, form),
    }
}

fn reference_name(repo: &Repo, full: &[u8], form: &[u8]) -> Result<Vec<u8>> {
    let (side, amount) = match crate::pretty::split_option(form) {
        (b"", None) => return Ok(full.to_vec()),
        (b"short", None) => return repo.refs.shorten(full),
        (side @ (b"strip" | b"lstrip" | b"rstrip"), Some(amount)) => {
            (side, number::<isize>(amount).ok_or_else(|| bad_form(form))?)
        }
        _ => return Err(bad_form(form)),
    };
    let parts: Vec<_> = full.split_str("/").collect();
    // A negative amount tells how many stay.
    let dropped = usize::try_from(amount)
        .unwrap_or(parts.len().saturating_sub(amount.unsigned_abs()))
        .min(parts.len());
    Ok(bstr::join(
        "/",
        if side == b"rstrip" {
            &parts[..parts.len() - dropped]
        } else {
            &parts[dropped..]
        },
    ))
}

/// About the reference that a branch follows, or is pushed to.
fn counterpart(
    repo: &Repo,
    branch: &Reference,
    other: Option<Vec<u8>>,
    form: &[u8],
) -> Result<Vec<u8>> {
    let Some(other) = other else {
        return Ok(Vec::new());
    };
    let has = |word: &str| form.split_str(",").any(|part| part == word.as_bytes());
    if has("remotename") || has("remoteref") {
        let key = bytes![
            "branch.",
            without_category(&branch.name),
            if has("remotename") {
                ".remote"
            } else {
                ".merge"
            }
        ];
        return Ok(repo.config.get(key).unwrap_or_default().to_vec());
    }
    if !has("track") && !has("trackshort") {
        return reference_name(repo, &other, form);
    }
    let mut distance = None;
    if let Some(theirs) = repo.refs.get(&other)? {
        distance = Some((
            repo.commits_between(&[theirs], branch.id)?.len(),
            repo.commits_between(&[branch.id], theirs)?.len(),
        ));
    }
    if has("trackshort") {
        let sign = match distance {
            None => "",
            Some((0, 0)) => "=",
            Some((_, 0)) => ">",
            Some((0, _)) => "<",
            Some(_) => "<>",
        };
        return Ok(sign.into());
    }
    let summary = crate::refs::Standing {
        upstream: other,
        distance,
    }
    .summary();
    Ok(if summary.is_empty() || has("nobracket") {
        summary.into()
    } else {
        bytes!["[", summary, "]"]
    })
}

fn object_part(repo: &Repo, id: Id, kind: &[u8], form: &[u8]) -> Result<Vec<u8>> {
    let shown = |id: Id| match crate::pretty::split_option(form) {
        (b"", None) => Ok(id.to_string()),
        (b"short", digits) => repo.abbreviate(id, digits.map(count).transpose()?),
        _ => Err(bad_form(form)),
    };
    if kind == b"objectname" {
        return Ok(shown(id)?.into());
    }
    let object = repo.store.read(id)?;
    let data = &object.data[..];
    Ok(match (kind, form) {
        (b"objecttype", b"") => object.kind.as_bytes().into(),
        (b"objectsize", b"") | (b"raw", b"size") => data.len().to_string().into(),
        (b"raw", b"") => data.into(),
        (b"objecttype" | b"objectsize" | b"raw", _) => return Err(bad_form(form)),
        _ if matches!(object.kind, ObjectKind::Blob | ObjectKind::Tree) => Vec::new(),
        (b"tree" | b"parent" | b"numparent", _) if object.kind != ObjectKind::Commit => Vec::new(),
        (b"tree", _) => shown(repo.commit(id)?.tree)?.into(),
        (b"parent", _) => bstr::join(
            " ",
            repo.commit(id)?
                .parents
                .iter()
                .map(|&id| shown(id))
                .collect::<Result<Vec<_>>>()?,
        ),
        (b"numparent", _) => repo.commit(id)?.parents.len().to_string().into(),
        (b"object" | b"type" | b"tag", _) => header(data, &kind.to_str_lossy())
            .unwrap_or_default()
            .into(),
        _ => match split_role(kind) {
            Some((role, part)) => person_part(repo, data, role, part, form)?,
            None => message_part(split_message(data).1, kind, form)?,
        },
    })
}

fn person_part(repo: &Repo, data: &[u8], role: &str, part: &[u8], form: &[u8]) -> Result<Vec<u8>> {
    let line = if role == "creator" {
        header(data, "committer").or(header(data, "tagger"))
    } else {
        header(data, role)
    };
    let Some(line) = line else {
        return Ok(Vec::new());
    };
    let who = Signature::parse(line);
    Ok(match (part, form) {
        (b"", b"") => line.into(),
        (b"name", b"") => who.name,
        (b"email", b"") => bytes!["<", who.email, ">"],
        (b"email", b"trim") => who.email,
        (b"email", b"localpart") => who.email.split_str("@").next().unwrap_or_default().into(),
        (b"date", _) => date::format(repo.cx, who.time, form)?,
        _ => return Err(bad_form(form)),
    })
}

fn message_part(message: &[u8], kind: &[u8], form: &[u8]) -> Result<Vec<u8>> {
    let starts = [
        "\n-----BEGIN PGP SIGNATURE-----",
        "\n-----BEGIN SSH SIGNATURE-----",
        "\n-----BEGIN SIGNED MESSAGE-----",
    ];
    let start = starts
        .iter()
        .find_map(|start| message.rfind(start))
        .map_or(message.len(), |newline| newline + 1);
    let (text, signature) = message.split_at(start);
    let trailers = |options: &[u8]| {
        Trailers::parse(options)
            .ok_or_else(|| bad_form(form))?
            .format(text)
    };
    Ok(match (kind, form) {
        (b"subject", b"") | (b"contents", b"subject") => subject(text),
        (b"subject", b"sanitize") => file_name(&subject(text)),
        (b"body", b"") => bytes![body(text), signature],
        (b"contents", b"body") => body(text).into(),
        (b"contents", b"") => message.into(),
        (b"contents", b"size") => message.len().to_string().into(),
        (b"contents", b"signature") => signature.into(),
        (b"trailers", options) => trailers(options)?,
        (b"contents", _) => match form.split_at(form.find_byteset(":=").unwrap_or(form.len())) {
            (b"trailers", options) => trailers(options.get(1..).unwrap_or_default())?,
            (b"lines", [b'=', most @ ..]) => bstr::join("\n    ", text.lines().take(count(most)?)),
            _ => return Err(bad_form(form)),
        },
        _ => return Err(bad_form(form)),
    })
}
