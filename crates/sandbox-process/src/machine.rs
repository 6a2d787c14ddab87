//! What the calls and jobs of one sandbox share while any of them runs.
//!
//! Each call keeps a keeper, a mount namespace and guards of its own, so its guards are as fresh as
//! ever and a timeout ends it alone. The processes' ids, the loopback, the proxy, the overlays and
//! the limits are the machine's. It has no thread: each call's monitor looks after it.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::fs::File;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use nix::fcntl::{OFlag, open};
use nix::mount::{MsFlags, mount};
use nix::sched::CloneFlags;
use nix::sys::stat::Mode;
use nix::unistd::write;
use sandbox_core::{Limits, Result};

use crate::call::Limiter;
use crate::environment::Variables;
use crate::net::{Loopback, SharedGateway, start_loopback};
use crate::observe::SharedFileWatch;
use crate::process::{Child, Confine, Executable, Failure, Identity, Namespaces, Start, Step};
use crate::{Context, Launcher, MountedOverlays, Options};

/// Each machine's ids start somewhere else. Or `kill $pid`, for a job that has ended, would meet
/// whatever has that id in the next machine: often the shell itself. The first range lies far above
/// a virtual shell's ids, and the second suits a low `pid_max`.
const FIRST_PIDS: [Range<u32>; 2] = [1_000_000..2_000_000, 20_000..30_000];

/// Which namespaces a backend's calls can share.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// None. A job still runs on, and shares the limits.
    Nothing,
    /// Those of processes and IPC. The network is the host's.
    Processes,
    /// Those, and a network of the sandbox's own.
    ProcessesAndNetwork,
}

/// The fields are in the order in which they must go.
pub(crate) struct Machine {
    pub(crate) gateway: Option<SharedGateway>,
    /// `None` where commands have the host's, or each call its own.
    pub(crate) loopback: Option<Loopback>,
    namespaces: Option<Namespaces>,
    init: Option<Child>,
    overlays: Option<MountedOverlays>,
    pub(crate) limiter: Limiter,
    pub(crate) files: SharedFileWatch,
}

impl Machine {
    /// For one call that nothing will join. Its launcher makes all other namespaces.
    fn for_one_call(launcher: &dyn Launcher, limits: &Limits) -> Result<Self> {
        let overlays = launcher.overlays().mount()?;
        Ok(Self {
            gateway: None,
            loopback: None,
            namespaces: overlays.as_ref().map(|it| it.namespaces().clone()),
            init: None,
            overlays,
            limiter: Limiter::new(*limits),
            files: SharedFileWatch::default(),
        })
    }

    fn for_sharing(launcher: &dyn Launcher, limits: &Limits, warn: impl Fn(&str)) -> Result<Self> {
        let mut machine = Self::for_one_call(launcher, limits)?;
        let sharing = launcher.sharing();
        if sharing == Sharing::Nothing {
            return Ok(machine);
        }
        let has_own_network = sharing == Sharing::ProcessesAndNetwork;
        let mut init = match start_init(machine.namespaces.clone(), has_own_network) {
            Ok(init) => init,
            // Bubblewrap may have rights that this program lacks, as on Ubuntu.
            Err(error) => {
                warn(&format!(
                    "later calls cannot reach or signal a job, since this program cannot make namespaces itself: {error}"
                ));
                return Ok(machine);
            }
        };
        let namespaces = Namespaces::of_machine(&init, has_own_network);
        machine.namespaces = Some(namespaces.context("entering the sandbox")?);
        machine.gateway = launcher.gateway(&init)?.map(SharedGateway::new);
        if has_own_network {
            machine.loopback = Some(Loopback::of(init.pid()).context("entering the sandbox")?);
        }
        init.dismiss()?;
        machine.init = Some(init);
        Ok(machine)
    }

    /// What a new sandbox must start in.
    pub(crate) fn namespaces(&self) -> Option<Namespaces> {
        self.namespaces.clone()
    }

    fn has_ended(&self) -> bool {
        self.namespaces.as_ref().is_some_and(Namespaces::have_ended)
    }
}

/// The machine of a sandbox, while it has one.
#[derive(Default)]
pub(crate) struct MachineSlot {
    machine: Mutex<Weak<Machine>>,
    has_warned: AtomicBool,
}

impl MachineSlot {
    /// The one that is running.
    pub(crate) fn running(&self) -> Option<Arc<Machine>> {
        let slot = self.machine.lock().unwrap_or_else(PoisonError::into_inner);
        slot.upgrade()
    }

    /// The machine for a new call. Without `is_shared`, a new one is that call's alone.
    pub(crate) fn enter(
        &self,
        launcher: &dyn Launcher,
        limits: &Limits,
        options: &Options,
        is_shared: bool,
    ) -> Result<Arc<Machine>> {
        let mut slot = self.machine.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(machine) = slot.upgrade()
            && !machine.has_ended()
        {
            if let Some(overlays) = &machine.overlays {
                overlays.refresh()?;
            }
            return Ok(machine);
        }
        if !is_shared {
            return Machine::for_one_call(launcher, limits).map(Arc::new);
        }
        let warn = |warning: &str| {
            if !self.has_warned.swap(true, Ordering::Relaxed) {
                (options.warn)(warning);
            }
        };
        let machine = Arc::new(Machine::for_sharing(launcher, limits, warn)?);
        *slot = Arc::downgrade(&machine);
        Ok(machine)
    }
}

fn start_init(joined: Option<Namespaces>, has_own_network: bool) -> Result<Child> {
    let mut created = CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWIPC;
    created.set(CloneFlags::CLONE_NEWUSER, joined.is_none());
    created.set(CloneFlags::CLONE_NEWNET, has_own_network);
    let steps = FirstSteps {
        identity: joined.is_none().then(Identity::current),
        has_own_network,
        last_pids: FIRST_PIDS.map(|range| fastrand::u32(range).to_string()),
    };
    let errors = File::open("/dev/null").context("/dev/null")?;
    Child::start_machine(Start {
        // It is dismissed before it would run.
        executable: Executable::new(vec![Vec::new()], &Variables::new())?,
        descriptors: [(libc::STDERR_FILENO, errors.into())].into(),
        shares_terminal: false,
        joined,
        confinement: Some((created, &steps)),
        is_launcher: false,
    })
}

struct FirstSteps {
    /// `None` in a user namespace that has its user already.
    identity: Option<Identity>,
    has_own_network: bool,
    last_pids: [String; 2],
}

// SAFETY: every step is a system call on data that was prepared.
unsafe impl Confine for FirstSteps {
    fn confine(&self) -> Result<(), Failure<'_>> {
        if let Some(identity) = &self.identity {
            identity.map().step("mapping the user")?;
        }
        // Keepers find their children there, and bubblewrap shows it to its command.
        let kind = Some(c"proc");
        let flags = MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC;
        mount(kind, c"/proc", kind, flags, None::<&CStr>).step("mounting /proc")?;
        // A kernel may lack this file, and then ids start at 1.
        let flags = OFlag::O_WRONLY | OFlag::O_CLOEXEC;
        if let Ok(file) = open(c"/proc/sys/kernel/ns_last_pid", flags, Mode::empty()) {
            for pid in &self.last_pids {
                if write(&file, pid.as_bytes()).is_ok() {
                    break;
                }
            }
        }
        if self.has_own_network {
            start_loopback().step("starting the loopback interface")?;
        }
        Ok(())
    }
}
