//! Commands read a provider as any folder, and ask it for little.

use std::io;
use std::sync::{Arc, Mutex};

use sandbox::{Config, ProvidedFile, Provider, Request, Sandbox};

use super::{Store, assert_fails, builder, mounted};
use crate::{assert_mentions, from_json, printed};

fn sample() -> Arc<Store> {
    Store::with(&[
        ("a.txt", "one\ntwo\n"),
        ("sub/é b.txt", "three\r\n"),
        ("sub/deep/run.sh", "echo ran $1\n"),
    ])
}

#[test]
fn commands_read_a_provider_as_any_folder() {
    let mut sandbox = mounted(&sample());
    for (script, expected) in [
        ("cat /data/a.txt /data/sub/*.txt", "one\ntwo\nthree\r\n"),
        ("tail -c 4 /data/a.txt; tac /data/a.txt", "two\ntwo\none\n"),
        ("wc -c < /data/a.txt", "8\n"),
        ("grep -rl three /data", "/data/sub/é b.txt\n"),
        (
            "find /data -type f -size -9c",
            "/data/a.txt\n/data/sub/é b.txt\n",
        ),
        (
            "ls -l /data | cut -c 1-10 | tail -2",
            "-rw-r--r--\ndrwxr-xr-x\n",
        ),
        ("du -sb /data", "27\t/data\n"),
        (
            "cd /data/sub/deep; bash run.sh x; cat ../../../data/a.txt",
            "ran x\none\ntwo\n",
        ),
        (
            "tar cf - -C /data sub | tar xOf - sub/deep/run.sh",
            "echo ran $1\n",
        ),
        (
            "ln -s /data/a.txt /tmp/l; { read x; cat; } < /tmp/l",
            "two\n",
        ),
        ("ls / | grep data; df | grep -c ' /data$'", "data\n1\n"),
    ] {
        assert_eq!(printed(&mut sandbox, script), expected, "{script}");
    }
    assert_fails(&mut sandbox, "cat /data/none", "No such file");
    assert_fails(&mut sandbox, "cat /data/$'\\xff'", "No such file");
    assert_fails(&mut sandbox, "cat /data/a.txt/x", "Not a directory");
    assert_fails(&mut sandbox, "cat /data/sub", "Is a directory");
}

#[test]
fn nothing_is_asked_until_a_command_looks_inside() {
    let store = sample();
    let config = from_json(serde_json::json!({"cwd": "/data"}));
    let mut sandbox = builder(config, store.clone()).open().unwrap();
    assert_eq!(printed(&mut sandbox, "ls -l / > /tmp/x; pwd"), "/data\n");
    sandbox.snapshot().unwrap();
    assert_eq!(store.take_requests(), [""; 0]);
    printed(&mut sandbox, "cat a.txt");
    assert_eq!(
        store.take_requests(),
        ["stat a.txt", "read a.txt", "read a.txt"]
    );
}

#[test]
fn a_walk_takes_its_metadata_from_the_listings() {
    let store = sample();
    let mut sandbox = mounted(&store);
    for script in ["ls -lR /data", "find /data -size +0", "du /data"] {
        printed(&mut sandbox, script);
        let expected = ["list ", "list sub", "list sub/deep"];
        assert_eq!(store.take_requests(), expected, "{script}");
    }
}

/// One file of zeros, which notes the length of each range.
struct Zeros(u64, Mutex<Vec<usize>>);

impl Provider for Zeros {
    fn stat(&self, _: &str) -> io::Result<ProvidedFile> {
        Ok(ProvidedFile::file(self.0))
    }

    fn list(&self, _: &str) -> io::Result<Vec<(String, ProvidedFile)>> {
        Ok(Vec::new())
    }

    fn read(&self, _: &str, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        self.1.lock().unwrap().push(length);
        Ok(vec![
            0;
            self.0.saturating_sub(offset).min(length as u64)
                as usize
        ])
    }
}

#[test]
fn a_part_of_a_huge_file_takes_small_ranges() {
    let zeros = Arc::new(Zeros(10 << 30, Mutex::default()));
    let mut sandbox = builder(Config::new(), zeros.clone()).open().unwrap();
    let script = "head -c 10 /data/f | wc -c; tail -c 7 /data/f | wc -c; wc -c < /data/f";
    assert_eq!(printed(&mut sandbox, script), "10\n7\n10737418240\n");
    assert!(zeros.1.lock().unwrap().iter().sum::<usize>() < 1 << 20);
}

#[test]
fn ranges_grow_for_a_whole_file_but_stay_within_the_budget() {
    for (memory, most_requests) in [("256MiB", 12), ("8MiB", 100)] {
        let zeros = Arc::new(Zeros(32 << 20, Mutex::default()));
        let config = from_json(serde_json::json!({"max-memory": memory}));
        let mut sandbox = builder(config, zeros.clone()).open().unwrap();
        assert_eq!(printed(&mut sandbox, "cat /data/f | wc -c"), "33554432\n");
        assert!(zeros.1.lock().unwrap().len() <= most_requests);
    }
}

#[test]
fn the_next_command_sees_a_change_from_outside() {
    let store = sample();
    let outside = store.clone();
    let builder = builder(Config::new(), store).command("change", move |_| {
        outside.put("new", b"here\n");
        Ok(0)
    });
    let script = "echo /data/*; [ -e /data/new ] || change; [ -e /data/new ] && cat /data/new";
    assert_mentions(printed(&mut builder.open().unwrap(), script), "here");
}

#[test]
fn a_job_that_polls_sees_a_change_from_outside() {
    let store = sample();
    let outside = Arc::downgrade(&store);
    let polls = Mutex::new(0);
    store.before(move |_| {
        let mut polls = polls.lock().unwrap();
        *polls += 1;
        if *polls == 3 {
            outside.upgrade().unwrap().put("flag", b"");
        }
        Ok(())
    });
    let mut sandbox = mounted(&store);
    let job = Request::script("until [ -e /data/flag ]; do :; done");
    assert!(sandbox.spawn(job).unwrap().wait().unwrap().success());
}
