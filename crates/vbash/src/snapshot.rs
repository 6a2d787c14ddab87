//! Saving a sandbox, and bringing it back.
//!
//! A snapshot is [`MAGIC`], a little-endian 32-bit version, a [`SavedMachine`] and a [`Rest`] in postcard's
//! encoding, and the SHA-256 of
//! all that. A change to any saved type needs a new version, a migration and a fixture.

use std::sync::Arc;

use sandbox_core::{ByteSize, Error, Key, Limit, Limits, Remedy, Result};
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;
use sha2::{Digest, Sha256};
use vbash_kernel::{Errno, Machine, SavedMachine, largest_kept_state};

use crate::shell::{SavedShell, SavedShellV1, State};
use crate::{Builder, Vbash};

const MAGIC: &[u8] = b"vbash snapshot\n\0";
pub(crate) const VERSION: u32 = 2;
const CHECKSUM_BYTES: usize = 32;
/// How many times the memory limit restoring may take for a moment, before the result is measured.
const RESTORING_FACTOR: usize = 4;

/// What follows the machine.
#[derive(Serialize, Deserialize)]
pub(crate) struct Rest<'a, Shell> {
    shell: Shell,
    /// The folder that its builder chose to start in.
    #[serde(borrow)]
    start_dir: Option<&'a Bytes>,
}

/// A shell's state, with the memory limit under which calls left it.
#[derive(Serialize, Deserialize)]
pub(crate) struct LimitedShell<'a> {
    #[serde(borrow)]
    state: SavedShell<'a>,
    memory_limit: u64,
}

/// The shell of any version of the format.
pub(crate) enum AnyShell<'a> {
    V1(SavedShellV1<'a>),
    V2(LimitedShell<'a>),
}

/// Reads what follows the machine in a snapshot of this `version`.
pub(crate) fn decode_rest(version: u32, bytes: &[u8]) -> Result<Rest<'_, AnyShell<'_>>> {
    match version {
        1 => decode_shell(bytes, AnyShell::V1),
        VERSION => decode_shell(bytes, AnyShell::V2),
        other => Err(too_new(other)),
    }
}

fn decode_shell<'a, Shell: Deserialize<'a>>(
    bytes: &'a [u8],
    wrap: fn(Shell) -> AnyShell<'a>,
) -> Result<Rest<'a, AnyShell<'a>>> {
    let Rest { shell, start_dir } = postcard::from_bytes(bytes).map_err(damaged)?;
    let shell = wrap(shell);
    Ok(Rest { shell, start_dir })
}

impl AnyShell<'_> {
    fn restore(&self) -> vbash_kernel::Result<State> {
        match self {
            Self::V1(shell) => shell.restore(),
            Self::V2(shell) => shell.state.restore(),
        }
    }

    /// Whether the calls that left it kept to `limit`, as far as that is known.
    fn was_left_within(&self, limit: usize) -> bool {
        matches!(self, Self::V2(shell) if shell.memory_limit <= limit as u64)
    }
}

impl Vbash {
    /// Its shell's state and its own files, for [`Builder::restore`] on any machine. It sets no mount, no
    /// network right and no limit, but it does hold the values of variables, unencrypted. It can always be
    /// restored under this sandbox's limits.
    ///
    /// ```
    /// use vbash::{Sandbox, Vbash};
    ///
    /// let mut bash = Vbash::new();
    /// bash.exec("greet() { echo hello $1; }; echo world > name")?;
    /// let mut later = Vbash::builder().restore(&bash.snapshot()?)?;
    /// assert_eq!(later.exec("greet $(< name)")?.stdout_text(), "hello world\n");
    /// # Ok::<(), vbash::Error>(())
    /// ```
    pub fn snapshot(&self) -> Result<Vec<u8>> {
        let mut fork = self.fork_to_save()?;
        let rest = self.encode_rest(&mut fork)?;
        encode(VERSION, &fork.machine, &rest)
    }

