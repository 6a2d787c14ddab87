//! `stat`

use vbash_kernel::{FsStats, Timestamp};
use vbash_toolkit::accounts::name_of;
use vbash_toolkit::clock::{self, TimeZone};
use vbash_toolkit::format::{Dialect, Escape, Spec};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::mode;

use super::attributes::{FULL_ISO, filesystem_type, is_device};
use super::quoting::{Quoter, Style};

pub(super) static STAT: Tool<Settings> = Tool::new(
    "stat",
    "[OPTION]... FILE...",
    "Describe files or filesystems",
    OPTIONS,
    run,
)
.notes(NOTES);

const NOTES: &str = "\
For files:  %n name  %N quoted name, with a link's target  %F type  %s size  %b blocks of %B bytes  %o I/O size
  %a %A %f mode in octal, letters and hex  %u %U owner  %g %G group  %h links  %i inode  %m mount point
  %d %D %Hd %Ld device  %r %R %Hr %Lr %t %T the device that it is
  %w %x %y %z times of birth, access, modification and change; %W %X %Y %Z the same in seconds
With -f:  %n name  %i id  %l longest name  %t %T type  %s %S block size  %b %f %a blocks  %c %d inodes";

const BLOCK: u64 = 4096;
const TERSE: &str = "%n %s %b %f %u %g %D %i %h %t %T %X %Y %Z %W %o\n";
const TERSE_FILESYSTEM: &str = "%n %i %l %t %s %S %b %f %a %c %d\n";
const FILESYSTEM: &str = "  File: \"%n\"\n    ID: %-8i Namelen: %-7l Type: %T\n\
    Block size: %-10s Fundamental block size: %S\nBlocks: Total: %-10b Free: %-10f Available: %a\n\
    Inodes: Total: %-10c Free: %d\n";

#[derive(Default)]
pub(super) struct Settings {
    follows: bool,
    of_filesystem: bool,
    is_terse: bool,
    format: Option<Vec<u8>>,
    has_escapes: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-L --dereference", "follow links", |s| s.follows = true),
    Opt::flag(
        "-f --file-system",
        "describe the filesystem that holds the file",
        |s| s.of_filesystem = true,
    ),
    Opt::value(
        "--cached",
        "MODE",
        "has no effect: attributes are never stale",
        |_, mode| {
            choose(
                "--cached",
                mode,
                &[("default", 0), ("never", 1), ("always", 2)],
            )
            .map(drop)
        },
    ),
    Opt::value(
        "-c --format",
        "FORMAT",
        "print FORMAT and a newline",
        |s, format| s.set_format(format, false),
    ),
    Opt::value(
        "--printf",
        "FORMAT",
        "print FORMAT, with backslash escapes",
        |s, format| s.set_format(format, true),
    ),
    Opt::flag("-t --terse", "print one line of numbers", |s| {
        s.is_terse = true
    }),
];

impl Settings {
    fn set_format(&mut self, format: &[u8], has_escapes: bool) -> Result<()> {
        (self.format, self.has_escapes) = (Some(format.into()), has_escapes);
        Ok(())
    }
}

enum Value {
    Text(Vec<u8>),
    /// With its conversion: `u`, `o` or `x`.
    Number(u64, u8),
    Seconds(Timestamp),
}

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    if files.is_empty() {
        return Err(Error::usage("missing operand"));
    }
    let style = match settings.format {
        Some(ref format) if format.contains_str("%N") => {
            Style::from_environment(cx)?.unwrap_or(Style::Shell {
                always: true,
                escapes: true,
            })
        }
        _ => Style::Literal,
    };
    let quoter = Quoter {
        style,
        is_utf8: cx.is_utf8(),
        hides_controls: false,
    };
    let printer = Printer {
        cx,
        settings,
        quoter,
        zone: clock::zone(&cx.environment()),
    };
    files.iter().try_for_each(|name| printer.describe(name))
}

struct Printer<'a> {
    cx: &'a Context<'a>,
    settings: Settings,
    quoter: Quoter,
    zone: TimeZone,
}

