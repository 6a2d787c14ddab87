//! Enforces the guards of `sandbox-guard` within what a policy grants. It is done afresh for each call.
//!
//! Before a call, `walk` searches the granted folders, `restrict` turns the resulting `survey` into
//! entries of the layout, and `mounts` puts those in place. During the call, `watch` looks after
//! what a mount cannot hold, `reads` notes the masks that are opened, and `sockets` lists the host's.
//! `refusals` finds the guard behind a failed write, and `git` keeps real git from losing what it cannot see.
//! Afterwards, `aside` renames what is new against the `baseline`. The `journal` lets the next run
//! do that for a call that was killed. `pipes` removes the named pipes that commands left.

mod aside;
mod baseline;
mod git;
mod journal;
mod listing;
mod local_filesystem;
mod mounts;
mod no_links;
mod pipes;
mod plain_folders;
mod reads;
mod refusals;
mod restrict;
pub mod sockets;
mod survey;
mod walk;
mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sandbox_core::{Access, Denial, Guard, Policy, Result, resolve_host_path};
use sandbox_guard::git::{Identity, UserSettings};
use sandbox_guard::{Area, ExtraMount, Guards, Places, home};

use self::baseline::{Baseline, FileId};
pub use self::git::COPIED_RULES_HEADING;
use self::git::{IndexBefore, MaskedCheckouts, Trace};
use self::pipes::Pipes;
use self::plain_folders::PlainFolders;
pub(crate) use self::refusals::Guarded;
use self::restrict::{Restrictions, Restrictor};
use self::survey::Survey;
use self::walk::Search;
pub use self::watch::{Prepared, Watch};
use crate::environment::Variables;
use crate::{Context, Layout, Node, Options, Overlays, Reason, Scratch, Warn};

/// Where a sandbox with mounts has git's settings.
const GIT_SETTINGS: &str = "/run/sandbox-git";

/// Sets aside what a killed call of a Linux backend left in the paths that `policy` shows.
/// Those backends do it by themselves, before each call.
pub fn settle_killed_calls(policy: &Policy) -> Result<Vec<Denial>> {
    let mut roots: Vec<&Path> = policy
        .mounted_paths()
        .into_iter()
        .map(|(path, _)| path)
        .collect();
    roots.extend(policy.paths.allow_write.iter().map(PathBuf::as_path));
    let mut denials = Vec::new();
    if !roots.is_empty() {
        journal::recover(&roots, &mut denials)?;
    }
    Ok(denials)
}

/// The guards of one sandbox.
pub struct Protection {
    guards: Guards,
    /// One for each host path that the policy shows.
    areas: Vec<Area>,
    plain_folders: Arc<PlainFolders>,
    allows_git_write: bool,
    warn: Warn,
    git_settings: Option<Arc<git::Settings>>,
    /// The folder for each call's [`Trace`], in a sandbox with mounts.
    git_traces: Option<PathBuf>,
}

impl Protection {
    /// Refuses a resolved policy whose workspace is no project, or that grants credentials outright.
    pub fn new(policy: &Policy, options: &Options) -> Result<Self> {
        for folder in home::state_folder().iter().chain(&policy.paths.runtimes) {
            // It can only be hidden if it exists, and a command must not be the one to create it.
            let _ = fs::create_dir_all(folder);
        }
        let guards = Guards::new(policy, options.changes_dir.as_deref())?;
        let mut protection = Self {
            guards,
            areas: Vec::new(),
            plain_folders: Arc::default(),
            allows_git_write: options.allow_git_write || policy.allows_git_write(),
            warn: options.warn.clone(),
            git_settings: None,
            git_traces: None,
        };
        for (root, _) in policy.mounted_paths() {
            protection.add_area(root);
        }
        Ok(protection)
    }

    fn add_area(&mut self, root: &Path) {
        if self.areas.iter().all(|area| area.root() != root) {
            self.areas.push(self.guards.area(root));
        }
    }

    /// The rules that it enforces.
    pub fn guards(&self) -> &Guards {
        &self.guards
    }

