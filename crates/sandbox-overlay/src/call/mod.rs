//! The bookkeeping around a call.
//!
//! Before it, `reconcile` lets the overlay follow the host wherever commands changed nothing, the
//! time is noted in `started`, and a `census` of the host's names begins. After it, `record` notes
//! what the host has at each newly changed path, unless the host may have changed that since.
//!
//! Neither looks at more than may have changed, which is its `scope`. `watch` finds that on the host.
//! In the upper folder, it is what the backend has `written`, or else what `watch` finds there.
//! What a call changed is reconciled as it ends, so that the next one need not.
//!
//! None of it can keep a command from running. A step that fails, or is killed, leaves `started` as
//! it was, and so is made up for later: more then counts as a conflict, and nothing is overwritten.

mod census;
mod packed_refs;
mod reconcile;
mod record;
mod scope;
mod watch;
mod written;

use std::io::{self, ErrorKind};

use sandbox_core::Result;

pub(crate) use self::census::Taking;
pub(crate) use self::reconcile::reconcile;
pub(crate) use self::scope::Scope;
pub(crate) use self::watch::Watch;
use self::written::Paths;
pub use self::written::WriteLog;
use crate::apply::remove_left_over;
use crate::baseline::Baseline;
use crate::jobs;
use crate::layer::Layer;
use crate::locks::Activity;
use crate::marks;
use crate::side::{Effort, remove_tree};
use crate::sides::Sides;
use crate::stamp::{Stamp, Time};
use crate::store::failure;

/// Its change time is when the last call started.
const STARTED: &str = "started";
/// It exists while the baseline has all that the last call changed.
const RECORDED: &str = "recorded";
/// It is removed by whatever may write during a call, and is not in that call's log.
const LOGGED: &str = "logged";

impl Layer {
    /// The census goes on until the result is dropped.
    pub(crate) fn begin_call(&self) -> Result<Option<Taking>> {
        self.clear_work();
        let is_settled = self.settle().is_ok();
        if !is_settled {
            self.forget_watch()?;
        }
        let begin = || {
            self.expect_changes()?;
            self.hold_reserve();
            if !is_settled && self.started()?.is_some() {
                return Ok(None);
            }
            let census = census::clear(self.dir())?;
            let started = self.note_start(&census)?;
            let sides = self.sides().ok();
            Ok(sides.map(|sides| Taking::start(sides, started, census)))
        };
        begin().map_err(failure(self.path()))
    }

    /// The same while jobs may write at any moment.
    pub(crate) fn begin_call_beside_jobs(&self) -> Result<Option<Taking>> {
        self.forget_watch()?;
        Ok(self.follow_and_begin())
    }

    fn follow_and_begin(&self) -> Option<Taking> {
        self.hold_reserve();
        let earlier = self.started().ok()??;
        let sides = self.sides().ok()?;
        let effort = Effort::brief();
        let mut baseline = self.whole_baseline(&sides, effort).ok()?;
        remove_left_over(self, &sides).ok();
        let to_follow = self.effort_to_follow(Effort::brief());
        // What it has done before a failure must be saved too.
        jobs::follow(self, &sides, &mut baseline, to_follow).ok();
        self.save(&mut baseline).ok()?;

        let started = self.note_start(&census::open(self.dir()).ok()?).ok()?;
        // What a job changed just now, it may have seen before the new start.
        if self
            .record_all(&sides, &mut baseline, earlier, effort)
            .is_ok()
        {
            self.save(&mut baseline).ok();
        }
        sides.restore_modes();
        let census = census::clear(self.dir()).ok()?;
        Some(Taking::start(sides, started, census))
    }

    /// From now on, the baseline may lack some of what the upper folder has.
    pub(crate) fn expect_changes(&self) -> io::Result<()> {
        remove_tree(self.dir(), RECORDED.as_ref())
    }

    /// Gives the start of the call that has just begun, unless its log will not do.
    pub(crate) fn begin_logging(&self) -> Option<Time> {
        if !self.dir().exists(LOGGED) {
            self.dir().write(LOGGED, "").ok()?;
        }
        self.started().ok()?
    }

    pub(crate) fn expect_unlogged_writes(&self) -> Result<()> {
        remove_tree(self.dir(), LOGGED.as_ref()).map_err(failure(self.path()))
    }

    /// They are made with the layer, since the disk may be full by the next call.
    pub(crate) fn create_call_files(&self) -> io::Result<()> {
        self.note_start(&census::clear(self.dir())?)?;
        self.dir().write(RECORDED, "")
    }

