//! The option parser, with `getopt_long`'s rules and messages.

use bstr::ByteSlice;
use vbash_kernel::{Error, Result, tick};

use super::options::Takes;
use super::tool::{Description, Syntax};
use super::{Operands, Spelling};

pub(super) enum Parsed {
    Operands(Operands),
    Help,
    Version,
}

/// The option in a row of the table, until the rows run out.
type Rows<'a> = &'a dyn Fn(usize) -> Option<&'static Spelling>;
/// Gives the option in a row its values.
type Apply<'a> = &'a mut dyn FnMut(usize, &[&[u8]]) -> Result<()>;

struct Parser<'a> {
    rows: Rows<'a>,
    apply: Apply<'a>,
    args: std::vec::IntoIter<Vec<u8>>,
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
    };
    let receiver = parser.find(|option| option.takes == Takes::Operand);
    let (mut operands, mut options_ended) = (Vec::new(), false);
    while let Some(arg) = parser.args.next() {
        tick()?;
        match &arg[..] {
            b"--" if !options_ended => options_ended = true,
            [b'-', b'-', long @ ..] if !options_ended => {
                if let Some(request) = parser.long(long)? {
                    return Ok(request);
                }
            }
            [b'-', cluster @ ..]
                if !options_ended && !cluster.is_empty() && !(tool.is_operand)(&arg) =>
            {
                parser.short(cluster)?
            }
            _ => {
                options_ended |= tool.syntax == Syntax::OptionsFirst;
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
    fn options(&self) -> impl Iterator<Item = (usize, &'static Spelling)> {
        (0..).map_while(|row| Some((row, (self.rows)(row)?)))
    }

    fn find(&self, test: impl Fn(&Spelling) -> bool) -> Option<(usize, &'static Spelling)> {
        self.options().find(|(_, option)| test(option))
    }

    fn short(&mut self, mut cluster: &[u8]) -> Result<()> {
        while let [letter, rest @ ..] = cluster {
            tick()?;
            let shown = char::from(*letter);
            let (row, option) = self
                .find(|option| {
                    option
                        .names()
                        .any(|name| name.as_bytes() == [b'-', *letter])
                })
                .or_else(|| {
                    self.find(|option| option.takes == Takes::Digits && letter.is_ascii_digit())
                })
                .ok_or_else(|| Error::usage(format_args!("invalid option -- '{shown}'")))?;
            match option.takes {
                Takes::Unsupported => return Err(unsupported(&format!("-{shown}"), option)),
                Takes::Value | Takes::AttachedValue if !rest.is_empty() => {
                    return (self.apply)(row, &[rest]);
                }
                Takes::Value => {
                    let missing =
                        || Error::usage(format_args!("option requires an argument -- '{shown}'"));
                    return (self.apply)(row, &[&self.args.next().ok_or_else(missing)?]);
                }
                Takes::Digits => {
                    let digits;
                    (digits, cluster) = cluster.split_at(
                        cluster
                            .iter()
                            .take_while(|byte| byte.is_ascii_digit())
                            .count(),
                    );
                    (self.apply)(row, &[digits])?;
                    continue;
                }
                _ => (self.apply)(row, &[])?,
            }
            cluster = rest;
        }
        Ok(())
    }

    fn long(&mut self, text: &[u8]) -> Result<Option<Parsed>> {
        let (typed, attached) = text
            .split_once_str("=")
            .map_or((text, None), |(name, value)| (name, Some(value)));
        let (name, row) = self.match_long(typed, text)?;
        let Some((row, option)) = row.and_then(|row| Some((row, (self.rows)(row)?))) else {
            return Ok(Some(if name == "--help" {
                Parsed::Help
            } else {
                Parsed::Version
            }));
        };
        let mut next = || {
            self.args
                .next()
                .ok_or_else(|| Error::usage(format_args!("option '{name}' requires an argument")))
        };
        match (option.takes, attached) {
            (Takes::Unsupported, _) => return Err(unsupported(name, option)),
            (Takes::Nothing | Takes::TwoValues, Some(_)) => {
                return Err(Error::usage(format_args!(
                    "option '{name}' doesn't allow an argument"
                )));
            }
            (Takes::TwoValues, None) => (self.apply)(row, &[&next()?, &next()?])?,
            (Takes::Value, None) => (self.apply)(row, &[&next()?])?,
            _ => (self.apply)(row, attached.as_slice())?,
        }
        Ok(None)
    }

    /// The full name and the row of the long option that `typed` names or abbreviates. Those built in have no row.
    fn match_long(&self, typed: &[u8], whole: &[u8]) -> Result<(&'static str, Option<usize>)> {
        let own = self
            .options()
            .flat_map(|(row, option)| option.names().map(move |name| (name, Some(row))));
        let mut candidates: Vec<_> = own
            .chain([("--help", None), ("--version", None)])
            .filter(|(name, _)| {
                name.strip_prefix("--")
                    .is_some_and(|name| name.as_bytes().starts_with(typed))
            })
            .collect();
        if let Some(&exact) = candidates
            .iter()
            .find(|(name, _)| name.len() == typed.len() + 2)
        {
            return Ok(exact);
        }
        candidates.dedup_by_key(|(_, row)| *row);
        let whole = whole.as_bstr();
        match candidates[..] {
            [only] => Ok(only),
            [] => Err(Error::usage(format_args!(
                "unrecognized option '--{whole}'"
            ))),
            _ => {
                let names: Vec<String> = candidates
                    .iter()
                    .map(|(name, _)| format!("'{name}'"))
                    .collect();
                Err(Error::usage(format_args!(
                    "option '--{whole}' is ambiguous; possibilities: {}",
                    names.join(" ")
                )))
            }
        }
    }
}

fn unsupported(name: &str, option: &Spelling) -> Error {
    Error::new(format_args!(
        "option '{name}' is not supported: {}",
        option.help
    ))
}
