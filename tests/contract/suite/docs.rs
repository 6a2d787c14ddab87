//! The manual's Rust snippets compile, and what they assert holds. `build.rs`
//! collects them.
#![allow(
    dead_code,
    unused_variables,
    reason = "a snippet shows how to get a value, and stops there"
)]

use std::path::Path;

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn run(snippet: fn(&str, &Path, &Path, &Path) -> Outcome) {
    let folder = tempfile::tempdir().unwrap();
    snippet("{}", folder.path(), folder.path(), folder.path()).unwrap();
}

include!(concat!(env!("OUT_DIR"), "/snippets.rs"));
