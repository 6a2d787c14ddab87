//! The host folder that is a virtual sandbox's `/tmp`.
//!
//! A session has it as `tmp`. But real programs would reach that through the overlay if the session
//! lies in one. The folder then moves to the user's state folder, and `tmp-name` has its name there.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use sandbox_core::{Access, Error, Policy, Result, expand_home};
use sandbox_overlay::TemporaryFolder;

use super::Plan;
use crate::session_tmp::{self, TMP_NAME};

const TMP: &str = "tmp";

pub(super) struct TmpFolder {
    /// It is canonical.
    pub(super) path: PathBuf,
    /// `None` in a session.
    _temporary: Option<TemporaryFolder>,
    /// Keeps one in the state folder from being cleaned away.
    _in_use: Option<File>,
}

impl TmpFolder {
    /// That of the plan's session, if host commands have ever made it one.
    pub(super) fn existing(plan: &Plan) -> Result<Option<Self>> {
        let Some(session) = plan.config.session.as_deref().map(expand_home) else {
            return Ok(None);
        };
        if !session.join(TMP).is_dir() && !session.join(TMP_NAME).is_file() {
            return Ok(None);
        }
        Self::new(plan).map(Some)
    }

    pub(super) fn new(plan: &Plan) -> Result<Self> {
        let mut temporary = None;
        let mut in_use = None;
        let found = match &plan.config.session {
            Some(session) => of_session(&expand_home(session), &plan.policy, &mut in_use),
            None => {
                let folder = temporary.insert(TemporaryFolder::new("sandbox-shared-")?);
                Ok(folder.path().join(TMP))
            }
        };
        let path = found.map_err(|error| Error::io("the session's folder for /tmp", error))?;
        if is_overlaid(&path, &plan.policy) {
            return Err(Error::InvalidPolicy(format!(
                "{} is to be the sandbox's /tmp, and so must not lie in an overlay",
                path.display()
            )));
        }
        prepare(&path).map_err(|error| Error::io(path.display().to_string(), error))?;
        Ok(Self {
            path,
            _temporary: temporary,
            _in_use: in_use,
        })
    }
}

fn is_overlaid(path: &Path, policy: &Policy) -> bool {
    let mut mounts = policy.mounted_paths().into_iter();
    mounts.any(|(host, access)| access == Access::Overlay && path.starts_with(host))
}

fn of_session(session: &Path, policy: &Policy, in_use: &mut Option<File>) -> io::Result<PathBuf> {
    let session = session.canonicalize()?;
    let inside = session.join(TMP);
    let name = match fs::read_to_string(session.join(TMP_NAME)) {
        Ok(name) => name,
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        Err(_) if !is_overlaid(&inside, policy) => return Ok(inside),
        Err(_) => {
            let name = new_name();
            fs::write(session.join(TMP_NAME), &name)?;
            name
        }
    };
    if name.is_empty()
        || !name
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'-')
    {
        return Err(io::Error::other(format!(
            "its file {TMP_NAME} is damaged; remove that"
        )));
    }
    let outside = outside_folder()?.join(name);
    // On a full disk, the session must still open.
    *in_use = session_tmp::hold(&outside, &session).ok();
    match fs::rename(&inside, &outside) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            let (from, to) = (inside.display(), outside.display());
            Err(io::Error::other(format!(
                "{error}; move {from} to {to} yourself"
            )))
        }
        _ => Ok(outside),
    }
}

fn new_name() -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH);
    format!(
        "{}-{}",
        now.unwrap_or_default().as_nanos(),
        std::process::id()
    )
}

fn outside_folder() -> io::Result<PathBuf> {
    let folder = session_tmp::parent_folder();
    let folder = folder.ok_or_else(|| io::Error::other("the home folder is unknown"))?;
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(&folder)?;
    folder.canonicalize()
}

fn prepare(folder: &Path) -> io::Result<()> {
    match fs::create_dir(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
        created => created?,
    }
    // A link would show commands whatever it leads to, with no guard.
    if !folder.symlink_metadata()?.is_dir() {
        return Err(ErrorKind::NotADirectory.into());
    }
    // An earlier command may have closed it, or opened it to other users.
    #[cfg(unix)]
    fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(())
}
