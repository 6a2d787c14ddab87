//! Runs a program on a text, by trying its choices in order.

use vbash_kernel::{Buffer, Error, Result, tick, tick_bytes};

use super::memo::Memo;
use super::program::{Address, Column, Program, Register, Run, Step};
use super::set::{cases, char_len, decode};
use super::tree::{Enclosure, UNBOUNDED};

pub(super) const UNSET: usize = usize::MAX;

/// The work after which a search looks at how it is doing, and the work for each byte that still counts as linear.
const FREE_WORK: usize = 1 << 10;
const WORK_PER_BYTE: usize = 8;
/// The work for one starting position after which a pattern that cannot use the memo is given up.
const BACKTRACK_LIMIT: usize = 200_000_000;
/// The most bytes that a run takes between ticks.
const STRIDE: usize = 16 << 10;
/// The most entries that stay allocated between searches.
const MAX_KEPT: usize = 4 << 10;
/// The registers before those of a call: its group and its return address.
const FRAME_HEADER: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// The first match that the order of the choices leads to.
    First,
    /// The longest match, by the first way that reaches its end.
    Longest,
    /// A match that ends at this position, for a lookbehind.
    EndingAt(usize),
}

impl Goal {
    #[inline]
    fn allows_end(self, end: usize) -> bool {
        match self {
            Self::EndingAt(wanted) => end == wanted,
            Self::First | Self::Longest => true,
        }
    }
}

/// What to do when the way being tried fails.
#[derive(Clone, Copy)]
enum Fallback {
    /// Tries the other way of a choice.
    Resume { address: Address, at: usize },
    /// Resumes after a run that now ends at `at`, one character sooner, but not before `min`.
    Shorten { address: u32, min: usize, at: usize },
    /// Gives a register its old value back.
    Restore(Register, usize),
    /// Undoes a call or a return.
    RestoreFrame(usize),
    /// Gives up this starting position, and all before the one given.
    Skip(usize),
}

/// The memory of a search, kept for the next.
#[derive(Default)]
pub(super) struct Scratch {
    fallbacks: Buffer<Fallback>,
    registers: Buffer<usize>,
    /// The groups of the best match so far.
    best: Buffer<usize>,
    memo: Memo,
}

impl Scratch {
    /// The two ends of each group in the first match from `start` on.
    pub(super) fn search(
        &mut self,
        program: &Program,
        text: &[u8],
        start: usize,
        goal: Goal,
    ) -> Result<Option<&[usize]>> {
        self.registers.clear();
        self.registers.resize(program.register_count, UNSET)?;
        self.fallbacks.clear();
        let mut search = Search {
            program,
            text,
            scratch: self,
            start,
            attempt: start,
            resume_at: 0,
            frame: 0,
            work: 0,
            work_allowed: FREE_WORK,
            uses_memo: false,
        };
        let is_found = search.scan(goal)?;
        // A hard search gives its memory back to the budget.
        if search.work > MAX_KEPT {
            self.fallbacks = Buffer::new();
            self.memo = Memo::default();
        }
        Ok(is_found.then_some(&self.best))
    }
}

struct Search<'a> {
    program: &'a Program,
    text: &'a [u8],
    scratch: &'a mut Scratch,
    start: usize,
    /// The starting position being tried.
    attempt: usize,
    /// No starting position before this is to be tried.
    resume_at: usize,
    /// Where the registers of the innermost call begin, or 0 outside any call.
    frame: usize,
    work: usize,
    /// The work at which the search next checks its progress.
    work_allowed: usize,
    uses_memo: bool,
}

