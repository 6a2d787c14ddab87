//! `rg`, as ripgrep 13 behaves.

mod colors;
mod files;
mod json;
mod matcher;
mod options;
mod printer;
mod search;
mod source;
mod types;

use vbash_toolkit::framework::Command;
use vbash_toolkit::framework::prelude::*;

use self::files::Files;
use self::matcher::Matcher;
use self::options::{Mode, OPTIONS, Settings};
use self::search::Search;
use super::ignores::Sources;
use super::rust_wording;
use super::sieve::{Globs, Sieve, Then};

const NOTHING_SEARCHED: &str = "\
No files were searched, which means ripgrep probably applied a filter you didn't expect.
Running with --debug will show why files are being skipped.";

pub(super) static RG: Tool<Settings> =
    Tool::new("rg", "[OPTION]... PATTERN [PATH]...", "Search a tree, leaving out what is ignored", OPTIONS, run)
        .failure_status(2)
        .noting_arguments(|settings, arguments| settings.arguments = arguments.to_vec())
        .notes("The status is 0 after a match, 1 without one, and 2 after an error. Files are searched in name order.");

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    let searched = match cx
        .var("RIPGREP_CONFIG_PATH")
        .filter(|file| !file.is_empty() && !settings.no_config)
    {
        Some(file) => run_configured(cx, &file, settings.arguments),
        None => run_settled(cx, settings, operands),
    };
    searched.or_else(|error| complain(cx, error))
}

/// Starts again, with the options in `file` first.
fn run_configured(cx: &Context, file: &[u8], arguments: Operands) -> Result<()> {
    let text = cx
        .read_file(file)
        .map_err(rust_wording)
        .context(|| file.as_bstr())?;
    let _words = Lease::new(text.len().saturating_mul(size_of::<Vec<u8>>()))?;
    let configured = text
        .lines()
        .map(<[u8]>::trim_ascii)
        .filter(|line| !matches!(line, [] | [b'#', ..]));
    let words = [&b"--no-config"[..]]
        .into_iter()
        .chain(configured)
        .map(<[u8]>::to_vec)
        .chain(arguments);
    RG.run(cx, words.collect())
        .map(|status| cx.set_status(status))
}

/// ripgrep's messages do not start with its name.
fn complain(cx: &Context, error: Error) -> Result<()> {
    if error == Error::Stopped {
        return Err(error);
    }
    cx.set_status(2);
    cx.write_stderr(format!("{error}\n").as_bytes())
}

fn run_settled(cx: &Context, mut settings: Settings, mut paths: Operands) -> Result<()> {
    if settings.shows_version {
        return vbash_toolkit::framework::write_version(cx.name(), &cx.out);
    }
    if settings.lists_types {
        return types::list(cx, &settings.types);
    }
    if !settings.lists_files && settings.patterns.is_empty() && settings.pattern_files.is_empty() {
        if paths.is_empty() {
            return Err(Error::new(
                "error: a pattern is required\nUsage: rg [OPTION]... PATTERN [PATH]...",
            ));
        }
        settings.patterns.push(paths.remove(0));
    }
    if paths.is_empty() && !settings.lists_files && reads_stdin(cx, &settings)? {
        paths.push(b"-".to_vec());
    }
    settle(cx, &mut settings, &paths);
    let sieve = sieve(cx, &settings)?;
    let matcher = Matcher::new(cx, &settings)?;
    let mut search = Search::new(cx, &settings, &matcher)?;
    let mut count = 0;
    let take = |name: &[u8], found| {
        count += 1;
        search
            .file(name, found)
            .or_else(|error| file_failed(cx, &settings, name, error))?;
        Ok(if search.is_done() {
            Then::Stop
        } else {
            Then::GoOn
        })
    };
    Files::new(cx, &settings, &sieve, &paths).each(&matcher, take)?;
    if count == 0 && paths.is_empty() && !settings.lists_files && !settings.hides_errors {
        return Err(Error::new(NOTHING_SEARCHED));
    }
    if search.is_done() || cx.status() == 0 {
        cx.set_status(u8::from(!search.has_succeeded()));
    }
    search.finish()
}

fn reads_stdin(cx: &Context, settings: &Settings) -> Result<bool> {
    let Some(stdin) = cx.fd(0).optional()? else {
        return Ok(false);
    };
    let is_taken = settings.pattern_files.iter().any(|file| file == b"-");
    Ok(!is_taken
        && !stdin.is_terminal()
        && matches!(stdin.metadata()?.kind, Kind::File | Kind::Fifo))
}

/// Works out what follows from the options together, and from where the output goes.
fn settle(cx: &Context, settings: &mut Settings, paths: &[Vec<u8>]) {
    settings.no_ignore |= settings.unrestricted >= 1;
    settings.shows_hidden |= settings.unrestricted >= 2;
    settings.searches_binary |= settings.unrestricted >= 3;
    settings.mode = match settings.mode {
        Mode::Count if settings.only_matching => Mode::CountMatches,
        Mode::CountMatches if settings.selection.is_inverted => Mode::Count,
        mode => mode,
    };
    let is_terminal = cx.out.is_terminal();
    let is_one_file = matches!(paths, [only] if !cx.stat(only).is_ok_and(|file| file.is_dir()));
    settings
        .shows_names
        .get_or_insert(settings.is_vimgrep || !is_one_file);
    let shows_columns = *settings.shows_columns.get_or_insert(settings.is_vimgrep);
    let is_watched = is_terminal && paths != [b"-"];
    settings.selection.numbers_lines = settings
        .shows_numbers
        .unwrap_or(shows_columns || is_watched || settings.mode == Mode::Json);
    settings.has_headings =
        Some(!settings.is_vimgrep && settings.has_headings.unwrap_or(is_terminal));
    settings
        .has_color
        .get_or_insert(is_terminal && !settings.is_vimgrep && cx.var("NO_COLOR").is_none());
    settings.selection.detects_binary &= settings.selection.terminator != 0;
}

fn sieve(cx: &Context, settings: &Settings) -> Result<Sieve> {
    let (heeds, heeds_git) = (
        !settings.no_ignore,
        !settings.no_ignore && !settings.no_ignore_vcs,
    );
    let own_names = [
        (".rgignore", heeds),
        (".ignore", heeds && !settings.no_ignore_dot),
    ];
    let sources = Sources {
        own_names: own_names
            .into_iter()
            .filter_map(|(name, counts)| counts.then_some(name))
            .collect(),
        gitignore: heeds_git,
        git_exclude: heeds_git && !settings.no_ignore_exclude,
        git_global: heeds_git && !settings.no_ignore_global,
        requires_git: !settings.no_require_git,
        parents: !settings.no_ignore_parent,
        explicit: if settings.no_ignore_files {
            Vec::new()
        } else {
            settings.ignore_files.clone()
        },
        ignores_case: settings.ignore_files_ignore_case,
    };
    let globs = settings
        .globs
        .iter()
        .map(|(glob, folds)| (glob.clone(), *folds || settings.globs_ignore_case));
    Ok(Sieve {
        sources,
        globs: Globs::new(&cx.cwd(), globs.collect())?,
        types: types::matcher(&settings.types)?,
        shows_hidden: settings.shows_hidden,
        follows_links: settings.follows_links,
        stays_on_device: settings.stays_on_device,
        max_depth: settings.max_depth,
    })
}

fn file_failed(cx: &Context, settings: &Settings, name: &[u8], error: Error) -> Result<()> {
    if settings.hides_errors && error != Error::Stopped {
        cx.set_status(2);
        return Ok(());
    }
    complain(cx, rust_wording(error).context(name.as_bstr()))
}
