//! The options of `rg`.

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::{push, set};
use vbash_toolkit::regex::Extent;

use super::colors::Colors;
use crate::listing::attributes::Time;
use crate::search::lines::Selection;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Case {
    #[default]
    Sensitive,
    Insensitive,
    Smart,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Engine {
    #[default]
    Rust,
    Perl,
    Either,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Mode {
    #[default]
    Lines,
    Json,
    Count,
    CountMatches,
    FilesWithMatches,
    FilesWithout,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    Path,
    By(Time),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TypeChange {
    Add,
    Clear,
    Select,
    Negate,
}

#[derive(Default)]
pub(in crate::search) struct Settings {
    pub(super) arguments: Operands,
    pub(super) no_config: bool,
    pub(super) patterns: Vec<Vec<u8>>,
    pub(super) pattern_files: Vec<Vec<u8>>,
    pub(super) is_fixed: bool,
    pub(super) case: Case,
    pub(super) extent: Extent,
    pub(super) engine: Engine,
    pub(super) no_unicode: bool,
    pub(super) dot_all: bool,
    pub(super) crlf: bool,
    pub(super) selection: Selection,
    /// Whether `-C` set the context, which `-A` and `-B` then replace.
    is_context_even: bool,
    pub(super) encoding: Option<Vec<u8>>,
    pub(super) searches_binary: bool,
    pub(super) searches_archives: bool,
    pub(super) preprocessor: Option<Vec<u8>>,
    pub(super) preprocessor_globs: Vec<(String, bool)>,

    pub(super) mode: Mode,
    pub(super) lists_files: bool,
    pub(super) lists_types: bool,
    pub(super) is_quiet: bool,
    pub(super) has_stats: bool,
    pub(super) includes_zero: bool,
    pub(super) only_matching: bool,
    pub(super) is_vimgrep: bool,
    pub(super) replacement: Option<Vec<u8>>,
    pub(super) shows_names: Option<bool>,
    pub(super) shows_numbers: Option<bool>,
    pub(super) shows_columns: Option<bool>,
    pub(super) shows_offsets: bool,
    pub(super) has_headings: Option<bool>,
    pub(super) has_color: Option<bool>,
    pub(super) colors: Colors,
    pub(super) ends_names_with_nul: bool,
    pub(super) trims: bool,
    pub(super) max_columns: usize,
    pub(super) previews: bool,
    /// `Some(None)` after `--no-context-separator`.
    pub(super) context_separator: Option<Option<Vec<u8>>>,
    pub(super) match_field_separator: Option<Vec<u8>>,
    pub(super) context_field_separator: Option<Vec<u8>>,
    pub(super) path_separator: Option<Vec<u8>>,
    pub(super) is_line_buffered: bool,
    pub(super) hides_errors: bool,
    pub(super) shows_version: bool,

    pub(super) globs: Vec<(String, bool)>,
    pub(super) globs_ignore_case: bool,
    pub(super) types: Vec<(TypeChange, String)>,
    pub(super) shows_hidden: bool,
    pub(super) follows_links: bool,
    pub(super) stays_on_device: bool,
    pub(super) max_depth: Option<usize>,
    pub(super) max_size: Option<u64>,
    pub(super) order: Option<Order>,
    pub(super) is_reversed: bool,
    pub(super) unrestricted: u8,
    pub(super) no_ignore: bool,
    pub(super) no_ignore_dot: bool,
    pub(super) no_ignore_exclude: bool,
    pub(super) no_ignore_files: bool,
    pub(super) no_ignore_global: bool,
    pub(super) no_ignore_parent: bool,
    pub(super) no_ignore_vcs: bool,
    pub(super) no_require_git: bool,
    pub(super) ignore_files: Vec<Vec<u8>>,
    pub(super) ignore_files_ignore_case: bool,
}

/// An option that turns `field` on, and an unlisted one that turns it off again.
macro_rules! switches {
    ($($on:literal $off:literal $help:literal $($field:ident).+,)* ; $($other:expr,)*) => {
        opt_table![$($other,)* $(Opt::flag($on, $help, |s| s.$($field).+ = true), Opt::flag($off, "", |s| s.$($field).+ = false),)*]
    };
}

pub(super) const OPTIONS: OptTable<Settings> = switches![
    "-F --fixed-strings" "--no-fixed-strings" "patterns are plain text" is_fixed,
    "-v --invert-match" "--no-invert-match" "select the lines that do not match" selection.is_inverted,
    "-U --multiline" "--no-multiline" "let matches span lines" selection.is_multiline,
    "--multiline-dotall" "--no-multiline-dotall" "with -U, let . match a newline" dot_all,
    "--no-unicode --no-pcre2-unicode" "--unicode --pcre2-unicode" "match bytes, not characters" no_unicode,
    "--crlf" "--no-crlf" "let $ match before a carriage return" crlf,
    "--binary" "--no-binary" "search the binary files in directories too" searches_binary,
    "-z --search-zip" "--no-search-zip" "search in compressed files" searches_archives,
    "--stats" "--no-stats" "add statistics" has_stats,
    "--trim" "--no-trim" "remove blanks from the start of lines" trims,
    "--max-columns-preview" "--no-max-columns-preview" "with -M, show the start of long lines" previews,
    "--line-buffered" "--no-line-buffered --block-buffered --no-block-buffered" "flush after each line" is_line_buffered,
    "--no-messages" "--messages" "say nothing of files that cannot be read" hides_errors,
    "--glob-case-insensitive" "--no-glob-case-insensitive" "make -g ignore case" globs_ignore_case,
    "-. --hidden" "--no-hidden" "search hidden files" shows_hidden,
    "-L --follow" "--no-follow" "follow links" follows_links,
    "--one-file-system" "--no-one-file-system" "do not enter other filesystems" stays_on_device,
    "--no-ignore" "--ignore" "heed no ignore files but those of --ignore-file" no_ignore,
    "--no-ignore-dot" "--ignore-dot" "do not heed .ignore" no_ignore_dot,
    "--no-ignore-exclude" "--ignore-exclude" "do not heed .git/info/exclude" no_ignore_exclude,
    "--no-ignore-files" "--ignore-files" "do not heed --ignore-file" no_ignore_files,
    "--no-ignore-global" "--ignore-global" "do not heed git's core.excludesFile" no_ignore_global,
    "--no-ignore-parent" "--ignore-parent" "do not heed the ignore files above PATH" no_ignore_parent,
    "--no-ignore-vcs" "--ignore-vcs" "do not heed git's ignore files" no_ignore_vcs,
    "--no-require-git" "--require-git" "heed .gitignore outside repositories too" no_require_git,
    "--ignore-file-case-insensitive" "--no-ignore-file-case-insensitive" "ignore case in ignore files" ignore_files_ignore_case,
    ;
    Opt::value("-e --regexp", "PATTERN", "search for PATTERN", |s, pattern| push(&mut s.patterns, pattern)),
    Opt::value("-f --file", "FILE", "take patterns from FILE", |s, file| push(&mut s.pattern_files, file)),
    Opt::flag("-i --ignore-case", "ignore case", |s| s.case = Case::Insensitive),
    Opt::flag("-s --case-sensitive", "heed case", |s| s.case = Case::Sensitive),
    Opt::flag("-S --smart-case", "ignore case unless the pattern has a capital", |s| s.case = Case::Smart),
    Opt::flag("-w --word-regexp", "match whole words", |s| s.extent = Extent::Word),
    Opt::flag("-x --line-regexp", "match whole lines", |s| s.extent = Extent::Whole),
    Opt::flag("-P --pcre2", "use Perl's syntax, with look-around", |s| s.engine = Engine::Perl),
    Opt::flag("--auto-hybrid-regex", "use it where the pattern needs it", |s| s.engine = Engine::Either),
    Opt::flag("--no-pcre2 --no-auto-hybrid-regex", "", |s| s.engine = Engine::Rust),
    Opt::value("--engine", "NAME", "default, pcre2 or auto", |s, name| {
        let engines = [("default", Engine::Rust), ("pcre2", Engine::Perl), ("auto", Engine::Either)];
        choose("--engine", name, &engines).map(|engine| s.engine = engine)
    }),
    Opt::value("-m --max-count", "NUM", "stop after NUM lines of each file", |s, n| {
        number(n).map(|n| s.selection.max_count = n as u64)
    }),
    Opt::flag("-a --text", "take binary files as text", |s| s.selection.detects_binary = false),
    Opt::flag("--no-text", "", |s| s.selection.detects_binary = true),
    Opt::flag("--null-data", "lines end with NUL", |s| s.selection.terminator = 0),
    Opt::value("-E --encoding", "NAME", "decode the files; none keeps a BOM", |s, name| set(&mut s.encoding, name)),
    Opt::flag("--no-encoding", "", |s| s.encoding = None),
    Opt::value("--pre", "COMMAND", "search what COMMAND FILE prints", |s, program| set(&mut s.preprocessor, program)),
    Opt::flag("--no-pre", "", |s| s.preprocessor = None),
    Opt::value("--pre-glob", "GLOB", "use --pre only on these files", |s, glob| {
        push(&mut s.preprocessor_globs, (text(glob), false))
    }),
    Opt::value("-A --after-context", "NUM", "show NUM lines after each", |s, n| {
        number(n).map(|n| s.uneven_context().after = n)
    }),
    Opt::value("-B --before-context", "NUM", "show NUM lines before each", |s, n| {
        number(n).map(|n| s.uneven_context().before = n)
    }),
    Opt::value("-C --context", "NUM", "show NUM lines around each", |s, n| number(n).map(|n| s.even_context(n))),
    Opt::flag("--passthru --passthrough", "show every line", |s| {
        s.even_context(0);
        s.selection.passes_all = true
    }),
    Opt::flag("-c --count", "count the matching lines of each file", |s| s.mode = Mode::Count),
    Opt::flag("--count-matches", "count the matches of each file", |s| s.mode = Mode::CountMatches),
    Opt::flag("--include-zero", "show counts of 0 too", |s| s.includes_zero = true),
    Opt::flag("-l --files-with-matches", "list the files that match", |s| s.mode = Mode::FilesWithMatches),
    Opt::flag("--files-without-match", "list the files that do not", |s| s.mode = Mode::FilesWithout),
    Opt::flag("--files", "list the files that would be searched", |s| s.lists_files = true),
    Opt::flag("--json", "print JSON lines", |s| s.mode = Mode::Json),
    Opt::flag("--no-json", "", |s| s.mode = if s.mode == Mode::Json { Mode::Lines } else { s.mode }),
    Opt::flag("-q --quiet", "print nothing, and stop at the first match", |s| s.is_quiet = true),
    Opt::flag("-o --only-matching", "show only the parts that match", |s| s.only_matching = true),
    Opt::value("-r --replace", "TEXT", "show TEXT, with $1 or $name, for each match", |s, text| {
        set(&mut s.replacement, text)
    }),
    Opt::flag("--vimgrep", "show FILE:LINE:COLUMN: and the line for each match", |s| s.is_vimgrep = true),
    Opt::flag("-H --with-filename", "show file names", |s| s.shows_names = Some(true)),
    Opt::flag("-I --no-filename", "do not show them", |s| s.shows_names = Some(false)),
    Opt::flag("-n --line-number", "show line numbers", |s| s.shows_numbers = Some(true)),
    Opt::flag("-N --no-line-number", "do not show them", |s| s.shows_numbers = Some(false)),
    Opt::flag("--column", "show the column of the first match", |s| s.shows_columns = Some(true)),
    Opt::flag("--no-column", "", |s| s.shows_columns = Some(false)),
    Opt::flag("-b --byte-offset", "show offsets in bytes", |s| s.shows_offsets = true),
    Opt::flag("--heading", "show each file's name once, above its lines", |s| s.has_headings = Some(true)),
    Opt::flag("--no-heading", "show it on each line", |s| s.has_headings = Some(false)),
    Opt::flag("-p --pretty", "the same as --color always --heading -n", |s| {
        (s.has_color, s.has_headings, s.shows_numbers) = (Some(true), Some(true), Some(true))
    }),
    Opt::value("--color", "WHEN", "never, auto, always or ansi", |s, when| {
        let words = [("never", Some(false)), ("auto", None), ("always", Some(true)), ("ansi", Some(true))];
        choose("--color", when, &words).map(|has_color| s.has_color = has_color)
    }),
    Opt::value("--colors", "SPEC", "set a color, such as match:fg:blue", |s, spec| s.colors.change(&text(spec))),
    Opt::flag("-0 --null", "end file names with NUL", |s| s.ends_names_with_nul = true),
    Opt::value("-M --max-columns", "NUM", "leave out lines of more bytes", |s, n| number(n).map(|n| s.max_columns = n)),
    Opt::value("--context-separator", "SEP", "print SEP between groups of lines", |s, separator| {
        set(&mut s.context_separator, Some(unescaped(separator)))
    }),
    Opt::flag("--no-context-separator", "print nothing between them", |s| s.context_separator = Some(None)),
    Opt::value("--field-match-separator", "SEP", "print SEP for the : on a matching line", |s, separator| {
        set(&mut s.match_field_separator, unescaped(separator))
    }),
    Opt::value("--field-context-separator", "SEP", "print SEP for the - on other lines", |s, separator| {
        set(&mut s.context_field_separator, unescaped(separator))
    }),
    Opt::value("--path-separator", "SEP", "print SEP for / in names", |s, sep| set(&mut s.path_separator, unescaped(sep))),
    Opt::value("-g --glob", "GLOB", "search only what matches; !GLOB leaves out", |s, glob| {
        push(&mut s.globs, (text(glob), false))
    }),
    Opt::value("--iglob", "GLOB", "the same, ignoring case", |s, glob| push(&mut s.globs, (text(glob), true))),
    Opt::value("-t --type", "TYPE", "search only this type of file", |s, name| s.change_type(TypeChange::Select, name)),
    Opt::value("-T --type-not", "TYPE", "leave out this type", |s, name| s.change_type(TypeChange::Negate, name)),
    Opt::value("--type-add", "TYPE:GLOB", "add a glob to a type", |s, spec| s.change_type(TypeChange::Add, spec)),
    Opt::value("--type-clear", "TYPE", "forget a type's globs", |s, name| s.change_type(TypeChange::Clear, name)),
    Opt::flag("--type-list", "list the types", |s| s.lists_types = true),
    Opt::value("--max-depth --maxdepth", "NUM", "descend at most NUM levels", |s, n| set(&mut s.max_depth, number(n)?)),
    Opt::value("--max-filesize", "SIZE", "leave out larger files", |s, size| {
        set(&mut s.max_size, parse_size(size, "invalid size")?)
    }),
    Opt::value("--sort", "KEY", "path, modified, accessed, created or none", |s, key| s.sort(key, false)),
    Opt::value("--sortr", "KEY", "the same, in reverse", |s, key| s.sort(key, true)),
    Opt::flag("--sort-files --no-sort-files", "", |s| (s.order, s.is_reversed) = (None, false)),
    Opt::flag("-u --unrestricted", "--no-ignore; twice, --hidden too; thrice, --binary too", |s| {
        s.unrestricted = s.unrestricted.saturating_add(1)
    }),
    Opt::value("--ignore-file", "FILE", "heed this ignore file too", |s, file| push(&mut s.ignore_files, file)),
    Opt::flag("--no-config", "do not read the options in $RIPGREP_CONFIG_PATH", |s| s.no_config = true),
    Opt::flag("--mmap --no-mmap --no-ignore-messages --ignore-messages", "has no effect", |_| {}),
    Opt::value("-j --threads", "NUM", "has no effect: files are searched in order", |_, n| number(n).map(drop)),
    Opt::value("--dfa-size-limit --regex-size-limit", "SIZE", "has no effect: the memory budget holds", |_, size| {
        parse_size(size, "invalid size").map(drop)
    }),
    Opt::flag("-V", "show the version", |s| s.shows_version = true),
    Opt::unsupported("--debug --trace", "there is no debugging output"),
    Opt::unsupported("--pcre2-version", "Perl's syntax has an engine of its own here"),
];

impl Settings {
    fn even_context(&mut self, lines: usize) {
        self.selection = Selection {
            before: lines,
            after: lines,
            passes_all: false,
            ..self.selection
        };
        self.is_context_even = true;
    }

    fn uneven_context(&mut self) -> &mut Selection {
        if self.is_context_even {
            self.even_context(0);
        }
        self.is_context_even = false;
        &mut self.selection
    }

    fn change_type(&mut self, change: TypeChange, argument: &[u8]) -> Result<()> {
        push(&mut self.types, (change, text(argument)))
    }

    fn sort(&mut self, key: &[u8], is_reversed: bool) -> Result<()> {
        let by = |time| Some(Order::By(time));
        let keys = [
            ("path", Some(Order::Path)),
            ("modified", by(Time::Modified)),
            ("accessed", by(Time::Accessed)),
            ("created", by(Time::Created)),
            ("none", None),
        ];
        choose("--sort", key, &keys)
            .map(|order| (self.order, self.is_reversed) = (order, is_reversed))
    }
}

fn number(argument: &[u8]) -> Result<usize> {
    parse_number(argument, "invalid number")
}

fn text(argument: &[u8]) -> String {
    argument.to_str_lossy().into()
}

fn unescaped(argument: &[u8]) -> Vec<u8> {
    <Vec<u8> as bstr::ByteVec>::unescape_bytes(text(argument))
}