impl Search<'_> {
    /// Tries each starting position in turn, and tells whether one matched.
    fn scan(&mut self, goal: Goal) -> Result<bool> {
        let Self { program, text, .. } = *self;
        while let Some(at) = program.next_attempt(text, self.attempt)? {
            self.attempt = at;
            if self.uses_memo {
                self.scratch.memo.advance(self.attempt);
            } else if !program.is_polynomial {
                // The limit on backtracking holds for each starting position.
                self.work = 0;
            }
            self.scratch.registers[0] = self.attempt;
            if self.explore(0, self.attempt, goal)?.is_some() {
                return Ok(true);
            }
            let next_char = self.attempt + char_len(&text[self.attempt..], program.utf8);
            self.attempt = next_char.max(self.resume_at);
        }
        Ok(false)
    }

    /// Runs from a step to an `Accept`, and gives the position there. After a failure the registers are as before.
    fn explore(
        &mut self,
        mut address: Address,
        mut at: usize,
        goal: Goal,
    ) -> Result<Option<usize>> {
        let floor = self.scratch.fallbacks.len();
        // Any other address is the body of an enclosure.
        let is_whole = address == 0;
        let mut best_end = None;
        loop {
            if let Some(end) = self.follow(address, at)?
                && best_end < Some(end)
                && goal.allows_end(end)
            {
                best_end = Some(end);
                if is_whole {
                    self.keep_best(end)?;
                }
                // No match can be longer than one that reaches the end of the text.
                if goal != Goal::Longest || end == self.text.len() {
                    return Ok(best_end);
                }
            }
            match self.fall_back(floor)? {
                Some(next) => (address, at) = next,
                None => return Ok(best_end),
            }
        }
    }

    fn keep_best(&mut self, end: usize) -> Result<()> {
        let Scratch {
            best, registers, ..
        } = self.scratch;
        best.clear();
        best.extend_from_slice(&registers[..self.program.slot_count])?;
        // `\K` in a lookahead can put the start after the end.
        best[0] = best[0].min(end);
        best[1] = end;
        Ok(())
    }

    /// Follows the preferred way until it fails or reaches an `Accept`.
    #[inline]
    fn follow(&mut self, mut address: Address, mut at: usize) -> Result<Option<usize>> {
        let Self { program, text, .. } = *self;
        loop {
            tick()?;
            let step = &program.steps[address];
            address += 1;
            let reached = match step {
                Step::Text(wanted) => self.after_text(wanted, at)?,
                Step::Set(set) => set.match_start(&text[at..]).map(|len| at + len),
                Step::Run(run) => self.after_run(run, address, at)?,
                Step::Look(look) => program.looks.matches(*look, text, at).then_some(at),
                Step::Save(register) => {
                    self.set(*register, at)?;
                    Some(at)
                }
                Step::Jump(target) => {
                    address = *target;
                    continue;
                }
                // A state that was tried before has nothing new to give.
                Step::Split(_, _, column) | Step::Words(_, column)
                    if !self.is_new(*column, at)? =>
                {
                    None
                }
                Step::Split(first, second, _) => {
                    self.scratch.fallbacks.push(Fallback::Resume {
                        address: *second,
                        at,
                    })?;
                    address = *first;
                    continue;
                }
                Step::Close(group, start) if self.frame == 0 => {
                    self.close(*group, *start, at)?;
                    Some(at)
                }
                Step::Accept if self.frame == 0 => return Ok(Some(at)),
                // Inside a call, this ends an enclosure. The last `Accept` returns from the call.
                Step::Accept if address < program.steps.len() => return Ok(Some(at)),
                _ => self.follow_rare(step, &mut address, at)?,
            };
            match reached {
                Some(next) => at = next,
                None => return Ok(None),
            }
        }
    }

    /// The steps that few patterns have. They are kept out of `follow`, so that its loop stays small.
    #[inline(never)]
    fn follow_rare(
        &mut self,
        step: &Step,
        address: &mut Address,
        at: usize,
    ) -> Result<Option<usize>> {
        match *step {
            Step::Words(ref words, _) => {
                // Each word becomes a fallback, and failing here then tries the first listed.
                for (_, len) in words.prefixes_of(&self.text[at..])? {
                    self.scratch.fallbacks.push(Fallback::Resume {
                        address: *address,
                        at: at + len,
                    })?;
                }
                return Ok(None);
            }
            Step::Loop { head, mark, .. } if self.get(mark) != at => *address = head,
            Step::Loop { entry, .. } => {
                let may_end = entry.is_none_or(|entry| self.get(entry) == at);
                return Ok(may_end.then_some(at));
            }
            Step::Backreference {
                group,
                ignores_case,
            } => return self.after_backreference(group, ignores_case, at),
            Step::Enclosed {
                enclosure,
                max_len,
                next,
            } => {
                let body = *address;
                *address = next;
                return self.after_enclosed(enclosure, max_len, body, at);
            }
            Step::JumpUnlessSet(group, target) if self.get(2 * group + 1) == UNSET => {
                *address = target
            }
            Step::JumpUnlessSet(..) => {}
            Step::Call(group) => *address = self.call(group, *address)?,
            Step::Close(group, start) if self.called_group() != group => {
                self.close(group, start, at)?
            }
            Step::Close(..) | Step::Accept => {
                *address = self.return_from_call()?;
            }
            Step::SearchStart if at == self.start => {}
            Step::Skip => self.scratch.fallbacks.push(Fallback::Skip(at))?,
            _ => return Ok(None),
        }
        Ok(Some(at))
    }

    /// Undoes what was done since the latest choice above `floor`, and gives its next way.
    #[inline]
    fn fall_back(&mut self, floor: usize) -> Result<Option<(Address, usize)>> {
        let mut is_skipping = false;
        while self.scratch.fallbacks.len() > floor {
            tick()?;
            match self.scratch.fallbacks.pop() {
                Some(Fallback::Restore(register, value)) => {
                    self.scratch.registers[register] = value
                }
                Some(Fallback::RestoreFrame(frame)) => self.frame = frame,
                // After `(*SKIP)` the registers are restored, but no other way is tried.
                _ if is_skipping => {}
                Some(Fallback::Skip(at)) => {
                    self.resume_at = at;
                    is_skipping = true;
                }
                Some(Fallback::Resume { address, at }) => return Ok(Some((address, at))),
                Some(Fallback::Shorten { address, min, at }) => {
                    if let Some(at) = self.shorten(address as Address, min, at)? {
                        self.scratch
                            .fallbacks
                            .push(Fallback::Shorten { address, min, at })?;
                        return Ok(Some((address as Address, at)));
                    }
                }
                None => {}
            }
        }
        Ok(None)
    }

    /// The next end to try for the run before `address`, which took `min..at`.
    fn shorten(&mut self, address: Address, min: usize, at: usize) -> Result<Option<usize>> {
        let taken = &self.text[min..at];
        let offset = self.program.shorter_run(address, taken, self.frame == 0);
        tick_bytes(taken.len() - offset.unwrap_or(0))?;
        self.work += 1;
        Ok(offset.map(|offset| min + offset))
    }

    #[inline]
    fn get(&self, register: Register) -> usize {
        self.scratch.registers[self.frame + register]
    }

    #[inline]
    fn set(&mut self, register: Register, value: usize) -> Result<()> {
        let index = self.frame + register;
        let old = std::mem::replace(&mut self.scratch.registers[index], value);
        self.scratch.fallbacks.push(Fallback::Restore(index, old))
    }

    #[inline]
    fn close(&mut self, group: usize, start: Register, at: usize) -> Result<()> {
        self.set(2 * group, self.get(start))?;
        self.set(2 * group + 1, at)
    }

    /// Whether a branching step is worth taking at this position. The memo starts once a search proves slow.
    #[inline]
    fn is_new(&mut self, column: Column, at: usize) -> Result<bool> {
        self.work += 1;
        if self.work > self.work_allowed {
            self.check_progress(at)?;
        }
        match column {
            Some(column) if self.uses_memo => self.scratch.memo.visit(column, at),
            _ => Ok(true),
        }
    }

    /// Decides how to go on once a search has used up the work that it was allowed.
    #[cold]
    fn check_progress(&mut self, at: usize) -> Result<()> {
        let linear_work = FREE_WORK + at.saturating_sub(self.start).saturating_mul(WORK_PER_BYTE);
        if self.work <= linear_work {
            self.work_allowed = linear_work;
        } else if self.program.is_polynomial {
            // The memo bounds the work from here on.
            self.uses_memo = true;
            self.work_allowed = usize::MAX;
            self.scratch
                .memo
                .reset(self.attempt, self.program.column_count);
        } else if self.work - linear_work > BACKTRACK_LIMIT {
            return Err(Error::new(
                "the regular expression exceeded the backtracking limit",
            ));
        } else {
            self.work_allowed = self.work + BACKTRACK_LIMIT / 16;
        }
        Ok(())
    }

    #[inline]
    fn after_text(&self, wanted: &[u8], at: usize) -> Result<Option<usize>> {
        let rest = &self.text[at..];
        if rest.first() != wanted.first() {
            return Ok(wanted.is_empty().then_some(at));
        }
        tick_bytes(wanted.len())?;
        // A single byte has been compared already.
        let is_match = wanted.len() == 1 || rest.starts_with(wanted);
        Ok(is_match.then_some(at + wanted.len()))
    }

    #[inline]
    fn after_run(&mut self, run: &Run, next: Address, at: usize) -> Result<Option<usize>> {
        let (min, count) = self.take(run, at, run.min as usize)?;
        if count < run.min as usize || !self.is_new(run.column, min)? {
            return Ok(None);
        }
        let (end, gives_back) = match run.column {
            // The memo may cut the run short, so its end need not be the only one that could match.
            Some(column) if self.uses_memo && run.max == UNBOUNDED => {
                (self.take_unvisited(run, column, min)?, true)
            }
            _ => {
                let limit = match run.max {
                    UNBOUNDED => usize::MAX,
                    max => (max - run.min) as usize,
                };
                let (end, _) = self.take(run, min, limit)?;
                (end, run.gives_back)
            }
        };
        if gives_back && end > min {
            self.scratch.fallbacks.push(Fallback::Shorten {
                address: next as u32,
                min,
                at: end,
            })?;
        }
        Ok(Some(end))
    }

    /// Takes up to `limit` characters of a run, and gives the position reached and their number.
    #[inline]
    fn take(&mut self, run: &Run, mut at: usize, limit: usize) -> Result<(usize, usize)> {
        let mut count = 0;
        while count < limit {
            let rest = &self.text[at..];
            // Single bytes are taken in bulk, and wider characters one at a time.
            let stride = rest.len().min(limit - count).min(STRIDE);
            let singles = run.set.count_single_bytes(&rest[..stride]);
            at += singles;
            count += singles;
            tick_bytes(singles)?;
            match run.set.match_start(&rest[singles..]) {
                Some(len) if count < limit => {
                    at += len;
                    count += 1;
                }
                _ => break,
            }
        }
        self.work += count;
        Ok((at, count))
    }

    /// Takes characters of a run up to the first position that the memo has seen.
    fn take_unvisited(&mut self, run: &Run, column: u32, mut at: usize) -> Result<usize> {
        while let Some(len) = run.set.match_start(&self.text[at..])
            && self.scratch.memo.visit(column, at + len)?
        {
            tick()?;
            at += len;
        }
        Ok(at)
    }

    fn after_backreference(
        &mut self,
        group: usize,
        ignores_case: bool,
        mut at: usize,
    ) -> Result<Option<usize>> {
        // A group that is unset lies outside the text, and matches nothing.
        let captured = self.get(2 * group)..self.get(2 * group + 1);
        let Some(mut wanted) = self.text.get(captured) else {
            return Ok(None);
        };
        if !ignores_case {
            return self.after_text(wanted, at);
        }
        while !wanted.is_empty() {
            tick()?;
            let rest = &self.text[at..];
            let is_same = match (decode(wanted), decode(rest)) {
                (Some(ours), Some(theirs)) if self.program.utf8 => {
                    let [_, our_upper, _] = cases(ours);
                    let [_, their_upper, _] = cases(theirs);
                    our_upper == their_upper
                }
                _ => rest
                    .first()
                    .is_some_and(|byte| byte.eq_ignore_ascii_case(&wanted[0])),
            };
            if !is_same {
                return Ok(None);
            }
            at += char_len(rest, self.program.utf8);
            wanted = &wanted[char_len(wanted, self.program.utf8)..];
        }
        Ok(Some(at))
    }

    fn after_enclosed(
        &mut self,
        kind: Enclosure,
        max_len: usize,
        body: Address,
        at: usize,
    ) -> Result<Option<usize>> {
        let floor = self.scratch.fallbacks.len();
        let goal = if matches!(kind, Enclosure::Behind { .. }) {
            Goal::EndingAt(at)
        } else {
            Goal::First
        };
        // A lookbehind tries each start within its reach. For the others `max_len` is 0.
        let mut end = None;
        for start in (at.saturating_sub(max_len)..=at).rev() {
            end = self.explore(body, start, goal)?;
            if end.is_some() {
                break;
            }
        }
        // The choices inside are dropped, but its groups must still be undone later.
        let fallbacks = &mut self.scratch.fallbacks;
        let mut kept = floor;
        for index in floor..fallbacks.len() {
            if matches!(fallbacks[index], Fallback::Restore(..)) {
                fallbacks.swap(kept, index);
                kept += 1;
            }
        }
        fallbacks.truncate(kept);
        Ok(match kind {
            Enclosure::Atomic => end,
            Enclosure::Ahead { is_negated } | Enclosure::Behind { is_negated } => {
                let holds = end.is_some() != is_negated;
                holds.then_some(at)
            }
        })
    }

    /// Enters a group with a copy of the registers, and gives its address.
    fn call(&mut self, group: usize, return_address: Address) -> Result<Address> {
        let count = self.program.register_count;
        let frame = self.frame + count + FRAME_HEADER;
        if self.scratch.registers.len() < frame + count {
            self.scratch.registers.resize(frame + count, UNSET)?;
        }
        self.set(count, group)?;
        self.set(count + 1, return_address)?;
        for register in 0..count {
            self.set(count + FRAME_HEADER + register, self.get(register))?;
        }
        self.switch_frame(frame)?;
        Ok(self.program.group_addresses[group])
    }

    /// The group that the innermost call entered.
    fn called_group(&self) -> usize {
        self.scratch.registers[self.frame - FRAME_HEADER]
    }

    /// Goes back to the caller's registers, and gives the return address.
    fn return_from_call(&mut self) -> Result<Address> {
        let header = self.frame - FRAME_HEADER;
        let return_address = self.scratch.registers[header + 1];
        self.switch_frame(header - self.program.register_count)?;
        Ok(return_address)
    }

    fn switch_frame(&mut self, frame: usize) -> Result<()> {
        let old = std::mem::replace(&mut self.frame, frame);
        self.scratch.fallbacks.push(Fallback::RestoreFrame(old))
    }
}
