//! `expr`

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_traits::{ToPrimitive, Zero};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::{self, Options, Syntax};

use super::big;

pub(super) static EXPR: Tool<()> = Tool::new(
    "expr",
    "EXPRESSION",
    "Evaluate an expression",
    opt_table![],
    run,
)
.raw()
.failure_status(2)
.notes(NOTES);

const WRITE_FAILURE: u8 = 3;

const NOTES: &str = "\
Operators, from the loosest to the tightest:  |   &   < <= = == != >= >   + -   * / %   STRING : REGEX
Also: match STRING REGEX, substr STRING POSITION LENGTH, index STRING CHARS, length STRING, + TOKEN, ( EXPRESSION )
The status is 1 if the result is empty or 0, and 2 if the expression is invalid.";

/// The binary operators, from the loosest to the tightest.
const LEVELS: &[&[&str]] = &[
    &["|"],
    &["&"],
    &["<", "<=", "=", "==", "!=", ">=", ">"],
    &["+", "-"],
    &["*", "/", "%"],
    &[":"],
];

fn run(cx: &Context, (): (), args: Operands) -> Result<()> {
    let args = &args[usize::from(args.first().is_some_and(|first| first == b"--"))..];
    if args.is_empty() {
        return Err(Error::usage("missing operand"));
    }
    let mut evaluator = Evaluator {
        cx,
        args,
        position: 0,
        is_utf8: cx.is_utf8(),
    };
    let value = evaluator.binary(0, true)?;
    if let Some(extra) = args.get(evaluator.position) {
        return Err(Error::new(format_args!(
            "syntax error: unexpected argument {}",
            quote_value(extra)
        )));
    }
    cx.set_status(is_null(&value).into());
    let written = cx.out.line(&value).and_then(|()| cx.out.flush());
    written.map_err(|error| error.with_status(WRITE_FAILURE))
}

struct Evaluator<'a> {
    cx: &'a Context<'a>,
    args: &'a [Vec<u8>],
    position: usize,
    is_utf8: bool,
}

impl<'a> Evaluator<'a> {
    /// Unless `is_live`, the operand is one that `|` or `&` skips, and only its syntax is checked.
    fn binary(&mut self, level: usize, is_live: bool) -> Result<Buffer> {
        let Some(operators) = LEVELS.get(level) else {
            return self.primary(is_live);
        };
        let mut left = self.binary(level + 1, is_live)?;
        while let Some(&operator) = operators.iter().find(|operator| self.accept(operator)) {
            let is_decided = operator == if is_null(&left) { "&" } else { "|" };
            let right = self.binary(level + 1, is_live && !is_decided)?;
            if is_live {
                left = self.apply(operator, left, right)?;
            }
        }
        Ok(left)
    }

    fn primary(&mut self, is_live: bool) -> Result<Buffer> {
        tick()?;
        match self.next()? {
            b"+" => text(self.next()?),
            b"(" => {
                let value = self.binary(0, is_live)?;
                self.close_parenthesis().map(|()| value)
            }
            b")" => Err(Error::new("syntax error: unexpected ')'")),
            b"length" => {
                let string = self.primary(is_live)?;
                count(self.characters(&string).count())
            }
            b"match" => {
                let (string, pattern) = (self.primary(is_live)?, self.primary(is_live)?);
                if is_live {
                    self.match_start(&string, &pattern)
                } else {
                    Ok(string)
                }
            }
            b"index" => {
                let (string, wanted) = (self.primary(is_live)?, self.primary(is_live)?);
                self.index(&string, &wanted)
            }
            b"substr" => {
                let (string, start, len) = (
                    self.primary(is_live)?,
                    self.primary(is_live)?,
                    self.primary(is_live)?,
                );
                let (Some(start), Some(len)) = (positive(&start)?, positive(&len)?) else {
                    return text(b"");
                };
                let mut part = Buffer::new();
                self.characters(&string)
                    .skip(start - 1)
                    .take(len)
                    .try_for_each(|c| part.extend_from_slice(c))?;
                Ok(part)
            }
            word => text(word),
        }
    }

    fn accept(&mut self, token: &str) -> bool {
        let is_next = self
            .args
            .get(self.position)
            .is_some_and(|next| next == token.as_bytes());
        self.position += usize::from(is_next);
        is_next
    }

