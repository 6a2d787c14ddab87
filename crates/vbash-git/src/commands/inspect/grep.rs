//! `git grep`

use vbash_toolkit::regex::{Extent, Options, Regex, Syntax};

use crate::cli::{Args, NO_COLOR, Row, refuse_color};
use crate::diff::is_binary;
use crate::paths::{Attribute, Pathspec, Quoting};
use crate::prelude::*;
use crate::revision::Selection;
use crate::worktree::Scan;

#[derive(Clone, Copy, Default, PartialEq)]
enum Answer {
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
    patterns: Vec<Vec<u8>>,
    syntax: Option<Syntax>,
    extent: Extent,
    ignores_case: bool,
    is_inverted: bool,
    answer: Answer,
    context: [usize; 2],
    most: Option<usize>,
    numbers_lines: bool,
    hides_names: bool,
    has_full_names: bool,
    is_nul_separated: bool,
    /// Whether binary files are searched as text, or skipped.
    binary_is_text: Option<bool>,
    is_cached: bool,
    takes_untracked: bool,
}

pub static GREP: Row<Settings> = Row::new(
    "git grep",
    "[OPTION]... PATTERN [TREE]... [--] [PATH]...",
    "Search tracked files",
    &[OPTIONS],
    run,
);

const OPTIONS: &[Opt<Settings>] = &[
    Opt::value("-e", "PATTERN", "search for this too", |s, pattern| {
        push(&mut s.patterns, pattern)
    }),
    Opt::flag("-E --extended-regexp", "patterns are extended", |s| {
        s.syntax = Some(Syntax::Extended)
    }),
    Opt::flag("-G --basic-regexp", "they are basic", |s| s.syntax = None),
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
        s.numbers_lines = true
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
    Opt::optional("--color", "WHEN", NO_COLOR, refuse_color),
    Opt::flag("--no-color -r --recursive", "", |_| {}),
];

struct Search<'a> {
    repo: &'a Repo<'a>,
    settings: &'a Settings,
    regex: Regex,
    quoting: Quoting,
}

fn run(repo: &Repo, mut settings: Settings, mut args: Args) -> Result<()> {
    if settings.patterns.is_empty() {
        let words = Some(&mut args.words)
            .filter(|words| !words.is_empty())
            .or(args.paths.as_mut())
            .filter(|words| !words.is_empty());
        settings
            .patterns
            .push(words.ok_or_else(|| fatal!("no pattern given"))?.remove(0));
    }
    let usual = Options::new(settings.syntax.unwrap_or(Syntax::Basic), repo.cx.is_utf8());
    let options = Options {
        ignore_case: settings.ignores_case,
        extent: settings.extent,
        ..usual
    };
    let regex = Regex::any_of(
        settings
            .patterns
            .iter()
            .flat_map(|pattern| pattern.split_str("\n")),
        options,
    )?;
    let search = Search {
        repo,
        settings: &settings,
        regex,
        quoting: Quoting::of(&repo.config, settings.is_nul_separated)?,
    };
    let selection = Selection::parse(repo, args)?;
    let paths = Pathspec::parse_here(repo, &selection.paths)?;
    repo.cx.set_status(1);
    for tip in &selection.tips {
        repo.each_file(
            repo.require(&tip.name, ObjectKind::Tree)?,
            &paths,
            &mut |path, version| {
                if version.mode.is_regular() {
                    search.file(&bytes![tip.name, ":"], path, &repo.blob(version.id)?)
                } else {
                    Ok(())
                }
            },
        )?;
    }
    if selection.has_revisions {
        Ok(())
    } else {
        search.work_tree(&paths)
    }
}

