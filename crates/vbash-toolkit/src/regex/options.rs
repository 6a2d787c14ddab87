//! How a pattern is read.

/// The language of a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Syntax {
    /// Plain text.
    Fixed,
    /// POSIX basic, with GNU's extensions: sed, diff.
    Basic,
    /// Basic, but a misplaced interval is text and a backwards range is empty: expr, csplit, nl.
    LenientBasic,
    /// POSIX extended, with GNU's extensions: bash's `=~`.
    Extended,
    /// Extended, but an unmatched `)` is an error.
    SedExtended,
    /// Basic, but a misplaced interval is text.
    GrepBasic,
    /// Extended, but a misplaced operator or a malformed interval is tolerated.
    GrepExtended,
    /// gawk's: extended, with C's escapes (in brackets too), `\y` for a word boundary, and no back-references.
    Awk,
    /// find's default: `+` and `?` as in extended, `\(` and `\|` as in basic, and no intervals or classes.
    Emacs,
    /// PCRE's, where `\d`, `\w` and `\b` know only ASCII.
    Perl,
    /// jq's: Perl's, but with Unicode classes, and `$` also matches before a final newline.
    Oniguruma,
    /// That of Rust's regex crate: rg and fd.
    Rust,
}

/// What a match must span.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Extent {
    /// Anything.
    #[default]
    Anywhere,
    /// Text with no word character on either side.
    Word,
    /// The whole text, or a whole line if `multiline` is set.
    Whole,
}

/// A syntax and its flags. Start from [`Options::new`]: `Options { ignore_case, ..Options::new(syntax, utf8) }`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    /// The pattern's language.
    pub syntax: Syntax,
    /// Whether characters are UTF-8, rather than bytes. An invalid byte is then matched only by itself.
    pub utf8: bool,
    /// Whether letter case is ignored.
    pub ignore_case: bool,
    /// Whether `^` and `$` also match at the ends of lines.
    pub multiline: bool,
    /// What ends a line for `multiline`.
    pub line_terminator: u8,
    /// Whether `.` matches a newline. It does by default in the POSIX syntaxes.
    pub dot_all: bool,
    /// Perl's `x` flag: blanks and comments in the pattern are ignored.
    pub ignore_whitespace: bool,
    /// Whether the longest match wins, rather than the first alternative. It does by default in the POSIX syntaxes.
    pub longest: bool,
    /// Whether GNU's operators, such as `\w` and `\+`, are plain characters.
    pub posix_only: bool,
    /// Whether `[:space:]` without its outer brackets is an error. It is by default in grep's syntaxes.
    pub refuses_bare_class: bool,
    /// Whether a `)` that closes no group is a plain character in every syntax.
    pub forgives_parenthesis: bool,
    /// What a match must span.
    pub extent: Extent,
}

impl Options {
    /// The default flags of `syntax`.
    pub const fn new(syntax: Syntax, utf8: bool) -> Self {
        let is_posix = !matches!(syntax, Syntax::Perl | Syntax::Oniguruma | Syntax::Rust);
        Self {
            syntax,
            utf8,
            ignore_case: false,
            multiline: false,
            line_terminator: b'\n',
            dot_all: is_posix,
            ignore_whitespace: false,
            longest: is_posix,
            posix_only: false,
            refuses_bare_class: matches!(syntax, Syntax::GrepBasic | Syntax::GrepExtended),
            forgives_parenthesis: false,
            extent: Extent::Anywhere,
        }
    }

    /// Whether `\w` and `\b` go beyond ASCII.
    pub(super) fn has_unicode_classes(&self) -> bool {
        self.utf8 && self.syntax != Syntax::Perl
    }
}
