//! Sets one sandbox up, on either tier.

use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;

use landlock::ABI;
use nix::sched::CloneFlags;
use sandbox_core::{Enforcement, Error, Gap, Network, Policy, Request, Result};
use sandbox_process::environment::Variables;
use sandbox_process::net::{Gateway, Member, Secrets, proxy_variables};
use sandbox_process::process::{Child, Executable, Start, Starting};
use sandbox_process::{
    Command, EffectWatch, Launched, Launcher, Layout, Options, Overlays, Prepared, Protection,
    Sharing, Warn,
};

use sandbox_project::VerifiedLock;
use sandbox_project::shared_files;

use crate::confine::{self, Confinement};
use crate::view::{Installed, KeptFolders, View};
use crate::{effects, fallback};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tier {
    /// Namespaces, Landlock and seccomp.
    Full,
    /// Landlock and seccomp alone.
    Fallback,
}

/// How far a command's sockets reach.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    Offline,
    /// To the proxy, which even with nothing granted names what was asked for.
    Proxy,
    Host,
}

pub(crate) struct Runner {
    policy: Policy,
    pub(crate) view: View,
    protection: Protection,
    overlays: Overlays,
    lock: Option<VerifiedLock>,
    tier: Tier,
    abi: ABI,
    reach: Reach,
    secrets: Option<Arc<Secrets>>,
    warn: Warn,
    /// For the fallback tier, where calls know each other's servers in no other way.
    own_servers: fallback::SharedServers,
}

impl Runner {
    pub(crate) fn new(
        policy: &Policy,
        options: &Options,
        folders: KeptFolders,
        reach: Reach,
        choose_tier: impl FnOnce() -> Result<(Tier, ABI)>,
    ) -> Result<Self> {
        let mut protection = Protection::new(policy, options)?;
        let installed = Installed::find(policy, &protection);
        // As late as can be, since the kernel's features are being tried meanwhile.
        let (tier, abi) = choose_tier()?;
        let overlays = Overlays::new(protection.guards(), options)?;
        if tier == Tier::Fallback {
            fallback::check_possible(policy, &overlays, abi)?;
        }
        let lock = VerifiedLock::for_policy(policy)?;
        let mut view = View::new(policy, &mut protection, installed, folders, tier)?;
        let secrets = view.set_up_secrets(policy, tier)?;
        Ok(Self {
            policy: policy.clone(),
            view,
            protection,
            overlays,
            lock,
            tier,
            abi,
            reach,
            secrets,
            warn: options.warn.clone(),
            own_servers: Default::default(),
        })
    }

    pub(crate) fn layers(&self) -> Vec<String> {
        let namespaces = match (self.tier, self.reach) {
            (Tier::Full, Reach::Host) => Some("user, mount, PID and IPC namespaces"),
            (Tier::Full, _) => Some("user, mount, PID, network and IPC namespaces"),
            (Tier::Fallback, Reach::Host) => None,
            (Tier::Fallback, _) => Some("supervised sockets"),
        };
        let landlock =
            (self.abi != ABI::Unsupported).then(|| format!("Landlock ABI {}", self.abi as u8));
        namespaces
            .map(String::from)
            .into_iter()
            .chain(landlock)
            .chain(["seccomp".into()])
            .collect()
    }

    pub(crate) fn gaps(&self) -> Result<Vec<Gap>> {
        Ok(match self.tier {
            Tier::Fallback => fallback::gaps(&self.layout()?, self.abi, self.reach),
            Tier::Full if self.abi < confine::OLDEST_ABI => {
                let reason = "this kernel has no usable Landlock, so only namespaces and seccomp confine commands";
                vec![Gap::new("landlock", reason, confine::LANDLOCK_FIX)]
            }
            Tier::Full => Vec::new(),
        })
    }

    /// What is granted, before the guards.
    fn grants(&self) -> Result<Layout> {
        let mut layout = self.view.layout.clone();
        if let Some(lock) = &self.lock {
            lock.replace_caches(&mut layout, &self.view.scratch)?;
        }
        Ok(layout)
    }

