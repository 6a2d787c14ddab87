//! `pgrep` and `pkill`

use vbash_kernel::{ProcessInfo, Signal};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::{push, set};
use vbash_toolkit::regex::{Extent, Options, Regex, Syntax};

use super::{Selector, program_name};

pub(crate) static PGREP: Tool<Settings> = Tool::new(
    "pgrep",
    "[OPTION]... [PATTERN]",
    "Find processes by name",
    opt_table![
        Row::flag("-l --list-name", "print the name too", |s| {
            s.shows_name = true
        }),
        Opt::flag("-a --list-full", "print the command line too", |s| {
            s.shows_command = true
        }),
        Opt::flag("-v --inverse", "select those that do not match", |s| {
            s.inverts = true
        }),
        Opt::value(
            "-d --delimiter",
            "TEXT",
            "put this between them",
            |s, text| set(&mut s.delimiter, text),
        ),
        COUNT,
        FULL,
        EXACT,
        IGNORE_CASE,
        NEWEST,
        OLDEST,
        PARENT,
        GROUP,
        USER,
        PID_FILE,
    ],
    pgrep,
)
.failure_status(2);

pub(crate) static PKILL: Tool<Settings> = Tool::new(
    "pkill",
    "[-SIGNAL] [OPTION]... [PATTERN]",
    "Signal processes by name",
    opt_table![
        Row::value("--signal", "SIGNAL", "send this, not TERM", |s, name| {
            let unknown = || Error::usage(format_args!("Unknown signal \"{}\".", name.as_bstr()));
            set(
                &mut s.signal,
                (name != b"0")
                    .then(|| Signal::parse(name).ok_or_else(unknown))
                    .transpose()?,
            )
        }),
        Opt::flag("-e --echo", "name each process", |s| s.shows_name = true),
        COUNT,
        FULL,
        EXACT,
        IGNORE_CASE,
        NEWEST,
        OLDEST,
        PARENT,
        GROUP,
        USER,
        PID_FILE,
    ],
    pkill,
)
.rewrite(|args| {
    let is_signal = |arg: &[u8]| {
        arg.strip_prefix(b"-")
            .is_some_and(|name| name == b"0" || Signal::parse(name).is_some())
    };
    if let Some(signal) = args.iter_mut().find(|arg| is_signal(arg)) {
        signal.splice(..1, *b"--signal=");
    }
    Ok(())
})
.failure_status(2);

#[derive(Default)]
pub(crate) struct Settings {
    selectors: Vec<Selector>,
    pid_file: Option<Vec<u8>>,
    matches_command: bool,
    is_exact: bool,
    ignores_case: bool,
    inverts: bool,
    only_newest: bool,
    only_oldest: bool,
    counts: bool,
    shows_name: bool,
    shows_command: bool,
    delimiter: Option<Vec<u8>>,
    /// Signal 0 is `Some(None)`.
    signal: Option<Option<Signal>>,
}

type Row = Opt<Settings>;

const COUNT: Row = Opt::flag("-c --count", "print how many there are", |s| {
    s.counts = true
});
const FULL: Row = Opt::flag("-f --full", "match the whole command line", |s| {
    s.matches_command = true
});
const EXACT: Row = Opt::flag("-x --exact", "the pattern must match all of it", |s| {
    s.is_exact = true
});
const IGNORE_CASE: Row = Opt::flag("-i --ignore-case", "ignore case", |s| s.ignores_case = true);
const NEWEST: Row = Opt::flag("-n --newest", "only the newest", |s| s.only_newest = true);
const OLDEST: Row = Opt::flag("-o --oldest", "only the oldest", |s| s.only_oldest = true);
const PARENT: Row = Opt::value(
    "-P --parent",
    "PID,...",
    "only children of these",
    |s, list| {
        push(
            &mut s.selectors,
            Selector::ids(list, |process| process.parent)?,
        )
    },
);
const GROUP: Row = Opt::value(
    "-g --pgroup",
    "ID,...",
    "only in these process groups",
    |s, list| {
        push(
            &mut s.selectors,
            Selector::ids(list, |process| process.group)?,
        )
    },
);
const USER: Row = Opt::value(
    "-u -U -G --euid --uid --group",
    "NAME,...",
    "only of these users or groups",
    |s, list| push(&mut s.selectors, Selector::Users(list.to_vec())),
);
const PID_FILE: Row = Opt::value(
    "-F --pidfile",
    "FILE",
    "only the process that this names",
    |s, file| set(&mut s.pid_file, file),
);

