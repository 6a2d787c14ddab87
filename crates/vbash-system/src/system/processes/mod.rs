//! Commands that look at the call's processes.

mod columns;
pub(super) mod pgrep;
pub(super) mod ps;

use vbash_kernel::{Pid, ProcessInfo, USER_ID};
use vbash_toolkit::accounts::id_of;
use vbash_toolkit::framework::prelude::*;

/// The program's name, which Linux cuts to 15 bytes.
fn program_name(process: &ProcessInfo) -> &[u8] {
    let name = path::base_name(process.argv.first().map_or(&[][..], |first| first));
    &name[..name.len().min(15)]
}

fn list_items(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.fields_with(|c| c == ',' || c == ' ')
}

/// A condition on a process.
enum Selector {
    Ids(fn(&ProcessInfo) -> Pid, Vec<Pid>),
    Users(Vec<u8>),
    Names(Vec<u8>),
}

impl Selector {
    fn ids(list: &[u8], field: fn(&ProcessInfo) -> Pid) -> Result<Self> {
        Ok(Self::Ids(
            field,
            list_items(list)
                .map(|id| parse_number(id, "invalid process id"))
                .collect::<Result<_>>()?,
        ))
    }

    fn matches(&self, cx: &Context, process: &ProcessInfo) -> Result<bool> {
        match self {
            Self::Ids(field, ids) => tick_bytes(ids.len()).map(|()| ids.contains(&field(process))),
            Self::Names(list) => tick_bytes(list.len())
                .map(|()| list_items(list).any(|it| it == program_name(process))),
            Self::Users(list) => list_items(list).try_fold(false, |matches, user| {
                tick()?;
                let invalid = || Error::new(format_args!("invalid user name: {}", user.as_bstr()));
                Ok(id_of(cx, user).ok_or_else(invalid)? == USER_ID || matches)
            }),
        }
    }
}
