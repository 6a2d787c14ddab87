//! `flock`

use std::time::{Duration, Instant};

use vbash_kernel::Fd;
use vbash_toolkit::clock::parse_duration;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;
use vbash_toolkit::locks::{Owner, POLL, Request, try_lock};

pub(super) static FLOCK: Tool<Settings> = Tool::new(
    "flock",
    "[OPTION]... FILE COMMAND [ARG]... | FILE -c SCRIPT | DESCRIPTOR",
    "Lock a file against the other processes of this call",
    OPTIONS,
    run,
)
.options_first()
.usage_status(USAGE)
.notes("Other sandboxes and the host's processes do not see these locks, even in a shared mount.");

const USAGE: u8 = 64;
const BAD_DESCRIPTOR: u8 = 65;
const CANNOT_OPEN: u8 = 66;
const CANNOT_RUN: u8 = 69;

#[derive(Default)]
pub(super) struct Settings {
    request: Request,
    patience: Option<Duration>,
    conflict_status: Option<u8>,
    closes: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-x -e --exclusive",
        "take an exclusive lock (the default)",
        |s| s.request = Request::Exclusive,
    ),
    Opt::flag("-s --shared", "take a shared lock", |s| {
        s.request = Request::Shared
    }),
    Opt::flag("-u --unlock", "give a lock up", |s| {
        s.request = Request::Unlock
    }),
    Opt::flag("-n --nonblock --nb", "fail, and do not wait", |s| {
        s.patience = Some(Duration::ZERO)
    }),
    Opt::value(
        "-w --timeout --wait",
        "SECONDS",
        "wait this long",
        |s, time| set(&mut s.patience, parse_duration(time)?),
    ),
    Opt::value(
        "-E --conflict-exit-code",
        "STATUS",
        "give this, not 1, if the lock is taken",
        |s, status| {
            set(
                &mut s.conflict_status,
                parse_number::<u8>(status, "invalid exit code")?,
            )
        },
    ),
    Opt::flag(
        "-o --close",
        "do not pass the file on to the command",
        |s| s.closes = true,
    ),
    Opt::flag(
        "-F --no-fork",
        "run the command in this process, as always",
        |_| {},
    ),
    Opt::unsupported("--verbose", "it is not implemented"),
];

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    let (name, command) = operands
        .split_first()
        .ok_or_else(|| Error::usage("not enough arguments"))?;
    let argv = match command {
        [] => {
            let fd: Fd = parse_number(name, "bad file descriptor")
                .map_err(|error| error.with_status(USAGE))?;
            let file = cx
                .fd(fd)
                .map_err(|error| error.context(fd).with_status(BAD_DESCRIPTOR))?;
            return acquire(cx, &settings, &file).map(drop);
        }
        [option, script @ ..] if option == b"-c" || option == b"--command" => match script {
            [script] => vec![
                cx.var("SHELL").unwrap_or(b"/bin/sh".into()),
                b"-c".to_vec(),
                script.clone(),
            ],
            _ => {
                return Err(
                    Error::new("-c requires exactly one command argument").with_status(USAGE)
                );
            }
        },
        _ => command.to_vec(),
    };
    let opened = cx
        .open(name, Open::READ)
        .or_else(|_| cx.open(name, Open::READ_WRITE));
    let failure = |error: Error, problem: &str, name: &[u8], status| {
        error
            .context(format_args!("{problem} {}", name.as_bstr()))
            .with_status(status)
    };
    let file =
        opened.map_err(|error| failure(error, "cannot open lock file", name, CANNOT_OPEN))?;
    if acquire(cx, &settings, &file)? {
        if !settings.closes {
            cx.set_fd(cx.free_fd(3)?, file.clone())?;
        }
        cx.set_status(
            cx.exec(argv)
                .map_err(|error| failure(error, "failed to execute", &command[0], CANNOT_RUN))?,
        );
    }
    Ok(())
}

fn acquire(cx: &Context, settings: &Settings, file: &File) -> Result<bool> {
    let deadline = settings
        .patience
        .and_then(|patience| Instant::now().checked_add(patience));
    while !try_lock(cx, file, Owner::Opening, settings.request)? {
        if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            cx.set_status(settings.conflict_status.unwrap_or(1));
            return Ok(false);
        }
        cx.pause(Some(Instant::now() + POLL))?;
    }
    Ok(true)
}