    /// The mounts for the paths that the policy grants by name. They are guarded from now on.
    pub fn grant_named_paths(&mut self, places: &Places<'_>) -> Result<Vec<ExtraMount>> {
        let mounts = self.guards.extra_mounts(places)?;
        for mount in &mounts {
            self.add_area(&mount.host);
        }
        Ok(mounts)
    }

    /// Adds git's settings to a `layout` that holds all grants. It gives what must go on top of the
    /// sandbox's `variables`. A sandbox that shows none of the user's files needs neither.
    pub fn set_up_git(
        &mut self,
        layout: &mut Layout,
        variables: &Variables,
        scratch: &Scratch,
        has_mounts: bool,
    ) -> Result<Variables> {
        // The workspace comes first.
        let Some(area) = self.areas.first() else {
            return Ok(Variables::new());
        };
        let user = UserSettings::read(&self.guards, area.root());
        let folder = scratch.folder("git")?;
        let guest = if has_mounts {
            Path::new(GIT_SETTINGS)
        } else {
            &folder
        };
        let surroundings = git::Surroundings {
            layout,
            guards: &self.guards,
            variables,
            can_write_history: self.allows_git_write || self.is_in_overlay(area.root()),
        };
        let settings = git::Settings::write(&folder, guest, user, &surroundings)
            .context("writing git's settings")?;
        layout.set(guest, Node::read_only(&folder), Reason::Private);
        let home = variables.get(&b"HOME"[..]);
        let home = home.map(|home| Path::new(OsStr::from_bytes(home)));
        git::show_named_rules(&settings, &folder, home, has_mounts, layout)?;
        let added = settings.variables(variables);
        self.git_settings = Some(Arc::new(settings));
        if has_mounts {
            self.git_traces = Some(scratch.path().into());
        }
        Ok(added)
    }

    /// The user's rules that [`set_up_git`](Self::set_up_git) has found.
    pub fn global_ignore_rules(&self) -> &[u8] {
        match &self.git_settings {
            Some(settings) => &settings.user.ignore,
            None => &[],
        }
    }

    /// Whether a copy of the user's global config may keep its name and address. Git prefers
    /// that to the sandbox's settings, so it must not if an included file could differ.
    pub fn may_copy_git_identity(&self) -> bool {
        let workspace = self.areas.first();
        workspace.is_some_and(|area| Identity::is_without_includes(&self.guards, area.root()))
    }

    fn is_in_overlay(&self, host: &Path) -> bool {
        let mut mounted = self.guards.policy().mounted_paths().into_iter();
        mounted.any(|(root, access)| access == Access::Overlay && host.starts_with(root))
    }

    /// The guard that holds a host path now.
    pub(crate) fn guard_on(&self, path: &Path) -> Option<Guard> {
        let guard = self.guards.guard_on(path)?;
        (guard != Guard::GitHistory).then_some(guard)
    }

    /// Adds the masks and read-only parts that the host's files call for now.
    pub fn apply(&self, layout: &mut Layout, overlays: &Overlays) -> Result<()> {
        self.restrict(layout, overlays).map(drop)
    }

    fn restrict(&self, layout: &mut Layout, overlays: &Overlays) -> Result<(Survey, Restrictions)> {
        let policy = self.guards.policy();
        git::show_linked_repository(layout, policy, overlays, self.allows_git_write);
        let search = Search {
            areas: &self.areas,
            skipped: &self.in_use(),
            plain_folders: &self.plain_folders,
            notes_plain_folders: true,
            unlock: &|_| {},
        };
        let mut survey = search.run();
        let restrictor = Restrictor {
            layout,
            guards: &self.guards,
            areas: &self.areas,
            overlays,
            allows_git_write: self.allows_git_write,
        };
        let restrictions = restrictor.apply(&mut survey);
        overlays.forget_hidden(layout)?;
        Ok((survey, restrictions))
    }

