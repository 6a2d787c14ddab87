//! `git cat-file` and `git hash-object`

use super::ls_tree::describe;
use crate::cli::{Args, Row, wrong_usage};
use crate::object::hash_object;
use crate::paths::Quoting;
use crate::prelude::*;

pub enum Question {
    Kind,
    Size,
    Exists,
    Content,
    Batch {
        has_content: bool,
        format: Option<Vec<u8>>,
    },
}

pub static CAT_FILE: Row<Option<Question>> = Row::new(
    "git cat-file",
    "-t|-s|-e|-p|TYPE OBJECT\n--batch|--batch-check",
    "Show an object",
    &[QUESTIONS],
    cat,
);

const QUESTIONS: OptTable<Option<Question>> = opt_table![
    Opt::flag("-t", "its type", |s| *s = Some(Question::Kind)),
    Opt::flag("-s", "its size", |s| *s = Some(Question::Size)),
    Opt::flag("-e", "tell by the status whether it exists", |s| {
        *s = Some(Question::Exists)
    }),
    Opt::flag("-p", "its content, readably", |s| {
        *s = Some(Question::Content)
    }),
    Opt::optional(
        "--batch",
        "TEMPLATE",
        "show each object that standard input names",
        |s, format| {
            set(
                s,
                Question::Batch {
                    has_content: true,
                    format: format.map(<[u8]>::to_vec),
                },
            )
        },
    ),
    Opt::optional(
        "--batch-check",
        "TEMPLATE",
        "the same without content",
        |s, format| {
            set(
                s,
                Question::Batch {
                    has_content: false,
                    format: format.map(<[u8]>::to_vec),
                },
            )
        },
    ),
    Opt::flag("--buffer", "", |_| {}),
];

fn cat(repo: &Repo, question: Option<Question>, args: Args) -> Result<()> {
    let (out, words) = (&repo.cx.out, args.all());
    let (question, name) = match (question, &words[..]) {
        (
            Some(Question::Batch {
                has_content,
                format,
            }),
            [],
        ) => {
            return batch(
                repo,
                has_content,
                format
                    .as_deref()
                    .unwrap_or(b"%(objectname) %(objecttype) %(objectsize)"),
            );
        }
        (Some(question), [name]) => (question, name),
        (None, [kind, name]) => {
            let kind = ObjectKind::from_bytes(kind)
                .map_err(|_| fatal!("invalid object type \"{}\"", kind.as_bstr()))?;
            return out.write(&repo.store.read(repo.require(name, kind)?)?.data);
        }
        _ => return Err(wrong_usage("cat-file")),
    };
    let invalid = || fatal!("Not a valid object name {}", name.as_bstr());
    match (
        question,
        repo.store.find(repo.resolve(name)?.ok_or_else(invalid)?)?,
    ) {
        (Question::Exists, found) => exit(repo.cx, found.is_none().into()),
        (_, None) => Err(invalid()),
        (Question::Kind, Some(object)) => writeln!(out, "{}", object.kind),
        (Question::Size, Some(object)) => writeln!(out, "{}", object.data.len()),
        (_, Some(object)) if object.kind == ObjectKind::Tree => {
            let quoting = Quoting::of(&repo.config, false)?;
            crate::tree::entries(&object.data).try_for_each(|entry| {
                let (name, version) = entry?;
                out.line(&bytes![
                    describe(version, version.id.to_string()),
                    "\t",
                    quoting.apply(name)
                ])
            })
        }
        (_, Some(object)) => out.write(&object.data),
    }
}

fn batch(repo: &Repo, has_content: bool, template: &[u8]) -> Result<()> {
    let (mut input, out) = (repo.cx.input(b"-")?, &repo.cx.out);
    while let Some(line) = input.line()?.map(<[u8]>::trim_ascii_end) {
        let blank = line
            .find_byteset(" \t")
            .filter(|_| template.contains_str("%(rest)"));
        let (name, rest) = line.split_at(blank.unwrap_or(line.len()));
        let id = repo.resolve(name).optional()?.flatten();
        match id.zip(id.map(|id| repo.store.find(id)).transpose()?.flatten()) {
            Some((id, object)) => {
                out.line(&crate::pretty::fill_fields(template, |field| {
                    Ok(match field {
                        b"objectname" => Some(id.to_string().into()),
                        b"objecttype" => Some(object.kind.as_bytes().into()),
                        b"objectsize" => Some(object.data.len().to_string().into()),
                        b"rest" => Some(rest.trim_ascii_start().into()),
                        _ => None,
                    })
                })?)?;
                if has_content {
                    out.line(&object.data)?;
                }
            }
            None => out.line(&bytes![name, " missing"])?,
        }
    }
    Ok(())
}

#[derive(Default)]
pub struct Hashing {
    writes: bool,
    reads_stdin: bool,
    is_verbatim: bool,
    reads_paths: bool,
    kind: Option<ObjectKind>,
}

pub static HASH_OBJECT: Row<Hashing> = Row::anywhere(
    "git hash-object",
    "[OPTION]... [FILE]...",
    "Compute the id of a file's bytes",
    &[HASHING],
    hash,
);

const HASHING: OptTable<Hashing> = opt_table![
    Opt::flag("-w", "store it too", |s| s.writes = true),
    Opt::flag("--stdin", "read standard input", |s| s.reads_stdin = true),
    Opt::flag("--stdin-paths", "read the files' names from it", |s| {
        s.reads_paths = true
    }),
    Opt::value(
        "-t",
        "TYPE",
        "take it for a tree, a commit or a tag",
        |s, name| {
            set(
                &mut s.kind,
                ObjectKind::from_bytes(name)
                    .map_err(|_| fatal!("invalid object type \"{}\"", name.as_bstr()))?,
            )
        },
    ),
    Opt::flag("--no-filters", "do not convert line endings", |s| {
        s.is_verbatim = true
    }),
];

fn hash(cx: &Context, settings: Hashing, args: Args) -> Result<()> {
    let repo = if settings.writes {
        Some(Repo::discover(cx)?)
    } else {
        Repo::find(cx)?
    };
    let kind = settings.kind.unwrap_or(ObjectKind::Blob);
    let listed = if settings.reads_paths {
        cx.input(b"-")?.read_all()?
    } else {
        Buffer::new()
    };
    for name in settings
        .reads_stdin
        .then(|| b"-".to_vec())
        .into_iter()
        .chain(args.all())
        .chain(listed.lines().map(<[u8]>::to_vec))
    {
        let mut content = cx
            .input(&name)
            .and_then(|mut input| input.read_all())
            .context(|| format!("could not open '{}' for reading", name.as_bstr()))?;
        if let Some(repo) = repo
            .as_ref()
            .filter(|_| kind == ObjectKind::Blob && !settings.is_verbatim && name != b"-")
        {
            let path = repo.resolve_path(&name).optional()?.unwrap_or(name);
            content = repo
                .conversion(&path)?
                .for_repository(repo, content, None)?;
        }
        if kind != ObjectKind::Blob {
            let _while_parsing = Lease::new(16 * content.len())?;
            gix_object::ObjectRef::from_bytes(&content, kind, crate::object::SHA1)
                .map_err(|_| fatal!("corrupt {kind}"))?;
        }
        let id = repo.as_ref().filter(|_| settings.writes).map_or_else(
            || hash_object(kind, &content),
            |repo| repo.store.write(kind, &content),
        )?;
        writeln!(cx.out, "{id}")?;
    }
    Ok(())
}
