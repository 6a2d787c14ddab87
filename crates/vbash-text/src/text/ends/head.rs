//! `head`

use vbash_toolkit::framework::prelude::*;

use super::{Headers, Unit, open, parse_count, report_unreadable};
use crate::text::terminator;

pub(in crate::text) static HEAD: Tool<Settings> = Tool::new(
    "head",
    "[OPTION]... [FILE]...",
    "Print the start of files",
    OPTIONS,
    run,
)
.rewrite(traditional);

#[derive(Default)]
pub(in crate::text) struct Settings {
    /// With whether it counts what is left out at the end.
    count: Option<(u64, bool)>,
    in_bytes: bool,
    verbose: Option<bool>,
    zero_terminated: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "-c --bytes",
        "[-]NUM",
        "the first NUM bytes, or with - all but the last NUM",
        |s, count| {
            parse_count(count, b'-', true).map(|count| (s.count, s.in_bytes) = (Some(count), true))
        },
    ),
    Opt::value(
        "-n --lines",
        "[-]NUM",
        "the same in lines; the default is 10",
        |s, count| {
            parse_count(count, b'-', false)
                .map(|count| (s.count, s.in_bytes) = (Some(count), false))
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
    Opt::digits("", |_, digits| {
        Err(Error::usage(format_args!(
            "invalid trailing option -- {}",
            char::from(digits[0])
        )))
    }),
];

/// `-5`, `-5c`, `-1kq` and so on, as the first argument.
fn traditional(args: &mut Vec<Vec<u8>>) -> Result<()> {
    let Some([b'-', first @ ..]) = args
        .first()
        .map(Vec::as_slice)
        .filter(|first| matches!(first, [_, b'0'..=b'9', ..]))
    else {
        return Ok(());
    };
    let (digits, letters) = first.split_at(
        first
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count(),
    );
    let (mut option, mut suffix, mut flags) = (b"-n", None, Vec::new());
    for &letter in letters {
        match letter {
            b'c' => (option, suffix) = (b"-c", None),
            b'b' | b'k' | b'm' => (option, suffix) = (b"-c", Some(letter)),
            b'l' => option = b"-n",
            b'q' | b'v' | b'z' => flags.push(vec![b'-', letter]),
            _ => {
                return Err(Error::usage(format_args!(
                    "invalid trailing option -- {}",
                    char::from(letter)
                )));
            }
        }
    }
    flags.push([option, digits, suffix.as_slice()].concat());
    args.splice(..1, flags);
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
    let mut headers = Headers::new(settings.verbose, &files);
    files.extend(files.is_empty().then(|| b"-".to_vec()));
    for name in &files {
        let Some(mut input) = open(cx, name)? else {
            continue;
        };
        headers.print(name, &cx.out)?;
        let printed = match settings.count.unwrap_or((10, false)) {
            // A pipe cannot take bytes back, so no more are read than asked for.
            (count, false) if settings.in_bytes => {
                std::io::copy(&mut std::io::Read::take(input.file(), count), &mut &cx.out)
                    .map(drop)
                    .map_err(Error::from)
            }
            (count, false) => unit.pass_first(&mut input, count, |bytes| cx.out.write(bytes)),
            (count, true) => unit.pass_all_but_last(&mut input, count, |bytes| cx.out.write(bytes)),
        };
        report_unreadable(cx, name, printed)?;
    }
    Ok(())
}
