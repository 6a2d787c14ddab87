//! The code that keeps the shims first on a shell's `PATH`.
//!
//! [`init`] gives a hook that notices when `PATH`, or a folder on it, has changed.
//! Only then does it start a process, to run the code that [`refresh`] gives.
//!
//! Two shells may have different tools, as when one has activated a virtualenv. So
//! a hook never changes the installed shims, but adds a folder with just the names
//! that its shell needs.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use data_encoding::HEXLOWER;
use sandbox_core::{Result, resolve_host_path};
use sandbox_process::environment::{host_path, path_variable};
use sandbox_process::{Context, quote};
use sha2::{Digest, Sha256};

use super::folder::{self, ANY_TOOL, FOR_HOOKS};
use super::{TOOLS, search};
use crate::homes::HOMES;
use crate::state;

/// Beyond this many, the stamps are deleted. A shell then makes its own again.
const MOST_STAMPS: usize = 256;

/// A shell that has a hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Shell {
    fn quote(self, word: &OsStr) -> Vec<u8> {
        if self != Self::Fish {
            return quote(word);
        }
        let mut quoted = vec![b'\''];
        for &byte in word.as_bytes() {
            if matches!(byte, b'\'' | b'\\') {
                quoted.push(b'\\');
            }
            quoted.push(byte);
        }
        quoted.push(b'\'');
        quoted
    }

    fn quote_all(self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<u8> {
        let quoted = words.into_iter().map(|word| self.quote(word.as_ref()));
        quoted.collect::<Vec<_>>().join(&b' ')
    }
}

/// The code for a start-up file. It runs `COMMAND... FOLDER` to get the code of
/// [`refresh`], where `command` starts with an absolute path.
pub fn init(shell: Shell, command: &[&OsStr]) -> Result<Vec<u8>> {
    let folder = folder::path()?;
    let template = match shell {
        Shell::Bash => concat!(include_str!("common.sh"), include_str!("hook.bash")),
        Shell::Zsh => concat!(include_str!("common.sh"), include_str!("hook.zsh")),
        Shell::Fish => include_str!("hook.fish"),
    };
    let mut code = Vec::new();
    // In a template, `%%NAME%%` stands for a value.
    for part in template.split("%%") {
        match part {
            "PROGRAM" => code.extend(shell.quote_all(command.first())),
            "COMMAND" => code.extend(shell.quote_all(command)),
            "FOLDER" => code.extend(shell.quote(folder.as_os_str())),
            "TOOLS" => code.extend(TOOLS.join(" ").as_bytes()),
            "PATTERN" => code.extend(TOOLS.map(|tool| format!("*{tool}*")).join("|").as_bytes()),
            text => code.extend(text.as_bytes()),
        }
    }
    Ok(code)
}

/// The code that puts a shim for each tool on `PATH` first, and tells the hook what
/// to watch. `installed` is the folder of shims that the hook was made for.
pub fn refresh(shell: Shell, installed: &Path) -> Result<Vec<u8>> {
    let mut rest = host_path();
    rest.retain(|entry| !entry.starts_with(installed));
    let rest: Vec<PathBuf> = rest.into_iter().map(out_of_private_home).collect();

    let mut first = vec![installed.to_owned()];
    let mut watched = Vec::new();
    let mut stamp = PathBuf::new();
    if folder::holds_shims(installed) {
        folder::upgrade(installed)?;
        let for_hooks = installed.join(FOR_HOOKS);
        state::create_folder(&for_hooks)?;
        // Before the search, so that what comes during it counts as new.
        let folders = rest.iter().map(PathBuf::as_path).chain([installed]);
        (watched, stamp) = watch(folders, &for_hooks)?;
        let mut tools = search::tools_in(&rest);
        tools.extend(search::programs_of_virtualenvs(&rest));
        first = folders_for(&tools, installed)?;
    }

    let entries = first.iter().chain(&rest).map(PathBuf::as_path);
    if shell == Shell::Fish {
        return Ok([b"set -gx PATH ", &shell.quote_all(entries)[..], b"\n"].concat());
    }
    let (_, path) = path_variable(entries);
    Ok([
        b"export PATH=",
        &shell.quote(OsStr::from_bytes(&path))[..],
        b"\n__sandbox_watched=(",
        &shell.quote_all(watched),
        b")\n__sandbox_stamp=",
        &shell.quote(stamp.as_os_str()),
        b"\n",
    ]
    .concat())
}

