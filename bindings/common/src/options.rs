//! What a sandbox is opened with.

use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

use sandbox::python::PythonRuntime;
use sandbox::{Access, Backend, Builder, Config, Permissions, Policy, SecretHeader};
use serde::Deserialize;
use serde_bytes::ByteBuf;
use serde_json::{Map, Value, json};

use crate::callback::Answer;
use crate::channel::Channel;
use crate::events::Forwarder;
use crate::message::Question;
use crate::permissions::TenantPermissions;
use crate::providers::UsersProvider;
use crate::{Failure, Language, Result, commands};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Options {
    /// The owner of its questions and warnings.
    pub(crate) owner: u32,
    /// The user's own settings: a JSON object with the keys of a `Config`, in the language's case.
    config: Option<String>,
    /// They go on top of this file's.
    policy_file: Option<PathBuf>,
    /// Untrusted settings of the same form, which go on top of the user's and may ask for no more.
    tenant: Option<String>,
    /// What the tenant may ask for besides.
    permissions: Option<TenantPermissions>,

    files: Vec<(String, ByteBuf)>,
    /// The paths of those whose content is a function.
    lazy_files: Vec<String>,
    /// Each one's path, and its access.
    providers: Vec<(String, Access)>,
    commands: Vec<String>,
    has_listener: bool,
    has_approver: bool,

    secrets: Vec<Secret>,
    trust_roots: Vec<PathBuf>,
    snapshot: Option<ByteBuf>,
    keep_changes_in: Option<PathBuf>,
    /// The folder of a runtime other than the user's.
    python: Option<PathBuf>,
}

/// A secret header whose value is given outright.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Secret {
    host: String,
    name: String,
    value: String,
    /// Limits it to requests that only read, below this path.
    reads_below: Option<String>,
}

/// What a sandbox and its forks remember of their options.
pub(crate) struct Opened {
    /// Whether their operations wait for nothing outside the virtual kernel.
    pub(crate) is_plain: bool,
    /// The settings, merged and without the first files.
    config: Config,
    passed_variables: Vec<String>,
}

impl Opened {
    /// It must be called at once, since the host's environment may change.
    pub(crate) fn note_passed_variables(&mut self, policy: &Policy) {
        for (name, _) in policy.env.variables() {
            let name = String::from_utf8_lossy(&name).into_owned();
            if !policy.env.set.contains_key(&name) {
                self.passed_variables.push(name);
            }
        }
    }

    /// The settings with the limits and the mounts that are now in force.
    pub(crate) fn settings(&self, policy: &Policy) -> Value {
        let mut config = self.config.clone();
        config.mount = policy.mounts.clone();
        config.timeout = Some(policy.limits.time);
        config.max_memory = Some(policy.limits.memory);
        config.max_disk = Some(policy.limits.disk);
        config.max_output = Some(policy.limits.streamed_output);
        config.max_captured_output = Some(policy.limits.captured_output);
        config.max_processes = Some(policy.limits.processes);
        config.max_commands = Some(policy.limits.commands);
        json!({"config": config, "passed_variables": self.passed_variables})
    }
}

impl Options {
    fn take_settings(&mut self, language: Language) -> Result<(Config, Permissions)> {
        let mut own = match &self.config {
            Some(json) => read_config(json, "options", language)?,
            None => Config::new(),
        };
        if let Some(file) = &self.policy_file {
            own = own.over(language.tell(Config::load(file))?);
        }
        for (path, content) in mem::take(&mut self.files) {
            own.files.insert(path, content.into_vec());
        }

        let Some(tenant) = &self.tenant else {
            if self.permissions.is_some() {
                let message = "`permissions` bounds a tenant's settings, so it needs `tenant`";
                return Err(Failure::bad_option("permissions".into(), message));
            }
            return Ok((own, Permissions::all()));
        };
        let tenant = read_config(tenant, "tenant", language)?;
        let more = self.permissions.take().unwrap_or_default();
        let permissions = more.add_to(Permissions::up_to(&own));
        Ok((tenant.over(own), permissions))
    }

