//! Paths that are guarded because something else leads to them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use sandbox_core::Guard;
use sandbox_settings::Format;

use crate::files::{entries, route};
use crate::git::{self, Config, Repository, TrackedKeys};
use crate::names::{self, fold, fold_path, is_dot_git, starts_rule};
use crate::{Area, Guards, Protection, Secrecy, home};

/// What links, git's config and the embedder's own files add to the rules by
/// name. It tells how the host was when each part was added, so each call needs
/// a new one.
#[derive(Default)]
pub struct Anchors {
    /// Both are by folded path, and keep the real one.
    masked: BTreeMap<PathBuf, (PathBuf, Secrecy)>,
    protected: BTreeMap<PathBuf, (PathBuf, Guard)>,
    /// The last names in `masked`, to pass over other files quickly.
    masked_names: BTreeSet<String>,
    /// The `.git`s and git folders that were read.
    repositories: BTreeSet<PathBuf>,
    /// The folders whose entries were added, and whether that was for writing.
    folders: HashMap<OsString, bool>,
    has_user: bool,
    /// The roots of areas.
    #[cfg(unix)]
    pub(crate) searched_for_hard_links: BTreeSet<PathBuf>,
    user_config: Option<Config>,
    tracked_keys: TrackedKeys,
}

impl Anchors {
    /// The masked paths.
    pub fn masked(&self) -> impl Iterator<Item = (&Path, Secrecy)> {
        self.masked
            .values()
            .map(|(path, secrecy)| (path.as_path(), *secrecy))
    }

    /// The protected paths. They need not exist.
    pub fn protected(&self) -> impl Iterator<Item = (&Path, Guard)> {
        self.protected
            .values()
            .map(|(path, guard)| (path.as_path(), *guard))
    }

    /// Adds what is protected whatever the project holds: the files in use, and
    /// what the user's shell and git read.
    pub fn add_user(&mut self, guards: &Guards) {
        if self.has_user {
            return;
        }
        self.has_user = true;
        for path in &guards.policy().paths.in_use {
            self.protect(path, Guard::InUse);
        }
        // With a link on its way replaced, the next run would read grants from elsewhere.
        for link in home::state_folder()
            .iter()
            .flat_map(|state| route(state).links)
        {
            self.insert(link, Guard::Credentials);
        }
        for path in home::startup_files() {
            self.protect(&path, Guard::HostRun);
        }
        let config = self.user_config().clone();
        self.add_config(&config, None);
    }

    /// Adds the repositories that hold `root`, whose hooks may lie within it.
    pub fn add_repositories_above(&mut self, root: &Path) {
        for folder in root.ancestors().skip(1) {
            self.add_repository_at(folder);
        }
    }

    fn add_repository_at(&mut self, checkout: &Path) {
        let dot_git = checkout.join(".git");
        if dot_git.exists() {
            self.add_repository(&dot_git);
        }
    }

    /// Whether the entries of this folder have been added.
    pub fn has_folder(&self, folder: &Path) -> bool {
        self.folders.contains_key(folder.as_os_str())
    }

    /// Notes that the caller has added each entry of this folder.
    pub fn note_folder(&mut self, folder: &Path) {
        self.folders.entry(folder.into()).or_insert(false);
    }

    /// Has every folder looked at anew, as is needed once one has moved.
    pub fn forget_folders(&mut self) {
        self.folders.clear();
        self.repositories.clear();
    }

    /// Adds the entries of the canonical `folder`, and of those above it in `area`.
    /// It suits a backend that cannot afford to search the whole area first.
    pub fn add_folder(&mut self, area: &Area, folder: &Path) -> io::Result<()> {
        self.add_folders_down_to(area, folder, false)
    }

    /// The same, with what only matters to a change.
    pub fn add_folder_for_writing(&mut self, area: &Area, folder: &Path) -> io::Result<()> {
        self.add_user(area.guards());
        self.add_folders_down_to(area, folder, true)
    }

    fn add_folders_down_to(
        &mut self,
        area: &Area,
        folder: &Path,
        for_writing: bool,
    ) -> io::Result<()> {
        let is_new = |folder: &&Path| match self.folders.get(folder.as_os_str()) {
            Some(was_for_writing) => for_writing && !was_for_writing,
            None => true,
        };
        let new: Vec<&Path> = folder.ancestors().take_while(is_new).collect();
        for folder in new.into_iter().rev() {
            // Above the area, only a repository matters.
            if !folder.starts_with(area.root()) {
                self.add_repository_at(folder);
                continue;
            }
            if !area.is_among_dependencies(folder) || area.guards().denies_more() {
                self.add_entries(area, folder, for_writing)?;
            }
            self.folders.insert(folder.into(), for_writing);
        }
        Ok(())
    }

