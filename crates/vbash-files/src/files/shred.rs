//! `shred`

use std::io::SeekFrom;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::operands::expect_files;

pub(super) static SHRED: Tool<Settings> = Tool::new(
    "shred",
    "[OPTION]... FILE...",
    "Overwrite files, and remove them if asked",
    OPTIONS,
    run,
)
.notes(
    "Every pass but that of -z writes random bytes. In an overlay, only the sandbox's copy is overwritten.\n\
     Snapshots that were taken earlier keep the content.",
);

const BLOCK: u64 = 4096;
const STEP: u64 = 64 << 10;
/// What the names are made of that hide a file's own.
const DIGITS: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_.";

#[derive(Default)]
pub(super) struct Settings {
    passes: Option<u32>,
    size: Option<u64>,
    random_source: Option<Vec<u8>>,
    removal: Option<Removal>,
    forces: bool,
    is_verbose: bool,
    is_exact: bool,
    ends_with_zeros: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Removal {
    Unlink,
    Wipe,
    WipeAndSync,
}

const REMOVALS: &[(&str, Removal)] = &[
    ("unlink", Removal::Unlink),
    ("wipe", Removal::Wipe),
    ("wipesync", Removal::WipeAndSync),
];

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-f --force", "make a file writable if it is not", |s| {
        s.forces = true
    }),
    Opt::value(
        "-n --iterations",
        "N",
        "overwrite N times, not 3",
        |s, count| {
            set(
                &mut s.passes,
                parse_number::<u32>(count, "invalid number of passes")?,
            )
        },
    ),
    Opt::value(
        "--random-source",
        "FILE",
        "take the random bytes from FILE",
        |s, file| {
            if s.random_source
                .as_ref()
                .is_some_and(|earlier| earlier != file)
            {
                return Err(Error::new("multiple random sources specified"));
            }
            set(&mut s.random_source, file)
        },
    ),
    Opt::value("-s --size", "N", "overwrite this many bytes", |s, size| {
        set(&mut s.size, parse_size(size, "invalid file size")?)
    }),
    Opt::optional_long(
        "-u --remove",
        "HOW",
        "then remove the file: unlink, or wipe its name first",
        |s, how| {
            set(
                &mut s.removal,
                choose("--remove", how.unwrap_or(b"wipesync"), REMOVALS)?,
            )
        },
    ),
    Opt::flag("-v --verbose", "tell of each step", |s| s.is_verbose = true),
    Opt::flag(
        "-x --exact",
        "do not round the size up to a whole block",
        |s| s.is_exact = true,
    ),
    Opt::flag("-z --zero", "end with a pass of zeros", |s| {
        s.ends_with_zeros = true
    }),
];

fn run(cx: &Context, settings: Settings, names: Operands) -> Result<()> {
    expect_files(&names)?;
    let open = |name: &[u8]| cx.open(name, Open::READ).context(|| quote_if_needed(name));
    let random_source = settings.random_source.as_deref().map(open).transpose()?;
    let shredder = Shredder {
        cx,
        settings,
        random_source,
    };
    for name in &names {
        cx.attempt(shredder.shred(name))?;
    }
    Ok(())
}

struct Shredder<'a> {
    cx: &'a Context<'a>,
    settings: Settings,
    random_source: Option<File>,
}

