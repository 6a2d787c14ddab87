//! `wc`

mod counter;

use vbash_toolkit::framework::listed_files;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use self::counter::Counter;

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

#[derive(Default)]
pub(super) struct Settings {
    shown: [bool; 5],
    list: Option<Vec<u8>>,
}

const OPTIONS: OptTable<Settings> = opt_table![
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
        let mut counter = Counter::new(utf8);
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
