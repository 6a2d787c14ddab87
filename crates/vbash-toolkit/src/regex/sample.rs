//! Choosing a prefilter by trial: of the literals that a match must hold, the rarest in a sample of the input.

use regex_automata::MatchKind;
use vbash_kernel::{Lease, Result, tick};

use super::literal::{Literal, LiteralSet};
use super::prefilter::Prefilter;
use super::tree::{Node, Repetition};

/// The bytes of text that are enough to tell a rare literal from a common one.
pub(super) const MIN_SAMPLE: usize = 8 << 10;
/// These bound the work of choosing.
const MAX_SAMPLE: usize = 16 << 10;
const MAX_CANDIDATES: usize = 8;
const MAX_TEXTS: usize = 16;
const MAX_TEXT_LEN: usize = 16;
/// A shorter word occurs too often in one case or another.
const MIN_CASELESS_LEN: usize = 3;

/// Literals of which every match holds one, and which the sample had few of.
pub(super) enum RareLiterals {
    One(Literal),
    Several { literals: LiteralSet, _lease: Lease },
}

impl RareLiterals {
    /// The rarest at the start of `text`, if they have far fewer hits there than `default`.
    pub(super) fn choose(
        root: &Node,
        prefixes: Option<&LiteralSet>,
        default: Prefilter,
        text: &[u8],
    ) -> Result<Option<Self>> {
        let sample = &text[..text.len().min(MAX_SAMPLE)];
        let mut best = None;
        let mut fewest_hits = count_hits(default, sample)?;
        let mut consider = |candidate: Self| -> Result<()> {
            let hits = count_hits(candidate.prefilter(), sample)?;
            // A later candidate is slower to search for, so a small gain is none.
            if 2 * hits < fewest_hits {
                best = Some(candidate);
                fewest_hits = hits;
            }
            Ok(())
        };

        let mut sets = Vec::new();
        collect_required(root, &mut sets)?;
        // One text is searched faster than several.
        sets.sort_by_key(Vec::len);
        for texts in &sets {
            if let [text] = &texts[..] {
                consider(Self::One(Literal::new(text)))?;
            } else if let Some(literals) = LiteralSet::new(MatchKind::All, texts)
                && literals.is_fast()
            {
                consider(Self::several(literals)?)?;
            }
        }
        if let Some(prefixes) = prefixes {
            consider(Self::several(prefixes.clone())?)?;
        }
        Ok(best)
    }

    fn several(literals: LiteralSet) -> Result<Self> {
        let _lease = Lease::new(literals.memory_usage())?;
        Ok(Self::Several { literals, _lease })
    }

    #[inline]
    pub(super) fn prefilter(&self) -> Prefilter<'_> {
        match self {
            Self::One(literal) => Prefilter::Other(literal),
            Self::Several { literals, .. } => Prefilter::AnyOf(literals),
        }
    }
}

fn count_hits(prefilter: Prefilter, sample: &[u8]) -> Result<usize> {
    let mut hits = 0;
    let mut start = 0;
    while start < sample.len()
        && let Some(at) = prefilter.find(sample, start)?
    {
        hits += 1;
        start = at + 1;
    }
    Ok(hits)
}

/// Adds sets of texts, such that every match holds a text of each set.
fn collect_required(node: &Node, sets: &mut Vec<Vec<Vec<u8>>>) -> Result<()> {
    tick()?;
    if sets.len() >= MAX_CANDIDATES {
        return Ok(());
    }
    match node {
        Node::Text(text) => sets.push(vec![shorten(text)]),
        Node::Choice(alternatives) if (1..=MAX_TEXTS).contains(&alternatives.len()) => {
            let required = alternatives
                .iter()
                .map(|node| node.required_text().map(shorten));
            // One alternative without a text of its own could match any line.
            if let Some(texts) = required.collect() {
                sets.push(texts);
            }
        }
        Node::Sequence(parts) => {
            let is_letter = |part: &Node| letter(part).is_some();
            let words = parts.split(|part| !is_letter(part));
            if let Some(word) = words.max_by_key(|word| word.len())
                && word.len() >= MIN_CASELESS_LEN
            {
                sets.push(spellings(word));
            }
            for part in parts {
                collect_required(part, sets)?;
            }
        }
        Node::Group(_, inner) | Node::Repeat(inner, Repetition { min: 1.., .. }) => {
            collect_required(inner, sets)?
        }
        _ => {}
    }
    Ok(())
}

fn shorten(text: &[u8]) -> Vec<u8> {
    text[..text.len().min(MAX_TEXT_LEN)].to_vec()
}

fn letter(node: &Node) -> Option<u8> {
    match node {
        Node::Set(set) => set.caseless_letter(),
        _ => None,
    }
}

/// The start of a word whose case is ignored, in each mix of cases.
fn spellings(word: &[Node]) -> Vec<Vec<u8>> {
    let mut spellings = vec![Vec::new()];
    for lower in word
        .iter()
        .filter_map(letter)
        .take(MAX_TEXTS.ilog2() as usize)
    {
        let both = |start: &Vec<u8>| {
            [lower, lower.to_ascii_uppercase()].map(|last| [&start[..], &[last]].concat())
        };
        spellings = spellings.iter().flat_map(both).collect();
    }
    spellings
}
