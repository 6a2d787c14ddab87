//! Opens the archive. A compressor runs as a process of its own, at the other end of a pipe.

use std::io::SeekFrom;

use vbash_kernel::{Child, pipe};
use vbash_toolkit::compression::Format;
use vbash_toolkit::framework::prelude::*;

use super::member::{BLOCK, escaped};
use super::settings::Settings;

pub(super) fn open(cx: &Context, name: &[u8], mode: Open) -> Result<File> {
    cx.open(name, mode)
        .context(|| format!("{}: Cannot open", escaped(name)))
}

/// Gives `read` the archive's plain bytes.
pub(super) fn reading(
    cx: &Context,
    settings: &Settings,
    read: impl FnOnce(&mut Input) -> Result<()>,
) -> Result<()> {
    let name = settings.archive();
    let file = if name == b"-" {
        cx.fd(0)?
    } else {
        open(cx, name, Open::READ)?
    };
    if file.is_terminal() {
        return Err(Error::new(
            "Refusing to read archive contents from terminal (missing -f option?)",
        ));
    }
    let mut input = Input::new(file.clone());
    let compressor = match &settings.compressor {
        Some(command) => command.clone(),
        None => {
            match compression(&mut input).context(|| format!("{}: Cannot read", escaped(name)))? {
                None => return read(&mut input),
                Some(format) if name != b"-" && input.seek(SeekFrom::Start(0)).is_ok() => {
                    format.program().into()
                }
                Some(format) => {
                    return Err(Error::new(format_args!(
                        "Archive is compressed. Use {} option",
                        option(format)
                    )));
                }
            }
        }
    };
    let (reader, writer) = pipe();
    let child = start(cx, &[&compressor, &b" -d"[..]].concat(), file, writer)?;
    let mut input = Input::new(reader);
    if input.peek(1)?.is_empty() {
        return finish(cx, &child);
    }
    read(&mut input)?;
    // Its checksum comes last.
    while input.chunk()?.is_some() {}
    finish(cx, &child)
}

/// A member's name may start like a compressed file, but that has no `ustar` in this place.
pub(super) fn compression(input: &mut Input) -> Result<Option<Format>> {
    let start = input.peek(BLOCK)?;
    Ok(Format::detect(start).filter(|_| start.get(257..262) != Some(b"ustar")))
}

fn option(format: Format) -> &'static str {
    match format {
        Format::Gzip => "-z",
        Format::Bzip2 => "-j",
        Format::Xz => "-J",
        Format::Zstd => "--zstd",
    }
}

/// The files that must not be packed into an archive.
pub(super) struct ArchiveFiles {
    /// The one that the user named.
    pub(super) named: Metadata,
    /// The one that is being written, which may be the same.
    pub(super) draft: Metadata,
}

impl ArchiveFiles {
    pub(super) fn without_draft(file: &File) -> Result<Self> {
        Ok(Self {
            named: file.metadata()?,
            draft: file.metadata()?,
        })
    }
}

/// Gives `write` the place for the archive's plain bytes, and what is known of the archive's files.
pub(super) fn writing(
    cx: &Context,
    settings: &Settings,
    write: impl FnOnce(&Output, ArchiveFiles) -> Result<()>,
) -> Result<()> {
    let name = settings.archive();
    if name == b"-" {
        let file = cx.fd(1)?;
        let archive = ArchiveFiles::without_draft(&file)?;
        return write_to(cx, settings, file, |output| write(output, archive));
    }
    let rewrite = cx
        .rewrite(name)
        .context(|| format!("{}: Cannot open", escaped(name)))?;
    let file = rewrite.file().clone();
    let archive = ArchiveFiles {
        named: cx.stat(name)?,
        draft: file.metadata()?,
    };
    write_to(cx, settings, file, |output| write(output, archive))?;
    rewrite
        .commit()
        .context(|| format!("{}: Cannot write", escaped(name)))
}

fn write_to(
    cx: &Context,
    settings: &Settings,
    file: File,
    write: impl FnOnce(&Output) -> Result<()>,
) -> Result<()> {
    if file.is_terminal() {
        return Err(Error::new(
            "Refusing to write archive contents to terminal (missing -f option?)",
        ));
    }
    let by_name = Format::from_file_name(settings.archive())
        .filter(|_| settings.auto_compress)
        .map(|format| format.program().into());
    let Some(compressor) = by_name.or_else(|| settings.compressor.clone()) else {
        return write(&Output::new(file));
    };
    let (reader, writer) = pipe();
    let child = start(cx, &compressor, reader, file)?;
    write(&Output::new(writer))?;
    finish(cx, &child)
}

pub(super) fn start(cx: &Context, command: &[u8], input: File, output: File) -> Result<Child> {
    let is_simple = command
        .iter()
        .all(|byte| byte.is_ascii_alphanumeric() || b" -_./".contains(byte));
    let argv: Vec<Vec<u8>> = if is_simple {
        command
            .split_str(" ")
            .filter(|word| !word.is_empty())
            .map(Into::into)
            .collect()
    } else {
        vec![b"sh".into(), b"-c".into(), command.into()]
    };
    let program = escaped(
        argv.first()
            .ok_or_else(|| Error::new("The compress program has no name"))?,
    );
    cx.spawn(move |child| {
        child.set_fd(0, input)?;
        child.set_fd(1, output)?;
        child.exec(argv).or_else(|error| {
            Context::new(child, "tar (child)", 2).finish(
                Err(error.context(format!("{program}: Cannot exec"))),
                2,
                2,
            )
        })
    })
}

pub(super) fn finish(cx: &Context, child: &Child) -> Result<()> {
    match cx.wait(child)?.code() {
        0 => Ok(()),
        code => Err(Error::new(format_args!("Child returned status {code}"))),
    }
}
