//! The options of `git grep`.

use vbash_toolkit::regex::{Extent, Syntax};

use super::expression::Token;
use crate::prelude::*;
use crate::pretty::color::When;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Answer {
    #[default]
    Lines,
    Matches,
    Count,
    Names,
    OtherNames,
    Status,
}

#[derive(Default)]
pub struct Settings {
    pub tokens: Vec<Token>,
    pub words: Vec<Vec<u8>>,
    pub needs_all: bool,
    pub syntax: Option<Syntax>,
    pub extent: Extent,
    pub ignores_case: bool,
    pub is_inverted: bool,
    pub answer: Answer,
    pub context: [usize; 2],
    pub most: Option<usize>,
    pub numbers_lines: Option<bool>,
    pub numbers_columns: bool,
    pub has_headings: bool,
    pub parts_files: bool,
    pub names_functions: bool,
    pub shows_functions: bool,
    pub max_depth: Option<usize>,
    pub color: Option<When>,
    pub has_no_index: bool,
    pub heeds_ignore_files: Option<bool>,
    pub enters_submodules: bool,
    pub hides_names: bool,
    pub has_full_names: bool,
    pub is_nul_separated: bool,
    /// Whether binary files are searched as text, or skipped.
    pub binary_is_text: Option<bool>,
    pub is_cached: bool,
    pub takes_untracked: bool,
}

