//! The folder that commands start in.

use std::path::{Path, PathBuf};

use sandbox_core::{
    Access, Error, Key, Policy, Remedy, Request, Result, Sandbox, Stdin, Workspace, expand_home,
    resolve_host_path,
};

use crate::{Backend, Config, Handle};

/// How a sandbox gets to its first folder.
#[derive(Default)]
pub(crate) struct Start {
    /// The canonical host path at which the backend starts commands. `None` for its own choice.
    pub(crate) folder: Option<PathBuf>,
    /// Where the shell goes from there once it is open, wherever a session has left it.
    onward: Option<PathBuf>,
}

/// What else decides about it.
pub(crate) struct Circumstances {
    pub(crate) backend: Option<Backend>,
    /// Whether an overlay may hold the changes of earlier calls.
    pub(crate) carries_on: bool,
    /// Whether the `Config` may learn which of the host's folders exist.
    pub(crate) is_users_own: bool,
}

impl Start {
    /// Checks the folder against the resolved `policy`. On the virtual backend, it leaves the
    /// folder's path in `config.cwd`.
    pub(crate) fn plan(config: &mut Config, policy: &Policy, at: &Circumstances) -> Result<Self> {
        let is_virtual = at.backend == Some(Backend::Virtual);
        let is_forced = config.start_in.is_some();
        let key = config.cwd.as_deref().map(Path::new);
        let Some(wanted) = config.start_folder() else {
            return Ok(Self::default());
        };
        let wanted = wanted.to_owned();
        if at.backend.is_none() {
            let reason = "`cwd` is for the backends that are built in";
            return Err(Error::refused(reason, Remedy::Unset { key: Key::Cwd }));
        }
        if wanted == Path::new("") && !is_virtual {
            return Err(Error::InvalidPolicy("`cwd` is empty".into()));
        }
        let moves_session = is_forced && config.session.is_some();
        let in_place = |folder| Self {
            folder,
            onward: moves_session.then(PathBuf::new),
        };

        let Some(workspace) = &policy.workspace else {
            // It would name a new, empty folder, and not the host's that was meant.
            let needs_workspace = is_forced && !wanted.has_root();
            if is_virtual && !needs_workspace {
                config.cwd = Some(wanted.to_string_lossy().into_owned());
                return Ok(in_place(None));
            }
            return outside_any_project(&wanted, at).map(|folder| in_place(Some(folder)));
        };
        let below = below(workspace, &wanted);
        let on_host = below.as_ref().map(|below| workspace.path.join(below));
        // There, the key can name any path of the sandbox, which is then created.
        let is_guest_path = wanted.is_absolute() || !on_host.is_ok_and(|folder| folder.is_dir());
        if is_virtual && !is_forced && key.is_some() && is_guest_path {
            return Ok(Self::default());
        }

        let below = below?;
        let folder: PathBuf = workspace.path.iter().chain(&below).collect();
        let may_be_in_overlay = workspace.access == Access::Overlay && at.carries_on;
        let is_there = match require_folder(&folder, &wanted) {
            Err(_) if may_be_in_overlay => false,
            checked => checked.map(|()| true)?,
        };
        config.cwd = None;
        // A virtual session starts over whenever its first folder differs from that of the last opening.
        if is_virtual && is_there && !moves_session && cfg!(unix) {
            config.cwd = folder.to_str().map(String::from);
        }
        // Only the sandbox's own shell can get there, then.
        if !is_there || is_virtual && config.cwd.is_none() {
            return Ok(Self {
                folder: None,
                onward: Some(below),
            });
        }
        Ok(in_place(Some(folder)))
    }

    /// Whether it takes a call, whose state must be kept.
    pub(crate) fn takes_call(&self) -> bool {
        self.onward.is_some()
    }

    /// Where `sandbox` must go, as commands see it. Ask before a session is restored.
    pub(crate) fn goal(&self, sandbox: &dyn Sandbox) -> Option<Vec<u8>> {
        let mut goal = sandbox.working_dir()?.to_vec();
        for name in self.onward.as_ref()? {
            goal.push(b'/');
            goal.extend(name.as_encoded_bytes());
        }
        Some(goal)
    }
}

/// Takes the shell to `goal`.
pub(crate) fn enter(handle: &mut Handle, goal: Vec<u8>) -> Result<()> {
    if handle.working_dir() == Some(&goal) {
        return Ok(());
    }
    let request = Request::script(r#"builtin cd -- "$1""#).args([goal.clone()]);
    if handle.capture(request, Stdin::Empty)?.exit.success() {
        return Ok(());
    }
    let goal = String::from_utf8_lossy(&goal);
    Err(Error::InvalidPolicy(format!(
        "`cwd`: the sandbox has no folder {goal} that commands can enter"
    )))
}

/// The path from the workspace's top, with no link in it. The refusal is the same whatever the host has there.
fn below(workspace: &Workspace, wanted: &Path) -> Result<PathBuf> {
    let resolved = resolve_host_path(&workspace.path.join(expand_home(wanted)));
    match resolved.strip_prefix(&workspace.path) {
        Ok(below) if below.iter().all(|name| name != "..") => Ok(below.into()),
        _ => Err(Error::InvalidPolicy(format!(
            "`cwd`: {} is not within the workspace {}",
            wanted.display(),
            workspace.path.display()
        ))),
    }
}

fn outside_any_project(wanted: &Path, at: &Circumstances) -> Result<PathBuf> {
    let is_absolute = expand_home(wanted).is_absolute();
    if at.backend != Some(Backend::Landlock) || !at.is_users_own || !is_absolute {
        let remedy = Remedy::Set {
            key: Key::Workspace,
            value: None,
        };
        let reason = "`cwd` names a folder within the workspace, and there is none";
        return Err(Error::refused(reason, remedy));
    }
    let folder = resolve_host_path(wanted);
    require_folder(&folder, wanted)?;
    Ok(folder)
}

fn require_folder(folder: &Path, wanted: &Path) -> Result<()> {
    let problem = match folder.metadata() {
        Ok(found) if found.is_dir() => return Ok(()),
        Ok(_) => "it is not a folder".into(),
        Err(error) => error.to_string(),
    };
    let message = format!("`cwd`: {}: {problem}", wanted.display());
    Err(Error::InvalidPolicy(message))
}
