//! The folder of shims, and the scripts in it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sandbox_core::Result;
use sandbox_process::environment::host_path;
use sandbox_process::{Context, quote};

use super::{search, tools};
use crate::state;

const HEADER: &str = "#!/bin/sh\n# sandbox shim 1\n";

/// The shim for any tool, which takes the name that it is called by. It also
/// marks a folder as one of shims.
pub(super) const ANY_TOOL: &str = ".shim";
const OWN_NAME: &str = r#""${0##*/}""#;

/// Where the shells' hooks keep their files, within the folder.
pub(super) const FOR_HOOKS: &str = ".hooks";

/// Version 0.1.0 wrote no [`ANY_TOOL`], but always this shim.
const FIRST_RELEASE_MARK: &str = "npm";

pub(super) fn path() -> Result<PathBuf> {
    state::state_folder("shims")
}

/// The line of shell that puts the shims first on `PATH`.
pub fn path_line() -> Result<String> {
    let folder = quote(path()?.as_os_str());
    let folder = String::from_utf8_lossy(&folder);
    Ok(format!("export PATH={folder}:\"$PATH\""))
}

/// Writes a shim for each tool on `PATH`, and removes the others. Each one runs
/// `COMMAND... TOOL ARGUMENT...`, where `command` starts with an absolute path.
pub fn install(command: &[&OsStr]) -> Result<()> {
    let folder = path()?;
    let wanted = search::tools_in(&host_path());
    write_script(&folder.join(ANY_TOOL), &script(command, OWN_NAME))?;
    for tool in &wanted {
        write_script(&folder.join(tool), &script(command, tool))?;
    }
    for tool in shims_in(&folder).difference(&wanted) {
        remove(&folder.join(tool))?;
    }
    Ok(())
}

/// Removes the shims and nothing else, and tells how many there were.
pub fn uninstall() -> Result<usize> {
    let folder = path()?;
    let shims = shims_in(&folder);
    for tool in &shims {
        remove(&folder.join(tool))?;
    }
    if is_shim(&folder.join(ANY_TOOL)) {
        remove(&folder.join(ANY_TOOL))?;
    }
    let for_hooks = folder.join(FOR_HOOKS);
    if for_hooks.exists() {
        fs::remove_dir_all(&for_hooks).context(for_hooks.display())?;
    }
    let _ = fs::remove_dir(folder);
    Ok(shims.len())
}

/// Whether [`install`] has run.
pub fn is_installed() -> Result<bool> {
    Ok(holds_shims(&path()?))
}

/// The tools that [`install`] wrote a shim for.
pub fn shimmed_tools() -> Result<BTreeSet<String>> {
    Ok(shims_in(&path()?))
}

/// Whether this entry of `PATH` is a folder of shims.
pub fn is_shim_folder(entry: &Path) -> bool {
    entry.ends_with("shims") && holds_shims(entry)
}

pub(super) fn holds_shims(folder: &Path) -> bool {
    is_shim(&folder.join(ANY_TOOL)) || is_shim(&folder.join(FIRST_RELEASE_MARK))
}

pub(super) fn is_shim(path: &Path) -> bool {
    starts_with(path, HEADER.as_bytes())
}

/// Whether `path` is a regular file with this first text.
pub(super) fn starts_with(path: &Path, text: &[u8]) -> bool {
    let mut start = vec![0; text.len()];
    let read = |mut file: File| file.read_exact(&mut start);
    path.is_file() && File::open(path).and_then(read).is_ok() && start == text
}

pub(super) fn shims_in(folder: &Path) -> BTreeSet<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| tools::usual_name(name).is_some() && is_shim(&folder.join(name)))
        .collect()
}

/// Whether the shim at `path` starts `program`.
pub(super) fn runs(path: &Path, program: &Path) -> Result<bool> {
    let script = state::load(path)?.unwrap_or_default();
    let line = [b"\nexec ", &quote(program.as_os_str())[..], b" "].concat();
    Ok(script.windows(line.len()).any(|part| part == line))
}

/// Gives a folder of version 0.1.0 its [`ANY_TOOL`], with the same command.
pub(super) fn upgrade(folder: &Path) -> Result<()> {
    if is_shim(&folder.join(ANY_TOOL)) {
        return Ok(());
    }
    let old = state::load(&folder.join(FIRST_RELEASE_MARK))?.unwrap_or_default();
    let Some(start) = old.strip_suffix(last_words(FIRST_RELEASE_MARK).as_bytes()) else {
        return Ok(());
    };
    let script = [start, last_words(OWN_NAME).as_bytes()].concat();
    write_script(&folder.join(ANY_TOOL), &script)
}

fn script(command: &[&OsStr], tool: &str) -> Vec<u8> {
    let words: Vec<Vec<u8>> = command.iter().map(|word| quote(word)).collect();
    let program = words.first().map_or(&[][..], Vec::as_slice);
    let complaint = br#" ] || {
  printf 'sandbox: the shim %s runs %s, which is gone; run `sandbox shim install` again, or delete the shims\n' "$0" "#;
    [
        HEADER.as_bytes(),
        b"[ -x ",
        program,
        complaint,
        program,
        b" >&2\n  exit 125\n}\nexec ",
        &words.join(&b' '),
        last_words(tool).as_bytes(),
    ]
    .concat()
}

fn last_words(tool: &str) -> String {
    format!(" {tool} \"$@\"\n")
}

/// In one step, and closed: a search of `PATH` would pass over a shim that is not
/// executable yet, and the kernel refuses to run one that is open for writing.
fn write_script(path: &Path, script: &[u8]) -> Result<()> {
    let folder = state::create_folder(path.parent().unwrap_or(path))?;
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(script)?;
        file.as_file()
            .set_permissions(Permissions::from_mode(0o755))?;
        file.into_temp_path().persist(path)?;
        std::io::Result::Ok(())
    };
    write().context(path.display())
}

fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).context(path.display())
}
