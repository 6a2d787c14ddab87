//! `md5sum` and its relatives, `cksum`, `shasum` and `sum`.

pub(super) mod algorithm;
mod verify;

use data_encoding::HEXLOWER;
use vbash_toolkit::framework::prelude::*;

use self::algorithm::{Algorithm, BLAKE2B_BYTES, Checksum};

const USAGE: &str = "[OPTION]... [FILE]...";
type Run = fn(&Context, Settings, Operands) -> Result<()>;

const fn digest_tool(name: &'static str, summary: &'static str, run: Run) -> Tool<Settings> {
    Tool::new(name, USAGE, summary, DIGEST_OPTIONS, run)
}

pub(super) static MD5SUM: Tool<Settings> =
    digest_tool("md5sum", "Print or check MD5 checksums", |cx, s, files| {
        run(cx, Algorithm::Md5, s, files)
    });
pub(super) static SHA1SUM: Tool<Settings> = digest_tool(
    "sha1sum",
    "Print or check SHA-1 checksums",
    |cx, s, files| run(cx, Algorithm::Sha1, s, files),
);
pub(super) static SHA224SUM: Tool<Settings> = digest_tool(
    "sha224sum",
    "Print or check SHA-224 checksums",
    |cx, s, files| run(cx, Algorithm::Sha224, s, files),
);
pub(super) static SHA256SUM: Tool<Settings> = digest_tool(
    "sha256sum",
    "Print or check SHA-256 checksums",
    |cx, s, files| run(cx, Algorithm::Sha256, s, files),
);
pub(super) static SHA384SUM: Tool<Settings> = digest_tool(
    "sha384sum",
    "Print or check SHA-384 checksums",
    |cx, s, files| run(cx, Algorithm::Sha384, s, files),
);
pub(super) static SHA512SUM: Tool<Settings> = digest_tool(
    "sha512sum",
    "Print or check SHA-512 checksums",
    |cx, s, files| run(cx, Algorithm::Sha512, s, files),
);
pub(super) static B2SUM: Tool<Settings> = Tool::new(
    "b2sum",
    USAGE,
    "Print or check BLAKE2b checksums",
    B2SUM_OPTIONS,
    |cx, s, files| run(cx, Algorithm::Blake2b(BLAKE2B_BYTES), s, files),
);
pub(super) static CKSUM: Tool<Settings> = Tool::new(
    "cksum",
    USAGE,
    "Print or check a CRC or another checksum",
    CKSUM_OPTIONS,
    run_cksum,
);
pub(super) static SHASUM: Tool<Settings> = Tool::new(
    "shasum",
    USAGE,
    "Print or check SHA checksums",
    SHASUM_OPTIONS,
    run_shasum,
);
pub(super) static SUM: Tool<Settings> = Tool::new(
    "sum",
    USAGE,
    "Print 16-bit checksums and block counts",
    SUM_OPTIONS,
    |cx, s, files| run(cx, Algorithm::Bsd, s, files),
);

#[derive(Default)]
pub(super) struct Settings {
    algorithm: Option<Algorithm>,
    /// Lines to check may name any algorithm.
    detects_algorithm: bool,
    length_bits: u64,
    is_binary: Option<bool>,
    is_tagged: Option<bool>,
    zero: bool,
    check: bool,
    ignore_missing: bool,
    strict: bool,
    verbosity: Verbosity,
}

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Verbosity {
    Status,
    Quiet,
    #[default]
    Normal,
    Warn,
}

type Row = Opt<Settings>;

const BINARY: Row = Opt::flag("-b --binary", "mark files as binary, with *", |s| {
    s.is_binary = Some(true)
});
const TEXT: Row = Opt::flag("-t --text", "mark files as text (the default)", |s| {
    s.is_binary = Some(false)
});
const CHECK: Row = Opt::flag(
    "-c --check",
    "read checksums from the files and check them",
    |s| s.check = true,
);
const TAG: Row = Opt::flag("--tag", "print lines that name the algorithm", |s| {
    (s.is_tagged, s.is_binary) = (Some(true), Some(true))
});
const ZERO: Row = Opt::flag(
    "-z --zero",
    "end lines with NUL, and do not escape names",
    |s| s.zero = true,
);
const IGNORE_MISSING: Row = Opt::flag("--ignore-missing", "pass over missing files", |s| {
    s.ignore_missing = true
});
const STRICT: Row = Opt::flag("--strict", "fail on a malformed checksum line", |s| {
    s.strict = true
});
const WARN: Row = Opt::flag("-w --warn", "warn about each malformed line", |s| {
    s.verbosity = Verbosity::Warn
});
const LENGTH: Row = Opt::value(
    "-l --length",
    "BITS",
    "the length of a BLAKE2b digest",
    |s, bits| {
        s.length_bits = parse_number(bits, "invalid length")?;
        Ok(())
    },
);
const QUIET: Row = quiet("--quiet");
const STATUS: Row = status("--status");

