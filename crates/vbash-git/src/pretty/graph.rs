//! The lines of history that `--graph` draws, a row at a time.
//!
//! A lane leads down to a commit that is still to come. Lane `n` runs at position `2 * n`.

use super::color::{self, Palette, RESET};
use crate::prelude::*;

const USUAL_COLORS: &str = "red,green,yellow,blue,magenta,cyan,bold red,bold green,bold yellow,bold blue,bold magenta,bold cyan";

/// A character of a row, with the commit that its line leads to, which gives it its colour.
type Cell = (u8, Option<Id>);
const BLANK: Cell = (b' ', None);

#[derive(Clone, Copy, Default, PartialEq)]
enum Row {
    /// Every lane goes straight down.
    #[default]
    Straight,
    /// Lanes move right, to make room for a merge of many parents.
    Widening,
    Commit,
    /// A merge's lanes part.
    Parting,
    /// Lanes move left, to where they belong.
    Closing,
}

#[derive(Default)]
pub struct Graph {
    /// The lanes above and below the commit. `above` ends in the commit itself if no lane led to it.
    above: Vec<Id>,
    below: Vec<Id>,
    /// How many lanes came down from the commit before.
    incoming: usize,
    /// The commit's lane.
    lane: usize,
    previous_lane: usize,
    parents: Vec<Id>,
    mark: u8,
    /// For each position, the lane below that the line there must reach.
    targets: Vec<Option<usize>>,
    /// The same, as the last closing row drew them.
    drawn: Vec<Option<usize>>,
    width: usize,
    /// A merge's first parent is in a lane to its left.
    leans_left: bool,
    /// How many lanes a merge pushes its right neighbours aside.
    growth: isize,
    previous_growth: isize,
    widened: usize,
    next: Row,
    previous: Row,
    /// The escape sequences that lanes take in turn. There are none when colours are off.
    colors: Vec<String>,
    lane_colors: HashMap<Id, usize>,
    colors_taken: usize,
}

impl Graph {
    pub fn new(repo: &Repo, palette: Palette) -> Result<Self> {
        let mut graph = Self::default();
        if palette.is_on {
            let names = repo
                .config
                .get("log.graphcolors")
                .unwrap_or(USUAL_COLORS.as_bytes());
            graph.colors = names
                .split_str(",")
                .map(color::parse)
                .collect::<Result<_>>()?;
        }
        Ok(graph)
    }

    pub fn leads_to(&self, id: Id) -> bool {
        self.below.contains(&id)
    }

    /// The columns that each row takes.
    pub fn width(&self) -> usize {
        self.width
    }

    /// A merge's parents and a new line of history take the next colour. Any other lane gets the last one taken.
    fn choose_colors(&mut self) -> Result<()> {
        tick_bytes(20 * self.above.len() * self.above.len())?;
        self.lane_colors.retain(|id, _| self.above.contains(id));
        for &parent in &self.parents {
            if self.parents.len() > 1 || self.lane == self.incoming {
                self.colors_taken += 1;
            }
            let color = (self.colors_taken + self.colors.len() - 1) % self.colors.len();
            self.lane_colors.entry(parent).or_insert(color);
        }
        Ok(())
    }

    /// Moves on to a commit. Only those `parents` are given that will be shown.
    pub fn add(&mut self, id: Id, parents: Vec<Id>, mark: u8) -> Result<()> {
        self.above = std::mem::take(&mut self.below);
        (self.incoming, self.previous_lane, self.previous_growth) =
            (self.above.len(), self.lane, self.growth);
        self.lane = self
            .above
            .iter()
            .position(|&lane| lane == id)
            .unwrap_or(self.incoming);
        self.above
            .extend((self.lane == self.incoming).then_some(id));
        self.targets = vec![None; 2 * (self.above.len() + parents.len())];
        (
            self.parents,
            self.mark,
            self.width,
            self.growth,
            self.widened,
        ) = (parents, mark, 0, 0, 0);
        if !self.colors.is_empty() {
            self.choose_colors()?;
        }
        for lane in 0..self.above.len() {
            tick_bytes(20 * self.below.len())?;
            if lane != self.lane {
                self.lead_to(self.above[lane], false);
            } else if self.parents.is_empty() {
                self.width += 2;
            } else {
                (0..self.parents.len()).for_each(|at| {
                    self.lead_to(self.parents[at], at == 0 && self.parents.len() > 1)
                });
            }
        }
        self.targets.truncate(
            self.targets
                .iter()
                .rposition(Option::is_some)
                .map_or(1, |last| last + 1),
        );
        self.next = if self.needs_room() {
            Row::Widening
        } else {
            Row::Commit
        };
        Ok(())
    }

