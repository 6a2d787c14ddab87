//! `cut`

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::fields::Positions;
use super::marks::{self, Line, Marks};
use super::{terminator, without_terminator};

pub(super) static CUT: Tool<Settings> = Tool::new(
    "cut",
    "OPTION... [FILE]...",
    "Print parts of each line",
    OPTIONS,
    run,
);

#[derive(Default)]
pub(super) struct Settings {
    list: Option<Vec<u8>>,
    by_fields: bool,
    delimiter: Option<u8>,
    joiner: Option<Vec<u8>>,
    complement: bool,
    only_delimited: bool,
    zero_terminated: bool,
}

impl Settings {
    fn select(&mut self, list: &[u8], by_fields: bool) -> Result<()> {
        self.by_fields = by_fields;
        self.list.replace(list.into()).map_or(Ok(()), |_| {
            Err(Error::usage("only one list may be specified"))
        })
    }
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "-b --bytes",
        "LIST",
        "these bytes, such as 1,3-5,8-",
        |s, list| s.select(list, false),
    ),
    Opt::value(
        "-c --characters",
        "LIST",
        "the same, as in GNU cut",
        |s, list| s.select(list, false),
    ),
    Opt::value("-f --fields", "LIST", "these fields", |s, list| {
        s.select(list, true)
    }),
    Opt::value(
        "-d --delimiter",
        "BYTE",
        "what separates fields; the default is a tab",
        |s, text| match text {
            [] | [_] => set(&mut s.delimiter, text.first().copied().unwrap_or(0)),
            _ => Err(Error::usage("the delimiter must be a single character")),
        },
    ),
    Opt::flag("-n", "has no effect", |_| {}),
    Opt::flag("--complement", "all but what the list names", |s| {
        s.complement = true
    }),
    Opt::flag(
        "-s --only-delimited",
        "drop lines that have no delimiter",
        |s| s.only_delimited = true,
    ),
    Opt::value(
        "--output-delimiter",
        "TEXT",
        "join the parts with this",
        |s, text| set(&mut s.joiner, if text.is_empty() { b"\0" } else { text }),
    ),
    Opt::flag("-z --zero-terminated", "lines end with NUL", |s| {
        s.zero_terminated = true
    }),
];

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    let list = settings
        .list
        .as_ref()
        .ok_or_else(|| Error::usage("you must specify a list of bytes, characters, or fields"))?;
    if !settings.by_fields && settings.delimiter.is_some() {
        return Err(Error::usage(
            "an input delimiter may be specified only when operating on fields",
        ));
    }
    if !settings.by_fields && settings.only_delimited {
        return Err(Error::usage(
            "suppressing non-delimited lines makes sense\n\tonly when operating on fields",
        ));
    }
    let positions = Positions::parse(list, settings.by_fields)?;
    let positions = if settings.complement {
        positions.complement()
    } else {
        positions
    };
    let (end, delimiter) = (
        terminator(settings.zero_terminated),
        settings.delimiter.unwrap_or(b'\t'),
    );
    let joiner = settings.joiner.unwrap_or_else(|| {
        if settings.by_fields {
            vec![delimiter]
        } else {
            Vec::new()
        }
    });

    let cutter = Cutter {
        positions,
        delimiter,
        joiner,
        out: &cx.out,
    };
    let print = |line: Line, is_delimited: bool| {
        let mut delimiters = Marks::in_first(line.len, delimiter, line.onward);
        let first_delimiter = delimiters.next();
        if first_delimiter.is_some() || is_delimited {
            cutter.fields(line, first_delimiter, delimiters)?;
        } else if settings.only_delimited {
            return Ok(());
        } else {
            cx.out.write(line.bytes())?;
        }
        cx.out.byte(end)
    };
    cx.each_input(&files, |_, input| {
        // When lines are the fields, the whole input is one record.
        if settings.by_fields && delimiter == end {
            let all = input.read_all()?;
            if all.is_empty() {
                return Ok(());
            }
            let len = without_terminator(&all, end).len();
            return print(Line { onward: &all, len }, len < all.len());
        }
        while let Some(records) = input.records(end)? {
            for line in marks::lines(records, end) {
                tick()?;
                if settings.by_fields {
                    print(line, false)?;
                } else {
                    cutter.bytes(line)?;
                    cx.out.byte(end)?;
                }
            }
        }
        Ok(())
    })
}

struct Cutter<'a> {
    positions: Positions,
    delimiter: u8,
    joiner: Vec<u8>,
    out: &'a Output,
}

impl Cutter<'_> {
    #[inline]
    fn bytes(&self, line: Line) -> Result<()> {
        for (index, range) in self.positions.0.iter().enumerate() {
            if range.start >= line.len {
                break;
            }
            self.part(index == 0, line, range.start, range.end.min(line.len))?;
        }
        Ok(())
    }

    /// `delimiter` is the one that ends the first field, and `later` gives the others.
    #[inline(always)]
    fn fields(&self, line: Line, mut delimiter: Option<usize>, mut later: Marks) -> Result<()> {
        let keeps_delimiters = self.joiner == [self.delimiter];
        let mut field = 0;
        let mut field_start = 0;
        let mut is_first = true;
        for range in &self.positions.0 {
            while field < range.start {
                let Some(at) = delimiter else { return Ok(()) };
                field_start = at + 1;
                delimiter = later.next();
                field += 1;
            }
            // Fields that keep their delimiters are printed in one piece.
            let mut start = field_start;
            if keeps_delimiters && range.end == usize::MAX {
                return self.part(is_first, line, start, line.len);
            }
            while field + 1 < range.end
                && let Some(at) = delimiter
            {
                if !keeps_delimiters {
                    self.part(is_first, line, start, at)?;
                    is_first = false;
                    start = at + 1;
                }
                delimiter = later.next();
                field += 1;
            }
            self.part(is_first, line, start, delimiter.unwrap_or(line.len))?;
            is_first = false;
        }
        Ok(())
    }

    #[inline(always)]
    fn part(&self, is_first: bool, line: Line, start: usize, end: usize) -> Result<()> {
        match self.joiner[..] {
            _ if is_first => {}
            [byte] => self.out.byte(byte)?,
            _ => self.out.write(&self.joiner)?,
        }
        self.out.write_first(end - start, &line.onward[start..])
    }
}
