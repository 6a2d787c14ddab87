//! Just enough of IPv4, TCP, UDP and ICMP to read a first packet and to answer it.

use std::net::{Ipv4Addr, SocketAddrV4};

const ICMP: u8 = 1;
const TCP: u8 = 6;
const UDP: u8 = 17;

pub(super) const SYN: u8 = 0x02;
pub(super) const RST: u8 = 0x04;
pub(super) const ACK: u8 = 0x10;

const USUAL_TTL: u8 = 64;
/// It marks a packet that we sent a second time, which must not count as another attempt.
const REPEATED_TTL: u8 = 1;

/// The start of a TCP segment.
pub(super) struct Segment {
    pub(super) source_port: u16,
    pub(super) flags: u8,
    pub(super) target_port: u16,
}

impl Segment {
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        let header: &[u8; 20] = bytes.first_chunk()?;
        Some(Self {
            source_port: u16::from_be_bytes([header[0], header[1]]),
            target_port: u16::from_be_bytes([header[2], header[3]]),
            flags: header[13] & (SYN | RST | ACK),
        })
    }
}

/// An IPv4 packet that holds TCP or UDP.
pub(super) struct Packet {
    pub(super) source: SocketAddrV4,
    pub(super) target: SocketAddrV4,
    bytes: Vec<u8>,
    header_length: usize,
}

impl Packet {
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        let header: &[u8; 20] = bytes.first_chunk()?;
        let header_length = usize::from(header[0] & 0x0f) * 4;
        let body = bytes.get(header_length..)?;
        let shortest = if header[9] == TCP { 20 } else { 8 };
        if body.len() < shortest {
            return None;
        }
        let endpoint = |address: usize, port: usize| {
            let octets: [u8; 4] = *header[address..].first_chunk()?;
            let port = u16::from_be_bytes([body[port], body[port + 1]]);
            Some(SocketAddrV4::new(octets.into(), port))
        };
        Some(Self {
            source: endpoint(12, 0)?,
            target: endpoint(16, 2)?,
            bytes: bytes.into(),
            header_length,
        })
    }

    /// Its TCP segment or UDP datagram.
    pub(super) fn body(&self) -> &[u8] {
        &self.bytes[self.header_length..]
    }

    /// What a datagram carries.
    pub(super) fn payload(&self) -> &[u8] {
        &self.body()[8..]
    }

    pub(super) fn is_repeated(&self) -> bool {
        self.bytes[8] == REPEATED_TTL
    }

    /// A segment, to be sent again.
    pub(super) fn repeated(&self) -> Vec<u8> {
        let source = *self.source.ip();
        let target = *self.target.ip();
        let segment = with_tcp_checksum(source, target, self.body().into());
        ipv4(TCP, REPEATED_TTL, source, target, &segment)
    }

    /// The answer to a SYN that refuses the connection.
    pub(super) fn reset(&self) -> Vec<u8> {
        let body = self.body();
        let sequence = u32::from_be_bytes([body[4], body[5], body[6], body[7]]);
        let mut segment = self.swapped_ports();
        segment.extend([0; 4]);
        segment.extend(sequence.wrapping_add(1).to_be_bytes());
        // Five words of header, then the window, the checksum and the urgent pointer.
        segment.extend([5 << 4, RST | ACK, 0, 0, 0, 0, 0, 0]);
        let segment = with_tcp_checksum(*self.target.ip(), *self.source.ip(), segment);
        self.reply(TCP, &segment)
    }

    /// The answer to a datagram.
    pub(super) fn answer(&self, payload: &[u8]) -> Vec<u8> {
        let mut datagram = self.swapped_ports();
        datagram.extend((payload.len() as u16 + 8).to_be_bytes());
        // Over IPv4, UDP may go without a checksum.
        datagram.extend([0, 0]);
        datagram.extend(payload);
        self.reply(UDP, &datagram)
    }

    /// The answer to a datagram that ends its sender's wait: "administratively prohibited".
    pub(super) fn prohibited(&self) -> Vec<u8> {
        let mut message = vec![3, 13, 0, 0, 0, 0, 0, 0];
        message.extend(&self.bytes[..self.header_length + 8]);
        let sum = checksum(&message);
        message[2..4].copy_from_slice(&sum);
        self.reply(ICMP, &message)
    }

    fn swapped_ports(&self) -> Vec<u8> {
        let ports = [self.target.port(), self.source.port()];
        ports.map(u16::to_be_bytes).concat()
    }

    fn reply(&self, protocol: u8, body: &[u8]) -> Vec<u8> {
        let source = *self.target.ip();
        ipv4(protocol, USUAL_TTL, source, *self.source.ip(), body)
    }
}

/// The kernel fills in the length and the header's checksum.
fn ipv4(protocol: u8, ttl: u8, source: Ipv4Addr, target: Ipv4Addr, body: &[u8]) -> Vec<u8> {
    let mut packet = vec![0x45, 0, 0, 0, 0, 0, 0, 0, ttl, protocol, 0, 0];
    packet.extend(source.octets());
    packet.extend(target.octets());
    packet.extend(body);
    packet
}

fn with_tcp_checksum(source: Ipv4Addr, target: Ipv4Addr, mut segment: Vec<u8>) -> Vec<u8> {
    segment[16..18].fill(0);
    let mut covered = [source.octets(), target.octets()].concat();
    covered.extend([0, TCP]);
    covered.extend((segment.len() as u16).to_be_bytes());
    covered.extend(&segment);
    segment[16..18].copy_from_slice(&checksum(&covered));
    segment
}

fn checksum(bytes: &[u8]) -> [u8; 2] {
    let mut sum = 0;
    for pair in bytes.chunks(2) {
        let low = pair.get(1).copied().unwrap_or(0);
        sum += u32::from(u16::from_be_bytes([pair[0], low]));
    }
    while sum > 0xffff {
        sum = (sum & 0xffff) + (sum >> 16);
    }
    (!(sum as u16)).to_be_bytes()
}
