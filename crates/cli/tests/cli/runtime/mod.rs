//! `sandbox runtime install python`, and what the command says of the runtime.

#[cfg(target_os = "linux")]
mod host_python;
mod mirror;

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use harness::python::{archive, data_home};
use tempfile::TempDir;

use self::mirror::{Mirror, use_proxy};
use crate::{Finished, sandbox};

const FIX: &str = "run `sandbox runtime install python`";

/// A user who has installed nothing.
struct User(TempDir);

impl User {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn sandbox(&self, args: &[&str]) -> Command {
        let mut command = sandbox();
        command.current_dir(self.0.path()).args(args);
        command.env("HOME", self.0.path().join("home"));
        command.env("XDG_DATA_HOME", self.0.path().join("data"));
        // Nothing listens there, so no test can reach the real address.
        let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
        use_proxy(&mut command, &closed.unwrap().to_string());
        command
    }

    fn run(&self, args: &[&str]) -> Finished {
        Finished::of(&mut self.sandbox(args))
    }

    fn install(&self) -> Command {
        self.sandbox(&["runtime", "install", "python"])
    }

    fn install_from(&self, file: &str) -> Finished {
        Finished::of(self.install().args(["--from", file]))
    }

    fn download_from(&self, mirror: &Mirror) -> Finished {
        let mut command = self.install();
        mirror.lead(&mut command);
        mirror.vouch(&mut command, self.0.path());
        Finished::of(&mut command)
    }

    fn folder(&self) -> PathBuf {
        self.0.path().join("data/sandbox/python")
    }

    fn installed_files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder()).into_iter().flatten();
        let names = entries.map(|entry| entry.unwrap().file_name());
        names.map(|name| name.into_string().unwrap()).collect()
    }
}

#[track_caller]
fn assert_mentions(text: &str, part: &str) {
    assert!(text.contains(part), "{text}");
}

#[test]
fn until_it_is_installed_everything_names_the_fix() {
    let user = User::new();
    for script in ["python3 -c 1", "python -c 1", "sqlite3 :memory: 'select 1'"] {
        let finished = user.run(&["run", "-c", script]);
        assert_ne!(finished.status, 0, "{finished:?}");
        assert_mentions(&finished.stderr, "is not installed");
        assert_mentions(&finished.stderr, FIX);
    }
    let explained = user.run(&["explain", "--backend", "virtual"]).printed();
    assert_mentions(&explained, &format!("is not installed; {FIX}"));
    let diagnosis = user.run(&["doctor"]).printed();
    assert_mentions(&diagnosis, "the Python runtime is not installed");
}

#[test]
fn what_is_not_the_archive_is_refused() {
    let user = User::new();
    fs::write(user.0.path().join("other"), "other").unwrap();
    user.install_from("other")
        .assert_refused("its SHA-256 is not");
    user.install_from(".").assert_refused("it is a folder");
    user.install_from("gone").assert_refused("cannot read gone");
    user.run(&["runtime", "install", "ruby"])
        .assert_refused("python");
    assert!(!user.folder().exists());
}

#[test]
fn a_failed_download_says_why_and_names_the_offline_way() {
    let user = User::new();
    let offline = Finished::of(&mut user.install());
    assert_mentions(&offline.stderr, "the proxy 127.0.0.1:");
    offline.assert_refused("pass --from componentize-py-");

    let mirror = Mirror::start(b"other".into());
    let mut distrustful = user.install();
    mirror.lead(&mut distrustful);
    Finished::of(&mut distrustful).assert_refused("certificate is not valid");
    user.download_from(&mirror)
        .assert_refused("its SHA-256 is not");
    assert_eq!(user.installed_files(), [""; 0]);
}

#[test(needs = [PYTHON])]
fn a_download_replaces_a_damaged_runtime() {
    let user = User::new();
    let good = data_home().unwrap().join("sandbox/python/python.runtime");
    let mut damaged = fs::read(good).unwrap();
    damaged.truncate(damaged.len() / 2);
    fs::create_dir_all(user.folder()).unwrap();
    fs::write(user.folder().join("python.runtime"), damaged).unwrap();
    let python = ["run", "-c", "python3 -c 'print(6 * 7)'"];
    let refused = user.run(&python);
    assert_mentions(&refused.stderr, &format!("is damaged; {FIX}"));

    let mirror = Mirror::start(fs::read(archive().unwrap()).unwrap());
    let installed = user.download_from(&mirror);
    let steps = "sandbox: downloading the archive\nsandbox: unpacking the archive\n";
    assert!(installed.stderr.starts_with(steps), "{installed:?}");
    assert_mentions(&installed.printed(), "installed the Python runtime in ");
    assert_eq!(user.installed_files(), ["python.runtime"]);
    assert_eq!(user.run(&python).printed(), "42\n");

    // This one has no network.
    let again = Finished::of(&mut user.install());
    assert_eq!(again.stderr, "");
    assert_mentions(&again.printed(), "is already installed");
    user.install_from("authority.pem")
        .assert_refused("its SHA-256 is not");
    assert_mentions(&user.run(&["doctor"]).printed(), "runtime is installed in");
}

#[cfg(unix)]
#[test(needs = [PYTHON])]
fn ctrl_c_leaves_nothing() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;

    let user = User::new();
    let mut command = user.install();
    command.arg("--from").arg(archive().unwrap());
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("compiling")));
    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();

    assert_mentions(&lines.last().unwrap().unwrap(), "nothing was installed");
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(user.installed_files(), [""; 0]);
}

#[test]
fn no_mount_reaches_the_runtime() {
    let user = User::new();
    fs::create_dir_all(user.folder()).unwrap();
    let file = user.folder().join("python.runtime");
    fs::write(&file, "code").unwrap();
    let script = "cd /data; echo x > sandbox/python/python.runtime; echo x > sandbox/python/new
        mv sandbox moved; echo x > elsewhere";
    user.run(&["run", "--mount", "data:/data:rw", "-c", script])
        .printed();
    assert_eq!(user.installed_files(), ["python.runtime"]);
    assert_eq!(fs::read(file).unwrap(), b"code");
    assert!(user.0.path().join("data/elsewhere").exists());

    user.run(&["run", "--allow-write", "data/sandbox/python", "-c", ":"])
        .assert_refused("cannot be granted");
}

#[test]
fn an_analysis_takes_python_and_sqlite_to_do_anything() {
    let printed = User::new()
        .run(&["analyze", "-c", "python3 -c 1\nsqlite3 db .tables"])
        .printed();
    assert_mentions(&printed, "1: unknown what python3 runs and writes");
    assert_mentions(&printed, "2: unknown what sqlite3 runs and writes");
}
