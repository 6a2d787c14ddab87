//! The verdicts on the paths in one granted folder.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use sandbox_core::{Access, Guard, Policy, ProvidedMount, Result};
use sandbox_settings::Format;

use crate::files::route;
use crate::names::{self, fold, fold_path};
use crate::{Anchors, Guards, Secrecy, git, home, read_small};

/// One granted file or folder, under a sandbox's guards.
///
/// Its rules apply to what lies below it. So a project within `node_modules` is
/// guarded as any other, and to mount a secret file by name shows it.
pub struct Area {
    guards: Guards,
    root: PathBuf,
    /// The hidden places below the root, folded.
    hidden: Vec<(PathBuf, Guard)>,
    /// If not, its paths are a provider's, and the host knows nothing about them.
    is_on_host: bool,
}

/// Why a path cannot be changed or created.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Protection {
    /// The reason.
    pub guard: Guard,
    /// What to name in a denial: the path itself, or a folder above it.
    pub unit: PathBuf,
    /// Where the protection starts. A grant of a folder above that lifts nothing.
    pub start: PathBuf,
}

impl Area {
    pub(crate) fn new(guards: Guards, root: &Path) -> Self {
        let mut area = Self {
            guards,
            root: root.into(),
            hidden: Vec::new(),
            is_on_host: true,
        };
        let mut hidden = Vec::new();
        for (place, guard) in area.guards.hidden() {
            if place.starts_with(root) && place != root {
                hidden.push((fold_path(place), guard));
            }
        }
        hidden.extend(
            area.home_within()
                .map(|home| (fold_path(&home), Guard::Credentials)),
        );
        area.hidden = hidden;
        area
    }

    /// The guards on a provider's files, which are judged by the paths that commands see.
    pub fn provided(policy: &Policy, mount: &ProvidedMount) -> Result<Self> {
        Ok(Self {
            guards: Guards::provided(policy, mount)?,
            root: mount.guest.clone().into(),
            hidden: Vec::new(),
            is_on_host: false,
        })
    }

    fn is_git_folder(&self, folder: &Path) -> bool {
        if self.is_on_host {
            return git::is_git_folder(folder);
        }
        names::is_dot_git(&fold(folder.file_name().unwrap_or_default()))
    }

    /// The user's home, if this is the workspace and holds it. It is then hidden.
    pub fn home_within(&self) -> Option<PathBuf> {
        let workspace = self.guards.policy().workspace.as_ref()?;
        let home = home::folder()?;
        (workspace.path == self.root && home.starts_with(&self.root)).then_some(home)
    }

    /// Its canonical path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The guards that it is under.
    pub fn guards(&self) -> &Guards {
        &self.guards
    }

    /// All that its verdicts by name take from the policy and the host. While this text is the
    /// same, one build of this program gives a path the same verdicts, anchors apart.
    pub fn fingerprint(&self) -> String {
        let settings = &self.guards.0;
        let paths = &settings.policy.paths;
        let denied = settings.deny.as_ref().map(|deny| &deny.absolute_meanings);
        let grants = (&settings.roots, &paths.allow_read, &paths.allow_write);
        let hidden = (&self.hidden, &paths.deny, denied);
        let masks = settings.masks_secret_files;
        format!("{:?} {grants:?} {hidden:?} {masks}", self.root)
    }

    /// Whether `path` is a dependency folder, or lies in one.
    pub fn is_among_dependencies(&self, path: &Path) -> bool {
        path.strip_prefix(self.root())
            .is_ok_and(names::is_in_dependencies)
    }

    /// What may be secret about `name` in the canonical `folder`. It is asked for
    /// every file, so an ordinary name costs no allocation.
    pub fn secrecy(&self, folder: &Path, name: &OsStr, anchors: &Anchors) -> Option<Secrecy> {
        if !self.hidden.is_empty() || self.guards.denies_more() {
            let hidden = self.hiding_guard(&folder.join(name));
            if let Some(guard) = hidden {
                return Some(Secrecy::Hidden(guard));
            }
        }
        let secrecy = anchors
            .secrecy(folder, name)
            .or_else(|| self.secrecy_by_name(folder, name))?;
        let path = folder.join(name);
        let is_named = path == self.root || self.guards.named().any(|named| named == path);
        let is_in_force = secrecy.covers_folders() || self.guards.0.masks_secret_files;
        (is_in_force && !is_named).then_some(secrecy)
    }

