//! `install`

use vbash_kernel::Status;
use vbash_toolkit::accounts::id_of;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;
use vbash_toolkit::mode::Mode;
use vbash_toolkit::walk::Follow;

use super::copy::{Copier, Preserve, Rules};
use super::mkdir::{inherited_bits, make_directory, make_parents};
use super::operands::{each_operand, expect_files};
use super::placement::{Destination, Placement, Places, require_directory};

pub(super) static INSTALL: Tool<Settings> = Tool::new(
    "install",
    "[OPTION]... SOURCE... DESTINATION | -d DIRECTORY...",
    "Copy files and set their permissions",
    OPTIONS,
    run,
);

const DEFAULT_MODE: u32 = 0o755;

#[derive(Default)]
pub(super) struct Settings {
    placement: Placement,
    mode: Option<Mode>,
    user: Option<Vec<u8>>,
    group: Option<Vec<u8>>,
    makes_directories: bool,
    makes_parents: bool,
    compares: bool,
    strips: bool,
    strip_program: Option<Vec<u8>>,
    preserves_times: bool,
}

impl Places for Settings {
    fn placement(&mut self) -> &mut Placement {
        &mut self.placement
    }
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-d --directory",
        "create the operands as directories",
        |s| s.makes_directories = true,
    ),
    Opt::flag(
        "-D",
        "create the directories that lead to the destination",
        |s| s.makes_parents = true,
    ),
    Opt::value(
        "-m --mode",
        "MODE",
        "set these permissions, not rwxr-xr-x",
        |s, text| {
            let invalid = || Error::new(format_args!("invalid mode {}", quote_value(text)));
            set(&mut s.mode, Mode::parse(text).ok_or_else(invalid)?)
        },
    ),
    Opt::value("-o --owner", "OWNER", "set the owner", |s, user| {
        set(&mut s.user, user)
    }),
    Opt::value("-g --group", "GROUP", "set the group", |s, group| {
        set(&mut s.group, group)
    }),
    Opt::flag(
        "-C --compare",
        "leave a destination that is the same already",
        |s| s.compares = true,
    ),
    Opt::flag(
        "-p --preserve-timestamps",
        "keep the times of the source",
        |s| s.preserves_times = true,
    ),
    Opt::flag("-c", "no effect, as in GNU install", |_| {}),
    Opt::flag(
        "-s --strip",
        "run strip, which is not built in, on each copy",
        |s| s.strips = true,
    ),
    Opt::value(
        "--strip-program",
        "PROGRAM",
        "run this in place of strip",
        |s, program| set(&mut s.strip_program, program),
    ),
    Opt::unsupported("--preserve-context", "files have no security context"),
    Settings::BACKUP,
    Settings::SUFFIX,
    Settings::TARGET,
    Settings::NO_TARGET,
    Settings::VERBOSE,
    super::security_context(),
];

fn has_strip(cx: &Context) -> Result<bool> {
    for folder in cx.var("PATH").unwrap_or_default().split_str(":") {
        if cx.stat(&path::join(folder, b"strip")).optional()?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

struct Installer<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    mode: u32,
    user: Option<u32>,
    group: Option<u32>,
}

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    expect_files(&operands)?;
    if settings.compares && settings.preserves_times {
        return Err(Error::usage(
            "options --compare (-C) and --preserve-timestamps are mutually exclusive",
        ));
    }
    if settings.strips && settings.makes_directories {
        return Err(Error::new(
            "the strip option may not be used when installing a directory",
        ));
    }
    if settings.strips && settings.compares {
        return Err(Error::usage(
            "options --compare (-C) and --strip are mutually exclusive",
        ));
    }
    // Or else each destination would be replaced, and then removed.
    if settings.strips && settings.strip_program.is_none() && !has_strip(cx)? {
        return Err(Error::from(Errno::NotFound).context("cannot run 'strip'"));
    }
    if settings.strip_program.is_some() && !settings.strips {
        cx.warn("WARNING: ignoring --strip-program option as -s option was not specified")?;
    }
    let id = |name: &Option<Vec<u8>>, what| {
        let invalid = |name| Error::new(format_args!("invalid {what} {}", quote_value(name)));
        name.as_deref()
            .map(|name| id_of(cx, name).ok_or_else(|| invalid(name)))
            .transpose()
    };
    let mode = settings.mode.as_ref().map_or(DEFAULT_MODE, |mode| {
        mode.apply(0, settings.makes_directories, 0)
    });
    if settings.compares && mode > 0o777 {
        cx.warn(
            "the --compare (-C) option is ignored when you specify a mode with non-permission bits",
        )?;
    }
    let (user, group) = (id(&settings.user, "user")?, id(&settings.group, "group")?);
    let installer = Installer {
        cx,
        settings: &settings,
        mode,
        user,
        group,
    };
    if settings.makes_directories {
        installer.directories(&operands)
    } else {
        installer.files(operands)
    }
}

