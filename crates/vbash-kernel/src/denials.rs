//! What the policy blocked during one call.

use std::cell::RefCell;

use sandbox_core::Denial;

/// A call's denials, each once. It is one of the [shared](crate::Process::shared)
/// values.
#[derive(Default)]
pub struct Denials(RefCell<Vec<Denial>>);

impl Denials {
    /// Adds one, unless there are too many: a script can cause any number, and
    /// the list is not charged. What was set aside must always be told.
    pub fn note(&self, denial: Denial) {
        let mut denials = self.0.borrow_mut();
        let has_room =
            denials.len() < Denial::MOST_KEPT || matches!(denial, Denial::SetAside { .. });
        if has_room && !denials.contains(&denial) {
            denials.push(denial);
        }
    }

    /// Takes them all out.
    pub fn take(&self) -> Vec<Denial> {
        self.0.take()
    }
}