    fn lead_to(&mut self, id: Id, starts_merge: bool) {
        let target = self
            .below
            .iter()
            .position(|&lane| lane == id)
            .unwrap_or(self.below.len());
        self.below
            .extend((target == self.below.len()).then_some(id));
        if starts_merge {
            self.leans_left = target < self.lane;
            self.growth = self.parents.len() as isize - 1 - isize::from(self.leans_left);
        }
        if starts_merge && self.leans_left {
            self.targets[self.width - (2 * (self.lane - target)).saturating_sub(3).max(1)] =
                Some(target);
        } else if !starts_merge && self.growth > 0 && self.targets[self.width - 2] == Some(target) {
            // The merge's last line joins its neighbour at once.
            self.growth = -1;
        } else {
            self.targets[self.width] = Some(target);
            self.width += 2;
        }
    }

    /// How many parents hang from a row of dashes.
    fn dashes(&self) -> usize {
        self.parents
            .len()
            .saturating_sub(2 + usize::from(self.leans_left))
    }

    fn needs_room(&self) -> bool {
        self.lane + 1 < self.incoming && self.widened < 2 * self.dashes()
    }

    fn closing_or_done(&self) -> Row {
        let is_settled = self
            .targets
            .iter()
            .enumerate()
            .all(|(at, target)| target.is_none_or(|target| target == at / 2));
        if is_settled {
            Row::Straight
        } else {
            Row::Closing
        }
    }

    /// Whether rows remain before the one that holds the commit.
    pub fn is_above_commit(&self) -> bool {
        self.next == Row::Widening
    }

    pub fn is_finished(&self) -> bool {
        self.next == Row::Straight
    }

    pub fn next_row(&mut self) -> Vec<u8> {
        let drawing = self.next;
        let row = match drawing {
            Row::Straight => {
                let cells = self.below.iter().flat_map(|&id| [(b'|', Some(id)), BLANK]);
                return self.pad(cells.collect());
            }
            Row::Widening => self.widening_row(),
            Row::Commit => self.commit_row(),
            Row::Parting => self.parting_row(),
            Row::Closing => self.closing_row(),
        };
        self.previous = drawing;
        self.next = match drawing {
            Row::Widening if self.needs_room() => Row::Widening,
            Row::Widening => Row::Commit,
            Row::Commit if self.parents.len() > 1 => Row::Parting,
            _ => self.closing_or_done(),
        };
        self.pad(row)
    }

    /// A row for a blank line, which brings the commit no nearer.
    pub fn spacer_row(&mut self) -> Vec<u8> {
        if self.next != Row::Commit {
            return self.next_row();
        }
        self.previous = Row::Straight;
        let gap = |lane| {
            1 + if lane == self.lane {
                2 * self.parents.len().saturating_sub(2)
            } else {
                0
            }
        };
        self.pad(
            (0..self.incoming)
                .flat_map(|lane| self.cells(lane, b'|', gap(lane)))
                .collect(),
        )
    }

    fn pad(&self, mut cells: Vec<Cell>) -> Vec<u8> {
        cells.resize(cells.len().max(self.width), BLANK);
        let mut row = Vec::new();
        for (symbol, lane) in cells {
            match lane.and_then(|id| self.lane_colors.get(&id)) {
                Some(&color) => row.extend(bytes![self.colors[color], [symbol], RESET]),
                None => row.push(symbol),
            }
        }
        row
    }

    /// A piece of a lane from above, and blanks after it.
    fn cells(&self, lane: usize, symbol: u8, blanks: usize) -> Vec<Cell> {
        let mut cells = vec![BLANK; 1 + blanks];
        cells[0] = (symbol, Some(self.above[lane]));
        cells
    }

    /// Whether this lane was moving right in the row above.
    fn was_parting(&self, lane: usize) -> bool {
        self.previous == Row::Parting && lane > self.previous_lane
    }

    fn widening_row(&mut self) -> Vec<Cell> {
        let cell = |lane: usize| match lane {
            _ if lane == self.lane => self.cells(lane, b'|', 1 + self.widened),
            _ if lane > self.lane && (self.widened > 0 || self.was_parting(lane)) => {
                self.cells(lane, b'\\', 1)
            }
            _ => self.cells(lane, b'|', 1),
        };
        let row = (0..self.incoming).flat_map(cell).collect();
        self.widened += 1;
        row
    }

