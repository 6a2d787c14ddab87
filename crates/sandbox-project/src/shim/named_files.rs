//! Showing the script or the package that a command line names outside the project.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};

use sandbox_core::{Access, Key, Policy, Remedy, Result};
use sandbox_guard::Guards;

use super::arguments::{Kind, NamedFile, has_any_ending};
use super::folder::starts_with;
use super::writable::{Route, Writable};

const SCRIPT_ENDINGS: &str = ".py .pyw .pyz .js .mjs .cjs .jsx .ts .mts .cts .tsx .rb .go";
const REQUIREMENTS_ENDINGS: &str = ".txt .in .pip .lock .toml";

/// What becomes of a file that an argument names.
pub(super) enum Verdict {
    /// It needs no grant, or is not the kind of file that its place calls for.
    Leave,
    /// This canonical path is to be readable.
    Show(PathBuf),
    /// It is outside the project, and only the user's own grant may show it.
    Withhold(PathBuf, Option<Remedy>),
}

pub(super) fn judge(
    file: &NamedFile<'_>,
    project: Option<&Path>,
    writable: &Writable,
) -> Result<Verdict> {
    let Some(route) = Route::of(file.path.as_ref()) else {
        return Ok(Verdict::Leave);
    };
    // The sandbox has its own of these.
    let is_stream = route
        .steps()
        .any(|step| step.starts_with("/proc") || step.starts_with("/dev/fd"));
    let is_in_project = project.is_some_and(|root| route.target.starts_with(root));
    if is_stream || is_in_project || !route.target.is_file() {
        return Ok(Verdict::Leave);
    }
    let guards = Guards::new(&Policy::new(), None)?;
    if guards.check_grant(&route.target).is_err() {
        return Ok(Verdict::Withhold(route.target, None));
    }
    let everything = guards.area(Path::new("/"));
    let is_secret = everything.is_lifted_by_naming(&route.target, Access::ReadOnly);
    // A command could have pointed such a link at any of the user's files.
    let is_planted = route.links.iter().any(|link| writable.holds(link));
    if is_secret || is_planted {
        let remedy = Remedy::Allow {
            key: Key::AllowRead,
            value: Some(route.target.to_string_lossy().into_owned()),
        };
        return Ok(Verdict::Withhold(route.target, Some(remedy)));
    }
    if !is_of_kind(&route.target, file.kind) {
        return Ok(Verdict::Leave);
    }
    Ok(Verdict::Show(route.target))
}

/// An option that is unknown here can make its value pass for the script.
fn is_of_kind(path: &Path, kind: Kind) -> bool {
    let name = path.as_os_str().as_bytes();
    match kind {
        Kind::Script => has_any_ending(name, SCRIPT_ENDINGS) || starts_with(path, b"#!"),
        Kind::Requirements => has_any_ending(name, REQUIREMENTS_ENDINGS),
        Kind::Package => true,
    }
}

/// The argument that names `target` in the sandbox, which has neither the links
/// nor the other folders on the way there.
pub(super) fn argument_for(argument: &OsString, file: &NamedFile<'_>, target: &Path) -> OsString {
    let mut plain = std::env::current_dir().unwrap_or_default();
    let mut components = Path::new(file.path).components().peekable();
    while components.next_if_eq(&Component::ParentDir).is_some() {
        plain.pop();
    }
    plain.extend(components);
    if plain == target {
        return argument.clone();
    }
    let option = &argument.as_bytes()[..argument.len() - file.path.len()];
    OsString::from_vec([option, target.as_os_str().as_bytes()].concat())
}
