//! What the command itself prints, and how it words a remedy.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use sandbox::{Denial, Error, Exit, Handle, KEPT_FOR, Key, Remedy, Result, Sandbox};

/// Writes to standard output.
pub fn print(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout();
    let written = stdout.write_all(bytes).and_then(|()| stdout.flush());
    match written {
        Ok(()) => Ok(()),
        // A reader that has gone, as in `sandbox commands | head`, is no failure.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        Err(error) => Err(Error::io("cannot write the output", error)),
    }
}

/// Prints a line to standard output.
pub fn print_line(text: impl Display) -> Result<()> {
    print(format!("{text}\n").as_bytes())
}

/// Prints a subcommand's whole answer, and gives the status of success.
pub fn answer(text: impl Display) -> Result<u8> {
    print_line(text)?;
    Ok(crate::SUCCESS)
}

/// Prints one of the tool's own messages.
pub fn say(message: impl Display) {
    // With standard error closed there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "sandbox: {message}");
}

/// Says what stood in the last call's way, and what to do about it.
pub fn obstacles(sandbox: &Handle, exit: Exit) {
    for line in crate::summary::of_denials(sandbox.denials(), describe) {
        say(line);
    }
    if exit.is_limit() {
        say(exit.worded(in_flags));
    }
    let names = sandbox.possible_host_commands().join(",");
    if !names.is_empty() {
        let remedy = in_flags(&Remedy::set(Key::HostCommand, &names));
        say(format_args!(
            "to run the host's {names} in a Linux sandbox, {remedy}"
        ));
    }
}

/// Says how to review the changes of a run that had no session.
pub fn kept_changes(session: &Path) {
    let days = KEPT_FOR.as_secs() / (24 * 60 * 60);
    say(format_args!(
        "the overlay's changes are kept for {days} days; see them with `sandbox changes diff`, and take them with `sandbox changes apply`"
    ));
    say(format_args!(
        "to go on from them, pass {}",
        session_flag(session)
    ));
}

pub fn session_flag(session: &Path) -> String {
    flag(Key::Session, &session.to_string_lossy())
}

fn describe(denial: &Denial) -> String {
    let Denial::SetAside { path, moved_to } = denial else {
        return denial.worded(in_flags);
    };
    // A name that gets no remedy is not safe to paste either.
    let Some(remedy) = denial.remedy() else {
        return denial.to_string();
    };
    let [path, moved_to] =
        [path, moved_to].map(|path| one_word(&from_here(&path.to_string_lossy())));
    let remedy = in_flags(&remedy);
    format!(
        "set {path} aside, since the host would run or obey it; keep it with `mv -T {moved_to} {path}`, or {remedy}"
    )
}

/// A host path as it is typed in the current folder.
pub fn from_here(path: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    match Path::new(path)
        .strip_prefix(&here)
        .map(Path::to_string_lossy)
    {
        Ok(below) if below.is_empty() => ".".into(),
        Ok(below) if below.starts_with(['-', '~']) => format!("./{below}"),
        Ok(below) => below.into(),
        Err(_) => path.into(),
    }
}

/// A remedy as the flag to pass, or the subcommand to run. Where saved grants
/// apply, it ends in the line that saves one.
pub fn in_flags(remedy: &Remedy) -> String {
    let words = for_one_run(remedy);
    #[cfg(target_os = "linux")]
    let words = crate::grants::advice::complete(remedy, words);
    words
}

fn for_one_run(remedy: &Remedy) -> String {
    match remedy {
        Remedy::Allow { key, value: None } => format!("allow it with --{key}"),
        Remedy::Allow {
            key: key @ (Key::AllowRead | Key::AllowWrite),
            value: Some(path),
        } => {
            let typed = from_here(path);
            // The flag would take what follows a comma for a second path.
            if typed.contains(',') {
                return format!("{remedy} in a policy file");
            }
            format!("allow it with {}", flag(*key, &typed))
        }
        Remedy::Allow {
            key,
            value: Some(value),
        } => format!("allow it with {}", flag(*key, value)),
        Remedy::Set { key, value: None } => format!("pass {}", flag(*key, placeholder(*key))),
        Remedy::Set {
            key,
            value: Some(value),
        } => format!("pass {}", flag(*key, value)),
        Remedy::Unset { key } if has_flag(*key) => format!("drop --{key}"),
        Remedy::Unset { key } => format!("take `{key}` out of the policy file"),
        Remedy::Raise { key } => format!("raise it with --{key}"),
        Remedy::AcceptGaps { names } => format!("pass {}", flag(Key::AcceptGap, &names.join(","))),
        Remedy::Lock => "run `sandbox lock`".into(),
        #[cfg(target_os = "linux")]
        Remedy::Reinstall { command, folder } => crate::reinstall::advice(command, folder),
        Remedy::TrustRegistries => "run `sandbox shim trust`".into(),
        Remedy::InstallShims => "run `sandbox shim install`".into(),
        Remedy::InstallPython => "run `sandbox runtime install python`".into(),
        Remedy::Attach => {
            "if it was moved, run `sandbox changes attach --session DIR NEW-FOLDER`".into()
        }
        #[cfg(target_os = "linux")]
        Remedy::RunOutside => format!(
            "if you asked for that, run only that step outside the sandbox, as `{}=1 COMMAND`",
            sandbox::shim::BYPASS
        ),
        Remedy::Diagnose => "run `sandbox doctor` to see what this machine can enforce".into(),
        other => other.to_string(),
    }
}

/// People paste this, so a path with a space or a `$` must stay one word.
pub fn one_word(value: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "+,-./:@_".contains(c);
    if value.chars().all(is_plain) {
        return value.to_owned();
    }
    format!("'{}'", value.replace('\'', r"'\''"))
}

fn flag(key: Key, value: &str) -> String {
    let value = one_word(value);
    match key {
        // These also stand without a value, so one must be attached.
        Key::AllowNetOut | Key::AllowEnv => format!("--{key}={value}"),
        _ => format!("--{key} {value}"),
    }
}

fn placeholder(key: Key) -> &'static str {
    match key {
        Key::Workspace | Key::Session => "DIR",
        Key::AllowNetOut => "HOST,...",
        Key::Backend => "virtual",
        _ => "VALUE",
    }
}

fn has_flag(key: Key) -> bool {
    !matches!(
        key,
        Key::FixedClock | Key::Hostname | Key::MaxCapturedOutput | Key::RandomSeed | Key::Username
    )
}
