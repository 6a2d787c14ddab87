//! The walk of `rg` and `fd`, which leaves out what is hidden or ignored.

use std::rc::Rc;

use ignore::overrides::{Override, OverrideBuilder};
use ignore::types::Types;
use vbash_kernel::{Crew, Detail};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::walk::{Follow, Step, Walk};

use super::ignores::{Ignores, Sources, compile_globs};

/// Globs from the command line, which outrank every other rule. A `!` before one leaves out what it matches.
pub(super) struct Globs {
    matcher: Override,
    _lease: Lease,
}

impl Globs {
    /// Each glob comes with whether it ignores case.
    pub(super) fn new(base: &[u8], globs: Vec<(String, bool)>) -> Result<Self> {
        let (globs, cases): (_, Vec<bool>) = globs.into_iter().unzip();
        let mut builder = OverrideBuilder::new(base.to_path_lossy());
        let (matcher, _lease) = compile_globs(globs, move |globs| {
            for (glob, ignores_case) in globs.iter().zip(cases) {
                builder.case_insensitive(ignores_case)?.add(glob)?;
            }
            builder.build()
        })?;
        Ok(Self { matcher, _lease })
    }

    /// Whether the path is left out, if the globs say anything about it.
    pub(super) fn verdict(&self, path: &[u8], is_dir: bool) -> Option<bool> {
        if self.matcher.is_empty() {
            return None;
        }
        let found = self.matcher.matched(path.to_path_lossy(), is_dir);
        (!found.is_none()).then_some(found.is_ignore())
    }
}

pub(super) struct Sieve {
    pub(super) sources: Sources,
    pub(super) globs: Globs,
    pub(super) types: Option<(Types, Lease)>,
    pub(super) shows_hidden: bool,
    pub(super) follows_links: bool,
    pub(super) stays_on_device: bool,
    pub(super) max_depth: Option<usize>,
}

/// What to do after a file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Then {
    GoOn,
    Prune,
    Stop,
}

impl Sieve {
    /// Gives `visit` each step that is left, but never a [`Step::Leave`]. The starting point is always visited.
    ///
    /// A caller that changes no file passes a `crew`, which lists folders ahead of the walk.
    pub(super) fn walk(
        &self,
        cx: &Context,
        root: &[u8],
        crew: Option<Rc<Crew>>,
        mut visit: impl FnMut(&Walk, Step) -> Result<Then>,
    ) -> Result<()> {
        let mut walk = Walk::new(
            cx,
            root,
            if self.follows_links {
                Follow::Always
            } else {
                Follow::Root
            },
        );
        if let Some(crew) = crew {
            walk = walk.ahead_with(crew, Detail::Name);
        }
        let mut ignores = Ignores::new(cx, &self.sources, root)?;
        // The folder that the walk is entering. Its list will tell which ignore files it has.
        let mut entered: Option<(Vec<u8>, usize)> = None;
        let device_of = |path: &[u8]| {
            cx.stat(path)
                .optional()
                .map(|file| file.map(|file| file.device))
        };
        while let Some(step) = walk.step()? {
            if let Some((folder, depth)) = entered.take()
                && walk.depth() > depth
            {
                ignores.enter(&folder, depth, Some(walk.siblings()))?;
            }
            let then = match step {
                Step::Leave => continue,
                Step::Visit if walk.depth() > 0 && self.leaves_out(&walk, &ignores) => Then::Prune,
                _ => visit(&walk, step)?,
            };
            if then == Then::Stop {
                break;
            }
            let enters = then == Then::GoOn
                && (step, walk.kind()) == (Step::Visit, Kind::Directory)
                && self.max_depth.is_none_or(|most| walk.depth() < most)
                && (!self.stays_on_device || device_of(walk.path())? == device_of(root)?);
            if enters {
                entered = Some((walk.relative_path().to_vec(), walk.depth()));
            } else {
                walk.prune()
            }
        }
        Ok(())
    }

    fn leaves_out(&self, walk: &Walk, ignores: &Ignores) -> bool {
        let (path, is_dir) = (walk.path(), walk.kind() == Kind::Directory);
        if let Some(verdict) = self.globs.verdict(path, is_dir) {
            return verdict;
        }
        let by_files = ignores.verdict(path, walk.relative_path(), walk.depth(), is_dir);
        let by_type = self
            .types
            .as_ref()
            .map(|(types, _)| types.matched(walk.name().to_path_lossy(), is_dir));
        let by_type = by_type
            .filter(|found| !found.is_none())
            .map(|found| found.is_ignore());
        let is_hidden = !self.shows_hidden && walk.name().starts_with(b".");
        by_files == Some(true) || by_type.or(by_files).unwrap_or(is_hidden)
    }
}
