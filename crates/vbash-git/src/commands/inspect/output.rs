//! Files that the user names for a command's output.
//!
//! This process may write in the repository's folder, which such a file must not. So a child, which has no
//! such right, opens it.

use crate::prelude::*;

fn without_gits_rights<T>(cx: &Context, action: impl FnOnce(&Process) -> Result<T>) -> Result<T> {
    let mut outcome = Err(Errno::Io.into());
    cx.run_child(|child| {
        outcome = action(child);
        Ok(0)
    })?;
    outcome
}

/// The file `name`, emptied, or standard output if there is none. The caller flushes it.
pub fn create(cx: &Context, name: Option<&[u8]>) -> Result<Output> {
    let Some(name) = name else {
        return Ok(cx.out.clone());
    };
    let file = without_gits_rights(cx, |process| process.open(name, Open::TRUNCATE));
    Ok(Output::new(file.context(|| {
        format!("could not open '{}' for writing", name.as_bstr())
    })?))
}

pub fn create_folder(cx: &Context, name: &[u8]) -> Result<()> {
    without_gits_rights(cx, |process| process.create_dir_all(name, 0o777))
        .context(|| format!("could not create directory '{}'", name.as_bstr()))
}
