//! `column -t`: aligned, or as JSON.

use vbash_toolkit::framework::prelude::*;

use super::text_width;

#[derive(Default)]
pub(super) struct Settings {
    pub(super) separators: Option<Vec<u8>>,
    pub(super) gap: Option<Vec<u8>>,
    pub(super) names: Option<Vec<u8>>,
    pub(super) hides_names: bool,
    pub(super) limit: Option<usize>,
    pub(super) hidden: Option<Vec<u8>>,
    pub(super) order: Option<Vec<u8>>,
    pub(super) right: Option<Vec<u8>>,
    pub(super) as_json: bool,
    pub(super) title: Option<Vec<u8>>,
}

impl Settings {
    pub(super) fn check(&self, is_table: bool) -> Result<()> {
        if !is_table
            && [
                &self.names,
                &self.hidden,
                &self.order,
                &self.right,
                &self.title,
            ]
            .iter()
            .any(|given| given.is_some())
        {
            return Err(Error::new("option --table required for all --table-*"));
        }
        if self.as_json && self.names.is_none() {
            return Err(Error::new("option --table-columns required for --json"));
        }
        Ok(())
    }

    fn split<'a>(&self, line: &'a str) -> Result<Buffer<&'a str>> {
        let separators = self
            .separators
            .as_deref()
            .map_or(" \t".into(), <[u8]>::to_str_lossy);
        let is_separator = |c| separators.contains(c);
        let (mut cells, mut unread) = (Buffer::new(), Some(line));
        while let Some(rest) = unread {
            tick()?;
            let trimmed = if self.separators.is_some() {
                rest
            } else {
                rest.trim_start_matches(is_separator)
            };
            if trimmed.is_empty() && self.separators.is_none() {
                break;
            }
            if self.limit == Some(cells.len() + 1) {
                return cells.push(rest).map(|()| cells);
            }
            let parts = trimmed.split_once(is_separator);
            cells.push(parts.map_or(trimmed, |(cell, _)| cell))?;
            unread = parts.map(|(_, after)| after);
        }
        Ok(cells)
    }
}

#[derive(Clone, Copy, Default)]
struct Column<'a> {
    index: usize,
    name: &'a str,
    width: usize,
    is_right: bool,
    is_hidden: bool,
    /// Its place in `--table-order`.
    rank: Option<usize>,
}

impl Column<'_> {
    fn cell<'a>(&self, row: &[&'a str]) -> &'a str {
        row.get(self.index).copied().unwrap_or_default()
    }
}

pub(super) fn print(settings: &Settings, lines: &[String], out: &Output) -> Result<()> {
    let names = settings.names.as_deref().unwrap_or_default().to_str_lossy();
    let names: Vec<&str> = names.split(',').filter(|name| !name.is_empty()).collect();
    let mut rows = Buffer::new();
    if !(names.is_empty() || settings.hides_names || settings.as_json) {
        rows.push(Buffer::adopt(names.clone())?)?;
    }
    lines
        .iter()
        .try_for_each(|line| rows.push(settings.split(line)?))?;
    let columns = columns(settings, &names, &rows)?;
    if settings.as_json {
        return print_json(
            &settings.title.as_deref().unwrap_or(b"table").to_str_lossy(),
            &columns,
            &rows,
            out,
        );
    }
    for row in rows.iter() {
        for (position, column) in columns.iter().enumerate() {
            tick()?;
            let (cell, is_last) = (column.cell(row), position + 1 == columns.len());
            let padding = if is_last && (cell.is_empty() || !column.is_right) {
                0
            } else {
                column.width - cell_width(cell)
            };
            out.repeat(b' ', if column.is_right { padding } else { 0 })?;
            out.write(cell.as_bytes())?;
            out.repeat(b' ', if column.is_right { 0 } else { padding })?;
            out.write(if is_last {
                b"\n"
            } else {
                settings.gap.as_deref().unwrap_or(b"  ")
            })?;
        }
    }
    Ok(())
}

