//! An open sandbox.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use sandbox_core::{
    Child, Denial, Enforcement, Error, Exit, FileInfo, Files, Io, Key, Mount, Output, Policy,
    Remedy, Request, Result, Sandbox, Sink, Stdin, Wording,
};
use sandbox_overlay::{Changes, TemporaryFolder};

use crate::backends::{self, HostView};
use crate::kept::KeptRun;
use crate::{Permissions, Session};

/// An open sandbox, on any backend. Use it through the trait [`Sandbox`].
///
/// If it has a session, the state is saved after each call and each change of a
/// file, and the session is locked until the handle is dropped. If a call's state
/// cannot be saved, as on a full disk, its standard error says so.
pub struct Handle {
    pub(crate) sandbox: Box<dyn Sandbox>,
    pub(crate) session: Option<Session>,
    /// Mounts that are added later are held to them too.
    pub(crate) permissions: Arc<Permissions>,
    pub(crate) wording: Wording,
    /// `None` without host commands.
    pub(crate) host_view: Option<Arc<HostView>>,
    /// It must outlast the sandbox.
    pub(crate) home: Option<Arc<TemporaryFolder>>,
    /// So must this.
    pub(crate) kept: Option<Arc<KeptRun>>,
}

impl Handle {
    /// What commands changed in its overlays, to review, apply or discard.
    pub fn changes(&self) -> Result<Changes> {
        Changes::of(self)
    }

    /// An independent copy of a virtual sandbox, in constant time. It shares the
    /// mounts and overlays, and is not saved to the session.
    pub fn fork(&self) -> Result<Self> {
        Ok(Self {
            sandbox: self.sandbox.try_fork()?,
            session: None,
            permissions: self.permissions.clone(),
            wording: self.wording,
            host_view: self.host_view.clone(),
            home: self.home.clone(),
            kept: self.kept.clone(),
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

    fn save(&self) -> Result<()> {
        match &self.session {
            Some(session) => session.save(self.sandbox.as_ref()),
            None => Ok(()),
        }
    }

    /// Gives a line for standard error if it fails. The call has run, so its
    /// result must not be lost as well.
    fn save_after_call(&self) -> Option<String> {
        let cause = self.save().err()?.worded(self.wording);
        Some(format!(
            "sandbox: the state after this call was not saved, and the session keeps the earlier one: {cause}\n"
        ))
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

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle")
            .field("backend", &self.enforcement().backend)
            .finish_non_exhaustive()
    }
}

impl Sandbox for Handle {
    fn run(&mut self, request: Request, io: Io<'_>) -> Result<Exit> {
        let mut stdout = io.stdout;
        let mut stderr = io.stderr;
        let lent = Io::new(io.stdin, lend(&mut stdout), lend(&mut stderr));
        let exit = self.sandbox.run(request, lent)?;
        if let Some(notice) = self.save_after_call() {
            // A stream that fails has lost the call's own messages as well.
            let _ = match stderr {
                Sink::Writer(writer) => writer.write_all(notice.as_bytes()),
                Sink::Inherit => io::stderr().write_all(notice.as_bytes()),
                // The error is the only way left to tell.
                Sink::Discard => return self.save().map(|()| exit),
            };
        }
        Ok(exit)
    }

    fn capture(&mut self, request: Request, stdin: Stdin) -> Result<Output> {
        let mut output = self.sandbox.capture(request, stdin)?;
        if let Some(notice) = self.save_after_call() {
            output.stderr.extend(notice.bytes());
        }
        Ok(output)
    }

    fn spawn(&mut self, request: Request) -> Result<Child> {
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

/// The same stream, for a shorter time.
fn lend<'a>(sink: &'a mut Sink<'_>) -> Sink<'a> {
    match sink {
        Sink::Discard => Sink::Discard,
        Sink::Writer(writer) => Sink::Writer(&mut **writer),
        Sink::Inherit => Sink::Inherit,
    }
}

impl Files for Handle {
    fn read(&mut self, path: &[u8]) -> Result<Vec<u8>> {
        self.sandbox.files().read(path)
    }

    fn write(&mut self, path: &[u8], content: &[u8]) -> Result<()> {
        self.sandbox.files().write(path, content)?;
        self.save()
    }

    fn create_dir(&mut self, path: &[u8], recursive: bool) -> Result<()> {
        self.sandbox.files().create_dir(path, recursive)?;
        self.save()
    }

    fn remove(&mut self, path: &[u8], recursive: bool) -> Result<()> {
        self.sandbox.files().remove(path, recursive)?;
        self.save()
    }

    fn list(&mut self, path: &[u8]) -> Result<Vec<Vec<u8>>> {
        self.sandbox.files().list(path)
    }

    fn info(&mut self, path: &[u8]) -> Result<FileInfo> {
        self.sandbox.files().info(path)
    }
}
