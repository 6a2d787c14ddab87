//! GNU sed.

mod address;
mod escapes;
mod execute;
mod input;
mod output;
mod parser;
mod program;
mod rewrite;
mod skip;
mod substitute;

use vbash_toolkit::framework::Command;
use vbash_toolkit::framework::prelude::*;

use self::execute::Machine;
use self::parser::Source;
pub use self::rewrite::Rewrite;

/// The family's rows of the command table.
pub const COMMANDS: &[&dyn Command] = &[&SED];

const USAGE: &str = "[OPTION]... {script-only-if-no-other-script} [input-file]...";
const CANNOT_READ: u8 = 2;
const IO_FAILED: u8 = 4;

static SED: Tool<Settings> = Tool::new("sed", USAGE, "Edit text with a script", OPTIONS, run)
    .notes("With -i, a file is replaced all at once, or not at all. Groups in a pattern nest at most 250 deep.");

#[derive(Default)]
struct Settings {
    sources: Vec<Source>,
    is_quiet: bool,
    is_extended: bool,
    is_posix: bool,
    /// `POSIXLY_CORRECT` is set, which keeps the extensions that do not contradict POSIX.
    is_posixly_correct: bool,
    is_sandboxed: bool,
    is_separate: bool,
    is_unbuffered: bool,
    is_null_separated: bool,
    follows_links: bool,
    /// With `-i`, the suffix of backups, which may be empty.
    in_place: Option<Vec<u8>>,
    line_length: Option<usize>,
}

impl Settings {
    fn is_strict(&self) -> bool {
        self.is_posix || self.is_posixly_correct
    }

    fn terminator(&self) -> u8 {
        if self.is_null_separated { 0 } else { b'\n' }
    }
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-n --quiet --silent",
        "print only what the script prints",
        |s| s.is_quiet = true,
    ),
    Opt::value(
        "-e --expression",
        "SCRIPT",
        "add SCRIPT to the commands",
        |s, v| {
            s.sources.push(Source::Expression(v.into()));
            Ok(())
        },
    ),
    Opt::value(
        "-f --file",
        "FILE",
        "add the script in FILE to the commands",
        |s, v| {
            s.sources.push(Source::File(v.into()));
            Ok(())
        },
    ),
    Opt::flag(
        "--follow-symlinks",
        "with -i, edit the file that a link leads to",
        |s| s.follows_links = true,
    ),
    Opt::optional(
        "-i --in-place",
        "SUFFIX",
        "edit the files, keeping backups if SUFFIX is given",
        |s, v| {
            (s.in_place, s.is_separate) = (Some(v.unwrap_or_default().into()), true);
            Ok(())
        },
    ),
    Opt::value(
        "-l --line-length",
        "N",
        "wrap the lines of the l command at N columns",
        |s, v| parse_number(v, "invalid line length").map(|length| s.line_length = Some(length)),
    ),
    Opt::flag("--posix", "turn GNU's extensions off", |s| {
        s.is_posix = true
    }),
    Opt::flag(
        "-E -r --regexp-extended",
        "use extended regular expressions",
        |s| s.is_extended = true,
    ),
    Opt::flag(
        "-s --separate",
        "take the files one by one, not as one stream",
        |s| s.is_separate = true,
    ),
    Opt::flag("--sandbox", "refuse the e, r and w commands", |s| {
        s.is_sandboxed = true
    }),
    Opt::flag(
        "-u --unbuffered",
        "read no more than is needed, and flush after each line",
        |s| s.is_unbuffered = true,
    ),
    Opt::flag(
        "-z --null-data --zero-terminated",
        "lines end with NUL",
        |s| s.is_null_separated = true,
    ),
    Opt::flag(
        "-b --binary",
        "has no effect: carriage returns are always kept",
        |_| {},
    ),
    Opt::unsupported("--debug", "scripts cannot be traced"),
];

fn run(cx: &Context, mut settings: Settings, mut files: Operands) -> Result<()> {
    if settings.sources.is_empty() {
        if files.is_empty() {
            return Err(Error::usage("no script specified"));
        }
        settings.sources.push(Source::Expression(files.remove(0)));
    }
    settings.is_posixly_correct = cx.var("POSIXLY_CORRECT").is_some();
    if settings.line_length.is_none()
        && let Some(columns) = cx.var("COLS")
        && let Ok(columns @ 2..) = parse_number::<usize>(&columns, "")
    {
        // The last column is left free, so that a terminal does not wrap the line itself.
        settings.line_length = Some(columns - 1);
    }
    let program = parser::parse(cx, &settings)?;
    if files.is_empty() {
        if settings.in_place.is_some() {
            return Err(Error::new("no input files").with_status(IO_FAILED));
        }
        files.push(b"-".to_vec());
    }
    Machine::new(cx, &settings, &program, &files)
        .run()
        .map_err(|error| match &error {
            Error::Failure(failure) if failure.status.is_some() => error,
            _ => error.with_status(IO_FAILED),
        })
}
