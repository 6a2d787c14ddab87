//! Runs a suite with libtest-mimic, and skips the tests whose [`needs`] this machine does not meet.
//!
//! Rust's own harness cannot decide at run time to skip a test. A suite that uses this one sets `harness = false`
//! in its manifest, and starts like this:
//!
//! ```text
//! #[macro_use]
//! extern crate harness;
//!
//! fn main() -> std::process::ExitCode {
//!     harness::run([])
//! }
//!
//! #[test(needs = [BWRAP, program("git")])]
//! fn it_works() {}
//! ```
//!
//! `#[macro_use]` replaces `#[test]` in every module, so there is no list of tests to keep. Without it, the
//! compiler would drop each plain `#[test]` in silence.

pub mod needs;
pub mod python;

use std::collections::BTreeMap;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Completion};

pub use harness_attribute::test;
#[doc(hidden)]
pub use inventory;
pub use libtest_mimic::Trial;

use needs::{Findings, Need};

/// If this variable is set, a test whose needs are not met fails.
const NO_SKIP: &str = "SANDBOX_TESTS_NO_SKIP";

/// What `#[test]` records of a function.
#[doc(hidden)]
pub struct Test {
    pub path: &'static str,
    pub needs: fn() -> Vec<Need>,
    pub body: fn(),
}

inventory::collect!(Test);

/// What `#[test]` expands to.
#[doc(hidden)]
#[macro_export]
macro_rules! register {
    ($function:ident $(needs = [$($need:expr),* $(,)?])?) => {
        $crate::inventory::submit!($crate::Test {
            path: concat!(module_path!(), "::", stringify!($function)),
            needs: || {
                #[allow(unused_imports)]
                use $crate::needs::*;
                vec![$($($need),*)?]
            },
            body: $function,
        });
    };
}

/// Runs every `#[test]` of this binary, and the tests in `generated`, whose maker checks their needs.
pub fn run(generated: impl IntoIterator<Item = Trial>) -> ExitCode {
    let arguments = Arguments::from_args();
    #[cfg(unix)]
    restore_keyboard_signals();

    let mut tests: Vec<&Test> = inventory::iter::<Test>().collect();
    assert!(
        !tests.is_empty(),
        "no test is registered; is `#[macro_use] extern crate harness;` missing?"
    );
    tests.sort_by_key(|test| test.path);

    let mut findings = Findings::default();
    let mut skipped = BTreeMap::<String, usize>::new();
    let mut trials = Vec::new();
    for test in tests {
        let (_suite, name) = test.path.split_once("::").unwrap();
        let trial = Trial::test(name, || {
            (test.body)();
            Ok(())
        });
        if arguments.list || arguments.is_filtered_out(&trial) {
            trials.push(trial);
            continue;
        }
        // All probes end before a test starts, since some tests count this process's children.
        trials.push(match findings.check(&(test.needs)()) {
            Ok(()) => trial,
            Err(reason) => {
                if may_skip() {
                    *skipped.entry(reason.clone()).or_default() += 1;
                }
                unmet(name, reason)
            }
        });
    }
    trials.extend(generated);

    let conclusion = libtest_mimic::run(&arguments, trials);
    // Each test's own reason scrolls away in a long run, and `--quiet` leaves it out.
    for (reason, count) in skipped {
        eprintln!("skipped {count}: {reason}");
    }
    conclusion.exit_code()
}

/// Stands for a test that cannot run on this machine. It is skipped, or fails if nothing may be skipped.
pub fn unmet(name: impl Into<String>, reason: String) -> Trial {
    if may_skip() {
        return Trial::ignorable_test(name, || Ok(Completion::ignored_with(reason)));
    }
    Trial::test(name, move || {
        Err(format!("{reason}, and {NO_SKIP} is set").into())
    })
}

fn may_skip() -> bool {
    std::env::var_os(NO_SKIP).is_none()
}

/// A background job starts with Ctrl-C and Ctrl-\ ignored, and the commands under test would inherit that.
#[cfg(unix)]
#[allow(unsafe_code)]
fn restore_keyboard_signals() {
    for signal in [libc::SIGINT, libc::SIGQUIT] {
        // SAFETY: the default action runs none of this process's code.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}
