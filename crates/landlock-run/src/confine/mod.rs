//! What a new process does to itself before it becomes the command. It is all planned beforehand.
#![allow(unsafe_code)]

mod mounts;
mod rules;

use std::ffi::CString;
use std::os::fd::RawFd;

use landlock::ABI;
use nix::errno::Errno;
use nix::sched::CloneFlags;
use nix::unistd::chdir;
use sandbox_core::Result;
use sandbox_process::net::start_loopback;
use sandbox_process::process::{
    Confine, Descriptors, Failure, Identity, Step, c_path, drop_capabilities,
};
use sandbox_process::seccomp::Filter;
use sandbox_process::{Layout, Overlays};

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
    /// The namespaces that the process starts in, and so does not create.
    pub(crate) joined: CloneFlags,
    pub(crate) shares_terminal: bool,
    pub(crate) finds_own_folder: bool,
}

impl Plan<'_> {
    /// Whether other calls' processes are in its PID namespace.
    fn is_in_machine(&self) -> bool {
        self.joined.contains(CloneFlags::CLONE_NEWPID)
    }
}

pub(crate) struct Confinement {
    pub(crate) namespaces: CloneFlags,
    identity: Identity,
    root: Option<Root>,
    rules: Option<LateRules>,
    top: CString,
    /// The folder to start in, if that is not `top`.
    subfolder: Option<CString>,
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
        // Its mounts are always its own.
        namespaces.remove(plan.joined.difference(CloneFlags::CLONE_NEWNS));
        let root = is_full.then(|| Root::plan(plan, descriptors)).transpose()?;
        let ruleset = ruleset(plan, descriptors)?;
        let rules = ruleset
            .is_some()
            .then(|| LateRules::plan(plan))
            .transpose()?;
        descriptors.extend(ruleset.map(|ruleset| (RULESET, ruleset)));
        let start = &plan.view.start;
        let goes_below = start.folder != start.top && !plan.finds_own_folder;
        Ok(Self {
            namespaces,
            identity: Identity::current(),
            root,
            rules,
            top: c_path(&start.top)?,
            subfolder: goes_below.then(|| c_path(&start.folder)).transpose()?,
            filter: Filter::shared()?,
            socket_filters: (!is_full && limits_network)
                .then(fallback::socket_filters)
                .transpose()?,
        })
    }
}

// SAFETY: every step is a system call on data that `new` prepared.
unsafe impl Confine for Confinement {
    /// From a folder that was entered earlier, relative paths would lead beneath the guards' mounts.
    fn finish(&self) -> Result<(), Failure<'_>> {
        match &self.subfolder {
            Some(folder) => chdir(folder.as_c_str()).step("entering the folder to start in"),
            None => Ok(()),
        }
    }

    fn confine(&self) -> Result<(), Failure<'_>> {
        if self.namespaces.contains(CloneFlags::CLONE_NEWUSER) {
            self.identity.map().step("mapping the user")?;
        }
        if let Some(root) = &self.root {
            root.enter()?;
        }
        if self.namespaces.contains(CloneFlags::CLONE_NEWNET) {
            start_loopback().step("starting the loopback interface")?;
        }
        chdir(self.top.as_c_str()).step("entering the workspace")?;
        drop_capabilities().step("dropping capabilities")?;
        if let Some(rules) = &self.rules {
            rules
                .enforce(RULESET)
                .step("applying the Landlock ruleset")?;
        }
        self.filter.load(0).step("loading the seccomp filter")?;
        if let Some((refused, supervised)) = &self.socket_filters {
            refused.load(0).step("loading the socket filter")?;
            let listener = supervised
                .load(sandbox_process::Notifications::flags_for_holding())
                .step("supervising sockets")?;
            // SAFETY: nothing else in this process uses that number. Both copies close when the command starts.
            Errno::result(unsafe { libc::dup3(listener, NOTIFICATIONS, libc::O_CLOEXEC) })
                .step("supervising sockets")?;
        }
        Ok(())
    }
}
