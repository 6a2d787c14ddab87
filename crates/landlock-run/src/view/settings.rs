//! Copies the user's registry settings into a private home, without their secrets.

use std::path::{Path, PathBuf};
use std::{fs, io};

use sandbox_core::{Error, Result};
use sandbox_process::{Layout, Node, Protection, Reason, home};
use sandbox_settings::{
    Format, Unreadable, allowed_settings, certificate_files, git_config, package_locations,
    without_tokens,
};

use super::copies::Copies;
use super::languages::paths_in;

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

pub(super) fn read_host_file(name: &str) -> Option<(PathBuf, Vec<u8>)> {
    let path = home::settings_file(name)?;
    let content = fs::read(&path).ok()?;
    Some((path, content))
}

/// Whether each run writes the file at `name` within the private home anew.
pub(super) fn is_copy(name: &Path) -> bool {
    let mut names = FILES.iter().map(|(name, _)| *name);
    names.any(|copied| {
        name == copied && home::settings_file(copied).is_some_and(|file| file.exists())
    })
}

/// The files that each run copies, relative to home.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    FILES.iter().map(|(name, _)| *name)
}

pub(super) fn copies(protection: &Protection, granted: Vec<PathBuf>) -> Result<Copies> {
    let mut copies = Copies::new(granted);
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

/// The local packages that the user's settings give as `find-links`. Of a folder that holds anything
/// else, such as `~/Downloads`, these are only the packages.
pub(super) fn local_packages() -> Vec<PathBuf> {
    let variable = std::env::var("PIP_FIND_LINKS").unwrap_or_default();
    let mut locations = Vec::from_iter(variable.split_whitespace().map(String::from));
    for &(name, format) in FILES {
        if let Some(format @ (Format::Pip | Format::Uv)) = format
            && let Some((_, text)) = read_host_file(name)
        {
            locations.extend(package_locations(format, &text).unwrap_or_default());
        }
    }
    let mut paths = Vec::new();
    for location in &locations {
        let folder = Path::new(location.strip_prefix("file://").unwrap_or(location));
        let (packages, others): (Vec<_>, Vec<_>) = paths_in(folder)
            .into_iter()
            .partition(|path| is_package(path));
        if others.is_empty() && folder.is_dir() {
            paths.push(folder.to_owned());
        } else {
            paths.extend(packages);
        }
    }
    paths
}

fn is_package(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_version =
        |text: &str| text.contains('.') && text.starts_with(|first: char| first.is_ascii_digit());
    let source = name
        .strip_suffix(".tar.gz")
        .and_then(|stem| stem.rsplit_once('-'));
    name.ends_with(".whl") || source.is_some_and(|(_, version)| is_version(version))
}

/// Without mounts, cargo and Yarn see that a folder above the project has settings, and stop if they cannot read them.
pub(super) fn show_settings_above(project: &Path, layout: &mut Layout) {
    let files = [
        (".cargo/config", Format::Cargo),
        (".cargo/config.toml", Format::Cargo),
        (".yarnrc", Format::Yarnrc),
        (".yarnrc.yml", Format::YarnrcYml),
    ];
    for folder in project.ancestors().skip(1) {
        for (name, format) in files {
            let is_free_of_secrets = |text: Vec<u8>| without_tokens(format, &text) == Ok(None);
            let file = folder.join(name);
            if file.is_file()
                && let Ok(file) = file.canonicalize()
                && layout.host_path(&file).is_none()
                && fs::read(&file).is_ok_and(is_free_of_secrets)
            {
                layout.set(&file, Node::read_only(&file), Reason::Toolchain);
            }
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
