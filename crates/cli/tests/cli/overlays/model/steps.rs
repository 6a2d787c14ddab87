//! The steps of a sequence.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::world::{World, lines_at};
use crate::Finished;

/// What happens while a script waits between looking at a file and changing it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Meanwhile {
    Nothing,
    HostEdits,
    Kill,
    /// The kill falls anywhere in the call.
    EarlyKill,
}

impl World {
    pub fn run_sequence(mut self) {
        self.take_steps();
        self.finish();
    }

    pub fn run_sequence_beside_a_job(mut self) {
        self.start_job();
        for _ in 0..2 {
            self.take_steps();
            self.apply(&[]);
            self.check_that_lines_last();
        }
        self.end_job();
        self.finish();
    }

    fn take_steps(&mut self) {
        for _ in 0..self.random.usize(4..12) {
            self.step();
            self.check_that_lines_last();
        }
    }

    fn finish(mut self) {
        self.check_that_view_and_review_agree();
        self.apply(&[]);
        self.check_that_lines_last();
        self.check_that_commits_last();
        self.check_that_nothing_is_left_over();
    }

    fn step(&mut self) {
        match self.random.u8(..if self.is_repository { 25 } else { 19 }) {
            0..4 => self.edit_in_sandbox(Meanwhile::Nothing),
            4..7 => self.edit_in_sandbox(Meanwhile::HostEdits),
            7 => self.edit_in_sandbox(Meanwhile::Kill),
            8 => self.edit_in_sandbox(Meanwhile::EarlyKill),
            9..12 => self.edit_on_host(),
            12 => self.apply(&[]),
            13..15 => {
                let paths = self.changed_path();
                self.apply(&paths);
            }
            15 if self.agent.is_some() => self.apply(&[]),
            15 => self.discard(),
            16 => self.kill_an_apply(),
            17 => self.with_full_disk(self.session.clone(), Self::step_on_full_session_disk),
            18 => self.with_full_disk(self.project.clone(), |world| world.apply(&[])),
            19..22 => self.commit_in_sandbox(Meanwhile::Nothing),
            22 => {
                let meanwhile =
                    [Meanwhile::HostEdits, Meanwhile::EarlyKill][self.random.usize(..2)];
                self.commit_in_sandbox(meanwhile);
            }
            _ => self.use_git_on_host(),
        }
    }

    fn step_on_full_session_disk(&mut self) {
        match self.random.u8(..4) {
            0 => self.apply(&[]),
            1 if self.is_repository => self.commit_in_sandbox(Meanwhile::Nothing),
            _ => {
                self.edit_in_sandbox(Meanwhile::Nothing);
                self.edit_on_host();
                self.edit_in_sandbox(Meanwhile::Nothing);
            }
        }
    }

    fn edit_in_sandbox(&mut self, meanwhile: Meanwhile) {
        let mut script = Vec::new();
        for _ in 0..self.random.usize(1..4) {
            script.extend(self.edit().commands());
        }
        script.insert(
            self.random.usize(..=script.len()),
            "echo waiting; read".into(),
        );
        self.run_script(&script.join("; "), meanwhile);
    }

    fn commit_in_sandbox(&mut self, meanwhile: Meanwhile) {
        let message = self.new_name("commit");
        let edit = self.edit().commands().join("; ");
        let commit =
            format!("git add -A && git commit -qm {message} --allow-empty && echo +{message}");
        self.run_script(&format!("{edit}; {commit}; echo waiting; read"), meanwhile);
        self.was_cut |= !self.commits.contains(&message);
    }

    fn run_script(&mut self, script: &str, meanwhile: Meanwhile) {
        self.prepare_outside();
        let backend = self.backend();
        self.history
            .push(format!("{backend}, {meanwhile:?}: {script}"));
        let started = Instant::now();
        let mut child = start(self.call(backend, script));
        let mut stdin = child.stdin.take().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let child = Mutex::new(child);
        let kill = || child.lock().unwrap().kill().unwrap();
        std::thread::scope(|scope| {
            if meanwhile == Meanwhile::EarlyKill {
                let delay = self.some_time();
                scope.spawn(move || {
                    std::thread::sleep(delay);
                    kill();
                });
            }
            for line in stdout.lines().map(Result::unwrap) {
                match (&*line, meanwhile) {
                    ("waiting", Meanwhile::Kill) => kill(),
                    ("waiting", Meanwhile::HostEdits) => self.edit_on_host_once_or_twice(),
                    ("waiting" | "looked", _) => {}
                    (printed, _) => {
                        self.note(printed);
                        continue;
                    }
                }
                // It may have been killed.
                stdin.write_all(b"\n").ok();
            }
        });
        let mut child = child.into_inner().unwrap();
        let status = child.wait().unwrap();
        let mut stderr = String::new();
        child
            .stderr
            .take()
            .unwrap()
            .read_to_string(&mut stderr)
            .unwrap();
        self.history.push(format!("  {status} {stderr:?}"));
        if status.signal().is_none() {
            self.last_duration = started.elapsed();
            self.check(status.code().unwrap() < 124, || {
                "the session is wedged".into()
            });
        }
    }

