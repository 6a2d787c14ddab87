//! `cat`, and an example of a command: a row, the settings that its options fill in, and a function.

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

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-A --show-all", "the same as -vET", |s| {
        s.show_nonprinting = true;
        s.show_ends = true;
        s.show_tabs = true;
    }),
    Opt::flag(
        "-b --number-nonblank",
        "number the lines that are not empty",
        |s| s.number_nonblank = true,
    ),
    Opt::flag("-e", "the same as -vE", |s| {
        s.show_nonprinting = true;
        s.show_ends = true;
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
        s.show_nonprinting = true;
        s.show_tabs = true;
    }),
    Opt::flag("-T --show-tabs", "show tabs as ^I", |s| s.show_tabs = true),
    Opt::flag("-u", "has no effect: output is never held back", |_| {}),
    Opt::flag(
        "-v --show-nonprinting",
        "use ^ and M- notation, except for newline and tab",
        |s| s.show_nonprinting = true,
    ),
];

/// The columns in which a line's number is aligned.
const NUMBER_WIDTH: usize = 6;

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    let is_plain_copy = settings == Settings::default();
    let mut printer = Printer::new(settings, &cx.out);
    cx.each_input(&files, |name, input| {
        // `cat file >> file` would never end.
        if cx.out.would_feed(input.file())? {
            let name = quote_if_needed(name);
            let error = Error::new(format_args!("{name}: input file is output file"));
            return cx.report(error);
        }
        // Chunks and not lines, so that a line of any length takes constant memory.
        while let Some(chunk) = input.chunk()? {
            if is_plain_copy {
                cx.out.write(chunk)?;
            } else {
                for piece in chunk.lines_with_terminator() {
                    printer.print(piece)?;
                }
            }
        }
        Ok(())
    })?;
    printer.release_return()
}

/// Decorates lines, which may arrive in pieces and run on from one file to the next.
struct Printer<'a> {
    settings: Settings,
    out: &'a Output,
    line_number: u64,
    at_line_start: bool,
    after_blank: bool,
    /// `-E` shows a carriage return as `^M` only before a newline, which may be in the next piece.
    holds_return: bool,
}

impl<'a> Printer<'a> {
    fn new(settings: Settings, out: &'a Output) -> Self {
        Self {
            settings,
            out,
            line_number: 0,
            at_line_start: true,
            after_blank: false,
            holds_return: false,
        }
    }

    /// Prints a line, or a part of one.
    fn print(&mut self, piece: &[u8]) -> Result<()> {
        let (text, ends_line) = match piece.strip_suffix(b"\n") {
            Some(text) => (text, true),
            None => (piece, false),
        };
        if self.at_line_start {
            let is_blank = text.is_empty();
            if is_blank && self.after_blank && self.settings.squeeze_blank {
                return Ok(());
            }
            self.after_blank = is_blank;
            if self.is_numbered(is_blank) {
                self.print_number()?;
            }
        }
        self.at_line_start = ends_line;
        self.print_text(text)?;
        if ends_line {
            self.print_line_end()?;
        }
        Ok(())
    }

    fn is_numbered(&self, is_blank: bool) -> bool {
        // `-b` wins over `-n`.
        if self.settings.number_nonblank {
            !is_blank
        } else {
            self.settings.number
        }
    }

    fn print_number(&mut self) -> Result<()> {
        self.line_number += 1;
        // This runs for every line, and itoa is faster than `write!`.
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(self.line_number).as_bytes();
        let padding = NUMBER_WIDTH.saturating_sub(digits.len());
        self.out.write(&[b' '; NUMBER_WIDTH][..padding])?;
        self.out.write(digits)?;
        self.out.byte(b'\t')
    }

    fn print_text(&mut self, text: &[u8]) -> Result<()> {
        let Settings {
            show_ends,
            show_tabs,
            show_nonprinting,
            ..
        } = self.settings;
        // Only these options need a look at each byte.
        if !(show_ends || show_tabs || show_nonprinting) {
            return self.out.write(text);
        }
        for &byte in text {
            self.release_return()?;
            match byte {
                b'\t' if show_tabs => self.out.write(b"^I")?,
                b'\t' => self.out.byte(byte)?,
                _ if show_nonprinting => print_visibly(byte, self.out)?,
                b'\r' if show_ends => self.holds_return = true,
                _ => self.out.byte(byte)?,
            }
        }
        Ok(())
    }

    fn print_line_end(&mut self) -> Result<()> {
        if self.holds_return {
            self.holds_return = false;
            self.out.write(b"^M")?;
        }
        if self.settings.show_ends {
            self.out.byte(b'$')?;
        }
        self.out.byte(b'\n')
    }

    /// Prints a carriage return that was held back as it is, since no newline follows it.
    fn release_return(&mut self) -> Result<()> {
        if self.holds_return {
            self.holds_return = false;
            self.out.byte(b'\r')?;
        }
        Ok(())
    }
}

/// Writes `M-` for the high bit, and a control character as `^` and a letter.
fn print_visibly(byte: u8, out: &Output) -> Result<()> {
    if !byte.is_ascii() {
        out.write(b"M-")?;
    }
    match byte & 0x7f {
        control if control.is_ascii_control() => out.write(&[b'^', control ^ 0x40]),
        printable => out.byte(printable),
    }
}
