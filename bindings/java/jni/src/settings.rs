//! Making a sandbox from what `Bash.Builder` recorded: settings, each a name and
//! its values.

use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use sandbox::{Access, Builder, Config, Error, Handle, Mount, Permissions, Policy, Workspace};

use crate::bridge::Peer;
use crate::callbacks::Callbacks;
use crate::failure::{Failure, Result};
use crate::fields::Fields;
use crate::{warnings, wording};

/// What the builder's calls came to.
#[derive(Default)]
struct Settings {
    /// From the calls that each set one key.
    own: Config,
    policy_file: Config,
    tenant: Option<Config>,
    mount_prefixes: Vec<PathBuf>,
    tenant_prefixes: Vec<(PathBuf, Access)>,
    callbacks: Callbacks,
    secret_headers: Vec<[String; 3]>,
    changes_dir: Option<String>,
    snapshot: Option<Vec<u8>>,
    python_folder: Option<String>,
}

pub(crate) fn open(mut fields: Fields, peer: Option<Peer>) -> Result<Handle> {
    let mut settings = Settings::default();
    while !fields.is_empty() {
        let name = fields.text()?;
        settings.read(&name, &mut fields)?;
    }
    Ok(settings.into_builder(peer)?.open()?)
}

impl Settings {
    fn read(&mut self, name: &str, fields: &mut Fields) -> Result<()> {
        match name {
            "policy-file" => {
                let earlier = std::mem::take(&mut self.policy_file);
                self.policy_file = Config::load(fields.text()?)?.over(earlier);
            }
            "tenant-config" => self.tenant = Some(Config::from_json(&fields.text()?)?),
            "mount-prefix" => self.mount_prefixes.push(prefix(fields)?),
            "tenant-prefix" => self
                .tenant_prefixes
                .push((prefix(fields)?, access(fields)?)),
            "callback" => self.callbacks.read(fields)?,
            "secret-header" => {
                self.secret_headers
                    .push([fields.text()?, fields.text()?, fields.text()?])
            }
            "changes-dir" => self.changes_dir = Some(fields.text()?),
            "snapshot" => self.snapshot = Some(fields.bytes()?),
            "python" => self.python_folder = Some(fields.text()?),
            key => read_key(&mut self.own, key, fields)?,
        }
        Ok(())
    }

    fn into_builder(self, peer: Option<Peer>) -> Result<Builder> {
        let own = self.own.over(self.policy_file);
        check_mounts(&own, &self.mount_prefixes, &self.callbacks)?;

        // The embedder's own settings are the most that a tenant may ask for.
        let mut permissions = Permissions::up_to(&own);
        let is_tenants = self.tenant.is_some();
        let config = match self.tenant {
            Some(tenant) => {
                for (prefix, at_most) in self.tenant_prefixes {
                    permissions = permissions.allow_mounts_under(prefix, at_most);
                }
                tenant.over(own)
            }
            None => {
                permissions = allow_writing_under(permissions, &self.mount_prefixes);
                permissions = permissions.allow_project_home();
                own
            }
        };

        let permissions = self
            .callbacks
            .permit_approvals(permissions, &config, is_tenants)?;
        let mut builder = Builder::new(config, permissions)
            .wording(wording::in_builder_calls)
            .on_warning(warnings::log);
        if let Some(peer) = peer {
            builder = self.callbacks.register(builder, &peer);
        }
        for [host, name, value] in self.secret_headers {
            builder = builder.secret_header(host, name, value);
        }
        if let Some(folder) = self.changes_dir {
            builder = builder.keep_changes_in(folder);
        }
        if let Some(snapshot) = self.snapshot {
            builder = builder.restore(snapshot);
        }
        match self.python_folder {
            #[cfg(feature = "python")]
            Some(folder) => Ok(builder.python(sandbox::python::PythonRuntime::at(folder))),
            #[cfg(not(feature = "python"))]
            Some(_) => Err(Failure::lacks_python()),
            None => Ok(builder),
        }
    }
}

