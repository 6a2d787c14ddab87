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
            .administer_within(Limits::default(), b"snapshot", |_| self.shell.save())?;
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
        bash.machine.restore(&saved.machine).map_err(damaged)?;
        let variables = bash.setup.policy.env.variables();
        let shell = bash.administer(b"snapshot", |_| {
            let mut shell = match State::restore(&saved.shell) {
                Err(error @ vbash_kernel::Error::Failure(_)) => return Ok(Err(error)),
                shell => shell?,
            };
            variables
                .iter()
                .try_for_each(|(name, value)| shell.export_variable(name, value))?;
            Ok(Ok(shell))
        });
        bash.shell = shell.map_err(too_big)?.map_err(damaged)?;
        bash.apply_mounts()?;
        let can_stay = bash
            .administer(b".", |process| Ok(process.chdir(b".").is_ok()))
            .map_err(too_big)?;
        let start_dir = bash.setup.start_dir.as_deref();
        if !can_stay || start_dir.is_some_and(|dir| saved.start_dir.is_none_or(|old| **old != *dir))
        {
            bash.enter_start_dir()?;
        }
        Ok(bash)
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
