//! Looking at a known set of host files, and at the folders that hold them, on all cores.
//!
//! A survey only saves work. What it cannot settle is left open, and the caller then asks the usual
//! way, which also finds the right error.
//!
//! Its threads borrow the caller's paths and test, which the jobs of a [`Crew`](crate::Crew) cannot.

mod tasks;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread;

use bstr::ByteSlice;
use foldhash::HashMap;

use self::tasks::{Task, divide, meets_mount};
use super::host::HostDir;
use super::resolve::{Follow, Node};
use super::{DirEntry, Kind, Metadata};
use crate::{Buffer, Errno, Lease, Process, Result, ResultExt, cores, memory_left, tick_bytes};

/// This bounds the descriptors that a thread holds.
const MAX_DEPTH: usize = 32;
/// Fewer calls to the host are not worth a thread.
const CALLS_FOR_A_THREAD: usize = 256;
/// What a thread needs for reading a folder.
const THREAD_BYTES: usize = 64 << 10;
const MAX_LISTED_BYTES: usize = 4 << 20;

/// All the surveys of this process share these threads.
static IDLE_HELPERS: LazyLock<AtomicUsize> = LazyLock::new(|| AtomicUsize::new(cores() - 1));

/// Judges the regular file at a position of a survey. Its time of birth may be missing.
pub type FileTest<'a> = &'a (dyn Fn(usize, &Metadata) -> bool + Sync);

/// What to survey.
pub struct SurveyPlan<'a, 'f> {
    /// Paths below the survey's folder, sorted by their bytes.
    pub files: &'a [&'f [u8]],
    /// Without it, no file is looked at.
    pub test: Option<FileTest<'a>>,
    /// Whether the folders on the way to the files are listed.
    pub lists_folders: bool,
}

/// What a survey has settled.
#[derive(Default)]
pub struct Survey<'f> {
    top: Option<HostDir>,
    passed: Buffer<AtomicBool>,
    listings: HashMap<&'f [u8], Vec<DirEntry>>,
    lease: Lease,
}

/// What the threads share.
struct Work<'a, 'f> {
    plan: &'a SurveyPlan<'a, 'f>,
    top: &'a HostDir,
    tasks: &'a [Task<'f>],
    next_task: AtomicUsize,
    passed: &'a [AtomicBool],
    listings: Mutex<HashMap<&'f [u8], Vec<DirEntry>>>,
    /// The bytes that listings may still take.
    room: AtomicUsize,
}

/// The open folders from the top down to that of a thread's latest task.
type Trail<'f> = Vec<(&'f [u8], HostDir)>;

impl Process {
    /// Surveys files below the folder `top`. No link below it is followed.
    pub fn survey<'f>(&self, top: &[u8], plan: &SurveyPlan<'_, 'f>) -> Result<Survey<'f>> {
        let Some((top, mount_points)) = self.survey_top(top).optional()?.flatten() else {
            return Ok(Survey::default());
        };
        let mut tasks = divide(plan)?;
        tasks.retain(|task| {
            let is_idle = task.tested.is_empty() && task.below.is_none();
            !is_idle && !meets_mount(task.folder, &mount_points)
        });
        let mut passed = Buffer::with_capacity(plan.files.len())?;
        for _ in plan.files {
            passed.push(AtomicBool::new(false))?;
        }
        let room = MAX_LISTED_BYTES.min(memory_left() / 16);
        let mut lease = Lease::new(room)?;
        let work = Work {
            plan,
            top: &top,
            tasks: &tasks,
            next_task: AtomicUsize::new(0),
            passed: &passed,
            listings: Mutex::default(),
            room: AtomicUsize::new(room),
        };
        work.run()?;
        lease.shrink(work.room.into_inner());
        let listings = work.listings.into_inner();
        Ok(Survey {
            listings: listings.unwrap_or_else(PoisonError::into_inner),
            top: Some(top),
            passed,
            lease,
        })
    }

    /// The host's folder at `path`, and the mount points below it, each with a final slash.
    fn survey_top(&self, path: &[u8]) -> Result<Option<(HostDir, Vec<Vec<u8>>)>> {
        let resolved = self.resolve(path, Follow::Always)?;
        let Node::Host(name, _) = resolved.existing()? else {
            return Ok(None);
        };
        let dir = self.enter_host_dir(&resolved, name)?;
        let mounts = self.kernel.vfs.mounts.borrow();
        let points = mounts.points().filter_map(|(point, _)| {
            let below = point.strip_prefix(&resolved.path[..])?.strip_prefix(b"/")?;
            Some([below, b"/"].concat())
        });
        Ok(Some((dir, points.collect())))
    }
}

impl Survey<'_> {
    /// Whether there is a regular file at this position that passed the test.
    pub fn has_passed(&self, position: usize) -> bool {
        let passed = self.passed.get(position);
        passed.is_some_and(|passed| passed.load(Relaxed))
    }

    /// What [`Process::read_dir`] gives for `folder`, which ends in a slash, without the plan's own
    /// regular files and without the pipes that commands made. It is given only once.
    pub fn take_listing(
        &mut self,
        process: &Process,
        folder: &[u8],
    ) -> Result<Option<Buffer<DirEntry>>> {
        let (Some(top), Some(entries)) = (&self.top, self.listings.remove(folder)) else {
            return Ok(None);
        };
        tick_bytes(64 * (folder.len() + entries.len()))?;
        if !process.admits_listing(top, folder, &entries) {
            return Ok(None);
        }
        // The buffer charges the table anew. The names stay on the survey's lease.
        self.lease.shrink(entries.len() * size_of::<DirEntry>());
        Buffer::adopt(entries).map(Some)
    }
}

