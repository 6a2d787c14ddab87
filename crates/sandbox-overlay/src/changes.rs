//! Reviewing, applying and discarding what commands did to overlays.

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sandbox_core::{Error, Policy, Result, Sandbox};
use sandbox_guard::{Anchors, Area, Guards, read_small};

use crate::apply::remove_left_over;
use crate::locks::{Activity, Books};
use crate::moved::nothing_to_attach;
use crate::review::{Review, Selection, review, review_again};
use crate::side::Effort;
use crate::store::Store;
use crate::{Change, Ignored, Layer, Summary, apply, change, discard, patch};

/// What commands changed in a sandbox's [overlays](sandbox_core::Access::Overlay).
///
/// It may be used while the sandbox is open, from any thread or process. What only looks never waits. What changes
/// something waits until no call runs, so a custom command must not do that during its own call.
///
/// Changes that git ignores are left out, unless they are named or [`with_ignored`](Self::with_ignored) is set.
///
/// Each method takes the paths to act on, as [`Change::path`] gives them or absolute. A folder stands for all that
/// it holds. With no path, those that only look take everything, and those that change something do nothing.
pub struct Changes {
    /// `None` if no overlay has been kept there.
    store: Option<Store>,
    has_ignored: bool,
    tell_of_wait: Box<dyn Fn() + Send + Sync>,
}

/// How [`Changes::diff`] prints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DiffStyle {
    /// A patch that `git apply` accepts, binary files included.
    #[default]
    Patch,
    /// The same for reading: binary files are only named.
    Text,
    /// That for a terminal: coloured, with control characters made visible.
    Colored,
    /// One line for each file, as `git diff --stat` gives.
    Stat,
}

/// What [`Changes::apply`] did.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Applied {
    /// The changes that the host now has.
    pub written: Vec<Change>,
    /// The changes that it was not given. They stay in the overlay.
    pub refused: Vec<Refusal>,
    /// What was left out because git ignores it.
    pub ignored: Ignored,
}

/// A change that was not applied.
#[derive(Debug)]
#[non_exhaustive]
pub struct Refusal {
    /// The change.
    pub change: Change,
    /// Why, for a person.
    pub reason: String,
    /// Whether it stays only because it goes together with another that does.
    pub follows_another: bool,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {}",
            patch::quote("", self.change.path()),
            self.reason
        )
    }
}

impl Changes {
    /// The changes of a sandbox whose policy has an overlay.
    pub fn of(sandbox: &dyn Sandbox) -> Result<Self> {
        Self::open(
            sandbox
                .changes_dir()
                .ok_or_else(|| Error::InvalidRequest("this sandbox has no overlay".into()))?,
        )
    }

