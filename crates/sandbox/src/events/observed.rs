//! A sandbox that tells of what is asked of it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use sandbox_core::explain::Subject;
use sandbox_core::{
    Action, BuiltInPython, Child, Denial, Enforcement, Error, Exit, FileInfo, Files, Io, Job,
    Mount, Observer, PieceReceiver, Policy, Request, Result, Sandbox,
};
use sha2::{Digest, Sha256};

use super::Recorder;
use crate::sinks::{lend, tell};

/// The files API takes paths of any length, and an event must stay small.
const LONGEST_PATH: usize = 4096;

pub(super) struct Observed {
    /// It is dropped first, so that the ends of its jobs are recorded.
    sandbox: Box<dyn Sandbox>,
    recorder: Recorder,
}

impl Observed {
    pub(super) fn new(sandbox: Box<dyn Sandbox>, recorder: Recorder) -> Self {
        Self { sandbox, recorder }
    }

    /// Nothing may run before its start is on record.
    fn start_call(&self, request: &mut Request) -> Result<Observer> {
        let observer = self.recorder.observer.start_call();
        let script = match &request.job {
            Job::Script { text, .. } => Some(text),
            Job::Program(_) => None,
        };
        observer.tell(|| Action::CallStarted {
            script_bytes: script.map(Vec::len),
            script_sha256: script.map(|text| data_encoding::HEXLOWER.encode(&Sha256::digest(text))),
            arguments: request.args.len(),
        });
        if let Err(error) = self.recorder.confirm() {
            observer.tell(|| Action::CallEnded { exit: None });
            observer.end_call();
            return Err(error);
        }
        request.observer = observer.clone();
        Ok(observer)
    }

    /// Runs `step`, and tells what it was denied.
    fn telling_denials<T>(
        &mut self,
        observer: &Observer,
        step: impl FnOnce(&mut dyn Sandbox) -> Result<T>,
    ) -> Result<T> {
        let earlier = self.sandbox.denials().to_vec();
        let outcome = step(self.sandbox.as_mut());
        let denials = self.sandbox.denials();
        // A step that fails before it starts leaves the last one's in place.
        let is_stale = match &outcome {
            Ok(_) => false,
            Err(error) => denials == earlier && !is_caused_by(error, denials),
        };
        if !is_stale {
            for (earlier, denial) in denials.iter().enumerate() {
                observer.tell_denial(denial, earlier);
            }
        }
        outcome
    }

    fn operate<T>(
        &mut self,
        operation: &'static str,
        path: &[u8],
        step: impl FnOnce(&mut dyn Files) -> Result<T>,
    ) -> Result<T> {
        self.recorder.confirm()?;
        let observer = self.recorder.observer.start_call();
        if !matches!(operation, "read" | "list" | "info") {
            self.sandbox.files().observe_next(observer.clone());
        }
        let outcome = self.telling_denials(&observer, |sandbox| step(sandbox.files()));
        observer.tell(|| Action::FileOperation {
            operation,
            path: self.whole_path(path),
            succeeded: outcome.is_ok(),
        });
        observer.end_call();

        let recorded = self.recorder.confirm();
        let value = outcome?;
        recorded.map_err(|cause| {
            let context = "the file operation was done, but is not on record";
            Error::io(context, io::Error::other(cause))
        })?;
        Ok(value)
    }

    fn whole_path(&self, path: &[u8]) -> PathBuf {
        let mut whole = Vec::new();
        if let Some(folder) = self.sandbox.working_dir()
            && !path.starts_with(b"/")
        {
            whole.extend(folder.strip_suffix(b"/").unwrap_or(folder));
            whole.push(b'/');
        }
        whole.extend(path.iter().take(LONGEST_PATH));
        String::from_utf8_lossy(&whole).into_owned().into()
    }
}

fn is_caused_by(error: &Error, denials: &[Denial]) -> bool {
    let message = error.to_string();
    let mut errors = denials.iter().map(Denial::to_error);
    errors.any(|other| other.to_string() == message)
}

impl Sandbox for Observed {
    fn run(&mut self, mut request: Request, io: Io<'_>) -> Result<Exit> {
        let observer = self.start_call(&mut request)?;
        let mut stdout = io.stdout;
        let mut stderr = io.stderr;
        let lent = Io::new(io.stdin, lend(&mut stdout), lend(&mut stderr));
        let outcome = self.telling_denials(&observer, |sandbox| sandbox.run(request, lent));
        for job in self.sandbox.jobs() {
            job.report_to(&observer);
        }
        let exit = outcome.as_ref().ok().copied();
        observer.tell(|| Action::CallEnded { exit });
        observer.end_call();

        // The call has run, so its result must not be lost as well.
        if let Err(cause) = self.recorder.confirm() {
            let notice = format!("sandbox: events of this call are not on record: {cause}\n");
            if !tell(stderr, &notice) {
                return outcome.and(Err(cause));
            }
        }
        outcome
    }

