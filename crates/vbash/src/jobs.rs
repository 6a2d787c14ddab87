//! Jobs that outlive a call, and the thread that keeps the kernel for them.

use sandbox_core::{Child, JobTable, Request, Result};
use sandbox_overlay::Store;
use vbash_kernel::{JobEntry, Leave, Machine, Resident, Visit};

use crate::Vbash;
use crate::call::Work;

/// A sandbox's jobs. Dropping this ends them, and waits for that.
#[derive(Default)]
pub(crate) struct Jobs {
    pub(crate) table: JobTable,
    /// Its thread ends with the last job, and it stays here until the next call.
    resident: Option<Resident>,
}

impl Jobs {
    pub(crate) fn have_thread(&self) -> bool {
        self.resident.as_ref().is_some_and(Resident::has_jobs)
    }

    pub(crate) fn are_running(&self) -> bool {
        self.table.list().iter().any(Child::is_running)
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        self.table.end_all();
    }
}

impl Vbash {
    /// Reserves the jobs' kernel. Without one, the machine is whole afterwards.
    pub(crate) fn visit(&mut self) -> Option<Visit> {
        self.rest_unless_jobs_run();
        let visit = self.jobs.resident.as_ref()?.visit();
        if visit.is_none() {
            self.rest_unless_jobs_run();
        }
        visit
    }

    pub(crate) fn visit_or_start(&mut self) -> Result<Visit> {
        if let Some(visit) = self.visit() {
            return Ok(visit);
        }
        let setup = self.kernel_setup(self.setup.policy.limits);
        let (resident, visit) = Resident::start(&mut self.machine, setup)?;
        self.jobs.resident = Some(resident);
        Ok(visit)
    }

    /// Takes the machine back from a thread that has no job left.
    pub(crate) fn rest_unless_jobs_run(&mut self) {
        if let Some(resident) = self.jobs.resident.take_if(|resident| !resident.has_jobs()) {
            resident.end(&mut self.machine);
        }
    }

    /// A copy of the machine, wherever it is.
    pub(crate) fn current_machine(&self) -> Machine {
        match &self.jobs.resident {
            Some(resident) => resident.copy(),
            None => self.machine.clone(),
        }
    }

    /// Lets `action` change the machine's files, wherever they are.
    pub(crate) fn edit_machine(
        &mut self,
        action: impl FnOnce(&mut Machine) + Send + 'static,
    ) -> Result<()> {
        match self.visit() {
            Some(visit) => visit.edit(action)?,
            None => action(&mut self.machine),
        }
        Ok(())
    }

    /// How to list what `request` leaves running.
    pub(crate) fn leave(&self, request: &Request) -> Leave {
        let table = self.jobs.table.clone();
        let overlays = self.overlays.clone();
        let command = request.summary();
        Box::new(move || {
            let held = hold_overlays(overlays.as_deref())?;
            let supervisor = table.add_left(command);
            Ok(JobEntry { supervisor, held })
        })
    }

    pub(crate) fn start_job(&mut self, mut request: Request) -> Result<Child> {
        request.is_interactive = false;
        let command = request.summary();
        let time_limit = request.timeout;
        let cancel = request.cancel.clone();
        let work = Work::new(request, self)?;
        let held = hold_overlays(self.overlays.as_deref())?;
        self.edit_machine(|machine| machine.repair_programs())?;
        let visit = self.visit_or_start()?;

        let supervisor = self.jobs.table.add_spawned(command);
        let child = supervisor.child();
        let entry = JobEntry { supervisor, held };
        let mut shell = self.shell.for_spawned_job();
        visit.spawn(entry, time_limit, cancel, move |process| {
            work.run(process, &mut shell)
        })?;
        Ok(child)
    }
}

/// Tells the overlays that files may change between calls, until the result is dropped.
fn hold_overlays(store: Option<&Store>) -> Result<Option<Box<dyn Send>>> {
    match store {
        Some(store) => Ok(Some(Box::new(store.keep_for_jobs()?))),
        None => Ok(None),
    }
}
