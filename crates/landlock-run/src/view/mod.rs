//! What commands see: their files and their variables.

mod copies;
mod java_roots;
pub(crate) mod languages;
pub(crate) mod programs;
mod saves;
mod secrets;
pub(crate) mod settings;
mod start;
mod toolchains;

use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use sandbox_core::{Network, Policy, Result};
use sandbox_process::environment::{self, MARKER, Variables, variable};
use sandbox_process::{Context, Layout, Node, Places, Protection, Reason, Scratch, home, jvm};

use self::languages::Setup;
use self::start::Start;
use self::toolchains::Bounds;
use crate::launcher::Tier;
use sandbox_project::homes::Home;

const SYSTEM: &[&str] = &[
    "/usr",
    "/etc",
    "/opt",
    "/sys",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/gnu/store",
    "/home/linuxbrew/.linuxbrew",
    "/nix/store",
    "/run/current-system",
    "/snap",
    // Often links into `/run`.
    "/etc/hosts",
    "/etc/resolv.conf",
    // Trust roots, which some distributions keep elsewhere and link to.
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
    "/etc/ssl/certs/ca-certificates.crt",
    "/var/lib/ca-certificates",
];

/// They lead to places that commands cannot write. Without them, tools use the private home.
const HOST_LOCATIONS: &[&str] = &[
    "BUN_INSTALL",
    "BUN_INSTALL_CACHE_DIR",
    "CARGO_HOME",
    "CARGO_INSTALL_ROOT",
    "CARGO_TARGET_DIR",
    "COMPOSER_HOME",
    "COREPACK_HOME",
    "GOBIN",
    "GOCACHE",
    "GOENV",
    "GOMODCACHE",
    "GOPATH",
    "GRADLE_USER_HOME",
    "MAVEN_USER_HOME",
    "NPM_CONFIG_CACHE",
    "NPM_CONFIG_STORE_DIR",
    "NPM_CONFIG_USERCONFIG",
    "OLDPWD",
    "PIPENV_CACHE_DIR",
    "PIPX_BIN_DIR",
    "PIPX_HOME",
    "PIPX_MAN_DIR",
    "PIP_CACHE_DIR",
    "PIP_CONFIG_FILE",
    "POETRY_CACHE_DIR",
    "PYTHONUSERBASE",
    "TEMP",
    "TMP",
    "UV_CACHE_DIR",
    "UV_CONFIG_FILE",
    "UV_TOOL_BIN_DIR",
    "UV_TOOL_DIR",
    "WORKON_HOME",
    "XDG_BIN_HOME",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
    "XDG_STATE_HOME",
    "YARN_CACHE_FOLDER",
    "YARN_GLOBAL_FOLDER",
];

/// The private folders that the embedder has chosen.
#[derive(Clone, Default)]
pub(crate) struct KeptFolders {
    pub(crate) home: Option<PathBuf>,
    pub(crate) tmp: Option<PathBuf>,
    pub(crate) start: Option<PathBuf>,
}

pub(crate) struct View {
    /// The grants, before any protection.
    pub(crate) layout: Layout,
    pub(crate) start: Start,
    _lasting_home: Option<Home>,
    pub(crate) scratch: Scratch,
    pub(crate) private_home: PathBuf,
    /// Python's virtual environment for the project, if it is shown read-only.
    pub(crate) outside_environment: Option<PathBuf>,
    /// The names in the private home at which links show granted paths.
    linked: Vec<PathBuf>,
    variables: Variables,
    /// The variables that the policy names, which win over all others.
    explicit: Variables,
}

/// The system and the user's toolchains, which both tiers show alike.
pub(crate) struct Installed {
    layout: Layout,
    bounds: Bounds,
    variables: Variables,
}

