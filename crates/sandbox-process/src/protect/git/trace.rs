//! Git's own log of its errors, which tells of a refused write wherever the message went.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use sandbox_core::Denial;

use super::config_text::ConfigText;
use crate::call::Complaint;
use crate::protect::Guarded;
use crate::{Layout, Node, Reason};

/// Where git writes it. In a call that has no such file, git does without.
const PLACE: &str = "/run/sandbox-git-errors";
/// Each run of git adds a few hundred bytes, and a command can add what it likes.
const LONGEST_READ: u64 = 4 << 20;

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
        use sandbox_core::Guard::{GitControl, GitWrite, LinkedRepository};
        let guards_git = layout.entries().any(|(_, entry)| {
            matches!(
                entry.reason,
                Reason::Repository | Reason::Guarded(GitControl | GitWrite | LinkedRepository)
            )
        });
        if !guards_git {
            return Ok(None);
        }
        let path = folder.join(format!("{:016x}", fastrand::u64(..)));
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

        // Git names a file from the top of its checkout, wherever it was started.
        let mut checkout = Path::new("/");
        let mut denials = Vec::new();
        let log = String::from_utf8_lossy(&log);
        let mut errors = 0;
        for line in log.lines() {
            if let Some(folder) = line.strip_prefix("worktree ") {
                checkout = Path::new(folder);
            } else if let Some(message) = line.strip_prefix("error ")
                && let Some(complaint) = Complaint::in_line(message.as_bytes())
                && errors < Denial::MOST_KEPT
            {
                errors += 1;
                denials.extend(guarded.refusal_in(&complaint, checkout));
            }
        }
        denials
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
