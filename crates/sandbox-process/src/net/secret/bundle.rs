//! The public files that make programs trust the proxy, and the ways in which programs find them.
//!
//! Variables lead most programs there. Where there are mounts, a copy with the proxy's authority
//! also lies over each file that a program would read in their place.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sandbox_core::Result;
use sandbox_overlay::TemporaryFolder;
use sandbox_settings::{Format, certificate_files};
use sandbox_tls::{ROOT_VARIABLES, Roots, SYSTEM_BUNDLES};

use super::keystore;
use crate::environment::{Variables, variable};
use crate::{Context, Layout, Node, Reason, jvm, read_small};

const GUEST_FOLDER: &str = "/run/sandbox-trust";
const NPM_VARIABLES: [&str; 2] = ["npm_config_cafile", "NPM_CONFIG_CAFILE"];
const JAVA_STORE: &str = "javax.net.ssl.trustStore";

/// What decides which roots a sandbox's programs would trust.
pub struct Guest {
    /// All of its variables.
    pub variables: Variables,
    /// Its workspace, as commands see it.
    pub workspace: Option<PathBuf>,
    /// The host's files of roots that the user's own settings name.
    pub users_root_files: Vec<PathBuf>,
    /// Whether a file can show at another path than the host's.
    pub has_mounts: bool,
}

impl Guest {
    fn path_in(&self, name: &str) -> Option<PathBuf> {
        let value = self.variables.get(name.as_bytes())?;
        Some(self.resolve(OsStr::from_bytes(value)))
    }

    fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.workspace.clone().unwrap_or_default().join(path)
    }
}

pub(super) struct Bundle {
    folder: TemporaryFolder,
    /// The same, as commands see it.
    shown_at: PathBuf,
    pub(super) variables: Variables,
}

impl Bundle {
    /// Shows `usual`, the guest's own roots and the proxy's `authority` in `layout`.
    pub(super) fn show(
        authority: &[u8],
        usual: &Roots,
        guest: &Guest,
        layout: &mut Layout,
    ) -> Result<Self> {
        let folder = TemporaryFolder::in_memory("sandbox-trust-")?;
        let shown_at = if guest.has_mounts {
            GUEST_FOLDER.into()
        } else {
            folder.path().to_owned()
        };
        layout.set(&shown_at, Node::read_only(folder.path()), Reason::Trust);
        let mut bundle = Self {
            folder,
            shown_at,
            variables: Variables::new(),
        };

        let mut all = usual.clone();
        all.add(authority);
        let named = ROOT_VARIABLES.iter().filter_map(|name| guest.path_in(name));
        for file in named.collect::<BTreeSet<_>>() {
            all.extend(&roots_in(layout, &file));
        }
        bundle.serve_most_programs(&all, layout)?;
        bundle.serve_npm(authority, guest, layout)?;
        bundle.serve_java(all, guest, layout)?;
        if guest.has_mounts {
            bundle.cover_files(authority, guest, layout)?;
        }
        Ok(bundle)
    }

    /// Gives the file's path as commands see it.
    fn write(&self, name: &str, content: &[u8]) -> Result<PathBuf> {
        let path = self.folder.path().join(name);
        fs::write(&path, content).context(path.display())?;
        Ok(self.shown_at.join(name))
    }

    fn set(&mut self, name: &str, path: &Path) {
        self.variables.extend([variable(name, path)]);
    }

    fn serve_most_programs(&mut self, all: &Roots, layout: &Layout) -> Result<()> {
        let bundle = self.write("bundle.crt", &all.to_pem())?;
        for name in ROOT_VARIABLES {
            self.set(name, &bundle);
        }
        // With GnuTLS, wget reads none of those.
        let mut wgetrc = read_shown(layout, "/etc/wgetrc".as_ref()).unwrap_or_default();
        wgetrc.extend(format!("\nca_certificate = {}\n", bundle.display()).bytes());
        let wgetrc = self.write("wgetrc", &wgetrc)?;
        self.set("SYSTEM_WGETRC", &wgetrc);
        Ok(())
    }

    /// A `ca` or `cafile` replaces all of Node's roots, so ours must join those. They get a file of
    /// their own, since some package managers pass its content on in a variable.
    fn serve_npm(&mut self, authority: &[u8], guest: &Guest, layout: &Layout) -> Result<()> {
        let mut roots = Roots::default();
        for file in NPM_VARIABLES.iter().filter_map(|name| guest.path_in(name)) {
            roots.extend(&roots_in(layout, &file));
        }
        let home = guest.path_in("HOME").unwrap_or_default();
        for folder in guest.workspace.iter().chain([&home]) {
            let settings = read_shown(layout, &folder.join(".npmrc")).unwrap_or_default();
            for file in certificate_files(Format::Npmrc, &settings).unwrap_or_default() {
                let file = match file.strip_prefix("~/") {
                    Some(name) => home.join(name),
                    None => guest.resolve(file),
                };
                roots.extend(&roots_in(layout, &file));
            }
            roots.extend(&written_in_npmrc(&settings));
        }
        if roots.is_empty() {
            return Ok(());
        }
        roots.add(authority);
        let file = self.write("npm.crt", &roots.to_pem())?;
        for name in NPM_VARIABLES {
            self.set(name, &file);
        }
        Ok(())
    }

