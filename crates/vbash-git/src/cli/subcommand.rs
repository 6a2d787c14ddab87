//! A row of the table of subcommands.

use vbash_toolkit::framework::Grammar;

use crate::prelude::*;
use crate::refs::listing::ABOUT_HEAD;

/// A subcommand's operands.
pub struct Args {
    pub words: Vec<Vec<u8>>,
    /// Those after `--`, if it was given.
    pub paths: Option<Vec<Vec<u8>>>,
}

impl Args {
    /// Every operand, for commands that give `--` no further meaning.
    pub fn all(mut self) -> Vec<Vec<u8>> {
        self.words.extend(self.paths.unwrap_or_default());
        self.words
    }
}

pub trait Subcommand: Sync {
    fn name(&self) -> &'static str;
    fn summary(&self) -> &'static str;
    fn run(&self, cx: &Context, args: Vec<Vec<u8>>) -> Result<()>;
}

enum Function<S> {
    InRepository(fn(&Repo, S, Args) -> Result<()>),
    Anywhere(fn(&Context, S, Args) -> Result<()>),
}

/// A subcommand whose options fill in the settings `S`.
pub struct Row<S: 'static> {
    grammar: Grammar<S>,
    function: Function<S>,
}

type Text = &'static str;
type Tables<S> = &'static [OptTable<S>];

impl<S> Row<S> {
    /// One that runs in a repository. Its `name` starts with `git `.
    pub const fn new(
        name: Text,
        usage: Text,
        summary: Text,
        tables: Tables<S>,
        run: fn(&Repo, S, Args) -> Result<()>,
    ) -> Self {
        Self {
            grammar: Grammar {
                name,
                usage,
                summary,
                tables,
            },
            function: Function::InRepository(run),
        }
    }

    /// One that does not always need a repository.
    pub const fn anywhere(
        name: Text,
        usage: Text,
        summary: Text,
        tables: Tables<S>,
        run: fn(&Context, S, Args) -> Result<()>,
    ) -> Self {
        Self {
            grammar: Grammar {
                name,
                usage,
                summary,
                tables,
            },
            function: Function::Anywhere(run),
        }
    }
}

impl<S: Default> Row<S> {
    /// The settings and the operands, or `None` after showing the help.
    pub fn parse(&self, cx: &Context, mut args: Vec<Vec<u8>>) -> Result<Option<(S, Args)>> {
        if args == [b"-h"] {
            args[0] = b"--help".into();
        }
        let lists_references = matches!(self.name(), "branch" | "tag" | "for-each-ref");
        if lists_references
            && args
                .last()
                .is_some_and(|last| ABOUT_HEAD.iter().any(|option| option.as_bytes() == last))
        {
            args.push(b"HEAD".into());
        }
        if self.name() == "config" {
            end_options_at_key(&mut args);
        }
        let paths = args
            .iter()
            .position(|arg| arg == b"--")
            .map(|at| args.drain(at..).skip(1).collect());
        let parsed = self
            .grammar
            .parse(args, &cx.out)
            .map_err(|error| match &error {
                Error::Failure(failure) if failure.is_usage => Error::usage(format_args!(
                    "{error}\nTry '{} --help' for more information.",
                    self.grammar.name
                )),
                _ => error,
            })?;
        Ok(parsed.map(|(settings, words)| (settings, Args { words, paths })))
    }
}

/// What follows the key of `git config` is a value, even if it starts with a dash.
fn end_options_at_key(args: &mut Vec<Vec<u8>>) {
    let mut position = 0;
    while let Some(arg) = args.get(position) {
        match &arg[..] {
            b"--" => return,
            b"-f" | b"--file" | b"--type" | b"--default" => position += 2,
            [b'-', ..] => position += 1,
            _ => return args.insert(position, b"--".into()),
        }
    }
}

impl<S: Default> Subcommand for Row<S> {
    fn name(&self) -> &'static str {
        self.grammar.name.trim_start_matches("git ")
    }

    fn summary(&self) -> &'static str {
        self.grammar.summary
    }

    fn run(&self, cx: &Context, args: Vec<Vec<u8>>) -> Result<()> {
        let Some((settings, args)) = self.parse(cx, args)? else {
            return Ok(());
        };
        match self.function {
            Function::InRepository(run) => run(&Repo::discover(cx)?, settings, args),
            Function::Anywhere(run) => run(cx, settings, args),
        }
    }
}
