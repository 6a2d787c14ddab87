//! The TCP sockets that listen in a network namespace.

use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;

const LISTENING: &str = "0A";

/// A listening socket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Listener {
    /// What it is bound to.
    pub address: SocketAddr,
    /// Its inode number.
    pub inode: u64,
}

/// The listeners in the tables of a folder such as `/proc/net`.
pub fn listeners(tables: &Path) -> Vec<Listener> {
    let text: String = ["tcp", "tcp6"]
        .iter()
        .filter_map(|name| fs::read_to_string(tables.join(name)).ok())
        .collect();
    text.lines().filter_map(parse).collect()
}

fn parse(line: &str) -> Option<Listener> {
    let [_, local, _, LISTENING, _, _, _, _, _, inode, ..] =
        line.split_whitespace().collect::<Vec<_>>()[..]
    else {
        return None;
    };
    Some(Listener {
        address: parse_address(local)?,
        inode: inode.parse().ok()?,
    })
}

pub(super) fn parse_address(text: &str) -> Option<SocketAddr> {
    let (address, port) = text.split_once(':')?;
    // The address is printed as 32-bit words in the machine's byte order.
    let word = |start| {
        Some(
            u32::from_str_radix(address.get(start..start + 8)?, 16)
                .ok()?
                .to_ne_bytes(),
        )
    };
    let bytes = (0..address.len())
        .step_by(8)
        .map(word)
        .collect::<Option<Vec<_>>>()?
        .concat();
    let address = match <[u8; 4]>::try_from(bytes) {
        Ok(bytes) => IpAddr::from(bytes),
        Err(bytes) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?).to_canonical(),
    };
    Some(SocketAddr::new(
        address,
        u16::from_str_radix(port, 16).ok()?,
    ))
}
