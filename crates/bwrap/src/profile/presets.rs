//! What each preset shows of the host.

use std::env;
use std::path::{Path, PathBuf};

use nix::unistd::{getegid, geteuid};
use sandbox_core::Guard;
use sandbox_process::environment::host_path;
use sandbox_process::{Entry, Layout, Node, Reason, home, paths, sockets};

use super::Preset;
use crate::Error;

pub(super) const USER: &str = "sandbox";

const PROGRAMS: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix/store",
];

/// What programs need to run, and nothing that describes this machine or its users.
const MINIMAL_ETC: &[&str] = &[
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/os-release",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/protocols",
    "/etc/services",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/etc/ca-certificates/extracted",
    // openSUSE's trust roots.
    "/etc/ssl/ca-bundle.pem",
    "/var/lib/ca-certificates",
];

const NAME_RESOLUTION: &[&str] = &["/etc/resolv.conf", "/etc/hosts"];
const STANDARD_PATH: &[&str] = &["/usr/local/bin", "/usr/bin", "/bin"];

pub(super) fn system(preset: Preset, network: bool) -> Result<Layout, Error> {
    let mut layout = Layout::default();
    let shown = match preset {
        Preset::PublicBot => [
            PROGRAMS,
            MINIMAL_ETC,
            if network { NAME_RESOLUTION } else { &[] },
        ]
        .concat(),
        Preset::TrustedMaintenance => {
            show_host_root(&mut layout)?;
            [NAME_RESOLUTION, &["/run/current-system"]].concat()
        }
    };
    for path in shown {
        layout.expose(path.as_ref(), Reason::System, |_| true);
    }
    layout.set("/proc", Node::Proc, Reason::System);
    layout.set("/dev", Node::Devices, Reason::System);
    Ok(layout)
}

fn show_host_root(layout: &mut Layout) -> Result<(), Error> {
    // One mount for each top-level folder leaves room for new ones, such as `/cache`.
    layout.set("/", Node::read_only("/"), Reason::System);
    layout.split("/".as_ref())?;
    layout.set("/dev", Node::Devices, Reason::System);
    let homes = ["/home", "/root"]
        .map(PathBuf::from)
        .into_iter()
        .chain(home::folder().filter(|home| !home.starts_with("/usr")));
    let temporary = ["/run", "/tmp", "/var/tmp"]
        .map(PathBuf::from)
        .into_iter()
        .chain([env::temp_dir()]);
    let hidden = (homes.map(|path| (path, Reason::Home)))
        .chain(temporary.map(|path| (path, Reason::Private)))
        .chain(
            home::credentials()
                .into_iter()
                .map(|path| (path, Reason::Guarded(Guard::Credentials))),
        )
        .chain([("/etc/shadow".into(), Reason::Guarded(Guard::Credentials))])
        .chain(
            socket_places(layout)
                .into_iter()
                .map(|path| (path, Reason::HostSocket)),
        );
    for (path, reason) in hidden {
        if let Some(path) = path
            .canonicalize()
            .ok()
            .filter(|path| layout.host_path(path).is_some())
        {
            layout.set(&path, Node::hiding(&path), reason);
        }
    }
    // Where `/home` is a link, the synthetic home still needs a real folder.
    layout.set("/home", Node::Empty, Reason::Home);
    Ok(())
}

/// A read-only mount does not stop a `connect`. Hiding a socket's folder also covers the service's next socket.
fn socket_places(layout: &Layout) -> Vec<PathBuf> {
    const SHALLOWEST_SERVICE_FOLDER: usize = 4;
    let paths = sockets::bound_on_host(layout).into_iter();
    let place = |socket: PathBuf| match socket.parent() {
        Some(folder) if folder.components().count() >= SHALLOWEST_SERVICE_FOLDER => {
            folder.to_owned()
        }
        _ => socket,
    };
    let mut places: Vec<PathBuf> = paths.map(place).collect();
    places.sort();
    places
}

/// The entries of the host's `PATH` that the preset keeps. The links that lead to them are added to `layout`.
pub(super) fn search_path(preset: Preset, layout: &mut Layout) -> Vec<PathBuf> {
    let mut kept: Vec<PathBuf> = Vec::new();
    let home = home::folder();
    for entry in host_path()
        .into_iter()
        .chain(STANDARD_PATH.iter().map(PathBuf::from))
    {
        let Ok(real) = paths::canonical(&entry) else {
            continue;
        };
        let is_personal = home.as_ref().is_some_and(|home| entry.starts_with(home))
            || entry.starts_with(env::temp_dir())
            || ["/home", "/root", "/tmp", "/var/tmp", "/run/user"]
                .iter()
                .any(|folder| entry.starts_with(folder));
        let is_special = entry
            .iter()
            .any(|name| name == "wrappers" || name == "per-user");
        let is_wanted = !is_personal && (preset == Preset::TrustedMaintenance || !is_special);
        if entry.is_absolute()
            && is_wanted
            && layout.host_path(&real).is_some()
            && !kept.contains(&entry)
        {
            layout.expose(&entry, Reason::System, |_| true);
            kept.push(entry);
        }
    }
    kept
}

/// The files that let `whoami` and `localhost` work, where the layout has none.
pub(super) fn generated_files(
    layout: &Layout,
    home: &Path,
    shell: &Path,
) -> Vec<(PathBuf, Vec<u8>)> {
    let (user, group) = (geteuid(), getegid());
    let field = |path: &Path| path.to_string_lossy().replace([':', '\n'], "_");
    let files = [
        (
            "/etc/passwd",
            format!(
                "{USER}:x:{user}:{group}::{}:{}\n",
                field(home),
                field(shell)
            ),
        ),
        ("/etc/group", format!("{USER}:x:{group}:\n")),
        (
            "/etc/hosts",
            format!("127.0.0.1 localhost {USER}\n::1 localhost\n"),
        ),
    ];
    files
        .into_iter()
        .filter(|(path, _)| is_vacant(layout, path.as_ref()))
        .map(|(path, text)| (path.into(), text.into()))
        .collect()
}

pub(super) fn is_vacant(layout: &Layout, path: &Path) -> bool {
    matches!(
        layout.covering(path),
        None | Some((
            _,
            Entry {
                node: Node::Tmpfs,
                ..
            }
        ))
    )
}
