//! `curl`, `wget` and the client that `git` uses, for the virtual sandbox: the only code in it that can reach the network.
//!
//! This crate is a part of `vbash`, and its interface is not stable.

mod access;
mod body;
mod client;
mod curl;
mod download;
mod exchange;
mod failure;
mod location;
mod loopback;
mod request;
mod target;
mod tls;
mod transfer;
mod upstream;
mod wget;

pub use access::{Access, Gate};
pub use client::{Client, Reply};
pub use download::download;
pub use loopback::Loopback;
use vbash_toolkit::framework::Command;

/// Its commands.
pub const COMMANDS: &[&dyn Command] = &[&curl::CURL, &wget::WGET];

// These two let an option's effect fit on its row.
fn push<T>(list: &mut Vec<T>, item: T) -> vbash_kernel::Result<()> {
    list.push(item);
    Ok(())
}

fn set<T>(slot: &mut Option<T>, value: T) -> vbash_kernel::Result<()> {
    *slot = Some(value);
    Ok(())
}
