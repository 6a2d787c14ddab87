//! Choosing, for each of many patterns, the gram by which it is looked up.

use std::cmp::Reverse;

use vbash_kernel::{Buffer, Result, tick};

use super::grams::{Gram, Key, LONG, MAX_LEN, Table};
use super::tree::Node;

/// A gram that more patterns hold would make too many of them candidates. One of fixed length is quick to rule out.
const MAX_SHARED: u8 = 32;
const MAX_SHARED_IF_FIXED: u8 = u8::MAX - 1;
const MAX_COUNTERS: usize = 4 << 20;

/// The keys of those `patterns` that have a gram which few others hold, in the same order.
pub(super) fn choose<'a>(patterns: impl Iterator<Item = &'a Node> + Clone) -> Result<Buffer<Key>> {
    let mut total = 0;
    for pattern in patterns.clone() {
        tick()?;
        total += pattern
            .parts()
            .iter()
            .map(|part| part.as_text().map_or(1, <[u8]>::len))
            .sum::<usize>();
    }
    let mut counts = Table::new(total.min(MAX_COUNTERS), 0u8)?;
    for pattern in patterns.clone() {
        each_gram(pattern, |gram, _| {
            let count = counts.get_mut(gram);
            *count = count.saturating_add(1);
        })?;
    }

    let mut keys = Buffer::new();
    for (index, pattern) in patterns.enumerate() {
        let mut best = None;
        each_gram(pattern, |gram, end| {
            // Small counts are mostly collisions, and a longer gram is rarer in the text.
            let cost = ((*counts.get(gram)).max(4), Reverse(gram.len()));
            if best.is_none_or(|(least, _, _)| cost < least) {
                best = Some((cost, gram, end));
            }
        })?;
        let most = if pattern.is_fixed() {
            MAX_SHARED_IF_FIXED
        } else {
            MAX_SHARED
        };
        // The DFA rules out most lines before a back-reference is tried.
        if let Some(((count, _), gram, end)) = best
            && count <= most
            && !has_backreference(pattern)
            && let (Ok(pattern), Ok(end)) = (index.try_into(), end.try_into())
        {
            keys.push(Key { gram, pattern, end })?;
        }
    }
    Ok(keys)
}

/// Gives `take` the grams that every match holds and that are worth looking for, each with its end.
fn each_gram(pattern: &Node, take: impl FnMut(Gram, usize)) -> Result<()> {
    let mut grams = Grams {
        take,
        recent: Gram::default(),
        end: 0,
        is_plain: true,
    };
    grams.add(pattern)?;
    // Even a short gram is a good key if it is the whole pattern.
    let min_len = if grams.is_plain { 1 } else { LONG };
    grams.end_run(min_len);
    Ok(())
}

struct Grams<F> {
    take: F,
    /// The end of the current run of literal bytes.
    recent: Gram,
    end: usize,
    is_plain: bool,
}

impl<F: FnMut(Gram, usize)> Grams<F> {
    fn add(&mut self, node: &Node) -> Result<()> {
        tick()?;
        match node {
            Node::Text(text) => text.iter().try_for_each(|&byte| self.push(byte))?,
            Node::Sequence(parts) => parts.iter().try_for_each(|part| self.add(part))?,
            Node::Group(_, inner) => self.add(inner)?,
            Node::Look(_) => {}
            Node::Set(set) => match set.caseless_letter() {
                Some(letter) => self.push(letter)?,
                None => self.interrupt(),
            },
            _ => self.interrupt(),
        }
        Ok(())
    }

    fn push(&mut self, byte: u8) -> Result<()> {
        self.recent = self.recent.then(byte);
        self.end += 1;
        if self.recent.len() == MAX_LEN {
            (self.take)(self.recent, self.end);
        }
        tick()
    }

    fn interrupt(&mut self) {
        self.end_run(LONG);
        self.end += 1;
        self.is_plain = false;
    }

    fn end_run(&mut self, min_len: usize) {
        let run = std::mem::take(&mut self.recent);
        if (min_len..MAX_LEN).contains(&run.len()) {
            (self.take)(run, self.end);
        }
    }
}

fn has_backreference(node: &Node) -> bool {
    match node {
        Node::Backreference { .. } => true,
        Node::Sequence(parts) | Node::Choice(parts) => parts.iter().any(has_backreference),
        Node::Group(_, inner) | Node::Repeat(inner, _) => has_backreference(inner),
        _ => false,
    }
}
