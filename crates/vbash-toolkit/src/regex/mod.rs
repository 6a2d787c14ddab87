//! POSIX and Perl regular expressions, for every command.
//!
//! Each syntax (`posix`, `perl`, `rust`) is parsed into one `tree`. A search then uses up to three engines, the
//! cheapest first:
//!
//! 1. A substring search (`literal`) looks for the text that every match holds. A pattern of plain text needs no more.
//! 2. A lazy DFA (`dfa`, on regex-automata) tells whether there is a match, but not where. It is costly to build, so a
//!    pattern gets one only after it has seen enough text.
//! 3. A backtracker (`program`, `backtrack`) finds where a match and its groups lie, and decides whatever the DFA
//!    cannot. Its `memo` keeps the time polynomial. Patterns that cannot use the memo have a limit on their work.
//!    A small program first runs on the stack (`quick`), which settles most searches.
//!
//! A choice of very many patterns (`many`) looks each up by a short text (`keys`, `grams`), and tries only those found.
//! On a long text with many matches, `rereading` gives way to one program for them all.
//!
//! [`Regex::find_line`] searches many lines at once, and runs the engines only on those that a `prefilter` picks.

mod attempts;
mod backtrack;
mod bracket;
mod cache;
mod captures;
mod class;
mod cursor;
mod dfa;
mod factor;
mod foreign;
mod frame;
mod grams;
mod keys;
mod lines;
mod literal;
mod many;
mod memo;
mod options;
mod perl;
mod posix;
mod prefilter;
mod program;
mod quick;
mod rereading;
mod rust;
mod sample;
mod set;
#[cfg(test)]
mod tests;
mod translate;
mod tree;
mod words;

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use vbash_kernel::{Lease, Result, tick};

use self::backtrack::{Goal, Scratch};
pub use self::bracket::BARE_CLASS;
pub use self::cache::compile;
pub use self::captures::{Captures, Matches};
use self::dfa::{Dfa, Verdict};
pub use self::foreign::run_foreign;
use self::literal::Literal;
use self::many::Many;
pub use self::options::{Extent, Options, Syntax};
use self::program::Program;
use self::quick::Outcome;
use self::sample::RareLiterals;
use self::tree::{Node, Tree};

/// The bytes of text, times the length of the program, after which building a DFA pays.
const DFA_THRESHOLD: usize = 64 << 10;

/// A compiled pattern. Its memory is charged, and its searches tick.
pub struct Regex {
    tree: Tree,
    options: Options,
    matcher: Matcher,
    /// Taken during a search, because another process may use this pattern inside a tick.
    scratch: Cell<Option<Box<Scratch>>>,
    /// The work so far, which counts towards [`DFA_THRESHOLD`].
    work: Cell<usize>,
    /// Unset until a DFA pays, and then `None` if it would be too large.
    dfa: OnceCell<Option<Box<Dfa>>>,
    /// Unset until some input has been sampled, and then `None` if nothing beat the default prefilter.
    rare_literals: OnceCell<Option<RareLiterals>>,
    lease: Lease,
}

/// What finds the matches of a pattern.
enum Matcher {
    /// The pattern is plain text, so each occurrence is a match.
    Literal(Literal),
    Program {
        program: Program,
        /// The longest text that every match holds.
        required: Option<Literal>,
    },
    Many(Box<Many>),
}

impl Matcher {
    fn new(tree: &Tree, options: &Options) -> Result<Self> {
        if let Node::Text(text) = &tree.root {
            return Ok(Self::Literal(Literal::new(text)));
        }
        Ok(Self::Program {
            required: tree.root.required_text().map(Literal::new),
            program: Program::compile(tree, options)?,
        })
    }

    #[inline]
    fn required(&self) -> Option<&Literal> {
        match self {
            Self::Literal(literal) => Some(literal),
            Self::Program { required, .. } => required.as_ref(),
            Self::Many(_) => None,
        }
    }

