//! `dircolors`

use vbash_toolkit::framework::limit_operands;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::glob::{self, Pattern};

pub(super) static DIRCOLORS: Tool<Settings> = Tool::new(
    "dircolors",
    "[OPTION]... [FILE]",
    "Print the commands that set LS_COLORS",
    OPTIONS,
    run,
);

const DATABASE: &[u8] = include_bytes!("database.txt");

/// The keys of `LS_COLORS`, and the keywords that stand for each.
const KEYWORDS: &[(&str, &str)] = &[
    ("no", "NORMAL NORM"),
    ("fi", "FILE"),
    ("rs", "RESET"),
    ("di", "DIR"),
    ("ln", "LINK LNK SYMLINK"),
    ("or", "ORPHAN"),
    ("mi", "MISSING"),
    ("pi", "FIFO PIPE"),
    ("so", "SOCK"),
    ("bd", "BLK BLOCK"),
    ("cd", "CHR CHAR"),
    ("do", "DOOR"),
    ("ex", "EXEC"),
    ("lc", "LEFT LEFTCODE"),
    ("rc", "RIGHT RIGHTCODE"),
    ("ec", "END ENDCODE"),
    ("su", "SUID SETUID"),
    ("sg", "SGID SETGID"),
    ("st", "STICKY"),
    ("ow", "OTHER_WRITABLE OWR"),
    ("tw", "STICKY_OTHER_WRITABLE OWT"),
    ("ca", "CAPABILITY"),
    ("mh", "MULTIHARDLINK"),
    ("cl", "CLRTOEOL"),
];

#[derive(Default)]
pub(super) struct Settings {
    shell: Option<Shell>,
    prints_database: bool,
    prints_samples: bool,
}

#[derive(Clone, Copy)]
enum Shell {
    Bourne,
    C,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-b --sh --bourne-shell", "write for sh and bash", |s| {
        s.shell = Some(Shell::Bourne)
    }),
    Opt::flag("-c --csh --c-shell", "write for csh", |s| {
        s.shell = Some(Shell::C)
    }),
    Opt::flag(
        "-p --print-database",
        "print the default colors, in the form of FILE",
        |s| s.prints_database = true,
    ),
    Opt::flag(
        "--print-ls-colors",
        "print each setting in its color",
        |s| s.prints_samples = true,
    ),
];

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    check(&settings, &files)?;
    if settings.prints_database {
        return cx.out.write(DATABASE);
    }
    let shell = match settings.shell {
        None if !settings.prints_samples => Some(users_shell(cx)?),
        given => given,
    };
    let name = files.first().map_or(&b"<internal>"[..], Vec::as_slice);
    let text = match files.first() {
        Some(file) => cx
            .input(file)
            .and_then(|mut input| input.read_all())
            .context(|| quote_if_needed(file))?,
        None => Buffer::adopt(DATABASE.to_vec())?,
    };
    let colors = read(cx, &text, name)?;
    if cx.status() != 0 {
        return Ok(());
    }
    let (start, end) = match shell {
        Some(Shell::Bourne) => ("LS_COLORS='", "';\nexport LS_COLORS\n"),
        Some(Shell::C) => ("setenv LS_COLORS '", "'\n"),
        None => ("", ""),
    };
    cx.out.write(start.as_bytes())?;
    for &Color { prefix, key, code } in colors.iter() {
        if shell.is_none() {
            cx.out
                .line(&[b"\x1b[", code, b"m", prefix, key, b"\t", code, b"\x1b[0m"].concat())?;
            continue;
        }
        cx.out.write(prefix)?;
        write_quoted(&cx.out, key)?;
        cx.out.byte(b'=')?;
        write_quoted(&cx.out, code)?;
        cx.out.byte(b':')?;
    }
    cx.out.write(end.as_bytes())
}

fn check(settings: &Settings, files: &[Vec<u8>]) -> Result<()> {
    if (settings.prints_database || settings.prints_samples) && settings.shell.is_some() {
        return Err(Error::usage(
            "the options to output non shell syntax,\nand to select a shell syntax are mutually exclusive",
        ));
    }
    if settings.prints_database && settings.prints_samples {
        return Err(Error::usage(
            "options --print-database and --print-ls-colors are mutually exclusive",
        ));
    }
    if settings.prints_database
        && let Some(extra) = files.first()
    {
        return Err(Error::usage(format_args!(
            "extra operand {}\nfile operands cannot be combined with --print-database (-p)",
            quote_value(extra)
        )));
    }
    limit_operands(files, 1)
}

