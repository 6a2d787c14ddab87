//! What becomes of programs that ignore the proxy, in a network namespace of ours.
//!
//! The `tap` hears each first `packet`. The `resolver` answers a `dns` query. A connection to an
//! outside address goes to the proxy's dialer, and is then reset, or taken by `admit`. One to the
//! loopback is the kernel's business, and `refused` only tells whether it was meant for the host.

mod admit;
mod dns;
mod packet;
mod refused;
mod resolver;
mod tap;

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::net::{IpAddr, SocketAddr, SocketAddrV4, UdpSocket};
use std::os::fd::BorrowedFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sandbox_core::Denial;
use tokio::io::Interest;
use tokio::sync::{Notify, Semaphore};

pub use self::dns::PORT as DNS_PORT;
use self::packet::{ACK, Packet, RST, SYN, Segment};
use self::refused::Refusals;
pub use self::resolver::Resolver;
use self::tap::{LONGEST_PACKET, Tap};
use super::Denials;
use super::dial::{Dialer, Side};
use super::namespace::{Namespace, is_own_attempt};
use super::secret::{self, Target};
use super::slots::{MOST_CONNECTIONS, Slots};
use super::splice::Tunnel;

/// More than a socket's queue holds. A command that sends without end must not keep the reader.
const MOST_AT_ONCE: usize = 1024;
/// After a round, so that a busy loopback wakes us once for many connections.
const PAUSE: Duration = Duration::from_millis(1);

pub(super) struct Direct {
    tap: Tap,
    namespace: Arc<Namespace>,
    resolver: Resolver,
    denials: Denials,
    state: Mutex<State>,
    has_waiting: Notify,
    /// Its one permit is the turn to listen.
    turn: Semaphore,
    slots: Slots,
}

#[derive(Default)]
struct State {
    refusals: Refusals,
    /// The connections that nobody has begun to dial.
    waiting: VecDeque<Packet>,
    /// The clients that have no answer yet. Each sends its SYN again meanwhile.
    unanswered: BTreeSet<(SocketAddrV4, SocketAddrV4)>,
}

impl Direct {
    pub(super) fn open(
        namespace: Arc<Namespace>,
        resolver: Resolver,
        denials: Denials,
    ) -> io::Result<Self> {
        Ok(Self {
            tap: Tap::open(&namespace)?,
            namespace,
            resolver,
            denials,
            state: Mutex::default(),
            has_waiting: Notify::new(),
            turn: Semaphore::new(1),
            slots: Slots::new(),
        })
    }

    /// When one is readable, it is time to [`serve`](Self::serve).
    pub(super) fn sockets(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.tap.sockets()
    }

    /// Starts to answer, on the runtime that the caller has entered.
    pub(super) fn serve(self: &Arc<Self>, dialer: &Arc<Dialer>) -> io::Result<()> {
        let direct = self.clone();
        let dialer = dialer.clone();
        tokio::spawn(async move {
            loop {
                direct.has_waiting.notified().await;
                direct.dial_waiting(&dialer);
            }
        });
        for socket in self.sockets() {
            let socket = tokio::net::UdpSocket::from_std(socket.try_clone_to_owned()?.into())?;
            let direct = self.clone();
            tokio::spawn(async move {
                while socket.readable().await.is_ok() {
                    // This makes the next wait last until another packet comes.
                    let emptied = || Err::<(), _>(io::ErrorKind::WouldBlock.into());
                    let _ = socket.try_io(Interest::READABLE, emptied);
                    direct.catch_up();
                    tokio::time::sleep(PAUSE).await;
                }
            });
        }
        Ok(())
    }

    /// Deals with all that has been heard, except for dialing. Tells whether any of that waits.
    pub(super) fn catch_up(&self) -> bool {
        let mut state = self.state();
        // A client of `localhost` tries IPv6 first.
        if let Some(socket) = &self.tap.tcp6 {
            read_each(socket, |bytes, source| {
                self.hear_answer(&mut state, source, bytes);
            });
        }
        read_each(&self.tap.tcp, |bytes, source| match Packet::parse(bytes) {
            Some(packet) if packet.target.ip().is_loopback() => {
                self.hear_answer(&mut state, source, packet.body());
            }
            Some(packet) => self.hear_syn(&mut state, packet),
            None => {}
        });
        read_each(&self.tap.udp, |bytes, _| {
            if let Some(packet) = Packet::parse(bytes) {
                self.hear_datagram(&packet);
            }
        });
        state.refusals.review(&self.namespace.tables, &self.denials);
        !state.waiting.is_empty()
    }

