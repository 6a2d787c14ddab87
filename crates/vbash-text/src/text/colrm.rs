//! `colrm`

use unicode_width::UnicodeWidthChar;
use vbash_toolkit::framework::limit_operands;
use vbash_toolkit::framework::prelude::*;

pub(super) static COLRM: Tool<()> = Tool::new(
    "colrm",
    "[FIRST [LAST]]",
    "Remove columns from each line of standard input",
    opt_table![],
    run,
);

fn run(cx: &Context, (): (), operands: Operands) -> Result<()> {
    limit_operands(&operands, 2)?;
    let column = |index: usize, name: &str| match operands.get(index) {
        Some(text) => text
            .to_str_lossy()
            .parse::<usize>()
            .map_err(|_| Error::new(quote(text)).context(name)),
        None => Ok(0),
    };
    let first = column(0, "first argument")?;
    let last = column(1, "second argument")?;
    let mut input = cx.input(b"-")?;
    while let Some(line) = input.line()? {
        let text = super::without_terminator(line, b'\n');
        remove_columns(&cx.out, text, first, last)?;
        cx.out.write(&line[text.len()..])?;
    }
    Ok(())
}

/// A bound of 0 was not given. What is left of a wide character or a tab becomes spaces.
fn remove_columns(out: &Output, text: &[u8], first: usize, last: usize) -> Result<()> {
    let mut column = 0usize;
    let mut is_padded = false;
    for (start, end, character) in text.char_indices() {
        tick()?;
        let before = column;
        column = match character {
            '\t' => column + 8 - column % 8,
            '\x08' => column.saturating_sub(1),
            _ => column + character.width().unwrap_or(0),
        };
        if first == 0 || column < first {
            out.write(&text[start..end])?;
        } else if before < first {
            out.repeat(b' ', first - 1 - before)?;
        } else if last > 0 && before >= last {
            if !is_padded {
                out.repeat(b' ', before - last)?;
                is_padded = true;
            }
            out.write(&text[start..end])?;
        }
    }
    Ok(())
}
