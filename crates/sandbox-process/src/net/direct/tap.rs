//! The sockets and the route with which we hear a network namespace's first packets.
//!
//! They are raw sockets, since closing a packet socket takes the kernel some 10 ms. Their filters
//! run in the kernel, so the data of a connection never reaches us.
#![allow(unsafe_code)]

use std::io;
use std::net::{IpAddr, Ipv4Addr, UdpSocket};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use libc::sock_filter;
use nix::errno::Errno;
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, ipproto};

use super::dns;
use super::packet::{ACK, RST, SYN};
use crate::net::namespace::Namespace;

/// How much of a packet is read. A DNS query fits.
pub(super) const LONGEST_PACKET: usize = 1024;

/// `UdpSocket` stands for any socket that keeps its messages apart.
pub(super) struct Tap {
    /// It also sends our answers, of every protocol.
    pub(super) tcp: UdpSocket,
    pub(super) udp: UdpSocket,
    /// IPv6 may be off. Its packets come without their IP header.
    pub(super) tcp6: Option<UdpSocket>,
    /// Nothing reads it. It keeps the kernel from refusing a query before we can answer.
    _dns_port: UdpSocket,
}

impl Tap {
    pub(super) fn open(namespace: &Namespace) -> io::Result<Self> {
        use AddressFamily as Family;
        let create = || {
            let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
            let socket =
                |family, kind, protocol| rustix::net::socket_with(family, kind, flags, protocol);
            Ok((
                socket(Family::INET, SocketType::RAW, Some(ipproto::TCP))?,
                socket(Family::INET, SocketType::RAW, Some(ipproto::UDP))?,
                socket(Family::INET6, SocketType::RAW, Some(ipproto::TCP)).ok(),
                socket(Family::INET, SocketType::DGRAM, None)?,
                socket(Family::NETLINK, SocketType::RAW, None)?,
            ))
        };
        // SAFETY: `create` makes system calls and nothing else.
        let (tcp, udp, tcp6, dns_port, netlink) = unsafe { namespace.enter(create) }?;

        attach(&tcp, &TCP_FILTER)?;
        set_option(&tcp, libc::IPPROTO_IP, libc::IP_HDRINCL, &1)?;
        attach(&udp, &UDP_FILTER)?;
        if let Some(tcp6) = &tcp6 {
            let mut filter = TCP_FILTER;
            // There is no IP header to skip, and no SYN leaves the loopback.
            filter[0] = step(libc::BPF_LDX | libc::BPF_IMM, 0);
            filter[8] = DROP;
            attach(tcp6, &filter)?;
        }
        attach(&dns_port, &[DROP])?;
        let any = std::net::SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, dns::PORT);
        rustix::net::bind(&dns_port, &any)?;
        // Last, since with the route and nobody to answer, a command would wait in vain.
        add_route(&netlink)?;
        Ok(Self {
            tcp: tcp.into(),
            udp: udp.into(),
            tcp6: tcp6.map(UdpSocket::from),
            _dns_port: dns_port.into(),
        })
    }

    pub(super) fn sockets(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let all = [&self.tcp, &self.udp].into_iter().chain(&self.tcp6);
        all.map(AsFd::as_fd)
    }

    /// Puts a packet on the namespace's loopback. If it is lost, the command tries again.
    pub(super) fn send(&self, packet: &[u8]) {
        let _ = self
            .tcp
            .send_to(packet, (IpAddr::from(Ipv4Addr::LOCALHOST), 0));
    }
}

/// Makes a listener deaf to all but the client that has `port`.
pub(super) fn admit_only(listener: &OwnedFd, port: u16) -> io::Result<()> {
    let filter = [
        load(libc::BPF_H | libc::BPF_ABS, 0),
        if_equal(port.into(), 0, 1),
        step(libc::BPF_RET, u32::MAX),
        DROP,
    ];
    attach(listener, &filter)
}

