//! `diff3`

use std::ops::Range;

use vbash_toolkit::diff::chomp;
use vbash_toolkit::diff::engine;
use vbash_toolkit::diff::engine::three_way::{self, Block};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::push;

use super::ranges::{command_letter, first_and_last};
use super::{extra_operand, looks_binary, missing_operand, strip_carriage_returns};

pub(super) static DIFF3: Tool<Settings> = Tool::new(
    "diff3",
    "[OPTION]... MINE OLD YOURS",
    "Compare or merge three files",
    OPTIONS,
    run,
)
.failure_status(2)
.usage_hint(super::usage_hint);

const MINE: usize = 0;
const OLD: usize = 1;
const YOURS: usize = 2;

/// Which of your changes are taken over.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Selection {
    ShowAll,
    ShowOverlap,
    Every,
    EasyOnly,
    OverlapOnly,
}

#[derive(Default)]
pub(super) struct Settings {
    selections: Vec<Selection>,
    merge: bool,
    write_and_quit: bool,
    text: bool,
    strip_trailing_cr: bool,
    initial_tab: bool,
    labels: Vec<Vec<u8>>,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-A --show-all",
        "take all changes, and bracket conflicts",
        |s| s.selections.push(Selection::ShowAll),
    ),
    Opt::flag(
        "-e --ed",
        "print an ed script that brings your changes to mine",
        |s| s.selections.push(Selection::Every),
    ),
    Opt::flag("-E --show-overlap", "the same, and bracket overlaps", |s| {
        s.selections.push(Selection::ShowOverlap)
    }),
    Opt::flag(
        "-3 --easy-only",
        "take only the changes that do not overlap",
        |s| s.selections.push(Selection::EasyOnly),
    ),
    Opt::flag("-x -X --overlap-only", "take only those that do", |s| {
        s.selections.push(Selection::OverlapOnly)
    }),
    Opt::flag("-i", "end an ed script with w and q", |s| {
        s.write_and_quit = true
    }),
    Opt::flag(
        "-m --merge",
        "print the merged file, by default as with -A",
        |s| s.merge = true,
    ),
    Opt::flag("-a --text", "treat all files as text", |s| s.text = true),
    Opt::flag(
        "--strip-trailing-cr",
        "drop a carriage return before a newline",
        |s| s.strip_trailing_cr = true,
    ),
    Opt::flag(
        "-T --initial-tab",
        "put a tab before each line, so that tabs line up",
        |s| s.initial_tab = true,
    ),
    Opt::value(
        "-L --label",
        "LABEL",
        "show this instead of a file's name",
        |s, label| {
            if s.labels.len() < 3 {
                push(&mut s.labels, label)
            } else {
                Err(Error::usage("too many file label options"))
            }
        },
    ),
    Opt::unsupported("--diff-program", "the files are compared directly"),
];

fn run(cx: &Context, settings: Settings, names: Operands) -> Result<()> {
    let selection = settings
        .selections
        .first()
        .copied()
        .or(settings.merge.then_some(Selection::ShowAll));
    let brackets = matches!(selection, Some(Selection::ShowAll | Selection::ShowOverlap));
    let is_mixed = settings
        .selections
        .iter()
        .any(|&other| Some(other) != selection);
    if is_mixed
        || settings.write_and_quit && settings.merge
        || !settings.labels.is_empty() && !brackets
    {
        return Err(Error::usage("incompatible options"));
    }
    let [mine, old, yours] = &names[..] else {
        return Err(names.get(3).map_or_else(
            || missing_operand(cx, names.last()),
            |extra| extra_operand(extra),
        ));
    };
    if names.iter().filter(|name| *name == b"-").count() > 1 {
        return Err(Error::new("'-' specified for more than one input file"));
    }
    let texts = [
        read(cx, &settings, mine)?,
        read(cx, &settings, old)?,
        read(cx, &settings, yours)?,
    ];
    let lines = [
        engine::split_lines(&texts[0])?,
        engine::split_lines(&texts[1])?,
        engine::split_lines(&texts[2])?,
    ];
    let files = lines.each_ref().map(|lines| &lines[..]);
    let blocks = three_way::blocks(
        files,
        if selection.is_some() || yours == b"-" {
            OLD
        } else {
            YOURS
        },
    )?;
    let labels =
        [MINE, OLD, YOURS].map(|file| &settings.labels.get(file).unwrap_or(&names[file])[..]);
    let printer = Printer {
        cx,
        files,
        labels,
        shows_old: selection == Some(Selection::ShowAll),
    };
    let Some(selection) = selection else {
        return blocks.iter().try_for_each(|block| {
            printer.compare(block, if settings.initial_tab { "\t" } else { "  " })
        });
    };
    let taken = blocks.iter().filter(|block| selection.takes(block));
    let taken = taken.map(|block| (block, brackets && block.odd_one != Some(YOURS)));
    cx.set_status(taken.clone().any(|(_, is_conflict)| is_conflict).into());
    if settings.merge {
        return printer.merge(taken);
    }
    taken.rev().try_for_each(|(block, is_conflict)| {
        if is_conflict {
            printer.ed_conflict(block)
        } else {
            printer.ed(block)
        }
    })?;
    if settings.write_and_quit {
        cx.out.write(b"w\nq\n")
    } else {
        Ok(())
    }
}