    fn serve_java(&mut self, mut all: Roots, guest: &Guest, layout: &mut Layout) -> Result<()> {
        let own_stores = java_stores(guest);
        for store in &own_stores {
            all.extend(&keystore::read(
                &read_shown(layout, store).unwrap_or_default(),
            ));
        }
        let store = self.write("cacerts", &keystore::write(&all))?;
        for (suffix, value) in [
            ("", store.as_os_str()),
            ("Type", "JKS".as_ref()),
            ("Password", keystore::PASSWORD.as_ref()),
        ] {
            let name = format!("{JAVA_STORE}{suffix}");
            jvm::set_property(&mut self.variables, jvm::BUILD_TOOLS, &name, value);
        }
        // For any other JVM, which would announce each option that it is given.
        let is_default = |store: &&PathBuf| guest.has_mounts && store.ends_with("security/cacerts");
        for store in own_stores.iter().filter(is_default) {
            if let Some(place) = coverable(layout, guest, store) {
                self.cover(layout, place, "cacerts");
            }
        }
        Ok(())
    }

    fn cover_files(&self, authority: &[u8], guest: &Guest, layout: &mut Layout) -> Result<()> {
        let system = SYSTEM_BUNDLES.iter().map(PathBuf::from);
        let files = system.chain(guest.users_root_files.iter().cloned());
        let places: BTreeSet<_> = files
            .filter_map(|file| coverable(layout, guest, &file))
            .collect();
        for (index, place) in places.into_iter().enumerate() {
            let text = read_shown(layout, &place).unwrap_or_default();
            let mut roots = Roots::default();
            roots.add_pem(&text);
            // A client's own key may be in the same file, and the copy would lack it.
            if roots.is_empty() || memchr::memmem::find(&text, b"PRIVATE KEY").is_some() {
                continue;
            }
            roots.add(authority);
            let name = format!("copy-{index}.crt");
            self.write(&name, &roots.to_pem())?;
            self.cover(layout, place, &name);
        }
        Ok(())
    }

    fn cover(&self, layout: &mut Layout, place: PathBuf, name: &str) {
        let copy = Node::read_only(self.folder.path().join(name));
        layout.set(place, copy, Reason::Trust);
    }
}

/// `ca` holds a whole certificate in one quoted line.
pub(super) fn written_in_npmrc(settings: &[u8]) -> Roots {
    let mut roots = Roots::default();
    for line in String::from_utf8_lossy(settings).lines() {
        if let Some((key, value)) = line.split_once('=')
            && matches!(key.trim(), "ca" | "ca[]")
        {
            roots.add_pem(value.replace("\\n", "\n").replace('"', "\n").as_bytes());
        }
    }
    roots
}

/// Where a mount would replace the host's `file`. A file of the project must stay as it is.
fn coverable(layout: &Layout, guest: &Guest, file: &Path) -> Option<PathBuf> {
    let place = file.canonicalize().ok()?;
    let is_shown = place.is_file() && layout.host_path(&place)? == place;
    let is_in_workspace = guest.workspace.iter().any(|it| place.starts_with(it));
    let is_projects = is_in_workspace || layout.is_writable(&place);
    (is_shown && !is_projects).then_some(place)
}

/// The host's file that commands would find at `path`.
fn host_file(layout: &Layout, path: &Path) -> Option<PathBuf> {
    let direct = layout.host_path(path);
    direct.or_else(|| layout.host_path(&path.canonicalize().ok()?))
}

fn read_shown(layout: &Layout, path: &Path) -> Option<Vec<u8>> {
    read_small(&host_file(layout, path)?)
}

fn roots_in(layout: &Layout, path: &Path) -> Roots {
    let mut roots = Roots::default();
    if let Some(file) = host_file(layout, path) {
        roots.add_if_readable(&file);
    }
    roots
}

/// The store of the JDK that is in use, and any that the user's options name.
fn java_stores(guest: &Guest) -> BTreeSet<PathBuf> {
    let mut homes = Vec::from_iter(guest.path_in("JAVA_HOME"));
    if let Some(path) = guest.variables.get(b"PATH".as_slice()) {
        let mut folders = std::env::split_paths(OsStr::from_bytes(path));
        let java = folders.find_map(|folder| folder.join("java").canonicalize().ok());
        homes.extend(java.and_then(|java| Some(java.ancestors().nth(2)?.to_owned())));
    }
    let mut stores = BTreeSet::new();
    for home in homes {
        stores.insert(home.join("lib/security/cacerts"));
        stores.insert(home.join("jre/lib/security/cacerts"));
    }
    let option = format!("-D{JAVA_STORE}=");
    for name in jvm::BUILD_TOOLS.iter().chain(jvm::EVERY_JVM) {
        let options = guest.variables.get(name.as_bytes()).map(Vec::as_slice);
        let options = String::from_utf8_lossy(options.unwrap_or_default());
        let named = options
            .split_whitespace()
            .filter_map(|it| it.strip_prefix(&option));
        stores.extend(named.map(PathBuf::from));
    }
    stores
}
