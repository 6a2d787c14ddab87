//! `sandbox shim verify`

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use sandbox::shim::{self, Confined, Status};
use sandbox::{Remedy, Result};

use crate::{SUCCESS, report};

/// The status of a `verify` that found a way around the sandbox.
const BYPASSED: u8 = 1;

/// Given this and a path, a shim starts the tool's sandbox, and runs [`PROBE`] in it.
const PROBE_OPTION: &str = "--sandbox-shim-probe";
const PROBE: &str = r#"
    if (: < "$2") 2> /dev/null; then echo "it can read $2"
    elif [ ! -x "$0" ]; then echo "the sandbox does not show $0"
    else echo confined
    fi"#;
const CONFINED: &str = "confined";

pub fn execute(program: &Path) -> Result<u8> {
    let mut status = SUCCESS;
    let mut sandboxed = Vec::new();
    let shimmed = shim::shimmed_tools()?;
    for tool in shim::tools_to_verify() {
        let verdict = match shim::verify(&tool, program)? {
            Status::Sandboxed(real) => {
                sandboxed.push(tool.clone());
                format!("sandboxed ({})", real.display())
            }
            Status::Absent if shimmed.contains(&tool) => {
                let remedy = report::in_flags(&Remedy::InstallShims);
                format!("not installed; to remove its shim, {remedy}")
            }
            Status::Absent => "not installed".into(),
            Status::Bypassed { reason, remedy } => {
                status = BYPASSED;
                match remedy {
                    Some(remedy) => format!("BYPASSED: {reason}; {}", report::in_flags(&remedy)),
                    None => format!("BYPASSED: {reason}"),
                }
            }
        };
        report::print_line(format_args!("{tool:<8} {verdict}"))?;
    }

    let Some(tool) = sandboxed.first() else {
        report::print_line("ran no shim, since none comes first on PATH")?;
        return Ok(status);
    };
    match probe(tool) {
        Ok(()) => report::print_line(format_args!("ran the shim of {tool}: it is confined"))?,
        Err(why) => {
            status = BYPASSED;
            report::print_line(format_args!("FAILED: ran the shim of {tool}: {why}"))?;
        }
    }
    Ok(status)
}

/// Starts `tool` as a shell would, and has it try a file that every sandbox hides: its own shim.
fn probe(tool: &str) -> std::result::Result<(), String> {
    let hidden = shim::first_on_path(tool).unwrap_or_default();
    let mut command = Command::new(tool);
    command.arg(PROBE_OPTION).arg(hidden).stdin(Stdio::null());
    let output = command.output().map_err(|error| error.to_string())?;
    if output.status.success() && output.stdout.trim_ascii() == CONFINED.as_bytes() {
        return Ok(());
    }
    let said = [output.stdout, output.stderr].concat();
    let said = String::from_utf8_lossy(said.trim_ascii());
    Err(format!("{said} ({})", output.status))
}

/// If `call` comes from [`probe`], makes it run the probe in place of the tool.
pub fn put_probe_in_place(call: &mut Confined) {
    if !matches!(&call.arguments[..], [option, _] if option == PROBE_OPTION) {
        return;
    }
    let tool = std::mem::replace(&mut call.program, "/bin/sh".into());
    let before = [OsString::from("-c"), PROBE.into(), tool.into()];
    call.arguments.splice(..0, before);
}
