//! What the policy blocked during one call.

use std::cell::{OnceCell, RefCell};

use sandbox_core::Denial;

/// A call's denials, each once. It is one of the [shared](crate::Process::shared)
/// values.
#[derive(Default)]
pub struct Denials {
    noted: RefCell<Vec<Denial>>,
    source: OnceCell<Box<dyn Fn() -> Vec<Denial>>>,
}

impl Denials {
    /// Adds one, unless there are too many: a script can cause any number, and
    /// the list is not charged.
    pub fn note(&self, denial: Denial) {
        let mut denials = self.noted.borrow_mut();
        if denial.belongs_after(&denials) {
            denials.push(denial);
        }
    }

    /// Also collects those that are kept elsewhere, which `take` takes out.
    pub fn collect_from(&self, take: impl Fn() -> Vec<Denial> + 'static) {
        self.source.get_or_init(|| Box::new(take));
    }

    /// Takes them all out.
    pub(crate) fn take(&self) -> Vec<Denial> {
        let mut denials = self.source.get().map_or_else(Vec::new, |take| take());
        let mut noted = self.noted.take();
        noted.retain(|denial| !denials.contains(denial));
        denials.append(&mut noted);
        denials
    }
}
