//! What `Jobs` promises of order, memory and failures.

use std::cell::RefCell;
use std::sync::{Arc, mpsc};
use std::thread;

use sandbox_core::{CancelHandle, Io, Limit, Limits, Sink, Stdin};
use vbash_kernel::{
    Call, Errno, Error, Identity, KernelSetup, Machine, Outcome, Process, Programs, Result,
    memory_left, tick,
};
use vbash_toolkit::parallel::Jobs;

struct NoPrograms;

impl Programs for NoPrograms {
    fn exec(&self, _: &Process, _: Vec<Vec<u8>>) -> Result<u8> {
        Err(Errno::NotFound.into())
    }

    fn exec_file(&self, _: &Process, _: &[u8], _: Vec<Vec<u8>>) -> Result<u8> {
        Err(Errno::NotFound.into())
    }

    fn contains(&self, _: &[u8]) -> bool {
        false
    }

    fn names(&self) -> Vec<&str> {
        Vec::new()
    }
}

fn in_process<T>(body: impl FnOnce() -> Result<T>) -> Outcome<T> {
    let identity = Identity {
        user: "user".into(),
        hostname: "host".into(),
    };
    let mut limits = Limits::default();
    limits.memory = Limit::Max(Limits::USUAL_MEMORY);
    let setup = KernelSetup {
        limits,
        programs: Arc::new(NoPrograms),
        kept_bytes: 0,
    };
    let call = Call {
        time_limit: Some(Limits::USUAL_TIME),
        cancel: CancelHandle::new(),
        io: Io::new(Stdin::Empty, Sink::Discard, Sink::Discard),
    };
    let report = Machine::new(identity, None).run(setup, call, |_| body());
    report.expect("no assertion fails in the process").outcome
}

fn succeed(body: impl FnOnce() -> Result<()>) {
    let outcome = in_process(body);
    assert!(matches!(outcome, Outcome::Returned(Ok(()))), "{outcome:?}");
}

fn recording(delivered: &RefCell<Vec<usize>>) -> Jobs<'_, usize> {
    Jobs::new(|number| {
        delivered.borrow_mut().push(number);
        Ok(())
    })
}

#[test]
fn a_result_waits_for_those_of_earlier_jobs() {
    let delivered = RefCell::default();
    succeed(|| {
        let mut jobs = recording(&delivered);
        let (second_is_done, wait) = mpsc::channel();
        jobs.add(0, || Ok(move || wait.recv().map_err(Error::new)))?;
        jobs.add(0, || {
            Ok(move || second_is_done.send(0).map(|()| 1).map_err(Error::new))
        })?;
        for number in 2..50 {
            jobs.add(0, || Ok(move || Ok(number)))?;
        }
        jobs.finish()
    });
    assert_eq!(delivered.into_inner(), Vec::from_iter(0..50));
}

#[test]
fn jobs_that_need_much_of_the_memory_run_one_at_a_time() {
    let delivered = RefCell::default();
    succeed(|| {
        let mut jobs = recording(&delivered);
        let at_start = memory_left();
        let memory = at_start / 3;
        for number in 0..5 {
            jobs.add(memory, || {
                assert_eq!(delivered.borrow().len(), number);
                assert!(memory_left() <= at_start - memory);
                Ok(move || Ok(number))
            })?;
        }
        jobs.finish()?;
        assert!(memory_left() > at_start - memory);
        Ok(())
    });
}

#[test]
fn a_job_beyond_the_memory_limit_is_not_prepared() {
    let mut was_prepared = false;
    let outcome = in_process(|| {
        Jobs::new(|()| Ok(())).add(2 * memory_left(), || {
            was_prepared = true;
            Ok(|| Ok(()))
        })
    });
    assert!(matches!(outcome, Outcome::Ended(_)), "{outcome:?}");
    assert!(!was_prepared);
}

#[test]
fn nothing_is_delivered_after_a_failure() {
    let delivered = RefCell::default();
    succeed(|| {
        let mut jobs = recording(&delivered);
        jobs.add(0, || Ok(|| Ok(0)))?;
        jobs.add(0, || Ok(|| Err(Errno::Io.into())))?;
        jobs.add(0, || Ok(|| Ok(2)))?;
        assert!(jobs.finish().is_err());
        Ok(())
    });
    assert_eq!(delivered.into_inner(), [0]);
}

#[test]
fn a_job_that_ticks_ends_when_it_is_abandoned() {
    let (has_ended, wait) = mpsc::channel();
    succeed(|| {
        let endless = move || {
            while tick().is_ok() {
                thread::yield_now();
            }
            has_ended.send(()).map_err(Error::new)
        };
        Jobs::new(|()| Ok(())).add(0, || Ok(endless))
    });
    wait.recv_timeout(Limits::USUAL_TIME).unwrap();
}
