//! POSIX awk, with gawk's common extensions.
//!
//! A program is parsed (`syntax`), compiled to `bytecode` (`compile`), and run (`runtime`) on the values of `data`.

mod builtin;
mod bytecode;
mod compile;
mod data;
mod pattern;
mod runtime;
mod special;
mod syntax;

use vbash_toolkit::format::shown;
use vbash_toolkit::framework::Command;
use vbash_toolkit::framework::prelude::*;

use self::runtime::{Invocation, Machine};
use self::syntax::Source;

/// The family's rows of the command table.
pub const COMMANDS: &[&dyn Command] = &[&AWK, &GAWK];

const SUMMARY: &str = "Run a program on the records and fields of text";
const USAGE: &str = "[OPTION]... PROGRAM [FILE | NAME=VALUE]...\n[OPTION]... -f PROGRAM_FILE [FILE | NAME=VALUE]...";
const NOTES: &str = "\
The language is gawk 5.2's, without indirect calls, @include, @load, @namespace, SYMTAB, FUNCTAB, networking and the
translation functions. `for (key in array)` gives text keys in the order of their creation, and then integer keys
ascending. typeof never gives \"unassigned\". Arrays nest at most 500 deep.";

static AWK: Tool<Settings> = Tool::new("awk", USAGE, SUMMARY, OPTIONS, run)
    .options_first()
    .failure_status(2)
    .usage_status(1)
    .notes(NOTES);
static GAWK: Tool<Settings> = AWK.alias("gawk", SUMMARY);

#[derive(Default)]
struct Settings {
    parts: Vec<Part>,
    assignments: Vec<Vec<u8>>,
    counts_bytes: bool,
    edits_in_place: bool,
}

/// A piece of the program.
enum Part {
    Text(Vec<u8>),
    File(Vec<u8>),
    /// A file that does not stand in for the program operand.
    Library(Vec<u8>),
}

const OPTIONS: &[Opt<Settings>] = &[
    Opt::value("-F --field-separator", "FS", "set FS", |s, separator| {
        s.assignments.push([b"FS=", separator].concat());
        Ok(())
    }),
    Opt::value(
        "-v --assign",
        "NAME=VALUE",
        "set a variable before BEGIN",
        |s, assignment| {
            if !assignment.contains(&b'=') {
                return Err(Error::usage(format_args!(
                    "`{}' argument to `-v' not in `var=value' form",
                    shown(assignment)
                )));
            }
            s.assignments.push(assignment.to_vec());
            Ok(())
        },
    ),
    Opt::value(
        "-f --file",
        "FILE",
        "add a file to the program",
        |s, path| {
            s.parts.push(Part::File(path.to_vec()));
            Ok(())
        },
    ),
    Opt::value(
        "-e --source",
        "TEXT",
        "add text to the program",
        |s, text| {
            s.parts.push(Part::Text(text.to_vec()));
            Ok(())
        },
    ),
    Opt::value(
        "-i --include",
        "FILE",
        "add a library; `inplace` replaces each input with its output",
        |s, name| {
            match name {
            b"inplace" | b"inplace.awk" => s.edits_in_place = true,
            _ if s
                .parts
                .iter()
                .any(|part| matches!(part, Part::Library(known) if library_name(known) == library_name(name))) => {}
            _ => s.parts.push(Part::Library(name.to_vec())),
        }
            Ok(())
        },
    ),
    Opt::flag(
        "-b --characters-as-bytes",
        "count bytes, whatever the locale",
        |s| s.counts_bytes = true,
    ),
    Opt::flag(
        "-r --re-interval",
        "has no effect: intervals always work",
        |_| {},
    ),
    Opt::flag(
        "-N --use-lc-numeric",
        "has no effect: the decimal point is always a period",
        |_| {},
    ),
    Opt::flag("-O -s --optimize --no-optimize", "have no effect", |_| {}),
    Opt::unsupported(
        "-c -P -n -S --traditional --posix --non-decimal-data --sandbox",
        "there is one dialect",
    ),
    Opt::unsupported(
        "-M --bignum",
        "numbers are doubles; bc has arbitrary precision",
    ),
    Opt::unsupported("-l --load", "there are no compiled extensions"),
    Opt::unsupported("-E --exec", "use -f FILE --"),
    Opt::unsupported("-W", "use the long option itself"),
    Opt::unsupported(
        "-d -D -g -I -L -o -p -t --dump-variables --debug --gen-pot --trace --lint --pretty-print --profile --lint-old",
        "there are no tools for examining a program",
    ),
];

fn library_name(path: &[u8]) -> &[u8] {
    path.strip_suffix(b".awk").unwrap_or(path)
}

fn run(cx: &Context, settings: Settings, mut arguments: Operands) -> Result<()> {
    let Settings {
        mut parts,
        assignments,
        counts_bytes,
        edits_in_place,
    } = settings;
    if parts.iter().all(|part| matches!(part, Part::Library(_))) {
        if arguments.is_empty() {
            return Err(Error::usage("no program was given"));
        }
        parts.push(Part::Text(arguments.remove(0)));
    }
    let sources = parts
        .into_iter()
        .map(|part| load(cx, part))
        .collect::<Result<Vec<_>>>()?;
    let is_utf8 = !counts_bytes && cx.is_utf8();
    let tree = syntax::parse(cx, &sources)?;
    let program = compile::compile(cx, &sources, &tree, is_utf8)?;
    let invocation = Invocation {
        sources: &sources,
        assignments: &assignments,
        arguments,
        is_utf8,
        edits_in_place,
    };
    Machine::run(cx, &program, invocation)
}

fn load(cx: &Context, part: Part) -> Result<Source> {
    let path = match part {
        Part::Text(text) => {
            return Ok(Source {
                name: "cmd. line".into(),
                text: Buffer::adopt(text)?,
            });
        }
        Part::File(path) | Part::Library(path) => path,
    };
    let opened = cx.input(&path).or_else(|error| {
        cx.input(&[&path, &b".awk"[..]].concat())
            .optional()?
            .ok_or(error)
    });
    let text = opened.and_then(|mut input| input.read_all());
    let name = shown(&path).to_string();
    Ok(Source {
        text: text.context(|| format!("fatal: cannot open source file `{name}' for reading"))?,
        name,
    })
}
