//! Where `cp`, `mv`, `ln` and `install` put each source, and the options that they share.

use vbash_toolkit::backup::Backups;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::operands::expect_files;

#[derive(Default)]
pub(super) struct Placement {
    pub(super) directory: Option<Vec<u8>>,
    pub(super) is_never_directory: bool,
    /// `ln -n`: a last operand that is a link to a directory does not count as one.
    pub(super) keeps_link: bool,
    pub(super) is_verbose: bool,
    wants_backups: bool,
    backup_method: Option<Vec<u8>>,
    backup_suffix: Option<Vec<u8>>,
}

/// Settings that hold a [`Placement`], and so can take its options.
pub(super) trait Places: Sized {
    fn placement(&mut self) -> &mut Placement;

    const BACKUP: Opt<Self> = Opt::optional_long(
        "-b --backup",
        "METHOD",
        "keep each replaced file: none, numbered, existing or simple",
        |s, method| {
            s.placement().wants_backups = true;
            method.map_or(Ok(()), |method| {
                set(&mut s.placement().backup_method, method)
            })
        },
    );
    const SUFFIX: Opt<Self> = Opt::value(
        "-S --suffix",
        "SUFFIX",
        "end backups with this, not ~",
        |s, suffix| {
            s.placement().wants_backups = true;
            set(&mut s.placement().backup_suffix, suffix)
        },
    );
    const TARGET: Opt<Self> = Opt::value(
        "-t --target-directory",
        "DIRECTORY",
        "put every operand here",
        |s, directory| match s.placement().directory.replace(directory.to_vec()) {
            Some(_) => Err(Error::new("multiple target directories specified")),
            None => Ok(()),
        },
    );
    const NO_TARGET: Opt<Self> = Opt::flag(
        "-T --no-target-directory",
        "the last operand is the new name itself",
        |s| {
            s.placement().is_never_directory = true;
        },
    );
    const VERBOSE: Opt<Self> = Opt::flag("-v --verbose", "name each file", |s| {
        s.placement().is_verbose = true
    });
}

pub(super) enum Destination {
    Name(Vec<u8>),
    Directory(Vec<u8>),
}

impl Destination {
    pub(super) fn of(&self, source: &[u8]) -> Vec<u8> {
        match (self, path::base_name(source)) {
            (Self::Name(name), _) => name.clone(),
            (Self::Directory(directory), b"/") => path::join(directory, b"."),
            (Self::Directory(directory), name) => path::join(path::trim_slashes(directory), name),
        }
    }
}

impl Placement {
    pub(super) fn backups(&self, cx: &Context) -> Result<Option<Backups>> {
        if !self.wants_backups {
            return Ok(None);
        }
        Backups::choose(
            cx,
            self.backup_method.as_deref(),
            self.backup_suffix.as_deref(),
        )
    }

    /// The same, where `-n` may have been given.
    pub(super) fn backups_unless_kept(
        &self,
        cx: &Context,
        keeps_files: bool,
    ) -> Result<Option<Backups>> {
        if self.wants_backups && keeps_files {
            return Err(Error::usage(
                "options --backup and --no-clobber are mutually exclusive",
            ));
        }
        self.backups(cx)
    }

    /// Takes the destination out of the operands, which leaves the sources.
    pub(super) fn take_destination(
        &self,
        cx: &Context,
        operands: &mut Operands,
    ) -> Result<Destination> {
        expect_files(operands)?;
        if let Some(directory) = &self.directory {
            if self.is_never_directory {
                return Err(Error::new(
                    "cannot combine --target-directory (-t) and --no-target-directory (-T)",
                ));
            }
            require_directory(cx.stat(directory))
                .context(|| format!("target directory {}", quote(directory)))?;
            return Ok(Destination::Directory(directory.clone()));
        }
        if let Some(extra) = operands.get(2).filter(|_| self.is_never_directory) {
            return Err(Error::usage(format_args!("extra operand {}", quote(extra))));
        }
        let last = operands.pop().unwrap_or_default();
        if operands.is_empty() {
            return Err(Error::usage(format_args!(
                "missing destination file operand after {}",
                quote(&last)
            )));
        }
        let found = if self.keeps_link {
            cx.lstat(&last)
        } else {
            cx.stat(&last)
        };
        match require_directory(found) {
            Ok(_) if !self.is_never_directory => Ok(Destination::Directory(last)),
            Err(error) if operands.len() > 1 => {
                Err(error.context(format_args!("target {}", quote(&last))))
            }
            _ => Ok(Destination::Name(last)),
        }
    }
}

pub(super) fn require_directory(found: Result<Metadata>) -> Result<Metadata> {
    match found? {
        found if found.is_dir() => Ok(found),
        _ => Err(Errno::NotDirectory.into()),
    }
}
