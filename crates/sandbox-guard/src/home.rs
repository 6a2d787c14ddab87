//! The user's home folder, and the places in it that matter to a sandbox.

use std::env;
use std::path::{Path, PathBuf};

use sandbox_core::resolve_host_path;
use sha2::{Digest, Sha256};

use crate::paths::{canonical, direct, resolved};

/// Where tools keep credentials, relative to home.
const CREDENTIALS: &[&str] = &[
    ".aws",
    ".azure",
    ".bash_history",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".config/chromium",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/google-chrome",
    ".config/op",
    ".docker",
    ".gem/credentials",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".mozilla",
    ".netrc",
    ".npmrc",
    ".password-store",
    ".pgpass",
    ".pypirc",
    ".ssh",
    ".terraform.d",
    ".vault-token",
    ".zsh_history",
];

/// Where coding agents keep their logins. Unlike credentials, each can be granted
/// by name, so that the agent itself can run in a sandbox.
const LOGINS: &[&str] = &[".claude", ".claude.json", ".codex", ".gemini"];

/// What runs when the user logs in, or opens a shell or an editor.
const STARTUP: &[&str] = &[
    ".bash_login",
    ".bash_profile",
    ".bashrc",
    ".cargo/bin",
    ".config/autostart",
    ".config/fish",
    ".config/systemd",
    ".local/bin",
    ".profile",
    ".vimrc",
    ".zprofile",
    ".zshenv",
    ".zshrc",
];

/// Beside every folder in home whose name starts with a dot, these hold settings.
const SETTINGS_FOLDERS: &[&str] = &[
    ".local/bin",
    ".local/share",
    ".local/share/applications",
    ".local/state",
    "AppData",
    "AppData/Local",
    "AppData/Roaming",
    "Library",
    "Library/Application Support",
    "Library/LaunchAgents",
];

/// What root could read as its owner, even with no capabilities.
const SYSTEM_CREDENTIALS: &[&str] = &[
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/krb5.keytab",
    "/etc/NetworkManager/system-connections",
    "/etc/security/opasswd",
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/ssh/ssh_host_ecdsa_key",
    "/etc/ssh/ssh_host_ed25519_key",
    "/etc/ssh/ssh_host_rsa_key",
    "/etc/ssl/private",
    "/etc/wireguard",
];

/// The user's home, canonical, if it exists and is not `/`.
pub fn folder() -> Option<PathBuf> {
    env::home_dir()?
        .canonicalize()
        .ok()
        .filter(|home| home.parent().is_some())
}

/// The absolute path in the variable `name`, or else `default` within home.
pub fn configured(name: &str, default: &str) -> Option<PathBuf> {
    let set = env::var_os(name)
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    set.or_else(|| Some(env::home_dir()?.join(default)))
}

/// The user's own copy of the file that a tool looks for at `name` within home.
pub fn settings_file(name: &str) -> Option<PathBuf> {
    let named_by = match name {
        ".npmrc" => Some("NPM_CONFIG_USERCONFIG"),
        ".config/go/env" => Some("GOENV"),
        ".config/pip/pip.conf" => Some("PIP_CONFIG_FILE"),
        ".config/uv/uv.toml" => Some("UV_CONFIG_FILE"),
        _ => None,
    };
    if let Some(variable) = named_by
        && env::var_os(variable).is_some()
    {
        return configured(variable, name);
    }
    for (folder, variable) in [
        (".cargo", "CARGO_HOME"),
        (".config", "XDG_CONFIG_HOME"),
        (".gradle", "GRADLE_USER_HOME"),
        (".local/share", "XDG_DATA_HOME"),
    ] {
        if let Ok(rest) = Path::new(name).strip_prefix(folder) {
            return Some(configured(variable, folder)?.join(rest));
        }
    }
    Some(env::home_dir()?.join(name))
}

/// Where locks, shims and the projects' private homes are kept. It may not exist yet.
pub fn state_folder() -> Option<PathBuf> {
    Some(configured("XDG_DATA_HOME", ".local/share")?.join("sandbox"))
}

