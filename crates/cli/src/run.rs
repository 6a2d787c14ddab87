//! `sandbox run`

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::Args;
use sandbox_core::{Error, Exit, Io, Job, Request, Result, Stdin};

use crate::backend::{Calls, Opened};
use crate::interrupt::cancel_on_interrupt;
use crate::options::Options;
use crate::values::Backend;
use crate::{linux, report};

const USAGE: &str = "sandbox run [OPTIONS] -c SCRIPT [NAME [ARG]...]
       sandbox run [OPTIONS] --file PATH [ARG]...
       sandbox run [OPTIONS] [--] PROGRAM [ARG]...";

pub const EXAMPLES: &str = "Examples:
  sandbox run -c 'seq 100 | sort -rn | head -n 3'
      A script in the virtual shell, which sees nothing of this machine.
  sandbox run --workspace .:ro --json -c 'grep -rn TODO . | wc -l'
      The same with this folder readable, and the result as JSON.
  sandbox run --allow-net-out=registry.npmjs.org npm install
      A real program that can write only here, and reach only that host.
  sandbox run --backend bwrap --timeout 10s --file job.sh
      A script in real bash, inside bubblewrap.

Exit status: the command's; 124 timeout; 125 nothing ran; 130 interrupted; 137 another limit.";

/// Run a script or a program in a sandbox
#[derive(Args)]
#[command(override_usage = USAGE, after_help = EXAMPLES)]
pub struct Run {
    /// Run this bash script; NAME becomes $0
    #[arg(short = 'c', value_name = "SCRIPT", allow_hyphen_values = true)]
    script: Option<OsString>,

    /// Run the bash script in this host file, or `-` for standard input
    #[arg(long, value_name = "PATH", conflicts_with = "script")]
    file: Option<PathBuf>,

    /// Collect the output, and print the result as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    options: Options,

    /// The program and its arguments, or the script's arguments
    #[arg(value_name = "ARG", trailing_var_arg = true, allow_hyphen_values = true, help_heading = None::<&str>)]
    words: Vec<OsString>,
}

impl Run {
    pub fn execute(self) -> Result<u8> {
        let request = self.request()?;
        let options = self.options.with_policy_file()?;
        let usual = if matches!(request.job, Job::Program(_)) {
            Backend::Landlock
        } else {
            Backend::Virtual
        };
        let backend = options.backend.unwrap_or(usual);
        let policy = options.policy(backend, self.json)?;
        let mut opened = Opened::new(backend, &options, policy, Calls::One)?;
        if backend == Backend::Virtual {
            cancel_on_interrupt(request.cancel.clone())?;
        }

        if !self.json {
            return stream(&mut opened, request).map(Exit::status);
        }
        let output = opened.sandbox().capture(request, Stdin::Inherit)?;
        opened.save()?;
        report::json(&output).map(|()| output.exit.status())
    }

    fn request(&self) -> Result<Request> {
        let mut words = self
            .words
            .iter()
            .map(|word| word.as_encoded_bytes())
            .peekable();
        let follows_dashes = std::env::args_os()
            .nth_back(self.words.len())
            .is_some_and(|word| word == "--");
        // A mistyped option must not pass for `$0` or a program, which would leave its guard off.
        if let Some(word) = words
            .peek()
            .filter(|word| word.starts_with(b"-") && **word != b"-")
            && self.file.is_none()
            && !follows_dashes
        {
            let word = String::from_utf8_lossy(word);
            return Err(Error::InvalidRequest(format!(
                "unknown option '{word}'; see `sandbox run --help`"
            )));
        }
        let request = match (&self.script, &self.file) {
            // As in `bash -c SCRIPT -- ARG`, the dashes are the name.
            (Some(script), _) if follows_dashes => {
                Request::named_script("--", script.as_encoded_bytes())
            }
            (Some(script), _) => {
                Request::named_script(words.next().unwrap_or(b"bash"), script.as_encoded_bytes())
            }
            (None, Some(path)) if path == "-" => Request::script_file("bash", read_script(path)?),
            (None, Some(path)) => {
                Request::script_file(path.as_os_str().as_encoded_bytes(), read_script(path)?)
            }
            (None, None) => Request::program(words.next().ok_or_else(|| {
                Error::InvalidRequest(
                    "nothing to run; give -c SCRIPT, --file PATH or a program".into(),
                )
            })?),
        };
        Ok(request.args(words))
    }
}

/// Runs `request` on this process's own streams.
pub fn stream(opened: &mut Opened, request: Request) -> Result<Exit> {
    let exit = opened.sandbox().run(request, Io::inherit())?;
    report::ending(exit, opened.sandbox().denials());
    opened
        .as_virtual()
        .inspect(|bash| linux::suggest_host_commands(bash));
    opened.save().map(|()| exit)
}

/// Reads a host file, or standard input for `-`.
pub fn read_script(path: &Path) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    let read = if path == "-" {
        std::io::stdin().read_to_end(&mut text).map(|_| text)
    } else {
        std::fs::read(path)
    };
    read.map_err(|error| Error::io(path.display().to_string(), error))
}
