//! `bc`: each line is compiled (`parser`) to stack `code` and run (`machine`) before the next is read.

mod code;
mod expression;
mod lexer;
mod library;
mod machine;
mod notation;
mod number;
mod parser;
mod printer;

use std::cell::RefCell;

use vbash_toolkit::format::shown;
use vbash_toolkit::framework::prelude::*;

use self::lexer::Lexer;
use self::machine::Machine;
use self::parser::{Item, Parser};

pub(super) static BC: Tool<Settings> = Tool::new(
    "bc",
    "[OPTION]... [FILE]...",
    "Calculate with arbitrary precision",
    OPTIONS,
    run,
)
.notes(NOTES);

const NOTES: &str = "\
Runs each FILE and then standard input. The language is GNU bc's, without history, limits, random and warranty.
As there, a mistake skips the rest of its line and leaves the status 0.
BC_LINE_LENGTH sets the width of the output, and 0 turns wrapping off. BC_ENV_ARGS may hold -l, -q and files.";

#[derive(Default)]
pub(super) struct Settings {
    has_library: bool,
    shows_version: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-l --mathlib",
        "define s, c, a, l, e and j, and set scale to 20",
        |s| s.has_library = true,
    ),
    Opt::flag("-q --quiet", "has no effect: there is no banner", |_| {}),
    Opt::flag("-v", "print the version", |s| s.shows_version = true),
    Opt::unsupported("-i --interactive", "there is no line editor"),
    Opt::unsupported("-s -w --standard --warn", "there is one dialect"),
];

fn run(cx: &Context, mut settings: Settings, operands: Operands) -> Result<()> {
    if settings.shows_version {
        return vbash_toolkit::framework::write_version(cx.name(), &cx.out);
    }
    let (preset, mut files) = (cx.var("BC_ENV_ARGS").unwrap_or_default(), Vec::new());
    for word in preset.split(|&byte| byte == b' ') {
        match word {
            b"-l" | b"-lq" | b"-ql" | b"--mathlib" => settings.has_library = true,
            b"" | b"-q" | b"--quiet" => {}
            [b'-', ..] => {
                return Err(Error::new(format_args!(
                    "BC_ENV_ARGS: {} is not supported",
                    quote_value(word)
                )));
            }
            file => files.push(file),
        }
    }
    let stdin = RefCell::new(
        cx.input(b"-")
            .optional()?
            .unwrap_or_else(|| Input::new(File::null())),
    );
    let mut machine = Machine::new(cx, &stdin, settings.has_library)?;
    for name in files.into_iter().chain(operands.iter().map(Vec::as_slice)) {
        let Some(input) = cx.input(name).optional()? else {
            cx.set_status(1);
            return cx.write_stderr(format!("File {} is unavailable.\n", shown(name)).as_bytes());
        };
        if !interpret(
            &mut machine,
            Lexer::new(cx, &shown(name).to_string(), &RefCell::new(input)),
        )? {
            return Ok(());
        }
    }
    interpret(&mut machine, Lexer::new(cx, "(standard_in)", &stdin)).map(drop)
}

/// Runs one source, and tells whether bc goes on to the next.
fn interpret(machine: &mut Machine, mut lexer: Lexer) -> Result<bool> {
    loop {
        let goes_on = match Parser::new(&mut lexer, &mut machine.definitions).item()? {
            Item::Code(code) => machine.run(code)?,
            Item::Nothing => true,
            Item::Quit => false,
            Item::End => return Ok(true),
        };
        if !goes_on {
            return Ok(false);
        }
    }
}