fn read_key(config: &mut Config, key: &str, fields: &mut Fields) -> Result<()> {
    match key {
        "backend" => config.backend = Some(fields.text()?.parse()?),
        "session" => config.session = Some(fields.text()?.into()),
        "audit" => config.audit = Some(fields.text()?.into()),
        "accept-gap" => config.accept_gap.push(fields.text()?),
        "workspace" => config.workspace = Some(Workspace::new(fields.text()?, access(fields)?)),
        "mount" => config.mount.push(mount(fields)?),
        "allow-read" => config.allow_read.push(fields.text()?.into()),
        "allow-write" => config.allow_write.push(fields.text()?.into()),
        "deny" => config.deny.push(fields.text()?),
        "allow-net-out" => {
            let hosts = config
                .allow_net_out
                .get_or_insert_with(sandbox::Allowed::none);
            hosts.add(fields.text()?.parse()?);
        }
        "env" => {
            config.env.insert(fields.text()?, fields.text()?);
        }
        "host-command" => config.host_command.push(fields.text()?),
        "timeout" => config.timeout = Some(fields.text()?.parse()?),
        "max-memory" => config.max_memory = Some(fields.text()?.parse()?),
        "max-disk" => config.max_disk = Some(fields.text()?.parse()?),
        "max-output" => config.max_output = Some(fields.text()?.parse()?),
        "max-captured-output" => config.max_captured_output = Some(fields.text()?.parse()?),
        "max-processes" => config.max_processes = Some(fields.text()?.parse()?),
        "max-commands" => config.max_commands = Some(fields.text()?.parse()?),
        "files" => {
            config.files.insert(fields.text()?, fields.bytes()?);
        }
        "cwd" => config.cwd = Some(fields.text()?),
        "username" => config.username = Some(fields.text()?),
        "hostname" => config.hostname = Some(fields.text()?),
        "fixed-clock" => config.fixed_clock = Some(time(fields.parse()?, fields.parse()?)?),
        "random-seed" => config.random_seed = Some(fields.parse::<i64>()?.cast_unsigned()),
        other => return Err(Failure::unknown(other)),
    }
    Ok(())
}

/// Java's contract is that the embedder's own mounts need a prefix too.
fn check_mounts(own: &Config, prefixes: &[PathBuf], callbacks: &Callbacks) -> Result<()> {
    // A bad mount has a status of its own, so it is looked for ahead of the rest.
    let mut policy = Policy::new();
    policy.mounts = own.mount.clone();
    policy.resolve().map_err(Failure::bad_mount)?;

    let mut paths = Config::new();
    paths.workspace = own.workspace.clone();
    paths.mount = own.mount.clone();
    paths.allow_read = own.allow_read.clone();
    paths.allow_write = own.allow_write.clone();
    paths.allow_read.retain(|path| !callbacks.provides(path));
    paths.allow_write.retain(|path| !callbacks.provides(path));
    Ok(allow_writing_under(Permissions::new(), prefixes).check(&paths)?)
}

/// For the embedder's own paths, which may also be guarded ones.
fn allow_writing_under(mut permissions: Permissions, prefixes: &[PathBuf]) -> Permissions {
    for prefix in prefixes {
        permissions = permissions.allow_mounts_under(prefix, Access::ReadWrite);
    }
    permissions.allow_lifting_guards()
}

fn prefix(fields: &mut Fields) -> Result<PathBuf> {
    let path = fields.text()?;
    let missing = |error| Error::InvalidPolicy(format!("mount prefix {path}: {error}"));
    Ok(std::fs::canonicalize(&path).map_err(missing)?)
}

fn time(seconds: i64, nanoseconds: u32) -> Result<SystemTime> {
    let out_of_range =
        || Error::InvalidPolicy("the fixed clock is before 1970, or too far ahead".into());
    let seconds = u64::try_from(seconds).map_err(|_| out_of_range())?;
    let time = UNIX_EPOCH.checked_add(Duration::new(seconds, nanoseconds));
    Ok(time.ok_or_else(out_of_range)?)
}

pub(crate) fn mount(fields: &mut Fields) -> Result<Mount> {
    let guest = fields.text()?;
    let host = fields.text()?;
    Ok(Mount::new(host, guest, access(fields)?))
}

pub(crate) fn access(fields: &mut Fields) -> Result<Access> {
    match &*fields.text()? {
        "READ_ONLY" => Ok(Access::ReadOnly),
        "READ_WRITE" => Ok(Access::ReadWrite),
        "OVERLAY" => Ok(Access::Overlay),
        other => Err(Failure::unknown(other)),
    }
}
