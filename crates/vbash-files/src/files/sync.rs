//! `sync`

use vbash_kernel::Permission;
use vbash_toolkit::framework::prelude::*;

pub(super) static SYNC: Tool<Settings> = Tool::new(
    "sync",
    "[OPTION] [FILE]...",
    "Check that files exist: the sandbox delays no write",
    OPTIONS,
    run,
)
.notes("It does not ask the host to flush its own caches.");

#[derive(Default)]
pub(super) struct Settings {
    only_data: bool,
    whole_filesystem: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-d --data", "only the files' content", |s| {
        s.only_data = true
    }),
    Opt::flag(
        "-f --file-system",
        "the filesystems that hold the files",
        |s| s.whole_filesystem = true,
    ),
];

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    if settings.only_data && settings.whole_filesystem {
        return Err(Error::new("cannot specify both --data and --file-system"));
    }
    if settings.only_data && files.is_empty() {
        return Err(Error::new("--data needs at least one argument"));
    }
    for file in &files {
        let usable = match cx.access(file, Permission::Read) {
            Err(Error::Os(_)) => cx.access(file, Permission::Write),
            readable => readable,
        };
        cx.attempt(usable.context(|| format!("error opening {}", quote(file))))?;
    }
    Ok(())
}
