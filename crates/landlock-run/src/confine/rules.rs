//! The Landlock ruleset for a layout.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, Scope,
};
use nix::errno::Errno;
use nix::sched::CloneFlags;
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, fcntl_getfl, openat2};
use sandbox_core::{Error, Result};
use sandbox_process::process::Descriptors;
use sandbox_process::{Context, Node, Reason};

use super::mounts::DEVICES;
use super::{OLDEST_ABI, Plan, c_path};
use crate::launcher::{Reach, Tier};

type Rights = BitFlags<AccessFs>;

const LANDLOCK_RULE_PATH_BENEATH: u32 = 1;

fn writing(abi: ABI) -> Rights {
    AccessFs::from_all(abi) & !(AccessFs::MakeChar | AccessFs::MakeBlock)
}

/// A ruleset with the rules for the host's paths, unless the kernel has no usable Landlock.
pub(crate) fn ruleset(plan: &Plan<'_>, streams: &Descriptors) -> Result<Option<OwnedFd>> {
    if plan.abi < OLDEST_ABI {
        return Ok(None);
    }
    let mut rules = Rules {
        ruleset: create(plan).map_err(failure)?,
        abi: plan.abi,
    };
    let (reading, writing) = (AccessFs::from_read(plan.abi), writing(plan.abi));
    for (guest, entry) in plan.layout.entries() {
        match (&entry.node, plan.tier) {
            (Node::Bind { source, .. }, _) if plan.overlays.covers(source) => {}
            (Node::Bind { source, writable }, _) => {
                rules.allow(source, if *writable { writing } else { reading })?
            }
            (Node::Proc, Tier::Fallback) => rules.allow(guest, reading)?,
            (Node::Devices, Tier::Fallback) => {
                let devices = DEVICES
                    .into_iter()
                    .chain(["/dev/ptmx", "/dev/pts", "/dev/shm"]);
                for device in devices.filter_map(|device| Path::new(device).canonicalize().ok()) {
                    rules.allow(&device, writing & !AccessFs::ReadDir)?;
                }
            }
            // A granted folder that was split, so as to leave something in it out.
            (Node::Empty, Tier::Fallback) if is_grant(entry.reason) => {
                rules.allow(guest, AccessFs::ReadDir.into())?
            }
            _ => {}
        }
    }
    for (_, stream) in streams.range(..=libc::STDERR_FILENO) {
        rules.allow_reopening(stream);
    }
    Ok(rules.ruleset.into())
}

fn is_grant(reason: Reason) -> bool {
    matches!(
        reason,
        Reason::System
            | Reason::Toolchain
            | Reason::Workspace
            | Reason::Mount
            | Reason::Grant
            | Reason::Repository
    )
}

fn create(plan: &Plan<'_>) -> Result<RulesetCreated, RulesetError> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let mut ruleset = ruleset.handle_access(AccessFs::from_all(plan.abi))?;
    let scopes = scopes(plan);
    if !scopes.is_empty() {
        ruleset = ruleset.scope(scopes)?;
    }
    // A second line of defence: the supervisor makes every connection, from outside this ruleset.
    if plan.abi >= ABI::V4 && plan.tier == Tier::Fallback && plan.reach != Reach::Host {
        ruleset = ruleset.handle_access(AccessNet::ConnectTcp)?;
    }
    ruleset.create()
}

/// Each call has a ruleset of its own, so a scope would part it from the jobs of its machine. It
/// is left out where a namespace keeps all else away.
fn scopes(plan: &Plan<'_>) -> BitFlags<Scope> {
    let mut scopes = Scope::from_all(plan.abi);
    // On a shared terminal, the process group has the caller in it.
    if plan.is_in_machine() && !plan.shares_terminal {
        scopes.remove(Scope::Signal);
    }
    if plan.joined.contains(CloneFlags::CLONE_NEWNET) {
        scopes.remove(Scope::AbstractUnixSocket);
    }
    scopes
}

fn failure(error: RulesetError) -> Error {
    Error::Setup(format!("Landlock: {error}"))
}

struct Rules {
    ruleset: RulesetCreated,
    abi: ABI,
}

