//! `git rev-parse --parseopt`, which brings a script's arguments into a normal form.

mod spec;

use std::slice::Iter;

use self::spec::{Argument, ScriptOption, Spec};
use crate::cli::{Args, Row};
use crate::prelude::*;
use crate::refs::listing::Language;

#[derive(Default)]
pub struct Settings {
    keeps_separator: bool,
    stops_at_operand: bool,
    sticks_long: bool,
}

pub static PARSEOPT: Row<Settings> = Row::anywhere(
    "git rev-parse --parseopt",
    "[OPTION]... -- [ARG]... < SPECIFICATION",
    "Print a 'set' command with a script's arguments in normal form",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("--keep-dashdash", "keep a -- among the arguments", |s| {
        s.keeps_separator = true
    }),
    Opt::flag(
        "--stop-at-non-option",
        "the first operand ends the options",
        |s| s.stops_at_operand = true,
    ),
    Opt::flag("--stuck-long", "print --name=VALUE", |s| {
        s.sticks_long = true
    }),
];

fn run(cx: &Context, settings: Settings, args: Args) -> Result<()> {
    let Some(words) = args.paths.filter(|_| args.words.is_empty()) else {
        return Err(crate::cli::wrong_usage("rev-parse --parseopt"));
    };
    let text = cx.input(b"-")?.read_all()?;
    let mut parser = Parser {
        spec: Spec::parse(&text)?,
        settings,
        words: words.iter(),
        command: Buffer::adopt(b"set --".to_vec())?,
    };
    match parser.parse()? {
        Outcome::Parsed => cx.out.line(&parser.command),
        Outcome::Help { shows_hidden } => {
            cx.out.write(b"cat <<\\EOF\n")?;
            cx.out.write(&parser.spec.usage_text(shows_hidden)?)?;
            cx.out.write(b"EOF\n")?;
            exit(cx, 129)
        }
        Outcome::Unknown(what) => {
            cx.write_stderr(&bytes!["error: unknown ", what, "\n"])?;
            cx.write_stderr(&parser.spec.usage_text(false)?)?;
            exit(cx, 129)
        }
    }
}

enum Outcome {
    Parsed,
    Help { shows_hidden: bool },
    Unknown(String),
}

struct Parser<'a> {
    spec: Spec<'a>,
    settings: Settings,
    words: Iter<'a, Vec<u8>>,
    command: Buffer,
}

impl<'a> Parser<'a> {
    fn parse(&mut self) -> Result<Outcome> {
        let is_alone = self.words.len() == 1;
        let mut operands = Vec::new();
        while let Some(word) = self.words.next() {
            let outcome = match &word[..] {
                b"--" | b"--end-of-options" => {
                    operands.extend(self.settings.keeps_separator.then_some(word));
                    break;
                }
                b"-h" if is_alone => Outcome::Help {
                    shows_hidden: false,
                },
                b"--help" | b"--help-all" => Outcome::Help {
                    shows_hidden: word == b"--help-all",
                },
                [b'-', b'-', name @ ..] => self.long_option(name)?,
                [b'-', letters @ ..] if !letters.is_empty() => self.short_options(letters)?,
                _ => {
                    operands.push(word);
                    if self.settings.stops_at_operand {
                        break;
                    }
                    continue;
                }
            };
            if !matches!(outcome, Outcome::Parsed) {
                return Ok(outcome);
            }
        }
        self.command.extend_from_slice(b" --")?;
        for operand in operands.into_iter().chain(&mut self.words) {
            let quoted = Language::Shell.quote(operand);
            self.command.extend_from_slice(&bytes![" ", quoted])?;
        }
        Ok(Outcome::Parsed)
    }

