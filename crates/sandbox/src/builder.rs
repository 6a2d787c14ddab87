//! Opening a [`Config`].

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sandbox_core::{
    Access, Approver, Error, Event, Key, LazyContent, Network, Policy, Remedy, Result, Sandbox,
    SecretHeader, Wording, expand_home,
};
use sandbox_overlay::TemporaryFolder;

use crate::backends::{self, Options, Plan};
use crate::events::{Listener, Recorder};
use crate::first_files::FirstFiles;
use crate::kept::{Announce, KeptRun};
use crate::session::SessionState;
use crate::start::{self, Circumstances, Start};
use crate::{Backend, Config, Handle, Permissions, Session};

#[cfg(all(any(feature = "bwrap", feature = "landlock"), target_os = "linux"))]
type TellNotice = Arc<dyn Fn(&crate::project::Notice) + Send + Sync>;
type Approve = Arc<dyn Fn(&str, u16) -> bool + Send + Sync>;

/// Opens a [`Config`], with what only the embedder's code can give.
///
/// ```
/// use std::io::Write;
/// use sandbox::{Builder, Config, Permissions, Sandbox};
///
/// let mut shell = Builder::new(Config::new(), Permissions::new())
///     .command("greet", |call| {
///         call.stdout().write_all(b"hello\n")?;
///         Ok(0)
///     })
///     .on_warning(|warning| eprintln!("warning: {warning}"))
///     .open()?;
/// assert_eq!(shell.exec("greet | tr a-z A-Z")?.stdout_text(), "HELLO\n");
/// # Ok::<(), sandbox::Error>(())
/// ```
#[derive(Clone)]
pub struct Builder {
    pub(crate) config: Config,
    pub(crate) permissions: Permissions,
    pub(crate) options: Options,
    pub(crate) lazy_files: BTreeMap<String, LazyContent>,
    changes_dir: Option<PathBuf>,
    announce_kept: Option<Announce>,
    #[cfg(all(any(feature = "bwrap", feature = "landlock"), target_os = "linux"))]
    tell_notice: Option<TellNotice>,
    snapshot: Option<Vec<u8>>,
    listener: Option<Listener>,
    approve: Option<Approve>,
    approves_outright: bool,
    secrets: Vec<SecretHeader>,
    /// Each is a host, a name and a value.
    unchecked_secrets: Vec<[String; 3]>,
    trust_roots: Vec<PathBuf>,
}

impl Builder {
    /// Starts from what is wanted, and what is permitted.
    pub fn new(config: Config, permissions: Permissions) -> Self {
        Self {
            config,
            permissions,
            options: Options::default(),
            lazy_files: BTreeMap::new(),
            changes_dir: None,
            announce_kept: None,
            #[cfg(all(any(feature = "bwrap", feature = "landlock"), target_os = "linux"))]
            tell_notice: None,
            snapshot: None,
            listener: None,
            approve: None,
            approves_outright: false,
            secrets: Vec::new(),
            unchecked_secrets: Vec::new(),
            trust_roots: Vec::new(),
        }
    }

    /// Adds a command to the virtual shell, or replaces a built-in one. It works
    /// wherever a program does. The closure gives the exit status, and an error
    /// is printed after the name, with status 1.
    ///
    /// Each run is on a thread of its own. A limit ends the call without waiting
    /// for it.
    #[cfg(feature = "virtual")]
    #[must_use]
    pub fn command(
        mut self,
        name: impl Into<String>,
        run: impl Fn(&mut crate::Invocation) -> Result<u8, Box<dyn std::error::Error + Send + Sync>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        let shell = self.options.virtual_shell.unwrap_or_default();
        self.options.virtual_shell = Some(shell.command(name, run));
        self
    }

    /// Gives the virtual backend's `python3` and `sqlite3` this runtime, in place of the one in
    /// [`default_folder`](crate::python::default_folder). No `Config` can name a runtime, since it
    /// is machine code that the host runs. On every backend, its folder is hidden from commands.
    #[cfg(feature = "python")]
    #[must_use]
    pub fn python(mut self, runtime: crate::python::PythonRuntime) -> Self {
        self.options.python = Some(crate::python::anchored(runtime));
        self
    }