const fn quiet(names: &'static str) -> Row {
    Opt::flag(names, "do not print OK for each good file", |s| {
        s.verbosity = Verbosity::Quiet
    })
}

const fn status(names: &'static str) -> Row {
    Opt::flag(names, "print nothing: the status tells the result", |s| {
        s.verbosity = Verbosity::Status
    })
}

const DIGEST_OPTIONS: OptTable<Settings> = opt_table![
    BINARY,
    CHECK,
    TAG,
    TEXT,
    ZERO,
    IGNORE_MISSING,
    QUIET,
    STATUS,
    STRICT,
    WARN,
];
const B2SUM_OPTIONS: OptTable<Settings> = opt_table![
    BINARY,
    CHECK,
    LENGTH,
    TAG,
    TEXT,
    ZERO,
    IGNORE_MISSING,
    QUIET,
    STATUS,
    STRICT,
    WARN,
];

const CKSUM_ALGORITHMS: &[(&str, Algorithm)] = &[
    ("bsd", Algorithm::Bsd),
    ("sysv", Algorithm::Sysv),
    ("crc", Algorithm::Crc),
    ("md5", Algorithm::Md5),
    ("sha1", Algorithm::Sha1),
    ("sha224", Algorithm::Sha224),
    ("sha256", Algorithm::Sha256),
    ("sha384", Algorithm::Sha384),
    ("sha512", Algorithm::Sha512),
    ("blake2b", Algorithm::Blake2b(BLAKE2B_BYTES)),
    ("sm3", Algorithm::Sm3),
];

const CKSUM_OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "-a --algorithm",
        "TYPE",
        "crc, bsd, sysv, md5, sha1, sha224 to sha512, blake2b or sm3",
        |s, name| {
            s.algorithm = Some(choose("--algorithm", name, CKSUM_ALGORITHMS)?);
            Ok(())
        },
    ),
    CHECK,
    LENGTH,
    TAG,
    Opt::flag("--untagged", "print lines as md5sum does", |s| {
        (s.is_tagged, s.is_binary) = (Some(false), None)
    }),
    ZERO,
    IGNORE_MISSING,
    QUIET,
    STATUS,
    STRICT,
    WARN,
    Opt::unsupported("--debug", "there is no choice of implementation to report"),
];

const SHASUM_OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "-a --algorithm",
        "BITS",
        "1 (the default), 224, 256, 384, 512, 512224 or 512256",
        |s, bits| {
            s.algorithm = Some(match bits {
                b"1" => Algorithm::Sha1,
                b"224" => Algorithm::Sha224,
                b"256" => Algorithm::Sha256,
                b"384" => Algorithm::Sha384,
                b"512" => Algorithm::Sha512,
                b"512224" => Algorithm::Sha512To224,
                b"512256" => Algorithm::Sha512To256,
                _ => {
                    return Err(Error::new(
                        "Unrecognized algorithm\nType shasum -h for help",
                    ));
                }
            });
            Ok(())
        },
    ),
    BINARY,
    CHECK,
    TAG,
    TEXT,
    IGNORE_MISSING,
    quiet("-q --quiet"),
    status("-s --status"),
    STRICT,
    WARN,
    Opt::unsupported("-U --UNIVERSAL -0 --01", "files are read as bytes"),
];

const SUM_OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-r",
        "use BSD's algorithm and 1K blocks (the default)",
        |s| s.algorithm = Some(Algorithm::Bsd),
    ),
    Opt::flag(
        "-s --sysv",
        "use System V's algorithm and 512-byte blocks",
        |s| s.algorithm = Some(Algorithm::Sysv),
    ),
];

fn run_cksum(cx: &Context, mut settings: Settings, files: Operands) -> Result<()> {
    if settings.check && settings.algorithm.is_some_and(Algorithm::is_traditional) {
        return Err(Error::new(
            "--check is not supported with --algorithm={bsd,sysv,crc}",
        ));
    }
    settings.detects_algorithm = settings.algorithm.is_none();
    (settings.is_tagged, settings.is_binary) = (
        Some(settings.is_tagged != Some(false) && !settings.check),
        None,
    );
    run(cx, Algorithm::Crc, settings, files)
}

