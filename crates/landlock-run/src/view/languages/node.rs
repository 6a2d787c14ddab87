//! Yarn and corepack, and what Node's package managers share.

use std::env;
use std::path::PathBuf;

use sandbox_process::{home, read_small};

use super::{Setup, paths_in};
use crate::view::copies::remove_dead_links;

/// Yarn stops, and pnpm drops the whole file, if one of these names a variable that is not set.
const FILES_WITH_VARIABLES: &[&str] = &[".npmrc", ".yarnrc.yml"];

/// The value of such a variable, if the real one is withheld.
const WITHHELD: &str = "withheld-by-sandbox";

const COREPACK: &str = ".cache/node/corepack";

pub(super) fn set_up(setup: &mut Setup<'_>) {
    stand_in_for_withheld_variables(setup);
    if setup.folder_with(".pnp.cjs").is_some() {
        show_yarns_cache(setup);
    }
    if setup.folder_with("package.json").is_some() {
        share_corepacks_downloads(setup);
    }
}

fn stand_in_for_withheld_variables(setup: &mut Setup<'_>) {
    let mut texts = Vec::new();
    for name in FILES_WITH_VARIABLES {
        let folders = setup.project_folders();
        texts.extend(
            folders
                .iter()
                .filter_map(|folder| read_small(&folder.join(name))),
        );
        texts.extend(setup.copies.get(name).map(<[u8]>::to_vec));
    }
    for text in texts {
        for reference in String::from_utf8_lossy(&text).split("${").skip(1) {
            let name = reference.split('}').next().unwrap_or_default();
            // One with a default, as in `${NAME:-}`, needs no value.
            let is_name = name
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
            let value = is_name.then(|| env::var(name).ok()).flatten();
            let is_secret =
                value.is_some_and(|value| sandbox_settings::is_secret_variable(name, &value));
            if is_secret && setup.variable(name).is_none() {
                setup.set_variable(name, WITHHELD);
            }
        }
    }
}

/// After an install on the host, Plug'n'Play loads each package from there.
fn show_yarns_cache(setup: &mut Setup<'_>) {
    let in_data_home =
        env::var_os("XDG_DATA_HOME").map(|data| PathBuf::from(data).join("yarn/berry"));
    let folders = [
        home::configured("YARN_GLOBAL_FOLDER", ".yarn/berry"),
        in_data_home,
    ];
    for folder in folders.into_iter().flatten() {
        setup.show(&folder.join("cache"));
    }
}

/// So that the versions which the user has need no second download.
fn share_corepacks_downloads(setup: &mut Setup<'_>) {
    for tool in ["npm", "pnpm", "yarn"] {
        remove_dead_links(setup.private_home, &format!("{COREPACK}/v1/{tool}"));
    }
    let folder = match env::var_os("COREPACK_HOME") {
        Some(folder) => Some(folder.into()),
        None => {
            home::configured("XDG_CACHE_HOME", ".cache").map(|cache| cache.join("node/corepack"))
        }
    };
    let Some(folder) = folder else { return };
    let Some(downloads) = setup.show(&folder.join("v1")) else {
        return;
    };
    for version in paths_in(&downloads).iter().flat_map(|tool| paths_in(tool)) {
        if let Ok(name) = version.strip_prefix(&downloads) {
            setup
                .copies
                .link(PathBuf::from(COREPACK).join("v1").join(name), &version);
        }
    }
    // It has the version for a project that names none.
    if let Some(text) = read_small(&folder.join("lastKnownGood.json")) {
        setup
            .copies
            .add_once(&format!("{COREPACK}/lastKnownGood.json"), text);
    }
}