    /// The changes in the folder that a backend's builder was given with `keep_changes_in`.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Ok(Self {
            store: Store::existing(folder.as_ref())?,
            has_ignored: false,
            tell_of_wait: Box::new(|| {}),
        })
    }

    /// Takes the changes that git ignores like any others.
    #[must_use]
    pub fn with_ignored(mut self, has_ignored: bool) -> Self {
        self.has_ignored = has_ignored;
        self
    }

    /// Calls `tell` whenever a method has waited more than a moment for a call to end.
    #[must_use]
    pub fn on_wait(mut self, tell: impl Fn() + Send + Sync + 'static) -> Self {
        self.tell_of_wait = Box::new(tell);
        self
    }

    /// The host folders that were overlaid.
    pub fn folders(&self) -> Result<Vec<PathBuf>> {
        let layers = self.layers()?;
        Ok(layers.iter().map(|layer| layer.host().into()).collect())
    }

    /// Makes the changes to a folder that is gone those of `folder`, which it was moved to.
    pub fn attach(&self, folder: &Path) -> Result<()> {
        let _books = self.lock()?;
        match &self.store {
            Some(store) => store.attach(folder),
            None => Err(nothing_to_attach()),
        }
    }

    /// Whether an overlaid folder is gone, and is now at `folder`. A sandbox that overlays it there
    /// attaches the changes by itself.
    pub fn has_moved_to(&self, folder: &Path) -> bool {
        let has_moved =
            |layer: &Layer| layer.has_moved_to(folder) && layer.is_used().unwrap_or(true);
        self.layers()
            .is_ok_and(|layers| layers.iter().any(has_moved))
    }

    /// Whether there is surely no change. Unlike [`list`](Self::list), it is always quick.
    pub fn is_surely_empty(&self) -> bool {
        let is_empty = |layer: &Layer| {
            let Ok(sides) = layer.sides() else {
                return matches!(layer.is_used(), Ok(false));
            };
            let baseline = layer.whole_baseline(&sides, Effort::brief());
            baseline.is_ok_and(|baseline| matches!(change::has_any(&sides, &baseline), Ok(false)))
        };
        let Ok(_books) = self.lock() else {
            return false;
        };
        self.layers()
            .is_ok_and(|layers| layers.iter().all(is_empty))
    }

    /// The changes, sorted by path.
    pub fn list(&self, paths: &[&Path]) -> Result<Vec<Change>> {
        let reviews = self.review(paths)?;
        Ok(reviews.iter().flat_map(Review::chosen).cloned().collect())
    }

    /// The same at a glance: with commits in place of the files in `.git`, and a count of what git ignores.
    pub fn summary(&self, paths: &[&Path]) -> Result<Summary> {
        Ok(Summary::of(&self.review(paths)?))
    }

    /// Prints the changes against the host's files. A patch cannot hold folders, permissions other than the execute
    /// bit, or what lies in `.git`: [`list`](Self::list) and [`DiffStyle::Stat`] have those too.
    pub fn diff(&self, paths: &[&Path], style: DiffStyle, out: &mut dyn Write) -> Result<()> {
        patch::write(&self.review(paths)?, style, out)
            .map_err(|error| Error::io("cannot show the changes", error))
    }

    /// The same as [`diff`](Self::diff), for someone who must not see the host's secrets: a change at a path that
    /// `policy` masks is left out, since its diff would show the host's content.
    pub fn diff_within(
        &self,
        policy: &Policy,
        paths: &[&Path],
        style: DiffStyle,
        out: &mut dyn Write,
    ) -> Result<()> {
        let guards = Guards::new(policy, None)?;
        let mut reviews = self.review(paths)?;
        for review in &mut reviews {
            let area = guards.area(review.layer.host());
            let mut anchors = Anchors::default();
            for (change, is_chosen) in review.changes.iter().zip(&mut review.is_chosen) {
                *is_chosen = *is_chosen && !is_masked(&area, &mut anchors, change);
            }
        }
        patch::write(&reviews, style, out)
            .map_err(|error| Error::io("cannot show the changes", error))
    }

    /// Writes the changes at `paths` to the host, each file all at once. It can be run again after it was killed.
    ///
    /// It takes whole changes: both names of a rename, or all of a repository's history, even if `paths` has only a
    /// part. It refuses a path that the host has changed too, and anything that is not a file, a folder or a link. What the
    /// host would run, such as a git hook or a CI workflow, is held back unless `paths` has that very file or its
    /// protected folder. It follows no link, and sets no set-id bit.
    pub fn apply(&self, paths: &[&Path]) -> Result<Applied> {
        if paths.is_empty() {
            Ok(Applied::default())
        } else {
            self.write(paths)
        }
    }

    /// Does [`apply`](Self::apply) for every change.
    pub fn apply_all(&self) -> Result<Applied> {
        self.write(&[])
    }

    fn write(&self, paths: &[&Path]) -> Result<Applied> {
        let books = self.lock_between_calls()?;
        let is_idle = is_idle(books.as_ref());
        let selection = self.selection(paths);
        let mut reviews = review(self.layers()?, is_idle, selection)?;
        let mut applied = Applied {
            ignored: Ignored::of(&reviews),
            ..Applied::default()
        };
        while apply::apply(reviews, &mut applied)? {
            // What is still refused will be told again.
            applied.refused.clear();
            reviews = review_again(self.layers()?, is_idle, selection)?;
        }
        Ok(applied)
    }

    /// Drops every change, also those that git ignores. It is refused while jobs run.
    pub fn discard_all(&self) -> Result<()> {
        let _books = self.lock_idle()?;
        for layer in self.layers()? {
            // It must work however broken the host's side is.
            if let Ok(sides) = layer.sides() {
                remove_left_over(&layer, &sides).ok();
            }
            layer.clear()?;
        }
        Ok(())
    }

    /// Drops the changes at `paths`, so that commands see the host's files there again. To drop the
    /// new name of a rename brings the old one back. A repository's history is only dropped whole.
    /// What git ignores goes too. It is refused while jobs run.
    pub fn discard(&self, paths: &[&Path]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let _books = self.lock_idle()?;
        let selection = Selection {
            paths,
            has_ignored: true,
        };
        discard::discard(review(self.layers()?, true, selection)?)
    }

    fn layers(&self) -> Result<Vec<Layer>> {
        self.store.as_ref().map_or(Ok(Vec::new()), Store::layers)
    }

    fn lock(&self) -> Result<Option<Books>> {
        self.store.as_ref().map(Store::lock_books).transpose()
    }

    fn lock_between_calls(&self) -> Result<Option<Books>> {
        let lock = |store: &Store| store.lock_books_between_calls(&self.tell_of_wait);
        self.store.as_ref().map(lock).transpose()
    }

    fn lock_idle(&self) -> Result<Option<Books>> {
        // Jobs that were just killed take a moment to go.
        for _ in 0..100 {
            let books = self.lock_between_calls()?;
            if is_idle(books.as_ref()) {
                return Ok(books);
            }
            drop(books);
            std::thread::sleep(Duration::from_millis(10));
        }
        let message = "nothing was discarded, since jobs are running in this overlay and may hold its files open; stop them, or close their sandbox, and try again";
        Err(Error::InvalidRequest(message.into()))
    }

    fn selection<'a>(&self, paths: &'a [&'a Path]) -> Selection<'a> {
        Selection {
            paths,
            has_ignored: self.has_ignored,
        }
    }

    /// The lock is not kept, so a diff in a pager holds up no call.
    fn review(&self, paths: &[&Path]) -> Result<Vec<Review>> {
        let books = self.lock()?;
        review(
            self.layers()?,
            is_idle(books.as_ref()),
            self.selection(paths),
        )
    }
}

fn is_idle(books: Option<&Books>) -> bool {
    books.is_none_or(|books| books.activity == Activity::Idle)
}

fn is_masked(area: &Area, anchors: &mut Anchors, change: &Change) -> bool {
    if change.old.is_none() {
        return false;
    }
    let path = area.root().join(&change.path);
    if anchors
        .add_folder(area, path.parent().unwrap_or(&path))
        .is_err()
    {
        return true;
    }
    let secrecy = area.secrecy_of(&path, anchors);
    secrecy.is_some_and(|secrecy| secrecy.mask(&path, anchors, || read_small(&path)).is_some())
}
