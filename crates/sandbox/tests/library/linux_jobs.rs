//! What is particular to jobs on the Linux backends. The contract suite has the rest.

use std::fs;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::path::Path;
use std::time::{Duration, Instant};

use sandbox::{
    Access, Backend, Child, Config, Denial, Exit, Network, Output, Policy, Request, Sandbox, Stdin,
};
use serde_json::json;

use crate::{from_json, open, printed};

const BACKENDS: [Backend; 2] = [Backend::Bwrap, Backend::Landlock];
const PATIENCE: Duration = Duration::from_secs(60);

/// A server that notes its port in `/tmp/port`, or in `$TMPDIR`.
const SERVER: &str = r#"python3 -c '
import http.server, os
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
print(server.server_port, file=open(os.environ.get("TMPDIR", "/tmp") + "/port", "w"), flush=True)
server.serve_forever()' &"#;
const FETCH: &str = r#"until [ -s "${TMPDIR:-/tmp}/port" ]; do sleep 0.05; done
curl -sS "127.0.0.1:$(< "${TMPDIR:-/tmp}/port")/page""#;

fn on(backend: Backend, project: &Path, access: Access) -> Config {
    Config::new().backend(backend).workspace(project, access)
}

fn leave(sandbox: &mut dyn Sandbox, script: &str) -> Output {
    let request = Request::script(script).leave_jobs();
    sandbox.capture(request, Stdin::Empty).unwrap()
}

#[track_caller]
fn job_of(sandbox: &mut dyn Sandbox, script: &str) -> Child {
    let output = leave(sandbox, script);
    assert_eq!(output.exit, Exit::Code(0), "{output:?}");
    sandbox.jobs().pop().unwrap()
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "it never came to hold");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test(needs = [BWRAP, LANDLOCK])]
fn a_secret_that_appears_beside_a_job_is_masked_for_later_calls() {
    for backend in BACKENDS {
        for access in [Access::ReadWrite, Access::Overlay] {
            let project = tempfile::tempdir().unwrap();
            let mut sandbox = open(on(backend, project.path(), access));
            job_of(&mut sandbox, "cat .env notes 2> /dev/null; sleep 600 &");

            fs::write(project.path().join(".env"), "fake-secret\n").unwrap();
            fs::write(project.path().join("notes"), "plain\n").unwrap();
            let shown = printed(&mut sandbox, "cat .env notes");
            assert_eq!(shown, "plain\n", "{backend} {access:?}");
        }
    }
}

#[test(needs = [BWRAP, LANDLOCK, OVERLAYS])]
fn what_a_job_puts_over_a_newer_secret_is_applied_only_by_name() {
    for backend in BACKENDS {
        let project = tempfile::tempdir().unwrap();
        let read = |name: &str| fs::read_to_string(project.path().join(name)).unwrap();
        let mut sandbox = open(on(backend, project.path(), Access::Overlay));
        let script = "{ until [ -e /tmp/go ]; do sleep 0.05; done
            for name in .env notes; do echo job > new; mv new $name; done; } &";
        let job = job_of(&mut sandbox, script);
        fs::write(project.path().join(".env"), "fake-secret\n").unwrap();
        fs::write(project.path().join("notes"), "plain\n").unwrap();
        printed(&mut sandbox, "touch /tmp/go");
        assert_eq!(job.wait().unwrap(), Exit::Code(0));

        let changes = sandbox.changes().unwrap();
        assert_eq!(changes.apply_all().unwrap().refused.len(), 1, "{backend}");
        assert_eq!([read(".env"), read("notes")], ["fake-secret\n", "job\n"]);
        changes.apply(&[Path::new(".env")]).unwrap();
        assert_eq!(read(".env"), "job\n");
    }
}