    fn next(&mut self) -> Result<&'a [u8]> {
        let missing = || {
            Error::new(format_args!(
                "syntax error: missing argument after {}",
                self.previous()
            ))
        };
        let token = self.args.get(self.position).ok_or_else(missing)?;
        self.position += 1;
        Ok(token)
    }

    fn previous(&self) -> String {
        quote_value(&self.args[self.position - 1])
    }

    fn close_parenthesis(&mut self) -> Result<()> {
        if self.accept(")") {
            return Ok(());
        }
        Err(Error::new(match self.args.get(self.position) {
            Some(other) => format!(
                "syntax error: expecting ')' instead of {}",
                quote_value(other)
            ),
            None => format!("syntax error: expecting ')' after {}", self.previous()),
        }))
    }

    fn apply(&self, operator: &str, left: Buffer, right: Buffer) -> Result<Buffer> {
        match operator {
            "|" => [left, right]
                .into_iter()
                .find(|value| !is_null(value))
                .map_or_else(|| count(0), Ok),
            "&" if is_null(&left) || is_null(&right) => count(0),
            "&" => Ok(left),
            ":" => self.match_start(&left, &right),
            "+" | "-" | "*" | "/" | "%" => big::to_decimal(&calculate(operator, &left, &right)?),
            _ => {
                let order = integer(&left)?
                    .zip(integer(&right)?)
                    .map_or_else(|| left.cmp(&right), |(a, b)| a.cmp(&b));
                let holds = match order {
                    Ordering::Less => matches!(operator, "<" | "<=" | "!="),
                    Ordering::Equal => matches!(operator, "<=" | "=" | "==" | ">="),
                    Ordering::Greater => matches!(operator, ">" | ">=" | "!="),
                };
                count(holds.into())
            }
        }
    }

    /// What the first group matched at the start of `string`, or, with no group, how many characters matched.
    fn match_start(&self, string: &[u8], pattern: &[u8]) -> Result<Buffer> {
        let regex = regex::compile(
            self.cx,
            pattern,
            Options::new(Syntax::LenientBasic, self.is_utf8),
        )?;
        let found = regex
            .captures_at(string, 0)?
            .filter(|found| found.range().start == 0);
        let matched = |group| {
            found
                .as_ref()
                .map_or(&b""[..], |found| found.text(group, string))
        };
        if regex.group_count() > 0 {
            text(matched(1))
        } else {
            count(self.characters(matched(0)).count())
        }
    }

    fn index(&self, string: &[u8], wanted: &[u8]) -> Result<Buffer> {
        for (index, character) in self.characters(string).enumerate() {
            tick_bytes(wanted.len())?;
            if self.characters(wanted).any(|other| other == character) {
                return count(index + 1);
            }
        }
        count(0)
    }

    fn characters<'t>(&self, mut rest: &'t [u8]) -> impl Iterator<Item = &'t [u8]> {
        std::iter::from_fn(move || {
            let (decoded, len) = bstr::decode_utf8(rest);
            rest.split_off(
                ..if self.is_utf8 && decoded.is_some() {
                    len
                } else {
                    1
                },
            )
        })
    }
}

fn calculate(operator: &str, left: &[u8], right: &[u8]) -> Result<BigInt> {
    let (left, right) = integer(left)?
        .zip(integer(right)?)
        .ok_or_else(|| Error::new("non-integer argument"))?;
    match operator {
        "+" => Ok(left + right),
        "-" => Ok(left - right),
        "*" => big::multiply_signed(&left, &right),
        _ if right.is_zero() => Err(Error::new("division by zero")),
        "/" => Ok(big::divide_signed(&left, &right)?.0),
        _ => Ok(big::divide_signed(&left, &right)?.1),
    }
}

fn integer(value: &[u8]) -> Result<Option<BigInt>> {
    Ok(match value.strip_prefix(b"-") {
        Some(digits) => big::parse_decimal(digits)?.map(|magnitude| -BigInt::from(magnitude)),
        None => big::parse_decimal(value)?.map(BigInt::from),
    })
}

fn positive(value: &[u8]) -> Result<Option<usize>> {
    Ok(big::parse_decimal(value)?
        .map(|number| number.to_usize().unwrap_or(usize::MAX))
        .filter(|&number| number > 0))
}

fn is_null(value: &[u8]) -> bool {
    value != b"-"
        && value
            .strip_prefix(b"-")
            .unwrap_or(value)
            .iter()
            .all(|&byte| byte == b'0')
}

fn text(bytes: &[u8]) -> Result<Buffer> {
    let mut value = Buffer::new();
    value.extend_from_slice(bytes).map(|()| value)
}

fn count(number: usize) -> Result<Buffer> {
    text(itoa::Buffer::new().format(number).as_bytes())
}
