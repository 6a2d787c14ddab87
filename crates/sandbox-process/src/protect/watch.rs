//! The guards of one call, from its start to its end.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::fs::Access;
use sandbox_core::{Denial, Error, Guard, Result};
use sandbox_guard::Area;

use super::baseline::{Baseline, FileId};
use super::git::{IndexBefore, MaskedCheckouts, Trace, Traces};
use super::journal::{self, Journal, Provisional};
use super::mounts::{Namespace, Plan};
use super::pipes::Pipes;
use super::plain_folders::PlainFolders;
use super::reads::Reads;
use super::refusals::Guarded;
use super::survey::Survey;
use super::{aside, sockets};
use crate::process::Child;
use crate::{Context, Entry, Layout, Node, Reason, Warn};

/// How many held paths one round looks at, so that thousands cost no more than a few.
const HELD_PER_ROUND: usize = 256;

/// How often the host's sockets are listed anew.
const SOCKET_INTERVAL: Duration = Duration::from_millis(200);

/// How often what a job has made for the host to run is set aside...
const SETTLE_INTERVAL: Duration = Duration::from_secs(2);
/// ...unless that would take more than this share of the time.
const SETTLE_SHARE: u32 = 50;

/// The guards of a call that has not started.
pub struct Prepared {
    pub(super) watch: Watch,
    pub(super) pins: BTreeSet<PathBuf>,
    pub(super) checkouts: Option<MaskedCheckouts>,
    pub(super) journal: Option<Provisional>,
    pub(super) warn: Warn,
}

/// The guards of a running call: those that a mount cannot keep up alone.
pub struct Watch {
    pub(crate) guarded: Arc<Guarded>,
    /// Where commands can grow the host's files.
    pub(super) writable_places: Vec<PathBuf>,
    pub(super) held: Vec<(PathBuf, Option<FileId>)>,
    pub(super) baseline: Baseline,
    pub(super) plain_folders: Arc<PlainFolders>,
    pub(super) indexes: Vec<IndexBefore>,
    pub(super) git_errors: Option<Trace>,
    pub(super) pipes: Pipes,
    /// It starts with what was set aside for a killed call.
    pub(super) denials: Vec<Denial>,
    pub(super) running: Running,
}

#[derive(Default)]
pub(super) struct Running {
    /// It goes first, since it works through the namespace's mounts.
    git_traces: Traces,
    namespace: Option<Namespace>,
    journal: Option<Journal>,
    /// Where to search afterwards.
    areas: Option<Vec<Area>>,
    reads: Option<Reads>,
    next_held: usize,
    sockets_listed: Option<Instant>,
    next_settling: Option<Instant>,
}

impl Prepared {
    /// Does what need not wait for the sandbox, while that sets itself up. What fails here is tried
    /// again when it is due.
    pub fn work_ahead(&mut self) {
        let baseline = &self.watch.baseline;
        if !baseline.roots.is_empty() {
            self.journal = Provisional::start(baseline).ok();
            self.watch.running.areas = aside::areas(baseline).ok();
        }
    }

    /// Mounts `restrictions`, from [`Layout::take_restrictions`], in a sandbox that is waiting to
    /// be released.
    pub fn mount_in(mut self, child: &Child, restrictions: &[(PathBuf, Entry)]) -> Result<Watch> {
        let namespace = Namespace::of(child.pid())?;

        let plan = Plan::new(restrictions, &self.pins)?;
        let store = (!plan.is_empty())
            .then(|| namespace.mount(&plan))
            .transpose()?;
        if let Some(checkouts) = &self.checkouts {
            let traces = checkouts.disguise(&namespace, store.as_ref(), restrictions)?;
            self.watch.running.git_traces = traces;
        }
        if let Some(store) = store {
            let denials: Vec<_> = restrictions
                .iter()
                .map(|(guest, entry)| denial_for_reading(&self.watch.guarded.grants, guest, entry))
                .collect();
            if denials.iter().any(Option::is_some) {
                match Reads::watch(&store, denials) {
                    Ok(reads) => self.watch.running.reads = Some(reads),
                    Err(error) => (self.warn)(&format!(
                        "reading a masked file will not be reported: inotify: {error}"
                    )),
                }
            }
        }
        self.watch.running.namespace = Some(namespace);
        self.watch.running.sockets_listed = Some(Instant::now());
        Ok(self.start())
    }