    /// Adds a header to every request that a command sends to `host`, on any
    /// backend. The command never sees it, unless the server sends it back. It goes
    /// over HTTPS only, unless `host` names a port other than 443. It grants no
    /// access: the `Config` must allow the host.
    #[must_use]
    pub fn secret_header(
        mut self,
        host: impl Into<String>,
        name: impl Into<String>,
        value: impl Into<String>,
    ) -> Self {
        self.unchecked_secrets
            .push([host.into(), name.into(), value.into()]);
        self
    }

    /// Like [`secret_header`](Self::secret_header), for one that may be limited to
    /// reading, or whose server has a certificate authority of its own.
    #[must_use]
    pub fn secret(mut self, header: SecretHeader) -> Self {
        self.secrets.push(header);
        self
    }

    /// Trusts the certificate authorities in this PEM file, besides the host's.
    #[must_use]
    pub fn trust_roots(mut self, pem_file: impl Into<PathBuf>) -> Self {
        self.trust_roots.push(pem_file.into());
        self
    }

    /// Carries on from a [`snapshot`](Sandbox::snapshot) of the same backend.
    #[must_use]
    pub fn restore(mut self, snapshot: impl Into<Vec<u8>>) -> Self {
        self.snapshot = Some(snapshot.into());
        self
    }

    /// Keeps the changes to overlays in this host folder, and carries on from
    /// those that it holds. Without it or a session, they go with the sandbox.
    #[must_use]
    pub fn keep_changes_in(mut self, folder: impl Into<PathBuf>) -> Self {
        self.changes_dir = Some(folder.into());
        self
    }

    /// Without a session or [`keep_changes_in`](Self::keep_changes_in), keeps the changes to
    /// overlays in the user's state folder, for [`KEPT_FOR`](crate::KEPT_FOR). If there are any
    /// when the sandbox is dropped, `announce` gets the session folder that holds them.
    /// [`kept_sessions`](crate::kept_sessions) finds it again.
    #[must_use]
    pub fn keep_for_review(mut self, announce: impl Fn(&Path) + Send + Sync + 'static) -> Self {
        self.announce_kept = Some(Arc::new(announce));
        self
    }

    /// Receives warnings, each as one line, such as that the network is
    /// unrestricted. By default they are dropped.
    #[must_use]
    pub fn on_warning(mut self, warn: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.options.warn = Arc::new(warn);
        self
    }

    /// Receives what the user should know about the project, such as that its folder is a
    /// new one. By default each is a warning.
    #[cfg(all(any(feature = "bwrap", feature = "landlock"), target_os = "linux"))]
    #[must_use]
    pub fn on_project_notice(
        mut self,
        tell: impl Fn(&crate::project::Notice) + Send + Sync + 'static,
    ) -> Self {
        self.tell_notice = Some(Arc::new(tell));
        self
    }

