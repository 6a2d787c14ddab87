//! `file`, in the words of version 5.44, for the kinds of file that developers meet most.

mod binary;
mod text;

use std::io::SeekFrom;

use vbash_toolkit::compression::Format;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::require_operands;
use vbash_toolkit::framework::setters::{push, set};

use crate::search::output_of;

/// How much of a file is looked at.
const SAMPLE: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Settings {
    is_brief: bool,
    shows_type: bool,
    shows_encoding: bool,
    follows_links: bool,
    unpacks: bool,
    is_strict: bool,
    no_padding: bool,
    adds_nul: bool,
    separator: Option<Vec<u8>>,
    lists: Vec<Vec<u8>>,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-b --brief", "do not show names", |s| s.is_brief = true),
    Opt::flag("-i --mime", "show the MIME type and encoding", |s| {
        (s.shows_type, s.shows_encoding) = (true, true)
    }),
    Opt::flag("--mime-type", "show only the type", |s| s.shows_type = true),
    Opt::flag("--mime-encoding", "show only the encoding", |s| {
        s.shows_encoding = true
    }),
    Opt::flag("-L --dereference", "follow links", |s| {
        s.follows_links = true
    }),
    Opt::flag("-h --no-dereference", "do not follow them", |s| {
        s.follows_links = false
    }),
    Opt::flag("-z --uncompress", "look inside compressed files", |s| {
        s.unpacks = true
    }),
    Opt::flag("-E", "fail on a missing file", |s| s.is_strict = true),
    Opt::flag("-N --no-pad", "do not align the descriptions", |s| {
        s.no_padding = true
    }),
    Opt::flag("-0 --print0", "print a NUL after each name", |s| {
        s.adds_nul = true
    }),
    Opt::value(
        "-F --separator",
        "TEXT",
        "print TEXT for the colon",
        |s, text| set(&mut s.separator, text),
    ),
    Opt::value(
        "-f --files-from",
        "FILE",
        "read the names from FILE",
        |s, file| push(&mut s.lists, file),
    ),
    Opt::unsupported(
        "-m --magic-file -C --compile -k --keep-going -e --exclude --extension",
        "there is no magic database",
    ),
];

pub(super) static FILE: Tool<Settings> = Tool::new("file", "[OPTION]... FILE...", "Tell what files hold", OPTIONS, run)
    .notes("It knows text encodings, scripts, common source files, archives, images and programs. The rest is `data`.");

/// What a file holds.
struct Verdict {
    description: String,
    mime: &'static str,
    charset: &'static str,
}

impl Verdict {
    fn binary(description: impl Into<String>, mime: &'static str) -> Self {
        Self {
            description: description.into(),
            mime,
            charset: "binary",
        }
    }
}

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    require_operands(&operands, usize::from(settings.lists.is_empty()))?;
    for list in &settings.lists {
        let names = cx
            .input(list)
            .and_then(|mut input| input.read_all())
            .context(|| quote(list))?;
        describe_all(cx, &settings, names.lines())?;
    }
    describe_all(cx, &settings, operands.iter().map(Vec::as_slice))
}

fn describe_all<'a>(
    cx: &Context,
    settings: &Settings,
    names: impl Iterator<Item = &'a [u8]> + Clone,
) -> Result<()> {
    let width = names
        .clone()
        .map(|name| name.chars().count())
        .max()
        .filter(|_| !settings.no_padding)
        .unwrap_or(0);
    for name in names {
        if !settings.is_brief {
            cx.out
                .write(if name == b"-" { b"/dev/stdin" } else { name })?;
            cx.out.repeat(0, usize::from(settings.adds_nul))?;
            cx.out
                .write(settings.separator.as_deref().unwrap_or(b":"))?;
            cx.out
                .repeat(b' ', width.saturating_sub(name.chars().count()) + 1)?;
        }
        let text = match examine(cx, settings, name) {
            Ok(Verdict { mime, charset, .. }) if settings.shows_type && settings.shows_encoding => {
                format!("{mime}; charset={charset}")
            }
            Ok(verdict) if settings.shows_type => verdict.mime.into(),
            Ok(verdict) if settings.shows_encoding => verdict.charset.into(),
            Ok(verdict) => verdict.description,
            Err(Error::Os(errno)) if settings.is_strict => {
                cx.set_status(1);
                format!("ERROR: cannot stat `{}' ({errno})", name.as_bstr())
            }
            Err(Error::Os(errno)) => format!("cannot open `{}' ({errno})", name.as_bstr()),
            Err(error) => return Err(error),
        };
        cx.out.line(text.as_bytes())?;
    }
    Ok(())
}

