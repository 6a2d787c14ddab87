//! coreutils' `test` and `[`.

use std::cmp::Ordering;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::{Command, Spelling};

use super::condition::{Flavor, Mistake, evaluate};
use super::file_test::{FILE_OPERATORS, is_terminal};
use super::test_file;

const SYNTAX_STATUS: u8 = 2;

pub(super) static BRACKET: Tool<()> = Tool::new(
    "[",
    "EXPRESSION ]",
    "Check files and compare values",
    opt_table![],
    bracket,
)
.raw()
.failure_status(SYNTAX_STATUS)
.notes("test is the same without the closing bracket. There is no -l STRING: use ${#name}.");

/// It is no [`Tool`], because to `test` even a lone `--help` is just a string.
pub(super) struct Test;

impl Command for Test {
    fn name(&self) -> &'static str {
        "test"
    }

    fn summary(&self) -> &'static str {
        BRACKET.summary()
    }

    fn options(&self) -> Vec<Spelling> {
        Vec::new()
    }

    fn run(&self, process: &Process, args: Vec<Vec<u8>>) -> Result<u8> {
        let cx = Context::new(process, self.name(), SYNTAX_STATUS);
        let result = Program { cx: &cx }.run(&args);
        cx.finish(result, SYNTAX_STATUS, SYNTAX_STATUS)
    }
}

fn bracket(cx: &Context, (): (), args: Operands) -> Result<()> {
    match &args[..] {
        [args @ .., last] if last == b"]" => Program { cx }.run(args),
        _ => Err(Error::new("missing ‘]’")),
    }
}

struct Program<'a> {
    cx: &'a Context<'a>,
}

impl Program<'_> {
    fn run(mut self, args: &[Vec<u8>]) -> Result<()> {
        evaluate(&mut self, args).map(|value| self.cx.set_status(u8::from(!value)))
    }
}

/// Whether an integer of any length is negative, and its digits without leading zeros.
fn integer(text: &[u8]) -> Result<(bool, &[u8])> {
    let (is_negative, digits) = match text.trim_ascii() {
        [sign @ (b'+' | b'-'), digits @ ..] => (*sign == b'-', digits),
        digits => (false, digits),
    };
    if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
        return Err(Error::new(format_args!(
            "invalid integer {}",
            quote_value(text)
        )));
    }
    let digits = &digits[digits.find_not_byteset("0").unwrap_or(digits.len())..];
    Ok((is_negative && !digits.is_empty(), digits))
}

impl Flavor for Program<'_> {
    const IS_BUILTIN: bool = false;

    fn process(&self) -> &Process {
        self.cx
    }

    fn is_unary(letter: u8) -> bool {
        b"nzt".contains(&letter) || FILE_OPERATORS.contains(&letter)
    }

    fn unary(&mut self, letter: u8, operand: &[u8]) -> Result<bool> {
        match letter {
            b'n' => Ok(!operand.is_empty()),
            b'z' => Ok(operand.is_empty()),
            b't' => integer(operand).map(|_| {
                parse_number(operand.trim_ascii(), "").is_ok_and(|fd| is_terminal(self.cx, fd))
            }),
            _ => test_file(self.cx, letter, operand),
        }
    }

    fn compare_integers(left: &[u8], right: &[u8]) -> Result<Ordering> {
        let ((left_is_negative, left), (right_is_negative, right)) =
            (integer(left)?, integer(right)?);
        let by_size = (left.len(), left).cmp(&(right.len(), right));
        Ok(right_is_negative
            .cmp(&left_is_negative)
            .then(if left_is_negative {
                by_size.reverse()
            } else {
                by_size
            }))
    }

    fn complain(&self, mistake: Mistake<'_>) -> Error {
        Error::new(match mistake {
            Mistake::MissingArgumentAfter(arg) => {
                format!("missing argument after {}", quote_value(arg))
            }
            Mistake::NotUnary(arg) => format!("{}: unary operator expected", quote_value(arg)),
            Mistake::NotBinary(arg) => format!("{}: binary operator expected", quote_value(arg)),
            Mistake::Unclosed(None) if self.cx.name() == "test" => "‘)’ expected".into(),
            Mistake::Unclosed(found) => {
                format!("‘)’ expected, found {}", quote_value(found.unwrap_or(b"]")))
            }
            Mistake::Extra(arg) => format!("extra argument {}", quote_value(arg)),
        })
    }
}
