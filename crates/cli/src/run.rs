//! `sandbox run`

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::Args;
use sandbox::{Backend, Error, Exit, Handle, Io, Job, Request, Result, Sandbox, Stdin};
use serde_json::json;

use crate::interrupt::Interrupts;
use crate::options::Options;
use crate::{open, report};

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

Exit status: the command's; 124 timeout; 125 nothing ran; 137 another limit;
130, 143 or 129 ended by SIGINT, SIGTERM or SIGHUP.";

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
        let usual = match request.job {
            Job::Program(_) => Backend::Landlock,
            Job::Script { .. } => Backend::Virtual,
        };
        #[cfg(target_os = "linux")]
        let search_once = sandbox::project::SearchOnce::begin();
        let mut config = self.options.config(usual)?;
        // Output that is collected is cut at the limit, and the command runs on.
        if self.json && config.max_output.is_some() {
            config.max_captured_output = config.max_output.take();
        }
        let is_virtual = config.backend == Some(Backend::Virtual);

        let interrupts = Interrupts::catch(is_virtual)?;
        let request = request.cancelled_by(&interrupts.cancel);
        #[cfg(target_os = "linux")]
        let watch = crate::reinstall::LockWatch::begin(&config, &request)?;
        let builder = if self.json {
            open::without_questions(config, open::Work::Request(&request))?
        } else {
            open::for_developer(config, open::Work::Request(&request))?
        };
        let mut sandbox = interrupts.open(builder.single_call())?;
        #[cfg(target_os = "linux")]
        drop(search_once);
        #[cfg(target_os = "linux")]
        watch.prepare(&mut sandbox, &request)?;
        if !self.json {
            let exit = stream(&mut sandbox, request)?;
            drop(sandbox);
            #[cfg(target_os = "linux")]
            watch.finish(exit);
            return Ok(interrupts.status_after(exit));
        }
        let output = sandbox.capture(request.clone(), Stdin::Inherit)?;
        #[cfg(target_os = "linux")]
        let hints = crate::hints::find(&sandbox, &request, output.exit);
        let status = interrupts.status_after(output.exit);
        // A reader that has stalled must not make this process deaf to signals.
        drop(sandbox);
        #[cfg(target_os = "linux")]
        watch.finish(output.exit);
        interrupts.release();

        let mut result = json!(output);
        result["exit_code"] = status.into();
        #[cfg(target_os = "linux")]
        if !hints.is_empty() {
            result["hints"] = json!(hints);
        }
        report::print_line(result)?;
        Ok(status)
    }

    fn request(&self) -> Result<Request> {
        let mut words = self.words.iter().map(|word| word.as_encoded_bytes());
        if let Some(path) = &self.file {
            let name = if path == "-" {
                b"bash"
            } else {
                path.as_os_str().as_encoded_bytes()
            };
            return Ok(Request::script_file(name, read_script(path)?).args(words));
        }

        // clap drops the `--`, so only the raw arguments tell that it was there.
        let before_words = std::env::args_os().nth_back(self.words.len());
        let follows_dashes = before_words.is_some_and(|word| word == "--");
        if !follows_dashes {
            self.refuse_unknown_option()?;
        }

        if let Some(script) = &self.script {
            // As in `bash -c SCRIPT -- ARG`, the dashes are the name.
            let name: &[u8] = if follows_dashes {
                b"--"
            } else {
                words.next().unwrap_or(b"bash")
            };
            return Ok(Request::named_script(name, script.as_encoded_bytes()).args(words));
        }
        let Some(program) = words.next() else {
            let message = "nothing to run; give -c SCRIPT, --file PATH or a program";
            return Err(Error::InvalidRequest(message.into()));
        };
        Ok(Request::program(program).args(words))
    }

    /// A mistyped option must not pass for `$0` or a program, which would leave
    /// its guard off.
    fn refuse_unknown_option(&self) -> Result<()> {
        let Some(first) = self.words.first() else {
            return Ok(());
        };
        let first = first.to_string_lossy();
        if first.starts_with('-') && first != "-" {
            let message = format!("unknown option '{first}'; see `sandbox run --help`");
            return Err(Error::InvalidRequest(message));
        }
        Ok(())
    }
}

/// Runs `request` on this process's own streams.
pub fn stream(sandbox: &mut Handle, request: Request) -> Result<Exit> {
    let exit = sandbox.run(request.clone(), Io::inherit());
    #[cfg(target_os = "linux")]
    crate::grants::question::finish();
    let exit = exit?;
    report::obstacles(sandbox, exit);
    #[cfg(target_os = "linux")]
    for line in crate::hints::lines(&crate::hints::find(sandbox, &request, exit)) {
        report::say(line);
    }
    #[cfg(target_os = "linux")]
    if let Some(line) = crate::publishing::hint(sandbox, &request, exit) {
        report::say(line);
    }
    Ok(exit)
}

/// Reads a host file, or standard input for `-`.
pub fn read_script(path: &Path) -> Result<Vec<u8>> {
    let failure = |error| Error::io(path.display().to_string(), error);
    if path != "-" {
        return std::fs::read(path).map_err(failure);
    }
    let mut text = Vec::new();
    std::io::stdin().read_to_end(&mut text).map_err(failure)?;
    Ok(text)
}