#[test(needs = [BWRAP, LANDLOCK])]
fn what_a_job_makes_for_the_host_to_run_is_set_aside_while_it_runs() {
    for backend in BACKENDS {
        let project = tempfile::tempdir().unwrap();
        let has = |name: &str| project.path().join(name).exists();
        let mut sandbox = open(on(backend, project.path(), Access::ReadWrite));
        let script = "mkdir a b; echo x > a/.envrc
            { until [ -e go ]; do sleep 0.05; done; echo x | tee b/.envrc > b/plain; sleep 600; } &";
        let job = job_of(&mut sandbox, script);
        assert!(!has("a/.envrc"), "{backend}");

        fs::write(project.path().join("go"), "").unwrap();
        let is_set_aside = |denial: &Denial| matches!(denial, Denial::SetAside { .. });
        eventually(|| job.denials().iter().any(is_set_aside));
        assert!(has("b/plain") && !has("b/.envrc") && job.is_running());
    }
}

#[test(needs = [LANDLOCK, system("python3")])]
fn what_a_host_command_in_a_job_makes_is_set_aside_while_it_runs() {
    let project = tempfile::tempdir().unwrap();
    let has = |name: &str| project.path().join(name).exists();
    let config = on(Backend::Virtual, project.path(), Access::ReadWrite);
    let mut sandbox = open(config.host_command("python3"));
    let script = r#"python3 -c 'import time
for name in "plain", ".envrc": open(name, "w").write("x")
time.sleep(600)' &"#;
    leave(&mut sandbox, script);
    let job = sandbox.jobs().pop().unwrap();

    let is_set_aside = |denial: &Denial| matches!(denial, Denial::SetAside { .. });
    eventually(|| job.denials().iter().any(is_set_aside));
    assert!(has("plain") && !has(".envrc") && job.is_running());
}

#[test(needs = [BWRAP, LANDLOCK])]
fn a_job_is_told_of_a_mask_that_its_call_has_read_too() {
    for backend in BACKENDS {
        let project = tempfile::tempdir().unwrap();
        fs::write(project.path().join(".env"), "fake-secret\n").unwrap();
        let mut sandbox = open(on(backend, project.path(), Access::ReadWrite));
        let job = job_of(
            &mut sandbox,
            "cat .env; while sleep 0.1; do cat .env; done &",
        );
        eventually(|| matches!(job.denials()[..], [Denial::Read { .. }]));
    }
}

#[test(needs = [BWRAP, LANDLOCK])]
fn a_job_that_would_hide_a_replaced_folder_is_stopped() {
    for backend in BACKENDS {
        for folder in ["masked", "entered"] {
            let project = tempfile::tempdir().unwrap();
            let path = |name: &str| project.path().join(name);
            for name in ["masked", "entered", "other"] {
                fs::create_dir(path(name)).unwrap();
            }
            fs::write(path("masked/.env"), "fake-secret\n").unwrap();
            let replace = |name: &str| {
                fs::remove_dir_all(path(name)).unwrap();
                fs::create_dir(path(name)).unwrap();
                fs::write(path(name).join("new"), "new\n").unwrap();
            };
            let mut sandbox = open(on(backend, project.path(), Access::Overlay));
            let job = job_of(&mut sandbox, "ls other; cd entered; sleep 600 & cd ..");

            replace("other");
            assert_eq!(printed(&mut sandbox, "sleep 0.5; cat other/new"), "new\n");
            assert!(job.is_running());

            replace(folder);
            let error = job.wait_timeout(PATIENCE).unwrap_err().to_string();
            assert!(
                error.contains(&format!("{folder}: it was replaced")),
                "{error}"
            );
            assert_eq!(printed(&mut sandbox, &format!("cat {folder}/new")), "new\n");
        }
    }
}

#[test(needs = [LANDLOCK, system("git")])]
fn the_last_of_two_jobs_removes_what_the_first_put_into_git() {
    let project = tempfile::tempdir().unwrap();
    let made = std::process::Command::new("sh")
        .args([
            "-c",
            "git init -q && echo fake-secret > .env && git add -f .env",
        ])
        .current_dir(project.path())
        .status();
    assert!(made.unwrap().success());
    let mut config = on(Backend::Landlock, project.path(), Access::ReadWrite);
    config.allow_git_write = true;
    let mut sandbox = open(config);
    let first = job_of(&mut sandbox, "sleep 600 &");
    let second = job_of(&mut sandbox, "sleep 600 &");

    let attributes = project.path().join(".git/info/attributes");
    for job in [first, second] {
        assert!(attributes.exists());
        job.kill();
        job.wait().unwrap();
    }
    assert!(!attributes.exists());
}

