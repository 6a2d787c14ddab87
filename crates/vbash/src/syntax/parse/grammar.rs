//! The bridge to brush-parser's grammar.
//!
//! The grammar never sees a script's text. It gets operators, reserved words and a numbered placeholder for everything
//! else, and it gets one compound command at a time, innermost first. So it never recurses deeply or backtracks far,
//! which matters because it cannot be interrupted.

use std::sync::Arc;

use brush_parser::{ParserOptions, SourceSpan, Token, ast};

use super::{Parsed, Parser};
use crate::syntax::tree::{
    ArmEnd, CaseArm, Command, Connector, List, PatternWord, Pipeline, Statement, Test, TimeFormat,
};

/// The most tokens that the grammar is given at once. Long lists are handed over in pieces, so this bounds only
/// a single pipeline, `&&` chain, `if` or `case`.
const MAX_TOKENS: usize = 100_000;

/// What a placeholder stands for.
pub(super) enum Item {
    Command(Command),
    /// The earlier part of a long list.
    Statements(List),
    Pattern(PatternWord),
    Test(Test),
    /// The head of a loop or `case`, which the lexer keeps; or an item that has been moved into the tree.
    Nothing,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Symbol {
    Operator(&'static str),
    Keyword(&'static str),
    Placeholder(usize),
}

impl Symbol {
    pub fn spelling(self) -> &'static str {
        match self {
            Self::Operator(text) | Self::Keyword(text) => text,
            Self::Placeholder(_) => "",
        }
    }
}

/// The tokens of one construct.
#[derive(Default)]
pub(super) struct Tokens {
    pub symbols: Vec<Symbol>,
    pub items: Vec<Item>,
}

impl Tokens {
    pub fn last(&self) -> Option<Symbol> {
        self.symbols.last().copied()
    }

    /// Whether the last token is an operator that needs a command after it.
    pub fn awaits_command(&self) -> bool {
        matches!(self.last(), Some(Symbol::Operator("|" | "&&" | "||")))
    }

    /// Whether the tokens end with a whole command, or with one and its terminators.
    pub fn ends_list(&self) -> bool {
        let last = self
            .symbols
            .iter()
            .rfind(|symbol| !matches!(symbol, Symbol::Operator("\n" | ";" | "&")));
        matches!(
            last,
            Some(Symbol::Placeholder(_) | Symbol::Keyword("!" | "time" | "-p"))
        )
    }

    fn take(&mut self, placeholder: &ast::Word) -> Option<Item> {
        let item = self
            .items
            .get_mut(placeholder.value.parse::<usize>().ok()?)?;
        Some(std::mem::replace(item, Item::Nothing))
    }

    fn to_brush(&self) -> Vec<Token> {
        let span = SourceSpan::default();
        let convert = |symbol: &Symbol| match *symbol {
            Symbol::Operator(operator) => Token::Operator(operator.into(), span.clone()),
            Symbol::Keyword(keyword) => Token::Word(keyword.into(), span.clone()),
            Symbol::Placeholder(number) => {
                Token::Word(itoa::Buffer::new().format(number).into(), span.clone())
            }
        };
        self.symbols.iter().map(convert).collect()
    }

    pub fn list(&mut self, list: &ast::CompoundList) -> Option<List> {
        let mut statements = Vec::with_capacity(list.0.len());
        self.statements(list, &mut statements)?;
        Some(statements.into())
    }

    fn statements(
        &mut self,
        list: &ast::CompoundList,
        statements: &mut Vec<Statement>,
    ) -> Option<()> {
        for ast::CompoundListItem(and_or, separator) in &list.0 {
            if let Some(earlier) = self.earlier_statements(&and_or.first) {
                statements.extend(earlier.iter().cloned());
                continue;
            }
            let first = self.pipeline(&and_or.first)?;
            let rest = and_or.additional.iter().map(|next| match next {
                ast::AndOr::And(pipeline) => Some((Connector::And, self.pipeline(pipeline)?)),
                ast::AndOr::Or(pipeline) => Some((Connector::Or, self.pipeline(pipeline)?)),
            });
            let rest = if and_or.additional.is_empty() {
                None
            } else {
                Some(rest.collect::<Option<_>>()?)
            };
            statements.push(Statement {
                first,
                rest,
                background: matches!(separator, ast::SeparatorOperator::Async),
            });
        }
        Some(())
    }

    fn earlier_statements(&self, pipeline: &ast::Pipeline) -> Option<&List> {
        match self.items.get(
            placeholder(pipeline.seq.first()?)?
                .value
                .parse::<usize>()
                .ok()?,
        )? {
            Item::Statements(list) => Some(list),
            _ => None,
        }
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline) -> Option<Pipeline> {
        let commands =
            pipeline
                .seq
                .iter()
                .map(|command| match self.take(placeholder(command)?)? {
                    Item::Command(command) => Some(command),
                    _ => None,
                });
        let timed = pipeline.timed.as_ref().map(|timed| match timed {
            ast::PipelineTimed::Timed(_) => TimeFormat::Configured,
            ast::PipelineTimed::TimedWithPosixOutput(_) => TimeFormat::Posix,
        });
        Some(Pipeline {
            commands: commands.collect::<Option<_>>()?,
            negated: pipeline.bang,
            timed,
        })
    }

    pub fn case_arm(&mut self, arm: &ast::CaseItem) -> Option<CaseArm> {
        let patterns = arm
            .patterns
            .iter()
            .map(|pattern| match self.take(pattern)? {
                Item::Pattern(pattern) => Some(pattern),
                _ => None,
            });
        let patterns = patterns.collect::<Option<_>>()?;
        let body = arm
            .cmd
            .as_ref()
            .map_or_else(|| Some(List::default()), |body| self.list(body))?;
        let end = match arm.post_action {
            ast::CaseItemPostAction::ExitCase => ArmEnd::Stop,
            ast::CaseItemPostAction::UnconditionallyExecuteNextCaseItem => ArmEnd::FallThrough,
            ast::CaseItemPostAction::ContinueEvaluatingCases => ArmEnd::TestNext,
        };
        Some(CaseArm {
            patterns,
            body,
            end,
        })
    }

    pub fn test(&mut self, expression: &ast::ExtendedTestExpr) -> Option<Test> {
        let (connector, left, right) = match expression {
            ast::ExtendedTestExpr::And(left, right) => (Connector::And, left, right),
            ast::ExtendedTestExpr::Or(left, right) => (Connector::Or, left, right),
            ast::ExtendedTestExpr::Not(inner) => {
                return Some(Test::Not(Box::new(self.test(inner)?)));
            }
            ast::ExtendedTestExpr::UnaryTest(_, word) => {
                return if let Item::Test(test) = self.take(word)? {
                    Some(test)
                } else {
                    None
                };
            }
            _ => return None,
        };
        let mut tests = match self.test(left)? {
            Test::Chain(same, tests) if same == connector => tests,
            left => vec![left],
        };
        tests.push(self.test(right)?);
        Some(Test::Chain(connector, tests))
    }
}

fn placeholder(command: &ast::Command) -> Option<&ast::Word> {
    match command {
        ast::Command::Simple(simple) if simple.suffix.is_none() => simple.word_or_name.as_ref(),
        _ => None,
    }
}

impl Parser<'_> {
    pub(super) fn push(&mut self, tokens: &mut Tokens, symbol: Symbol) -> Parsed<()> {
        self.add_node()?;
        if tokens.symbols.len() >= MAX_TOKENS {
            return Err(self.error("syntax error: command too long"));
        }
        tokens.symbols.push(symbol);
        Ok(())
    }

    pub(super) fn push_item(&mut self, tokens: &mut Tokens, item: Item) -> Parsed<()> {
        tokens.items.push(item);
        self.push(tokens, Symbol::Placeholder(tokens.items.len() - 1))
    }

    fn run_grammar(&mut self, tokens: &Tokens) -> Parsed<ast::Program> {
        brush_parser::parse_tokens(&tokens.to_brush(), &ParserOptions::default())
            .map_err(|_| self.unexpected_or_end())
    }

    /// Parses tokens that form a list of commands.
    pub(super) fn reduce_list(&mut self, tokens: &mut Tokens) -> Parsed<List> {
        if let [Symbol::Placeholder(number)] = tokens.symbols[..]
            && let Some(item @ Item::Command(_)) = tokens.items.get_mut(number)
            && let Item::Command(command) = std::mem::replace(item, Item::Nothing)
        {
            let first = Pipeline {
                commands: Arc::new([command]),
                negated: false,
                timed: None,
            };
            return Ok(Arc::new([Statement {
                first,
                rest: None,
                background: false,
            }]));
        }
        let mut statements = Vec::new();
        if !tokens.symbols.is_empty() {
            for list in &self.run_grammar(tokens)?.complete_commands {
                tokens
                    .statements(list, &mut statements)
                    .ok_or_else(|| self.error("syntax error"))?;
            }
        }
        Ok(statements.into())
    }

    /// Parses tokens that form one compound command, and has `lower` build our own form of it.
    pub(super) fn reduce<T>(
        &mut self,
        mut tokens: Tokens,
        lower: impl FnOnce(&mut Tokens, &ast::Command) -> Option<T>,
    ) -> Parsed<T> {
        let program = self.run_grammar(&tokens)?;
        let command = program
            .complete_commands
            .first()
            .and_then(|list| list.0.first()?.0.first.seq.first());
        command
            .and_then(|command| lower(&mut tokens, command))
            .ok_or_else(|| self.error("syntax error"))
    }
}
