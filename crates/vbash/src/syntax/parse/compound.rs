//! Compound commands: reads each one's tokens, has the grammar parse them, and builds our form of the result.

use brush_parser::ast::{self, CompoundCommand};

use super::{
    Parsed, Parser,
    grammar::{Item, Symbol, Tokens},
    quoted::QuotedEnd,
};
use crate::syntax::tree::{Command, CommandKind, Iteration, List, LoopControl, PatternWord};

impl Parser<'_> {
    /// Parses a compound command and its redirections, if one starts here.
    pub(super) fn compound_command(&mut self) -> Parsed<Option<Command>> {
        let opener = match self.peek_keyword()? {
            Some(opener @ ("{" | "if" | "while" | "until" | "for" | "select" | "case" | "[[")) => {
                opener
            }
            _ if self.at_double_parentheses()? => "((",
            _ if self.input.looking_at("(")? => "(",
            _ => return Ok(None),
        };
        self.input.position += opener.len();
        let first_line = self.input.line;
        let kind = self.nested(|parser| match opener {
            "((" => Ok(CommandKind::Arithmetic(Box::new(
                parser.parenthesized_arithmetic()?,
            ))),
            "[[" => Ok(CommandKind::Test(Box::new(
                parser.conditional_expression()?,
            ))),
            "(" => parser.enclosed(Symbol::Operator("(")),
            "{" | "if" | "while" | "until" => parser.enclosed(Symbol::Keyword(opener)),
            "case" => parser.case(),
            _ => parser.iteration(opener),
        })?;
        let line = if matches!(opener, "for" | "select" | "case") {
            first_line
        } else {
            self.input.line
        };
        let mut redirects = Vec::new();
        self.skip_blanks()?;
        while let Some(redirect) = self.redirect()? {
            redirects.push(redirect);
            self.skip_blanks()?;
        }
        Ok(Some(self.finish_command(kind, redirects, line)))
    }

    /// Reads `opener`'s runs of commands and the keywords between them, up to the token that closes it.
    fn body(&mut self, tokens: &mut Tokens, mut opener: Symbol) -> Parsed<()> {
        self.push(tokens, opener)?;
        while let expected @ [_, ..] = followers(opener) {
            opener = self
                .commands(tokens, false)?
                .ok_or_else(|| self.unexpected_end())?;
            if !expected.contains(&opener.spelling()) {
                return Err(self.unexpected_token(opener.spelling()));
            }
            self.push_closer(tokens, opener)?;
        }
        Ok(())
    }

    fn enclosed(&mut self, opener: Symbol) -> Parsed<CommandKind> {
        let mut tokens = Tokens::default();
        self.body(&mut tokens, opener)?;
        self.reduce(tokens, |tokens, command| {
            Some(match compound(command)? {
                CompoundCommand::BraceGroup(group) => CommandKind::Group(tokens.list(&group.list)?),
                CompoundCommand::Subshell(subshell) => {
                    CommandKind::Subshell(tokens.list(&subshell.list)?)
                }
                CompoundCommand::IfClause(clause) => lower_if(tokens, clause)?,
                CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                    CommandKind::While {
                        until: opener == Symbol::Keyword("until"),
                        condition: tokens.list(&clause.0)?,
                        body: tokens.list(&clause.1.list)?,
                    }
                }
                _ => return None,
            })
        })
    }

    /// Parses either form of `for`, or `select`.
    fn iteration(&mut self, keyword: &str) -> Parsed<CommandKind> {
        self.skip_blanks_and_chained_aliases()?;
        if keyword == "for" && self.input.eat("((")? {
            let control = LoopControl {
                start: self.loop_clause(";")?,
                condition: self.loop_clause(";")?,
                step: self.loop_clause("))")?,
            };
            return Ok(CommandKind::ArithmeticFor(
                Box::new(control),
                self.loop_body()?,
            ));
        }
        let variable = self.required_word()?.source.into();
        self.skip_blanks_and_chained_aliases()?;
        self.skip_blank_lines()?;
        let mut words = None;
        if self.eat_bare_word("in")? {
            let words = words.insert(Vec::new());
            self.skip_blanks_and_chained_aliases()?;
            while let Some(word) = self.optional_word()? {
                words.push(word);
                self.skip_blanks_and_chained_aliases()?;
            }
        }
        let head = Box::new(Iteration {
            variable,
            words: words.map(Into::into),
        });
        let body = self.loop_body()?;
        Ok(if keyword == "for" {
            CommandKind::For(head, body)
        } else {
            CommandKind::Select(head, body)
        })
    }

    fn loop_clause(&mut self, terminator: &str) -> Parsed<crate::syntax::tree::Arithmetic> {
        self.input.position += self.input.measure(|byte| matches!(byte, b' ' | b'\t'))?;
        let clause = self.arithmetic(QuotedEnd::LoopClause)?;
        if self.input.eat(terminator)? {
            Ok(clause)
        } else {
            Err(self.error("syntax error: arithmetic expression required"))
        }
    }

    /// Parses `do ... done` or `{ ... }` after the head of a loop.
    fn loop_body(&mut self) -> Parsed<List> {
        self.skip_blanks()?;
        if self.peek_operator()? == Some(";") {
            self.input.position += 1;
        }
        self.skip_blank_lines()?;
        while self.expand_alias()? {
            self.skip_blank_lines()?;
        }
        let mut tokens = Tokens::default();
        let opener = if self.eat_bare_word("{")? {
            "{"
        } else if self.eat_bare_word("do")? {
            self.push(&mut tokens, Symbol::Keyword("for"))?;
            self.push_item(&mut tokens, Item::Nothing)?;
            "do"
        } else {
            return Err(self.unexpected_or_end());
        };
        self.body(&mut tokens, Symbol::Keyword(opener))?;
        self.reduce(tokens, |tokens, command| match compound(command)? {
            CompoundCommand::ForClause(clause) => tokens.list(&clause.body.list),
            CompoundCommand::BraceGroup(group) => tokens.list(&group.list),
            _ => None,
        })
    }

    fn case(&mut self) -> Parsed<CommandKind> {
        self.skip_blanks_and_chained_aliases()?;
        let subject = self.required_word()?;
        let mut tokens = Tokens::default();
        self.skip_blank_lines()?;
        if !self.eat_bare_word("in")? {
            return Err(self.unexpected_or_end());
        }
        self.push(&mut tokens, Symbol::Keyword("case"))?;
        self.push_item(&mut tokens, Item::Nothing)?;
        self.push(&mut tokens, Symbol::Keyword("in"))?;
        while self.case_arm(&mut tokens)? {}
        self.push(&mut tokens, Symbol::Keyword("esac"))?;
        self.reduce(tokens, |tokens, command| {
            let CompoundCommand::CaseClause(clause) = compound(command)? else {
                return None;
            };
            let arms = clause
                .cases
                .iter()
                .map(|arm| tokens.case_arm(arm))
                .collect::<Option<_>>()?;
            Some(CommandKind::Case(Box::new(subject), arms))
        })
    }

    /// Reads the next arm, if there is one. Returns false once `esac` has been read.
    fn case_arm(&mut self, tokens: &mut Tokens) -> Parsed<bool> {
        self.skip_blank_lines()?;
        if self.eat_bare_word("esac")? {
            return Ok(false);
        } else if self.input.peek()?.is_none() {
            return Err(self.unexpected_end());
        }
        self.input.eat("(")?;
        loop {
            let word = self.required_word()?;
            self.push_item(
                tokens,
                Item::Pattern(PatternWord::new(word.parts, word.source)),
            )?;
            self.skip_blanks()?;
            let Some(operator @ ("|" | ")")) = self.peek_operator()? else {
                return Err(self.unexpected());
            };
            self.input.position += 1;
            self.push(tokens, Symbol::Operator(operator))?;
            if operator == ")" {
                break;
            }
        }
        match self.commands(tokens, false)? {
            Some(found) if tokens.awaits_command() => Err(self.unexpected_token(found.spelling())),
            Some(end @ Symbol::Operator(";;" | ";&" | ";;&")) => {
                self.push(tokens, end).map(|()| true)
            }
            Some(Symbol::Keyword("esac")) => {
                self.push(tokens, Symbol::Operator(";;")).map(|()| false)
            }
            Some(found) => Err(self.unexpected_token(found.spelling())),
            None => Err(self.unexpected_end()),
        }
    }
}

/// The tokens that may end the commands after `opener`.
fn followers(opener: Symbol) -> &'static [&'static str] {
    match opener.spelling() {
        "(" => &[")"],
        "{" => &["}"],
        "if" | "elif" => &["then"],
        "then" => &["elif", "else", "fi"],
        "else" => &["fi"],
        "while" | "until" => &["do"],
        "do" => &["done"],
        _ => &[],
    }
}

fn compound(command: &ast::Command) -> Option<&CompoundCommand> {
    if let ast::Command::Compound(compound, _) = command {
        Some(compound)
    } else {
        None
    }
}

fn lower_if(tokens: &mut Tokens, clause: &ast::IfClauseCommand) -> Option<CommandKind> {
    let mut branches = vec![(tokens.list(&clause.condition)?, tokens.list(&clause.then)?)];
    let mut otherwise = None;
    for branch in clause.elses.iter().flatten() {
        match &branch.condition {
            Some(condition) => branches.push((tokens.list(condition)?, tokens.list(&branch.body)?)),
            None => otherwise = Some(tokens.list(&branch.body)?),
        }
    }
    Some(CommandKind::If {
        branches: branches.into(),
        otherwise,
    })
}
