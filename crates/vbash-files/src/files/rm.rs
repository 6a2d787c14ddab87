//! `rm`

use vbash_kernel::Permission;
use vbash_toolkit::framework::expect_operands;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::mode::kind_name;
use vbash_toolkit::walk::{Follow, Step, Walk};

use super::attributes::{is_root, refuse_root};
use super::confirm::confirm;

pub(super) static RM: Tool<Settings> = Tool::new(
    "rm",
    "[OPTION]... FILE...",
    "Remove files or trees",
    OPTIONS,
    run,
)
.rewrite(refuse_abbreviation);

#[derive(Default)]
pub(super) struct Settings {
    is_recursive: bool,
    is_verbose: bool,
    removes_empty_directories: bool,
    ignores_missing: bool,
    asking: Asking,
    stays_on_device: bool,
    allows_root: bool,
    preserves_mounts: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Asking {
    Never,
    /// About write-protected files, if standard input is a terminal.
    #[default]
    Sometimes,
    Once,
    Always,
}

const WHEN: &[(&str, Asking)] = &[
    ("never", Asking::Never),
    ("no", Asking::Never),
    ("none", Asking::Never),
    ("once", Asking::Once),
    ("always", Asking::Always),
    ("yes", Asking::Always),
];

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-f --force", "ignore missing files, and never ask", |s| {
        (s.ignores_missing, s.asking) = (true, Asking::Never);
    }),
    Opt::flag("-i", "ask before each removal", |s| s.ask(Asking::Always)),
    Opt::flag("-I", "ask once, for a tree or more than three files", |s| {
        s.ask(Asking::Once)
    }),
    Opt::optional(
        "--interactive",
        "WHEN",
        "ask never, once or always",
        |s, when| {
            choose("--interactive", when.unwrap_or(b"always"), WHEN).map(|asking| s.ask(asking))
        },
    ),
    Opt::flag(
        "-r -R --recursive",
        "remove directories and all that they hold",
        |s| s.is_recursive = true,
    ),
    Opt::flag("-d --dir", "remove empty directories", |s| {
        s.removes_empty_directories = true
    }),
    Opt::flag("-v --verbose", "name each file", |s| s.is_verbose = true),
    Opt::flag(
        "--one-file-system",
        "skip directories on other filesystems",
        |s| s.stays_on_device = true,
    ),
    Opt::flag("--no-preserve-root", "allow removing /", |s| {
        s.allows_root = true
    }),
    Opt::optional(
        "--preserve-root",
        "all",
        "refuse / (the default), or all mount points",
        |s, scope| {
            if let Some(scope) = scope.filter(|&scope| scope != b"all") {
                return Err(Error::new(format_args!(
                    "unrecognized --preserve-root argument: {}",
                    quote(scope)
                )));
            }
            (s.allows_root, s.preserves_mounts) = (false, s.preserves_mounts || scope.is_some());
            Ok(())
        },
    ),
];

fn refuse_abbreviation(args: &mut Operands) -> Result<()> {
    const OPTION: &[u8] = b"--no-preserve-root";
    let mut options = args.iter().take_while(|arg| *arg != b"--");
    if options.any(|arg| (3..OPTION.len()).contains(&arg.len()) && OPTION.starts_with(arg)) {
        return Err(Error::new(
            "you may not abbreviate the --no-preserve-root option",
        ));
    }
    Ok(())
}

impl Settings {
    fn ask(&mut self, asking: Asking) {
        self.asking = asking;
        self.ignores_missing &= asking == Asking::Never;
    }
}

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    expect_operands(&files, usize::from(!settings.ignores_missing), usize::MAX)?;
    if settings.asking == Asking::Once && (settings.is_recursive || files.len() > 3) {
        let plural = if files.len() == 1 { "" } else { "s" };
        let manner = if settings.is_recursive {
            " recursively"
        } else {
            ""
        };
        if !confirm(
            cx,
            format_args!("remove {} argument{plural}{manner}", files.len()),
        )? {
            return Ok(());
        }
    }
    files
        .iter()
        .try_for_each(|file| Removal::new(cx, &settings).tree(file).map(drop))
}

/// Removes what `mv` has copied to another filesystem, and tells whether it is all gone.
pub(super) fn remove_moved(cx: &Context, source: &[u8], is_verbose: bool) -> Result<bool> {
    Removal::new(
        cx,
        &Settings {
            is_recursive: true,
            is_verbose,
            asking: Asking::Never,
            ..Settings::default()
        },
    )
    .tree(source)
}

struct Removal<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    may_ask: bool,
    device: u64,
    /// Directories above this depth hold something that stays, so they are not even tried.
    kept_depth: usize,
}

impl<'a> Removal<'a> {
    fn new(cx: &'a Context<'a>, settings: &'a Settings) -> Self {
        let may_ask = settings.asking == Asking::Always
            || settings.asking != Asking::Never && cx.fd(0).is_ok_and(|input| input.is_terminal());
        Self {
            cx,
            settings,
            may_ask,
            device: 0,
            kept_depth: 0,
        }
    }

