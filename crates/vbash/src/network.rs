//! A sandbox's network rights, as `curl` and `wget` get them.

use std::sync::Arc;

use sandbox_core::{Denial, Network, Result};
use vbash_http::{Access, Gate, SecretHeader};
use vbash_kernel::Process;

#[derive(Clone)]
pub(crate) struct Rights(Arc<Access>);

impl Rights {
    /// Each secret is a host pattern, a header's name and its value.
    pub(crate) fn new(network: &Network, secrets: &[[String; 3]]) -> Result<Self> {
        let secrets = secrets
            .iter()
            .map(|[host, name, value]| SecretHeader::new(host, name, value))
            .collect::<Result<_>>()?;
        Ok(Self(Arc::new(Access {
            network: network.clone(),
            secrets,
        })))
    }

    /// Gives them to the call of `process`. Afterwards, the result tells what was refused.
    pub(crate) fn admit(&self, process: &Process) -> impl FnOnce() -> Vec<Denial> + use<> {
        let gate = process.shared::<Gate>();
        gate.open(self.0.clone());
        move || gate.take_denials()
    }
}
