//! Files whose content is a function.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use sandbox::{Access, Builder, Config, Exit, Permissions, Resource, Sandbox};
use serde_json::json;

use super::{SHORT, assert_fails, gate, warned};
use crate::{assert_mentions, from_json, open, printed};

/// A builder with the file `d/f`, and how often its content was asked for.
fn counted(config: Config) -> (Builder, Arc<AtomicUsize>) {
    let count = Arc::new(AtomicUsize::new(0));
    let counter = count.clone();
    let builder = Builder::new(config, Permissions::all()).lazy_file("d/f", move || {
        counter.fetch_add(1, SeqCst);
        Ok(b"lazy\n".to_vec())
    });
    (builder, count)
}

#[test]
fn the_content_is_asked_for_once_when_it_is_needed() {
    let (builder, count) = counted(Config::new());
    let mut sandbox = builder.open().unwrap();
    let script = "ls d; echo d/*; find d -type f; [ -f d/f ]";
    assert_eq!(printed(&mut sandbox, script), "f\nd/f\nd/f\n");
    assert_eq!(count.load(SeqCst), 0);
    let mut fork = sandbox.try_fork().unwrap();
    assert_eq!(
        printed(&mut sandbox, "stat -c %s d/f; echo more >> d/f; cat d/f"),
        "5\nlazy\nmore\n"
    );
    assert_eq!(
        printed(fork.as_mut(), "cat d/f & cat d/f; wait"),
        "lazy\nlazy\n"
    );
    assert_eq!(count.load(SeqCst), 1);
}

#[test]
fn overwriting_and_removing_ask_nothing() {
    for (script, expected) in [
        ("echo new > d/f; cat d/f", "new\n"),
        ("rm d/f; ls d", ""),
        ("rm -r d; ls", ""),
    ] {
        let (builder, count) = counted(Config::new());
        let mut sandbox = builder.open().unwrap();
        assert_eq!(printed(&mut sandbox, script), expected);
        sandbox.snapshot().unwrap();
        assert_eq!(count.load(SeqCst), 0, "{script}");
    }
}

#[test]
fn a_failure_is_an_error_and_is_asked_again() {
    let attempts = AtomicUsize::new(0);
    let builder = Builder::new(Config::new(), Permissions::all());
    let (mut sandbox, warnings) =
        warned(
            builder.lazy_file("/f", move || match attempts.fetch_add(1, SeqCst) {
                0 => Err(io::Error::new(ErrorKind::NotFound, "not yet")),
                1 => panic!("on purpose"),
                _ => Ok(b"at last".to_vec()),
            }),
        );
    assert_fails(
        &mut sandbox,
        "echo $(< /f) >&2; false",
        "Input/output error",
    );
    assert_mentions(warnings.lock().unwrap(), "not yet");
    assert_mentions(sandbox.snapshot().unwrap_err(), "/f");
    assert_eq!(printed(&mut sandbox, "cat /f"), "at last");
}

#[test]
fn a_function_is_held_to_the_limits() {
    let (_open, wait) = gate();
    let config = from_json(json!({"max-memory": "8MiB"})).timeout(SHORT);
    let builder = Builder::new(config, Permissions::all()).lazy_file("never", move || {
        wait();
        Ok(Vec::new())
    });
    let mut sandbox = builder.open().unwrap();
    assert_eq!(sandbox.exec("cat never").unwrap().exit, Exit::TimedOut);
    assert_mentions(sandbox.files().read(b"never").unwrap_err(), "time limit");
    assert_mentions(sandbox.snapshot().unwrap_err(), "time limit");

    let builder = Builder::new(from_json(json!({"max-memory": "8MiB"})), Permissions::all());
    let mut sandbox = builder
        .lazy_file("big", || Ok(vec![1; 9 << 20]))
        .open()
        .unwrap();
    assert_eq!(
        sandbox.exec("wc big").unwrap().exit,
        Exit::Limit(Resource::Memory)
    );
}

#[test]
fn a_snapshot_holds_the_content_and_keeps_its_own() {
    let (builder, count) = counted(Config::new());
    let mut sandbox = builder.clone().open().unwrap();
    let mut plain = open(Config::new());
    plain.restore(&sandbox.snapshot().unwrap()).unwrap();
    assert_eq!(printed(&mut plain, "cat d/f"), "lazy\n");

    printed(&mut sandbox, "echo own > d/f; cd /tmp");
    let mut restored = builder.restore(sandbox.snapshot().unwrap()).open().unwrap();
    assert_eq!(printed(&mut restored, "cat ~/d/f; ls"), "own\n");
    assert_eq!(count.load(SeqCst), 1);
}

#[test]
fn a_session_holds_the_content() {
    let folder = tempfile::tempdir().unwrap();
    let config = || from_json(json!({"session": folder.path().join("session")}));
    printed(&mut counted(config()).0.open().unwrap(), "true");
    assert_eq!(printed(&mut open(config()), "cat d/f"), "lazy\n");
}

#[test]
fn in_a_mount_the_file_is_written_at_opening() {
    let folder = tempfile::tempdir().unwrap();
    let config = Config::new().workspace(folder.path(), Access::ReadWrite);
    counted(config).0.open().unwrap();
    assert_eq!(std::fs::read(folder.path().join("d/f")).unwrap(), b"lazy\n");
}

#[cfg(target_os = "linux")]
#[test(needs = [LANDLOCK])]
fn on_a_linux_backend_the_file_is_written_at_opening() {
    let folder = tempfile::tempdir().unwrap();
    let config = from_json(json!({"backend": "landlock", "workspace": folder.path()}));
    let (builder, count) = counted(config);
    let mut sandbox = builder.open().unwrap();
    assert_eq!(count.load(SeqCst), 1);
    assert_eq!(printed(&mut sandbox, "cat d/f"), "lazy\n");
}
