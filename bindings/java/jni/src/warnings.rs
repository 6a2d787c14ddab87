//! The library's warnings, on their way to Java's log.

use std::sync::{Mutex, PoisonError};

use crate::bridge::Peer;
use crate::failure::{Failure, Result};
use crate::fields::{Reply, field};

/// The one `Warnings`, which its class keeps alive. The library outlives its class loader, and
/// the next one to load the same file brings its own.
static LOG: Mutex<Option<Peer>> = Mutex::new(None);

pub(crate) fn connect(peer: Option<Peer>) -> Result<Reply> {
    let peer = peer.ok_or_else(|| Failure::invalid("no log"))?;
    *LOG.lock().unwrap_or_else(PoisonError::into_inner) = Some(peer);
    Ok(Reply::new())
}

pub(crate) fn log(warning: &str) {
    let log = LOG.lock().unwrap_or_else(PoisonError::into_inner).clone();
    if let Some(peer) = log {
        // If the log itself fails, there is nowhere left to complain.
        let _ = peer.call(vec![field(warning)]);
    }
}
