//! Lists the Python files in `guest/`, so that they are built in.

#![allow(clippy::disallowed_methods, reason = "this is not the sandbox")]

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=guest");
    let mut paths = Vec::new();
    collect(Path::new("guest"), "", &mut paths)?;
    paths.sort();

    let mut table = String::from("&[\n");
    for path in paths {
        let file = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/guest/", {path:?})"#);
        table += &format!("({path:?}, include_str!({file})),\n");
    }
    table += "]\n";
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    fs::write(folder.join("guest_files.rs"), table)
}

fn collect(folder: &Path, prefix: &str, paths: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = format!("{prefix}{}", entry.file_name().display());
        if entry.file_type()?.is_dir() {
            collect(&entry.path(), &format!("{path}/"), paths)?;
        } else if path.ends_with(".py") {
            paths.push(path);
        }
    }
    Ok(())
}
