//! `cp`

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::walk::Follow;

use super::copy::{Action, Clobber, Copier, Preserve, Rules, Sparse};
use super::operands::each_operand;
use super::placement::{Destination, Placement, Places};

pub(super) static CP: Tool<Settings> = Tool::new(
    "cp",
    "[OPTION]... SOURCE... DESTINATION",
    "Copy files or trees",
    OPTIONS,
    run,
);

#[derive(Default)]
pub(super) struct Settings {
    placement: Placement,
    rules: Rules,
    keeps_parents: bool,
    strips_slashes: bool,
    has_link_conflict: bool,
}

impl Places for Settings {
    fn placement(&mut self) -> &mut Placement {
        &mut self.placement
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Attribute {
    Mode,
    Times,
    Ownership,
    Links,
    Context,
    Extended,
    All,
}

const ATTRIBUTES: &[(&str, Attribute)] = &[
    ("mode", Attribute::Mode),
    ("timestamps", Attribute::Times),
    ("ownership", Attribute::Ownership),
    ("links", Attribute::Links),
    ("context", Attribute::Context),
    ("xattr", Attribute::Extended),
    ("all", Attribute::All),
];
const SPARSE: &[(&str, Sparse)] = &[
    ("never", Sparse::Never),
    ("auto", Sparse::IfSourceIs),
    ("always", Sparse::Always),
];
const MUST_CLONE: &[(&str, Option<bool>)] = &[
    ("auto", None),
    ("always", Some(true)),
    ("never", Some(false)),
];

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-r -R --recursive",
        "copy directories and all that they hold",
        |s| s.rules.is_recursive = true,
    ),
    Opt::flag("-a --archive", "the same as -dR --preserve=all", |s| {
        (s.rules.is_recursive, s.rules.follow, s.rules.preserve) =
            (true, Some(Follow::Never), Preserve::ALL);
    }),
    Opt::optional_long(
        "-p --preserve",
        "LIST",
        "keep mode, timestamps, ownership, links or all",
        |s, list| {
            s.preserve(
                "--preserve",
                list.unwrap_or(b"mode,ownership,timestamps"),
                true,
            )
        },
    ),
    Opt::value("--no-preserve", "LIST", "do not keep these", |s, list| {
        s.preserve("--no-preserve", list, false)
    }),
    Opt::flag("-d", "the same as -P --preserve=links", |s| {
        (s.rules.follow, s.rules.preserve.links) = (Some(Follow::Never), true);
    }),
    Opt::flag("-H", "follow the symbolic links that are operands", |s| {
        s.rules.follow = Some(Follow::Root)
    }),
    Opt::flag("-L --dereference", "follow all symbolic links", |s| {
        s.rules.follow = Some(Follow::Always)
    }),
    Opt::flag("-P --no-dereference", "copy symbolic links as links", |s| {
        s.rules.follow = Some(Follow::Never)
    }),
    Opt::flag(
        "-f --force",
        "remove a destination that cannot be opened",
        |s| s.rules.retries = true,
    ),
    Opt::flag(
        "--remove-destination",
        "remove each destination first",
        |s| s.rules.removes_first = true,
    ),
    Opt::flag("-i --interactive", "ask before overwriting", |s| {
        s.rules.clobber = Clobber::Ask
    }),
    Opt::flag("-n --no-clobber", "never overwrite", |s| {
        s.rules.clobber = Clobber::Keep
    }),
    Opt::flag("-u --update", "overwrite only older files", |s| {
        s.rules.only_if_newer = true
    }),
    Opt::flag("-l --link", "make hard links, not copies", |s| {
        s.link(Action::HardLink)
    }),
    Opt::flag(
        "-s --symbolic-link",
        "make symbolic links, not copies",
        |s| s.link(Action::SymbolicLink),
    ),
    Opt::flag("--attributes-only", "copy no content", |s| {
        s.rules.omits_content = true
    }),
    Opt::flag("--copy-contents", "with -r, read pipes and devices", |s| {
        s.rules.reads_special_files = true
    }),
    Opt::flag(
        "--parents --path",
        "keep each source's whole path below the directory",
        |s| s.keeps_parents = true,
    ),
    Opt::flag(
        "--strip-trailing-slashes",
        "remove them from each source that goes into a directory",
        |s| s.strips_slashes = true,
    ),
    Opt::flag(
        "-x --one-file-system",
        "do not enter other filesystems",
        |s| s.rules.stays_on_device = true,
    ),
    Opt::value(
        "--sparse",
        "WHEN",
        "turn zeros into holes: never, auto or always",
        |s, when| choose("--sparse", when, SPARSE).map(|sparse| s.rules.sparse = sparse),
    ),
    Opt::optional(
        "--reflink",
        "WHEN",
        "auto and never copy; always fails, as files cannot be cloned",
        |s, when| {
            s.rules.must_clone =
                choose("--reflink", when.unwrap_or(b"always"), MUST_CLONE)? == Some(true);
            Ok(())
        },
    ),
    Settings::BACKUP,
    Settings::SUFFIX,
    Settings::TARGET,
    Settings::NO_TARGET,
    Settings::VERBOSE,
    super::security_context(),
];