impl Search<'_> {
    fn work_tree(&self, paths: &Pathspec) -> Result<()> {
        let (repo, index) = (self.repo, self.repo.index()?);
        let mut names = if self.settings.takes_untracked {
            Scan::new(repo, &index, paths)?.run()?.untracked
        } else {
            Buffer::new()
        };
        index
            .select(paths)?
            .drain(..)
            .try_for_each(|(path, _)| names.push_owning(path.len(), path))?;
        sort_by(&mut names, Vec::cmp)?;
        let mut probe = repo.probe();
        for path in names.iter() {
            match index.get(path).filter(|_| self.settings.is_cached) {
                Some(entry) if entry.version.mode.is_regular() => {
                    self.file(b"", path, &repo.blob(entry.version.id)?)?
                }
                None if probe.stat(path)?.is_some_and(|file| file.is_file()) => {
                    self.file(b"", path, &repo.cx.read_file(&repo.work_path(path)?)?)?
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn file(&self, tree: &[u8], path: &[u8], text: &[u8]) -> Result<()> {
        let (cx, settings) = (self.repo.cx, self.settings);
        let is_binary = settings.binary_is_text != Some(true)
            && match self.repo.attributes_of(path, ["diff"])? {
                [Attribute::Unset] => true,
                [Attribute::Set] => false,
                _ => is_binary(text),
            };
        if is_binary && settings.binary_is_text == Some(false) {
            return Ok(());
        }
        let (mut lines, mut selected) = (Buffer::new(), Buffer::new());
        if settings.is_inverted || self.regex.find_line(text, 0, b'\n')?.is_some() {
            text.lines_with_terminator()
                .try_for_each(|line| lines.push(line.strip_suffix(b"\n").unwrap_or(line)))?;
        }
        for (number, line) in lines.iter().enumerate() {
            if Some(selected.len()) != settings.most
                && self.regex.is_match(line)? != settings.is_inverted
            {
                selected.push(number)?;
            }
        }
        if selected.is_empty() != (settings.answer == Answer::OtherNames) {
            return Ok(());
        }
        let name = bytes![
            tree,
            self.quoting.relative(
                path,
                if settings.has_full_names {
                    b""
                } else {
                    &self.repo.prefix
                }
            )
        ];
        match settings.answer {
            Answer::Status => {}
            Answer::Names | Answer::OtherNames => {
                cx.out.write(&bytes![name, self.quoting.terminator()])?
            }
            Answer::Count => self.line(&name, ":", None, selected.len().to_string().as_bytes())?,
            _ if is_binary => cx.out.line(&bytes!["Binary file ", name, " matches"])?,
            _ => self.lines(&name, &lines, &selected)?,
        }
        cx.set_status(0);
        Ok(())
    }

    fn lines(&self, name: &[u8], lines: &[&[u8]], selected: &[usize]) -> Result<()> {
        let ([before, after], mut next) = (self.settings.context, None);
        for &number in selected {
            let first = number.saturating_sub(before).max(next.unwrap_or(0));
            if before + after > 0 && next.map_or(self.repo.cx.status() == 0, |next| first > next) {
                self.repo.cx.out.line(b"--")?;
            }
            let end = *next.insert(lines.len().min(number + after + 1));
            for (shown, text) in (first..end).map(|at| (at, lines[at])) {
                match selected.binary_search(&shown) {
                    Ok(_) if self.settings.answer == Answer::Matches => {
                        self.regex.matches(text).try_for_each(|found| {
                            self.line(name, ":", Some(shown), found?.text(0, text))
                        })?
                    }
                    found => self.line(
                        name,
                        if found.is_ok() { ":" } else { "-" },
                        Some(shown),
                        text,
                    )?,
                }
            }
        }
        Ok(())
    }

    fn line(&self, name: &[u8], separator: &str, number: Option<usize>, text: &[u8]) -> Result<()> {
        let (out, separator) = (
            &self.repo.cx.out,
            if self.settings.is_nul_separated {
                "\0"
            } else {
                separator
            },
        );
        if !self.settings.hides_names {
            out.write(&bytes![name, separator])?;
        }
        number
            .filter(|_| self.settings.numbers_lines)
            .map_or(Ok(()), |number| write!(out, "{}{separator}", number + 1))?;
        tick().and_then(|()| out.line(text))
    }
}
