//! Turns a job into a command line, and carries the shell's state from one call to the next.

use std::fs::File;
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;

use sandbox_core::{Error, Job, Result};

use crate::process::memory_file;
use crate::{Command, Context};

// High numbers, which scripts leave alone. `keep_state.bash` names them too.
const DUMP: RawFd = 246;
const PRELUDE: RawFd = 247;
const STATE: RawFd = 248;
const SCRIPT: RawFd = 249;

const KEEP_STATE: &str = include_str!("keep_state.bash");
const HEADER: &[u8] = b"sandbox shell state 1\0";
const LARGEST_DUMP: u64 = 64 << 20;

/// Linux allows 128 KiB in one argument.
const LONGEST_INLINE_SCRIPT: usize = 100_000;

/// A dump: the header, the working folder and a newline, then bash source. Each part ends with a NUL byte.
#[derive(Clone, Copy)]
pub(crate) struct ShellState<'a> {
    pub(crate) folder: &'a [u8],
    source: &'a [u8],
}

impl<'a> ShellState<'a> {
    /// Nothing, if no script has run yet.
    pub(crate) fn parse(dump: &'a [u8]) -> Result<Option<Self>> {
        let parts = || {
            let body = dump.strip_prefix(HEADER)?.strip_suffix(b"\0")?;
            let (folder, source) = body.split_at(memchr::memchr(0, body)?);
            Some(Self {
                folder: folder.strip_suffix(b"\n")?,
                source: &source[1..],
            })
        };
        let unreadable =
            "the saved shell state is damaged, or comes from another version; start a new session";
        if dump.is_empty() {
            Ok(None)
        } else {
            parts()
                .map(Some)
                .ok_or(Error::InvalidRequest(unreadable.into()))
        }
    }
}

/// Where the shell writes its state as it ends.
pub(super) struct Dump(File);

impl Dump {
    /// Nothing, if the shell was killed or replaced before it had written all of it.
    pub(super) fn read(self) -> Option<Vec<u8>> {
        let length = self
            .0
            .metadata()
            .ok()
            .map(|metadata| metadata.len())
            .filter(|&length| length <= LARGEST_DUMP)?;
        let mut dump = vec![0; length as usize];
        self.0.read_exact_at(&mut dump, 0).ok()?;
        matches!(ShellState::parse(&dump), Ok(Some(_))).then_some(dump)
    }
}

pub(super) fn prepare(
    command: &mut Command,
    shell: &Path,
    job: Job,
    arguments: Vec<Vec<u8>>,
    state: Option<ShellState<'_>>,
    keep_state: bool,
) -> Result<Option<Dump>> {
    let (mut source, mut dump) = (Vec::new(), None);
    // All of this shares the script's first line, so that line numbers stay right.
    if state.is_some() || keep_state && matches!(job, Job::Script { .. }) {
        source.extend(format!(". /dev/fd/{PRELUDE}; ").bytes());
        attach(command, PRELUDE, KEEP_STATE.as_bytes())?;
        attach(command, STATE, state.map_or(&[], |state| state.source))?;
        dump = Some(Dump(attach(command, DUMP, &[])?)).filter(|_| keep_state);
    }
    command.arguments = match job {
        Job::Program(program) if source.is_empty() => vec![program],
        Job::Program(program) => {
            source.extend(format!(r#"exec {DUMP}>&-; exec -- "$@""#).bytes());
            dump = None;
            [bash(shell, source, b"sandbox".to_vec()), vec![program]].concat()
        }
        Job::Script {
            mut text,
            name,
            is_file,
            ..
        } => {
            if is_file {
                // Scripts compare it with `$0` to tell whether they are being sourced.
                command
                    .environment
                    .insert(b"BASH_SOURCE".to_vec(), name.clone());
                source.extend(b"export -n BASH_SOURCE; ");
            }
            // Bash skips NUL bytes in a file, and an argument cannot hold one.
            text.retain(|&byte| byte != 0);
            if text.len() > LONGEST_INLINE_SCRIPT {
                attach(command, SCRIPT, &text)?;
                text = format!(r#"eval -- "exec {SCRIPT}<&-; $(</dev/fd/{SCRIPT})""#).into_bytes();
            }
            source.extend(text);
            bash(shell, source, name)
        }
    };
    command.arguments.extend(arguments);
    Ok(dump)
}

fn bash(shell: &Path, source: Vec<u8>, name: Vec<u8>) -> Vec<Vec<u8>> {
    vec![
        shell.as_os_str().as_bytes().into(),
        "--norc".into(),
        "-c".into(),
        "--".into(),
        source,
        name,
    ]
}

fn attach(command: &mut Command, number: RawFd, content: &[u8]) -> Result<File> {
    let file = memory_file(content).context("passing the script")?;
    command
        .descriptors
        .insert(number, file.try_clone().context("passing the script")?);
    Ok(file.into())
}
