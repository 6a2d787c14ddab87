//! The options of gzip, bzip2, xz and zstd.

use vbash_toolkit::framework::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Compress,
    Decompress,
    Test,
    List,
}

#[derive(Default)]
pub(in crate::archives) struct Settings {
    pub(super) operation: Option<Operation>,
    pub(super) level: Option<u32>,
    pub(super) to_stdout: bool,
    pub(super) force: bool,
    pub(super) keep: Option<bool>,
    pub(super) quiet: bool,
    pub(super) verbose: bool,
    pub(super) recursive: bool,
    /// Whether gzip saves or restores the name and time. It saves them unless told not to, and restores them if told to.
    pub(super) name: Option<bool>,
    pub(super) suffix: Option<Vec<u8>>,
    pub(super) output: Option<Vec<u8>>,
}

/// The options that all four have, and then a tool's own.
macro_rules! options {
    ($($own:expr),* $(,)?) => {opt_table![
        Opt::flag("-c --stdout --to-stdout", "write to standard output, and keep the input", |s| s.to_stdout = true),
        Opt::flag("-d --decompress --uncompress", "decompress", |s| s.operation = Some(Operation::Decompress)),
        Opt::flag("-t --test", "check compressed files", |s| s.operation = Some(Operation::Test)),
        Opt::flag("-f --force", "overwrite files, and take links; with -dc, pass other data on", |s| s.force = true),
        Opt::flag("-k --keep", "keep the input files", |s| s.keep = Some(true)),
        Opt::flag("-q --quiet", "print no warnings", |s| s.quiet = true),
        Opt::flag("-v --verbose", "name each file, with the space saved", |s| s.verbose = true),
        Opt::digits("the level: 1 is fastest, 9 smallest", |s, level| parse_number(level, "invalid level").map(|level| s.level = Some(level))),
        Opt::flag("--fast", "level 1", |s| s.level = Some(1)),
        Opt::flag("--best", "level 9", |s| s.level = Some(9)),
        $($own),*
    ]};
}

const COMPRESS: Opt<Settings> = Opt::flag("-z --compress", "compress", |s| {
    s.operation = Some(Operation::Compress)
});
const RECURSIVE: Opt<Settings> = Opt::flag("-r --recursive", "work on the files in folders", |s| {
    s.recursive = true
});
const SUFFIX: Opt<Settings> = Opt::value(
    "-S --suffix",
    "SUFFIX",
    "use this suffix for compressed files",
    |s, suffix| {
        if suffix.is_empty() || suffix.contains(&b'/') {
            return Err(Error::new(format_args!("invalid suffix {}", quote(suffix))));
        }
        s.suffix = Some(suffix.into());
        Ok(())
    },
);
const THREADS: Opt<Settings> = Opt::value("-T --threads", "NUM", "has no effect", |_, count| {
    parse_number::<u32>(count, "invalid number of threads").map(drop)
});

pub(super) const GZIP: OptTable<Settings> = options![
    RECURSIVE,
    SUFFIX,
    Opt::flag("-l --list", "show the sizes of compressed files", |s| s
        .operation =
        Some(Operation::List)),
    Opt::flag(
        "-n --no-name",
        "do not save or restore the name and time",
        |s| s.name = Some(false)
    ),
    Opt::flag("-N --name", "save or restore the name and time", |s| s
        .name =
        Some(true)),
    Opt::unsupported(
        "--rsyncable --synchronous -a --ascii",
        "it is not implemented"
    ),
];

pub(super) const BZIP2: OptTable<Settings> = options![
    COMPRESS,
    Opt::flag("-s --small", "use less memory: level 2", |s| s.level =
        Some(2))
];

pub(super) const XZ: OptTable<Settings> = options![
    COMPRESS,
    SUFFIX,
    THREADS,
    Opt::flag(
        "-e --extreme",
        "has no effect: the level alone decides",
        |_| {}
    ),
    Opt::unsupported(
        "-l --list -F --format -C --check -M --memlimit --lzma1 --lzma2 --x86 --delta",
        "it is not implemented"
    ),
];

pub(super) const ZSTD: OptTable<Settings> = options![
    COMPRESS,
    RECURSIVE,
    THREADS,
    Opt::value("-o", "FILE", "write to this file", |s, file| {
        s.output = Some(file.into());
        Ok(())
    }),
    Opt::flag("--rm", "remove the input files", |s| s.keep = Some(false)),
    Opt::flag("--ultra --no-progress", "has no effect", |_| {}),
    Opt::unsupported(
        "-l --list -D --train --long --format --adapt --patch-from",
        "it is not implemented"
    ),
];