    fn edit_on_host_once_or_twice(&mut self) {
        for _ in 0..self.random.usize(1..3) {
            self.edit_on_host();
        }
    }

    fn note(&mut self, printed: &str) {
        match printed.strip_prefix('+') {
            Some(commit) if commit.starts_with("commit") => self.commits.insert(commit.into()),
            Some(line) => self.lines.insert(line.into()),
            None => self.lines.remove(printed),
        };
    }

    /// Less than a command takes.
    fn some_time(&mut self) -> Duration {
        self.last_duration.mul_f64(self.random.f64())
    }

    fn use_git_on_host(&mut self) {
        let message = self.new_name("commit");
        let script = match self.random.u8(..6) {
            0 => "find . -name .git -prune -o -type f -exec touch {} +; git status".into(),
            1 => "git gc -q".into(),
            _ => format!("git add -A; git commit -qm {message} --allow-empty"),
        };
        self.history.push(format!("host: {script}"));
        self.git(&script);
        if script.contains("commit") {
            self.commits.insert(message);
        }
    }

    /// One that the user could name, if there is one.
    fn changed_path(&mut self) -> Vec<String> {
        let mut paths = self.listed_paths();
        paths.retain(|path| !path.starts_with(".git"));
        let Some(path) = self.random.choice(paths) else {
            return Vec::new();
        };
        let named = if self.random.bool() {
            path.split('/').next().unwrap()
        } else {
            &path
        };
        vec![named.into()]
    }

    fn apply(&mut self, paths: &[String]) {
        let before = lines_at(&self.project);
        let started = Instant::now();
        let finished = Finished::of(&mut self.changes("apply", paths));
        self.last_duration = started.elapsed();
        self.history.push(format!(
            "apply {paths:?}: {} {:?}",
            finished.status, finished.stderr
        ));
        self.check(finished.status <= 1, || "apply failed".into());
        self.check_that_host_still_has(&before);
        self.check_repository();
    }

    fn kill_an_apply(&mut self) {
        self.history.push("apply, killed".into());
        let mut child = start(self.changes("apply", &[]));
        std::thread::sleep(self.some_time());
        child.kill().unwrap();
        child.wait().unwrap();
        self.was_cut = true;
        self.check_repository();
        if self.is_repository {
            // Or the host's next commit would have our temporary folder.
            self.listed_paths();
        }
    }

    fn discard(&mut self) {
        let paths = if self.random.u8(..4) == 0 {
            Vec::new()
        } else {
            self.changed_path()
        };
        let upper = self.upper();
        let doomed = lines_at(&upper.join(paths.first().map_or("", String::as_str)));
        let spared = lines_at(&self.project);
        let finished = Finished::of(&mut self.changes("discard", &paths));
        self.history.push(format!(
            "discard {paths:?}: {} {:?}",
            finished.status, finished.stderr
        ));
        if finished.status != 0 {
            let causes = ["is no folder now", "holds what was in"];
            let is_explained = causes.iter().any(|cause| finished.stderr.contains(cause));
            return self.check(is_explained, || "discard failed".into());
        }
        self.lines
            .retain(|line| !doomed.contains(line) || spared.contains(line));
        if paths.is_empty() && self.is_repository {
            let on_host = self.git("git log --format=%s");
            self.commits
                .retain(|commit| on_host.lines().any(|line| line == commit));
        }
    }

    pub fn upper(&self) -> PathBuf {
        self.session.join("changes/0/upper")
    }

    /// Takes all of the blocks or the inodes of the disk that holds `folder`, but for a few.
    fn with_full_disk(&mut self, folder: PathBuf, step: fn(&mut Self)) {
        self.prepare_outside();
        let ballast = folder.with_file_name("ballast");
        fs::create_dir(&ballast).unwrap();
        let takes_inodes = self.random.bool();
        let left = self.random.usize(..4);
        self.history.push(format!(
            "fill {folder:?}: inodes {takes_inodes}, {left} left"
        ));
        if takes_inodes {
            take_inodes(&ballast, left);
        } else {
            take_blocks(&ballast, left);
        }
        step(self);
        self.history.push("free the disk".into());
        fs::remove_dir_all(ballast).unwrap();
    }
}

pub fn start(mut command: Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    command.stderr(Stdio::piped()).spawn().unwrap()
}

fn take_inodes(ballast: &Path, left: usize) {
    let file = |number: usize| ballast.join(number.to_string());
    let count = (0..)
        .take_while(|&number| fs::write(file(number), "").is_ok())
        .count();
    for number in 0..left.min(count) {
        fs::remove_file(file(number)).unwrap();
    }
}

fn take_blocks(ballast: &Path, left: usize) {
    let mut file = fs::File::create(ballast.join("blocks")).unwrap();
    while file.write_all(&[1; 1 << 16]).is_ok() {}
    let size = file.metadata().unwrap().len();
    file.set_len(size.saturating_sub(left as u64 * 4096))
        .unwrap();
}
