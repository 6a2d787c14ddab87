//! Finds the user's toolchains, and shows them read-only where the host has them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use sandbox_core::{Access, Guard, Policy};
use sandbox_process::environment::{Variables, host_path, path_variable, variable};
use sandbox_process::{Layout, Node, Protection, Reason, Way, follow_links, home};

/// Version managers: the variable that names each one's folder, and its default within home. The variable is set in
/// the sandbox, whose home is another one.
const MANAGERS: &[(&str, &str)] = &[
    ("ASDF_DATA_DIR", ".asdf"),
    ("FNM_DIR", ".local/share/fnm"),
    ("GOROOT", ""),
    ("JAVA_HOME", ""),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("NVM_DIR", ".nvm"),
    ("PYENV_ROOT", ".pyenv"),
    ("RBENV_ROOT", ".rbenv"),
    ("RUSTUP_HOME", ".rustup"),
    ("SDKMAN_DIR", ".sdkman"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
    ("VOLTA_HOME", ".volta"),
];

/// More that tools in home need, relative to it.
const SUPPORT: &[&str] = &[
    ".gradle/jdks",
    ".jdks",
    ".local/pipx/venvs",
    ".local/share/pypoetry",
    "sdk",
];

/// Tools that the user has installed. These variables are not set, since uvx and pipx must write there.
const INSTALLED_TOOLS: &[(&str, &str, &str)] = &[
    ("PIPX_HOME", ".local/share/pipx", "venvs"),
    ("UV_TOOL_DIR", ".local/share/uv/tools", ""),
];

/// They name the certificates that TLS clients trust.
const CERTIFICATES: &[&str] = &[
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];

/// What the programs in a `bin` folder load from beside it.
const BESIDE_BIN: &[&str] = &["include", "lib", "lib64", "libexec", "pyvenv.cfg", "share"];

/// Where a toolchain cannot be.
pub(super) struct Bounds {
    /// Nothing within these is followed: a command could have put a link to anywhere there.
    untrusted: Vec<PathBuf>,
    /// These hold too much to be a toolchain, and so do the folders above them.
    too_wide: Vec<PathBuf>,
    /// The folders that the way to a toolchain enters, only to leave them by `..`.
    passed: RefCell<BTreeSet<PathBuf>>,
}

impl Bounds {
    pub(super) fn new(policy: &Policy, protection: &Protection) -> Self {
        let mut untrusted = Vec::new();
        for (place, guard) in protection.guards().hidden() {
            if guard == Guard::Credentials && place.exists() {
                untrusted.push(place.to_owned());
            }
        }
        untrusted.extend(["/proc", "/dev"].map(PathBuf::from));
        untrusted.extend(policy.paths.allow_write.iter().cloned());
        if let Some(workspace) = &policy.workspace {
            untrusted.push(workspace.path.clone());
        }
        for mount in &policy.mounts {
            if mount.access != Access::ReadOnly {
                untrusted.push(mount.host.clone());
            }
        }

        let mut too_wide = vec![env::temp_dir()];
        too_wide.extend(["/tmp", "/run/user", "/var/tmp"].map(PathBuf::from));
        if let Some(home) = home::folder() {
            too_wide.extend([".cargo", ".config", ".local/share"].map(|folder| home.join(folder)));
        }
        Self {
            untrusted,
            too_wide,
            passed: RefCell::default(),
        }
    }

    /// Shows `path` read-only if it is within them, and gives its canonical form.
    pub(super) fn show(&self, layout: &mut Layout, path: &Path) -> Option<PathBuf> {
        let is_trusted =
            |step: &Path| !self.untrusted.iter().any(|folder| step.starts_with(folder));
        let is_too_wide = |step: &Path| {
            self.too_wide.iter().any(|folder| folder.starts_with(step)) && !step.is_symlink()
        };
        let way = Way::to(path)?;
        let goes_up = |path: &Path| path.components().any(|it| it == Component::ParentDir);
        let passes_folders = goes_up(path) || way.links.iter().any(|(_, text)| goes_up(text));
        let shown = layout.expose_way(way, Reason::Toolchain, |step| {
            is_trusted(step) && !is_too_wide(step)
        })?;
        if passes_folders {
            self.note_passed(path);
        }
        Some(shown)
    }

    fn note_passed(&self, path: &Path) {
        let last = RefCell::new(PathBuf::new());
        follow_links(path, |step| {
            let text = fs::read_link(step).ok();
            let before = last.replace(if text.is_some() {
                PathBuf::new()
            } else {
                step.to_owned()
            });
            if before.parent() == Some(step) {
                self.passed.borrow_mut().insert(before);
            }
            text
        });
    }

    /// Adds those folders, empty, where nothing shows them. It comes after all grants, so as to hide none.
    pub(super) fn add_passed(&self, layout: &mut Layout) {
        for folder in self.passed.take() {
            let is_absent = match layout.covering(&folder) {
                Some((base, _)) if base == folder => false,
                _ => layout.host_path(&folder).as_ref() != Some(&folder),
            };
            if is_absent {
                layout.set(folder, Node::Empty, Reason::Toolchain);
            }
        }
    }
}

struct Search<'a> {
    layout: &'a mut Layout,
    bounds: &'a Bounds,
    home: Option<PathBuf>,
    searched: BTreeSet<PathBuf>,
}

