//! A project and a session on two small disks, and what has been written to them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::{Finished, sandbox};

const FIRST_FILES: [&str; 5] = ["a", "b", "d/x", "d/y", "d/s/z"];
const IDENTITY: [&str; 4] = [
    "GIT_AUTHOR_NAME=A",
    "GIT_AUTHOR_EMAIL=a@example.invalid",
    "GIT_COMMITTER_NAME=A",
    "GIT_COMMITTER_EMAIL=a@example.invalid",
];

pub struct World {
    pub random: fastrand::Rng,
    pub project: PathBuf,
    pub session: PathBuf,
    /// A folder of the host's that is outside the project, until it is moved in.
    pub outside: PathBuf,
    pub backends: Vec<&'static str>,
    pub is_repository: bool,
    /// The lines that were written, and that nobody has removed.
    pub lines: BTreeSet<String>,
    /// The messages of the commits that were made, and not discarded.
    pub commits: BTreeSet<String>,
    /// Whether a commit or an apply was cut short, which may leave something staged.
    pub was_cut: bool,
    /// How long the last command took, so that a kill can fall within the next.
    pub last_duration: Duration,
    pub history: Vec<String>,
    /// A server that has left a job, in the sequences that have one.
    pub agent: Option<Child>,
    count: usize,
}

impl World {
    pub fn new(disks: &Path, backends: &[&'static str], seed: u64) -> Self {
        for disk in ["host", "session"] {
            for entry in fs::read_dir(disks.join(disk)).unwrap() {
                fs::remove_dir_all(entry.unwrap().path()).unwrap();
            }
        }
        // Otherwise the first run would tell of the earlier project at this path.
        fs::remove_dir_all(disks.join("home")).ok();
        // Each list of backends gets other sequences.
        let mut random = fastrand::Rng::with_seed(seed * 32 + backends.concat().len() as u64);
        let mut world = Self {
            is_repository: random.u8(..5) < 2,
            random,
            project: disks.join("host/project"),
            session: disks.join("session/session"),
            outside: disks.join("host/outside"),
            backends: backends.into(),
            lines: BTreeSet::new(),
            commits: BTreeSet::new(),
            was_cut: false,
            last_duration: Duration::from_millis(5),
            history: vec![format!("seed {seed}")],
            agent: None,
            count: 0,
        };
        for name in FIRST_FILES {
            world.write_new(&world.project.join(name));
        }
        if world.is_repository {
            let split = world.random.u8(..4) == 0;
            world.git(&format!(
                "git init -qb main --template=; git config core.splitIndex {}; git add -A; git commit -qm first",
                split && !backends.contains(&"virtual")
            ));
        }
        Finished::of(&mut world.call(backends[0], ":")).printed();
        world
    }

    pub fn new_name(&mut self, kind: &str) -> String {
        self.count += 1;
        format!("{kind}{}", self.count)
    }

    pub fn write_new(&mut self, path: &Path) {
        let line = self.new_name("line");
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{line}\n")).unwrap();
        self.lines.insert(line);
    }

    pub fn backend(&mut self) -> &'static str {
        self.backends[self.random.usize(..self.backends.len())]
    }

    /// Runs a script on the host. It must succeed.
    #[track_caller]
    pub fn git(&self, script: &str) -> String {
        let finished = self.try_git(script);
        self.check(finished.status == 0, || format!("{script}: {finished:?}"));
        finished.stdout
    }

    pub fn try_git(&self, script: &str) -> Finished {
        let mut command = Command::new("/bin/sh");
        command.args(["-ec", script]).stdin(Stdio::null());
        self.prepare(&mut command);
        command.envs(IDENTITY.map(|pair| pair.split_once('=').unwrap()));
        Finished::of(&mut command)
    }

    pub fn call(&self, backend: &str, script: &str) -> Command {
        let mut command = sandbox();
        command.args(["run", "--backend", backend, "--workspace", ".:overlay"]);
        command.arg("--session").arg(&self.session);
        if self.is_repository {
            command.args(IDENTITY.iter().flat_map(|pair| ["--env", pair]));
        }
        self.prepare(command.args(["-c", script]));
        command
    }

    pub fn changes(&self, action: &str, paths: &[String]) -> Command {
        let mut command = sandbox();
        command.args(["changes", action, "--session"]);
        self.prepare(command.arg(&self.session).args(paths));
        command
    }

    pub fn prepare(&self, command: &mut Command) {
        // It is beside the two disks, and so never full.
        let home = self.project.ancestors().nth(2).unwrap().join("home");
        fs::create_dir_all(&home).unwrap();
        command.env_clear().env("PATH", "/usr/bin:/bin");
        command.env("HOME", &home).current_dir(&self.project);
    }

    #[track_caller]
    pub fn check(&self, holds: bool, fault: impl FnOnce() -> String) {
        assert!(holds, "{}\n{}", fault(), self.history.join("\n"));
    }
}

/// The content of each file at or below `path`, by its path from there. It leaves out `.git`, and
/// what a killed apply was about to put in place.
pub fn files_at(path: &Path) -> BTreeMap<PathBuf, String> {
    let mut files = BTreeMap::new();
    let mut pending = vec![path.to_owned()];
    while let Some(next) = pending.pop() {
        if next.ends_with(".git") || next.ends_with(".sandbox-apply.tmp") {
            continue;
        }
        if next.is_dir() {
            pending.extend(next.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if next.is_file() {
            let content = String::from_utf8_lossy(&fs::read(&next).unwrap()).into_owned();
            files.insert(next.strip_prefix(path).unwrap().into(), content);
        }
    }
    files
}

pub fn lines_at(path: &Path) -> BTreeSet<String> {
    let files = files_at(path);
    let lines = files.values().flat_map(|content| content.lines());
    lines.map(Into::into).collect()
}
