//! Telling a sandbox's own connections from others, on a loopback that all the host's users share.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::Path;

use tokio::net::TcpStream;

use super::listeners::parse_address;
use crate::process::tree::{Family, paths_in_use};

/// Whether a process of `family` holds the other end of `client`.
///
/// A password would do too, but not every program sends one, and it would show in logs.
pub(super) async fn is_of(family: Family, client: &TcpStream) -> bool {
    let (Ok(from), Ok(to)) = (client.peer_addr(), client.local_addr()) else {
        return false;
    };
    let search = move || {
        // The kernel's lists can skip an entry while others come and go.
        const TRIES: usize = 3;
        (0..TRIES).any(|_| inode_of(from, to).is_some_and(|inode| holds(family, inode)))
    };
    tokio::task::spawn_blocking(search).await.unwrap_or(false)
}

fn holds(family: Family, inode: u64) -> bool {
    let name = format!("socket:[{inode}]");
    let mut open = family.processes().flat_map(paths_in_use);
    open.any(|path| path == Path::new(&name))
}

fn inode_of(from: SocketAddr, to: SocketAddr) -> Option<u64> {
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].into_iter();
    let tables = tables.filter_map(|table| File::open(table).ok());
    let mut lines = tables.flat_map(|table| BufReader::new(table).lines().map_while(Result::ok));
    lines.find_map(|line| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let [_, local, remote, _, _, _, _, _, _, inode, ..] = fields[..] else {
            return None;
        };
        if parse_address(local)? != from || parse_address(remote)? != to {
            return None;
        }
        // A closed connection lingers with none.
        inode.parse().ok().filter(|&inode| inode != 0)
    })
}
