//! The Linux backends, end to end. Every secret is a fake one in a scratch home, and every server is the test's own.

/// Runs the function `$test` once for each of the named setups.
macro_rules! on {
    ($test:ident: every_setup) => {
        on!($test: landlock, landlock_as_user, landlock_abi_4, fallback, fallback_abi_4_as_user, bwrap, bwrap_as_user);
    };
    ($test:ident: landlock_setups) => {
        on!($test: landlock, landlock_as_user, landlock_abi_4, fallback, fallback_abi_4_as_user);
    };
    ($test:ident: setups_with_mounts) => {
        on!($test: landlock, landlock_as_user, landlock_abi_4, bwrap, bwrap_as_user);
    };
    ($test:ident: $($setup:ident),+) => {
        mod $test {
            $(#[test]
            fn $setup() {
                super::$test(&$crate::linux::machine::Machine::new($crate::linux::machine::Setup::$setup()));
            })+
        }
    };
}

mod diagnosis;
mod files;
mod git;
mod hostile_install;
mod lock;
mod machine;
mod network;
mod process;
mod server;
mod shim;
mod tools;
