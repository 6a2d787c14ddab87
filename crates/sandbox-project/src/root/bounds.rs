//! The folders that are no project, whatever they hold.

use std::path::{Path, PathBuf};

use sandbox_guard::{home, read_small};

/// They hold projects or other people's files, and are no project themselves.
const SHARED: &[&str] = &[
    "/",
    "/dev/shm",
    "/home",
    "/media",
    "/mnt",
    "/opt",
    "/root",
    "/run/media",
    "/srv",
    "/tmp",
    "/usr",
    "/usr/local",
    "/usr/local/src",
    "/usr/src",
    "/var",
    "/var/home",
    "/var/tmp",
    "/var/www",
];

/// Each folder in these is somebody's home.
const HOMES: &[&str] = &["/home", "/run/user", "/var/home"];

/// Within these, it takes a repository or a manifest to make a project.
const SYSTEM: &[&str] = &[
    "/bin",
    "/boot",
    "/dev",
    "/etc",
    "/gnu",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix",
    "/proc",
    "/run",
    "/sbin",
    "/snap",
    "/sys",
    "/usr",
    "/var/cache",
    "/var/lib",
    "/var/log",
    "/var/spool",
];

/// The parts of [`SYSTEM`] in which people work.
const WORK_IN_SYSTEM: &[&str] = &["/dev/shm", "/run/media", "/usr/local/src", "/usr/src"];

/// What a desktop makes in the home. `user-dirs.dirs` has their names in other languages.
const DESKTOP: &[&str] = &[
    "Desktop",
    "Documents",
    "Downloads",
    "Dropbox",
    "Music",
    "OneDrive",
    "Pictures",
    "Public",
    "Templates",
    "Videos",
];

pub(super) struct Bounds {
    home: Option<PathBuf>,
    /// [`DESKTOP`] and the like, and the folder for temporary files.
    shared: Vec<PathBuf>,
}

impl Bounds {
    pub(super) fn new() -> Self {
        let home = home::folder();
        let mut shared = vec![std::env::temp_dir()];
        if let Some(home) = &home {
            shared.extend(DESKTOP.iter().map(|name| home.join(name)));
            shared.extend(configured_desktop(home));
        }
        // Many are links to another disk.
        for folder in shared.iter_mut().filter(|folder| folder.is_symlink()) {
            *folder = sandbox_core::resolve_host_path(folder);
        }
        Self { home, shared }
    }

    /// Whether neither `folder` nor any above it can be the project of what lies in it.
    pub(super) fn ends_search(&self, folder: &Path) -> bool {
        let holds_home = self.home.iter().any(|home| home.starts_with(folder));
        let is_a_home = HOMES.iter().any(|it| folder.parent() == Some(it.as_ref()));
        let is_shared = SHARED.iter().any(|shared| folder == Path::new(shared));
        holds_home || is_a_home || is_shared
    }

    /// Whether `folder` is no project even with a repository or a manifest.
    pub(super) fn is_shared(&self, folder: &Path) -> bool {
        self.shared.iter().any(|shared| shared == folder)
    }

    /// Whether `folder` can be a project with neither.
    pub(super) fn may_be_plain(&self, folder: &Path) -> bool {
        let lies_in = |places: &[&str]| places.iter().any(|place| folder.starts_with(place));
        let is_in_home = self.home.iter().any(|home| folder.starts_with(home));
        let is_systems = lies_in(SYSTEM) && !lies_in(WORK_IN_SYSTEM) && !is_in_home;
        !is_systems && !self.ends_search(folder) && !self.is_shared(folder)
    }
}

/// The file has lines such as `XDG_DOWNLOAD_DIR="$HOME/Téléchargements"`.
fn configured_desktop(home: &Path) -> Vec<PathBuf> {
    let settings = home::configured("XDG_CONFIG_HOME", ".config");
    let content = settings.and_then(|folder| read_small(&folder.join("user-dirs.dirs")));
    let content = content.unwrap_or_default();
    let text = String::from_utf8_lossy(&content);
    let settings = text.lines().filter(|line| line.starts_with("XDG_"));
    let values = settings.filter_map(|line| line.split('"').nth(1));
    values
        .map(|value| home.join(value.trim_start_matches("$HOME/")))
        .collect()
}