/// Colour codes take no room.
fn cell_width(cell: &str) -> usize {
    let mut pieces = cell.split("\x1b[");
    let plain = pieces.next().map_or(0, text_width);
    plain
        + pieces
            .map(|piece| text_width(piece.split_once('m').map_or(piece, |(_, text)| text)))
            .sum::<usize>()
}

/// The columns that are shown, in their order.
fn columns<'a>(
    settings: &Settings,
    names: &[&'a str],
    rows: &[Buffer<&str>],
) -> Result<Buffer<Column<'a>>> {
    let mut columns = Buffer::new();
    for index in 0..rows
        .iter()
        .map(|row| row.len())
        .fold(names.len(), usize::max)
    {
        columns.push(Column {
            index,
            name: names.get(index).copied().unwrap_or_default(),
            ..Column::default()
        })?;
    }
    for (index, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        tick_bytes(cell.len())?;
        columns[index].width = columns[index].width.max(cell_width(cell));
    }
    mark(&mut columns, &settings.right, |column, _| {
        column.is_right = true
    })?;
    mark(&mut columns, &settings.hidden, |column, _| {
        column.is_hidden = true
    })?;
    mark(&mut columns, &settings.order, |column, rank| {
        column.rank = Some(rank)
    })?;
    columns.retain(|column| !column.is_hidden);
    columns.sort_by_key(|column| column.rank.unwrap_or(usize::MAX));
    Ok(columns)
}

/// Applies `change` to the columns that `list` names, with their place in it.
fn mark(
    columns: &mut [Column],
    list: &Option<Vec<u8>>,
    change: fn(&mut Column, usize),
) -> Result<()> {
    for (rank, item) in list
        .iter()
        .flat_map(|list| list.split_str(","))
        .filter(|item| !item.is_empty())
        .enumerate()
    {
        tick_bytes(8 * columns.len())?;
        let number = parse_number::<usize>(item, "").ok();
        let is_meant = |column: &&mut Column| match number {
            Some(number) => number == 0 || number == column.index + 1,
            None => column.name.as_bytes() == item || item == b"-" && column.name.is_empty(),
        };
        let mut meant = columns.iter_mut().filter(is_meant).peekable();
        if meant.peek().is_none() && number.is_none() && item != b"-" {
            return Err(Error::new(format_args!(
                "undefined column name '{}'",
                item.as_bstr()
            )));
        }
        meant.for_each(|column| change(column, rank));
    }
    Ok(())
}

fn print_json(title: &str, columns: &[Column], rows: &[Buffer<&str>], out: &Output) -> Result<()> {
    if let Some(Column { index, .. }) = columns.iter().find(|column| column.name.is_empty()) {
        let line = rows.iter().take_while(|row| row.len() <= *index).count() + 1;
        return Err(Error::new(format_args!(
            "line {line}: for JSON the name of the column {} is required",
            index + 1
        )));
    }
    out.write(b"{\n   ")?;
    print_string(&title.to_ascii_lowercase(), out)?;
    for (number, row) in rows.iter().enumerate() {
        out.write(if number == 0 { b": [\n      {" } else { b",{" })?;
        for (position, column) in columns.iter().enumerate() {
            out.write(&b",\n         "[usize::from(position == 0)..])?;
            print_string(&column.name.to_ascii_lowercase(), out)?;
            out.write(b": ")?;
            if column.cell(row).is_empty() {
                out.write(b"null")
            } else {
                print_string(column.cell(row), out)
            }?;
        }
        out.write(b"\n      }")?;
    }
    out.write(b"\n   ]\n}\n")
}

fn print_string(text: &str, out: &Output) -> Result<()> {
    out.byte(b'"')?;
    for byte in text.bytes() {
        match b"\"\\\x08\x0c\n\r\t".find_byte(byte) {
            Some(index) => out.write(&[b'\\', b"\"\\bfnrt"[index]])?,
            None if byte < b' ' => write!(out, "\\u{byte:04x}")?,
            None => out.byte(byte)?,
        }
    }
    out.byte(b'"')
}
