//! What to use in place of a command that was not found.

use std::collections::BTreeSet;
use std::fmt;

use sandbox_core::{BuiltInPython, Key, Output, Remedy, Sandbox};
use serde::Serialize;

use crate::{Config, Handle, backends};

const MOST_NAMES: usize = 10;
const LONGEST_NAME: usize = 64;

/// Names that models try, the command that can stand in for them, and how.
#[rustfmt::skip]
const STAND_INS: &[(&[&str], &str, &str)] = &[
    (&["python", "python2", "py"], "python3", "use python3"),
    (&["pip", "pip3"], "python3", "use python3 -m pip, in a virtualenv"),
    (&["pytest"], "python3", "activate the virtualenv, or use python3 -m pytest"),
    (&["virtualenv"], "python3", "use python3 -m venv"),
    (&["nodejs"], "node", "use node"),
    (&["tsc", "eslint", "prettier", "jest", "vitest", "vite"], "npx", "run it with npx"),
    (&["gcc", "clang"], "cc", "use cc"),
    (&["python", "python3", "node", "ruby"], "jq", "for text, JSON and sums, use awk, sed, jq or bc"),
    (&["perl"], "sed", "use sed -E or awk"),
    (&["vi", "vim", "nvim", "nano", "emacs", "ed", "code"], "sed", "use the tool edit_file, or sed -i"),
    (&["applypatch", "apply-patch"], "apply_patch", "use apply_patch"),
    (&["apply_patch", "applypatch"], "patch", "use the tool edit_file, or patch"),
    (&["rg", "ag", "ack"], "grep", "use grep -rn"),
    (&["fd", "fdfind", "locate", "tree"], "find", "use find"),
    (&["bat", "batcat", "most", "view"], "cat", "use cat"),
    (&["exa", "eza", "ll", "la"], "ls", "use ls -la"),
    (&["wget", "http", "https", "nc", "netcat", "telnet", "ping"], "curl", "use curl"),
    (&["netstat", "ss", "lsof", "fuser"], "curl", "try the port with curl"),
    (&["top", "htop", "pstree"], "ps", "use ps"),
    (&["killall"], "pkill", "use pkill"),
    (&["pidof"], "pgrep", "use pgrep"),
    (&["rsync"], "cp", "use cp -a"),
    (&["7z", "7za", "jar"], "unzip", "use zip, unzip or tar"),
    (&["md5"], "md5sum", "use md5sum"),
    (&["dc", "calc"], "bc", "use bc"),
    (&["mawk", "nawk", "gawk"], "awk", "use awk"),
    (&["gsed"], "sed", "use sed"),
    (&["xmllint"], "yq", "use yq -p xml"),
    (&["colordiff", "delta", "sdiff", "vimdiff"], "diff", "use diff -u"),
    (&["zsh", "dash", "ksh", "fish"], "bash", "use bash"),
    (&["man", "info"], "bash", "pass --help to the command"),
    (&["whereis", "where"], "bash", "use type -a"),
    (&["watch"], "sleep", "use a loop with sleep"),
    (&["screen", "tmux"], "bash", "end the command with &, and it runs on as a job"),
];

/// The same for the built-in Python, which installs nothing.
#[rustfmt::skip]
const BUILT_IN_PYTHON_ADVICE: &[(&[&str], &str)] = &[
    (&["pip", "pip3", "pipx", "poetry", "uv", "virtualenv"],
        "this python3 installs nothing; it has its standard library, and imports pure-Python packages from the project"),
    (&["pytest"], "use python3 -m unittest, or python3 -m pytest if the project holds a copy of pytest"),
    (&["python2", "py"], "use python3"),
    (&["sqlite"], "use sqlite3"),
];

/// No setting makes these work.
const NEED_ROOT: &[&str] = &["sudo", "su", "doas", "apt", "apt-get", "yum", "dnf", "apk"];

