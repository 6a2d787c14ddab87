//! The commands that `system` and pipes run.

use vbash_kernel::{Environment, Status};
use vbash_toolkit::framework::prelude::*;

use crate::awk::runtime::Machine;

/// A command for `sh -c`, ready to run.
pub(in crate::awk::runtime) struct Subshell {
    argv: Vec<Vec<u8>>,
    environment: Environment,
    /// Its standard output, where that is not awk's own.
    pub(super) stdout: Option<File>,
    lease: Lease,
}

impl Machine<'_> {
    pub(in crate::awk::runtime) fn subshell(&mut self, command: &[u8]) -> Result<Subshell> {
        let (environment, mut lease) = self.environment()?;
        lease.grow(command.len())?;
        Ok(Subshell {
            argv: vec![b"/bin/sh".to_vec(), b"-c".to_vec(), command.to_vec()],
            environment,
            stdout: self.input.edit.as_ref().map(|edit| edit.file().clone()),
            lease,
        })
    }
}

impl Subshell {
    pub(in crate::awk::runtime) fn exec(self, child: &Process) -> Result<u8> {
        let Self {
            argv,
            environment,
            stdout,
            lease: _lease,
        } = self;
        if let Some(stdout) = stdout {
            child.set_fd(1, stdout)?;
        }
        child.set_environment(environment);
        child.exec(argv)
    }

    /// How `system` and `close` tell a command's end.
    pub(in crate::awk::runtime) fn result(status: Status) -> f64 {
        let is_killed = matches!(status, Status::Killed(_));
        f64::from(status.code()) + if is_killed { 128.0 } else { 0.0 }
    }
}
