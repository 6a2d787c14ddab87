//! `cut`

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::fields::Positions;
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

const OPTIONS: &[Opt<Settings>] = &[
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

    let print = |record: &[u8]| {
        let line = without_terminator(record, end);
        if !settings.by_fields {
            let parts = positions
                .0
                .iter()
                .take_while(|range| range.start < line.len());
            join(
                parts.map(|range| &line[range.start..range.end.min(line.len())]),
                &joiner,
                &cx.out,
            )?;
        } else if record.contains(&delimiter) {
            join(fields(line, delimiter, &positions), &joiner, &cx.out)?;
        } else if settings.only_delimited {
            return Ok(());
        } else {
            cx.out.write(line)?;
        }
        cx.out.byte(end)
    };
    cx.each_input(&files, |_, input| {
        // When lines are the fields, the whole input is one record.
        if settings.by_fields && delimiter == end {
            return Some(input.read_all()?)
                .filter(|all| !all.is_empty())
                .map_or(Ok(()), |all| print(&all));
        }
        while let Some(record) = input.record(end)? {
            print(record)?;
        }
        Ok(())
    })
}

fn fields<'a>(
    line: &'a [u8],
    delimiter: u8,
    positions: &'a Positions,
) -> impl Iterator<Item = &'a [u8]> {
    let (mut all, mut next_index) = (line.split(move |&byte| byte == delimiter), 0);
    positions
        .0
        .iter()
        .cloned()
        .flatten()
        .map_while(move |index| all.nth(index - std::mem::replace(&mut next_index, index + 1)))
}

fn join<'a>(mut parts: impl Iterator<Item = &'a [u8]>, joiner: &[u8], out: &Output) -> Result<()> {
    out.write(parts.next().unwrap_or_default())?;
    parts.try_for_each(|part| out.write(joiner).and_then(|()| out.write(part)))
}
