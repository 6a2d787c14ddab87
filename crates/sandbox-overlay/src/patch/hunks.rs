//! The body of a text file's patch.

use std::io::{self, BufRead};
use std::ops::Range;

use super::edits::{Comparison, Edit, read_line};
use super::printer::{CYAN, GREEN, PLAIN, Printer, RED};

const CONTEXT_LINES: usize = 3;

/// A text that is read once, from start to end.
struct Text<R> {
    content: R,
    next_line: usize,
}

pub(super) fn write(
    printer: &mut Printer<'_>,
    comparison: &Comparison,
    old: impl BufRead,
    new: impl BufRead,
) -> io::Result<()> {
    let mut old = Text::new(old);
    let mut new = Text::new(new);
    let are_close =
        |before: &Edit, after: &Edit| after.old.start - before.old.end <= 2 * CONTEXT_LINES;
    for hunk in comparison.edits.chunk_by(are_close) {
        let first = &hunk[0];
        let last = &hunk[hunk.len() - 1];
        let before = first.old.start.min(CONTEXT_LINES);
        let after = (comparison.old_lines - last.old.end).min(CONTEXT_LINES);
        let old_lines = first.old.start - before..last.old.end + after;
        let new_lines = first.new.start - before..last.new.end + after;
        printer.line(
            CYAN,
            &format!("@@ -{} +{} @@", describe(&old_lines), describe(&new_lines)),
        )?;

        let mut shown = old_lines.start;
        for edit in hunk {
            old.print(shown..edit.old.start, printer, PLAIN, b" ")?;
            old.print(edit.old.clone(), printer, RED, b"-")?;
            new.print(edit.new.clone(), printer, GREEN, b"+")?;
            shown = edit.old.end;
        }
        old.print(shown..old_lines.end, printer, PLAIN, b" ")?;
    }
    Ok(())
}

impl<R: BufRead> Text<R> {
    fn new(content: R) -> Self {
        Self {
            content,
            next_line: 0,
        }
    }

    fn print(
        &mut self,
        lines: Range<usize>,
        printer: &mut Printer<'_>,
        color: &str,
        sign: &[u8],
    ) -> io::Result<()> {
        for _ in self.next_line..lines.start {
            self.content.skip_until(b'\n')?;
        }
        self.next_line = lines.end;
        for _ in lines {
            printer.start_line(color)?;
            printer.piece(sign)?;
            let has_end = read_line(&mut self.content, |piece| {
                printer.piece(piece.strip_suffix(b"\n").unwrap_or(piece))
            })?;
            printer.end_line()?;
            if !has_end {
                printer.line(PLAIN, "\\ No newline at end of file")?;
            }
        }
        Ok(())
    }
}

fn describe(lines: &Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.start + 1),
        count => format!("{},{count}", lines.start + 1),
    }
}
