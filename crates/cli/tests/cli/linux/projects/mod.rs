//! Finding the project, starting in a folder of it, and what is kept for it.

mod cwd;
mod kept;
mod roots;

use std::path::PathBuf;

use serde_json::Value;

use super::machine::{Finish, Machine};
use crate::Finished;

/// A shell function that makes a folder look like a repository.
const REPOSITORY: &str =
    "repository() { mkdir -p $1/.git/{objects,refs}; echo 'ref: refs/heads/main' > $1/.git/HEAD; }";

impl Machine {
    /// `sandbox WORDS` in a folder, by its path from the project.
    fn typed_in(&self, folder: &str, words: &[&str]) -> Finished {
        let folder = self.project.join(folder);
        self.sandbox(words).current_dir(folder).finish()
    }

    /// `sandbox run WORDS` there, on this machine's backend.
    fn run_in(&self, folder: &str, words: &[&str]) -> Finished {
        let folder = self.project.join(folder);
        self.run(words).current_dir(folder).finish()
    }

    fn make_repository(&self, folder: &str) {
        self.host(&format!("{REPOSITORY}; repository {folder}"));
    }

    /// The workspace that a run in `folder` gets, by its path from the home.
    #[track_caller]
    fn root_from(&self, folder: &str) -> String {
        let told = self.typed_in(folder, &["explain"]).succeeded().stdout;
        let line = told.lines().find(|line| line.ends_with("(the workspace)"));
        let path = PathBuf::from(line.unwrap().split_whitespace().nth(1).unwrap());
        path.strip_prefix(&self.home).unwrap().display().to_string()
    }

    fn listed(&self) -> Vec<Value> {
        let listed = self.typed_in("..", &["projects", "list", "--json"]);
        let listed: Value = serde_json::from_str(&listed.succeeded().stdout).unwrap();
        listed["projects"].as_array().unwrap().clone()
    }
}