    /// What a command would see now.
    fn layout(&self) -> Result<Layout> {
        let mut layout = self.grants()?;
        self.protection.apply(&mut layout, &self.overlays)?;
        self.complete(&mut layout)?;
        Ok(layout)
    }

    fn complete(&self, layout: &mut Layout) -> Result<()> {
        match self.tier {
            Tier::Full => layout.make_room()?,
            Tier::Fallback => fallback::carve(layout)?,
        }
        layout.refuse_links()
    }

    fn plan<'a>(&'a self, layout: &'a Layout) -> confine::Plan<'a> {
        let Self {
            view,
            overlays,
            tier,
            abi,
            reach,
            ..
        } = self;
        confine::Plan {
            layout,
            view,
            overlays,
            tier: *tier,
            abi: *abi,
            reach: *reach,
            joined: CloneFlags::empty(),
            shares_terminal: false,
            finds_own_folder: false,
        }
    }

    fn start(&self, command: Command, layout: &Layout, proxy: Variables) -> Result<Child> {
        self.begin(command, layout, proxy)?.finish()
    }

    fn begin(&self, mut command: Command, layout: &Layout, proxy: Variables) -> Result<Starting> {
        let mut environment = self.view.environment(proxy);
        if effects::hooks::repeats_huskys_set_up(&self.view.start.top, &command.arguments) {
            environment.insert("HUSKY".into(), "0".into());
        }
        environment.append(&mut command.environment);
        let mut plan = self.plan(layout);
        plan.shares_terminal = command.shares_terminal;
        plan.finds_own_folder = command.finds_own_folder;
        if let Some(joined) = &command.joined {
            plan.joined = joined.kinds();
        }
        let confinement = Confinement::new(&plan, &mut command.descriptors)?;
        Starting::begin(Start {
            executable: Executable::new(command.arguments, &environment)?,
            descriptors: command.descriptors,
            shares_terminal: command.shares_terminal,
            joined: command.joined,
            confinement: Some((confinement.namespaces, &confinement)),
            is_launcher: false,
        })
    }

    fn proxy_variables(&self) -> Variables {
        if self.reach == Reach::Proxy {
            proxy_variables(&self.policy.network)
        } else {
            Variables::new()
        }
    }

    /// Whether commands have the host's network, and still need a proxy to add their headers.
    fn needs_proxy_on_open_network(&self) -> bool {
        self.reach == Reach::Host && self.secrets.as_deref().is_some_and(Secrets::need_proxy)
    }

    fn launch_full(
        &self,
        command: Command,
        layout: &Layout,
        guards: &mut Prepared,
    ) -> Result<(Child, Option<Gateway>)> {
        if self.needs_proxy_on_open_network() {
            let (mut gateway, _, variables) =
                Gateway::on_host(&self.policy.network, self.secrets.as_ref())?;
            let child = self.start(command, layout, variables)?;
            gateway.admit(&child);
            return Ok((child, Some(gateway)));
        }
        let is_in_machine = command.is_in_machine();
        let starting = self.begin(command, layout, self.proxy_variables())?;
        // The new process takes long over its mounts, and this one has time meanwhile.
        let early = starting.init().map(Member::NewInit);
        let early = early.map(|init| self.gateway_of(init));
        guards.work_ahead();
        let child = starting.finish()?;
        let gateway = match early {
            Some(gateway) => gateway?,
            None if is_in_machine => None,
            None => self.gateway(&child)?,
        };
        Ok((child, gateway))
    }

    fn gateway_of(&self, member: Member) -> Result<Option<Gateway>> {
        if self.reach != Reach::Proxy {
            return Ok(None);
        }
        let mut gateway = Gateway::inside(member, &self.policy.network, self.secrets.as_ref())?;
        gateway.publish_ports(self.warn.clone());
        Ok(Some(gateway))
    }