    pub(crate) fn into_builder(mut self, channel: &Channel) -> Result<(Builder, Opened)> {
        let language = channel.language();
        let (mut config, permissions) = self.take_settings(language)?;
        let files = mem::take(&mut config.files);
        let opened = Opened {
            is_plain: self.is_plain(&config),
            config: config.clone(),
            passed_variables: Vec::new(),
        };
        config.files = files;

        let for_warnings = channel.clone();
        let mut builder = Builder::new(config, permissions)
            .wording(language.wording())
            .on_warning(move |warning| for_warnings.warn(warning));
        builder = self.add_callbacks(builder, channel);
        for secret in self.secrets {
            let header = SecretHeader::new(&secret.host, &secret.name, &secret.value);
            let mut header = language.tell(header)?;
            if let Some(prefix) = secret.reads_below {
                header = header.for_reading(prefix);
            }
            builder = builder.secret(header);
        }
        for pem_file in self.trust_roots {
            builder = builder.trust_roots(pem_file);
        }
        if let Some(snapshot) = self.snapshot {
            builder = builder.restore(snapshot.into_vec());
        }
        if let Some(folder) = self.keep_changes_in {
            builder = builder.keep_changes_in(sandbox::expand_home(&folder));
        }
        if let Some(folder) = self.python {
            builder = builder.python(PythonRuntime::at(sandbox::expand_home(&folder)));
        }
        Ok((builder, opened))
    }

    fn is_plain(&self, config: &Config) -> bool {
        let is_virtual = config.backend.unwrap_or_default() == Backend::Virtual;
        let shares_state = config.session.is_some() || self.keep_changes_in.is_some();
        let asks_for_files = !self.providers.is_empty() || !self.lazy_files.is_empty();
        let may_wait = shares_state || asks_for_files || self.has_listener;
        is_virtual && config.host_command.is_empty() && !may_wait
    }

    fn add_callbacks(&mut self, mut builder: Builder, channel: &Channel) -> Builder {
        for name in mem::take(&mut self.commands) {
            builder = commands::register(builder, name, channel.clone());
        }
        for path in mem::take(&mut self.lazy_files) {
            let channel = channel.clone();
            builder = builder.lazy_file(path.clone(), move || {
                channel.ask_for_bytes(Question::LazyFile { path: path.clone() })
            });
        }
        for (guest, access) in mem::take(&mut self.providers) {
            let provider = UsersProvider {
                mount: guest.clone(),
                channel: channel.clone(),
            };
            builder = builder.provider(guest, Arc::new(provider), access);
        }
        if self.has_listener {
            let forwarder = Forwarder::new(channel.clone());
            builder = builder.on_event(move |event| forwarder.forward(event));
        }
        if self.has_approver {
            let channel = channel.clone();
            builder = builder.approve_hosts(move |host, port| {
                let host = host.to_owned();
                let answer = channel.ask(Question::Approve { host, port }, None);
                matches!(answer, Ok(Answer::Flag(true)))
            });
        }
        builder
    }
}

/// `whose` names the settings in a message.
fn read_config(json: &str, whose: &str, language: Language) -> Result<Config> {
    let json = json.trim_start_matches('\u{feff}');
    let given: Map<String, Value> = serde_json::from_str(json)
        .map_err(|error| Failure::bad_option(whose.into(), format!("invalid {whose}: {error}")))?;

    let mut settings = Map::new();
    for (option, value) in given {
        let Some(key) = language.key_for(&option) else {
            let message = format!("there is no option `{option}`");
            return Err(Failure::bad_option(option, message));
        };
        settings.insert(key.into(), value);
    }
    serde_path_to_error::deserialize(settings).map_err(|error| {
        let key = error.path().iter().next().map(ToString::to_string);
        let option = language.spell(&key.unwrap_or_else(|| whose.into()));
        let cause = language.respell(&error.inner().to_string());
        let message = format!("invalid `{option}`: {cause}");
        Failure::bad_option(option, message)
    })
}
