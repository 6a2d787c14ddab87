//! Sessions and snapshots.

use std::fs;

use sandbox::{Access, Builder, Config, Io, Permissions, Request, Sandbox, Session, Sink, Stdin};

use crate::{assert_mentions, open, printed};

#[test]
fn calls_and_changes_of_files_are_saved_as_they_happen() {
    let top = tempfile::tempdir().unwrap();
    let config = Config::new()
        .session(top.path())
        .file("first", "1")
        .file("edited", "1");
    let reopen = || open(config.clone());

    printed(&mut reopen(), "x=kept; echo 2 > edited; touch gone");
    reopen().files().write(b"written", b"3").unwrap();
    reopen().files().create_dir(b"folder", false).unwrap();
    reopen().files().remove(b"gone", false).unwrap();

    let shown = printed(&mut reopen(), "echo $x *; cat first edited written");
    assert_eq!(shown, "kept edited first folder written\n12\n3");
}

#[test]
fn first_files_keep_the_work_of_a_call_that_never_ended() {
    let project = tempfile::tempdir().unwrap();
    let session = tempfile::tempdir().unwrap();
    let note = project.path().join("note");
    fs::write(&note, "old").unwrap();
    let config = Config::new()
        .workspace(project.path(), Access::ReadWrite)
        .session(session.path())
        .file("note", "first");

    drop(open(config.clone()));
    assert_eq!(fs::read(&note).unwrap(), b"first");
    fs::write(&note, "work").unwrap();
    assert_eq!(printed(&mut open(config), "cat note"), "work");
}

#[test]
fn a_fork_is_not_saved() {
    let top = tempfile::tempdir().unwrap();
    let config = Config::new().session(top.path());
    let mut sandbox = open(config.clone());
    printed(&mut sandbox, "x=parent");
    assert_eq!(
        printed(&mut sandbox.fork().unwrap(), "echo $x; x=fork"),
        "parent\n"
    );
    drop(sandbox);
    assert_eq!(printed(&mut open(config), "echo $x"), "parent\n");
}

#[test]
fn changes_are_reviewed_through_the_handle_or_the_session() {
    let project = tempfile::tempdir().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let config = Config::new()
        .workspace(project.path(), Access::Overlay)
        .session(folder.path());
    let mut sandbox = open(config);
    printed(&mut sandbox, "echo work > new");
    assert_eq!(sandbox.changes().unwrap().list(&[]).unwrap().len(), 1);
    drop(sandbox);
    assert!(!project.path().join("new").exists());

    let session = Session::open_existing(folder.path()).unwrap();
    session.changes().unwrap().apply_all().unwrap();
    assert_eq!(fs::read(project.path().join("new")).unwrap(), b"work\n");
}

#[test]
fn restoring_keeps_a_temporary_overlay() {
    let project = tempfile::tempdir().unwrap();
    let mut sandbox = open(Config::new().workspace(project.path(), Access::Overlay));
    let snapshot = sandbox.snapshot().unwrap();
    printed(&mut sandbox, "x=later; echo work > new");
    sandbox.restore(&snapshot).unwrap();
    assert_eq!(
        printed(&mut sandbox, "echo ${x-unset}; cat new"),
        "unset\nwork\n"
    );
}

#[test]
fn a_snapshot_does_not_overwrite_a_session() {
    let top = tempfile::tempdir().unwrap();
    let mut earlier = open(Config::new());
    printed(&mut earlier, "x=saved");
    let restoring = |config| {
        Builder::new(config, Permissions::all())
            .restore(earlier.snapshot().unwrap())
            .open()
    };

    assert_eq!(
        printed(&mut restoring(Config::new()).unwrap(), "echo $x"),
        "saved\n"
    );
    assert_mentions(
        restoring(Config::new().session(top.path())).unwrap_err(),
        "cannot be combined",
    );
}

#[test]
fn a_first_file_that_cannot_be_written_again_does_not_close_the_session() {
    let top = tempfile::tempdir().unwrap();
    let config = Config::new().session(top.path()).file("note", "first");
    printed(&mut open(config.clone()), "echo work > note; chmod 000 .");
    let script = "chmod 755 ~; cat note; rm note; chmod 555 .";
    assert_eq!(printed(&mut open(config.clone()), script), "work\n");
    printed(&mut open(config.clone()), "chmod 755 .");
    assert_eq!(printed(&mut open(config), "cat note"), "first");
}

