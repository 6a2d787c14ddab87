//! `uniq`

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::{extra_operand, is_blank, terminator, without_terminator};

pub(super) static UNIQ: Tool<Settings> = Tool::new(
    "uniq",
    "[OPTION]... [INPUT [OUTPUT]]",
    "Merge or report repeated lines",
    OPTIONS,
    run,
)
.rewrite(|args| {
    // The traditional +N is -s N.
    let is_skip =
        |arg: &&mut Vec<u8>| arg.starts_with(b"+") && parse_number::<usize>(arg, "").is_ok();
    args.iter_mut()
        .take_while(|arg| *arg != b"--")
        .filter(is_skip)
        .for_each(|arg| drop(arg.splice(..1, *b"-s")));
    Ok(())
});

#[derive(Default)]
pub(super) struct Settings {
    count: bool,
    only_repeated: bool,
    only_unique: bool,
    all_repeated: Option<Gaps>,
    group: Option<Gaps>,
    skip_fields: Option<usize>,
    skip_bytes: Option<usize>,
    width: Option<usize>,
    ignore_case: bool,
    zero_terminated: bool,
}

/// Where empty lines go around groups.
#[derive(Clone, Copy, PartialEq)]
enum Gaps {
    None,
    Prepend,
    Append,
    Separate,
    Both,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-c --count",
        "put the number of repeats before each line",
        |s| s.count = true,
    ),
    Opt::flag("-d --repeated", "print one of each repeated line", |s| {
        s.only_repeated = true
    }),
    Opt::optional_long(
        "-D --all-repeated",
        "METHOD",
        "print all repeated lines; gaps: none, prepend or separate",
        |s, method| {
            let methods = [
                ("none", Gaps::None),
                ("prepend", Gaps::Prepend),
                ("separate", Gaps::Separate),
            ];
            set(
                &mut s.all_repeated,
                choose("--all-repeated", method.unwrap_or(b"none"), &methods)?,
            )
        },
    ),
    Opt::optional_long(
        "--group",
        "METHOD",
        "print all lines; gaps: separate, prepend, append or both",
        |s, method| {
            let methods = [
                ("prepend", Gaps::Prepend),
                ("append", Gaps::Append),
                ("separate", Gaps::Separate),
                ("both", Gaps::Both),
            ];
            set(
                &mut s.group,
                choose("--group", method.unwrap_or(b"separate"), &methods)?,
            )
        },
    ),
    Opt::flag(
        "-u --unique",
        "print the lines that are not repeated",
        |s| s.only_unique = true,
    ),
    Opt::value(
        "-f --skip-fields",
        "N",
        "do not compare the first N fields",
        |s, n| set(&mut s.skip_fields, number(n, "fields to skip")?),
    ),
    Opt::digits("the same as -f NUM", |s, n| {
        set(&mut s.skip_fields, number(n, "fields to skip")?)
    }),
    Opt::value(
        "-s --skip-chars",
        "N",
        "do not compare the first N bytes",
        |s, n| set(&mut s.skip_bytes, number(n, "bytes to skip")?),
    ),
    Opt::value(
        "-w --check-chars",
        "N",
        "compare N bytes at most",
        |s, n| set(&mut s.width, number(n, "bytes to compare")?),
    ),
    Opt::flag("-i --ignore-case", "ignore case", |s| s.ignore_case = true),
    Opt::flag("-z --zero-terminated", "lines end with NUL", |s| {
        s.zero_terminated = true
    }),
];

fn number(text: &[u8], what: &str) -> Result<usize> {
    parse_number::<u128>(text, "")
        .map(|number| number.try_into().unwrap_or(usize::MAX))
        .map_err(|_| Error::new(format_args!("{}: invalid number of {what}", text.as_bstr())))
}

