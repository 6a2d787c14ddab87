//! `unexpand`

use vbash_toolkit::framework::prelude::*;

use super::{LIST_HELP, Stops, column_after, each_byte, spell_out_lists};

pub(in crate::text) static UNEXPAND: Tool<Settings> = Tool::new(
    "unexpand",
    "[OPTION]... [FILE]...",
    "Turn spaces into tabs",
    OPTIONS,
    run,
)
.rewrite(|args| {
    spell_out_lists(args, "--indent-tabs=");
    Ok(())
});

#[derive(Default)]
pub(in crate::text) struct Settings {
    all: bool,
    first_only: bool,
    stops: Stops,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-a --all",
        "all blanks, not only those that indent a line",
        |s| s.all = true,
    ),
    Opt::flag(
        "--first-only",
        "only those that indent a line, despite -a and -t",
        |s| s.first_only = true,
    ),
    Opt::value("-t --tabs", "LIST", LIST_HELP, |s, list| {
        s.all = true;
        s.stops.add(list)
    }),
    Opt::value("--indent-tabs", "LIST", "", |s, list| s.stops.add(list)),
];

/// Blanks that are not printed yet.
#[derive(Default)]
struct Gap {
    tabs: usize,
    /// Since the last stop.
    spaces: usize,
    /// A single space between words stays one, even if it reaches a stop.
    is_lone_space: bool,
}

impl Gap {
    fn print(self, out: &Output) -> Result<()> {
        if self.is_lone_space {
            out.byte(b' ')
        } else {
            out.repeat(b'\t', self.tabs)
                .and(out.repeat(b' ', self.spaces))
        }
    }
}

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    let (mut column, mut converts, mut starts_line, mut gap) = (0, true, true, None::<Gap>);
    each_byte(cx, &files, |byte| {
        let is_blank = matches!(byte, b' ' | b'\t');
        let started_line = std::mem::replace(&mut starts_line, byte == b'\n');
        if is_blank
            && converts
            && let Some(stop) = settings.stops.after(column)
        {
            column = if byte == b' ' { column + 1 } else { stop };
            let is_lone_space = byte == b' ' && gap.is_none() && !started_line;
            let Gap { tabs, spaces, .. } = gap.take().unwrap_or_default();
            let (tabs, spaces) = if column == stop {
                (tabs + 1, 0)
            } else {
                (tabs, spaces + 1)
            };
            gap = Some(Gap {
                tabs,
                spaces,
                is_lone_space,
            });
            return Ok(());
        }
        gap.take().map_or(Ok(()), |gap| gap.print(&cx.out))?;
        column = column_after(column, byte);
        converts = starts_line || converts && !is_blank && settings.all && !settings.first_only;
        cx.out.byte(byte)
    })?;
    gap.map_or(Ok(()), |gap| gap.print(&cx.out))
}
