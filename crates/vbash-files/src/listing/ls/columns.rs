//! Several names on a line: in columns, or separated by commas.

use vbash_toolkit::framework::prelude::*;

use super::entry::Entry;
use super::long::Widths;
use super::options::Format;
use super::printer::Printer;

const GAP: usize = 2;
const NARROWEST_COLUMN: usize = 1 + GAP;

impl Printer<'_> {
    pub(super) fn separated(
        &mut self,
        directory: &[u8],
        entries: &[Entry],
        widths: &Widths,
        mark: &str,
    ) -> Result<()> {
        let mut position = 0;
        for (index, entry) in entries.iter().enumerate() {
            let width = self.cell_width(entry, widths);
            if index > 0 {
                let fits = self.style.width == 0 || position + width + GAP < self.style.width;
                position = if fits { position + GAP } else { 0 };
                self.put(mark)?;
                if fits {
                    self.put(" ")?
                } else {
                    self.end_line()?
                }
            }
            self.cell(directory, entry, widths, position)?;
            position += width;
        }
        self.end_line()
    }

    pub(super) fn columns(
        &mut self,
        directory: &[u8],
        entries: &[Entry],
        widths: &Widths,
    ) -> Result<()> {
        let mut cells = Buffer::with_capacity(entries.len())?;
        entries.iter().try_for_each(|entry| {
            tick().and_then(|()| cells.push(self.cell_width(entry, widths)))
        })?;
        let goes_down = self.style.format == Format::Down;
        let columns = widest_layout(&cells, self.style.width, goes_down)?;
        let rows = entries.len().div_ceil(columns.len());
        for row in 0..rows {
            let (mut start, mut position) = (0, 0);
            for (column, width) in columns.iter().enumerate() {
                let index = if goes_down {
                    column * rows + row
                } else {
                    row * columns.len() + column
                };
                let Some(entry) = entries.get(index) else {
                    break;
                };
                self.advance(position, start)?;
                self.cell(directory, entry, widths, start)?;
                (position, start) = (start + cells[index], start + width);
            }
            self.end_line()?;
        }
        Ok(())
    }

    fn advance(&self, mut from: usize, to: usize) -> Result<()> {
        let tab_size = self.style.tab_size;
        while from < to {
            let takes_tab = tab_size > 0 && to / tab_size > (from + 1) / tab_size;
            self.put(if takes_tab { "\t" } else { " " })?;
            from += if takes_tab {
                tab_size - from % tab_size
            } else {
                1
            };
        }
        Ok(())
    }
}

/// The widths of as many columns as fit in `line`.
fn widest_layout(cells: &[usize], line: usize, goes_down: bool) -> Result<Buffer<usize>> {
    let mut columns = Buffer::new();
    'layouts: for count in (1..=cells.len().min(line.div_ceil(NARROWEST_COLUMN))).rev() {
        columns.clear();
        columns.resize(count, NARROWEST_COLUMN)?;
        let (rows, mut total) = (cells.len().div_ceil(count), count * NARROWEST_COLUMN);
        for (index, cell) in cells.iter().enumerate() {
            tick()?;
            let column = if goes_down {
                index / rows
            } else {
                index % count
            };
            let growth =
                (cell + if column + 1 == count { 0 } else { GAP }).saturating_sub(columns[column]);
            columns[column] += growth;
            total += growth;
            if growth > 0 && total >= line {
                continue 'layouts;
            }
        }
        break;
    }
    Ok(columns)
}
