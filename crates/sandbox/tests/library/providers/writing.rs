//! What is written reaches the provider whole, or the command fails.

use std::io::ErrorKind;
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};

use sandbox::{Access, Builder, Config, Exit, Permissions, Request, Resource, Sandbox};
use serde_json::json;

use super::{SHORT, Store, assert_fails, builder, mounted, warned};
use crate::{assert_mentions, from_json, printed};

#[test]
fn what_commands_write_reaches_the_provider() {
    for store in [Store::with(&[]), Store::flat(&[])] {
        let mut sandbox = mounted(&store);
        let script = r"set -e; cd /data
            mkdir -p a/b; echo one > a/b/f; echo two >> a/b/f; sed -i s/one/1/ a/b/f
            cp -p a/b/f g; mv g h; mv a c; sort -r -o h h
            echo out > /tmp/o; mv /tmp/o o; tar czf t.tgz c; rm -r c; tar xzf t.tgz; rm t.tgz
            gzip o; gunzip o.gz; touch empty; printf '\377' | tee bytes > /dev/null
            exec 3> open; echo early >&3; cat open; ls";
        let listed = "early\nbytes\nc\nempty\nh\no\nopen\n";
        assert_eq!(printed(&mut sandbox, script), listed);
        for (path, text) in [
            ("c/b/f", "1\ntwo\n"),
            ("h", "two\n1\n"),
            ("o", "out\n"),
            ("empty", ""),
            ("open", "early\n"),
        ] {
            assert_eq!(store.text(path).as_deref(), Some(text), "{path}");
        }
        assert_eq!(sandbox.files().read(b"/data/bytes").unwrap(), [0xff]);
        printed(&mut sandbox, "rm -r /data/*");
        assert_eq!(store.paths(), [""; 0]);
    }
}

#[test]
fn a_refused_write_fails_its_command_and_loses_nothing() {
    let store = Store::with(&[("f", "old\n")]);
    store.refuse("write", ErrorKind::StorageFull);
    let mut sandbox = mounted(&store);
    printed(
        &mut sandbox,
        "mkdir /tmp/d; echo new | tee /tmp/f > /tmp/d/f",
    );
    for command in [
        "echo x > /data/f",
        "echo x >> /data/f",
        "> /data/f",
        "{ echo x; } > /data/f",
        "seq 3 > /data/f",
        "(echo x) > /data/new",
        "{ exec 3> /data/f; echo x >&3; exec 3>&-; }",
        "(exec 3> /data/f; echo x >&3)",
        "({ echo x; exit 0; } > /data/f)",
        "{ f() { { echo x; return 0; } > /data/f; }; f; }",
        "x=$(echo x > /data/f)",
        "echo x | tee /data/f > /dev/null",
        "cp /tmp/f /data/f",
        "cp /tmp/f /data/new",
        "mv /tmp/f /data/f",
        "mv /tmp/f /data/new",
        "mv /tmp/d /data/",
        "tar cf /data/new --remove-files -C /tmp f",
        "sed -i s/old/new/ /data/f",
        "sort -o /data/f /tmp/f",
        "gzip /data/f",
        "touch /data/new",
        "tar cf /data/new -C /tmp f",
        "awk 'BEGIN { print 1 > \"/data/f\" }'",
        "echo /data/new | xargs touch",
    ] {
        let output = sandbox.exec(&format!("{command} || echo failed")).unwrap();
        assert_eq!(output.stdout_text(), "failed\n", "{command}");
        assert_mentions(output.stderr_text(), "No space left on device");
        let kept = printed(
            &mut sandbox,
            "cat /data/f /tmp/f /tmp/d/f; ls /data | grep -vx d",
        );
        assert_eq!(kept, "old\nnew\nnew\nf\n", "{command}");
    }
    assert_fails(
        &mut sandbox,
        "exec 3> /data/f; echo x >&3",
        "/data/f: write error",
    );
    let files = sandbox.files();
    assert_mentions(files.write(b"/data/f", b"x").unwrap_err(), "No space");
    assert_mentions(files.rewrite(b"/data/f", b"x").unwrap_err(), "No space");
}

#[test]
fn a_stopped_call_leaves_the_old_content() {
    let store = Store::with(&[("f", "old\n")]);
    let mut sandbox = builder(Config::new().timeout(SHORT), store.clone())
        .open()
        .unwrap();
    let output = sandbox.exec("{ echo new; sleep 100; } > /data/f").unwrap();
    assert_eq!(output.exit, Exit::TimedOut);
    assert_eq!(store.text("f").unwrap(), "old\n");
    assert_eq!(store.take_requests(), ["stat f"]);
}

