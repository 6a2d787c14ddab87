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
        let refused = || Action::connection(host, port, false);
        self.lock().observer.tell(refused);
        self.add(denial_of(host, port));
    }

    /// Notes a refusal of any kind.
    pub fn add(&self, denial: Denial) {
        let mut noted = self.lock();
        if noted.denials.len() < MOST_DENIALS && !noted.denials.contains(&denial) {
            noted.denials.push(denial);
        }
    }

    /// Notes a connection that was let out.
    pub fn note_allowed(&self, host: &str, port: u16) {
        let allowed = || Action::connection(host, port, true);
        self.lock().observer.tell(allowed);
        // A client of `localhost` has tried its other address first.
        if host == "127.0.0.1" {
            self.forget("[::1]", port);
        }
    }

    /// Takes a refusal back: the sandbox was only waiting for a server of its own.
    pub fn forget(&self, host: &str, port: u16) {
        let denial = denial_of(host, port);
        self.lock().denials.retain(|other| *other != denial);
    }

    pub(super) fn retain(&self, keep: impl FnMut(&Denial) -> bool) {
        self.lock().denials.retain(keep);
    }

    pub(super) fn has_lookup(&self, name: &str) -> bool {
        let is_it = |it: &Denial| matches!(it, Denial::Lookup { host, .. } if host == name);
        self.lock().denials.iter().any(is_it)
    }

    pub(super) fn take(&self) -> Vec<Denial> {
        let all = std::mem::take(&mut self.lock().denials);
        let is_news = |denial: &&Denial| !all.iter().any(|other| also_fixes(other, denial));
        all.iter().filter(is_news).cloned().collect()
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

/// Whether the remedy of `one` makes that of `other` needless.
fn also_fixes(one: &Denial, other: &Denial) -> bool {
    let Denial::Network { host, port } = one else {
        return false;
    };
    match other {
        Denial::Lookup {
            host: name,
            wants_address,
        } => *wants_address && name == host,
        _ => host == "127.0.0.1" && *other == denial_of("[::1]", *port),
    }
}

fn denial_of(host: &str, port: u16) -> Denial {
    let host = host.to_ascii_lowercase();
    Denial::Network { host, port }
}