fn read(cx: &Context, settings: &Settings, name: &[u8]) -> Result<Buffer> {
    let mut text = cx
        .input(name)
        .and_then(|mut input| input.read_all())
        .context(|| name.as_bstr())?;
    if !settings.text && looks_binary(&text) {
        return Err(Error::new(format_args!(
            "{}: binary files are compared only with --text",
            name.as_bstr()
        )));
    }
    if settings.strip_trailing_cr {
        strip_carriage_returns(&mut text)?;
    }
    Ok(text)
}

impl Selection {
    fn takes(self, block: &Block) -> bool {
        match block.odd_one {
            Some(MINE) => false,
            Some(OLD) => self == Self::ShowAll,
            Some(_) => self != Self::OverlapOnly,
            None => self != Self::EasyOnly,
        }
    }
}

struct Printer<'a> {
    cx: &'a Context<'a>,
    files: [&'a [&'a [u8]]; 3],
    labels: [&'a [u8]; 3],
    shows_old: bool,
}

impl Printer<'_> {
    fn lines(&self, block: &Block, file: usize) -> &[&[u8]] {
        &self.files[file][block.lines[file].clone()]
    }

    fn copy(&self, lines: &[&[u8]]) -> Result<()> {
        lines.iter().try_for_each(|line| self.cx.out.write(line))
    }

    fn bracket(&self, mark: &str, file: usize) -> Result<()> {
        write!(self.cx.out, "{} ", mark.repeat(7))
            .and_then(|()| self.cx.out.line(self.labels[file]))
    }

    /// The text that two files share is printed once, after both their ranges.
    fn compare(&self, block: &Block, indent: &str) -> Result<()> {
        let out = &self.cx.out;
        writeln!(
            out,
            "===={}",
            block
                .odd_one
                .map(|file| (file + 1).to_string())
                .unwrap_or_default()
        )?;
        for file in if block.odd_one == Some(OLD) {
            [MINE, YOURS, OLD]
        } else {
            [MINE, OLD, YOURS]
        } {
            writeln!(
                out,
                "{}:{}{}",
                file + 1,
                first_and_last(&block.lines[file], ','),
                command_letter(&block.lines[file], &(0..1))
            )?;
            let is_shared = block
                .odd_one
                .is_some_and(|odd_one| file == usize::from(odd_one == MINE));
            for line in self.lines(block, file).iter().filter(|_| !is_shared) {
                let note: &[u8] = if line.ends_with(b"\n") {
                    b""
                } else {
                    b"\n\\ No newline at end of file\n"
                };
                self.copy(&[indent.as_bytes(), line, note])?;
            }
        }
        Ok(())
    }

    fn merge<'b>(&self, blocks: impl Iterator<Item = (&'b Block, bool)>) -> Result<()> {
        let mut copied = 0;
        for (block, is_conflict) in blocks {
            self.copy(&self.files[MINE][copied..block.lines[MINE].start])?;
            copied = block.lines[MINE].end;
            let part = |mark, file| {
                self.bracket(mark, file)
                    .and_then(|()| self.copy(self.lines(block, file)))
            };
            if is_conflict {
                part("<", block.odd_one.unwrap_or(MINE))?;
                if block.odd_one.is_none() && self.shows_old {
                    part("|", OLD)?;
                }
                self.cx.out.line(b"=======")?;
            }
            self.copy(self.lines(block, YOURS))?;
            if is_conflict {
                self.bracket(">", YOURS)?;
            }
        }
        self.copy(&self.files[MINE][copied..])
    }

    fn ed(&self, block: &Block) -> Result<()> {
        let [mine, _, yours] = &block.lines;
        writeln!(
            self.cx.out,
            "{}{}",
            first_and_last(mine, ','),
            command_letter(mine, yours)
        )?;
        if yours.is_empty() {
            return Ok(());
        }
        self.end_input(
            self.input(block, YOURS)?,
            mine.start..mine.start + yours.len(),
        )
    }

    fn ed_conflict(&self, block: &Block) -> Result<()> {
        let (out, [mine, old, yours]) = (&self.cx.out, &block.lines);
        writeln!(out, "{}a", mine.end)?;
        let mut has_dots = false;
        if block.odd_one.is_none() {
            if self.shows_old {
                self.bracket("|", OLD)?;
                has_dots = self.input(block, OLD)?;
            }
            out.line(b"=======")?;
            has_dots |= self.input(block, YOURS)?;
        }
        self.bracket(">", YOURS)?;
        self.end_input(
            has_dots,
            mine.end + 1..mine.end + 2 + old.len() + yours.len(),
        )?;
        writeln!(out, "{}a", mine.start)?;
        self.bracket("<", block.odd_one.unwrap_or(MINE))?;
        has_dots = false;
        if block.odd_one.is_some() {
            has_dots = self.input(block, OLD)?;
            out.line(b"=======")?;
        }
        self.end_input(has_dots, mine.start + 1..mine.start + 1 + old.len())
    }

    /// Lines for ed's input mode, where a leading dot is doubled. Tells whether there was one.
    fn input(&self, block: &Block, file: usize) -> Result<bool> {
        for line in self.lines(block, file) {
            self.copy(&[
                if line.starts_with(b".") { b"." } else { b"" },
                chomp(line),
                b"\n",
            ])?;
        }
        Ok(self
            .lines(block, file)
            .iter()
            .any(|line| line.starts_with(b".")))
    }

    fn end_input(&self, has_dots: bool, lines: Range<usize>) -> Result<()> {
        self.cx.out.line(b".")?;
        if has_dots {
            writeln!(self.cx.out, "{}s/^\\.//", first_and_last(&lines, ','))
        } else {
            Ok(())
        }
    }
}
