//! gzip, bzip2, xz and zstd, with their `un` and `cat` forms. They differ in little but format and wording.

mod listing;
mod options;
mod wording;

use vbash_kernel::Timestamp;
use vbash_toolkit::compression::Format;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::gzip::Origin;
use vbash_toolkit::names::is_same_name;

use self::listing::Listing;
use self::options::{Operation, Settings};
use self::wording::Trouble;
use super::codec::{self, Fault};

const USAGE: &str = "[OPTION]... [FILE]...";
const NOTES: &str = "The compressed bytes may differ from the real tool's; each reads the other's.";

pub(super) static GZIP: Tool<Settings> = Tool::new(
    "gzip",
    USAGE,
    "Compress files with gzip",
    options::GZIP,
    |cx, s, files| run(cx, Format::Gzip, s, files),
)
.notes(NOTES);
pub(super) static GUNZIP: Tool<Settings> = GZIP.alias("gunzip", "Decompress gzip files");
pub(super) static ZCAT: Tool<Settings> =
    GZIP.alias("zcat", "Decompress gzip files to standard output");
pub(super) static BZIP2: Tool<Settings> = Tool::new(
    "bzip2",
    USAGE,
    "Compress files with bzip2",
    options::BZIP2,
    |cx, s, files| run(cx, Format::Bzip2, s, files),
)
.notes(NOTES);
pub(super) static BUNZIP2: Tool<Settings> = BZIP2.alias("bunzip2", "Decompress bzip2 files");
pub(super) static BZCAT: Tool<Settings> =
    BZIP2.alias("bzcat", "Decompress bzip2 files to standard output");
pub(super) static XZ: Tool<Settings> = Tool::new(
    "xz",
    USAGE,
    "Compress files with xz",
    options::XZ,
    |cx, s, files| run(cx, Format::Xz, s, files),
)
.notes(NOTES);
pub(super) static UNXZ: Tool<Settings> = XZ.alias("unxz", "Decompress xz files");
pub(super) static XZCAT: Tool<Settings> =
    XZ.alias("xzcat", "Decompress xz files to standard output");
pub(super) static ZSTD: Tool<Settings> =
    Tool::new("zstd", USAGE, "Compress files with Zstandard", options::ZSTD, |cx, s, files| {
        run(cx, Format::Zstd, s, files)
    })
    .notes("Every level compresses as level 1 does, in frames of 256 KiB. No summary is printed without -v.");
pub(super) static UNZSTD: Tool<Settings> = ZSTD.alias("unzstd", "Decompress Zstandard files");
pub(super) static ZSTDCAT: Tool<Settings> =
    ZSTD.alias("zstdcat", "Decompress Zstandard files to standard output");

struct Job<'a> {
    cx: &'a Context<'a>,
    format: Format,
    operation: Operation,
    settings: Settings,
    listing: Listing,
}

fn run(cx: &Context, format: Format, mut settings: Settings, files: Operands) -> Result<()> {
    settings.to_stdout |= cx.name().ends_with("cat");
    let unpacks = cx.name().ends_with("cat") || cx.name().contains("un");
    let operation = settings.operation.unwrap_or(if unpacks {
        Operation::Decompress
    } else {
        Operation::Compress
    });
    if settings.output.is_some() && files.len() > 1 {
        return Err(Error::usage("-o takes one input"));
    }
    let mut job = Job {
        cx,
        format,
        operation,
        settings,
        listing: Listing::default(),
    };
    files
        .iter()
        .map(Vec::as_slice)
        .chain(files.is_empty().then_some(&b"-"[..]))
        .try_for_each(|file| job.take(file))?;
    job.listing.finish(&cx.out, job.settings.quiet)
}

