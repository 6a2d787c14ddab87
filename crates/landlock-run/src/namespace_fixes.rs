//! What blocks user namespaces on this machine, and how to lift it.

use std::fs;
use std::path::Path;

use sandbox_process::quote;

/// A way in which machines block them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Block {
    /// The kernel's limit is 0.
    Limit,
    /// The switch that Debian adds to its kernels is off.
    DebianSwitch,
    Container,
    /// Ubuntu lets only programs with a profile use them.
    AppArmor,
}

/// Reads a file of the host's, if it is there.
type Read<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Block {
    pub(crate) const ALL: [Self; 4] = [
        Self::Limit,
        Self::DebianSwitch,
        Self::Container,
        Self::AppArmor,
    ];

    /// Those that this machine shows signs of.
    pub(crate) fn here() -> Vec<Self> {
        Self::found_by(&|path| fs::read_to_string(path).ok())
    }

    fn found_by(read: Read<'_>) -> Vec<Self> {
        let is_set = |name: &str, value: &str| {
            read(&format!("/proc/sys/{name}")).is_some_and(|text| text.trim() == value)
        };
        let is_container = read("/.dockerenv").or(read("/run/.containerenv")).is_some();
        let has_filter = read("/proc/self/status").is_some_and(|text| text.contains("Seccomp:\t2"));
        let mut found = Vec::new();
        if is_set("user/max_user_namespaces", "0") {
            found.push(Self::Limit);
        }
        if is_set("kernel/unprivileged_userns_clone", "0") {
            found.push(Self::DebianSwitch);
        }
        // A profile for a path in the container would not apply.
        if is_set("kernel/apparmor_restrict_unprivileged_userns", "1") && !is_container {
            found.push(Self::AppArmor);
        }
        if found.is_empty() && (is_container || has_filter) {
            found.push(Self::Container);
        }
        found
    }

    /// The kind of machine that has it.
    pub(crate) fn place(self) -> &'static str {
        match self {
            Self::Limit => "Where their limit is 0",
            Self::DebianSwitch => "On Debian",
            Self::Container => "In Docker",
            Self::AppArmor => "On Ubuntu 24.04 and later",
        }
    }

    /// Each holds after a restart too.
    pub(crate) fn fix(self) -> String {
        let sysctl = |setting: &str, file: &str| {
            let file = format!("/etc/sysctl.d/99-{file}.conf");
            format!("run `echo {setting} | sudo tee {file} && sudo sysctl -p {file}`")
        };
        match self {
            Self::Limit => sysctl("user.max_user_namespaces=15000", "userns-limit"),
            Self::DebianSwitch => sysctl("kernel.unprivileged_userns_clone=1", "userns-clone"),
            Self::Container => "start the container with `--security-opt seccomp=unconfined \
                 --security-opt apparmor=unconfined --security-opt systempaths=unconfined`"
                .into(),
            Self::AppArmor => {
                let program = std::env::current_exe().unwrap_or("/usr/local/bin/sandbox".into());
                apparmor_fix(&program)
            }
        }
    }
}

fn apparmor_fix(program: &Path) -> String {
    let file = "/etc/apparmor.d/sandbox";
    let profile =
        format!("abi <abi/4.0>, profile sandbox {program:?} flags=(unconfined) {{ userns, }}");
    let profile = quote(profile.as_ref());
    let profile = String::from_utf8_lossy(&profile);
    format!("run `echo {profile} | sudo tee {file} && sudo apparmor_parser -r {file}`")
}

/// How to get user namespaces here, as a command to the reader.
pub(crate) fn for_this_machine() -> String {
    let fixes: Vec<String> = Block::here().into_iter().map(Block::fix).collect();
    if fixes.is_empty() {
        return "allow user namespaces".into();
    }
    format!("allow user namespaces: {}", fixes.join(", and "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_machine_gets_its_own_fix() {
        let ubuntu = (
            "/proc/sys/kernel/apparmor_restrict_unprivileged_userns",
            "1\n",
        );
        let debian = ("/proc/sys/kernel/unprivileged_userns_clone", "0\n");
        let limit = ("/proc/sys/user/max_user_namespaces", "0\n");
        for (files, blocks) in [
            (&[ubuntu][..], &[Block::AppArmor][..]),
            (&[debian], &[Block::DebianSwitch]),
            (&[limit, debian], &[Block::Limit, Block::DebianSwitch]),
            (&[ubuntu, ("/.dockerenv", "")], &[Block::Container]),
            (
                &[("/proc/self/status", "Seccomp:\t2\n")],
                &[Block::Container],
            ),
            (&[(limit.0, "15000\n"), (ubuntu.0, "0\n")], &[]),
        ] {
            let read = |path: &str| Some(files.iter().find(|file| file.0 == path)?.1.to_owned());
            assert_eq!(Block::found_by(&read), blocks, "{files:?}");
        }
    }
}
