//! One handle's use of a session, which others may use between its calls.

use std::io::{self, ErrorKind, Write};
use std::sync::Arc;

use cap_std::fs::{Metadata, OpenOptions};
use sandbox_core::{CancelHandle, Child, Error, Result, Sandbox};
use sandbox_overlay::pages::{Checkpoint, Destination};
use sandbox_overlay::{Lock, Waiting};

use super::saved::{Saved, paged};
use super::{Session, failure};

const STATE_SUFFIX: &str = ".state";
/// Locked for a call.
const TURN: &str = "turn";
/// Locked by whoever is next, so that one handle's calls cannot starve another's.
const QUEUE: &str = "queue";

/// Keeps a sandbox and its session's file of state in step.
pub(crate) struct SessionState {
    pub session: Session,
    pub warn: Arc<dyn Fn(&str) + Send + Sync>,
    /// The state that was last read or written.
    known: Option<Saved>,
    /// Whether the sandbox may have what that file lacks, since jobs ran on or a save failed.
    may_be_ahead: bool,
}

impl SessionState {
    pub fn new(session: Session, warn: Arc<dyn Fn(&str) + Send + Sync>) -> Self {
        Self {
            session,
            warn,
            known: None,
            may_be_ahead: false,
        }
    }

    /// Waits until no other handle's call runs. A signal that interrupts system calls ends the wait.
    pub fn take_turn(&self) -> Result<Lock> {
        self.wait(None).map_err(|error| self.failure(error))
    }

    /// The same, but it gives `None` if `cancel` ends the wait.
    pub fn take_turn_unless(&self, cancel: &CancelHandle) -> Result<Option<Lock>> {
        match self.wait(Some(cancel)) {
            Err(error) if error.kind() == ErrorKind::Interrupted => Ok(None),
            turn => turn.map(Some).map_err(|error| self.failure(error)),
        }
    }

    fn wait(&self, cancel: Option<&CancelHandle>) -> io::Result<Lock> {
        let tell = || {
            let path = self.session.path.display();
            (self.warn)(&format!("waiting for a call in the session {path} to end"));
        };
        let mut waiting = Waiting::new(&tell);
        let mut lock = |name| loop {
            if let Some(lock) = Lock::try_take(self.open_lock(name)?)? {
                return Ok(lock);
            }
            match cancel {
                Some(cancel) if cancel.is_cancelled() => return Err(ErrorKind::Interrupted.into()),
                None if waiting.has_told() => return Lock::take(self.open_lock(name)?),
                _ => waiting.pause(),
            }
        };
        let _place = lock(QUEUE)?;
        lock(TURN)
    }

    fn open_lock(&self, name: &str) -> io::Result<std::fs::File> {
        let mut options = OpenOptions::new();
        options.read(true).write(true).create(true);
        Ok(self.session.dir.open_with(name, &options)?.into_std())
    }

