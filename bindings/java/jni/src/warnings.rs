//! The library's warnings, on their way to Java's log.

use std::sync::OnceLock;

use crate::bridge::Peer;
use crate::failure::{Failure, Result};
use crate::fields::{Reply, field};

/// The one `Warnings`, which its class keeps alive.
static LOG: OnceLock<Peer> = OnceLock::new();

pub(crate) fn connect(peer: Option<Peer>) -> Result<Reply> {
    let peer = peer.ok_or_else(|| Failure::invalid("no log"))?;
    LOG.get_or_init(|| peer);
    Ok(Reply::new())
}

pub(crate) fn log(warning: &str) {
    if let Some(peer) = LOG.get() {
        // If the log itself fails, there is nowhere left to complain.
        let _ = peer.call(vec![field(warning)]);
    }
}
