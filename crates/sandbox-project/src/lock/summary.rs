//! Differences as lines for a person: by file where there are few, and by package where there are many.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{ChangeKind, Difference};

/// Up to this many differences are each named, and a brief description has this many lines.
const FEW: usize = 20;
/// Up to this many in one package are each named, however many there are in all.
const FEW_IN_PACKAGE: usize = 2;

/// A line for each difference, or for each package that has many.
pub fn describe(changes: &[Difference]) -> Vec<String> {
    if changes.len() <= FEW {
        return changes.iter().map(Difference::to_string).collect();
    }
    let mut packages: BTreeMap<PathBuf, Vec<&Difference>> = BTreeMap::new();
    for change in changes {
        packages
            .entry(package_of(&change.path))
            .or_default()
            .push(change);
    }
    let mut packages = Vec::from_iter(packages);
    // An edit to a package that was there already must not drown among new ones.
    packages.sort_by_key(|(package, changes)| is_whole(package, changes));

    let mut lines = Vec::new();
    for (package, changes) in packages {
        if is_whole(&package, &changes) && changes.len() > 1 {
            lines.push(format!("{} ({} entries)", changes[0], changes.len()));
        } else if changes.len() <= FEW_IN_PACKAGE {
            lines.extend(changes.iter().map(ToString::to_string));
        } else {
            lines.push(format!(
                "changed: {} ({})",
                printable(&package),
                tally(&changes)
            ));
        }
    }
    lines
}

/// The first lines of [`describe`], and how many more there are.
pub fn describe_briefly(changes: &[Difference]) -> Vec<String> {
    let mut lines = describe(changes);
    if lines.len() > FEW {
        let more = lines.split_off(FEW).len();
        lines.push(format!("and {more} more"));
    }
    lines
}

/// A name is the package's choice, and could hold a terminal's control codes.
pub(super) fn printable(path: &Path) -> String {
    path.to_string_lossy().escape_debug().to_string()
}

/// Whether the package has come or gone altogether.
fn is_whole(package: &Path, changes: &[&Difference]) -> bool {
    let kind = changes[0].kind;
    changes[0].path == package
        && matches!(kind, ChangeKind::Added | ChangeKind::Deleted)
        && changes.iter().all(|change| change.kind == kind)
}

fn tally(changes: &[&Difference]) -> String {
    let mut parts = Vec::new();
    for (kind, verb) in [
        (ChangeKind::Modified, "modified"),
        (ChangeKind::Added, "added"),
        (ChangeKind::Deleted, "removed"),
    ] {
        let count = changes.iter().filter(|change| change.kind == kind).count();
        if count > 0 {
            parts.push(format!("{count} {verb}"));
        }
    }
    parts.join(", ")
}

fn package_of(path: &Path) -> PathBuf {
    let names: Vec<_> = path.iter().map(|name| name.to_string_lossy()).collect();
    let after = |folder: &str| Some(names.iter().position(|name| name == folder)? + 1);
    let name_at = |index: usize| names.get(index).map_or("", |name| name);
    let length = if let Some(start) = after("site-packages") {
        start + 1
    } else if let Some(start) = after("node_modules") {
        let name = name_at(start);
        let holds_packages = name.starts_with('@') || [".pnpm", ".bun", ".store"].contains(&name);
        start + 1 + usize::from(holds_packages)
    } else if let Some(start) = after("gems") {
        start + 1
    } else if let Some(start) = after("vendor") {
        // Go's are `host.name/owner/module`.
        let is_host = name_at(start).ends_with(char::is_alphabetic) && name_at(start).contains('.');
        start + if is_host { 3 } else { 1 }
    } else {
        after("bin").unwrap_or(names.len())
    };
    path.iter().take(length).collect()
}
