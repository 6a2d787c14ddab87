//! `col`

use unicode_width::UnicodeWidthChar;
use vbash_toolkit::framework::prelude::*;

pub(super) static COL: Tool<Settings> = Tool::new(
    "col",
    "[OPTION]...",
    "Resolve the backspaces and reverse line feeds in standard input",
    OPTIONS,
    run,
)
.notes("All lines are kept until the input ends, whatever -l says.");

#[derive(Default)]
pub(super) struct Settings {
    drops_overstrikes: bool,
    keeps_half_lines: bool,
    passes_controls: bool,
    uses_spaces: bool,
}

#[rustfmt::skip]
const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-b --no-backspaces", "print only the last character in each place", |s| s.drops_overstrikes = true),
    Opt::flag("-f --fine", "allow half line feeds", |s| s.keeps_half_lines = true),
    Opt::flag("-p --pass", "keep unknown control characters", |s| s.passes_controls = true),
    Opt::flag("-h --tabs", "print tabs for spaces (the default)", |s| s.uses_spaces = false),
    Opt::flag("-x --spaces", "print spaces for tabs", |s| s.uses_spaces = true),
    Opt::value("-l --lines", "NUM", "keep at least NUM lines", |_, count| {
        parse_number::<u32>(count, "bad -l argument").map(drop)
    }),
];

const TAB: usize = 8;

struct Glyph {
    /// Counted in half lines.
    row: i64,
    column: usize,
    width: usize,
    character: char,
}

/// What is printed where, and the place of the print head.
#[derive(Default)]
struct Page {
    glyphs: Buffer<Glyph>,
    row: i64,
    column: usize,
    last_row: i64,
}

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    if !operands.is_empty() {
        return Err(Error::usage("bad usage"));
    }
    let text = cx.input(b"-")?.read_all()?;
    let mut page = Page::read(&text, &settings, cx.is_utf8())?;
    // The sort is stable, so overstrikes stay in their order.
    let _room_to_sort = Lease::new(size_of_val(&page.glyphs[..]))?;
    page.glyphs.sort_by_key(|glyph| (glyph.row, glyph.column));

    let mut row = page.glyphs.first().map_or(0, |first| first.row.min(0));
    for line in page.glyphs.chunk_by(|a, b| a.row == b.row) {
        feed(&cx.out, line[0].row - row)?;
        row = line[0].row;
        print_line(&cx.out, line, &settings)?;
    }
    let mut rest = page.last_row - row;
    if !settings.keeps_half_lines || page.last_row % 2 != 0 {
        rest += rest.rem_euclid(2);
    }
    if rest <= 0 && !page.glyphs.is_empty() {
        rest = 2;
    }
    feed(&cx.out, rest)
}

impl Page {
    fn read(text: &[u8], settings: &Settings, is_utf8: bool) -> Result<Self> {
        let mut page = Self::default();
        let mut characters = text.char_indices();
        while let Some((start, end, character)) = characters.next() {
            tick()?;
            let bytes = &text[start..end];
            let is_character = character.is_ascii() || (is_utf8 && bytes.is_utf8());
            if !is_character {
                for byte in bytes {
                    for shown in format!("\\x{byte:02x}").chars() {
                        page.put(shown, settings)?;
                    }
                }
                continue;
            }
            match character {
                '\x08' => {
                    let width = page.glyphs.last().map_or(1, |glyph| glyph.width.max(1));
                    page.column = page.column.saturating_sub(width);
                }
                '\r' => page.column = 0,
                '\t' => page.column += TAB - page.column % TAB,
                '\x0b' => page.row -= 2,
                '\x0e' | '\x0f' => page.put(character, settings)?,
                '\n' => {
                    page.row += 2;
                    page.column = 0;
                }
                '\x1b' => match characters.next().map(|(.., code)| code) {
                    Some('\x07') => page.row -= 2,
                    Some('\x08') => page.row -= 1,
                    Some('\t') => page.row += 1,
                    _ => {}
                },
                ' ' => page.column += 1,
                _ if character.is_control() && !settings.passes_controls => {}
                _ => page.put(character, settings)?,
            }
            page.last_row = page.last_row.max(page.row);
        }
        Ok(page)
    }

    fn put(&mut self, character: char, settings: &Settings) -> Result<()> {
        let mut row = self.row;
        if !settings.keeps_half_lines {
            row += row.rem_euclid(2);
        }
        let width = character.width().unwrap_or(0);
        self.glyphs.push(Glyph {
            row,
            column: self.column,
            width,
            character,
        })?;
        self.column += width;
        Ok(())
    }
}

fn feed(out: &Output, half_lines: i64) -> Result<()> {
    out.repeat(b'\n', (half_lines / 2).max(0) as usize)?;
    match half_lines {
        1 => out.write(b"\x1b9\r"),
        _ if half_lines % 2 == 1 => out.write(b"\x1b9"),
        _ => Ok(()),
    }
}

fn print_line(out: &Output, line: &[Glyph], settings: &Settings) -> Result<()> {
    let mut column = 0;
    for place in line.chunk_by(|a, b| a.column == b.column && a.width > 0) {
        let start = place[0].column;
        if !settings.uses_spaces && start > column + 1 && start / TAB > column / TAB {
            out.repeat(b'\t', start / TAB - column / TAB)?;
            column = start - start % TAB;
        }
        out.repeat(b' ', start.saturating_sub(column))?;
        let hidden = if settings.drops_overstrikes {
            place.len() - 1
        } else {
            0
        };
        let mut back = 0;
        for glyph in &place[hidden..] {
            out.repeat(b'\x08', back)?;
            write!(out, "{}", glyph.character)?;
            back = glyph.width;
        }
        column = start + back;
    }
    Ok(())
}
