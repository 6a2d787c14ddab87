//! `cat`

use vbash_toolkit::framework::prelude::*;

pub(super) static CAT: Tool<Settings> = Tool::new(
    "cat",
    "[OPTION]... [FILE]...",
    "Concatenate files to standard output",
    OPTIONS,
    run,
);

#[derive(Default, PartialEq)]
pub(super) struct Settings {
    number: bool,
    number_nonblank: bool,
    squeeze_blank: bool,
    show_ends: bool,
    show_tabs: bool,
    show_nonprinting: bool,
}

const OPTIONS: &[Opt<Settings>] = &[
    Opt::flag("-A --show-all", "the same as -vET", |s| {
        (s.show_nonprinting, s.show_ends, s.show_tabs) = (true, true, true)
    }),
    Opt::flag(
        "-b --number-nonblank",
        "number the lines that are not empty",
        |s| s.number_nonblank = true,
    ),
    Opt::flag("-e", "the same as -vE", |s| {
        (s.show_nonprinting, s.show_ends) = (true, true)
    }),
    Opt::flag("-E --show-ends", "show $ at the end of each line", |s| {
        s.show_ends = true
    }),
    Opt::flag("-n --number", "number all lines", |s| s.number = true),
    Opt::flag(
        "-s --squeeze-blank",
        "print one of each run of empty lines",
        |s| s.squeeze_blank = true,
    ),
    Opt::flag("-t", "the same as -vT", |s| {
        (s.show_nonprinting, s.show_tabs) = (true, true)
    }),
    Opt::flag("-T --show-tabs", "show tabs as ^I", |s| s.show_tabs = true),
    Opt::flag("-u", "has no effect: output is never held back", |_| {}),
    Opt::flag(
        "-v --show-nonprinting",
        "use ^ and M- notation, except for newline and tab",
        |s| s.show_nonprinting = true,
    ),
];

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    let mut printer = Printer {
        settings,
        line_number: 0,
        in_line: false,
        after_blank: false,
        held_return: false,
    };
    cx.each_input(&files, |name, input| {
        if cx.out.would_feed(input.file())? {
            return cx.report(Error::new(format_args!(
                "{}: input file is output file",
                quote_if_needed(name)
            )));
        }
        while let Some(chunk) = input.chunk()? {
            if printer.settings == Settings::default() {
                cx.out.write(chunk)?;
            } else {
                chunk
                    .lines_with_terminator()
                    .try_for_each(|piece| printer.print(piece, &cx.out))?;
            }
        }
        Ok(())
    })?;
    if printer.held_return {
        cx.out.byte(b'\r')
    } else {
        Ok(())
    }
}

/// Decorates lines, which may arrive in pieces and run on from one file to the next.
struct Printer {
    settings: Settings,
    line_number: u64,
    in_line: bool,
    after_blank: bool,
    /// `-E` shows a carriage return as `^M` only before a newline, which may be in the next piece.
    held_return: bool,
}

impl Printer {
    fn print(&mut self, piece: &[u8], out: &Output) -> Result<()> {
        let (text, ends_line) = piece
            .strip_suffix(b"\n")
            .map_or((piece, false), |text| (text, true));
        if !std::mem::replace(&mut self.in_line, !ends_line) {
            let is_blank = text.is_empty();
            if std::mem::replace(&mut self.after_blank, is_blank)
                && is_blank
                && self.settings.squeeze_blank
            {
                return Ok(());
            }
            if if self.settings.number_nonblank {
                !is_blank
            } else {
                self.settings.number
            } {
                self.line_number += 1;
                let mut digits = itoa::Buffer::new();
                let digits = digits.format(self.line_number).as_bytes();
                [&b"      "[digits.len().min(6)..], digits, b"\t"]
                    .iter()
                    .try_for_each(|part| out.write(part))?;
            }
        }
        self.print_text(text, out)?;
        match (ends_line, self.settings.show_ends) {
            (false, _) => Ok(()),
            (true, false) => out.byte(b'\n'),
            (true, true) => out.line(if std::mem::take(&mut self.held_return) {
                b"^M$"
            } else {
                b"$"
            }),
        }
    }

    fn print_text(&mut self, text: &[u8], out: &Output) -> Result<()> {
        let Settings {
            show_ends,
            show_tabs,
            show_nonprinting,
            ..
        } = self.settings;
        if !(show_ends || show_tabs || show_nonprinting) {
            return out.write(text);
        }
        for &byte in text {
            if std::mem::take(&mut self.held_return) {
                out.byte(b'\r')?;
            }
            match byte {
                b'\t' => out.write(if show_tabs { b"^I" } else { b"\t" })?,
                _ if show_nonprinting => print_visibly(byte, out)?,
                b'\r' if show_ends => self.held_return = true,
                _ => out.byte(byte)?,
            }
        }
        Ok(())
    }
}

fn print_visibly(byte: u8, out: &Output) -> Result<()> {
    if !byte.is_ascii() {
        out.write(b"M-")?;
    }
    match byte & 0x7f {
        control if control.is_ascii_control() => out.write(&[b'^', control ^ 0x40]),
        printable => out.byte(printable),
    }
}
