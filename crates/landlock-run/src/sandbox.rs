//! The backend, and its builder.

use std::io;
use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;

use landlock::ABI;
use sandbox_core::{Enforcement, Error, Exit, Io, JobTable, Network, Policy, Request, Result};
use sandbox_process::{Engine, Options, Tether, common_gaps, kernel};

use crate::launcher::{Reach, Runner, Tier};
use crate::view::KeptFolders;
use crate::view::programs::Programs;
use crate::{Support, fallback};

/// A sandbox made of namespaces, a Landlock ruleset and a seccomp filter.
///
/// Where user namespaces are blocked it falls back on Landlock and seccomp alone, and names what that loses as
/// [`Gap`](sandbox_core::Gap)s. If the workspace has a [lock](crate::lock), its dependencies are verified first.
pub struct Landlock {
    engine: Engine<Runner>,
}

sandbox_process::sandbox_over_engine!(Landlock);

impl Landlock {
    /// A sandbox with the default settings. Without a workspace, commands start in a private scratch folder.
    pub fn new(policy: Policy) -> Result<Self> {
        Self::builder(policy).build()
    }

    /// A way to change the settings that a [`Policy`] does not cover.
    pub fn builder(policy: Policy) -> Builder {
        Builder {
            policy,
            options: Options::default(),
            offline: false,
            namespaces: true,
            max_abi: None,
            folders: KeptFolders::default(),
        }
    }

    /// A second handle on this sandbox, for calls that run at the same time. It has the same
    /// files and jobs, and a shell state of its own. The jobs end with the last handle.
    #[doc(hidden)]
    pub fn sibling(&self) -> Self {
        Self {
            engine: self.engine.sibling(),
        }
    }

    /// Gives this handle's calls these variables, on top of the sandbox's own.
    #[doc(hidden)]
    pub fn set_variables(&mut self, variables: Vec<(Vec<u8>, Vec<u8>)>) {
        self.engine.variables = variables.into_iter().collect();
    }

    /// Connects to a server that a job has started on the sandbox's own loopback.
    #[doc(hidden)]
    pub fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        self.engine.connect(address)
    }

    /// Runs a call as a command of another shell.
    #[doc(hidden)]
    pub fn run_tethered(&mut self, request: Request, io: Io<'_>, tether: Tether) -> Result<Exit> {
        self.engine.run_tethered(request, io, Some(tether))
    }

    /// The programs that its commands find.
    #[doc(hidden)]
    pub fn programs(&self) -> Programs<'_> {
        Programs(&self.engine.launcher().view)
    }
}

/// The settings of a [`Landlock`] sandbox.
#[derive(Clone)]
pub struct Builder {
    policy: Policy,
    options: Options,
    offline: bool,
    namespaces: bool,
    max_abi: Option<u8>,
    folders: KeptFolders,
}

sandbox_process::option_setters!(Builder);

impl Builder {
    /// Runs with no proxy, and publishes no ports on the host. The policy must grant no network. Off by default.
    #[must_use]
    pub fn offline(mut self, offline: bool) -> Self {
        self.offline = offline;
        self
    }

    /// Makes this existing, canonical host folder the private home. By default every sandbox on one workspace has the same one.
    #[must_use]
    pub fn keep_home_in(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folders.home = Some(folder.into());
        self
    }

    /// Makes this existing, canonical host folder its `/tmp`. By default that goes with the sandbox.
    #[must_use]
    pub fn keep_tmp_in(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folders.tmp = Some(folder.into());
        self
    }

    /// Makes all calls that overlap share their processes, loopback and limits, and lists the jobs in `jobs`.
    #[doc(hidden)]
    #[must_use]
    pub fn one_machine(mut self, jobs: JobTable) -> Self {
        self.options.one_machine = Some(jobs);
        self
    }

    /// Behaves as on a machine that blocks user namespaces, to test a policy for one.
    #[must_use]
    pub fn without_namespaces(mut self) -> Self {
        self.namespaces = false;
        self
    }

    /// Uses only the Landlock features up to this ABI, to test a policy for an older kernel.
    #[must_use]
    pub fn max_landlock_abi(mut self, abi: u8) -> Self {
        self.max_abi = Some(abi);
        self
    }

    /// Checks the policy against this machine, and the workspace against its lock.
    pub fn build(self) -> Result<Landlock> {
        let policy = self.policy.use_git_settings().resolve()?;
        let reach = match (&policy.network, self.offline) {
            (Network::Deny, true) => Reach::Offline,
            (_, true) => {
                return Err(Error::InvalidPolicy(
                    "an offline sandbox cannot be granted any network".into(),
                ));
            }
            (Network::Any, false) => Reach::Host,
            (_, false) => Reach::Proxy,
        };
        Support::detect_in_background();
        let choose_tier = || {
            let support = Support::detect();
            let abi = ABI::from(i32::from(
                support.landlock_abi().min(self.max_abi.unwrap_or(u8::MAX)),
            ));
            let tier = if self.namespaces && support.has_namespaces() {
                Tier::Full
            } else {
                Tier::Fallback
            };

            if tier == Tier::Full {
                kernel::require(kernel::MOUNTS)?;
            }
            kernel::require(kernel::PROCESSES)?;
            if tier == Tier::Fallback && reach != Reach::Host {
                fallback::check_supervision()?;
            }
            Ok((tier, abi))
        };

        let mut folders = self.folders;
        folders.start = self.options.start_folder.clone();
        let runner = Runner::new(&policy, &self.options, folders, reach, choose_tier)?;
        let gaps = [common_gaps(&policy), runner.gaps()?].concat();
        let enforcement = Enforcement::new("landlock", runner.layers(), gaps, &policy)
            .map_err(|error| fallback::with_usual_gaps(error, &policy))?;
        Ok(Landlock {
            engine: Engine::new(runner, policy, enforcement, self.options),
        })
    }
}
