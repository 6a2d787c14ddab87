//! A builtin's options, read as bash reads them: single letters, and only before the first operand.

use smallvec::SmallVec;
use vbash_kernel::{Error, Fd, File};

use crate::shell::{Flow, Outcome, Shell};
use crate::text::{Text, parse_integer};

#[derive(Default)]
pub(super) struct Flags {
    /// One bit for each letter that followed a `-`, and each that followed a `+`.
    on: u128,
    off: u128,
    /// Each with its letter, and whether that followed a `-`.
    values: SmallVec<[(u8, bool, Text); 2]>,
    pub last: Option<u8>,
}

impl Flags {
    /// In `letters`, a `:` follows an option that takes a value, and a leading `+` allows options that start with it.
    /// Also returns the operands.
    pub fn parse<'a>(mut arguments: &'a [Text], letters: &str) -> Outcome<(Self, &'a [Text])> {
        let (mut flags, letters) = (Self::default(), letters.as_bytes());
        while let [argument, rest @ ..] = arguments
            && let [sign @ (b'-' | b'+'), group @ ..] = &**argument
            && !group.is_empty()
            && (*sign == b'-' || letters.starts_with(b"+"))
        {
            vbash_kernel::tick_bytes(group.len())?;
            arguments = rest;
            if *argument == *"--" {
                break;
            }
            for (index, &letter) in group.iter().enumerate() {
                let complain = |problem| {
                    Error::usage(format_args!(
                        "{}{}: {problem}",
                        char::from(*sign),
                        char::from(letter)
                    ))
                };
                let known = letters
                    .iter()
                    .position(|&known| known == letter && !b"+:".contains(&letter));
                let known = known.ok_or_else(|| complain("invalid option"))?;
                flags.set(letter, *sign == b'-');
                flags.last = Some(letter);
                if letters.get(known + 1) == Some(&b':') {
                    let value = match &group[index + 1..] {
                        [] => arguments
                            .split_off_first()
                            .ok_or_else(|| complain("option requires an argument"))?
                            .clone(),
                        attached => Text::new(attached)?,
                    };
                    flags.values.push((letter, *sign == b'-', value));
                    break;
                }
            }
        }
        Ok((flags, arguments))
    }

    pub fn has(&self, letter: u8) -> bool {
        self.on >> letter & 1 != 0
    }

    pub fn has_any(&self, letters: &str) -> bool {
        letters.bytes().any(|letter| self.has(letter))
    }

    /// Adds a letter, as if it had followed a `-` if `on`, and a `+` if not.
    pub fn set(&mut self, letter: u8, on: bool) {
        *(if on { &mut self.on } else { &mut self.off }) |= 1 << letter;
    }

    /// Whether the letter followed a `+`.
    pub fn has_off(&self, letter: u8) -> bool {
        self.off >> letter & 1 != 0
    }

    pub fn is_empty(&self) -> bool {
        self.on | self.off == 0
    }

    pub fn values(&self, letter: u8) -> impl DoubleEndedIterator<Item = &Text> {
        self.signed_values(letter).map(|(value, _)| value)
    }

    /// The same, each with whether its letter followed a `-`.
    pub fn signed_values(&self, letter: u8) -> impl DoubleEndedIterator<Item = (&Text, bool)> {
        self.values
            .iter()
            .filter(move |(known, ..)| *known == letter)
            .map(|(_, is_on, value)| (value, *is_on))
    }

    /// Which of these options with values came last.
    pub fn last_of(&self, letters: &str) -> Option<u8> {
        let mut given = self.values.iter().map(|(letter, ..)| *letter);
        given.rfind(|letter| letters.as_bytes().contains(letter))
    }

    pub fn value(&self, letter: u8) -> Option<&Text> {
        self.values(letter).next_back()
    }

    /// An option's value as a count. `what` names it in the error.
    pub fn count(&self, letter: u8, what: &str) -> Outcome<Option<usize>> {
        let parse = |text| parse_integer(text).and_then(|number| usize::try_from(number).ok());
        self.value(letter)
            .map(|text| {
                parse(text).ok_or_else(|| Flow::error(format_args!("{text}: invalid {what}")))
            })
            .transpose()
    }

    /// The byte that `-d` says ends a line.
    pub fn delimiter(&self) -> u8 {
        self.value(b'd')
            .map_or(b'\n', |delimiter| delimiter.first().copied().unwrap_or(0))
    }

    /// The file that `-u` says to read, and its descriptor.
    pub fn input(&self, shell: &Shell) -> Outcome<(File, Fd)> {
        let chosen = self
            .count(b'u', "file descriptor specification")?
            .map(|fd| Fd::try_from(fd).unwrap_or(Fd::MAX));
        let file = shell
            .process
            .fd(chosen.unwrap_or(0))
            .map_err(|error| match chosen {
                Some(fd) => error.context(format_args!("{fd}: invalid file descriptor")),
                None => error.context("read error: 0"),
            });
        Ok((file?, chosen.unwrap_or(0)))
    }
}
