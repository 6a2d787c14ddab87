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

const OPTIONS: &[Opt<Settings>] = &[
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
                Err(Error::Os(Errno::NotEmpty)) if settings.ignores_non_empty => return Ok(()),
                Err(Error::Os(Errno::NotDirectory))
                    if name.ends_with(b"/") && cx.stat(name).optional()?.is_some() =>
                {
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
