//! Commands that create, copy, change and remove files.

mod attributes;
mod backup;
mod canonical;
mod chmod;
mod confirm;
mod ln;
mod mkdir;
mod names;
pub(crate) mod operands;
mod placement;
mod realpath;
mod rm;
mod rmdir;
mod touch;

use crate::framework::{Command, Opt};

pub(crate) const COMMANDS: &[&dyn Command] = &[
    &names::BASENAME,
    &chmod::CHMOD,
    &names::DIRNAME,
    &ln::LINK,
    &ln::LN,
    &mkdir::MKDIR,
    &mkdir::MKFIFO,
    &realpath::READLINK,
    &realpath::REALPATH,
    &rm::RM,
    &rmdir::RMDIR,
    &touch::TOUCH,
    &ln::UNLINK,
];

/// SELinux's option, which GNU's tools also accept where there is no SELinux.
const fn security_context<S>() -> Opt<S> {
    Opt::flag("-Z --context", "no effect: files have no security context", |_| {})
}
