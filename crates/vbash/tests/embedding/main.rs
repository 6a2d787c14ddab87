//! The virtual backend as an embedder uses it.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "the tests play the host"
)]

#[macro_use]
extern crate harness;

mod custom_commands;
mod forks;
mod full_sandboxes;
#[cfg(feature = "git")]
mod guarded_git;
mod isolation;
mod jobs;
mod limits;
#[cfg(unix)]
mod mounts;
#[cfg(feature = "http")]
mod network;
#[cfg(unix)]
mod overlays;
mod proc;
#[cfg(unix)]
mod rewrites;
#[cfg(feature = "http")]
mod server;
mod snapshots;

use std::process::ExitCode;

use vbash::{Exit, Output, Policy, Request, Sandbox, Stdin, Vbash};

fn main() -> ExitCode {
    harness::run([])
}

fn with(policy: Policy) -> Vbash {
    Vbash::builder()
        .allow_mounts_under(std::env::temp_dir())
        .policy(policy)
        .build()
        .unwrap()
}

/// What a script that succeeds prints.
#[track_caller]
fn printed(bash: &mut Vbash, script: &str) -> String {
    let output = bash.exec(script).unwrap();
    assert_eq!(
        output.exit,
        Exit::Code(0),
        "{script}: {}",
        output.stderr_text()
    );
    output.stdout_text().into_owned()
}

/// Runs a line as `sandbox shell` does.
fn typed(bash: &mut Vbash, line: &str) -> Output {
    let request = Request::script(line).interactive().leave_jobs();
    bash.capture(request, Stdin::Empty).unwrap()
}

/// What a script that fails by itself says.
#[track_caller]
fn complaint(bash: &mut Vbash, script: &str) -> String {
    let output = bash.exec(script).unwrap();
    assert!(
        matches!(output.exit, Exit::Code(1..127)),
        "{script}: {} {}",
        output.exit,
        output.stderr_text()
    );
    output.stderr_text().into_owned()
}

#[track_caller]
fn assert_mentions(text: impl ToString, part: &str) {
    assert!(
        text.to_string().contains(part),
        "{:?} lacks {part:?}",
        text.to_string()
    );
}
