//! A script's description of its options, and the usage text made from it.

use crate::prelude::*;

/// Where the help for an option starts, and how far its names may reach on the same line.
const HELP_COLUMN: usize = 26;
const NAMES_WIDTH: usize = 24;

pub struct Spec<'a> {
    usage: Buffer<&'a [u8]>,
    entries: Buffer<Entry<'a>>,
}

enum Entry<'a> {
    Heading(&'a [u8]),
    Option(ScriptOption<'a>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Argument {
    None,
    Optional,
    Required,
}

pub struct ScriptOption<'a> {
    pub short: Option<u8>,
    pub long: Option<&'a [u8]>,
    pub argument: Argument,
    pub is_negatable: bool,
    is_hidden: bool,
    hint: &'a [u8],
    help: &'a [u8],
}

impl<'a> Spec<'a> {
    pub fn parse(text: &'a [u8]) -> Result<Self> {
        let mut lines = text.lines();
        let mut usage = Buffer::new();
        loop {
            tick()?;
            match lines.next() {
                None => return Err(fatal!("premature end of input")),
                Some(b"--") => break,
                Some(line) => usage.push(line)?,
            }
        }
        if usage.is_empty() {
            return Err(fatal!("no usage string given before the `--' separator"));
        }
        let mut entries = Buffer::new();
        for line in lines.filter(|line| !line.is_empty()) {
            tick()?;
            entries.push(match line.iter().position(u8::is_ascii_whitespace) {
                None | Some(0) => Entry::Heading(line.trim_ascii_start()),
                Some(blank) => Entry::Option(ScriptOption::parse(&line[..blank], &line[blank..])?),
            })?;
        }
        Ok(Self { usage, entries })
    }

    pub fn options(&self) -> impl Iterator<Item = &ScriptOption<'a>> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Option(option) => Some(option),
            Entry::Heading(_) => None,
        })
    }

    pub fn usage_text(&self, shows_hidden: bool) -> Result<Buffer> {
        let mut text = Buffer::new();
        let mut add = |line: &[u8]| {
            tick()?;
            text.extend_from_slice(line)?;
            text.push(b'\n')
        };
        let mut is_prose = false;
        for (number, line) in self.usage.iter().enumerate() {
            is_prose |= line.is_empty();
            let lead = match number {
                _ if line.is_empty() => "",
                _ if is_prose => "    ",
                0 => "usage: ",
                _ => "   or: ",
            };
            add(&bytes![lead, line])?;
        }
        let mut needs_gap = true;
        for entry in self.entries.iter() {
            let line = match entry {
                Entry::Option(option) if option.is_hidden && !shows_hidden => continue,
                Entry::Option(option) => option.usage_line(),
                Entry::Heading(heading) => heading.to_vec(),
            };
            if std::mem::take(&mut needs_gap) || matches!(entry, Entry::Heading(_)) {
                add(b"")?;
            }
            if !line.is_empty() {
                add(&line)?;
            }
        }
        add(b"")?;
        Ok(text)
    }
}

impl<'a> ScriptOption<'a> {
    /// `word` has the names, the flags and the argument's name, as in `o,output=file`.
    fn parse(word: &'a [u8], help: &'a [u8]) -> Result<Self> {
        let (names, rest) = word.split_at(word.find_byteset("*=?!").unwrap_or(word.len()));
        let (flags, hint) = rest.split_at(rest.find_not_byteset("*=?!").unwrap_or(rest.len()));
        let (short, long) = match names {
            [] => return Err(fatal!("missing opt-spec before option flags")),
            [short] => (Some(*short), None),
            [short, b',', long @ ..] => (Some(*short), Some(long)),
            long => (None, Some(long)),
        };
        let argument = if flags.contains(&b'?') {
            Argument::Optional
        } else if flags.contains(&b'=') {
            Argument::Required
        } else {
            Argument::None
        };
        Ok(Self {
            short,
            long,
            argument,
            is_negatable: !flags.contains(&b'!'),
            is_hidden: flags.contains(&b'*'),
            hint,
            help: help.trim_ascii_start(),
        })
    }

    fn usage_line(&self) -> Vec<u8> {
        let short = self.short.map(|letter| vec![b'-', letter]);
        let long = self.long.map(|name| bytes!["--", name]);
        let names = bstr::join(", ", short.into_iter().chain(long));
        let hint = match self.hint {
            b"" => b"...".to_vec(),
            hint if hint.find_byteset("()<>[]|").is_some() => hint.to_vec(),
            hint => bytes!["<", hint, ">"],
        };
        let argument = match self.argument {
            Argument::None => Vec::new(),
            Argument::Required => bytes![" ", hint],
            Argument::Optional if self.long.is_some() => bytes!["[=", hint, "]"],
            Argument::Optional => bytes!["[", hint, "]"],
        };
        let start = bytes!["    ", names, argument];
        let padding = match start.len() {
            width @ ..=NAMES_WIDTH => " ".repeat(HELP_COLUMN - width),
            _ => format!("\n{}", " ".repeat(HELP_COLUMN)),
        };
        bytes![start, padding, self.help]
    }
}
