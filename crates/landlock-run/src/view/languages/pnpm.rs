//! pnpm, which records its store's path in `node_modules`, and refuses to work on it with another.
//!
//! So the project's private store is shown at the path of the host's, and an install on either side suits the other.

use std::env;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use nix::unistd::{AccessFlags, access};
use sandbox_core::Result;
use sandbox_process::{Context, Node, Reason, follow_links, home, read_small};

use super::Setup;
use crate::launcher::Tier;
use crate::view::settings::read_host_file;

const SETTINGS: &str = ".config/pnpm/rc";
const PRIVATE_STORE: &str = ".pnpm-store";

pub(super) fn set_up(setup: &mut Setup<'_>) -> Result<()> {
    // pnpm also keeps the versions of itself there that projects ask for.
    if env::var_os("PNPM_HOME").is_some() {
        let folder = setup.private_home.join(".local/share/pnpm");
        let mut path = setup.variable("PATH").unwrap_or_default().to_owned();
        path.extend([":".as_ref(), folder.as_os_str()]);
        setup.set_variable("PATH", path);
        setup.set_variable("PNPM_HOME", folder);
    }
    let is_used =
        setup.folder_with("package.json").is_some() || setup.find_program("pnpm").is_some();
    if setup.tier == Tier::Fallback || !is_used {
        return Ok(());
    }
    let private = setup.private_home.join(PRIVATE_STORE);
    let recorded = recorded_store(setup).filter(|store| may_take_place_of(setup, store));
    let mut store = private.clone();
    if let Some(hosts) = recorded.or_else(|| hosts_store(setup))
        && show_at(setup, &private, &hosts)?
    {
        store = hosts;
    }
    // No link can lead from one mount into another, and pnpm warns each time it finds that out.
    let lines = format!(
        "store-dir={}\npackage-import-method=clone-or-copy\n",
        store.display()
    );
    setup.copies.append(SETTINGS, lines.as_bytes());
    // pnpm 11 reads this, and no `rc`.
    setup.set_variable("pnpm_config_store_dir", store);
    Ok(())
}

fn recorded_store(setup: &Setup<'_>) -> Option<PathBuf> {
    const RECORD: &str = "node_modules/.modules.yaml";
    let text = read_small(&setup.folder_with(RECORD)?.join(RECORD))?;
    let text = String::from_utf8_lossy(&text);
    // It is YAML, or JSON with one key on a line.
    let mut pairs = text.lines().filter_map(|line| line.split_once(':'));
    let (_, value) = pairs.find(|(key, _)| key.trim_matches([' ', '"']) == "storeDir")?;
    let versioned = Path::new(value.trim_matches([' ', '"', '\'', ',']));
    Some(versioned.parent()?.to_owned())
}

/// A command may have written the record, so the store must hide nothing that commands see.
fn may_take_place_of(setup: &Setup<'_>, store: &Path) -> bool {
    let is_plain =
        store.is_absolute() && !store.components().any(|part| part == Component::ParentDir);
    let mut below = setup
        .layout
        .entries()
        .filter(|(guest, _)| guest.starts_with(store));
    let is_free = match setup.layout.covering(store) {
        Some((_, entry)) => matches!(
            entry.reason,
            Reason::Home | Reason::Workspace | Reason::Private
        ),
        None => true,
    };
    is_plain && is_free && below.next().is_none()
}

/// Where pnpm would keep this project's packages on the host.
fn hosts_store(setup: &Setup<'_>) -> Option<PathBuf> {
    if let Some(store) = configured_store() {
        return Some(store);
    }
    let data = home::configured("XDG_DATA_HOME", ".local/share")?;
    let folder = env::var_os("PNPM_HOME").map_or(data.join("pnpm"), PathBuf::from);
    let device = |path: &Path| {
        path.ancestors()
            .find_map(|step| step.metadata().ok())
            .map(|found| found.dev())
    };
    let Some(project) = setup
        .project_folders()
        .pop()
        .filter(|project| device(project) != device(&folder))
    else {
        return Some(folder.join("store"));
    };
    // On another filesystem, it takes the topmost folder from which it can link.
    let can_link =
        |step: &&Path| device(step) == device(&project) && access(*step, AccessFlags::W_OK).is_ok();
    Some(
        project
            .ancestors()
            .filter(can_link)
            .last()?
            .join(PRIVATE_STORE),
    )
}

fn configured_store() -> Option<PathBuf> {
    let names = [
        "pnpm_config_store_dir",
        "npm_config_store_dir",
        "NPM_CONFIG_STORE_DIR",
    ];
    let in_file = |name: &str| {
        let (_, text) = read_host_file(name)?;
        let text = String::from_utf8(text).ok()?;
        let mut pairs = text.lines().filter_map(|line| line.split_once('='));
        let (_, value) = pairs.rfind(|(key, _)| key.trim() == "store-dir")?;
        Some(value.trim_matches([' ', '"']).to_owned())
    };
    let in_variable = names.into_iter().find_map(|name| env::var(name).ok());
    let store = in_variable
        .or_else(|| in_file(".npmrc"))
        .or_else(|| in_file(SETTINGS))?;
    match store.strip_prefix("~/") {
        Some(rest) => Some(env::home_dir()?.join(rest)),
        None => Some(PathBuf::from(store)).filter(|store| store.is_absolute()),
    }
}

/// Gives whether commands can write at `place` now.
fn show_at(setup: &mut Setup<'_>, private: &Path, place: &Path) -> Result<bool> {
    let shown_link = |step: &Path| match setup.layout.covering(step) {
        Some((base, entry)) if base == step => match &entry.node {
            Node::Symlink(text) => Some(text.clone()),
            _ => None,
        },
        _ => setup
            .layout
            .host_path(step)
            .and_then(|host| fs::read_link(host).ok()),
    };
    let Some((place, _)) = follow_links(place, shown_link) else {
        return Ok(false);
    };
    let reason = setup.layout.covering(&place).map(|(_, entry)| entry.reason);
    let is_in_private_tmp =
        reason == Some(Reason::Private) && !place.starts_with(setup.private_home);
    // The user has granted the real one, or it lies in the project.
    if setup.layout.is_writable(&place) && !is_in_private_tmp {
        return Ok(true);
    }
    // A command may have left a link or a file there.
    if private
        .symlink_metadata()
        .is_ok_and(|found| !found.is_dir())
    {
        fs::remove_file(private).context(private.display())?;
    }
    fs::create_dir_all(private).context(private.display())?;
    // As a mount point, it cannot be removed before a later call needs it.
    setup
        .layout
        .set(private, Node::writable(private), Reason::Private);
    setup
        .layout
        .set(place, Node::writable(private), Reason::Private);
    Ok(true)
}