fn select(cx: &Context, settings: &mut Settings, patterns: &[Vec<u8>]) -> Result<Vec<ProcessInfo>> {
    if let Some(file) = &settings.pid_file {
        let text = cx
            .read_file(file)
            .map_err(|error| error.context("pidfile not valid").with_status(1))?;
        settings.selectors.push(Selector::ids(
            text[..text.len().min(32)].trim_ascii(),
            |process| process.pid,
        )?);
    }
    let has_criteria =
        !settings.selectors.is_empty() || settings.only_newest || settings.only_oldest;
    let extent = if settings.is_exact {
        Extent::Whole
    } else {
        Extent::Anywhere
    };
    let options = Options {
        ignore_case: settings.ignores_case,
        extent,
        ..Options::new(Syntax::Extended, cx.is_utf8())
    };
    let regex = match patterns {
        [] if has_criteria => None,
        [] => return Err(Error::usage("no matching criteria specified")),
        [pattern] => Some(Regex::new(pattern, options).context(|| "regex error")?),
        _ => return Err(Error::usage("only one pattern can be provided")),
    };
    let mut found = Vec::new();
    for process in cx
        .processes()
        .into_iter()
        .filter(|process| process.pid != cx.pid())
    {
        let text = if settings.matches_command {
            process.argv.join(&b' ')
        } else {
            program_name(&process).to_vec()
        };
        let mut matches = regex
            .as_ref()
            .map_or(Ok(true), |regex| regex.is_match(&text))?;
        for selector in &settings.selectors {
            matches &= selector.matches(cx, &process)?;
        }
        found.extend((matches != settings.inverts).then_some(process));
    }
    found.truncate(if settings.only_oldest { 1 } else { usize::MAX });
    found.drain(
        ..if settings.only_newest {
            found.len().saturating_sub(1)
        } else {
            0
        },
    );
    cx.set_status(found.is_empty().into());
    Ok(found)
}

fn pgrep(cx: &Context, mut settings: Settings, patterns: Operands) -> Result<()> {
    let found = select(cx, &mut settings, &patterns)?;
    if settings.counts {
        return writeln!(cx.out, "{}", found.len());
    }
    for (index, process) in found.iter().enumerate() {
        write!(cx.out, "{}", process.pid)?;
        if settings.shows_command {
            cx.out
                .write(&[b" ", &process.argv.join(&b' ')[..]].concat())?;
        } else if settings.shows_name {
            cx.out.write(&[b" ", program_name(process)].concat())?;
        }
        cx.out.write(
            settings
                .delimiter
                .as_deref()
                .filter(|_| index + 1 < found.len())
                .unwrap_or(b"\n"),
        )?;
    }
    Ok(())
}

fn pkill(cx: &Context, mut settings: Settings, patterns: Operands) -> Result<()> {
    let found = select(cx, &mut settings, &patterns)?;
    for process in &found {
        if cx
            .kill(process.pid, settings.signal.unwrap_or(Some(Signal::TERM)))
            .optional()?
            .is_some()
            && settings.shows_name
        {
            writeln!(
                cx.out,
                "{} killed (pid {})",
                program_name(process).as_bstr(),
                process.pid
            )?;
        }
    }
    if settings.counts {
        writeln!(cx.out, "{}", found.len())
    } else {
        Ok(())
    }
}
