//! The gems that the user has installed in their home.

use sandbox_process::home;

use super::{Setup, paths_in};

pub(super) fn set_up(setup: &mut Setup<'_>) {
    let Some(home) = home::folder() else { return };
    let mut folders = paths_in(&home.join(".gem/ruby"));
    folders.extend(paths_in(&home.join(".local/share/gem/ruby")));
    // With one for each of several Rubies, only Ruby could tell which is its own.
    let [folder] = &folders[..] else { return };
    if setup.variable("GEM_PATH").is_none()
        && let Some(folder) = setup.show(folder)
    {
        let mut path = folder.into_os_string();
        // An empty last entry stands for the usual ones.
        path.push(":");
        setup.set_variable("GEM_PATH", path);
    }
}
