//! `sdiff`, which is `diff -y` with other letters for its options.

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::push;

/// The options for diff.
type Passed = Vec<Vec<u8>>;

pub(super) static SDIFF: Tool<Passed> = Tool::new(
    "sdiff",
    "[OPTION]... FILE1 FILE2",
    "Compare two files side by side",
    OPTIONS,
    run,
)
.failure_status(2)
.usage_hint(super::usage_hint);

/// An option with no value, and diff's name for it.
macro_rules! flag {
    ($names:literal, $help:literal, $in_diff:literal) => {
        Opt::flag($names, $help, |passed| passed.push($in_diff.into()))
    };
}

#[rustfmt::skip]
const OPTIONS: OptTable<Passed> = opt_table![
    flag!("-i --ignore-case", "ignore letter case", "-i"),
    flag!("-E --ignore-tab-expansion", "take a tab for the spaces that it stands for", "-E"),
    flag!("-Z --ignore-trailing-space", "ignore blanks at the end of a line", "-Z"),
    flag!("-b --ignore-space-change", "ignore the number of blanks", "-b"),
    flag!("-W --ignore-all-space", "ignore all blanks", "-w"),
    flag!("-B --ignore-blank-lines", "ignore changes of empty lines", "-B"),
    Opt::value("-I --ignore-matching-lines", "RE", "ignore changes of lines that match", |s, it| pass(s, "-I", it)),
    flag!("--strip-trailing-cr", "read CRLF as LF", "--strip-trailing-cr"),
    flag!("-a --text", "take all files for text", "-a"),
    Opt::value("-w --width", "NUM", "use NUM columns (130)", |s, width| pass(s, "-W", width)),
    flag!("-l --left-column", "print common lines on the left only", "--left-column"),
    flag!("-s --suppress-common-lines", "print no common lines", "--suppress-common-lines"),
    flag!("-t --expand-tabs", "print spaces for tabs", "-t"),
    Opt::value("--tabsize", "NUM", "put tab stops every NUM columns (8)", |s, size| pass(s, "--tabsize", size)),
    flag!("-d --minimal", "find the smallest set of changes", "-d"),
    flag!("-H --speed-large-files", "expect large files with few changes", "-H"),
    Opt::unsupported("-o --output", "there is no interactive merge: use diff3 -m or diff -D"),
    Opt::unsupported("--diff-program", "the comparison is always diff's"),
];

fn pass(passed: &mut Passed, option: &str, value: &[u8]) -> Result<()> {
    push(passed, option)?;
    push(passed, value)
}

fn run(cx: &Context, passed: Passed, files: Operands) -> Result<()> {
    match files.get(2) {
        Some(extra) => return Err(super::extra_operand(extra)),
        None if files.len() < 2 => return Err(super::missing_operand(cx, files.last())),
        None => {}
    }
    let mut argv = vec![b"diff".to_vec(), b"-y".to_vec()];
    argv.extend(passed);
    argv.push(b"--".into());
    argv.extend(files);
    cx.set_status(cx.run(argv)?.code());
    Ok(())
}
