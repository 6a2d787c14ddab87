//! The user's home folder, and the places in it that matter to a sandbox.

use std::env;
use std::path::PathBuf;

use nix::unistd::{AccessFlags, access};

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

/// Where locks, shims and the projects' private homes are kept. It may not exist yet.
pub fn state_folder() -> Option<PathBuf> {
    Some(configured("XDG_DATA_HOME", ".local/share")?.join("sandbox"))
}

/// The canonical paths of the credentials that exist, and of the state folder.
pub fn credentials() -> Vec<PathBuf> {
    let home = folder();
    let in_home = home
        .iter()
        .flat_map(|home| CREDENTIALS.iter().map(|path| home.join(path)));
    // What the user cannot open needs no hiding.
    let system = SYSTEM_CREDENTIALS
        .iter()
        .filter(|path| access(**path, AccessFlags::R_OK).is_ok())
        .map(PathBuf::from);
    let present = in_home.chain(state_folder()).filter(|path| path.exists());
    present
        .chain(system)
        .filter_map(|path| path.canonicalize().ok())
        .collect()
}
