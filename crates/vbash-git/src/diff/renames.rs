//! Pairing deleted files with added ones that are alike.

use std::hash::BuildHasher;

use super::{Change, Changes, is_binary};
use crate::prelude::*;

/// Similarity is measured in these parts.
pub const FULL_SIMILARITY: u64 = 60_000;
pub const DEFAULT_SIMILARITY: u64 = FULL_SIMILARITY / 2;
const DEFAULT_LIMIT: usize = 1000;
const CANDIDATES_PER_FILE: usize = 4;

/// A file as a bag of lines, where a long line counts in pieces.
pub(super) struct Fingerprint {
    size: u64,
    /// Each piece's hash and length, in order.
    pieces: Buffer<(u32, u8)>,
}

impl Fingerprint {
    pub(super) fn of(content: &[u8]) -> Result<Self> {
        let (is_text, mut pieces) = (!is_binary(content), Buffer::new());
        let hasher = foldhash::fast::FixedState::default();
        for line in content.lines_with_terminator() {
            let body = line
                .strip_suffix(b"\r\n")
                .filter(|_| is_text)
                .or_else(|| line.strip_suffix(b"\n"));
            let (whole, rest) = body.unwrap_or(line).as_chunks::<64>();
            whole.iter().try_for_each(|piece| {
                tick().and(pieces.push((hasher.hash_one(piece) as u32, 64)))
            })?;
            // git does not count the end of a last line that has no newline.
            body.map_or(Ok(()), |_| {
                tick().and(pieces.push((hasher.hash_one(rest) as u32, rest.len() as u8 + 1)))
            })?;
        }
        let _scratch = Lease::new(size_of_val(&pieces[..]))?;
        sort_by(&mut pieces, Ord::cmp)?;
        Ok(Self {
            size: content.len() as u64,
            pieces,
        })
    }

    fn similarity(&self, other: &Self, minimum: u64) -> Result<u64> {
        let larger = self.size.max(other.size).max(1);
        if self.size.min(other.size) * FULL_SIMILARITY < larger * minimum {
            return tick().map(|()| 0);
        }
        Ok(self.shared(other)? * FULL_SIMILARITY / larger)
    }

    /// How many bytes went away or came.
    pub(super) fn damage(&self, new: &Self) -> Result<u64> {
        let counted: u64 = new.pieces.iter().map(|&(_, len)| u64::from(len)).sum();
        Ok(self.size + counted - 2 * self.shared(new)?)
    }

    fn shared(&self, other: &Self) -> Result<u64> {
        tick_bytes(8 * (self.pieces.len() + other.pieces.len()))?;
        let (mut theirs, mut shared) = (other.pieces.iter().peekable(), 0);
        for piece in self.pieces.iter() {
            while theirs.next_if(|&next| next < piece).is_some() {}
            shared += theirs
                .next_if_eq(&piece)
                .map_or(0, |&(_, len)| u64::from(len));
        }
        Ok(shared)
    }
}

/// The deleted and the added files that have no partner yet, by their place among the changes.
struct Pairing<'a> {
    repo: &'a Repo<'a>,
    changes: &'a mut Changes,
    is_paired: Buffer<bool>,
}

impl Repo<'_> {
    pub fn detect_renames(&self, changes: &mut Changes, minimum: u64) -> Result<()> {
        let _tables = Lease::new(100 * changes.len())?;
        let mut pairing = Pairing {
            repo: self,
            is_paired: Buffer::adopt(vec![false; changes.len()])?,
            changes,
        };
        pairing.pair_identical()?;
        if minimum < FULL_SIMILARITY {
            pairing.pair_namesakes(minimum.midpoint(FULL_SIMILARITY))?;
            pairing.pair_similar(minimum)?;
        }
        let Pairing { is_paired, .. } = pairing;
        let mut is_paired = is_paired.iter();
        changes.retain(|change| is_paired.next() == Some(&false) || change.source.is_some());
        Ok(())
    }

    /// Gives each added file the likest source among the old sides of `changes` and of `others`.
    pub(super) fn detect_copies(
        &self,
        changes: &mut Changes,
        others: &[Change],
        minimum: u64,
    ) -> Result<()> {
        let is_added = |change: &Change| {
            change.letter() == 'A' && change.new.is_some_and(|new| new.mode.is_regular())
        };
        if !changes.iter().any(is_added) {
            return Ok(());
        }
        let mut sources = Buffer::new();
        for change in changes.iter().chain(others) {
            if let Some(old) = change.old.filter(|old| old.mode.is_regular()) {
                let fingerprint = Fingerprint::of(&self.blob(old.id)?)?;
                sources.push_owning(
                    change.old_path().len(),
                    (change.old_path().to_vec(), old, fingerprint),
                )?;
            }
        }
        for at in 0..changes.len() {
            let Some(new) = changes[at].new.filter(|_| is_added(&changes[at])) else {
                continue;
            };
            let fingerprint = Fingerprint::of(&self.blob(new.id)?)?;
            let mut best = None;
            for (path, old, other) in sources.iter() {
                let similarity = if old.id == new.id {
                    FULL_SIMILARITY
                } else {
                    other.similarity(&fingerprint, minimum)?
                };
                if similarity >= minimum.max(FULL_SIMILARITY / 100)
                    && best.is_none_or(|(most, _, _)| similarity > most)
                {
                    best = Some((similarity, path, *old));
                }
            }
            let Some((similarity, path, old)) = best else {
                continue;
            };
            changes[at].old = Some(old);
            changes[at].source =
                Some((path.clone(), (similarity * 100 / FULL_SIMILARITY) as usize));
            // Of the files that come from a deleted one, the last is the rename.
            let renamed = changes[..at]
                .iter_mut()
                .find(|change| change.letter() == 'R' && change.old_path() == path);
            match renamed {
                Some(earlier) => earlier.is_copy = true,
                None => changes[at].is_copy = true,
            }
        }
        Ok(())
    }
}

