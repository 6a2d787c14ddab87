//! `id`, `groups`, `whoami` and `logname`. Each user has one group, with the same name and number.

use vbash_kernel::USER_ID;
use vbash_toolkit::accounts::{id_of, is_named, name_of};
use vbash_toolkit::framework::expect_operands;
use vbash_toolkit::framework::prelude::*;

pub(super) static ID: Tool<Settings> = Tool::new(
    "id",
    "[OPTION]... [USER]...",
    "Print a user's ids",
    OPTIONS,
    id,
);
pub(super) static GROUPS: Tool<()> = Tool::new(
    "groups",
    "[USER]...",
    "Print a user's groups",
    opt_table![],
    groups,
);
pub(super) static WHOAMI: Tool<()> = Tool::new(
    "whoami",
    "",
    "Print the user's name",
    opt_table![],
    |cx, (), operands| {
        expect_operands(&operands, 0, 0)?;
        cx.out.line(cx.identity().user.as_bytes())
    },
);
pub(super) static LOGNAME: Tool<()> = WHOAMI.alias("logname", "Print the user's login name");

#[derive(Default)]
pub(super) struct Settings {
    /// `-u`, `-g` and `-G`.
    only: [bool; 3],
    shows_names: bool,
    shows_real: bool,
    is_zero: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-u --user", "print only the user", |s| s.only[0] = true),
    Opt::flag("-g --group", "print only the group", |s| s.only[1] = true),
    Opt::flag("-G --groups", "print only the groups", |s| s.only[2] = true),
    Opt::flag("-n --name", "print a name, not a number", |s| {
        s.shows_names = true
    }),
    Opt::flag(
        "-r --real",
        "print the real id, which is also the effective one",
        |s| s.shows_real = true,
    ),
    Opt::flag("-z --zero", "end each entry with NUL", |s| s.is_zero = true),
    Opt::flag("-a", "no effect, as in GNU id", |_| {}),
    Opt::unsupported("-Z --context", "processes have no security context"),
];

fn id(cx: &Context, settings: Settings, users: Operands) -> Result<()> {
    let choices = settings.only.iter().filter(|&&is_chosen| is_chosen).count();
    match choices {
        0 if settings.shows_names || settings.shows_real => {
            Err("cannot print only names or real IDs in default format")
        }
        0 if settings.is_zero => Err("option --zero not permitted in default format"),
        2.. => Err("cannot print \"only\" of more than one choice"),
        _ => Ok(()),
    }
    .map_err(Error::new)?;
    let terminator = match settings.is_zero {
        false => "\n",
        true if settings.only[2] && users.len() > 1 => "\0\0",
        true => "\0",
    };
    each_user(cx, &users, |id| match (choices, name_of(cx, id)) {
        (0, name) => writeln!(
            cx.out,
            "uid={id}({name}) gid={id}({name}) groups={id}({name})"
        ),
        (_, name) if settings.shows_names => write!(cx.out, "{name}{terminator}"),
        _ => write!(cx.out, "{id}{terminator}"),
    })
}

fn groups(cx: &Context, (): (), users: Operands) -> Result<()> {
    each_user(cx, &users, |id| match name_of(cx, id) {
        name if users.is_empty() => writeln!(cx.out, "{name}"),
        name => writeln!(cx.out, "{name} : {name}"),
    })
}

fn each_user(cx: &Context, users: &[Vec<u8>], print: impl Fn(u32) -> Result<()>) -> Result<()> {
    if users.is_empty() {
        return print(USER_ID);
    }
    users
        .iter()
        .try_for_each(|user| match id_of(cx, user).filter(|&id| is_named(id)) {
            Some(id) => print(id),
            None => cx.report(Error::new("no such user").context(quote_value(user))),
        })
}
