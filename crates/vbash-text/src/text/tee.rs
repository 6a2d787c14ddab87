//! `tee`

use vbash_kernel::{Disposition, Signal};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

pub(super) static TEE: Tool<Settings> = Tool::new(
    "tee",
    "[OPTION]... [FILE]...",
    "Copy standard input to files and standard output",
    OPTIONS,
    run,
);

#[derive(Default)]
pub(super) struct Settings {
    append: bool,
    ignore_interrupts: bool,
    on_error: Option<OnError>,
}

#[derive(Clone, Copy, PartialEq)]
struct OnError {
    exits: bool,
    minds_pipes: bool,
}

const MODES: &[(&str, OnError)] = &[
    (
        "warn",
        OnError {
            exits: false,
            minds_pipes: true,
        },
    ),
    (
        "warn-nopipe",
        OnError {
            exits: false,
            minds_pipes: false,
        },
    ),
    (
        "exit",
        OnError {
            exits: true,
            minds_pipes: true,
        },
    ),
    (
        "exit-nopipe",
        OnError {
            exits: true,
            minds_pipes: false,
        },
    ),
];

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-a --append", "append to the files", |s| s.append = true),
    Opt::flag("-i --ignore-interrupts", "ignore SIGINT", |s| {
        s.ignore_interrupts = true
    }),
    Opt::optional_long(
        "-p --output-error",
        "MODE",
        "on a write error: warn, warn-nopipe, exit or exit-nopipe",
        |s, mode| {
            set(
                &mut s.on_error,
                choose("--output-error", mode.unwrap_or(b"warn-nopipe"), MODES)?,
            )
        },
    ),
];

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    for (signal, is_ignored) in [
        (Signal::INT, settings.ignore_interrupts),
        (Signal::PIPE, settings.on_error.is_some()),
    ] {
        if is_ignored {
            cx.set_disposition(signal, Disposition::Ignore);
        }
    }
    let OnError { exits, minds_pipes } = settings.on_error.unwrap_or(MODES[1].1);
    let fail = |error: Error, name: &[u8]| match error {
        Error::Os(Errno::BrokenPipe) if !minds_pipes => Ok(()),
        _ if exits => Err(error.context(quote_if_needed(name))),
        _ => cx.report(error.context(quote_if_needed(name))),
    };
    let mode = if settings.append {
        Open::APPEND
    } else {
        Open::TRUNCATE
    };
    let mut targets = Vec::new();
    for (name, opened) in std::iter::once((&b"standard output"[..], cx.fd(1)))
        .chain(files.iter().map(|name| (&name[..], cx.open(name, mode))))
    {
        match opened {
            Ok(file) => targets.push((name, file)),
            Err(error) => fail(error, name)?,
        }
    }
    let mut input = cx.input(b"-").context(|| "standard input")?;
    while !targets.is_empty()
        && let Some(chunk) = input.chunk().context(|| "read error")?
    {
        for (name, file) in std::mem::take(&mut targets) {
            match file.write_all(chunk) {
                Ok(()) => targets.push((name, file)),
                Err(error) => fail(error, name)?,
            }
        }
    }
    Ok(())
}
