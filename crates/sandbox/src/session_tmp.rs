//! The `/tmp` of a session that lies in an overlay, which is kept in the state folder's `tmp`.
//!
//! The session's file `tmp-name` has the folder's name. Beside the folder, `NAME.session` has the
//! session's path, and is locked while a sandbox uses it.
#![cfg_attr(
    not(all(
        feature = "virtual",
        any(feature = "bwrap", feature = "landlock"),
        target_os = "linux"
    )),
    allow(dead_code, reason = "one side of it is for other builds")
)]

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use sandbox_core::Result;

use crate::claim::Claim;

pub(crate) const TMP_NAME: &str = "tmp-name";
const OWNER: &str = "session";
const HEADER: &[u8] = b"sandbox session tmp 1\n";

#[derive(Clone, Debug)]
pub(crate) struct SessionTmp {
    pub(crate) path: PathBuf,
    /// Where its session was at its last use. The first release did not record that.
    pub(crate) session: Option<PathBuf>,
}

/// The folder that holds them all. It may not exist yet.
pub(crate) fn parent_folder() -> Option<PathBuf> {
    Some(sandbox_guard::home::state_folder()?.join("tmp"))
}

/// Records that `folder` is the canonical `session`'s. It is in use until the result is dropped.
pub(crate) fn hold(folder: &Path, session: &Path) -> io::Result<File> {
    let path = folder.with_extension(OWNER);
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false);
    let mut file = options.open(&path)?;
    file.lock_shared()?;
    let content = [HEADER, session.as_os_str().as_encoded_bytes()].concat();
    if fs::read(&path)? != content {
        file.set_len(0)?;
        file.write_all(&content)?;
    }
    Ok(file)
}

impl SessionTmp {
    pub(crate) fn all() -> Vec<Self> {
        let entries = parent_folder().and_then(|folder| fs::read_dir(folder).ok());
        let paths = entries.into_iter().flatten().flatten().map(|it| it.path());
        paths.filter(|path| path.is_dir()).map(Self::at).collect()
    }

    fn at(path: PathBuf) -> Self {
        let content = fs::read(path.with_extension(OWNER)).unwrap_or_default();
        let session = content
            .strip_prefix(HEADER)
            .and_then(|it| it.to_path().ok());
        Self {
            session: session.map(PathBuf::from),
            path,
        }
    }

    pub(crate) fn name(&self) -> String {
        let name = self.path.file_name().unwrap_or_default();
        name.to_string_lossy().into_owned()
    }

    /// Whether its session is gone from where it was, or has been made anew.
    pub(crate) fn is_abandoned(&self) -> bool {
        let Some(session) = &self.session else {
            return false;
        };
        match fs::read_to_string(session.join(TMP_NAME)) {
            Ok(name) => name != self.name(),
            Err(error) => error.kind() == ErrorKind::NotFound,
        }
    }

    pub(crate) fn claim(&self) -> Result<Claim> {
        let owner = self.path.with_extension(OWNER);
        Claim::new(vec![self.path.clone(), owner.clone()], &[owner])
    }
}
