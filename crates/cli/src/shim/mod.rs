//! `sandbox shim`

mod exec;
mod outputs;
mod verify;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::ValueEnum;
use sandbox::registries::Place;
use sandbox::shim::{self, hook};
use sandbox::{Error, Remedy, Result};

use crate::{SUCCESS, here, projects, report};

#[derive(clap::Subcommand)]
pub enum Shim {
    /// Write a shim for each tool that is installed, and say how to put them on PATH
    Install(Gaps),
    /// Print the code for your shell's start-up file, which keeps the shims first on PATH
    Init { shell: Shell },
    /// Run one shim, and say which tools would bypass the sandbox; the status is 1 if any would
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
    /// What the code of `init` runs when PATH has changed
    #[command(hide = true)]
    Refresh { shell: Shell, folder: PathBuf },
}

#[derive(clap::Args)]
pub struct Gaps {
    /// Let the shims run although this machine cannot enforce these parts of the policy
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    accept_gap: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Shell {
    fn name_and_kind(self) -> (&'static str, hook::Shell) {
        match self {
            Self::Bash => ("bash", hook::Shell::Bash),
            Self::Zsh => ("zsh", hook::Shell::Zsh),
            Self::Fish => ("fish", hook::Shell::Fish),
        }
    }
}

impl Shim {
    pub fn execute(self) -> Result<u8> {
        match self {
            Self::Install(gaps) => install(&gaps),
            Self::Init { shell } => init(shell),
            Self::Verify => verify::execute(&this_program()?),
            Self::Uninstall => report::answer(format_args!("removed {} shims", shim::uninstall()?)),
            Self::Trust => trust(),
            Self::Exec {
                gaps,
                tool,
                arguments,
            } => exec::execute(&tool, &arguments, gaps.accept_gap),
            Self::Refresh { shell, folder } => {
                let (_, kind) = shell.name_and_kind();
                report::print(&hook::refresh(kind, &folder)?)?;
                Ok(SUCCESS)
            }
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

    let tools = Vec::from_iter(shim::shimmed_tools()?);
    // Scripts take the last line.
    report::answer(format_args!(
        r#"installed {} shims: {}
End your shell's start-up file with its line, then run `sandbox shim verify` in a new shell:
  bash:  eval "$(sandbox shim init bash)"
  zsh:   eval "$(sandbox shim init zsh)"
  fish:  sandbox shim init fish | source
Elsewhere, as in ~/.profile, this line works until a virtualenv or nvm goes ahead of it:
{}"#,
        tools.len(),
        tools.join(" "),
        shim::path_line()?
    ))
}

fn init(shell: Shell) -> Result<u8> {
    // A sandbox has no shims, and needs none.
    if shim::is_inside_sandbox() {
        return Ok(SUCCESS);
    }
    if !shim::is_installed()? {
        let remedy = report::in_flags(&Remedy::InstallShims);
        report::say(format_args!("warning: no shims are installed; {remedy}"));
    }
    let program = this_program()?;
    let (name, kind) = shell.name_and_kind();
    let mut command = vec![program.as_os_str()];
    command.extend(["shim", "refresh", name].map(OsStr::new));
    report::print(&hook::init(kind, &command)?)?;
    Ok(SUCCESS)
}

fn trust() -> Result<u8> {
    let place = Place::new(&projects::current()?, &here::folder()?);
    let hosts = Vec::from_iter(place.trust_registries()?);
    if hosts.is_empty() {
        return report::answer("this project names no registries of its own");
    }
    report::answer(format_args!(
        "this project's own registries: {}",
        hosts.join(", ")
    ))
}
