//! Copies the user's registry settings into a private home, without their secrets.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use sandbox_core::{Error, Result};
use sandbox_process::{
    COPIED_RULES_HEADING, Context, Layout, Node, Protection, Reason, home, read_small,
};
use sandbox_settings::{
    Format, Unreadable, allowed_settings, certificate_files, git_config, without_tokens,
};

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
        (".config/go/env", _) if std::env::var_os("GOENV").is_some() => {
            home::configured("GOENV", name)
        }
        (".config/uv/uv.toml", _) if std::env::var_os("UV_CONFIG_FILE").is_some() => {
            home::configured("UV_CONFIG_FILE", name)
        }
        (_, Some((".gradle", rest))) => {
            Some(home::configured("GRADLE_USER_HOME", ".gradle")?.join(rest))
        }
        (_, Some((".cargo", rest))) => Some(home::configured("CARGO_HOME", ".cargo")?.join(rest)),
        (_, Some((".config", rest))) => {
            Some(home::configured("XDG_CONFIG_HOME", ".config")?.join(rest))
        }
        _ => Some(std::env::home_dir()?.join(name)),
    }
}

pub(super) fn read_host_file(name: &str) -> Option<(PathBuf, Vec<u8>)> {
    let path = host_file(name)?;
    let content = fs::read(&path).ok()?;
    Some((path, content))
}

/// Whether each run writes the file at `name` within the private home anew.
pub(super) fn is_copy(name: &Path) -> bool {
    let mut names = FILES.iter().map(|(name, _)| *name);
    names.any(|copied| name == copied && host_file(copied).is_some_and(|file| file.exists()))
}

/// The files that each run copies, relative to home.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    FILES.iter().map(|(name, _)| *name)
}

/// What a sandbox puts into its private home, by the names there.
#[derive(Default)]
pub(super) struct Copies {
    files: BTreeMap<String, Vec<u8>>,
    links: Vec<(PathBuf, PathBuf)>,
    /// Each with the heading that marks an earlier run's copy.
    withdrawn: Vec<(String, &'static [u8])>,
    /// The names that lead to the user's own files, and so need no copy.
    granted: Vec<PathBuf>,
}

impl Copies {
    pub(super) fn of_settings(protection: &Protection, granted: Vec<PathBuf>) -> Result<Self> {
        let mut copies = Self {
            granted,
            ..Self::default()
        };
        for &(name, format) in FILES {
            if !copies.is_granted(name.as_ref())
                && let Some((path, original)) = read_host_file(name)
            {
                let mut copy = copy_of(&path, format, original)?;
                if format == Some(Format::Git) && !protection.may_copy_git_identity() {
                    copy = without_identity(&copy);
                }
                copies.add(name, copy);
            }
        }
        Ok(copies)
    }

    pub(super) fn get(&self, name: &str) -> Option<&[u8]> {
        self.files.get(name).map(Vec::as_slice)
    }

    pub(super) fn add(&mut self, name: &str, content: Vec<u8>) {
        self.files.insert(name.to_owned(), content);
    }

    pub(super) fn append(&mut self, name: &str, lines: &[u8]) {
        self.files.entry(name.to_owned()).or_default().extend(lines);
    }

    /// Makes `name` lead to `target`, unless the project has something of its own there.
    pub(super) fn link(&mut self, name: PathBuf, target: &Path) {
        self.links.push((name, target.to_owned()));
    }

    /// Removes the file at `name`, if it starts with `heading`.
    pub(super) fn withdraw(&mut self, name: &str, heading: &'static [u8]) {
        self.withdrawn.push((name.to_owned(), heading));
    }

    fn is_granted(&self, name: &Path) -> bool {
        self.granted.iter().any(|granted| name.starts_with(granted))
    }

    pub(super) fn write(&self, private_home: &Path, protection: &Protection) -> Result<()> {
        for (name, content) in &self.files {
            if !self.is_granted(name.as_ref()) {
                write_in_home(private_home, name, content)?;
            }
        }
        let folder = Dir::open_ambient_dir(private_home, ambient_authority())
            .context(private_home.display())?;
        // If one of these fails, a tool only misses a shortcut, or finds what a command has put there.
        for (name, target) in &self.links {
            let _ = folder.create_dir_all(name.parent().unwrap_or(name));
            let _ = folder.symlink_contents(target, name);
        }
        for (name, heading) in &self.withdrawn {
            if read_small(&private_home.join(name)).is_some_and(|text| text.starts_with(heading)) {
                let _ = folder.remove_file(name);
            }
        }
        if self.is_granted(IGNORE_FILE.as_ref()) {
            return Ok(());
        }
        copy_ignore_rules(private_home, protection)
    }
}

/// Removes the links in the private home's folder `name` whose targets the user has deleted.
pub(super) fn remove_dead_links(private_home: &Path, name: &str) {
    let home = Dir::open_ambient_dir(private_home, ambient_authority());
    let Ok(folder) = home.and_then(|home| home.open_dir(name)) else {
        return;
    };
    for entry in folder.entries().into_iter().flatten().flatten() {
        let target = folder.read_link_contents(entry.file_name());
        if target.is_ok_and(|target| target.is_absolute() && !target.exists()) {
            let _ = entry.remove_file();
        }
    }
}

fn copy_ignore_rules(private_home: &Path, protection: &Protection) -> Result<()> {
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
    allowed_settings(format, &original).map_err(|cause| unreadable(path, cause))
}

pub(super) fn unreadable(path: &Path, cause: Unreadable) -> Error {
    let action = format!("reading the settings in {}", path.display());
    Error::io(action, io::Error::new(io::ErrorKind::InvalidData, cause))
}

/// The certificate files that the user's settings name.
pub(super) fn certificates() -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for &(name, format) in FILES {
        // `Copies` reports a file that does not parse.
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
