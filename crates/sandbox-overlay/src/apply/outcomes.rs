//! What becomes of each change. A refusal spreads to all that needs it.

use std::path::Path;

use crate::patch::quote;
use crate::review::Review;
use crate::ties::Ties;
use crate::{Applied, Refusal};

enum Outcome {
    NotChosen,
    Pending,
    Written,
    /// A guard wants it to be named.
    HeldBack(String),
    Refused(String),
    /// It needs the change at this position, which is held back or refused.
    Follows(usize),
}

pub(super) struct Outcomes<'a> {
    review: &'a Review,
    ties: &'a Ties,
    outcomes: Vec<Outcome>,
}

impl<'a> Outcomes<'a> {
    pub fn new(review: &'a Review, ties: &'a Ties) -> Self {
        let outcome = |&is_chosen| match is_chosen {
            true => Outcome::Pending,
            false => Outcome::NotChosen,
        };
        Self {
            review,
            ties,
            outcomes: review.is_chosen.iter().map(outcome).collect(),
        }
    }

    pub fn is_pending(&self, index: usize) -> bool {
        matches!(self.outcomes[index], Outcome::Pending)
    }

    pub fn pending(&self) -> Vec<usize> {
        let all = 0..self.outcomes.len();
        all.filter(|&index| self.is_pending(index)).collect()
    }

    pub fn set_written(&mut self, index: usize) {
        self.outcomes[index] = Outcome::Written;
    }

    pub fn hold_back(&mut self, index: usize, reason: String) {
        self.stop(index, Outcome::HeldBack(reason), index);
    }

    pub fn refuse(&mut self, index: usize, reason: impl ToString) {
        self.stop(index, Outcome::Refused(reason.to_string()), index);
    }

    /// Refuses a change because the one at `cause` is not applied.
    pub fn refuse_with(&mut self, index: usize, cause: usize) {
        if self.is_pending(index) {
            let cause = self.first_cause(cause);
            self.stop(index, Outcome::Follows(cause), cause);
        }
    }

    fn stop(&mut self, index: usize, outcome: Outcome, cause: usize) {
        // A reason of its own says more than that it follows another.
        if !matches!(self.outcomes[index], Outcome::Pending | Outcome::Follows(_)) {
            return;
        }
        self.outcomes[index] = outcome;
        let mut stopped = vec![index];
        while let Some(index) = stopped.pop() {
            for &dependent in self.ties.dependents(index) {
                if self.is_pending(dependent) {
                    self.outcomes[dependent] = Outcome::Follows(cause);
                    stopped.push(dependent);
                }
            }
        }
    }

    fn first_cause(&self, index: usize) -> usize {
        match self.outcomes[index] {
            Outcome::Follows(cause) => cause,
            _ => index,
        }
    }

    /// Those that stay for another reason than a guard.
    pub fn failed(&self) -> Vec<usize> {
        let has_failed =
            |&index: &usize| matches!(self.outcomes[self.first_cause(index)], Outcome::Refused(_));
        (0..self.outcomes.len()).filter(has_failed).collect()
    }

    /// Adds them to `applied`, and gives the positions of those that were written.
    pub fn report(self, applied: &mut Applied) -> Vec<usize> {
        let changes = &self.review.changes;
        let mut written = Vec::new();
        for (index, outcome) in self.outcomes.into_iter().enumerate() {
            let change = changes[index].clone();
            let follows_another = matches!(outcome, Outcome::Follows(_));
            let reason = match outcome {
                Outcome::NotChosen => continue,
                Outcome::Pending => unreachable!("every pending change takes its step"),
                Outcome::Written => {
                    written.push(index);
                    applied.written.push(change);
                    continue;
                }
                Outcome::HeldBack(reason) | Outcome::Refused(reason) => reason,
                Outcome::Follows(cause) => goes_with(changes[cause].path()),
            };
            applied.refused.push(Refusal {
                change,
                reason,
                follows_another,
            });
        }
        written
    }
}

pub(super) fn goes_with(path: &Path) -> String {
    format!("it goes together with {}", quote("", path))
}