    fn launch_fallback(
        &self,
        command: Command,
        layout: Layout,
    ) -> Result<(Child, Option<Gateway>)> {
        // What needs protecting may have appeared since the sandbox was built.
        Enforcement::new(
            "landlock",
            Vec::new(),
            fallback::gaps(&layout, self.abi, self.reach),
            &self.policy,
        )?;
        let proxy = (self.reach == Reach::Proxy || self.needs_proxy_on_open_network())
            .then(|| Gateway::on_host(&self.policy.network, self.secrets.as_ref()))
            .transpose()?;
        let (mut gateway, proxy_port, variables) = match proxy {
            Some((gateway, _, variables)) if self.reach == Reach::Host => {
                (Some(gateway), None, variables)
            }
            Some((gateway, port, mut variables)) => {
                // There is no UDP here, and the supervisor answers glibc's lookups over TCP.
                variables.insert("RES_OPTIONS".into(), "use-vc".into());
                (Some(gateway), Some(port), variables)
            }
            None => (None, None, Variables::new()),
        };
        let child = self.start(command, &layout, variables)?;
        let detours = gateway.as_mut().and_then(|gateway| gateway.admit(&child));
        if self.policy.network != Network::Any {
            let denials = gateway.as_ref().map(Gateway::denials).unwrap_or_default();
            fallback::supervise(
                &child,
                fallback::Rules::new(
                    self.policy.network.clone(),
                    proxy_port,
                    detours,
                    layout,
                    denials,
                    &self.own_servers,
                ),
            )?;
        }
        Ok((child, gateway))
    }
}

impl Launcher for Runner {
    fn watch_effects(&self, request: &Request) -> Option<EffectWatch<'_>> {
        let project = self
            .policy
            .workspace
            .as_ref()
            .map(|workspace| workspace.path.as_path());
        let before = effects::Before::note(&self.view, project, request);
        Some(Box::new(|exit, denials| {
            self.view.keep_saves(&self.policy, &self.warn);
            before.report(exit, denials);
        }))
    }

    fn launch(&self, command: Command) -> Result<Launched> {
        shared_files::make_own(&self.policy, &self.warn)?;
        let mut layout = self.grants()?;
        let mut guards = self.protection.prepare(&mut layout, &self.overlays)?;
        if self.tier == Tier::Fallback {
            self.complete(&mut layout)?;
            let (child, gateway) = self.launch_fallback(command, layout)?;
            let watch = guards.without_mounts();
            return Ok(Launched {
                child,
                gateway,
                watch,
            });
        }
        let restrictions = layout.take_restrictions();
        self.complete(&mut layout)?;
        let (child, gateway) = self.launch_full(command, &layout, &mut guards)?;
        let watch = guards.mount_in(&child, &restrictions)?;
        Ok(Launched {
            child,
            gateway,
            watch,
        })
    }

    fn sharing(&self) -> Sharing {
        // Without Landlock, a job could look into a new call before its guards are mounted.
        if self.tier == Tier::Fallback || self.abi < confine::OLDEST_ABI {
            return Sharing::Nothing;
        }
        match self.reach {
            Reach::Host => Sharing::Processes,
            Reach::Offline | Reach::Proxy => Sharing::ProcessesAndNetwork,
        }
    }

    fn gateway(&self, member: &Child) -> Result<Option<Gateway>> {
        self.gateway_of(Member::Command(member.pid()))
    }

    fn protection(&self) -> &Protection {
        &self.protection
    }

    fn start_folder(&self) -> &Path {
        &self.view.start.folder
    }

    fn overlays(&self) -> &Overlays {
        &self.overlays
    }

    fn shell(&self) -> &Path {
        ["/bin/bash", "/usr/bin/bash"]
            .map(Path::new)
            .into_iter()
            .find(|path| path.exists())
            .unwrap_or("bash".as_ref())
    }

    fn view(&self) -> Result<(Layout, Variables)> {
        Ok((
            self.layout()?,
            self.view.environment(self.proxy_variables()),
        ))
    }

    fn guards_streams(&self) -> bool {
        self.abi >= confine::OLDEST_ABI
    }

    fn file_rules(&self) -> Result<Option<OwnedFd>> {
        if self.tier == Tier::Full {
            return Ok(None);
        }
        let layout = self.layout()?;
        let missing = || Error::Internal("the fallback tier has no ruleset".into());
        confine::ruleset(&self.plan(&layout), &Default::default())?
            .ok_or_else(missing)
            .map(Some)
    }
}