    fn short_options(&mut self, mut letters: &'a [u8]) -> Result<Outcome> {
        while let Some((&letter, rest)) = letters.split_first() {
            letters = rest;
            let shown = format!("switch `{}'", [letter].as_bstr());
            let mut found = None;
            for option in self.spec.options() {
                tick()?;
                found = found.or((option.short == Some(letter)).then_some(option));
            }
            let Some(option) = found else {
                return Ok(match letter {
                    b'h' => Outcome::Help {
                        shows_hidden: false,
                    },
                    _ => Outcome::Unknown(shown),
                });
            };
            let mut stuck = None;
            if option.argument != Argument::None && !letters.is_empty() {
                stuck = Some(std::mem::take(&mut letters));
            }
            let value = value_of(option, stuck, &mut self.words, &shown)?;
            let normal = self.settings.normal_form(option, value);
            self.command.extend_from_slice(&normal)?;
        }
        Ok(Outcome::Parsed)
    }

    fn long_option(&mut self, word: &'a [u8]) -> Result<Outcome> {
        let (typed, stuck) = match word.split_once_str("=") {
            Some((name, value)) => (name, Some(value)),
            None => (word, None),
        };
        let Some((option, is_negated)) = find_long(&self.spec, typed)? else {
            return Ok(Outcome::Unknown(format!("option `{}'", word.as_bstr())));
        };
        let negation = if is_negated { "no-" } else { "" };
        let name = bytes![negation, option.long.unwrap_or_default()];
        let shown = format!("option `{}'", name.as_bstr());
        if stuck.is_some() && (is_negated || option.argument == Argument::None) {
            return Err(Error::usage(format_args!("{shown} takes no value")));
        }
        let normal = if is_negated {
            bytes![" --", name]
        } else {
            let value = value_of(option, stuck, &mut self.words, &shown)?;
            self.settings.normal_form(option, value)
        };
        self.command.extend_from_slice(&normal)?;
        Ok(Outcome::Parsed)
    }
}

/// The option that `typed` names or abbreviates, and whether it turns that off.
fn find_long<'s>(spec: &'s Spec, typed: &[u8]) -> Result<Option<(&'s ScriptOption<'s>, bool)>> {
    let mut abbreviated = Vec::new();
    for option in spec.options() {
        tick()?;
        let Some(long) = option.long else { continue };
        let mut spellings = vec![(long.to_vec(), false)];
        if option.is_negatable {
            spellings.push((bytes!["no-", long], true));
            spellings.extend(long.strip_prefix(b"no-").map(|name| (name.to_vec(), true)));
        }
        if let Some(&(_, is_negated)) = spellings.iter().find(|(name, _)| name == typed) {
            return Ok(Some((option, is_negated)));
        }
        let longer = spellings
            .into_iter()
            .find(|(name, _)| name.starts_with(typed));
        if abbreviated.len() < 2 {
            abbreviated.extend(longer.map(|(name, is_negated)| (name, option, is_negated)));
        }
    }
    match &abbreviated[..] {
        [] => Ok(None),
        &[(_, option, is_negated)] => Ok(Some((option, is_negated))),
        [(first, ..), (second, ..), ..] => Err(Error::usage(format_args!(
            "ambiguous option: {} (could be --{} or --{})",
            typed.as_bstr(),
            first.as_bstr(),
            second.as_bstr()
        ))),
    }
}

/// What is `stuck` to an option, or else the next word if it needs one.
fn value_of<'a>(
    option: &ScriptOption,
    stuck: Option<&'a [u8]>,
    words: &mut Iter<'a, Vec<u8>>,
    shown: &str,
) -> Result<Option<&'a [u8]>> {
    if stuck.is_some() || option.argument != Argument::Required {
        return Ok(stuck);
    }
    match words.next() {
        Some(word) => Ok(Some(word)),
        None => Err(Error::usage(format_args!("{shown} requires a value"))),
    }
}

impl Settings {
    fn normal_form(&self, option: &ScriptOption, value: Option<&[u8]>) -> Vec<u8> {
        let (name, joint) = match (option.short, option.long) {
            (_, Some(long)) if self.sticks_long => (bytes![" --", long], "="),
            (Some(letter), _) if self.sticks_long => (bytes![" -", [letter]], ""),
            (Some(letter), _) => (bytes![" -", [letter]], " "),
            (None, long) => (bytes![" --", long.unwrap_or_default()], " "),
        };
        match value {
            Some(value) => bytes![name, joint, Language::Shell.quote(value)],
            None => name,
        }
    }
}
