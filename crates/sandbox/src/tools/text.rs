//! The text of a reply: what was printed, and notes in square brackets.

use std::fmt::Display;

use sandbox_core::{Denial, Wording};

#[derive(Default)]
pub(super) struct Text(pub String);

impl Text {
    /// Adds `section`, from the start of a line.
    pub(super) fn push(&mut self, section: &str) {
        let is_within_line = !self.0.is_empty() && !self.0.ends_with('\n');
        if is_within_line && !section.is_empty() {
            self.0.push('\n');
        }
        self.0 += section;
    }

    pub(super) fn note(&mut self, note: impl Display) {
        self.push(&format!("[{note}]"));
    }

    pub(super) fn streams(&mut self, stdout: &str, stderr: &str) {
        self.push(stdout);
        if !stderr.is_empty() {
            self.note("stderr");
            self.push(stderr);
        }
    }

    pub(super) fn denials(&mut self, denials: &[Denial], wording: Wording) {
        for denial in denials {
            match denial.remedy() {
                Some(remedy) => {
                    let remedy = wording(&remedy);
                    self.note(format!("the policy {denial}; only the user can {remedy}"));
                }
                None => self.note(format!("the policy {denial}")),
            }
        }
    }
}

/// Such as `1, 2, 3`.
pub(super) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}

/// Such as `1 line` or `2 lines`.
pub(super) fn count(number: u64, noun: &str) -> String {
    if number == 1 {
        format!("1 {noun}")
    } else {
        format!("{number} {noun}s")
    }
}