/// `ip route add default dev lo src 127.0.0.1`. The namespace has no other interface, so this
/// leads nowhere. The kernel does not answer for an address that is not its own, and neither can
/// a command's server.
fn add_route(netlink: &OwnedFd) -> io::Result<()> {
    const LENGTH: u32 = 44;
    const LOOPBACK_INDEX: u32 = 1;
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_ACK | libc::NLM_F_CREATE) as u16;
    let mut request = Vec::new();
    request.extend(LENGTH.to_ne_bytes());
    request.extend(libc::RTM_NEWROUTE.to_ne_bytes());
    request.extend(flags.to_ne_bytes());
    request.extend([0; 8]);
    request.extend([libc::AF_INET as u8, 0, 0, 0, libc::RT_TABLE_MAIN]);
    request.extend([libc::RTPROT_BOOT, libc::RT_SCOPE_LINK, libc::RTN_UNICAST]);
    request.extend([0; 4]);
    for (kind, value) in [
        (libc::RTA_OIF, LOOPBACK_INDEX.to_ne_bytes()),
        (libc::RTA_PREFSRC, Ipv4Addr::LOCALHOST.octets()),
    ] {
        request.extend(8_u16.to_ne_bytes());
        request.extend(kind.to_ne_bytes());
        request.extend(value);
    }
    rustix::net::send(netlink, &request, SendFlags::empty())?;

    // A header of 16 bytes, then the negated `errno`.
    let mut reply = [0; 20];
    rustix::net::recv(netlink, &mut reply, RecvFlags::empty())?;
    let [.., a, b, c, d] = reply;
    match i32::from_ne_bytes([a, b, c, d]) {
        0 => Ok(()),
        negated => Err(io::Error::from_raw_os_error(-negated)),
    }
}

const fn step(code: u32, k: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k,
    }
}

const fn load(mode: u32, offset: u32) -> sock_filter {
    step(libc::BPF_LD | mode, offset)
}

/// Skips `then` steps if the value is `k`, and else `otherwise`.
const fn if_equal(k: u32, then: u8, otherwise: u8) -> sock_filter {
    let mut jump = step(libc::BPF_JMP | libc::BPF_JEQ, k);
    jump.jt = then;
    jump.jf = otherwise;
    jump
}

const KEEP: sock_filter = step(libc::BPF_RET, LONGEST_PACKET as u32);
const DROP: sock_filter = step(libc::BPF_RET, 0);
/// After it, an indirect load counts from the end of the IP header.
const SKIP_IP_HEADER: sock_filter = step(libc::BPF_LDX | libc::BPF_B | libc::BPF_MSH, 0);
const FIRST_BYTE_OF_TARGET: sock_filter = load(libc::BPF_B | libc::BPF_ABS, 16);

/// A SYN that leaves the loopback, and both answers to a SYN. A refusal's sequence number is 0.
const TCP_FILTER: [sock_filter; 12] = [
    SKIP_IP_HEADER,
    load(libc::BPF_B | libc::BPF_IND, 13),
    step(libc::BPF_ALU | libc::BPF_AND, (SYN | RST | ACK) as u32),
    if_equal((SYN | ACK) as u32, 6, 0),
    if_equal((RST | ACK) as u32, 0, 2),
    load(libc::BPF_W | libc::BPF_IND, 4),
    if_equal(0, 3, 4),
    if_equal(SYN as u32, 0, 3),
    FIRST_BYTE_OF_TARGET,
    if_equal(127, 1, 0),
    KEEP,
    DROP,
];

/// A DNS query, and any datagram that leaves the loopback.
const UDP_FILTER: [sock_filter; 7] = [
    SKIP_IP_HEADER,
    load(libc::BPF_H | libc::BPF_IND, 2),
    if_equal(dns::PORT as u32, 2, 0),
    FIRST_BYTE_OF_TARGET,
    if_equal(127, 1, 0),
    KEEP,
    DROP,
];

fn attach(socket: &OwnedFd, filter: &[sock_filter]) -> io::Result<()> {
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_ptr().cast_mut(),
    };
    set_option(socket, libc::SOL_SOCKET, libc::SO_ATTACH_FILTER, &program)
}

fn set_option<T>(socket: &OwnedFd, level: i32, name: i32, value: &T) -> io::Result<()> {
    let length = size_of::<T>() as libc::socklen_t;
    let value = std::ptr::from_ref(value).cast();
    // SAFETY: the kernel only reads the value, and the filter that it may point to.
    let outcome = unsafe { libc::setsockopt(socket.as_raw_fd(), level, name, value, length) };
    Ok(Errno::result(outcome).map(drop)?)
}