    pub(super) fn hide_host_servers(&self) {
        self.state().refusals.is_silent = true;
    }

    /// Looks whether the sandbox has begun to listen where it was refused.
    pub(super) fn review(&self) {
        let tables = &self.namespace.tables;
        self.state().refusals.review(tables, &self.denials);
    }

    fn hear_answer(&self, state: &mut State, source: IpAddr, segment: &[u8]) {
        let Some(segment) = Segment::parse(segment).filter(|_| source.is_loopback()) else {
            return;
        };
        let server = SocketAddr::new(source, segment.source_port);
        if segment.flags == SYN | ACK {
            state.refusals.accepted(server, &self.denials);
        } else if segment.flags == RST | ACK && !is_own_attempt(segment.target_port, server) {
            state.refusals.refused(server, &self.denials);
        }
    }

    fn hear_syn(&self, state: &mut State, packet: Packet) {
        let is_syn = Segment::parse(packet.body()).is_some_and(|it| it.flags == SYN);
        let has_room = state.unanswered.len() < MOST_CONNECTIONS;
        if is_syn
            && has_room
            && !packet.is_repeated()
            && state.unanswered.insert((packet.source, packet.target))
        {
            state.waiting.push_back(packet);
            self.has_waiting.notify_one();
        }
    }

    fn hear_datagram(&self, packet: &Packet) {
        let target = packet.target;
        if target.port() == DNS_PORT
            && let Some(reply) = self.resolver.reply(packet.payload(), &self.denials)
        {
            return self.tap.send(&packet.answer(&reply));
        }
        // A development server announces itself to whoever may be there.
        let is_for_all = target.ip().is_multicast() || target.ip().is_broadcast();
        if is_for_all {
            return;
        }
        if !target.ip().is_loopback() {
            self.denials.add(Denial::Datagram {
                host: self.host_at(target),
                port: target.port(),
            });
        }
        self.tap.send(&packet.prohibited());
    }

    fn dial_waiting(self: &Arc<Self>, dialer: &Arc<Dialer>) {
        let waiting = std::mem::take(&mut self.state().waiting);
        for syn in waiting {
            tokio::spawn(self.clone().connect(syn, dialer.clone()));
        }
    }

    /// The client's `connect` ends only once ours has, and in the same way.
    async fn connect(self: Arc<Self>, syn: Packet, dialer: Arc<Dialer>) {
        let slot = self.slots.take().await;
        let target = Target::new(&self.host_at(syn.target), syn.target.port());
        let ends = match slot {
            Some(_) => self.open_both_ends(&syn, &target, &dialer).await,
            None => None,
        };
        self.state().unanswered.remove(&(syn.source, syn.target));
        match ends {
            Some((client, server)) => secret::join(client, server, &target, &dialer).await,
            None => self.tap.send(&syn.reset()),
        }
    }

    async fn open_both_ends(
        &self,
        syn: &Packet,
        target: &Target,
        dialer: &Dialer,
    ) -> Option<(Tunnel, (Tunnel, Side))> {
        let server = dialer.tunnel(&target.host, target.port).await.ok()?;
        let _turn = self.turn.acquire().await;
        let client = admit::admit(syn, &self.namespace, &self.tap).await.ok()?;
        Some((client.into(), server))
    }

    fn host_at(&self, target: SocketAddrV4) -> String {
        let name = self.resolver.name_at(target.into());
        name.unwrap_or_else(|| target.ip().to_string())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Gives `hear` each packet that waits, with the address that it comes from.
fn read_each(socket: &UdpSocket, mut hear: impl FnMut(&[u8], IpAddr)) {
    let mut buffer = [0; LONGEST_PACKET];
    for _ in 0..MOST_AT_ONCE {
        let Ok((length, source)) = socket.recv_from(&mut buffer) else {
            return;
        };
        hear(&buffer[..length], source.ip());
    }
}
