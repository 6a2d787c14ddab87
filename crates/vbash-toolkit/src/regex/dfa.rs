//! A lazy DFA that tells whether a text matches. It is stepped from here, so that it ticks.

use std::cell::Cell;

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::look::LookMatcher;
use regex_automata::util::prefilter::Prefilter;
use regex_automata::{Anchored, Input, MatchKind};
use regex_syntax::hir::{self, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir};
use vbash_kernel::{Lease, Result, memory_left, tick, tick_bytes};

use super::set::{CharSet, Wide};
use super::tree::{Enclosure, Node, Tree, UNBOUNDED};
use super::{Options, run_foreign};

/// What building takes at most for each byte or set of the pattern, once repetitions are written out.
const COST_PER_ITEM: usize = 512;
const MAX_QUICK_ITEMS: usize = 2 << 10;
const MAX_ITEMS: usize = 256 << 10;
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
    prefixes: Option<Prefilter>,
    on_match: Verdict,
    anchored: Anchored,
    /// Taken during a search, because another process may use this pattern inside a tick.
    states: Cell<Option<Box<States>>>,
    _lease: Lease,
}

struct States {
    cache: Cache,
    lease: Lease,
}

impl Dfa {
    /// `None` if it would be too large.
    pub(super) fn build(tree: &Tree, options: &Options) -> Result<Option<Self>> {
        let items = count_items(&tree.root);
        if items > MAX_ITEMS.min(memory_left() / 4 / COST_PER_ITEM) {
            return Ok(None);
        }
        let mut lease = Lease::new(items * COST_PER_ITEM)?;
        let mut translator = Translator {
            is_exact: true,
            is_ascii_only: false,
        };
        let hir = translator.translate(&tree.root)?;
        let mut looks = LookMatcher::new();
        looks.set_line_terminator(options.line_terminator);
        let nfa_config = thompson::Config::new()
            .utf8(false)
            .which_captures(WhichCaptures::None)
            .look_matcher(looks);
        let mut config = DFA::config()
            .unicode_word_boundary(true)
            .skip_cache_capacity_check(true);
        config = config.cache_capacity((MIN_CACHE + items * COST_PER_ITEM).min(memory_left() / 16));
        if translator.is_ascii_only {
            config = (0x80..=0xff).fold(config, |config, byte| config.quit(byte, true));
        }
        let has_all_prefixes = !translator.is_ascii_only;
        let built = run_foreign(items > MAX_QUICK_ITEMS, move || {
            let nfa = thompson::Compiler::new()
                .configure(nfa_config)
                .build_from_hir(&hir)
                .ok()?;
            let wants_prefixes = has_all_prefixes && !nfa.is_always_start_anchored();
            let prefixes = wants_prefixes
                .then(|| Prefilter::from_hir_prefix(MatchKind::All, &hir))
                .flatten();
            Some((
                DFA::builder().configure(config).build_from_nfa(nfa).ok()?,
                prefixes.filter(Prefilter::is_fast),
            ))
        })?;
        let Some((dfa, prefixes)) = built else {
            return Ok(None);
        };
        lease.resize(
            dfa.get_nfa().memory_usage() + prefixes.as_ref().map_or(0, Prefilter::memory_usage),
        )?;
        let on_match = if translator.is_exact {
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
    pub(super) fn prefixes(&self) -> Option<&Prefilter> {
        self.prefixes.as_ref()
    }

    /// Whether a match starts at `start` or later.
    pub(super) fn judge(&self, text: &[u8], start: usize) -> Result<Verdict> {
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
            _ => Verdict::Unsure,
        })
    }

    /// The state in which the outcome is known.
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

fn count_items(node: &Node) -> usize {
    match node {
        Node::Text(text) => text.len(),
        Node::Set(set) if !set.is_narrow() => 8,
        Node::Sequence(parts) | Node::Choice(parts) => {
            parts.iter().map(count_items).fold(1, usize::saturating_add)
        }
        Node::Group(_, inner) | Node::Enclosed(_, inner) => count_items(inner),
        Node::Repeat(inner, repetition) => {
            let copies = if repetition.max == UNBOUNDED {
                repetition.min
            } else {
                repetition.max
            };
            count_items(inner).saturating_mul(copies.max(1) as usize)
        }
        _ => 1,
    }
}

/// Turns a tree into a regular language that holds all of its matches.
struct Translator {
    /// Whether the language holds nothing else.
    is_exact: bool,
    /// Whether it is right only for ASCII text. Unicode's classes take too long to build.
    is_ascii_only: bool,
}

impl Translator {
    fn translate(&mut self, node: &Node) -> Result<Hir> {
        tick()?;
        let mut translate_all = |parts: &[Node]| {
            parts
                .iter()
                .map(|part| self.translate(part))
                .collect::<Result<_>>()
        };
        Ok(match node {
            Node::Empty | Node::Keep => Hir::empty(),
            Node::Text(text) => Hir::literal(&text[..]),
            Node::Look(look) => Hir::look(*look),
            Node::Sequence(parts) => Hir::concat(translate_all(parts)?),
            Node::Choice(parts) => Hir::alternation(translate_all(parts)?),
            Node::Set(set) => self.set(set),
            Node::Group(_, inner) => self.translate(inner)?,
            Node::Repeat(inner, repetition) => repeat(
                self.translate(inner)?,
                repetition.min,
                Some(repetition.max).filter(|&max| max != UNBOUNDED),
            ),
            _ => {
                self.is_exact = false;
                match node {
                    Node::Enclosed(Enclosure::Atomic, inner) => self.translate(inner)?,
                    Node::Enclosed(..) | Node::SearchStart | Node::Skip => Hir::empty(),
                    _ => repeat(Hir::dot(hir::Dot::AnyByte), 0, None),
                }
            }
        })
    }

    fn set(&mut self, set: &CharSet) -> Hir {
        let bytes = (0..=u8::MAX).filter(|&byte| set.bytes.contains(byte));
        if let Wide::All = set.wide {
            let ascii = bytes.map(|byte| ClassUnicodeRange::new(byte.into(), byte.into()));
            let ranges = ascii.chain([ClassUnicodeRange::new('\u{80}', char::MAX)]);
            return Hir::class(hir::Class::Unicode(ClassUnicode::new(ranges)));
        }
        let mut class = ClassBytes::new(bytes.map(|byte| ClassBytesRange::new(byte, byte)));
        if !set.is_narrow() {
            self.is_ascii_only = true;
            // The DFA must stay alive until it meets such a byte and quits.
            class.push(ClassBytesRange::new(0x80, 0xff));
        }
        Hir::class(hir::Class::Bytes(class))
    }
}

fn repeat(inner: Hir, min: u32, max: Option<u32>) -> Hir {
    Hir::repetition(hir::Repetition {
        min,
        max,
        greedy: true,
        sub: Box::new(inner),
    })
}
