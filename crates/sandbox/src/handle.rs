//! An open sandbox.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use sandbox_core::explain::Subject;
use sandbox_core::{
    BuiltInPython, CancelHandle, Child, Denial, Enforcement, Error, Exit, FileInfo, Files, Io, Key,
    Mount, Output, PieceReceiver, Policy, Remedy, Request, Result, Sandbox, Stdin, Wording,
};
use sandbox_overlay::{Changes, Lock, TemporaryFolder};

use crate::Permissions;
use crate::backends::{self, HostView};
use crate::kept::KeptRun;
use crate::session::SessionState;
use crate::sinks::{lend, tell};

/// An open sandbox, on any backend. Use it through the trait [`Sandbox`].
///
/// If it has a session, the state is saved after each call and each change of a
/// file. Handles on one session take turns, and each goes on from what the last one
/// saved. If a call's state cannot be saved, as on a full disk, its standard error
/// says so.
pub struct Handle {
    pub(crate) sandbox: Box<dyn Sandbox>,
    pub(crate) session: Option<SessionState>,
    /// Mounts that are added later are held to them too.
    pub(crate) permissions: Arc<Permissions>,
    pub(crate) wording: Wording,
    /// `None` without host commands.
    pub(crate) host_view: Option<Arc<HostView>>,
    /// It must outlast the sandbox.
    pub(crate) home: Option<Arc<TemporaryFolder>>,
    /// So must this.
    pub(crate) kept: Option<Arc<KeptRun>>,
    pub(crate) host_commands: Vec<String>,
    pub(crate) tools: crate::tools::Memory,
}

/// A call's hold on the session.
#[derive(Default)]
struct Turn {
    _lock: Option<Lock>,
    /// Lines for the call's standard error.
    notices: String,
}

impl Handle {
    /// What commands changed in its overlays, to review, apply or discard.
    pub fn changes(&self) -> Result<Changes> {
        Changes::of(self)
    }

    /// An independent copy of a virtual sandbox, in constant time. It shares the
    /// mounts and overlays, and is not saved to the session. With host commands it
    /// shares `/tmp` and the loopback too.
    pub fn fork(&self) -> Result<Self> {
        Ok(Self {
            sandbox: self.sandbox.try_fork()?,
            session: None,
            permissions: self.permissions.clone(),
            wording: self.wording,
            host_view: self.host_view.clone(),
            home: self.home.clone(),
            kept: self.kept.clone(),
            host_commands: self.host_commands.clone(),
            tools: self.tools.for_fork(),
        })
    }

    /// The names that the last call could not find, and that would work as host
    /// commands on this machine.
    pub fn possible_host_commands(&self) -> Vec<&str> {
        let mut names = self.commands_not_found();
        names.retain(|name| backends::could_be_host_command(name));
        names
    }

    /// How its remedies are worded: see [`Builder::wording`](crate::Builder::wording).
    pub fn wording(&self) -> Wording {
        self.wording
    }

    fn save(&mut self) -> Result<()> {
        match &mut self.session {
            Some(session) => session.save(self.sandbox.as_mut()),
            None => Ok(()),
        }
    }

    fn take_damage(&self) -> Option<String> {
        self.session.as_ref()?.take_damage(self.sandbox.as_ref())
    }

    /// Does one operation of the files API. If it fails on a damaged session, the error says that.
    fn with_files<T>(&mut self, action: impl FnOnce(&mut dyn Files) -> Result<T>) -> Result<T> {
        let result = action(self.sandbox.files());
        match self.take_damage() {
            Some(damage) if result.is_err() => Err(Error::InvalidState(damage)),
            _ => result,
        }
    }

    /// Waits for the session, and goes on from what another handle saved there. It gives `None` if
    /// the wait was cancelled.
    fn begin_call(&mut self, cancel: &CancelHandle) -> Result<Option<Turn>> {
        let Some(session) = &mut self.session else {
            return Ok(Some(Turn::default()));
        };
        let Some(lock) = session.take_turn_unless(cancel)? else {
            return Ok(None);
        };
        let notice = session.catch_up(self.sandbox.as_mut())?;
        Ok(Some(Turn {
            _lock: Some(lock),
            notices: notice.map_or(String::new(), |notice| format!("sandbox: {notice}\n")),
        }))
    }

    /// A failure to save is added to the notices too. The call has run, so its
    /// result must not be lost as well.
    fn end_call(&mut self, turn: &mut Turn) -> Result<()> {
        if let Some(damage) = self.take_damage() {
            turn.notices += &format!("sandbox: {damage}\n");
        }
        let saved = self.save();
        if let Err(error) = &saved {
            let cause = error.worded(self.wording);
            turn.notices += &format!(
                "sandbox: the state after this call was not saved, and the session keeps the earlier one: {cause}\n"
            );
        }
        saved
    }

    /// The same as [`begin_call`](Self::begin_call), for what has no standard error.
    fn take_turn(&mut self) -> Result<Option<Lock>> {
        let Some(session) = &mut self.session else {
            return Ok(None);
        };
        let lock = session.take_turn()?;
        if let Some(notice) = session.catch_up(self.sandbox.as_mut())? {
            (session.warn)(&notice);
        }
        Ok(Some(lock))
    }

    /// Host commands keep the mounts that they were opened with, so one that was
    /// removed here would stay within their reach.
    fn check_that_mounts_may_change(&self) -> Result<()> {
        if self.host_view.is_some() {
            let reason = "a sandbox with host commands cannot change its mounts";
            return Err(Error::refused(
                reason,
                Remedy::Unset {
                    key: Key::HostCommand,
                },
            ));
        }
        Ok(())
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if let Some(session) = &mut self.session
            && let Err(error) = session.save_work_of_jobs(self.sandbox.as_mut())
        {
            let cause = error.worded(self.wording);
            (session.warn)(&format!(
                "what jobs did since the last call was not saved: {cause}"
            ));
        }
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle")
            .field("backend", &self.enforcement().backend)
            .finish_non_exhaustive()
    }
}

