//! Files that the embedder's code supplies.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use sandbox_core::{Access, Error, Key, Paths, ProvidedMount, Provider, Remedy, Result};

use crate::{Backend, Builder};

impl Builder {
    /// Mounts `provider` at the absolute path `guest` of a virtual sandbox. Nothing is asked of it
    /// until a command uses it. The text of its errors goes to [`on_warning`](Self::on_warning).
    #[must_use]
    pub fn provider(
        mut self,
        guest: impl Into<String>,
        provider: Arc<dyn Provider>,
        access: Access,
    ) -> Self {
        let mount = (guest.into(), provider, access);
        self.options.providers.push(mount);
        self
    }

    /// Starts with a file whose content is asked of `content` when it is first needed. The path is
    /// as for a `Config`'s `files`. On a Linux backend or in a mount, `content` is called at opening.
    #[must_use]
    pub fn lazy_file(
        mut self,
        path: impl Into<String>,
        content: impl Fn() -> io::Result<Vec<u8>> + Send + Sync + 'static,
    ) -> Self {
        self.lazy_files.insert(path.into(), Arc::new(content));
        self
    }

    /// Where the providers go. It refuses them if some commands would not see their files.
    pub(crate) fn provided_mounts(&self, backend: Option<Backend>) -> Result<Vec<ProvidedMount>> {
        let providers = &self.options.providers;
        if !providers.is_empty() && backend != Some(Backend::Virtual) {
            let reason = "providers are for the virtual backend";
            return Err(Error::refused(reason, Remedy::set(Key::Backend, "virtual")));
        }
        if !providers.is_empty() && !self.config.host_command.is_empty() {
            let reason = "host commands could not see a provider's files";
            let key = Key::HostCommand;
            return Err(Error::refused(reason, Remedy::Unset { key }));
        }
        let mounts = providers.iter();
        mounts
            .map(|(guest, _, access)| ProvidedMount::new(guest, *access))
            .collect()
    }

    /// Takes the grants that name a provider's paths out of the `Config`, since they are not the
    /// host's. Each lifts a guard, which must be permitted.
    pub(crate) fn take_provided_grants(&mut self, mounts: &[ProvidedMount]) -> Result<Paths> {
        let is_provided = |path: &mut PathBuf| mounts.iter().any(|mount| mount.holds(path));
        let mut grants = Paths::default();
        grants.allow_read = self.config.allow_read.extract_if(.., is_provided).collect();
        grants.allow_write = self
            .config
            .allow_write
            .extract_if(.., is_provided)
            .collect();
        self.permissions.permit_provided_grants(&grants)?;
        Ok(grants)
    }
}