impl Settings {
    fn link(&mut self, action: Action) {
        let earlier = std::mem::replace(&mut self.rules.action, action);
        self.has_link_conflict |=
            earlier != action && matches!(earlier, Action::HardLink | Action::SymbolicLink);
    }

    fn preserve(&mut self, option: &str, list: &[u8], is_kept: bool) -> Result<()> {
        let Rules {
            preserve,
            forgets_mode,
            ..
        } = &mut self.rules;
        for word in list.split_str(",") {
            let attribute = choose(option, word, ATTRIBUTES)?;
            if attribute == Attribute::Context && is_kept {
                return Err(Error::new(
                    "cannot preserve security context without an SELinux-enabled kernel",
                ));
            }
            let choice = |wanted, old| {
                if attribute == wanted || attribute == Attribute::All {
                    is_kept
                } else {
                    old
                }
            };
            *forgets_mode = !choice(Attribute::Mode, !*forgets_mode);
            preserve.mode = choice(Attribute::Mode, preserve.mode);
            preserve.times = choice(Attribute::Times, preserve.times);
            preserve.owner = choice(Attribute::Ownership, preserve.owner);
            preserve.links = choice(Attribute::Links, preserve.links);
        }
        Ok(())
    }
}

fn run(cx: &Context, settings: Settings, mut sources: Operands) -> Result<()> {
    let Settings {
        placement,
        mut rules,
        keeps_parents,
        strips_slashes,
        has_link_conflict,
    } = settings;
    if has_link_conflict {
        return Err(Error::usage("cannot make both hard and symbolic links"));
    }
    if rules.must_clone && rules.sparse != Sparse::IfSourceIs {
        return Err(Error::usage(
            "--reflink can be used only with --sparse=auto",
        ));
    }
    let mut backups = placement.backups_unless_kept(cx, rules.clobber == Clobber::Keep)?;
    let mut destination = placement.take_destination(cx, &mut sources)?;
    rules.is_verbose = placement.is_verbose;
    rules
        .follow
        .get_or_insert(if rules.is_recursive && rules.action != Action::HardLink {
            Follow::Never
        } else {
            Follow::Always
        });
    if let Destination::Name(name) = &mut destination {
        if keeps_parents {
            return Err(Error::usage(
                "with --parents, the destination must be a directory",
            ));
        }
        let is_own_backup = *name == sources[0]
            && cx
                .stat(name)
                .optional()?
                .is_some_and(|found| found.is_file());
        // `cp -fb f f` is GNU's idiom for making a backup of f.
        if let Some(backups) = backups.take_if(|_| rules.retries && is_own_backup) {
            *name = backups.name_for(cx, name)?;
        }
    }
    let mut copier = Copier::new(cx, &rules, backups);
    each_operand(cx, &sources, |source| {
        let directory = match &destination {
            Destination::Name(name) => return copier.copy(source, name).map(drop),
            Destination::Directory(directory) => directory,
        };
        let source = if strips_slashes {
            path::trim_slashes(source)
        } else {
            source
        };
        if keeps_parents {
            return copier.copy_with_parents(source, directory);
        }
        // The entries of `..` go into the directory, and not above it.
        let target = match path::base_name(source) {
            b".." => path::join(directory, b"."),
            _ => destination.of(source),
        };
        copier.copy(source, &target).map(drop)
    })
}
