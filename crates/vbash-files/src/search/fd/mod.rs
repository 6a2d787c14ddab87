//! `fd`, as version 8.6 behaves.

mod exec;
mod filter;
mod options;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::walk::{self, Step, Walk};

use self::exec::Runner;
use self::filter::Filter;
use self::options::{OPTIONS, Settings};
use super::ignores::{Sources, config_file};
use super::rust_wording;
use super::sieve::{Globs, Sieve, Then};
use crate::listing::colors::Colors;

pub(super) static FD: Tool<Settings> =
    Tool::new("fd", "[OPTION]... [PATTERN] [PATH]...", "Find files by name, leaving out what is ignored", OPTIONS, run)
        .rewrite(exec::gather_commands)
        .usage_status(2)
        .notes(
            "In a command, {} is the path, {/} its last name, {//} its folder, and {.} and {/.} lack the extension.",
        );
pub(super) static FDFIND: Tool<Settings> = FD.alias("fdfind", "The same as fd");

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    find(cx, settings, operands).or_else(|error| say(cx, error).map(|()| cx.set_status(1)))
}

fn say(cx: &Context, error: Error) -> Result<()> {
    if error == Error::Stopped {
        Err(error)
    } else {
        cx.write_stderr(format!("[fd error]: {error}\n").as_bytes())
    }
}

fn find(cx: &Context, mut settings: Settings, mut paths: Operands) -> Result<()> {
    if let Some(base) = &settings.base {
        let refusal = || {
            Error::new(format_args!(
                "The '--base-directory' path '{}' is not a directory.",
                base.as_bstr()
            ))
        };
        cx.chdir(base).optional()?.ok_or_else(refusal)?;
    }
    if !paths.is_empty() {
        settings.patterns.insert(0, paths.remove(0));
    }
    paths.append(&mut settings.search_paths);
    let is_for_a_program =
        settings.ends_with_nul || settings.lists_details || !settings.commands.is_empty();
    let strips_dot =
        paths.is_empty() && !settings.is_absolute && (settings.strips_dot || !is_for_a_program);
    let roots = roots(cx, &settings, paths)?;
    let (filter, sieve) = (Filter::new(cx, &settings)?, sieve(cx, &settings)?);
    let has_color = settings
        .has_color
        .unwrap_or_else(|| cx.out.is_terminal() && cx.var("NO_COLOR").is_none());
    let colors = if has_color {
        Colors::parse(&cx.var("LS_COLORS").unwrap_or_default())?.ok()
    } else {
        None
    };
    let mut runner = Runner::new(cx, &settings)?;
    let (mut count, most) = (
        0,
        if settings.is_quiet {
            1
        } else {
            settings.max_results.unwrap_or(usize::MAX)
        },
    );
    // A command may change what the walk has yet to visit.
    let crew = runner.is_none().then(walk::crew);
    for root in &roots {
        sieve.walk(cx, root, crew.clone(), |walk, step| {
            if let (Step::Unreadable(errno) | Step::Inaccessible(errno), true) =
                (step, settings.shows_errors)
            {
                say(
                    cx,
                    rust_wording(errno.into()).context(walk.path().as_bstr()),
                )?;
            }
            if count == most {
                return Ok(Then::Stop);
            }
            if step != Step::Visit || !filter.accepts(walk)? {
                return Ok(Then::GoOn);
            }
            count += 1;
            let name = if strips_dot {
                walk.relative_path()
            } else {
                walk.path()
            };
            match &mut runner {
                _ if settings.is_quiet => {}
                Some(runner) => runner.take(name)?,
                None => print(cx, &settings, colors.as_ref(), walk, name)?,
            }
            Ok(if settings.prunes {
                Then::Prune
            } else {
                Then::GoOn
            })
        })?;
    }
    if settings.is_quiet {
        cx.set_status(u8::from(count == 0));
    }
    runner.map_or(Ok(()), |mut runner| runner.flush())
}

fn roots(cx: &Context, settings: &Settings, mut paths: Operands) -> Result<Operands> {
    if paths.is_empty() {
        paths.push(b".".to_vec());
    }
    let mut roots = Vec::new();
    for path in paths {
        if cx.stat(&path).optional()?.is_some_and(|file| file.is_dir()) {
            roots.push(if settings.is_absolute {
                cx.canonicalize(&path)?
            } else {
                path
            });
        } else {
            say(
                cx,
                Error::new(format_args!(
                    "Search path '{}' is not a directory.",
                    path.as_bstr()
                )),
            )?;
        }
    }
    if roots.is_empty() {
        Err(Error::new("No valid search paths given."))
    } else {
        Ok(roots)
    }
}

fn sieve(cx: &Context, settings: &Settings) -> Result<Sieve> {
    let (heeds, heeds_git) = (
        !settings.no_ignore,
        !settings.no_ignore && !settings.no_ignore_vcs,
    );
    let global = (heeds && !settings.no_global_ignore).then(|| config_file(cx, "fd/ignore"));
    let sources = Sources {
        own_names: if heeds {
            vec![".fdignore", ".ignore"]
        } else {
            Vec::new()
        },
        gitignore: heeds_git,
        git_exclude: heeds_git,
        git_global: heeds_git,
        requires_git: !settings.no_require_git,
        parents: !settings.no_ignore_parent,
        explicit: global
            .into_iter()
            .chain(settings.ignore_files.iter().cloned())
            .collect(),
        ignores_case: false,
    };
    let excluded = settings
        .excluded
        .iter()
        .map(|glob| (format!("!{}", glob.as_bstr()), false));
    Ok(Sieve {
        sources,
        globs: Globs::new(&cx.cwd(), excluded.collect())?,
        types: None,
        shows_hidden: settings.shows_hidden,
        follows_links: settings.follows_links,
        stays_on_device: settings.stays_on_device,
        max_depth: settings.max_depth,
    })
}

fn print(
    cx: &Context,
    settings: &Settings,
    colors: Option<&Colors>,
    walk: &Walk,
    name: &[u8],
) -> Result<()> {
    let slash: &[u8] = if walk.kind() == Kind::Directory {
        b"/"
    } else {
        b""
    };
    let mut shown = [name, slash]
        .concat()
        .replace("/", settings.separator.as_deref().unwrap_or(b"/"));
    if let Some(colors) = colors {
        shown = colors.paint(&shown, walk.name(), &walk.metadata()?);
    }
    cx.out.write(&shown)?;
    cx.out.byte(if settings.ends_with_nul { 0 } else { b'\n' })
}
