//! The files that a [`Config`](crate::Config) starts with.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use sandbox_core::{Error, Result, Sandbox};

use crate::session::SessionState;

/// Contents, by their paths in the sandbox.
pub(crate) struct FirstFiles(Vec<(Vec<u8>, Vec<u8>)>);

impl FirstFiles {
    pub(crate) fn new(files: BTreeMap<String, Vec<u8>>) -> Self {
        let files = files.into_iter();
        Self(
            files
                .map(|(path, content)| (path.into(), content))
                .collect(),
        )
    }

    /// Restores `session`, and then writes the files.
    pub(crate) fn write_in_session(
        mut self,
        sandbox: &mut dyn Sandbox,
        session: &mut SessionState,
    ) -> Result<()> {
        // The session's shell may be in any folder by now.
        if let Some(folder) = sandbox.working_dir() {
            self.anchor_in(folder);
        }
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
            sandbox.files().write(path, content)?;
        }
        Ok(())
    }

    /// What a session or a snapshot holds is newer than the first content.
    pub(crate) fn write_missing(&self, sandbox: &mut dyn Sandbox) -> Result<()> {
        for (path, content) in &self.0 {
            if sandbox.files().info(path).is_err() {
                sandbox.files().write(path, content)?;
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
            if is_missing && sandbox.files().write(path, content).is_err() {
                // A part of it would pass for the whole.
                let _ = sandbox.files().remove(path, false);
            }
        }
    }

    fn anchor_in(&mut self, folder: &[u8]) {
        for (path, _) in &mut self.0 {
            if !path.starts_with(b"/") {
                *path = [folder, b"/", path].concat();
            }
        }
    }
}
