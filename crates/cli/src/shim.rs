//! `sandbox shim`

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use sandbox::shim::{self, Status};
use sandbox::{Error, Remedy, Request, Result};

use crate::{SUCCESS, open, report, run};

/// The status of a `verify` that found a way around the sandbox.
const BYPASSED: u8 = 1;

#[derive(clap::Subcommand)]
pub enum Shim {
    /// Write the shims, and say how to put them on PATH
    Install(Gaps),
    /// Say which tools would bypass the sandbox, and why; the status is 1 if any would
    Verify,
    /// Remove the shims
    Uninstall,
    /// Let shimmed tools reach the registries that this project's settings name now
    Trust,
    /// What a shim runs
    #[command(hide = true)]
    Exec {
        #[command(flatten)]
        gaps: Gaps,
        tool: String,
        arguments: Vec<OsString>,
    },
}

#[derive(clap::Args)]
pub struct Gaps {
    /// Let the shims run although this machine cannot enforce these parts of the policy
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    accept_gap: Vec<String>,
}

impl Shim {
    pub fn execute(self) -> Result<u8> {
        match self {
            Self::Install(gaps) => install(&gaps),
            Self::Verify => verify(),
            Self::Uninstall => report::answer(format_args!("removed {} shims", shim::uninstall()?)),
            Self::Trust => trust(),
            Self::Exec {
                gaps,
                tool,
                arguments,
            } => exec(&tool, &arguments, gaps),
        }
    }
}

fn this_program() -> Result<PathBuf> {
    std::env::current_exe().map_err(|error| Error::io("cannot find this program", error))
}

fn install(gaps: &Gaps) -> Result<u8> {
    let program = this_program()?;
    let mut command = vec![program.as_os_str(), OsStr::new("shim"), OsStr::new("exec")];
    for gap in &gaps.accept_gap {
        command.push(OsStr::new("--accept-gap"));
        command.push(OsStr::new(gap));
    }
    command.push(OsStr::new("--"));
    shim::install(&command)?;

    report::answer(format_args!(
        "installed {} shims. End your shell's start-up file with this line, then run `sandbox shim verify`:\n{}",
        shim::TOOLS.len(),
        shim::path_line()?
    ))
}

fn verify() -> Result<u8> {
    let program = this_program()?;
    let mut status = SUCCESS;
    for tool in shim::TOOLS {
        let verdict = match shim::verify(tool, &program)? {
            Status::Sandboxed(real) => format!("sandboxed ({})", real.display()),
            Status::Absent => "not installed".into(),
            Status::Bypassed { reason, remedy } => {
                status = BYPASSED;
                match remedy {
                    Some(remedy) => format!("BYPASSED: {reason}; {}", report::in_flags(&remedy)),
                    None => format!("BYPASSED: {reason}"),
                }
            }
        };
        report::print_line(format_args!("{tool:<9}{verdict}"))?;
    }
    Ok(status)
}

fn trust() -> Result<u8> {
    let hosts = Vec::from_iter(shim::trust_project(Path::new("."))?);
    report::answer(format_args!(
        "this project's own registries: [{}]",
        hosts.join(", ")
    ))
}

fn exec(tool: &str, arguments: &[OsString], gaps: Gaps) -> Result<u8> {
    let real = shim::real_tool(tool)?;
    if shim::is_inside_sandbox() {
        // It returns only if the tool could not replace this process.
        let error = Command::new(&real).args(arguments).exec();
        return Err(Error::io(real.display().to_string(), error));
    }

    let mut setup = shim::setup(tool, Path::new("."))?;
    setup.config.accept_gap = gaps.accept_gap;
    for host in &setup.untrusted_registries {
        let remedy = report::in_flags(&Remedy::TrustRegistries);
        report::say(format_args!(
            "this project has come to name the registry {host}; if you did that, {remedy}"
        ));
    }

    let mut sandbox = open::builder(setup.config)?.single_call().open()?;
    let arguments = arguments.iter().map(|argument| argument.as_encoded_bytes());
    let request = Request::program(real.as_os_str().as_encoded_bytes()).args(arguments);
    Ok(run::stream(&mut sandbox, request)?.status())
}
