//! The tier for machines that block user namespaces: what it can enforce, and what it must name as a gap.

mod names;
mod rules;
mod supervisor;

use std::path::Path;
use std::sync::LazyLock;

use landlock::ABI;
use sandbox_core::{Error, Gap, Guard, Policy, Result};
use sandbox_process::seccomp::{Argument, Filter, Verdict};
use sandbox_process::{Entry, Layout, Node, Overlays, Reason};

pub(crate) use self::rules::{Rules, SharedServers};
pub(crate) use self::supervisor::{check_supervision, supervise};
use crate::confine::{LANDLOCK_FIX, OLDEST_ABI};
use crate::launcher::Reach;
use crate::namespace_fixes;

static FIX: LazyLock<String> = LazyLock::new(namespace_fixes::for_this_machine);

/// The gaps that ordinary projects have, beyond `isolation`.
const USUAL_GAPS: [(&str, &str); 3] = [
    (
        "secret-files",
        "where a project has secret files such as .env, commands can read them",
    ),
    (
        "git-protection",
        "where a project has .git or an editor's settings, commands can change them",
    ),
    (
        "dependency-caches",
        "where a project is locked, a bundler's cache is shared from run to run",
    ),
];

pub(crate) fn check_possible(policy: &Policy, overlays: &Overlays, abi: ABI) -> Result<()> {
    let fix = &*FIX;
    let unavailable = |reason: String, fix: String| Err(Error::Unavailable { reason, fix });
    if abi < OLDEST_ABI {
        return unavailable(
            "this machine has neither user namespaces nor Landlock".into(),
            format!("{LANDLOCK_FIX}, or {fix}"),
        );
    }
    if !overlays.is_empty() {
        return unavailable(
            "an overlay needs user namespaces".into(),
            format!("use the virtual backend, or {fix}"),
        );
    }
    match policy
        .mounts
        .iter()
        .find(|mount| mount.host != Path::new(&mount.guest))
    {
        Some(mount) => unavailable(
            format!(
                "without user namespaces, {} cannot appear at {}",
                mount.host.display(),
                mount.guest
            ),
            format!("mount it at its own path, or {fix}"),
        ),
        None => Ok(()),
    }
}

/// Landlock can only add rights, so a read-only grant is split into parts that leave each hidden path out.
pub(crate) fn carve(layout: &mut Layout) -> Result<()> {
    let hidden = layout
        .entries()
        .filter(|(_, entry)| matches!(entry.node, Node::Empty | Node::Mask | Node::Redacted(_)));
    for path in hidden.map(|(path, _)| path.to_owned()).collect::<Vec<_>>() {
        while let Some((
            base,
            Entry {
                node: Node::Bind {
                    writable: false, ..
                },
                ..
            },
        )) = layout.around(&path)
            && !is_within_writable(layout, &path)
        {
            let base = base.to_owned();
            layout.split(&base)?;
        }
    }
    Ok(())
}

fn is_within_writable(layout: &Layout, path: &Path) -> bool {
    path.ancestors()
        .skip(1)
        .any(|folder| layout.is_writable(folder))
}

pub(crate) fn gaps(layout: &Layout, abi: ABI, reach: Reach) -> Vec<Gap> {
    let signals = if abi < ABI::V6 {
        "see and signal"
    } else {
        "see"
    };
    let truncation = if abi < ABI::V3 { "length, " } else { "" };
    // With the host's network there is no supervisor.
    let sockets = if abi < ABI::V9 && reach == Reach::Host {
        ", unix sockets"
    } else {
        ""
    };
    let isolation = format!(
        "without user namespaces, commands can {signals} your other processes, use your terminals{sockets} and shared memory, \
         and change the {truncation}mode and times of your other files"
    );
    let mut gaps = vec![Gap::new("isolation", isolation, &*FIX)];
    let restrictions = layout.entries().filter(|(path, entry)| {
        let restricts = !layout.is_writable(path) && !matches!(entry.node, Node::Symlink(_));
        entry.reason == Reason::UnlockedCache || restricts && is_within_writable(layout, path)
    });
    // A gap names one path for each guard that it stands for.
    let mut named = Vec::new();
    for (path, entry) in restrictions {
        let Some((name, loss)) = gap_for(entry.reason).filter(|_| !named.contains(&entry.reason))
        else {
            continue;
        };
        named.push(entry.reason);
        let what = entry.reason.describe();
        let reason = format!(
            "{} lies in a writable folder and cannot be {loss} ({what})",
            path.display()
        );
        match gaps.iter_mut().find(|gap| gap.name == name) {
            Some(gap) => gap.reason += &format!("; {reason}"),
            None => gaps.push(Gap::new(name, reason, &*FIX)),
        }
    }
    gaps
}

