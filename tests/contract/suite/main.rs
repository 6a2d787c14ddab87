//! What every backend promises. Each check is written once, against `dyn Sandbox`, and runs on every backend.

#[macro_use]
extern crate harness;

mod docs;
mod files;
mod git_losses;
mod isolation;
mod jobs;
mod limits;
mod masks;
mod paths;
mod project;
mod protection;
mod repositories;
mod running;
mod state;

use std::process::ExitCode;

use sandbox_core::{Exit, Policy, Result, Sandbox};

#[allow(unsafe_code)]
fn main() -> ExitCode {
    let state = tempfile::tempdir().unwrap();
    // SAFETY: there is no other thread yet.
    unsafe {
        // Private homes and the records of calls must not land in the user's own state folder.
        std::env::set_var("XDG_DATA_HOME", state.path());
    }
    harness::run([])
}

#[derive(Clone, Copy)]
struct Backend(fn(Policy) -> Result<Box<dyn Sandbox>>);

impl Backend {
    fn open(self) -> Box<dyn Sandbox> {
        self.with(Policy::new())
    }

    fn with(self, policy: Policy) -> Box<dyn Sandbox> {
        self.0(policy).unwrap()
    }
}

const VIRTUAL: Backend = Backend(|policy| {
    Ok(Box::new(
        vbash::Vbash::builder()
            .allow_mounts_under(std::env::temp_dir())
            .policy(policy)
            .build()?,
    ))
});
#[cfg(target_os = "linux")]
const BWRAP: Backend = Backend(|policy| Ok(Box::new(bwrap::Bwrap::new(policy)?)));
#[cfg(target_os = "linux")]
const LANDLOCK: Backend = Backend(|policy| Ok(Box::new(landlock_run::Landlock::new(policy)?)));

/// Makes a test of each function, for each backend. `#[needs(system("curl"))]` before a function names what it needs
/// on the Linux backends, where its commands are real.
macro_rules! contract {
    ($($(#[needs($($need:expr),+)])? fn $name:ident($backend:ident) $body:block)*) => {
        $(fn $name($backend: crate::Backend) $body)*

        mod virtual_shell {
            $(#[test]
            fn $name() { super::$name(crate::VIRTUAL) })*
        }
        #[cfg(target_os = "linux")]
        mod bwrap {
            $(#[test(needs = [BWRAP, $($($need),+)?])]
            fn $name() { super::$name(crate::BWRAP) })*
        }
        #[cfg(target_os = "linux")]
        mod landlock {
            $(#[test(needs = [LANDLOCK, $($($need),+)?])]
            fn $name() { super::$name(crate::LANDLOCK) })*
        }
    };
}
use contract;

/// What a script that succeeds prints.
#[track_caller]
fn printed(sandbox: &mut dyn Sandbox, script: &str) -> String {
    let output = sandbox.exec(script).unwrap();
    assert_eq!(
        output.exit,
        Exit::Code(0),
        "{script}: {}",
        output.stderr_text()
    );
    output.stdout_text().into_owned()
}

#[track_caller]
fn succeeds(sandbox: &mut dyn Sandbox, script: &str) -> bool {
    let exit = sandbox.exec(script).unwrap().exit;
    assert!(matches!(exit, Exit::Code(0..127)), "{script}: {exit}");
    exit.success()
}
