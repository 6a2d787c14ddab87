//! The grammar of the expression, and the options that stand inside it.

use std::cell::Cell;
use std::rc::Rc;

use vbash_kernel::Timestamp;
use vbash_toolkit::framework::Command;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::Syntax;
use vbash_toolkit::walk::Follow;

use super::exec::Exec;
use super::expression::Expression;
use super::{FIND, actions};

const MAX_NESTING: usize = 256;
/// About what one argument becomes.
const BYTES_PER_ARGUMENT: usize = 256;

const REGEX_TYPES: &[(&str, Syntax)] = &[
    ("findutils-default", Syntax::Emacs),
    ("ed", Syntax::Basic),
    ("emacs", Syntax::Emacs),
    ("gnu-awk", Syntax::Extended),
    ("grep", Syntax::GrepBasic),
    ("posix-awk", Syntax::Awk),
    ("awk", Syntax::Awk),
    ("posix-basic", Syntax::Basic),
    ("posix-egrep", Syntax::GrepExtended),
    ("egrep", Syntax::GrepExtended),
    ("posix-extended", Syntax::Extended),
    ("posix-minimal-basic", Syntax::Basic),
    ("sed", Syntax::Basic),
];

pub(super) struct Query {
    pub(super) expression: Expression,
    pub(super) follow: Follow,
    pub(super) min_depth: usize,
    pub(super) max_depth: usize,
    pub(super) is_depth_first: bool,
    pub(super) stays_on_device: bool,
    pub(super) ignores_vanished: bool,
    pub(super) roots_file: Option<Vec<u8>>,
    pub(super) commands: Vec<Rc<Exec>>,
    /// The files of `-fprint` and the like.
    pub(super) outputs: Vec<(Metadata, Output)>,
    pub(super) has_quit: Cell<bool>,
    pub(super) lease: Lease,
}

pub(super) struct Parser<'a> {
    pub(super) cx: &'a Context<'a>,
    pub(super) query: Query,
    pub(super) args: &'a [Vec<u8>],
    /// The test or action that is being read.
    pub(super) primary: &'a str,
    pub(super) regex_syntax: Syntax,
    /// What ages are counted from.
    pub(super) now: Timestamp,
    pub(super) has_action: bool,
    pub(super) prunes: bool,
    pub(super) deletes: bool,
    pub(super) warns: bool,
    first_test: Option<&'a str>,
    /// `--help` or `--version`, which ends the parsing.
    request: Option<&'static str>,
}

/// `None` if the arguments only ask for help or the version.
pub(super) fn parse(cx: &Context, follow: Follow, args: &[Vec<u8>]) -> Result<Option<Query>> {
    let query = Query {
        expression: Expression::constant(true),
        follow,
        min_depth: 0,
        max_depth: usize::MAX,
        is_depth_first: false,
        stays_on_device: false,
        ignores_vanished: false,
        roots_file: None,
        commands: Vec::new(),
        outputs: Vec::new(),
        has_quit: Cell::new(false),
        lease: Lease::new(args.len() * BYTES_PER_ARGUMENT)?,
    };
    let mut parser = Parser {
        cx,
        query,
        args,
        primary: "",
        regex_syntax: Syntax::Emacs,
        now: cx.now(),
        has_action: false,
        prunes: false,
        deletes: false,
        warns: cx.fd(0).is_ok_and(|stdin| stdin.is_terminal()),
        first_test: None,
        request: None,
    };
    let expression = if args.is_empty() {
        Ok(Expression::constant(true))
    } else {
        parser.list(0)
    };
    match parser.request {
        Some(request) => FIND.run(cx, vec![request.into()]).map(|_| None),
        None => parser.finish(expression?).map(Some),
    }
}

impl<'a> Parser<'a> {
    fn finish(self, expression: Expression) -> Result<Query> {
        if !self.args.is_empty() {
            return Err(Error::new("you have too many ')'"));
        }
        if self.deletes && self.prunes && !self.query.is_depth_first {
            return Err(Error::new(
                "The -delete action automatically turns on -depth, but -prune does nothing when -depth is in effect.  \
                 If you want to carry on anyway, just explicitly use the -depth option.",
            ));
        }
        let print = actions::print(self.cx.out.clone(), b'\n');
        let expression = if self.has_action {
            expression
        } else {
            Expression::And(vec![expression, print])
        };
        Ok(Query {
            expression,
            is_depth_first: self.query.is_depth_first || self.deletes,
            ..self.query
        })
    }

