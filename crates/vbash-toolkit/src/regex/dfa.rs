//! A lazy DFA that tells whether a text matches. It is stepped from here, so that it ticks.

use std::cell::Cell;

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, Config, DFA};
use regex_automata::nfa::thompson::{self, NFA, WhichCaptures};
use regex_automata::util::look::LookMatcher;
use regex_automata::{Anchored, Input, MatchKind};
use regex_syntax::hir::Hir;
use vbash_kernel::{Lease, Result, memory_left, tick_bytes};

use super::literal::LiteralSet;
use super::translate::{Translation, translate};
use super::tree::{Node, Tree};
use super::{Options, run_foreign};

/// What building takes at most for each byte or set of the pattern, once repetitions are written out.
const COST_PER_ITEM: usize = 512;
/// A larger pattern is built on a worker.
const MAX_QUICK_ITEMS: usize = 2 << 10;
const MAX_ITEMS: usize = 512 << 10;
const MIN_CACHE: usize = 1 << 20;
/// The bytes between ticks, while no state is being built.
const STRIDE: usize = 8 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Match,
    NoMatch,
    /// Only the backtracker can tell.
    Unsure,
}

pub(super) struct Dfa {
    dfa: DFA,
    prefixes: Option<LiteralSet>,
    /// What reaching a match state proves: nothing, if the DFA accepts more than the pattern does.
    on_match: Verdict,
    anchored: Anchored,
    /// Taken during a search, because another process may use this pattern inside a tick.
    states: Cell<Option<Box<States>>>,
    _lease: Lease,
}

/// The states that have been built so far, and their charge.
struct States {
    cache: Cache,
    lease: Lease,
}

impl Dfa {
    /// The free memory with which [`build`](Self::build) gives a DFA, with room for its states.
    pub(super) fn memory_wanted(tree: &Tree) -> usize {
        let items = count_items(&tree.root).min(MAX_ITEMS);
        8 * MIN_CACHE + 8 * items * COST_PER_ITEM
    }

    /// `None` if it would be too large.
    pub(super) fn build(tree: &Tree, options: &Options) -> Result<Option<Self>> {
        let items = count_items(&tree.root);
        if items > MAX_ITEMS.min(memory_left() / 4 / COST_PER_ITEM) {
            return Ok(None);
        }
        let mut lease = Lease::new(items * COST_PER_ITEM)?;
        let Translation { hir, accuracy } = translate(&tree.root)?;
        let config = configure(items, accuracy.is_ascii_only);
        let line_terminator = options.line_terminator;
        let built = run_foreign(items > MAX_QUICK_ITEMS, move || {
            let nfa = compile_nfa(&hir, line_terminator)?;
            // An ASCII-only translation lacks some prefixes, and an anchored search has no use for them.
            let prefixes = if accuracy.is_ascii_only || nfa.is_always_start_anchored() {
                None
            } else {
                LiteralSet::from_hir_prefix(MatchKind::All, &hir).filter(LiteralSet::is_fast)
            };
            let dfa = DFA::builder().configure(config).build_from_nfa(nfa).ok()?;
            Some((dfa, prefixes))
        })?;
        let Some((dfa, prefixes)) = built else {
            return Ok(None);
        };
        // The estimate gives way to the real size.
        let prefixes_size = prefixes.as_ref().map_or(0, LiteralSet::memory_usage);
        lease.resize(dfa.get_nfa().memory_usage() + prefixes_size)?;
        let on_match = if accuracy.is_exact {
            Verdict::Match
        } else {
            Verdict::Unsure
        };
        let anchored = if dfa.get_nfa().is_always_start_anchored() {
            Anchored::Yes
        } else {
            Anchored::No
        };
        Ok(Some(Self {
            dfa,
            prefixes,
            on_match,
            anchored,
            states: Cell::new(None),
            _lease: lease,
        }))
    }

    /// A quick search for the texts that a match can start with.
    pub(super) fn prefixes(&self) -> Option<&LiteralSet> {
        self.prefixes.as_ref()
    }

    /// Whether a match starts at `start` or later.
    pub(super) fn search(&self, text: &[u8], start: usize) -> Result<Verdict> {
        let fresh = || {
            Box::new(States {
                cache: self.dfa.create_cache(),
                lease: Lease::default(),
            })
        };
        let mut states = self.states.take().unwrap_or_else(fresh);
        let last = self.walk(&mut states, text, start)?;
        self.states.set(Some(states));
        Ok(match last {
            Some(state) if state.is_match() => self.on_match,
            Some(state) if !state.is_quit() => Verdict::NoMatch,
            // It met a byte that it cannot decide on, or gave up.
            _ => Verdict::Unsure,
        })
    }

    /// The state in which the outcome is known, or `None` if the DFA gave up.
    fn walk(&self, states: &mut States, text: &[u8], mut at: usize) -> Result<Option<LazyStateID>> {
        let input = Input::new(text).range(at..).anchored(self.anchored);
        let Ok(mut state) = self.dfa.start_state_forward(&mut states.cache, &input) else {
            return Ok(None);
        };
        while !state.is_tagged() {
            let stride = &text[at..text.len().min(at + STRIDE)];
            if stride.is_empty() {
                return Ok(self.dfa.next_eoi_state(&mut states.cache, state).ok());
            }
            tick_bytes(stride.len())?;
            for &byte in stride {
                let mut next = self.dfa.next_state_untagged(&states.cache, state, byte);
                // One test keeps the common case fast: a tag marks a match, a dead end, a quit or an unbuilt state.
                if next.is_tagged() {
                    if next.is_unknown() {
                        let Ok(built) = self.dfa.next_state(&mut states.cache, state, byte) else {
                            return Ok(None);
                        };
                        states.lease.resize(states.cache.memory_usage())?;
                        tick_bytes(self.dfa.get_nfa().memory_usage())?;
                        next = built;
                    }
                    if next.is_tagged() {
                        return Ok(Some(next));
                    }
                }
                state = next;
            }
            at += stride.len();
        }
        Ok(Some(state))
    }
}

fn configure(items: usize, is_ascii_only: bool) -> Config {
    let wanted_capacity = MIN_CACHE + items * COST_PER_ITEM;
    let mut config = DFA::config()
        .unicode_word_boundary(true)
        .skip_cache_capacity_check(true)
        .cache_capacity(wanted_capacity.min(memory_left() / 16));
    // Any other text is left to the backtracker.
    if is_ascii_only {
        for byte in 0x80..=0xff {
            config = config.quit(byte, true);
        }
    }
    config
}

fn compile_nfa(hir: &Hir, line_terminator: u8) -> Option<NFA> {
    let mut looks = LookMatcher::new();
    looks.set_line_terminator(line_terminator);
    let config = thompson::Config::new()
        .utf8(false)
        .which_captures(WhichCaptures::None)
        .look_matcher(looks);
    thompson::Compiler::new()
        .configure(config)
        .build_from_hir(hir)
        .ok()
}

/// Roughly the bytes and sets of a pattern, once its repetitions are written out.
pub(super) fn count_items(node: &Node) -> usize {
    match node {
        Node::Text(text) => text.len(),
        Node::Set(set) if !set.is_narrow() => 8,
        Node::Sequence(parts) | Node::Choice(parts) => {
            parts.iter().map(count_items).fold(1, usize::saturating_add)
        }
        Node::Group(_, inner) | Node::Enclosed(_, inner) => count_items(inner),
        Node::Repeat(inner, repetition) => {
            let copies = repetition.upper_bound().unwrap_or(repetition.min);
            count_items(inner).saturating_mul(copies.max(1) as usize)
        }
        _ => 1,
    }
}
