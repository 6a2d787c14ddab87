//! `paste`

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::{open, or_stdin, terminator, without_terminator};

pub(super) static PASTE: Tool<Settings> = Tool::new(
    "paste",
    "[OPTION]... [FILE]...",
    "Put the lines of files side by side",
    OPTIONS,
    run,
);

#[derive(Default)]
pub(super) struct Settings {
    delimiters: Option<Vec<u8>>,
    serial: bool,
    zero_terminated: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "-d --delimiters",
        "LIST",
        "use these bytes in turn; the default is a tab",
        |s, list| set(&mut s.delimiters, list),
    ),
    Opt::flag("-s --serial", "make one line of each file", |s| {
        s.serial = true
    }),
    Opt::flag("-z --zero-terminated", "lines end with NUL", |s| {
        s.zero_terminated = true
    }),
];

/// `None` is the empty delimiter, `\0`.
fn parse_delimiters(list: &[u8]) -> Result<Vec<Option<u8>>> {
    let (mut delimiters, mut bytes) = (Vec::new(), list.iter().copied());
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            delimiters.push(Some(byte));
            continue;
        }
        let letter = bytes.next().ok_or_else(|| {
            Error::new(format_args!(
                "delimiter list ends with an unescaped backslash: {}",
                list.as_bstr()
            ))
        })?;
        let escaped = b"bfnrtv"
            .find_byte(letter)
            .map_or(letter, |index| b"\x08\x0c\n\r\t\x0b"[index]);
        delimiters.push(Some(escaped).filter(|_| letter != b'0'));
    }
    Ok(if delimiters.is_empty() {
        vec![None]
    } else {
        delimiters
    })
}

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    let delimiters = parse_delimiters(settings.delimiters.as_deref().unwrap_or(b"\t"))?;
    let end = terminator(settings.zero_terminated);
    if !settings.serial {
        return side_by_side(cx, &files, &delimiters, end);
    }
    cx.each_input(&files, |_, input| {
        for delimiter in [None].iter().chain(delimiters.iter().cycle()) {
            let Some(line) = input.record(end)? else {
                break;
            };
            cx.out.write(delimiter.as_slice())?;
            cx.out.write(without_terminator(line, end))?;
        }
        cx.out.byte(end)
    })
}

fn side_by_side(cx: &Context, files: &[Vec<u8>], delimiters: &[Option<u8>], end: u8) -> Result<()> {
    // Every `-` takes its turn at the same input.
    let (mut inputs, mut columns, mut stdin) = (Vec::new(), Vec::new(), None);
    for name in or_stdin(files) {
        let index = if name == b"-" {
            *stdin.get_or_insert(inputs.len())
        } else {
            inputs.len()
        };
        if index == inputs.len() {
            inputs.push(Some(open(cx, name)?));
        }
        columns.push((name, index));
    }
    // Delimiters wait until it is known that the row is not past the end of every file.
    let mut pending = Vec::new();
    loop {
        let mut has_any = false;
        for (&(name, index), delimiter) in columns
            .iter()
            .zip([None].iter().chain(delimiters.iter().cycle()))
        {
            pending.extend(*delimiter);
            let Some(input) = &mut inputs[index] else {
                continue;
            };
            let Some(line) = cx
                .attempt(input.record(end).context(|| quote_if_needed(name)))?
                .flatten()
            else {
                inputs[index] = None;
                continue;
            };
            cx.out.write(&pending)?;
            cx.out.write(without_terminator(line, end))?;
            pending.clear();
            has_any = true;
        }
        if !has_any {
            return Ok(());
        }
        pending.push(end);
        cx.out.write(&pending)?;
        pending.clear();
    }
}
