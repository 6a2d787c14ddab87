//! Where the user stands: the project around that, and the paths that are typed from there.

use std::path::{Path, PathBuf};

use sandbox::{Access, Config, Error, Key, Remedy, Result, expand_home, resolve_host_path};

/// The canonical current folder.
pub fn folder() -> Result<PathBuf> {
    let here = std::env::current_dir().and_then(|here| here.canonicalize());
    here.map_err(|error| Error::io("the current folder", error))
}

/// The root of the project around the current folder. Outside any project it is that folder itself,
/// unless it lies above the home.
pub fn project() -> Result<PathBuf> {
    let here = folder()?;
    #[cfg(target_os = "linux")]
    if let Some(root) = sandbox::project::find(&here)? {
        return Ok(root);
    }
    let home = resolve_host_path("~".as_ref());
    if home.starts_with(&here) && home != here && here.parent().is_some() {
        let reason = format!(
            "{} holds your home and far more than a project, and a command should run from the project's folder",
            here.display()
        );
        let remedy = Remedy::Set {
            key: Key::Workspace,
            value: None,
        };
        return Err(Error::refused(reason, remedy));
    }
    Ok(here)
}

/// Makes the project the workspace, with commands starting where the user stands.
pub fn work_on_project(mut config: Config) -> Result<Config> {
    let root = project()?;
    let here = folder()?;
    if let Ok(below) = here.strip_prefix(&root)
        && here != root
    {
        let moved = config.deny.iter().filter_map(|it| glob_within(below, it));
        config.deny.extend(Vec::from_iter(moved));
    }
    Ok(config.workspace(root, Access::ReadWrite).first_folder(here))
}

/// A glob with a slash counts from the workspace's top. Whoever types it in a subfolder may mean
/// that folder, and a guard must not miss what they meant.
fn glob_within(folder: &Path, glob: &str) -> Option<String> {
    let glob = glob.trim();
    let is_anchored = ["~/", "../", "!"].iter().any(|it| glob.starts_with(it));
    if is_anchored || !glob.trim_end_matches('/').contains('/') {
        return None;
    }
    let mut moved = String::from("./");
    for letter in folder.to_string_lossy().chars() {
        match letter {
            '*' | '?' | '[' | ']' | '{' | '}' | '\\' => moved.extend(['\\', letter]),
            char::REPLACEMENT_CHARACTER => moved.push('*'),
            _ => moved.push(letter),
        }
    }
    let glob = glob.trim_start_matches("./").trim_start_matches('/');
    Some(format!("{moved}/{glob}"))
}

/// `--cwd` counts from the current folder. If that lies outside the workspace, it may count from there too.
pub fn start_in(config: Config, typed: PathBuf) -> Result<Config> {
    let Some(workspace) = &config.workspace else {
        return Ok(config.start_in(typed));
    };
    let top = resolve_host_path(&workspace.path);
    let here = folder()?;
    let from_here = here.join(expand_home(&typed));
    if here.starts_with(&top) || resolve_host_path(&from_here).starts_with(&top) {
        return Ok(config.start_in(from_here));
    }
    Ok(config.start_in(typed))
}
