//! The options of `patch`.

use vbash_toolkit::diff::patchfile::Format;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Verbosity {
    Silent,
    #[default]
    Usual,
    Verbose,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum ReadOnly {
    Ignore,
    #[default]
    Warn,
    Fail,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Zone {
    Utc,
    Local,
}

#[derive(Default)]
pub(in crate::diff) struct Settings {
    pub(super) strip: Option<usize>,
    pub(super) fuzz: Option<usize>,
    pub(super) ignore_blanks: bool,
    pub(super) format: Option<Format>,
    pub(super) forward: bool,
    pub(super) reverse: bool,
    pub(super) input: Option<Vec<u8>>,
    pub(super) output: Option<Vec<u8>>,
    pub(super) reject_file: Option<Vec<u8>>,
    pub(super) reject_format: Option<Format>,
    pub(super) ifdef: Option<Vec<u8>>,
    pub(super) remove_empty: bool,
    pub(super) set_time: Option<Zone>,
    pub(super) backup: bool,
    pub(super) backup_if_mismatch: Option<bool>,
    pub(super) version_control: Option<Vec<u8>>,
    pub(super) prefix: Option<Vec<u8>>,
    pub(super) basename_prefix: Option<Vec<u8>>,
    pub(super) suffix: Option<Vec<u8>>,
    pub(super) batch: bool,
    pub(super) force: bool,
    pub(super) verbosity: Verbosity,
    pub(super) dry_run: bool,
    pub(super) posix: bool,
    pub(super) directory: Option<Vec<u8>>,
    pub(super) binary: bool,
    pub(super) read_only: ReadOnly,
    pub(super) follow_symlinks: bool,
}

pub(super) const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "-p --strip",
        "NUM",
        "drop this many leading folders from file names",
        |s, count| set(&mut s.strip, number(count, "strip count")?),
    ),
    Opt::value(
        "-F --fuzz",
        "NUM",
        "let this many lines of context differ, instead of 2",
        |s, count| set(&mut s.fuzz, number(count, "fuzz factor")?),
    ),
    Opt::flag(
        "-l --ignore-whitespace",
        "let any blanks match any others",
        |s| s.ignore_blanks = true,
    ),
    Opt::flag("-c --context", "read a context diff", |s| {
        s.format = Some(Format::Context)
    }),
    Opt::flag("-n --normal", "read a normal diff", |s| {
        s.format = Some(Format::Normal)
    }),
    Opt::flag("-u --unified", "read a unified diff", |s| {
        s.format = Some(Format::Unified)
    }),
    Opt::flag(
        "-N --forward",
        "skip patches that seem reversed or already applied",
        |s| s.forward = true,
    ),
    Opt::flag("-R --reverse", "undo the patch", |s| s.reverse = true),
    Opt::value(
        "-i --input",
        "FILE",
        "read the patch from this file",
        |s, file| set(&mut s.input, file),
    ),
    Opt::value(
        "-o --output",
        "FILE",
        "write the patched files here",
        |s, file| set(&mut s.output, file),
    ),
    Opt::value(
        "-r --reject-file",
        "FILE",
        "write rejects here; - drops them",
        |s, file| set(&mut s.reject_file, file),
    ),
    Opt::value(
        "--reject-format",
        "FORMAT",
        "write rejects as context or unified diffs",
        |s, format| {
            let formats = [("context", Format::Context), ("unified", Format::Unified)];
            set(
                &mut s.reject_format,
                choose("--reject-format", format, &formats)?,
            )
        },
    ),
    Opt::value(
        "-D --ifdef",
        "NAME",
        "keep both versions, under #ifdef NAME",
        |s, name| set(&mut s.ifdef, name),
    ),
    Opt::flag(
        "-E --remove-empty-files",
        "remove the files that end up empty",
        |s| s.remove_empty = true,
    ),
    Opt::flag(
        "-Z --set-utc",
        "give files the times in the patch, read as UTC",
        |s| s.set_time = Some(Zone::Utc),
    ),
    Opt::flag("-T --set-time", "the same, read as local time", |s| {
        s.set_time = Some(Zone::Local)
    }),
    Opt::flag("-b --backup", "back up each file", |s| s.backup = true),
    Opt::flag(
        "--backup-if-mismatch",
        "back up a file that does not match exactly",
        |s| s.backup_if_mismatch = Some(true),
    ),
    Opt::flag("--no-backup-if-mismatch", "do not", |s| {
        s.backup_if_mismatch = Some(false)
    }),
    Opt::value(
        "-V --version-control",
        "STYLE",
        "name backups: simple, numbered or existing",
        |s, style| set(&mut s.version_control, style),
    ),
    Opt::value(
        "-B --prefix",
        "PREFIX",
        "put this before a backup's path",
        |s, text| set(&mut s.prefix, text),
    ),
    Opt::value(
        "-Y --basename-prefix",
        "PREFIX",
        "put this before its name",
        |s, text| set(&mut s.basename_prefix, text),
    ),
    Opt::value(
        "-z --suffix",
        "SUFFIX",
        "end its name so, instead of .orig",
        |s, text| set(&mut s.suffix, text),
    ),
    Opt::flag(
        "-t --batch",
        "ask nothing, and undo a patch that seems reversed",
        |s| s.batch = true,
    ),
    Opt::flag(
        "-f --force",
        "ask nothing, and never take a patch to be reversed",
        |s| s.force = true,
    ),
    Opt::flag("-s --quiet --silent", "print only errors", |s| {
        s.verbosity = Verbosity::Silent
    }),
    Opt::flag("--verbose", "tell of each step", |s| {
        s.verbosity = Verbosity::Verbose
    }),
    Opt::flag("--dry-run", "change no file", |s| s.dry_run = true),
    Opt::flag(
        "--posix",
        "take the first name that exists, and remove no file",
        |s| s.posix = true,
    ),
    Opt::value(
        "-d --directory",
        "FOLDER",
        "change to this folder first",
        |s, folder| set(&mut s.directory, folder),
    ),
    Opt::flag(
        "--binary",
        "keep the carriage returns of a patch with CRLF line ends",
        |s| s.binary = true,
    ),
    Opt::value(
        "--read-only",
        "ACTION",
        "for a read-only file: ignore, warn or fail",
        |s, action| {
            let actions = [
                ("ignore", ReadOnly::Ignore),
                ("warn", ReadOnly::Warn),
                ("fail", ReadOnly::Fail),
            ];
            choose("--read-only", action, &actions).map(|action| s.read_only = action)
        },
    ),
    Opt::flag(
        "--follow-symlinks",
        "read a file through a symbolic link, and replace the link",
        |s| s.follow_symlinks = true,
    ),
    Opt::value(
        "-g --get",
        "0",
        "get no file from RCS or SCCS, which is the only choice",
        |_, choice| {
            if choice == b"0" {
                Ok(())
            } else {
                Err(Error::new(
                    "getting files from RCS or SCCS is not supported",
                ))
            }
        },
    ),
    Opt::unsupported(
        "-e --ed",
        "add a line with w to the script, and give it to ed",
    ),
    Opt::unsupported(
        "-m --merge",
        "apply the patch to its own base, and merge with diff3 -m",
    ),
    Opt::unsupported("--quoting-style", "names are always quoted as for a shell"),
];

fn number(text: &[u8], what: &str) -> Result<usize> {
    let complaint =
        |problem| Error::new(format_args!("**** {what} {} is {problem}", text.as_bstr()));
    let number: i32 = parse_number(text, what).map_err(|_| complaint("not a number"))?;
    number.try_into().map_err(|_| complaint("negative"))
}