#[test]
fn a_file_that_a_job_still_has_open_is_named_when_the_sandbox_closes() {
    let store = Store::with(&[]);
    let (mut sandbox, warnings) = warned(builder(Config::new(), store));
    let script = "echo done > /data/whole; { echo started; touch /tmp/up; sleep 600; } > /data/log";
    sandbox.spawn(Request::script(script)).unwrap();
    sandbox
        .exec("until [ -e /tmp/up ]; do sleep 0.01; done")
        .unwrap();
    assert_eq!(*warnings.lock().unwrap(), "");

    drop(sandbox);
    let expected = "what was written to /data/log was not sent to its provider, since its call or job was stopped";
    assert_eq!(*warnings.lock().unwrap(), expected);
}

#[test]
fn what_a_killed_process_wrote_is_kept() {
    let store = Store::with(&[]);
    let script = "{ echo started; sleep 100; } > /data/log &
        until [ -s /data/log ]; do sleep 0.01; done; kill $!; wait
        yes | tee /data/yes | head -1";
    printed(&mut mounted(&store), script);
    assert_eq!(store.text("log").unwrap(), "started\n");
    assert!(store.text("yes").unwrap().starts_with("y\n"));
}

#[test]
fn no_append_is_lost_and_none_reads_the_file_back() {
    let store = Store::with(&[]);
    let mut sandbox = mounted(&store);
    printed(
        &mut sandbox,
        "for i in {1..50}; do echo $i >> /data/f; done",
    );
    let requests = store.take_requests();
    assert!(
        requests
            .iter()
            .filter(|request| request.starts_with("read"))
            .count()
            < 10
    );
    printed(
        &mut sandbox,
        "for i in {1..50}; do echo $i >> /data/g & done; wait",
    );
    printed(
        &mut sandbox,
        "sort -n /data/g | cmp - /data/f && seq 50 | cmp - /data/f",
    );
}

#[test]
fn a_replaced_file_takes_one_write_and_no_temporary_name() {
    let store = Store::with(&[("f", "old\n")]);
    printed(&mut mounted(&store), "sed -i s/old/new/ /data/f");
    let mut changes = store.take_requests();
    changes.retain(|request| !request.starts_with("stat") && !request.starts_with("read"));
    assert_eq!(changes, ["write f"]);
}

#[test]
fn a_reader_keeps_a_file_that_is_removed_or_replaced() {
    for store in [Store::with(&[]), Store::flat(&[])] {
        let script = "cd /data; seq 3 > f; { rm f; sed s/1/x/ > f; } < f
            while read -r line; do echo $line; sed -i 1d f; done < f; wc -c < f";
        let output = mounted(&store).exec(script).unwrap();
        assert_eq!(output.stderr_text(), "");
        assert_eq!(output.stdout_text(), "x\n2\n3\n0\n");
    }
}

#[test]
fn an_object_stores_empty_folders_are_whole_during_the_call() {
    let script = "set -e; cd /data; mkdir -p a/b/c; find a; rmdir a/b 2> /dev/null || echo full
        mkdir d; mv -T a d; find d; rm -r d; mkdir -p d/b; ls -A d/b";
    assert_eq!(
        printed(&mut mounted(&Store::flat(&[])), script),
        "a\na/b\na/b/c\nfull\nd\nd/b\nd/b/c\n"
    );
}

#[test]
fn only_one_process_makes_a_folder() {
    let store = Store::flat(&[]);
    let both_have_looked = Barrier::new(2);
    let looks = AtomicUsize::new(0);
    store.before(move |_| {
        if looks.fetch_add(1, Ordering::SeqCst) < 2 {
            both_have_looked.wait();
        }
        Ok(())
    });
    let script = "for i in 1 2; do mkdir /data/lock 2> /dev/null && echo won & done; wait";
    assert_eq!(printed(&mut mounted(&store), script), "won\n");
}

#[test]
fn editing_in_place_keeps_a_backup() {
    let mut sandbox = mounted(&Store::with(&[("f", "1\n")]));
    let script = "cd /data; sed -i.a s/1/2/ f; awk -i inplace -v inplace::suffix=.b '{ print 3 }' f; cat f.a f.b f";
    assert_eq!(printed(&mut sandbox, script), "1\n2\n3\n");
}

