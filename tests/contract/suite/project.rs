//! A scratch project on the host, for the checks of the guards.

use std::fs;
use std::path::{Path, PathBuf};

use sandbox_core::{Access, Denial, Output, Policy};

use crate::Backend;

pub const SECRET: &str = "fake-secret-0123456789abcdef";

pub struct Project {
    backend: Backend,
    pub root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Project {
    pub fn new(backend: Backend) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("project");
        fs::create_dir(&root).unwrap();
        Self {
            backend,
            root,
            _folder: folder,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn write(&self, name: &str, content: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.path(name)).ok()
    }

    /// It as a writable workspace, and nothing else.
    pub fn policy(&self) -> Policy {
        Policy::new().workspace(&self.root, Access::ReadWrite)
    }

    pub fn run(&self, script: &str) -> Output {
        self.run_with(self.policy(), script)
    }

    pub fn run_with(&self, policy: Policy, script: &str) -> Output {
        self.backend.with(policy).exec(script).unwrap()
    }

    /// Runs a script that must succeed with no denial, and gives what it printed.
    #[track_caller]
    pub fn run_quietly(&self, policy: Policy, script: &str) -> String {
        let output = self.run_with(policy, &format!("set -e; {script}"));
        let outcome = (output.exit.status(), &output.denials[..]);
        assert_eq!(outcome, (0, &[][..]), "{script}: {}", output.stderr_text());
        output.stdout_text().into_owned()
    }

    /// Makes it a repository, with one commit of all that it holds.
    #[track_caller]
    pub fn commit_all(&self) {
        let script = "git init -q; git add -A; git -c user.name=A -c user.email=a@example.test commit -qm one --allow-empty";
        let mut policy = self.policy().allow_write(self.path(".git"));
        policy.env.pass = sandbox_core::HostEnv::All;
        self.run_quietly(policy, script);
    }

    /// The paths that `output` was denied, from the project's top.
    pub fn denied(&self, output: &Output) -> Vec<String> {
        let name = |denial: &Denial| {
            let subject = denial.subject();
            let below = Path::new(&subject).strip_prefix(&self.root).unwrap();
            below.to_str().unwrap().replace('\\', "/")
        };
        output.denials.iter().map(name).collect()
    }
}
