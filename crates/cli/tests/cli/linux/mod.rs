//! The Linux backends, end to end. Every secret is a fake one in a scratch home, and every server is the test's own.

/// Runs the function `$test` once for each of the named setups. What it needs beyond its setup follows a semicolon:
/// `on!(it_works: landlock, bwrap; needs = [system("curl")])`.
macro_rules! on {
    ($test:ident: $($setup:ident),+) => {
        on!($test: $($setup),+; needs = []);
    };
    ($test:ident: every_setup; needs = $needs:tt) => {
        on!($test: landlock, landlock_as_user, landlock_abi_4, fallback, fallback_abi_4_as_user, bwrap, bwrap_as_user;
            needs = $needs);
    };
    ($test:ident: every_backend; needs = $needs:tt) => {
        on!($test: virtual_shell, landlock_as_user, bwrap; needs = $needs);
    };
    ($test:ident: landlock_setups; needs = $needs:tt) => {
        on!($test: landlock, landlock_as_user, landlock_abi_4, fallback, fallback_abi_4_as_user; needs = $needs);
    };
    ($test:ident: setups_with_mounts; needs = $needs:tt) => {
        on!($test: landlock, landlock_as_user, landlock_abi_4, bwrap, bwrap_as_user; needs = $needs);
    };
    ($test:ident: $($setup:ident),+; needs = $needs:tt) => {
        mod $test {
            #[allow(unused_imports)]
            use super::*;
            use $crate::linux::machine::{Machine, Setup};

            $(#[test(needs = [Setup::$setup().need(), const { Need::All(&$needs) }])]
            fn $setup() {
                super::$test(&Machine::new(Setup::$setup()));
            })+
        }
    };
}

mod denials;
mod diagnosis;
mod files;
mod first_run;
mod git;
mod git_losses;
mod grants;
mod guards;
mod hostile_install;
mod large_projects;
mod lock;
pub mod machine;
mod network;
mod process;
mod projects;
mod registries;
mod reinstall;
pub mod server;
mod shim;
mod shim_calls;
mod shim_shells;
mod tls_server;
mod tokens;
mod toolchains;
mod tools;
