//! `tty`, `tput` and `clear`

use vbash_toolkit::framework::expect_operands;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

pub(super) static TTY: Tool<bool> = Tool::new(
    "tty",
    "[-s]",
    "Tell whether standard input is a terminal",
    opt_table![Opt::flag(
        "-s --silent --quiet",
        "give only the status",
        |is_silent| *is_silent = true,
    )],
    tty,
)
.failure_status(3)
.usage_status(2);

fn tty(cx: &Context, is_silent: bool, operands: Operands) -> Result<()> {
    expect_operands(&operands, 0, 0)?;
    let is_terminal = cx.fd(0).is_ok_and(|input| input.is_terminal());
    cx.set_status(u8::from(!is_terminal));
    if is_silent {
        Ok(())
    } else {
        cx.out.line(if is_terminal {
            b"/dev/tty"
        } else {
            b"not a tty"
        })
    }
}

pub(super) static TPUT: Tool<Settings> = Tool::new(
    "tput",
    "[OPTION]... CAPABILITY [NUMBER]...",
    "Print a terminal's control sequences",
    OPTIONS,
    tput,
)
.failure_status(2)
.notes("Every terminal but dumb is taken for xterm, or for xterm-256color if its name says so.");

pub(super) static CLEAR: Tool<Settings> = Tool::new(
    "clear",
    "[OPTION]...",
    "Clear the terminal",
    || OPTIONS().into_iter().take(2).collect(),
    |cx, settings, operands| {
        expect_operands(&operands, 0, 0)?;
        let terminal = Terminal::named(cx, &settings)?
            .ok_or_else(|| Error::new("TERM environment variable not set."))?;
        terminal.perform(b"clear")
    },
);

#[derive(Default)]
pub(super) struct Settings {
    terminal: Option<Vec<u8>>,
    keeps_scrollback: bool,
    reads_input: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value("-T", "TERMINAL", "use this in place of $TERM", |s, name| {
        set(&mut s.terminal, name)
    }),
    Opt::flag("-x", "do not clear the scrollback", |s| {
        s.keeps_scrollback = true
    }),
    Opt::flag("-S", "read the capabilities from standard input", |s| {
        s.reads_input = true
    }),
];

/// xterm's sequences. `{}` stands for a number.
const SEQUENCES: &[(&str, &str)] = &[
    ("bel", "\x07"),
    ("blink", "\x1b[5m"),
    ("bold", "\x1b[1m"),
    ("civis", "\x1b[?25l"),
    ("clear", "\x1b[H\x1b[2J"),
    ("cnorm", "\x1b[?12l\x1b[?25h"),
    ("cr", "\r"),
    ("cub", "\x1b[{}D"),
    ("cub1", "\x08"),
    ("cud", "\x1b[{}B"),
    ("cud1", "\n"),
    ("cuf", "\x1b[{}C"),
    ("cuf1", "\x1b[C"),
    ("cup", "\x1b[{};{}H"),
    ("cuu", "\x1b[{}A"),
    ("cuu1", "\x1b[A"),
    ("dim", "\x1b[2m"),
    ("dl1", "\x1b[M"),
    ("ed", "\x1b[J"),
    ("el", "\x1b[K"),
    ("el1", "\x1b[1K"),
    ("home", "\x1b[H"),
    ("hpa", "\x1b[{}G"),
    ("il1", "\x1b[L"),
    ("invis", "\x1b[8m"),
    ("op", "\x1b[39;49m"),
    ("rc", "\x1b8"),
    ("rev", "\x1b[7m"),
    ("ritm", "\x1b[23m"),
    ("rmam", "\x1b[?7l"),
    ("rmcup", "\x1b[?1049l\x1b[23;0;0t"),
    ("rmso", "\x1b[27m"),
    ("rmul", "\x1b[24m"),
    ("sc", "\x1b7"),
    ("setab", "\x1b[4{}m"),
    ("setaf", "\x1b[3{}m"),
    ("sgr0", "\x1b(B\x1b[m"),
    ("sitm", "\x1b[3m"),
    ("smam", "\x1b[?7h"),
    ("smcup", "\x1b[?1049h\x1b[22;0;0t"),
    ("smso", "\x1b[7m"),
    ("smul", "\x1b[4m"),
];

