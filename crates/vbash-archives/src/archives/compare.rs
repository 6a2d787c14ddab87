//! `zdiff`, `zcmp` and their siblings, which compare what compressed files hold.

use vbash_toolkit::framework::prelude::*;

pub(super) static ZDIFF: Tool<()> = Tool::new(
    "zdiff",
    "[OPTION]... FILE1 [FILE2]",
    "Run diff on files that may be compressed",
    opt_table![],
    run,
)
.raw()
.failure_status(2)
.notes(
    "A file's suffix tells its format. FILE2 is FILE1 without that suffix, unless it is given.\n\
     The options are passed on.",
);
const CMP: &str = "Run cmp on files that may be compressed";
pub(super) static ZCMP: Tool<()> = ZDIFF.alias("zcmp", CMP);
pub(super) static BZDIFF: Tool<()> = ZDIFF.alias("bzdiff", "The same as zdiff");
pub(super) static BZCMP: Tool<()> = ZDIFF.alias("bzcmp", CMP);
pub(super) static XZDIFF: Tool<()> = ZDIFF.alias("xzdiff", "The same as zdiff");
pub(super) static XZCMP: Tool<()> = ZDIFF.alias("xzcmp", CMP);

/// A suffix, what it stands for once the file is decompressed, and the program that does that.
const SUFFIXES: &[(&str, &str, &str)] = &[
    (".gz", "", "gzip"),
    (".z", "", "gzip"),
    (".tgz", ".tar", "gzip"),
    (".bz2", "", "bzip2"),
    (".tbz", ".tar", "bzip2"),
    (".tbz2", ".tar", "bzip2"),
    (".xz", "", "xz"),
    (".lzma", "", "xz"),
    (".txz", ".tar", "xz"),
    (".zst", "", "zstd"),
];

/// The name of the decompressed file, and the program that makes it.
fn format_of(name: &[u8]) -> Option<(Vec<u8>, &'static str)> {
    SUFFIXES.iter().find_map(|&(suffix, plain, program)| {
        let stem = name.strip_suffix(suffix.as_bytes())?;
        Some(([stem, plain.as_bytes()].concat(), program))
    })
}

/// The options and the files. The options whose letters are `with_value` take the next word.
fn split_arguments(arguments: Operands, with_value: &[u8]) -> (Operands, Operands) {
    let mut options = Operands::new();
    let mut files = Operands::new();
    let mut words = arguments.into_iter();
    while let Some(word) = words.next() {
        match word[..] {
            [b'-', b'-'] => files.extend(&mut words),
            [b'-', letter] if with_value.contains(&letter) => {
                options.push(word);
                options.extend(words.next());
            }
            [b'-', _, ..] => options.push(word),
            _ => files.push(word),
        }
    }
    (options, files)
}

fn run(cx: &Context, (): (), arguments: Operands) -> Result<()> {
    let (program, with_value) = if cx.name().ends_with("cmp") {
        ("cmp", "in")
    } else {
        ("diff", "CDFILSUWXx")
    };
    let (options, files) = split_arguments(arguments, with_value.as_bytes());
    let files = match &files[..] {
        [first, second] if first == b"-" && second == b"-" => return Ok(()),
        [first, second] => [first.clone(), second.clone()],
        [only] => match format_of(only) {
            Some((plain, _)) => [only.clone(), plain],
            None => {
                let problem = Error::new("unknown compressed file extension");
                return Err(problem.context(only.as_bstr()));
            }
        },
        _ => return Err(Error::usage("invalid number of operands")),
    };

    let mut argv = [vec![program.into()], options, vec![b"--".into()]].concat();
    // The last stream is standard input. One before it is descriptor 5, as with the real scripts.
    let mut streams = Vec::new();
    let mut children = Vec::new();
    let mut names = Vec::new();
    for name in files.into_iter().rev() {
        let decompressor = match format_of(&name) {
            Some((_, decompressor)) => decompressor,
            None if name == b"-" => own_decompressor(cx.name()),
            None => {
                names.push(name);
                continue;
            }
        };
        if name != b"-" {
            cx.stat(&name).context(|| name.as_bstr())?;
        }
        let (reader, writer) = vbash_kernel::pipe();
        let command = vec![decompressor.into(), b"-cdfq".into(), b"--".into(), name];
        children.push(cx.spawn(move |child| {
            child.set_fd(1, writer)?;
            child.exec(command)
        })?);
        let (fd, path) = if streams.is_empty() {
            (0, "-")
        } else {
            (5, "/dev/fd/5")
        };
        streams.push((fd, reader));
        names.push(path.into());
    }
    argv.extend(names.into_iter().rev());
    let status = cx.run_child(|child| {
        for (fd, reader) in streams {
            child.set_fd(fd, reader)?;
        }
        child.exec(argv)
    })?;
    cx.set_status(status.code());
    for child in &children {
        // One that a closed pipe ended had nothing more to tell.
        if matches!(cx.wait(child)?, vbash_kernel::Status::Exited(1..)) {
            cx.set_status(2);
        }
    }
    Ok(())
}

fn own_decompressor(command: &str) -> &'static str {
    match command.as_bytes() {
        [b'b', ..] => "bzip2",
        [b'x', ..] => "xz",
        _ => "gzip",
    }
}