    /// For a sandbox that has no mounts, and so nothing for the host to undo.
    pub fn without_mounts(mut self) -> Watch {
        self.watch.held.clear();
        self.watch.indexes.clear();
        self.start()
    }

    fn start(mut self) -> Watch {
        self.watch.running.next_settling = Some(Instant::now() + SETTLE_INTERVAL);
        if !self.watch.baseline.roots.is_empty() {
            let journal = match self.journal {
                Some(journal) => Ok(journal),
                None => Provisional::start(&self.watch.baseline),
            };
            match journal {
                Ok(journal) => self.watch.running.journal = journal.confirm(),
                Err(error) => (self.warn)(&format!(
                    "if this run is killed, what it left for the host to run will not be set aside: the state folder: {error}"
                )),
            }
            self.watch.pipes.count_inodes(&self.watch.baseline);
        }
        self.watch
    }
}

/// One file can show in several places.
fn add_new(denials: &mut Vec<Denial>, reads: Vec<Denial>) {
    for denial in reads {
        if !denials.contains(&denial) {
            denials.push(denial);
        }
    }
}

fn stopped(path: &Path, why: &str) -> Result<()> {
    Err(io::Error::new(io::ErrorKind::PermissionDenied, why)).context(path.display())
}

fn denial_for_reading(layout: &Layout, guest: &Path, entry: &Entry) -> Option<Denial> {
    let Reason::Guarded(guard) = entry.reason else {
        return None;
    };
    let path = layout.host_path(guest).filter(|_| guard.is_mask())?;
    // Perl tries `/etc/shadow` for each look at a user, and is refused outside a sandbox too.
    let is_systems = guard == Guard::Credentials && path.starts_with("/etc");
    if is_systems && rustix::fs::access(&path, Access::READ_OK).is_err() {
        return None;
    }
    Some(Denial::Read { path, guard })
}

impl Watch {
    pub(crate) fn writable_places(&self) -> &[PathBuf] {
        &self.writable_places
    }

    /// What was set aside for a killed call, before this one.
    pub(crate) fn take_earlier_denials(&mut self) -> Vec<Denial> {
        std::mem::take(&mut self.denials)
    }

    /// Does one round. It fails once a guard is gone, and the command must then be stopped.
    pub(crate) fn check(&mut self) -> Result<()> {
        if let Some(journal) = &mut self.running.journal {
            journal.beat();
        }
        if let Some(reads) = &mut self.running.reads {
            reads.collect();
        }
        self.close_new_sockets()?;
        self.check_absent()?;
        self.check_held()
    }

    /// The host's git would obey such a file at once, and an editor runs git all day.
    fn check_absent(&self) -> Result<()> {
        let absent = self.baseline.absent.iter().map(Path::new);
        let present = absent.filter(|path| path.symlink_metadata().is_ok());
        let mut intruders =
            present.flat_map(|path| aside::intruders(path, &self.baseline.allow_write));
        match intruders.next() {
            Some(path) => stopped(
                &path,
                "it appeared, and the host would obey it, so the command was stopped",
            ),
            None => Ok(()),
        }
    }

    fn check_held(&mut self) -> Result<()> {
        for _ in 0..self.held.len().min(HELD_PER_ROUND) {
            let (path, original) = &self.held[self.running.next_held];
            self.running.next_held = (self.running.next_held + 1) % self.held.len();
            let now = FileId::at(path);
            // A folder above it may have moved, and another have taken its place.
            if now.is_some() && now != *original && self.is_in_same_folder(path) {
                let outcome = "it was replaced, which lifts its protection, so the command was stopped; run it again";
                return stopped(path, outcome);
            }
        }
        Ok(())
    }

    fn is_in_same_folder(&self, path: &Path) -> bool {
        let mut known = self.baseline.protected.iter();
        let known = known.find(|known| known.path == path.as_os_str());
        known.is_none_or(|known| known.folder == path.parent().and_then(FileId::at))
    }

