//! Which files `rg` searches, and in what order.

use std::rc::Rc;

use vbash_kernel::Crew;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::walk::{self, Step, Walk};

use super::file_failed;
use super::matcher::Matcher;
use super::options::{Mode, Order, Settings};
use crate::search::screen::{Queue, Screened};
use crate::search::sieve::{Sieve, Then};

/// How `rg` came by a file.
pub(super) enum Found {
    /// The user named it.
    Named,
    InTree(Screened),
}

/// Receives each file, with its name.
pub(super) trait Take: FnMut(&[u8], Found) -> Result<Then> {}

impl<F: FnMut(&[u8], Found) -> Result<Then>> Take for F {}

pub(super) struct Files<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    sieve: &'a Sieve,
    paths: &'a [Vec<u8>],
    crew: Option<Rc<Crew>>,
    queue: Option<Queue>,
}

impl<'a> Files<'a> {
    pub(super) fn new(
        cx: &'a Context<'a>,
        settings: &'a Settings,
        sieve: &'a Sieve,
        paths: &'a [Vec<u8>],
    ) -> Self {
        Self {
            cx,
            settings,
            sieve,
            paths,
            // A preprocessor may change what the walk has yet to visit.
            crew: settings.preprocessor.is_none().then(walk::crew),
            queue: None,
        }
    }

    /// Gives `take` each file, in the order that was asked for.
    pub(super) fn each(mut self, matcher: &Matcher, take: impl Take) -> Result<()> {
        let settings = self.settings;
        if let Some(order) = settings.order
            && (order != Order::Path || settings.is_reversed)
        {
            return self.each_sorted(order, take);
        }
        let reads_files =
            !settings.lists_files && settings.preprocessor.is_none() && !settings.searches_archives;
        if reads_files && let Some(helpers) = matcher.helpers(settings)? {
            let drops_mismatches =
                matcher.takes_lines_as_they_are() && is_silent_without_a_match(settings);
            self.crew = Some(helpers.crew.clone());
            self.queue = Some(Queue::new(helpers, drops_mismatches, &self.cx.out));
        }
        self.walk_paths(take)
    }

    fn each_sorted(&mut self, order: Order, mut take: impl Take) -> Result<()> {
        let cx = self.cx;
        let mut files = Buffer::new();
        self.walk_paths(|name: &[u8], found| {
            let time = match order {
                Order::By(time) => cx.stat(name).optional()?.and_then(|file| time.of(&file)),
                _ => None,
            };
            files.hold(Lease::new(name.len())?);
            files.push((time, name.to_vec(), matches!(found, Found::Named)))?;
            Ok(Then::GoOn)
        })?;
        files.sort_by_key(|(time, ..)| *time);
        if self.settings.is_reversed {
            files.reverse();
        }
        for (_, name, is_named) in files.iter() {
            let found = match is_named {
                true => Found::Named,
                false => Found::InTree(Screened::Unread),
            };
            if take(name, found)? == Then::Stop {
                break;
            }
        }
        Ok(())
    }

    fn walk_paths(&mut self, mut take: impl Take) -> Result<()> {
        let (cx, sieve, paths) = (self.cx, self.sieve, self.paths);
        let unnamed = paths.is_empty().then_some(&b"."[..]);
        for root in paths.iter().map(Vec::as_slice).chain(unnamed) {
            let mut then = Then::GoOn;
            if root == b"-" {
                then = take(root, Found::Named)?;
            } else {
                sieve.walk(cx, root, self.crew.clone(), |walk, step| {
                    then = self.visit(walk, step, &mut take)?;
                    Ok(then)
                })?;
            }
            if then == Then::Stop || self.take_queued(true, &mut take)? == Then::Stop {
                break;
            }
        }
        Ok(())
    }

    fn visit(&mut self, walk: &Walk, step: Step, take: &mut impl Take) -> Result<Then> {
        let settings = self.settings;
        let name = if self.paths.is_empty() {
            walk.relative_path()
        } else {
            walk.path()
        };
        let is_too_large = |most| walk.metadata().is_ok_and(|file| file.size > most);
        let outcome = match (step, walk.kind()) {
            (Step::Visit, Kind::Directory) => return Ok(Then::GoOn),
            (Step::Visit, _) if walk.depth() == 0 => Ok(Found::Named),
            (Step::Visit, Kind::File) if !settings.max_size.is_some_and(is_too_large) => {
                if let Some(queue) = &mut self.queue
                    && queue.push(name, walk)?
                {
                    return self.take_queued(false, take);
                }
                Ok(Found::InTree(Screened::Unread))
            }
            (Step::Visit, Kind::Symlink) if settings.follows_links => Err(Errno::NotFound.into()),
            (Step::Unreadable(errno) | Step::Inaccessible(errno), _) => Err(errno.into()),
            (Step::Loop(depth), _) => {
                let ancestor = walk.ancestor(depth).as_bstr();
                let cause = Error::new(format_args!("it points to its ancestor {ancestor}"));
                Err(cause.context("File system loop found"))
            }
            _ => return Ok(Then::GoOn),
        };
        // What this step prints must follow the files before it.
        if self.take_queued(true, take)? == Then::Stop {
            return Ok(Then::Stop);
        }
        match outcome {
            Ok(found) => take(name, found),
            Err(error) => {
                file_failed(self.cx, settings, walk.path(), error)?;
                Ok(Then::GoOn)
            }
        }
    }

    /// Gives `take` the files whose turn has come, or all if the queue `drains`.
    fn take_queued(&mut self, drains: bool, take: &mut impl Take) -> Result<Then> {
        while let Some(queue) = &mut self.queue
            && let Some((name, screened)) = queue.pop(drains)?
        {
            if take(&name, Found::InTree(screened))? == Then::Stop {
                return Ok(Then::Stop);
            }
        }
        Ok(Then::GoOn)
    }
}

/// Whether a file whose own bytes hold no match adds nothing to the output.
fn is_silent_without_a_match(settings: &Settings) -> bool {
    !settings.selection.is_inverted
        && !settings.selection.passes_all
        && !matches!(settings.mode, Mode::FilesWithout | Mode::Json)
        && !settings.includes_zero
        && !settings.has_stats
        && settings.encoding.is_none()
}
