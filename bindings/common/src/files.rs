//! The files of a sandbox, or those that a custom command sees.

use sandbox::{FileKind, Files};
use serde::Deserialize;
use serde_bytes::ByteBuf;
use serde_json::json;

use crate::Reply;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Operation {
    Read {
        path: ByteBuf,
    },
    /// Creates its parents. A failure leaves the old content.
    Write {
        path: ByteBuf,
        content: ByteBuf,
    },
    CreateDir {
        path: ByteBuf,
        recursive: bool,
    },
    Remove {
        path: ByteBuf,
        recursive: bool,
    },
    /// Gives the sorted names.
    List {
        path: ByteBuf,
    },
    /// Gives `kind`, `size` and `mode`, and does not follow a link.
    Info {
        path: ByteBuf,
    },
}

impl Operation {
    pub(crate) fn perform(self, files: &mut dyn Files) -> sandbox::Result<Reply> {
        match self {
            Self::Read { path } => return Ok(Reply::bytes(files.read(&path)?)),
            Self::List { path } => return Ok(Reply::byte_strings(files.list(&path)?)),
            Self::Info { path } => return describe(files, &path),
            Self::Write { path, content } => files.rewrite(&path, &content)?,
            Self::CreateDir { path, recursive } => files.create_dir(&path, recursive)?,
            Self::Remove { path, recursive } => files.remove(&path, recursive)?,
        }
        Ok(Reply::NOTHING)
    }
}

fn describe(files: &mut dyn Files, path: &[u8]) -> sandbox::Result<Reply> {
    let info = files.info(path)?;
    let kind = match info.kind {
        FileKind::File => "file",
        FileKind::Directory => "directory",
        FileKind::Symlink => "symlink",
        _ => "other",
    };
    let described = json!({"kind": kind, "size": info.size, "mode": info.mode});
    Ok(Reply::json(described))
}
