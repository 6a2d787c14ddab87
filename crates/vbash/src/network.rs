//! A sandbox's network rights, as `curl` and `wget` get them.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use sandbox_core::{Denial, Policy, Result};
use vbash_http::{Access, Gate, Loopback};
use vbash_kernel::Process;

use crate::host::HostCommands;

#[derive(Clone)]
pub(crate) struct Rights(Arc<Access>);

impl Rights {
    pub(crate) fn new(policy: &Policy, host: Option<Arc<dyn HostCommands>>) -> Result<Self> {
        let loopback = host.map(|host| Arc::new(HostLoopback(host)) as _);
        Ok(Self(Arc::new(Access::new(policy, loopback)?)))
    }

    /// Gives them to the call of `process`. Afterwards, the result tells what was refused.
    pub(crate) fn admit(&self, process: &Process) -> impl Fn() -> Vec<Denial> + use<> {
        let gate = process.shared::<Gate>();
        gate.open(self.0.clone());
        move || gate.take_denials()
    }
}

struct HostLoopback(Arc<dyn HostCommands>);

impl Loopback for HostLoopback {
    #[allow(clippy::disallowed_types, reason = "the socket is the sandbox's own")]
    fn connect(&self, address: SocketAddr) -> io::Result<Option<std::net::TcpStream>> {
        self.0.connect(address)
    }

    fn has_host_server(&self, port: u16) -> bool {
        self.0.has_host_server(port)
    }
}
