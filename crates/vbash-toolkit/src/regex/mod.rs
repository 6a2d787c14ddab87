//! POSIX and Perl regular expressions, for every command.
//!
//! Each syntax is parsed into one tree, which a backtracker runs: it is cheap to build, gives groups, and ticks.
//! Once a pattern has seen enough text, a lazy DFA answers whether a text matches at all.

mod backtrack;
mod bracket;
mod cache;
mod captures;
mod clue;
mod cursor;
mod dfa;
mod literal;
mod memo;
mod options;
mod perl;
mod posix;
mod program;
mod rust;
mod set;
#[cfg(test)]
mod tests;
mod tree;

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use vbash_kernel::{Lease, Result, Worker, tick, tick_bytes};

use self::backtrack::{Goal, Scratch};
pub use self::cache::compile;
pub use self::captures::{Captures, Matches};
use self::clue::Clue;
use self::dfa::{Dfa, Verdict};
use self::literal::Literal;
pub use self::options::{Extent, Options, Syntax};
use self::program::Program;
use self::tree::{Node, Tree};

/// The bytes of text, times the length of the program, after which building a DFA pays.
const DFA_THRESHOLD: usize = 64 << 10;
/// The bytes of text that are enough to tell a rare clue from a common one.
const CLUE_THRESHOLD: usize = 8 << 10;

/// A compiled pattern. Its memory is charged, and its searches tick.
pub struct Regex {
    tree: Tree,
    options: Options,
    /// Text that every match holds.
    required: Option<Literal>,
    /// `None` if the pattern is nothing but `required`.
    program: Option<Program>,
    /// Taken during a search, because another process may use this pattern inside a tick.
    scratch: Cell<Option<Box<Scratch>>>,
    work: Cell<usize>,
    dfa: OnceCell<Option<Box<Dfa>>>,
    clue: OnceCell<Option<Clue>>,
    _lease: Lease,
}

impl Regex {
    /// Compiles `pattern`. The error is the message that the GNU tools give, such as `Unmatched ( or \(`.
    pub fn new(pattern: &[u8], options: Options) -> Result<Self> {
        Self::any_of([pattern], options)
    }

