//! The steps that the backtracker runs, and their compiler.

use std::rc::Rc;

use regex_automata::util::look::{Look, LookMatcher};
use regex_syntax::hir;
use smallvec::SmallVec;
use vbash_kernel::{Buffer, Error, Lease, Result, catch_stop, tick};

use super::set::{ByteSet, CharSet};
use super::tree::{Enclosure, Node, Repetition, Tree, UNBOUNDED, too_big};
use super::words::Words;
use super::{Options, quick};

const MAX_STEPS: usize = 4 << 20;
const LARGE_PROGRAM: usize = 256;
/// With this many plain alternatives, looking them up beats trying each.
const MANY_WORDS: usize = 16;

/// The index of a step.
pub(super) type Address = usize;
/// The index of a position that is saved, and restored on backtracking.
pub(super) type Register = usize;
/// A step's column in the table of visited states, if it has one.
pub(super) type Column = Option<u32>;

pub(super) enum Step {
    Text(SmallVec<[u8; 16]>),
    Words(Box<Words>, Column),
    Set(Rc<CharSet>),
    Run(Run),
    Look(Look),
    /// Tries the first address, then the second.
    Split(Address, Address, Column),
    Jump(Address),
    Save(Register),
    /// Ends a group whose start is in the register, or returns if the group was called.
    Close(usize, Register),
    /// Goes round a loop again if the round that began at `mark` took text. Otherwise the loop ends, or fails if it
    /// has an `entry` and an earlier round took text.
    Loop {
        head: Address,
        mark: Register,
        entry: Option<Register>,
    },
    Backreference {
        group: usize,
        ignores_case: bool,
    },
    /// Runs the following steps on their own, up to `Accept`, and goes on at `next`.
    Enclosed {
        enclosure: Enclosure,
        max_len: usize,
        next: Address,
    },
    JumpUnlessSet(usize, Address),
    Call(usize),
    SearchStart,
    Skip,
    Fail,
    Accept,
}

/// A greedy repetition of one character.
pub(super) struct Run {
    pub(super) set: Rc<CharSet>,
    pub(super) min: u32,
    pub(super) max: u32,
    /// Whether what follows could gain from a shorter run.
    pub(super) gives_back: bool,
    pub(super) column: Column,
}

impl Run {
    #[inline]
    pub(super) fn is_unbounded(&self) -> bool {
        self.max == UNBOUNDED
    }
}

pub(super) struct Program {
    pub(super) steps: Buffer<Step>,
    /// Where each group begins, for calls.
    pub(super) group_addresses: Vec<Address>,
    /// The first registers hold the two ends of each group.
    pub(super) slot_count: usize,
    pub(super) register_count: usize,
    pub(super) column_count: usize,
    /// Whether a state's fate depends on its step and position alone, so that none need be tried twice.
    pub(super) is_polynomial: bool,
    /// The bytes that a match can start with, unless it may be empty.
    pub(super) first_bytes: Option<ByteSet>,
    /// The same if they are at most three, with repeats to fill it.
    pub(super) few_first_bytes: Option<[u8; 3]>,
    /// Whether `quick` can run it, and whether it then has no choice to make.
    pub(super) is_small: bool,
    pub(super) is_straight: bool,
    pub(super) is_anchored: bool,
    /// Whether every match begins with the required text, so that a search can start where that occurs.
    pub(super) starts_with_required: bool,
    pub(super) looks: LookMatcher,
    pub(super) utf8: bool,
    is_posix: bool,
    /// Whether the steps being emitted lie inside an enclosure.
    is_enclosed: bool,
    lease: Lease,
}

impl Program {
    pub(super) fn compile(tree: &Tree, options: &Options) -> Result<Self> {
        let root = &tree.root;
        let slot_count = 2 * (tree.group_count + 1);
        let mut first_bytes = ByteSet::default();
        let may_be_empty = root.add_first_bytes(&mut first_bytes);
        // An anchor or a word boundary takes no text.
        let leading = root
            .parts()
            .iter()
            .find(|part| !matches!(part, Node::Look(_)));
        let leading_text = leading.and_then(|part| part.head().as_text());
        let mut program = Self {
            steps: Buffer::new(),
            group_addresses: vec![0; tree.group_count + 1],
            slot_count,
            register_count: slot_count,
            column_count: 0,
            is_polynomial: true,
            first_bytes: (!may_be_empty).then_some(first_bytes),
            few_first_bytes: if may_be_empty {
                None
            } else {
                at_most_three(first_bytes)
            },
            is_small: false,
            is_straight: false,
            is_anchored: matches!(root.head(), Node::Look(hir::Look::Start)),
            starts_with_required: leading_text.is_some() && leading_text == root.required_text(),
            looks: LookMatcher::new(),
            utf8: options.utf8,
            is_posix: options.longest,
            is_enclosed: false,
            lease: Lease::default(),
        };
        program.looks.set_line_terminator(options.line_terminator);
        program.node(root)?;
        program.emit(Step::Accept)?;
        program.make_runs_possessive()?;
        program.is_small = !program.is_large() && quick::can_run(&program);
        let is_choice = |step: &Step| {
            matches!(
                step,
                Step::Split(..)
                    | Step::Run(Run {
                        gives_back: true,
                        ..
                    })
            )
        };
        program.is_straight = program.is_small && !program.steps.iter().any(is_choice);
        Ok(program)
    }