#[test(needs = [BWRAP, LANDLOCK, system("pkill")])]
fn no_process_outlives_the_keeper_that_it_has_killed_or_stopped() {
    for backend in BACKENDS {
        for signal in ["KILL", "STOP"] {
            let project = tempfile::tempdir().unwrap();
            let mut sandbox = open(on(backend, project.path(), Access::ReadWrite));
            let earlier = job_of(&mut sandbox, "sleep 600 &");

            let script = format!("setsid sleep 601 & pkill -{signal} -n keeper; sleep 600");
            assert_eq!(leave(&mut sandbox, &script).exit, Exit::Code(137));
            let ended = earlier.wait_timeout(PATIENCE).unwrap();
            assert_eq!(ended, Some(Exit::Code(137)), "{backend} {signal}");
            assert_eq!(leave(&mut sandbox, "pgrep sleep").exit, Exit::Code(1));
        }
    }
}

#[test(needs = [BWRAP, LANDLOCK, system("pkill")])]
fn killing_by_group_or_pattern_spares_what_it_does_not_mean() {
    for backend in BACKENDS {
        let mut sandbox = open(Config::new().backend(backend));
        let job = job_of(&mut sandbox, "sleep 617 & pid=$!");
        assert_eq!(leave(&mut sandbox, "kill -9 0").exit, Exit::Code(137));
        assert_eq!(printed(&mut sandbox, "pgrep -c sleep"), "1\n");

        let shown = printed(&mut sandbox, "pkill -f 'sleep 617'; echo alive");
        assert_eq!(shown, "alive\n", "{backend}");
        assert_eq!(job.wait().unwrap(), Exit::Code(143));
    }
}

#[test(needs = [BWRAP, LANDLOCK])]
fn a_machine_shows_nothing_of_the_caller() {
    let own = fs::read("/proc/self/cmdline").unwrap();
    let program = own.split(|&byte| byte == 0).next().unwrap();
    let program = String::from_utf8_lossy(program);
    for backend in BACKENDS {
        let mut sandbox = open(Config::new().backend(backend));
        job_of(&mut sandbox, "sleep 600 &");

        let script = "cat /proc/[0-9]*/{cmdline,environ} 2> /dev/null; ls /proc/1/root/";
        let output = leave(&mut sandbox, script);
        let shown = output.stdout_text();
        assert!(
            shown.contains("keeper") && shown.contains("sleep"),
            "{shown}"
        );
        assert!(!shown.contains(&*program), "{shown}");
        assert!(!shown.contains("fake-secret"), "{shown}");
        assert!(output.stderr_text().contains("Permission denied"));
    }
}

#[test(needs = [LANDLOCK, Need::LandlockAbi(6), system("python3")])]
fn a_machine_on_the_hosts_network_is_kept_from_its_abstract_sockets() {
    let name = format!("sandbox-test-{}", std::process::id());
    let address = SocketAddr::from_abstract_name(&name).unwrap();
    let _listener = UnixListener::bind_addr(&address).unwrap();
    let program = format!("import socket; socket.socket(socket.AF_UNIX).connect('\\0{name}')");
    let connect = |max_abi: u8| {
        let policy = Policy::new().network(Network::Any);
        let builder = landlock_run::Landlock::builder(policy).max_landlock_abi(max_abi);
        let request = Request::program("python3").args(["-c", &program]);
        let mut sandbox = builder.build().unwrap();
        sandbox.capture(request.leave_jobs(), Stdin::Empty).unwrap()
    };

    assert_eq!(connect(5).exit, Exit::Code(0));
    assert!(connect(6).stderr_text().contains("PermissionError"));
}

