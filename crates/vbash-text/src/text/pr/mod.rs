//! `pr`

mod layout;
mod settings;

use vbash_kernel::Timestamp;
use vbash_toolkit::clock;
use vbash_toolkit::framework::prelude::*;

use self::layout::{Cell, Layout, MARGIN_LINES};
use self::settings::{OPTIONS, Settings, parse_pages};
use super::{open, or_stdin};

pub(super) static PR: Tool<Settings> = Tool::new(
    "pr",
    "[OPTION]... [FILE]...",
    "Lay out files in pages and columns",
    OPTIONS,
    run,
);

const FORM_FEED: u8 = 0x0c;

fn run(cx: &Context, mut settings: Settings, mut files: Operands) -> Result<()> {
    let pages_in = |operand: &[u8]| parse_pages(operand.strip_prefix(b"+")?);
    if let Some(index) = files.iter().position(|operand| pages_in(operand).is_some()) {
        settings.pages = pages_in(&files.remove(index));
    }
    if settings.merge && settings.columns.is_some() {
        return Err(Error::new(
            "cannot specify number of columns when printing in parallel",
        ));
    }
    if settings.merge && settings.across {
        return Err(Error::new(
            "cannot specify both printing across and printing in parallel",
        ));
    }
    let mut merged = Vec::new();
    for name in or_stdin(&files) {
        let opened = open(cx, name);
        let opened = if settings.quiet {
            opened.ok()
        } else {
            cx.attempt(opened)?
        };
        let Some(input) = opened else {
            cx.set_status(1);
            continue;
        };
        let modified = if name == b"-" {
            cx.now()
        } else {
            input.file().metadata()?.modified
        };
        let source = Source {
            input,
            lines: Buffer::new(),
            met_form_feed: false,
            was_cut_off: false,
        };
        if settings.merge {
            merged.push(source);
        } else {
            let title = if name == b"-" { b"" } else { name };
            paginate(
                cx,
                &Layout::new(&settings, None)?,
                &mut [source],
                title,
                modified,
            )?;
        }
    }
    if merged.is_empty() {
        Ok(())
    } else {
        paginate(
            cx,
            &Layout::new(&settings, Some(merged.len()))?,
            &mut merged,
            b"",
            cx.now(),
        )
    }
}

/// A file, and its lines for the current page.
struct Source {
    input: Input,
    lines: Buffer<Buffer>,
    met_form_feed: bool,
    /// Whether the last line had no newline.
    was_cut_off: bool,
}

impl Source {
    fn read_page(&mut self, most: usize) -> Result<()> {
        // A form feed right after a full page makes no empty one.
        if !self.met_form_feed && !self.lines.is_empty() && self.skip(FORM_FEED)? {
            self.skip(b'\n')?;
        }
        self.lines.clear();
        self.met_form_feed = false;
        while self.lines.len() < most
            && !self.met_form_feed
            && let Some(record) = self.input.line()?
        {
            let len = record
                .find_byteset([b'\n', FORM_FEED])
                .unwrap_or(record.len());
            self.met_form_feed = record.get(len) == Some(&FORM_FEED);
            if len > 0 || !self.met_form_feed {
                self.was_cut_off = record.get(len) != Some(&b'\n');
                self.lines.push(Buffer::adopt(record[..len].to_vec())?)?;
            }
            let rest = record
                .get(len + 1..)
                .filter(|rest| rest != b"\n")
                .map_or(0, <[u8]>::len);
            self.input.unread(rest);
        }
        Ok(())
    }

    fn skip(&mut self, byte: u8) -> Result<bool> {
        let is_next = self.input.peek(1)?.first() == Some(&byte);
        self.input.consume(is_next.into());
        Ok(is_next)
    }
}

