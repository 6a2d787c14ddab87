//! The [`Sandbox`](sandbox_core::Sandbox) on top of a profile.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sandbox_core::{Access, Enforcement, Error, Network, Policy, Result};
use sandbox_process::environment::{self, Variables};
use sandbox_process::net::{Gateway, Guest, Member, Secrets, proxy_variables};
use sandbox_process::process::Child;
use sandbox_process::{
    Command, Engine, Launched, Launcher, Layout, Node, Options, Overlays, Places, Protection,
    Scratch, Sharing, Warn, common_gaps, jvm, kernel,
};

use sandbox_project::VerifiedLock;
use sandbox_project::shared_files;

use crate::profile::{OwnNamespaces, options};
use crate::{Builder, Preset, Profile, TmpBacking, availability};

/// A sandbox that runs each call through bubblewrap.
///
/// The preset decides what commands see of the host. The [`Policy`] decides the rest, the network included. The home,
/// the cache and `/tmp` are private folders that last as long as this value.
pub struct Bwrap {
    engine: Engine<Runner>,
}

sandbox_process::sandbox_over_engine!(Bwrap);

impl Bwrap {
    /// A sandbox with the public-bot preset. Without a workspace, `/workspace` is a private scratch folder.
    pub fn new(policy: Policy) -> Result<Self> {
        Self::builder(policy).build()
    }

    /// A way to change the settings that a [`Policy`] does not cover.
    ///
    /// ```ignore
    /// use bwrap::{Bwrap, Preset};
    /// use sandbox_core::{Policy, Sandbox};
    ///
    /// let mut sandbox = Bwrap::builder(Policy::new()).preset(Preset::TrustedMaintenance).build()?;
    /// assert!(sandbox.exec("test -d /var && ! test -w /var")?.exit.success());
    /// # Ok::<(), sandbox_core::Error>(())
    /// ```
    pub fn builder(policy: Policy) -> BwrapBuilder {
        BwrapBuilder {
            policy,
            preset: Preset::default(),
            options: Options::default(),
        }
    }
}

/// The settings of a [`Bwrap`] sandbox.
#[derive(Clone)]
pub struct BwrapBuilder {
    policy: Policy,
    preset: Preset,
    options: Options,
}

sandbox_process::option_setters!(BwrapBuilder);

impl BwrapBuilder {
    /// Sets what commands see of the host.
    #[must_use]
    pub fn preset(self, preset: Preset) -> Self {
        Self { preset, ..self }
    }

    /// Checks the policy, and the workspace against its [lock](crate::lock), and
    /// finds bubblewrap. If the machine keeps it from running, the first call says why.
    pub fn build(self) -> Result<Bwrap> {
        let mut policy = self.policy.resolve()?;
        // A public bot answers strangers. Only in an overlay does it work for the user.
        if self.preset == Preset::PublicBot && !policy.has_overlay() {
            policy = policy.hide_git_identity();
        }
        let network = if policy.network == Network::Any {
            ""
        } else {
            "network, "
        };
        let namespaces = format!("user, mount, PID, {network}IPC and UTS namespaces");
        let layers = vec![
            format!("bubblewrap, preset {}", self.preset),
            namespaces,
            "seccomp".into(),
        ];
        let enforcement = Enforcement::new("bwrap", layers, common_gaps(&policy), &policy)?;

        let mut protection = Protection::new(&policy, &self.options)?;
        VerifiedLock::for_policy(&policy)?;
        let scratch = Scratch::new()?;
        let mut profile = profile(self.preset, &policy, &scratch)?;
        profile.withhold(&policy.env);
        profile.bubblewrap()?;
        kernel::require(kernel::PROCESSES)?;
        if !profile.has_bash() {
            return Err(Error::Unavailable {
                reason: "the sandbox can see no bash".into(),
                fix: "install it".into(),
            });
        }
        let mut layout = profile.0.layout.clone();
        layout.mount_all(&policy.mounts);
        let places = Places {
            workspace: &profile.0.workspace,
            home: &profile.0.home,
        };
        for mount in protection.grant_named_paths(&places)? {
            layout.grant(&mount);
            if let Some(workspace) = &policy.workspace {
                layout.link_beside(&mount, &workspace.path, places.workspace);
            }
        }
        let mut variables = variables(&policy, &profile);
        let mut all = profile.0.variables.clone();
        all.extend(variables.clone());
        variables.extend(protection.set_up_git(&mut layout, &all, &scratch, true)?);
        let mut secrets = None;
        if Secrets::are_needed(&policy) {
            let guest = Guest {
                variables: all,
                workspace: Some(profile.0.workspace.clone()),
                users_root_files: Vec::new(),
                has_mounts: true,
            };
            let ready = Secrets::set_up(&policy, &guest, &mut layout)?;
            jvm::extend(&mut variables, ready.variables());
            secrets = Some(ready);
        }
        let overlays = Overlays::new(protection.guards(), &self.options)?;
        let network = policy.network.clone();
        let start_folder = start_folder(&policy, &profile, &self.options);
        let runner = Runner {
            start_folder,
            profile,
            layout,
            variables,
            protection,
            overlays,
            network,
            secrets,
            scratch,
            warn: self.options.warn.clone(),
        };
        Ok(Bwrap {
            engine: Engine::new(runner, policy, enforcement, self.options),
        })
    }
}

