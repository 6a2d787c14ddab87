//! `getent`, which knows only the virtual machine.

use vbash_kernel::USER_ID;
use vbash_toolkit::accounts;
use vbash_toolkit::framework::prelude::*;

pub(super) static GETENT: Tool<()> = Tool::new(
    "getent",
    "DATABASE [KEY]...",
    "Print entries of passwd, group or hosts",
    opt_table![],
    run,
)
.usage_hint(|name| format!("Try `{name} --help' or `{name} --usage' for more information."))
.notes(
    "The users and groups are root and the sandbox's user. The hosts are localhost and the sandbox's own name,\n\
     and no other name is looked up. The status is 2 if a key is not found.",
);

struct Entry {
    keys: Vec<String>,
    line: String,
}

fn run(cx: &Context, (): (), operands: Operands) -> Result<()> {
    let Some((database, keys)) = operands.split_first() else {
        return Err(Error::usage("wrong number of arguments"));
    };
    let entries = match &database[..] {
        b"passwd" => [0, USER_ID].map(|id| user(cx, id)),
        b"group" => [0, USER_ID].map(|id| account(cx, id, "")),
        b"hosts" => [
            host("127.0.0.1", "localhost"),
            host("127.0.1.1", &cx.identity().hostname),
        ],
        _ => {
            return Err(Error::new(format_args!(
                "the database {} is not supported: there are passwd, group and hosts",
                quote(database)
            )));
        }
    };
    if keys.is_empty() {
        return entries
            .iter()
            .try_for_each(|entry| cx.out.line(entry.line.as_bytes()));
    }
    for key in keys {
        let has_key = |entry: &&Entry| entry.keys.iter().any(|it| it.as_bytes() == key);
        match entries.iter().find(has_key) {
            Some(entry) => cx.out.line(entry.line.as_bytes())?,
            None => cx.set_status(2),
        }
    }
    Ok(())
}

fn user(cx: &Context, id: u32) -> Entry {
    let home = match id {
        0 => "/root".into(),
        _ => cx.identity().home(),
    };
    account(cx, id, &format!("{id}::{home}:/bin/bash"))
}

fn account(cx: &Context, id: u32, details: &str) -> Entry {
    let name = accounts::name_of(cx, id);
    Entry {
        line: format!("{name}:x:{id}:{details}"),
        keys: vec![name.into(), id.to_string()],
    }
}

fn host(address: &str, name: &str) -> Entry {
    Entry {
        line: format!("{address:15} {name}"),
        keys: vec![address.into(), name.into()],
    }
}
