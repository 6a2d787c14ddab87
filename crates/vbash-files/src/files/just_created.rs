//! The names that one command has filled, so that a later operand does not silently take an earlier one's place.

use std::collections::HashSet;

use vbash_toolkit::framework::prelude::*;

#[derive(Default)]
pub(super) struct JustCreated {
    names: HashSet<Vec<u8>>,
    lease: Lease,
}

impl JustCreated {
    pub(super) fn add(&mut self, name: &[u8]) -> Result<()> {
        self.lease.grow(name.len() + 64)?;
        self.names.insert(name.to_vec());
        Ok(())
    }

    pub(super) fn contains(&self, name: &[u8]) -> bool {
        self.names.contains(name)
    }

    /// Fails if `source` would replace one of them.
    pub(super) fn protect(&self, name: &[u8], source: &[u8]) -> Result<()> {
        if !self.contains(name) {
            return Ok(());
        }
        Err(Error::new(format_args!(
            "will not overwrite just-created {} with {}",
            quote(name),
            quote(source)
        )))
    }
}
