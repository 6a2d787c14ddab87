//! A choice of very many patterns, such as `grep -f` makes.
//!
//! One automaton for all of them is slow to build, and may have too many states. So each is looked up by a gram, and is
//! only compiled and tried where that occurs. Those without a telling gram make up one pattern of their own.

use std::cell::{Cell, OnceCell};
use std::cmp::Reverse;
use std::ops::{ControlFlow, Range};

use regex_automata::util::look::{Look, LookMatcher};
use vbash_kernel::{Buffer, Lease, Result, tick, tick_bytes};

use super::backtrack::Goal;
use super::captures::Captures;
use super::dfa::count_items;
use super::frame::{Frame, MAX_GROUPS};
use super::grams::{Index, Key};
use super::program::Program;
use super::rereading::Rereading;
use super::tree::{Node, Tree};
use super::{Options, Regex, Syntax, keys};

/// A larger pattern may be too big to compile, which must be known before the search.
const MAX_ITEMS: usize = 4 << 10;
/// About what a member takes with its keys, what its program takes, and the most that the tables of grams do.
const COST_OF_MEMBER: usize = 192;
const COST_OF_PROGRAM: usize = 2 << 10;
const COST_OF_TABLES: usize = 6 << 20;

pub(super) struct Many {
    frame: Frame,
    members: Buffer<Member>,
    index: Index,
    /// The members that are not in the index, as one pattern and by their ranks.
    rest: Option<Box<Regex>>,
    rest_ranks: Buffer<usize>,
    /// The most bytes that a match of an indexed member can take, if that is bounded.
    max_len: Option<usize>,
    /// A bit for each length of which some gram is only a part of its member.
    partial_lengths: u8,
    looks: LookMatcher,
    /// How many searches have begun.
    searches: Cell<u64>,
    /// Absent if all members are fixed and indexed, since a search then stops soon after its match.
    pub(super) rereading: Option<Rereading>,
}

/// One of the patterns. Its rank is its place among them.
struct Member {
    node: Node,
    /// Whether it can be compared without a program.
    is_fixed: bool,
    program: OnceCell<Box<(Program, Lease)>>,
    /// The latest search that ran its program, which covers the whole text.
    searched: Cell<u64>,
}

/// The best match so far, with the rank of its member.
type Best = Option<(Captures, usize)>;

impl Many {
    /// Takes the root out of `tree`, if it is such a choice.
    pub(super) fn extract(tree: &mut Tree, options: &Options) -> Result<Option<Self>> {
        // Perl's alternatives can call each other, and steer the search.
        let is_perl = matches!(options.syntax, Syntax::Perl | Syntax::Oniguruma);
        let mut frame = Frame {
            group_count: tree.group_count,
            ..Frame::default()
        };
        let Some(alternatives) = frame.find_choice(&mut tree.root) else {
            return Ok(None);
        };
        let is_small = |node: &Node| node.is_fixed() || count_items(node) <= MAX_ITEMS;
        if is_perl || frame.group_count > MAX_GROUPS || !alternatives.iter().all(is_small) {
            return Ok(None);
        }
        let keys = keys::choose(alternatives.iter())?;
        if keys.is_empty() {
            return Ok(None);
        }

        let mut members = Buffer::with_capacity(alternatives.len())?;
        let mut rest_ranks = Buffer::new();
        let mut indexed = keys.iter().map(|key| key.pattern as usize).peekable();
        let mut max_len = Some(0);
        for (rank, node) in std::mem::take(alternatives).into_iter().enumerate() {
            tick()?;
            match indexed.next_if_eq(&rank) {
                Some(_) => max_len = max_len.zip(node.max_len()).map(|(most, len)| len.max(most)),
                None => rest_ranks.push(rank)?,
            }
            members.push(Member {
                is_fixed: node.is_fixed(),
                node,
                program: OnceCell::new(),
                searched: Cell::new(0),
            })?;
        }
        let mut partial_lengths = 0;
        for key in keys.iter() {
            tick()?;
            let member = &members[key.pattern as usize];
            if !member.is_fixed || member.node.max_len() != Some(key.gram.len()) {
                partial_lengths |= 1 << (key.gram.len() - 1);
            }
        }
        let mut rest = None;
        if !rest_ranks.is_empty() {
            let nodes = rest_ranks.iter().map(|&rank| members[rank].node.clone());
            let tree = frame.around(Node::choice(nodes.collect()));
            rest = Some(Box::new(Regex::from_tree(tree, *options)?));
        }
        let reads_on = rest.is_some() || members.iter().any(|member| !member.is_fixed);
        let rereading = reads_on.then(|| Rereading::new(members.len()));
        let mut looks = LookMatcher::new();
        looks.set_line_terminator(options.line_terminator);
        Ok(Some(Self {
            frame,
            members,
            index: Index::new(&keys)?,
            rest,
            rest_ranks,
            max_len,
            partial_lengths,
            looks,
            searches: Cell::new(0),
            rereading,
        }))
    }

