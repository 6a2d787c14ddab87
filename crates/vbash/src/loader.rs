//! Starting programs: the `PATH` search, built-in commands, and `#!` lines.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use vbash_kernel::{Errno, Error, Open, Process, Programs, Result};
use vbash_toolkit::framework::path;

use crate::custom::CustomCommand;
use crate::shell;

/// What `execvp` searches when `PATH` is not set.
const DEFAULT_PATH: &[u8] = b"/bin:/usr/bin";
/// Linux's limits on a `#!` line, and on interpreters that are scripts themselves.
const MAX_HEADER: usize = 256;
const MAX_INTERPRETERS: usize = 5;

/// A program that needs the shell, and so is not in the command table. It gets its whole `argv`.
pub(crate) struct Program {
    pub(crate) name: &'static str,
    pub(crate) run: fn(&Process, Vec<Vec<u8>>) -> Result<u8>,
}

pub(crate) struct Loader {
    /// They win over built-in commands of the same names.
    pub(crate) custom: BTreeMap<String, CustomCommand>,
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
            if let Some(name) = process.executable(&file)? {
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
        vbash_commands::find(name).is_some()
            || shell_program(name).is_some()
            || self.custom_command(name).is_some()
    }

    fn names(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.custom.keys().map(String::as_str).collect();
        names.extend(vbash_commands::names().collect::<Vec<_>>());
        names.extend(shell::PROGRAMS.iter().map(|program| program.name));
        names.sort_unstable();
        names.dedup();
        names
    }
}

impl Loader {
    fn run_built_in(&self, process: &Process, name: &[u8], mut argv: Vec<Vec<u8>>) -> Result<u8> {
        let custom = self.custom_command(name);
        if let Some(program) = shell_program(name).filter(|_| custom.is_none()) {
            return (program.run)(process, argv);
        }
        argv.drain(..argv.len().min(1));
        match custom {
            Some(command) => command.run(process, name, argv),
            None => vbash_commands::find(name)
                .ok_or(Errno::NotFound)?
                .run(process, argv),
        }
    }

    fn custom_command(&self, name: &[u8]) -> Option<&CustomCommand> {
        self.custom.get(name.to_str().ok()?)
    }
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
