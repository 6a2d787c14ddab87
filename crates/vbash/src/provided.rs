//! Files that the embedder's code supplies.

use std::io;
use std::path::Path;
use std::sync::Arc;

use sandbox_core::{
    Access, Files, Guard, LazyContent, Limits, Policy, ProvidedMount, Provider, Result,
};
use sandbox_guard::Area;
use vbash_kernel::Warn;

use crate::{Builder, Vbash};

/// What a builder was given.
#[derive(Clone, Default)]
pub(crate) struct Provided {
    /// In the order of the policy's [`provided`](Policy::provided).
    providers: Vec<(String, Arc<dyn Provider>, Access)>,
    lazy_files: Vec<(String, LazyContent)>,
    kept_alive: Vec<LazyContent>,
    warn: Option<Warn>,
}

impl Builder {
    /// Mounts `provider` at the absolute path `guest`. Nothing is asked of it until a command uses it.
    #[must_use]
    pub fn provider(
        mut self,
        guest: impl Into<String>,
        provider: Arc<dyn Provider>,
        access: Access,
    ) -> Self {
        let mount = (guest.into(), provider, access);
        self.provided.providers.push(mount);
        self
    }

    /// Starts with a file whose content is asked of `content` when it is first needed. A relative
    /// path starts in the first working folder.
    ///
    /// ```
    /// use vbash::{Sandbox, Vbash};
    ///
    /// let mut bash = Vbash::builder().lazy_file("answer", || Ok(b"42".to_vec())).build()?;
    /// assert_eq!(bash.exec("cat answer")?.stdout_text(), "42");
    /// # Ok::<(), vbash::Error>(())
    /// ```
    #[must_use]
    pub fn lazy_file(
        mut self,
        path: impl Into<String>,
        content: impl Fn() -> io::Result<Vec<u8>> + Send + Sync + 'static,
    ) -> Self {
        let content: LazyContent = Arc::new(content);
        self.provided.lazy_files.push((path.into(), content));
        self
    }

    /// Receives the text of each error of a provider or a lazy file that commands see only as
    /// `Input/output error`. It runs on the thread that got the error.
    #[must_use]
    pub fn on_warning(mut self, warn: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.provided.warn = Some(Arc::new(warn));
        self
    }
}

impl Provided {
    /// Makes `policy` tell where the providers are.
    pub(crate) fn enter_in(&self, policy: &mut Policy) -> Result<()> {
        // A policy that has been resolved before keeps its grants there.
        for earlier in std::mem::take(&mut policy.provided) {
            if self
                .providers
                .iter()
                .any(|(guest, ..)| Path::new(guest) == Path::new(&earlier.guest))
            {
                policy.paths.allow_read.extend(earlier.allow_read);
                policy.paths.allow_write.extend(earlier.allow_write);
            }
        }
        for (guest, _, access) in &self.providers {
            policy.provided.push(ProvidedMount::new(guest, *access)?);
        }
        Ok(())
    }

    pub(crate) fn keep_alive(&mut self, content: &LazyContent) {
        self.kept_alive.push(content.clone());
    }

    pub(crate) fn warn(&self) -> Warn {
        self.warn.clone().unwrap_or_else(|| Arc::new(|_| {}))
    }
}

impl Vbash {
    /// It comes after the host's mounts, within which a provider may lie.
    pub(crate) fn mount_providers(&mut self) -> Result<()> {
        let setup = self.setup.clone();
        let mounts = setup.policy.provided.iter();
        for (mount, (_, provider, _)) in mounts.zip(&setup.provided.providers) {
            let area = Area::provided(&setup.policy, mount)?;
            let is_writable = mount.access == Access::ReadWrite;
            let (provider, warn) = (provider.clone(), setup.provided.warn());
            let guest = mount.guest.clone();
            let path = guest.clone().into_bytes();
            self.edit_machine(move |machine| machine.open_way_to(&path))?;
            self.with_process(mount.guest.as_bytes(), move |process| {
                process.mount_provider(provider, is_writable, area, &guest, warn)
            })?;
        }
        Ok(())
    }

    /// Adds the builder's lazy files. After a snapshot, which `is_newer`, only those that are missing.
    pub(crate) fn add_lazy_files(&mut self, is_newer: bool) -> Result<()> {
        let setup = self.setup.clone();
        for (path, content) in &setup.provided.lazy_files {
            let mut path = path.clone().into_bytes();
            if !path.starts_with(b"/") {
                path = [&self.first_folder()[..], b"/", &path].concat();
            }
            if !is_newer || self.info(&path).is_err() {
                self.write_lazily(&path, content)?;
            }
        }
        Ok(())
    }

    fn first_folder(&self) -> Vec<u8> {
        let home = self.machine.identity().home().into_bytes();
        match &self.setup.start_dir {
            Some(folder) if folder.starts_with(b"/") => folder.clone(),
            Some(folder) => [&home[..], b"/", folder].concat(),
            None => home,
        }
    }

    /// Gives every lazy file its content, within `limits`.
    pub(crate) fn load_lazy_files(&mut self, limits: Limits) -> Result<()> {
        if !self.machine.has_lazy_files() {
            return Ok(());
        }
        let subject = b"the snapshot's lazy files";
        self.with_process_within(limits, subject, |process| process.load_lazy_files())
    }

    /// The guard that a provider's `path` has by its name.
    pub(crate) fn provided_guard_on(&self, path: &Path) -> Option<Guard> {
        let policy = &self.setup.policy;
        let mount = policy.provided.iter().find(|mount| mount.holds(path))?;
        let area = Area::provided(policy, mount).ok()?;
        area.guard_by_name(path, mount.access)
    }
}