    pub(super) fn memory_usage(&self) -> usize {
        2 * self.steps.len() * size_of::<Step>() + self.lease.bytes()
    }

    pub(super) fn is_large(&self) -> bool {
        self.steps.len() > LARGE_PROGRAM
    }

    /// Whether failing to match may take much longer than a DFA would.
    pub(super) fn is_costly(&self) -> bool {
        !self.is_polynomial || self.is_large()
    }

    fn emit(&mut self, step: Step) -> Result<Address> {
        if self.steps.len() >= MAX_STEPS {
            return Err(too_big());
        }
        let address = self.steps.len();
        self.steps.push(step)?;
        Ok(address)
    }

    /// Leaves room for a step that points ahead.
    fn reserve(&mut self) -> Result<Address> {
        self.emit(Step::Fail)
    }

    fn column(&mut self) -> Column {
        let column = self.column_count as u32;
        self.column_count += 1;
        // A state inside an enclosure may have succeeded, so having been there proves nothing.
        if self.is_enclosed { None } else { Some(column) }
    }

    /// Emits a step that saves the position in a new register.
    fn save(&mut self) -> Result<Register> {
        let register = self.register_count;
        self.register_count += 1;
        self.emit(Step::Save(register))?;
        Ok(register)
    }

    fn node(&mut self, node: &Node) -> Result<()> {
        tick()?;
        // These depend on the way that led to a state, which the memo does not record.
        if matches!(
            node,
            Node::Backreference { .. } | Node::IfGroup(..) | Node::Call(_) | Node::Skip
        ) {
            self.is_polynomial = false;
        }
        let step = match node {
            Node::Empty => return Ok(()),
            Node::Sequence(parts) => return parts.iter().try_for_each(|part| self.node(part)),
            Node::Choice(alternatives) => return self.choice(alternatives),
            Node::Repeat(inner, repetition) => return self.repeat(inner, *repetition),
            Node::Enclosed(enclosure, inner) => return self.enclosed(*enclosure, inner),
            Node::IfGroup(group, branches) => return self.conditional(*group, branches),
            Node::Text(text) => {
                self.lease.grow(text.len())?;
                Step::Text(text.clone())
            }
            Node::Set(set) => Step::Set(set.clone()),
            Node::Look(look) => Look::from_repr(look.as_repr()).map_or(Step::Fail, Step::Look),
            Node::Group(group, inner) => {
                self.group_addresses[*group] = self.steps.len();
                let start = self.save()?;
                self.node(inner)?;
                Step::Close(*group, start)
            }
            &Node::Backreference {
                group,
                ignores_case,
            } => Step::Backreference {
                group,
                ignores_case,
            },
            Node::Call(group) => Step::Call(*group),
            Node::Keep => Step::Save(0),
            Node::SearchStart => Step::SearchStart,
            Node::Skip => Step::Skip,
        };
        self.emit(step)?;
        Ok(())
    }

    fn choice(&mut self, alternatives: &[Node]) -> Result<()> {
        let words = || alternatives.iter().filter_map(Node::as_text);
        if alternatives.len() >= MANY_WORDS && words().count() == alternatives.len() {
            let size = words().map(|word| word.len() + size_of::<Step>()).sum();
            self.lease.grow(size)?;
            let words = catch_stop(|| Words::new(words()))?;
            let column = self.column();
            self.emit(Step::Words(Box::new(words), column))?;
            return Ok(());
        }
        let Some((last, others)) = alternatives.split_last() else {
            self.emit(Step::Fail)?;
            return Ok(());
        };
        let mut exits = Vec::new();
        for alternative in others {
            let split = self.reserve()?;
            self.node(alternative)?;
            exits.push(self.reserve()?);
            self.split_to_end(split, true);
        }
        self.node(last)?;
        for exit in exits {
            self.jump_to_end(exit);
        }
        Ok(())
    }

    /// Makes the step at `split` a choice between the next step and what will be emitted next.
    fn split_to_end(&mut self, split: Address, prefers_next: bool) {
        let next = split + 1;
        let end = self.steps.len();
        let column = self.column();
        self.steps[split] = if prefers_next {
            Step::Split(next, end, column)
        } else {
            Step::Split(end, next, column)
        };
    }

    fn jump_to_end(&mut self, jump: Address) {
        self.steps[jump] = Step::Jump(self.steps.len());
    }