/// A line such as `PATH=$(python3 -m site --user-base)/bin:$PATH` asks a sandboxed tool, which names
/// its private home. Commands can write there, and the user meant that place in their own home.
fn out_of_private_home(entry: PathBuf) -> PathBuf {
    let in_own_home = || {
        let homes = resolve_host_path(&state::state_folder(HOMES).ok()?);
        let mut within = entry.strip_prefix(homes).ok()?.components();
        within.next()?;
        Some(std::env::home_dir()?.join(within))
    };
    in_own_home().unwrap_or(entry)
}

/// The folders that together have a shim for these tools, and for no other.
fn folders_for(tools: &BTreeSet<String>, installed: &Path) -> Result<Vec<PathBuf>> {
    let shimmed = folder::shims_in(installed);
    if !shimmed.is_subset(tools) {
        return Ok(vec![folder_of(tools, installed)?]);
    }
    let mut folders = vec![installed.to_owned()];
    let more = tools - &shimmed;
    if !more.is_empty() {
        folders.push(folder_of(&more, installed)?);
    }
    Ok(folders)
}

/// Its shims are links, so they follow the next install.
fn folder_of(tools: &BTreeSet<String>, installed: &Path) -> Result<PathBuf> {
    let names: Vec<&str> = tools.iter().map(String::as_str).collect();
    let id = HEXLOWER.encode(&Sha256::digest(names.join("/"))[..8]);
    let folder = installed.join(FOR_HOOKS).join(id).join("shims");
    state::create_folder(&folder)?;
    for name in names.into_iter().chain([ANY_TOOL]) {
        match symlink(installed.join(ANY_TOOL), folder.join(name)) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
            made => made.context(folder.display())?,
        }
    }
    Ok(folder)
}

/// The folders to watch, and a file that is as new as the newest of them. A shell
/// can compare the times of two files, but cannot read one.
fn watch<'a>(
    folders: impl Iterator<Item = &'a Path>,
    for_hooks: &Path,
) -> Result<(Vec<&'a Path>, PathBuf)> {
    let mut watched = Vec::new();
    let mut newest = UNIX_EPOCH;
    for folder in folders {
        let changed = folder.metadata().and_then(|metadata| metadata.modified());
        let changed = changed.unwrap_or(UNIX_EPOCH);
        // A time in the future would hide every change until then.
        if changed <= SystemTime::now() {
            newest = newest.max(changed);
            watched.push(folder);
        }
    }

    let stamps = state::create_folder(&for_hooks.join("stamps"))?;
    let age = newest.duration_since(UNIX_EPOCH).unwrap_or_default();
    let stamp = stamps.join(age.as_nanos().to_string());
    if !stamp.exists() {
        prune(&stamps);
        let make = || {
            let file = tempfile::NamedTempFile::new_in(for_hooks)?;
            file.as_file().set_modified(newest)?;
            file.persist(&stamp)?;
            std::io::Result::Ok(())
        };
        make().context(stamp.display())?;
    }
    Ok((watched, stamp))
}

fn prune(stamps: &Path) {
    let entries: Vec<_> = fs::read_dir(stamps)
        .into_iter()
        .flatten()
        .flatten()
        .collect();
    if entries.len() > MOST_STAMPS {
        for entry in entries {
            // Another shell may be doing the same.
            let _ = fs::remove_file(entry.path());
        }
    }
}