    fn add_entries(&mut self, area: &Area, folder: &Path, for_writing: bool) -> io::Result<()> {
        let listing = match folder.read_dir() {
            // An overlay has folders that the host lacks.
            Err(_) if !folder.is_dir() => return Ok(()),
            // A command could have locked it, to keep its links from this search.
            listing => listing?,
        };
        for entry in listing {
            let entry = entry?;
            let kind = entry.file_type()?;
            let name = entry.file_name();
            self.add_entry(area, folder, &name, kind.is_symlink());
            if for_writing
                && kind.is_dir()
                && starts_rule(&fold(&name))
                && !is_dot_git(&fold(&name))
            {
                self.add_links_within(area, &entry.path());
            }
        }
        Ok(())
    }

    /// Adds what one entry of the canonical `folder` leads to.
    pub fn add_entry(&mut self, area: &Area, folder: &Path, name: &OsStr, is_link: bool) {
        let folded = fold(name);
        let is_repository = is_dot_git(&folded);
        if !is_link && !is_repository && folded != "head" {
            return;
        }
        let path = folder.join(name);
        if is_link {
            self.add_link(area, &path);
        }
        if area.is_among_dependencies(folder) {
            return;
        }
        if is_repository {
            self.add_repository(&path);
        } else if git::is_bare_repository(folder) {
            self.add_git_folder(folder);
        }
    }

    fn add_link(&mut self, area: &Area, link: &Path) {
        self.add_linked_folder(area, link);
        let secrecy = area.secrecy_of(link, self);
        let protection = area.protection(link, true, self);
        if secrecy.is_none() && protection.is_none() {
            return;
        }
        let target = route(link).target;
        // It would take the whole project along.
        if link.starts_with(&target) {
            return;
        }
        if let Some(secrecy) = secrecy {
            self.mask(target, secrecy);
        }
        if let Some(protection) = protection {
            self.protect(link, protection.guard);
        }
    }

    /// Some files are secret by their folder's name, as `.aws/credentials` is, and that may be a link.
    fn add_linked_folder(&mut self, area: &Area, link: &Path) {
        if !names::may_mark_secrets(&fold(link.file_name().unwrap_or_default())) {
            return;
        }
        let target = route(link).target;
        for entry in entries(&target) {
            let name = entry.file_name();
            if let Some(secrecy) = area.secrecy(link, &name, self)
                && area.secrecy(&target, &name, self).is_none()
            {
                self.mask(route(&entry.path()).target, secrecy);
                // So that it stays.
                self.mask(link.into(), Secrecy::Whole);
            }
        }
    }

    /// Adds the links that the protected folder at `path` holds, at any depth.
    fn add_links_within(&mut self, area: &Area, path: &Path) {
        let mut folders = vec![path.to_owned()];
        while let Some(folder) = folders.pop() {
            for entry in entries(&folder) {
                let Ok(kind) = entry.file_type() else {
                    continue;
                };
                let path = entry.path();
                if kind.is_symlink() {
                    self.add_link(area, &path);
                } else if kind.is_dir() && area.protection(&path, false, self).is_some() {
                    folders.push(path);
                }
            }
        }
    }

    /// Adds the repository that a `.git` folder, file or link leads to.
    pub fn add_repository(&mut self, dot_git: &Path) {
        if !self.repositories.insert(dot_git.to_owned()) {
            return;
        }
        let Some(repository) = Repository::behind(dot_git) else {
            return;
        };
        let checkout = dot_git.parent().unwrap_or(dot_git);
        // A pointer to the project itself must not freeze all of it.
        if !checkout.starts_with(&repository.common) {
            self.insert(repository.common.clone(), Guard::GitHistory);
        }
        self.add_git_folder(&repository.common);

        let mut config = self.user_config().clone();
        config.read(&repository.common.join("config"));
        config.read(&repository.own.join("config.worktree"));
        self.add_config(&config, Some(checkout));
    }

    /// Adds what the repository in `common` would run in a checkout that the host does not have yet.
    pub fn add_checkout(&mut self, common: &Path, checkout: &Path) {
        let mut config = self.user_config().clone();
        config.read(&common.join("config"));
        self.add_config(&config, Some(checkout));
    }

