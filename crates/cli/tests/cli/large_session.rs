//! A session with more than a few virtual files, which are read on demand and saved as they change.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Finished;
use crate::session::in_session;

const FILL: &str = "seq 200000 > big; mkdir d; for i in {1..1000}; do echo file $i > d/$i; done";

fn run(folder: &Path, script: &str) -> Finished {
    in_session(folder, &["run", "-c", script])
}

fn state(folder: &Path) -> PathBuf {
    folder.join("session/virtual.state")
}

fn filled() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), FILL).printed();
    folder
}

#[test]
fn a_call_appends_only_what_it_changed() {
    let folder = filled();
    let folder = folder.path();
    for (script, most) in [
        ("x=kept; cat big d/* > /dev/null", 2_000),
        ("echo new > d/500; rm d/2; mv d/3 d/moved", 20_000),
        ("echo end >> big", 80_000),
    ] {
        let before = fs::read(state(folder)).unwrap();
        run(folder, script).printed();
        let after = fs::read(state(folder)).unwrap();
        // Of the old bytes, only the head has changed.
        assert!(after[40..].starts_with(&before[40..]), "{script}");
        assert!(after.len() - before.len() < most, "{script}");
    }
    let shown = run(
        folder,
        "echo $x; cat d/{1,500,moved}; ls d | wc -l; tail -2 big",
    );
    assert_eq!(
        shown.printed(),
        "kept\nfile 1\nnew\nfile 3\n999\n200000\nend\n"
    );
}

#[test]
fn what_is_removed_leaves_the_disk() {
    let folder = filled();
    let folder = folder.path();
    let size = || state(folder).metadata().unwrap().len();
    assert!(size() > 1_000_000);
    run(folder, "rm big").printed();
    assert!(size() < 200_000);
    assert_eq!(run(folder, "cat d/1000; rm -r d").printed(), "file 1000\n");
    assert!(size() < 5_000);
}

#[test]
fn files_that_were_not_read_count_against_the_memory_limit() {
    let folder = tempfile::tempdir().unwrap();
    let run =
        |limit, script| in_session(folder.path(), &["run", "--max-memory", limit, "-c", script]);
    run("32M", "head -c 5M /dev/zero > one").printed();
    run("4M", ":").assert_refused("raise it with --max-memory");
    let more = "head -c 4M /dev/zero > two";
    assert!(run("10M", more).stderr.contains("memory"));
    run("32M", more).printed();
}

#[test]
fn a_damaged_file_gives_an_error_and_spares_the_others() {
    let folder = filled();
    let folder = folder.path();
    let mut bytes = fs::read(state(folder)).unwrap();
    let at = bytes.windows(9).position(|part| part == b"file 777\n");
    let at = at.unwrap();
    bytes[at] = b'F';
    fs::write(state(folder), &bytes).unwrap();

    let damaged = run(folder, "x=kept; cat d/776 d/777");
    assert_eq!((damaged.status, &*damaged.stdout), (1, "file 776\n"));
    for part in ["d/777: Input/output error", "virtual.state is damaged"] {
        assert!(damaged.stderr.contains(part), "{damaged:?}");
    }
    let healed = run(folder, "rm d/777; echo $x; cat d/* | wc -l");
    assert_eq!((&*healed.stdout, &*healed.stderr), ("kept\n999\n", ""));

    fs::write(state(folder), &bytes[..bytes.len() / 2]).unwrap();
    run(folder, "echo ran")
        .assert_refused("virtual.state: the snapshot is damaged: it is cut short");
}

#[test]
fn version_2_opens() {
    let folder = tempfile::tempdir().unwrap();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/session-v3");
    fs::create_dir(folder.path().join("session")).unwrap();
    for name in ["session", "virtual.state"] {
        fs::copy(fixture.join(name), folder.path().join("session").join(name)).unwrap();
    }
    let script = "echo $kept; greet; cd /tmp; cat d/150 link; ls d | wc -l; stat -c '%s %h %a %F' sparse d/1 pipe; tail -c 4 sparse";
    let expected = "virtual\nhello\n150\n1\n150\n1000004 1 644 regular file\n2 2 600 regular file\n0 1 644 fifo\nend\n";
    for _ in 0..2 {
        assert_eq!(run(folder.path(), script).printed(), expected);
    }
}
