//! A gateway that several calls look after in turn.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sandbox_core::{Action, Approver, Denial, Observer};

use super::Gateway;

/// The last one to be dropped stops the services.
#[derive(Clone)]
pub(crate) struct SharedGateway(Arc<Mutex<Gateway>>);

impl SharedGateway {
    pub(crate) fn new(gateway: Gateway) -> Self {
        Self(Arc::new(Mutex::new(gateway)))
    }

    /// Says who hears of connections, and who is asked about a blocked one. Call it before the
    /// first command is released.
    pub(crate) fn oversee(&self, observer: &Observer, approver: Option<&Approver>) {
        let mut gateway = self.lock();
        gateway.approver = approver.cloned();
        if observer.is_on() {
            gateway.denials.observe(observer.shared());
        }
        if let Some(Err(cause)) = &gateway.direct {
            let reason = format!("connections that ignore the proxy are not seen: {cause}");
            observer.tell(|| Action::Unobserved { reason });
        }
    }

    /// Copies of the listeners that need a [`tick`](Self::tick) when they become readable.
    pub(crate) fn idle_listeners(&self) -> io::Result<Vec<OwnedFd>> {
        let gateway = self.lock();
        let listeners = gateway.idle_listeners();
        listeners.map(|it| it.try_clone_to_owned()).collect()
    }

    /// Tells whether its listeners are still idle.
    pub(crate) fn tick(&self) -> io::Result<bool> {
        let mut gateway = self.lock();
        gateway.tick()?;
        Ok(gateway.idle_listeners().next().is_some())
    }

    /// What was refused since this was last asked.
    pub(crate) fn take_denials(&self) -> Vec<Denial> {
        self.lock().take_denials()
    }

    fn lock(&self) -> MutexGuard<'_, Gateway> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
