//! `wc`

use std::io::SeekFrom;

use unicode_width::UnicodeWidthChar;
use vbash_toolkit::framework::listed_files;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

pub(super) static WC: Tool<Settings> = Tool::new(
    "wc",
    "[OPTION]... [FILE]...",
    "Count lines, words and bytes",
    OPTIONS,
    run,
);

/// The columns, in the order in which they are printed.
const LINES: usize = 0;
const WORDS: usize = 1;
const CHARS: usize = 2;
const BYTES: usize = 3;
const WIDEST: usize = 4;

/// Its pairs of neighbouring bytes fill whole vectors, and the words that start in it can be counted in a byte.
const BLOCK: usize = 481;

#[derive(Default)]
pub(super) struct Settings {
    shown: [bool; 5],
    list: Option<Vec<u8>>,
}

const OPTIONS: &[Opt<Settings>] = &[
    Opt::flag("-c --bytes", "count bytes", |s| s.shown[BYTES] = true),
    Opt::flag("-m --chars", "count characters", |s| s.shown[CHARS] = true),
    Opt::flag("-l --lines", "count newlines", |s| s.shown[LINES] = true),
    Opt::flag("-L --max-line-length", "measure the widest line", |s| {
        s.shown[WIDEST] = true
    }),
    Opt::flag("-w --words", "count words", |s| s.shown[WORDS] = true),
    Opt::value(
        "--files0-from",
        "FILE",
        "read NUL-terminated file names from here",
        |s, file| set(&mut s.list, file),
    ),
];

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    let shown = if settings.shown.contains(&true) {
        settings.shown
    } else {
        [true, true, false, true, false]
    };
    let files = match &settings.list {
        Some(list) => listed_files(cx, list, &operands)?,
        None => Buffer::adopt(operands)?,
    };
    if files.is_empty() && settings.list.is_some() {
        return Ok(());
    }
    let is_streamed_list =
        settings.list.as_deref() == Some(b"-") && !cx.fd(0)?.metadata()?.is_file();
    let is_single_count =
        files.len() <= 1 && shown.iter().filter(|&&is_shown| is_shown).count() == 1;
    let width = if is_streamed_list || is_single_count {
        1
    } else {
        column_width(cx, &files)?
    };
    let print = |counts: [u64; 5], name: Option<&[u8]>| {
        let columns = counts
            .iter()
            .zip(shown)
            .filter(|&(_, is_shown)| is_shown)
            .map(|(count, _)| format!("{count:width$}").into_bytes());
        let name = name.map(|name| {
            if name.contains(&b'\n') {
                quote(name).into_bytes()
            } else {
                name.to_vec()
            }
        });
        cx.out.line(&bstr::join(" ", columns.chain(name)))
    };

    let (mut total, utf8) = ([0; 5], cx.is_utf8());
    for (name, number) in super::or_stdin(&files).zip(1..) {
        if name.is_empty() {
            let place = settings
                .list
                .as_ref()
                .map(|list| format!("{}:{number}: ", quote_if_needed(list)));
            cx.report(Error::new(format_args!(
                "{}invalid zero-length file name",
                place.unwrap_or_default()
            )))?;
            continue;
        }
        let Some(mut input) = cx.attempt(super::open(cx, name))? else {
            continue;
        };
        let mut counter = Counter {
            utf8,
            ..Counter::default()
        };
        let counted = counter.count(&mut input, shown);
        if let Err(error) = counted {
            cx.report(error.context(quote_if_needed(if files.is_empty() {
                b"standard input"
            } else {
                name
            })))?;
        }
        total = std::array::from_fn(|column| {
            if column == WIDEST {
                total[column].max(counter.counts[column])
            } else {
                total[column] + counter.counts[column]
            }
        });
        print(counter.counts, Some(name).filter(|_| !files.is_empty()))?;
    }
    if files.len() > 1 {
        print(total, Some(b"total"))
    } else {
        Ok(())
    }
}

/// Wide enough for the sum of the files' sizes, and at least 7 if one of them has no size.
fn column_width(cx: &Context, files: &[Vec<u8>]) -> Result<usize> {
    let (mut sum, mut minimum) = (0u64, 1);
    for name in super::or_stdin(files) {
        match if name == b"-" {
            cx.fd(0).and_then(|stdin| stdin.metadata())
        } else {
            cx.stat(name)
        }
        .optional()?
        {
            Some(metadata) if metadata.is_file() => sum = sum.saturating_add(metadata.size),
            Some(_) => minimum = 7,
            None => {}
        }
    }
    Ok(sum.to_string().len().max(minimum))
}

