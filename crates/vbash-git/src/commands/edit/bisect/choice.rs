//! Which commit to test next. Where several would do, it is the one that git takes.

use crate::prelude::*;
use crate::revision::Step;

pub(super) struct Choice {
    pub id: Id,
    /// How many candidates the best commit has among its ancestors, itself included.
    pub weight: usize,
}

/// The candidates, oldest first, each with the positions of its parents among them.
pub(super) struct Candidates {
    ids: Buffer<Id>,
    parents: Buffer<Vec<usize>>,
}

impl Candidates {
    pub fn new(newest_first: &[Step], first_parent: bool) -> Result<Self> {
        let _positions = Lease::new(64 * newest_first.len())?;
        let ids = Buffer::adopt(
            newest_first
                .iter()
                .rev()
                .map(|step| step.commit.id)
                .collect(),
        )?;
        let positions: HashMap<Id, usize> = ids.iter().copied().zip(0..).collect();
        let mut parents = Buffer::new();
        for step in newest_first.iter().rev() {
            let followed = step
                .parents
                .iter()
                .take(if first_parent { 1 } else { usize::MAX });
            let found: Vec<usize> = followed
                .filter_map(|id| positions.get(id).copied())
                .collect();
            parents.push_owning(8 * found.len(), found)?;
        }
        Ok(Self { ids, parents })
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    fn is_halfway(&self, weight: usize) -> bool {
        let distance = (2 * weight).abs_diff(self.len());
        distance <= 1 || distance < self.len() / 1024
    }

    fn count_ancestors(&self, start: usize) -> Result<usize> {
        let _lease = Lease::new(32 * self.len())?;
        let mut seen = HashSet::from_iter([start]);
        let mut pending = vec![start];
        while let Some(position) = pending.pop() {
            tick()?;
            pending.extend(
                self.parents[position]
                    .iter()
                    .filter(|&&parent| seen.insert(parent)),
            );
        }
        Ok(seen.len())
    }

    /// Fills in the weights, merges first, until `is_enough` takes one, whose position it gives.
    fn weigh(
        &self,
        weights: &mut [usize],
        is_enough: impl Fn(usize) -> bool,
    ) -> Result<Option<usize>> {
        for (position, parents) in self.parents.iter().enumerate() {
            match parents.len() {
                0 => weights[position] = 1,
                1 => {}
                _ => {
                    weights[position] = self.count_ancestors(position)?;
                    if is_enough(weights[position]) {
                        return Ok(Some(position));
                    }
                }
            }
        }
        // A parent may be younger than its child, and then takes another round.
        while weights.contains(&0) {
            for (position, parents) in self.parents.iter().enumerate() {
                tick()?;
                if weights[position] == 0 && weights[parents[0]] > 0 {
                    weights[position] = weights[parents[0]] + 1;
                    if is_enough(weights[position]) {
                        return Ok(Some(position));
                    }
                }
            }
        }
        Ok(None)
    }

    /// The one that best halves them. There must be a candidate.
    pub fn best(&self) -> Result<Choice> {
        let mut weights = Buffer::adopt(vec![0; self.len()])?;
        let halfway = self.weigh(&mut weights, |weight| self.is_halfway(weight))?;
        let nearest = || {
            (0..self.len())
                .rev()
                .max_by_key(|&at| self.gain(weights[at]))
        };
        let position = halfway.or_else(nearest).unwrap_or(0);
        Ok(Choice {
            id: self.ids[position],
            weight: weights[position],
        })
    }

    /// How many candidates a test rules out at least.
    fn gain(&self, weight: usize) -> usize {
        weight.min(self.len() - weight)
    }

    /// All of them, the best first.
    pub fn ranked(&self) -> Result<Buffer<Choice>> {
        let mut weights = Buffer::adopt(vec![0; self.len()])?;
        self.weigh(&mut weights, |_| false)?;
        let pairs = self.ids.iter().zip(weights.iter());
        let mut ranked =
            Buffer::adopt(pairs.map(|(&id, &weight)| Choice { id, weight }).collect())?;
        sort_by(&mut ranked, |a, b| {
            let by_gain = self.gain(b.weight).cmp(&self.gain(a.weight));
            by_gain.then(a.id.cmp(&b.id))
        })?;
        Ok(ranked)
    }
}

/// A place among `count` ranked commits. The neighbours of a commit that cannot be tested often
/// cannot be either, so it is a pseudo-random one, with a bias to the front.
pub(super) fn place_after_skip(count: usize) -> usize {
    const RANGE: usize = 32768;
    let state = (count as u32)
        .wrapping_mul(1_103_515_245)
        .wrapping_add(12345);
    let random = (state >> 16) as usize % RANGE;
    count * random / RANGE * random.isqrt() / RANGE.isqrt()
}

/// About how many more tests `count` candidates need after the next.
pub(super) fn steps_left(count: usize) -> usize {
    if count < 3 {
        return 0;
    }
    let exponent = count.ilog2() as usize;
    let power = 1 << exponent;
    if power < 3 * (count - power) {
        exponent
    } else {
        exponent - 1
    }
}
