//! What stands in for `network.rs` without the `http` feature.

use sandbox_core::{Denial, Error, Network, Result};
use vbash_kernel::Process;

#[derive(Clone)]
pub(crate) struct Rights;

impl Rights {
    pub(crate) fn new(network: &Network, secrets: &[[String; 3]]) -> Result<Self> {
        if *network == Network::Deny && secrets.is_empty() {
            return Ok(Self);
        }
        Err(Error::Unsupported(
            "network access needs vbash's `http` feature".into(),
        ))
    }

    pub(crate) fn admit(&self, _process: &Process) -> impl FnOnce() -> Vec<Denial> + use<> {
        Vec::new
    }
}
