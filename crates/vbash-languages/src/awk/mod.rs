//! POSIX awk, with gawk's common extensions.
//!
//! A program is parsed (`syntax`), compiled to `bytecode` (`compile`), and run (`runtime`) on the values of `data`.

mod builtin;
mod bytecode;
mod compile;
mod data;
mod mode;
mod operator;
mod options;
mod pattern;
mod runtime;
mod special;
mod syntax;

use vbash_toolkit::framework::Command;
use vbash_toolkit::framework::prelude::*;

use self::mode::{Dialect, Mode};
use self::options::{OPTIONS, Settings};
use self::runtime::{Invocation, Machine};
use self::syntax::Part;

/// The family's rows of the command table.
pub const COMMANDS: &[&dyn Command] = &[&AWK, &GAWK];

const SUMMARY: &str = "Run a program on the records and fields of text";
const USAGE: &str = "[OPTION]... PROGRAM [FILE | NAME=VALUE]...\n[OPTION]... -f PROGRAM_FILE [FILE | NAME=VALUE]...";
const NOTES: &str = "\
The language is gawk 5.2's, with --csv from 5.3, and without networking. With -M, fractions are still doubles.
The extensions are filefuncs (chdir and stat), fnmatch, intdiv, ordchr, readfile and time. The one library is inplace.
`for (key in array)` gives text keys in the order of their creation, and then integer keys ascending. Arrays nest at
most 500 deep.";

static AWK: Tool<Settings> = Tool::new("awk", USAGE, SUMMARY, OPTIONS, run)
    .options_first()
    .rewrite(options::rewrite)
    .noting_arguments(|settings, arguments| settings.command_line = arguments.to_vec())
    .failure_status(2)
    .usage_status(1)
    .notes(NOTES);
static GAWK: Tool<Settings> = AWK.alias("gawk", SUMMARY);

fn run(cx: &Context, settings: Settings, mut arguments: Operands) -> Result<()> {
    let mode = choose_mode(cx, &settings)?;
    let mut parts = settings.parts;
    if !parts.iter().any(Part::is_program) {
        if arguments.is_empty() {
            return Err(Error::usage("no program was given"));
        }
        parts.push(Part::Text(arguments.remove(0)));
    }
    let mut assignments = settings.assignments;
    if mode.dialect == Dialect::Traditional && settings.separates_by_t {
        assignments.push(b"FS=\t".to_vec());
    }
    let mut tree = syntax::parse(cx, mode, parts)?;
    for assignment in assignments.iter().chain(&arguments) {
        tree.declare_assigned(assignment)?;
    }
    let program = compile::compile(cx, mode, &tree)?;
    let invocation = Invocation {
        mode,
        command_line: &settings.command_line,
        assignments: &assignments,
        arguments,
    };
    Machine::run(cx, &program, invocation)
}

fn choose_mode(cx: &Context, settings: &Settings) -> Result<Mode> {
    let mut mode = settings.mode;
    mode.is_utf8 = !settings.counts_bytes && cx.is_utf8();
    if cx.var("POSIXLY_CORRECT").is_some() {
        mode.dialect = Dialect::Posix;
    }
    if mode.dialect == Dialect::Posix && mode.is_csv {
        return Err(Error::new("fatal: `--posix' and `--csv' conflict"));
    }
    Ok(mode)
}
