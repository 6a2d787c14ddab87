//! `chown` and `chgrp`

use vbash_toolkit::accounts::{id_of, name_of};
use vbash_toolkit::framework::expect_operands;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;
use vbash_toolkit::walk::{Follow, Walk};

use super::attributes::{
    CHANGES, NO_PRESERVE_ROOT, PRESERVE_ROOT, RECURSIVE, REFERENCE, SILENT, Settings, VERBOSE,
};

pub(super) static CHOWN: Tool<Settings> = Tool::new(
    "chown",
    "[OPTION]... [OWNER][:[GROUP]] FILE...",
    "Change the owner and group of files",
    OPTIONS,
    run,
)
.notes(NOTES);
pub(super) static CHGRP: Tool<Settings> = Tool::new(
    "chgrp",
    "[OPTION]... GROUP FILE...",
    "Change the group of files",
    // All but `--from`.
    || OPTIONS().split_off(1),
    run,
)
.notes(NOTES);

const NOTES: &str = "As for any ordinary user, files cannot be given away.";

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "--from",
        "OWNER:GROUP",
        "change only files that have these",
        |s, from| set(&mut s.only_from, from),
    ),
    Opt::flag(
        "--dereference",
        "change a symbolic link's target (the default)",
        |s| s.dereferences = Some(true),
    ),
    Opt::flag(
        "-h --no-dereference",
        "change a symbolic link itself",
        |s| s.dereferences = Some(false),
    ),
    Opt::flag(
        "-H",
        "with -R, follow the symbolic links that are operands",
        |s| s.follow = Follow::Root,
    ),
    Opt::flag("-L", "with -R, follow all symbolic links", |s| {
        s.follow = Follow::Always
    }),
    Opt::flag("-P", "with -R, follow none (the default)", |s| {
        s.follow = Follow::Never
    }),
    CHANGES,
    VERBOSE,
    SILENT,
    RECURSIVE,
    REFERENCE,
    PRESERVE_ROOT,
    NO_PRESERVE_ROOT,
];

#[derive(Clone, Copy, Default)]
struct Ownership {
    user: Option<u32>,
    group: Option<u32>,
}

impl Ownership {
    fn parse(cx: &Context, text: &[u8]) -> Result<Self> {
        let invalid = |what| Error::new(format_args!("invalid {what}: {}", quote_value(text)));
        let id = |name: &[u8], what| match name {
            [] => Ok(None),
            _ => id_of(cx, name).map(Some).ok_or_else(|| invalid(what)),
        };
        match text.split_once_str(":") {
            _ if cx.name() == "chgrp" => Ok(Self {
                user: None,
                group: id(text, "group")?,
            }),
            None if id_of(cx, text).is_none() && text.contains(&b'.') => {
                let ownership =
                    Self::parse(cx, &text.replacen(".", ":", 1)).map_err(|_| invalid("user"))?;
                cx.warn(format_args!(
                    "warning: '.' should be ':': {}",
                    quote_value(text)
                ))?;
                Ok(ownership)
            }
            None => Ok(Self {
                user: id(text, "user")?,
                group: None,
            }),
            Some(([b'0'..=b'9', ..], [])) => Err(invalid("spec")),
            // Each user's login group has the user's name.
            Some((user, [])) => id(user, "spec").map(|id| Self {
                user: id,
                group: id,
            }),
            Some((user, group)) => Ok(Self {
                user: id(user, "user")?,
                group: id(group, "group")?,
            }),
        }
    }

    /// The parts that this one has, taken from a file.
    fn of(self, file: &Metadata) -> Self {
        Self {
            user: self.user.and(Some(file.uid)),
            group: self.group.and(Some(file.gid)),
        }
    }

    fn matches(self, file: &Metadata) -> bool {
        self.user.is_none_or(|id| id == file.uid) && self.group.is_none_or(|id| id == file.gid)
    }

    fn text(self, cx: &Context) -> String {
        [self.user, self.group]
            .into_iter()
            .flatten()
            .map(|id| name_of(cx, id))
            .collect::<Vec<_>>()
            .join(":")
    }

    fn noun(self) -> &'static str {
        if self.user.is_none() && self.group.is_some() {
            "group"
        } else {
            "ownership"
        }
    }
}

fn run(cx: &Context, mut settings: Settings, mut files: Operands) -> Result<()> {
    if !settings.is_recursive {
        settings.follow = Follow::Never;
    } else if settings.follow == Follow::Never && settings.dereferences.replace(false) == Some(true)
    {
        return Err(Error::new("-R --dereference requires either -H or -L"));
    }
    expect_operands(
        &files,
        if settings.reference.is_some() { 1 } else { 2 },
        usize::MAX,
    )?;
    let wanted = match settings.reference(cx)? {
        Some(file) => Ownership {
            user: (cx.name() == "chown").then_some(file.uid),
            group: Some(file.gid),
        },
        None => Ownership::parse(cx, &files.remove(0))?,
    };
    let required = Ownership::parse(cx, settings.only_from.as_deref().unwrap_or_default())?;
    let unreachable = |name: &str| match wanted.text(cx).as_str() {
        "" => format!("failed to change ownership of {name}"),
        text => format!("failed to change {} of {name} to {text}", wanted.noun()),
    };
    settings.each_file(cx, &files, true, unreachable, |walk| {
        change(cx, &settings, required, wanted, walk)
    })
}

fn change(
    cx: &Context,
    settings: &Settings,
    required: Ownership,
    wanted: Ownership,
    walk: &Walk,
) -> Result<()> {
    let (follows, name, noun) = (
        settings.dereferences != Some(false),
        || quote(walk.path()),
        wanted.noun(),
    );
    let file = if follows {
        cx.stat(walk.path())
    } else {
        cx.lstat(walk.path())
    };
    let file = file.context(|| format!("cannot dereference {}", name()))?;
    let applies = required.matches(&file);
    let result = if applies {
        cx.chown(walk.path(), wanted.user, wanted.group, follows)
    } else {
        Ok(())
    };
    let has_changed = applies && result.is_ok() && !wanted.matches(&file);
    if settings.announces(has_changed) {
        let (old, new) = (wanted.of(&file).text(cx), wanted.text(cx));
        match result {
            Err(_) => writeln!(
                cx.out,
                "failed to change {noun} of {} from {old} to {new}",
                name()
            ),
            _ if has_changed => {
                writeln!(cx.out, "changed {noun} of {} from {old} to {new}", name())
            }
            _ if old.is_empty() => writeln!(cx.out, "{noun} of {} retained", name()),
            _ => writeln!(cx.out, "{noun} of {} retained as {old}", name()),
        }?;
    }
    result.context(|| format!("changing {noun} of {}", name()))
}
