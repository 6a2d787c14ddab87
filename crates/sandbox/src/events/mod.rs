//! The operator's stream of events.
//!
//! `observed` goes around any backend: it tells of calls, jobs, denials and file operations, and
//! hands the backend an observer for the rest. Each event passes `secrets`, and then goes to the
//! `audit` file and the embedder's callback.

mod audit;
mod observed;
mod secrets;

use std::path::Path;
use std::sync::Arc;

use sandbox_core::{Event, Observer, Policy, Result, Sandbox};

use self::audit::AuditFile;
use self::observed::Observed;
use self::secrets::Secrets;

pub(crate) type Listener = Arc<dyn Fn(&Event) + Send + Sync>;

/// Where one sandbox's events go. Dropping it waits until they have arrived.
pub(crate) struct Recorder {
    observer: Observer,
    audit: Option<Arc<AuditFile>>,
}

impl Recorder {
    /// `None` if nobody wants events. `policy` is resolved.
    pub(crate) fn open(
        audit: Option<&Path>,
        listener: Option<Listener>,
        policy: &Policy,
        warn: Arc<dyn Fn(&str) + Send + Sync>,
    ) -> Result<Option<Self>> {
        if audit.is_none() && listener.is_none() {
            return Ok(None);
        }
        let audit = match audit {
            Some(path) => Some(Arc::new(AuditFile::open(path, policy, warn)?)),
            None => None,
        };
        let secrets = Secrets::of(&policy.env);
        let file = audit.clone();
        let observer = Observer::new(move |mut event| {
            secrets.remove_from(&mut event.action);
            if let Some(file) = &file {
                file.append(&event);
            }
            if let Some(listener) = &listener {
                listener(&event);
            }
        });
        Ok(Some(Self { observer, audit }))
    }

    /// `sandbox`, with all that it does recorded.
    pub(crate) fn observe(self, sandbox: Box<dyn Sandbox>) -> Box<dyn Sandbox> {
        Box::new(Observed::new(sandbox, self))
    }

    fn fork(&self) -> Self {
        Self {
            observer: self.observer.fork(),
            audit: self.audit.clone(),
        }
    }

    /// Waits for the events so far, and fails if the audit file cannot be written.
    fn confirm(&self) -> Result<()> {
        self.observer.flush();
        match &self.audit {
            Some(file) => file.check(),
            None => Ok(()),
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.observer.flush();
    }
}
