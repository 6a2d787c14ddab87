//! `sandbox shim`

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use landlock_run::shim::{self, Status};
use sandbox_core::{Error, Io, Request, Result};

use super::{Opened, print_line};
use crate::options::Options;
use crate::report;
use crate::values::Backend;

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
            Self::Uninstall => print_line(format_args!("removed {} shims", shim::uninstall()?)),
            Self::Trust => {
                let hosts = Vec::from_iter(shim::trust_project(Path::new("."))?);
                print_line(format_args!(
                    "this project's own registries: [{}]",
                    hosts.join(", ")
                ))
            }
            Self::Exec {
                gaps,
                tool,
                arguments,
            } => run(&tool, &arguments, gaps),
        }
    }
}

fn this_program() -> Result<PathBuf> {
    std::env::current_exe().map_err(|error| Error::io("cannot find this program", error))
}

fn install(gaps: &Gaps) -> Result<u8> {
    let program = this_program()?;
    let gaps = gaps.accept_gap.iter().flat_map(|gap| ["--accept-gap", gap]);
    let words = ["shim", "exec"]
        .into_iter()
        .chain(gaps)
        .chain(["--"])
        .map(OsStr::new);
    shim::install(
        &[program.as_os_str()]
            .into_iter()
            .chain(words)
            .collect::<Vec<_>>(),
    )?;
    print_line(format_args!(
        "installed {} shims. End your shell's start-up file with this line, then run `sandbox shim verify`:\n{}",
        shim::TOOLS.len(),
        shim::path_line()?
    ))
}

fn verify() -> Result<u8> {
    let (program, mut is_bypassed) = (this_program()?, false);
    for tool in shim::TOOLS {
        let status = shim::verify(tool, &program)?;
        is_bypassed |= matches!(status, Status::Bypassed(_));
        print_line(format_args!("{tool:<9}{status}"))?;
    }
    Ok(is_bypassed.into())
}

fn run(tool: &str, arguments: &[OsString], gaps: Gaps) -> Result<u8> {
    let real = shim::real_tool(tool)?;
    if shim::is_inside_sandbox() {
        return Err(Error::io(
            real.display().to_string(),
            Command::new(&real).args(arguments).exec(),
        ));
    }
    let registries = shim::registries(tool, Path::new("."))?;
    for host in &registries.untrusted {
        report::say(format_args!(
            "this project has come to name the registry {host}; if you did that, run `sandbox shim trust`"
        ));
    }
    let allow_net_out = Some(registries.granted).filter(|hosts| !hosts.is_empty());
    let options = Options {
        allow_net_out,
        accept_gap: gaps.accept_gap,
        ..Options::default()
    };
    let mut opened = Opened::new(
        Backend::Landlock,
        &options,
        options.policy(Backend::Landlock, false)?,
        None,
        None,
    )?;
    let arguments = arguments.iter().map(|argument| argument.as_encoded_bytes());
    let exit = opened.sandbox().run(
        Request::program(real.as_os_str().as_encoded_bytes()).args(arguments),
        Io::inherit(),
    )?;
    report::ending(exit, opened.sandbox().denials());
    Ok(exit.status())
}