fn examine(cx: &Context, settings: &Settings, name: &[u8]) -> Result<Verdict> {
    if name == b"-" {
        return content(&mut cx.input(name)?);
    }
    let file = if settings.follows_links {
        cx.stat(name)?
    } else {
        cx.lstat(name)?
    };
    let (major, minor) = file.device_number;
    let mut verdict = match file.kind {
        Kind::Directory => Verdict::binary("directory", "inode/directory"),
        Kind::Fifo => Verdict::binary("fifo (named pipe)", "inode/fifo"),
        Kind::Socket => Verdict::binary("socket", "inode/socket"),
        Kind::CharDevice => Verdict::binary(
            format!("character special ({major}/{minor})"),
            "inode/chardevice",
        ),
        Kind::BlockDevice => Verdict::binary(
            format!("block special ({major}/{minor})"),
            "inode/blockdevice",
        ),
        Kind::Symlink => {
            let state = if cx.stat(name).optional()?.is_some() {
                ""
            } else {
                "broken "
            };
            Verdict::binary(
                format!("{state}symbolic link to {}", cx.read_link(name)?.as_bstr()),
                "inode/symlink",
            )
        }
        Kind::File => match cx.input(name).optional()? {
            Some(mut input) => regular_file(cx, settings, name, &mut input)?,
            None => Verdict::binary(
                "regular file, no read permission",
                "application/octet-stream",
            ),
        },
    };
    for (bit, word) in [(0o1000, "sticky"), (0o2000, "setgid"), (0o4000, "setuid")] {
        if file.mode & bit != 0 {
            verdict.description.insert_str(
                0,
                &format!("{word}{} ", if file.is_file() { "" } else { "," }),
            );
        }
    }
    Ok(verdict)
}

fn regular_file(
    cx: &Context,
    settings: &Settings,
    name: &[u8],
    input: &mut Input,
) -> Result<Verdict> {
    let mut verdict = content(input)?;
    match Format::detect(input.buffered()) {
        Some(format) if settings.unpacks => {
            let (mut unpacked, child) =
                output_of(cx, &[format.program().as_bytes(), b"-dc", b"--", name])?;
            let inner = content(&mut unpacked)?;
            drop(unpacked);
            cx.wait(&child)?;
            verdict = Verdict {
                description: format!("{} ({})", inner.description, verdict.description),
                ..inner
            };
        }
        Some(Format::Gzip) if input.seek(SeekFrom::End(-4)).optional()?.is_some() => {
            let size = input
                .peek(4)?
                .first_chunk()
                .map_or(0, |&bytes| u32::from_le_bytes(bytes));
            verdict.description += &format!(", original size modulo 2^32 {size}");
        }
        _ => {}
    }
    Ok(verdict)
}

fn content(input: &mut Input) -> Result<Verdict> {
    let sample = input.peek(SAMPLE)?;
    let data = |description| Verdict::binary(description, "application/octet-stream");
    Ok(match sample {
        [] => Verdict::binary("empty", "inode/x-empty"),
        [_] => data("very short file (no magic)"),
        _ => match binary::recognize(sample)? {
            Some(verdict) => verdict,
            None => text::recognize(sample)?.unwrap_or_else(|| data("data")),
        },
    })
}
