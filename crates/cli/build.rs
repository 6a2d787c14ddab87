//! Links the binary so that it starts sooner on Linux.

use std::env;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The functions that a start runs, as `scripts/start_order.py` writes them.
const START_ORDER: &str = include_str!("start-order.txt");

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let target = variable("TARGET");
    if !target.ends_with("-linux-gnu") {
        return Ok(());
    }

    // Loading `libgcc_s` for its unwinder would be a tenth of a short command's time.
    println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");

    if variable("OPT_LEVEL") != "0" {
        let folder = PathBuf::from(variable("OUT_DIR"));
        let script = folder.join("start-order.ld");
        fs::write(&script, linker_script())?;
        let argument = format!("-T{}", script.display());
        if linker_accepts(&argument, &target, &folder)? {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
    Ok(())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Puts the start's functions side by side. Scattered, they cost a page fault for every few of them.
/// A name that no longer exists matches nothing, and does no harm.
fn linker_script() -> String {
    let mut script = String::from("SECTIONS { .text.start : {\n");
    for name in START_ORDER.lines() {
        script += &format!("*(.text.{name}* .text.unlikely.{name}*)\n");
    }
    script + "} } INSERT BEFORE .text;\n"
}

/// Links an empty program as cargo would, since mold, gold and Zig cannot read such a script.
fn linker_accepts(argument: &str, target: &str, folder: &Path) -> io::Result<bool> {
    fs::write(folder.join("probe.rs"), "fn main() {}")?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(folder.join("probe.rs"));
    rustc.arg("--out-dir").arg(folder);
    rustc.args(["--target", target]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    rustc.arg(format!("-Clink-arg={argument}"));
    Ok(rustc.output()?.status.success())
}