#[test]
fn a_read_only_mount_refuses_every_change_by_itself() {
    let store = Store::with(&[("d/f", "old\n")]);
    let builder = Builder::new(Config::new(), Permissions::all());
    let builder = builder.provider("/data", store.clone(), Access::ReadOnly);
    let mut sandbox = builder.open().unwrap();
    for script in [
        "echo > f",
        "echo > g",
        "rm -f f",
        "mkdir e",
        "mv f g",
        "touch f",
        "chmod +x f",
        "ln -s f l",
        "sed -i p f",
    ] {
        assert_fails(
            &mut sandbox,
            &format!("cd /data/d; {script}"),
            "Read-only file system",
        );
    }
    assert!(
        store
            .take_requests()
            .iter()
            .all(|request| request.starts_with("stat") || request.starts_with("read"))
    );
}

#[test]
fn links_and_pipes_are_refused_and_the_right_to_run_is_kept() {
    let mut sandbox = mounted(&Store::with(&[("s", "echo ran\n")]));
    for script in ["ln -s s /data/l", "ln /data/s /data/l", "mkfifo /data/p"] {
        assert_fails(&mut sandbox, script, "Operation not permitted");
    }
    assert_fails(&mut sandbox, "/data/s", "Permission denied");
    printed(
        &mut sandbox,
        "cd /data; chmod +x s; sed -i s/ran/run/ s; cp s t; mkdir d; mv t d; mv d e",
    );
    assert_eq!(printed(&mut sandbox, "./s; e/t"), "run\nrun\n");
    assert_fails(&mut sandbox, "rm s; echo : > s; ./s", "Permission denied");
}

#[test]
fn writes_count_against_memory_and_disk() {
    let store = Store::with(&[]);
    let config = from_json(json!({"max-memory": "16MiB", "max-disk": "20MiB"}));
    let mut sandbox = builder(config, store.clone()).open().unwrap();
    for script in ["cat /dev/zero > /data/f", "truncate -s 1T /data/f"] {
        assert_eq!(
            sandbox.exec(script).unwrap().exit,
            Exit::Limit(Resource::Memory)
        );
    }
    assert_eq!(store.paths(), [""; 0]);
    let output = sandbox.exec("for i in {1..9}; do head -c 6M /dev/zero > /data/$i; done");
    assert_eq!(output.unwrap().exit, Exit::Limit(Resource::Disk));
    assert_eq!(store.paths(), ["1", "2", "3"]);
}

#[test]
fn git_works_in_a_provider() {
    for store in [Store::with(&[("f", "1\n")]), Store::flat(&[("f", "1\n")])] {
        let mut sandbox = mounted(&store);
        let first = "set -e; cd /data; git init -q -b main; git config user.name A; git config user.email a@b
            git add .; git commit -qm one; echo 2 > f; git status --short";
        assert_eq!(printed(&mut sandbox, first), " M f\n");
        let second = "git checkout -qb other; git commit -qam two; git checkout -q main; cat f; git log --format=%s other";
        assert_eq!(printed(&mut sandbox, second), "1\ntwo\none\n");
    }
}

#[cfg(feature = "python")]
#[test(needs = [PYTHON])]
fn python_and_sqlite_work_in_a_provider_and_learn_of_a_refusal() {
    let store = Store::with(&[("m.py", "X = 42\n")]);
    let builder = builder(Config::new(), store.clone()).python(crate::python::runtime());
    let mut sandbox = builder.open().unwrap();
    let script = r#"cd /data; python3 -c 'import m, os; open("t", "w").write(str(m.X)); os.replace("t", "f")'
        sqlite3 db 'create table t(x); insert into t values (7)'"#;
    printed(&mut sandbox, script);
    assert_eq!(
        printed(&mut sandbox, "cat f; sqlite3 db 'select x from t'"),
        "427\n"
    );

    store.refuse("write", ErrorKind::PermissionDenied);
    let with = "python3 -c 'with open(\"f\", \"w\") as f: f.write(\"x\")'";
    assert_fails(&mut sandbox, with, "PermissionError");
    let unclosed = "python3 -c 'open(\"f\", \"w\").write(\"x\")'";
    assert_fails(&mut sandbox, unclosed, "Permission denied");
    assert_fails(
        &mut sandbox,
        "sqlite3 db 'insert into t values (8)'",
        "rror",
    );
    assert_eq!(store.text("f").unwrap(), "42");
}
