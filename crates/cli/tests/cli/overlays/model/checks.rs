//! What must hold.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use sandbox::{Change, Session};

use super::world::{World, files_at, lines_at};
use crate::Finished;

impl World {
    fn listed(&self) -> Vec<Change> {
        let session = Session::open_existing(&self.session).unwrap();
        let listed = session.changes().unwrap().list(&[]);
        self.check(listed.is_ok(), || format!("{listed:?}"));
        listed.unwrap()
    }

    pub fn listed_paths(&self) -> Vec<String> {
        let path = |change: &Change| change.path().to_str().unwrap().into();
        self.listed().iter().map(path).collect()
    }

    /// It reads the upper folder itself, since a review would also tidy it.
    pub fn check_that_lines_last(&self) {
        let places = [&self.project, &self.outside, &self.upper()];
        let found: BTreeSet<String> = places
            .into_iter()
            .flat_map(|place| lines_at(place))
            .collect();
        let lost: Vec<_> = self.lines.difference(&found).collect();
        self.check(lost.is_empty(), || format!("lost: {lost:?}"));
    }

    /// An apply takes a rename whole, so it never leaves a line in the overlay alone.
    pub fn check_that_host_still_has(&self, before: &BTreeSet<String>) {
        let now = lines_at(&self.project);
        let is_taken = |line: &&String| self.lines.contains(*line) && !now.contains(*line);
        let taken: Vec<_> = before.iter().filter(is_taken).collect();
        self.check(taken.is_empty(), || {
            format!("taken from the host: {taken:?}")
        });
    }

    pub fn check_that_view_and_review_agree(&mut self) {
        let backend = self.backend();
        let script = r"find . -name .git -prune -o -type f -printf '\0%P\0' -exec cat {} ';'";
        let finished = Finished::of(&mut self.call(backend, script));
        self.history
            .push(format!("view on {backend}: {finished:?}"));
        self.check(finished.status == 0 && finished.stderr.is_empty(), || {
            "the view is broken".into()
        });
        let fields: Vec<&str> = finished.stdout.split('\0').skip(1).collect();
        let file = |pair: &[&str]| (pair[0].into(), pair[1].into());
        let view: BTreeMap<PathBuf, String> = fields.chunks(2).map(file).collect();

        let mut expected = files_at(&self.project);
        let upper = files_at(&self.upper());
        for change in self.listed() {
            expected.remove(change.path());
            if let Some(content) = upper.get(change.path()) {
                expected.insert(change.path().into(), content.clone());
            }
        }
        self.check(view == expected, || format!("the review has {expected:?}"));
    }

    pub fn check_repository(&self) {
        if !self.is_repository {
            return;
        }
        let staged =
            self.git("git fsck --no-dangling --no-progress; git diff --cached --name-only");
        // Both sides commit all that they stage, so this would be a commit in halves.
        self.check(self.was_cut || staged.is_empty(), || {
            format!("the next commit would change {staged}")
        });
    }

    pub fn check_that_commits_last(&mut self) {
        if !self.is_repository {
            return;
        }
        let backend = self.backend();
        let in_overlay = Finished::of(&mut self.call(backend, "git log --format=%s"));
        self.check(in_overlay.status == 0, || format!("{in_overlay:?}"));
        let found = self.git("git log --format=%s") + &in_overlay.stdout;
        let is_lost = |commit: &&String| !found.lines().any(|line| line == *commit);
        let lost: Vec<_> = self.commits.iter().filter(is_lost).collect();
        self.check(lost.is_empty(), || format!("lost: {lost:?}"));
    }

    pub fn check_that_nothing_is_left_over(&self) {
        let left = self.git("find . -name '.sandbox-apply*' -o -name '*.lock'");
        self.check(left.is_empty(), || format!("left on the host: {left}"));
    }
}
