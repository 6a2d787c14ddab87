//! The file that the expression is looking at.

use std::cell::{Cell, OnceCell};
use std::ops::Deref;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::walk::Walk;

use super::parser::Query;

/// It derefs to the walk, which tells the path, the kind and the depth.
pub(super) struct Visit<'a> {
    pub(super) cx: &'a Context<'a>,
    pub(super) query: &'a Query,
    pub(super) is_pruned: Cell<bool>,
    walk: &'a Walk<'a>,
    metadata: OnceCell<Option<Metadata>>,
}

impl<'a> Visit<'a> {
    pub(super) fn new(cx: &'a Context<'a>, query: &'a Query, walk: &'a Walk<'a>) -> Self {
        Self {
            cx,
            query,
            walk,
            is_pruned: Cell::new(false),
            metadata: OnceCell::new(),
        }
    }

    /// Applies the expression, and tells whether it pruned the file.
    pub(super) fn evaluate(&self) -> Result<bool> {
        if self.depth() >= self.query.min_depth {
            self.query.expression.holds(self)?;
        }
        Ok(self.is_pruned.get())
    }

    /// It is read once. `None` means that this failed, which has been reported.
    pub(super) fn metadata(&self) -> Result<Option<&Metadata>> {
        if let Some(known) = self.metadata.get() {
            return Ok(known.as_ref());
        }
        let found = self
            .walk
            .metadata()
            .map(Some)
            .or_else(|error| self.complain(error).map(|()| None))?;
        Ok(self.metadata.get_or_init(|| found).as_ref())
    }

    pub(super) fn remember(&mut self, metadata: Option<Metadata>) {
        self.metadata = metadata.into();
    }

    /// Where it points, if it is a symbolic link.
    pub(super) fn link_target(&self) -> Result<Option<Vec<u8>>> {
        if self.kind() == Kind::Symlink {
            self.cx.read_link(self.path()).optional()
        } else {
            Ok(None)
        }
    }

    pub(super) fn complain(&self, error: Error) -> Result<()> {
        if self.query.ignores_vanished && self.depth() > 0 && error == Errno::NotFound.into() {
            return Ok(());
        }
        self.cx.report(error.context(quote_value(self.path())))
    }
}

impl<'a> Deref for Visit<'a> {
    type Target = Walk<'a>;

    fn deref(&self) -> &Walk<'a> {
        self.walk
    }
}
