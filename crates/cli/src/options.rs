//! The flags that describe a sandbox, and the `Config` that they give.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use sandbox::{
    Allowed, Backend, ByteSize, Config, HostPattern, Limit, Mount, Preset, Result, Workspace,
};

use crate::here;

const ACCESS: &str = "Access";
const LIMITS: &str = "Limits (`none` lifts one)";

// But for `policy`, each field is the key of `Config` with that name. A doc
// comment here would become the description of every subcommand that has them.
#[derive(Args)]
pub struct Options {
    /// Where to run [default: virtual for a script, landlock for a program]
    #[arg(long, ignore_case = true, value_parser = backends())]
    backend: Option<Backend>,

    /// The bwrap backend's profile [default: public-bot]
    #[arg(long, ignore_case = true, value_parser = presets())]
    preset: Option<Preset>,

    /// Read these options from a TOML file; flags win
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,

    /// Keep the shell's state, virtual files and overlay changes in this folder, from call to call
    #[arg(long, value_name = "DIR")]
    session: Option<PathBuf>,

    /// Append one JSON object for each event: calls, commands, changed files, connections, denials
    #[arg(long, value_name = "FILE")]
    audit: Option<PathBuf>,

    /// Run although this machine cannot enforce these parts of the policy
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    accept_gap: Vec<String>,

    /// The folder to work on, writable unless said [default: none on virtual, else the project around you]
    #[arg(long, value_name = "DIR[:ro|:rw|:overlay]", help_heading = ACCESS)]
    workspace: Option<Workspace>,

    /// Start in this folder of the workspace [default: where you stand, or the top of a --workspace]
    #[arg(long, value_name = "DIR", help_heading = ACCESS)]
    cwd: Option<PathBuf>,

    /// One more host path, read-only unless said
    #[arg(long, value_name = "HOST:GUEST[:ro|:rw|:overlay]", help_heading = ACCESS)]
    mount: Vec<Mount>,

    /// Show these host paths read-only, each at its own place; a masked file is unmasked
    #[arg(long, value_name = "PATH,...", value_delimiter = ',', help_heading = ACCESS)]
    allow_read: Vec<PathBuf>,

    /// The same, writable; a protected path loses its protection
    #[arg(long, value_name = "PATH,...", value_delimiter = ',', help_heading = ACCESS)]
    allow_write: Vec<PathBuf>,

    /// Hide more of the workspace and the mounts, with globs as in .gitignore
    #[arg(long, value_name = "GLOB,...", help_heading = ACCESS)]
    deny: Vec<String>,

    /// Allow connections to these hosts (*.name matches subdomains); without a value, to anywhere
    #[arg(long, value_name = "HOST[:PORT],...", num_args = 0..=1, require_equals = true, value_delimiter = ',', help_heading = ACCESS)]
    allow_net_out: Option<Vec<HostPattern>>,

    /// No network at all, and no published ports
    #[arg(long, conflicts_with = "allow_net_out", help_heading = ACCESS)]
    offline: bool,

    /// Add a header to requests for this host, outside the sandbox; ${VAR} in TEXT is your variable
    // Parsed later, since clap would print a bad one whole.
    #[arg(long, value_name = "HOST[:PORT] NAME: TEXT", help_heading = ACCESS)]
    secret_header: Vec<String>,

    /// Set a variable
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_variable, help_heading = ACCESS)]
    env: Vec<(String, String)>,

    /// Pass these host variables; without a value, scrub and mask nothing
    #[arg(long, value_name = "NAME,...", num_args = 0..=1, require_equals = true, value_delimiter = ',', help_heading = ACCESS)]
    allow_env: Option<Vec<String>>,

    /// Let the command commit; git's hooks and config stay read-only
    #[arg(long, help_heading = ACCESS)]
    allow_git_write: bool,

    /// Leave out what `sandbox allow` has saved, and ask about no host
    #[arg(long, help_heading = ACCESS)]
    no_saved_grants: bool,

    /// Let these names in the virtual shell run the host's program, in a Linux sandbox with the same policy; '*' is every program that the shell lacks
    #[arg(
        long,
        value_name = "NAME,...",
        value_delimiter = ',',
        help_heading = ACCESS
    )]
    host_command: Vec<String>,

    /// Wall time, such as 1.5s [default: 30s on virtual]
    #[arg(long, value_name = "TIME", help_heading = LIMITS)]
    timeout: Option<Limit<Duration>>,

    /// Memory, such as 128M [default: 1G on virtual, files included]
    #[arg(long, value_name = "SIZE", help_heading = LIMITS)]
    max_memory: Option<Limit<ByteSize>>,

    /// Net growth of host files and overlays in one call [default: 8G on virtual]
    #[arg(long, value_name = "SIZE", help_heading = LIMITS)]
    max_disk: Option<Limit<ByteSize>>,

    /// Output on each stream. More ends the run, or with --json is cut and flagged [default: 16M with --json]
    #[arg(long, value_name = "SIZE", help_heading = LIMITS)]
    max_output: Option<Limit<ByteSize>>,

    /// Processes at once [default: 256 on virtual]
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    max_processes: Option<Limit<u64>>,

    /// Commands in all (virtual backend)
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    max_commands: Option<Limit<u64>>,
}

