//! `fold`. Like GNU's, it counts a byte as a column.

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::parse_within;

pub(super) static FOLD: Tool<Settings> = Tool::new(
    "fold",
    "[OPTION]... [FILE]...",
    "Wrap long lines",
    OPTIONS,
    run,
);

#[derive(Default)]
pub(super) struct Settings {
    counts_bytes: bool,
    at_blanks: bool,
    width: Option<usize>,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-b --bytes",
        "count a tab, a backspace or a return as one column",
        |s| s.counts_bytes = true,
    ),
    Opt::flag("-s --spaces", "break after a blank", |s| s.at_blanks = true),
    Opt::value(
        "-w --width",
        "WIDTH",
        "the default is 80",
        Settings::set_width,
    ),
    Opt::digits("the same as -w NUM", Settings::set_width),
];

impl Settings {
    fn set_width(&mut self, text: &[u8]) -> Result<()> {
        set(
            &mut self.width,
            parse_within(text, 1..usize::MAX - 8, "invalid number of columns")?,
        )
    }

    fn column_after(&self, column: usize, byte: u8) -> usize {
        match byte {
            _ if self.counts_bytes => column + 1,
            b'\x08' => column.saturating_sub(1),
            b'\r' => 0,
            b'\t' => (column + 1).next_multiple_of(8),
            _ => column + 1,
        }
    }

    /// How much of `text` goes on the next line, with its newline. `None` if all fits and more may.
    fn find_break(&self, text: &[u8]) -> Option<usize> {
        let (mut column, width) = (0, self.width.unwrap_or(80));
        let end = text.iter().enumerate().position(|(index, &byte)| {
            column = self.column_after(column, byte);
            byte == b'\n' || column > width && index > 0
        })?;
        Some(match text[end] {
            b'\n' => end + 1,
            _ if self.at_blanks => text[..end]
                .rfind_byteset(" \t")
                .map_or(end, |blank| blank + 1),
            _ => end,
        })
    }
}

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    cx.each_input(&files, |_, input| {
        loop {
            let text = input.buffered();
            let (found, held) = (settings.find_break(text), text.len());
            tick_bytes(found.unwrap_or(held))?;
            if let Some(len) = found {
                cx.out
                    .line(super::without_terminator(&text[..len], b'\n'))?;
                input.consume(len);
            } else if input.peek(2 * held + 1)?.len() == held {
                return input.copy_to(&cx.out).map(drop);
            }
        }
    })
}