/// Returns the variables that lead to the toolchains.
pub(super) fn expose(layout: &mut Layout, bounds: &Bounds) -> Variables {
    let mut search = Search {
        layout,
        bounds,
        home: home::folder(),
        searched: BTreeSet::new(),
    };

    for (name, default, part) in INSTALLED_TOOLS {
        if let Some(folder) = home::configured(name, default) {
            search.show(&folder.join(part));
        }
    }
    let mut variables = Variables::new();
    for (name, default) in MANAGERS {
        let folder = home::configured(name, default).filter(|folder| search.show(folder).is_some());
        variables.extend(folder.map(|folder| variable(name, folder)));
    }
    let support = env::home_dir()
        .into_iter()
        .flat_map(|home| SUPPORT.iter().map(move |path| home.join(path)));
    let certificates = CERTIFICATES
        .iter()
        .filter_map(env::var_os)
        .map(PathBuf::from)
        .collect::<BTreeSet<_>>();
    for path in support
        .chain(certificates)
        .chain(super::settings::certificates())
        .chain(super::settings::local_packages())
    {
        search.show(&path);
    }
    let path: Vec<PathBuf> = host_path()
        .into_iter()
        .filter(|entry| !sandbox_project::shim::is_shim_folder(entry))
        .collect();
    path.iter().for_each(|entry| search.show_programs(entry));
    variables.extend([path_variable(path.iter().map(PathBuf::as_path))]);
    variables
}

pub(super) fn is_program(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.mode() & 0o111 != 0)
}

impl Search<'_> {
    fn show(&mut self, path: &Path) -> Option<PathBuf> {
        self.bounds.show(self.layout, path)
    }

    /// Shows a folder on `PATH`, and what the links in it lead to.
    fn show_programs(&mut self, entry: &Path) {
        let Some(folder) = self
            .show(entry)
            .filter(|folder| self.searched.insert(folder.clone()))
        else {
            return;
        };
        // The distribution's own programs link only to its own files, and there are thousands of them.
        if [
            "/usr/bin",
            "/usr/sbin",
            "/bin",
            "/sbin",
            "/nix/store",
            "/snap",
        ]
        .iter()
        .any(|own| folder.starts_with(own))
        {
            return;
        }
        self.show_installation(&folder);
        let programs = fs::read_dir(&folder).into_iter().flatten().flatten();
        let links =
            programs.filter(|program| program.file_type().is_ok_and(|kind| kind.is_symlink()));
        // Of the links that have the same text, such as rustup's, one is enough.
        let mut texts = BTreeSet::new();
        for link in links
            .map(|link| link.path())
            .filter(|link| texts.insert(fs::read_link(link).ok()) && is_program(link))
        {
            if let Some(bin) = self.show(&link).as_deref().and_then(Path::parent)
                && bin.ends_with("bin")
                && self.searched.insert(bin.to_owned())
            {
                self.show(bin);
                self.show_installation(bin);
            }
        }
    }

    fn show_installation(&mut self, bin: &Path) {
        let Some(prefix) = bin.parent().filter(|_| bin.ends_with("bin")) else {
            return;
        };
        if self.home.as_deref() == Some(prefix)
            || self.layout.host_path(prefix).as_deref() == Some(prefix)
        {
            return;
        }
        // Go, conda, a JDK and Maven use all of their folder.
        if [
            "pkg/tool",
            "conda-meta",
            "lib/jvm.cfg",
            "jre/lib",
            "bin/m2.conf",
        ]
        .iter()
        .any(|mark| prefix.join(mark).exists())
        {
            self.show(prefix);
        }
        for name in BESIDE_BIN {
            self.show(&prefix.join(name));
        }
    }
}
