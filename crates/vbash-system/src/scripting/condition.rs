//! The grammar of `test`, which bash and coreutils share.

use std::cmp::Ordering;

use vbash_toolkit::framework::prelude::*;

use super::compare_files;

/// What differs between bash's `test` and coreutils'.
pub(super) trait Flavor {
    /// Whether this is bash's, which has `<` and `>`, and takes an operator with no operand for a string.
    const IS_BUILTIN: bool;

    fn process(&self) -> &Process;
    fn is_unary(letter: u8) -> bool;
    fn unary(&mut self, letter: u8, operand: &[u8]) -> Result<bool>;
    fn compare_integers(left: &[u8], right: &[u8]) -> Result<Ordering>;
    fn complain(&self, mistake: Mistake<'_>) -> Error;
}

/// A syntax error, with the argument at fault.
pub(super) enum Mistake<'a> {
    MissingArgumentAfter(&'a [u8]),
    NotUnary(&'a [u8]),
    NotBinary(&'a [u8]),
    Unclosed(Option<&'a [u8]>),
    Extra(&'a [u8]),
}

pub(super) fn evaluate<F: Flavor>(flavor: &mut F, args: &[impl AsRef<[u8]>]) -> Result<bool> {
    let mut condition = Condition {
        flavor,
        args,
        position: 0,
    };
    let value = condition.counted(args.len())?;
    condition.peek(0).map_or(Ok(value), |extra| {
        Err(condition.flavor.complain(Mistake::Extra(extra)))
    })
}

struct Condition<'a, F, A> {
    flavor: &'a mut F,
    args: &'a [A],
    position: usize,
}

impl<'a, F: Flavor, A: AsRef<[u8]>> Condition<'a, F, A> {
    fn peek(&self, ahead: usize) -> Option<&'a [u8]> {
        self.args.get(self.position + ahead).map(A::as_ref)
    }

    fn next(&mut self) -> Result<&'a [u8]> {
        let last = self.args.last().map_or(&[][..], A::as_ref);
        let arg = self
            .peek(0)
            .ok_or_else(|| self.flavor.complain(Mistake::MissingArgumentAfter(last)))?;
        self.position += 1;
        Ok(arg)
    }

    fn accept(&mut self, word: &[u8]) -> bool {
        let is_next = self.peek(0) == Some(word);
        self.position += usize::from(is_next);
        is_next
    }

    /// POSIX reads up to four arguments by their number, whatever they look like.
    fn counted(&mut self, count: usize) -> Result<bool> {
        match (
            count,
            self.peek(0).unwrap_or_default(),
            self.peek(1).unwrap_or_default(),
        ) {
            (0, ..) => Ok(false),
            (1, ..) => Ok(!self.next()?.is_empty()),
            (3, _, operator) if Self::is_binary(operator) => self.binary(),
            (3, _, operator @ (b"-a" | b"-o")) if F::IS_BUILTIN => {
                let (left, _, right) = (
                    !self.next()?.is_empty(),
                    self.next()?,
                    !self.next()?.is_empty(),
                );
                Ok(if operator == b"-a" {
                    left && right
                } else {
                    left || right
                })
            }
            (2..=4, b"!", _) => Ok(!self.next().and_then(|_| self.counted(count - 1))?),
            (2, ..) => self.unary(),
            (3 | 4, b"(", _) if self.peek(count - 1) == Some(b")") => {
                let value = self.next().and_then(|_| self.counted(count - 2))?;
                self.next().map(|_| value)
            }
            (_, _, operator) if count > 3 || matches!(operator, b"-a" | b"-o") => self.any(),
            (_, _, operator) => Err(self.flavor.complain(Mistake::NotBinary(operator))),
        }
    }

    fn any(&mut self) -> Result<bool> {
        let mut value = self.all()?;
        while self.accept(b"-o") {
            value |= self.all()?;
        }
        Ok(value)
    }

    fn all(&mut self) -> Result<bool> {
        let mut value = self.term()?;
        while self.accept(b"-a") {
            value &= self.term()?;
        }
        Ok(value)
    }

    fn term(&mut self) -> Result<bool> {
        tick()?;
        if self.accept(b"!") {
            return Ok(!self.term()?);
        }
        if self.accept(b"(") {
            return self.group();
        }
        match (self.peek(0), self.peek(1), self.peek(2)) {
            (_, Some(operator), Some(_)) if Self::is_binary(operator) => self.binary(),
            (Some([b'-', letter]), operand, _)
                if !F::IS_BUILTIN || (operand.is_some() && F::is_unary(*letter)) =>
            {
                self.unary()
            }
            _ => Ok(!self.next()?.is_empty()),
        }
    }

    fn group(&mut self) -> Result<bool> {
        let short_len = (1..=4).find(|&len| self.peek(len).is_none_or(|arg| arg == b")"));
        let value = match short_len {
            Some(len) if !F::IS_BUILTIN => self.counted(len)?,
            _ => self.any()?,
        };
        if self.accept(b")") {
            Ok(value)
        } else {
            Err(self.flavor.complain(Mistake::Unclosed(self.peek(0))))
        }
    }

    fn unary(&mut self) -> Result<bool> {
        match self.next()? {
            [b'-', letter] if F::is_unary(*letter) => {
                self.next().and_then(|arg| self.flavor.unary(*letter, arg))
            }
            other => Err(self.flavor.complain(Mistake::NotUnary(other))),
        }
    }

    fn is_binary(operator: &[u8]) -> bool {
        matches!(
            operator,
            b"=" | b"==" | b"!=" | b"-eq" | b"-ne" | b"-lt" | b"-le" | b"-gt" | b"-ge"
        ) || matches!(operator, b"-nt" | b"-ot" | b"-ef")
            || (F::IS_BUILTIN && matches!(operator, b"<" | b">"))
    }

    fn binary(&mut self) -> Result<bool> {
        let (left, operator, right) = (self.next()?, self.next()?, self.next()?);
        let holds = match operator {
            b"=" | b"==" => return Ok(left == right),
            b"!=" => return Ok(left != right),
            b"<" => return Ok(left < right),
            b">" => return Ok(left > right),
            b"-eq" => Ordering::is_eq,
            b"-ne" => Ordering::is_ne,
            b"-lt" => Ordering::is_lt,
            b"-le" => Ordering::is_le,
            b"-gt" => Ordering::is_gt,
            b"-ge" => Ordering::is_ge,
            _ => return compare_files(self.flavor.process(), left, operator, right),
        };
        F::compare_integers(left, right).map(holds)
    }
}