impl Printer<'_> {
    fn describe(&self, name: &[u8]) -> Result<()> {
        let (cx, settings) = (self.cx, &self.settings);
        if settings.of_filesystem && name == b"-" {
            return cx.report(Error::new(
                "using '-' to denote standard input does not work in file system mode",
            ));
        }
        if settings.of_filesystem {
            let failure = || format!("cannot read file system information for {}", quote(name));
            let Some(space) = cx.attempt(cx.statfs(name).context(failure))? else {
                return Ok(());
            };
            let usual = if settings.is_terse {
                TERSE_FILESYSTEM
            } else {
                FILESYSTEM
            };
            return self.print(usual, |directive| {
                self.filesystem_value(name, &space, directive)
            });
        }
        let metadata = match name {
            b"-" => cx.fd(0).and_then(|stdin| stdin.metadata()),
            _ if settings.follows => cx.stat(name),
            _ => cx.lstat(name),
        };
        let failure = || match name {
            b"-" => "cannot stat standard input".into(),
            _ => format!("cannot statx {}", quote(name)),
        };
        let Some(file) = cx.attempt(metadata.context(failure))? else {
            return Ok(());
        };
        let links = if is_device(file.kind) {
            "%-5h Device type: %Hr,%Lr"
        } else {
            "%h"
        };
        let usual = format!(
            "  File: %N\n  Size: %-10s\tBlocks: %-10b IO Block: %-6o %F\nDevice: %Hd,%Ld\tInode: %-11i Links: {links}\n\
             Access: (%04a/%10.10A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)\nAccess: %x\nModify: %y\nChange: %z\n Birth: %w\n"
        );
        self.print(
            if settings.is_terse { TERSE } else { &usual },
            |directive| self.file_value(name, &file, directive),
        )
    }

    fn print(&self, usual: &str, value_of: impl Fn(&[u8]) -> Result<Value>) -> Result<()> {
        let (mut format, mut out) = (
            self.settings.format.as_deref().unwrap_or(usual.as_bytes()),
            &self.cx.out,
        );
        while let Some(&byte) = format.split_off_first() {
            tick()?;
            match (byte, format) {
                (b'%', [] | [b'%', ..]) => {
                    format.split_off_first();
                    out.byte(b'%')?
                }
                (b'%', _) => format = self.directive(format, &value_of)?,
                (b'\\', _) if self.settings.has_escapes && is_escape(format) => {
                    let escape;
                    (escape, format) = Escape::parse(format, Dialect::ProgramFormat);
                    escape.write(false, &mut out)?;
                }
                (b'\\', [other, ..]) if self.settings.has_escapes => self.cx.warn(format_args!(
                    "warning: unrecognized escape '\\{}'",
                    char::from(*other)
                ))?,
                (b'\\', []) if self.settings.has_escapes => {
                    self.cx.warn("warning: backslash at end of format")?;
                    out.byte(byte)?
                }
                _ => out.byte(byte)?,
            }
        }
        if self.settings.format.is_some() && !self.settings.has_escapes {
            out.byte(b'\n')
        } else {
            Ok(())
        }
    }

    /// Prints the directive that starts `text`, and gives what follows it.
    fn directive<'t>(
        &self,
        text: &'t [u8],
        value_of: impl Fn(&[u8]) -> Result<Value>,
    ) -> Result<&'t [u8]> {
        let (spec, rest) = Spec::parse(text, || Ok(0))?;
        let (flags, mut out) = (&text[..text.len() - rest.len()], &self.cx.out);
        let (name, rest) = match rest {
            [b'H' | b'L', b'd' | b'r', ..] => rest.split_at(2),
            [] | [b'%', ..] => {
                let whole = [b"%", flags, &rest[..rest.len().min(1)]].concat();
                return Err(Error::new("invalid directive").context(quote_value(&whole)));
            }
            _ => rest.split_at(1),
        };
        match value_of(name)? {
            Value::Text(text) => spec.text(&text, &mut out)?,
            Value::Number(number, conversion) => spec.unsigned(conversion, number, &mut out)?,
            Value::Seconds(time) => match if flags.ends_with(b".") {
                9
            } else {
                spec.precision.unwrap_or(0)
            } {
                0 => Spec {
                    precision: None,
                    ..spec
                }
                .signed(
                    time.as_second() - i64::from(time.subsec_nanosecond() < 0),
                    &mut out,
                )?,
                places => print_fraction(time, places, spec, out)?,
            },
        }
        Ok(rest)
    }

    fn file_value(&self, name: &[u8], file: &Metadata, directive: &[u8]) -> Result<Value> {
        let (text, decimal) = (
            |text: &str| Value::Text(text.into()),
            |number| Value::Number(number, b'u'),
        );
        let date = |time| {
            clock::strftime(FULL_ISO, time, &self.zone).map(|date| Value::Text(date.to_vec()))
        };
        let (major, minor) = (
            u64::from(file.device_number.0),
            u64::from(file.device_number.1),
        );
        Ok(match directive {
            b"n" => Value::Text(name.into()),
            b"N" => {
                let target = if file.is_symlink() {
                    Some(self.cx.read_link(name)?)
                } else {
                    None
                };
                let names = [Some(name), target.as_deref()].into_iter().flatten();
                Value::Text(bstr::join(
                    " -> ",
                    names.map(|name| self.quoter.quote(name, b"")),
                ))
            }
            b"F" => text(mode::kind_name(file.kind, file.size)),
            b"a" => Value::Number(file.mode.into(), b'o'),
            b"A" => text(&mode::text(file.kind, file.mode)),
            b"f" => Value::Number(u64::from(file.kind.type_bits() | file.mode), b'x'),
            b"s" => decimal(file.size),
            b"b" => decimal(file.blocks),
            b"B" => decimal(512),
            b"o" => decimal(BLOCK),
            b"u" => decimal(file.uid.into()),
            b"U" => text(&name_of(self.cx, file.uid)),
            b"g" => decimal(file.gid.into()),
            b"G" => text(&name_of(self.cx, file.gid)),
            b"h" => decimal(file.links),
            b"i" => decimal(file.inode),
            b"m" => Value::Text(
                self.cx
                    .statfs(name)
                    .or_else(|_| self.cx.statfs(path::dir_name(name)))?
                    .mount_point,
            ),
            b"d" => decimal(file.device),
            b"D" => Value::Number(file.device, b'x'),
            b"Hd" => decimal(file.device >> 8),
            b"Ld" => decimal(file.device & 0xff),
            b"r" => decimal(major << 8 | minor),
            b"R" => Value::Number(major << 8 | minor, b'x'),
            b"Hr" => decimal(major),
            b"Lr" => decimal(minor),
            b"t" => Value::Number(major, b'x'),
            b"T" => Value::Number(minor, b'x'),
            b"w" => file.created.map_or(Ok(text("-")), date)?,
            b"x" => date(file.accessed)?,
            b"y" => date(file.modified)?,
            b"z" => date(file.changed)?,
            b"W" => Value::Seconds(file.created.unwrap_or(Timestamp::UNIX_EPOCH)),
            b"X" => Value::Seconds(file.accessed),
            b"Y" => Value::Seconds(file.modified),
            b"Z" => Value::Seconds(file.changed),
            b"C" => {
                let failure = format!(
                    "failed to get security context of {}: No data available",
                    quote(name)
                );
                self.cx.report(Error::new(failure)).map(|()| text("?"))?
            }
            _ => text("?"),
        })
    }

    fn filesystem_value(&self, name: &[u8], space: &FsStats, directive: &[u8]) -> Result<Value> {
        const TMPFS_MAGIC: u64 = 0x0102_1994;
        let (decimal, free) = (
            |number| Value::Number(number, b'u'),
            space.available / BLOCK,
        );
        Ok(match directive {
            b"n" => Value::Text(name.into()),
            b"i" => Value::Number(self.cx.stat(name)?.device, b'x'),
            b"l" => decimal(255),
            b"t" => Value::Number(TMPFS_MAGIC, b'x'),
            b"T" => Value::Text(filesystem_type(self.cx, name)?.into()),
            b"s" | b"S" => decimal(BLOCK),
            b"b" => decimal(free + space.used.div_ceil(BLOCK)),
            b"f" | b"a" | b"d" => decimal(free),
            b"c" => decimal(free + space.inodes),
            _ => Value::Text("?".into()),
        })
    }
}

/// Whether `text`, which follows a backslash, is an escape of `--printf`.
fn is_escape(text: &[u8]) -> bool {
    match text {
        [b'x', digit, ..] => digit.is_ascii_hexdigit(),
        [letter, ..] => b"abefnrtv01234567\"\\".contains(letter),
        [] => false,
    }
}

/// The seconds since 1970 with this many decimal `places`. The width counts them too.
fn print_fraction(time: Timestamp, places: usize, spec: Spec, mut out: &Output) -> Result<()> {
    let whole_width = if spec.left_align {
        0
    } else {
        spec.width.saturating_sub(places.saturating_add(1))
    };
    let mut text = Buffer::new();
    Spec {
        width: whole_width,
        precision: None,
        ..spec
    }
    .signed(time.as_second(), &mut text)?;
    let fraction = format!(".{:09}", time.subsec_nanosecond().unsigned_abs());
    let len = text.len().saturating_add(places).saturating_add(1);
    text.extend_from_slice(&fraction.as_bytes()[..=places.min(9)])?;
    text.resize(len, b'0')?;
    spec.padded(&text, len, &mut out)
}
