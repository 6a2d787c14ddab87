//! `comm`

use std::cmp::Ordering;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::{open, terminator, two_operands, without_terminator};

pub(super) static COMM: Tool<Settings> = Tool::new(
    "comm",
    "[OPTION]... FILE1 FILE2",
    "Compare two sorted files line by line",
    OPTIONS,
    run,
);

#[derive(Default)]
pub(super) struct Settings {
    hidden: [bool; 3],
    /// By default, the order matters only once a line has no partner.
    check_order: Option<bool>,
    delimiter: Option<Vec<u8>>,
    total: bool,
    zero_terminated: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-1", "hide the lines that only FILE1 has", |s| {
        s.hidden[0] = true
    }),
    Opt::flag("-2", "hide the lines that only FILE2 has", |s| {
        s.hidden[1] = true
    }),
    Opt::flag("-3", "hide the lines that both have", |s| {
        s.hidden[2] = true
    }),
    Opt::flag(
        "--check-order",
        "stop at the first line that is out of order",
        |s| s.check_order = Some(true),
    ),
    Opt::flag("--nocheck-order", "do not check the order", |s| {
        s.check_order = Some(false)
    }),
    Opt::value(
        "--output-delimiter",
        "TEXT",
        "separate the columns with this",
        |s, text| {
            let text = if text.is_empty() { b"\0" } else { text };
            if s.delimiter.as_ref().is_some_and(|earlier| earlier != text) {
                return Err(Error::new("multiple output delimiters specified"));
            }
            set(&mut s.delimiter, text)
        },
    ),
    Opt::flag(
        "--total",
        "end with the number of lines in each column",
        |s| s.total = true,
    ),
    Opt::flag("-z --zero-terminated", "lines end with NUL", |s| {
        s.zero_terminated = true
    }),
];

struct Side<'a> {
    name: &'a [u8],
    input: Input,
    line: Buffer,
    is_at_end: bool,
    /// Whether the latest line sorts before the one above it.
    has_stepped_back: bool,
    was_blamed: bool,
}

impl<'a> Side<'a> {
    fn open(cx: &Context, name: &'a [u8], end: u8) -> Result<Self> {
        let (input, line) = (open(cx, name)?, Buffer::new());
        let mut side = Self {
            name,
            input,
            line,
            is_at_end: false,
            has_stepped_back: false,
            was_blamed: false,
        };
        side.advance(end).map(|()| side)
    }

    fn advance(&mut self, end: u8) -> Result<()> {
        let Some(next) = self
            .input
            .record(end)
            .context(|| quote_if_needed(self.name))?
        else {
            self.is_at_end = true;
            return Ok(());
        };
        let next = without_terminator(next, end);
        self.has_stepped_back = next < &self.line[..];
        self.line.clear();
        self.line.extend_from_slice(next)
    }
}

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    let (end, delimiter) = (
        terminator(settings.zero_terminated),
        settings.delimiter.as_deref().unwrap_or(b"\t"),
    );
    let [first, second] = two_operands(&operands)?;
    let mut sides = [Side::open(cx, first, end)?, Side::open(cx, second, end)?];
    let mut totals = [0u64; 3];
    while let Some(column) = next_column(&sides) {
        totals[column] += 1;
        if !settings.hidden[column] {
            settings.hidden[..column]
                .iter()
                .filter(|hidden| !**hidden)
                .try_for_each(|_| cx.out.write(delimiter))?;
            cx.out.write(&sides[column % 2].line)?;
            cx.out.byte(end)?;
        }
        let checks = settings.check_order.unwrap_or(totals[0] + totals[1] > 0);
        for (index, side) in sides
            .iter_mut()
            .enumerate()
            .filter(|&(index, _)| column == index || column == 2)
        {
            side.advance(end)?;
            if checks && side.has_stepped_back && !std::mem::replace(&mut side.was_blamed, true) {
                let error = Error::new(format_args!("file {} is not in sorted order", index + 1));
                if settings.check_order.is_some() {
                    Err(error)
                } else {
                    cx.report(error)
                }?;
            }
        }
    }
    if settings.total {
        let columns = totals.iter().map(u64::to_string).chain(["total".into()]);
        cx.out.write(&bstr::join(delimiter, columns))?;
        cx.out.byte(end)?;
    }
    if cx.status() == 0 {
        Ok(())
    } else {
        Err(Error::new("input is not in sorted order"))
    }
}

fn next_column([first, second]: &[Side; 2]) -> Option<usize> {
    match first
        .is_at_end
        .cmp(&second.is_at_end)
        .then_with(|| first.line[..].cmp(&second.line[..]))
    {
        _ if first.is_at_end && second.is_at_end => None,
        Ordering::Less => Some(0),
        Ordering::Greater => Some(1),
        Ordering::Equal => Some(2),
    }
}
