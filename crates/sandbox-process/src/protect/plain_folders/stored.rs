//! Keeps trees in the state folder, which no command can reach.
//!
//! A file holds the format's name, a digest, and the tree. The digest covers the tree and all that
//! made its folders plain: the policy, and the program with its lists of names. A file for which
//! it does not hold is ignored, so none ever needs a migration.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder};
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use sandbox_guard::{Area, home};
use sha1::{Digest, Sha1};

use super::Tree;

const HEADER: &[u8] = b"sandbox folders 1\n";

/// The oldest go, so that those of deleted projects do not pile up.
const MOST_FILES: usize = 64;

/// It is named as a project's other entries are, so that it is cleaned with them.
fn path_for(area: &Area) -> Option<PathBuf> {
    let name = home::state_key(area.root());
    Some(home::state_folder()?.join("folders").join(name))
}

/// The file that holds this code. Under Python or Node that is a library, and not the program.
fn own_file() -> Option<PathBuf> {
    let code = (own_file as *const ()).addr();
    let mappings = fs::read("/proc/self/maps").ok()?;
    let mut lines = mappings.split(|&byte| byte == b'\n');
    let line = lines.find(|line| addresses_in(line).is_some_and(|range| range.contains(&code)))?;
    let start = line.iter().position(|&byte| byte == b'/')?;
    Some(OsStr::from_bytes(&line[start..]).into())
}

/// Such a line starts with two hexadecimal numbers, as in `5000-6000 r-xp`.
fn addresses_in(mapping: &[u8]) -> Option<Range<usize>> {
    let first_word = mapping.split(|&byte| byte == b' ').next()?;
    let (start, end) = str::from_utf8(first_word).ok()?.split_once('-')?;
    let number = |digits| usize::from_str_radix(digits, 16).ok();
    Some(number(start)?..number(end)?)
}

/// What comes before `body` in a file that is valid now.
fn preamble(area: &Area, body: &[u8]) -> Option<Vec<u8>> {
    // Two builds of one version can guard different names.
    let program = own_file()?.metadata().ok()?;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_that_holds_this_code_is_found() {
        assert_eq!(own_file(), Some(std::env::current_exe().unwrap()));
    }
}
