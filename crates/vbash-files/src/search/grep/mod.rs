//! `grep`, `egrep` and `fgrep`

mod colors;
pub(super) mod compressed;
mod files;
mod options;
mod patterns;
mod printer;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::{Extent, Syntax};

use self::colors::Colors;
use self::files::Search;
use self::options::{BinaryFiles, Directories, OPTIONS, Settings, Source, When};
use self::patterns::Patterns;
use self::printer::Printer;

const USAGE: &str = "[OPTION]... PATTERNS [FILE]...";
const NOTES: &str = "\
The status is 0 if a line is selected, 1 if none is, and 2 after an error. Directories are searched in name order.
Groups nest at most 250 deep. A pattern with back-references that backtracks too much is an error.
-P has no callouts, no conditions but groups, and no verbs but (*SKIP) and (*FAIL).";

pub(super) static GREP: Tool<Settings> = Tool::new(
    "grep",
    USAGE,
    "Print the lines that match patterns",
    OPTIONS,
    run,
)
.failure_status(2)
.notes(NOTES);
pub(super) static EGREP: Tool<Settings> = GREP.alias("egrep", "The same as grep -E");
pub(super) static FGREP: Tool<Settings> = GREP.alias("fgrep", "The same as grep -F");

fn run(cx: &Context, mut settings: Settings, mut files: Operands) -> Result<()> {
    if settings.shows_version {
        return vbash_toolkit::framework::write_version(cx.name(), &cx.out);
    }
    if settings.sources.is_empty() {
        if files.is_empty() {
            cx.set_status(2);
            return cx.write_stderr(
                format!("Usage: grep {USAGE}\nTry 'grep --help' for more information.\n")
                    .as_bytes(),
            );
        }
        settings.sources.push(Source::Text(files.remove(0)));
    }
    settle(cx, &mut settings)?;
    let patterns = Patterns::read(cx, &settings.sources)?;
    if selects_nothing(&settings, &patterns) && settings.lists_matching != Some(false) {
        cx.set_status(1);
        return Ok(());
    }
    let regex = patterns.compile(cx, &settings)?;
    let printer = Printer::new(cx, &settings, &patterns, &regex, colors(cx, &settings));
    Search::new(cx, &settings, printer)?.run(&files)
}

/// Works out what follows from the options together.
fn settle(cx: &Context, settings: &mut Settings) -> Result<()> {
    match cx.name() {
        name if name.ends_with("egrep") => settings.set_syntax(Syntax::GrepExtended),
        name if name.ends_with("fgrep") => settings.set_syntax(Syntax::Fixed),
        _ => {}
    }
    let walks = settings.directories != Directories::Read || !settings.filters.is_empty();
    if walks && compressed::decompressor(cx.name(), b"").is_some() {
        return Err(Error::new("directories cannot be searched: use rg -z"));
    }
    if settings.has_conflicting_syntaxes {
        return Err(Error::new("conflicting matchers specified"));
    }
    if settings.has_obsolete_option {
        cx.warn("warning: --unix-byte-offsets (-u) is obsolete")?;
    }
    if settings.prints_lines() {
        settings.selection.before = settings.before.or(settings.context).unwrap_or(0);
        settings.selection.after = settings.after.or(settings.context).unwrap_or(0);
    }
    settings.selection.detects_binary =
        settings.binary_files != BinaryFiles::Text && settings.selection.terminator != 0;
    Ok(())
}

/// Whether it is plain that no line can be selected. No file is then read, or even counted.
fn selects_nothing(settings: &Settings, patterns: &Patterns) -> bool {
    let has_patterns = patterns.iter().next().is_some();
    let matches_all = has_patterns
        && settings.extent == Extent::Anywhere
        && patterns.iter().all(<[u8]>::is_empty);
    settings.selection.max_count == 0
        || if settings.selection.is_inverted {
            matches_all
        } else {
            !has_patterns
        }
}

fn colors(cx: &Context, settings: &Settings) -> Colors {
    let is_color_terminal =
        || cx.out.is_terminal() && cx.var("TERM").is_some_and(|name| name != b"dumb");
    if settings.color == When::Always || (settings.color == When::Auto && is_color_terminal()) {
        Colors::from_environment(cx, settings.selection.is_inverted)
    } else {
        Colors::default()
    }
}
