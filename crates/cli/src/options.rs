//! The options that describe a sandbox, and the policy that they give.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use sandbox_core::{Access, ByteSize, Error, HostEnv, HostPattern, Limit, Network, Policy, Result};
use serde::Deserialize;

use crate::policy_file;
use crate::values::{self, Backend, MountSpec, Preset, WorkspaceSpec};

/// Each field is both a flag and a key of a policy file.
#[derive(Args, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Options {
    /// Where to run [default: virtual for a script, landlock for a program]
    #[arg(long, ignore_case = true)]
    pub backend: Option<Backend>,

    /// The bwrap backend's profile [default: public-bot]
    #[arg(long, ignore_case = true)]
    pub preset: Option<Preset>,

    /// Read these options from a TOML file; flags win
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    pub policy: Option<PathBuf>,

    /// Keep the shell's state, virtual files and overlay changes in this folder, from call to call
    #[arg(long, value_name = "DIR")]
    pub session: Option<PathBuf>,

    /// Run although this machine cannot enforce these parts of the policy
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub accept_gap: Vec<String>,

    /// The folder to start in, writable unless said [default: none on virtual, else the current folder]
    #[arg(long, value_name = "DIR[:ro|:rw|:overlay]", value_parser = values::parse::<WorkspaceSpec>, help_heading = "Access")]
    pub workspace: Option<WorkspaceSpec>,

    /// One more host path, read-only unless said
    #[arg(long, value_name = "HOST:GUEST[:ro|:rw|:overlay]", value_parser = values::parse::<MountSpec>, help_heading = "Access")]
    pub mount: Vec<MountSpec>,

    /// Allow connections to these hosts (*.name matches subdomains); without a value, to anywhere
    #[arg(long, value_name = "HOST[:PORT],...", num_args = 0..=1, require_equals = true, value_delimiter = ',', help_heading = "Access")]
    #[serde(deserialize_with = "policy_file::all_or_list")]
    pub allow_net_out: Option<Vec<HostPattern>>,

    /// No network at all, and no published ports
    #[arg(long, conflicts_with = "allow_net_out", help_heading = "Access")]
    pub offline: bool,

    /// Set a variable
    #[arg(long, value_name = "NAME=VALUE", value_parser = values::parse_variable, help_heading = "Access")]
    #[serde(deserialize_with = "policy_file::variables")]
    pub env: Vec<(String, String)>,

    /// Pass these host variables; without a value, scrub and mask nothing
    #[arg(long, value_name = "NAME,...", num_args = 0..=1, require_equals = true, value_delimiter = ',', help_heading = "Access")]
    #[serde(deserialize_with = "policy_file::all_or_list")]
    pub allow_env: Option<Vec<String>>,

    /// Let the command commit; git's hooks and config stay read-only (Linux backends)
    #[arg(long, help_heading = "Access")]
    pub allow_git_write: bool,

    /// Let these names in the virtual shell run the host's program, in a Linux sandbox with the same policy
    #[arg(
        long,
        value_name = "NAME,...",
        value_delimiter = ',',
        help_heading = "Access"
    )]
    pub host_command: Vec<String>,

    /// Wall time, such as 1.5s [default: 30s on virtual]
    #[arg(long, value_name = "TIME", help_heading = LIMITS)]
    pub timeout: Option<Limit<Duration>>,

    /// Memory, such as 128M [default: 1G on virtual, files included]
    #[arg(long, value_name = "SIZE", help_heading = LIMITS)]
    pub max_memory: Option<Limit<ByteSize>>,

    /// Output on each stream. More ends the run, or with --json is cut and flagged [default: 16M with --json]
    #[arg(long, value_name = "SIZE", help_heading = LIMITS)]
    pub max_output: Option<Limit<ByteSize>>,

    /// Processes at once [default: 256 on virtual]
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    pub max_processes: Option<Limit<u64>>,

    /// Commands in all (virtual backend)
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    pub max_commands: Option<Limit<u64>>,
}

const LIMITS: &str = "Limits (`none` lifts one)";

impl Options {
    /// These flags on top of the policy file that they name, if any.
    pub fn with_policy_file(self) -> Result<Self> {
        let Some(path) = &self.policy else {
            return Ok(self);
        };
        let mut file = policy_file::load(path)?;
        file.mount
            .retain(|old| self.mount.iter().all(|new| new.0.guest != old.0.guest));
        Ok(Self {
            backend: self.backend.or(file.backend),
            preset: self.preset.or(file.preset),
            policy: None,
            session: self.session.or(file.session),
            accept_gap: [file.accept_gap, self.accept_gap].concat(),
            workspace: self.workspace.or(file.workspace),
            mount: [file.mount, self.mount].concat(),
            offline: self.offline || file.offline && self.allow_net_out.is_none(),
            allow_net_out: self
                .allow_net_out
                .or(file.allow_net_out)
                .filter(|_| !self.offline),
            env: [file.env, self.env].concat(),
            allow_env: self.allow_env.or(file.allow_env),
            allow_git_write: self.allow_git_write || file.allow_git_write,
            host_command: [file.host_command, self.host_command].concat(),
            timeout: self.timeout.or(file.timeout),
            max_memory: self.max_memory.or(file.max_memory),
            max_output: self.max_output.or(file.max_output),
            max_processes: self.max_processes.or(file.max_processes),
            max_commands: self.max_commands.or(file.max_commands),
        })
    }

    /// The policy for `backend`. `is_captured` tells whether the output is collected or streams through.
    pub fn policy(&self, backend: Backend, is_captured: bool) -> Result<Policy> {
        if self.preset.is_some() && backend != Backend::Bwrap {
            return Err(Error::InvalidPolicy(
                "--preset is for bubblewrap; add --backend bwrap".into(),
            ));
        }
        if !self.host_command.is_empty() && backend != Backend::Virtual {
            return Err(Error::InvalidPolicy(
                "--host-command is for the virtual backend; drop it".into(),
            ));
        }
        if self.allow_git_write && backend == Backend::Virtual && self.host_command.is_empty() {
            return Err(Error::InvalidPolicy(
                "--allow-git-write is for the Linux backends; drop it".into(),
            ));
        }
        let mut policy = match &self.workspace {
            Some(workspace) => Policy::new().workspace(&workspace.path, workspace.access),
            None if backend == Backend::Virtual => Policy::new(),
            None => Policy::new().workspace(".", Access::ReadWrite),
        };
        policy.mounts = self.mount.iter().map(|spec| spec.0.clone()).collect();
        policy.network = match self.allow_net_out.as_deref() {
            None => Network::Deny,
            Some([]) => Network::Any,
            Some(hosts) => Network::Hosts(hosts.to_vec()),
        };
        policy.env.set = self.env.iter().cloned().collect();
        policy.env.pass = match self.allow_env.as_deref() {
            None => HostEnv::Default,
            Some([]) => HostEnv::All,
            Some(names) => HostEnv::Named(names.to_vec()),
        };
        policy.accepted_gaps = self.accept_gap.iter().cloned().collect();

        let limits = &mut policy.limits;
        limits.time = self.timeout.unwrap_or_default();
        limits.memory = self.max_memory.unwrap_or_default();
        limits.processes = self.max_processes.unwrap_or_default();
        limits.commands = self.max_commands.unwrap_or_default();
        *if is_captured {
            &mut limits.captured_output
        } else {
            &mut limits.streamed_output
        } = self.max_output.unwrap_or_default();
        policy.resolve()
    }
}