#[derive(Serialize)]
pub(super) struct NotFound {
    name: String,
    advice: String,
    /// The setting that would add it.
    #[serde(skip_serializing_if = "Option::is_none")]
    remedy: Option<Remedy>,
}

impl fmt::Display for NotFound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} was not found: {}", self.name, self.advice)
    }
}

/// The commands that the last call could not find. Ask before any file operation.
pub(super) fn of_last_call(sandbox: &Handle) -> BTreeSet<String> {
    let names = sandbox.commands_not_found();
    names.into_iter().map(String::from).collect()
}

/// Advice on each of `names`, and on those that a real bash complained of in `output`.
pub(super) fn advise(
    sandbox: &Handle,
    mut names: BTreeSet<String>,
    output: &Output,
) -> Vec<NotFound> {
    if sandbox.commands().is_empty() {
        names.extend(complaints(&output.stderr_text()));
        // Otherwise standard output could as well be showing an old log.
        if output.exit.status() == 127 {
            names.extend(complaints(&output.stdout_text()));
        }
    }
    let names = names.into_iter().take(MOST_NAMES);
    names.map(|name| advise_on(sandbox, name)).collect()
}

fn complaints(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    for line in text.lines() {
        if let Some(start) = line.strip_suffix(": command not found")
            && let Some((_, name)) = start.rsplit_once(": ")
            && name.len() <= LONGEST_NAME
            && name.bytes().all(|byte| byte.is_ascii_graphic())
        {
            names.push(name.into());
        }
    }
    names
}

fn advise_on(sandbox: &Handle, name: String) -> NotFound {
    let mut parts = Vec::new();
    let mut remedy = None;
    parts.extend(stand_in(sandbox, &name).map(String::from));

    if NEED_ROOT.contains(&name.as_str()) {
        parts.push(
            "nothing runs as root here, and only the user can install system packages".into(),
        );
    } else if could_be_added(sandbox, &name) {
        let setting = Remedy::set(Key::HostCommand, &name);
        let words = sandbox.wording()(&setting);
        parts.push(format!(
            "the host has it, and only the user can add it as a host command: {words}"
        ));
        remedy = Some(setting);
    } else if parts.is_empty() {
        parts.push(general_advice(sandbox).into());
    }
    NotFound {
        name,
        advice: parts.join("; "),
        remedy,
    }
}

fn stand_in(sandbox: &Handle, name: &str) -> Option<&'static str> {
    let mut commands = sandbox.commands();
    let python = sandbox.built_in_python();
    if python != BuiltInPython::Absent {
        commands.retain(|&command| command != "python3");
    }
    let mut rows = BUILT_IN_PYTHON_ADVICE.iter();
    if python == BuiltInPython::Installed
        && let Some((_, advice)) = rows.find(|(names, _)| names.contains(&name))
    {
        return Some(advice);
    }
    let is_there = |command: &str| {
        commands.contains(&command)
            || runs_every_program(sandbox) && backends::could_be_host_command(command)
            || sandbox.host_commands().iter().any(|name| name == command)
    };
    let mut rows = STAND_INS.iter();
    let row = rows.find(|(names, command, _)| names.contains(&name) && is_there(command))?;
    Some(row.2)
}

fn runs_every_program(sandbox: &Handle) -> bool {
    sandbox.commands().is_empty() || sandbox.host_commands().iter().any(|name| name == "*")
}

/// A tenant's model is not told what the host has, where the embedder would refuse it anyway.
fn could_be_added(sandbox: &Handle, name: &str) -> bool {
    let is_added = sandbox.host_commands().iter().any(|added| added == name);
    if is_added || runs_every_program(sandbox) || !backends::could_be_host_command(name) {
        return false;
    }
    let config = Config::new().host_command(name);
    sandbox.permissions.check(&config).is_ok()
}

fn general_advice(sandbox: &Handle) -> &'static str {
    if runs_every_program(sandbox) {
        "check the spelling and PATH, install it within the project, or ask the user for it"
    } else {
        "`compgen -c` lists the commands that there are, and only the user can add one"
    }
}
