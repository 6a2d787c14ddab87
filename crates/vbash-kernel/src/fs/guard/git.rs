//! What the virtual `git` may do in a repository, and no other command.

use sandbox_core::{FileChange, Guard};
use sandbox_guard::git::{self, Identity, UserSettings, is_harmless_change};

use super::Change;
use super::git_state::is_in_operation;
use super::writing::host_name;
use crate::fs::copy_back::CopyBack;
use crate::fs::host::HostName;
use crate::fs::path::{is_within, split_last};
use crate::fs::resolve::{Follow, Node, ResolvedPath};
use crate::{Buffer, Denials, Errno, Error, Kind, Open, Process, Replacement, Result};

/// A file of git's settings, locked. Dropping it leaves the file as it was.
pub struct ConfigEdit<'a> {
    process: &'a Process,
    place: Place<'a>,
}

enum Place<'a> {
    Locked {
        lock: Replacement<'a>,
        /// For a repository's own config on the host, which is checked by its content.
        checked: Option<Checked>,
    },
    /// A repository's own config on a provider, which takes it whole and has no locks.
    Provided { target: ResolvedPath, old: Buffer },
}

struct Checked {
    name: HostName,
    old: Option<Vec<u8>>,
}

/// What the host adds to the settings of a work tree that lies there.
#[derive(Default)]
pub struct HostGit {
    /// The user's rules, if the policy shares them.
    pub user: UserSettings,
    /// The user's name and address, if the policy shares them.
    pub identity: Identity,
    /// Whether the work tree lies in an overlay.
    pub is_in_overlay: bool,
}

impl Process {
    /// Lets this process change the history in the git folder at the canonical `path`. Only the
    /// built-in `git` may call it. Children do not inherit it.
    pub fn act_as_git_in(&self, path: &[u8]) {
        let folder = (!self.is_folder_of_operation(path)).then(|| path.to_vec());
        self.git_folder.replace(folder);
    }

    /// What the host adds for the work tree at `top`. That is nothing for one in memory.
    pub fn host_git(&self, top: &[u8]) -> Result<HostGit> {
        let dot_git = self.resolve(&[top, b"/.git"].concat(), Follow::Never)?;
        let Some(name) = host_name(&dot_git)? else {
            return Ok(HostGit::default());
        };
        let guards = name.dir.area().guards();
        Ok(HostGit {
            user: UserSettings::read(guards, name.dir.path()),
            identity: Identity::of_checkout(guards, name.dir.path()),
            is_in_overlay: !name.dir.is_real() && name.require_writable().is_ok(),
        })
    }

    /// The host's user and group of the folder at `top`, if it lies there. A mount shows others, and
    /// the host's git takes a file for changed if the index has those.
    pub fn host_owner(&self, top: &[u8]) -> Result<Option<[u32; 2]>> {
        let name = host_name(&self.resolve(top, Follow::Never)?)?;
        Ok(name.and_then(|name| owner_of(&name.path())))
    }

    /// Notes a denial if the working folder has no repository because that lies above the workspace.
    pub fn note_missing_repository(&self) -> Result<()> {
        let Some(name) = host_name(&self.resolve(b".git", Follow::Never)?)? else {
            return Ok(());
        };
        let area = name.dir.area();
        let policy = area.guards().policy();
        let workspace = policy.workspace.as_ref();
        if workspace.is_some_and(|workspace| workspace.path == area.root())
            && let Some(denial) = git::denial_for_repository_above(policy)
        {
            self.shared::<Denials>().note(denial);
        }
        Ok(())
    }

    /// Notes a denial if `name`, on a read-only mount, lies in the workspace's own repository.
    pub(super) fn note_linked_repository(&self, name: &HostName) {
        let policy = name.dir.area().guards().policy();
        if let Some(denial) = git::denial_in_linked_repository(policy, &name.path()) {
            self.shared::<Denials>().note(denial);
        }
    }

    pub(super) fn is_gits_own_work(
        &self,
        resolved: &ResolvedPath,
        guard: Guard,
        change: Change,
    ) -> bool {
        let git_folder = self.git_folder.borrow();
        let Some(git_folder) = git_folder.as_deref() else {
            return false;
        };
        if self.is_approved_git_state(resolved) {
            return true;
        }
        // Options such as `--output` would put any text there.
        if is_in_operation(git_folder, &resolved.path) {
            return false;
        }
        let is_new = resolved.node.is_none();
        if guard == Guard::GitHistory && resolved.path != git_folder {
            return is_within(&resolved.path, git_folder) && change != Change::Put(Kind::Symlink);
        }
        // `git init` makes these two.
        let is_initial = match guard {
            Guard::GitHistory => true,
            _ => split_last(&resolved.path) == (git_folder, b"hooks"),
        };
        is_initial && is_new && change == Change::Put(Kind::Directory)
    }