fn profile(preset: Preset, policy: &Policy, scratch: &Scratch) -> Result<Profile> {
    let (workspace, writable) = match &policy.workspace {
        Some(workspace) => (workspace.path.clone(), workspace.access != Access::ReadOnly),
        None => (scratch.folder("workspace")?, true),
    };
    let (home, cache, tmp) = (
        scratch.folder("home")?,
        scratch.folder("cache")?,
        Some(TmpBacking::BindHost(scratch.folder("tmp")?)),
    );
    let builder = match preset {
        Preset::PublicBot => Builder::public_bot(workspace, home, cache, tmp),
        Preset::TrustedMaintenance => Builder::trusted_maintenance(workspace, home, cache, tmp),
    };
    Ok(builder
        .with_writable_workspace(writable)
        .with_network(policy.network == Network::Any)
        .build()?)
}

/// Where commands see the folder that they start in.
fn start_folder(policy: &Policy, profile: &Profile, options: &Options) -> PathBuf {
    let mut folder = profile.0.workspace.clone();
    if let (Some(workspace), Some(wanted)) = (&policy.workspace, &options.start_folder)
        && let Ok(below) = wanted.strip_prefix(&workspace.path)
    {
        folder.extend(below);
    }
    folder
}

/// Whether some connections may go out, and not all.
fn needs_proxy(policy: &Policy) -> bool {
    match policy.network {
        Network::Any => false,
        Network::Deny => policy.approver.is_some(),
        _ => true,
    }
}

/// What goes on top of the profile's own variables.
fn variables(policy: &Policy, profile: &Profile) -> Variables {
    let (mut variables, explicit) = environment::from_policy(&policy.env);
    variables.retain(|name, _| !profile.0.variables.contains_key(name));
    if needs_proxy(policy) {
        jvm::extend(&mut variables, proxy_variables(&policy.network));
    }
    jvm::extend(&mut variables, explicit);
    variables
}

struct Runner {
    start_folder: PathBuf,
    profile: Profile,
    /// The profile's, with the policy's mounts.
    layout: Layout,
    variables: Variables,
    protection: Protection,
    overlays: Overlays,
    network: Network,
    secrets: Option<Arc<Secrets>>,
    scratch: Scratch,
    warn: Warn,
}

