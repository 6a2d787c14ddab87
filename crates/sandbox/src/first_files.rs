//! The files that a [`Config`](crate::Config) starts with.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use sandbox_core::{Error, LazyContent, Result, Sandbox};

use crate::session::SessionState;

/// Contents, by their paths in the sandbox.
pub(crate) struct FirstFiles(Vec<(Vec<u8>, Content)>);

enum Content {
    Bytes(Vec<u8>),
    Lazy(LazyContent),
}

impl Content {
    fn write(&self, sandbox: &mut dyn Sandbox, path: &[u8]) -> Result<()> {
        let supply = match self {
            Self::Bytes(bytes) => return sandbox.files().write(path, bytes),
            Self::Lazy(supply) => supply,
        };
        if sandbox.files().write_lazily(path, supply)? {
            return Ok(());
        }
        let time = sandbox.policy().limits.time.or(None);
        let bytes = ask(supply.clone(), time.unwrap_or(Duration::MAX))
            .map_err(|error| Error::io(String::from_utf8_lossy(path), error))?;
        sandbox.files().write(path, &bytes)
    }
}

/// It runs on a thread of its own, so that opening can give up on it.
fn ask(supply: LazyContent, time: Duration) -> io::Result<Vec<u8>> {
    let (sender, answer) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(supply()))?;
    answer.recv_timeout(time).map_err(|error| match error {
        RecvTimeoutError::Timeout => {
            let message = "the time limit passed while its content was asked for";
            io::Error::new(ErrorKind::TimedOut, message)
        }
        RecvTimeoutError::Disconnected => io::Error::other("the function for its content panicked"),
    })?
}

impl FirstFiles {
    pub(crate) fn new(
        files: BTreeMap<String, Vec<u8>>,
        lazy: BTreeMap<String, LazyContent>,
    ) -> Self {
        let mut all = BTreeMap::new();
        for (path, bytes) in files {
            all.insert(path.into(), Content::Bytes(bytes));
        }
        for (path, supply) in lazy {
            all.insert(path.into(), Content::Lazy(supply));
        }
        Self(all.into_iter().collect())
    }

    /// Restores `session`, and then writes the files.
    pub(crate) fn write_in_session(
        mut self,
        sandbox: &mut dyn Sandbox,
        session: &mut SessionState,
    ) -> Result<()> {
        self.anchor(sandbox);
        // The state is replaced all at once, so reading it need not wait for a call.
        if self.0.is_empty() {
            return session.restore(sandbox);
        }
        let _turn = session.take_turn()?;
        session.restore(sandbox)?;
        // Overlays are shared, so work done on another backend counts too.
        if session.has_run()? {
            self.write_missing_if_possible(sandbox);
            return Ok(());
        }
        self.write_all(sandbox)?;
        // Now, so that the work of a first call that is killed counts as well.
        session.save(sandbox)
    }

    pub(crate) fn write_all(&self, sandbox: &mut dyn Sandbox) -> Result<()> {
        for (path, content) in &self.0 {
            content.write(sandbox, path)?;
        }
        Ok(())
    }

    /// What a session or a snapshot holds is newer than the first content.
    pub(crate) fn write_missing(&self, sandbox: &mut dyn Sandbox) -> Result<()> {
        for (path, content) in &self.0 {
            if sandbox.files().info(path).is_err() {
                content.write(sandbox, path)?;
            }
        }
        Ok(())
    }

    /// An earlier call may have closed their folder or filled the memory. Only
    /// another call can undo that, so the session must open without them.
    fn write_missing_if_possible(&self, sandbox: &mut dyn Sandbox) {
        for (path, content) in &self.0 {
            let is_missing = matches!(
                sandbox.files().info(path),
                Err(Error::Io { source, .. }) if source.kind() == ErrorKind::NotFound
            );
            if is_missing && content.write(sandbox, path).is_err() {
                // A part of it would pass for the whole.
                let _ = sandbox.files().remove(path, false);
            }
        }
    }

    /// Makes the paths absolute, since a restored shell may be in any folder.
    pub(crate) fn anchor(&mut self, sandbox: &dyn Sandbox) {
        let Some(folder) = sandbox.working_dir() else {
            return;
        };
        for (path, _) in &mut self.0 {
            if !path.starts_with(b"/") {
                *path = [folder, b"/", path].concat();
            }
        }
    }
}