    /// Its files as they are saved.
    pub(crate) fn fork_to_save(&self) -> Result<Self> {
        let mut fork = self.brief_fork();
        fork.load_lazy_files(self.setup.policy.limits)?;
        fork.machine.prepare_to_save().map_err(cannot_save)?;
        Ok(fork)
    }

    pub(crate) fn encode_rest(&self, fork: &mut Self) -> Result<Vec<u8>> {
        // Printing a function recurses, so it needs a process's stack. A full sandbox must be saved too.
        let state =
            fork.with_process_within(Limits::default(), b"snapshot", |_| self.shell.save())?;
        let rest = Rest {
            shell: LimitedShell {
                state,
                memory_limit: self.memory_limit() as u64,
            },
            start_dir: self.setup.start_dir.as_deref().map(Bytes::new),
        };
        postcard::to_allocvec(&rest).map_err(cannot_save)
    }
}

pub(crate) fn encode(version: u32, machine: &Machine, rest: &[u8]) -> Result<Vec<u8>> {
    let header = [MAGIC, &version.to_le_bytes()].concat();
    let machine = machine.save().map_err(cannot_save)?;
    let mut bytes = postcard::to_extend(&machine, header).map_err(cannot_save)?;
    bytes.extend(rest);
    bytes.extend(Sha256::digest(&bytes));
    Ok(bytes)
}

fn cannot_save(error: impl std::fmt::Display) -> Error {
    Error::InvalidState(format!("cannot take a snapshot: {error}"))
}

impl Builder {
    /// Makes a sandbox that carries on from a [`snapshot`](Vbash::snapshot).
    ///
    /// The files, the shell's state, and the user and host names are the snapshot's. All else is this builder's,
    /// and the variables that its policy sets win. The working folder is kept, unless it is gone or this builder
    /// starts somewhere new.
    pub fn restore(self, snapshot: &[u8]) -> Result<Vbash> {
        let (machine, rest) = open(snapshot)?;
        let mut bash = self.assemble()?;
        bash.machine.restore(&machine).map_err(damaged)?;
        bash.load(&rest)?;
        bash.add_lazy_files(true)?;
        Ok(bash)
    }
}

impl Vbash {
    /// Becomes what was saved, or fails and stays as it is.
    pub(crate) fn replace_state(&mut self, snapshot: &[u8]) -> Result<()> {
        let (machine, rest) = open(snapshot)?;
        self.replace_with(|restored| {
            restored.machine.restore(&machine).map_err(damaged)?;
            restored.load(&rest)
        })
    }

    /// Becomes the [blank](Self::blank) sandbox that `fill` has filled.
    pub(crate) fn replace_with(
        &mut self,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.jobs.are_running() {
            let message = "a snapshot cannot be restored while a job runs; end the jobs first";
            return Err(Error::InvalidRequest(message.into()));
        }
        self.rest_unless_jobs_run();
        let mut restored = Self::blank(self.setup.clone(), self.machine.identity().clone());
        // A temporary store would otherwise be dropped, and its changes with it.
        restored.overlays = self.overlays.clone();
        fill(&mut restored)?;
        std::mem::swap(&mut restored.jobs, &mut self.jobs);
        *self = restored;
        Ok(())
    }

    /// Fills a [blank](Self::blank) sandbox whose machine has been restored.
    pub(crate) fn load(&mut self, saved: &Rest<'_, AnyShell<'_>>) -> Result<()> {
        let limit = self.memory_limit();
        if self.machine.file_bytes() > limit {
            return Err(self.too_big());
        }

        // A full sandbox needs room to parse its functions, and for the folders above a new mount.
        let setup = self.setup.clone();
        let room = ByteSize(limit.saturating_mul(RESTORING_FACTOR) as u64);
        Arc::make_mut(&mut self.setup).policy.limits.memory = Limit::Max(room);
        let umask = self.machine.replace_umask(0o022);
        self.load_shell(&saved.shell)?;
        self.apply_mounts()?;
        self.mount_providers()?;
        self.settle_in_folder(saved.start_dir)?;
        self.machine.replace_umask(umask);
        self.setup = setup;

        let largest = if saved.shell.was_left_within(limit) {
            largest_kept_state(limit)
        } else {
            limit
        };
        if self.memory_used() > largest {
            return Err(self.too_big());
        }
        Ok(())
    }

