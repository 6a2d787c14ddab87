//! `ln`, `link` and `unlink`

use vbash_kernel::without_stopping;
use vbash_toolkit::backup::Backups;
use vbash_toolkit::framework::expect_operands;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::names::is_same_name;

use super::canonical::{Existence, canonicalize, relative_path};
use super::confirm::confirm;
use super::just_created::JustCreated;
use super::operands::each_operand;
use super::placement::{Placement, Places};

pub(super) static LN: Tool<Settings> = Tool::new(
    "ln",
    "[OPTION]... TARGET... [NAME | DIRECTORY]",
    "Make hard or symbolic links",
    OPTIONS,
    run,
);

pub(super) static LINK: Tool<()> = Tool::new(
    "link",
    "FILE NAME",
    "Make one hard link",
    opt_table![],
    |cx, (), names| {
        expect_operands(&names, 2, 2)?;
        let (file, name) = (&names[0], &names[1]);
        cx.hard_link(file, name)
            .context(|| format!("cannot create link {} to {}", quote(name), quote(file)))
    },
);

pub(super) static UNLINK: Tool<()> = Tool::new(
    "unlink",
    "FILE",
    "Remove one file",
    opt_table![],
    |cx, (), names| {
        expect_operands(&names, 1, 1)?;
        cx.remove_file(&names[0])
            .context(|| format!("cannot unlink {}", quote(&names[0])))
    },
);

#[derive(Default)]
pub(super) struct Settings {
    placement: Placement,
    is_symbolic: bool,
    is_relative: bool,
    follows_target: bool,
    tries_directories: bool,
    replaces: bool,
    asks: bool,
}

impl Places for Settings {
    fn placement(&mut self) -> &mut Placement {
        &mut self.placement
    }
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-s --symbolic", "make symbolic links", |s| {
        s.is_symbolic = true
    }),
    Opt::flag(
        "-r --relative",
        "with -s, point from where the link is",
        |s| s.is_relative = true,
    ),
    Opt::flag("-f --force", "replace existing files", |s| {
        (s.replaces, s.asks) = (true, false)
    }),
    Opt::flag("-i --interactive", "ask before replacing", |s| {
        (s.replaces, s.asks) = (true, true)
    }),
    Opt::flag(
        "-n --no-dereference",
        "a link to a directory is not a DIRECTORY",
        |s| s.placement.keeps_link = true,
    ),
    Opt::flag(
        "-L --logical",
        "link to what a symbolic TARGET points to",
        |s| s.follows_target = true,
    ),
    Opt::flag("-P --physical", "link to a symbolic TARGET itself", |s| {
        s.follows_target = false
    }),
    Opt::flag(
        "-d -F --directory",
        "try to link directories, which only root may",
        |s| s.tries_directories = true,
    ),
    Settings::BACKUP,
    Settings::SUFFIX,
    Settings::TARGET,
    Settings::NO_TARGET,
    Settings::VERBOSE,
];

fn run(cx: &Context, settings: Settings, mut targets: Operands) -> Result<()> {
    let placement = &settings.placement;
    if settings.is_relative && !settings.is_symbolic {
        return Err(Error::new("cannot do --relative without --symbolic"));
    }
    if let Some(directory) = &placement.directory {
        let found = cx.stat(directory);
        let name = quote(directory);
        if !found
            .context(|| format!("failed to access {name}"))?
            .is_dir()
        {
            return Err(Error::new(format_args!("target {name} is not a directory")));
        }
        if placement.is_never_directory {
            return Err(Error::new(
                "cannot combine --target-directory and --no-target-directory",
            ));
        }
    }
    if targets.len() == 1 && placement.directory.is_none() && !placement.is_never_directory {
        targets.push(b".".to_vec());
    }
    let destination = placement.take_destination(cx, &mut targets)?;
    let backups = placement.backups(cx)?;
    let mut created = JustCreated::default();
    each_operand(cx, &targets, |target| {
        let name = destination.of(target);
        link(cx, &settings, backups.as_ref(), &mut created, target, &name)
    })
}

