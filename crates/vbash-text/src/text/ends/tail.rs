//! `tail`

use std::io::{Read, SeekFrom};
use std::ops::Range;

use vbash_toolkit::clock::parse_duration;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::follow::{self, Following, Watched};
use super::{Headers, Unit, open, parse_count, report_unreadable};
use crate::text::terminator;

const BLOCK: u64 = 64 << 10;

pub(in crate::text) static TAIL: Tool<Settings> = Tool::new(
    "tail",
    "[OPTION]... [FILE]...",
    "Print the end of files",
    OPTIONS,
    run,
)
.rewrite(traditional);

#[derive(Default)]
pub(in crate::text) struct Settings {
    /// With whether it counts from the start.
    count: Option<(u64, bool)>,
    in_bytes: bool,
    verbose: Option<bool>,
    zero_terminated: bool,
    following: Following,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "-c --bytes",
        "[+]NUM",
        "the last NUM bytes, or with + all from byte NUM on",
        |s, count| {
            parse_count(count, b'+', true).map(|count| (s.count, s.in_bytes) = (Some(count), true))
        },
    ),
    Opt::value(
        "-n --lines",
        "[+]NUM",
        "the same in lines; the default is 10",
        |s, count| {
            parse_count(count, b'+', false)
                .map(|count| (s.count, s.in_bytes) = (Some(count), false))
        },
    ),
    Opt::optional_long(
        "-f --follow",
        "name|descriptor",
        "go on printing what is added",
        |s, how| {
            set(
                &mut s.following.by_name,
                choose(
                    "--follow",
                    how.unwrap_or(b"descriptor"),
                    &[("descriptor", false), ("name", true)],
                )?,
            )
        },
    ),
    Opt::flag("-F", "the same as --follow=name --retry", |s| {
        (s.following.by_name, s.following.retries) = (Some(true), true)
    }),
    Opt::flag("--retry", "wait for a file that is missing", |s| {
        s.following.retries = true
    }),
    Opt::value(
        "--pid",
        "PID",
        "with -f, stop when this process ends",
        |s, pid| {
            set(
                &mut s.following.pid,
                parse_number::<u32>(pid, "invalid PID")?,
            )
        },
    ),
    Opt::value(
        "-s --sleep-interval",
        "SECONDS",
        "with -f, look this often",
        |s, time| {
            let invalid = |_| {
                Error::new(format_args!(
                    "invalid number of seconds: {}",
                    quote_value(time)
                ))
            };
            set(
                &mut s.following.interval,
                parse_duration(time).map_err(invalid)?,
            )
        },
    ),
    Opt::flag("-q --quiet --silent", "never print file names", |s| {
        s.verbose = Some(false)
    }),
    Opt::flag("-v --verbose", "always print file names", |s| {
        s.verbose = Some(true)
    }),
    Opt::flag("-z --zero-terminated", "lines end with NUL", |s| {
        s.zero_terminated = true
    }),
    Opt::value(
        "--max-unchanged-stats",
        "N",
        "has no effect: names are checked on every look",
        |_, n| {
            parse_number::<u64>(n, "invalid maximum number of unchanged stats between opens")
                .map(drop)
        },
    ),
    Opt::digits("", |_, digits| {
        Err(Error::new(format_args!(
            "option used in invalid context -- {}",
            char::from(digits[0])
        )))
    }),
];

