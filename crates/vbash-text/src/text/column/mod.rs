//! `column`, as util-linux has it.

mod table;

use unicode_width::UnicodeWidthChar;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::{parse_within, without_terminator};

pub(super) static COLUMN: Tool<Settings> = Tool::new(
    "column",
    "[OPTION]... [FILE]...",
    "Lay out a list in columns, or align a table",
    OPTIONS,
    run,
)
.notes("COLUMNS is a list of names or numbers. 0 is every column, and - is those without a name.");

#[derive(Default)]
pub(super) struct Settings {
    is_table: bool,
    fills_rows: bool,
    keeps_empty: bool,
    width: Option<usize>,
    table: table::Settings,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-t --table", "align the fields of each line", |s| {
        s.is_table = true
    }),
    Opt::flag("-x --fillrows", "fill rows before columns", |s| {
        s.fills_rows = true
    }),
    Opt::flag(
        "-L --keep-empty-lines --table-empty-lines",
        "keep empty lines",
        |s| s.keeps_empty = true,
    ),
    Opt::value(
        "-c --output-width --columns",
        "WIDTH",
        "the default is $COLUMNS or 80",
        |s, width| {
            set(
                &mut s.width,
                parse_within(width, ..=u32::MAX as usize, "invalid columns argument")?,
            )
        },
    ),
    Opt::value(
        "-s --separator",
        "CHARS",
        "each of these ends a field",
        |s, text| set(&mut s.table.separators, text),
    ),
    Opt::value(
        "-o --output-separator",
        "TEXT",
        "the default is two spaces",
        |s, text| set(&mut s.table.gap, text),
    ),
    Opt::value(
        "-N --table-columns",
        "NAMES",
        "name the columns",
        |s, names| set(&mut s.table.names, names),
    ),
    Opt::flag("-d --table-noheadings", "do not print the names", |s| {
        s.table.hides_names = true
    }),
    Opt::value(
        "-l --table-columns-limit",
        "N",
        "the Nth column takes the rest of the line",
        |s, n| {
            set(
                &mut s.table.limit,
                parse_within(n, 1.., "invalid columns limit argument")?,
            )
        },
    ),
    Opt::value(
        "-H --table-hide",
        "COLUMNS",
        "leave these out",
        |s, list| set(&mut s.table.hidden, list),
    ),
    Opt::value(
        "-O --table-order",
        "COLUMNS",
        "put these first",
        |s, list| set(&mut s.table.order, list),
    ),
    Opt::value(
        "-R --table-right",
        "COLUMNS",
        "align these to the right",
        |s, list| set(&mut s.table.right, list),
    ),
    Opt::flag("-J --json", "print the table as JSON", |s| {
        (s.is_table, s.table.as_json) = (true, true)
    }),
    Opt::value("-n --table-name", "NAME", "its name in JSON", |s, name| {
        set(&mut s.table.title, name)
    }),
    Opt::unsupported(
        "-T --table-truncate -W --table-wrap -E --table-noextreme -e --table-header-repeat",
        "a table is not fitted to the screen",
    ),
    Opt::unsupported(
        "-r --tree -i --tree-id -p --tree-parent",
        "trees are not implemented",
    ),
];

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    settings.table.check(settings.is_table)?;
    let (mut lines, utf8) = (Buffer::new(), cx.is_utf8());
    cx.each_input(&files, |_, input| {
        while let Some(line) = input.line()?.map(|line| without_terminator(line, b'\n')) {
            let line = if line
                .iter()
                .all(|&byte| vbash_toolkit::format::is_space(byte))
            {
                b""
            } else {
                line
            };
            if !line.is_empty() || settings.keeps_empty {
                lines.hold(Lease::new(
                    line.len() * if line.is_ascii() { 1 } else { 4 },
                )?);
                lines.push(escape_invalid(line, utf8))?;
            }
        }
        Ok(())
    })?;
    if lines.is_empty() {
        Ok(())
    } else if settings.is_table {
        table::print(&settings.table, &lines, &cx.out)
    } else {
        let from_environment = || {
            parse_number::<u32>(&cx.var("COLUMNS")?, "")
                .ok()
                .filter(|&width| width > 0)
        };
        let width = settings
            .width
            .unwrap_or_else(|| from_environment().unwrap_or(80) as usize);
        print_list(&lines, width, settings.fills_rows, &cx.out)
    }
}

fn escape_invalid(line: &[u8], utf8: bool) -> String {
    let mut text = String::with_capacity(line.len());
    for (start, end, c) in line.char_indices() {
        if c.is_ascii() || utf8 && line[start..end].is_utf8() {
            text.push(c);
        } else {
            text.extend(line[start..end].iter().map(|byte| format!("\\x{byte:02x}")));
        }
    }
    text
}

fn text_width(text: &str) -> usize {
    text.chars().filter_map(UnicodeWidthChar::width).sum()
}

fn print_list(items: &[String], width: usize, fills_rows: bool, out: &Output) -> Result<()> {
    let widest = items.iter().try_fold(0, |widest, item| {
        tick_bytes(item.len()).map(|()| text_width(item).max(widest))
    })?;
    let tabs = widest / 8 + 1;
    let columns = (width / (tabs * 8)).max(1);
    let rows = items.len().div_ceil(columns);
    for row in 0..rows {
        let (first, step) = if fills_rows {
            (row * columns, 1)
        } else {
            (row, rows)
        };
        let mut owed = 0;
        for item in items[first..].iter().step_by(step).take(columns) {
            out.repeat(
                b'\t',
                std::mem::replace(&mut owed, tabs - text_width(item) / 8),
            )?;
            out.write(item.as_bytes())?;
        }
        out.byte(b'\n')?;
    }
    Ok(())
}
