//! xargs's options.

use vbash_toolkit::framework::prelude::*;

/// The longest command line that can be asked for, which is about Linux's.
pub(super) const MAX_CHARS: usize = 2 << 20;

#[derive(Default)]
pub(in crate::search) struct Settings {
    pub(super) file: Option<Vec<u8>>,
    pub(super) delimiter: Option<u8>,
    pub(super) end_marker: Option<Vec<u8>>,
    pub(super) grouping: Grouping,
    pub(super) max_chars: Option<usize>,
    pub(super) max_processes: Option<usize>,
    pub(super) slot_variable: Option<Vec<u8>>,
    pub(super) skips_empty: bool,
    pub(super) is_verbose: bool,
    pub(super) exits_if_too_long: bool,
    pub(super) shows_limits: bool,
    pub(super) warnings: Vec<String>,
}

/// How many items one command gets.
#[derive(Default, PartialEq)]
pub(super) enum Grouping {
    #[default]
    AsManyAsFit,
    Items(usize),
    Lines(usize),
    /// One line, in place of this text.
    Replacing(Vec<u8>),
}

pub(super) const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-0 --null",
        "items end with NUL, and quotes are plain text",
        |s| s.delimiter = Some(0),
    ),
    Opt::value("-a --arg-file", "FILE", "read items from FILE", |s, v| {
        s.file = Some(v.to_vec()).filter(|name| name != b"-");
        Ok(())
    }),
    Opt::value(
        "-d --delimiter",
        "CHARACTER",
        "items end with CHARACTER, and quotes are plain text",
        |s, v| delimiter(v).map(|byte| s.delimiter = Some(byte)),
    ),
    Opt::value("-E", "END", "stop reading at the item END", |s, v| {
        s.set_end_marker(v)
    }),
    Opt::optional("-e --eof", "END", "the same as -E", |s, v| {
        s.set_end_marker(v.unwrap_or_default())
    }),
    Opt::value(
        "-I",
        "TEXT",
        "run once for each line, putting it in place of TEXT",
        Settings::set_replaced,
    ),
    Opt::optional(
        "-i --replace",
        "TEXT",
        "the same as -I, with {} by default",
        |s, v| s.set_replaced(v.unwrap_or(b"{}")),
    ),
    Opt::value(
        "-L",
        "LINES",
        "use at most LINES lines for each command",
        |s, v| s.set_grouping(Grouping::Lines(number(v, 'L', 1)?), "-L"),
    ),
    Opt::optional(
        "-l --max-lines",
        "LINES",
        "the same as -L, with 1 by default",
        |s, v| {
            s.set_grouping(
                Grouping::Lines(number(v.unwrap_or(b"1"), 'l', 1)?),
                "--max-lines/-l",
            )
        },
    ),
    Opt::value(
        "-n --max-args",
        "ITEMS",
        "use at most ITEMS items for each command",
        |s, v| match (number(v, 'n', 1)?, &s.grouping) {
            (1, Grouping::Replacing(_)) => Ok(()),
            (count, _) => s.set_grouping(Grouping::Items(count), "--max-args/-n"),
        },
    ),
    Opt::value(
        "-P --max-procs",
        "COUNT",
        "run up to COUNT commands at once, or many if 0",
        |s, v| number(v, 'P', 0).map(|count| s.max_processes = Some(count)),
    ),
    Opt::value(
        "--process-slot-var",
        "NAME",
        "number the commands that run at once in the variable NAME",
        |s, v| {
            s.slot_variable = Some(v.to_vec());
            if v.contains(&b'=') {
                return Err(Error::new(
                    "option --process-slot-var may not be set to a value which includes `='",
                ));
            }
            Ok(())
        },
    ),
    Opt::flag(
        "-r --no-run-if-empty",
        "run nothing if there are no items",
        |s| s.skips_empty = true,
    ),
    Opt::value(
        "-s --max-chars",
        "BYTES",
        "limit each command line to BYTES",
        |s, v| {
            let chars = number(v, 's', 0)?;
            if !(1..=MAX_CHARS).contains(&chars) {
                let bound = if chars == 0 {
                    ">= 1".into()
                } else {
                    format!("<= {MAX_CHARS}")
                };
                s.warnings
                    .push(format!("value {chars} for -s option should be {bound}"));
            }
            s.max_chars = Some(chars.min(MAX_CHARS));
            Ok(())
        },
    ),
    Opt::flag("--show-limits", "show the limits on a command line", |s| {
        s.shows_limits = true
    }),
    Opt::flag("-t --verbose", "show each command before running it", |s| {
        s.is_verbose = true
    }),
    Opt::flag(
        "-x --exit",
        "fail if the items of -n do not fit in one command line",
        |s| s.exits_if_too_long = true,
    ),
    Opt::unsupported(
        "-p --interactive -o --open-tty",
        "there is no terminal to open",
    ),
];

