//! `rmdir`

use vbash_toolkit::framework::prelude::*;

use super::operands::each_operand;

pub(super) static RMDIR: Tool<Settings> = Tool::new(
    "rmdir",
    "[OPTION]... DIRECTORY...",
    "Remove empty directories",
    OPTIONS,
    run,
);

#[derive(Default)]
pub(super) struct Settings {
    removes_parents: bool,
    ignores_non_empty: bool,
    is_verbose: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-p --parents",
        "also remove the parents that the path names",
        |s| s.removes_parents = true,
    ),
    Opt::flag(
        "--ignore-fail-on-non-empty",
        "say nothing of a directory with entries",
        |s| s.ignores_non_empty = true,
    ),
    Opt::flag("-v --verbose", "name each directory", |s| {
        s.is_verbose = true
    }),
];

fn run(cx: &Context, settings: Settings, names: Operands) -> Result<()> {
    each_operand(cx, &names, |mut name| {
        let mut noun = "";
        loop {
            if settings.is_verbose {
                writeln!(cx.out, "rmdir: removing directory, {}", quote(name))?;
            }
            match cx.remove_dir(name) {
                Err(Error::Os(errno))
                    if settings.ignores_non_empty && is_for_entries(cx, name, errno)? =>
                {
                    return Ok(());
                }
                Err(Error::Os(Errno::NotDirectory)) if is_link_with_slash(cx, name)? => {
                    Err(Error::new("Symbolic link not followed"))
                }
                other => other,
            }
            .context(|| format!("failed to remove {noun}{}", quote(name)))?;
            if !settings.removes_parents || !path::trim_slashes(name).contains(&b'/') {
                return Ok(());
            }
            (name, noun) = (path::dir_name(name), "directory ");
        }
    })
}

/// Whether the directory has entries, and so could not have gone whatever else is wrong.
fn is_for_entries(cx: &Context, name: &[u8], errno: Errno) -> Result<bool> {
    match errno {
        Errno::NotEmpty => Ok(true),
        Errno::PermissionDenied | Errno::NotPermitted | Errno::ReadOnly | Errno::Busy => {
            let entries = cx.read_dir(name).optional()?;
            Ok(entries.is_some_and(|entries| !entries.is_empty()))
        }
        _ => Ok(false),
    }
}

fn is_link_with_slash(cx: &Context, name: &[u8]) -> Result<bool> {
    if !name.ends_with(b"/") {
        return Ok(false);
    }
    let found = cx.lstat(path::trim_slashes(name)).optional()?;
    Ok(found.is_some_and(|found| found.is_symlink()))
}
