//! The `sandbox` binary, run as a user would.

#[macro_use]
extern crate harness;

mod analyze;
mod audit;
mod cases;
#[cfg(any(target_os = "linux", feature = "python"))]
mod certificates;
#[cfg(unix)]
mod clients;
#[cfg(target_os = "linux")]
mod compressors;
#[cfg(all(target_os = "linux", feature = "python"))]
mod containment;
#[cfg(all(target_os = "linux", feature = "python"))]
mod databases;
#[cfg(target_os = "linux")]
mod full_disk;
#[cfg(target_os = "linux")]
mod host_commands;
#[cfg(target_os = "linux")]
mod jobs;
#[cfg(target_os = "linux")]
mod laptop;
mod large_session;
#[cfg(target_os = "linux")]
mod linux;
mod mcp;
#[cfg(target_os = "linux")]
mod overlays;
mod policy_file;
mod run;
#[cfg(feature = "python")]
mod runtime;
mod session;
#[cfg(target_os = "linux")]
mod signals;
#[cfg(unix)]
mod walks;
#[cfg(target_os = "linux")]
mod workflow;

use std::io::Write;
use std::process::{Command, ExitCode, Stdio};

fn main() -> ExitCode {
    harness::run(cases::all())
}

fn sandbox() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sandbox"));
    command.stdin(Stdio::null());
    command
}

#[derive(Debug)]
struct Finished {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Finished {
    fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    fn with_input(command: &mut Command, input: &[u8]) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child.wait_with_output().unwrap().into()
    }

    /// What a successful run printed.
    #[track_caller]
    fn printed(self) -> String {
        assert_eq!(self.status, 0, "{self:?}");
        self.stdout
    }

    #[track_caller]
    fn assert_refused(self, cause: &str) {
        assert_eq!((self.status, &*self.stdout), (125, ""), "{self:?}");
        assert!(
            self.stderr.starts_with("sandbox: ") && self.stderr.contains(cause),
            "{self:?}"
        );
    }
}

impl From<std::process::Output> for Finished {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code().unwrap(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

/// `sandbox run ARGS`
fn run(args: &[&str]) -> Finished {
    Finished::of(sandbox().arg("run").args(args))
}
