//! `env` and `printenv`

use vbash_kernel::{Disposition, Environment, Signal};
use vbash_toolkit::framework::Command;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::{push, set};

use super::launch::{self, OWN_FAILURE};
use super::split_string;

pub(super) static ENV: Tool<Settings> = Tool::new(
    "env",
    "[OPTION]... [-] [NAME=VALUE]... [COMMAND [ARG]...]",
    "Run a command with a changed environment, or print it",
    OPTIONS,
    run,
)
.options_first()
.rewrite(split_string::end_options)
.failure_status(OWN_FAILURE);

pub(super) static PRINTENV: Tool<Settings> = Tool::new(
    "printenv",
    "[OPTION]... [NAME]...",
    "Print environment variables",
    opt_table![NULL],
    print_named,
)
.options_first()
.failure_status(2);

#[derive(Default)]
pub(super) struct Settings {
    starts_empty: bool,
    ends_with_nul: bool,
    lists_signals: bool,
    unset: Vec<Vec<u8>>,
    folder: Option<Vec<u8>>,
    to_split: Option<Vec<u8>>,
    signals: Vec<(Signal, Disposition)>,
}

const NULL: Opt<Settings> = Opt::flag("-0 --null", "end each line with NUL", |s| {
    s.ends_with_nul = true
});

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-i --ignore-environment", "start with no variables", |s| {
        s.starts_empty = true
    }),
    NULL,
    Opt::value("-u --unset", "NAME", "remove a variable", |s, name| {
        push(&mut s.unset, name)
    }),
    Opt::value(
        "-C --chdir",
        "DIR",
        "run the command in this folder",
        |s, dir| set(&mut s.folder, dir),
    ),
    Opt::value(
        "-S --split-string",
        "TEXT",
        "split this into arguments, for #! lines",
        |s, text| set(&mut s.to_split, text),
    ),
    Opt::optional_long(
        "--ignore-signal",
        "SIGNAL,...",
        "make the command ignore signals",
        |s, list| s.dispose(list, Disposition::Ignore),
    ),
    Opt::optional_long(
        "--default-signal",
        "SIGNAL,...",
        "give signals their default back",
        |s, list| s.dispose(list, Disposition::Default),
    ),
    Opt::flag(
        "--list-signal-handling",
        "name the signals that the command ignores",
        |s| s.lists_signals = true,
    ),
    Opt::unsupported("-v --debug --block-signal", "it is not implemented"),
];

impl Settings {
    fn dispose(&mut self, list: Option<&[u8]>, disposition: Disposition) -> Result<()> {
        let parse = |name| {
            Signal::parse(name)
                .ok_or_else(|| Error::usage(format_args!("{}: invalid signal", quote_value(name))))
        };
        let signals: Vec<Signal> = list.map_or_else(
            || Ok(Signal::all().collect()),
            |list| list.split_str(",").map(parse).collect(),
        )?;
        self.signals
            .extend(signals.into_iter().map(|signal| (signal, disposition)));
        Ok(())
    }

    fn terminator(&self) -> u8 {
        if self.ends_with_nul { 0 } else { b'\n' }
    }
}

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    let words = settings
        .to_split
        .as_ref()
        .map(|text| split_string::split(text, &cx.environment()))
        .transpose()?;
    let mut operands = operands.into_iter().peekable();
    let starts_empty = operands
        .next_if(|first| words.is_none() && first == b"-")
        .is_some()
        || settings.starts_empty;
    let mut environment = if starts_empty {
        Environment::default()
    } else {
        cx.environment()
    };
    for name in &settings.unset {
        if name.is_empty() || name.contains(&b'=') {
            return Err(Error::from(Errno::Invalid)
                .context(format_args!("cannot unset {}", quote_value(name))));
        }
        environment.remove(name);
    }
    while let Some(assignment) =
        operands.next_if(|operand| words.is_none() && operand.contains(&b'='))
    {
        tick_bytes(environment.iter().count())?;
        assignment
            .split_once_str("=")
            .into_iter()
            .for_each(|(name, value)| environment.set(name, value));
    }
    cx.set_environment(environment);

    // The words may hold options too, so `env` starts again with them.
    let restarts = words.is_some();
    let (words, _lease) = words.unwrap_or_default().into_parts();
    let mut operands = words.into_iter().chain(operands).peekable();
    match (operands.peek(), &settings.folder) {
        (None, None) => return print_all(cx, settings.terminator()),
        (None, Some(_)) => return Err(Error::usage("must specify command with --chdir (-C)")),
        (Some(_), _) if settings.ends_with_nul => {
            return Err(Error::usage("cannot specify --null (-0) with command"));
        }
        (Some(_), folder) => folder.iter().try_for_each(|dir| {
            cx.chdir(dir)
                .context(|| format!("cannot change directory to {}", quote(dir)))
        })?,
    }
    settings
        .signals
        .iter()
        .for_each(|&(signal, disposition)| cx.set_disposition(signal, disposition));
    if settings.lists_signals {
        list_ignored_signals(cx)?;
    }
    let operands = operands.collect();
    cx.set_status(if restarts {
        ENV.run(cx, operands)?
    } else {
        launch::exec(cx, operands, quote_value)?
    });
    Ok(())
}

fn list_ignored_signals(cx: &Context) -> Result<()> {
    for signal in Signal::all() {
        if cx.disposition(signal) == Disposition::Ignore {
            let (name, number) = (signal.name(), signal.number());
            cx.write_stderr(format!("{name:<10} ({number:2}): IGNORE\n").as_bytes())?;
        }
    }
    Ok(())
}

fn print_all(cx: &Context, terminator: u8) -> Result<()> {
    cx.environment().iter().try_for_each(|(name, value)| {
        [name, b"=", value, &[terminator]]
            .iter()
            .try_for_each(|part| cx.out.write(part))
    })
}

fn print_named(cx: &Context, settings: Settings, names: Operands) -> Result<()> {
    if names.is_empty() {
        return print_all(cx, settings.terminator());
    }
    for name in names {
        match cx.environment().get(name) {
            Some(value) => cx
                .out
                .write(value)
                .and_then(|()| cx.out.byte(settings.terminator()))?,
            None => cx.set_status(1),
        }
    }
    Ok(())
}
