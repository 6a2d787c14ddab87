//! The subcommands that make a repository, or move history between two.
//!
//! A `transport` lists another repository's references and supplies a pack. `download` decides what to
//! ask it for, and checks what comes. Only then do `fetch` and `clone` move references.

mod clone;
mod download;
mod fetch;
mod init;
mod ls_remote;
mod pull;
mod push;
mod reachable;
mod refspec;
mod remote;
mod transport;

use crate::cli::Subcommand;
use crate::prelude::*;

pub const SUBCOMMANDS: &[&dyn Subcommand] = &[
    &clone::CLONE,
    &Logged(&fetch::FETCH),
    &init::INIT,
    &ls_remote::LS_REMOTE,
    &Logged(&pull::PULL),
    &push::PUSH,
    &remote::REMOTE,
];

const REFLOG_ACTION: &str = "GIT_REFLOG_ACTION";

/// A subcommand that the reference logs quote with its arguments.
struct Logged(&'static dyn Subcommand);

impl Subcommand for Logged {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn summary(&self) -> &'static str {
        self.0.summary()
    }

    fn run(&self, cx: &Context, args: Vec<Vec<u8>>) -> Result<()> {
        if cx.var(REFLOG_ACTION).is_none() {
            let mut words = vec![self.name().into()];
            words.extend(args.iter().map(|arg| transport::without_credentials(arg)));
            let mut environment = cx.environment();
            environment.set(REFLOG_ACTION.as_bytes(), &bstr::join(" ", words));
            cx.set_environment(environment);
        }
        self.0.run(cx, args)
    }
}

/// Prints the failure of a step that git runs as a command of its own, so that the caller goes on.
fn report_step<T>(cx: &Context, outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(Error::Stopped) => Err(Error::Stopped),
        Err(error) => {
            cx.set_status(1);
            cx.write_stderr(format!("fatal: {error}\n").as_bytes())?;
            Ok(None)
        }
    }
}

/// A new view of the repository, which sees the packs and the settings that were added meanwhile.
fn reopen<'a>(repo: &Repo<'a>) -> Result<Repo<'a>> {
    Repo::open(repo.cx, repo.git_dir.clone(), repo.work_tree.clone(), None)
}