    /// Adds a git folder, with those of its worktrees and submodules.
    pub fn add_git_folder(&mut self, top: &Path) {
        if !self.repositories.insert(top.join("HEAD")) {
            return;
        }
        for folder in git::folders_within(top) {
            for name in git::CONTROL_FILES {
                self.protect_within(&folder, name);
            }
            self.add_hooks(&folder.join("hooks"), &folder);
            let mut config = Config::default();
            config.read(&folder.join("config"));
            config.read(&folder.join("config.worktree"));
            self.add_config(&config, None);
        }
    }

    fn add_config(&mut self, config: &Config, checkout: Option<&Path>) {
        for file in config.files() {
            let target = self.protect(file, Guard::GitControl);
            self.mask(target, Secrecy::Settings(Format::Git));
        }
        for folder in config.hook_folders(checkout) {
            self.add_hooks(&folder, checkout.unwrap_or("/".as_ref()));
        }
        for program in config.programs(checkout) {
            self.protect(&program, Guard::GitControl);
        }
    }

    /// Hooks often live among the project's files, behind a setting or a link.
    fn add_hooks(&mut self, folder: &Path, checkout: &Path) {
        let hooks =
            entries(folder).filter(|hook| hook.file_type().is_ok_and(|kind| kind.is_symlink()));
        for link in hooks {
            self.protect(&link.path(), Guard::GitControl);
        }
        let route = route(folder);
        if checkout.starts_with(&route.target) {
            // The folder holds the project too, so only the hooks can be protected.
            for name in git::HOOK_NAMES.split_whitespace() {
                self.protect_within(&route.target, name);
            }
        } else {
            self.insert(route.target, Guard::GitControl);
        }
        for link in route.links {
            self.insert(link, Guard::GitControl);
        }
    }

    /// Spares the walk from `/`, for a folder that is canonical.
    fn protect_within(&mut self, folder: &Path, name: &str) {
        let path = folder.join(name);
        if path.is_symlink() {
            self.protect(&path, Guard::GitControl);
        } else {
            self.insert(path, Guard::GitControl);
        }
    }

    /// Protects what `path` leads to, and each link on the way. Gives the target.
    fn protect(&mut self, path: &Path, guard: Guard) -> PathBuf {
        let route = route(path);
        for link in route.links {
            self.insert(link, guard);
        }
        self.insert(route.target.clone(), guard);
        route.target
    }

    pub(crate) fn insert(&mut self, path: PathBuf, guard: Guard) {
        self.protected
            .entry(fold_path(&path))
            .or_insert((path, guard));
    }

    pub(crate) fn mask(&mut self, path: PathBuf, secrecy: Secrecy) {
        let name = fold(path.file_name().unwrap_or_default());
        self.masked_names.insert(name.into_owned());
        // Where two links lead to one file, the wider mask counts.
        let known = self
            .masked
            .entry(fold_path(&path))
            .or_insert((path, secrecy));
        if matches!(secrecy, Secrecy::Hidden(_) | Secrecy::Whole) {
            known.1 = secrecy;
        }
    }

    fn user_config(&mut self) -> &Config {
        self.user_config.get_or_insert_with(Config::of_user)
    }

    pub(crate) fn secrecy(&self, folder: &Path, name: &OsStr) -> Option<Secrecy> {
        if self.masked_names.is_empty() || !self.masked_names.contains(&*fold(name)) {
            return None;
        }
        let (_, secrecy) = self.masked.get(&fold_path(&folder.join(name)))?;
        Some(*secrecy)
    }

    pub(crate) fn protection(&self, path: &Path, is_link: bool) -> Option<Protection> {
        let folded = fold_path(path);
        // The nearest one is the finest, and the farthest is where it all starts.
        let mut above = folded
            .ancestors()
            .filter_map(|step| self.protected.get(step));
        if let Some((nearest, guard)) = above.next() {
            let start = above.last().map_or(nearest, |(farthest, _)| farthest);
            return Some(Protection {
                guard: *guard,
                unit: nearest.clone(),
                start: start.clone(),
            });
        }
        // A link could stand in for a folder on the way to one that is absent.
        let (below, (_, guard)) = self.protected.range(folded.clone()..).next()?;
        (is_link && below.starts_with(&folded)).then(|| Protection {
            guard: *guard,
            unit: path.into(),
            start: path.into(),
        })
    }

    pub(crate) fn has_any_below(&self, folder: &Path) -> bool {
        let folder = fold_path(folder);
        let mut paths = self.masked.keys().chain(self.protected.keys());
        paths.any(|path| path.starts_with(&folder))
    }

    pub(crate) fn is_tracked(&mut self, path: &Path, content: &[u8]) -> bool {
        self.tracked_keys.has(path, content)
    }
}