/// Adds to a first refusal the gaps that the next project would bring, so that one answer settles them all.
pub(crate) fn with_usual_gaps(error: Error, policy: &Policy) -> Error {
    let Error::Unenforceable(mut gaps) = error else {
        return error;
    };
    if gaps.iter().any(|gap| gap.name == "isolation") {
        for (name, reason) in USUAL_GAPS {
            if !policy.accepted_gaps.contains(name) && gaps.iter().all(|gap| gap.name != name) {
                gaps.push(Gap::new(name, reason, &*FIX));
            }
        }
    }
    Error::Unenforceable(gaps)
}

/// The gap's name, and what cannot be done.
fn gap_for(reason: Reason) -> Option<(&'static str, &'static str)> {
    Some(match reason {
        // The supervisor refuses these, or else `isolation` names them.
        Reason::HostSocket => return None,
        Reason::Guarded(Guard::Credentials) | Reason::Home => ("credentials", "hidden"),
        Reason::Guarded(Guard::ReadOnly) => ("secret-files", "kept read-only"),
        Reason::Guarded(guard) if guard.is_mask() => ("secret-files", "masked"),
        Reason::Unsearchable => ("secret-files", "masked"),
        // As with a hook, a command could leave something that the host then obeys.
        Reason::Guarded(_) | Reason::Repository => ("git-protection", "kept read-only"),
        Reason::UnlockedCache => ("dependency-caches", "replaced by a private one"),
        _ => ("read-only-mounts", "kept read-only"),
    })
}

/// The calls that fail, and those that wait for the supervisor. What is left is TCP and connected unix sockets, for
/// which `connect` is the only way to name a peer.
pub(crate) fn socket_filters() -> Result<(Filter, Filter)> {
    use Argument::{Is, IsNot, Masked};
    const KIND: i32 = 0xf;
    let fast_open = |index| vec![Masked(index, libc::MSG_FASTOPEN, libc::MSG_FASTOPEN)];
    let mut refused = vec![
        (libc::SYS_sendto, fast_open(3)),
        (libc::SYS_sendmsg, fast_open(2)),
        (libc::SYS_sendmmsg, fast_open(3)),
    ];
    for call in [libc::SYS_socket, libc::SYS_socketpair] {
        for kind in [
            libc::SOCK_DGRAM,
            libc::SOCK_RAW,
            libc::SOCK_RDM,
            libc::SOCK_DCCP,
        ] {
            refused.push((
                call,
                vec![IsNot(0, libc::AF_NETLINK), Masked(1, KIND, kind)],
            ));
        }
    }
    refused.push((
        libc::SYS_socket,
        vec![Is(0, libc::AF_NETLINK), IsNot(2, libc::NETLINK_ROUTE)],
    ));
    for family in [libc::AF_INET, libc::AF_INET6] {
        refused.push((
            libc::SYS_socket,
            vec![Is(0, family), IsNot(2, 0), IsNot(2, libc::IPPROTO_TCP)],
        ));
        refused.push((
            libc::SYS_socket,
            vec![Is(0, family), Masked(1, KIND, libc::SOCK_SEQPACKET)],
        ));
    }
    let supervised = [libc::SYS_connect, libc::SYS_listen].map(|call| (call, Vec::new()));
    Ok((
        Filter::new(refused, Verdict::Fail(libc::EACCES))?,
        Filter::new(supervised, Verdict::Ask)?,
    ))
}