impl Options {
    #[cfg(target_os = "linux")]
    pub fn policy_file(&self) -> Option<PathBuf> {
        self.policy.clone()
    }

    /// These flags on top of the policy file that they name, if any. The result
    /// names a backend: `usual`, unless either chose one.
    pub fn config(mut self, usual: Backend) -> Result<Config> {
        let file = match self.policy.take() {
            Some(path) => Config::load(path)?,
            None => Config::new(),
        };
        let cwd = self.cwd.take();
        let mut config = self.into_config()?.over(file);

        let backend = *config.backend.get_or_insert(usual);
        // Whoever starts a real program expects it to work on their project.
        if backend != Backend::Virtual && config.workspace.is_none() {
            config = here::work_on_project(config)?;
        }
        if let Some(folder) = cwd {
            config = here::start_in(config, folder)?;
        }
        Ok(config)
    }

    fn into_config(self) -> Result<Config> {
        let mut config = Config::new();
        config.backend = self.backend;
        config.preset = self.preset;
        config.session = self.session;
        config.audit = self.audit;
        config.accept_gap = self.accept_gap;
        config.workspace = self.workspace;
        config.mount = self.mount;
        config.allow_read = self.allow_read;
        config.allow_write = self.allow_write;
        config.deny = self
            .deny
            .iter()
            .flat_map(|list| split_globs(list))
            .collect();
        config.allow_net_out = self.allow_net_out.map(all_unless_listed);
        config.offline = self.offline;
        for header in &self.secret_header {
            config.secret_header.push(header.parse()?);
        }
        config.env = self.env.into_iter().collect();
        config.allow_env = self.allow_env.map(all_unless_listed);
        config.allow_git_write = self.allow_git_write;
        config.no_saved_grants = self.no_saved_grants;
        config.host_command = self.host_command;
        config.timeout = self.timeout;
        config.max_memory = self.max_memory;
        config.max_disk = self.max_disk;
        config.max_output = self.max_output;
        config.max_processes = self.max_processes;
        config.max_commands = self.max_commands;
        Ok(config)
    }
}

/// A flag without a value allows everything.
fn all_unless_listed<T>(values: Vec<T>) -> Allowed<T> {
    if values.is_empty() {
        Allowed::All
    } else {
        Allowed::Only(values)
    }
}

/// A comma within braces belongs to its glob, as in `*.{db,sql}`.
fn split_globs(list: &str) -> Vec<String> {
    let mut depth = 0;
    let separates = |letter| {
        match letter {
            '{' => depth += 1,
            '}' => depth -= 1,
            _ => {}
        }
        letter == ',' && depth <= 0
    };
    list.split(separates).map(String::from).collect()
}

fn backends() -> impl TypedValueParser<Value = Backend> {
    let names = PossibleValuesParser::new([
        PossibleValue::new("virtual")
            .help("Bash and its tools in-process, over a virtual filesystem"),
        PossibleValue::new("bwrap").help("Real programs, in a bubblewrap profile"),
        PossibleValue::new("landlock").help("Real programs, with the host's toolchains"),
    ]);
    names.try_map(|name| name.parse::<Backend>())
}

fn presets() -> impl TypedValueParser<Value = Preset> {
    let names = PossibleValuesParser::new([
        PossibleValue::new("public-bot").help("For untrusted input"),
        PossibleValue::new("trusted-maintenance")
            .help("For trusted jobs only: the network is on, and most of the host is readable"),
    ]);
    names.try_map(|name| name.parse::<Preset>())
}

fn parse_variable(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) => Ok((name.into(), value.into())),
        None => Err("give NAME=VALUE, or pass the host's value with --allow-env=NAME"),
    }
}
