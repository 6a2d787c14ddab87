//! A layout as bubblewrap's options.

use std::ffi::{OsStr, OsString};
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};

use sandbox_process::{Layout, Node};

use super::presets::{USER, is_vacant};

/// Where bubblewrap reads the seccomp filter. The generated files follow, in order. A POSIX shell can name only
/// the descriptors up to 9.
pub(crate) const SECCOMP: RawFd = 4;

/// Which namespaces bubblewrap makes, beside those that it always does.
#[derive(Clone, Copy)]
pub(crate) struct OwnNamespaces {
    processes: bool,
    network: bool,
}

impl OwnNamespaces {
    /// It is started in a machine, which has them already.
    pub(crate) const IN_MACHINE: Self = Self {
        processes: false,
        network: false,
    };

    pub(crate) fn alone(has_hosts_network: bool) -> Self {
        Self {
            processes: true,
            network: !has_hosts_network,
        }
    }
}

/// Everything but the variables, the working folder and the command. `mask` is the file to show over secret ones.
pub(crate) fn options(
    layout: &Layout,
    generated: &[(PathBuf, Vec<u8>)],
    own: OwnNamespaces,
    mask: &Path,
) -> Vec<OsString> {
    let mut options = Options(Vec::new());
    for flag in ["--unshare-user", "--unshare-uts", "--unshare-cgroup-try"] {
        options.add(flag, &[]);
    }
    if own.processes {
        options.add("--unshare-pid", &[]);
        options.add("--unshare-ipc", &[]);
    }
    if own.network {
        options.add("--unshare-net", &[]);
    }
    if !generated.is_empty() {
        options.add("--hostname", &[&USER]);
    }
    // Started by root, bubblewrap would keep them all.
    options.add("--cap-drop", &[&"ALL"]);
    options.add("--seccomp", &[&SECCOMP.to_string()]);

    let entries = || {
        layout
            .entries()
            .filter(|(guest, _)| guest.parent().is_some())
    };
    for (guest, entry) in entries() {
        match &entry.node {
            Node::Bind {
                source,
                writable: true,
            } => options.add("--bind", &[source, &guest]),
            Node::Bind {
                source,
                writable: false,
            } => options.add("--ro-bind", &[source, &guest]),
            Node::Mask | Node::Redacted(_) => options.add("--ro-bind", &[&mask, &guest]),
            Node::Empty | Node::Tmpfs => options.add("--tmpfs", &[&guest]),
            Node::Symlink(target) => options.add("--symlink", &[target, &guest]),
            Node::Proc => options.add("--proc", &[&guest]),
            Node::Devices => options.add("--dev", &[&guest]),
        }
    }
    for (descriptor, (path, _)) in (SECCOMP + 1..).zip(generated) {
        // Bubblewrap must read each descriptor, or the command would inherit it.
        let unused = PathBuf::from(format!("/dev/.unused-{descriptor}"));
        options.add(
            "--file",
            &[
                &descriptor.to_string(),
                if is_vacant(layout, path) {
                    path
                } else {
                    &unused
                },
            ],
        );
    }
    // Root may write to `/proc/sys` even with no capabilities.
    for (guest, _) in entries().filter(|(_, entry)| matches!(entry.node, Node::Empty | Node::Proc))
    {
        options.add("--remount-ro", &[&guest]);
    }
    options.add("--remount-ro", &[&"/"]);
    options.0
}

struct Options(Vec<OsString>);

impl Options {
    fn add(&mut self, flag: &str, values: &[&dyn AsRef<OsStr>]) {
        self.0.push(flag.into());
        self.0
            .extend(values.iter().map(|value| value.as_ref().to_owned()));
    }
}