impl Job<'_> {
    fn take(&mut self, file: &[u8]) -> Result<()> {
        let Err(trouble) = self.convert(file) else {
            return Ok(());
        };
        let shown = match (file, self.format) {
            (b"-", Format::Gzip | Format::Zstd) => "stdin".into(),
            (b"-", _) => "(stdin)".into(),
            _ => file.to_str_lossy(),
        };
        let is_about_data =
            matches!(&trouble, Trouble::Unpacking(fault) if !matches!(fault, Fault::Other(_)));
        let (message, status) = wording::explain(self.format, &shown, trouble)?;
        let is_warning = status == 0 || status == 2 && self.format != Format::Bzip2;
        if !is_warning || self.cx.status() == 0 {
            self.cx.set_status(status);
        }
        let (gap, name) = match self.format {
            Format::Gzip => (if is_about_data { "\n" } else { "" }, "gzip"),
            Format::Zstd => ("", "zstd"),
            _ => ("", self.cx.name()),
        };
        if is_warning && self.settings.quiet {
            Ok(())
        } else {
            self.cx
                .write_stderr(format!("{gap}{name}: {message}\n").as_bytes())
        }
    }

    fn convert(&mut self, file: &[u8]) -> Result<(), Trouble> {
        let writes_file = !self.settings.to_stdout
            && matches!(self.operation, Operation::Compress | Operation::Decompress);
        if file == b"-" {
            let mut input = self.cx.input(file)?;
            return match self.settings.output.clone().filter(|_| writes_file) {
                Some(target) => self.write_file(&mut input, file, &target),
                None => self.stream(&mut input, file, &self.cx.out),
            };
        }
        let file = &self.locate(file)?;
        let metadata = self.cx.stat(file).map_err(Trouble::CannotOpen)?;
        if metadata.is_dir() {
            if !self.settings.recursive {
                return Err(Trouble::Directory);
            }
            for entry in self
                .cx
                .read_dir(file)?
                .iter()
                .filter(|entry| entry.kind != Kind::Symlink)
            {
                if entry.kind == Kind::Directory
                    || self.split_suffix(&entry.name).is_none()
                        == (self.operation == Operation::Compress)
                {
                    self.take(&path::join(file, &entry.name))?;
                }
            }
            return Ok(());
        }
        if !writes_file {
            return self.stream(
                &mut self.cx.input(file).map_err(Trouble::CannotOpen)?,
                file,
                &self.cx.out,
            );
        }
        let keeps = self.settings.keep.unwrap_or(self.format == Format::Zstd);
        self.check_replaceable(file, &metadata, keeps)?;
        let mut input = self.cx.input(file).map_err(Trouble::CannotOpen)?;
        let target = self.target(file, &mut input)?;
        if self.is_input(&target, file, &metadata)? {
            return Err(Trouble::OutputIsInput);
        }
        let written = self.write_file(&mut input, file, &target);
        if !keeps
            && matches!(
                written,
                Ok(()) | Err(Trouble::Unpacking(Fault::TrailingGarbage))
            )
        {
            self.cx.remove_file(file)?;
        }
        written
    }

    /// gunzip also finds `name.gz` as `name`.
    fn locate(&self, file: &[u8]) -> Result<Vec<u8>> {
        let adds_suffix = self.format == Format::Gzip
            && self.operation != Operation::Compress
            && self.split_suffix(file).is_none();
        Ok(
            if adds_suffix && self.cx.lstat(file).optional()?.is_none() {
                [file, self.suffix()].concat()
            } else {
                file.into()
            },
        )
    }

    fn check_replaceable(
        &self,
        file: &[u8],
        metadata: &Metadata,
        keeps: bool,
    ) -> Result<(), Trouble> {
        match self.cx.lstat(file)?.kind {
            _ if self.settings.force && metadata.is_file() => Ok(()),
            Kind::Symlink if self.format == Format::Gzip => {
                Err(Trouble::CannotOpen(Errno::SymlinkLoop.into()))
            }
            Kind::File if metadata.links > 1 && !keeps => {
                Err(Trouble::HasOtherLinks(metadata.links - 1))
            }
            Kind::File => Ok(()),
            _ => Err(Trouble::NotRegular),
        }
    }

    fn suffix(&self) -> &[u8] {
        self.settings
            .suffix
            .as_deref()
            .unwrap_or(self.format.suffixes()[0].0.as_bytes())
    }

    /// A compressed file's suffix, and its name when unpacked.
    fn split_suffix(&self, file: &[u8]) -> Option<(String, Vec<u8>)> {
        let known = self
            .format
            .suffixes()
            .iter()
            .map(|(suffix, replacement)| (suffix.as_bytes(), *replacement));
        std::iter::once((self.suffix(), ""))
            .chain(known)
            .find_map(|(suffix, replacement)| {
                let (stem, end) = file.split_at(
                    file.len()
                        .checked_sub(suffix.len())
                        .filter(|&len| len > 0)?,
                );
                let matches = if self.format == Format::Gzip {
                    end.eq_ignore_ascii_case(suffix)
                } else {
                    end == suffix
                };
                matches.then(|| {
                    (
                        end.to_str_lossy().into(),
                        [stem, replacement.as_bytes()].concat(),
                    )
                })
            })
    }

    fn target(&self, file: &[u8], input: &mut Input) -> Result<Vec<u8>, Trouble> {
        let split = self.split_suffix(file);
        match (&self.settings.output, self.operation, split) {
            (Some(output), ..) => Ok(output.clone()),
            (_, Operation::Compress, Some((suffix, _)))
                if !self.settings.force && self.format != Format::Zstd =>
            {
                Err(Trouble::AlreadyCompressed(suffix))
            }
            (_, Operation::Compress, _) => Ok([file, self.suffix()].concat()),
            (.., Some((_, name))) => Ok(match self.saved_origin(input)?.name {
                Some(saved) => path::join(
                    &file[..file.len() - path::base_name(file).len()],
                    path::base_name(&saved),
                ),
                None => name,
            }),
            (.., None) if self.format == Format::Bzip2 => Ok([file, b".out"].concat()),
            (.., None) => Err(Trouble::UnknownSuffix),
        }
    }

    /// What `gunzip -N` restores.
    fn saved_origin(&self, input: &mut Input) -> Result<Origin> {
        if self.settings.name != Some(true) || self.operation == Operation::Compress {
            return Ok(Origin::default());
        }
        Ok(Origin::read(input.peek(4096)?).unwrap_or_default())
    }

    /// Whether writing `target` would replace the input, so that removing the input would leave nothing.
    fn is_input(&self, target: &[u8], file: &[u8], input: &Metadata) -> Result<bool> {
        // The others replace a link to the input, as the real ones do.
        if self.format != Format::Zstd {
            return is_same_name(self.cx, file, target);
        }
        let output = self.cx.stat(target).if_present(target)?;
        Ok(output.is_some_and(|output| output.is_same_file(input)))
    }

    /// The target appears whole or not at all.
    fn write_file(&mut self, input: &mut Input, file: &[u8], target: &[u8]) -> Result<(), Trouble> {
        if !self.settings.force && self.cx.lstat(target).if_present(target)?.is_some() {
            return Err(Trouble::OutputExists(target.to_str_lossy().into()));
        }
        let (source, saved_time) = (input.file().metadata()?, self.saved_origin(input)?.modified);
        let replacement = self.cx.replace(target)?;
        let output = Output::new(replacement.file().clone());
        let streamed = self.stream(input, file, &output);
        if matches!(
            streamed,
            Ok(()) | Err(Trouble::Unpacking(Fault::TrailingGarbage))
        ) {
            output.flush()?;
            if file != b"-" {
                let modified = Timestamp::from_second(saved_time.into())
                    .ok()
                    .filter(|_| saved_time != 0);
                self.cx.chmod(replacement.path(), source.mode & 0o777)?;
                self.cx.set_times(
                    replacement.path(),
                    Some(source.accessed),
                    modified.or(Some(source.modified)),
                    true,
                )?;
            }
            replacement.commit()?;
        }
        streamed
    }

    fn stream(&mut self, input: &mut Input, file: &[u8], output: &Output) -> Result<(), Trouble> {
        let source = input.file().metadata()?;
        let (plain, packed) = match self.operation {
            Operation::Compress if output.is_terminal() && !self.settings.force => {
                return Err(Trouble::Terminal);
            }
            Operation::Compress => {
                let saves = self.settings.name != Some(false) && source.is_file();
                let name = (saves && file != b"-").then(|| path::base_name(file).to_vec());
                let modified = if saves {
                    source.modified.as_second().try_into().unwrap_or(0)
                } else {
                    0
                };
                let level = self.settings.level.unwrap_or(self.format.default_level());
                codec::compress(self.format, level, Origin { name, modified }, input, output)?
            }
            Operation::List => {
                let name = self.split_suffix(file).map_or_else(
                    || {
                        if file == b"-" {
                            b"stdout".into()
                        } else {
                            file.into()
                        }
                    },
                    |(_, name)| name,
                );
                return self
                    .listing
                    .add(input, &name, &self.cx.out, self.settings.quiet);
            }
            Operation::Decompress | Operation::Test => (self.unpack(input, output)?, source.size),
        };
        if self.settings.verbose {
            let summary = if self.operation == Operation::Test {
                " OK".into()
            } else {
                listing::ratio(plain, packed)
            };
            self.cx
                .write_stderr(&[file, b":\t", summary.as_bytes(), b"\n"].concat())?;
        }
        Ok(())
    }

    /// Gives the unpacked size.
    fn unpack(&self, input: &mut Input, output: &Output) -> Result<u64, Trouble> {
        let passes_other_data = self.settings.force
            && self.settings.to_stdout
            && self.operation == Operation::Decompress;
        if passes_other_data && !self.format.starts(input.peek(Format::MAGIC_LEN)?) {
            return Ok(input.copy_to(output)?);
        }
        let mut size = 0;
        let unpacked = codec::decompress(self.format, input, |bytes| {
            size += bytes.len() as u64;
            if self.operation == Operation::Test {
                Ok(())
            } else {
                output.write(bytes)
            }
        });
        unpacked.map(|()| size).map_err(Trouble::Unpacking)
    }
}