#[test(needs = [BWRAP, LANDLOCK, system("python3"), system("curl")])]
fn a_server_and_later_calls_see_the_hosts_edits_and_another_sandboxes() {
    for backend in BACKENDS {
        let project = tempfile::tempdir().unwrap();
        let session = tempfile::tempdir().unwrap();
        let page = project.path().join("page");
        fs::write(&page, "one\n").unwrap();
        let config = on(backend, project.path(), Access::Overlay).session(session.path());
        let mut sandbox = open(config.clone());
        job_of(&mut sandbox, SERVER);
        assert_eq!(printed(&mut sandbox, FETCH), "one\n");

        // As an editor saves it.
        fs::write(page.with_extension("new"), "two\n").unwrap();
        fs::rename(page.with_extension("new"), &page).unwrap();
        assert_eq!(printed(&mut sandbox, FETCH), "two\n", "{backend}");

        let device = printed(&mut open(config), "echo three >> page; stat -c %d .");
        assert_eq!(printed(&mut sandbox, "stat -c %d ."), device);
        assert_eq!(printed(&mut sandbox, FETCH), "two\nthree\n", "{backend}");
        assert_eq!(fs::read_to_string(&page).unwrap(), "two\n");
    }
}

#[test(needs = [LANDLOCK, system("python3"), system("curl")])]
fn without_namespaces_a_later_call_still_reaches_a_server() {
    let policy = Policy::new().accept_gap("isolation");
    let builder = landlock_run::Landlock::builder(policy).without_namespaces();
    let mut sandbox = builder.build().unwrap();
    let job = job_of(&mut sandbox, &format!("echo up > page; {SERVER}"));
    assert_eq!(printed(&mut sandbox, FETCH), "up\n");

    job.kill();
    assert_eq!(job.wait().unwrap(), Exit::Cancelled);
    assert_eq!(sandbox.exec(FETCH).unwrap().exit, Exit::Code(7));
}

#[test(needs = [BWRAP, LANDLOCK, system("curl")])]
fn a_job_is_told_what_the_proxy_refused_between_calls() {
    for backend in ["bwrap", "landlock"] {
        let settings = json!({"backend": backend, "allow-net-out": ["granted.invalid"]});
        let mut sandbox = open(from_json(settings));
        let request = Request::script("read -r; curl -s http://blocked.invalid/");
        let job = sandbox.spawn(request).unwrap();
        drop(job.stdin());

        job.wait().unwrap();
        let denials = job.denials();
        let is_it = |host: &str| host == "blocked.invalid";
        assert!(
            matches!(&denials[..], [Denial::Network { host, .. }] if is_it(host)),
            "{denials:?}"
        );
    }
}

#[test(needs = [BWRAP, LANDLOCK])]
fn a_running_job_is_told_of_a_direct_connection_and_a_refused_write() {
    let server = std::net::TcpListener::bind("127.0.0.2:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let project = tempfile::tempdir().unwrap();
    fs::write(project.path().join(".env"), "KEY=fake").unwrap();
    for backend in BACKENDS {
        let mut sandbox = open(on(backend, project.path(), Access::ReadWrite));
        let script = format!("true < /dev/tcp/127.0.0.2/{port}; true > .env; sleep 600");
        let job = sandbox.spawn(Request::script(script)).unwrap();
        let started = Instant::now();
        while job.denials().len() < 2 {
            assert!(started.elapsed() < PATIENCE, "{:?}", job.denials());
            std::thread::sleep(Duration::from_millis(10));
        }
        let mut kinds: Vec<_> = job.denials().iter().map(Denial::kind).collect();
        kinds.sort();
        assert_eq!(kinds, ["network", "write"]);
    }
}

#[test(needs = [BWRAP, LANDLOCK])]
fn the_stand_ins_for_builtins_go_with_the_jobs() {
    for backend in BACKENDS {
        let mut sandbox = open(Config::new().backend(backend));
        let job = job_of(&mut sandbox, "sleep 600 &");
        let script = "set -eu; wait() { echo mine; }; sleep 600 & kill %1; builtin wait; jobs -p";
        assert_eq!(
            printed(&mut sandbox, script),
            format!("{}\n", job.pids()[0])
        );

        printed(&mut sandbox, "kill -s TERM $!");
        assert_eq!(job.wait().unwrap(), Exit::Code(143));
        let kinds = printed(&mut sandbox, "type -t kill jobs; wait");
        assert_eq!(kinds, "builtin\nbuiltin\nmine\n");
    }
}
