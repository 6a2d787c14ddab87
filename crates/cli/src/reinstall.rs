//! What surrounds a package manager's command in a locked project.

use std::path::{Path, PathBuf};

use sandbox::lock::{self, Reinstall};
use sandbox::{Access, Backend, Config, Exit, Handle, Job, Remedy, Request, Result, Sandbox};

use crate::{grants, report};

/// Lets a reinstall past a mismatch, and says afterwards how an install has left the dependencies.
#[derive(Default)]
#[must_use]
pub struct LockWatch {
    /// Set if the command may change the dependencies there.
    workspace: Option<PathBuf>,
    reinstall: Option<Reinstall>,
}

impl LockWatch {
    /// Call it before the sandbox is opened.
    pub fn begin(config: &Config, request: &Request) -> Result<Self> {
        let is_linux = matches!(config.backend, Some(Backend::Landlock | Backend::Bwrap));
        // In an overlay or a read-only workspace, nothing on the host may move.
        let Some(workspace) = config
            .workspace
            .as_ref()
            .filter(|it| is_linux && it.access == Access::ReadWrite)
        else {
            return Ok(Self::default());
        };
        let commands = commands_of(request);
        if !commands
            .iter()
            .any(|words| lock::may_change_dependencies(words))
        {
            return Ok(Self::default());
        }
        // Opening the sandbox says what is wrong with it.
        let Ok(workspace) = sandbox::expand_home(&workspace.path).canonicalize() else {
            return Ok(Self::default());
        };

        // The home of an earlier folder at this path must be set aside before a reinstall moves it.
        crate::projects::note(&workspace)?;
        let start = workspace.join(sandbox::expand_home(
            config.start_folder().unwrap_or(".".as_ref()),
        ));
        let reinstall = match &commands[..] {
            [words] => Reinstall::begin(&workspace, &start, words)?,
            _ => None,
        };
        if let Some(reinstall) = &reinstall {
            report::say(format_args!(
                "the dependencies differ from the lock, so they wait in {} during the reinstall",
                reinstall.place().display()
            ));
        }
        Ok(Self {
            workspace: Some(workspace),
            reinstall,
        })
    }

    /// Runs what must come before `request`.
    pub fn prepare(&self, sandbox: &mut Handle, request: &Request) -> Result<()> {
        let Some([program, arguments @ ..]) =
            self.reinstall.as_ref().and_then(Reinstall::preparation)
        else {
            return Ok(());
        };
        let preparation = Request::program(program.as_encoded_bytes())
            .args(arguments.iter().map(|word| word.as_encoded_bytes()))
            .cancelled_by(&request.cancel);
        let output = sandbox.capture(preparation, sandbox::Stdin::Empty)?;
        if output.exit.success() {
            return Ok(());
        }
        Err(sandbox::Error::Setup(format!(
            "{} could not make the virtualenv anew, so the old one is back: {}{}",
            program.display(),
            output.stdout_text().trim(),
            output.stderr_text().trim()
        )))
    }

    /// Call it once the sandbox is gone. The status stays the command's.
    pub fn finish(self, exit: Exit) {
        let Some(workspace) = self.workspace else {
            return;
        };
        let outcome = match self.reinstall {
            Some(reinstall) => finish_reinstall(reinstall, &workspace, exit),
            None => tell_of_changes(&workspace),
        };
        if let Err(error) = outcome {
            report::say(error.worded(report::in_flags));
        }
    }
}

/// The line to paste, for a `command` that is to run in the host folder `folder`.
pub fn advice(command: &str, folder: &str) -> String {
    // A program that is named by its path goes past the shims.
    let is_shimmed = grants::advice::is_in_shim() && !command.starts_with("./");
    let runner = if is_shimmed { "" } else { "sandbox run " };
    match report::from_here(folder).as_str() {
        "." => format!("reinstall them with `{runner}{command}`"),
        folder => {
            let folder = report::one_word(folder);
            format!("reinstall them with `cd {folder} && {runner}{command}`")
        }
    }
}

fn finish_reinstall(reinstall: Reinstall, workspace: &Path, exit: Exit) -> Result<()> {
    if !exit.success() {
        reinstall.undo()?;
        report::say(
            "the reinstall failed, so the old dependencies are back; they still differ from the lock",
        );
        return Ok(());
    }
    let place = reinstall.place();
    if reinstall.keep()? {
        report::say(format_args!(
            "the old files that differed are kept in {}",
            place.display()
        ));
    }
    match lock::check(workspace, &|_, _| {})? {
        Some(changes) if !changes.is_empty() => {
            report::say(
                "reinstalled, but the dependencies do not match the lock, as happens when the lockfile has changed since",
            );
            report::say(lock::brief_refusal(workspace, &changes).worded(report::in_flags));
        }
        _ => report::say("reinstalled; the dependencies match the lock again"),
    }
    Ok(())
}

fn tell_of_changes(workspace: &Path) -> Result<()> {
    let changes = lock::check(workspace, &|_, _| {})?.unwrap_or_default();
    if !changes.is_empty() {
        report::say(format_args!(
            "this changed the locked dependencies:\n  {}\nnothing more runs here until you accept that; {}",
            lock::describe_briefly(&changes).join("\n  "),
            report::in_flags(&Remedy::Lock)
        ));
    }
    Ok(())
}

/// The words of each command. A script gives exactly one only if it is a single command of plain words.
fn commands_of(request: &Request) -> Vec<Vec<String>> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    match &request.job {
        Job::Program(program) => {
            let words = std::iter::once(program).chain(&request.args);
            vec![words.map(|word| text(word)).collect()]
        }
        Job::Script { text: script, .. } => {
            let is_syntax =
                |letter: char| !letter.is_alphanumeric() && !" +,-./:=@_".contains(letter);
            let words = |command: &str| command.split_whitespace().map(String::from).collect();
            text(script).trim().split(is_syntax).map(words).collect()
        }
    }
}
