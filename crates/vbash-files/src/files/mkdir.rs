//! `mkdir`, `mkfifo` and `mknod`

use vbash_kernel::Permission;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;
use vbash_toolkit::framework::{expect_operands, require_operands};
use vbash_toolkit::mode::Mode;

use super::operands::each_operand;

pub(super) static MKDIR: Tool<Settings> = Tool::new(
    "mkdir",
    "[OPTION]... DIRECTORY...",
    "Create directories",
    opt_table![
        MODE,
        Opt::flag(
            "-p --parents",
            "create missing parents, and accept what exists",
            |s| s.makes_parents = true,
        ),
        Opt::flag("-v --verbose", "name each new directory", |s| {
            s.is_verbose = true
        }),
        CONTEXT,
    ],
    mkdir,
);

pub(super) static MKFIFO: Tool<Settings> = Tool::new(
    "mkfifo",
    "[OPTION]... NAME...",
    "Create named pipes",
    opt_table![MODE, CONTEXT],
    mkfifo,
);

pub(super) static MKNOD: Tool<Settings> = Tool::new(
    "mknod",
    "[OPTION]... NAME TYPE [MAJOR MINOR]",
    "Create a named pipe",
    opt_table![MODE, CONTEXT],
    mknod,
)
.notes("TYPE is p. As for any ordinary user, the devices b, c and u cannot be made.");

const MODE: Opt<Settings> = Opt::value(
    "-m --mode",
    "MODE",
    "set the permissions, as chmod does",
    |s, mode| set(&mut s.mode, mode),
);
const CONTEXT: Opt<Settings> = super::security_context();

#[derive(Default)]
pub(super) struct Settings {
    mode: Option<Vec<u8>>,
    makes_parents: bool,
    is_verbose: bool,
}

fn mkdir(cx: &Context, settings: Settings, names: Operands) -> Result<()> {
    require_operands(&names, 1)?;
    let parse = |text| {
        Mode::parse(text)
            .ok_or_else(|| Error::new(format_args!("invalid mode {}", quote_value(text))))
    };
    let mode = settings.mode.as_deref().map(parse).transpose()?;
    // The real tool enters each parent in turn, so it has no limit on the whole path.
    cx.allow_long_paths(settings.makes_parents);
    let announce = |name: &[u8]| {
        if settings.is_verbose {
            writeln!(cx.out, "mkdir: created directory {}", quote(name))
        } else {
            Ok(())
        }
    };
    each_operand(cx, &names, |name| {
        if settings.makes_parents {
            make_parents(cx, name, None, announce)?;
        }
        let first_mode = mode
            .as_ref()
            .map_or(0o777, |mode| mode.apply(0o777, true, cx.umask()));
        if !make_directory(cx, name, first_mode, settings.makes_parents)? {
            return Ok(());
        }
        if let Some(mode) = &mode {
            let wanted = mode.apply(0o777 | inherited_bits(cx, name)?, true, cx.umask());
            cx.chmod(name, wanted).context(|| cannot_create(name))?;
        }
        announce(name)
    })
}

/// The set-group-id bit, if a new directory has got it from its parent.
pub(super) fn inherited_bits(cx: &Context, name: &[u8]) -> Result<u32> {
    Ok(cx.stat(name)?.mode & 0o2000)
}

/// Creates the missing directories that lead to `name`. Without a `mode` they follow the umask, but stay usable.
pub(super) fn make_parents(
    cx: &Context,
    name: &[u8],
    mode: Option<u32>,
    announce: impl Fn(&[u8]) -> Result<()>,
) -> Result<()> {
    if cx
        .stat(path::dir_name(name))
        .optional()?
        .is_some_and(|parent| parent.is_dir())
    {
        return Ok(());
    }
    let mode = mode.or((cx.umask() & 0o300 != 0).then(|| 0o777 & !cx.umask() | 0o300));
    let name = path::trim_slashes(name);
    for parent in name
        .find_iter("/")
        .filter(|&end| end > 0 && name[end - 1] != b'/')
        .map(|end| &name[..end])
    {
        match cx.stat(parent) {
            Ok(found) if found.is_dir() => cx.access(parent, Permission::Execute),
            Ok(_) => Err(Errno::NotDirectory.into()),
            Err(Error::Os(Errno::NotFound)) => {
                if make_directory(cx, parent, 0o777, true)? {
                    if let Some(mode) = mode {
                        cx.chmod(parent, mode | inherited_bits(cx, parent)?)?;
                    }
                    announce(parent)?;
                }
                Ok(())
            }
            Err(error) => Err(error),
        }
        .context(|| cannot_create(parent))?;
    }
    Ok(())
}

/// Tells whether the directory is new. The umask applies to `mode`.
pub(super) fn make_directory(
    cx: &Context,
    name: &[u8],
    mode: u32,
    may_exist: bool,
) -> Result<bool> {
    let errno = match cx.create_dir(name, mode) {
        Err(Error::Os(errno)) if may_exist => errno,
        created => return created.map(|()| true).context(|| cannot_create(name)),
    };
    match cx.stat(name) {
        Ok(found) if found.is_dir() => Ok(false),
        Err(error @ Error::Os(Errno::SymlinkLoop)) if errno == Errno::Exists => {
            Err(error.context(format_args!("cannot stat {}", quote_value(name))))
        }
        Ok(_) | Err(Error::Os(_)) => Err(errno).context(|| cannot_create(name)),
        Err(error) => Err(error),
    }
}

fn cannot_create(name: &[u8]) -> String {
    format!("cannot create directory {}", quote_value(name))
}

/// The mode for a new pipe. The umask is cleared if it is not to apply.
fn prepare_mode(cx: &Context, settings: &Settings) -> Result<u32> {
    let mut mode = 0o666;
    if let Some(text) = &settings.mode {
        mode = Mode::parse(text)
            .ok_or_else(|| Error::new("invalid mode"))?
            .apply(mode, false, cx.umask());
        cx.set_umask(0);
    }
    if mode > 0o777 {
        return Err(Error::new("mode must specify only file permission bits"));
    }
    Ok(mode)
}

fn mknod(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    let mode = prepare_mode(cx, &settings)?;
    require_operands(&operands, 2)?;
    let (name, kind) = (&operands[0], &operands[1]);
    let count = if kind.starts_with(b"p") { 2 } else { 4 };
    expect_operands(&operands, count, count)?;
    let created = match kind.first() {
        Some(b'p') => cx.create_fifo(name, mode),
        Some(b'b' | b'c' | b'u') => Err(Errno::NotPermitted.into()),
        _ => {
            return Err(Error::usage(format_args!(
                "invalid device type {}",
                quote_value(kind)
            )));
        }
    };
    created.context(|| quote_if_needed(name))
}

fn mkfifo(cx: &Context, settings: Settings, names: Operands) -> Result<()> {
    let mode = prepare_mode(cx, &settings)?;
    each_operand(cx, &names, |name| {
        cx.create_fifo(name, mode)
            .context(|| format!("cannot create fifo {}", quote(name)))
    })
}
