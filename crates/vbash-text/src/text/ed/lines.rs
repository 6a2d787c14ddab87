//! The editor's buffer: its lines, their marks, and what undoes the last change.

use std::ops::Range;

use vbash_toolkit::framework::prelude::*;

/// Names a line for as long as it is not changed, wherever it moves.
pub(super) type LineId = usize;

struct Stored {
    span: Range<usize>,
    /// Whether the running global command has yet to visit it.
    is_pending: bool,
}

/// `added` lines took the place of `removed`, after the line numbered `after`.
struct Splice {
    after: usize,
    added: usize,
    removed: Buffer<LineId>,
}

#[derive(Default)]
struct Undo {
    splices: Buffer<Splice>,
    current: usize,
    is_modified: bool,
}

/// Lines are numbered from 1. They are kept on two stacks, so that edits near each other move little.
#[derive(Default)]
pub(super) struct Lines {
    text: Buffer,
    stored: Buffer<Stored>,
    before_gap: Buffer<LineId>,
    /// The last line comes first.
    after_gap: Buffer<LineId>,
    undo: Undo,
    pub(super) current: usize,
    pub(super) is_modified: bool,
}

impl Lines {
    pub(super) fn last(&self) -> usize {
        self.before_gap.len() + self.after_gap.len()
    }

    pub(super) fn id(&self, number: usize) -> LineId {
        match self.before_gap.get(number - 1) {
            Some(&id) => id,
            None => self.after_gap[self.last() - number],
        }
    }

    pub(super) fn ids(&self, first: usize, last: usize) -> Result<Buffer<LineId>> {
        let mut ids = Buffer::new();
        for number in first..=last {
            tick()?;
            ids.push(self.id(number))?;
        }
        Ok(ids)
    }

    /// Without its newline.
    pub(super) fn text(&self, number: usize) -> &[u8] {
        &self.text[self.stored[self.id(number)].span.clone()]
    }

    /// The number of a line, which is looked for on both sides of `near`.
    pub(super) fn find(&self, id: LineId, near: usize) -> Result<Option<usize>> {
        let near = near.min(self.last());
        let holds = |number: usize| (1..=self.last()).contains(&number) && self.id(number) == id;
        for distance in 0..=self.last() {
            tick()?;
            let sides = [near + distance, near.saturating_sub(distance)];
            if let Some(number) = sides.into_iter().find(|&number| holds(number)) {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }

    /// Makes a line that is not in the buffer yet.
    pub(super) fn store(&mut self, text: &[u8]) -> Result<LineId> {
        let start = self.text.len();
        self.text.extend_from_slice(text)?;
        self.store_span(start..self.text.len())
    }

    fn store_span(&mut self, span: Range<usize>) -> Result<LineId> {
        self.stored.push(Stored {
            span,
            is_pending: false,
        })?;
        Ok(self.stored.len() - 1)
    }

    /// New lines with the same texts.
    pub(super) fn duplicate(&mut self, ids: &[LineId]) -> Result<Buffer<LineId>> {
        let mut copies = Buffer::new();
        for &id in ids {
            tick()?;
            copies.push(self.store_span(self.stored[id].span.clone())?)?;
        }
        Ok(copies)
    }

    /// Gives the former state.
    pub(super) fn set_pending(&mut self, id: LineId, is_pending: bool) -> bool {
        std::mem::replace(&mut self.stored[id].is_pending, is_pending)
    }

    /// Puts `new` in the place of the `count` lines that follow line `after`, and goes to the last of them.
    pub(super) fn splice(&mut self, after: usize, count: usize, new: &[LineId]) -> Result<()> {
        self.current = after + new.len();
        if count == 0 && new.is_empty() {
            return Ok(());
        }
        self.move_gap(after)?;
        let removed = self.ids(after + 1, after + count)?;
        for &id in removed.iter() {
            self.set_pending(id, false);
        }
        self.after_gap.truncate(self.after_gap.len() - count);
        self.before_gap.extend_from_slice(new)?;
        self.is_modified = true;
        self.undo.splices.push(Splice {
            after,
            added: new.len(),
            removed,
        })
    }

    fn move_gap(&mut self, after: usize) -> Result<()> {
        let distance = self.before_gap.len().abs_diff(after);
        tick_bytes(distance * size_of::<LineId>())?;
        let (from, to) = if self.before_gap.len() > after {
            (&mut self.before_gap, &mut self.after_gap)
        } else {
            (&mut self.after_gap, &mut self.before_gap)
        };
        let kept = from.len() - distance;
        from[kept..].reverse();
        to.extend_from_slice(&from[kept..])?;
        from.truncate(kept);
        Ok(())
    }

    /// What follows is undone as one change.
    pub(super) fn start_change(&mut self) {
        self.undo = Undo {
            splices: Buffer::new(),
            current: self.current,
            is_modified: self.is_modified,
        };
    }

    /// Undoing is itself a change, so a second one redoes.
    pub(super) fn undo(&mut self) -> Result<()> {
        if self.undo.splices.is_empty() {
            return Err(Error::new("Nothing to undo"));
        }
        let undo = std::mem::take(&mut self.undo);
        self.start_change();
        for splice in undo.splices.iter().rev() {
            self.splice(splice.after, splice.added, &splice.removed)?;
        }
        self.current = undo.current;
        self.is_modified = undo.is_modified;
        Ok(())
    }
}
