//! The kernel's part of a snapshot. Mounts, limits, the clock and the seed are not in it: they are
//! the restorer's.

use std::io;
use std::sync::Arc;

use sandbox_overlay::pages::{Decoder, Encoder, Stored, Unreadable};
use serde::{Deserialize, Serialize};

use crate::budget::MeterScope;
use crate::fs::{SavedTree, Tree};
use crate::process::ProcessTable;
use crate::{Error, Identity, Machine, Result};

/// A machine's files, names, working folder and umask. The order of its fields is part of the
/// stored format.
#[derive(Serialize, Deserialize)]
pub struct SavedMachine<'a> {
    #[serde(borrow)]
    settings: Settings<'a>,
    tree: SavedTree<'a>,
}

/// The order of its fields is part of the stored format.
#[derive(Serialize, Deserialize)]
struct Settings<'a> {
    user: &'a str,
    hostname: &'a str,
    #[serde(borrow)]
    cwd: &'a serde_bytes::Bytes,
    umask: u32,
    last_pid: u32,
}

impl Machine {
    /// Removes the files that are never saved.
    pub fn prepare_to_save(&mut self) -> Result<()> {
        // What this frees, a call on this thread was not charged.
        let _meter = MeterScope::enter(0, usize::MAX);
        self.tree.remove_long_outputs()
    }

    /// What a snapshot keeps of it.
    pub fn save(&self) -> Result<SavedMachine<'_>> {
        Ok(SavedMachine {
            settings: self.settings(),
            tree: self.tree.save()?,
        })
    }

    /// Takes on what was saved. The error says what is wrong with it.
    pub fn restore(&mut self, saved: &SavedMachine<'_>) -> Result<()> {
        // Building the tree charges memory, which must not count against a call on this thread.
        let _meter = MeterScope::enter(0, usize::MAX);
        self.restore_settings(&saved.settings)?;
        self.tree = Tree::restore(&saved.tree)?;
        Ok(())
    }

    /// Adds the same to a root page, and writes those pages of its files that have changed.
    pub fn write_pages(&self, out: &mut Encoder<'_, '_>) -> io::Result<()> {
        out.put(&self.settings())?;
        self.tree.write(out)
    }

    /// Takes that on. The files are read when they are used, and are charged in full from now on.
    pub fn read_pages(&mut self, input: &mut Decoder<'_>) -> Result<(), Unreadable> {
        let restored = self.restore_settings(&input.take()?);
        restored.map_err(|error| input.fail(error))?;
        self.tree = Tree::read(input)?;
        Ok(())
    }

    fn settings(&self) -> Settings<'_> {
        Settings {
            user: &self.identity.user,
            hostname: &self.identity.hostname,
            cwd: serde_bytes::Bytes::new(&self.cwd),
            umask: self.umask,
            last_pid: self.last_pid,
        }
    }

    fn restore_settings(&mut self, saved: &Settings<'_>) -> Result<()> {
        if !is_plain_absolute_path(saved.cwd) {
            return Err(Error::new(
                "its working folder is not a plain absolute path",
            ));
        }
        self.identity = Arc::new(Identity {
            user: saved.user.into(),
            hostname: saved.hostname.into(),
        });
        self.cwd = saved.cwd[..].into();
        self.umask = saved.umask & 0o777;
        self.last_pid = saved.last_pid.max(ProcessTable::FIRST_PID);
        Ok(())
    }
}

/// The resolver takes each name of a working folder for a directory entry, so `.` and `..` must not
/// be among them.
fn is_plain_absolute_path(path: &[u8]) -> bool {
    let mut names = path.split(|&byte| byte == b'/');
    path.starts_with(b"/") && !names.any(|name| matches!(name, b"." | b".."))
}
