//! `--host-command`: names in the virtual shell that run the host's program, under the Landlock runner.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use sandbox_core::{Error, Io, Limit, Policy, Request, Result, Sandbox, Sink, Stdin};
use vbash::{Invocation, Vbash};

use crate::options::Options;
use crate::report;

/// These describe the virtual machine. The runner has its own.
const OWN_VARIABLES: [&str; 8] = [
    "_", "HOME", "LOGNAME", "OLDPWD", "PATH", "PWD", "SHLVL", "USER",
];
const LAUNCH: &str = r#"cd -- "$1" && shift && exec -- "$@""#;

struct Runner {
    options: Options,
    policy: Policy,
    /// The virtual sandbox's, so that both work on one overlay.
    changes_dir: OnceLock<PathBuf>,
}

/// Adds the commands that `options` names to the sandbox that `build` makes.
pub fn with_host_commands(
    builder: vbash::Builder,
    options: &Options,
    policy: &Policy,
    build: impl FnOnce(vbash::Builder) -> Result<Vbash>,
) -> Result<Vbash> {
    if policy.workspace.is_none() {
        return Err(Error::InvalidPolicy(
            "a host command sees no virtual files; add --workspace DIR".into(),
        ));
    }
    let runner = Arc::new(Runner {
        options: options.clone(),
        policy: policy.clone(),
        changes_dir: OnceLock::new(),
    });
    let bash = build(options.host_command.iter().fold(builder, |builder, name| {
        let (runner, program) = (runner.clone(), name.clone());
        builder.command(name, move |call| runner.run(&program, call))
    }))?;
    if let Some(folder) = bash.changes_dir() {
        runner.changes_dir.get_or_init(|| folder.into());
    }
    // A policy that this machine cannot enforce is refused before the script starts.
    runner.open(policy.clone()).map(|_| bash)
}

impl Runner {
    fn open(&self, mut policy: Policy) -> Result<landlock_run::Landlock> {
        // The virtual shell enforces these on the whole call.
        (policy.limits.commands, policy.limits.streamed_output) = (Limit::Default, Limit::Default);
        let builder = super::opened::landlock(
            &self.options,
            policy,
            self.changes_dir.get().map(PathBuf::as_path),
        )?;
        builder
            .forward_signals(false)
            .keep_shell_state(false)
            .build()
    }

    fn run(
        &self,
        program: &str,
        call: &mut Invocation,
    ) -> Result<u8, Box<dyn std::error::Error + Send + Sync>> {
        let folder = Path::new(str::from_utf8(call.working_dir())?);
        let mounts = self
            .policy
            .mounts
            .iter()
            .map(|mount| Path::new(&mount.guest));
        if !self
            .policy
            .workspace
            .iter()
            .map(|workspace| &*workspace.path)
            .chain(mounts)
            .any(|shared| folder.starts_with(shared))
        {
            return Err(format!(
                "{} is virtual; a host command runs only in the workspace or a mount",
                folder.display()
            )
            .into());
        }
        let mut policy = self.policy.clone();
        for (name, value) in call.vars() {
            let (name, value) = (str::from_utf8(name)?, str::from_utf8(value)?);
            if !OWN_VARIABLES.contains(&name) {
                policy = policy.env(name, value);
            }
        }
        let mut sandbox = self.open(policy)?;
        let request =
            Request::named_script("sandbox", LAUNCH).args([call.working_dir(), program.as_bytes()]);
        let (mut stdout, mut stderr) = (call.stdout(), call.stderr());
        let io = Io::new(
            Stdin::Reader(Box::new(call.stdin())),
            Sink::Writer(&mut stdout),
            Sink::Writer(&mut stderr),
        );
        let exit = sandbox.run(
            request
                .args(call.args().to_vec())
                .cancelled_by(call.cancel_handle()),
            io,
        )?;
        report::ending(exit, sandbox.denials());
        Ok(exit.status())
    }
}

/// Tells of `--host-command`, if the host has programs that the script looked for in vain.
pub fn suggest_host_commands(bash: &Vbash) {
    let names: Vec<&str> = bash
        .unknown_commands()
        .filter(|name| which::which(name).is_ok())
        .collect();
    if !names.is_empty() {
        let names = names.join(",");
        report::say(format_args!(
            "to run the host's {names} in a Linux sandbox, pass --host-command {names}"
        ));
    }
}
