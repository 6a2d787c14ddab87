//! Opening the backend that the options name.

use sandbox_core::{Policy, Result, Sandbox};
use vbash::Vbash;

use crate::linux;
use crate::options::Options;
use crate::values::Backend;

/// A sandbox of either kind. They differ in what a session keeps of them.
pub enum Opened {
    Virtual(Box<Vbash>),
    Linux(linux::Opened),
}

impl Opened {
    pub fn new(backend: Backend, options: &Options, policy: Policy) -> Result<Self> {
        match backend {
            Backend::Virtual => Ok(Self::Virtual(Box::new(virtual_builder(policy).build()?))),
            Backend::Bwrap | Backend::Landlock => linux::Opened::new(backend, options, policy).map(Self::Linux),
        }
    }

    pub fn sandbox(&mut self) -> &mut dyn Sandbox {
        match self {
            Self::Virtual(bash) => &mut **bash,
            Self::Linux(opened) => opened.sandbox(),
        }
    }
}

/// Whoever types a path allows it.
fn virtual_builder(policy: Policy) -> vbash::Builder {
    let hosts =
        policy.workspace.iter().map(|workspace| &workspace.path).chain(policy.mounts.iter().map(|mount| &mount.host));
    hosts.fold(Vbash::builder(), |builder, host| builder.allow_mounts_under(host)).policy(policy)
}
