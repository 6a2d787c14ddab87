//! Simple commands: assignments, words and redirections.

use super::{Parsed, Parser, assignment::Leading};
use crate::{
    syntax::tree::{Argument, Command, CommandKind, Shape, SimpleCommand, Word},
    text::Name,
};

/// How a command's name changes the reading of its arguments.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ArgumentStyle {
    Ordinary,
    /// They may be assignments.
    Declarations,
    /// They may look like `name=( ... )`, but are passed on as text.
    ArrayText,
    /// The next one is a command's name, which decides.
    Command,
}

impl ArgumentStyle {
    fn of(name: &Word, posix: bool) -> Self {
        match name.as_literal().map(|text| &**text) {
            Some(b"declare" | b"typeset" | b"local" | b"export" | b"readonly" | b"alias") => {
                Self::Declarations
            }
            Some(b"eval" | b"let") => Self::ArrayText,
            Some(b"command") if posix => Self::Command,
            _ => Self::Ordinary,
        }
    }
}

impl Parser<'_> {
    /// Parses a simple command, or the function definition that starts like one.
    pub(super) fn simple_command(&mut self) -> Parsed<Command> {
        let (mut assignments, mut arguments, mut redirects) = (Vec::new(), Vec::new(), Vec::new());
        let mut style = ArgumentStyle::Ordinary;
        let mut line = self.input.line;
        let mut check_alias = false;
        loop {
            let count = assignments.len() + arguments.len() + redirects.len();
            // Bash numbers a command by where its parser stood when it knew what it had, one token after a first word.
            if (count == 1 && arguments.is_empty()) || (count == 2 && arguments.len() == 2) {
                line = self.input.line;
            }
            self.skip_blanks()?;
            if count == 1 && arguments.len() == 1 {
                line = self.input.line;
            }
            check_alias |= self.input.follows_blank_alias();
            if let Some(redirect) = self.redirect()? {
                redirects.push(redirect);
            } else if !self.at_word()? {
                break;
            } else if (check_alias || (arguments.is_empty() && count > 0)) && self.expand_alias()? {
                continue;
            } else if !arguments.is_empty() {
                let argument = self.argument(style)?;
                if let (ArgumentStyle::Command, Argument::Word(word)) = (style, &argument) {
                    style = ArgumentStyle::of(word, self.dialect.posix);
                }
                arguments.push(argument);
            } else {
                match self.assignment_or_word()? {
                    Leading::Assignment(assignment) => assignments.push(assignment),
                    Leading::Word(word) => {
                        self.skip_blanks()?;
                        if count == 0 && self.input.looking_at("(")? {
                            return if self.eat_empty_parentheses()? {
                                self.function_body(word)
                            } else {
                                Err(self.unexpected())
                            };
                        }
                        style = ArgumentStyle::of(&word, self.dialect.posix);
                        arguments.push(Argument::Word(word));
                    }
                }
            }
            check_alias = false;
        }
        if assignments.is_empty() && arguments.is_empty() && redirects.is_empty() {
            return Err(self.unexpected());
        }
        let name = match arguments.first() {
            Some(Argument::Word(word)) => word.constant.clone().map(Name::from),
            _ => None,
        };
        let command = SimpleCommand {
            shape: Shape::of(&arguments),
            assignments: assignments.into(),
            arguments: arguments.into(),
            name,
        };
        Ok(self.finish_command(CommandKind::Simple(command), redirects, line))
    }
}