    fn commit_row(&self) -> Vec<Cell> {
        let keeps_closing = |lane: usize| {
            let is_short_of_it = self
                .targets
                .get(2 * lane)
                .copied()
                .flatten()
                .is_none_or(|target| target < lane);
            self.previous == Row::Closing
                && self.drawn.get(2 * lane + 1) == Some(&Some(lane))
                && is_short_of_it
        };
        let cell = |lane: usize| match self.growth {
            _ if lane == self.lane => self.mark_cells(),
            2.. if lane > self.lane => self.cells(lane, b'\\', 1),
            1 if lane > self.lane && self.was_parting(lane) && self.previous_growth > 0 => {
                self.cells(lane, b'\\', 1)
            }
            1 if lane > self.lane => self.cells(lane, b'|', 1),
            _ if keeps_closing(lane) => self.cells(lane, b'/', 1),
            _ => self.cells(lane, b'|', 1),
        };
        (0..self.above.len()).flat_map(cell).collect()
    }

    /// The commit's own mark, and the dashes that its further parents hang from.
    fn mark_cells(&self) -> Vec<Cell> {
        let mut cells = vec![(self.mark, None)];
        for &parent in &self.parents[self.parents.len() - self.dashes()..] {
            let end = if self.parents.last() == Some(&parent) {
                b'.'
            } else {
                b'-'
            };
            cells.extend([(b'-', Some(parent)), (end, Some(parent))]);
        }
        cells.push(BLANK);
        cells
    }

    fn parting_row(&self) -> Vec<Cell> {
        let first_parent = self.above[..self.lane]
            .iter()
            .position(|&lane| lane == self.parents[0]);
        let mut row = Vec::new();
        for lane in 0..self.lane {
            row.extend(self.cells(lane, b'|', 0));
            if !self.leans_left || lane + 1 < self.lane {
                let is_crossed = first_parent.is_some_and(|parent| parent < lane);
                row.push(if is_crossed {
                    (b'_', Some(self.parents[0]))
                } else {
                    BLANK
                });
            }
        }
        let start = usize::from(!self.leans_left);
        for (at, &parent) in self.parents.iter().enumerate() {
            row.push((b"/|\\"[(start + at).min(2)], Some(parent)));
            if start + at >= 2 && (self.growth > 0 || at + 1 < self.parents.len()) {
                row.push(BLANK);
            }
        }
        if self.growth == 0 {
            row.push(BLANK);
        }
        let symbol = if self.growth > 0 { b'\\' } else { b'|' };
        row.extend((self.lane + 1..self.above.len()).flat_map(|lane| self.cells(lane, symbol, 1)));
        row
    }

    /// Each line moves one step left. The first that has far to go runs along the row, under those that it crosses.
    fn closing_row(&mut self) -> Vec<Cell> {
        let mut moved = vec![None; self.targets.len()];
        let mut runner = None;
        for (at, target) in self
            .targets
            .iter()
            .enumerate()
            .filter_map(|(at, target)| Some((at, (*target)?)))
        {
            let to = match at.checked_sub(1).map(|left| moved[left]) {
                _ if at <= 2 * target => at,
                Some(Some(other)) if other == target => continue,
                Some(Some(_)) => at.saturating_sub(2),
                _ => at - 1,
            };
            moved[to] = Some(target);
            if to < at && runner.is_none() {
                runner = Some((to, target));
                (2 * target + 3..at.saturating_sub(2))
                    .step_by(2)
                    .for_each(|under| moved[under] = Some(target));
            }
        }
        self.drawn.clone_from(&moved);
        moved.pop_if(|last| last.is_none());
        let (mut row, mut has_run) = (Vec::new(), false);
        for (at, slot) in moved.iter_mut().enumerate() {
            let (symbol, goes_on) = match (*slot, runner) {
                (None, _) => (b' ', false),
                (Some(target), _) if 2 * target == at => (b'|', true),
                (Some(target), Some((start, goal))) if target == goal && at != start => {
                    (b'_', at == 2 * target + 3)
                }
                _ => (
                    b'/',
                    !(has_run && runner.is_some_and(|(start, _)| at <= start)),
                ),
            };
            has_run |= symbol == b'_';
            row.push((symbol, slot.map(|target| self.below[target])));
            *slot = slot.filter(|_| goes_on);
        }
        self.targets = moved;
        row
    }
}
