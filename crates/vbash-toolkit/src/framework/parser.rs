//! The option parser, with `getopt_long`'s rules and messages.
//!
//! It sees a command's options through two closures, and so is compiled once and not for each type of settings.

use bstr::ByteSlice;
use vbash_kernel::{Error, Result, tick};

use super::options::Takes;
use super::tool::{Description, Syntax};
use super::{Operands, Spelling};

/// What the arguments ask for.
pub(super) enum Parsed {
    /// To run the command, whose options have been applied.
    Operands(Operands),
    Help,
    Version,
}

/// The option in a row of the table, until the rows run out.
type Rows<'a> = &'a dyn Fn(usize) -> Option<Spelling>;
/// Gives the option in a row its values.
type Apply<'a> = &'a mut dyn FnMut(usize, &[&[u8]]) -> Result<()>;

struct Parser<'a> {
    rows: Rows<'a>,
    apply: Apply<'a>,
    args: std::vec::IntoIter<Vec<u8>>,
    syntax_status: Option<u8>,
}

/// What a long name stands for.
#[derive(Clone, Copy)]
enum Long {
    Row(usize, Spelling),
    Help,
    Version,
}

pub(super) fn parse<'a>(
    tool: &Description,
    rows: Rows<'a>,
    apply: Apply<'a>,
    mut args: Vec<Vec<u8>>,
) -> Result<Parsed> {
    if tool.syntax == Syntax::Raw {
        return Ok(match &args[..] {
            [only] if only == b"--help" => Parsed::Help,
            [only] if only == b"--version" => Parsed::Version,
            _ => Parsed::Operands(args),
        });
    }
    (tool.rewrite)(&mut args)?;
    let mut parser = Parser {
        rows,
        apply,
        args: args.into_iter(),
        syntax_status: tool.syntax_status,
    };
    let receiver = parser.find(|option| option.takes == Takes::Operand);
    let mut operands = Vec::new();
    let mut options_ended = false;
    while let Some(arg) = parser.args.next() {
        tick()?;
        match &arg[..] {
            b"--" if !options_ended => options_ended = true,
            [b'-', b'-', long @ ..] if !options_ended => {
                if let Some(request) = parser.long(long)? {
                    return Ok(request);
                }
            }
            // A lone `-` is an operand.
            [b'-', _, ..] if !options_ended && !(tool.is_operand)(&arg) => {
                parser.short(&arg[1..])?
            }
            _ => {
                if tool.syntax == Syntax::OptionsFirst {
                    options_ended = true;
                }
                match receiver {
                    Some((row, _)) => (parser.apply)(row, &[&arg])?,
                    None => operands.push(arg),
                }
            }
        }
    }
    Ok(Parsed::Operands(operands))
}

