//! The virtual backend.

use std::sync::Arc;

use sandbox_core::Result;
use vbash::Vbash;

use super::Plan;
#[cfg(all(feature = "landlock", target_os = "linux"))]
use super::host_commands::build as build_with_host_commands;
use super::host_side::HostSide;
use super::host_tmp::TmpFolder;

pub(super) fn open(mut plan: Plan) -> Result<Vbash> {
    // This may be the next run after a Linux backend's was killed.
    #[cfg(all(any(feature = "bwrap", feature = "landlock"), target_os = "linux"))]
    for denial in sandbox_process::settle_killed_calls(&plan.policy)? {
        plan.warner()(&denial.worded(plan.wording));
    }
    let builder = plan.options.virtual_shell.take().unwrap_or_default();
    // The handle holds every mount to the permissions, later ones too.
    let mut builder = builder.allow_all_mounts().wording(plan.wording);
    builder = builder.on_warning(plan.warner());
    for (guest, provider, access) in std::mem::take(&mut plan.options.providers) {
        builder = builder.provider(guest, provider, access);
    }

    #[cfg(feature = "python")]
    if let Some(runtime) = plan.options.python.clone().or_else(users_python) {
        builder = builder.python(runtime);
    }

    let config = &plan.config;
    if let Some(folder) = &plan.changes_dir {
        builder = builder.keep_changes_in(folder);
    }
    if let Some(folder) = &config.cwd {
        builder = builder.working_dir(folder);
    }
    if let Some(name) = &config.username {
        builder = builder.username(name);
    }
    if let Some(name) = &config.hostname {
        builder = builder.hostname(name);
    }
    if let Some(time) = config.fixed_clock {
        builder = builder.fixed_clock(time);
    }
    if let Some(seed) = config.random_seed {
        builder = builder.random_seed(seed);
    }

    if config.host_command.is_empty() {
        let side = HostSide {
            commands: None,
            tmp: TmpFolder::existing(&plan)?.map(Arc::new),
        };
        return builder.host(Arc::new(side)).policy(plan.policy).build();
    }
    build_with_host_commands(builder.policy(plan.policy.clone()), plan)
}

pub(super) fn diagnose() -> String {
    format!(
        "virtual backend: available\n  python3 and sqlite3: {}",
        diagnose_python()
    )
}

#[cfg(feature = "python")]
fn diagnose_python() -> String {
    let Some(folder) = vbash::python::default_folder() else {
        return "the home folder is unknown; set HOME".into();
    };
    match vbash::python::PythonRuntime::open(&folder) {
        Ok(_) => format!("the Python runtime is installed in {}", folder.display()),
        Err(error) => format!("{error}; `sandbox runtime install python` installs it"),
    }
}

#[cfg(not(feature = "python"))]
fn diagnose_python() -> String {
    "they need the cargo feature `python`".into()
}

#[cfg(feature = "python")]
fn users_python() -> Option<vbash::python::PythonRuntime> {
    vbash::python::default_folder().map(vbash::python::PythonRuntime::at)
}

#[cfg(not(all(feature = "landlock", target_os = "linux")))]
fn build_with_host_commands(_: vbash::Builder, _: Plan) -> Result<Vbash> {
    use sandbox_core::{Error, Key, Remedy};

    let reason = format!(
        "a host command {}",
        super::why_absent(crate::Backend::Landlock)
    );
    Err(Error::refused(
        reason,
        Remedy::Unset {
            key: Key::HostCommand,
        },
    ))
}