impl Installer<'_> {
    fn directories(&self, names: &[Vec<u8>]) -> Result<()> {
        if self.settings.placement.directory.is_some() {
            return Err(Error::new(
                "target directory not allowed when installing a directory",
            ));
        }
        if let Some(extra) = names.get(2)
            && self.settings.placement.is_never_directory
        {
            return Err(Error::usage(format_args!("extra operand {}", quote(extra))));
        }
        each_operand(self.cx, names, |name| {
            self.make_parents(name)?;
            let is_new = make_directory(self.cx, name, self.mode, true)?;
            if is_new {
                self.announce(name)?;
            }
            // Bits that the mode does not mention stay as they are.
            let old = if is_new {
                inherited_bits(self.cx, name)?
            } else {
                self.cx.stat(name)?.mode
            };
            let mode = self.settings.mode.as_ref();
            self.set_attributes(
                name,
                mode.map_or(DEFAULT_MODE, |mode| mode.apply(old, true, 0)),
            )
        })
    }

    fn files(&self, mut sources: Operands) -> Result<()> {
        let (
            cx,
            Settings {
                placement,
                makes_parents,
                compares,
                preserves_times,
                ..
            },
        ) = (self.cx, self.settings);
        if let Some(directory) = &placement.directory
            && !placement.is_never_directory
        {
            match require_directory(cx.stat(directory)) {
                Err(Error::Os(Errno::NotFound)) if *makes_parents => {
                    self.make_parents(&path::join(directory, b"."))?
                }
                found => {
                    found.context(|| format!("failed to access {}", quote(directory)))?;
                }
            }
        }
        let destination = placement.take_destination(cx, &mut sources)?;
        let rules = Rules {
            follow: Some(Follow::Always),
            preserve: Preserve {
                times: *preserves_times,
                ..Preserve::default()
            },
            is_verbose: placement.is_verbose,
            removes_first: true,
            final_mode: Some(self.mode),
            ..Rules::default()
        };
        let mut copier = Copier::new(cx, &rules, placement.backups(cx)?);
        each_operand(cx, &sources, |source| {
            let target = destination.of(source);
            if *makes_parents && matches!(destination, Destination::Name(_)) {
                self.make_parents(&target)?;
            }
            if cx
                .stat(source)
                .context(|| format!("cannot stat {}", quote(source)))?
                .is_dir()
            {
                return Err(Error::new(format_args!(
                    "omitting directory {}",
                    quote(source)
                )));
            }
            let is_current =
                *compares && self.is_current(source, &target).optional()? == Some(true);
            if !is_current && copier.copy(source, &target)? {
                self.strip(&target)?;
                self.set_attributes(&target, self.mode)
            } else {
                Ok(())
            }
        })
    }

    fn is_current(&self, source: &[u8], target: &[u8]) -> Result<bool> {
        let (old, new) = (self.cx.lstat(target)?, self.cx.lstat(source)?);
        Ok(self.mode <= 0o777
            && old.is_file()
            && new.is_file()
            && (old.size, old.mode) == (new.size, self.mode)
            && self.user.is_none_or(|id| id == old.uid)
            && self.group.is_none_or(|id| id == old.gid)
            && self.cx.read_file(source)?[..] == self.cx.read_file(target)?[..])
    }

    fn make_parents(&self, name: &[u8]) -> Result<()> {
        make_parents(self.cx, name, Some(DEFAULT_MODE), |parent| {
            self.announce(parent)
        })
    }

    fn announce(&self, directory: &[u8]) -> Result<()> {
        if !self.settings.placement.is_verbose {
            return Ok(());
        }
        writeln!(
            self.cx.out,
            "install: creating directory {}",
            quote(directory)
        )
    }

    /// A copy that cannot be stripped is removed.
    fn strip(&self, name: &[u8]) -> Result<()> {
        if !self.settings.strips {
            return Ok(());
        }
        let cx = self.cx;
        let program = self.settings.strip_program.as_deref().unwrap_or(b"strip");
        let copy = cx.stat(name)?;
        match cx.run(vec![program.to_vec(), name.to_vec()]) {
            Ok(Status::Exited(0)) if self.settings.preserves_times => {
                return cx.set_times(name, Some(copy.accessed), Some(copy.modified), true);
            }
            Ok(Status::Exited(0)) => return Ok(()),
            Ok(_) => {}
            Err(error) => {
                cx.report(error.context(format_args!("cannot run {}", quote(program))))?
            }
        }
        cx.remove_file(name)?;
        Err(Error::new("strip process terminated abnormally"))
    }

    fn set_attributes(&self, name: &[u8], mode: u32) -> Result<()> {
        if self.user.is_some() || self.group.is_some() {
            let changed = self.cx.chown(name, self.user, self.group, true);
            changed.context(|| format!("cannot change ownership of {}", quote(name)))?;
        }
        self.cx
            .chmod(name, mode)
            .context(|| format!("cannot change permissions of {}", quote(name)))
    }
}