    /// Whether a sandbox on any backend has been saved in the session.
    pub fn has_run(&self) -> Result<bool> {
        let failed = |error| self.failure(error);
        for entry in self.session.dir.entries().map_err(failed)? {
            let name = entry.map_err(failed)?.file_name();
            if name.as_encoded_bytes().ends_with(STATE_SUFFIX.as_bytes()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Gives `sandbox` what the last call on its backend left, if there was one.
    pub fn restore(&mut self, sandbox: &mut dyn Sandbox) -> Result<()> {
        let name = state_file(sandbox);
        let file = match self.session.dir.open(&name) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            file => file.map_err(|error| self.failure(error))?,
        };
        let restored = match Saved::open(file) {
            Ok(saved) => saved.restore(sandbox).map(|()| saved),
            Err(error) if error.kind() == ErrorKind::InvalidData => Err(Error::InvalidState(
                format!("the snapshot is damaged: {error}"),
            )),
            Err(error) => Err(self.failure(error)),
        };
        match restored {
            // The backend knows neither the file's name, nor the way out.
            Err(Error::InvalidState(cause)) => Err(Error::InvalidState(format!(
                "{}: {cause}. To start afresh, remove that file",
                self.session.path.join(name).display()
            ))),
            restored => restored.map(|saved| self.known = Some(saved)),
        }
    }

    /// Tells if a file that was read on demand has turned out to be damaged, since this was last asked.
    pub fn take_damage(&self, sandbox: &dyn Sandbox) -> Option<String> {
        let fault = self.known.as_ref()?.checkpoint()?.take_fault()?;
        Some(format!(
            "{} is damaged: {fault}. Some of the session's files cannot be read; remove those, or that file to start afresh",
            self.session.path.join(state_file(sandbox)).display()
        ))
    }

    /// Restores what another handle has saved since. Where that would undo the work of jobs, the
    /// other's state is set aside, and the result says so.
    pub fn catch_up(&mut self, sandbox: &mut dyn Sandbox) -> Result<Option<String>> {
        let name = state_file(sandbox);
        if !self.is_replaced(&name) {
            return Ok(None);
        }
        if !self.is_ahead(sandbox) {
            match self.restore(sandbox) {
                Err(_) if has_jobs(sandbox) => {}
                restored => return restored.map(|()| None),
            }
        }
        let aside = self.set_aside(&name, sandbox)?;
        Ok(Some(format!(
            "another sandbox has used this session, and this one cannot take over its state, since it has jobs or unsaved work; the overlays are shared, and the other's variables and virtual files are kept in {}",
            self.session.path.join(aside).display()
        )))
    }

    fn is_replaced(&self, name: &str) -> bool {
        let current = self
            .session
            .dir
            .metadata(name)
            .ok()
            .filter(Metadata::is_file);
        let Some(current) = current else {
            return false;
        };
        self.known
            .as_ref()
            .is_none_or(|known| !known.is_current(&current))
    }

    fn is_ahead(&self, sandbox: &mut dyn Sandbox) -> bool {
        if !self.may_be_ahead {
            return false;
        }
        let saved = self
            .known
            .as_ref()
            .and_then(|known| known.to_snapshot(sandbox).ok());
        saved.is_none() || sandbox.snapshot().ok() != saved
    }

    fn unused_name_beside(&self, name: &str) -> String {
        let mut number = 1;
        while self.session.dir.exists(format!("{name}.{number}")) {
            number += 1;
        }
        format!("{name}.{number}")
    }

    /// Gives the name of the copy.
    fn set_aside(&mut self, name: &str, sandbox: &mut dyn Sandbox) -> Result<String> {
        let aside = self.unused_name_beside(name);
        let other = self.session.dir.open(name).and_then(Saved::open);
        let other = other.map_err(|error| self.failure(error))?;
        let copied = self.replace(&aside, &other.to_snapshot(sandbox)?);
        copied.map_err(|error| self.failure(error))?;
        self.known = Some(other);
        self.may_be_ahead = true;
        Ok(aside)
    }

    pub fn save(&mut self, sandbox: &mut dyn Sandbox) -> Result<()> {
        self.may_be_ahead = true;
        // First, since one may end while the snapshot is written.
        let had_jobs = has_jobs(sandbox);
        let name = state_file(sandbox);
        let checkpoint = self.save_pages(&name, sandbox)?;
        if checkpoint.is_none() {
            let saved = self.replace(&name, &sandbox.snapshot()?);
            saved.map_err(|error| self.failure(error))?;
        }
        let file = self.session.dir.open(&name);
        let file = file.map_err(|error| self.failure(error))?;
        self.known = Some(match checkpoint {
            Some(checkpoint) => Saved::Pages(file, checkpoint),
            None => Saved::Snapshot(file),
        });
        self.may_be_ahead = had_jobs;
        Ok(())
    }

    /// Gives `None` if it takes a snapshot instead.
    fn save_pages(&self, name: &str, sandbox: &mut dyn Sandbox) -> Result<Option<Checkpoint>> {
        let Some(state) = paged(sandbox) else {
            return Ok(None);
        };
        let destination = Destination {
            dir: &self.session.dir,
            name,
            earlier: self.known.as_ref().and_then(Saved::checkpoint),
            syncs_new_file: true,
        };
        destination.remove_unfinished();
        state.save_pages(&destination)
    }

    /// Ends the jobs of a sandbox that is closing, and saves what they did since the last call.
    pub fn save_work_of_jobs(&mut self, sandbox: &mut dyn Sandbox) -> Result<()> {
        let jobs = sandbox.jobs();
        jobs.iter().for_each(Child::kill);
        for job in &jobs {
            // What a failed job did is kept too.
            job.wait().ok();
        }
        if jobs.is_empty() || !self.may_be_ahead {
            return Ok(());
        }

        // Closing does not wait for another's call, and does not undo it.
        let at_once = CancelHandle::new();
        at_once.cancel();
        let turn = self.take_turn_unless(&at_once)?;
        let name = state_file(sandbox);
        if turn.is_some() && !self.is_replaced(&name) {
            return self.save(sandbox);
        }
        if !self.is_ahead(sandbox) {
            return Ok(());
        }
        let aside = self.unused_name_beside(&name);
        let saved = self.replace(&aside, &sandbox.snapshot()?);
        saved.map_err(|error| self.failure(error))?;
        (self.warn)(&format!(
            "another sandbox has used this session, so this one's variables and virtual files, which its jobs may have changed, are kept in {}",
            self.session.path.join(aside).display()
        ));
        Ok(())
    }

    /// Notes that a job has started, which may change the state at any time.
    pub fn expect_changes(&mut self) {
        self.may_be_ahead = true;
    }

    /// Replaces a file all at once, so that a killed call leaves the old one.
    fn replace(&self, name: &str, content: &[u8]) -> io::Result<()> {
        let mut file = cap_tempfile::TempFile::new(&self.session.dir)?;
        // Variables may hold secrets.
        #[cfg(unix)]
        file.as_file()
            .set_permissions(cap_std::fs::PermissionsExt::from_mode(0o600))?;
        file.write_all(content)?;
        file.as_file().sync_data()?;
        file.replace(name)
    }

    fn failure(&self, error: io::Error) -> Error {
        failure(&self.session.path, error)
    }
}

fn state_file(sandbox: &dyn Sandbox) -> String {
    format!("{}{STATE_SUFFIX}", sandbox.enforcement().backend)
}

fn has_jobs(sandbox: &dyn Sandbox) -> bool {
    sandbox.jobs().iter().any(|job| job.is_running())
}
