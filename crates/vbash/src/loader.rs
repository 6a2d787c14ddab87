//! Starting programs: the `PATH` search, built-in commands, and `#!` lines.

use std::collections::BTreeMap;
use std::sync::Arc;

use bstr::ByteSlice;
use vbash_kernel::{Errno, Error, Open, Pid, Process, Programs, Result, ResultExt, Signal};
use vbash_toolkit::framework::path;

use crate::custom::CustomCommand;
use crate::host::{self, HostCommands};
use crate::shell;

/// What `execvp` searches when `PATH` is not set.
const DEFAULT_PATH: &[u8] = b"/bin:/usr/bin";
/// Linux's limits on a `#!` line, and on interpreters that are scripts themselves.
const MAX_HEADER: usize = 256;
const MAX_INTERPRETERS: usize = 5;

/// The names of the built-in Python.
const PYTHON_NAMES: [&str; 3] = ["python", "python3", "python3.14"];

/// A program that needs the shell, and so is not in the command table. It gets its whole `argv`.
pub(crate) struct Program {
    pub(crate) name: &'static str,
    pub(crate) run: fn(&Process, Vec<Vec<u8>>) -> Result<u8>,
}

pub(crate) struct Loader {
    /// They win over built-in commands of the same names.
    pub(crate) custom: BTreeMap<String, CustomCommand>,
    pub(crate) host: Option<Arc<dyn HostCommands>>,
}

impl Programs for Loader {
    fn exec(&self, process: &Process, argv: Vec<Vec<u8>>) -> Result<u8> {
        let name = argv.first().ok_or(Errno::NotFound)?;
        let file = if name.contains(&b'/') {
            name.clone()
        } else {
            search(process, name)?
        };
        self.exec_file(process, &file, argv)
    }

    fn exec_file(&self, process: &Process, file: &[u8], mut argv: Vec<Vec<u8>>) -> Result<u8> {
        let mut file = file.to_vec();
        for _ in 0..MAX_INTERPRETERS {
            let built_in = process.executable(&file)?;
            if let Some(host) = &self.host
                && let Some(program) = self.host_program(process, &file, built_in.as_deref())?
            {
                return host::run(host, process, program, argv);
            }
            process.tell_started(&file);
            if let Some(name) = built_in {
                process.reset_for_exec(&argv);
                return self.run_built_in(process, &name, argv);
            }
            let interpreter = interpreter(process, &file)?;
            let script = std::mem::replace(&mut file, interpreter[0].clone());
            argv.splice(..argv.len().min(1), interpreter.into_iter().chain([script]));
        }
        Err(Errno::SymlinkLoop.into())
    }

    fn contains(&self, name: &[u8]) -> bool {
        self.is_virtual(name) || self.is_host_command(name)
    }

    fn names(&self) -> Vec<&str> {
        let mut names = self.own_names();
        if let Some(host) = &self.host {
            names.extend(host.supplied().iter().map(String::as_str));
            names.sort_unstable();
            names.dedup();
        }
        names
    }

    fn is_added(&self, name: &str) -> bool {
        let mut named = self.host.iter().flat_map(|host| host.named());
        self.custom.contains_key(name) || named.any(|named| named == name)
    }

    fn note_missing(&self, process: &Process, name: &[u8]) {
        shell::UnknownCommands::note(process, name);
    }

    fn has_host_programs(&self) -> bool {
        self.host.is_some()
    }

    fn signal_on_host(&self, process: &Process, pid: Pid, signal: Option<Signal>) -> Result<bool> {
        match &self.host {
            Some(host) => host::signal(host, process, pid, signal),
            None => Ok(false),
        }
    }

    fn is_host_program(&self, path: &[u8]) -> bool {
        self.host.as_ref().is_some_and(|host| host.is_program(path))
    }
}

impl Loader {
    /// The names in `/usr/bin`, less the thousands that the host may supply unnamed.
    pub(crate) fn own_names(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.custom.keys().map(String::as_str).collect();
        if let Some(host) = &self.host {
            names.extend(host.named().iter().map(String::as_str));
        }
        for name in vbash_commands::names() {
            if !self.gives_way(name.as_bytes()) {
                names.push(name);
            }
        }
        names.extend(shell::PROGRAMS.iter().map(|program| program.name));
        names.sort_unstable();
        names.dedup();
        names
    }

    fn is_virtual(&self, name: &[u8]) -> bool {
        vbash_commands::find(name).is_some() && !self.gives_way(name)
            || shell_program(name).is_some()
            || self.custom_command(name).is_some()
    }

    /// Whether a built-in command is left out in favour of another's. Python goes under all its
    /// names at once, so that `python` and `python3` are never two different interpreters.
    pub(crate) fn gives_way(&self, name: &[u8]) -> bool {
        let is_taken = |name: &str| {
            let is_hosts = |host: &Arc<dyn HostCommands>| {
                host.named().iter().any(|named| named == name) || host.supplies(name.as_bytes())
            };
            self.custom.contains_key(name) || self.host.as_ref().is_some_and(is_hosts)
        };
        if is_python(name) {
            return PYTHON_NAMES.into_iter().any(is_taken);
        }
        name == b"sqlite3" && is_taken("sqlite3")
    }

    /// Whether a link from a mount to this built-in command means the host's program. A
    /// virtualenv's packages were installed for that one.
    fn is_hosts_by_link(&self, name: &[u8]) -> bool {
        let on_host = || self.is_host_program(&path::join(b"/usr/bin", name));
        is_python(name) && self.custom_command(name).is_none() && on_host()
    }