impl Sandbox for Handle {
    fn run(&mut self, request: Request, io: Io<'_>) -> Result<Exit> {
        let Some(mut turn) = self.begin_call(&request.cancel)? else {
            return Ok(Exit::Cancelled);
        };
        let mut stdout = io.stdout;
        let mut stderr = io.stderr;
        let lent = Io::new(io.stdin, lend(&mut stdout), lend(&mut stderr));
        let exit = self.sandbox.run(request, lent)?;
        let saved = self.end_call(&mut turn);
        if !turn.notices.is_empty() && !tell(stderr, &turn.notices) {
            return saved.map(|()| exit);
        }
        Ok(exit)
    }

    fn capture(&mut self, request: Request, stdin: Stdin) -> Result<Output> {
        let Some(mut turn) = self.begin_call(&request.cancel)? else {
            return Ok(Output::new(Exit::Cancelled, Duration::ZERO, &[]));
        };
        let mut output = self.sandbox.capture(request, stdin)?;
        self.end_call(&mut turn).ok();
        output.stderr.extend(turn.notices.bytes());
        Ok(output)
    }

    fn spawn(&mut self, request: Request) -> Result<Child> {
        let _turn = self.take_turn()?;
        if let Some(session) = &mut self.session {
            session.expect_changes();
        }
        self.sandbox.spawn(request)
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
        match &self.host_view {
            Some(view) => &view.enforcement,
            None => self.sandbox.enforcement(),
        }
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

    fn working_dir(&self) -> Option<&[u8]> {
        self.sandbox.working_dir()
    }

    fn has_exited(&self) -> bool {
        self.sandbox.has_exited()
    }

    fn commands(&self) -> Vec<&str> {
        self.sandbox.commands()
    }

    fn host_commands(&self) -> &[String] {
        &self.host_commands
    }

    fn built_in_python(&self) -> BuiltInPython {
        self.sandbox.built_in_python()
    }

    fn changes_dir(&self) -> Option<&Path> {
        self.sandbox.changes_dir()
    }

    fn explain(&self, subject: Option<&OsStr>) -> Result<String> {
        let explained = self.sandbox.explain(subject)?;
        match &self.host_view {
            Some(view) => view.explain(&explained, subject),
            None => Ok(explained),
        }
    }

    fn snapshot(&self) -> Result<Vec<u8>> {
        self.sandbox.snapshot()
    }

    fn restore(&mut self, snapshot: &[u8]) -> Result<()> {
        let session = self.session.as_ref();
        let _turn = session.map(SessionState::take_turn).transpose()?;
        self.sandbox.restore(snapshot)?;
        self.save()
    }

    fn try_fork(&self) -> Result<Box<dyn Sandbox>> {
        Ok(Box::new(self.fork()?))
    }

    fn add_mount(&mut self, mut mount: Mount) -> Result<()> {
        self.check_that_mounts_may_change()?;
        mount.host =
            self.permissions
                .permit_mount(Key::Mount, &mount.host, mount.access, self.policy())?;
        let mut checked = self.policy().clone();
        checked.mounts.push(mount.clone());
        let guest = mount.guest.clone();
        self.sandbox.add_mount(mount)?;

        let confirmed = self.permissions.confirm_mounts(&checked, self.policy());
        if confirmed.is_err() {
            self.sandbox.remove_mount(&guest)?;
        }
        confirmed
    }

    fn remove_mount(&mut self, guest: &str) -> Result<()> {
        self.check_that_mounts_may_change()?;
        self.sandbox.remove_mount(guest)
    }

    fn exported_variables(&self) -> Result<BTreeMap<Vec<u8>, Vec<u8>>> {
        self.sandbox.exported_variables()
    }
}

impl Files for Handle {
    fn read(&mut self, path: &[u8]) -> Result<Vec<u8>> {
        let _turn = self.take_turn()?;
        self.with_files(|files| files.read(path))
    }

    fn write(&mut self, path: &[u8], content: &[u8]) -> Result<()> {
        let _turn = self.take_turn()?;
        self.with_files(|files| files.write(path, content))?;
        self.save()
    }

    fn read_in_pieces(&mut self, path: &[u8], receive: PieceReceiver) -> Result<()> {
        let _turn = self.take_turn()?;
        self.with_files(|files| files.read_in_pieces(path, receive))
    }

    fn rewrite(&mut self, path: &[u8], content: &[u8]) -> Result<()> {
        let _turn = self.take_turn()?;
        self.with_files(|files| files.rewrite(path, content))?;
        self.save()
    }

    fn create_dir(&mut self, path: &[u8], recursive: bool) -> Result<()> {
        let _turn = self.take_turn()?;
        self.with_files(|files| files.create_dir(path, recursive))?;
        self.save()
    }

    fn remove(&mut self, path: &[u8], recursive: bool) -> Result<()> {
        let _turn = self.take_turn()?;
        self.with_files(|files| files.remove(path, recursive))?;
        self.save()
    }

    fn list(&mut self, path: &[u8]) -> Result<Vec<Vec<u8>>> {
        let _turn = self.take_turn()?;
        self.with_files(|files| files.list(path))
    }

    fn info(&mut self, path: &[u8]) -> Result<FileInfo> {
        let _turn = self.take_turn()?;
        self.with_files(|files| files.info(path))
    }
}
