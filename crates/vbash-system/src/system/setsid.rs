//! `setsid`

use vbash_toolkit::framework::prelude::*;

use super::launch;

#[derive(Default)]
pub(super) struct Settings {
    forks: bool,
    waits: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-f --fork", "run it in a new process", |s| s.forks = true),
    Opt::flag("-w --wait", "wait for that, and give its status", |s| {
        s.waits = true
    }),
    Opt::unsupported("-c --ctty", "there is no terminal to control"),
];

pub(super) static SETSID: Tool<Settings> = Tool::new(
    "setsid",
    "[OPTION]... COMMAND [ARG]...",
    "Run a command in a new session",
    OPTIONS,
    setsid,
)
.options_first()
.notes("A limit or a cancellation of its call still ends the command.");

fn setsid(cx: &Context, settings: Settings, argv: Operands) -> Result<()> {
    if argv.is_empty() {
        return Err(Error::usage("no command specified"));
    }
    // The leader of a group cannot start a session.
    let is_leader = cx.group() == cx.pid();
    if !settings.forks && !is_leader {
        cx.set_status(run_in_new_session(cx, argv)?);
        return Ok(());
    }

    let child = cx.spawn(move |process| {
        let cx = Context::new(process, "setsid", 1);
        let started = run_in_new_session(process, argv).map(|status| cx.set_status(status));
        cx.finish(started, 1, 1)
    })?;
    if settings.waits {
        cx.set_status(cx.wait(&child)?.code());
    }
    Ok(())
}

fn run_in_new_session(process: &Process, argv: Operands) -> Result<u8> {
    process.start_session();
    launch::exec(process, argv, |name| {
        format!("failed to execute {}", String::from_utf8_lossy(name))
    })
}