    fn tree(mut self, root: &[u8]) -> Result<bool> {
        let mut walk = Walk::new(self.cx, root, Follow::Never)
            .deep()
            .with_one_final_slash();
        let mut is_all_gone = true;
        while let Some(step) = walk.step()? {
            let goes = match step {
                Step::Visit if walk.kind() == Kind::Directory => self.enter(&mut walk),
                Step::Leave if walk.depth() < self.kept_depth => Ok(false),
                Step::Visit | Step::Leave | Step::Loop(_) => self.remove(&walk),
                Step::Unreadable(errno) => self.remove(&walk).map_err(|_| errno.into()),
                // The slash made a link be followed, but it is the link that would be removed.
                Step::Inaccessible(Errno::SymlinkLoop)
                    if self
                        .cx
                        .lstat(path::trim_slashes(root))
                        .optional()?
                        .is_some() =>
                {
                    Err(Errno::NotDirectory.into())
                }
                Step::Inaccessible(errno) => Err(errno.into()),
            };
            let goes = match goes {
                Err(Error::Os(Errno::NotFound | Errno::NotDirectory))
                    if self.settings.ignores_missing =>
                {
                    true
                }
                Err(error @ Error::Os(_)) => {
                    self.cx.report(
                        error.context(format_args!("cannot remove {}", quote(walk.path()))),
                    )?;
                    false
                }
                other => self.cx.attempt(other)?.unwrap_or(false),
            };
            if !goes {
                walk.prune();
                (self.kept_depth, is_all_gone) = (walk.depth(), false);
            }
        }
        Ok(is_all_gone)
    }

    /// Tells whether a directory is to go.
    fn enter(&mut self, walk: &mut Walk) -> Result<bool> {
        let settings = self.settings;
        if !settings.is_recursive && !settings.removes_empty_directories {
            return Err(Errno::IsDirectory.into());
        }
        if !settings.is_recursive && !self.is_empty(walk)? {
            return Err(Errno::NotEmpty.into());
        }
        if walk.depth() == 0 && !self.accept_root(walk)? {
            return Ok(false);
        }
        if settings.stays_on_device && walk.metadata_without_size()?.device != self.device {
            return Err(on_other_device(walk.path()));
        }
        Ok(!self.may_ask || self.is_empty(walk)? || self.agrees("descend into", walk)?)
    }

    /// One that cannot be read does not count as empty.
    fn is_empty(&self, walk: &Walk) -> Result<bool> {
        let entries = self.cx.read_dir(walk.path()).optional()?;
        Ok(entries.is_some_and(|entries| entries.is_empty()))
    }

    fn accept_root(&mut self, walk: &Walk) -> Result<bool> {
        let (cx, name) = (self.cx, walk.path());
        if matches!(walk.name(), b"." | b"..") {
            return Err(Error::new(format_args!(
                "refusing to remove '.' or '..' directory: skipping {}",
                quote(name)
            )));
        }
        if !self.settings.allows_root && is_root(cx, name)? {
            return refuse_root(cx, name).map(|()| false);
        }
        self.device = walk.metadata_without_size()?.device;
        if self.settings.preserves_mounts
            && cx.stat(&path::join(name, b".."))?.device != self.device
        {
            cx.report(on_other_device(name))?;
            return Err(Error::new("and --preserve-root=all is in effect"));
        }
        Ok(true)
    }

    fn remove(&self, walk: &Walk) -> Result<bool> {
        if self.may_ask && !self.agrees("remove", walk)? {
            // But for an empty directory, GNU still asks about the enclosing one, and then fails to remove it.
            return Ok(walk.kind() != Kind::Directory || !self.is_empty(walk)?);
        }
        let is_dir = walk.kind() == Kind::Directory;
        if is_dir {
            self.cx.remove_dir(walk.path())
        } else {
            self.cx.remove_file(walk.path())
        }?;
        if self.settings.is_verbose {
            writeln!(
                self.cx.out,
                "removed {}{}",
                if is_dir { "directory " } else { "" },
                quote(walk.path())
            )?;
        }
        Ok(true)
    }

    fn agrees(&self, action: &str, walk: &Walk) -> Result<bool> {
        let found = walk.metadata_without_size()?;
        let is_protected = !found.is_symlink()
            && self
                .cx
                .access(walk.path(), Permission::Write)
                .optional()?
                .is_none();
        if !is_protected && self.settings.asking != Asking::Always {
            return Ok(true);
        }
        let (protected, kind) = (
            if is_protected { "write-protected " } else { "" },
            kind_name(found.kind, walk.metadata()?.size),
        );
        confirm(
            self.cx,
            format_args!("{action} {protected}{kind} {}", quote(walk.path())),
        )
    }
}

fn on_other_device(name: &[u8]) -> Error {
    Error::new(format_args!(
        "skipping {}, since it's on a different device",
        quote(name)
    ))
}
