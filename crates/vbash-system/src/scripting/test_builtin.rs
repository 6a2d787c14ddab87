//! bash's `test` and `[`.

use std::cmp::Ordering;

use vbash_toolkit::format::{is_space, shown};
use vbash_toolkit::framework::prelude::*;

use super::condition::{Flavor, Mistake, evaluate};
use super::file_test::{FILE_OPERATORS, is_terminal};
use super::{Shell, test_file};

const SYNTAX_STATUS: u8 = 2;

/// bash's `test`, given the arguments after its name.
pub fn test(shell: &mut impl Shell, args: &[impl AsRef<[u8]>]) -> Result<u8> {
    Builtin {
        shell,
        name: "test",
    }
    .run(args)
}

/// bash's `[`, given the arguments after its name.
pub fn bracket(shell: &mut impl Shell, args: &[impl AsRef<[u8]>]) -> Result<u8> {
    match args {
        [args @ .., last] if last.as_ref() == b"]" => Builtin { shell, name: "[" }.run(args),
        _ => shell
            .warn(format_args!("[: missing `]'"))
            .map(|()| SYNTAX_STATUS),
    }
}

/// Whether `-LETTER` takes one operand in `test` and `[[ ]]`.
pub fn is_unary_operator(letter: u8) -> bool {
    b"nzavoRt".contains(&letter) || FILE_OPERATORS.contains(&letter)
}

/// `-LETTER operand`, in `test` and `[[ ]]`.
pub fn test_unary(shell: &mut impl Shell, letter: u8, operand: &[u8]) -> Result<bool> {
    match letter {
        b'n' => Ok(!operand.is_empty()),
        b'z' => Ok(operand.is_empty()),
        b'v' => shell.is_set(operand),
        b'o' => Ok(shell.is_option_on(operand)),
        b'R' => Ok(shell.is_nameref(operand)),
        b't' => Ok(integer(operand).is_ok_and(|fd| is_terminal(shell.process(), fd))),
        _ => test_file(shell.process(), letter, operand),
    }
}

fn integer(text: &[u8]) -> Result<i64> {
    let start = text.iter().take_while(|&&byte| is_space(byte)).count();
    let number = str::from_utf8(&text[start..])
        .ok()
        .and_then(|text| text.trim_end_matches([' ', '\t']).parse().ok());
    number.ok_or_else(|| Error::usage(format_args!("{}: integer expression expected", shown(text))))
}

struct Builtin<'a, S> {
    shell: &'a mut S,
    name: &'static str,
}

impl<S: Shell> Builtin<'_, S> {
    fn run(mut self, args: &[impl AsRef<[u8]>]) -> Result<u8> {
        match evaluate(&mut self, args) {
            Err(Error::Failure(failure)) if failure.is_usage => self
                .shell
                .warn(format_args!("{}: {}", self.name, failure.message))
                .map(|()| SYNTAX_STATUS),
            value => value.map(|value| u8::from(!value)),
        }
    }
}

impl<S: Shell> Flavor for Builtin<'_, S> {
    const IS_BUILTIN: bool = true;

    fn process(&self) -> &Process {
        self.shell.process()
    }

    fn is_unary(letter: u8) -> bool {
        is_unary_operator(letter)
    }

    fn unary(&mut self, letter: u8, operand: &[u8]) -> Result<bool> {
        test_unary(self.shell, letter, operand)
    }

    fn compare_integers(left: &[u8], right: &[u8]) -> Result<Ordering> {
        Ok(integer(left)?.cmp(&integer(right)?))
    }

    fn complain(&self, mistake: Mistake<'_>) -> Error {
        Error::usage(match mistake {
            Mistake::MissingArgumentAfter(_) => "argument expected".into(),
            Mistake::NotUnary(arg) => format!("{}: unary operator expected", shown(arg)),
            Mistake::NotBinary(arg) => format!("{}: binary operator expected", shown(arg)),
            Mistake::Unclosed(None) if self.name == "test" => "`)' expected".into(),
            Mistake::Unclosed(found) => {
                format!("`)' expected, found {}", shown(found.unwrap_or(b"]")))
            }
            Mistake::Extra(arg @ [b'-', ..]) => {
                format!("syntax error: `{}' unexpected", shown(arg))
            }
            Mistake::Extra(_) => "too many arguments".into(),
        })
    }
}
