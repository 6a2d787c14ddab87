//! What stands in for `network.rs` without the `http` feature.

use std::sync::Arc;

use sandbox_core::{Denial, Error, Network, Policy, Result};
use vbash_kernel::Process;

use crate::host::HostCommands;

#[derive(Clone)]
pub(crate) struct Rights;

impl Rights {
    pub(crate) fn new(policy: &Policy, _host: Option<Arc<dyn HostCommands>>) -> Result<Self> {
        if policy.network == Network::Deny
            && policy.approver.is_none()
            && policy.secret_headers.is_empty()
        {
            return Ok(Self);
        }
        Err(Error::Unsupported(
            "network access needs vbash's `http` feature".into(),
        ))
    }

    pub(crate) fn admit(&self, _process: &Process) -> impl Fn() -> Vec<Denial> + use<> {
        Vec::new
    }
}
