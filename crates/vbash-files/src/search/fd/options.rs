//! The options of `fd`.

use std::ops::RangeInclusive;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::{push, set};

use super::exec::Template;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Language {
    #[default]
    Regex,
    Glob,
    Fixed,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Type {
    Kind(Kind),
    Executable,
    Empty,
}

#[derive(Default)]
pub(in crate::search) struct Settings {
    pub(super) patterns: Vec<Vec<u8>>,
    pub(super) language: Language,
    pub(super) ignores_case: Option<bool>,
    pub(super) matches_full_path: bool,
    pub(super) types: Vec<Type>,
    pub(super) extensions: Vec<Vec<u8>>,
    pub(super) sizes: Vec<RangeInclusive<u64>>,
    pub(super) newer_than: Option<Vec<u8>>,
    pub(super) older_than: Option<Vec<u8>>,
    pub(super) owner: Option<Vec<u8>>,
    pub(super) min_depth: Option<usize>,
    pub(super) max_depth: Option<usize>,
    pub(super) prunes: bool,

    pub(super) base: Option<Vec<u8>>,
    pub(super) search_paths: Vec<Vec<u8>>,
    pub(super) excluded: Vec<Vec<u8>>,
    pub(super) ignore_files: Vec<Vec<u8>>,
    pub(super) shows_hidden: bool,
    pub(super) no_ignore: bool,
    pub(super) no_ignore_vcs: bool,
    pub(super) no_ignore_parent: bool,
    pub(super) no_global_ignore: bool,
    pub(super) no_require_git: bool,
    pub(super) follows_links: bool,
    pub(super) stays_on_device: bool,

    pub(super) is_absolute: bool,
    pub(super) strips_dot: bool,
    pub(super) ends_with_nul: bool,
    pub(super) separator: Option<Vec<u8>>,
    pub(super) has_color: Option<bool>,
    pub(super) lists_details: bool,
    pub(super) max_results: Option<usize>,
    pub(super) is_quiet: bool,
    pub(super) shows_errors: bool,
    pub(super) commands: Vec<Template>,
    pub(super) batch_size: Option<usize>,
}

const TYPES: &[(&str, Type)] = &[
    ("file", Type::Kind(Kind::File)),
    ("directory", Type::Kind(Kind::Directory)),
    ("symlink", Type::Kind(Kind::Symlink)),
    ("l", Type::Kind(Kind::Symlink)),
    ("socket", Type::Kind(Kind::Socket)),
    ("s", Type::Kind(Kind::Socket)),
    ("pipe", Type::Kind(Kind::Fifo)),
    ("executable", Type::Executable),
    ("x", Type::Executable),
    ("empty", Type::Empty),
    ("e", Type::Empty),
];

pub(super) const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-H --hidden", "include hidden files", |s| {
        s.shows_hidden = true
    }),
    Opt::flag("--no-hidden", "", |s| s.shows_hidden = false),
    Opt::flag(
        "-I --no-ignore",
        "heed no ignore files but those of --ignore-file",
        |s| s.no_ignore = true,
    ),
    Opt::flag("--ignore", "", |s| s.no_ignore = false),
    Opt::flag("--no-ignore-vcs", "do not heed git's ignore files", |s| {
        s.no_ignore_vcs = true
    }),
    Opt::flag("--ignore-vcs", "", |s| s.no_ignore_vcs = false),
    Opt::flag(
        "--no-require-git",
        "heed .gitignore outside repositories too",
        |s| s.no_require_git = true,
    ),
    Opt::flag(
        "--no-ignore-parent",
        "do not heed the ignore files above PATH",
        |s| s.no_ignore_parent = true,
    ),
    Opt::flag(
        "--no-global-ignore-file",
        "do not heed ~/.config/fd/ignore",
        |s| s.no_global_ignore = true,
    ),
    Opt::flag("-u --unrestricted", "the same as -HI", |s| {
        (s.shows_hidden, s.no_ignore) = (true, true)
    }),
    Opt::value(
        "--ignore-file",
        "FILE",
        "heed this ignore file too",
        |s, file| push(&mut s.ignore_files, file),
    ),
    Opt::value(
        "-E --exclude",
        "GLOB",
        "leave out what matches",
        |s, glob| push(&mut s.excluded, glob),
    ),
    Opt::flag(
        "-s --case-sensitive",
        "heed case; by default only a capital does",
        |s| s.ignores_case = Some(false),
    ),
    Opt::flag("-i --ignore-case", "ignore case", |s| {
        s.ignores_case = Some(true)
    }),
    Opt::flag("-g --glob", "patterns are globs", |s| {
        s.language = Language::Glob
    }),
    Opt::flag("--regex", "patterns are regular expressions", |s| {
        s.language = Language::Regex
    }),
    Opt::flag(
        "-F --fixed-strings --literal",
        "patterns are plain text",
        |s| s.language = Language::Fixed,
    ),
    Opt::value(
        "--and",
        "PATTERN",
        "require this pattern too",
        |s, pattern| push(&mut s.patterns, pattern),
    ),
    Opt::flag(
        "-p --full-path",
        "match the absolute path, not the name",
        |s| s.matches_full_path = true,
    ),
    Opt::value(
        "-t --type",
        "TYPE",
        "f, d, l, s, p, x (executable) or e (empty)",
        |s, name| push(&mut s.types, choose("--type", name, TYPES)?),
    ),
    Opt::value(
        "-e --extension",
        "EXT",
        "keep names with this extension",
        |s, extension| {
            push(
                &mut s.extensions,
                [b".", extension.trim_start_with(|c| c == '.')]
                    .concat()
                    .to_ascii_lowercase(),
            )
        },
    ),
    Opt::value(
        "-S --size",
        "[+-]SIZE",
        "keep files of at least, at most or exactly SIZE",
        |s, size| {
            let invalid = || {
                Error::usage(format_args!(
                    "'{}' is not a valid size constraint",
                    size.as_bstr()
                ))
            };
            push(&mut s.sizes, size_range(size).ok_or_else(invalid)?)
        },
    ),
    Opt::value(
        "--changed-within --change-newer-than --newer --changed-after",
        "WHEN",
        "keep newer files",
        |s, when| set(&mut s.newer_than, when),
    ),
    Opt::value(
        "--changed-before --change-older-than --older",
        "WHEN",
        "keep older files",
        |s, when| set(&mut s.older_than, when),
    ),
    Opt::value(
        "-o --owner",
        "USER:GROUP",
        "keep their files; ! inverts a part",
        |s, owner| set(&mut s.owner, owner),
    ),
    Opt::value(
        "-d --max-depth --maxdepth",
        "NUM",
        "descend at most NUM levels",
        |s, n| set(&mut s.max_depth, number(n)?),
    ),
    Opt::value(
        "--min-depth",
        "NUM",
        "keep what is at least NUM levels deep",
        |s, n| set(&mut s.min_depth, number(n)?),
    ),
    Opt::value("--exact-depth", "NUM", "both of these", |s, n| {
        number(n).map(|depth| (s.min_depth, s.max_depth) = (Some(depth), Some(depth)))
    }),
    Opt::flag("--prune", "do not enter directories that match", |s| {
        s.prunes = true
    }),
    Opt::flag("-L --follow --dereference", "follow links", |s| {
        s.follows_links = true
    }),
    Opt::flag("--no-follow", "", |s| s.follows_links = false),
    Opt::flag(
        "--one-file-system --mount --xdev",
        "do not enter other filesystems",
        |s| s.stays_on_device = true,
    ),
    Opt::value("--base-directory", "DIR", "work in DIR", |s, folder| {
        set(&mut s.base, folder)
    }),
    Opt::value("--search-path", "DIR", "search DIR", |s, folder| {
        push(&mut s.search_paths, folder)
    }),
    Opt::flag("-a --absolute-path", "show absolute paths", |s| {
        s.is_absolute = true
    }),
    Opt::flag("--relative-path", "", |s| s.is_absolute = false),
    Opt::flag(
        "--strip-cwd-prefix",
        "leave out ./ with -0, -x and -X too",
        |s| s.strips_dot = true,
    ),
    Opt::flag("-l --list-details", "list as ls -l does", |s| {
        s.lists_details = true
    }),
    Opt::flag("-0 --print0", "end paths with NUL", |s| {
        s.ends_with_nul = true
    }),
    Opt::value(
        "--path-separator",
        "SEP",
        "print SEP for /",
        |s, separator| set(&mut s.separator, separator),
    ),
    Opt::value("-c --color", "WHEN", "auto, always or never", |s, when| {
        let words = [
            ("auto", None),
            ("always", Some(true)),
            ("never", Some(false)),
        ];
        choose("--color", when, &words).map(|has_color| s.has_color = has_color)
    }),
    Opt::value("--max-results", "NUM", "stop after NUM results", |s, n| {
        number(n).map(|most| s.max_results = Some(most).filter(|&most| most > 0))
    }),
    Opt::flag("-1", "stop after one result", |s| s.max_results = Some(1)),
    Opt::flag(
        "-q --quiet --has-results",
        "print nothing; the status tells",
        |s| s.is_quiet = true,
    ),
    Opt::flag("--show-errors", "tell of what cannot be read", |s| {
        s.shows_errors = true
    }),
    Opt::value(
        "-x --exec",
        "COMMAND...",
        "run COMMAND, which ends at ;, for each result",
        |s, words| push(&mut s.commands, Template::new(words, false)),
    ),
    Opt::value(
        "-X --exec-batch",
        "COMMAND...",
        "run it once, for all of them",
        |s, words| push(&mut s.commands, Template::new(words, true)),
    ),
    Opt::value(
        "--batch-size",
        "NUM",
        "give -X at most NUM at a time",
        |s, n| set(&mut s.batch_size, number(n)?),
    ),
    Opt::value(
        "-j --threads",
        "NUM",
        "has no effect: results come in order",
        |_, n| number(n).map(drop),
    ),
];

fn number(argument: &[u8]) -> Result<usize> {
    parse_number(argument, "invalid number")
}

fn size_range(text: &[u8]) -> Option<RangeInclusive<u64>> {
    let lower = text.to_str().ok()?.to_lowercase();
    let unsigned = lower.trim_start_matches(['+', '-']);
    let (digits, unit) = unsigned.split_at(unsigned.find(|c: char| !c.is_ascii_digit())?);
    let scale = match unit.strip_suffix('b').unwrap_or(unit).as_bytes() {
        [] => 1,
        [prefix, binary @ ..] if matches!(binary, [] | [b'i']) => {
            (if binary.is_empty() { 1000u64 } else { 1024 })
                .pow(b"kmgt".find_byte(*prefix)? as u32 + 1)
        }
        _ => return None,
    };
    let size = digits.parse::<u64>().ok()?.checked_mul(scale)?;
    Some(match text[0] {
        b'+' => size..=u64::MAX,
        b'-' => 0..=size,
        _ => size..=size,
    })
}
