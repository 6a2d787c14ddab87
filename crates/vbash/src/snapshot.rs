//! Saving a sandbox, and bringing it back.
//!
//! A snapshot is [`MAGIC`], a little-endian 32-bit version, a [`Saved`] in postcard's encoding, and the SHA-256 of
//! all that. A change to any saved type needs a new version, a migration and a fixture.

use std::sync::Arc;

use sandbox_core::{ByteSize, Error, Key, Limit, Limits, Remedy, Result};
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;
use sha2::{Digest, Sha256};
use vbash_kernel::{Errno, SavedMachine, largest_kept_state};

use crate::shell::{SavedShell, SavedShellV1, State};
use crate::{Builder, Vbash};

const MAGIC: &[u8] = b"vbash snapshot\n\0";
const VERSION: u32 = 2;
const CHECKSUM_BYTES: usize = 32;
/// How many times the memory limit restoring may take for a moment, before the result is measured.
const RESTORING_FACTOR: usize = 4;

#[derive(Serialize, Deserialize)]
struct Saved<'a, Shell> {
    #[serde(borrow)]
    machine: SavedMachine<'a>,
    shell: Shell,
    /// The folder that its builder chose to start in.
    start_dir: Option<&'a Bytes>,
}

/// A shell's state, with the memory limit under which calls left it.
#[derive(Serialize, Deserialize)]
struct LimitedShell<'a> {
    #[serde(borrow)]
    state: SavedShell<'a>,
    memory_limit: u64,
}

/// The shell of any version of the format.
enum AnyShell<'a> {
    V1(SavedShellV1<'a>),
    V2(LimitedShell<'a>),
}

impl<'a, Shell> Saved<'a, Shell> {
    fn in_any_version(self, wrap: fn(Shell) -> AnyShell<'a>) -> Saved<'a, AnyShell<'a>> {
        Saved {
            machine: self.machine,
            shell: wrap(self.shell),
            start_dir: self.start_dir,
        }
    }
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
        let internal = |error: &dyn std::fmt::Display| {
            Error::Internal(format!("cannot take a snapshot: {error}"))
        };
        // Printing a function recurses, so it needs a process's stack. A full sandbox must be saved too.
        let mut fork = self.brief_fork();
        fork.load_lazy_files(self.setup.policy.limits)?;
        let state =
            fork.with_process_within(Limits::default(), b"snapshot", |_| self.shell.save())?;
        let machine = fork.machine.save().map_err(|error| internal(&error))?;
        let saved = Saved {
            machine,
            shell: LimitedShell {
                state,
                memory_limit: self.memory_limit() as u64,
            },
            start_dir: self.setup.start_dir.as_deref().map(Bytes::new),
        };
        let header = [MAGIC, &VERSION.to_le_bytes()].concat();
        let mut bytes = postcard::to_extend(&saved, header).map_err(|error| internal(&error))?;
        bytes.extend(Sha256::digest(&bytes));
        Ok(bytes)
    }
}

impl Builder {
    /// Makes a sandbox that carries on from a [`snapshot`](Vbash::snapshot).
    ///
    /// The files, the shell's state, and the user and host names are the snapshot's. All else is this builder's,
    /// and the variables that its policy sets win. The working folder is kept, unless it is gone or this builder
    /// starts somewhere new.
    pub fn restore(self, snapshot: &[u8]) -> Result<Vbash> {
        let saved = open(snapshot)?;
        let mut bash = self.assemble()?;
        bash.load(&saved)?;
        bash.add_lazy_files(true)?;
        Ok(bash)
    }
}

impl Vbash {
    /// Becomes what was saved, or fails and stays as it is.
    pub(crate) fn replace_state(&mut self, snapshot: &[u8]) -> Result<()> {
        let saved = open(snapshot)?;
        if self.jobs.are_running() {
            let message = "a snapshot cannot be restored while a job runs; end the jobs first";
            return Err(Error::InvalidRequest(message.into()));
        }
        self.rest_unless_jobs_run();
        let mut restored = Self::blank(self.setup.clone(), self.machine.identity().clone());
        // A temporary store would otherwise be dropped, and its changes with it.
        restored.overlays = self.overlays.clone();
        restored.load(&saved)?;
        std::mem::swap(&mut restored.jobs, &mut self.jobs);
        *self = restored;
        Ok(())
    }

    /// Fills a [blank](Self::blank) sandbox.
    fn load(&mut self, saved: &Saved<'_, AnyShell<'_>>) -> Result<()> {
        self.machine.restore(&saved.machine).map_err(damaged)?;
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

fn open(snapshot: &[u8]) -> Result<Saved<'_, AnyShell<'_>>> {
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
    match u32::from_le_bytes(*version) {
        1 => Ok(decode(body)?.in_any_version(AnyShell::V1)),
        VERSION => Ok(decode(body)?.in_any_version(AnyShell::V2)),
        other => Err(Error::InvalidState(format!(
            "the snapshot has format version {other}, and this release reads versions up to {VERSION}; upgrade to open it"
        ))),
    }
}

fn decode<'a, Shell: Deserialize<'a>>(body: &'a [u8]) -> Result<Saved<'a, Shell>> {
    postcard::from_bytes(body).map_err(damaged)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::InvalidState(format!("the snapshot is damaged: {cause}"))
}
