//! The suite's entry point, which must exist on systems that have no Landlock too.

#[cfg_attr(target_os = "linux", macro_use)]
extern crate harness;

#[cfg(target_os = "linux")]
mod library;

use std::process::ExitCode;

fn main() -> ExitCode {
    if cfg!(target_os = "linux") {
        harness::run([])
    } else {
        eprintln!("skipped: this suite needs Linux");
        ExitCode::SUCCESS
    }
}
