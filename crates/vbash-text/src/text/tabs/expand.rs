//! `expand`

use vbash_toolkit::framework::prelude::*;

use super::{LIST_HELP, Stops, column_after, each_byte, spell_out_lists};

pub(in crate::text) static EXPAND: Tool<Settings> = Tool::new(
    "expand",
    "[OPTION]... [FILE]...",
    "Turn tabs into spaces",
    OPTIONS,
    run,
)
.rewrite(|args| {
    spell_out_lists(args, "-t");
    Ok(())
});

#[derive(Default)]
pub(in crate::text) struct Settings {
    only_initial: bool,
    stops: Stops,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-i --initial", "only those that indent a line", |s| {
        s.only_initial = true
    }),
    Opt::value("-t --tabs", "LIST", LIST_HELP, |s, list| s.stops.add(list)),
];

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    let (mut column, mut converts) = (0, true);
    each_byte(cx, &files, |byte| {
        if byte == b'\t' && converts {
            let stop = settings
                .stops
                .after(column)
                .unwrap_or(column.saturating_add(1));
            return cx
                .out
                .repeat(b' ', stop - std::mem::replace(&mut column, stop));
        }
        column = column_after(column, byte);
        converts = byte == b'\n' || converts && (byte == b' ' || !settings.only_initial);
        cx.out.byte(byte)
    })
}