impl Pairing<'_> {
    /// The unpaired changes with this letter.
    fn open(&self, letter: char) -> Vec<(usize, Version)> {
        let open = self
            .changes
            .iter()
            .enumerate()
            .filter(|(at, change)| !self.is_paired[*at] && change.letter() == letter);
        open.filter_map(|(at, change)| Some((at, change.old.or(change.new)?)))
            .collect()
    }

    fn open_files(&self, letter: char) -> Vec<(usize, Version)> {
        self.open(letter)
            .into_iter()
            .filter(|(_, version)| version.mode.is_regular())
            .collect()
    }

    fn name(&self, at: usize) -> &[u8] {
        path::base_name(&self.changes[at].path)
    }

    fn pair(&mut self, deleted: usize, added: usize, similarity: u64) {
        (self.is_paired[deleted], self.is_paired[added]) = (true, true);
        self.changes[added].old = self.changes[deleted].old;
        self.changes[added].source = Some((
            self.changes[deleted].path.clone(),
            (similarity * 100 / FULL_SIMILARITY) as usize,
        ));
    }

    fn fingerprint(&self, version: Version) -> Result<Fingerprint> {
        Fingerprint::of(&self.repo.blob(version.id)?)
    }

    fn pair_identical(&mut self) -> Result<()> {
        let mut by_id: HashMap<Id, Vec<(usize, Version)>> = HashMap::default();
        self.open('D')
            .into_iter()
            .for_each(|deleted| by_id.entry(deleted.1.id).or_default().push(deleted));
        for (added, version) in self.open('A') {
            let twins = by_id.get(&version.id).map_or(&[][..], Vec::as_slice);
            tick_bytes(8 * twins.len())?;
            let twins = twins
                .iter()
                .filter(|(at, twin)| !self.is_paired[*at] && twin.mode.is_same_type(version.mode));
            if let Some(&(deleted, _)) = twins
                .take(100)
                .min_by_key(|(at, _)| self.name(*at) != self.name(added))
            {
                self.pair(deleted, added, FULL_SIMILARITY);
            }
        }
        Ok(())
    }

    /// A file that kept its name, and is alone in having it, needs no comparison with any other.
    fn pair_namesakes(&mut self, minimum: u64) -> Result<()> {
        let mut by_name: HashMap<Vec<u8>, [Vec<(usize, Version)>; 2]> = HashMap::default();
        for (side, letter) in ['D', 'A'].into_iter().enumerate() {
            self.open_files(letter).into_iter().for_each(|file| {
                by_name.entry(self.name(file.0).to_vec()).or_default()[side].push(file)
            });
        }
        for [deleted, added] in by_name.values() {
            if let ([(deleted, old)], [(added, new)]) = (&deleted[..], &added[..]) {
                let similarity = self
                    .fingerprint(*old)?
                    .similarity(&self.fingerprint(*new)?, minimum)?;
                if similarity >= minimum {
                    self.pair(*deleted, *added, similarity);
                }
            }
        }
        Ok(())
    }

    fn pair_similar(&mut self, minimum: u64) -> Result<()> {
        let (deleted, added) = (self.open_files('D'), self.open_files('A'));
        let limit = self
            .repo
            .config
            .get("diff.renamelimit")
            .and_then(number)
            .unwrap_or(DEFAULT_LIMIT);
        if deleted.is_empty() || added.is_empty() {
            return Ok(());
        }
        if limit > 0 && deleted.len().saturating_mul(added.len()) > limit.saturating_mul(limit) {
            return self
                .repo
                .note("warning: exhaustive rename detection was skipped due to too many files.");
        }
        let sources = deleted
            .iter()
            .map(|&(at, version)| Ok((at, self.fingerprint(version)?)))
            .collect::<Result<Vec<_>>>()?;
        let mut candidates = Buffer::new();
        let best_first = |a: &(u64, bool, usize, usize), b: &(u64, bool, usize, usize)| {
            (b.0, b.1).cmp(&(a.0, a.1))
        };
        for (target, version) in added {
            let (fingerprint, mut found) = (self.fingerprint(version)?, Vec::new());
            for (source, other) in &sources {
                let similarity = other.similarity(&fingerprint, minimum)?;
                found.extend((similarity >= minimum).then(|| {
                    (
                        similarity,
                        self.name(*source) == self.name(target),
                        *source,
                        target,
                    )
                }));
            }
            sort_by(&mut found, best_first)?;
            candidates.extend_from_slice(&found[..found.len().min(CANDIDATES_PER_FILE)])?;
        }
        sort_by(&mut candidates, best_first)?;
        for &(similarity, _, source, target) in candidates.iter() {
            if !self.is_paired[source] && !self.is_paired[target] {
                self.pair(source, target, similarity);
            }
        }
        Ok(())
    }
}