#[test]
fn a_call_that_cannot_be_saved_says_so_and_keeps_its_result() {
    let top = tempfile::tempdir().unwrap();
    let config = Config::new().session(top.path());
    let mut sandbox = open(config.clone());
    let obstacle = top.path().join("virtual.state");
    fs::create_dir(&obstacle).unwrap();

    let output = sandbox.exec("x=kept; echo out; exit 3").unwrap();
    assert_eq!((output.exit.status(), &*output.stdout), (3, &b"out\n"[..]));
    assert_mentions(output.stderr_text(), "was not saved");
    let unheard = Io::new(Stdin::Empty, Sink::Discard, Sink::Discard);
    assert!(sandbox.run(Request::script(":"), unheard).is_err());

    fs::remove_dir(&obstacle).unwrap();
    assert_eq!(sandbox.exec(":").unwrap().stderr, b"");
    drop(sandbox);
    assert_eq!(printed(&mut open(config), "echo $x"), "kept\n");
}

#[test]
fn handles_on_one_session_lose_none_of_each_others_work() {
    let top = tempfile::tempdir().unwrap();
    let config = Config::new().session(top.path());
    std::thread::scope(|scope| {
        for number in 0..3 {
            let mut sandbox = open(config.clone());
            scope.spawn(move || {
                for round in 0..10 {
                    printed(&mut sandbox, "count=$((count + 1))");
                    let name = format!("{number}-{round}");
                    sandbox.files().write(name.as_bytes(), b"").unwrap();
                }
            });
        }
    });
    let shown = printed(&mut open(config), "echo $count; ls | wc -l");
    assert_eq!(shown, "30\n30\n");
}

#[test]
fn a_state_that_would_undo_a_jobs_work_is_set_aside() {
    let top = tempfile::tempdir().unwrap();
    let config = Config::new().session(top.path());
    let mut sandbox = open(config.clone());
    printed(&mut sandbox, ":");
    let job = sandbox
        .spawn(Request::script("echo job > /tmp/job"))
        .unwrap();
    job.wait().unwrap();
    printed(&mut open(config.clone()), "echo other > /tmp/other");

    let output = sandbox.exec("cat /tmp/job").unwrap();
    assert_eq!(output.stdout_text(), "job\n");
    assert_mentions(output.stderr_text(), "virtual.state.1");
    let aside = fs::read(top.path().join("virtual.state.1")).unwrap();
    sandbox.restore(&aside).unwrap();
    assert_eq!(printed(&mut sandbox, "cat /tmp/other"), "other\n");
}

#[test]
fn apply_gets_its_turn_between_calls_that_never_pause() {
    let project = tempfile::tempdir().unwrap();
    let mut sandbox = open(Config::new().workspace(project.path(), Access::Overlay));
    printed(&mut sandbox, "echo whole > file");
    let changes = sandbox.changes().unwrap();
    std::thread::scope(|scope| {
        let applying = scope.spawn(|| {
            for _ in 0..5 {
                assert!(changes.apply_all().unwrap().refused.is_empty());
                assert_eq!(fs::read(project.path().join("file")).unwrap(), b"whole\n");
                std::thread::sleep(std::time::Duration::from_millis(20));
            }
        });
        while !applying.is_finished() {
            printed(
                &mut sandbox,
                "echo half > file; sleep 0.05; echo whole > file",
            );
        }
    });
}

#[test]
fn what_jobs_did_since_the_last_call_is_saved_as_the_sandbox_closes() {
    let top = tempfile::tempdir().unwrap();
    let config = Config::new().session(top.path());
    let beside_a_job = |word: &str| {
        let mut sandbox = open(config.clone());
        let script = format!("echo {word} > /tmp/job; echo done; sleep 600");
        let job = sandbox.spawn(Request::script(script)).unwrap();
        crate::events::wait_until(|| job.unread_bytes() > 0);
        sandbox
    };
    drop(beside_a_job("first"));
    assert_eq!(
        printed(&mut open(config.clone()), "cat /tmp/job"),
        "first\n"
    );

    // It does not undo what another has saved meanwhile.
    let closing = beside_a_job("second");
    printed(&mut open(config.clone()), "echo other > /tmp/job");
    drop(closing);
    let mut sandbox = open(config);
    assert_eq!(printed(&mut sandbox, "cat /tmp/job"), "other\n");
    let aside = fs::read(top.path().join("virtual.state.1")).unwrap();
    sandbox.restore(&aside).unwrap();
    assert_eq!(printed(&mut sandbox, "cat /tmp/job"), "second\n");
}