fn users_shell(cx: &Context) -> Result<Shell> {
    match path::base_name(&cx.var("SHELL").unwrap_or_default()) {
        b"" => Err(Error::new(
            "no SHELL environment variable, and no shell type option given",
        )),
        b"csh" | b"tcsh" => Ok(Shell::C),
        _ => Ok(Shell::Bourne),
    }
}

struct Color<'a> {
    /// The star that a keyword such as `.gz` leaves out.
    prefix: &'a [u8],
    key: &'a [u8],
    code: &'a [u8],
}

/// Which terminals the lines that follow are for.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    All,
    Others,
    /// This one, and more `TERM` lines may add others.
    Matched,
    /// This one, and a `TERM` line starts a new section.
    Ours,
}

/// The colors for this terminal. Lines that are wrong are reported.
fn read<'a>(cx: &Context, text: &'a [u8], name: &[u8]) -> Result<Buffer<Color<'a>>> {
    let terminal = cx
        .var("TERM")
        .filter(|name| !name.is_empty())
        .unwrap_or(b"none".into());
    let color_terminal = cx.var("COLORTERM").unwrap_or_default();
    let mut colors = Buffer::new();
    let mut section = Section::All;
    for (line, number) in text.lines().zip(1u64..) {
        tick_bytes(line.len() + 1)?;
        let complain = |problem: &str| {
            cx.report(Error::new(format_args!(
                "{}:{number}: {problem}",
                quote_if_needed(name)
            )))
        };
        let Some((keyword, code)) = split_line(line) else {
            continue;
        };
        if code.is_empty() {
            complain("invalid line;  missing second token")?;
            continue;
        }
        let tested = match &keyword.to_ascii_uppercase()[..] {
            b"TERM" => Some(&terminal),
            b"COLORTERM" => Some(&color_terminal),
            // Other systems' files have these.
            b"OPTIONS" | b"COLOR" | b"EIGHTBIT" => continue,
            _ => None,
        };
        section = match (tested, section) {
            (Some(_), Section::Matched) => Section::Matched,
            (Some(value), _) if matches(code, value)? => Section::Matched,
            (Some(_), _) => Section::Others,
            (None, Section::Matched) => Section::Ours,
            (None, section) => section,
        };
        if tested.is_some() || section == Section::Others {
            continue;
        }
        match key_of(keyword) {
            Some((prefix, key)) => colors.push(Color { prefix, key, code })?,
            None if section == Section::Ours => {
                complain(&format!("unrecognized keyword {}", keyword.as_bstr()))?
            }
            None => {}
        }
    }
    Ok(colors)
}

/// The keyword and the value, unless the line is blank or a comment.
fn split_line(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let line = line.trim_ascii_start();
    if matches!(line, [] | [b'#', ..]) {
        return None;
    }
    let end = line.iter().position(u8::is_ascii_whitespace);
    let (keyword, rest) = line.split_at(end.unwrap_or(line.len()));
    let value = &rest[..rest.find_byte(b'#').unwrap_or(rest.len())];
    Some((keyword, value.trim_ascii()))
}

fn key_of(keyword: &[u8]) -> Option<(&[u8], &[u8])> {
    let is_among = |names: &str| {
        names
            .split(' ')
            .any(|name| name.as_bytes().eq_ignore_ascii_case(keyword))
    };
    match keyword {
        [b'.', ..] => Some((b"*", keyword)),
        [b'*', ..] => Some((b"", keyword)),
        _ => {
            let (key, _) = KEYWORDS.iter().find(|(_, names)| is_among(names))?;
            Some((b"", key.as_bytes()))
        }
    }
}

fn matches(pattern: &[u8], text: &[u8]) -> Result<bool> {
    Pattern::new(pattern, glob::Options::default())?.matches(text)
}

/// Whether the default colors are for a terminal of this name.
pub(super) fn is_color_terminal(terminal: &[u8]) -> Result<bool> {
    for (keyword, pattern) in DATABASE.lines().filter_map(split_line) {
        if keyword == b"TERM" && matches(pattern, terminal)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Writes for the inside of single quotes, and escapes what separates settings.
fn write_quoted(out: &Output, text: &[u8]) -> Result<()> {
    let mut is_escaped = false;
    for &byte in text {
        match byte {
            b'\'' => out.write(br"'\'")?,
            b':' | b'=' if !is_escaped => out.byte(b'\\')?,
            _ => {}
        }
        out.byte(byte)?;
        is_escaped = !is_escaped && matches!(byte, b'\\' | b'^');
    }
    Ok(())
}
