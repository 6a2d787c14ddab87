//! Turns a job into a command line, and carries the shell's state from one call to the next.

use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;

use sandbox_core::{Error, Exit, Job, Limits, Result};

use super::job::{EarlierJob, Jobs};
use crate::process::memory_file;
use crate::{Command, Context, Launcher, quote};

// High numbers, which scripts leave alone. `keep_state.bash` names them too.
const DUMP: RawFd = 246;
const PRELUDE: RawFd = 247;
const STATE: RawFd = 248;
const SCRIPT: RawFd = 249;

const KEEP_STATE: &str = include_str!("keep_state.bash");
const FIT_EXPORTS: &str = include_str!("fit_exports.bash");
const EARLIER_JOBS: &str = include_str!("earlier_jobs.bash");
const HEADER: &[u8] = b"sandbox shell state 1\0";
/// What the dump holds until the shell starts to write it.
const UNTOUCHED: &[u8] = b"-";
const LARGEST_DUMP: u64 = 64 << 20;
/// What bash takes to read a dump back, for each of its bytes, and for each line or element of an array.
const MEMORY_PER_BYTE: usize = 18;
const MEMORY_PER_ITEM: usize = 800;
/// A smaller state cannot hold an environment that is too large for Linux.
const LARGEST_HARMLESS_STATE: usize = 100_000;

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
        let unreadable = "the saved shell state is damaged, or comes from another version";
        if dump.is_empty() {
            Ok(None)
        } else {
            parts()
                .map(Some)
                .ok_or(Error::InvalidState(unreadable.into()))
        }
    }

    /// The bash source that restores it. If its folder is gone, the shell stays in `start_folder`.
    fn restoring_script(self, start_folder: &Path) -> Vec<u8> {
        let mut script = b"builtin cd -- ".to_vec();
        script.extend(quote(start_folder.as_os_str()));
        script.extend(b" 2>/dev/null\n");
        // A dump starts with a `cd`, which the prelude does better.
        let (enter, rest) = match self.source.strip_prefix(b"builtin cd -- ") {
            Some(rest) => ("__sandbox_enter ", rest),
            None => ("", self.source),
        };
        script.extend(enter.bytes());
        script.extend(rest);
        if script.len() > LARGEST_HARMLESS_STATE {
            script.extend(FIT_EXPORTS.bytes());
        }
        script
    }
}

/// Where the shell writes its state as it ends.
pub(super) struct Dump {
    file: File,
    /// Whether the script may put a program in the shell's place, which is meant to leave no state.
    mentions_exec: bool,
}

impl Dump {
    /// Whether the shell has started to write it, and has not finished.
    pub(super) fn is_being_written(&self) -> bool {
        let length = self.length();
        if length == UNTOUCHED.len() as u64 {
            return false;
        }
        let mut end = [0; 2];
        let read = self.file.read_exact_at(&mut end, length.saturating_sub(2));
        read.is_err() || end != *b"\n\0"
    }

    /// Nothing, if the shell was killed or replaced before it got to it. The error says why what it wrote is of
    /// no use.
    pub(super) fn read(&self, exit: Exit, limits: &Limits) -> Result<Option<Vec<u8>>, String> {
        let length = self.length();
        if length > LARGEST_DUMP {
            return Err(format!(
                "they take {length} bytes, and at most {LARGEST_DUMP} can be kept"
            ));
        }
        let mut dump = vec![0; length as usize];
        let read = self.file.read_exact_at(&mut dump, 0);
        read.map_err(|error| error.to_string())?;
        if dump == UNTOUCHED {
            // The others are those of a syntax error, a failed start and a signal.
            let ended_by_itself = matches!(exit, Exit::Code(0 | 1 | 3..=124));
            if ended_by_itself && !self.mentions_exec {
                let cause = "the shell did not save them, as happens after `set -n` or `ulimit -n`";
                return Err(cause.into());
            }
            return Ok(None);
        }
        // A state that the next call could not load would keep every later call from running.
        if let Some(limit) = limits.memory.or(None)
            && memory_to_restore(&dump) > limit.as_usize()
        {
            return Err("they are too large to restore within the memory limit".into());
        }
        match ShellState::parse(&dump) {
            Ok(Some(_)) => Ok(Some(dump)),
            _ => Err("the shell could not write them, as happens after `ulimit -f`".into()),
        }
    }

    fn length(&self) -> u64 {
        self.file.metadata().map_or(0, |metadata| metadata.len())
    }
}

