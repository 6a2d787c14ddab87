//! A sandboxed command as a program and its arguments, for any process library.

use std::ffi::{OsStr, OsString};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::{iter, process};

use sandbox_process::process::Descriptors;

use crate::launch::HIDDEN_ARGUMENTS;
use crate::{Error, Profile};

/// Bubblewrap reports an exit code on descriptor 8 only if the command ran.
const RUN_AND_REPORT: &str = r#"exec 9>&1; report=$(exec "$@" 8>&1 >&9 9>&-); status=$?
case $report in *exit-code*) exit $status;; esac; exit 125"#;

/// A command line that runs a command in a sandbox. Keep this value until the program has started.
///
/// Bubblewrap takes its seccomp filter and hidden arguments through descriptors, which a command line cannot carry.
/// So the program is `env`, which clears the environment and runs a line of `sh` that opens them and starts `bwrap`.
#[derive(Debug)]
pub struct WrappedCommand {
    args: Vec<OsString>,
    _inputs: Descriptors,
}

impl WrappedCommand {
    /// The program to start.
    pub fn program(&self) -> &OsStr {
        "/usr/bin/env".as_ref()
    }

    /// Its arguments. They hold no variable's value.
    pub fn args(&self) -> &[OsString] {
        &self.args
    }
}

/// Wraps the shell command `command`, which runs with a bash that the sandbox can see, or else with sh.
///
/// `workdir` is relative to the workspace, or a host path that the sandbox shows, or one of the sandbox's own.
///
/// The program ends with the command's status, or with 125 if set-up failed. Any signal that kills it ends the
/// sandbox. The command has no controlling terminal. For typed set-up errors, signals and a terminal, use
/// `blocking::build_command_wrap` or `tokio::build_command_wrap`.
///
/// ```ignore
/// # let folder = tempfile::tempdir()?;
/// # let profile = bwrap::Builder::public_bot(folder.path(), folder.path(), folder.path(), None).build()?;
/// let wrapped = bwrap::wrap::wrap_command(&profile, "whoami", None)?;
/// let output = std::process::Command::new(wrapped.program()).args(wrapped.args()).output()?;
/// assert_eq!(output.stdout, b"sandbox\n");
/// # Ok::<(), bwrap::Error>(())
/// ```
pub fn wrap_command(
    profile: &Profile,
    command: impl AsRef<OsStr>,
    workdir: Option<&Path>,
) -> Result<WrappedCommand, Error> {
    let workdir = profile.working_folder(workdir)?;
    profile.0.layout.refuse_links()?;
    let inputs = profile.inputs(iter::empty(), &profile.0.variables)?;
    let open = |(number, file): (_, &std::os::fd::OwnedFd)| {
        format!(" {number}</proc/{}/fd/{}", process::id(), file.as_raw_fd())
    };
    let script = format!(
        "command exec{} || exit 125; {RUN_AND_REPORT}",
        inputs.iter().map(open).collect::<String>()
    );

    let mut args: Vec<OsString> = ["-i", "/bin/sh", "-c", &script, "sandbox"]
        .map(Into::into)
        .into();
    args.push(profile.bubblewrap()?.into());
    let hidden = HIDDEN_ARGUMENTS.to_string();
    // The parent is that shell, so it does not matter which of the caller's threads starts it.
    let flags = [
        "--die-with-parent",
        "--new-session",
        "--json-status-fd",
        "8",
        // The shell's own. `--clearenv` would need bubblewrap 0.5.
        "--unsetenv",
        "OLDPWD",
        "--unsetenv",
        "SHLVL",
        "--unsetenv",
        "_",
        "--args",
        &hidden,
    ];
    args.extend(
        flags
            .map(Into::into)
            .into_iter()
            .chain(profile.0.options.iter().cloned()),
    );
    args.extend(["--chdir".into(), workdir.into(), "--".into()]);
    args.extend(
        profile
            .shell_command(command.as_ref())
            .into_iter()
            .map(OsString::from_vec),
    );
    Ok(WrappedCommand {
        args,
        _inputs: inputs,
    })
}