impl Settings {
    fn set_end_marker(&mut self, marker: &[u8]) -> Result<()> {
        self.end_marker = (!marker.is_empty()).then(|| marker.to_vec());
        Ok(())
    }

    fn set_replaced(&mut self, text: &[u8]) -> Result<()> {
        self.set_grouping(Grouping::Replacing(text.to_vec()), "--replace/-I/-i")
    }

    fn set_grouping(&mut self, grouping: Grouping, option: &str) -> Result<()> {
        let is_same_kind =
            std::mem::discriminant(&grouping) == std::mem::discriminant(&self.grouping);
        let earlier = match std::mem::replace(&mut self.grouping, grouping) {
            Grouping::Items(_) if !is_same_kind => "--max-args",
            Grouping::Lines(_) if !is_same_kind => "--max-lines",
            Grouping::Replacing(_) if !is_same_kind => "--replace",
            _ => return Ok(()),
        };
        self.warnings.push(format!(
            "warning: options {earlier} and {option} are mutually exclusive, ignoring previous {earlier} value"
        ));
        Ok(())
    }
}

fn number(text: &[u8], option: char, min: i64) -> Result<usize> {
    let shown = text.as_bstr();
    match parse_number::<i64>(text, "").optional()? {
        None => Err(Error::usage(format_args!(
            "invalid number \"{shown}\" for -{option} option"
        ))),
        Some(number) if number < min => Err(Error::usage(format_args!(
            "value {shown} for -{option} option should be >= {min}"
        ))),
        Some(number) if option == 'P' && number > i32::MAX.into() => Err(Error::usage(
            format_args!("value {shown} for -P option should be <= {}", i32::MAX),
        )),
        Some(number) => Ok(number.try_into().unwrap_or(usize::MAX)),
    }
}

fn delimiter(text: &[u8]) -> Result<u8> {
    let shown = text.as_bstr();
    let invalid = |detail: &str| {
        Error::new(format_args!(
            "Invalid escape sequence {shown} in input delimiter specification{detail}."
        ))
    };
    let code =
        |digits: &[u8], radix, most: &str| match u32::from_str_radix(&digits.to_str_lossy(), radix)
        {
            Ok(code) => u8::try_from(code)
                .map_err(|_| invalid(&format!("; character values must not exceed {most}"))),
            Err(_) => Err(invalid("")),
        };
    match text {
        [byte] | [b'\\', byte @ b'\\'] => Ok(*byte),
        [b'\\', b'x', digits @ ..] => code(digits, 16, "ff"),
        [b'\\', digits @ ..] => match b"abtnvfr"
            .iter()
            .position(|letter| Some(letter) == digits.first())
        {
            Some(index) => Ok(b'\x07' + index as u8),
            None => code(digits, 8, "377"),
        },
        _ => Err(Error::new(format_args!(
            "Invalid input delimiter specification {shown}: the delimiter must be either a single character or an \
             escape sequence starting with \\."
        ))),
    }
}