    /// Where commands can write, a new socket may be their own.
    fn close_new_sockets(&mut self) -> Result<()> {
        let running = &mut self.running;
        let (Some(namespace), Some(listed)) = (&running.namespace, running.sockets_listed) else {
            return Ok(());
        };
        if listed.elapsed() < SOCKET_INTERVAL {
            return Ok(());
        }
        running.sockets_listed = Some(Instant::now());
        let mut masks = Vec::new();
        for socket in sockets::bound_on_host(&self.guarded.grants) {
            for guest in self.guarded.grants.guest_paths(&socket) {
                let is_open = self.guarded.grants.is_writable(&guest)
                    || self.guarded.grants.is_mounted_by_name(&guest);
                if !is_open && namespace.shows_socket(&guest) {
                    let entry = Entry::new(Node::Mask, Reason::HostSocket);
                    masks.push((guest, entry));
                }
            }
        }
        if !masks.is_empty() {
            namespace.mount(&Plan::new(&masks, &BTreeSet::new())?)?;
        }
        Ok(())
    }

    pub(crate) fn is_due_to_settle(&self) -> bool {
        let next = self.running.next_settling;
        next.is_none_or(|next| Instant::now() >= next)
    }

    /// Does as [`finish`](Self::finish) for commands that run on, since a job may never end.
    pub(crate) fn settle(&mut self, denials: &mut Vec<Denial>) -> Result<()> {
        let started = Instant::now();
        denials.append(&mut self.denials);
        if let Some(reads) = &mut self.running.reads {
            add_new(denials, reads.take());
        }
        self.add_git_errors(denials);
        self.check_absent()?;
        if !self.baseline.roots.is_empty() {
            self.set_aside(denials)?;
        }
        let pause = SETTLE_INTERVAL.max(started.elapsed() * SETTLE_SHARE);
        self.running.next_settling = Some(Instant::now() + pause);
        Ok(())
    }

    fn set_aside(&mut self, denials: &mut Vec<Denial>) -> Result<Survey> {
        let areas = match self.running.areas.take() {
            Some(areas) => areas,
            None => aside::areas(&self.baseline)?,
        };
        aside::settle(&self.baseline, &areas, &self.plain_folders, None, denials)
    }

    fn add_git_errors(&self, denials: &mut Vec<Denial>) {
        if let Some(errors) = &self.git_errors {
            add_new(denials, errors.take(&self.guarded));
        }
    }

    /// Settles a call that leaves a job, which is told of the masks that it reads from now on.
    pub(crate) fn hand_over(&mut self, denials: &mut Vec<Denial>) -> Result<()> {
        self.settle(denials)?;
        if let Some(reads) = &mut self.running.reads {
            reads.report_anew();
        }
        Ok(())
    }

    /// Sets aside what the commands, which have all ended, made for the host to run. It adds all
    /// that they were denied to `denials`, even if it fails.
    pub(crate) fn finish(mut self, denials: &mut Vec<Denial>) -> Result<()> {
        denials.append(&mut self.denials);
        if let Some(reads) = self.running.reads.take() {
            add_new(denials, reads.finish());
        }
        self.running.git_traces = Traces::default();
        let missed = self
            .indexes
            .iter()
            .flat_map(|index| index.missed_updates(|path| self.guarded.guard_on(path)));
        denials.extend(missed.take(Denial::MOST_KEPT));
        self.add_git_errors(denials);

        if self.baseline.roots.is_empty() {
            return Ok(());
        }
        let first_new = denials.len();
        self.pipes.count_inodes_again();
        let survey = self.set_aside(denials)?;
        if let Some(journal) = self.running.journal.take() {
            journal.end();
        }
        self.pipes
            .remove_new(&survey, journal::may_be_of_running_call);
        self.refuse_intruder(denials, first_new)
    }

    /// The command may have been stopped for it, so its status must not pass for its own.
    fn refuse_intruder(&self, denials: &mut Vec<Denial>, first_new: usize) -> Result<()> {
        let is_intruder = |denial: &Denial| match denial {
            Denial::SetAside { path, .. } => self
                .baseline
                .absent
                .iter()
                .any(|absent| Path::new(absent).starts_with(path) || path.starts_with(absent)),
            _ => false,
        };
        let Some(position) = denials[first_new..].iter().position(is_intruder) else {
            return Ok(());
        };
        let denial = denials.remove(first_new + position);
        Err(match denial.remedy() {
            Some(remedy) => Error::refused(format!("the run was stopped, and {denial}"), remedy),
            None => denial.to_error(),
        })
    }
}
