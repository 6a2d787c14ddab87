//! An untyped variable or element that has been passed to a function.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use vbash_kernel::{Lease, Result};

use super::{Array, Table};

/// The caller and the function share it, so that the first use by either makes it a scalar or an array for both.
pub(in crate::awk) struct Undecided {
    array: OnceCell<Array>,
    is_scalar: Cell<bool>,
    /// How many arrays it is inside.
    depth: usize,
    _lease: Lease,
}

impl Undecided {
    pub(in crate::awk) fn new(depth: usize) -> Result<Rc<Self>> {
        Ok(Rc::new(Self {
            array: OnceCell::new(),
            is_scalar: Cell::new(false),
            depth,
            _lease: Lease::new(2 * size_of::<Self>())?,
        }))
    }

    pub(super) fn array(&self) -> Option<&Array> {
        self.array.get()
    }

    pub(super) fn is_scalar(&self) -> bool {
        self.is_scalar.get()
    }

    /// Tells whether it could become one.
    pub(super) fn make_scalar(&self) -> bool {
        self.is_scalar.set(self.array().is_none());
        self.is_scalar()
    }

    /// `None` if it is a scalar already.
    pub(super) fn make_array(&self) -> Result<Option<Array>> {
        if self.array().is_none() && !self.is_scalar() {
            let array = Table::create(self.depth)?;
            self.array.get_or_init(|| array);
        }
        Ok(self.array().cloned())
    }
}