    /// Compiles a pattern that matches what any of `patterns` does. Each numbers its own groups.
    pub fn any_of<'a>(
        patterns: impl IntoIterator<Item = &'a [u8]>,
        options: Options,
    ) -> Result<Self> {
        let mut lease = Lease::new(size_of::<Self>())?;
        let tree = Tree::parse(patterns, &options, &mut lease)?;
        let required = tree.root.required_text().map(Literal::new);
        let program = match tree.root {
            Node::Text(_) => None,
            _ => Some(Program::compile(&tree, &options)?),
        };
        let (scratch, work, dfa, clue) = Default::default();
        Ok(Self {
            tree,
            options,
            required,
            program,
            scratch,
            work,
            dfa,
            clue,
            _lease: lease,
        })
    }

    /// How many groups it has, not counting the whole match.
    #[inline]
    pub fn group_count(&self) -> usize {
        self.tree.group_count
    }

    /// The name of a group, counted from 1.
    pub fn group_name(&self, group: usize) -> Option<&str> {
        self.tree
            .names
            .iter()
            .find(|(_, index)| *index == group)
            .map(|(name, _)| name.as_str())
    }

    /// The number of the group with this name.
    pub fn group_named(&self, name: &[u8]) -> Option<usize> {
        self.tree.group_named(name)
    }

    /// What GNU grep would warn about.
    pub fn warnings(&self) -> &[&'static str] {
        &self.tree.warnings
    }

    /// Whether it matches anywhere in `text`.
    pub fn is_match(&self, text: &[u8]) -> Result<bool> {
        self.find_required(text, 0)?
            .map_or(Ok(false), |at| self.confirm(text, Some(at)))
    }

    /// The first match that starts at `start` or later. Anchors and word boundaries still see all of `text`.
    pub fn find_at(&self, text: &[u8], start: usize) -> Result<Option<Range<usize>>> {
        self.search(text, start, |slots| slots[0]..slots[1])
    }

    /// As [`find_at`](Self::find_at), with the groups.
    pub fn captures_at(&self, text: &[u8], start: usize) -> Result<Option<Captures>> {
        self.search(text, start, Captures::new)
    }

    /// The matches that do not overlap, as sed and awk see them: none is empty right after another.
    #[inline]
    pub fn matches<'a>(&'a self, text: &'a [u8]) -> Matches<'a> {
        self.matches_from(text, 0)
    }

    /// Those from `start` on.
    #[inline]
    pub fn matches_from<'a>(&'a self, text: &'a [u8], start: usize) -> Matches<'a> {
        Matches::new(self, text, start)
    }

    /// The first line of `text` from `start` on that holds a match, without its `terminator`.
    pub fn find_line(
        &self,
        text: &[u8],
        mut start: usize,
        terminator: u8,
    ) -> Result<Option<Range<usize>>> {
        let prefixes = self
            .dfa(text.len().saturating_sub(start))?
            .and_then(Dfa::prefixes);
        let by_prefix = prefixes.filter(|_| self.required.as_ref().is_none_or(Literal::is_short));
        let usual = |text: &[u8], start| match by_prefix {
            Some(prefixes) => literal::find_any(prefixes, text, start),
            None => self.find_required(text, start),
        };
        if self.program.is_some()
            && self.clue.get().is_none()
            && text.len().saturating_sub(start) >= CLUE_THRESHOLD
        {
            let rarer = Clue::rarer_than(usual, &self.tree.root, prefixes, &text[start..])?;
            self.clue.get_or_init(|| rarer);
        }
        let clue = self.clue.get().and_then(Option::as_ref);
        while start < text.len() {
            let candidate =
                clue.map_or_else(|| usual(text, start), |clue| clue.find(text, start))?;
            let Some(at) = candidate else { break };
            let line_start = memchr::memrchr(terminator, &text[start..at])
                .map_or(start, |offset| start + offset + 1);
            let line_end =
                memchr::memchr(terminator, &text[at..]).map_or(text.len(), |offset| at + offset);
            let required_at = (clue.is_none() && by_prefix.is_none()).then_some(at - line_start);
            let is_whole = self.program.is_some()
                || self
                    .required
                    .as_ref()
                    .is_none_or(|all| at + all.len() <= line_end);
            if is_whole && self.confirm(&text[line_start..line_end], required_at)? {
                return Ok(Some(line_start..line_end));
            }
            start = line_end + 1;
        }
        Ok(None)
    }

    #[inline]
    fn find_required(&self, text: &[u8], start: usize) -> Result<Option<usize>> {
        match &self.required {
            Some(required) => required.find(text, start),
            None => tick().map(|()| Some(start)),
        }
    }

    /// Whether a candidate matches. `required_at` is where it first holds what is required, if that is known.
    #[inline]
    fn confirm(&self, text: &[u8], required_at: Option<usize>) -> Result<bool> {
        let Some(program) = &self.program else {
            return Ok(true);
        };
        let start = required_at
            .filter(|_| program.starts_with_required)
            .unwrap_or(0);
        match self
            .dfa(text.len())?
            .map_or(Ok(Verdict::Unsure), |dfa| dfa.judge(text, start))?
        {
            Verdict::Unsure => Ok(self
                .backtrack(program, text, 0, Goal::First, |_| ())?
                .is_some()),
            verdict => Ok(verdict == Verdict::Match),
        }
    }

    #[inline]
    fn search<T>(
        &self,
        text: &[u8],
        start: usize,
        read: impl FnOnce(&[usize]) -> T,
    ) -> Result<Option<T>> {
        if start > text.len() {
            return Ok(None);
        }
        let Some(at) = self.find_required(text, start)? else {
            return Ok(None);
        };
        let Some(program) = &self.program else {
            return Ok(Some(read(&[
                at,
                at + self.required.as_ref().map_or(0, Literal::len),
            ])));
        };
        if program.is_costly()
            && let Some(dfa) = self.dfa(text.len() - start)?
            && dfa.judge(text, start)? == Verdict::NoMatch
        {
            return Ok(None);
        }
        let start = if program.starts_with_required {
            at
        } else {
            start
        };
        self.backtrack(
            program,
            text,
            start,
            if self.options.longest {
                Goal::Longest
            } else {
                Goal::First
            },
            read,
        )
    }

    fn backtrack<T>(
        &self,
        program: &Program,
        text: &[u8],
        start: usize,
        goal: Goal,
        read: impl FnOnce(&[usize]) -> T,
    ) -> Result<Option<T>> {
        let mut scratch = self.scratch.take().unwrap_or_default();
        let found = scratch.search(program, text, start, goal)?.map(read);
        self.scratch.set(Some(scratch));
        Ok(found)
    }

    /// The DFA, if this pattern has earned one, counting `bytes` more of text.
    #[inline]
    fn dfa(&self, bytes: usize) -> Result<Option<&Dfa>> {
        match self.dfa.get() {
            Some(dfa) => Ok(dfa.as_deref()),
            None => self.earn_dfa(bytes),
        }
    }

    fn earn_dfa(&self, bytes: usize) -> Result<Option<&Dfa>> {
        let Some(program) = &self.program else {
            return Ok(None);
        };
        self.work.set(
            self.work
                .get()
                .saturating_add(bytes.saturating_mul(program.steps.len())),
        );
        if self.work.get() < DFA_THRESHOLD && program.is_polynomial {
            return Ok(None);
        }
        let built = Dfa::build(&self.tree, &self.options)?.map(Box::new);
        Ok(self.dfa.get_or_init(|| built).as_deref())
    }
}

/// Runs library code that does not tick: on a worker if it may take long, so that a timeout still lands.
pub fn run_foreign<T: Send + 'static>(
    may_take_long: bool,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    if may_take_long {
        return Worker::start(work)?.join();
    }
    let result = work();
    tick_bytes(usize::MAX).map(|()| result)
}
