//! SQLite databases on a mount, beside the host's own sqlite3.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use harness::needs::{Need, PYTHON, system};
use harness::python::data_home;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::{Finished, sandbox};

const BOTH: Need = Need::All(&[PYTHON, system("sqlite3")]);

const FILL: &str = "create table t(n, padding);
    with recursive c(i) as (select 1 union all select i + 1 from c limit 1000)
    insert into t select 1, zeroblob(500) from c;";
/// The small cache makes SQLite overwrite the database long before the commit.
const CHANGE: &str = "pragma cache_size = 5; begin; update t set n = 2;";
const CHECK: &str = "pragma integrity_check; select sum(n) from t;";
const AS_BEFORE: &str = "ok\n1000\n";
const CHANGED: &str = "ok\n2000\n";
const ENDLESS: &str = "with recursive c(i) as (select 1 union all select i + 1 from c)";
const LOCKED: &str = "database is locked";

/// A folder with the database `db`, and a user who has the runtime.
struct Project {
    top: tempfile::TempDir,
    access: &'static str,
}

impl Project {
    fn new(access: &'static str, journal_mode: &str) -> Self {
        let top = tempfile::tempdir().unwrap();
        let project = Self { top, access };
        fs::create_dir(project.path("project")).unwrap();
        fs::create_dir_all(project.path("data/sandbox/python")).unwrap();
        let runtime = "sandbox/python/python.runtime";
        let installed = data_home().unwrap().join(runtime);
        fs::copy(installed, project.path("data").join(runtime)).unwrap();
        let setup = format!("pragma journal_mode = {journal_mode}; {FILL}");
        project.on_host(&setup).printed();
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.top.path().join(name)
    }

    fn host_sqlite(&self, database: &str) -> Command {
        let mut command = Command::new("sqlite3");
        command.env("PATH", "/usr/bin:/bin");
        command.args(["-init", "/dev/null"]);
        command.arg(self.path(database));
        command
    }

    fn on_host(&self, sql: &str) -> Finished {
        Finished::of(self.host_sqlite("project/db").arg(sql))
    }

    fn sandbox(&self, options: &[&str], script: &str) -> Command {
        let mut command = sandbox();
        command.current_dir(self.top.path());
        command.env("HOME", self.path("home"));
        command.env("XDG_DATA_HOME", self.path("data"));
        command.args(["run", "--backend", "virtual", "--workspace"]);
        command.arg(format!("project:{}", self.access));
        if self.access == "overlay" {
            command.args(["--session", "session"]);
        }
        command.args(options).args(["-c", script]);
        command
    }

    fn inside(&self, sql: &str) -> Finished {
        Finished::of(&mut self.sandbox(&[], &format!("sqlite3 db \"{sql}\"")))
    }

    /// Checks that a transaction was cut off, and that either SQLite then undoes all of it.
    #[track_caller]
    fn assert_recovers(&self, original: &[u8]) {
        for name in ["db", "db-journal"] {
            let copy = self.sandbox(&[], &format!("cat {name}")).output().unwrap();
            assert!(copy.status.success(), "{name} is missing");
            assert!(copy.stdout != original, "nothing was overwritten");
            fs::write(self.path(name), copy.stdout).unwrap();
        }
        let by_host = Finished::of(self.host_sqlite("db").arg(CHECK));
        assert_eq!(by_host.printed(), AS_BEFORE);
        assert!(fs::read(self.path("db")).unwrap() == original);

        assert_eq!(self.inside(CHECK).printed(), AS_BEFORE);
        let left = Finished::of(&mut self.sandbox(&[], "ls"));
        assert_eq!(left.printed(), "db\n");
        assert!(self.content() == original);
    }

    fn content(&self) -> Vec<u8> {
        fs::read(self.path("project/db")).unwrap()
    }
}

/// A sqlite3 that keeps its database open between statements.
struct Client(Child);

impl Client {
    fn start(mut command: Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        Self(command.spawn().unwrap())
    }

    /// What the SQL prints.
    fn run(&mut self, sql: &str) -> String {
        writeln!(self.0.stdin.as_ref().unwrap(), "{sql}\n.print done").unwrap();
        let lines = BufReader::new(self.0.stdout.as_mut().unwrap()).lines();
        let answer = lines.map(Result::unwrap).take_while(|line| line != "done");
        answer.map(|line| line + "\n").collect()
    }

    fn finish(mut self) {
        assert!(self.0.wait().unwrap().success());
    }
}

#[track_caller]
fn assert_fails(finished: Finished, cause: &str) {
    let is_explained = finished.stderr.contains(cause);
    assert!(finished.status != 0 && is_explained, "{finished:?}");
    assert_eq!(finished.stdout, "");
}

/// Runs `last` in the midst of a transaction, which must end with `status`.
fn assert_survives(options: &[&str], last: &str, status: i32) {
    for access in ["rw", "overlay"] {
        let project = Project::new(access, "delete");
        let original = project.content();
        let script = format!("sqlite3 db '{CHANGE}' '{last}' commit");
        let stopped = Finished::of(&mut project.sandbox(options, &script));
        assert_eq!(stopped.status, status, "{stopped:?}");
        project.assert_recovers(&original);

        let script = format!("sqlite3 db '{CHANGE}' commit '{CHECK}'");
        let whole = Finished::of(&mut project.sandbox(options, &script));
        assert_eq!(whole.printed(), CHANGED);
    }
}

