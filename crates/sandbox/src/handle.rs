//! An open sandbox.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use sandbox_core::{
    Denial, Enforcement, Error, Exit, FileInfo, Files, Io, Key, Mount, Output, Policy, Remedy,
    Request, Result, Sandbox, Stdin, Wording,
};
use sandbox_overlay::{Changes, TemporaryFolder};

use crate::backends::{self, HostView};
use crate::{Permissions, Session};

/// An open sandbox, on any backend. Use it through the trait [`Sandbox`].
///
/// If it has a session, the state is saved after each call and each change of a
/// file, and the session is locked until the handle is dropped.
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
        let exit = self.sandbox.run(request, io)?;
        self.save()?;
        Ok(exit)
    }

    fn capture(&mut self, request: Request, stdin: Stdin) -> Result<Output> {
        let output = self.sandbox.capture(request, stdin)?;
        self.save()?;
        Ok(output)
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