    #[inline]
    fn program(&self) -> Option<&Program> {
        match self {
            Self::Literal(_) | Self::Many(_) => None,
            Self::Program { program, .. } => Some(program),
        }
    }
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
        let mut tree = Tree::parse(patterns, &options, &mut lease)?;
        let matcher = match Many::extract(&mut tree, &options)? {
            Some(many) => Matcher::Many(Box::new(many)),
            None => Matcher::new(&tree, &options)?,
        };
        Ok(Self::assemble(tree, options, matcher, lease))
    }

    /// The caller has charged the tree.
    fn from_tree(tree: Tree, options: Options) -> Result<Self> {
        let matcher = Matcher::new(&tree, &options)?;
        Ok(Self::assemble(
            tree,
            options,
            matcher,
            Lease::new(size_of::<Self>())?,
        ))
    }

    fn assemble(tree: Tree, options: Options, matcher: Matcher, lease: Lease) -> Self {
        Self {
            tree,
            options,
            matcher,
            scratch: Cell::new(None),
            work: Cell::new(0),
            dfa: OnceCell::new(),
            rare_literals: OnceCell::new(),
            lease,
        }
    }

    /// Those that it was compiled with.
    pub fn options(&self) -> Options {
        self.options
    }

    /// The memory with which another thread can compile the same pattern, and search as fast.
    pub fn memory_for_a_copy(&self) -> usize {
        let engines = match &self.matcher {
            Matcher::Literal(_) => 0,
            Matcher::Program { program, .. } => {
                program.memory_usage() + Dfa::memory_wanted(&self.tree)
            }
            Matcher::Many(many) => many.memory_for_a_copy(),
        };
        self.lease.bytes().saturating_add(engines)
    }

    /// How many groups it has, not counting the whole match.
    #[inline]
    pub fn group_count(&self) -> usize {
        self.tree.group_count
    }

    /// The name of a group, counted from 1.
    pub fn group_name(&self, group: usize) -> Option<&str> {
        let (name, _) = self.tree.names.iter().find(|(_, index)| *index == group)?;
        Some(name)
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
        if let Some(program) = self.matcher.program()
            && program.fails_at_once()
        {
            return Ok(self
                .backtrack(program, text, 0, Goal::First, |_| ())?
                .is_some());
        }
        match self.find_required(text, 0)? {
            Some(at) => self.confirm(text, Some(at)),
            None => Ok(false),
        }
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

    /// Where the text that every match holds first occurs, or `start` if the pattern has no such text.
    #[inline]
    fn find_required(&self, text: &[u8], start: usize) -> Result<Option<usize>> {
        if let Some(required) = self.matcher.required() {
            return required.find(text, start);
        }
        tick()?;
        Ok(Some(start))
    }

    /// Whether a candidate matches. `required_at` is where it first holds the required text, if that is known.
    #[inline]
    fn confirm(&self, text: &[u8], required_at: Option<usize>) -> Result<bool> {
        let program = match &self.matcher {
            Matcher::Literal(_) => return Ok(true),
            Matcher::Many(many) => return many.is_match(self, text),
            Matcher::Program { program, .. } => program,
        };
        let start = match required_at {
            Some(at) if program.starts_with_required => at,
            _ => 0,
        };
        // A program without choices that starts at the right place is done before a DFA has started.
        let is_placed =
            program.is_anchored || required_at.is_some() && program.starts_with_required;
        let dfa = if is_placed && program.is_straight {
            None
        } else {
            self.dfa(text.len())?
        };
        let verdict = match dfa {
            Some(dfa) => dfa.search(text, start)?,
            None => Verdict::Unsure,
        };
        match verdict {
            Verdict::Match => Ok(true),
            Verdict::NoMatch => Ok(false),
            Verdict::Unsure => {
                // Any match will do, so there is no need to look for the longest.
                let found = self.backtrack(program, text, start, Goal::First, |_| ())?;
                Ok(found.is_some())
            }
        }
    }

    /// Finds the first match from `start` on, and gives `read` the two ends of each of its groups.
    #[inline]
    fn search<T>(
        &self,
        text: &[u8],
        start: usize,
        read: impl Fn(&[usize]) -> T,
    ) -> Result<Option<T>> {
        if start > text.len() {
            return Ok(None);
        }
        if let Some(program) = self.matcher.program()
            && program.fails_at_once()
        {
            return self.backtrack(program, text, start, self.goal(), read);
        }
        let Some(at) = self.find_required(text, start)? else {
            return Ok(None);
        };
        let program = match &self.matcher {
            Matcher::Literal(literal) => return Ok(Some(read(&[at, at + literal.len()]))),
            Matcher::Many(many) => {
                return Ok(many
                    .find(self, text, start)?
                    .map(|found| read(found.slots())));
            }
            Matcher::Program { program, .. } => program,
        };
        // The DFA cannot tell where a match lies, so its pass pays only where backtracking is slow to fail.
        if program.is_costly()
            && let Some(dfa) = self.dfa(text.len() - start)?
            && dfa.search(text, start)? == Verdict::NoMatch
        {
            return Ok(None);
        }
        let start = if program.starts_with_required {
            at
        } else {
            start
        };
        self.backtrack(program, text, start, self.goal(), read)
    }

    #[inline]
    fn goal(&self) -> Goal {
        if self.options.longest {
            Goal::Longest
        } else {
            Goal::First
        }
    }

    fn backtrack<T>(
        &self,
        program: &Program,
        text: &[u8],
        mut start: usize,
        goal: Goal,
        read: impl Fn(&[usize]) -> T,
    ) -> Result<Option<T>> {
        if program.is_small {
            match quick::search(program, text, start, goal, &read)? {
                Outcome::Found(found) => return Ok(Some(found)),
                Outcome::NotFound => return Ok(None),
                Outcome::GaveUp(at) => start = at,
            }
        }
        let mut scratch = self.scratch.take().unwrap_or_default();
        let found = scratch.search(program, text, start, goal)?.map(read);
        self.scratch.set(Some(scratch));
        Ok(found)
    }

    /// The DFA, if one pays by now, counting `bytes` more of text.
    #[inline]
    fn dfa(&self, bytes: usize) -> Result<Option<&Dfa>> {
        match self.dfa.get() {
            Some(dfa) => Ok(dfa.as_deref()),
            None => self.build_dfa_if_due(bytes),
        }
    }

    fn build_dfa_if_due(&self, bytes: usize) -> Result<Option<&Dfa>> {
        let Some(program) = self.matcher.program() else {
            return Ok(None);
        };
        let more_work = bytes.saturating_mul(program.steps.len());
        let work = self.work.get().saturating_add(more_work);
        self.work.set(work);
        // A pattern that may take exponential time gets its DFA at once, however short the text is.
        if work < DFA_THRESHOLD && program.is_polynomial {
            return Ok(None);
        }
        let built = Dfa::build(&self.tree, &self.options)?.map(Box::new);
        Ok(self.dfa.get_or_init(|| built).as_deref())
    }
}
