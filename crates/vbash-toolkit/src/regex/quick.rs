//! Runs a small program on the stack, which is all that most searches need.
//!
//! It tries the same choices in the same order as `backtrack`, but allocates nothing and has no memo. So it gives up
//! after a little work, and `backtrack` takes over.

use vbash_kernel::{Result, tick_bytes};

use super::backtrack::{Goal, UNSET};
use super::program::{Address, Program, Register, Run, Step};
use super::set::char_len;

const MAX_REGISTERS: usize = 24;
/// The most choices that may be open.
const MAX_DEPTH: usize = 48;
/// The work that one starting position may take, and what each byte that is passed gives back of it.
const MAX_WORK: usize = 1 << 10;
const WORK_PER_BYTE: usize = 16;
/// A run takes this many bytes for one unit of work.
const BYTES_PER_WORK: usize = 4;

pub(super) enum Outcome<T> {
    Found(T),
    NotFound,
    /// No match begins before this position.
    GaveUp(usize),
}

/// How the ways from one step on have ended.
#[derive(PartialEq)]
enum Ending {
    /// Other ways must still be tried, even if these had a match.
    Exhausted,
    Settled,
    GaveUp,
}

/// Whether `program` has only the steps that are known here.
pub(super) fn can_run(program: &Program) -> bool {
    let is_known = |step: &Step| {
        matches!(
            step,
            Step::Text(_)
                | Step::Set(_)
                | Step::Run(_)
                | Step::Look(_)
                | Step::Split(..)
                | Step::Jump(_)
                | Step::Save(_)
                | Step::Close(..)
                | Step::Accept
        )
    };
    program.register_count <= MAX_REGISTERS && program.steps.iter().all(is_known)
}

/// Finds the first match from `start` on, and gives `read` the two ends of each of its groups.
#[inline]
pub(super) fn search<T>(
    program: &Program,
    text: &[u8],
    start: usize,
    goal: Goal,
    read: impl FnOnce(&[usize]) -> T,
) -> Result<Outcome<T>> {
    let mut search = Search {
        program,
        text,
        wants_longest: goal == Goal::Longest,
        work_left: MAX_WORK,
        registers: [UNSET; MAX_REGISTERS],
        best: None,
    };
    let mut attempt = start;
    let mut last_attempt = start;
    while let Some(at) = program.next_attempt(text, attempt)? {
        let earned = (at - last_attempt).saturating_mul(WORK_PER_BYTE);
        let allowed = search.work_left.saturating_add(earned).min(MAX_WORK);
        search.work_left = allowed;
        search.registers[0] = at;
        let ending = search.follow(0, at, 0);
        tick_bytes(BYTES_PER_WORK * (allowed - search.work_left))?;
        match (ending, &search.best) {
            (Ending::GaveUp, _) => return Ok(Outcome::GaveUp(at)),
            (Ending::Settled, None) => {
                return Ok(Outcome::Found(read(
                    &search.registers[..program.slot_count],
                )));
            }
            (_, Some(best)) => return Ok(Outcome::Found(read(&best[..program.slot_count]))),
            (Ending::Exhausted, None) => {}
        }
        last_attempt = at;
        attempt = at + search.hopeless_len(at);
    }
    Ok(Outcome::NotFound)
}

struct Search<'a> {
    program: &'a Program,
    text: &'a [u8],
    wants_longest: bool,
    work_left: usize,
    /// Once the search is settled they hold its match, unless `best` does.
    registers: [usize; MAX_REGISTERS],
    /// The longest match so far, while a longer one is looked for.
    best: Option<[usize; MAX_REGISTERS]>,
}

