//! `less` and `more`, which copy their input, as the real ones do when their output is not a terminal.

use vbash_toolkit::framework::prelude::*;

pub(super) static LESS: Tool<Settings> = Tool::new(
    "less",
    "[OPTION]... [FILE]...",
    "Print files, without paging",
    LESS_OPTIONS,
    run,
);
pub(super) static MORE: Tool<Settings> = Tool::new(
    "more",
    "[OPTION]... [FILE]...",
    "Print files under their names, without paging",
    MORE_OPTIONS,
    run,
);

#[derive(Default)]
pub(super) struct Settings {
    squeezes: bool,
}

const SCREEN_ONLY: &str = "no effect without a screen";

const LESS_OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-a -c -C -d -e -E -f -F -g -G -i -I -J -K -L -m -M -n -N -q -Q -r -R -s -S -u -U -w -W -X",
        SCREEN_ONLY,
        |_| {},
    ),
    Opt::flag(
        "--RAW-CONTROL-CHARS --raw-control-chars --chop-long-lines --LINE-NUMBERS",
        "",
        |_| {},
    ),
    Opt::flag(
        "--quit-if-one-screen --quit-at-eof --no-init --ignore-case --mouse",
        "",
        |_| {},
    ),
    Opt::value(
        "-p -P -x -z -j --pattern --prompt --tabs --window",
        "VALUE",
        SCREEN_ONLY,
        |_, _| Ok(()),
    ),
];

const MORE_OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-s --squeeze", "merge runs of empty lines", |s| {
        s.squeezes = true
    }),
    Opt::flag("-c -d -e -f -l -p -u", SCREEN_ONLY, |_| {}),
    Opt::value("-n --lines", "N", SCREEN_ONLY, |_, _| Ok(())),
    Opt::digits("", |_, _| Ok(())),
];

fn run(cx: &Context, settings: Settings, mut files: Operands) -> Result<()> {
    files.retain(|file| !file.starts_with(b"+"));
    let shows_names = cx.name() == "more"
        && (files.len() > 1 || files.len() == 1 && !cx.fd(0).is_ok_and(|it| it.is_terminal()));
    cx.each_input(&files, |name, input| {
        if cx.out.would_feed(input.file())? {
            return cx
                .report(Error::new("input file is output file").context(quote_if_needed(name)));
        }
        if shows_names {
            cx.out
                .write(&[b"::::::::::::::\n", name, b"\n::::::::::::::\n"].concat())?;
        }
        if !settings.squeezes {
            return input.copy_to(&cx.out).map(drop);
        }
        let mut was_empty = false;
        while let Some(line) = input.line()? {
            if !(std::mem::replace(&mut was_empty, line == b"\n") && was_empty) {
                cx.out.write(line)?;
            }
        }
        Ok(())
    })
}
