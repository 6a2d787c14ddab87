//! Compiles an arithmetic expression by precedence climbing.

use vbash_kernel::tick;

use super::{
    BinaryOperator, CompileError, Effect, HOLE, Index, Operation, Program, Target, token,
    token::Token,
};
use crate::{
    syntax::{MAX_NESTING, ParseError, parse},
    text::{Charge, Name, Text},
};

type Compiled<T = ()> = Result<T, CompileError>;

/// Compiles `text`, which lies `depth` levels inside other constructs.
pub(crate) fn compile(text: Text, depth: usize) -> vbash_kernel::Result<Program> {
    let mut compiler = Compiler {
        text: &text,
        token: Token::End,
        token_start: 0,
        token_end: 0,
        operations: Vec::new(),
        holes: 0,
        depth,
        charge: Charge::default(),
    };
    match compiler.expression() {
        Ok(()) => {}
        Err(CompileError::Syntax(message, offset)) => compiler.fail(message, offset),
        Err(CompileError::Kernel(error)) => return Err(error),
    }
    let Compiler {
        operations,
        holes,
        charge,
        ..
    } = compiler;
    Ok(Program {
        effect: Effect::of(&operations),
        operations: operations.into(),
        has_holes: holes > 0,
        text,
        _charge: charge,
    })
}

struct Compiler<'a> {
    text: &'a [u8],
    token: Token,
    /// Where the last token other than the end starts: bash quotes the text from there in its messages.
    token_start: usize,
    token_end: usize,
    operations: Vec<Operation>,
    holes: usize,
    depth: usize,
    charge: Charge,
}

fn precedence(token: &Token) -> Option<u8> {
    use BinaryOperator::*;
    Some(match token {
        Token::Or => 1,
        Token::And => 2,
        Token::Binary(BitOr) => 3,
        Token::Binary(BitXor) => 4,
        Token::Binary(BitAnd) => 5,
        Token::Binary(Equal | NotEqual) => 6,
        Token::Binary(Less | LessOrEqual | Greater | GreaterOrEqual) => 7,
        Token::Binary(ShiftLeft | ShiftRight) => 8,
        Token::Binary(Add | Subtract) => 9,
        Token::Binary(Multiply | Divide | Remainder) => 10,
        Token::Binary(Power) => 11,
        _ => return None,
    })
}

