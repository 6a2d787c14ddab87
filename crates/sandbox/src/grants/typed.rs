//! From what the user types to what is saved.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use sandbox_core::{Error, Policy, Result, expand_home, resolve_host_path};
use sandbox_guard::Guards;

use super::{Grant, Kind, Scope};

/// The grants that one typed value stands for, checked as a run in `project` would check
/// them. A path may be relative or start with `~`, and any other value may be a list with commas.
pub fn parse(kind: Kind, value: &OsStr, project: Option<&Path>) -> Result<Vec<Grant>> {
    if !matches!(kind, Kind::Read | Kind::Write) {
        return parse_list(kind, value);
    }
    let typed = typed_path(value)?;
    let target = resolve_host_path(typed);
    let is_creatable = kind == Kind::Write && project.is_some_and(|root| target.starts_with(root));
    let grant = Grant::new(kind, target.as_os_str());
    if !target.exists() && !is_creatable {
        return Err(missing(&target));
    }
    let grant = grant?;
    refuse_planted_link(kind, typed, &target, project)?;
    Guards::new(&Policy::new(), None)?.check_grant(&target)?;
    Ok(vec![grant])
}

/// For each grant in a typed value, the saved ones that it could mean, the likeliest first.
/// A path may have gone, or have become a link, since it was saved.
pub fn meanings(kind: Kind, value: &OsStr) -> Result<Vec<Vec<Grant>>> {
    if !matches!(kind, Kind::Read | Kind::Write) {
        let grants = parse_list(kind, value)?;
        return Ok(grants.into_iter().map(|grant| vec![grant]).collect());
    }
    let typed = absolute(typed_path(value)?)?;
    let mut grants = Vec::new();
    // Ever more of it is resolved.
    for folder in Vec::from_iter(typed.ancestors()).into_iter().rev() {
        let mut path = resolve_host_path(folder);
        path.extend(typed.components().skip(folder.components().count()));
        grants.extend(Grant::new(kind, path.as_os_str()));
    }
    if grants.is_empty() {
        grants.push(Grant::new(kind, typed.as_os_str())?);
    }
    Ok(vec![grants])
}

fn parse_list(kind: Kind, value: &OsStr) -> Result<Vec<Grant>> {
    let text = value.to_string_lossy();
    let items = text.split(',').map(str::trim);
    items.map(|item| Grant::new(kind, item.as_ref())).collect()
}

fn typed_path(value: &OsStr) -> Result<&Path> {
    if value.is_empty() {
        return Err(Error::InvalidPolicy("a path cannot be empty".into()));
    }
    Ok(Path::new(value))
}

fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(expand_home(path))
        .map_err(|error| Error::io(path.display().to_string(), error))
}

fn missing(path: &Path) -> Error {
    let text = path.to_string_lossy();
    let advice = if text.contains(',') {
        "; put spaces between paths, since a comma may be a part of one"
    } else if text.contains(['*', '?']) {
        "; a grant names one file or folder, with no wildcard"
    } else {
        ""
    };
    let path = text.replace(char::is_control, "?");
    Error::InvalidPolicy(format!("{path} does not exist{advice}"))
}

/// A command can put a link where it may write, and then provoke advice to grant that name.
fn refuse_planted_link(
    kind: Kind,
    typed: &Path,
    target: &Path,
    project: Option<&Path>,
) -> Result<()> {
    let typed = absolute(typed)?;
    let links = Vec::from_iter(typed.ancestors().filter(|step| step.is_symlink()));
    let stays_in_project = project.is_some_and(|root| target.starts_with(root));
    if links.is_empty() || (kind == Kind::Read && stays_in_project && target.exists()) {
        return Ok(());
    }

    let mut saved = Scope::Global.load()?;
    if let Some(root) = project {
        saved.extend(Scope::Project(root.into()).load()?);
        saved.push(Grant::Write(root.into()));
    }
    for link in links {
        let folder = resolve_host_path(link.parent().unwrap_or(link));
        let opens = |grant: &Grant| matches!(grant, Grant::Write(root) if folder.starts_with(root));
        if saved.iter().any(opens) || !link.exists() {
            let leads_to = link.read_link().unwrap_or_default();
            return Err(Error::InvalidPolicy(format!(
                "{link:?} is a link to {leads_to:?}, which a command could have made; if you mean its target, name that"
            )));
        }
    }
    Ok(())
}
