//! A provider that fails, blocks or lies gives an error, and never a wrong answer.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sandbox::{
    CancelHandle, Config, Error, Exit, ProvidedFile, Provider, Request, Resource, Sandbox, Stdin,
};
use serde_json::json;

use super::{SHORT, Store, assert_fails, builder, gate, mounted, warned};
use crate::{assert_mentions, from_json, printed};

#[test]
fn the_embedder_gets_an_errors_text_and_commands_only_its_kind() {
    let store = Store::with(&[("f", "x")]);
    let (mut sandbox, warnings) = warned(builder(Config::new(), store.clone()));
    for kind in [
        ErrorKind::Other,
        ErrorKind::BrokenPipe,
        ErrorKind::Interrupted,
    ] {
        store.refuse("read", kind);
        let output = sandbox.exec("cat /data/f").unwrap();
        assert_eq!(output.stderr_text(), "cat: /data/f: Input/output error\n");
    }
    assert_mentions(
        warnings.lock().unwrap(),
        "could not read /data/f: the bucket is on fire",
    );

    store.before(|_| panic!("on purpose"));
    assert_fails(&mut sandbox, "ls /data", "Input/output error");
    assert_mentions(warnings.lock().unwrap(), "it panicked: on purpose");
}

#[test]
fn a_failure_is_not_taken_for_a_missing_file() {
    let store = Store::with(&[("d/f", "x")]);
    let mut sandbox = mounted(&store);
    for (request, script) in [
        ("list d", "echo /data/d/*"),
        ("list d", "for f in /data/*/*; do :; done"),
        ("list d", "(shopt -s globstar; echo /data/**)"),
        ("stat d/f", "echo /data/*/f"),
        ("list d", "zip -qr /tmp/z.zip /data"),
        ("stat d/f", "[ -e /data/d/f ]"),
        ("stat d/f", "[ ! -f /data/d/f ] || [ -f /data/d/f ]"),
        ("stat d/f", "[[ -r /data/d/f ]]"),
        ("stat d/f", "env test /data/d/f -nt /none"),
    ] {
        store.before(|_| Ok(()));
        printed(&mut sandbox, script);
        store.refuse(request, ErrorKind::Other);
        assert_fails(&mut sandbox, script, "Input/output error");
    }
}

#[test]
fn a_failure_lets_no_command_destroy_what_it_would_have_spared() {
    for (request, script) in [
        ("read .gitignore", "git clean -fdq"),
        ("stat inner/.git", "git clean -fdq"),
        ("read .gitignore", "fd -t f ignored -x rm"),
        ("list ", "cp --backup=numbered /dev/null f"),
        ("stat f.gz", "gzip f"),
        ("stat f", "tar xkf /tmp/t"),
        ("stat f", "unzip -nq /tmp/z.zip"),
    ] {
        let store = Store::with(&[(".gitignore", "ignored\n")]);
        let mut sandbox = mounted(&store);
        let prepare = "set -e; cd /data; echo old > f; tar cf /tmp/t f; zip -q /tmp/z.zip f
            echo kept | tee f f.gz f.~1~ ignored; git init -q; git add .; git init -q inner; set +e";
        printed(&mut sandbox, prepare);
        let has_failed = AtomicBool::new(false);
        store.before(move |asked| {
            if asked == request && !has_failed.swap(true, Ordering::SeqCst) {
                return Err(ErrorKind::Other.into());
            }
            Ok(())
        });
        assert_fails(&mut sandbox, script, "Input/output error");
        for path in ["f", "f.gz", "f.~1~", "ignored"] {
            assert_eq!(store.text(path).as_deref(), Some("kept\n"), "{script}");
        }
        assert!(store.text("inner/.git/HEAD").is_some(), "{script}");
    }
}

#[test]
fn a_provider_that_blocks_delays_no_timeout() {
    let store = Store::with(&[("d/f", "x")]);
    let (_open, wait) = gate();
    store.before(move |_| {
        wait();
        Ok(())
    });
    let mut sandbox = builder(Config::new().timeout(SHORT), store.clone())
        .open()
        .unwrap();
    for script in ["ls /data", "echo x > /data/f", "sed -i p /data/d/f"] {
        assert_eq!(sandbox.exec(script).unwrap().exit, Exit::TimedOut);
    }
    let is_timeout =
        |error| matches!(error, Error::Io { source, .. } if source.kind() == ErrorKind::TimedOut);
    assert!(is_timeout(sandbox.files().read(b"/data/d/f").unwrap_err()));
    let config = from_json(json!({"cwd": "/data/d"})).timeout(SHORT);
    assert!(is_timeout(builder(config, store).open().unwrap_err()));
}

#[test]
fn others_run_on_while_a_provider_blocks_and_a_cancellation_ends_the_wait() {
    let store = Store::with(&[("f", "x")]);
    let (_open, wait) = gate();
    let cancel = CancelHandle::new();
    let canceller = cancel.clone();
    store.before(move |request| {
        if request == "stat cancel" {
            canceller.cancel();
        }
        wait();
        Ok(())
    });
    let mut sandbox = mounted(&store);
    let script = "cat /data/f & timeout 0.05 cat /data/f; echo $?; kill $!; wait";
    assert_eq!(printed(&mut sandbox, script), "124\n");
    let request = Request::script("cat /data/cancel").cancelled_by(&cancel);
    assert_eq!(
        sandbox.capture(request, Stdin::Empty).unwrap().exit,
        Exit::Cancelled
    );
}

