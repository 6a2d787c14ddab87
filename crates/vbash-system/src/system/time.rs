//! `time`, the program. The shell has a keyword of the same name.

use vbash_kernel::Status;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::launch::{self, OWN_FAILURE};

pub(super) static TIME: Tool<Settings> =
    Tool::new("time", "[OPTION]... COMMAND [ARG]...", "Run a command, and tell how long it took", OPTIONS, run)
        .options_first()
        .failure_status(OWN_FAILURE)
        .notes("FORMAT has %e and %E (elapsed), %x (status) and %C (command). The rest is not measured, and is 0.");

const USUAL: &str = "%Uuser %Ssystem %Eelapsed %PCPU (%Xavgtext+%Davgdata %Mmaxresident)k\n%Iinputs+%Ooutputs (%Fmajor+%Rminor)pagefaults %Wswaps";
const PORTABLE: &str = "real %e\nuser %U\nsys %S";

#[derive(Default)]
pub(super) struct Settings {
    format: Option<Vec<u8>>,
    output: Option<Vec<u8>>,
    appends: bool,
    is_quiet: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "-f --format",
        "FORMAT",
        "report in this form",
        |s, format| set(&mut s.format, format),
    ),
    Opt::flag("-p --portability", "report as POSIX does", |s| {
        (s.format, s.is_quiet) = (Some(PORTABLE.into()), true)
    }),
    Opt::value("-o --output", "FILE", "report to this file", |s, file| {
        set(&mut s.output, file)
    }),
    Opt::flag("-a --append", "with -o, add to the file", |s| {
        s.appends = true
    }),
    Opt::flag("-q --quiet", "do not mention a failure", |s| {
        s.is_quiet = true
    }),
    Opt::unsupported("-v --verbose", "only elapsed time is measured"),
];

fn run(cx: &Context, settings: Settings, argv: Operands) -> Result<()> {
    if argv.is_empty() {
        return Err(Error::usage("missing program to run"));
    }
    let mode = if settings.appends {
        Open::APPEND
    } else {
        Open::TRUNCATE
    };
    let open = |name: &Vec<u8>| cx.open(name, mode).context(|| quote_if_needed(name));
    let report = Output::new(settings.output.as_ref().map_or_else(|| cx.fd(2), open)?);
    let (command, start) = (argv.join(&b' '), cx.now());
    let outcome = cx.run_child(|child| {
        launch::exec(child, argv, |name| format!("cannot run {}", name.as_bstr()))
    });
    let centiseconds = cx.now().duration_since(start).unsigned_abs().as_millis() / 10;
    let status = cx.attempt(outcome)?.unwrap_or(Status::Exited(cx.status()));
    cx.set_status(status.code());
    match status {
        Status::Exited(0) => {}
        _ if settings.is_quiet => {}
        Status::Exited(code) => writeln!(report, "Command exited with non-zero status {code}")?,
        Status::Killed(signal) => {
            writeln!(report, "Command terminated by signal {}", signal.number())?
        }
    }
    let format = settings
        .format
        .or_else(|| cx.var("TIME"))
        .unwrap_or_else(|| USUAL.into());
    describe(&report, &format, &command, centiseconds, status.code())?;
    report.flush()
}

fn describe(
    out: &Output,
    mut format: &[u8],
    command: &[u8],
    centiseconds: u128,
    status: u8,
) -> Result<()> {
    let (seconds, fraction) = (centiseconds / 100, centiseconds % 100);
    while let Some(&byte) = format.split_off_first() {
        let letter = if matches!(byte, b'%' | b'\\') {
            format.split_off_first().copied()
        } else {
            None
        };
        match (byte, letter) {
            (b'%', Some(b'C')) => out.write(command),
            (b'%', Some(b'e')) => write!(out, "{seconds}.{fraction:02}"),
            (b'%', Some(b'E')) if seconds < 3600 => {
                write!(out, "{}:{:02}.{fraction:02}", seconds / 60, seconds % 60)
            }
            (b'%', Some(b'E')) => write!(
                out,
                "{}:{:02}:{:02}",
                seconds / 3600,
                seconds / 60 % 60,
                seconds % 60
            ),
            (b'%', Some(b'x')) => write!(out, "{status}"),
            (b'%', Some(b'Z')) => out.write(b"4096"),
            (b'%', Some(b'U' | b'S')) => out.write(b"0.00"),
            (b'%', Some(b'P')) => out.write(b"0%"),
            (b'%', Some(letter)) if b"DFIKMORWXckprstw".contains(&letter) => out.byte(b'0'),
            (b'\\', Some(b'n')) => out.byte(b'\n'),
            (b'\\', Some(b't')) => out.byte(b'\t'),
            (_, Some(letter)) if letter != byte => out.write(&[b'?', letter]),
            _ => out.byte(byte),
        }?;
    }
    out.byte(b'\n')
}