    /// What [`Regex::memory_for_a_copy`] adds to the tree.
    pub(super) fn memory_for_a_copy(&self) -> usize {
        let rest = self
            .rest
            .as_ref()
            .map_or(0, |rest| rest.memory_for_a_copy());
        let own = self.members.iter().map(|member| match member.is_fixed {
            true => COST_OF_MEMBER,
            false => COST_OF_MEMBER + COST_OF_PROGRAM,
        });
        own.fold(rest + COST_OF_TABLES, usize::saturating_add)
    }

    /// `owner` is the pattern that it was extracted from.
    pub(super) fn is_match(&self, owner: &Regex, text: &[u8]) -> Result<bool> {
        let search = self.begin_search();
        let narrow = |lengths, end| self.fitting_lengths(lengths, text, end);
        let is_found = self.index.scan(text, narrow, |key, end| {
            let member = &self.members[key.pattern as usize];
            let is_match = match member.is_fixed {
                true => self.fixed_match(key, text, 0, end)?.is_some(),
                false if member.searched.replace(search) == search => false,
                false => {
                    let program = self.program(owner, member)?;
                    owner
                        .backtrack(program, text, 0, Goal::First, |_| ())?
                        .is_some()
                }
            };
            Ok(if is_match {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            })
        })?;
        match &self.rest {
            Some(rest) if !is_found => rest.is_match(text),
            _ => Ok(is_found),
        }
    }

    /// The match that one program for the whole choice would find.
    pub(super) fn find(
        &self,
        owner: &Regex,
        text: &[u8],
        start: usize,
    ) -> Result<Option<Captures>> {
        let by_index = || self.find_by_index(owner, text, start);
        let compile = || {
            let nodes = self.members.iter().map(|member| member.node.clone());
            let tree = self.frame.around(Node::choice(nodes.collect()));
            Regex::from_tree(tree, owner.options)
        };
        match &self.rereading {
            Some(rereading) => rereading.find(text, start, by_index, compile),
            None => by_index(),
        }
    }

    fn find_by_index(&self, owner: &Regex, text: &[u8], start: usize) -> Result<Option<Captures>> {
        let search = self.begin_search();
        let mut best = None;
        let narrow = |lengths, end| self.fitting_lengths(lengths, text, start + end);
        self.index.scan(&text[start..], narrow, |key, end| {
            let end = start + end;
            // No match that holds this gram, or a later one, can begin as early.
            if let (Some((found, _)), Some(max_len)) = (&best, self.max_len)
                && end - Captures::range(found).start.min(end) > max_len
            {
                return Ok(ControlFlow::Break(()));
            }
            let rank = key.pattern as usize;
            let member = &self.members[rank];
            let found = match member.is_fixed {
                true => self
                    .fixed_match(key, text, start, end)?
                    .map(|range| self.frame.captures(range)),
                false if member.searched.replace(search) == search => None,
                false => self.search_member(owner, rank, text, start)?,
            };
            keep_better(&mut best, found, rank, owner);
            Ok(ControlFlow::Continue(()))
        })?;

        // The DFA is much quicker to fail than a program with so many alternatives.
        if let Some(rest) = &self.rest
            && rest.is_match(text)?
            && let Some(other) = rest.captures_at(text, start)?
        {
            match &best {
                Some((found, _)) if found.range().start < other.range().start => {}
                // The ranks may decide, so it must be known which member matched.
                Some((found, _)) if found.range().start == other.range().start => {
                    for &rank in self.rest_ranks.iter() {
                        let found = self.search_member(owner, rank, text, start)?;
                        keep_better(&mut best, found, rank, owner);
                    }
                }
                _ => return Ok(Some(other)),
            }
        }
        Ok(best.map(|(found, _)| found))
    }

