//! The tokens of an arithmetic expression.

use std::ops::Range;

use super::{BinaryOperator, CompileError, HOLE};
use crate::text::{is_name_byte, leading_identifier};

#[derive(Clone, PartialEq)]
pub(super) enum Token {
    Number(i64),
    Hole,
    Variable {
        name: Range<usize>,
        subscript: Option<Range<usize>>,
    },
    Binary(BinaryOperator),
    /// `=`, or an operator followed by it.
    Assign(Option<BinaryOperator>),
    /// `++` or `--`, with the amount.
    Step(i64),
    And,
    Or,
    /// One of `! ~ ? : , ( )`.
    Symbol(u8),
    Invalid,
    End,
}

/// Reads the token at `start`, which is not a blank, and returns where it ends.
pub(super) fn read(
    text: &[u8],
    start: usize,
    after_variable: bool,
) -> Result<(Token, usize), CompileError> {
    let rest = &text[start..];
    let (token, length) = match rest {
        [] => (Token::End, 0),
        [b'0'..=b'9', ..] => {
            let length = rest
                .iter()
                .take_while(|&&byte| is_name_byte(byte) || matches!(byte, b'#' | b'@'))
                .count();
            (
                Token::Number(
                    number(&rest[..length])
                        .map_err(|message| CompileError::Syntax(message, start))?,
                ),
                length,
            )
        }
        [first, ..] if is_name_byte(*first) => return variable(text, start),
        [HOLE, ..] => (Token::Hole, 1),
        [sign @ (b'+' | b'-'), second, after @ ..]
            if sign == second
                && (after_variable || !leading_identifier(after.trim_ascii_start()).is_empty()) =>
        {
            (Token::Step(if *sign == b'+' { 1 } else { -1 }), 2)
        }
        _ => operator(rest),
    };
    Ok((token, start + length))
}

fn operator(text: &[u8]) -> (Token, usize) {
    use BinaryOperator::*;
    let (operator, length) = match text {
        [b'&', b'&', ..] => return (Token::And, 2),
        [b'|', b'|', ..] => return (Token::Or, 2),
        [b'=', b'=', ..] => return (Token::Binary(Equal), 2),
        [b'!', b'=', ..] => return (Token::Binary(NotEqual), 2),
        [b'<', b'=', ..] => return (Token::Binary(LessOrEqual), 2),
        [b'>', b'=', ..] => return (Token::Binary(GreaterOrEqual), 2),
        [b'*', b'*', ..] => return (Token::Binary(Power), 2),
        [b'<', b'<', ..] => (ShiftLeft, 2),
        [b'>', b'>', ..] => (ShiftRight, 2),
        [b'<', ..] => return (Token::Binary(Less), 1),
        [b'>', ..] => return (Token::Binary(Greater), 1),
        [b'=', ..] => return (Token::Assign(None), 1),
        [b'*', ..] => (Multiply, 1),
        [b'/', ..] => (Divide, 1),
        [b'%', ..] => (Remainder, 1),
        [b'+', ..] => (Add, 1),
        [b'-', ..] => (Subtract, 1),
        [b'&', ..] => (BitAnd, 1),
        [b'^', ..] => (BitXor, 1),
        [b'|', ..] => (BitOr, 1),
        [
            symbol @ (b'!' | b'~' | b'?' | b':' | b',' | b'(' | b')'),
            ..,
        ] => return (Token::Symbol(*symbol), 1),
        _ => return (Token::Invalid, 1),
    };
    match text.get(length) {
        Some(b'=') => (Token::Assign(Some(operator)), length + 1),
        _ => (Token::Binary(operator), length),
    }
}

fn variable(text: &[u8], start: usize) -> Result<(Token, usize), CompileError> {
    let end = start + leading_identifier(&text[start..]).len();
    if text.get(end) != Some(&b'[') {
        return Ok((
            Token::Variable {
                name: start..end,
                subscript: None,
            },
            end,
        ));
    }
    let length = crate::syntax::parse::subscript_length(&text[end..]);
    let close = end + length.ok_or(CompileError::Syntax("bad array subscript", start))?;
    Ok((
        Token::Variable {
            name: start..end,
            subscript: Some(end + 1..close - 1),
        },
        close,
    ))
}

/// Reads a decimal, octal, hexadecimal or `base#digits` number. Like bash, it wraps on overflow.
fn number(text: &[u8]) -> Result<i64, &'static str> {
    let (base, digits) = match (text, text.iter().position(|&byte| byte == b'#')) {
        ([b'0', ..], Some(_)) => return Err("invalid number"),
        ([b'0', b'x' | b'X', digits @ ..], None) => (16, digits),
        ([b'0', digits @ ..], None) => (8, digits),
        (_, None) => (10, text),
        (_, Some(mark)) => match digits_in_base(&text[..mark], 10)? {
            2..=64 if mark + 1 == text.len() => return Err("invalid integer constant"),
            base @ 2..=64 => (base, &text[mark + 1..]),
            _ => return Err("invalid arithmetic base"),
        },
    };
    digits_in_base(digits, base)
}

fn digits_in_base(digits: &[u8], base: i64) -> Result<i64, &'static str> {
    digits.iter().try_fold(0_i64, |total, &byte| {
        let digit = i64::from(match byte {
            b'0'..=b'9' => byte - b'0',
            b'a'..=b'z' => byte - b'a' + 10,
            b'A'..=b'Z' => byte - b'A' + if base <= 36 { 10 } else { 36 },
            b'@' => 62,
            b'_' => 63,
            _ => return Err("invalid number"),
        });
        if digit < base {
            Ok(total.wrapping_mul(base).wrapping_add(digit))
        } else {
            Err("value too great for base")
        }
    })
}
