//! Git's own log of its errors, which tells of a refused write wherever the message went.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use sandbox_core::Denial;
use sandbox_core::Guard::{GitControl, GitWrite, LinkedRepository};

use super::config_text::ConfigText;
use crate::call::Complaint;
use crate::protect::Guarded;
use crate::{Layout, Node, Reason};

/// Where git writes it. In a call that has no such file, git does without.
const PLACE: &str = "/run/sandbox-git-errors";
/// Each run of git adds a few hundred bytes, and a command can add what it likes.
const LONGEST_READ: u64 = 4 << 20;

const LOCKED_INDEX: &str = "'.git/index.lock': Read-only file system";

/// The log of one call.
pub(in crate::protect) struct Trace {
    file: File,
    path: PathBuf,
}

/// Makes git keep it.
pub(super) fn configure(config: &mut ConfigText) {
    config.set("trace2.normalTarget", PLACE.as_bytes());
    config.set("trace2.normalBrief", b"true");
}

impl Trace {
    /// Adds a new one, in the host's `folder`, to a layout that keeps a repository read-only.
    pub(in crate::protect) fn add_to(
        layout: &mut Layout,
        folder: &Path,
    ) -> io::Result<Option<Self>> {
        let guards_git = layout.entries().any(|(_, entry)| {
            matches!(
                entry.reason,
                Reason::Repository | Reason::Guarded(GitControl | GitWrite | LinkedRepository)
            )
        });
        if !guards_git {
            return Ok(None);
        }
        let path = folder.join(format!("git-errors-{:016x}", fastrand::u64(..)));
        let file = File::create_new(&path)?;
        layout.set(PLACE, Node::writable(&path), Reason::Private);
        Ok(Some(Self { file, path }))
    }

    /// What git was refused since this was last asked.
    pub(in crate::protect) fn take(&self, guarded: &Guarded) -> Vec<Denial> {
        let length = self.file.metadata().map_or(0, |found| found.len());
        if length == 0 {
            return Vec::new();
        }
        let start = length.saturating_sub(LONGEST_READ);
        let mut log = vec![0; (length - start) as usize];
        let _ = self.file.read_exact_at(&mut log, start);
        let _ = self.file.set_len(0);

        refusals_in(&String::from_utf8_lossy(&log), guarded)
    }
}

fn refusals_in(log: &str, guarded: &Guarded) -> Vec<Denial> {
    // Git names a file from the top of its checkout, wherever it was started.
    let mut checkout = Path::new("/");
    let mut command = "";
    let mut complaints = Vec::new();
    for line in log.lines() {
        let (event, rest) = line.split_once(' ').unwrap_or_default();
        let message = match event {
            "error" => rest,
            // Some versions of it fail without a word.
            "exit" if command.starts_with("stash ") && rest.ends_with(" code:1") => LOCKED_INDEX,
            "worktree" => {
                checkout = Path::new(rest);
                continue;
            }
            "cmd_name" => {
                command = rest;
                continue;
            }
            _ => continue,
        };
        complaints.extend(Complaint::in_line(message.as_bytes()).map(|it| (it, checkout)));
        if complaints.len() == Denial::MOST_KEPT {
            break;
        }
    }
    let refusal = |(complaint, checkout)| guarded.refusal_in(&complaint, checkout);
    complaints.into_iter().filter_map(refusal).collect()
}

impl Drop for Trace {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