#[test]
fn an_abandoned_write_cannot_undo_a_later_one() {
    let store = Store::with(&[]);
    let (open, wait) = gate();
    let cancel = CancelHandle::new();
    let canceller = cancel.clone();
    store.before(move |request| {
        if request == "write f" && !canceller.is_cancelled() {
            canceller.cancel();
            wait();
        }
        Ok(())
    });
    let mut sandbox = mounted(&store);
    let request = Request::script("echo first > /data/f").cancelled_by(&cancel);
    assert_eq!(
        sandbox.capture(request, Stdin::Empty).unwrap().exit,
        Exit::Cancelled
    );
    let early = Request::script("echo early > /data/f").timeout(SHORT);
    assert_eq!(
        sandbox.capture(early, Stdin::Empty).unwrap().exit,
        Exit::TimedOut
    );
    drop(open);
    printed(&mut sandbox, "echo last > /data/f");
    assert_eq!(store.text("f").unwrap(), "last\n");
}

const TEXT: &str = "0123456789";

/// Every path is a file of [`TEXT`].
#[derive(Default)]
struct Odd {
    size: u64,
    /// What each read gives, whatever was asked for.
    piece: usize,
    listing: Vec<(String, ProvidedFile)>,
}

impl Provider for Odd {
    fn stat(&self, _: &str) -> io::Result<ProvidedFile> {
        Ok(ProvidedFile::file(self.size))
    }

    fn list(&self, _: &str) -> io::Result<Vec<(String, ProvidedFile)>> {
        Ok(self.listing.clone())
    }

    fn read(&self, _: &str, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        if self.piece > TEXT.len() {
            return Ok(vec![0; self.piece]);
        }
        let rest = TEXT.bytes().skip(offset as usize);
        Ok(rest.take(self.piece.min(length)).collect())
    }
}

#[test]
fn short_reads_and_wrong_sizes_give_the_content_or_an_error() {
    for (size, piece) in [(10, 1), (0, 10), (4, 1), (4, 10), (20, 10), (1 << 20, 3)] {
        let odd = Odd {
            size,
            piece,
            ..Odd::default()
        };
        let mut sandbox = builder(Config::new(), Arc::new(odd)).open().unwrap();
        assert_eq!(printed(&mut sandbox, "cat /data/f"), TEXT);
        for (script, expected) in [
            ("wc -c < /data/f", "10\n"),
            ("tail -c 3 /data/f", "789"),
            ("tail -n 1 /data/f", TEXT),
            ("tac /data/f", TEXT),
            ("head -c -7 /data/f", "012"),
            ("echo $(< /data/f)", "0123456789\n"),
            ("cp /data/f /tmp/f && cat /tmp/f", TEXT),
            (
                "printf 0123456789 > /tmp/f; cmp -s /data/f /tmp/f; [ $? != 1 ] && echo ok",
                "ok\n",
            ),
            ("tar cf /tmp/t -C /data f && tar xOf /tmp/t", TEXT),
        ] {
            let output = sandbox.exec(script).unwrap();
            if size == 10 || output.exit.success() {
                assert_eq!(
                    output.stdout_text(),
                    expected,
                    "{script}, size {size}, piece {piece}"
                );
            }
        }
    }
}

#[test]
fn a_reply_that_is_too_long_is_an_error() {
    let odd = Odd {
        piece: 1 << 20,
        ..Odd::default()
    };
    let (mut sandbox, warnings) = warned(builder(Config::new(), Arc::new(odd)));
    assert_fails(&mut sandbox, "cat /data/f", "Input/output error");
    assert_mentions(warnings.lock().unwrap(), "it gave 1048576 bytes");
}

#[test]
fn a_bad_name_fails_the_listing() {
    for name in ["", ".", "..", "a/b", "a\0", "twin"] {
        let listing = vec![
            (name.into(), ProvidedFile::file(1)),
            ("twin".into(), ProvidedFile::folder()),
        ];
        let odd = Odd {
            listing,
            ..Odd::default()
        };
        let (mut sandbox, warnings) = warned(builder(Config::new(), Arc::new(odd)));
        assert_fails(&mut sandbox, "ls /data", "Input/output error");
        assert_mentions(warnings.lock().unwrap(), &format!("{name:?}"));
    }
}

#[test]
fn a_huge_listing_meets_the_limit_on_memory() {
    let names = (0..100_000).map(|number| (number.to_string(), ProvidedFile::file(0)));
    let odd = Odd {
        listing: names.collect(),
        ..Odd::default()
    };
    let config = from_json(json!({"max-memory": "8MiB"}));
    let mut sandbox = builder(config, Arc::new(odd)).open().unwrap();
    assert_eq!(
        sandbox.exec("ls /data").unwrap().exit,
        Exit::Limit(Resource::Memory)
    );
    assert_eq!(printed(&mut sandbox, "echo alive"), "alive\n");
}