impl Settings {
    fn key<'a>(&self, mut line: &'a [u8]) -> &'a [u8] {
        for _ in 0..self.skip_fields.unwrap_or(0).min(line.len()) {
            let blanks = line.iter().take_while(|byte| is_blank(byte)).count();
            line = &line[blanks
                + line[blanks..]
                    .iter()
                    .take_while(|byte| !is_blank(byte))
                    .count()..];
        }
        let line = &line[self.skip_bytes.unwrap_or(0).min(line.len())..];
        &line[..self.width.unwrap_or(usize::MAX).min(line.len())]
    }

    fn are_same(&self, a: &[u8], b: &[u8]) -> bool {
        if self.ignore_case {
            self.key(a).eq_ignore_ascii_case(self.key(b))
        } else {
            self.key(a) == self.key(b)
        }
    }
}

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    if let Some(extra) = operands.get(2) {
        return Err(extra_operand(extra));
    }
    if settings.group.is_some()
        && (settings.count
            || settings.only_repeated
            || settings.only_unique
            || settings.all_repeated.is_some())
    {
        return Err(Error::usage(
            "--group is mutually exclusive with -c/-d/-D/-u",
        ));
    }
    if settings.count && settings.all_repeated.is_some() {
        return Err(Error::usage(
            "printing all duplicated lines and repeat counts is meaningless",
        ));
    }
    let name = operands.first().map_or(&b"-"[..], Vec::as_slice);
    let mut input = super::open(cx, name)?;
    let destination = super::output_to(
        cx,
        operands
            .get(1)
            .map(Vec::as_slice)
            .filter(|&name| name != b"-"),
    )?;
    let end = terminator(settings.zero_terminated);
    let mut groups = Groups {
        settings,
        out: destination.out.clone(),
        end,
        held: Buffer::new(),
        size: 0,
        has_printed: false,
    };
    while let Some(mut lines) = input
        .records(end)
        .context(|| format!("error reading {}", quote(name)))?
    {
        while !lines.is_empty() {
            let (line, rest) =
                lines.split_at(memchr::memchr(end, lines).map_or(lines.len(), |at| at + 1));
            groups.add(without_terminator(line, end))?;
            lines = &rest[groups.count_copies(lines, line.len())..];
        }
    }
    groups.close()?;
    if groups.has_printed && matches!(groups.settings.group, Some(Gaps::Append | Gaps::Both)) {
        groups.out.byte(end)?;
    }
    destination.finish()
}

struct Groups {
    settings: Settings,
    out: Output,
    end: u8,
    /// The current group's first line, or its latest where all are printed.
    held: Buffer,
    size: u64,
    has_printed: bool,
}

impl Groups {
    fn add(&mut self, line: &[u8]) -> Result<()> {
        if self.size == 0 || !self.settings.are_same(&self.held, line) {
            self.close()?;
            self.size = 0;
        } else if self.settings.group.or(self.settings.all_repeated).is_some() {
            self.print(self.size == 1)?;
        } else {
            self.size += 1;
            return Ok(());
        }
        self.size += 1;
        self.held.clear();
        self.held.extend_from_slice(line)?;
        if self.size == 1 && self.prints_at_once() {
            self.print(true)
        } else {
            Ok(())
        }
    }

    /// Counts the exact copies that follow the first `len` bytes of `lines`, and gives their length. Comparing the
    /// text with itself, one line on, finds a whole run at once.
    fn count_copies(&mut self, lines: &[u8], len: usize) -> usize {
        if self.settings.group.or(self.settings.all_repeated).is_some() {
            return 0;
        }
        let blocks = lines
            .as_chunks::<16>()
            .0
            .iter()
            .zip(lines[len..].as_chunks::<16>().0);
        let equal_len = blocks.take_while(|(a, b)| a == b).count() * 16;
        if equal_len < len {
            return 0;
        }
        let copies = equal_len / len;
        self.size += copies as u64;
        copies * len
    }

    fn prints_at_once(&self) -> bool {
        let Settings {
            count,
            only_repeated,
            only_unique,
            all_repeated,
            group,
            ..
        } = self.settings;
        !(count || only_repeated || only_unique) && group.or(all_repeated).is_none()
    }

    fn close(&mut self) -> Result<()> {
        let is_wanted = match self.size {
            0 => false,
            1 => !self.settings.only_repeated && self.settings.all_repeated.is_none(),
            _ => !self.settings.only_unique,
        };
        if is_wanted && !self.prints_at_once() {
            self.print(self.size == 1)
        } else {
            Ok(())
        }
    }

    fn print_count(&self) -> Result<()> {
        let mut column = *b"        ";
        let mut rest = self.size;
        for digit in column[..7].iter_mut().rev() {
            *digit = b'0' + (rest % 10) as u8;
            rest /= 10;
            if rest == 0 {
                return self.out.write(&column);
            }
        }
        write!(self.out, "{} ", self.size)
    }

    fn print(&mut self, starts_group: bool) -> Result<()> {
        let has_gap = match self.settings.group.or(self.settings.all_repeated) {
            Some(Gaps::Prepend | Gaps::Both) => true,
            Some(Gaps::Separate | Gaps::Append) => self.has_printed,
            _ => false,
        };
        if starts_group && has_gap {
            self.out.byte(self.end)?;
        }
        if self.settings.count {
            self.print_count()?;
        }
        self.has_printed = true;
        self.out
            .write(&self.held)
            .and_then(|()| self.out.byte(self.end))
    }
}
