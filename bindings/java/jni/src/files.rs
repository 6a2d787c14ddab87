//! `SandboxFiles`, for a sandbox or for a custom command.

use sandbox::Files;

use crate::failure::{Failure, Result};
use crate::fields::{Fields, Reply};

pub(crate) fn perform(
    operation: &str,
    files: &mut dyn Files,
    fields: &mut Fields,
) -> Result<Reply> {
    let path = fields.bytes()?;
    match operation {
        "read" => return Ok(vec![files.read(&path)?]),
        "list" => return Ok(files.list(&path)?),
        "write" => files.write(&path, &fields.bytes()?)?,
        "mkdir" => files.create_dir(&path, fields.parse()?)?,
        "remove" => files.remove(&path, fields.parse()?)?,
        _ => return Err(Failure::unknown(operation)),
    }
    Ok(Reply::new())
}
