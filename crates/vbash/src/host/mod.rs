//! The real machine beside a virtual sandbox, which the crate `sandbox` supplies. This interface is
//! not stable.
//!
//! `programs` runs those that the loader has found to be the host's, and `substitutions` passes
//! them `<(...)`. `processes` signals real ones. `tmp` makes a folder of the host the sandbox's `/tmp`.

#![allow(clippy::disallowed_types, reason = "this is the way to real programs")]

mod processes;
mod programs;
mod substitutions;
mod tmp;

use std::io;
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::sync::{Arc, mpsc};

use sandbox_core::{Denial, Observer, Result};
use sandbox_guard::Guards;
use sandbox_overlay::Store;
pub use vbash_kernel::{MountedRoot, RealInput};

pub(crate) use self::processes::{has_real_search, run_anywhere, signal};
pub(crate) use self::programs::run;
pub(crate) use self::tmp::TMP;
use crate::{Invocation, Vbash};

/// What a sandbox shares with real programs, its own or another sandbox's.
pub trait Host: Send + Sync {
    /// Linux's mount of the overlays in `store`, if there is or must be one. It is asked at the
    /// start of each call.
    fn mount_overlays(
        &self,
        store: &Store,
        guards: &Guards,
    ) -> Result<Option<Arc<dyn MountedRoot>>>;

    /// The canonical folder that is to be `/tmp`.
    fn tmp_folder(&self) -> Option<&Path>;

    /// `None` if the sandbox runs no real program.
    fn commands(&self) -> Option<Arc<dyn HostCommands>>;
}

/// A way to run real programs.
pub trait HostCommands: Send + Sync {
    /// The names that are the host's, even if the virtual shell has them.
    fn named(&self) -> &[String];

    /// Whether the host supplies this name, which the virtual shell lacks.
    fn supplies(&self, name: &[u8]) -> bool;

    /// All such names, and maybe some that the virtual shell has.
    fn supplied(&self) -> &[String];

    /// Whether real programs find a program at this absolute path, outside the mounts.
    fn is_program(&self, path: &[u8]) -> bool;

    /// Whether real programs have process ids of their own, and so see none of the user's processes.
    fn has_own_processes(&self) -> bool;

    /// Runs a program to its end. It is called on a thread of its own.
    fn run(
        &self,
        launch: Launch,
        call: &mut Invocation,
    ) -> Result<u8, Box<dyn std::error::Error + Send + Sync>>;

    /// Connects to a server that a real program has started, if one listens at this loopback address.
    fn connect(&self, address: SocketAddr) -> io::Result<Option<TcpStream>>;

    /// Whether a server outside the sandbox listens on this port.
    fn has_host_server(&self, port: u16) -> bool;
}

/// Which real program to run.
pub enum Program {
    /// The host's of this name.
    Named(Vec<u8>),
    /// The one at this path, in a mount.
    Shared(Vec<u8>),
}

impl Program {
    /// The last part of its path.
    pub fn name(&self) -> &[u8] {
        let (Self::Named(file) | Self::Shared(file)) = self;
        vbash_toolkit::framework::path::base_name(file)
    }
}

/// What running a real program takes, beyond an [`Invocation`].
pub struct Launch {
    /// The program.
    pub program: Program,
    /// Its `argv[0]`, unless that is to be its path.
    pub name: Option<Vec<u8>>,
    /// The permission bits that its files do not get.
    pub umask: u32,
    /// Its standard input.
    pub input: RealInput,
    /// Whether its standard output and error are one stream.
    pub has_one_output: bool,
    /// The numbers of the signals that it starts out ignoring.
    pub ignored_signals: Vec<u8>,
    /// The numbers of the signals that it is sent.
    pub signals: mpsc::Receiver<u8>,
    /// Takes what it was refused. Keep it until the program has ended: a call that stops it waits
    /// for that.
    pub denials: mpsc::Sender<Denial>,
    /// Who hears of what it does.
    pub observer: Observer,
}

impl Vbash {
    /// The mount through which a call must reach the overlays, if there is one.
    pub(crate) fn mounted_overlays(&self) -> Result<Option<Arc<dyn MountedRoot>>> {
        match (&self.setup.host, &self.overlays, &self.guards) {
            (Some(host), Some(store), Some(guards)) => host.mount_overlays(store, guards),
            _ => Ok(None),
        }
    }
}