    fn spawn(&mut self, mut request: Request) -> Result<Child> {
        let observer = self.start_call(&mut request)?;
        let spawned = self.sandbox.spawn(request);
        match &spawned {
            Ok(job) => job.report_to(&observer),
            Err(_) => observer.tell(|| Action::CallEnded { exit: None }),
        }
        observer.end_call();
        observer.flush();
        spawned
    }

    fn jobs(&self) -> Vec<Child> {
        self.sandbox.jobs()
    }

    fn files(&mut self) -> &mut dyn Files {
        self
    }

    fn policy(&self) -> &Policy {
        self.sandbox.policy()
    }

    fn enforcement(&self) -> &Enforcement {
        self.sandbox.enforcement()
    }

    fn denials(&self) -> &[Denial] {
        self.sandbox.denials()
    }

    fn out_of_reach(&self, subjects: Vec<Subject>) -> Result<Vec<Subject>> {
        self.sandbox.out_of_reach(subjects)
    }

    fn commands_not_found(&self) -> Vec<&str> {
        self.sandbox.commands_not_found()
    }

    fn has_exited(&self) -> bool {
        self.sandbox.has_exited()
    }

    fn working_dir(&self) -> Option<&[u8]> {
        self.sandbox.working_dir()
    }

    fn commands(&self) -> Vec<&str> {
        self.sandbox.commands()
    }

    fn host_commands(&self) -> &[String] {
        self.sandbox.host_commands()
    }

    fn built_in_python(&self) -> BuiltInPython {
        self.sandbox.built_in_python()
    }

    fn changes_dir(&self) -> Option<&Path> {
        self.sandbox.changes_dir()
    }

    fn explain(&self, subject: Option<&OsStr>) -> Result<String> {
        self.sandbox.explain(subject)
    }

    fn snapshot(&self) -> Result<Vec<u8>> {
        self.sandbox.snapshot()
    }

    fn restore(&mut self, snapshot: &[u8]) -> Result<()> {
        self.sandbox.restore(snapshot)
    }

    fn as_any_mut(&mut self) -> Option<&mut dyn std::any::Any> {
        self.sandbox.as_any_mut()
    }

    fn try_fork(&self) -> Result<Box<dyn Sandbox>> {
        let fork = self.sandbox.try_fork()?;
        Ok(self.recorder.fork().observe(fork))
    }

    fn add_mount(&mut self, mount: Mount) -> Result<()> {
        self.sandbox.add_mount(mount)
    }

    fn remove_mount(&mut self, guest: &str) -> Result<()> {
        self.sandbox.remove_mount(guest)
    }

    fn exported_variables(&self) -> Result<BTreeMap<Vec<u8>, Vec<u8>>> {
        self.sandbox.exported_variables()
    }
}

impl Files for Observed {
    fn read(&mut self, path: &[u8]) -> Result<Vec<u8>> {
        self.operate("read", path, |files| files.read(path))
    }

    fn write(&mut self, path: &[u8], content: &[u8]) -> Result<()> {
        self.operate("write", path, |files| files.write(path, content))
    }

    fn write_lazily(&mut self, path: &[u8], content: &sandbox_core::LazyContent) -> Result<bool> {
        self.operate("write", path, |files| files.write_lazily(path, content))
    }

    fn read_in_pieces(&mut self, path: &[u8], receive: PieceReceiver) -> Result<()> {
        self.operate("read", path, |files| files.read_in_pieces(path, receive))
    }

    fn rewrite(&mut self, path: &[u8], content: &[u8]) -> Result<()> {
        self.operate("write", path, |files| files.rewrite(path, content))
    }

    fn create_dir(&mut self, path: &[u8], recursive: bool) -> Result<()> {
        self.operate("create_dir", path, |files| {
            files.create_dir(path, recursive)
        })
    }

    fn remove(&mut self, path: &[u8], recursive: bool) -> Result<()> {
        self.operate("remove", path, |files| files.remove(path, recursive))
    }

    fn list(&mut self, path: &[u8]) -> Result<Vec<Vec<u8>>> {
        self.operate("list", path, |files| files.list(path))
    }

    fn info(&mut self, path: &[u8]) -> Result<FileInfo> {
        self.operate("info", path, |files| files.info(path))
    }
}
