//! The workers of one search, and the copy of the pattern that each compiles for itself.

use std::rc::Rc;
use std::sync::Arc;

use vbash_kernel::{Crew, Scratch};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::Regex;

use super::lines::Selection;

/// The bytes that a thread reads at once.
pub(super) const READ_SIZE: usize = 256 << 10;
/// What a worker needs beside its pattern: a buffer, and room to list a folder.
const WORKER_MEMORY: usize = 4 * READ_SIZE;

pub(super) struct Helpers {
    pub(super) crew: Rc<Crew>,
    pub(super) recipe: Arc<Recipe>,
    _lease: Lease,
}

/// What a thread needs to find the lines that match.
pub(super) struct Recipe {
    patterns: Vec<Vec<u8>>,
    options: vbash_toolkit::regex::Options,
    pub(super) selection: Selection,
}

/// What a thread keeps from job to job.
pub(super) struct Searcher {
    /// `None` if it did not fit into the thread's memory.
    pub(super) regex: Option<Rc<Regex>>,
    /// Empty until it is first used.
    pub(super) buffer: Buffer,
}

impl Helpers {
    /// `regex` must have been compiled from `patterns`.
    pub(super) fn new<'a>(
        regex: &Rc<Regex>,
        patterns: impl Iterator<Item = &'a [u8]>,
        selection: Selection,
    ) -> Result<Self> {
        let mut lease = Lease::default();
        let copy = |pattern: &[u8]| {
            lease.grow(pattern.len() + 2 * size_of::<Vec<u8>>())?;
            Ok(pattern.to_vec())
        };
        let recipe = Arc::new(Recipe {
            patterns: patterns.map(copy).collect::<Result<_>>()?,
            options: regex.options(),
            selection,
        });
        let for_workers = recipe.clone();
        let compile = move |scratch: &mut Scratch| _ = for_workers.searcher(scratch);
        let crew = Crew::new(regex.memory_for_a_copy() + WORKER_MEMORY).preparing(compile);
        // The process runs jobs too, and has compiled the pattern already.
        crew.scratch().get_or_insert_with(|| Searcher {
            regex: Some(regex.clone()),
            buffer: Buffer::new(),
        });
        Ok(Self {
            crew: Rc::new(crew),
            recipe,
            _lease: lease,
        })
    }

    /// How many jobs keep every thread busy.
    pub(super) fn window(&self) -> usize {
        (2 * self.crew.worker_count() + 2).min(12)
    }
}

impl Recipe {
    pub(super) fn searcher<'a>(&self, scratch: &'a mut Scratch) -> &'a mut Searcher {
        scratch.get_or_insert_with(|| {
            let patterns = self.patterns.iter().map(Vec::as_slice);
            Searcher {
                regex: Regex::any_of(patterns, self.options).ok().map(Rc::new),
                buffer: Buffer::new(),
            }
        })
    }
}