impl Shredder<'_> {
    fn shred(&self, name: &[u8]) -> Result<()> {
        let file = self.open(name).context(|| quote_if_needed(name))?;
        self.overwrite(&file, name)?;
        let Some(removal) = self.settings.removal else {
            return Ok(());
        };
        if file.metadata()?.is_file() {
            file.set_len(0)
                .context(|| format!("{}: error truncating", quote_if_needed(name)))?;
        }
        drop(file);
        if name == b"-" {
            return Ok(());
        }
        self.remove(name, removal)
    }

    fn open(&self, name: &[u8]) -> Result<File> {
        let cx = self.cx;
        let found = match name {
            b"-" => Some(cx.fd(1)?.metadata()?),
            _ => cx.stat(name).optional()?,
        };
        // Opening a pipe would wait for a reader.
        if found.is_some_and(|found| matches!(found.kind, Kind::Fifo | Kind::Socket)) {
            return Err(Error::new("invalid file type"));
        }
        let open = || cx.open(name, Open::WRITE.existing());
        let file = match name {
            b"-" => cx.fd(1),
            _ => match open() {
                Err(Error::Os(Errno::PermissionDenied)) if self.settings.forces => {
                    cx.chmod(name, 0o200).and_then(|()| open())
                }
                opened => opened,
            },
        };
        let file = file.context(|| "failed to open for writing")?;
        if file.is_terminal() {
            return Err(Error::new("invalid file type"));
        }
        Ok(file)
    }

    fn overwrite(&self, file: &File, name: &[u8]) -> Result<()> {
        let (settings, found) = (&self.settings, file.metadata()?);
        let size = match settings.size {
            Some(size) => Some(size),
            // A device is written until it is full.
            None if !found.is_file() => None,
            None if settings.is_exact => Some(found.size),
            None => Some(found.size.next_multiple_of(BLOCK)),
        };
        if size == Some(0) {
            return Ok(());
        }
        let random_passes = u64::from(settings.passes.unwrap_or(3));
        let passes = random_passes + u64::from(settings.ends_with_zeros);
        for pass in 1..=passes {
            let is_random = pass <= random_passes;
            let pattern = if is_random { "random" } else { "000000" };
            self.tell(name, &format!("pass {pass}/{passes} ({pattern})..."))?;
            self.write_pass(file, name, size, is_random)?;
        }
        Ok(())
    }

    fn write_pass(
        &self,
        file: &File,
        name: &[u8],
        size: Option<u64>,
        is_random: bool,
    ) -> Result<()> {
        let before = file.metadata()?;
        let shown = quote_if_needed(name);
        file.seek(SeekFrom::Start(0))
            .context(|| format!("{shown}: cannot rewind"))?;
        let end = size.unwrap_or(u64::MAX);
        let mut block = vec![0; end.min(STEP) as usize];
        let mut offset = 0;
        while offset < end {
            let bytes = &mut block[..(end - offset).min(STEP) as usize];
            if is_random {
                self.fill_random(bytes)?;
            }
            match file.write_all(bytes) {
                Err(Error::Os(Errno::NoSpace)) if size.is_none() => return Ok(()),
                written => {
                    written.context(|| format!("{shown}: error writing at offset {offset}"))?
                }
            }
            offset += bytes.len() as u64;
            // After `>>`, the bytes have gone to the end, and the old ones are all still there.
            if before.is_file() && file.position()? != offset {
                file.set_len(before.size)?;
                return Err(Error::new("cannot shred append-only file descriptor").context(shown));
            }
        }
        // Or else the host might write only the last pass to its disk.
        file.synchronize()
            .context(|| format!("{shown}: fdatasync failed"))
    }

    fn fill_random(&self, mut bytes: &mut [u8]) -> Result<()> {
        let Some(source) = &self.random_source else {
            return self.cx.fill_random(bytes);
        };
        let name = || quote_value(self.settings.random_source.as_deref().unwrap_or_default());
        while !bytes.is_empty() {
            match source
                .read(bytes)
                .context(|| format!("{}: read error", name()))?
            {
                0 => return Err(Error::new("end of file").context(name())),
                count => bytes = &mut bytes[count..],
            }
        }
        Ok(())
    }

    /// Wiping gives the file ever shorter names first.
    fn remove(&self, name: &[u8], removal: Removal) -> Result<()> {
        self.tell(name, "removing")?;
        let own_name = path::base_name(name);
        let folder = &name[..name.len() - own_name.len()];
        let longest = if removal == Removal::Unlink {
            0
        } else {
            own_name.len()
        };
        let mut current = name.to_vec();
        for length in (1..=longest).rev() {
            if let Some(next) = self.free_name(folder, length)?
                && self.cx.rename(&current, &next).optional()?.is_some()
            {
                self.tell(&current, &format!("renamed to {}", quote_if_needed(&next)))?;
                current = next;
            }
        }
        self.cx
            .remove_file(&current)
            .context(|| format!("{}: failed to remove", quote_if_needed(name)))?;
        self.tell(name, "removed")
    }

    fn free_name(&self, folder: &[u8], length: usize) -> Result<Option<Vec<u8>>> {
        for &last in DIGITS {
            let name = [folder, &b"0".repeat(length - 1), &[last]].concat();
            if self.cx.lstat(&name).optional()?.is_none() {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    fn tell(&self, name: &[u8], step: &str) -> Result<()> {
        if !self.settings.is_verbose {
            return Ok(());
        }
        self.cx
            .warn(format_args!("{}: {step}", quote_if_needed(name)))
    }
}