#[test(needs = [BOTH])]
fn a_timeout_undoes_the_transaction() {
    let spin = format!("{ENDLESS} select count(*) from c");
    assert_survives(&["--timeout", "5s"], &spin, 124);
}

#[test(needs = [BOTH])]
fn the_limit_on_memory_undoes_the_transaction() {
    let hoard = "select length(randomblob(900000000))";
    assert_survives(&["--max-memory", "128M"], hoard, 137);
}

#[test(needs = [BOTH])]
fn the_limit_on_disk_undoes_the_transaction() {
    let grow = format!("{ENDLESS} insert into t select 3, zeroblob(9000) from c");
    assert_survives(&["--max-disk", "4M"], &grow, 137);
}

#[test(needs = [BOTH])]
fn a_kill_undoes_the_transaction() {
    assert_survives(&[], ".shell kill -9 $PPID", 137);
}

#[test(needs = [BOTH])]
fn ending_the_sandbox_undoes_the_transaction() {
    for (access, journal_mode, signal) in [
        ("rw", "delete", Signal::SIGTERM),
        ("overlay", "delete", Signal::SIGTERM),
        ("rw", "wal", Signal::SIGKILL),
    ] {
        let project = Project::new(access, journal_mode);
        let original = project.content();
        let mut writer = Client::start(project.sandbox(&[], "sqlite3 db"));
        writer.run(CHANGE);
        kill(Pid::from_raw(writer.0.id() as i32), signal).unwrap();
        // Waiting would close its input, and it would roll back by itself.
        let _input = writer.0.stdin.take();
        writer.0.wait().unwrap();
        project.assert_recovers(&original);
    }
}

#[test(needs = [BOTH])]
fn a_writer_on_the_host_keeps_its_journal() {
    let project = Project::new("rw", "delete");
    let mut host = Client::start(project.host_sqlite("project/db"));
    // Without syncs, the journal looks ready to be rolled back from the start.
    host.run("pragma synchronous = off; begin; update t set n = 2;");
    assert_eq!(project.inside(CHECK).printed(), AS_BEFORE);
    assert!(project.path("project/db-journal").exists());
    assert_fails(project.inside("delete from t"), LOCKED);

    host.run("commit; begin exclusive;");
    assert_fails(project.inside(CHECK), LOCKED);
    host.run("commit;");
    assert_eq!(project.inside(CHECK).printed(), CHANGED);
    project.inside("delete from t").printed();
    host.finish();
}

#[test(needs = [BOTH])]
fn the_host_and_other_sandboxes_see_our_locks() {
    let project = Project::new("rw", "delete");
    let mut ours = Client::start(project.sandbox(&[], "sqlite3 db"));
    assert_eq!(ours.run(&format!("begin; {CHECK}")), AS_BEFORE);
    assert_eq!(project.on_host(CHECK).printed(), AS_BEFORE);
    assert_fails(project.on_host("delete from t"), LOCKED);

    ours.run(&format!("commit; {CHANGE}"));
    assert_fails(project.on_host(CHECK), LOCKED);
    assert_fails(project.inside(CHECK), LOCKED);
    ours.run("commit;");
    assert_eq!(project.on_host(CHECK).printed(), CHANGED);
    project.on_host("delete from t").printed();
    ours.finish();
}

#[test(needs = [BOTH])]
fn a_database_in_wal_mode_works_and_stays_in_it() {
    let project = Project::new("rw", "wal");
    let mut ours = Client::start(project.sandbox(&[], "sqlite3 db"));
    assert_eq!(ours.run(CHECK), AS_BEFORE);
    project.on_host("update t set n = 2").printed();
    assert_eq!(ours.run(CHECK), CHANGED);
    let mut unlocked = project.sandbox(&[], &format!("sqlite3 file:db?immutable=1 '{CHECK}'"));
    assert_eq!(Finished::of(&mut unlocked).printed(), CHANGED);
    ours.run("update t set n = 1; create table u(a); vacuum;");
    ours.finish();
    let after = project.on_host(&format!("{CHECK} pragma journal_mode"));
    assert_eq!(after.printed(), format!("{AS_BEFORE}wal\n"));
}

#[test(needs = [BOTH])]
fn changes_that_are_only_in_the_log_are_never_missed() {
    let project = Project::new("rw", "wal");
    let mut host = Client::start(project.host_sqlite("project/db"));
    host.run("update t set n = 2;");
    assert_fails(project.inside(CHECK), "db-wal holds changes");

    host.run("pragma wal_checkpoint(truncate);");
    assert_eq!(project.inside(CHECK).printed(), CHANGED);
    assert_fails(project.inside("delete from t"), LOCKED);
    host.finish();
    project.inside("delete from t").printed();
}

#[test(needs = [BOTH])]
fn a_checkpoint_in_the_midst_of_a_read_is_an_error() {
    let project = Project::new("rw", "wal");
    let mut ours = Client::start(project.sandbox(&[], "sqlite3 db 2>&1; true"));
    assert_eq!(ours.run("begin; select n from t limit 1;"), "1\n");
    let checkpoint = "update t set n = 2; pragma wal_checkpoint(truncate)";
    project.on_host(checkpoint).printed();
    let mixed = ours.run("select sum(n) from t;");
    assert!(mixed.contains(LOCKED), "{mixed}");
    assert_eq!(ours.run(&format!("rollback; {CHECK}")), CHANGED);
    ours.finish();
}
