//! Keeps trees in the state folder, which no command can reach.
//!
//! A file holds the format's name, a digest, and the tree. The digest covers the tree and all that
//! made its folders plain: the policy, and the program with its lists of names. A file for which
//! it does not hold is ignored, so none ever needs a migration.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use data_encoding::HEXLOWER;
use sandbox_guard::{Area, home};
use sha1::{Digest, Sha1};

use super::Tree;

const HEADER: &[u8] = b"sandbox folders 1\n";

/// The oldest go, so that those of deleted projects do not pile up.
const MOST_FILES: usize = 64;

fn path_for(area: &Area) -> Option<PathBuf> {
    let name = HEXLOWER.encode(&Sha1::digest(area.root().as_os_str().as_bytes()));
    Some(home::state_folder()?.join("folders").join(name))
}

/// What comes before `body` in a file that is valid now.
fn preamble(area: &Area, body: &[u8]) -> Option<Vec<u8>> {
    // Two builds of one version can guard different names.
    let program = fs::metadata("/proc/self/exe").ok()?;
    let build = (program.ino(), program.len(), program.modified().ok()?);
    let version = env!("CARGO_PKG_VERSION");
    // Another user can list other folders.
    let user = rustix::process::geteuid().as_raw();
    let mut digest = Sha1::new();
    digest.update(format!(
        "{version} {build:?} {user} {}\n",
        area.fingerprint()
    ));
    digest.update(body);
    Some([HEADER, &digest.finalize()].concat())
}

pub(super) fn load(area: &Area) -> Option<Tree> {
    let content = fs::read(path_for(area)?).ok()?;
    let (start, body) = content.split_at_checked(HEADER.len() + Sha1::output_size())?;
    if start != preamble(area, body)? {
        return None;
    }
    postcard::from_bytes(body).ok()
}

pub(super) fn store(area: &Area, tree: &Tree) -> Option<()> {
    let body = postcard::to_allocvec(tree).ok()?;
    let content = [preamble(area, &body)?, body].concat();
    write(&path_for(area)?, &content).ok()
}

/// A reader that meets half a file ignores it, so it is written in place.
fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut builder = DirBuilder::new();
    builder.recursive(true).mode(0o700).create(folder)?;
    fs::write(path, content)?;

    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        files.push((entry.metadata()?.modified()?, entry.path()));
    }
    files.sort();
    for (_, old) in files.iter().rev().skip(MOST_FILES) {
        fs::remove_file(old)?;
    }
    Ok(())
}
