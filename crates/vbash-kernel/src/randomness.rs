//! The random numbers that commands see. They can be seeded, for repeatable runs.

use std::cell::RefCell;

use crate::{Errno, Result};

/// The host's secure generator by default, or else a seeded one.
#[derive(Clone, Default)]
pub(crate) struct Randomness {
    seeded: RefCell<Option<fastrand::Rng>>,
}

impl Randomness {
    pub(crate) fn seeded(seed: u64) -> Self {
        let generator = fastrand::Rng::with_seed(seed);
        Self {
            seeded: RefCell::new(Some(generator)),
        }
    }

    pub(crate) fn fill(&self, bytes: &mut [u8]) -> Result<()> {
        match &mut *self.seeded.borrow_mut() {
            Some(generator) => generator.fill(bytes),
            None => getrandom::fill(bytes).map_err(|_| Errno::Io)?,
        }
        Ok(())
    }
}