pub const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value("-e", "PATTERN", "search for this too", |s, pattern| {
        push(&mut s.tokens, Token::Pattern(pattern.to_vec()))
    }),
    Opt::value("-f", "FILE", "and for each line of FILE", |s, file| {
        push(&mut s.tokens, Token::File(file.to_vec()))
    }),
    Opt::flag(
        "--and",
        "both patterns must match a line; ( and ) group them",
        |s| s.tokens.push(Token::And),
    ),
    Opt::flag("--or", "one must, which is the default", |_| {}),
    Opt::flag("--not", "the next must not", |s| s.tokens.push(Token::Not)),
    Opt::flag(
        "--all-match",
        "each alternative must match in a file",
        |s| s.needs_all = true,
    ),
    Opt::operand(|s, word| match word {
        b"(" => push(&mut s.tokens, Token::Open),
        b")" => push(&mut s.tokens, Token::Close),
        _ => push(&mut s.words, word),
    }),
    Opt::flag("-E --extended-regexp", "patterns are extended", |s| {
        s.syntax = Some(Syntax::Extended)
    }),
    Opt::flag("-G --basic-regexp", "they are basic", |s| {
        s.syntax = Some(Syntax::Basic)
    }),
    Opt::flag("-F --fixed-strings", "they are plain text", |s| {
        s.syntax = Some(Syntax::Fixed)
    }),
    Opt::flag("-P --perl-regexp", "they are Perl's", |s| {
        s.syntax = Some(Syntax::Perl)
    }),
    Opt::flag("-i --ignore-case", "ignore case", |s| s.ignores_case = true),
    Opt::flag("-w --word-regexp", "match whole words", |s| {
        s.extent = Extent::Word
    }),
    Opt::flag("-v --invert-match", "select the other lines", |s| {
        s.is_inverted = true
    }),
    Opt::flag("-o --only-matching", "show only what matches", |s| {
        s.answer = Answer::Matches
    }),
    Opt::flag("-c --count", "count the lines", |s| {
        s.answer = Answer::Count
    }),
    Opt::flag(
        "-l --files-with-matches --name-only",
        "list the files that match",
        |s| s.answer = Answer::Names,
    ),
    Opt::flag("-L --files-without-match", "list the others", |s| {
        s.answer = Answer::OtherNames
    }),
    Opt::flag("-q --quiet", "tell only by the status", |s| {
        s.answer = Answer::Status
    }),
    Opt::value(
        "-B --before-context",
        "NUM",
        "show NUM lines before",
        |s, n| count(n).map(|n| s.context[0] = n),
    ),
    Opt::value(
        "-A --after-context",
        "NUM",
        "show NUM lines after",
        |s, n| count(n).map(|n| s.context[1] = n),
    ),
    Opt::value("-C --context", "NUM", "both", |s, n| {
        count(n).map(|n| s.context = [n, n])
    }),
    Opt::value(
        "-m --max-count",
        "NUM",
        "stop after NUM lines of each file",
        |s, n| set(&mut s.most, count(n)?),
    ),
    Opt::flag("-n --line-number", "show line numbers", |s| {
        s.numbers_lines = Some(true)
    }),
    Opt::flag("--no-line-number", "", |s| s.numbers_lines = Some(false)),
    Opt::flag("--column", "show where the first match starts", |s| {
        s.numbers_columns = true
    }),
    Opt::flag("--heading", "show each name once, above its lines", |s| {
        s.has_headings = true
    }),
    Opt::flag("--break", "leave a line between files", |s| {
        s.parts_files = true
    }),
    Opt::flag(
        "-p --show-function",
        "show the line that starts the function",
        |s| s.names_functions = true,
    ),
    Opt::flag("-W --function-context", "show the whole function", |s| {
        s.shows_functions = true
    }),
    Opt::digits("the same as -C NUM", |s, n| {
        count(n).map(|n| s.context = [n, n])
    }),
    Opt::flag("-h", "show no names", |s| s.hides_names = true),
    Opt::flag("-H", "show them", |s| s.hides_names = false),
    Opt::flag("--full-name", "show paths from the top", |s| {
        s.has_full_names = true
    }),
    Opt::flag("-z --null", "end names with NUL", |s| {
        s.is_nul_separated = true
    }),
    Opt::flag("-a --text", "take binary files as text", |s| {
        s.binary_is_text = Some(true)
    }),
    Opt::flag("-I", "skip them", |s| s.binary_is_text = Some(false)),
    Opt::flag("--cached", "search the index", |s| s.is_cached = true),
    Opt::flag("--untracked", "search untracked files too", |s| {
        s.takes_untracked = true
    }),
    Opt::flag(
        "--no-index",
        "search files whether or not they are tracked",
        |s| s.has_no_index = true,
    ),
    Opt::flag("--exclude-standard", "but not ignored ones", |s| {
        s.heeds_ignore_files = Some(true)
    }),
    Opt::flag("--no-exclude-standard", "ignored ones too", |s| {
        s.heeds_ignore_files = Some(false)
    }),
    Opt::flag("--recurse-submodules", "search submodules too", |s| {
        s.enters_submodules = true
    }),
    Opt::value(
        "--max-depth",
        "N",
        "go down at most N folders",
        |s, depth| {
            s.max_depth = if depth == b"-1" {
                None
            } else {
                Some(count(depth)?)
            };
            Ok(())
        },
    ),
    Opt::flag("-r --recursive", "", |s| s.max_depth = None),
    Opt::flag("--no-recursive", "", |s| s.max_depth = Some(0)),
    Opt::optional("--color", "WHEN", "always, never or auto", |s, when| {
        set(&mut s.color, When::of_option(when)?)
    }),
    Opt::flag("--no-color", "", |s| s.color = Some(When::Never)),
    Opt::value("--threads", "N", "", |_, threads| count(threads).map(drop)),
    Opt::flag("--no-textconv", "", |_| {}),
];

impl Settings {
    /// Fills in the `grep.*` settings.
    pub fn configure(&mut self, repo: &Repo) -> Result<()> {
        let config = &repo.config;
        let usual = if config.is_on("grep.extendedregexp") {
            Syntax::Extended
        } else {
            Syntax::Basic
        };
        let kinds = [
            ("default", usual),
            ("basic", Syntax::Basic),
            ("extended", Syntax::Extended),
            ("fixed", Syntax::Fixed),
            ("perl", Syntax::Perl),
        ];
        self.syntax.get_or_insert(choose(
            "grep.patternType",
            config.get("grep.patterntype").unwrap_or(b"default"),
            &kinds,
        )?);
        self.numbers_lines
            .get_or_insert(config.is_on("grep.linenumber"));
        self.numbers_columns |= config.is_on("grep.column");
        self.has_full_names |= config.is_on("grep.fullname");
        Ok(())
    }
}