    /// The same, for a whole path.
    pub fn secrecy_of(&self, path: &Path, anchors: &Anchors) -> Option<Secrecy> {
        self.secrecy(path.parent()?, path.file_name()?, anchors)
    }

    fn secrecy_by_name(&self, folder: &Path, name: &OsStr) -> Option<Secrecy> {
        let name = fold(name);
        let secrecy = if git::is_config_name(&name) && self.is_git_folder(folder) {
            Secrecy::Settings(Format::Git)
        } else {
            names::secrecy(&fold(folder.file_name().unwrap_or_default()), &name)?
        };
        (!self.is_among_dependencies(folder)).then_some(secrecy)
    }

    /// Why `path`, or a folder above it, is hidden.
    fn hiding_guard(&self, path: &Path) -> Option<Guard> {
        if !self.hidden.is_empty() {
            let folded = fold_path(path);
            let mut hidden = self.hidden.iter();
            if let Some((_, guard)) = hidden.find(|(place, _)| folded.starts_with(place)) {
                return Some(*guard);
            }
        }
        self.is_denied(path).then_some(Guard::Denied)
    }

    fn is_denied(&self, path: &Path) -> bool {
        let Some(deny) = &self.guards.0.deny else {
            return false;
        };
        // A folder on the way to a grant must show. The rest of it stays hidden.
        if self.guards.named().any(|named| named.starts_with(path)) {
            return false;
        }
        for step in path
            .ancestors()
            .take_while(|step| step.starts_with(&self.root))
        {
            if self.guards.named().any(|named| named == step) {
                return false;
            }
            let others = self.guards.0.roots.iter().map(PathBuf::as_path);
            if path != self.root && deny.matches(step, others.chain([self.root.as_path()])) {
                return true;
            }
        }
        false
    }

    /// Why the canonical `path` may not be changed or created, unless a grant
    /// lifts that. `is_link` tells whether it is, or would be, a symbolic link.
    pub fn protection(&self, path: &Path, is_link: bool, anchors: &Anchors) -> Option<Protection> {
        let by_name = self.protection_by_name(path, is_link);
        let anchored = anchors.protection(path, is_link);
        // No grant of a folder around it may lift this one.
        if let Some(in_use) = anchored
            .as_ref()
            .filter(|anchored| anchored.guard == Guard::InUse)
        {
            return (!self.guards.lifts(path, &in_use.unit)).then(|| in_use.clone());
        }
        // What `.git` holds has finer rules by name, but a hook may lead there.
        let protection = match (by_name, anchored) {
            (Some(by_name), Some(anchored)) => {
                let is_finer =
                    by_name.guard == Guard::GitHistory && anchored.guard != Guard::GitHistory;
                let guard = if is_finer {
                    anchored.guard
                } else {
                    by_name.guard
                };
                Protection { guard, ..by_name }
            }
            (by_name, anchored) => by_name.or(anchored)?,
        };
        (!self.is_lifted(path, &protection.start)).then_some(protection)
    }

    fn is_lifted(&self, path: &Path, start: &Path) -> bool {
        // As for `~/.claude`, which is then a root of its own.
        let lifts_all = |named: &Path| {
            path.starts_with(named)
                && names::starts_rule(&fold(named.file_name().unwrap_or_default()))
        };
        // Git replaces a file through its lock.
        let is_lock = path
            .extension()
            .is_some_and(|extension| extension == "lock");
        let is_its_lock = |named: &Path| is_lock && named == path.with_extension("");
        let mut named = self.guards.named_for_writing();
        self.guards.lifts(path, start) || named.any(|named| lifts_all(named) || is_its_lock(named))
    }

    fn protection_by_name(&self, path: &Path, is_link: bool) -> Option<Protection> {
        let relative = path.strip_prefix(&self.root).ok()?;
        let folded: Vec<_> = relative.iter().map(fold).collect();
        let folded: Vec<&str> = folded.iter().map(AsRef::as_ref).collect();
        let rule = names::rule(&folded, is_link)?;
        let up_to = |count: usize| {
            let mut path = self.root.clone();
            path.extend(relative.iter().take(count));
            path
        };
        Some(Protection {
            guard: rule.guard,
            unit: up_to(rule.shown),
            start: up_to(rule.start + 1),
        })
    }