fn tput(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    let terminal = Terminal::named(cx, &settings)?
        .ok_or_else(|| Error::new("No value for $TERM and no -T specified"))?;
    if !settings.reads_input {
        expect_operands(&operands, 1, usize::MAX)?;
        return terminal.perform(&operands.join(&b' '));
    }
    let mut input = cx.input(b"-")?;
    while let Some(line) = input.line()? {
        terminal.perform(line)?;
    }
    Ok(())
}

struct Terminal<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    /// It is negative for a dumb terminal, as `tput colors` prints it.
    colors: i32,
}

impl<'a> Terminal<'a> {
    fn named(cx: &'a Context<'a>, settings: &'a Settings) -> Result<Option<Self>> {
        let colors = match settings
            .terminal
            .clone()
            .or_else(|| cx.var("TERM"))
            .as_deref()
        {
            None | Some(b"") => return Ok(None),
            Some(b"dumb" | b"unknown") => -1,
            Some(name) if name.ends_with(b"256color") => 256,
            Some(_) => 8,
        };
        Ok(Some(Self {
            cx,
            settings,
            colors,
        }))
    }

    fn perform(&self, line: &[u8]) -> Result<()> {
        let mut words = line.fields_with(|c| c.is_ascii_whitespace());
        while let Some(name) = words.next() {
            match name {
                b"cols" => writeln!(self.cx.out, "{}", self.size("COLUMNS", 80)),
                b"lines" => writeln!(self.cx.out, "{}", self.size("LINES", 24)),
                b"colors" => writeln!(self.cx.out, "{}", self.colors),
                _ => self.control(name, &mut words),
            }?;
        }
        Ok(())
    }

    fn size(&self, variable: &str, usual: u32) -> u32 {
        let value = self
            .cx
            .var(variable)
            .filter(|_| self.settings.terminal.is_none());
        value
            .and_then(|value| parse_number(&value, "").ok())
            .filter(|&size| size > 0)
            .unwrap_or(usual)
    }

    fn control<'w>(&self, name: &[u8], numbers: &mut impl Iterator<Item = &'w [u8]>) -> Result<()> {
        let unknown = || {
            Error::new(format_args!(
                "unknown terminfo capability '{}'",
                name.as_bstr()
            ))
            .with_status(4)
        };
        let &(name, template) = SEQUENCES
            .iter()
            .find(|(known, _)| known.as_bytes() == name)
            .ok_or_else(unknown)?;
        let mut sequence = template.to_string();
        while sequence.contains("{}") {
            let number: u16 =
                parse_number(numbers.next().unwrap_or_default(), "invalid parameter")?;
            sequence = match (name, number) {
                ("setaf", 8..16) if self.colors > 8 => format!("\x1b[9{}m", number - 8),
                ("setab", 8..16) if self.colors > 8 => format!("\x1b[10{}m", number - 8),
                ("setaf" | "setab", 16..) if self.colors > 8 => {
                    sequence.replace("{}", &format!("8;5;{number}"))
                }
                ("cup" | "hpa", _) => {
                    sequence.replacen("{}", &(u32::from(number) + 1).to_string(), 1)
                }
                _ => sequence.replace("{}", &number.to_string()),
            };
        }
        if self.colors < 0 && !matches!(name, "bel" | "cr" | "cud1") {
            self.cx
                .set_status(if name == "clear" && self.cx.name() == "tput" {
                    2
                } else {
                    1
                });
            return Ok(());
        }
        write!(
            self.cx.out,
            "{sequence}{}",
            if name == "clear" && !self.settings.keeps_scrollback {
                "\x1b[3J"
            } else {
                ""
            }
        )
    }
}
