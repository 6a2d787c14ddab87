//! One call of a shim.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::ops::RangeInclusive;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::sys::signal::{Signal, raise};
use sandbox::shim::{self, BYPASS, Confined, Plan, Reason};
use sandbox::{Error, Key, Remedy, Request, Result, Sandbox};

use super::{outputs, verify};
use crate::reinstall::LockWatch;
use crate::{SUCCESS, grants, open, report, run};

/// As a shell gives for a command that it cannot find.
const NOT_FOUND: u8 = 127;
/// For a global install, a change of settings or an output that the tool thinks it has made.
const NO_EFFECT: u8 = 1;
const KILLED: RangeInclusive<u8> = 129..=159;
const INTERRUPTED: u8 = 128 + Signal::SIGINT as u8;

pub fn execute(tool: &str, arguments: &[OsString], accept_gap: Vec<String>) -> Result<u8> {
    grants::advice::speak_for_shim();
    match Plan::new(tool, arguments)? {
        Plan::Absent => {
            report::say(format_args!(
                "{tool} is not installed: PATH has only its shim, which `sandbox shim install` removes"
            ));
            Ok(NOT_FOUND)
        }
        Plan::Direct(command, reason) => Err(run_directly(tool, command, reason)),
        Plan::Confined(mut call) => {
            verify::put_probe_in_place(&mut call);
            let status = run_confined(&call, accept_gap)?;
            drop(call);
            // A script goes on after Ctrl-C, unless the command that it waited for has died of it.
            if status == INTERRUPTED {
                let _ = raise(Signal::SIGINT);
            }
            Ok(status)
        }
    }
}

/// It returns only if the tool could not replace this process.
fn run_directly(tool: &str, mut command: Command, reason: Reason) -> Error {
    match reason {
        Reason::Inside | Reason::GlobalTool => {}
        Reason::Bypass => report::say(format_args!(
            "{tool} runs outside the sandbox, since {BYPASS} is set"
        )),
        Reason::FalseMark => report::say(format_args!(
            "{tool} runs outside the sandbox, since SANDBOX_ACTIVE is set; unset it"
        )),
    }
    let error = command.exec();
    Error::io(command.get_program().display().to_string(), error)
}

fn run_confined(call: &Confined, accept_gap: Vec<String>) -> Result<u8> {
    let search_once = sandbox::project::SearchOnce::begin();
    let mut setup = shim::setup(call)?;
    setup.config.accept_gap = accept_gap;
    for host in &setup.untrusted_registries {
        let remedy = report::in_flags(&Remedy::TrustRegistries);
        report::say(format_args!(
            "this project has come to name the registry {host}; if you did that, {remedy}"
        ));
    }

    let arguments = call.arguments.iter().map(|word| word.as_encoded_bytes());
    let request = Request::program(call.program.as_os_str().as_encoded_bytes()).args(arguments);
    let watch = LockWatch::begin(&setup.config, &request)?;
    let mut sandbox = open::for_developer(setup.config, open::Work::Tool(&call.tool))?
        .single_call()
        .open()?;
    drop(search_once);
    watch.prepare(&mut sandbox, &request)?;
    let exit = run::stream(&mut sandbox, request)?;
    let has_lost_output = outputs::deliver(call, &mut sandbox, exit.success());
    let had_no_effect = shim::missed_its_purpose(&call.tool, &call.arguments, sandbox.denials());
    let paths = &sandbox.policy().paths;
    let granted = [&paths.allow_read[..], &paths.allow_write].concat();
    drop(sandbox);
    watch.finish(exit);

    let status = exit.status();
    if status == SUCCESS && (had_no_effect || has_lost_output) {
        return Ok(NO_EFFECT);
    }
    // A tool that a signal has ended lacked nothing.
    if status != SUCCESS && !KILLED.contains(&status) {
        explain_failure(call, &granted);
    } else if call.may_miss_files() && std::io::stderr().is_terminal() {
        tell_of_empty_folder(call);
    }
    Ok(status)
}

/// Names what the shim itself kept from a tool that has failed.
fn explain_failure(call: &Confined, granted: &[PathBuf]) {
    for (path, remedy) in &call.withheld {
        let remedy = remedy.as_ref().map(report::in_flags);
        report::say(format_args!(
            "did not show {} just for being named, since it is secret or behind a link that a command could have made; {}",
            path.display(),
            remedy.as_deref().unwrap_or("no grant can show it")
        ));
    }
    let script = call.readable.first();
    if let Some(script) = script.filter(|_| call.is_foreign_program) {
        report::say(format_args!(
            "{} ran in the sandbox, since it is not installed on PATH or commands can write where it lies; if you trust it, put {BYPASS}=1 before the command",
            script.display()
        ));
    } else if let Some(file) = script
        && let Some(folder) = file
            .parent()
            .filter(|folder| is_worth_granting(folder, granted))
    {
        let remedy = report::in_flags(&Remedy::allow(Key::AllowRead, folder.to_string_lossy()));
        report::say(format_args!(
            "showed {} without the files beside it; if its folder is needed, {remedy}",
            file.display()
        ));
    }
    if call.project.is_none() {
        tell_of_empty_folder(call);
    }
}

fn tell_of_empty_folder(call: &Confined) {
    report::say(format_args!(
        "this folder is in no project, so {} saw it empty and read-only; work in a folder of its own, or put {BYPASS}=1 before a command that you trust",
        call.tool
    ));
}

fn is_worth_granting(folder: &Path, granted: &[PathBuf]) -> bool {
    let holds_home = std::env::home_dir().is_some_and(|home| home.starts_with(folder));
    !holds_home && !granted.iter().any(|path| folder.starts_with(path))
}
