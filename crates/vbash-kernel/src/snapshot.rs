//! The kernel's part of a snapshot. Mounts, limits, the clock and the seed are not in it: they are the restorer's.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::budget::MeterScope;
use crate::fs::{SavedTree, Tree};
use crate::process::ProcessTable;
use crate::{Error, Identity, Machine, Result};

/// A machine's files, names, working folder and umask. The order of its fields is part of the stored format.
#[derive(Serialize, Deserialize)]
pub struct SavedMachine<'a> {
    user: &'a str,
    hostname: &'a str,
    #[serde(borrow)]
    cwd: &'a serde_bytes::Bytes,
    umask: u32,
    last_pid: u32,
    tree: SavedTree<'a>,
}

impl Machine {
    /// What a snapshot keeps of it.
    pub fn save(&self) -> Result<SavedMachine<'_>> {
        let Self {
            identity,
            umask,
            last_pid,
            ..
        } = self;
        let (cwd, tree) = (serde_bytes::Bytes::new(&self.cwd), self.tree.save()?);
        Ok(SavedMachine {
            user: &identity.user,
            hostname: &identity.hostname,
            cwd,
            umask: *umask,
            last_pid: *last_pid,
            tree,
        })
    }

    /// Takes on what was saved. The error says what is wrong with it.
    pub fn restore(&mut self, saved: &SavedMachine<'_>) -> Result<()> {
        let _meter = MeterScope::enter(0, usize::MAX);
        let is_canonical = saved.cwd.starts_with(b"/")
            && !saved
                .cwd
                .split(|&byte| byte == b'/')
                .any(|name| matches!(name, b"." | b".."));
        if !is_canonical {
            return Err(Error::new(
                "its working folder is not a plain absolute path",
            ));
        }
        self.tree = Tree::restore(&saved.tree)?;
        self.identity = Arc::new(Identity {
            user: saved.user.into(),
            hostname: saved.hostname.into(),
        });
        (self.cwd, self.umask) = (saved.cwd[..].into(), saved.umask & 0o777);
        self.last_pid = saved.last_pid.max(ProcessTable::FIRST_PID);
        Ok(())
    }
}
