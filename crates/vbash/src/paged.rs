//! Saving a sandbox in a session, so that a call does not pay for the files that it leaves alone.
//!
//! The root [page](sandbox_overlay::pages) has the machine, a snapshot's version, and what follows
//! the machine in a snapshot of that version. A change to the machine's pages needs a new version
//! of the session folder.

use sandbox_core::{Error, Result};
use sandbox_overlay::pages::{Checkpoint, Destination, PagedState};
use vbash_kernel::Machine;

use crate::Vbash;
use crate::snapshot::{self, VERSION, damaged};

/// With files that are charged less, a snapshot is as quick, and keeps nothing that was deleted.
const FEWEST_BYTES: usize = 64 << 10;

impl PagedState for Vbash {
    fn save_pages(&self, to: &Destination<'_>) -> Result<Option<Checkpoint>> {
        let mut fork = self.fork_to_save()?;
        if fork.machine.file_bytes() < FEWEST_BYTES {
            return Ok(None);
        }
        let rest = self.encode_rest(&mut fork)?;
        let size = fork.machine.file_bytes() + rest.len();
        let saved = to.save(size as u64, &|out| {
            fork.machine.write_pages(out)?;
            out.put(&VERSION)?;
            out.put_bytes(&rest)
        });
        saved.map(Some).map_err(|error| Error::io(to.name, error))
    }

    fn restore_pages(&mut self, saved: &Checkpoint) -> Result<()> {
        self.replace_with(|restored| {
            let (version, rest) = read(saved, &mut restored.machine)?;
            let loaded = restored.load(&snapshot::decode_rest(version, &rest)?);
            // Damage may have passed for a folder that is gone.
            saved
                .take_fault()
                .map_or(loaded, |fault| Err(damaged(fault)))
        })
    }

    fn snapshot_of(&self, saved: &Checkpoint) -> Result<Vec<u8>> {
        let mut machine = Machine::new(self.machine.identity().clone(), None);
        let (version, rest) = read(&saved.reopen().map_err(damaged)?, &mut machine)?;
        snapshot::encode(version, &machine, &rest)
    }
}

/// Restores `machine`, and gives the version and the bytes of the rest.
fn read(saved: &Checkpoint, machine: &mut Machine) -> Result<(u32, Vec<u8>)> {
    let rest = saved.read(|input| {
        machine.read_pages(input)?;
        Ok((input.take()?, input.take::<&[u8]>()?.to_vec()))
    });
    rest.map_err(damaged)
}
