//! The stream of events, and the audit file.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use sandbox::{
    Access, Backend, Builder, Config, Error, Exit, Handle, Key, Observer, Permissions, Policy,
    Request, Sandbox,
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{SECRET_NAME, assert_mentions, from_json, open, printed, serve, serve_on};

pub(crate) const BACKENDS: [Backend; 3] = [Backend::Virtual, Backend::Bwrap, Backend::Landlock];

/// The events that a sandbox has told, as JSON.
#[derive(Clone, Default)]
pub(crate) struct Heard(Arc<Mutex<Vec<Value>>>);

impl Heard {
    pub(crate) fn listening(&self, builder: Builder) -> Builder {
        let heard = self.clone();
        builder.on_event(move |event| heard.0.lock().unwrap().push(json!(event)))
    }

    fn open(config: Config) -> (Handle, Self) {
        let heard = Self::default();
        let builder = Builder::new(config, Permissions::all());
        (heard.listening(builder).open().unwrap(), heard)
    }

    fn all(&self) -> Vec<Value> {
        self.0.lock().unwrap().clone()
    }

    /// Those that have all of `fields`.
    pub(crate) fn matching(&self, fields: &Value) -> Vec<Value> {
        let fields = fields.as_object().unwrap();
        let mut events = self.all();
        events.retain(|event| fields.iter().all(|(key, value)| event[key] == *value));
        events
    }

    #[track_caller]
    pub(crate) fn assert_has(&self, fields: Value) {
        let found = self.matching(&fields);
        assert!(!found.is_empty(), "no {fields} in {:#}", json!(self.all()));
    }

    /// The call of each start of a program with this name.
    fn starts_of(&self, name: &str) -> Vec<Value> {
        let mut events = self.matching(&json!({"event": "command-started"}));
        events.retain(|event| Path::new(event["program"].as_str().unwrap()).ends_with(name));
        events.iter().map(|event| event["call"].clone()).collect()
    }

    /// Each as `CHANGE PATH`, sorted.
    fn changes(&self, root: &Path, is_overlay: bool) -> Vec<String> {
        let mut changes = Vec::new();
        for event in self.matching(&json!({"event": "file-changed"})) {
            assert_eq!(event["overlay"], is_overlay, "{event}");
            let path = Path::new(event["path"].as_str().unwrap());
            let path = path.strip_prefix(root).unwrap().display();
            changes.push(format!("{} {path}", event["change"].as_str().unwrap()));
        }
        changes.sort();
        changes
    }
}