/// The name of the entries that the state folder has for the canonical `folder`.
pub fn state_key(folder: &Path) -> String {
    let digest = Sha256::digest(folder.as_os_str().as_encoded_bytes());
    let start = digest.iter().take(16);
    start.map(|byte| format!("{byte:02x}")).collect()
}

/// Where the user's Python runtime is kept. It may not exist yet.
pub fn python_folder() -> Option<PathBuf> {
    Some(state_folder()?.join("python"))
}

/// The canonical paths of the credentials that exist, and of the state folder.
pub fn credentials() -> Vec<PathBuf> {
    let mut places = credential_places();
    places.retain(|place| place.exists());
    places
}

/// The same, with those that do not exist yet.
pub(crate) fn credential_places() -> Vec<PathBuf> {
    let mut places = in_home(CREDENTIALS);
    places.extend(state_folder().map(|state| resolved(&state)));
    // A shell that lacks the variable keeps its grants, runtime and indexes at the usual place.
    if env::var_os("XDG_DATA_HOME").is_some() {
        let mut usual = in_home(&[
            ".local/share/sandbox/grants",
            ".local/share/sandbox/python",
            ".local/share/sandbox/folders",
        ]);
        usual.retain(|kept| !places.iter().any(|place| kept.starts_with(place)));
        places.extend(usual);
    }
    // What the user cannot open needs no hiding.
    let readable = SYSTEM_CREDENTIALS
        .iter()
        .map(Path::new)
        .filter(|path| can_open(path));
    places.extend(readable.filter_map(|path| canonical(path).ok()));
    places
}

/// The names below a home at which a tool may keep a login.
pub fn login_names() -> impl Iterator<Item = &'static str> {
    let names = CREDENTIALS.iter().chain(LOGINS).copied();
    names.filter(|name| !name.ends_with("_history"))
}

fn can_open(path: &Path) -> bool {
    std::fs::File::open(path).is_ok()
}

pub(crate) fn logins() -> Vec<PathBuf> {
    in_home(LOGINS)
}

/// Not canonical, since the links on the way matter too.
pub(crate) fn startup_files() -> Vec<PathBuf> {
    match folder() {
        Some(home) => STARTUP.iter().map(|name| home.join(name)).collect(),
        None => Vec::new(),
    }
}

/// Canonical as far as they exist.
fn in_home(names: &[&str]) -> Vec<PathBuf> {
    let Some(home) = folder() else {
        return Vec::new();
    };
    let mut places = Vec::new();
    for name in names {
        let place = home.join(name);
        if let Some(direct) = direct(&place) {
            places.push(direct.path);
        } else if place.exists() {
            places.extend(place.canonicalize());
        } else if leads_through_link(&home, name) {
            // The user's own link, as to a folder of dotfiles, must not pass for a command's.
            places.push(resolve_host_path(&place));
        } else {
            places.push(place);
        }
    }
    places
}

fn leads_through_link(home: &Path, name: &str) -> bool {
    let mut folders = name.match_indices('/').map(|(end, _)| &name[..end]);
    folders.any(|folder| home.join(folder).is_symlink())
}

/// Whether the user's tools keep their settings in this canonical folder.
pub(crate) fn is_settings_folder(path: &Path) -> bool {
    let Some(home) = folder() else {
        return false;
    };
    let is_hidden = path
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    if is_hidden && path.parent() == Some(&home) {
        return true;
    }
    let config_homes = [
        Some(home.join(".config")),
        configured("XDG_CONFIG_HOME", ".config"),
    ];
    for config_home in config_homes.into_iter().flatten() {
        // Some set-ups point the variable at the home itself, or above it.
        let config_home = resolved(&config_home);
        if path.starts_with(&config_home) && !home.starts_with(&config_home) {
            return true;
        }
    }
    in_home(SETTINGS_FOLDERS)
        .iter()
        .any(|folder| folder == path)
}
