//! What both backends offer alike, around their [`Engine`](crate::Engine).

/// Implements [`Sandbox`] and the shell-state accessors for a struct whose field `engine` is an [`Engine`].
#[macro_export]
macro_rules! sandbox_over_engine {
    ($backend:ty) => {
        impl std::fmt::Debug for $backend {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($backend)).finish_non_exhaustive()
            }
        }

        impl $backend {
            /// The working folder, variables and functions that the last script left, as opaque bytes.
            pub fn shell_state(&self) -> &[u8] {
                &self.engine.shell_state
            }

            /// Carries on from an earlier [`shell_state`](Self::shell_state). The bytes need not be trusted: only
            /// the sandboxed shell runs them.
            pub fn set_shell_state(&mut self, state: Vec<u8>) {
                self.engine.shell_state = state;
            }
        }

        impl sandbox_core::Sandbox for $backend {
            fn run(
                &mut self,
                request: sandbox_core::Request,
                io: sandbox_core::Io<'_>,
            ) -> sandbox_core::Result<sandbox_core::Exit> {
                self.engine.run(request, io)
            }

            fn spawn(
                &mut self,
                request: sandbox_core::Request,
            ) -> sandbox_core::Result<sandbox_core::Child> {
                self.engine.spawn(request)
            }

            fn jobs(&self) -> Vec<sandbox_core::Child> {
                self.engine.jobs()
            }

            fn files(&mut self) -> &mut dyn sandbox_core::Files {
                self.engine.files()
            }

            fn policy(&self) -> &sandbox_core::Policy {
                self.engine.policy()
            }

            fn enforcement(&self) -> &sandbox_core::Enforcement {
                self.engine.enforcement()
            }

            fn denials(&self) -> &[sandbox_core::Denial] {
                self.engine.denials()
            }

            fn working_dir(&self) -> Option<&[u8]> {
                self.engine.working_dir()
            }

            fn changes_dir(&self) -> Option<&std::path::Path> {
                self.engine.changes_dir()
            }

            fn explain(&self, subject: Option<&std::ffi::OsStr>) -> sandbox_core::Result<String> {
                self.engine.explain(subject)
            }

            fn out_of_reach(
                &self,
                subjects: Vec<sandbox_core::explain::Subject>,
            ) -> sandbox_core::Result<Vec<sandbox_core::explain::Subject>> {
                self.engine.out_of_reach(subjects)
            }

            fn snapshot(&self) -> sandbox_core::Result<Vec<u8>> {
                self.engine.snapshot()
            }

            fn restore(&mut self, snapshot: &[u8]) -> sandbox_core::Result<()> {
                self.engine.restore(snapshot)
            }
        }
    };
}

/// Implements the setters of [`Options`] for a builder whose field `options` holds them.
#[macro_export]
macro_rules! option_setters {
    ($builder:ty) => {
        impl $builder {
            /// Lets commands commit. Git's hooks and config stay read-only. Off by default.
            #[must_use]
            pub fn allow_git_write(mut self, allow: bool) -> Self {
                self.options.allow_git_write = allow;
                self
            }

            /// Keeps the working folder, variables and functions from call to call. On by default.
            #[must_use]
            pub fn keep_shell_state(mut self, keep: bool) -> Self {
                self.options.keep_shell_state = keep;
                self
            }

            /// Keeps the changes to overlays in this host folder, and carries on from those that it holds. Otherwise
            /// they last as long as the sandbox. See [`Changes`](crate::Changes).
            #[must_use]
            pub fn keep_changes_in(mut self, folder: impl Into<std::path::PathBuf>) -> Self {
                self.options.changes_dir = Some(folder.into());
                self
            }

            /// Starts commands in this canonical host folder, which must lie within the workspace if there is one.
            #[doc(hidden)]
            #[must_use]
            pub fn start_in(mut self, folder: impl Into<std::path::PathBuf>) -> Self {
                self.options.start_folder = Some(folder.into());
                self
            }

            /// Passes the signals that this process gets during a call on to the command. It replaces the process's
            /// handlers for that time, so it suits a program that makes one call at a time. Off by default.
            #[must_use]
            pub fn forward_signals(mut self, forward: bool) -> Self {
                self.options.forward_signals = forward;
                self
            }

            /// Sets how warnings and explanations name a remedy. By default they
            /// name the keys of a `Config`.
            #[must_use]
            pub fn wording(mut self, wording: sandbox_core::Wording) -> Self {
                self.options.wording = wording;
                self
            }

            /// Receives warnings, such as that a port could not be published. By default they are dropped.
            #[must_use]
            pub fn on_warning(mut self, warn: impl Fn(&str) + Send + Sync + 'static) -> Self {
                self.options.warn = std::sync::Arc::new(warn);
                self
            }
        }
    };
}