    /// Locks a file of git's settings, and gives its text. A repository's own config comes with
    /// its tokens, which an edit must keep: never show that text.
    pub fn edit_git_config(&self, path: &[u8]) -> Result<(ConfigEdit<'_>, Buffer)> {
        let target = self.resolve(path, Follow::Never)?;
        if let Some(old) = self.own_provided_config(&target)? {
            let text = Buffer::adopt(old.to_vec())?;
            let edit = ConfigEdit {
                process: self,
                place: Place::Provided { target, old },
            };
            return Ok((edit, text));
        }
        let mode = match &target.node {
            Some(_) => Some(self.describe(&target)?.mode & 0o777),
            None => None,
        };
        let Some(name) = self.own_config(&target)? else {
            let lock = self.replace_locked(path)?;
            if let Some(mode) = mode {
                self.chmod(lock.path(), mode)?;
            }
            let text = match self.read_file(path) {
                Err(Error::Os(Errno::NotFound)) => Buffer::new(),
                text => text?,
            };
            let edit = ConfigEdit {
                process: self,
                place: Place::Locked {
                    lock,
                    checked: None,
                },
            };
            return Ok((edit, text));
        };

        let lock = self.replace_unguarded(&name, path, mode)?;
        let old = match name.metadata()? {
            Some(_) => Some(
                name.open_existing(Open::READ, &self.kernel.vfs.host_handles)?
                    .read_to_end()?,
            ),
            None => None,
        };
        let checked = Checked {
            name,
            old: old.as_deref().map(<[u8]>::to_vec),
        };
        let edit = ConfigEdit {
            process: self,
            place: Place::Locked {
                lock,
                checked: Some(checked),
            },
        };
        Ok((edit, old.unwrap_or_default()))
    }

    pub(in crate::fs) fn refuse_setting(&self, config: std::path::PathBuf) -> Error {
        let refusal = self.refuse(config, Guard::GitControl);
        refusal.context("the sandbox allows only settings that run no program")
    }

    /// The host's name for `target`, if it is this repository's config and only a harmless change
    /// could pass the guards.
    fn own_config(&self, target: &ResolvedPath) -> Result<Option<HostName>> {
        let git_folder = self.git_folder.borrow().clone().unwrap_or_default();
        if git_folder.is_empty() || split_last(&target.path) != (&git_folder, b"config") {
            return Ok(None);
        }
        let Some(name) = host_name(target)? else {
            return Ok(None);
        };
        name.require_writable()?;
        self.look_around_for_writing(&name.dir)?;
        let mask = match &target.node {
            Some(Node::Host(_, metadata)) if metadata.is_file() => self.mask(&name, metadata),
            Some(_) => return Ok(None),
            None => None,
        };
        let protection = self.protection(&name.dir, &name.path(), false);
        // As for `GIT_DIR=.git/hooks/x`, or a repository in `.vscode`.
        let is_in_control = self
            .protection(&name.dir, name.dir.path(), false)
            .is_some_and(|folder| folder.guard != Guard::GitHistory);
        let is_checked = match (mask, protection) {
            (Some(mask), _) => mask.guard == Guard::Token,
            (None, Some(protection)) => name.dir.is_real() && protection.guard == Guard::GitControl,
            (None, None) => false,
        };
        Ok((is_checked && !is_in_control).then_some(name))
    }
}

impl ConfigEdit<'_> {
    /// Puts the new text in place, unless it would make the host's git run anything.
    pub fn commit(self, text: &[u8]) -> Result<()> {
        let may_have_real_programs = self.may_have_real_programs();
        let (lock, checked) = match self.place {
            Place::Locked { lock, checked } => (lock, checked),
            Place::Provided { target, old } => {
                return self.process.write_provided_config(&target, &old, text);
            }
        };
        if let Some(Checked { name, old }) = &checked
            && !is_harmless_change(name.dir.path(), old.as_deref(), text)
        {
            return Err(self.process.refuse_setting(name.path()));
        }
        lock.file().write_all(text)?;
        // A real program's guard on the file is a mount, which a rename would take away.
        if let Some(Checked { name, old: Some(_) }) = &checked
            && may_have_real_programs
        {
            let handles = &self.process.kernel.vfs.host_handles;
            let config = name.open_existing(Open::READ_WRITE.existing(), handles)?;
            CopyBack::prepare(lock.file(), &config)?.finish()?;
            self.process.tell_change(name, FileChange::Modified);
            return Ok(());
        }
        lock.commit()
    }

    fn may_have_real_programs(&self) -> bool {
        let is_mounted = self.process.kernel.vfs.mounted_overlays.borrow().is_some();
        is_mounted || self.process.programs().has_host_programs()
    }
}

#[cfg(unix)]
fn owner_of(path: &std::path::Path) -> Option<[u32; 2]> {
    use std::os::unix::fs::MetadataExt;
    let mut folders = path.ancestors();
    // An overlay has folders that the host lacks.
    let found = folders.find_map(|folder| folder.metadata().ok())?;
    Some([found.uid(), found.gid()])
}

#[cfg(not(unix))]
fn owner_of(_: &std::path::Path) -> Option<[u32; 2]> {
    None
}
