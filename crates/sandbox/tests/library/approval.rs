//! Approving a blocked host while the command waits.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sandbox::{
    Access, Backend, Builder, CancelHandle, Config, Exit, Handle, Permissions, Request, Sandbox,
    Stdin,
};
use serde_json::json;
use tempfile::TempDir;

use crate::events::{BACKENDS, Heard, wait_until};
use crate::{assert_mentions, open, printed, serve_on};

/// Real programs take `127.0.0.1` for the sandbox's own, and send this one to the proxy.
const HOST: &str = "127.0.0.2";

/// Each backend, and a host command. None grants a host.
fn configs(project: &TempDir) -> Vec<Config> {
    let config = Config::new().workspace(project.path(), Access::ReadWrite);
    let on_backend = |backend| config.clone().backend(backend);
    let mut configs = Vec::from(BACKENDS.map(on_backend));
    configs.push(config.host_command("curl"));
    configs
}

/// The `HOST:PORT` of each question so far.
#[derive(Clone, Default)]
struct Asked(Arc<Mutex<Vec<String>>>);

impl Asked {
    fn open(builder: Builder, answer: impl Fn() -> bool + Send + Sync + 'static) -> (Handle, Self) {
        let asked = Self::default();
        let noted = asked.clone();
        let builder = builder.approve_hosts(move |host, port| {
            noted.0.lock().unwrap().push(format!("{host}:{port}"));
            answer()
        });
        (builder.open().unwrap(), asked)
    }

