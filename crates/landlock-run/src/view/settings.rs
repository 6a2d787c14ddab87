//! Copies the user's registry settings into a private home, without their secrets.

use std::path::{Path, PathBuf};
use std::{fs, io};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use sandbox_core::Result;
use sandbox_process::{
    COPIED_RULES_HEADING, Context, Layout, Node, Protection, Reason, home, read_small,
};
use sandbox_settings::{Format, allowed_settings, certificate_files, git_config, without_tokens};

/// The files, relative to home. One without a format is a plain list, and is copied as it is.
const FILES: &[(&str, Option<Format>)] = &[
    (".bundle/config", Some(Format::Bundle)),
    (".bunfig.toml", Some(Format::Bunfig)),
    (".cargo/config", Some(Format::Cargo)),
    (".cargo/config.toml", Some(Format::Cargo)),
    (".config/git/config", Some(Format::Git)),
    (".config/go/env", Some(Format::GoEnv)),
    (".config/mise/config.toml", Some(Format::Mise)),
    (".config/pip/pip.conf", Some(Format::Pip)),
    (".config/pnpm/rc", Some(Format::Npmrc)),
    (".config/uv/uv.toml", Some(Format::Uv)),
    (".gemrc", Some(Format::Gemrc)),
    (".gitconfig", Some(Format::Git)),
    (".npmrc", Some(Format::Npmrc)),
    (".pip/pip.conf", Some(Format::Pip)),
    (".tool-versions", None),
    (".yarnrc", Some(Format::Yarnrc)),
    (".yarnrc.yml", Some(Format::YarnrcYml)),
];

const IGNORE_FILE: &str = ".config/git/ignore";

/// The user's own copy of the file that a tool looks for at `name` within home.
pub(crate) fn host_file(name: &str) -> Option<PathBuf> {
    match (name, name.split_once('/')) {
        (".npmrc", _) => home::configured("NPM_CONFIG_USERCONFIG", name),
        (".config/pip/pip.conf", _) if std::env::var_os("PIP_CONFIG_FILE").is_some() => {
            home::configured("PIP_CONFIG_FILE", name)
        }
        (_, Some((".cargo", rest))) => Some(home::configured("CARGO_HOME", ".cargo")?.join(rest)),
        (_, Some((".config", rest))) => {
            Some(home::configured("XDG_CONFIG_HOME", ".config")?.join(rest))
        }
        _ => Some(std::env::home_dir()?.join(name)),
    }
}

fn read_host_file(name: &str) -> Option<(PathBuf, Vec<u8>)> {
    let path = host_file(name)?;
    let content = fs::read(&path).ok()?;
    Some((path, content))
}

/// Whether each run writes the file at `name` within the private home anew.
pub(super) fn is_copy(name: &Path) -> bool {
    let mut names = FILES.iter().map(|(name, _)| *name);
    names.any(|copied| name == copied && host_file(copied).is_some_and(|file| file.exists()))
}

/// `linked` are the names within the home that lead to the user's own files, and so need no copy.
pub(super) fn copy_into(
    private_home: &Path,
    protection: &Protection,
    linked: &[PathBuf],
) -> Result<()> {
    let is_linked = |name: &str| linked.iter().any(|link| Path::new(name).starts_with(link));
    for &(name, format) in FILES.iter().filter(|(name, _)| !is_linked(name)) {
        if let Some((path, original)) = read_host_file(name) {
            let mut copy = copy_of(&path, format, original)?;
            if format == Some(Format::Git) && !protection.may_copy_git_identity() {
                copy = without_identity(&copy);
            }
            write_in_home(private_home, name, &copy)?;
        }
    }
    if is_linked(IGNORE_FILE) {
        return Ok(());
    }
    // Tools such as ripgrep read git's global rules too.
    let ignore_rules = protection.global_ignore_rules();
    // The home lasts, so a copy must also lose the rules that the user has dropped.
    let is_copy = |text: Vec<u8>| text.starts_with(COPIED_RULES_HEADING);
    if !ignore_rules.is_empty() || read_small(&private_home.join(IGNORE_FILE)).is_some_and(is_copy)
    {
        write_in_home(
            private_home,
            IGNORE_FILE,
            &[COPIED_RULES_HEADING, ignore_rules].concat(),
        )?;
    }
    Ok(())
}