    /// Leaves out the `lengths` of whole members that would not fit the frame if they ended at `end`.
    /// That is quicker than looking them up, and with `-x` or `-w` it rules out nearly all.
    #[inline]
    fn fitting_lengths(&self, lengths: u8, text: &[u8], end: usize) -> u8 {
        let mut fitting = lengths & self.partial_lengths;
        let mut whole = lengths & !self.partial_lengths;
        if whole == 0 || !self.all_hold(&self.frame.after, text, end) {
            return fitting;
        }
        while whole != 0 {
            let bit = whole.trailing_zeros();
            whole &= whole - 1;
            let begin = end.checked_sub(bit as usize + 1);
            if begin.is_some_and(|begin| self.all_hold(&self.frame.before, text, begin)) {
                fitting |= 1 << bit;
            }
        }
        fitting
    }

    fn begin_search(&self) -> u64 {
        self.searches.update(|count| count + 1);
        self.searches.get()
    }

    /// The match from `start` on of a member of fixed length, whose gram was found to end at `gram_end`.
    #[inline]
    fn fixed_match(
        &self,
        key: Key,
        text: &[u8],
        start: usize,
        gram_end: usize,
    ) -> Result<Option<Range<usize>>> {
        if gram_end < start + key.end as usize {
            return Ok(None);
        }
        let begin = gram_end - key.end as usize;
        if !self.all_hold(&self.frame.before, text, begin) {
            return Ok(None);
        }
        let mut rest = &text[begin..];
        for part in self.members[key.pattern as usize].node.parts() {
            let len = match part {
                Node::Text(wanted) => {
                    tick_bytes(wanted.len())?;
                    rest.starts_with(wanted).then_some(wanted.len())
                }
                Node::Set(set) => {
                    tick()?;
                    set.match_start(rest)
                }
                _ => None,
            };
            let Some(len) = len else {
                return Ok(None);
            };
            rest = &rest[len..];
        }
        let end = text.len() - rest.len();
        Ok(self
            .all_hold(&self.frame.after, text, end)
            .then_some(begin..end))
    }

    #[inline]
    fn all_hold(&self, looks: &[Node], text: &[u8], at: usize) -> bool {
        looks.iter().all(|node| match node {
            Node::Look(look) => Look::from_repr(look.as_repr())
                .is_some_and(|look| self.looks.matches(look, text, at)),
            _ => false,
        })
    }

    fn search_member(
        &self,
        owner: &Regex,
        rank: usize,
        text: &[u8],
        start: usize,
    ) -> Result<Option<Captures>> {
        let program = self.program(owner, &self.members[rank])?;
        owner.backtrack(program, text, start, owner.goal(), Captures::new)
    }

    fn program<'a>(&self, owner: &Regex, member: &'a Member) -> Result<&'a Program> {
        if let Some(compiled) = member.program.get() {
            return Ok(&compiled.0);
        }
        let lease =
            Lease::new(size_of::<Program>() + (1 + self.frame.group_count) * size_of::<usize>())?;
        let program = Program::compile(&self.frame.around(member.node.clone()), &owner.options)?;
        // Another process may have compiled it inside a tick.
        Ok(&member.program.get_or_init(|| Box::new((program, lease))).0)
    }
}

/// The leftmost match wins, then the longest if the syntax wants that, and then the first listed.
fn keep_better(best: &mut Best, found: Option<Captures>, rank: usize, owner: &Regex) {
    let order = |found: &Captures, rank: usize| {
        let Range { start, end } = found.range();
        (start, Reverse(owner.options.longest.then_some(end)), rank)
    };
    if let Some(found) = found
        && best
            .as_ref()
            .is_none_or(|(known, known_rank)| order(&found, rank) < order(known, *known_rank))
    {
        *best = Some((found, rank));
    }
}