    /// The guard that holds the canonical `path` now, in an area with this access.
    /// It is for a person's question, and looks at the host afresh.
    pub(crate) fn guard_on(&self, path: &Path, access: Access) -> Option<Guard> {
        let mut anchors = Anchors::default();
        // What cannot be listed is then judged by its name alone.
        let _ = anchors.add_folder_for_writing(self, path.parent()?);
        if let Some(secrecy) = self.secrecy_of(path, &anchors)
            && (secrecy.covers_folders() || path.is_file())
            && let Some(mask) = secrecy.mask(path, &mut anchors, || read_small(path))
        {
            return Some(mask.guard);
        }
        self.guard_on_changes(path, access, &anchors)
    }

    /// The same for a provider's `path`. No content is read, so a key counts as a private one.
    pub fn guard_by_name(&self, path: &Path, access: Access) -> Option<Guard> {
        let anchors = Anchors::default();
        match self.secrecy_of(path, &anchors) {
            Some(Secrecy::Hidden(guard)) => Some(guard),
            Some(Secrecy::Whole | Secrecy::Key(_)) => Some(Guard::SecretFile),
            _ => self.guard_on_changes(path, access, &anchors),
        }
    }

    fn guard_on_changes(&self, path: &Path, access: Access, anchors: &Anchors) -> Option<Guard> {
        if self.is_only_readable(path, anchors) {
            return Some(Guard::ReadOnly);
        }
        let protection = self.protection(path, false, anchors)?;
        let is_granted = protection.guard == Guard::GitHistory
            && self.guards.policy().allows_git_write()
            && path != protection.start;
        (access == Access::ReadWrite && !is_granted).then_some(protection.guard)
    }

    /// Whether a link at `path` with the text `target` would show a dependency
    /// folder, or a part of one, under a name that looks like the project's own.
    /// What a command plants there would then be as good as planted in the project.
    pub fn exposes_dependencies(&self, path: &Path, target: &Path) -> bool {
        self.dependency_behind(path, target)
            .is_some_and(|reached| !reached.is_file())
    }

    /// Where such a link leads, even if that is only a file.
    pub fn dependency_behind(&self, path: &Path, target: &Path) -> Option<PathBuf> {
        let is_stream = ["/dev/stdin", "/dev/stdout", "/dev/stderr"]
            .iter()
            .any(|stream| target == *stream);
        if is_stream || self.is_among_dependencies(path) || self.guards.lifts(path, path) {
            return None;
        }
        let route = route(&path.parent()?.join(target));
        if route.depends_on_reader() {
            // For the user's programs it could be any folder.
            return Some("/proc".into());
        }
        self.is_among_dependencies(&route.target)
            .then_some(route.target)
    }

    /// Whether to mount or grant the canonical `path` by name, with this access,
    /// would take anything out of a guard that it has in this area.
    pub fn is_lifted_by_naming(&self, path: &Path, access: Access) -> bool {
        if path == self.root {
            return false;
        }
        let Some(folder) = path.parent() else {
            return false;
        };
        let mut anchors = Anchors::default();
        if anchors.add_folder_for_writing(self, folder).is_err() {
            return true;
        }
        // By name alone, since a file may get its token later.
        let is_secret = self
            .secrecy_of(path, &anchors)
            .is_some_and(|secrecy| secrecy.covers_folders() || !path.is_dir());
        // As if it were a link, since that also covers `.github`.
        let is_protected = self.protection(path, false, &anchors).is_some()
            || self.protection_by_name(path, true).is_some();
        is_secret || is_protected && access != Access::ReadOnly
    }

    /// Whether a grant unmasks `path` for reading alone.
    pub fn is_only_readable(&self, path: &Path, anchors: &Anchors) -> bool {
        let paths = &self.guards.policy().paths;
        let is_named = |named: &[PathBuf]| named.iter().any(|named| named == path);
        if !is_named(&paths.allow_read) || is_named(&paths.allow_write) {
            return false;
        }
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return false;
        };
        let is_secret = anchors
            .secrecy(folder, name)
            .or(self.secrecy_by_name(folder, name));
        is_secret.is_some()
            && self.guards.0.masks_secret_files
            && (!self.is_on_host || path.is_file())
    }
}