fn paginate(
    cx: &Context,
    layout: &Layout,
    sources: &mut [Source],
    name: &[u8],
    time: Timestamp,
) -> Result<()> {
    let (settings, (first, last)) = (
        layout.settings,
        layout.settings.pages.unwrap_or((1, usize::MAX)),
    );
    let date_format = settings.date_format.as_deref().unwrap_or(b"%Y-%m-%d %H:%M");
    let date = clock::strftime(date_format, time, &clock::zone(&cx.environment()))?;
    let (lines_per_page, mut number) = (layout.rows * layout.columns / sources.len(), 1);
    for page in 1..=last {
        sources
            .iter_mut()
            .try_for_each(|source| source.read_page(lines_per_page))?;
        let lines = sources
            .iter()
            .map(|source| source.lines.len())
            .max()
            .unwrap_or(0);
        let met_form_feed = sources.iter().any(|source| source.met_form_feed);
        if lines == 0 && !met_form_feed {
            if first > 1 && page <= first {
                cx.warn(format_args!(
                    "starting page number {first} exceeds page count {}",
                    (page - 1).max(1)
                ))?;
            }
            break;
        }
        if page >= first {
            number = settings
                .first_number
                .filter(|_| page == first)
                .map_or(number, i64::from);
            if layout.has_header {
                print_header(
                    layout,
                    &date,
                    settings.title.as_deref().unwrap_or(name),
                    page,
                    &cx.out,
                )?;
            }
            let rows = print_body(layout, sources, lines, number, &cx.out)?;
            if layout.has_header && !settings.form_feeds {
                cx.out.repeat(
                    b'\n',
                    (layout.rows - rows) * (1 + usize::from(settings.double_space)) + MARGIN_LINES,
                )?;
            } else if layout.has_header {
                cx.out
                    .repeat(b'\n', lines_before_form_feed(layout, sources, rows))?;
                cx.out.byte(FORM_FEED)?;
            } else if met_form_feed && !settings.omits_pages {
                cx.out.byte(FORM_FEED)?;
            }
        }
        number += lines as i64;
    }
    Ok(())
}

/// How many empty lines end a page of `rows` rows that is not padded.
fn lines_before_form_feed(layout: &Layout, sources: &[Source], rows: usize) -> usize {
    let spacing = usize::from(layout.settings.double_space);
    // An empty page has one empty row.
    if rows == 0 {
        return 1 + spacing;
    }
    let is_cut_off = sources.iter().all(|source| source.was_cut_off);
    if layout.columns == 1 && rows < layout.rows && !is_cut_off {
        spacing
    } else {
        0
    }
}

fn print_header(
    layout: &Layout,
    date: &[u8],
    title: &[u8],
    page: usize,
    out: &Output,
) -> Result<()> {
    let (page, margin, mut pen) = (
        format!("Page {page}"),
        layout.settings.margin.unwrap_or(0),
        layout.pen(out),
    );
    let room = layout
        .width
        .saturating_sub(date.chars().count() + title.chars().count() + page.len());
    pen.space(margin).and_then(|()| pen.flush())?;
    out.write(b"\n\n")?;
    for (gap, text) in [
        (margin, date),
        ((room / 2).max(1), title),
        (room.div_ceil(2).max(1), page.as_bytes()),
    ] {
        out.repeat(b' ', gap)?;
        out.write(text)?;
    }
    out.write(b"\n\n\n")
}

/// Prints a page's `lines`, and tells how many rows they took.
fn print_body(
    layout: &Layout,
    sources: &[Source],
    lines: usize,
    first_number: i64,
    out: &Output,
) -> Result<usize> {
    let columns = layout.columns;
    let rows = if layout.is_merged {
        lines
    } else {
        lines.div_ceil(columns)
    };
    let is_side_by_side = columns > 1
        && !layout.is_merged
        && (!layout.settings.across || !lines.is_multiple_of(columns));
    let stops_short = is_side_by_side
        || sources
            .iter()
            .all(|source| source.was_cut_off || source.lines.len() < lines);
    for row in 0..rows {
        tick_bytes(8 * columns)?;
        let cell = |column: usize| {
            let (source, index) = match layout.is_merged {
                true => (column, row),
                false if layout.settings.across => (0, row * columns + column),
                // The first columns take what does not divide evenly.
                false if row * columns + column < lines => (
                    0,
                    column * (lines / columns) + column.min(lines % columns) + row,
                ),
                false => return None,
            };
            let text = sources[source]
                .lines
                .get(index)
                .map(|line| &line[..])
                .or(layout.is_merged.then_some(b""))?;
            Some(Cell {
                text,
                number: (source == 0).then_some(first_number + index as i64),
            })
        };
        layout.print_row((0..columns).map_while(cell), out)?;
        if layout.settings.double_space && (row + 1 < rows || layout.has_header || !stops_short) {
            out.byte(b'\n')?;
        }
    }
    Ok(rows)
}