    fn load_shell(&mut self, saved: &AnyShell<'_>) -> Result<()> {
        let variables = self.setup.policy.env.variables();
        // The outer error is a limit, and the inner one is damage.
        let limits = self.setup.policy.limits;
        let shell = self.with_process_within(limits, b"snapshot", |_| {
            let mut shell = match saved.restore() {
                Err(error @ vbash_kernel::Error::Failure(_)) => return Ok(Err(error)),
                shell => shell?,
            };
            for (name, value) in &variables {
                shell.export_variable(name, value)?;
            }
            Ok(Ok(shell))
        });
        self.shell = shell.map_err(|_| self.too_big())?.map_err(damaged)?;
        Ok(())
    }

    /// Stays in the saved working folder, unless it is gone or the builder has chosen a new one.
    fn settle_in_folder(&mut self, saved_start_dir: Option<&Bytes>) -> Result<()> {
        if let Some(dir) = self.setup.start_dir.clone()
            && saved_start_dir != Some(Bytes::new(&dir))
        {
            self.machine.open_way_to(&[&dir[..], b"/."].concat());
            return self.enter_start_dir();
        }
        // A folder that is only closed is kept, or a relative path would quietly mean something else.
        let can_stay = self.with_process(b".", |process| {
            Ok(matches!(
                process.chdir(b"."),
                Ok(()) | Err(vbash_kernel::Error::Os(Errno::PermissionDenied))
            ))
        })?;
        if can_stay || self.enter_start_dir().is_ok() {
            return Ok(());
        }
        self.machine.repair_programs();
        self.with_process(b"/", |process| process.chdir(b"/"))
    }

    fn memory_limit(&self) -> usize {
        let limit = self.setup.policy.limits.memory.or(None);
        limit.map_or(usize::MAX, ByteSize::as_usize)
    }

    fn too_big(&self) -> Error {
        let remedy = (self.setup.wording)(&Remedy::Raise {
            key: Key::MaxMemory,
        });
        Error::InvalidState(format!(
            "the snapshot is whole, but needs a higher memory limit to open; {remedy}"
        ))
    }
}

fn open(snapshot: &[u8]) -> Result<(SavedMachine<'_>, Rest<'_, AnyShell<'_>>)> {
    let rest = snapshot
        .strip_prefix(MAGIC)
        .ok_or_else(|| Error::InvalidState("this is not a vbash snapshot".into()))?;
    let (version, rest) = rest
        .split_first_chunk()
        .ok_or_else(|| damaged("it is cut short"))?;
    let (body, checksum) = rest
        .split_last_chunk::<CHECKSUM_BYTES>()
        .ok_or_else(|| damaged("it is cut short"))?;
    if Sha256::digest(&snapshot[..snapshot.len() - CHECKSUM_BYTES])[..] != *checksum {
        return Err(damaged("its checksum does not match"));
    }
    let version = u32::from_le_bytes(*version);
    if !(1..=VERSION).contains(&version) {
        return Err(too_new(version));
    }
    let (machine, rest) = postcard::take_from_bytes(body).map_err(damaged)?;
    Ok((machine, decode_rest(version, rest)?))
}

fn too_new(version: u32) -> Error {
    Error::InvalidState(format!(
        "the snapshot has format version {version}, and this release reads versions up to {VERSION}; upgrade to open it"
    ))
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::InvalidState(format!("the snapshot is damaged: {cause}"))
}
