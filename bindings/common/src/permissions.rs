//! What a tenant may ask for, beyond the user's own settings.
//!
//! It is data only on its way from the package, which takes it apart from the tenant's settings.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use sandbox::{Access, Allowed, Backend, ByteSize, HostPattern, Limit, Permissions};
use serde::Deserialize;

/// Each field stands for the method of `Permissions` with that name.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TenantPermissions {
    allow_backend: Vec<Backend>,
    allow_mounts_under: BTreeMap<PathBuf, Access>,
    allow_lifting_guards: bool,
    allow_sessions_under: Vec<PathBuf>,
    allow_audit_under: Vec<PathBuf>,
    allow_net_out: Option<Allowed<HostPattern>>,
    allow_env: Vec<String>,
    allow_git_write: bool,
    allow_host_command: Vec<String>,
    allow_gap: Vec<String>,
    timeout: Option<Limit<Duration>>,
    max_memory: Option<Limit<ByteSize>>,
    max_disk: Option<Limit<ByteSize>>,
    max_output: Option<Limit<ByteSize>>,
    max_captured_output: Option<Limit<ByteSize>>,
    max_processes: Option<Limit<u64>>,
    max_commands: Option<Limit<u64>>,
}

impl TenantPermissions {
    pub(crate) fn add_to(self, mut permissions: Permissions) -> Permissions {
        permissions = add(permissions, self.allow_backend, Permissions::allow_backend);
        for (prefix, at_most) in self.allow_mounts_under {
            permissions = permissions.allow_mounts_under(prefix, at_most);
        }
        if self.allow_lifting_guards {
            permissions = permissions.allow_lifting_guards();
        }
        for prefix in self.allow_sessions_under {
            permissions = permissions.allow_sessions_under(prefix);
        }
        for prefix in self.allow_audit_under {
            permissions = permissions.allow_audit_under(prefix);
        }
        permissions = match self.allow_net_out {
            Some(Allowed::All) => permissions.allow_any_net_out(),
            Some(Allowed::Only(hosts)) => add(permissions, hosts, Permissions::allow_net_out),
            None => permissions,
        };
        permissions = add(permissions, self.allow_env, Permissions::allow_env);
        if self.allow_git_write {
            permissions = permissions.allow_git_write();
        }
        for name in self.allow_host_command {
            permissions = permissions.allow_host_command(name);
        }
        permissions = add(permissions, self.allow_gap, Permissions::allow_gap);

        permissions = add(permissions, self.timeout, Permissions::timeout);
        permissions = add(permissions, self.max_memory, Permissions::max_memory);
        permissions = add(permissions, self.max_disk, Permissions::max_disk);
        permissions = add(permissions, self.max_output, Permissions::max_output);
        if let Some(ceiling) = self.max_captured_output {
            permissions = permissions.max_captured_output(ceiling);
        }
        permissions = add(permissions, self.max_processes, Permissions::max_processes);
        add(permissions, self.max_commands, Permissions::max_commands)
    }
}

/// Calls `method` with each of `values`.
fn add<T>(
    permissions: Permissions,
    values: impl IntoIterator<Item = T>,
    method: impl FnMut(Permissions, T) -> Permissions,
) -> Permissions {
    values.into_iter().fold(permissions, method)
}