    fn peek(&self) -> Option<&'a [u8]> {
        self.args.first().map(Vec::as_slice)
    }

    /// Takes one of these operators, which must have an operand after it.
    fn operator(&mut self, names: &[&str]) -> Result<bool> {
        let Some(name) = names
            .iter()
            .find(|name| Some(name.as_bytes()) == self.peek())
        else {
            return Ok(false);
        };
        self.args = &self.args[1..];
        match self.peek() {
            None if self.has_action => Err(Error::new("invalid expression")),
            None => Err(Error::new(format_args!(
                "expected an expression after '{name}'"
            ))),
            Some(b")") => Err(Error::new(format_args!(
                "expected an expression between '{name}' and ')'"
            ))),
            Some(_) => Ok(true),
        }
    }

    fn list(&mut self, depth: usize) -> Result<Expression> {
        let mut operands = vec![self.alternatives(depth)?];
        while self.operator(&[","])? {
            operands.push(self.alternatives(depth)?);
        }
        Ok(joined(operands, Expression::List))
    }

    fn alternatives(&mut self, depth: usize) -> Result<Expression> {
        let mut operands = vec![self.conjunction(depth)?];
        while self.operator(&["-o", "-or"])? {
            operands.push(self.conjunction(depth)?);
        }
        Ok(joined(operands, Expression::Or))
    }

    fn conjunction(&mut self, depth: usize) -> Result<Expression> {
        let mut operands = vec![self.negation(depth)?];
        while self.operator(&["-a", "-and"])?
            || !matches!(self.peek(), None | Some(b"-o" | b"-or" | b"," | b")"))
        {
            operands.push(self.negation(depth)?);
        }
        Ok(joined(operands, Expression::And))
    }

    fn negation(&mut self, depth: usize) -> Result<Expression> {
        let mut is_negated = false;
        while self.operator(&["!", "-not", "-!"])? {
            is_negated = !is_negated;
        }
        let operand = self.operand(depth)?;
        Ok(if is_negated {
            Expression::Not(Box::new(operand))
        } else {
            operand
        })
    }

    fn operand(&mut self, depth: usize) -> Result<Expression> {
        tick()?;
        let word = self.argument()?;
        match word {
            b"(" | b"-(" => self.group(depth + 1),
            b"-a" | b"-and" | b"-o" | b"-or" | b"," => Err(Error::new(format_args!(
                "invalid expression; you have used a binary operator '{}' with nothing before it.",
                word.as_bstr()
            ))),
            [b'-', _, ..] => self.named(word),
            _ => {
                let misplaced = format!("paths must precede expression: `{}'", word.as_bstr());
                if self.cx.stat(word).optional()?.is_none() {
                    return Err(Error::new(misplaced));
                }
                self.cx.warn(misplaced)?;
                Err(Error::new(format_args!(
                    "possible unquoted pattern after predicate `{}'?",
                    self.primary
                )))
            }
        }
    }

    fn group(&mut self, depth: usize) -> Result<Expression> {
        let problem = match self.peek() {
            _ if depth > MAX_NESTING => "parentheses are nested too deeply",
            None => {
                "expected to find a ')' but didn't see one. Perhaps you need an extra predicate after '('"
            }
            Some(b")") => "empty parentheses are not allowed.",
            Some(_) => {
                let inner = self.list(depth)?;
                if self.args.split_off_first().is_some() {
                    return Ok(inner);
                }
                "I was expecting to find a ')' somewhere but did not see one."
            }
        };
        Err(Error::new(format_args!("invalid expression; {problem}")))
    }

    fn named(&mut self, word: &'a [u8]) -> Result<Expression> {
        self.primary = word.to_str().unwrap_or_default();
        if self.option()? {
            return Ok(Expression::constant(true));
        }
        self.first_test.get_or_insert(self.primary);
        for read in [Self::predicate, Self::time_predicate, Self::action] {
            if let Some(primary) = read(self)? {
                return Ok(primary);
            }
        }
        Err(Error::new(format_args!(
            "unknown predicate `{}'",
            word.as_bstr()
        )))
    }

    /// Applies the primary if it is an option, and tells whether it is.
    fn option(&mut self) -> Result<bool> {
        match self.primary {
            "-daystart" => self.start_day()?,
            "-follow" => self.query.follow = Follow::Always,
            "-regextype" => self.regex_syntax = regex_type(self.argument()?)?,
            "-warn" | "-nowarn" => self.warns = self.primary == "-warn",
            "-help" | "--help" => (self.request, self.args) = (Some("--help"), &[]),
            "-version" | "--version" => (self.request, self.args) = (Some("--version"), &[]),
            _ => return self.global_option(),
        }
        Ok(true)
    }

    fn global_option(&mut self) -> Result<bool> {
        match self.primary {
            "-depth" | "-d" => self.query.is_depth_first = true,
            "-maxdepth" => self.query.max_depth = self.levels()?,
            "-mindepth" => self.query.min_depth = self.levels()?,
            "-mount" | "-xdev" => self.query.stays_on_device = true,
            "-files0-from" => self.query.roots_file = Some(self.argument()?.into()),
            "-ignore_readdir_race" => self.query.ignores_vanished = true,
            "-noignore_readdir_race" => self.query.ignores_vanished = false,
            // The walk never draws conclusions from link counts.
            "-noleaf" => {}
            _ => return Ok(false),
        }
        if let Some(test) = self.first_test.filter(|_| self.warns) {
            self.cx.warn(format_args!(
                "warning: you have specified the global option {0} after the argument {test}, but global options are \
                 not positional, i.e., {0} affects tests specified before it as well as those specified after it.  \
                 Please specify global options before other arguments.",
                self.primary
            ))?;
        }
        Ok(true)
    }

    fn levels(&mut self) -> Result<usize> {
        let text = self.argument()?;
        parse_number(text, "")
            .ok()
            .filter(|_| text.iter().all(u8::is_ascii_digit))
            .ok_or_else(|| {
                let (option, text) = (self.primary, quote_value(text));
                Error::new(format_args!(
                    "Expected a positive decimal integer argument to {option}, but got {text}"
                ))
            })
    }

    /// The next argument of the primary.
    pub(super) fn argument(&mut self) -> Result<&'a [u8]> {
        self.args
            .split_off_first()
            .map(Vec::as_slice)
            .ok_or_else(|| self.missing_argument())
    }

    pub(super) fn missing_argument(&self) -> Error {
        Error::new(format_args!("missing argument to `{}'", self.primary))
    }

    pub(super) fn invalid_argument(&self, argument: &[u8]) -> Error {
        Error::new(format_args!(
            "invalid argument `{}' to `{}'",
            argument.as_bstr(),
            self.primary
        ))
    }

    /// Describes the file that the next argument names.
    pub(super) fn reference(&mut self) -> Result<Metadata> {
        let path = self.argument()?;
        let target = if self.query.follow == Follow::Never {
            None
        } else {
            self.cx.stat(path).optional()?
        };
        target
            .map_or_else(|| self.cx.lstat(path), Ok)
            .context(|| quote_value(path))
    }
}

fn joined(operands: Vec<Expression>, join: fn(Vec<Expression>) -> Expression) -> Expression {
    <[Expression; 1]>::try_from(operands).map_or_else(join, |[only]| only)
}

fn regex_type(name: &[u8]) -> Result<Syntax> {
    REGEX_TYPES
        .iter()
        .find(|(known, _)| known.as_bytes() == name)
        .map(|&(_, syntax)| syntax)
        .ok_or_else(|| {
            let known: Vec<String> = REGEX_TYPES
                .iter()
                .map(|(known, _)| quote_value(known.as_bytes()))
                .collect();
            let (name, known) = (quote_value(name), known.join(", "));
            Error::new(format_args!(
                "Unknown regular expression type {name}; valid types are {known}."
            ))
        })
}
