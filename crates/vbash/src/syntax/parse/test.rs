//! The inside of `[[ ]]`. Each test is read here; the grammar applies the precedence of `!`, `&&` and `||`.

use brush_parser::ast;

use super::{
    ParseError, Parsed, Parser,
    grammar::{Item, Symbol, Tokens},
    word::WordEnd,
};
use crate::syntax::{
    Site,
    tree::{PatternWord, Test, Word},
};

const UNARY_LETTERS: &[u8] = b"abcdefghknoprstuvwxzGLNORS";
const WORD_OPERATORS: [&str; 13] = [
    "==", "=", "!=", "=~", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef",
];
/// The grammar's tree is as deep as a chain of tests is long.
const MAX_CHAIN_TOKENS: usize = 512;

impl Parser<'_> {
    /// Parses what follows `[[`, up to and including the `]]`.
    pub(super) fn conditional_expression(&mut self) -> Parsed<Test> {
        let test = self.test_chain()?;
        if self.eat_bare_word("]]")? {
            Ok(test)
        } else {
            let is_word = self.at_word()?;
            Err(self.bad_test(if is_word {
                "syntax error in conditional expression"
            } else {
                "syntax error in conditional expression: unexpected token `{}'"
            }))
        }
    }

    fn bad_test(&mut self, template: &str) -> ParseError {
        if matches!(self.input.peek(), Ok(None)) {
            return self.unexpected_end();
        }
        self.describe_next_token().map_or_else(
            |error| error,
            |token| {
                self.error(template.replace("{}", &token))
                    .inside(Site::Test)
            },
        )
    }

    fn test_chain(&mut self) -> Parsed<Test> {
        let mut tokens = Tokens::default();
        self.push(&mut tokens, Symbol::Keyword("[["))?;
        loop {
            let mut negated = false;
            self.skip_blank_lines()?;
            while self.eat_bare_word("!")? {
                self.add_node()?;
                negated = !negated;
                self.skip_blank_lines()?;
            }
            if negated {
                self.push(&mut tokens, Symbol::Keyword("!"))?;
            }
            let test = self.single_test()?;
            self.push_item(&mut tokens, Item::Test(test))?;
            self.skip_blank_lines()?;
            let Some(connector @ ("&&" | "||")) = self.peek_operator()? else {
                break;
            };
            if tokens.symbols.len() > MAX_CHAIN_TOKENS {
                return Err(
                    self.error("syntax error: too many tests in one conditional expression")
                );
            }
            self.input.position += connector.len();
            self.push(&mut tokens, Symbol::Operator(connector))?;
        }
        self.push(&mut tokens, Symbol::Keyword("]]"))?;
        self.reduce(tokens, |tokens, command| match command {
            ast::Command::ExtendedTest(test, _) => tokens.test(&test.expr),
            _ => None,
        })
    }

    fn single_test(&mut self) -> Parsed<Test> {
        if self.input.eat("(")? {
            let inner = self.nested(Self::test_chain)?;
            return if self.input.eat(")")? {
                Ok(Test::Group(Box::new(inner)))
            } else {
                Err(self.bad_test("unexpected token `{}', expected `)'"))
            };
        }
        let left = self.test_operand("unexpected token `{}' in conditional command")?;
        if let [b'-', letter] = *left.source
            && UNARY_LETTERS.contains(&letter)
        {
            return Ok(Test::Unary(
                letter,
                self.test_operand("unexpected argument `{}' to conditional unary operator")?,
            ));
        }
        self.skip_blanks()?;
        let word = self.peek_bare_word()?;
        let at_end = word == b"]]";
        let operator = match WORD_OPERATORS
            .into_iter()
            .find(|operator| operator.as_bytes() == word)
        {
            Some(operator) => operator,
            None if at_end || matches!(self.peek_operator()?, Some("&&" | "||" | ")")) => {
                return Ok(Test::Unary(b'n', left));
            }
            None => match self
                .peek_redirect_operator(0)?
                .map(|operator| operator.spelling())
            {
                Some(operator @ ("<" | ">")) => operator,
                _ if self.at_word()? => {
                    return Err(self.bad_test("conditional binary operator expected"));
                }
                _ => {
                    return Err(self
                        .bad_test("unexpected token `{}', conditional binary operator expected"));
                }
            },
        };
        self.input.position += operator.len();
        self.binary_test(left, operator)
    }

    fn binary_test(&mut self, left: Word, operator: &'static str) -> Parsed<Test> {
        const MISSING: &str = "unexpected argument `{}' to conditional binary operator";
        self.skip_blanks()?;
        Ok(match operator {
            "=~" if matches!(self.input.peek()?, Some(b'(' | b'|'))
                || (self.at_word()? && self.peek_bare_word()? != b"]]") =>
            {
                Test::Regex(left, self.word_until(WordEnd::Regex)?)
            }
            "=" | "==" | "!=" => {
                let extglob = std::mem::replace(&mut self.dialect.extglob, true);
                let right = self.test_operand(MISSING)?;
                self.dialect.extglob = extglob;
                Test::Pattern(left, operator, PatternWord::new(right.parts, right.source))
            }
            "<" | ">" | "-nt" | "-ot" | "-ef" => {
                Test::Binary(left, operator, self.test_operand(MISSING)?)
            }
            _ => Test::Numeric(left, operator, self.test_operand(MISSING)?),
        })
    }

    fn test_operand(&mut self, complaint: &str) -> Parsed<Word> {
        self.skip_blanks()?;
        if !self.at_word()? || self.peek_bare_word()? == b"]]" {
            return Err(self.bad_test(complaint));
        }
        self.word_until(WordEnd::Metacharacter)
    }
}
