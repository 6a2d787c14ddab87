//! Building a [`Config`] in code. The rarer settings are only fields.

use std::path::PathBuf;
use std::time::Duration;

use sandbox_core::{Access, ByteSize, HostPattern, Limit, Mount, Workspace};

use super::{Allowed, Backend, Config};

impl Config {
    /// Sets where to run.
    #[must_use]
    pub fn backend(mut self, backend: Backend) -> Self {
        self.backend = Some(backend);
        self
    }

    /// Keeps the state and the overlays' changes in this host folder.
    #[must_use]
    pub fn session(mut self, folder: impl Into<PathBuf>) -> Self {
        self.session = Some(folder.into());
        self
    }

    /// Appends each event to this host file, as one line of JSON.
    #[must_use]
    pub fn audit(mut self, file: impl Into<PathBuf>) -> Self {
        self.audit = Some(file.into());
        self
    }

    /// Starts commands in this host folder.
    #[must_use]
    pub fn workspace(mut self, path: impl Into<PathBuf>, access: Access) -> Self {
        self.workspace = Some(Workspace::new(path, access));
        self
    }

    /// Shows a host file or folder at the absolute path `guest`.
    #[must_use]
    pub fn mount(
        mut self,
        host: impl Into<PathBuf>,
        guest: impl Into<String>,
        access: Access,
    ) -> Self {
        self.mount.push(Mount::new(host, guest, access));
        self
    }

    /// Shows a host path read-only, at its own place. A masked file is unmasked.
    #[must_use]
    pub fn allow_read(mut self, path: impl Into<PathBuf>) -> Self {
        self.allow_read.push(path.into());
        self
    }

    /// Shows a host path writable, at its own place. A protected path loses its
    /// protection.
    #[must_use]
    pub fn allow_write(mut self, path: impl Into<PathBuf>) -> Self {
        self.allow_write.push(path.into());
        self
    }

    /// Hides what this glob matches in the workspace and the mounts.
    #[must_use]
    pub fn deny(mut self, glob: impl Into<String>) -> Self {
        self.deny.push(glob.into());
        self
    }

    /// Lets commands connect to one more host.
    #[must_use]
    pub fn allow_net_out(mut self, host: HostPattern) -> Self {
        self.allow_net_out
            .get_or_insert_with(Allowed::none)
            .add(host);
        self
    }

    /// Sets a variable.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Passes one more of the host's variables.
    #[must_use]
    pub fn allow_env(mut self, name: impl Into<String>) -> Self {
        self.allow_env
            .get_or_insert_with(Allowed::none)
            .add(name.into());
        self
    }

    /// Lets the virtual shell run the host's program of this name.
    #[must_use]
    pub fn host_command(mut self, name: impl Into<String>) -> Self {
        self.host_command.push(name.into());
        self
    }

    /// Adds a file to start with.
    #[must_use]
    pub fn file(mut self, path: impl Into<String>, content: impl Into<Vec<u8>>) -> Self {
        self.files.insert(path.into(), content.into());
        self
    }

    /// Limits the wall time of one call.
    #[must_use]
    pub fn timeout(mut self, time: impl Into<Limit<Duration>>) -> Self {
        self.timeout = Some(time.into());
        self
    }

    /// Limits by how much one call may grow the host's files and the overlays.
    #[must_use]
    pub fn max_disk(mut self, disk: impl Into<Limit<ByteSize>>) -> Self {
        self.max_disk = Some(disk.into());
        self
    }

    /// Limits memory.
    #[must_use]
    pub fn max_memory(mut self, memory: impl Into<Limit<ByteSize>>) -> Self {
        self.max_memory = Some(memory.into());
        self
    }

    /// Like [`cwd`](Config::cwd), which it overrides, but a session moves there too. With
    /// a workspace, it must be a folder within that on every backend.
    #[must_use]
    pub fn start_in(mut self, folder: impl Into<PathBuf>) -> Self {
        self.start_in = Some(folder.into());
        self
    }

    /// Where to start if neither [`cwd`](Config::cwd) nor a session says. Unlike that
    /// key, it need not be UTF-8.
    #[must_use]
    pub fn first_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.first_folder = Some(folder.into());
        self
    }

    /// The folder that it names for commands to start in, if any. A relative one counts from the workspace.
    pub fn start_folder(&self) -> Option<&std::path::Path> {
        let key = self.cwd.as_deref().map(AsRef::as_ref);
        let usual = self.first_folder.as_deref();
        self.start_in.as_deref().or(key).or(usual)
    }
}