/// One of the [`IDLE_HELPERS`], until it is dropped.
struct Helper;

impl Helper {
    fn take() -> Option<Self> {
        let taken = IDLE_HELPERS.fetch_update(Relaxed, Relaxed, |idle| idle.checked_sub(1));
        taken.ok().map(|_| Self)
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        IDLE_HELPERS.fetch_add(1, Relaxed);
    }
}

impl<'f> Work<'_, 'f> {
    fn run(&self) -> Result<()> {
        let cost: usize = self.tasks.iter().map(Task::cost).sum();
        let wanted = (cores() - 1).min(cost / CALLS_FOR_A_THREAD);
        let _buffers = Lease::new((wanted + 1) * THREAD_BYTES)?;
        thread::scope(|scope| {
            for helper in (0..wanted).map_while(|_| Helper::take()) {
                let help = move || {
                    let _helper = helper;
                    let mut trail = Trail::new();
                    while self.do_next_task(&mut trail) {}
                };
                // Without the thread, the others do its share.
                let builder = thread::Builder::new().name("vbash-worker".into());
                builder.spawn_scoped(scope, help).ok();
            }
            let outcome = self.lead();
            // After a limit, the helpers end with the task that they have.
            self.next_task.store(self.tasks.len(), Relaxed);
            outcome
        })
    }

    /// The share of the process's own thread. It ticks for every task, whoever does it, so that
    /// other processes get their turns at repeatable points.
    fn lead(&self) -> Result<()> {
        let mut trail = Trail::new();
        for (number, task) in self.tasks.iter().enumerate() {
            // Asking the host about a name counts as handling a kibibyte.
            tick_bytes(task.cost() << 10)?;
            if self.next_task.load(Relaxed) <= number {
                self.do_next_task(&mut trail);
            }
        }
        Ok(())
    }

    /// Whether there was one left.
    fn do_next_task(&self, trail: &mut Trail<'f>) -> bool {
        let Some(task) = self.tasks.get(self.next_task.fetch_add(1, Relaxed)) else {
            return false;
        };
        let Some(dir) = self.enter(task.folder, trail) else {
            return true;
        };
        for position in task.tested.clone() {
            let name = &self.plan.files[position][task.folder.len()..];
            if let Some(test) = self.plan.test
                && is_entry(name)
                && let Some(file) = dir.describe_file(name)
            {
                self.passed[position].store(test(position, &file), Relaxed);
            }
        }
        if let Some(below) = &task.below
            && let Ok(entries) = self.list(dir, task.folder, &self.plan.files[below.clone()])
        {
            let mut listings = self.listings.lock().unwrap_or_else(PoisonError::into_inner);
            listings.insert(task.folder, entries);
        }
        true
    }

    fn enter<'t>(&self, folder: &'f [u8], trail: &'t mut Trail<'f>) -> Option<&'t HostDir> {
        while trail
            .pop_if(|(open, _)| !folder.starts_with(open))
            .is_some()
        {}
        if trail.is_empty() {
            trail.push((b"", self.top.clone().for_reading()));
        }
        loop {
            let (open, dir) = trail.last()?;
            let Some((name, _)) = folder[open.len()..].split_once_str("/") else {
                return trail.last().map(|(_, dir)| dir);
            };
            if !is_entry(name) || trail.len() == MAX_DEPTH {
                return None;
            }
            let inner = dir.name(name).ok()?.open_dir().ok()?.for_reading();
            trail.push((&folder[..open.len() + name.len() + 1], inner));
        }
    }

    /// The entries of `dir` that are not among the `known` files below it, sorted by name.
    fn list(&self, dir: &HostDir, folder: &[u8], known: &[&[u8]]) -> Result<Vec<DirEntry>> {
        // Tables double as they grow, so each row counts twice.
        self.take_room(2 * size_of::<(&[u8], Vec<DirEntry>)>())?;
        let mut entries = Vec::new();
        dir.list(|entry| {
            let place = || known.binary_search_by(|file| file[folder.len()..].cmp(&entry.name));
            if entry.kind != Kind::File || place().is_err() {
                self.take_room(2 * size_of::<DirEntry>() + entry.name.len() + 16)?;
                entries.push(entry);
            }
            Ok(())
        })?;
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    fn take_room(&self, bytes: usize) -> Result<()> {
        let take = |room: usize| room.checked_sub(bytes);
        match self.room.fetch_update(Relaxed, Relaxed, take) {
            Ok(_) => Ok(()),
            Err(_) => Err(Errno::TooLarge.into()),
        }
    }
}

/// Only the resolver may interpret the other names: on the host, `..` could leave the mount.
fn is_entry(name: &[u8]) -> bool {
    !matches!(name, b"" | b"." | b"..")
}
