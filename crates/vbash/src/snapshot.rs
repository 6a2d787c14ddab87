//! Saving a sandbox, and bringing it back.
//!
//! A snapshot is [`MAGIC`], a little-endian 32-bit version, a [`Saved`] in postcard's encoding, and the SHA-256 of
//! all that. A change to any saved type needs a new version, a migration and a fixture.

use sandbox_core::{Error, Limits, Result};
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;
use sha2::{Digest, Sha256};
use vbash_kernel::SavedMachine;

use crate::shell::{SavedShell, State};
use crate::{Builder, Vbash};

const MAGIC: &[u8] = b"vbash snapshot\n\0";
const VERSION: u32 = 1;
const CHECKSUM_BYTES: usize = 32;

#[derive(Serialize, Deserialize)]
struct Saved<'a> {
    #[serde(borrow)]
    machine: SavedMachine<'a>,
    shell: SavedShell,
    /// The folder that its builder chose to start in.
    start_dir: Option<&'a Bytes>,
}

impl Vbash {
    /// Its shell's state and its own files, for [`Builder::restore`] on any machine. It holds no mount, no
    /// network right and no limit, but it does hold the values of variables, unencrypted.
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
        let shell = self
            .fork()
            .with_process_within(Limits::default(), b"snapshot", |_| self.shell.save())?;
        let machine = self.machine.save().map_err(|error| internal(&error))?;
        let saved = Saved {
            machine,
            shell,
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
        Ok(bash)
    }
}

impl Vbash {
    /// Becomes what was saved, or fails and stays as it is.
    pub(crate) fn replace_state(&mut self, snapshot: &[u8]) -> Result<()> {
        let saved = open(snapshot)?;
        let mut restored = Self::blank(self.setup.clone(), self.machine.identity().clone());
        // A temporary store would otherwise be dropped, and its changes with it.
        restored.overlays = self.overlays.clone();
        restored.load(&saved)?;
        *self = restored;
        Ok(())
    }

    /// Fills a [blank](Self::blank) sandbox.
    fn load(&mut self, saved: &Saved<'_>) -> Result<()> {
        self.machine.restore(&saved.machine).map_err(damaged)?;
        let variables = self.setup.policy.env.variables();
        // The outer error is a limit, and the inner one is damage.
        let shell = self.with_process(b"snapshot", |_| {
            let mut shell = match State::restore(&saved.shell) {
                Err(error @ vbash_kernel::Error::Failure(_)) => return Ok(Err(error)),
                shell => shell?,
            };
            for (name, value) in &variables {
                shell.export_variable(name, value)?;
            }
            Ok(Ok(shell))
        });
        self.shell = shell.map_err(too_big)?.map_err(damaged)?;
        self.apply_mounts()?;

        let can_stay = self
            .with_process(b".", |process| Ok(process.chdir(b".").is_ok()))
            .map_err(too_big)?;
        let starts_elsewhere = match &self.setup.start_dir {
            Some(dir) => saved.start_dir != Some(Bytes::new(dir)),
            None => false,
        };
        if !can_stay || starts_elsewhere {
            self.enter_start_dir()?;
        }
        Ok(())
    }
}

fn open(snapshot: &[u8]) -> Result<Saved<'_>> {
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
        VERSION => postcard::from_bytes(body).map_err(damaged),
        other => Err(Error::InvalidState(format!(
            "the snapshot has format version {other}, and this release reads version {VERSION}; upgrade to open it"
        ))),
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::InvalidState(format!("the snapshot is damaged: {cause}"))
}

fn too_big(error: Error) -> Error {
    Error::InvalidState(format!(
        "the snapshot does not fit the limits ({error}); raise them"
    ))
}