fn without_identity(config: &[u8]) -> Vec<u8> {
    let mut kept = Vec::new();
    for item in git_config::items(config).flatten() {
        if *item.section != *b"user" {
            kept.extend_from_slice(config[item.span].trim_ascii_end());
            kept.push(b'\n');
        }
    }
    kept
}

/// Commands can write to `private_home`, so nothing in it is trusted to be what its name says.
fn write_in_home(private_home: &Path, name: &str, content: &[u8]) -> Result<()> {
    let folder =
        Dir::open_ambient_dir(private_home, ambient_authority()).context(private_home.display())?;
    let is_same_size = folder
        .symlink_metadata(name)
        .is_ok_and(|now| now.is_file() && now.len() == content.len() as u64);
    if is_same_size && folder.read(name).is_ok_and(|now| now == content) {
        return Ok(());
    }
    let _ = folder.remove_file(name);
    let parent = Path::new(name).parent().unwrap_or("".as_ref());
    // An earlier run's grant has left such a link.
    for above in parent.ancestors() {
        if folder
            .read_link_contents(above)
            .is_ok_and(|target| target.is_absolute())
        {
            let _ = folder.remove_file(above);
        }
    }
    let written = folder
        .create_dir_all(parent)
        .and_then(|()| folder.write(name, content));
    written.context(format!(
        "copying {name} into the private home {}, which is safe to delete",
        private_home.display()
    ))
}

/// To skip a file that does not parse would send the names of private packages to the public registry.
fn copy_of(path: &Path, format: Option<Format>, original: Vec<u8>) -> Result<Vec<u8>> {
    let Some(format) = format else {
        return Ok(original);
    };
    allowed_settings(format, &original)
        .map_err(|cause| io::Error::new(io::ErrorKind::InvalidData, cause))
        .context(format!("reading the settings in {}", path.display()))
}

/// The certificate files that the user's settings name.
pub(super) fn certificates() -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for &(name, format) in FILES {
        // `copy_into` reports a file that does not parse.
        if let Some(format) = format
            && let Some((_, text)) = read_host_file(name)
            && let Ok(files) = certificate_files(format, &text)
        {
            paths.extend(files.into_iter().map(PathBuf::from));
        }
    }
    paths
}

/// Without mounts, cargo sees that a folder above the project has a config, and stops if it cannot read it.
pub(super) fn show_cargo_configs_above(project: &Path, layout: &mut Layout) {
    let names = [".cargo/config", ".cargo/config.toml"];
    let configs = project
        .ancestors()
        .skip(1)
        .flat_map(|folder| names.map(|name| folder.join(name)));
    let is_free_of_secrets = |text: Vec<u8>| without_tokens(Format::Cargo, &text) == Ok(None);
    for config in configs
        .filter(|config| config.is_file())
        .filter_map(|config| config.canonicalize().ok())
    {
        if layout.host_path(&config).is_none() && fs::read(&config).is_ok_and(is_free_of_secrets) {
            layout.set(&config, Node::read_only(&config), Reason::Toolchain);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_does_not_parse_is_named_with_the_cause() {
        let text = b"[registry]\ntoken = \"made-up\n".to_vec();
        let error = copy_of("/h/config.toml".as_ref(), Some(Format::Cargo), text).unwrap_err();
        let message = error.to_string();
        assert!(message.contains("/h/config.toml: line 2: "), "{message}");
        assert!(!message.contains("made-up"), "{message}");
    }

    #[test]
    fn a_plain_list_is_copied_as_it_is() {
        let text = b"# mine\n*.key\n.token\n";
        assert_eq!(copy_of("ignore".as_ref(), None, text.into()).unwrap(), text);
    }
}
