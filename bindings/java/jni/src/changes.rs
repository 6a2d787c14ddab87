//! `Changes`: reviewing what was done to overlays.

use std::path::Path;

use sandbox::{Change, DiffStyle, Handle};

use crate::failure::{Failure, Result};
use crate::fields::{Fields, Reply, field};

pub(crate) fn perform(operation: &str, bash: &Handle, fields: &mut Fields) -> Result<Reply> {
    let with_ignored = operation.strip_suffix("+ignored");
    let changes = bash.changes()?.with_ignored(with_ignored.is_some());
    let operation = with_ignored.unwrap_or(operation);
    let names = fields.rest(Fields::text)?;
    let paths: Vec<&Path> = names.iter().map(Path::new).collect();
    let style = match operation {
        "list" => return Ok(changes.list(&paths)?.iter().flat_map(describe).collect()),
        "discard" => return Ok(changes.discard(&paths).map(|()| Reply::new())?),
        "discard-all" => return Ok(changes.discard_all().map(|()| Reply::new())?),
        "apply" | "apply-all" => {
            let applied = if operation == "apply" {
                changes.apply(&paths)
            } else {
                changes.apply_all()
            }?;
            let written = applied.written.iter().map(|change| (change, ""));
            let refused = applied
                .refused
                .iter()
                .map(|refusal| (&refusal.change, &*refusal.reason));
            let outcomes = written.chain(refused);
            return Ok(outcomes
                .flat_map(|(change, why)| describe(change).into_iter().chain([field(why)]))
                .collect());
        }
        "patch" => DiffStyle::Patch,
        "diff" => DiffStyle::Text,
        "stat" => DiffStyle::Stat,
        _ => return Err(Failure::unknown(operation)),
    };
    let mut text = Vec::new();
    changes.diff(&paths, style, &mut text)?;
    Ok(vec![text])
}

fn describe(change: &Change) -> [Vec<u8>; 4] {
    let kind = format!("{:?}", change.kind()).to_uppercase();
    [
        field(change.path().display()),
        field(kind),
        field(change.is_folder()),
        field(change.is_conflict()),
    ]
}