fn run_shasum(cx: &Context, mut settings: Settings, files: Operands) -> Result<()> {
    settings.detects_algorithm = settings.algorithm.is_none();
    run(cx, Algorithm::Sha1, settings, files)
}

fn run(cx: &Context, default: Algorithm, settings: Settings, files: Operands) -> Result<()> {
    let algorithm = with_length(
        cx,
        settings.algorithm.unwrap_or(default),
        settings.length_bits,
    )?;
    settings.validate()?;
    if settings.check {
        return verify::check_lists(cx, algorithm, &settings, &files);
    }
    cx.each_input(&files, |name, input| {
        match algorithm.checksum(input)? {
            Checksum::Digest(digest) => print_digest(&cx.out, algorithm, &settings, name, &digest)?,
            Checksum::Sum { value, size } => {
                match algorithm {
                    Algorithm::Bsd => write!(cx.out, "{value:05} {:5}", size.div_ceil(1024))?,
                    Algorithm::Sysv => write!(cx.out, "{value} {}", size.div_ceil(512))?,
                    _ => write!(cx.out, "{value} {size}")?,
                }
                if !files.is_empty() {
                    cx.out.write(&[b" ", name].concat())?;
                }
            }
        }
        cx.out.byte(if settings.zero { 0 } else { b'\n' })
    })
}

fn with_length(cx: &Context, algorithm: Algorithm, bits: u64) -> Result<Algorithm> {
    let problem = match algorithm {
        _ if bits == 0 => return Ok(algorithm),
        _ if !bits.is_multiple_of(8) => "length is not a multiple of 8",
        Algorithm::Blake2b(_) if bits <= 512 => return Ok(Algorithm::Blake2b(bits as usize / 8)),
        Algorithm::Blake2b(_) => "maximum digest length for ‘BLAKE2b’ is 512 bits",
        _ => {
            return Err(Error::new(
                "--length is only supported with --algorithm=blake2b",
            ));
        }
    };
    cx.warn(format_args!("invalid length: ‘{bits}’"))?;
    Err(Error::new(problem))
}

impl Settings {
    fn validate(&self) -> Result<()> {
        let is_tagged = self.is_tagged == Some(true);
        let conflicts = [
            (
                is_tagged && self.is_binary == Some(false),
                "--tag does not support --text mode",
            ),
            (
                self.check && self.zero,
                "the --zero option is not supported when verifying checksums",
            ),
            (
                self.check && is_tagged,
                "the --tag option is meaningless when verifying checksums",
            ),
            (
                self.check && self.is_binary.is_some(),
                "the --binary and --text options are meaningless when verifying checksums",
            ),
        ];
        let for_checking = [
            (self.ignore_missing, "ignore-missing"),
            (self.verbosity == Verbosity::Status, "status"),
            (self.verbosity == Verbosity::Warn, "warn"),
            (self.verbosity == Verbosity::Quiet, "quiet"),
            (self.strict, "strict"),
        ];
        if let Some((_, message)) = conflicts.iter().find(|(applies, _)| *applies) {
            return Err(Error::usage(message));
        }
        for_checking
            .iter()
            .find(|(is_given, _)| *is_given && !self.check)
            .map_or(Ok(()), |(_, name)| {
                Err(Error::usage(format_args!(
                    "the --{name} option is meaningful only when verifying checksums"
                )))
            })
    }
}

fn print_digest(
    out: &Output,
    algorithm: Algorithm,
    settings: &Settings,
    name: &[u8],
    digest: &[u8],
) -> Result<()> {
    let needs_escapes = !settings.zero && name.find_byteset(b"\\\n\r").is_some();
    let name = if needs_escapes { &escape(name) } else { name };
    let hex = HEXLOWER.encode(digest);
    if needs_escapes {
        out.byte(b'\\')?;
    }
    if settings.is_tagged != Some(true) {
        write!(
            out,
            "{hex} {}",
            if settings.is_binary == Some(true) {
                '*'
            } else {
                ' '
            }
        )?;
        return out.write(name);
    }
    out.write(algorithm.describe().0.as_bytes())?;
    if matches!(algorithm, Algorithm::Blake2b(..BLAKE2B_BYTES)) {
        write!(out, "-{}", digest.len() * 8)?;
    }
    out.write(&[b" (", name, b") = ", hex.as_bytes()].concat())
}

fn escape(name: &[u8]) -> Vec<u8> {
    name.replace("\\", "\\\\")
        .replace("\n", "\\n")
        .replace("\r", "\\r")
}
