//! `shuf`

use std::collections::HashMap;
use std::ops::Range;

use vbash_toolkit::framework::limit_operands;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set_once;

use super::{index_lines, open, output_to, terminator, without_terminator};

pub(super) static SHUF: Tool<Settings> = Tool::new(
    "shuf",
    "[OPTION]... [FILE]",
    "Print lines in a random order",
    OPTIONS,
    run,
);

#[derive(Default)]
pub(super) struct Settings {
    echo: bool,
    numbers: Option<Range<u128>>,
    most: Option<u64>,
    output: Option<Vec<u8>>,
    random_source: Option<Vec<u8>>,
    repeat: bool,
    zero_terminated: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-e --echo", "the operands are the lines", |s| s.echo = true),
    Opt::value(
        "-i --input-range",
        "LOW-HIGH",
        "these numbers are the lines",
        |s, text| {
            s.numbers
                .replace(parse_range(text)?)
                .map_or(Ok(()), |_| Err(Error::new("multiple -i options specified")))
        },
    ),
    Opt::value("-n --head-count", "N", "print N lines at most", |s, n| {
        let count =
            u64::try_from(parse_number::<u128>(n, "invalid line count")?).unwrap_or(u64::MAX);
        s.most = Some(count.min(s.most.unwrap_or(u64::MAX)));
        Ok(())
    }),
    Opt::value(
        "-o --output",
        "FILE",
        "write to this file, which may be the input",
        |s, file| set_once(&mut s.output, file, "multiple output files specified"),
    ),
    Opt::value(
        "--random-source",
        "FILE",
        "take random bytes from here",
        |s, file| {
            set_once(
                &mut s.random_source,
                file,
                "multiple random sources specified",
            )
        },
    ),
    Opt::flag("-r --repeat", "lines may come again, without end", |s| {
        s.repeat = true
    }),
    Opt::flag("-z --zero-terminated", "lines end with NUL", |s| {
        s.zero_terminated = true
    }),
];

fn parse_range(text: &[u8]) -> Result<Range<u128>> {
    let invalid = || Error::new(format_args!("invalid input range: {}", quote_value(text)));
    let number = |text| parse_number::<u64>(text, "invalid input range").map(u128::from);
    let (low, high) = text.split_once_str("-").ok_or_else(invalid)?;
    let range = number(low)?..number(high)? + 1;
    if range
        .end
        .checked_sub(range.start)
        .is_some_and(|len| len <= u64::MAX.into())
    {
        Ok(range)
    } else {
        Err(invalid())
    }
}

/// Draws numbers from random bytes and wastes none, so that a given source gives the order that it does with GNU's.
struct Dice<'a> {
    name: &'a [u8],
    bytes: Input,
    /// Evenly spread over `0..outcomes`.
    value: u128,
    outcomes: u128,
}

impl Dice<'_> {
    fn below(&mut self, choices: u64) -> Result<u64> {
        let choices = u128::from(choices);
        loop {
            tick()?;
            while self.outcomes < choices {
                let byte = self
                    .bytes
                    .peek(1)
                    .context(|| quote_value(self.name))?
                    .first()
                    .copied();
                let byte = byte.ok_or_else(|| {
                    Error::new(format_args!("{}: end of file", quote_value(self.name)))
                })?;
                self.bytes.consume(1);
                (self.value, self.outcomes) =
                    (self.value << 8 | u128::from(byte), self.outcomes << 8);
            }
            let fair = self.outcomes - self.outcomes % choices;
            if self.value < fair {
                let drawn = self.value % choices;
                (self.value, self.outcomes) = (self.value / choices, self.outcomes / choices);
                return Ok(drawn as u64);
            }
            (self.value, self.outcomes) = (self.value - fair, self.outcomes - fair);
        }
    }
}

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    if settings.echo && settings.numbers.is_some() {
        return Err(Error::usage("cannot combine -e and -i options"));
    }
    let (end, mut text, mut lines) = (
        terminator(settings.zero_terminated),
        Buffer::new(),
        Buffer::new(),
    );
    if settings.echo {
        operands
            .iter()
            .try_for_each(|operand| lines.push(&operand[..]))?;
    } else {
        limit_operands(&operands, usize::from(settings.numbers.is_none()))?;
        if settings.numbers.is_none() && settings.most != Some(0) {
            text = open(cx, operands.first().map_or(b"-", |name| name))?
                .read_all()
                .context(|| "read error")?;
        }
        lines = index_lines(&text, end)?;
        lines
            .iter_mut()
            .for_each(|line| *line = without_terminator(line, end));
    }
    let total = settings
        .numbers
        .as_ref()
        .map_or(lines.len() as u64, |range| (range.end - range.start) as u64);
    let name = settings.random_source.as_deref().unwrap_or(b"/dev/urandom");
    let mut dice = Dice {
        name,
        bytes: open(cx, name)?,
        value: 0,
        outcomes: 1,
    };
    let destination = output_to(cx, settings.output.as_deref())?;
    let out = &destination.out;
    let print = |index: u64| {
        match &settings.numbers {
            Some(range) => out.write(
                itoa::Buffer::new()
                    .format(range.start as u64 + index)
                    .as_bytes(),
            )?,
            None => out.write(lines[index as usize])?,
        }
        out.byte(end)
    };
    let most = settings.most.unwrap_or(u64::MAX);
    match settings.repeat {
        true if total == 0 && most > 0 => return Err(Error::new("no lines to repeat")),
        true => (0..most).try_for_each(|_| print(dice.below(total)?))?,
        false => shuffle(total, most.min(total), &mut dice)?
            .iter()
            .try_for_each(|&index| print(index))?,
    }
    destination.finish()
}

/// The first `count` of the numbers below `total`, shuffled.
fn shuffle(total: u64, count: u64, dice: &mut Dice) -> Result<Buffer<u64>> {
    let mut chosen = Buffer::with_capacity(usize::try_from(count).unwrap_or(usize::MAX))?;
    (0..count).try_for_each(|index| tick().and_then(|()| chosen.push(index)))?;
    // The places past `count` may be billions, so only those that were swapped are kept.
    let (mut moved, mut lease) = (
        HashMap::<_, _, foldhash::fast::FixedState>::default(),
        Lease::new(0)?,
    );
    for index in 0..count {
        let other = index + dice.below(total - index)?;
        if other < count {
            chosen.swap(index as usize, other as usize);
        } else {
            lease.grow(4 * size_of::<u64>())?;
            chosen[index as usize] = moved.insert(other, chosen[index as usize]).unwrap_or(other);
        }
    }
    Ok(chosen)
}
