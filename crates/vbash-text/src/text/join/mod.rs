//! `join`

mod side;
mod traditional;

use std::cmp::Ordering;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set_once;

use self::side::{Line, Side};
use super::{terminator, two_operands};

pub(super) static JOIN: Tool<Settings> = Tool::new(
    "join",
    "[OPTION]... FILE1 FILE2",
    "Join the lines of two sorted files on a common field",
    OPTIONS,
    run,
)
.rewrite(|args| traditional::rewrite(args));

#[derive(Default)]
pub(super) struct Settings {
    key_fields: [Option<usize>; 2],
    shows_unpaired: [bool; 2],
    hides_pairs: bool,
    filler: Option<Vec<u8>>,
    format: Vec<Column>,
    auto_format: bool,
    separator: Option<u8>,
    ignore_case: bool,
    /// By default, the order matters only once a line has no partner.
    check_order: Option<bool>,
    header: bool,
    zero_terminated: bool,
}

#[derive(Clone, Copy)]
enum Column {
    Key,
    Field { file: usize, index: usize },
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value("-1", "FIELD", "join on this field of FILE1", |s, field| {
        s.join_on(0, field)
    }),
    Opt::value("-2", "FIELD", "join on this field of FILE2", |s, field| {
        s.join_on(1, field)
    }),
    Opt::value("-j", "FIELD", "join on this field of both", |s, field| {
        s.join_on(0, field).and(s.join_on(1, field))
    }),
    Opt::value(
        "-a",
        "FILE_NUMBER",
        "also print its lines that have no partner",
        Settings::show_unpaired,
    ),
    Opt::value(
        "-v",
        "FILE_NUMBER",
        "print only its lines that have no partner",
        |s, file| {
            s.hides_pairs = true;
            s.show_unpaired(file)
        },
    ),
    Opt::value("-e", "TEXT", "print this for a missing field", |s, text| {
        set_once(
            &mut s.filler,
            text,
            "conflicting empty-field replacement strings",
        )
    }),
    Opt::flag("-i --ignore-case", "ignore case", |s| s.ignore_case = true),
    Opt::value(
        "-o",
        "FORMAT",
        "print these fields, such as 0,1.2,2.3, or auto",
        Settings::add_format,
    ),
    Opt::value(
        "-t",
        "BYTE",
        "what separates fields; by default, blanks do",
        |s, text| {
            let byte = match text {
                [] => b'\n',
                [byte] => *byte,
                b"\\0" => 0,
                _ => {
                    return Err(Error::new(format_args!(
                        "multi-character tab {}",
                        quote_value(text)
                    )));
                }
            };
            set_once(&mut s.separator, byte, "incompatible tabs")
        },
    ),
    Opt::flag(
        "--check-order",
        "stop at the first line that is out of order",
        |s| s.check_order = Some(true),
    ),
    Opt::flag("--nocheck-order", "do not check the order", |s| {
        s.check_order = Some(false)
    }),
    Opt::flag("--header", "join the first lines as they are", |s| {
        s.header = true
    }),
    Opt::flag("-z --zero-terminated", "lines end with NUL", |s| {
        s.zero_terminated = true
    }),
];

fn parse_field(text: &[u8]) -> Result<usize> {
    parse_number::<std::num::NonZeroUsize>(text, "invalid field number")
        .map(|number| number.get() - 1)
}

impl Settings {
    fn join_on(&mut self, file: usize, field: &[u8]) -> Result<()> {
        let field = parse_field(field)?;
        match self.key_fields[file]
            .replace(field)
            .filter(|&earlier| earlier != field)
        {
            Some(earlier) => Err(Error::new(format_args!(
                "incompatible join fields {earlier}, {field}"
            ))),
            None => Ok(()),
        }
    }

    fn show_unpaired(&mut self, file: &[u8]) -> Result<()> {
        let slot = self.shows_unpaired.get_mut(parse_field(file)?);
        *slot.ok_or_else(|| {
            Error::new(format_args!("invalid field number: {}", quote_value(file)))
        })? = true;
        Ok(())
    }

    fn add_format(&mut self, list: &[u8]) -> Result<()> {
        if list == b"auto" {
            self.auto_format = true;
            return Ok(());
        }
        for item in list.split(|byte| b", \t".contains(byte)) {
            let invalid = |what| Error::new(format_args!("invalid {what}: {}", quote_value(item)));
            self.format.push(match item {
                b"0" => Column::Key,
                [file @ (b'1' | b'2'), b'.', field @ ..] => Column::Field {
                    file: usize::from(file - b'1'),
                    index: parse_field(field)?,
                },
                [b'0'..=b'2', ..] => return Err(invalid("field specifier")),
                _ => return Err(invalid("file number in field spec")),
            });
        }
        Ok(())
    }
}