fn link(
    cx: &Context,
    settings: &Settings,
    backups: Option<&Backups>,
    just_created: &mut JustCreated,
    target: &[u8],
    name: &[u8],
) -> Result<()> {
    let pointee = pointee(cx, settings, target, name)?;
    let shown = if settings.is_symbolic {
        &pointee
    } else {
        target
    };
    let mut backup = None;
    let mut replaces = false;
    if (settings.replaces || backups.is_some())
        && let Some(existing) = existing_at(cx, name)?
    {
        if existing.is_dir() {
            return Err(Error::new(format_args!(
                "{}: cannot overwrite directory",
                quote_if_needed(name)
            )));
        }
        let is_forced = settings.replaces && !settings.asks;
        if is_forced && !settings.is_symbolic && !backups.is_some_and(Backups::are_numbered) {
            just_created.protect(name, target)?;
        }
        let replaces_target = if settings.is_symbolic {
            backups.is_none() && is_forced && leads_to_name(cx, &pointee, name, &existing)?
        } else {
            (is_forced || backups.is_some())
                && is_last_way_to(cx, &cx.lstat(&pointee)?, target, name, &existing)?
        };
        if replaces_target {
            return Err(Error::new(format_args!(
                "{} and {} are the same file",
                quote(shown),
                quote(name)
            )));
        }
        if settings.asks && !confirm(cx, format_args!("replace {}", quote(name)))? {
            return Ok(());
        }
        // The link reads its target from its own folder.
        if settings.is_symbolic
            && backups.is_none()
            && leads_to_name(cx, &as_seen_from(name, &pointee), name, &existing)?
        {
            return Err(Error::new(format_args!(
                "{} would point at itself, and its file would be lost",
                quote(name)
            )));
        }
        // Even a backup leaves the name taken, if it was another name of the same file already.
        replaces = true;
        backup = backups.map(|backups| backups.make(cx, name)).transpose()?;
    }
    let create = |name: &[u8]| {
        if settings.is_symbolic {
            cx.symlink(&pointee, name)
        } else {
            cx.hard_link(&pointee, name)
        }
    };
    let created = match create(name) {
        Err(Error::Os(Errno::Exists)) if replaces => cx.replace_with(name, create),
        other => other,
    };
    if let Err(error) = created {
        backup
            .map(|backup| without_stopping(|| cx.rename(&backup, name)).optional())
            .transpose()?;
        return Err(explain(error, settings.is_symbolic, shown, name));
    }
    just_created.add(name)?;
    if settings.placement.is_verbose {
        let backup = backup
            .map(|backup| format!("{} ~ ", quote(&backup)))
            .unwrap_or_default();
        writeln!(
            cx.out,
            "{backup}{} {}> {}",
            quote(name),
            if settings.is_symbolic { '-' } else { '=' },
            quote(shown)
        )?;
    }
    Ok(())
}

fn existing_at(cx: &Context, name: &[u8]) -> Result<Option<Metadata>> {
    match cx.lstat(name) {
        Err(Error::Os(Errno::NotFound)) => Ok(None),
        found => found
            .map(Some)
            .context(|| format!("failed to access {}", quote(name))),
    }
}

/// The text of a symbolic link, or the file that gets a hard link.
fn pointee(cx: &Context, settings: &Settings, target: &[u8], name: &[u8]) -> Result<Vec<u8>> {
    if settings.is_relative && !target.is_empty() {
        let resolve = |name| canonicalize(cx, name, Existence::Nothing, true);
        return Ok(relative_path(
            &resolve(target)?,
            &resolve(path::dir_name(name))?,
        ));
    }
    if settings.is_symbolic {
        return Ok(target.to_vec());
    }
    let inaccessible = || format!("failed to access {}", quote(target));
    let file = if settings.follows_target {
        cx.canonicalize(target).context(inaccessible)?
    } else {
        target.to_vec()
    };
    if cx.lstat(&file).context(inaccessible)?.is_dir() && !settings.tries_directories {
        return Err(Error::new(format_args!(
            "{}: hard link not allowed for directory",
            quote_if_needed(target)
        )));
    }
    Ok(file)
}

/// Whether `name`, which is `existing`, is the very name `target` or the only name of the `file` there.
fn is_last_way_to(
    cx: &Context,
    file: &Metadata,
    target: &[u8],
    name: &[u8],
    existing: &Metadata,
) -> Result<bool> {
    Ok(file.is_same_file(existing) && (existing.links == 1 || is_same_name(cx, target, name)?))
}

/// The same, for the file that `target` leads to.
fn leads_to_name(cx: &Context, target: &[u8], name: &[u8], existing: &Metadata) -> Result<bool> {
    match cx.stat(target).optional()? {
        Some(file) => is_last_way_to(cx, &file, target, name, existing),
        None => Ok(false),
    }
}

fn as_seen_from(link: &[u8], pointee: &[u8]) -> Vec<u8> {
    if pointee.starts_with(b"/") {
        pointee.to_vec()
    } else {
        path::join(path::dir_name(link), pointee)
    }
}

fn explain(error: Error, is_symbolic: bool, target: &[u8], name: &[u8]) -> Error {
    let (kind, link) = (if is_symbolic { "symbolic" } else { "hard" }, quote(name));
    let tail = match error {
        _ if is_symbolic && target.is_empty() => " -> ''".into(),
        Error::Os(Errno::Exists | Errno::ReadOnly | Errno::NoSpace) => String::new(),
        _ if is_symbolic => String::new(),
        _ => format!(" => {}", quote(target)),
    };
    error.context(format_args!("failed to create {kind} link {link}{tail}"))
}