impl Search<'_> {
    /// How many bytes from `at` on cannot begin a match, given that none begins at `at`.
    #[inline]
    fn hopeless_len(&self, at: usize) -> usize {
        let rest = &self.text[at..];
        let one = char_len(rest, self.program.utf8);
        match &self.program.steps[..] {
            // A later start within a leading run could only end that run where this one did.
            [Step::Run(run), ..] | [Step::Save(_), Step::Run(run), ..] if run.is_unbounded() => {
                run.set.count_single_bytes(rest).max(one)
            }
            _ => one,
        }
    }

    /// Tries the ways from `address` on. `depth` is zero until there has been a choice.
    fn follow(&mut self, mut address: Address, mut at: usize, mut depth: usize) -> Ending {
        let Self { program, text, .. } = *self;
        let steps = &program.steps[..];
        loop {
            if self.work_left == 0 || depth > MAX_DEPTH {
                return Ending::GaveUp;
            }
            self.work_left -= 1;
            let step = &steps[address];
            address += 1;
            match step {
                Step::Text(wanted) => {
                    let rest = &text[at..];
                    if rest.first() != wanted.first()
                        || wanted.len() > 1 && !rest.starts_with(wanted)
                    {
                        return Ending::Exhausted;
                    }
                    self.work_left = self.work_left.saturating_sub(wanted.len() / BYTES_PER_WORK);
                    at += wanted.len();
                }
                Step::Set(set) => match set.match_start(&text[at..]) {
                    Some(len) => at += len,
                    None => return Ending::Exhausted,
                },
                Step::Run(run) => {
                    let (min, end) = match self.take(run, at) {
                        Ok(taken) => taken,
                        Err(ending) => return ending,
                    };
                    if run.gives_back && end > min {
                        return self.try_each_end(address, min, end, depth + 1);
                    }
                    at = end;
                }
                Step::Look(look) if program.looks.matches(*look, text, at) => {}
                Step::Jump(target) => address = *target,
                Step::Split(first, second, _) => {
                    depth += 1;
                    match self.follow(*first, at, depth) {
                        Ending::Exhausted => address = *second,
                        ending => return ending,
                    }
                }
                // Before any choice there is nothing to go back to, and every match sets these anew.
                Step::Save(register) if depth == 0 => self.registers[*register] = at,
                Step::Close(group, start) if depth == 0 => {
                    self.registers[2 * group] = self.registers[*start];
                    self.registers[2 * group + 1] = at;
                }
                Step::Save(register) => {
                    return self.follow_with([(*register, at)], address, at, depth);
                }
                Step::Close(group, start) => {
                    let ends = [(2 * group, self.registers[*start]), (2 * group + 1, at)];
                    return self.follow_with(ends, address, at, depth);
                }
                Step::Accept => return self.accept(at, depth),
                _ => return Ending::Exhausted,
            }
        }
    }

    /// Follows with some registers changed, and restores them if other ways must be tried.
    fn follow_with<const N: usize>(
        &mut self,
        changes: [(Register, usize); N],
        address: Address,
        at: usize,
        depth: usize,
    ) -> Ending {
        let old = changes.map(|(register, value)| {
            (
                register,
                std::mem::replace(&mut self.registers[register], value),
            )
        });
        let ending = self.follow(address, at, depth + 1);
        if ending == Ending::Exhausted {
            for (register, value) in old {
                self.registers[register] = value;
            }
        }
        ending
    }

    #[inline]
    fn accept(&mut self, end: usize, depth: usize) -> Ending {
        self.registers[1] = end;
        // No match can be longer than one that reaches the end of the text.
        if !self.wants_longest || depth == 0 || end == self.text.len() {
            self.best = None;
            return Ending::Settled;
        }
        if self.best.as_ref().is_none_or(|best| best[1] < end) {
            self.best = Some(self.registers);
        }
        Ending::Exhausted
    }

    /// Where the fewest characters of a run end, and the most.
    #[inline]
    fn take(&mut self, run: &Run, start: usize) -> std::result::Result<(usize, usize), Ending> {
        let mut min = start;
        for _ in 0..run.min {
            min += run
                .set
                .match_start(&self.text[min..])
                .ok_or(Ending::Exhausted)?;
            self.work_left = self.work_left.checked_sub(1).ok_or(Ending::GaveUp)?;
        }
        let mut wanted = (run.max - run.min) as usize;
        let mut end = min;
        loop {
            let rest = &self.text[end..];
            let stride = rest.len().min(wanted).min(self.work_left * BYTES_PER_WORK);
            let singles = run.set.count_single_bytes(&rest[..stride]);
            self.work_left -= singles / BYTES_PER_WORK;
            end += singles;
            wanted -= singles;
            match run.set.match_start(&rest[singles..]) {
                Some(len) if wanted > 0 => end += len,
                _ => return Ok((min, end)),
            }
            wanted -= 1;
            self.work_left = self.work_left.checked_sub(1).ok_or(Ending::GaveUp)?;
        }
    }

    /// Goes on at `address` after a run that may end anywhere from `end` back to `min`.
    fn try_each_end(
        &mut self,
        address: Address,
        min: usize,
        mut end: usize,
        depth: usize,
    ) -> Ending {
        loop {
            let ending = self.follow(address, end, depth);
            if ending != Ending::Exhausted {
                return ending;
            }
            match self
                .program
                .shorter_run(address, &self.text[min..end], true)
            {
                Some(len) => end = min + len,
                None => return Ending::Exhausted,
            }
        }
    }
}
