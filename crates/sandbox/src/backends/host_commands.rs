//! Names in the virtual shell that run the host's program, on the Landlock
//! backend. Each run gets a sandbox of its own, with the shell's policy.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use sandbox_core::{Io, Request, Result, Sandbox, Sink, Stdin};
use vbash::{Invocation, Vbash};

use super::{Plan, landlock};

/// These describe the virtual machine. The runner has its own.
const OWN_VARIABLES: [&str; 8] = [
    "_", "HOME", "LOGNAME", "OLDPWD", "PATH", "PWD", "SHLVL", "USER",
];
/// The folder and the command are arguments, so neither is read as syntax.
const LAUNCH: &str = r#"cd -- "$1" && shift && exec -- "$@""#;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Builds the virtual sandbox, with the host commands that `plan` names.
pub(super) fn build(mut builder: vbash::Builder, plan: Plan) -> Result<Vbash> {
    let runner = Arc::new(Runner {
        plan: plan.for_host_command(),
        changes_dir: OnceLock::new(),
    });
    for name in &runner.plan.config.host_command {
        let runner = runner.clone();
        let program = name.clone();
        builder = builder.command(name, move |call| runner.run(&program, call));
    }
    let bash = builder.build()?;
    if let Some(folder) = bash.changes_dir() {
        runner.changes_dir.get_or_init(|| folder.into());
    }
    Ok(bash)
}

struct Runner {
    plan: Plan,
    /// The virtual sandbox's, so that both work on one overlay. A temporary one
    /// is known only once that has been built.
    changes_dir: OnceLock<PathBuf>,
}

impl Runner {
    fn plan(&self) -> Plan {
        let mut plan = self.plan.clone();
        plan.changes_dir = self.changes_dir.get().cloned();
        plan
    }

    fn run(&self, program: &str, call: &mut Invocation) -> Result<u8, Failure> {
        let folder = Path::new(str::from_utf8(call.working_dir())?);
        if !self.is_shared(folder) {
            let rule = "a host command runs only in the workspace or a mount";
            return Err(format!("{} is virtual; {rule}", folder.display()).into());
        }
        let mut plan = self.plan();
        for (name, value) in call.vars() {
            let name = str::from_utf8(name)?;
            if !OWN_VARIABLES.contains(&name) {
                plan.policy = plan.policy.env(name, str::from_utf8(value)?);
            }
        }
        let mut sandbox = landlock::open(plan)?;

        let request = Request::named_script("sandbox", LAUNCH)
            .args([call.working_dir(), program.as_bytes()])
            .args(call.args().to_vec())
            .cancelled_by(call.cancel_handle());
        let stdin = Stdin::Reader(Box::new(call.stdin()));
        let mut stdout = call.stdout();
        let mut stderr = call.stderr();
        let io = Io::new(stdin, Sink::Writer(&mut stdout), Sink::Writer(&mut stderr));
        let exit = sandbox.run(request, io)?;

        for denial in sandbox.denials() {
            call.report_denial(denial.clone())?;
        }
        // The call goes on, and a status of 137 alone would not name the limit.
        if exit.is_limit() {
            writeln!(stderr, "{program}: {}", exit.worded(self.plan.wording))?;
        }
        Ok(exit.status())
    }

    /// Whether a host command sees this folder of the virtual shell.
    fn is_shared(&self, folder: &Path) -> bool {
        let policy = &self.plan.policy;
        if let Some(workspace) = &policy.workspace
            && folder.starts_with(&workspace.path)
        {
            return true;
        }
        policy
            .mounts
            .iter()
            .any(|mount| folder.starts_with(&mount.guest))
    }
}
