//! Publishes the ports that a sandbox listens on at the host's loopback.

use std::collections::{BTreeMap, VecDeque};
use std::net::{IpAddr, SocketAddr, TcpListener};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use tokio::task::JoinHandle;

use super::namespace::Namespace;
use super::slots::Slots;
use super::{LOOPBACKS, LazyRuntime, Listener, listeners, relay};
use crate::Warn;

/// The tables are slow to read, so they are read this seldom unless the number of sockets changes.
const REFRESH: Duration = Duration::from_millis(250);

/// How long a server's last answers get to reach their clients.
const DRAIN: Duration = Duration::from_millis(250);

const MOST_REMEMBERED: usize = 1024;

/// The inodes of this process's latest relays. One may linger after its server has ended.
static RELAYS: Mutex<VecDeque<u64>> = Mutex::new(VecDeque::new());

/// Whether a server of the host's own has this port, and not just the relay to a sandbox's.
pub fn has_host_server(port: u16) -> bool {
    host_servers().iter().any(|server| server.port() == port)
}

/// Where the host's own servers listen.
pub(super) fn host_servers() -> Vec<SocketAddr> {
    let servers = listeners(Path::new("/proc/net"));
    let relays = RELAYS.lock().unwrap_or_else(PoisonError::into_inner);
    let is_hosts = |server: &Listener| !relays.contains(&server.inode);
    let own = servers.into_iter().filter(is_hosts);
    own.map(|server| server.address).collect()
}

fn bind_relay(address: SocketAddr) -> io::Result<TcpListener> {
    let mut relays = RELAYS.lock().unwrap_or_else(PoisonError::into_inner);
    let listener = TcpListener::bind(address)?;
    if relays.len() == MOST_REMEMBERED {
        relays.pop_front();
    }
    relays.push_back(rustix::fs::fstat(&listener)?.st_ino);
    Ok(listener)
}

pub(super) struct Publisher {
    namespace: Arc<Namespace>,
    /// The gateway's own ports.
    reserved: Vec<u16>,
    warn: Warn,
    published: BTreeMap<u16, Vec<JoinHandle<()>>>,
    /// Each relay holds a clone.
    relays: Arc<()>,
    last_read: Option<(Instant, String)>,
}

impl Publisher {
    pub(super) fn new(namespace: Arc<Namespace>, reserved: Vec<u16>, warn: Warn) -> Self {
        Self {
            namespace,
            reserved,
            warn,
            published: BTreeMap::new(),
            relays: Arc::default(),
            last_read: None,
        }
    }

    pub(super) fn tick(&mut self, runtime: &mut LazyRuntime) -> io::Result<()> {
        let counts = self.socket_counts();
        if self
            .last_read
            .as_ref()
            .is_some_and(|(time, then)| *then == counts && time.elapsed() < REFRESH)
        {
            return Ok(());
        }
        self.last_read = Some((Instant::now(), counts));
        let mut servers: Vec<SocketAddr> = listeners(&self.namespace.tables)
            .iter()
            .map(|server| server.address)
            .collect();
        servers.retain(|server| !self.reserved.contains(&server.port()));
        // Only the gateway can listen at an outside address.
        servers.retain(|server| server.ip().is_loopback() || server.ip().is_unspecified());
        for (_, tasks) in self.published.extract_if(.., |port, _| {
            servers.iter().all(|server| server.port() != *port)
        }) {
            tasks.iter().for_each(JoinHandle::abort);
        }
        for server in servers {
            if !self.published.contains_key(&server.port()) {
                let tasks = self.publish(server, runtime)?;
                self.published.insert(server.port(), tasks);
            }
        }
        Ok(())
    }

    /// The namespace's own counts of TCP sockets. The rest of those lines is about the whole machine.
    fn socket_counts(&self) -> String {
        let tables = ["sockstat", "sockstat6"]
            .map(|name| fs::read_to_string(self.namespace.tables.join(name)));
        let lines = tables
            .iter()
            .flatten()
            .flat_map(|table| table.lines())
            .filter(|line| line.starts_with("TCP"));
        lines.flat_map(|line| line.split(' ').take(3)).collect()
    }

    fn publish(
        &self,
        mut server: SocketAddr,
        runtime: &mut LazyRuntime,
    ) -> io::Result<Vec<JoinHandle<()>>> {
        let [ipv4, ipv6] = LOOPBACKS;
        if server.ip().is_unspecified() {
            server.set_ip(if server.is_ipv4() { ipv4 } else { ipv6 });
        }
        let bind = |address: IpAddr| bind_relay((address, server.port()).into());
        // If a host server has the IPv4 port, taking the IPv6 one would steal its `localhost` clients.
        let listeners = match bind(ipv4) {
            Ok(listener) => [listener].into_iter().chain(bind(ipv6)),
            Err(error) => {
                (self.warn)(&format!(
                    "port {} cannot be reached from the host: {error}",
                    server.port()
                ));
                return Ok(Vec::new());
            }
        };
        let serve = |listener| {
            let (namespace, relays) = (self.namespace.clone(), Arc::downgrade(&self.relays));
            runtime.accept(listener, Slots::new(), String::new(), move |client| {
                let (namespace, in_progress) = (namespace.clone(), relays.upgrade());
                async move {
                    if let Ok(server) = namespace.connect(server).await {
                        relay(client, server).await;
                    }
                    drop(in_progress);
                }
            })
        };
        listeners.map(serve).collect()
    }

    pub(super) fn drain(self) {
        let started = Instant::now();
        while Arc::strong_count(&self.relays) > 1 && started.elapsed() < DRAIN {
            thread::sleep(Duration::from_millis(2));
        }
    }
}