/// `-5`, `+2c`, `-20f` and so on, before at most one file.
fn traditional(args: &mut Vec<Vec<u8>>) -> Result<()> {
    let first = match &args[..] {
        [first] => first,
        [first, file] if !matches!(file[..], [b'-', _, ..]) => first,
        [first, dashes, ..] if dashes == b"--" && args.len() <= 3 => first,
        _ => return Ok(()),
    };
    let [sign @ (b'+' | b'-'), rest @ ..] = &first[..] else {
        return Ok(());
    };
    let (digits, letters) =
        rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let (letters, follow) = letters
        .strip_suffix(b"f")
        .map_or((letters, None), |letters| (letters, Some(b"-f".to_vec())));
    let (option, suffix) = match letters {
        b"" | b"c" if *sign == b'-' && digits.is_empty() => return Ok(()),
        b"" | b"l" => ("-n", ""),
        b"c" => ("-c", ""),
        b"b" => ("-c", "b"),
        _ => return Ok(()),
    };
    let count = [
        option.as_bytes(),
        &[*sign],
        if digits.is_empty() { b"10" } else { digits },
        suffix.as_bytes(),
    ]
    .concat();
    args.splice(..1, follow.into_iter().chain([count]));
    Ok(())
}

fn run(cx: &Context, settings: Settings, mut files: Operands) -> Result<()> {
    let unit = if settings.in_bytes {
        Unit::Bytes
    } else {
        Unit::Lines {
            terminator: terminator(settings.zero_terminated),
        }
    };
    let (count, from_start) = settings.count.unwrap_or((10, false));
    let follows = settings.following.by_name.is_some();
    let reads_stdin = files.is_empty() || files.iter().any(|name| name == b"-");
    if reads_stdin && settings.following.by_name == Some(true) {
        return Err(Error::new("cannot follow '-' by name"));
    }
    if count == 0 && !from_start && !follows {
        return Ok(());
    }
    let mut headers = Headers::new(settings.verbose, &files);
    files.extend(files.is_empty().then(|| b"-".to_vec()));
    let mut watched = Vec::new();
    for name in &files {
        let mut input = open(cx, name)?;
        if let Some(input) = &mut input {
            headers.print(name, &cx.out)?;
            let skipped = if from_start {
                unit.pass_first(input, count.saturating_sub(1), |_| Ok(()))
            } else {
                skip_to_last(input, unit, count)
            };
            report_unreadable(
                cx,
                name,
                skipped.and_then(|()| input.copy_to(&cx.out)).map(drop),
            )?;
        }
        if follows {
            watched.push(Watched {
                name,
                file: input.map(|input| input.file().clone()),
            });
        }
    }
    if follows {
        follow::follow(cx, &settings.following, watched, headers)
    } else {
        Ok(())
    }
}

/// A file that can seek is read backwards, a block at a time.
fn skip_to_last(input: &mut Input, unit: Unit, count: u64) -> Result<()> {
    let metadata = input.file().metadata()?;
    // Small files may not know their size, as in the host's `/proc`.
    let Some(first) = input
        .seek(SeekFrom::Current(0))
        .optional()?
        .filter(|_| metadata.is_file() && metadata.size > BLOCK)
    else {
        return unit.pass_all_but_last(input, count, |_| Ok(()));
    };
    input.file().confirm_size()?;
    let metadata = input.file().metadata()?;
    let start = match unit {
        Unit::Lines { terminator } if count > 0 => {
            start_of_lines(input.file(), first..metadata.size, terminator, count)?
        }
        _ => metadata.size.saturating_sub(count),
    };
    input.seek(SeekFrom::Start(start.max(first))).map(drop)
}

/// Where the last `count` lines of that part of the file start.
fn start_of_lines(file: &File, part: Range<u64>, terminator: u8, mut count: u64) -> Result<u64> {
    // The last byte ends the last line, whatever it is.
    let (mut end, mut block) = (part.end - 1, Buffer::new());
    while end > part.start {
        let start = end.saturating_sub(BLOCK).max(part.start);
        block.resize((end - start) as usize, 0)?;
        file.seek(SeekFrom::Start(start))?;
        { file }.read_exact(&mut block)?;
        let found = bytecount::count(&block, terminator) as u64;
        if found >= count {
            let before = memchr::memrchr_iter(terminator, &block).nth(count as usize - 1);
            return Ok(before.map_or(start, |at| start + at as u64 + 1));
        }
        (end, count) = (start, count - found);
    }
    Ok(part.start)
}
