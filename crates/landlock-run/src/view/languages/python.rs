//! Python's packages that the user has installed outside the project. They are all shown read-only.

use std::env;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use data_encoding::BASE64URL;
use sandbox_process::{home, read_small};
use sha2::{Digest, Sha256};

use super::{Setup, paths_in};
use crate::view::settings::remove_dead_links;

pub(super) fn set_up(setup: &mut Setup<'_>) {
    if let Some(active) = env::var_os("VIRTUAL_ENV") {
        show_environment(setup, active.as_ref());
    }
    share_users_packages(setup);
    if let Some(project) = setup.folder_with("poetry.lock") {
        share_poetrys_environments(setup, &project);
    }
    if let Some(project) = setup.folder_with("Pipfile") {
        share_pipenvs_environments(setup, &project);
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
fn share_poetrys_environments(setup: &mut Setup<'_>, project: &Path) {
    const FOLDER: &str = ".cache/pypoetry/virtualenvs";
    remove_dead_links(setup.private_home, FOLDER);
    let cache = home::configured("XDG_CACHE_HOME", ".cache").map(|cache| cache.join("pypoetry"));
    let Some(cache) = env::var_os("POETRY_CACHE_DIR").map(PathBuf::from).or(cache) else {
        return;
    };
    let hash = BASE64URL.encode(&Sha256::digest(project.as_os_str().as_bytes()));
    let mark = format!("-{}-py", &hash[..8]);
    for environment in paths_in(&cache.join("virtualenvs")) {
        if environment.to_string_lossy().contains(&mark) {
            share_environment(setup, &environment, FOLDER);
        }
    }
}

fn share_pipenvs_environments(setup: &mut Setup<'_>, project: &Path) {
    const FOLDER: &str = ".local/share/virtualenvs";
    remove_dead_links(setup.private_home, FOLDER);
    let Some(folder) = home::configured("WORKON_HOME", FOLDER) else {
        return;
    };
    for environment in paths_in(&folder) {
        let owner = read_small(&environment.join(".project")).unwrap_or_default();
        if owner.trim_ascii_end() == project.as_os_str().as_bytes() {
            share_environment(setup, &environment, FOLDER);
        }
    }
}

/// `folder` is where the tool looks for it, within the private home.
fn share_environment(setup: &mut Setup<'_>, environment: &Path, folder: &str) {
    show_environment(setup, environment);
    // A grant may show it instead.
    if setup.layout.host_path(environment).is_some()
        && let Some(name) = environment.file_name()
    {
        setup.copies.link(Path::new(folder).join(name), environment);
    }
}
