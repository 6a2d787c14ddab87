//! Choosing what to look for when searching many lines: of the texts that a match must hold, the rarest in this input.

use regex_automata::MatchKind;
use regex_automata::util::prefilter::Prefilter;
use vbash_kernel::{Lease, Result, tick};

use super::literal::{self, Literal};
use super::tree::{Node, Repetition};

/// These bound the work of choosing.
const SAMPLE: usize = 16 << 10;
const MAX_CANDIDATES: usize = 8;
const MAX_TEXTS: usize = 16;
const MAX_TEXT_LEN: usize = 16;

/// A quick search that finds something in every match.
pub(super) enum Clue {
    Text(Literal),
    AnyOf { texts: Prefilter, _lease: Lease },
}

impl Clue {
    /// One that is much rarer in `text` than `usual`, the search that would be used otherwise.
    pub(super) fn rarer_than(
        usual: impl Fn(&[u8], usize) -> Result<Option<usize>>,
        root: &Node,
        prefixes: Option<&Prefilter>,
        text: &[u8],
    ) -> Result<Option<Self>> {
        let sample = &text[..text.len().min(SAMPLE)];
        let (mut best, mut fewest) = (None, count(usual, sample)?);
        let mut sets = Vec::new();
        gather(root, &mut sets)?;
        // One text is searched faster than several.
        sets.sort_by_key(Vec::len);
        let candidates = sets.iter().filter_map(|texts| match &texts[..] {
            [text] => Some(Ok(Self::Text(Literal::new(text)))),
            _ => Prefilter::new(MatchKind::All, texts)
                .filter(Prefilter::is_fast)
                .map(Self::any_of),
        });
        for clue in candidates.chain(prefixes.cloned().map(Self::any_of)) {
            let clue = clue?;
            let hits = count(|sample, start| clue.find(sample, start), sample)?;
            if 2 * hits < fewest {
                (best, fewest) = (Some(clue), hits);
            }
        }
        Ok(best)
    }

    fn any_of(texts: Prefilter) -> Result<Self> {
        Ok(Self::AnyOf {
            _lease: Lease::new(texts.memory_usage())?,
            texts,
        })
    }

    #[inline]
    pub(super) fn find(&self, text: &[u8], start: usize) -> Result<Option<usize>> {
        match self {
            Self::Text(literal) => literal.find(text, start),
            Self::AnyOf { texts, .. } => literal::find_any(texts, text, start),
        }
    }
}

fn count(find: impl Fn(&[u8], usize) -> Result<Option<usize>>, sample: &[u8]) -> Result<usize> {
    let (mut hits, mut start) = (0, 0);
    while start < sample.len()
        && let Some(at) = find(sample, start)?
    {
        (hits, start) = (hits + 1, at + 1);
    }
    Ok(hits)
}

/// Adds sets of texts, such that every match holds a text of each set.
fn gather<'a>(node: &'a Node, sets: &mut Vec<Vec<&'a [u8]>>) -> Result<()> {
    tick()?;
    let shortened = |node: &'a Node| {
        node.required_text()
            .map(|text| &text[..text.len().min(MAX_TEXT_LEN)])
    };
    match node {
        _ if sets.len() == MAX_CANDIDATES => {}
        Node::Text(_) => sets.extend(shortened(node).map(|text| vec![text])),
        Node::Choice(parts) if (1..=MAX_TEXTS).contains(&parts.len()) => {
            sets.extend(parts.iter().map(shortened).collect::<Option<Vec<_>>>());
        }
        Node::Sequence(parts) => parts.iter().try_for_each(|part| gather(part, sets))?,
        Node::Group(_, inner) | Node::Repeat(inner, Repetition { min: 1.., .. }) => {
            gather(inner, sets)?
        }
        _ => {}
    }
    Ok(())
}