impl Installed {
    pub(crate) fn find(policy: &Policy, protection: &Protection) -> Self {
        let mut layout = system();
        let bounds = Bounds::new(policy, protection);
        let variables = toolchains::expose(&mut layout, &bounds);
        Self {
            layout,
            bounds,
            variables,
        }
    }
}

impl View {
    pub(crate) fn new(
        policy: &Policy,
        protection: &mut Protection,
        installed: Installed,
        folders: KeptFolders,
        tier: Tier,
    ) -> Result<Self> {
        let scratch = Scratch::new()?;
        let Installed {
            mut layout,
            bounds,
            variables: toolchain_variables,
        } = installed;

        let host_tmp = match folders.tmp {
            Some(folder) => folder,
            None => scratch.folder("tmp")?,
        };
        let tmp = if tier == Tier::Full {
            Path::new("/tmp")
        } else {
            &host_tmp
        };
        layout.set(tmp, Node::writable(&host_tmp), Reason::Private);
        if tier == Tier::Full {
            layout.set("/var/tmp", Node::writable(&host_tmp), Reason::Private);
        }
        let start = Start::new(policy, folders.start, &mut layout, &scratch)?;
        let mut lasting_home = None;
        if folders.home.is_none() {
            lasting_home = start.lasting_home(policy);
        }
        let private_home = match (folders.home, &lasting_home) {
            (Some(folder), _) => folder,
            (None, Some(home)) => home.path().to_owned(),
            (None, None) => scratch.folder("home")?,
        };
        layout.set(
            &private_home,
            Node::writable(&private_home),
            Reason::Private,
        );
        layout.mount_all(&policy.mounts);
        let places = Places {
            workspace: &start.top,
            home: &private_home,
        };
        let mut linked = Vec::new();
        for mount in protection.grant_named_paths(&places)? {
            match mount.guest.strip_prefix(&private_home) {
                Ok(name) if tier == Tier::Fallback => {
                    link_in_home(&private_home, name, &mount.host)?;
                    linked.push(name.to_owned());
                }
                Ok(name) => {
                    copies::remove_links_to(&private_home, name, &mount.host);
                    layout.grant(&mount);
                }
                Err(_) => layout.grant(&mount),
            }
        }
        hide_home(&mut layout, tier);
        start.close(&mut layout, tier);
        if tier == Tier::Fallback {
            settings::show_settings_above(&start.top, &mut layout);
        }

        let (mut variables, mut explicit) = host_variables(policy);
        variables.extend(toolchain_variables);
        variables.extend([
            variable("HOME", &private_home),
            variable("TMPDIR", start.tmp(tmp)),
            variable("PWD", &start.folder),
        ]);
        variables.extend([variable(MARKER, "landlock")]);
        let mut copies = settings::copies(protection, linked.clone())?;
        let setup = Setup {
            policy,
            tier,
            layout: &mut layout,
            variables: &mut variables,
            copies: &mut copies,
            bounds: &bounds,
            scratch: &scratch,
            private_home: &private_home,
        };
        let outside_environment = setup.complete()?;
        if tier == Tier::Full {
            bounds.add_passed(&mut layout);
        }
        let mut all = variables.clone();
        all.extend(explicit.clone());
        explicit.extend(protection.set_up_git(&mut layout, &all, &scratch, tier == Tier::Full)?);
        copies.write(&private_home, protection)?;
        Ok(Self {
            layout,
            start,
            _lasting_home: lasting_home,
            scratch,
            private_home,
            outside_environment,
            linked,
            variables,
            explicit,
        })
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&[u8]> {
        let value = self
            .explicit
            .get(name.as_bytes())
            .or(self.variables.get(name.as_bytes()));
        value.map(Vec::as_slice)
    }

    /// Whether `path` is the private home's own, and no grant shows something else there.
    pub(crate) fn is_private(&self, path: &Path) -> bool {
        let Ok(name) = path.strip_prefix(&self.private_home) else {
            return false;
        };
        let is_linked = self.linked.iter().any(|link| name.starts_with(link));
        !is_linked && self.layout.host_path(path).as_deref() == Some(path)
    }

    pub(crate) fn environment(&self, proxy: Variables) -> Variables {
        let mut variables = self.variables.clone();
        jvm::share_if_announced(&mut variables, &proxy);
        jvm::extend(&mut variables, proxy);
        jvm::extend(&mut variables, self.explicit.clone());
        variables
    }
}

fn system() -> Layout {
    let mut layout = Layout::default();
    for path in SYSTEM {
        layout.expose(path.as_ref(), Reason::System, |_| true);
    }
    layout.set("/proc", Node::Proc, Reason::System);
    layout.set("/dev", Node::Devices, Reason::System);
    layout
}

/// Without mounts, a link shows a granted path in the private home. Commands can write there, so
/// no link of theirs is followed out of it.
fn link_in_home(private_home: &Path, name: &Path, host: &Path) -> Result<()> {
    let link = || {
        let folder = Dir::open_ambient_dir(private_home, ambient_authority())?;
        // An earlier run may have linked it, or a folder above it.
        if private_home
            .join(name)
            .canonicalize()
            .is_ok_and(|target| target == host)
        {
            return Ok(());
        }
        folder.create_dir_all(name.parent().unwrap_or("".as_ref()))?;
        match folder.symlink_metadata(name) {
            Err(_) => {}
            // An empty file is the mount point of an earlier grant.
            Ok(found) if found.is_file() && (found.len() == 0 || settings::is_copy(name)) => {
                folder.remove_file(name)?;
            }
            // It may be a command's own work.
            Ok(_) => {
                let names = (1..).map(|number| name.with_added_extension(format!("own-{number}")));
                let mut free = names.filter(|aside| folder.symlink_metadata(aside).is_err());
                folder.rename(name, &folder, free.next().unwrap_or_default())?;
            }
        }
        folder.symlink_contents(host, name)
    };
    link().context(format!(
        "cannot link {} to {}",
        private_home.join(name).display(),
        host.display()
    ))
}

/// Hides the user's home, unless it is a system folder or is mounted in so many words.
fn hide_home(layout: &mut Layout, tier: Tier) {
    let Some(home) = home::folder() else { return };
    let keeps_it = match layout.covering(&home) {
        Some((base, entry)) => {
            base == home
                || matches!(entry.reason, Reason::Mount | Reason::Grant)
                || home.starts_with("/usr")
        }
        None => tier == Tier::Fallback,
    };
    if !keeps_it {
        layout.set(home, Node::Empty, Reason::Home);
    }
}

fn host_variables(policy: &Policy) -> (Variables, Variables) {
    let (passed, explicit) = environment::from_policy(&policy.env);
    let mut variables = environment::defaults();
    // No link can lead from the private home's cache into the workspace, and uv warns each time it finds that out.
    variables.extend([variable("UV_LINK_MODE", "copy")]);
    // Npm cannot update itself from here, and its check would be a blocked host in a plain `npm test`.
    variables.extend([variable("npm_config_update_notifier", "false")]);
    variables.extend(
        environment::ordinary_host_variables()
            .into_iter()
            .chain(passed),
    );
    variables.retain(|name, _| !policy.env.withholds(name));
    let workspace = policy
        .workspace
        .as_ref()
        .map(|workspace| workspace.path.to_string_lossy().into_owned());
    variables.retain(|name, value| {
        let name = String::from_utf8_lossy(name).to_ascii_uppercase();
        let is_in_workspace = workspace
            .as_ref()
            .is_some_and(|path| Path::new(&*String::from_utf8_lossy(value)).starts_with(path));
        let is_unreachable_proxy = policy.network != Network::Any && name.ends_with("_PROXY");
        !is_unreachable_proxy && (is_in_workspace || !HOST_LOCATIONS.contains(&name.as_str()))
    });
    (variables, explicit)
}