impl Rules {
    fn allow(&mut self, path: &Path, rights: Rights) -> Result<()> {
        let opened = openat2(
            CWD,
            path,
            OFlags::PATH | OFlags::CLOEXEC,
            Mode::empty(),
            ResolveFlags::NO_SYMLINKS,
        );
        let file = File::from(opened.context(path.display())?);
        let rights = match file.metadata().context(path.display())?.file_type() {
            kind if kind.is_dir() => rights,
            // A socket that is mounted by name is there to be used. Any other is masked, or supervised.
            kind if kind.is_socket() => AccessFs::from_file(self.abi),
            _ => rights & AccessFs::from_file(self.abi),
        };
        self.add(file, rights).map_err(failure)
    }

    /// Lets `/dev/stderr` and the like be opened again, with no more rights than the stream has.
    fn allow_reopening(&mut self, stream: &OwnedFd) {
        let Ok(mode) = fcntl_getfl(stream).map(|flags| flags & OFlags::ACCMODE) else {
            return;
        };
        let mut rights = Rights::from(AccessFs::IoctlDev);
        rights.set(AccessFs::ReadFile, mode != OFlags::WRONLY);
        rights.set(
            AccessFs::WriteFile | AccessFs::Truncate,
            mode != OFlags::RDONLY,
        );
        // Pipes and sockets take no rule and need none. A folder must not get one.
        if rustix::fs::fstat(stream)
            .is_ok_and(|status| status.st_mode & libc::S_IFMT != libc::S_IFDIR)
        {
            let _ = self.add(stream, rights & AccessFs::from_file(self.abi));
        }
    }

    fn add(&mut self, file: impl AsFd, rights: Rights) -> Result<(), RulesetError> {
        (&mut self.ruleset)
            .add_rule(PathBeneath::new(file, rights))
            .map(drop)
    }
}

/// The rules for filesystems that exist only once the new process has mounted them.
pub(super) struct LateRules(Vec<(CString, Rights)>);

#[repr(C, packed)]
struct PathBeneathAttributes {
    allowed_access: u64,
    parent_fd: RawFd,
}

impl LateRules {
    pub(super) fn plan(plan: &Plan<'_>) -> Result<Self> {
        if plan.tier == Tier::Fallback {
            return Ok(Self(Vec::new()));
        }
        let mut rules = vec![(c"/".into(), AccessFs::ReadDir.into())];
        for (guest, entry) in plan.layout.entries() {
            match &entry.node {
                Node::Bind { source, writable } if plan.overlays.covers(source) => {
                    let rights = if *writable {
                        writing(plan.abi)
                    } else {
                        AccessFs::from_read(plan.abi)
                    };
                    rules.push((
                        c_path(guest)?,
                        if source.is_dir() {
                            rights
                        } else {
                            rights & AccessFs::from_file(plan.abi)
                        },
                    ))
                }
                Node::Proc => rules.push((c_path(guest)?, AccessFs::from_read(plan.abi))),
                Node::Devices | Node::Tmpfs => rules.push((c_path(guest)?, writing(plan.abi))),
                _ => {}
            }
        }
        Ok(Self(rules))
    }

    /// Adds the rules to `ruleset`, restricts the process by it, and closes it.
    pub(super) fn enforce(&self, ruleset: RawFd) -> nix::Result<()> {
        for (path, rights) in &self.0 {
            let flags = nix::fcntl::OFlag::O_PATH | nix::fcntl::OFlag::O_CLOEXEC;
            let folder = nix::fcntl::open(path.as_c_str(), flags, nix::sys::stat::Mode::empty())?;
            let rule = PathBeneathAttributes {
                allowed_access: rights.bits(),
                parent_fd: folder.as_raw_fd(),
            };
            // SAFETY: `rule` has the layout that this kind of rule calls for.
            Errno::result(unsafe {
                libc::syscall(
                    libc::SYS_landlock_add_rule,
                    ruleset,
                    LANDLOCK_RULE_PATH_BENEATH,
                    &rule,
                    0,
                )
            })?;
        }
        // SAFETY: neither call touches memory, and no code in this process owns the descriptor.
        unsafe {
            Errno::result(libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0))?;
            Errno::result(libc::close(ruleset)).map(drop)
        }
    }
}