fn memory_to_restore(dump: &[u8]) -> usize {
    let lines = memchr::memchr_iter(b'\n', dump).count();
    let elements = memchr::memmem::find_iter(dump, b"]=").count();
    let for_items = (lines + elements).saturating_mul(MEMORY_PER_ITEM);
    for_items.saturating_add(dump.len() * MEMORY_PER_BYTE)
}

/// What a call's shell starts from.
pub(super) struct Start<'a> {
    pub(super) launcher: &'a dyn Launcher,
    pub(super) state: Option<ShellState<'a>>,
    pub(super) keeps_state: bool,
    pub(super) jobs: &'a Jobs,
}

impl Start<'_> {
    pub(super) fn prepare(
        &self,
        command: &mut Command,
        job: Job,
        arguments: Vec<Vec<u8>>,
    ) -> Result<Option<Dump>> {
        let shell = self.launcher.shell();
        let is_in_machine = command.is_in_machine();
        let mut source = Vec::new();
        let mut dump = None;
        // All of this shares the script's first line, so that line numbers stay right.
        if self.state.is_some() || self.keeps_state && matches!(job, Job::Script { .. }) {
            source.extend(format!(". /dev/fd/{PRELUDE}; ").bytes());
            attach(command, PRELUDE, KEEP_STATE.as_bytes())?;
            // Bash has read the whole file before it runs this line.
            let mut restoring = format!("exec {STATE}<&-\n").into_bytes();
            if is_in_machine {
                restoring.extend(introduce(&self.jobs.running(), &job));
            }
            if let Some(state) = self.state {
                restoring.extend(state.restoring_script(self.launcher.start_folder()));
                command.finds_own_folder = true;
            }
            attach(command, STATE, &restoring)?;
            let file = attach(command, DUMP, UNTOUCHED)?;
            dump = self.keeps_state.then(|| Dump {
                file,
                mentions_exec: mentions_exec(&job),
            });
        }
        command.arguments = match job {
            Job::Program(program) if source.is_empty() => vec![program],
            Job::Program(program) => {
                source.extend(format!(r#"builtin exec -- "$@" {DUMP}>&-"#).bytes());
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
                    source.extend(b"builtin export -n BASH_SOURCE; ");
                }
                // Bash skips NUL bytes in a file, and an argument cannot hold one.
                text.retain(|&byte| byte != 0);
                // On a command line, `pkill -f server` would match the script that runs it.
                if text.len() > LONGEST_INLINE_SCRIPT || is_in_machine && searches_processes(&text)
                {
                    attach(command, SCRIPT, &text)?;
                    // It is read first, while no restored function can hide `exec`.
                    let read = format!("__sandbox_script=$(</dev/fd/{SCRIPT}); exec {SCRIPT}<&-; ");
                    source.splice(..0, read.bytes());
                    text = br#"builtin eval -- "$__sandbox_script""#.into();
                }
                source.extend(text);
                bash(shell, source, name)
            }
        };
        command.arguments.extend(arguments);
        Ok(dump)
    }
}

/// The bash source that lets `kill`, `jobs` and `wait` know of them.
fn introduce(jobs: &[EarlierJob], call: &Job) -> Vec<u8> {
    if jobs.is_empty() {
        return Vec::new();
    }
    let joined = |pids: &[u32]| {
        let words: Vec<String> = pids.iter().map(u32::to_string).collect();
        words.join(" ")
    };
    let mut source = EARLIER_JOBS.as_bytes().to_vec();
    for job in jobs {
        let number = job.number;
        let first_line = job.command.lines().next().unwrap_or_default();
        for (name, value) in [
            ("pids", joined(&job.pids)),
            ("first", joined(&job.first_pids)),
            ("commands", first_line.replace('\0', "")),
        ] {
            source.extend(format!("__sandbox_{name}[{number}]=").bytes());
            source.extend(quote(OsStr::new(&value)));
            source.push(b'\n');
        }
    }
    if let Job::Script { text, .. } = call
        && memchr::memmem::find(text, b"$!").is_some()
        && let Some(pid) = jobs.last().and_then(|job| job.first_pids.last())
    {
        source.extend(format!("__sandbox_last_pid={pid}\n").bytes());
    }
    source
}

fn mentions_exec(job: &Job) -> bool {
    let Job::Script { text, .. } = job else {
        return false;
    };
    mentions(text, &[b"exec"])
}

fn searches_processes(script: &[u8]) -> bool {
    mentions(script, &[b"pgrep", b"pkill", b"ps"])
}

fn mentions(script: &[u8], names: &[&[u8]]) -> bool {
    let mut words = script.split(|byte| !byte.is_ascii_alphanumeric());
    words.any(|word| names.contains(&word))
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
