//! What a new process does to itself before it becomes the command. It is all planned beforehand.
#![allow(unsafe_code)]

mod mounts;
mod rules;

use std::ffi::CString;
use std::mem;
use std::os::fd::{AsRawFd, RawFd};

use landlock::ABI;
use nix::errno::Errno;
use nix::sched::CloneFlags;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use nix::unistd::chdir;
use sandbox_core::Result;
use sandbox_process::process::{Confine, Descriptors, Failure, Step, c_path, drop_capabilities};
use sandbox_process::seccomp::Filter;
use sandbox_process::{Layout, OverlayMounts, Overlays};

use self::mounts::Root;
use self::rules::LateRules;
pub(crate) use self::rules::ruleset;
use crate::fallback;
use crate::launcher::{Reach, Tier};
use crate::view::View;

/// Before ABI 2, Landlock refuses every rename across folders.
pub(crate) const OLDEST_ABI: ABI = ABI::V2;
pub(crate) const LANDLOCK_FIX: &str =
    "use Linux 5.19 or later, with `landlock` in its `lsm=` boot option";

/// Where the ruleset is while the process sets itself up.
const RULESET: RawFd = 7;

/// Where the fallback tier's supervisor finds the filter's notifications, until the command starts.
pub(crate) const NOTIFICATIONS: RawFd = 8;

pub(crate) struct Plan<'a> {
    pub(crate) layout: &'a Layout,
    pub(crate) view: &'a View,
    pub(crate) overlays: &'a Overlays,
    pub(crate) tier: Tier,
    pub(crate) abi: ABI,
    pub(crate) reach: Reach,
}

pub(crate) struct Confinement {
    pub(crate) namespaces: CloneFlags,
    root: Option<(OverlayMounts, Root)>,
    rules: Option<LateRules>,
    start_folder: CString,
    filter: Filter,
    /// The fallback tier's filters: the calls that fail, and those that wait for the supervisor.
    socket_filters: Option<(Filter, Filter)>,
}

impl Confinement {
    /// Adds what it needs to `descriptors`.
    pub(crate) fn new(plan: &Plan<'_>, descriptors: &mut Descriptors) -> Result<Self> {
        let (is_full, limits_network) = (plan.tier == Tier::Full, plan.reach != Reach::Host);
        let mut namespaces = CloneFlags::empty();
        let always = CloneFlags::CLONE_NEWUSER
            | CloneFlags::CLONE_NEWNS
            | CloneFlags::CLONE_NEWPID
            | CloneFlags::CLONE_NEWIPC;
        namespaces.set(always, is_full);
        namespaces.set(CloneFlags::CLONE_NEWNET, is_full && limits_network);
        let root = is_full.then(|| Root::plan(plan, descriptors)).transpose()?;
        let ruleset = ruleset(plan, descriptors)?;
        let rules = ruleset
            .is_some()
            .then(|| LateRules::plan(plan))
            .transpose()?;
        descriptors.extend(ruleset.map(|ruleset| (RULESET, ruleset)));
        Ok(Self {
            namespaces,
            root: Some(plan.overlays.plan()?).zip(root),
            rules,
            start_folder: c_path(&plan.view.start_folder)?,
            filter: Filter::shared()?,
            socket_filters: (!is_full && limits_network)
                .then(fallback::socket_filters)
                .transpose()?,
        })
    }
}

// SAFETY: every step is a system call on data that `new` prepared.
unsafe impl Confine for Confinement {
    fn confine(&self) -> Result<(), Failure<'_>> {
        if let Some((overlays, root)) = &self.root {
            overlays.confine()?;
            root.enter()?;
        }
        if self.namespaces.contains(CloneFlags::CLONE_NEWNET) {
            start_loopback().step("starting the loopback interface")?;
        }
        chdir(self.start_folder.as_c_str()).step("entering the workspace")?;
        drop_capabilities().step("dropping capabilities")?;
        if let Some(rules) = &self.rules {
            rules
                .enforce(RULESET)
                .step("applying the Landlock ruleset")?;
        }
        load(&self.filter, 0).step("loading the seccomp filter")?;
        if let Some((refused, supervised)) = &self.socket_filters {
            load(refused, 0).step("loading the socket filter")?;
            let listener = load(supervised, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER)
                .step("supervising sockets")?;
            // SAFETY: nothing else in this process uses that number. Both copies close when the command starts.
            Errno::result(unsafe { libc::dup3(listener, NOTIFICATIONS, libc::O_CLOEXEC) })
                .step("supervising sockets")?;
        }
        Ok(())
    }
}

fn start_loopback() -> nix::Result<()> {
    let handle = socket(
        AddressFamily::Inet,
        SockType::Datagram,
        SockFlag::SOCK_CLOEXEC,
        None,
    )?;
    // SAFETY: an all-zero `ifreq` is valid.
    let mut request: libc::ifreq = unsafe { mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
    request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_LOOPBACK | libc::IFF_RUNNING) as _;
    // SAFETY: this request reads one `ifreq`.
    Errno::result(unsafe { libc::ioctl(handle.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) })
        .map(drop)
}

fn load(filter: &Filter, flags: libc::c_ulong) -> nix::Result<RawFd> {
    let steps = filter.program();
    let program = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_ptr().cast_mut().cast(),
    };
    // SAFETY: the kernel only reads the instructions, which are laid out as `sock_filter`.
    let outcome = unsafe {
        libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            flags,
            &program,
        )
    };
    Errno::result(outcome).map(|descriptor| descriptor as RawFd)
}
