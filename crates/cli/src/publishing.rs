//! Commands that need more of a login than reading. Most stop before they send anything, and advise logging in.

use sandbox::{Denial, Exit, Handle, Job, Remedy, Request, Sandbox};

use crate::report::in_flags;

const NPM: &[&str] = &[
    "access",
    "deprecate",
    "dist-tag",
    "owner",
    "publish",
    "unpublish",
    "whoami",
];

/// Each tool, and its subcommands that do.
const COMMANDS: &[(&str, &[&str])] = &[
    ("bun", &["publish"]),
    ("cargo", &["owner", "publish", "yank"]),
    ("gem", &["owner", "push", "yank"]),
    ("npm", NPM),
    ("pnpm", NPM),
    ("poetry", &["publish"]),
    ("uv", &["publish"]),
    ("yarn", &["publish", "npm"]),
];

/// The line for such a command that has failed, unless a denial has told the cause.
pub fn hint(sandbox: &Handle, request: &Request, exit: Exit) -> Option<String> {
    let (Job::Program(program), Exit::Code(1..)) = (&request.job, exit) else {
        return None;
    };
    let name = program.rsplit(|&byte| byte == b'/').next()?;
    let (tool, subcommands) = COMMANDS.iter().find(|(tool, _)| tool.as_bytes() == name)?;
    let first = request.args.iter().find(|word| !word.starts_with(b"-"))?;
    // `yarn npm audit` fails for what it finds.
    if request.args.iter().any(|word| word == b"audit") {
        return None;
    }
    let subcommand = subcommands.iter().find(|word| word.as_bytes() == *first)?;

    let mut denials = sandbox.denials().iter();
    if denials.any(|denial| matches!(denial, Denial::ReadOnlyToken { .. })) {
        return None;
    }
    let remedy = in_flags(&Remedy::RunOutside);
    Some(format!(
        "`{tool} {subcommand}` may need your login, which no command in the sandbox gets; {remedy}"
    ))
}
