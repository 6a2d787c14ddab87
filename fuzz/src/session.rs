//! The files of a session folder.

use std::fs;
use std::io::sink;
use std::path::Path;
use std::time::Duration;

use sandbox::{Access, ByteSize, Config, DiffStyle, Error, Permissions, Result, Sandbox, Session};
use sha2::{Digest, Sha256};

use crate::{parts, show};

/// `fuzz/seeds` has the same order.
const FILES: [&str; 9] = [
    "session",
    STATE,
    "changes/version",
    "changes/0/baseline",
    "changes/0/guards",
    "changes/0/census",
    "changes/0/recorded",
    "changes/0/applying",
    HOST,
];
const STATE: &str = "virtual.state";
const HOST: &str = "changes/0/host";
const CHECKSUM_BYTES: usize = 32;

/// Damages a session that a call has just made, then reviews it, runs in it and applies it.
///
/// Each part of the input is the number of a file, what to do to it, and bytes to do that with.
pub fn session(input: &[u8]) {
    let scratch = tempfile::tempdir().unwrap();
    let top = scratch.path().canonicalize().unwrap();
    fs::create_dir_all(top.join("project/dir")).unwrap();
    for name in [
        "bystander",
        "project/file",
        "project/gone",
        "project/dir/inner",
    ] {
        fs::write(top.join(name), "old\n").unwrap();
    }
    run(
        &top,
        "x=1; echo new > file; echo added > added; rm gone; mv dir moved",
    )
    .unwrap();

    for part in parts(input) {
        if let [file, action, bytes @ ..] = part {
            damage(
                &top,
                FILES[usize::from(*file) % FILES.len()],
                *action,
                bytes,
            );
        }
    }
    expect_no_fault(review(&top));
    expect_no_fault(run(
        &top,
        "declare -p x; cat file moved/*; echo more >> added",
    ));
    expect_no_fault(apply(&top));
    assert_eq!(fs::read(top.join("bystander")).unwrap(), b"old\n");
}

fn damage(top: &Path, name: &str, action: u8, bytes: &[u8]) {
    let path = top.join("session").join(name);
    let mut content = fs::read(&path).unwrap_or_default();
    if name == STATE {
        content.truncate(content.len().saturating_sub(CHECKSUM_BYTES));
    }
    match action % 3 {
        0 => content = bytes.to_vec(),
        1 => {
            for (byte, flip) in content.iter_mut().zip(bytes) {
                *byte ^= flip;
            }
        }
        _ => {
            fs::remove_file(&path).ok();
            return;
        }
    }
    if name == STATE {
        content.extend(Sha256::digest(&content));
    }
    // The fuzzer must never choose a path of the host.
    if name == HOST {
        let places = ["project", "project/dir", "project/file", "missing"];
        let place = top.join(places[bytes.len() % places.len()]);
        content = place.into_os_string().into_encoded_bytes();
    }
    fs::write(path, content).unwrap();
}

fn run(top: &Path, script: &str) -> Result<()> {
    let config = Config::new()
        .workspace(top.join("project"), Access::Overlay)
        .session(top.join("session"))
        .timeout(Duration::from_secs(10))
        .max_memory(ByteSize::mib(32));
    let permissions = Permissions::new()
        .allow_mounts_under(top.join("project"), Access::Overlay)
        .allow_sessions_under(top.join("session"));
    let output = config.open(permissions)?.exec(script)?;
    show(&output.stdout);
    show(&output.stderr);
    Ok(())
}

fn review(top: &Path) -> Result<()> {
    let session = Session::open_existing(top.join("session"))?;
    let changes = session.changes()?;
    show(format!("{} changes\n", changes.list(&[])?.len()).as_bytes());
    changes.diff(&[], DiffStyle::Patch, &mut sink())?;
    changes.diff(&[], DiffStyle::Stat, &mut sink())
}

fn apply(top: &Path) -> Result<()> {
    let session = Session::open_existing(top.join("session"))?;
    session.changes()?.apply_all()?;
    Ok(())
}

/// Damage may be refused, but never as a fault of ours.
fn expect_no_fault(result: Result<()>) {
    if let Err(error) = result {
        assert!(!matches!(error, Error::Internal(_)), "{error}");
        show(format!("{error}\n").as_bytes());
    }
}
