//! Python's packages that the user has installed outside the project. They are all shown read-only.

use std::env;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use data_encoding::BASE64URL;
use sandbox_process::{home, read_small};
use sha2::{Digest, Sha256};

use super::{Setup, paths_in};
use crate::view::copies::remove_dead_links;

/// Gives the virtual environment that an install would go to, if commands cannot change it.
pub(super) fn set_up(setup: &mut Setup<'_>) -> Option<PathBuf> {
    share_users_packages(setup);
    let mut shown = Vec::new();
    if let Some(project) = setup.folder_with("poetry.lock") {
        shown.extend(share_poetrys_environments(setup, &project));
    }
    if let Some(project) = setup.folder_with("Pipfile") {
        shown.extend(share_pipenvs_environments(setup, &project));
    }
    match env::var_os("VIRTUAL_ENV") {
        Some(active) => show_environment(setup, active.as_ref()),
        None => shown.pop(),
    }
}

fn show_environment(setup: &mut Setup<'_>, folder: &Path) -> Option<PathBuf> {
    // Some tools set the variable to a folder that holds much else.
    if !folder.join("pyvenv.cfg").is_file() || Some(folder) == home::folder().as_deref() {
        return None;
    }
    let shown = setup.show(folder)?;
    setup.show(&shown.join("bin/python"));
    Some(shown)
}

/// What `pip install --user` has put there comes after what it puts in the private home.
fn share_users_packages(setup: &mut Setup<'_>) {
    let Some(base) = home::configured("PYTHONUSERBASE", ".local") else {
        return;
    };
    for python in paths_in(&base.join("lib")) {
        let name = python.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with("python")
            && let Some(packages) = setup.show(&python.join("site-packages"))
        {
            let line = [packages.as_os_str().as_bytes(), b"\n"].concat();
            setup.copies.add(
                &format!(".local/lib/{name}/site-packages/sandbox-host.pth"),
                line,
            );
        }
    }
}

/// Poetry names each `PACKAGE-HASH-pyVERSION`, by a hash of the project's path.
fn share_poetrys_environments(setup: &mut Setup<'_>, project: &Path) -> Option<PathBuf> {
    let cache = match env::var_os("POETRY_CACHE_DIR") {
        Some(cache) => cache.into(),
        None => home::configured("XDG_CACHE_HOME", ".cache")?.join("pypoetry"),
    };
    let hash = BASE64URL.encode(&Sha256::digest(project.as_os_str().as_bytes()));
    let mark = format!("-{}-py", &hash[..8]);
    let mut environments = paths_in(&cache.join("virtualenvs"));
    environments.retain(|environment| environment.to_string_lossy().contains(&mark));
    share_environments(setup, environments, ".cache/pypoetry/virtualenvs")
}

fn share_pipenvs_environments(setup: &mut Setup<'_>, project: &Path) -> Option<PathBuf> {
    const FOLDER: &str = ".local/share/virtualenvs";
    let mut environments = paths_in(&home::configured("WORKON_HOME", FOLDER)?);
    environments.retain(|environment| {
        let owner = read_small(&environment.join(".project")).unwrap_or_default();
        owner.trim_ascii_end() == project.as_os_str().as_bytes()
    });
    share_environments(setup, environments, FOLDER)
}

/// `folder` is where the tool looks for them, within the private home. It gives the last one.
fn share_environments(
    setup: &mut Setup<'_>,
    environments: Vec<PathBuf>,
    folder: &str,
) -> Option<PathBuf> {
    remove_dead_links(setup.private_home, folder);
    let mut last = None;
    for environment in environments {
        last = show_environment(setup, &environment);
        // A grant shows it in the private home too, and no mount can be put on a link.
        let name = Path::new(folder).join(environment.file_name()?);
        if last.is_some() {
            setup.copies.link(name, &environment);
        }
    }
    last
}
