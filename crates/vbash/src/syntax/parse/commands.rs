//! Reads a run of commands and the operators between them.

use std::sync::Arc;

use super::{
    Parsed, Parser,
    grammar::{Item, Symbol, Tokens},
    tilde::TildePlaces,
};
use crate::{
    syntax::Site,
    syntax::tree::{
        Command, CommandKind, Descriptor, Function, List, Redirect, RedirectOperator, Word,
    },
    text::{Name, Text},
};

pub(crate) const KEYWORDS: [&str; 22] = [
    "if", "then", "else", "elif", "fi", "case", "esac", "for", "select", "while", "until", "do",
    "done", "in", "function", "time", "{", "}", "!", "[[", "]]", "coproc",
];

/// Longer operators come before their prefixes.
const OPERATORS: [&str; 12] = [
    "\n", ";;&", ";;", ";&", ";", "&&", "&", "||", "|&", "|", "(", ")",
];

/// A list is handed to the grammar whenever it has grown by this many tokens.
const LIST_PIECE: usize = 512;

impl Parser<'_> {
    pub(super) fn complete_command(&mut self) -> Parsed<List> {
        let mut tokens = Tokens::default();
        if let Some(stray) = self.commands(&mut tokens, true)? {
            return Err(self.unexpected_token(stray.spelling()));
        }
        self.read_documents()?;
        self.reduce_list(&mut tokens)
    }

    /// Parses up to the `)` of a command or process substitution, or up to the end of a backquoted text.
    pub(super) fn substituted_commands(&mut self, closer: Option<Symbol>) -> Parsed<List> {
        let outer_documents = std::mem::take(&mut self.pending_documents);
        let was_inside = std::mem::replace(&mut self.inside_substitution, closer.is_some());
        let tildes = std::mem::replace(&mut self.operand_tildes, TildePlaces::Start);
        let aliases = self.dialect.aliases.take_if(|_| !self.dialect.posix);
        let mut tokens = Tokens::default();
        let read = self.nested(|parser| match parser.commands(&mut tokens, false)? {
            found if found == closer && !tokens.awaits_command() => Ok(()),
            Some(stray) => Err(parser.unexpected_token(stray.spelling())),
            None => Err(parser.unexpected_end()),
        });
        read.map_err(|error| {
            if matches!(self.input.peek(), Ok(None)) && !self.input.consumed().ends_with(b")") {
                error
            } else {
                error.inside(Site::Substitution)
            }
        })?;
        (self.inside_substitution, self.operand_tildes) = (was_inside, tildes);
        self.dialect.aliases = aliases.or(self.dialect.aliases);
        self.pending_documents.splice(..0, outer_documents);
        self.reduce_list(&mut tokens)
    }

    /// Adds the token that ends a run of commands. The grammar would take a keyword for an argument without the `;`.
    pub(super) fn push_closer(&mut self, tokens: &mut Tokens, closer: Symbol) -> Parsed<()> {
        if !tokens.ends_list() {
            return Err(self.unexpected_token(closer.spelling()));
        } else if matches!(
            (tokens.last(), closer),
            (Some(Symbol::Placeholder(_)), Symbol::Keyword(_))
        ) {
            self.push(tokens, Symbol::Operator(";"))?;
        }
        self.push(tokens, closer)
    }

    /// Reads commands up to a token that cannot start one, and returns that token; or `None` at the end of the input,
    /// and with `one_line` at the end of the line.
    pub(super) fn commands(
        &mut self,
        tokens: &mut Tokens,
        one_line: bool,
    ) -> Parsed<Option<Symbol>> {
        let mut piece_start = tokens.symbols.len();
        loop {
            self.skip_blanks()?;
            if self.input.peek()?.is_none() {
                return Ok(None);
            }
            let after_command = matches!(tokens.last(), Some(Symbol::Placeholder(_)));
            let awaits_command = tokens.awaits_command();
            match self.peek_operator()? {
                Some("\n") => {
                    self.eat_newline()?;
                    if one_line && !awaits_command {
                        return Ok(None);
                    } else if !awaits_command && tokens.last() != Some(Symbol::Operator("\n")) {
                        self.push(tokens, Symbol::Operator("\n"))?;
                    }
                }
                Some(closer @ (")" | ";;" | ";&" | ";;&")) => {
                    self.input.position += closer.len();
                    return Ok(Some(Symbol::Operator(closer)));
                }
                Some(operator) if operator != "(" => self.operator(tokens, operator)?,
                _ if !after_command && self.expand_alias()? => {}
                _ => match self.peek_keyword()? {
                    Some(
                        closer @ ("then" | "else" | "elif" | "fi" | "esac" | "do" | "done" | "}"
                        | "in" | "]]"),
                    ) => {
                        self.input.position += closer.len();
                        return Ok(Some(Symbol::Keyword(closer)));
                    }
                    _ if after_command => return Err(self.unexpected()),
                    Some("!" | "time") if tokens.last() != Some(Symbol::Operator("|")) => {
                        self.pipeline_prefix(tokens)?
                    }
                    Some("!") => return Err(self.unexpected()),
                    _ => {
                        let command = self.command()?;
                        self.push_item(tokens, Item::Command(command))?;
                    }
                },
            }
            if tokens.symbols.len() - piece_start > LIST_PIECE
                && matches!(tokens.last(), Some(Symbol::Operator("\n" | ";" | "&")))
            {
                self.reduce_piece(tokens, piece_start)?;
                piece_start = tokens.symbols.len();
            }
        }
    }

    fn reduce_piece(&mut self, tokens: &mut Tokens, start: usize) -> Parsed<()> {
        let mut piece = Tokens {
            symbols: tokens.symbols.split_off(start),
            items: std::mem::take(&mut tokens.items),
        };
        let statements = self.reduce_list(&mut piece)?;
        tokens.items = piece.items;
        self.push_item(tokens, Item::Statements(statements))?;
        self.push(tokens, Symbol::Operator("\n"))
    }

    pub(super) fn peek_operator(&mut self) -> Parsed<Option<&'static str>> {
        if !self.input.peek()?.is_some_and(super::is_metacharacter)
            || self.input.looking_at("&>")?
        {
            return Ok(None);
        }
        for operator in OPERATORS {
            if self.input.looking_at(operator)? {
                return Ok(Some(operator));
            }
        }
        Ok(None)
    }

    pub(super) fn peek_keyword(&mut self) -> Parsed<Option<&'static str>> {
        let word = self.peek_bare_word()?;
        Ok(KEYWORDS
            .into_iter()
            .find(|keyword| keyword.as_bytes() == word))
    }

    fn operator(&mut self, tokens: &mut Tokens, operator: &'static str) -> Parsed<()> {
        let lone_prefix =
            operator == ";" && matches!(tokens.last(), Some(Symbol::Keyword("!" | "time" | "-p")));
        if !lone_prefix && !matches!(tokens.last(), Some(Symbol::Placeholder(_))) {
            return Err(self.unexpected());
        }
        self.input.position += operator.len();
        if operator != "|&" {
            return self.push(tokens, Symbol::Operator(operator));
        }
        if let Some(Item::Command(command)) = tokens.items.last_mut() {
            command.redirects.push(Redirect {
                descriptor: Descriptor::Number(2),
                operator: RedirectOperator::DuplicateOutput,
                target: Word::literal(Text::short(b"1")),
                document: None,
            });
        }
        self.push(tokens, Symbol::Operator("|"))
    }

    /// Reads any mixture of `time` and `!`, and puts it in the one order that the grammar knows.
    fn pipeline_prefix(&mut self, tokens: &mut Tokens) -> Parsed<()> {
        let (mut timed, mut posix, mut negations) = (false, false, 0_usize);
        loop {
            self.add_node()?;
            if self.eat_bare_word("!")? {
                negations += 1;
            } else if self.eat_bare_word("time")? {
                timed = true;
                self.skip_blanks()?;
                posix |= self.eat_bare_word("-p")?;
                self.skip_blanks()?;
                posix |= self.eat_bare_word("--")?;
            } else {
                break;
            }
            self.skip_blanks()?;
        }
        let keywords = [
            ("time", timed),
            ("-p", posix),
            ("!", negations > 0),
            ("!", negations > 0 && negations % 2 == 0),
        ];
        keywords
            .into_iter()
            .filter(|(_, wanted)| *wanted)
            .try_for_each(|(word, _)| self.push(tokens, Symbol::Keyword(word)))
    }

    fn command(&mut self) -> Parsed<Command> {
        if let Some(command) = self.compound_command()? {
            return Ok(command);
        }
        if self.eat_bare_word("coproc")? {
            return self.coprocess();
        }
        if !self.eat_bare_word("function")? {
            return self.simple_command();
        }
        let name = self.required_word()?;
        self.skip_blanks()?;
        let start = self.input.position;
        if !self.eat_empty_parentheses()? {
            self.input.position = start;
        }
        self.function_body(name)
    }

    pub(super) fn eat_empty_parentheses(&mut self) -> Parsed<bool> {
        if !self.input.eat("(")? {
            return Ok(false);
        }
        self.skip_blanks()?;
        Ok(self.input.eat(")")?)
    }

    pub(super) fn function_body(&mut self, name: Word) -> Parsed<Command> {
        let (line, charged_before) = (self.input.line, self.total_charged);
        self.skip_blank_lines()?;
        while self.expand_alias()? {
            self.skip_blank_lines()?;
        }
        let is_nested = std::mem::replace(&mut self.inside_function, true);
        let body = self.compound_command();
        self.inside_function = is_nested;
        let Some(mut body) = body? else {
            return Err(self.unexpected_or_end());
        };
        body.line = line;
        let valid_name = !name.source.iter().any(|byte| b"\\'\"`$".contains(byte));
        let function = Function {
            name: name.source.into(),
            valid_name,
            body,
            bytes: self.total_charged - charged_before,
            is_nested,
        };
        Ok(self.finish_command(
            CommandKind::Define(Arc::new(function)),
            Vec::new(),
            self.input.line,
        ))
    }

    fn coprocess(&mut self) -> Parsed<Command> {
        self.skip_blanks()?;
        let (start, line) = (self.input.position, self.input.line);
        let mut name = Name::short("COPROC");
        let mut body = self.compound_command()?;
        if body.is_none() {
            let word = Name::new(self.peek_bare_word()?)?;
            self.input.position += word.len();
            self.skip_blanks()?;
            body = self.compound_command()?;
            if body.is_some() {
                name = word;
            }
        }
        let body = match body {
            Some(body) => body,
            None => {
                self.input.position = start;
                self.nested(Self::simple_command)?
            }
        };
        Ok(self.finish_command(
            CommandKind::Coprocess(name, Arc::new(body)),
            Vec::new(),
            line,
        ))
    }

    pub(super) fn finish_command(
        &mut self,
        kind: CommandKind,
        redirects: Vec<Redirect>,
        line: u32,
    ) -> Command {
        Command {
            kind,
            redirects,
            line,
            _charge: std::mem::take(&mut self.charge),
        }
    }
}