    fn repeat(&mut self, inner: &Node, repetition: Repetition) -> Result<()> {
        let Repetition {
            min,
            max,
            is_greedy,
        } = repetition;
        // A run is one tight loop, and needs one fallback in place of one for each character.
        if is_greedy && let Some(set) = single_character(inner) {
            let run = Run {
                set,
                min,
                max,
                gives_back: true,
                column: self.column(),
            };
            self.emit(Step::Run(run))?;
            return Ok(());
        }
        if max == 0 {
            // Its groups can still be called.
            let jump = self.reserve()?;
            self.node(inner)?;
            self.jump_to_end(jump);
            return Ok(());
        }
        if max == UNBOUNDED {
            // The loop itself is the last of the copies that must match.
            for _ in 1..min {
                self.node(inner)?;
            }
            return self.unbounded(inner, min > 0, is_greedy);
        }
        for _ in 0..min {
            self.node(inner)?;
        }
        // Leaving out one optional copy leaves out all that follow it.
        let mut splits = Vec::new();
        for _ in min..max {
            splits.push(self.reserve()?);
            self.node(inner)?;
        }
        for split in splits {
            self.split_to_end(split, is_greedy);
        }
        Ok(())
    }

    /// `inner*`, or `inner+` with `at_least_once`.
    fn unbounded(&mut self, inner: &Node, at_least_once: bool, is_greedy: bool) -> Result<()> {
        let may_be_empty = inner.add_first_bytes(&mut ByteSet::default());
        // POSIX allows an empty round only if no round took text.
        let entry = if may_be_empty && self.is_posix {
            Some(self.save()?)
        } else {
            None
        };
        // The first round jumps over the choice to leave.
        if at_least_once {
            self.emit(Step::Jump(self.steps.len() + 2))?;
        }
        let head = self.reserve()?;
        let mark = if may_be_empty {
            Some(self.save()?)
        } else {
            None
        };
        self.node(inner)?;
        let back = match mark {
            // A round that took no text must end the loop, or it would never end.
            Some(mark) => Step::Loop { head, mark, entry },
            None => Step::Jump(head),
        };
        self.emit(back)?;
        self.split_to_end(head, is_greedy);
        Ok(())
    }

    fn enclosed(&mut self, enclosure: Enclosure, inner: &Node) -> Result<()> {
        let max_len = match enclosure {
            Enclosure::Behind { .. } => inner
                .max_len()
                .ok_or_else(|| Error::new("lookbehind assertion is not fixed length"))?,
            _ => 0,
        };
        let start = self.reserve()?;
        let was_enclosed = self.is_enclosed;
        self.is_enclosed = true;
        self.node(inner)?;
        self.is_enclosed = was_enclosed;
        let next = self.emit(Step::Accept)? + 1;
        self.steps[start] = Step::Enclosed {
            enclosure,
            max_len,
            next,
        };
        Ok(())
    }

    fn conditional(&mut self, group: usize, [yes, no]: &[Node; 2]) -> Result<()> {
        let test = self.reserve()?;
        self.node(yes)?;
        let exit = self.reserve()?;
        self.steps[test] = Step::JumpUnlessSet(group, exit + 1);
        self.node(no)?;
        self.jump_to_end(exit);
        Ok(())
    }

    /// Finds the runs that need never give characters back, because what follows could not take them.
    fn make_runs_possessive(&mut self) -> Result<()> {
        if !self.is_polynomial {
            return Ok(());
        }
        for address in 0..self.steps.len() {
            tick()?;
            let (before, after) = self.steps.split_at_mut(address + 1);
            let Step::Run(run) = &mut before[address] else {
                continue;
            };
            let taken = run.set.first_bytes();
            let mut following = after
                .iter()
                .skip_while(|step| matches!(step, Step::Save(_) | Step::Close(..)));
            run.gives_back = match following.next() {
                Some(Step::Text(text)) => taken.contains(text[0]),
                Some(Step::Set(set) | Step::Run(Run { set, min: 1.., .. })) => {
                    taken.intersects(&set.first_bytes())
                }
                Some(Step::Look(Look::End)) => false,
                // Only the last `Accept` ends the match. An enclosure's may need a shorter run.
                Some(Step::Accept) => following.next().is_some(),
                _ => true,
            };
        }
        Ok(())
    }
}

fn at_most_three(set: ByteSet) -> Option<[u8; 3]> {
    if set.len() > 3 {
        return None;
    }
    let mut bytes = set.iter();
    let first = bytes.next()?;
    Some([
        first,
        bytes.next().unwrap_or(first),
        bytes.next().unwrap_or(first),
    ])
}

fn single_character(node: &Node) -> Option<Rc<CharSet>> {
    match (node, node.as_text()) {
        (Node::Set(set), _) => Some(set.clone()),
        (_, Some(&[byte])) => Some(Rc::new(CharSet::of_byte(byte))),
        _ => None,
    }
}