    fn settle(&self) -> Result<()> {
        let sides = self.sides().map_err(failure(self.host()))?;
        remove_left_over(self, &sides).map_err(failure(self.host()))?;
        let effort = Effort::brief();
        let Some(watch) = self.watch().filter(|_| self.dir().exists(RECORDED)) else {
            let mut baseline = self.whole_baseline(&sides, effort)?;
            self.tidy(&sides, &mut baseline, effort)
                .map_err(failure(self.host()))?;
            return self.save(&mut baseline);
        };
        let scope = watch.changes_on(self.host());
        if scope.is_empty() {
            return Ok(());
        }
        let mut baseline = self.baseline()?;
        self.tidy_within(&sides, &mut baseline, scope, watch, effort)
            .map_err(failure(self.host()))?;
        self.save(&mut baseline)
    }

    /// `logged` has the start of a call, and the paths that its backend has written since.
    pub(crate) fn save_record(
        &self,
        activity: Activity,
        logged: Option<(Time, &Paths)>,
    ) -> Result<()> {
        let sides = self.sides().map_err(failure(self.host()))?;
        let effort = Effort::brief();
        let started = self.started().map_err(failure(self.path()))?;
        let is_idle = activity == Activity::Idle;
        let Some((started, watch)) = started.zip(self.watch()) else {
            let mut baseline = self.whole_baseline(&sides, effort)?;
            if !is_idle {
                return self.save(&mut baseline);
            }
            // After a failure, the next call tries again.
            self.tidy(&sides, &mut baseline, Effort::brief()).ok();
            return self.save_as_recorded(&mut baseline);
        };

        let mut baseline = self.baseline()?;
        // Another call may have come and gone since ours has ended.
        let logged = logged.filter(|(since, _)| *since == started && self.dir().exists(LOGGED));
        let scope = logged
            .and_then(|(_, written)| written.scope_in(self.host()))
            .unwrap_or_else(|| watch.changes_since(started, &self.upper(), &baseline));
        if scope.is_empty() {
            return if is_idle {
                self.mark_as_recorded()
            } else {
                Ok(())
            };
        }
        if !self.dir().exists(RECORDED) {
            record::record(
                &sides,
                &mut baseline,
                &scope,
                &watch,
                self.dir(),
                started,
                effort,
            )
            .map_err(failure(self.host()))?;
        }
        if !is_idle {
            return self.save(&mut baseline);
        }
        // A watch that has missed this call's changes must not outlast them.
        self.forget_watch()?;
        self.tidy_within(&sides, &mut baseline, scope, watch, Effort::brief())
            .ok();
        self.save_as_recorded(&mut baseline)
    }

    /// Saves a baseline that has all of the last call's changes.
    pub(crate) fn save_as_recorded(&self, baseline: &mut Baseline) -> Result<()> {
        self.save(baseline)?;
        self.mark_as_recorded()
    }

    fn mark_as_recorded(&self) -> Result<()> {
        let mark = || self.dir().write(RECORDED, "");
        self.with_room(mark).map_err(failure(self.path()))
    }

    /// The baseline, with the changes of a call that still runs or was killed.
    pub(crate) fn whole_baseline(&self, sides: &Sides, effort: Effort) -> Result<Baseline> {
        let mut baseline = self.baseline()?;
        let read = baseline.read_all();
        read.map_err(|error| self.baseline_failure(error))?;
        let started = self.started().map_err(failure(self.path()))?;
        if let Some(started) = started
            && !self.dir().exists(RECORDED)
        {
            self.bring_back_written(sides, &mut baseline);
            self.record_all(sides, &mut baseline, started, effort)
                .map_err(failure(self.host()))?;
        }
        Ok(baseline)
    }

    fn record_all(
        &self,
        sides: &Sides,
        baseline: &mut Baseline,
        started: Time,
        effort: Effort,
    ) -> io::Result<()> {
        let scope = Scope::everything();
        record::record(
            sides,
            baseline,
            &scope,
            &Watch::default(),
            self.dir(),
            started,
            effort,
        )
    }

    fn watch(&self) -> Option<Watch> {
        // All applied copies are dropped at once.
        Watch::load(self.dir()).filter(|_| !self.has_applied_copies())
    }

    fn started(&self) -> io::Result<Option<Time>> {
        let found = marks::look_up(self.dir(), STARTED.as_ref())?;
        Ok(found.map(|found| Stamp::of(&found).changed))
    }

    fn note_start(&self, census: &std::fs::File) -> io::Result<Time> {
        self.dir().create(STARTED)?;
        let started = self.started()?.ok_or(ErrorKind::NotFound)?;
        // File times advance in ticks of milliseconds. Since Linux 6.13, to change a file whose
        // time was just read starts a new tick, so that no later write shares the time of `started`.
        // That takes a file that has been changed in this tick already.
        census.set_modified(std::time::SystemTime::now())?;
        census.metadata()?;
        census.set_modified(std::time::SystemTime::now())?;
        Ok(started)
    }
}