    /// Receives each [`Event`], in order, on a thread of the sandbox's. Commands do
    /// not wait for it, but a call starts and returns only once it has had the events
    /// so far. So it must not use the sandbox.
    #[must_use]
    pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.listener = Some(Arc::new(listener));
        self
    }

    /// Asks `approve` about a host and port that the `Config` does not grant and the
    /// [`Permissions`] permit, while the command waits. It runs on a thread of its own,
    /// and may block. `true` holds until the sandbox is dropped, and after `false` the
    /// next attempt asks again. An offline sandbox never asks.
    #[must_use]
    pub fn approve_hosts(
        mut self,
        approve: impl Fn(&str, u16) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.approve = Some(Arc::new(approve));
        self.approves_outright = false;
        self
    }

    /// The same, but `true` counts as naming the host in the `Config` does, so the name
    /// may lead to a private address. It suits a question to the machine's owner.
    #[must_use]
    pub fn approve_hosts_outright(
        self,
        approve: impl Fn(&str, u16) -> bool + Send + Sync + 'static,
    ) -> Self {
        let mut builder = self.approve_hosts(approve);
        builder.approves_outright = true;
        builder
    }

    /// Sets how warnings, explanations and the model's tools name a remedy. By
    /// default they name the keys of a `Config`.
    #[must_use]
    pub fn wording(mut self, wording: Wording) -> Self {
        self.options.wording = wording;
        self
    }

    /// On a Linux backend, passes the signals that this process gets during a
    /// call on to the command. It replaces the process's handlers for that time,
    /// so it suits a program that makes one call at a time.
    #[must_use]
    pub fn forward_signals(mut self) -> Self {
        self.options.forwards_signals = true;
        self
    }

    /// Promises that there will be one call. Without a session, a Linux backend
    /// then spares the work of keeping the shell's state.
    #[must_use]
    pub fn single_call(mut self) -> Self {
        self.options.is_single_call = true;
        self
    }

    /// Uses only the Landlock features up to this ABI, to try a `Config` as on
    /// an older kernel.
    #[must_use]
    pub fn max_landlock_abi(mut self, abi: u8) -> Self {
        self.options.max_landlock_abi = Some(abi);
        self
    }

    /// Checks the settings, and opens the backend that they name.
    pub fn open(self) -> Result<Handle> {
        let backend = self.config.backend.unwrap_or_default();
        self.open_on(Some(backend), |plan| backends::open(backend, plan))
    }

    /// Opens a backend of your own, with the same permissions, sessions and
    /// tools. The `Config` must name no backend.
    pub fn open_with(
        self,
        backend: impl FnOnce(Plan) -> Result<Box<dyn Sandbox>>,
    ) -> Result<Handle> {
        if self.config.backend.is_some() {
            let remedy = Remedy::Unset { key: Key::Backend };
            return Err(Error::refused(
                "the embedder has chosen the backend",
                remedy,
            ));
        }
        self.open_on(None, backend)
    }

    fn open_on(
        mut self,
        backend: Option<Backend>,
        start: impl FnOnce(Plan) -> Result<Box<dyn Sandbox>>,
    ) -> Result<Handle> {
        let provided = self.provided_mounts(backend)?;
        let provided_grants = self.take_provided_grants(&provided)?;
        // First, so that nothing is created or told about what is not permitted.
        self.permissions.apply(&mut self.config, backend)?;
        self.config.check_fit(backend)?;
        self.options.check_fit(backend)?;
        let mut checked = self.config.policy()?;
        checked.provided = provided;
        checked.paths.allow_read.extend(provided_grants.allow_read);
        checked
            .paths
            .allow_write
            .extend(provided_grants.allow_write);
        checked.secret_headers = self.secret_headers()?;
        checked.trust_roots = std::mem::take(&mut self.trust_roots);
        #[cfg(feature = "python")]
        if let Some(runtime) = &self.options.python {
            crate::python::guard(runtime, &mut checked);
        }
        let mut policy = checked.clone().resolve()?;
        let circumstances = Circumstances {
            backend,
            carries_on: self.config.session.is_some() || self.changes_dir.is_some(),
            is_users_own: self.permissions.project_home,
        };
        let first = Start::plan(&mut self.config, &policy, &circumstances)?;
        self.options.start_folder = first.folder.clone();
        #[cfg(all(any(feature = "bwrap", feature = "landlock"), target_os = "linux"))]
        self.note_project(&policy)?;
        policy.approver = self.approver()?;
        if policy.network == Network::Any {
            self.warn_of_open_network();
        }
        if self.needs_temporary_home() {
            let home = TemporaryFolder::new("sandbox-home-")?;
            self.options.home = Some(Arc::new(home));
        }

        let mut session = self.open_session()?;
        let recorder = Recorder::open(
            self.config.audit.as_deref(),
            self.listener.take(),
            &policy,
            self.options.warn.clone(),
        )?;
        let kept = self.start_kept_run(&policy)?;
        let changes_dir = match (&session, &kept) {
            (Some(state), _) => Some(state.session.changes_dir()),
            (None, Some(kept)) => Some(kept.changes_dir()),
            (None, None) => self.changes_dir,
        };
        let mut files = FirstFiles::new(std::mem::take(&mut self.config.files), self.lazy_files);
        let wording = self.options.wording;
        let home = self.options.home.clone();
        // A clone of this builder must not fill the same one.
        self.options.host_view = Arc::default();
        let host_view = self.options.host_view.clone();
        let host_commands = self.config.host_command.clone();
        let plan = Plan {
            policy,
            changes_dir,
            wording,
            keeps_state: session.is_some() || !self.options.is_single_call || first.takes_call(),
            config: self.config,
            options: self.options,
        };
        let mut sandbox = start(plan)?;
        if let Some(recorder) = recorder {
            sandbox = recorder.observe(sandbox);
        }
        self.permissions
            .confirm_mounts(&checked, sandbox.policy())?;
        let host_view = host_view.get().cloned();
        let goal = first.goal(sandbox.as_ref());

        if let Some(session) = &mut session {
            files.write_in_session(sandbox.as_mut(), session)?;
        } else if let Some(snapshot) = &self.snapshot {
            files.anchor(sandbox.as_ref());
            sandbox.restore(snapshot)?;
            files.write_missing(sandbox.as_mut())?;
        } else {
            files.write_all(sandbox.as_mut())?;
        }

        let mut handle = Handle {
            sandbox,
            session,
            permissions: Arc::new(self.permissions),
            wording,
            host_view,
            home,
            kept,
            host_commands,
            tools: Default::default(),
        };
        if let Some(goal) = goal {
            start::enter(&mut handle, goal)?;
        }
        Ok(handle)
    }

    /// Only the user's own sandboxes leave a trace in the state folder.
    #[cfg(all(any(feature = "bwrap", feature = "landlock"), target_os = "linux"))]
    fn note_project(&self, policy: &Policy) -> Result<()> {
        use sandbox_project::upkeep;

        let workspace = match &policy.workspace {
            Some(workspace) if self.permissions.project_home => workspace,
            _ => return Ok(()),
        };
        let is_virtual = self.config.backend.unwrap_or_default() == Backend::Virtual;
        let notices = if !is_virtual || !self.config.host_command.is_empty() {
            let start = self.options.start_folder.as_ref();
            upkeep::note(&workspace.path, start.unwrap_or(&workspace.path))?
        } else if workspace.access != Access::ReadOnly {
            upkeep::note_if_nested(&workspace.path)?
        } else {
            Vec::new()
        };
        for notice in &notices {
            match &self.tell_notice {
                Some(tell) => tell(notice),
                None => (self.options.warn)(&notice.to_string()),
            }
        }
        Ok(())
    }

    /// The embedder's come last, so that they win over a `Config`'s.
    fn secret_headers(&self) -> Result<Vec<SecretHeader>> {
        let mut headers = Vec::new();
        for template in &self.config.secret_header {
            headers.push(template.resolve()?);
        }
        headers.extend_from_slice(&self.secrets);
        for [host, name, value] in &self.unchecked_secrets {
            headers.push(SecretHeader::new(host, name, value)?);
        }
        Ok(headers)
    }

    fn approver(&self) -> Result<Option<Approver>> {
        let Some(approve) = self.approve.clone() else {
            return Ok(None);
        };
        if self.config.offline {
            return Ok(None);
        }
        let permitted = self.permissions.approvable_hosts()?;
        let decide = move |host: &str, port| approve(host, port);
        if self.approves_outright {
            return Ok(Some(Approver::outright(permitted, decide)));
        }
        Ok(Some(Approver::new(permitted, decide)))
    }

    fn start_kept_run(&self, policy: &Policy) -> Result<Option<Arc<KeptRun>>> {
        let Some(announce) = &self.announce_kept else {
            return Ok(None);
        };
        let mut mounts = policy.mounted_paths().into_iter();
        let has_overlay = mounts.any(|(_, access)| access == Access::Overlay);
        if !has_overlay || self.config.session.is_some() || self.changes_dir.is_some() {
            return Ok(None);
        }
        let started = KeptRun::start(announce.clone()).map_err(|error| {
            let reason = format!("there is no place to keep the overlay's changes: {error}");
            let remedy = Remedy::Set {
                key: Key::Session,
                value: None,
            };
            Error::refused(reason, remedy)
        })?;
        Ok(Some(Arc::new(started)))
    }

    fn needs_temporary_home(&self) -> bool {
        let config = &self.config;
        let uses_landlock =
            config.backend == Some(Backend::Landlock) || !config.host_command.is_empty();
        uses_landlock && !self.permissions.project_home
    }

    fn warn_of_open_network(&self) {
        let remedy = Remedy::Set {
            key: Key::AllowNetOut,
            value: None,
        };
        let remedy = (self.options.wording)(&remedy);
        (self.options.warn)(&format!(
            "the network is unrestricted; to name the hosts, {remedy}"
        ));
    }

    fn open_session(&self) -> Result<Option<SessionState>> {
        let Some(folder) = &self.config.session else {
            return Ok(None);
        };
        // Either would replace what the session holds.
        if self.snapshot.is_some() || self.changes_dir.is_some() {
            let reason = "a session cannot be combined with a snapshot or a folder of changes";
            return Err(Error::refused(reason, Remedy::Unset { key: Key::Session }));
        }
        let session = Session::open(&expand_home(folder))?;
        Ok(Some(SessionState::new(session, self.options.warn.clone())))
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Not the fields, which hold secret headers.
        f.debug_struct("Builder").finish_non_exhaustive()
    }
}