impl Compiler<'_> {
    fn error(&self, message: &'static str) -> CompileError {
        CompileError::Syntax(message, self.token_start)
    }

    fn expression(&mut self) -> Compiled {
        self.advance()?;
        if self.token != Token::End {
            self.sequence()?;
        }
        if self.token == Token::End {
            Ok(())
        } else {
            Err(self.error("syntax error in expression"))
        }
    }

    /// Ends the program with an error, which the jumps that have not landed yet go to.
    fn fail(&mut self, message: &'static str, offset: usize) {
        for place in 0..self.operations.len() {
            if let Operation::Jump(0) | Operation::JumpIfZero(0) | Operation::ShortCircuit(_, 0) =
                self.operations[place]
            {
                self.land_jump(place);
            }
        }
        self.operations.push(Operation::Fail(message, offset));
    }

    fn peek(&self) -> Compiled<(Token, usize, usize)> {
        let blanks = self.text[self.token_end..]
            .iter()
            .take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n'))
            .count();
        let start = self.token_end + blanks;
        let (token, end) = token::read(
            self.text,
            start,
            matches!(self.token, Token::Variable { .. }),
        )?;
        Ok((token, start, end))
    }

    fn advance(&mut self) -> Compiled {
        tick()?;
        let (token, start, end) = self.peek()?;
        if token != Token::End {
            self.token_start = start;
        }
        if token == Token::Invalid {
            let follows_operand = matches!(
                self.token,
                Token::Number(_) | Token::Hole | Token::Variable { .. }
            );
            return Err(self.error(if follows_operand {
                "syntax error: invalid arithmetic operator"
            } else {
                "syntax error: operand expected"
            }));
        }
        (self.token, self.token_end) = (token, end);
        Ok(())
    }

    /// Returns the operation's place, so that a jump can be aimed later.
    fn emit(&mut self, operation: Operation) -> Compiled<usize> {
        if self.operations.len() == self.operations.capacity() {
            self.charge
                .grow(self.operations.len().max(4) * size_of::<Operation>())?;
        }
        self.operations.push(operation);
        Ok(self.operations.len() - 1)
    }

    fn land_jump(&mut self, jump: usize) {
        let here = self.operations.len();
        if let Operation::Jump(to) | Operation::JumpIfZero(to) | Operation::ShortCircuit(_, to) =
            &mut self.operations[jump]
        {
            *to = here;
        }
    }

    fn sequence(&mut self) -> Compiled {
        self.assignment()?;
        while self.token == Token::Symbol(b',') {
            self.emit(Operation::Discard)?;
            self.advance()?;
            self.assignment()?;
        }
        Ok(())
    }

    fn assignment(&mut self) -> Compiled {
        tick()?;
        if matches!(self.token, Token::Variable { .. })
            && let (Token::Assign(operator), ..) = self.peek()?
        {
            let target = self.target()?;
            self.advance()?;
            let operand = self.token_start;
            let Some(operator) = operator else {
                self.assignment()?;
                return self.emit(Operation::Store(target)).map(drop);
            };
            self.emit(Operation::Hold(target))?;
            self.assignment()?;
            self.emit(Operation::Binary(operator, operand))?;
            return self.emit(Operation::StoreHeld).map(drop);
        }
        self.conditional()?;
        match self.token {
            Token::Assign(_) => Err(self.error("attempted assignment to non-variable")),
            _ => Ok(()),
        }
    }

    fn conditional(&mut self) -> Compiled {
        self.binary(0)?;
        if self.token != Token::Symbol(b'?') {
            return Ok(());
        }
        let to_otherwise = self.emit(Operation::JumpIfZero(0))?;
        self.advance()?;
        if matches!(self.token, Token::End | Token::Symbol(b':')) {
            return Err(self.error("expression expected"));
        }
        self.sequence()?;
        if self.token != Token::Symbol(b':') {
            return Err(self.error("`:' expected for conditional expression"));
        }
        let to_end = self.emit(Operation::Jump(0))?;
        self.land_jump(to_otherwise);
        self.advance()?;
        if self.token == Token::End {
            return Err(self.error("expression expected"));
        }
        self.conditional()?;
        self.land_jump(to_end);
        Ok(())
    }

    /// Compiles operands joined by operators that bind tighter than `floor`.
    fn binary(&mut self, floor: u8) -> Compiled {
        self.unary()?;
        while let Some(level) = precedence(&self.token).filter(|&level| level > floor) {
            let token = self.token.clone();
            self.advance()?;
            if let Token::Binary(operator) = token {
                let operand = self.token_start;
                let is_power = operator == BinaryOperator::Power;
                self.binary(level - u8::from(is_power))?;
                self.emit(Operation::Binary(
                    operator,
                    if is_power { self.token_start } else { operand },
                ))?;
            } else {
                let jump = self.emit(Operation::ShortCircuit(token == Token::Or, 0))?;
                self.binary(level)?;
                self.emit(Operation::ToBoolean)?;
                self.land_jump(jump);
            }
        }
        Ok(())
    }

    fn unary(&mut self) -> Compiled {
        let operation = match self.token {
            Token::Symbol(b'!') => Some(Operation::Not),
            Token::Symbol(b'~') => Some(Operation::Complement),
            Token::Binary(BinaryOperator::Subtract) => Some(Operation::Negate),
            Token::Binary(BinaryOperator::Add) => None,
            _ => return self.operand(),
        };
        self.advance()?;
        self.unary()?;
        operation.map_or(Ok(()), |operation| self.emit(operation).map(drop))
    }

    fn operand(&mut self) -> Compiled {
        let operation = match self.token {
            Token::Number(number) => Operation::Number(number),
            Token::Hole => Operation::Hole(self.next_hole()),
            Token::Symbol(b'(') => {
                self.advance()?;
                self.sequence()?;
                return if self.token == Token::Symbol(b')') {
                    self.advance()
                } else {
                    Err(self.error("missing `)'"))
                };
            }
            Token::Step(by) => {
                self.advance()?;
                let target = self.target()?;
                return self
                    .emit(Operation::Step {
                        target,
                        by,
                        yields_old: false,
                    })
                    .map(drop);
            }
            _ => {
                let target = self.target()?;
                let Token::Step(by) = self.token else {
                    return self.emit(Operation::Load(target)).map(drop);
                };
                Operation::Step {
                    target,
                    by,
                    yields_old: true,
                }
            }
        };
        self.emit(operation)?;
        self.advance()
    }

    fn next_hole(&mut self) -> usize {
        self.holes += 1;
        self.holes - 1
    }

    fn target(&mut self) -> Compiled<Target> {
        let Token::Variable { name, subscript } = self.token.clone() else {
            return Err(self.error("syntax error: operand expected"));
        };
        let index = match subscript.map(|range| &self.text[range]) {
            None => None,
            Some([HOLE]) => Some(Index::Hole(self.next_hole())),
            Some(_) if self.depth >= MAX_NESTING => {
                return Err(self.error("expression recursion level exceeded"));
            }
            Some(text) if text.contains(&HOLE) => return Err(self.error("bad array subscript")),
            Some(text) => match parse::subscript(text, self.depth + 1, &mut self.charge) {
                Ok(subscript) => Some(Index::Written(Box::new(subscript))),
                Err(ParseError::Syntax(_)) => return Err(self.error("bad array subscript")),
                Err(ParseError::Kernel(error)) => return Err(error.into()),
            },
        };
        let name = Name::new(&self.text[name])?;
        self.advance()?;
        Ok(Target { name, index })
    }
}