    fn is_host_command(&self, name: &[u8]) -> bool {
        let Some(host) = &self.host else {
            return false;
        };
        let is_named = host.named().iter().any(|named| named.as_bytes() == name);
        is_named || !self.is_virtual(name) && host.supplies(name)
    }

    /// The real program that `file` is, if it is one. `built_in` is the name in `/usr/bin` that it
    /// leads to.
    fn host_program(
        &self,
        process: &Process,
        file: &[u8],
        built_in: Option<&[u8]>,
    ) -> Result<Option<host::Program>> {
        if let Some(name) = built_in.filter(|name| !self.is_host_command(name)) {
            if !self.is_hosts_by_link(name) {
                return Ok(None);
            }
            return Ok(process.shared_path(file)?.map(host::Program::Shared));
        }
        Ok(match (built_in, process.shared_path(file)?) {
            (Some(name), None) => Some(host::Program::Named(name.into())),
            // A virtualenv's link must be run by its own path, whatever it leads to.
            (Some(_), Some(path)) => Some(host::Program::Shared(path)),
            (None, Some(path)) if self.needs_host(process, file)? => {
                Some(host::Program::Shared(path))
            }
            (None, _) => None,
        })
    }

    /// Whether only the host can run the executable `file`.
    fn needs_host(&self, process: &Process, file: &[u8]) -> Result<bool> {
        if process.links_to_host_program(file)? {
            return Ok(true);
        }
        let words = match interpreter(process, file) {
            Ok(words) => words,
            // It is a binary.
            Err(Error::Os(Errno::ExecFormat)) => return Ok(true),
            Err(error) => return Err(error),
        };
        let Some(found) = process.executable(&words[0]).optional()? else {
            return Ok(true);
        };
        let Some(name) = found else {
            // That file is judged in its turn.
            return Ok(false);
        };
        match words.get(1).and_then(|line| command_of_env(line)) {
            Some(command) if name == b"env" && !command.contains(&b'/') => {
                Ok(search(process, command).optional()?.is_none())
            }
            _ => Ok(self.is_host_command(&name)),
        }
    }

    fn run_built_in(&self, process: &Process, name: &[u8], mut argv: Vec<Vec<u8>>) -> Result<u8> {
        let custom = self.custom_command(name);
        if let Some(program) = shell_program(name).filter(|_| custom.is_none()) {
            return (program.run)(process, argv);
        }
        let second_try = match &self.host {
            Some(host) if host::has_real_search(host.as_ref(), name, &argv) => {
                Some((host, argv.clone()))
            }
            _ => None,
        };
        argv.drain(..argv.len().min(1));
        if let Some(command) = custom {
            return command.run(process, name, argv);
        }
        let command = vbash_commands::find(name).ok_or(Errno::NotFound)?;
        match (command.run(process, argv)?, second_try) {
            (1, Some((host, argv))) => host::run_anywhere(host, process, name, argv),
            (status, _) => Ok(status),
        }
    }

    fn custom_command(&self, name: &[u8]) -> Option<&CustomCommand> {
        self.custom.get(name.to_str().ok()?)
    }
}

/// The program in the arguments that a `#!` line gives `env`, such as `-S X=1 node --flag`.
fn command_of_env(line: &[u8]) -> Option<&[u8]> {
    let mut words = line.strip_prefix(b"-S").unwrap_or(line).fields();
    words.find(|word| !word.starts_with(b"-") && !word.contains(&b'='))
}

fn is_python(name: &[u8]) -> bool {
    PYTHON_NAMES.iter().any(|known| known.as_bytes() == name)
}

fn shell_program(name: &[u8]) -> Option<&'static Program> {
    shell::PROGRAMS
        .iter()
        .find(|program| program.name.as_bytes() == name)
}

fn search(process: &Process, name: &[u8]) -> Result<Vec<u8>> {
    let environment = process.environment();
    let mut failure = Errno::NotFound;
    for dir in environment
        .get("PATH")
        .unwrap_or(DEFAULT_PATH)
        .split_str(":")
        .filter(|_| !name.is_empty())
    {
        let candidate = path::join(dir, name);
        match process.executable(&candidate) {
            Ok(_) => return Ok(candidate),
            Err(Error::Os(Errno::PermissionDenied)) => failure = Errno::PermissionDenied,
            Err(Error::Os(_)) => {}
            Err(other) => return Err(other),
        }
    }
    Err(failure.into())
}

/// The program, and its one optional argument, that runs the script `file`.
fn interpreter(process: &Process, file: &[u8]) -> Result<Vec<Vec<u8>>> {
    let mut header = [0; MAX_HEADER];
    let count = process.open(file, Open::READ)?.read(&mut header)?;
    // Not `lines`, which would hide a carriage return that Linux takes as part of the name.
    let first_line = header[..count].split_str("\n").next().unwrap_or_default();
    let is_blank = |c: char| c == ' ' || c == '\t';
    match first_line
        .strip_prefix(b"#!")
        .map(|line| line.trim_with(is_blank))
    {
        _ if first_line.contains(&0) => Err(Errno::ExecFormat.into()),
        None | Some([]) => Ok(vec![b"/bin/bash".to_vec()]),
        Some(line) => Ok(line
            .splitn(2, |&byte| is_blank(byte.into()))
            .map(|word| word.trim_with(is_blank).to_vec())
            .collect()),
    }
}
