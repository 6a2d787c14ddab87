//! Walking the syntax tree. Every match is exhaustive, so that new syntax cannot hide a command.

use bstr::ByteSlice;
use vbash_kernel::tick;

use super::{Analyzer, Visited, Word};
use crate::syntax::tree::{
    self, Argument, Arithmetic, ArrayItem, AssignedValue, Assignment, Command, CommandKind,
    Expansion, List, Operator, Parameter, Part, Redirect, RedirectOperator, SimpleCommand, Test,
    Transform,
};

fn word(word: &tree::Word) -> Word {
    word.constant.as_ref().map_or_else(
        || Word::Unknown(word.source.to_vec()),
        |value| Word::Known(value.to_vec()),
    )
}

impl Analyzer<'_> {
    pub(super) fn list(&mut self, list: &List) -> Visited {
        for statement in list.iter() {
            let rest = statement
                .rest
                .iter()
                .flat_map(|rest| rest.iter().map(|(_, pipeline)| pipeline));
            let mut commands = [&statement.first]
                .into_iter()
                .chain(rest)
                .flat_map(|pipeline| pipeline.commands.iter());
            commands.try_for_each(|command| self.visit(command))?;
        }
        Ok(())
    }

    fn visit(&mut self, command: &Command) -> Visited {
        tick()?;
        if !self.is_nested {
            self.line = command.line;
        }
        command
            .redirects
            .iter()
            .try_for_each(|redirect| self.redirect(redirect))?;
        match &command.kind {
            CommandKind::Simple(simple) => self.simple(simple),
            CommandKind::Group(list) | CommandKind::Subshell(list) => self.list(list),
            CommandKind::If {
                branches,
                otherwise,
            } => branches
                .iter()
                .flat_map(|(test, body)| [test, body])
                .chain(otherwise)
                .try_for_each(|list| self.list(list)),
            CommandKind::While {
                condition, body, ..
            } => self.list(condition).and_then(|()| self.list(body)),
            CommandKind::For(head, body) | CommandKind::Select(head, body) => {
                self.variable(&head.variable)?;
                head.words
                    .iter()
                    .flatten()
                    .try_for_each(|word| self.parts(&word.parts))?;
                self.list(body)
            }
            CommandKind::ArithmeticFor(head, body) => {
                [&head.start, &head.condition, &head.step]
                    .into_iter()
                    .try_for_each(|clause| self.arithmetic(clause))?;
                self.list(body)
            }
            CommandKind::Case(subject, arms) => {
                self.parts(&subject.parts)?;
                arms.iter().try_for_each(|arm| {
                    arm.patterns
                        .iter()
                        .try_for_each(|pattern| self.parts(&pattern.parts))?;
                    self.list(&arm.body)
                })
            }
            CommandKind::Arithmetic(expression) => self.arithmetic(expression),
            CommandKind::Test(test) => self.test(test),
            CommandKind::Define(function) => self.visit(&function.body),
            CommandKind::Coprocess(_, command) => self.visit(command),
        }
    }

    fn simple(&mut self, command: &SimpleCommand) -> Visited {
        command
            .assignments
            .iter()
            .try_for_each(|assignment| self.assignment(assignment))?;
        let mut words = Vec::new();
        for argument in &command.arguments {
            words.push(match argument {
                Argument::Word(own) | Argument::Declaration(own) => {
                    self.parts(&own.parts).map(|()| word(own))?
                }
                Argument::Array(array) => self
                    .assignment(array)
                    .map(|()| Word::Unknown(array.source.to_vec()))?,
            });
        }
        self.command(&words)
    }

    fn assignment(&mut self, assignment: &Assignment) -> Visited {
        self.variable(&assignment.name)?;
        assignment
            .subscript
            .iter()
            .try_for_each(|subscript| self.arithmetic(subscript))?;
        match &assignment.value {
            AssignedValue::Scalar(parts) => self.parts(parts),
            AssignedValue::Array(items) => items.iter().try_for_each(|item| match item {
                ArrayItem::Plain(word) => self.parts(&word.parts),
                ArrayItem::Keyed { key, value, .. } => {
                    self.expression(key).and_then(|()| self.parts(value))
                }
            }),
        }
    }

    /// Notes an assignment to a variable that decides what later commands mean.
    pub(super) fn variable(&mut self, name: &[u8]) -> Visited {
        const DECISIVE: [&str; 11] = [
            "BASH_ALIASES",
            "BASH_CMDS",
            "BASH_ENV",
            "ENV",
            // The real zcmp, zdiff and zgrep run what these name.
            "CMP",
            "DIFF",
            "GREP",
            "LD_PRELOAD",
            "PATH",
            // It turns the options that follow an operand into operands.
            "POSIXLY_CORRECT",
            "PS4",
        ];
        if DECISIVE.iter().any(|decisive| decisive.as_bytes() == name)
            || name.starts_with(b"BASH_FUNC_")
        {
            self.unknown(format!("what runs once {} is changed", name.as_bstr()))?;
        }
        Ok(())
    }

    fn redirect(&mut self, redirect: &Redirect) -> Visited {
        use RedirectOperator::*;
        self.parts(&redirect.target.parts)?;
        redirect
            .document
            .iter()
            .filter_map(|document| document.get())
            .try_for_each(|body| self.parts(&body.parts))?;
        let target = word(&redirect.target);
        let is_descriptor = target.known().is_some_and(|text| {
            text.iter()
                .all(|byte| byte.is_ascii_digit() || *byte == b'-')
        });
        match redirect.operator {
            Read | DuplicateInput | HereDocument | HereDocumentStripped | HereString => Ok(()),
            DuplicateOutput if is_descriptor => Ok(()),
            Write | Append | Clobber | ReadWrite | DuplicateOutput | WriteBoth | AppendBoth => {
                self.write(&target)
            }
        }
    }

    fn test(&mut self, test: &Test) -> Visited {
        tick()?;
        match test {
            Test::Not(inner) | Test::Group(inner) => self.test(inner),
            Test::Chain(_, tests) => tests.iter().try_for_each(|test| self.test(test)),
            Test::Unary(b'v', name) => self
                .parts(&name.parts)
                .and_then(|()| self.variable_operand(&word(name)).map(drop)),
            Test::Unary(_, operand) => self.parts(&operand.parts),
            Test::Binary(left, _, right) | Test::Regex(left, right) => self
                .parts(&left.parts)
                .and_then(|()| self.parts(&right.parts)),
            Test::Numeric(left, _, right) => self
                .expression(&left.parts)
                .and_then(|()| self.expression(&right.parts)),
            Test::Pattern(subject, _, pattern) => self
                .parts(&subject.parts)
                .and_then(|()| self.parts(&pattern.parts)),
        }
    }

    fn parts(&mut self, parts: &[Part]) -> Visited {
        tick()?;
        parts.iter().try_for_each(|part| match part {
            Part::Literal(_)
            | Part::SingleQuoted(_)
            | Part::Escaped(_)
            | Part::Tilde(_)
            | Part::Variable(_)
            | Part::Invalid(_) => Ok(()),
            Part::DoubleQuoted(inner) | Part::Subscript(inner) => self.parts(inner),
            Part::Parameter(expansion) => self.expansion(expansion),
            Part::Command(body) => self.substitution(body),
            Part::Process { body, .. } => self.substitution(body),
            Part::Arithmetic(expression) => self.arithmetic(expression),
        })
    }

    fn substitution(&mut self, body: &tree::Substitution) -> Visited {
        let Some(commands) = &body.commands else {
            return self.nested_script("a substitution", None);
        };
        let line = self.line;
        self.list(commands).map(|()| self.line = line)
    }

    fn expansion(&mut self, expansion: &Expansion) -> Visited {
        match &expansion.parameter {
            Parameter::Element(_, subscript) => self.arithmetic(subscript)?,
            Parameter::Variable(name)
                if matches!(
                    expansion.operator,
                    Operator::Fallback {
                        action: tree::Fallback::Assign,
                        ..
                    }
                ) =>
            {
                self.variable(name)?;
            }
            _ => {}
        }
        if expansion.indirect
            || matches!(expansion.operator, Operator::Transform(Transform::Prompt))
        {
            self.value_as_code()?;
        }
        match &expansion.operator {
            Operator::None
            | Operator::Length
            | Operator::Keys
            | Operator::Names(_)
            | Operator::Transform(_) => Ok(()),
            Operator::Fallback { word, .. } => self.parts(word),
            Operator::Slice { offset, length } => [offset]
                .into_iter()
                .chain(length)
                .try_for_each(|bound| self.arithmetic(bound)),
            Operator::Strip { pattern, .. } => self.parts(&pattern.parts),
            Operator::Replace {
                pattern,
                replacement,
                ..
            } => self
                .parts(&pattern.parts)
                .and_then(|()| self.parts(replacement)),
            Operator::ChangeCase { pattern, .. } => pattern
                .iter()
                .try_for_each(|pattern| self.parts(&pattern.parts)),
        }
    }

    fn arithmetic(&mut self, expression: &Arithmetic) -> Visited {
        self.expression(&expression.parts)
    }

    /// Bash evaluates the value of a variable in arithmetic, and runs the substitutions in its subscripts.
    fn expression(&mut self, parts: &[Part]) -> Visited {
        if !is_numeric(parts) {
            self.value_as_code()?;
        }
        self.parts(parts)
    }

    pub(super) fn value_as_code(&mut self) -> Visited {
        self.unknown("a value that bash evaluates, which can hold a command".into())
    }
}

fn is_numeric(parts: &[Part]) -> bool {
    parts.iter().all(|part| match part {
        Part::Literal(text) | Part::SingleQuoted(text) => !text
            .iter()
            .any(|&byte| byte.is_ascii_alphabetic() || b"_$`".contains(&byte)),
        Part::DoubleQuoted(inner) => is_numeric(inner),
        Part::Arithmetic(_) => true,
        Part::Parameter(expansion) => matches!(
            (&expansion.operator, &expansion.parameter),
            (Operator::Length, _)
                | (
                    Operator::None,
                    Parameter::Count | Parameter::Status | Parameter::ProcessId
                )
        ),
        _ => false,
    })
}