    fn all(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

fn builder(config: Config) -> Builder {
    Builder::new(config, Permissions::all())
}

#[track_caller]
fn assert_blocked(sandbox: &mut Handle, server: &str) {
    let output = sandbox.exec(&format!("curl -fs {server}")).unwrap();
    assert!(!output.exit.success(), "{output:?}");
    assert_eq!(output.stdout_text(), "");
}

#[test(needs = [BWRAP, LANDLOCK, program("curl")])]
fn a_refusal_blocks_and_an_approval_is_remembered_for_that_port() {
    let project = tempfile::tempdir().unwrap();
    let server = serve_on(HOST);
    let other = serve_on(HOST);
    for config in configs(&project) {
        assert_blocked(&mut open(config.clone()), &server);

        let approves = Arc::new(AtomicBool::new(false));
        let answer = approves.clone();
        let (mut sandbox, asked) =
            Asked::open(builder(config), move || answer.load(Ordering::SeqCst));
        assert_blocked(&mut sandbox, &server);
        assert_eq!(sandbox.denials()[0].subject(), server);

        approves.store(true, Ordering::SeqCst);
        let fetch = format!("curl -fs {server}");
        assert_eq!(printed(&mut sandbox, &fetch), "hello");
        assert_eq!(sandbox.denials(), []);

        approves.store(false, Ordering::SeqCst);
        assert_eq!(printed(&mut sandbox, &fetch), "hello");
        assert_blocked(&mut sandbox, &other);
        assert_eq!(asked.all(), [&*server, &server, &other]);
    }
}

#[test(needs = [BWRAP, LANDLOCK, program("curl")])]
fn connections_share_one_question_and_others_go_on_meanwhile() {
    let server = serve_on(HOST);
    let granted = serve_on(HOST);
    for index in 0..4 {
        let project = tempfile::tempdir().unwrap();
        let config = configs(&project).remove(index);
        let config = config.allow_net_out(granted.parse().unwrap());
        let heard = Heard::default();
        let signs = project.path().to_owned();
        let (mut sandbox, asked) = Asked::open(heard.listening(builder(config)), move || {
            std::fs::write(signs.join("asked"), "").unwrap();
            wait_until(|| signs.join("fetched").exists());
            true
        });
        let script = format!(
            "for i in 1 2 3; do curl -fs {server} & done
            until [ -e asked ]; do sleep 0.01; done
            curl -fs {granted} && touch fetched; wait"
        );
        assert_eq!(printed(&mut sandbox, &script), "hello".repeat(4));
        assert_eq!(asked.all(), [&*server]);
        heard.assert_has(json!({"call": 1, "event": "approval-asked", "host": HOST}));
        let allowed = heard.matching(&json!({"event": "connection", "allowed": true}));
        assert_eq!(allowed.len(), 4);
    }
}

#[test(needs = [BWRAP, LANDLOCK, program("curl")])]
fn a_cancellation_or_a_timeout_ends_a_call_whose_question_is_pending() {
    let project = tempfile::tempdir().unwrap();
    let server = serve_on(HOST);
    let fetch = Request::script(format!("curl -fs {server}"));
    for config in configs(&project) {
        let cancel = CancelHandle::new();
        let may_answer = Arc::new(AtomicBool::new(false));
        let canceller = cancel.clone();
        let gate = may_answer.clone();
        let (mut sandbox, asked) = Asked::open(builder(config), move || {
            canceller.cancel();
            wait_until(|| gate.load(Ordering::SeqCst));
            true
        });
        let mut exit_of = |request| sandbox.capture(request, Stdin::Empty).unwrap().exit;
        assert_eq!(
            exit_of(fetch.clone().cancelled_by(&cancel)),
            Exit::Cancelled
        );
        let hurried = fetch.clone().timeout(Duration::from_millis(500));
        assert_eq!(exit_of(hurried), Exit::TimedOut);
        let impatient = Request::script(format!("curl -fs -m 0.2 {server}"));
        assert_eq!(exit_of(impatient), Exit::Code(28));

        // A late answer still counts.
        may_answer.store(true, Ordering::SeqCst);
        assert_eq!(exit_of(fetch.clone()), Exit::Code(0));
        assert_eq!(asked.all(), [&*server]);
    }
}

#[test(needs = [BWRAP, LANDLOCK])]
fn an_approved_name_does_not_lead_to_a_private_address() {
    let server = serve_on(HOST);
    let (_, port) = server.split_once(':').unwrap();
    // To the policy this is a name, and the resolver makes the server's address of it.
    let name = format!("0x7f.2:{port}");
    let script = format!(
        r#"exec 3<> "/dev/tcp/127.0.0.1/${{http_proxy##*:}}"
        printf 'CONNECT {name} HTTP/1.1\r\n\r\n' >&3; head -n 1 <&3"#
    );
    for backend in [Backend::Bwrap, Backend::Landlock] {
        let config = Config::new().backend(backend);
        let (mut sandbox, asked) = Asked::open(builder(config.clone()), || true);
        assert_mentions(printed(&mut sandbox, &script), "403");
        assert_eq!(asked.all(), [&*name]);

        let granted = config.allow_net_out(name.parse().unwrap());
        assert_mentions(printed(&mut open(granted), &script), "200");
    }
}

#[test]
fn only_what_is_permitted_is_asked_about() {
    let permitted = serve_on(HOST);
    let other = serve_on(HOST);
    let permissions = Permissions::new().allow_net_out(permitted.parse().unwrap());
    let limited = |config| Builder::new(config, permissions.clone());
    let (mut sandbox, asked) = Asked::open(limited(Config::new()), || true);
    assert_blocked(&mut sandbox, &other);
    let fetched = printed(&mut sandbox, &format!("wget -qO- {permitted}"));
    assert_eq!(fetched, "hello");
    assert_eq!(asked.all(), [&*permitted]);

    let mut offline = Config::new();
    offline.offline = true;
    let (mut sandbox, asked) = Asked::open(limited(offline), || true);
    assert_blocked(&mut sandbox, &permitted);
    assert!(asked.all().is_empty());

    let pointless = Builder::new(Config::new(), Permissions::new()).approve_hosts(|_, _| true);
    assert_mentions(pointless.open().unwrap_err(), "no host is allowed");
}

#[test]
fn a_callback_that_panics_approves_nothing() {
    let (mut sandbox, asked) = Asked::open(builder(Config::new()), || {
        std::panic::resume_unwind(Box::new(()))
    });
    assert_blocked(&mut sandbox, &serve_on(HOST));
    assert_eq!(asked.all().len(), 1);
}
