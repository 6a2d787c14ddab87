//! Turns each Rust snippet of the manual into a function, for `suite/docs.rs`.
//!
//! Rustdoc could compile them only with hidden lines, which a Markdown page shows.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The parameters are what a snippet may take as given.
const SIGNATURE: &str =
    "(tenant_json: &str, workspace: &Path, home: &Path, cache: &Path) -> Outcome";

fn main() -> Result<(), Box<dyn Error>> {
    let mut code = String::new();
    for page in pages()? {
        println!("cargo::rerun-if-changed={}", page.display());
        let text = fs::read_to_string(&page)?.replace("\r\n", "\n");
        let stem = page
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        for (index, rest) in text.split("\n```rust\n").skip(1).enumerate() {
            let (snippet, _) = rest.split_once("\n```").ok_or("a snippet has no end")?;
            write_function(&mut code, &format!("{stem}_{}", index + 1), snippet)?;
        }
    }
    if code.is_empty() {
        return Err("the manual has no Rust snippet".into());
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("snippets.rs"), code)?;
    Ok(())
}

fn pages() -> Result<Vec<PathBuf>, Box<dyn Error>> {
    // For a new page. The top folder cannot be watched, since it holds `target`.
    println!("cargo::rerun-if-changed=../../docs");
    let mut pages = Vec::new();
    for folder in ["../..", "../../docs"] {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "md") {
                pages.push(path);
            }
        }
    }
    Ok(pages)
}

fn write_function(code: &mut String, name: &str, snippet: &str) -> std::fmt::Result {
    let uses_bwrap = snippet.contains("bwrap::");
    if uses_bwrap {
        writeln!(code, "#[cfg(target_os = \"linux\")]")?;
    }
    writeln!(code, "mod {name} {{ use super::*;")?;
    writeln!(code, "fn snippet{SIGNATURE} {{\n{snippet}\nOk(()) }}")?;
    // One that asserts something is run too.
    if snippet.contains("assert") {
        let needs = if uses_bwrap { "BWRAP" } else { "" };
        writeln!(
            code,
            "#[test(needs = [{needs}])] fn holds() {{ run(snippet) }}"
        )?;
    }
    writeln!(code, "}}")
}
