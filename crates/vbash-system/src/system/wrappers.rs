//! `nice`, `nohup` and `stdbuf`

use std::cell::RefCell;
use std::collections::HashMap;

use vbash_kernel::{Disposition, Pid, ProcessInfo, Signal};
use vbash_toolkit::framework::expect_operands;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::launch::{self, OWN_FAILURE};

pub(super) static NICE: Tool<Option<i64>> = Tool::new(
    "nice",
    "[-n N] [COMMAND [ARG]...]",
    "Run a command with a higher niceness, or print it",
    opt_table![Opt::value(
        "-n --adjustment",
        "N",
        "add this, not 10",
        |adjustment, text| {
            let invalid = |_| Error::new(format_args!("invalid adjustment {}", quote_value(text)));
            set(adjustment, parse_number::<i64>(text, "").map_err(invalid)?)
        },
    )],
    nice,
)
.options_first()
.rewrite(|args| {
    if let Some(first) = args.first_mut().filter(|it| {
        matches!(
            it[..],
            [b'-', b'0'..=b'9', ..] | [b'-', b'-' | b'+', b'0'..=b'9', ..]
        )
    }) {
        first.insert(1, b'n');
    }
    Ok(())
})
.failure_status(OWN_FAILURE)
.notes("All processes still get equal turns.");

/// What each running `nice` has set. Its descendants inherit that.
#[derive(Default)]
struct Niceness(RefCell<HashMap<Pid, i64>>);

pub(super) fn niceness(cx: &Context, processes: &[ProcessInfo], pid: Pid) -> i64 {
    let table = cx.shared_with_jobs::<Niceness>();
    let table = table.0.borrow();
    let parent = |&pid: &Pid| {
        processes
            .iter()
            .find(|it| it.pid == pid && !table.is_empty())
            .map(|it| it.parent)
    };
    std::iter::successors(Some(pid), parent)
        .take(processes.len())
        .find_map(|pid| table.get(&pid).copied())
        .unwrap_or(0)
}

fn nice(cx: &Context, adjustment: Option<i64>, argv: Operands) -> Result<()> {
    let current = niceness(cx, &cx.processes(), cx.pid());
    match (adjustment, &argv[..]) {
        (None, []) => return writeln!(cx.out, "{current}"),
        (Some(_), []) => return Err(Error::usage("a command must be given with an adjustment")),
        (Some(..0), _) => cx.warn("cannot set niceness: Permission denied")?,
        _ => {}
    }
    let table = cx.shared_with_jobs::<Niceness>();
    table.0.borrow_mut().insert(
        cx.pid(),
        (current + adjustment.unwrap_or(10).clamp(0, 19)).min(19),
    );
    let status = launch::exec(cx, argv, quote_value);
    table.0.borrow_mut().remove(&cx.pid());
    status.map(|status| cx.set_status(status))
}

pub(super) static NOHUP: Tool<()> = Tool::new(
    "nohup",
    "COMMAND [ARG]...",
    "Run a command that ignores SIGHUP",
    opt_table![],
    nohup,
)
.options_first()
.failure_status(OWN_FAILURE)
.notes("The command does not outlive the call.");

fn nohup(cx: &Context, (): (), argv: Operands) -> Result<()> {
    expect_operands(&argv, 1, usize::MAX)?;
    let [input, output, errors] =
        [0, 1, 2].map(|fd| cx.fd(fd).is_ok_and(|file| file.is_terminal()));
    let ignoring = if input { "ignoring input and " } else { "" };
    if output {
        let log = cx
            .open(b"nohup.out", Open::APPEND.mode(0o600))
            .context(|| "failed to open 'nohup.out'")?;
        cx.warn(format_args!("{ignoring}appending output to 'nohup.out'"))?;
        cx.set_fd(1, log)?;
    } else if errors {
        cx.warn(format_args!("{ignoring}redirecting stderr to stdout"))?;
    } else if input {
        cx.warn("ignoring input")?;
    }
    if input {
        cx.set_fd(0, File::null())?;
    }
    if errors {
        cx.set_fd(2, cx.fd(1).ok())?;
    }
    cx.set_disposition(Signal::HUP, Disposition::Ignore);
    launch::exec(cx, argv, |name| {
        format!("failed to run command {}", quote(name))
    })
    .map(|status| cx.set_status(status))
}

pub(super) static STDBUF: Tool<bool> = Tool::new(
    "stdbuf",
    "OPTION... COMMAND [ARG]...",
    "Run a command, which already writes its output before it waits for input",
    opt_table![
        Opt::value(
            "-i --input",
            "MODE",
            "0 or a size",
            |has_mode, mode| match mode {
                b"L" => Err(Error::usage("line buffering stdin is meaningless")),
                _ => check_mode(has_mode, mode),
            },
        ),
        Opt::value("-o --output", "MODE", "0, L or a size", check_mode),
        Opt::value("-e --error", "MODE", "0, L or a size", check_mode),
    ],
    stdbuf,
)
.options_first()
.failure_status(OWN_FAILURE)
.notes("The modes are checked, and change no buffer.");

fn check_mode(has_mode: &mut bool, mode: &[u8]) -> Result<()> {
    *has_mode = true;
    let invalid = |_| Error::new(format_args!("invalid mode {}", quote_value(mode)));
    if mode == b"L" {
        Ok(())
    } else {
        parse_size(mode, "").map(drop).map_err(invalid)
    }
}

fn stdbuf(cx: &Context, has_mode: bool, argv: Operands) -> Result<()> {
    expect_operands(&argv, 1, usize::MAX)?;
    if !has_mode {
        return Err(Error::usage("you must specify a buffering mode option"));
    }
    launch::exec(cx, argv, launch::failed_to_run).map(|status| cx.set_status(status))
}
