//! The `sandbox` command. It parses flags and prints; the libraries do the rest.

mod analyze;
mod backend;
mod changes;
mod interrupt;
#[cfg_attr(not(target_os = "linux"), path = "linux/absent.rs")]
mod linux;
mod mcp;
mod options;
mod policy_file;
mod report;
mod run;
mod session;
mod shell;
mod values;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use sandbox_core::{Error, Result, Sandbox};

/// The status when nothing ran.
const REFUSED: u8 = 125;

/// Run untrusted commands safely
#[derive(Parser)]
#[command(name = "sandbox", version, after_help = run::EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Action {
    Run(Box<run::Run>),
    Shell(Box<shell::Shell>),
    Mcp(Box<mcp::Mcp>),
    Analyze(analyze::Analyze),
    /// Review, apply or discard what commands did to an overlay
    #[command(subcommand)]
    Changes(changes::Action),
    /// List the virtual backend's commands and builtins
    Commands,
    /// Print the script that completes this command in a shell
    Completions {
        shell: clap_complete::Shell,
    },
    #[command(flatten)]
    Linux(linux::Action),
}

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() => {
            let text = error.to_string();
            report::say(text.strip_prefix("error: ").unwrap_or(&text).trim_end());
            return REFUSED.into();
        }
        Err(help) => help.exit(),
    };
    let status = match cli.action {
        Action::Run(run) => run.execute(),
        Action::Shell(shell) => shell.execute(),
        Action::Mcp(mcp) => mcp.execute(),
        Action::Analyze(analyze) => analyze.execute(),
        Action::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "sandbox", &mut script);
            print(&script).map(|()| 0)
        }
        Action::Changes(action) => action.execute(),
        Action::Commands => {
            print((vbash::Vbash::new().commands().join("\n") + "\n").as_bytes()).map(|()| 0)
        }
        Action::Linux(action) => action.execute(),
    };
    ExitCode::from(status.unwrap_or_else(|error| {
        report::refusal(&error);
        REFUSED
    }))
}

/// Writes to standard output. A reader that has gone, as in `sandbox commands | head`, is no failure.
fn print(bytes: &[u8]) -> Result<()> {
    let mut stdout = std::io::stdout();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::io("cannot write the output", error))
        }
        _ => Ok(()),
    }
}