/// A line of each file, or of only one.
type Pair<'a> = [Option<&'a Line>; 2];

/// The key, and then the other fields that these lines have.
fn all_columns(lines: Pair) -> impl Iterator<Item = Column> {
    let others = lines
        .into_iter()
        .enumerate()
        .filter_map(|(file, line)| Some((file, line?)))
        .flat_map(|(file, line)| {
            (0..line.field_count())
                .filter(|&index| index != line.key_field)
                .map(move |index| Column::Field { file, index })
        });
    std::iter::once(Column::Key).chain(others)
}

fn print(
    settings: &Settings,
    columns: impl Iterator<Item = Column>,
    lines: Pair,
    out: &Output,
) -> Result<()> {
    for (position, column) in columns.enumerate() {
        tick()?;
        if position > 0 {
            out.byte(settings.separator.unwrap_or(b' '))?;
        }
        let text = match column {
            Column::Key => lines[0].or(lines[1]).map(Line::key),
            Column::Field { file, index } => lines[file].map(|line| line.field(index)),
        };
        out.write(
            text.filter(|text| !text.is_empty())
                .or(settings.filler.as_deref())
                .unwrap_or_default(),
        )?;
    }
    out.byte(terminator(settings.zero_terminated))
}

/// Prints [`all_columns`] in few pieces, since the fields have their separators between them already.
fn print_separated(separator: u8, end: u8, lines: Pair, out: &Output) -> Result<()> {
    tick()?;
    out.write(lines[0].or(lines[1]).map_or(&[], Line::key))?;
    for line in lines.into_iter().flatten() {
        for fields in line.around_key().into_iter().flatten() {
            out.byte(separator)?;
            out.write(fields)?;
        }
    }
    out.byte(end)
}

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    let [first, second] = two_operands(&operands)?;
    if first == b"-" && second == b"-" {
        return Err(Error::new("both files cannot be standard input"));
    }
    let mut sides = [
        Side::open(cx, &settings, first, 0)?,
        Side::open(cx, &settings, second, 1)?,
    ];
    let mut format = Buffer::adopt(settings.format.clone())?;
    if format.is_empty() && settings.auto_format {
        all_columns(sides.each_ref().map(|side| side.next.as_ref()))
            .try_for_each(|column| format.push(column))?;
    }
    let end = terminator(settings.zero_terminated);
    let emit = |lines: Pair| match (&format[..], settings.separator, &settings.filler) {
        ([], Some(separator), None) => print_separated(separator, end, lines, &cx.out),
        ([], ..) => print(&settings, all_columns(lines), lines, &cx.out),
        (columns, ..) => print(&settings, columns.iter().copied(), lines, &cx.out),
    };
    if settings.header && sides.iter().any(|side| side.next.is_some()) {
        emit([
            sides[0].take(false)?.as_ref(),
            sides[1].take(false)?.as_ref(),
        ])?;
    }
    merge(&settings, &mut sides, emit)?;
    if cx.status() == 0 {
        Ok(())
    } else {
        Err(Error::new("input is not in sorted order"))
    }
}

fn merge(
    settings: &Settings,
    sides: &mut [Side; 2],
    emit: impl Fn(Pair) -> Result<()>,
) -> Result<()> {
    let (mut groups, mut has_seen_unpaired) = ([Buffer::new(), Buffer::new()], false);
    loop {
        let (ordering, have_both) = match (&sides[0].next, &sides[1].next) {
            (None, None) => return Ok(()),
            (Some(first), Some(second)) => (first.compare(second, settings.ignore_case), true),
            (first, second) => (first.is_none().cmp(&second.is_none()), false),
        };
        let checks_order = settings.check_order.unwrap_or(has_seen_unpaired);
        if ordering == Ordering::Equal {
            sides
                .iter_mut()
                .zip(&mut groups)
                .try_for_each(|(side, group)| side.take_group(group, checks_order))?;
            for first in groups[0].iter().filter(|_| !settings.hides_pairs) {
                groups[1]
                    .iter()
                    .try_for_each(|second| emit([Some(first), Some(second)]))?;
            }
            continue;
        }
        let file = usize::from(ordering.is_gt());
        if settings.shows_unpaired[file] {
            emit([0, 1].map(|index| sides[index].next.as_ref().filter(|_| index == file)))?;
        }
        sides[file].skip(checks_order)?;
        has_seen_unpaired |= have_both;
    }
}