impl Launcher for Runner {
    fn launch(&self, mut command: Command) -> Result<Launched> {
        shared_files::make_own(self.protection.guards().policy(), &self.warn)?;
        let mut layout = self.layout.clone();
        let mut guards = self.protection.prepare(&mut layout, &self.overlays)?;
        let restrictions = layout.take_restrictions();
        layout.make_room()?;
        layout.refuse_links()?;
        let parts = &self.profile.0;
        let is_in_machine = command.is_in_machine();
        let own = if is_in_machine {
            OwnNamespaces::IN_MACHINE
        } else {
            OwnNamespaces::alone(parts.network)
        };
        // Most masks are among the restrictions, which need no file on the host.
        let mut mask = PathBuf::new();
        let is_mask = |node: &Node| matches!(node, Node::Mask | Node::Redacted(_));
        if layout.entries().any(|(_, entry)| is_mask(&entry.node)) {
            mask = self.scratch.empty_file()?;
        }
        let options = options(&layout, &parts.generated, own, &mask);
        command.environment.extend(self.variables.clone());
        // On the host's network, only secret headers need a proxy.
        let mut host_gateway = None;
        if parts.network && self.secrets.as_deref().is_some_and(Secrets::need_proxy) {
            let (gateway, _, variables) = Gateway::on_host(&self.network, self.secrets.as_ref())?;
            jvm::extend(&mut command.environment, variables);
            host_gateway = Some(gateway);
        }
        // An earlier call may have closed the workspace, where bubblewrap would refuse to start.
        let workdir = if command.finds_own_folder {
            Path::new("/")
        } else {
            &parts.workspace
        };
        // Bubblewrap would enter it too early: relative paths would lead beneath the guards' mounts.
        if !command.finds_own_folder && self.start_folder != parts.workspace {
            let script = r#"cd -P -- "$1" && unset OLDPWD && shift && exec -- "$@""#;
            let mut words = vec![parts.shell.as_os_str()];
            words.extend(["--norc", "-p", "-c", script, "sandbox"].map(std::ffi::OsStr::new));
            words.push(self.start_folder.as_os_str());
            let words = words.into_iter().map(|it| it.as_encoded_bytes().to_vec());
            command.arguments.splice(..0, words);
        }
        let starting = self.profile.begin_with(&options, command, workdir)?;
        guards.work_ahead();
        let child = starting.finish().map_err(crate::Error::from)?;
        let bubblewrap = self.profile.bubblewrap()?;
        let watch = guards
            .mount_in(&child, &restrictions)
            .map_err(|error| availability::explain(error, bubblewrap))?;
        let gateway = if let Some(mut gateway) = host_gateway {
            gateway.admit(&child);
            Some(gateway)
        } else if is_in_machine {
            None
        } else {
            self.gateway(&child)?
        };
        Ok(Launched {
            child,
            gateway,
            watch,
        })
    }

    fn sharing(&self) -> Sharing {
        if self.profile.0.network {
            Sharing::Processes
        } else {
            Sharing::ProcessesAndNetwork
        }
    }

    fn gateway(&self, member: &Child) -> Result<Option<Gateway>> {
        if self.network == Network::Any {
            return Ok(None);
        }
        let member = Member::Command(member.pid());
        let gateway = Gateway::inside(member, &self.network, self.secrets.as_ref());
        let guards = self.protection.guards();
        if let Ok(gateway) = &gateway
            && !sandbox_process::sockets::are_named_for(guards.policy())
        {
            gateway.hide_host_servers();
        }
        if needs_proxy(guards.policy()) {
            return gateway.map(Some);
        }
        // It would only name what was asked for, and bubblewrap may have rights that this program lacks.
        Ok(gateway.ok())
    }

    fn start_folder(&self) -> &Path {
        &self.start_folder
    }

    fn overlays(&self) -> &Overlays {
        &self.overlays
    }

    fn protection(&self) -> &Protection {
        &self.protection
    }

    fn shell(&self) -> &Path {
        &self.profile.0.shell
    }

    fn view(&self) -> Result<(Layout, Variables)> {
        let variables = self
            .profile
            .0
            .variables
            .clone()
            .into_iter()
            .chain(self.variables.clone())
            .collect();
        let mut layout = self.layout.clone();
        self.protection.apply(&mut layout, &self.overlays)?;
        Ok((layout, variables))
    }
}
