//! What became of the connections that a sandbox asked for.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sandbox_core::{Action, Denial, Observer};

/// A command could otherwise fill the caller's memory with them.
const MOST_DENIALS: usize = 256;

/// The connections that were refused, each once, in order. An observer hears of every one.
#[derive(Clone, Default)]
pub struct Denials(Arc<Mutex<Noted>>);

#[derive(Default)]
struct Noted {
    denials: Vec<Denial>,
    observer: Observer,
}

impl Denials {
    /// Notes a refusal.
    pub fn note(&self, host: &str, port: u16) {
        let denial = denial_of(host, port);
        let mut noted = self.lock();
        let refused = || Action::connection(host, port, false);
        noted.observer.tell(refused);
        if noted.denials.len() < MOST_DENIALS && !noted.denials.contains(&denial) {
            noted.denials.push(denial);
        }
    }

    /// Notes a connection that was let out.
    pub fn note_allowed(&self, host: &str, port: u16) {
        let allowed = || Action::connection(host, port, true);
        self.lock().observer.tell(allowed);
    }

    /// Takes a refusal back: the sandbox was only waiting for a server of its own.
    pub fn forget(&self, host: &str, port: u16) {
        let denial = denial_of(host, port);
        self.lock().denials.retain(|other| *other != denial);
    }

    pub(super) fn take(&self) -> Vec<Denial> {
        std::mem::take(&mut self.lock().denials)
    }

    pub(super) fn observe(&self, observer: Observer) {
        self.lock().observer = observer;
    }

    pub(super) fn observer(&self) -> Observer {
        self.lock().observer.clone()
    }

    fn lock(&self) -> MutexGuard<'_, Noted> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn denial_of(host: &str, port: u16) -> Denial {
    let host = host.to_ascii_lowercase();
    Denial::Network { host, port }
}