impl Parser<'_> {
    fn mistake(&self, message: std::fmt::Arguments) -> Error {
        match self.syntax_status {
            Some(status) => Error::usage(message).with_status(status),
            None => Error::usage(message),
        }
    }

    fn options(&self) -> impl Iterator<Item = (usize, Spelling)> {
        (0..).map_while(self.rows).enumerate()
    }

    fn find(&self, test: impl Fn(&Spelling) -> bool) -> Option<(usize, Spelling)> {
        self.options().find(|(_, option)| test(option))
    }

    /// Applies the short options that follow one `-`.
    fn short(&mut self, mut cluster: &[u8]) -> Result<()> {
        while let [letter, rest @ ..] = cluster {
            tick()?;
            let shown = char::from(*letter);
            let Some((row, option)) = self.match_short(*letter) else {
                return Err(self.mistake(format_args!("invalid option -- '{shown}'")));
            };
            match option.takes {
                Takes::Unsupported => return Err(unsupported(&format!("-{shown}"), &option)),
                // The rest of the cluster is the value.
                Takes::Value | Takes::AttachedValue if !rest.is_empty() => {
                    return (self.apply)(row, &[rest]);
                }
                Takes::Value => {
                    let Some(value) = self.args.next() else {
                        return Err(
                            self.mistake(format_args!("option requires an argument -- '{shown}'"))
                        );
                    };
                    return (self.apply)(row, &[&value]);
                }
                Takes::Digits => {
                    let count = cluster
                        .iter()
                        .take_while(|byte| byte.is_ascii_digit())
                        .count();
                    (self.apply)(row, &[&cluster[..count]])?;
                    cluster = &cluster[count..];
                }
                _ => {
                    (self.apply)(row, &[])?;
                    cluster = rest;
                }
            }
        }
        Ok(())
    }

    fn match_short(&self, letter: u8) -> Option<(usize, Spelling)> {
        let is_typed = |name: &str| name.as_bytes() == [b'-', letter];
        let named = self.find(|option| option.names().any(is_typed));
        // A digit that is an option of its own, such as `-0`, wins over `-NUM`.
        if named.is_none() && letter.is_ascii_digit() {
            return self.find(|option| option.takes == Takes::Digits);
        }
        named
    }

    /// Applies what follows `--`, or gives the request that ends the parsing.
    fn long(&mut self, text: &[u8]) -> Result<Option<Parsed>> {
        let (typed, attached) = match text.split_once_str("=") {
            Some((typed, value)) => (typed, Some(value)),
            None => (text, None),
        };
        let (name, long) = self.match_long(typed, text)?;
        let (row, option) = match long {
            Long::Row(row, option) => (row, option),
            Long::Help => return Ok(Some(Parsed::Help)),
            Long::Version => return Ok(Some(Parsed::Version)),
        };
        match (option.takes, attached) {
            (Takes::Unsupported, _) => return Err(unsupported(name, &option)),
            (Takes::Nothing | Takes::TwoValues, Some(_)) => {
                return Err(self.mistake(format_args!("option '{name}' doesn't allow an argument")));
            }
            (Takes::TwoValues, None) => {
                let first = self.next_value(name)?;
                let second = self.next_value(name)?;
                (self.apply)(row, &[&first, &second])?;
            }
            (Takes::Value, None) => {
                let value = self.next_value(name)?;
                (self.apply)(row, &[&value])?;
            }
            _ => (self.apply)(row, attached.as_slice())?,
        }
        Ok(None)
    }

    /// The next argument, as the value of the long option `name`.
    fn next_value(&mut self, name: &str) -> Result<Vec<u8>> {
        let value = self.args.next();
        value.ok_or_else(|| self.mistake(format_args!("option '{name}' requires an argument")))
    }

    /// The full name and the meaning of the long option that `typed` names or abbreviates. `whole` is for messages.
    fn match_long(&self, typed: &[u8], whole: &[u8]) -> Result<(&'static str, Long)> {
        let mut candidates = self.long_names_starting(typed);
        // A full name wins, even if it also starts a longer one.
        for &(name, long) in &candidates {
            if name.len() == "--".len() + typed.len() {
                return Ok((name, long));
            }
        }
        // Several names of one option are not ambiguous.
        candidates.dedup_by_key(|(_, long)| match long {
            Long::Row(row, _) => Some(*row),
            Long::Help | Long::Version => None,
        });
        let whole = whole.as_bstr();
        match candidates[..] {
            [only] => Ok(only),
            [] => Err(self.mistake(format_args!("unrecognized option '--{whole}'"))),
            _ => {
                let names: Vec<String> = candidates
                    .iter()
                    .map(|(name, _)| format!("'{name}'"))
                    .collect();
                let names = names.join(" ");
                Err(self.mistake(format_args!(
                    "option '--{whole}' is ambiguous; possibilities: {names}"
                )))
            }
        }
    }

    /// The command's own come first, so that it can replace `--help` and `--version`.
    fn long_names_starting(&self, typed: &[u8]) -> Vec<(&'static str, Long)> {
        let mut found = Vec::new();
        let mut consider = |name: &'static str, long| {
            if let Some(word) = name.strip_prefix("--")
                && word.as_bytes().starts_with(typed)
            {
                found.push((name, long));
            }
        };
        for (row, option) in self.options() {
            for name in option.names() {
                consider(name, Long::Row(row, option));
            }
        }
        consider("--help", Long::Help);
        consider("--version", Long::Version);
        found
    }
}

fn unsupported(name: &str, option: &Spelling) -> Error {
    let reason = option.help;
    Error::new(format_args!("option '{name}' is not supported: {reason}"))
}
