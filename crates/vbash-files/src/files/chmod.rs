//! `chmod`

use vbash_toolkit::framework::expect_operands;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::mode::{Mode, permissions_text};
use vbash_toolkit::walk::{Follow, Walk};

use super::attributes::{
    CHANGES, NO_PRESERVE_ROOT, PRESERVE_ROOT, RECURSIVE, REFERENCE, SILENT, Settings, VERBOSE,
};

pub(super) static CHMOD: Tool<Settings> = Tool::new(
    "chmod",
    "[OPTION]... MODE[,MODE]... FILE...",
    "Change the permissions of files",
    opt_table![
        CHANGES,
        VERBOSE,
        SILENT,
        RECURSIVE,
        REFERENCE,
        PRESERVE_ROOT,
        NO_PRESERVE_ROOT,
    ],
    run,
)
.operands_like(looks_like_option)
.noting_arguments(|settings, args| {
    let after_options = args.iter().skip_while(|arg| *arg != b"--").skip(1);
    settings.plain_operands = after_options.count();
})
.notes("A MODE is octal, or of the form [ugoa]*([-+=]([rwxXst]*|[ugo]))+");

/// Whether it is a mode such as `-w`.
fn looks_like_option(argument: &[u8]) -> bool {
    matches!(argument, [b'-', letter, ..] if b"rwxXstugoa,+=01234567".contains(letter))
}

fn run(cx: &Context, mut settings: Settings, mut operands: Operands) -> Result<()> {
    let plain = operands.split_off(operands.len().saturating_sub(settings.plain_operands));
    let (mut clauses, mut files): (Operands, Operands) =
        operands.into_iter().partition(|it| looks_like_option(it));
    files.extend(plain);
    let warns_of_umask = !clauses.is_empty();
    if warns_of_umask && settings.reference.is_some() {
        return Err(Error::usage("cannot combine mode and --reference options"));
    }
    if !warns_of_umask && settings.reference.is_none() {
        expect_operands(&files, 2, usize::MAX)?;
        clauses.push(files.remove(0));
    }
    expect_operands(&files, 1, usize::MAX)?;
    let text = clauses.join(&b',');
    let mode = settings
        .reference(cx)?
        .map(|reference| Mode::exactly(reference.mode))
        .or_else(|| Mode::parse(&text));
    let mode =
        mode.ok_or_else(|| Error::usage(format_args!("invalid mode: {}", quote_value(&text))))?;
    settings.follow = Follow::Root;
    let unreachable = |name: &str| format!("{name} could not be accessed");
    settings.each_file(cx, &files, false, unreachable, |walk| {
        change(cx, &settings, &mode, warns_of_umask, walk)
    })
}

fn change(
    cx: &Context,
    settings: &Settings,
    mode: &Mode,
    warns_of_umask: bool,
    walk: &Walk,
) -> Result<()> {
    let name = || quote(walk.path());
    match walk.kind() {
        Kind::Symlink if walk.depth() == 0 => {
            if settings.announces(false) {
                writeln!(cx.out, "{} could not be accessed", name())?;
            }
            return Err(Error::new(format_args!(
                "cannot operate on dangling symlink {}",
                name()
            )));
        }
        Kind::Symlink if settings.announces(false) => {
            return writeln!(
                cx.out,
                "neither symbolic link {} nor referent has been changed",
                name()
            );
        }
        Kind::Symlink => return Ok(()),
        _ => {}
    }
    let found = walk
        .metadata()
        .context(|| format!("cannot access {}", name()))?;
    let (old, new) = (
        found.mode,
        mode.apply(found.mode, found.is_dir(), cx.umask()),
    );
    let changed = cx
        .chmod(walk.path(), new)
        .context(|| format!("changing permissions of {}", name()));
    if settings.announces(changed.is_ok() && new != old) {
        let [from, to] = [old, new].map(|mode| format!("{mode:04o} ({})", permissions_text(mode)));
        match changed {
            Err(_) => writeln!(
                cx.out,
                "failed to change mode of {} from {from} to {to}",
                name()
            )?,
            Ok(()) if new == old => writeln!(cx.out, "mode of {} retained as {to}", name())?,
            Ok(()) => writeln!(cx.out, "mode of {} changed from {from} to {to}", name())?,
        }
    }
    changed?;
    let expected = mode.apply(old, found.is_dir(), 0);
    if warns_of_umask && new & !expected != 0 {
        let (name, [new, expected]) = (
            quote_if_needed(walk.path()),
            [new, expected].map(permissions_text),
        );
        cx.report(Error::new(format_args!(
            "{name}: new permissions are {new}, not {expected}"
        )))?;
    }
    Ok(())
}