#[derive(Default)]
struct Counter {
    counts: [u64; 5],
    utf8: bool,
    in_word: bool,
    column: u64,
}

impl Counter {
    fn count(&mut self, input: &mut Input, shown: [bool; 5]) -> Result<()> {
        if shown == [false, false, false, true, false] && input.file().metadata()?.is_file() {
            let start = input.seek(SeekFrom::Current(0))?;
            self.counts[BYTES] = input.seek(SeekFrom::End(0))?.saturating_sub(start);
        }
        let needs_characters = shown[WORDS] || shown[CHARS] || shown[WIDEST];
        let mut held_back = 0;
        loop {
            let available = input.peek(held_back + 1)?;
            let is_last = available.len() == held_back;
            held_back = if self.utf8 && !is_last {
                unfinished_character(available)
            } else {
                0
            };
            let piece = &available[..available.len() - held_back];
            self.counts[BYTES] += piece.len() as u64;
            self.counts[LINES] += bytecount::count(piece, b'\n') as u64;
            if needs_characters {
                self.add_text(piece, shown[WIDEST]);
            }
            let len = piece.len();
            input.consume(len);
            if is_last {
                return Ok(());
            }
        }
    }

    /// In short blocks, so that a rare accent slows only its own.
    fn add_text(&mut self, mut text: &[u8], measures: bool) {
        while !text.is_empty() {
            let block = text
                .get(..BLOCK)
                .map_or(text, |block| &block[..BLOCK - unfinished_character(block)]);
            self.add_block(block, measures);
            text = &text[block.len()..];
        }
    }

    fn add_block(&mut self, text: &[u8], measures: bool) {
        // Without branches, so that the compiler can vectorise it.
        let is_space = |byte: u8| (byte == b' ') | (byte.wrapping_sub(b'\t') < 5);
        let is_other = |byte: u8| !((byte.wrapping_sub(b' ') < 95) | is_space(byte));
        let (starts, others) =
            text.iter()
                .zip(&text[1..])
                .fold((0u8, 0u8), |(starts, others), (&before, &byte)| {
                    (
                        starts.wrapping_add(u8::from(is_space(before) & !is_space(byte))),
                        others | u8::from(is_other(byte)),
                    )
                });
        let is_plain = others == 0 && !is_other(text[0]);
        if is_plain
            && !(measures
                && text.iter().fold(false, |moves, &byte| {
                    moves | (byte < b' ') & (byte != b'\n')
                }))
        {
            if measures {
                self.measure_plain(text);
            }
            self.counts[WORDS] +=
                u64::from(starts) + u64::from(!self.in_word && !is_space(text[0]));
            self.counts[CHARS] += text.len() as u64;
            self.in_word = !is_space(text[text.len() - 1]);
        } else if self.utf8 {
            text.utf8_chunks()
                .flat_map(|chunk| chunk.valid().chars())
                .for_each(|c| self.add_character(c));
        } else {
            text.iter().for_each(|&byte| {
                self.add_character(if byte.is_ascii() { byte.into() } else { '\0' })
            });
        }
    }

    /// For lines in which each byte takes one column.
    fn measure_plain(&mut self, text: &[u8]) {
        for piece in text.lines_with_terminator() {
            let ends_line = piece.ends_with(b"\n");
            let width = self.column + piece.len() as u64 - u64::from(ends_line);
            (self.counts[WIDEST], self.column) = (
                self.counts[WIDEST].max(width),
                if ends_line { 0 } else { width },
            );
        }
    }

    /// A character that is neither printable nor a space does not start or end a word.
    fn add_character(&mut self, c: char) {
        self.counts[CHARS] += 1;
        if matches!(c, '\t'..='\r') || !c.is_control() {
            let is_letter = !c.is_whitespace() && c != '\u{2060}';
            self.counts[WORDS] += u64::from(is_letter && !self.in_word);
            self.in_word = is_letter;
        }
        self.column = match c {
            '\n' | '\r' | '\x0c' => 0,
            '\t' => (self.column + 1).next_multiple_of(8),
            _ => self.column + c.width().unwrap_or(0) as u64,
        };
        self.counts[WIDEST] = self.counts[WIDEST].max(self.column);
    }
}

/// How many bytes at the end could be the start of a character.
fn unfinished_character(bytes: &[u8]) -> usize {
    let lead = bytes.iter().rev().take(3).position(|&byte| byte >= 0xc0);
    lead.map(|back| back + 1)
        .filter(|&len| len < bytes[bytes.len() - len].leading_ones() as usize)
        .unwrap_or(0)
}
