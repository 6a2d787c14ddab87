//! What `/proc` says about a sandbox's processes.

use std::fs;
use std::path::PathBuf;

use nix::unistd::Pid;

/// The number on the line `name` of a file such as `/proc/PID/status`.
fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| {
        line.strip_prefix(name)?
            .strip_prefix(':')?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    })
}

/// A process's name may hold any bytes.
fn read(path: String) -> Option<String> {
    fs::read(path)
        .ok()
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

fn related(pid: Pid, relation: &str) -> Option<Pid> {
    Some(Pid::from_raw(
        field(&read(format!("/proc/{pid}/status"))?, relation)?
            .try_into()
            .ok()?,
    ))
}

pub(crate) fn parent(pid: Pid) -> Option<Pid> {
    related(pid, "PPid")
}

/// The process that the thread `thread` belongs to.
pub fn process_of(thread: Pid) -> Option<Pid> {
    related(thread, "Tgid")
}

/// Its working folder, its program and its open files, as it names them.
pub(crate) fn paths_in_use(pid: Pid) -> impl Iterator<Item = PathBuf> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter();
    let open = descriptors.flatten().flatten().map(|entry| entry.path());
    let own = ["cwd", "exe"].map(|name| PathBuf::from(format!("/proc/{pid}/{name}")));
    open.chain(own).filter_map(|link| link.read_link().ok())
}

pub(super) fn threads(pid: Pid) -> impl Iterator<Item = String> {
    let entries = fs::read_dir(format!("/proc/{pid}/task"))
        .into_iter()
        .flatten()
        .flatten();
    entries.map(|thread| thread.path().display().to_string())
}

pub(super) fn children(pid: Pid) -> Vec<Pid> {
    let lists: String = threads(pid)
        .filter_map(|thread| read(format!("{thread}/children")))
        .collect();
    lists
        .split_whitespace()
        .filter_map(|pid| pid.parse().ok())
        .map(Pid::from_raw)
        .collect()
}

/// The processes of one call.
#[derive(Clone, Copy)]
pub(crate) struct Family {
    /// It adopts the orphans, and does not count itself.
    pub(super) reaper: Pid,
    /// Nor does this.
    pub(super) launcher: Option<Pid>,
}

impl Family {
    pub(crate) fn processes(self) -> impl Iterator<Item = Pid> {
        descendants(self.reaper).filter(move |&pid| Some(pid) != self.launcher)
    }

    /// Those whose parent has ended.
    pub(crate) fn orphans(self) -> impl Iterator<Item = Pid> {
        let adopted = children(self.reaper).into_iter();
        adopted.filter(move |&pid| Some(pid) != self.launcher)
    }
}

/// The ids that commands know these processes by, in order.
pub(crate) fn inner_ids(processes: impl Iterator<Item = Pid>) -> Vec<u32> {
    let inner_id = |pid: Pid| {
        let status = read(format!("/proc/{pid}/status"))?;
        let ids = status
            .lines()
            .find_map(|line| line.strip_prefix("NSpid:"))?;
        ids.split_whitespace().last()?.parse().ok()
    };
    let mut ids: Vec<u32> = processes.filter_map(inner_id).collect();
    ids.sort_unstable();
    ids
}

fn descendants(root: Pid) -> impl Iterator<Item = Pid> {
    let mut pending = children(root);
    std::iter::from_fn(move || pending.pop().inspect(|&pid| pending.extend(children(pid))))
}

/// The sum of some sizes in one of the process's files, in bytes. A main thread that has ended shows none.
fn bytes(pid: Pid, file: &str, names: [&str; 3]) -> Option<u64> {
    threads(pid).find_map(|thread| {
        let text = read(format!("{thread}/{file}"))?;
        names
            .iter()
            .map(|name| Some(field(&text, name)? * 1024))
            .sum()
    })
}

/// The memory that no file backs. Quick, but a page that processes share counts for each of them.
pub(crate) fn resident_memory(pid: Pid) -> u64 {
    bytes(pid, "status", ["RssAnon", "RssShmem", "VmSwap"]).unwrap_or(0)
}

/// As [`resident_memory`], but slower, and shared pages are divided among their users.
pub(crate) fn proportional_memory(pid: Pid) -> u64 {
    bytes(pid, "smaps_rollup", ["Pss_Anon", "Pss_Shmem", "SwapPss"])
        .unwrap_or_else(|| resident_memory(pid))
}
