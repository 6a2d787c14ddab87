//! Commands that create, copy, change and remove files.

mod attributes;
mod canonical;
mod chmod;
mod chown;
mod confirm;
mod copy;
mod cp;
mod dd;
mod install;
mod just_created;
mod ln;
mod mkdir;
mod mktemp;
mod mv;
mod names;
mod operands;
mod pathchk;
mod placement;
mod realpath;
mod rename;
mod rm;
mod rmdir;
mod shred;
mod sync;
mod touch;
mod truncate;

use vbash_toolkit::framework::{Command, Opt};

/// The family's rows of the command table.
pub const COMMANDS: &[&dyn Command] = &[
    &names::BASENAME,
    &chown::CHGRP,
    &chmod::CHMOD,
    &chown::CHOWN,
    &cp::CP,
    &dd::DD,
    &names::DIRNAME,
    &install::INSTALL,
    &ln::LINK,
    &ln::LN,
    &mkdir::MKDIR,
    &mkdir::MKFIFO,
    &mkdir::MKNOD,
    &mktemp::MKTEMP,
    &mv::MV,
    &pathchk::PATHCHK,
    &realpath::READLINK,
    &realpath::REALPATH,
    &rename::RENAME,
    &rm::RM,
    &rmdir::RMDIR,
    &shred::SHRED,
    &sync::SYNC,
    &touch::TOUCH,
    &truncate::TRUNCATE,
    &ln::UNLINK,
];

/// SELinux's option, which GNU's tools also accept where there is no SELinux.
const fn security_context<S>() -> Opt<S> {
    Opt::flag(
        "-Z --context",
        "no effect: files have no security context",
        |_| {},
    )
}
