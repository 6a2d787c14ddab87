//! `cmp`

use std::io::SeekFrom;

use vbash_toolkit::framework::prelude::*;

use super::{extra_operand, missing_operand};

pub(super) static CMP: Tool<Settings> = Tool::new(
    "cmp",
    "[OPTION]... FILE1 [FILE2 [SKIP1 [SKIP2]]]",
    "Compare two files byte by byte",
    OPTIONS,
    run,
)
.failure_status(2)
.usage_hint(super::usage_hint);

#[derive(Default)]
pub(super) struct Settings {
    print_bytes: bool,
    list_all: bool,
    quiet: bool,
    skips: [u64; 2],
    limit: Option<u64>,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-b -c --print-bytes --print-chars",
        "print the bytes that differ",
        |s| s.print_bytes = true,
    ),
    Opt::value(
        "-i --ignore-initial",
        "SKIP[:SKIP2]",
        "skip this many bytes of each file",
        |s, skips| {
            let (first, second) = skips.split_once_str(":").unwrap_or((skips, skips));
            s.skip(0, first).and_then(|()| s.skip(1, second))
        },
    ),
    Opt::flag("-l --verbose", "list every byte that differs", |s| {
        s.list_all = true
    }),
    Opt::value(
        "-n --bytes",
        "LIMIT",
        "compare at most this many bytes",
        |s, limit| {
            size(limit, "--bytes").map(|limit| s.limit = Some(limit.min(s.limit.unwrap_or(limit))))
        },
    ),
    Opt::flag("-s --quiet --silent", "print nothing", |s| s.quiet = true),
];

impl Settings {
    fn skip(&mut self, side: usize, count: &[u8]) -> Result<()> {
        size(count, "--ignore-initial").map(|count| self.skips[side] = self.skips[side].max(count))
    }
}

fn size(text: &[u8], option: &str) -> Result<u64> {
    let in_radix = |digits: &[u8], radix| u64::from_str_radix(digits.to_str().ok()?, radix).ok();
    let size = match text {
        [b'0', b'x' | b'X', digits @ ..] => in_radix(digits, 16),
        [b'0', digits @ ..] if !digits.is_empty() => in_radix(digits, 8),
        _ => parse_size(text, option).ok(),
    };
    size.ok_or_else(|| Error::usage(format_args!("invalid {option} value '{}'", text.as_bstr())))
}

fn run(cx: &Context, mut settings: Settings, operands: Operands) -> Result<()> {
    if settings.list_all && settings.quiet {
        return Err(Error::usage("options -l and -s are incompatible"));
    }
    let first = operands.first().ok_or_else(|| missing_operand(cx, None))?;
    let names = [&first[..], operands.get(1).map_or(&b"-"[..], |name| name)];
    operands
        .iter()
        .skip(2)
        .take(2)
        .enumerate()
        .try_for_each(|(side, count)| settings.skip(side, count))?;
    if let Some(extra) = operands.get(4) {
        return Err(extra_operand(extra));
    }
    let mut inputs = match names.map(|name| cx.input(name).context(|| name.as_bstr())) {
        [Ok(first), Ok(second)] => [first, second],
        [Err(error), _] | [_, Err(error)] if !settings.quiet || error == Error::Stopped => {
            return Err(error);
        }
        _ => {
            cx.set_status(2);
            return Ok(());
        }
    };
    if names[0] == names[1] && settings.skips[0] == settings.skips[1] {
        return Ok(());
    }
    (0..2).try_for_each(|side| {
        skip(&mut inputs[side], settings.skips[side]).context(|| names[side].as_bstr())
    })?;
    Comparison {
        cx,
        settings,
        names,
        bytes: 0,
        newlines: 0,
        is_at_line_start: true,
    }
    .run(inputs)
}

fn skip(input: &mut Input, count: u64) -> Result<()> {
    if count > 0
        && input
            .seek(SeekFrom::Current(count.try_into().unwrap_or(i64::MAX)))
            .optional()?
            .is_none()
    {
        std::io::copy(&mut std::io::Read::take(input, count), &mut std::io::sink())?;
    }
    Ok(())
}