#[track_caller]
pub(crate) fn wait_until(is_so: impl Fn() -> bool) {
    let patience = Instant::now() + Duration::from_secs(60);
    while !is_so() {
        assert!(Instant::now() < patience, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn project() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    fs::create_dir(root.join("src")).unwrap();
    for name in ["src/edited", "src/untouched", "removed", "moved", ".env"] {
        fs::write(root.join(name), "old\n").unwrap();
    }
    (folder, root)
}

fn on(backend: Backend, root: &Path, access: Access) -> Config {
    Config::new().backend(backend).workspace(root, access)
}

#[test(needs = [BWRAP, LANDLOCK])]
fn a_call_tells_its_start_its_programs_its_denials_and_its_end() {
    for backend in BACKENDS {
        let (_folder, root) = project();
        let (mut sandbox, heard) = Heard::open(on(backend, &root, Access::ReadOnly));
        printed(&mut sandbox, "true");
        let script = "for i in 1 2 3; do uname; done; env tac .env; no-such-program; exit 3";
        sandbox.exec(script).unwrap();

        let events = heard.matching(&json!({"call": 2}));
        assert_eq!(events[0]["event"], "call-started");
        assert_eq!(events[0]["script_bytes"], script.len());
        let last = events.last().unwrap();
        assert_eq!(last["event"], "call-ended");
        assert_eq!(last["exit_code"], 3);
        // What `printf true | sha256sum` prints.
        let digest = "b5bea41b6c623f7c09f1bf24dcae58ebab3c0cdd90ad966bc43a45b44867e12b";
        heard.assert_has(json!({"call": 1, "script_sha256": digest}));
        assert_eq!(heard.starts_of("uname"), [2, 2, 2], "{backend}");
        assert_eq!(heard.starts_of("tac"), [2], "{backend}");
        assert!(heard.starts_of("no-such-program").is_empty());
        assert!(heard.starts_of("bwrap").is_empty());
        let path = root.join(".env");
        heard.assert_has(json!({"call": 2, "event": "denial", "kind": "read", "path": path}));
    }
}

#[test(needs = [BWRAP, LANDLOCK, OVERLAYS])]
fn changed_host_files_are_told_and_those_in_an_overlay_are_marked() {
    let script = "echo new > src/edited; rm removed; mv moved there; mkdir made; echo > made/file
        cat src/untouched > /tmp/copy";
    let expected = [
        "created made",
        "created made/file",
        "created there",
        "modified src/edited",
        "removed moved",
        "removed removed",
    ];
    for backend in BACKENDS {
        for access in [Access::ReadWrite, Access::Overlay] {
            let (_folder, root) = project();
            let (mut sandbox, heard) = Heard::open(on(backend, &root, access));
            printed(&mut sandbox, script);
            printed(&mut sandbox, "cat src/edited");
            let changes = heard.changes(&root, access == Access::Overlay);
            assert_eq!(changes, expected, "{backend} {access:?}");
        }
    }
}

#[test(needs = [LANDLOCK, program("curl")])]
fn a_host_command_is_seen_with_what_it_does() {
    let (_folder, root) = project();
    let config = on(Backend::Virtual, &root, Access::ReadWrite).host_command("sh");
    let (mut sandbox, heard) = Heard::open(config);
    let server = serve_on("127.0.0.2");
    printed(&mut sandbox, "true");
    let script = format!("sh -c 'uname > made; echo > /tmp/own; ! curl -s {server}'");
    printed(&mut sandbox, &script);

    assert_eq!(heard.starts_of("uname"), [2]);
    assert_eq!(heard.changes(&root, false), ["created made"]);
    heard.assert_has(json!({"call": 2, "event": "connection", "allowed": false}));
    heard.assert_has(json!({"call": 2, "event": "denial", "host": "127.0.0.2"}));
}

#[test(needs = [BWRAP, LANDLOCK])]
fn jobs_are_told_between_calls_and_until_the_sandbox_is_dropped() {
    for backend in BACKENDS {
        let (_folder, root) = project();
        let (mut sandbox, heard) = Heard::open(on(backend, &root, Access::ReadWrite));
        let spawned = Request::script("read line; uname > made; exit 4");
        let spawned = sandbox.spawn(spawned).unwrap();
        let leaving = Request::script("sleep 600 &").leave_jobs();
        sandbox.capture(leaving, sandbox::Stdin::Empty).unwrap();
        heard.assert_has(json!({"call": 1, "event": "job-started", "job": 1}));
        heard.assert_has(json!({"call": 2, "event": "job-started", "job": 2}));

        drop(spawned.stdin());
        let ended = json!({"call": 1, "event": "job-ended", "job": 1, "exit_code": 4});
        wait_until(|| !heard.matching(&ended).is_empty());
        assert_eq!(heard.starts_of("uname"), [1], "{backend}");
        assert_eq!(heard.changes(&root, false), ["created made"], "{backend}");

        drop(sandbox);
        heard.assert_has(json!({"event": "job-ended", "job": 2, "termination": "cancelled"}));
    }
}

#[test(needs = [BWRAP, LANDLOCK])]
fn the_files_api_is_told_with_each_denial() {
    for backend in BACKENDS {
        let (_folder, root) = project();
        let (mut sandbox, heard) = Heard::open(on(backend, &root, Access::ReadWrite));
        sandbox.files().write(b"/tmp/note", b"text").unwrap();
        sandbox.files().read(b".env").unwrap_err();
        sandbox.files().read(b".env").unwrap_err();
        sandbox.files().read(b"absent").unwrap_err();
        sandbox.files().rewrite(b"src/edited", b"new").unwrap();
        sandbox.files().remove(b"removed", false).unwrap();

        let changes = heard.changes(&root, false);
        assert_eq!(changes, ["modified src/edited", "removed removed"]);

        heard.assert_has(json!({"operation": "write", "path": "/tmp/note", "succeeded": true}));
        heard.assert_has(json!({"call": 2, "operation": "read", "succeeded": false}));
        let denials = heard.matching(&json!({"event": "denial"}));
        let calls: Vec<_> = denials.iter().map(|event| &event["call"]).collect();
        assert_eq!(calls, [2, 3], "{backend}");
    }
}

#[test(needs = [BWRAP, LANDLOCK, program("curl")])]
fn the_audit_file_has_connections_and_no_secret() {
    for backend in BACKENDS {
        let (_folder, root) = project();
        let audit = root.join("audit.jsonl");
        let granted = serve_on("127.0.0.2");
        let blocked = serve_on("127.0.0.3");
        let config = on(backend, &root, Access::ReadWrite)
            .audit(&audit)
            .allow_env(SECRET_NAME)
            .env("OTHER", "Fake-Setting")
            .allow_net_out(granted.parse().unwrap());
        let script = format!(
            r#"export INLINE=fake-inline
            curl -s -H "Authorization: fake-header" "http://me:fake-word@{granted}/fake-path?k=fake-query"
            curl -s "http://me:${SECRET_NAME}@{blocked}/?k=$1"
            echo fake-content > "file-${SECRET_NAME}-$OTHER"
            ${SECRET_NAME}; ./$INLINE; env $INLINE; printenv"#
        );
        let request = Request::script(script).args(["fake-argument"]);
        let mut sandbox = open(config);
        let output = sandbox.capture(request, sandbox::Stdin::Empty).unwrap();
        assert_mentions(output.stdout_text(), "hello");
        assert_mentions(output.stdout_text(), "fake-secret");
        let _ = sandbox.capture(Request::program("K=fake-name"), sandbox::Stdin::Empty);

        let text = fs::read_to_string(&audit).unwrap();
        assert!(!text.to_lowercase().contains("fake-"), "{backend}: {text}");
        let events = text.lines().map(|line| serde_json::from_str(line).unwrap());
        let heard = Heard(Arc::new(Mutex::new(events.collect())));
        heard.assert_has(json!({"call": 1, "host": "127.0.0.2", "allowed": true}));
        heard.assert_has(json!({"call": 1, "host": "127.0.0.3", "allowed": false}));
        let changes = heard.changes(&root, false);
        assert_eq!(changes, ["created file-${FAKE_TOKEN}-${OTHER}"]);
    }
}

#[test]
fn a_secret_header_is_in_no_event() {
    let server = serve();
    let heard = Heard::default();
    let config = Config::new().allow_net_out(server.parse().unwrap());
    let builder = Builder::new(config, Permissions::all());
    let builder = builder.secret_header(&server, "Authorization", "fake-header");
    let mut sandbox = heard.listening(builder).open().unwrap();
    assert_eq!(printed(&mut sandbox, &format!("curl -s {server}")), "hello");
    heard.assert_has(json!({"event": "connection", "allowed": true}));
    assert!(!json!(heard.all()).to_string().contains("fake-header"));
}

#[test(needs = [BWRAP, LANDLOCK])]
fn commands_cannot_change_the_audit_file() {
    let attempts = [
        "echo forged >> logs/audit",
        ": > logs/audit",
        "rm -f logs/audit",
        "chmod 666 logs/audit",
        "mv logs/audit other",
        "mv logs other",
        "ln logs/audit other && echo forged >> other",
    ];
    for backend in BACKENDS {
        for attempt in attempts {
            let (_folder, root) = project();
            let audit = root.join("logs/audit");
            fs::create_dir(root.join("logs")).unwrap();
            let config = on(backend, &root, Access::ReadWrite);
            let output = open(config.clone().audit(&audit)).exec(attempt).unwrap();
            assert!(!output.exit.success(), "{backend}: {attempt}");
            let text = fs::read_to_string(&audit).unwrap();
            assert!(text.contains("call-started") && !text.contains("forged"));

            printed(&mut open(config), attempt);
        }
    }
}

#[test]
fn the_audit_file_is_private_and_is_not_opened_through_what_a_command_planted() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let (_folder, root) = project();
    let (_other, outside) = project();
    symlink(outside.join("moved"), root.join("link")).unwrap();
    symlink(&outside, root.join("logs")).unwrap();
    fs::hard_link(root.join("moved"), root.join("twin")).unwrap();
    let opened = |name: &str| {
        let config = on(Backend::Virtual, &root, Access::ReadOnly).audit(root.join(name));
        config.open(Permissions::all())
    };
    for (name, cause) in [
        ("link", "symbolic link"),
        ("logs/audit", "a link that a command could have made"),
        ("twin", "hard link"),
        ("src", "directory"),
        ("absent/audit", "No such file"),
    ] {
        let error = opened(name).unwrap_err();
        assert_mentions(&error, "cannot open the audit file");
        assert_mentions(&error, cause);
    }
    assert!(!outside.join("audit").exists());

    opened("src/audit").unwrap();
    let found = root.join("src/audit").metadata().unwrap();
    assert_eq!(found.permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_tenant_needs_leave_for_an_audit_file_and_cannot_shed_the_embedders() {
    let (_folder, root) = project();
    let tenant = from_json(json!({"audit": root.join("src/audit")}));
    let own = Config::new().audit(root.join("own"));
    for permissions in [Permissions::new(), Permissions::up_to(&own)] {
        let refusal = tenant.clone().over(own.clone()).open(permissions);
        let Err(Error::NotPermitted { key, .. }) = refusal else {
            panic!("{refusal:?}");
        };
        assert_eq!(key, Key::Audit);
    }
    assert!(!root.join("src/audit").exists());
    let permissions = Permissions::new().allow_audit_under(root.join("src"));
    assert!(tenant.open(permissions).is_ok());

    let silent = from_json(json!({"audit": null})).over(own.clone());
    printed(&mut silent.open(Permissions::up_to(&own)).unwrap(), "true");
    assert_mentions(fs::read_to_string(root.join("own")).unwrap(), "call-ended");
}

#[test]
fn a_flood_is_counted_while_the_listener_is_stuck_and_hides_no_other_kind() {
    const STARTS: usize = 3000;
    let (_folder, root) = project();
    let heard = Heard::default();
    let noted = heard.clone();
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(Some(released));
    let config = on(Backend::Virtual, &root, Access::ReadWrite).timeout(Duration::from_secs(300));
    let builder = Builder::new(config, Permissions::all()).on_event(move |event| {
        let event = json!(event);
        if event["event"] == "command-started"
            && let Some(released) = released.lock().unwrap().take()
        {
            released.recv().unwrap();
        }
        noted.0.lock().unwrap().push(event);
    });
    let builder = builder.command("release", move |_| Ok(release.send(()).map(|()| 0)?));
    // A long path fills the queue sooner.
    let long = format!("/usr/bin/{}uname", "../bin/".repeat(550));
    let script = format!("for i in {{1..{STARTS}}}; do {long}; done; echo > made; release");
    printed(&mut builder.open().unwrap(), &script);

    let notices = heard.matching(&json!({"event": "dropped"}));
    let counts = notices.iter().map(|event| event["count"].as_u64().unwrap());
    let dropped = counts.sum::<u64>() as usize;
    let told = heard.matching(&json!({"event": "command-started"})).len();
    assert!(dropped > 0);
    assert_eq!(told + dropped, STARTS + 1);
    assert_eq!(heard.changes(&root, false), ["created made"]);
    heard.assert_has(json!({"event": "call-ended", "exit_code": 0}));
}

#[test(needs = [LANDLOCK])]
fn the_fallback_tier_says_that_it_sees_no_programs() {
    let heard = Heard::default();
    let noted = heard.clone();
    let observer = Observer::new(move |event| noted.0.lock().unwrap().push(json!(event)));
    let builder = landlock_run::Landlock::builder(Policy::new().accept_gap("isolation"));
    let mut sandbox = builder.without_namespaces().build().unwrap();
    let server = serve().replace(':', "/");
    let mut request = Request::script(format!("uname && ! (: < /dev/tcp/{server})"));
    request.observer = observer.clone();
    let output = sandbox.capture(request, sandbox::Stdin::Empty).unwrap();
    observer.flush();

    assert_eq!(output.exit, Exit::Code(0), "{output:?}");
    heard.assert_has(json!({"event": "unobserved"}));
    heard.assert_has(json!({"event": "connection", "allowed": false}));
}

#[test]
fn a_fork_has_a_name_and_calls_of_its_own() {
    let (mut sandbox, heard) = Heard::open(Config::new());
    printed(&mut sandbox, "true");
    let mut fork = sandbox.fork().unwrap();
    assert_eq!(fork.exec("uname").unwrap().exit, Exit::Code(0));

    let starts = heard.matching(&json!({"event": "call-started", "call": 1}));
    assert_ne!(starts[0]["sandbox"], starts[1]["sandbox"]);
    heard.assert_has(json!({"event": "command-started", "sandbox": starts[1]["sandbox"]}));
}

#[test]
fn denials_that_go_untold_leave_a_mark() {
    let top = tempfile::tempdir().unwrap();
    let config = Config::new().workspace(top.path(), Access::ReadWrite);
    for number in 1..=120 {
        let folder = top.path().join(number.to_string());
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join(".env"), "KEY=fake\n").unwrap();
    }
    let (mut sandbox, heard) = Heard::open(config);
    printed(&mut sandbox, "cat {1..99}/.env");
    printed(&mut sandbox, "cat */.env");
    let job = sandbox.spawn(Request::script("cat */.env")).unwrap();
    job.wait().unwrap();
    drop(sandbox);
    for (call, denials, marks) in [(1, 99, 0), (2, 100, 1), (3, 100, 1)] {
        let count = |event| heard.matching(&json!({"event": event, "call": call})).len();
        assert_eq!((count("denial"), count("unobserved")), (denials, marks));
    }
}
