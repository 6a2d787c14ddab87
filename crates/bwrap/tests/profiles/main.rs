//! Profiles, run through the real bubblewrap.

#[cfg_attr(target_os = "linux", macro_use)]
extern crate harness;

#[cfg(target_os = "linux")]
mod folders;
#[cfg(target_os = "linux")]
mod lifetime;
#[cfg(target_os = "linux")]
mod presets;
#[cfg(target_os = "linux")]
mod settings;

use std::process::ExitCode;

fn main() -> ExitCode {
    if cfg!(target_os = "linux") {
        harness::run([])
    } else {
        eprintln!("skipped: this suite needs Linux");
        ExitCode::SUCCESS
    }
}
