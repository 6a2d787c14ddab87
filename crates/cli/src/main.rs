//! The `sandbox` command. It parses flags and prints; the crate `sandbox` does
//! the rest.
//!
//! Each subcommand has a module, whose `execute` gives the exit status.
//! `options` turns flags into a `Config`, `open` opens that, and `report` words
//! what comes back.

mod analyze;
mod changes;
mod explain;
#[cfg(target_os = "linux")]
mod grants;
mod here;
#[cfg(target_os = "linux")]
mod hints;
mod interrupt;
#[cfg(target_os = "linux")]
mod lock;
mod mcp;
mod open;
mod options;
#[cfg(target_os = "linux")]
mod projects;
#[cfg(target_os = "linux")]
mod publishing;
#[cfg(target_os = "linux")]
mod reinstall;
mod report;
mod run;
#[cfg(feature = "python")]
mod runtime;
mod shell;
#[cfg(target_os = "linux")]
mod shim;
mod summary;
#[cfg(target_os = "linux")]
mod tokens;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use sandbox::{Config, Permissions, Result, Sandbox};

const SUCCESS: u8 = 0;
/// The status when nothing ran.
const REFUSED: u8 = 125;

/// Run untrusted commands safely
#[derive(Parser)]
#[command(name = "sandbox", version, after_help = run::EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    action: Action,
}

// Only the subcommand that is used gets built, to start faster. So the summaries
// must stand here: `--help` never sees a comment on the arguments' own struct.
#[derive(Subcommand)]
#[command(defer = true)]
enum Action {
    /// Run a script or a program in a sandbox
    Run(Box<run::Run>),
    /// Start an interactive shell in a sandbox
    Shell(Box<shell::Shell>),
    /// Serve a sandbox to an agent, by the Model Context Protocol on standard input and output
    Mcp(Box<mcp::Mcp>),
    /// List the commands that a script may run and the files that it may write, without running it
    Analyze(analyze::Analyze),
    /// Review, apply or discard what commands did to an overlay
    #[command(subcommand)]
    Changes(changes::Action),
    /// Show the resolved policy, or why one path or host is allowed or not
    Explain(Box<explain::Explain>),
    /// Save a grant for this project or for all; with no words, list what is saved
    #[cfg(target_os = "linux")]
    Allow(grants::allow::Grants),
    /// Take back a grant that `allow` has saved
    #[cfg(target_os = "linux")]
    Revoke(grants::allow::Grants),
    /// Show what this machine can enforce, and how to fix the rest
    Doctor,
    /// Record node_modules, virtualenvs and vendor, so that a run refuses them once they have changed
    #[cfg(target_os = "linux")]
    Lock(lock::Lock),
    /// Run npm, pip, cargo and the like in the sandbox whenever they are typed
    #[cfg(target_os = "linux")]
    #[command(subcommand)]
    Shim(shim::Shim),
    /// List what is kept for each project, or clean it away
    #[cfg(target_os = "linux")]
    #[command(subcommand)]
    Projects(projects::Action),
    /// Install what the virtual backend's python3 and sqlite3 run on
    #[cfg(feature = "python")]
    #[command(subcommand)]
    Runtime(runtime::Action),
    /// List the virtual backend's commands and builtins
    Commands,
    /// Print the script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // clap's own status for bad usage, 2, could pass for a command's.
        Err(error) if error.use_stderr() => {
            let text = error.to_string();
            report::say(text.strip_prefix("error: ").unwrap_or(&text).trim_end());
            return REFUSED.into();
        }
        Err(help) => help.exit(),
    };
    match cli.action.execute() {
        Ok(status) => status.into(),
        Err(error) => {
            report::say(error.worded(report::in_flags));
            interrupt::status_after_failure().unwrap_or(REFUSED).into()
        }
    }
}

impl Action {
    fn execute(self) -> Result<u8> {
        match self {
            Self::Run(run) => run.execute(),
            Self::Shell(shell) => shell.execute(),
            Self::Mcp(mcp) => mcp.execute(),
            Self::Analyze(analyze) => analyze.execute(),
            Self::Changes(action) => action.execute(),
            Self::Explain(explain) => explain.execute(),
            #[cfg(target_os = "linux")]
            Self::Allow(grants) => grants.allow(),
            #[cfg(target_os = "linux")]
            Self::Revoke(grants) => grants.revoke(),
            Self::Doctor => report::answer(sandbox::diagnose()),
            #[cfg(target_os = "linux")]
            Self::Lock(lock) => lock.execute(),
            #[cfg(target_os = "linux")]
            Self::Shim(shim) => {
                grants::advice::speak_for_shim();
                shim.execute()
            }
            #[cfg(target_os = "linux")]
            Self::Projects(action) => action.execute(),
            #[cfg(feature = "python")]
            Self::Runtime(action) => action.execute(),
            Self::Commands => list_commands(),
            Self::Completions { shell } => print_completions(shell),
        }
    }
}

fn list_commands() -> Result<u8> {
    let sandbox = Config::new().open(Permissions::new())?;
    report::answer(sandbox.commands().join("\n"))
}

fn print_completions(shell: clap_complete::Shell) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "sandbox", &mut script);
    report::print(&script)?;
    Ok(SUCCESS)
}