    /// A session holds its overlays' files, which are not the host's.
    fn in_use(&self) -> Vec<PathBuf> {
        let in_use = &self.guards.policy().paths.in_use;
        in_use.iter().map(|path| resolve_host_path(path)).collect()
    }

    /// The same as [`apply`](Self::apply), for a call that is about to start.
    pub fn prepare(&self, layout: &mut Layout, overlays: &Overlays) -> Result<Prepared> {
        let denials = settle_killed_calls(self.guards.policy())?;
        let (survey, restrictions) = self.restrict(layout, overlays)?;
        let git_errors = match &self.git_traces {
            Some(folder) => Trace::add_to(layout, folder).context("creating git's log")?,
            None => None,
        };
        let is_writable = |host: &Path| {
            let guests = layout.guest_paths(host);
            !overlays.covers(host) && guests.iter().any(|guest| layout.is_writable(guest))
        };

        let mut baseline = Baseline::default();
        for area in self
            .areas
            .iter()
            .filter(|area| area.root().is_dir() && is_writable(area.root()))
        {
            baseline
                .roots
                .push((area.root().into(), FileId::at(area.root())));
        }
        baseline.allow_write = self
            .guards
            .named_for_writing()
            .map(OsString::from)
            .collect();
        baseline.skipped = self.in_use().into_iter().map(OsString::from).collect();
        baseline.record(&survey, &restrictions, is_writable);

        let guarded = Guarded {
            guards: self.guards.clone(),
            grants: layout.without_restrictions(),
            paths: guarded_paths(layout),
        };
        if let Some(settings) = &self.git_settings {
            settings
                .set_identities(&self.guards, &self.areas, &survey.dot_gits, &guarded.grants)
                .context("writing git's settings")?;
        }
        let settings = self.git_settings.clone();
        let checkouts =
            settings.map(|settings| MaskedCheckouts::find(settings, layout, &guarded.grants));
        let mut pins = restrictions.pins;
        let mut watch = Watch {
            guarded: Arc::new(guarded),
            writable_places: writable_places(layout, overlays),
            held: Vec::new(),
            plain_folders: self.plain_folders.clone(),
            baseline,
            indexes: Vec::new(),
            git_errors,
            pipes: Pipes::before(&survey),
            denials,
            running: Default::default(),
        };
        for path in restrictions.held {
            let id = FileId::at(&path);
            watch.held.push((path, id));
        }
        for dot_git in &survey.dot_gits {
            if self.allows_git_write || overlays.covers(dot_git) {
                watch.indexes.extend(IndexBefore::open(dot_git));
                self.pin_filtered_files(dot_git, layout, &mut pins);
            }
        }
        Ok(Prepared {
            watch,
            pins,
            checkouts,
            journal: None,
            warn: self.warn.clone(),
        })
    }

    /// Pins the files whose edits git could overwrite, and cannot store.
    fn pin_filtered_files(&self, dot_git: &Path, layout: &Layout, pins: &mut BTreeSet<PathBuf>) {
        let Some(settings) = &self.git_settings else {
            return;
        };
        for file in git::edited_files(dot_git, settings) {
            pins.extend(layout.guest_paths(&file));
        }
    }
}

fn guarded_paths(layout: &Layout) -> BTreeMap<PathBuf, Guard> {
    let mut guarded = BTreeMap::new();
    for (guest, entry) in layout.entries() {
        if let Reason::Guarded(guard) = entry.reason {
            guarded.extend(layout.granted_host_path(guest).map(|host| (host, guard)));
        }
    }
    guarded
}

/// None lies within another.
fn writable_places(layout: &Layout, overlays: &Overlays) -> Vec<PathBuf> {
    let mut places: Vec<PathBuf> = overlays.upper_folders().collect();
    for (_, entry) in layout.entries() {
        if let Node::Bind {
            source,
            writable: true,
        } = &entry.node
            && !overlays.covers(source)
        {
            places.push(source.clone());
        }
    }
    places.sort();
    places.dedup_by(|inner, outer| inner.starts_with(outer));
    places
}