struct Comparison<'a> {
    cx: &'a Context<'a>,
    settings: Settings,
    names: [&'a [u8]; 2],
    /// How far it has come.
    bytes: u64,
    newlines: u64,
    is_at_line_start: bool,
}

impl Comparison<'_> {
    fn run(&mut self, [mut first, mut second]: [Input; 2]) -> Result<()> {
        let limit = self.settings.limit.unwrap_or(i64::MAX as u64);
        let most = limit
            .min(self.bytes_left(&first, 0)?)
            .min(self.bytes_left(&second, 1)?);
        let width = most.max(1).ilog10() as usize + 1;
        while self.bytes < limit {
            let left = first.peek(1).context(|| self.names[0].as_bstr())?;
            let right = second.peek(1).context(|| self.names[1].as_bstr())?;
            let len = (limit - self.bytes).min(left.len().min(right.len()) as u64) as usize;
            if len == 0 {
                return if left == right {
                    Ok(())
                } else {
                    self.report_end(self.names[usize::from(right.is_empty())])
                };
            }
            let (left, right) = (&left[..len], &right[..len]);
            for at in (0..if left == right { 0 } else { len }).filter(|&at| left[at] != right[at]) {
                self.cx.set_status(1);
                if !self.settings.list_all {
                    self.pass(&left[..at]);
                    return self.report_first(left[at], right[at]);
                }
                self.list(self.bytes + at as u64 + 1, width, left[at], right[at])?;
            }
            self.pass(left);
            first.consume(len);
            second.consume(len);
        }
        Ok(())
    }

    fn bytes_left(&self, input: &Input, side: usize) -> Result<u64> {
        input.file().confirm_size()?;
        let metadata = input.file().metadata()?;
        Ok(if metadata.is_file() {
            metadata.size.saturating_sub(self.settings.skips[side])
        } else {
            u64::MAX
        })
    }

    fn pass(&mut self, bytes: &[u8]) {
        self.bytes += bytes.len() as u64;
        self.newlines += bytecount::count(bytes, b'\n') as u64;
        self.is_at_line_start = bytes.ends_with(b"\n");
    }

    fn list(&self, number: u64, width: usize, left: u8, right: u8) -> Result<()> {
        if self.settings.print_bytes {
            writeln!(
                self.cx.out,
                "{number:width$} {left:3o} {:<4} {right:3o} {}",
                visible(left),
                visible(right)
            )
        } else {
            writeln!(self.cx.out, "{number:width$} {left:3o} {right:3o}")
        }
    }

    fn report_first(&self, left: u8, right: u8) -> Result<()> {
        let out = &self.cx.out;
        if self.settings.quiet {
            return Ok(());
        }
        // POSIX fixes the word for its own locale.
        let unit = if self.settings.print_bytes || self.cx.is_utf8() {
            "byte"
        } else {
            "char"
        };
        out.write(&self.names.join(&b' '))?;
        write!(
            out,
            " differ: {unit} {}, line {}",
            self.bytes + 1,
            self.newlines + 1
        )?;
        if self.settings.print_bytes {
            write!(
                out,
                " is {left:3o} {} {right:3o} {}",
                visible(left),
                visible(right)
            )?;
        }
        out.byte(b'\n')
    }

    fn report_end(&self, name: &[u8]) -> Result<()> {
        let (name, bytes) = (name.as_bstr(), self.bytes);
        self.cx.set_status(1);
        match bytes {
            _ if self.settings.quiet => Ok(()),
            0 => self.cx.warn(format_args!("EOF on {name} which is empty")),
            _ if self.settings.list_all => self
                .cx
                .warn(format_args!("EOF on {name} after byte {bytes}")),
            _ if self.is_at_line_start => self.cx.warn(format_args!(
                "EOF on {name} after byte {bytes}, line {}",
                self.newlines
            )),
            _ => self.cx.warn(format_args!(
                "EOF on {name} after byte {bytes}, in line {}",
                self.newlines + 1
            )),
        }
    }
}

fn visible(byte: u8) -> String {
    let (meta, low) = (if byte.is_ascii() { "" } else { "M-" }, byte & 0x7f);
    if low.is_ascii_control() {
        format!("{meta}^{}", char::from(low ^ 0x40))
    } else {
        format!("{meta}{}", char::from(low))
    }
}
