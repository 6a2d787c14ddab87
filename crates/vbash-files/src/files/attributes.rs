//! What `chmod`, `chown` and `chgrp` share: their options, and the walk over their files.

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;
use vbash_toolkit::walk::{Follow, Step, Walk};

#[derive(Default)]
pub(super) struct Settings {
    pub(super) verbosity: Verbosity,
    pub(super) is_silent: bool,
    pub(super) is_recursive: bool,
    pub(super) preserves_root: bool,
    pub(super) reference: Option<Vec<u8>>,
    pub(super) follow: Follow,
    pub(super) dereferences: Option<bool>,
    pub(super) only_from: Option<Vec<u8>>,
    /// How many operands follow `--`. Among them, `-w` is a name like any other.
    pub(super) plain_operands: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Verbosity {
    #[default]
    Nothing,
    Changes,
    Everything,
}

type Row = Opt<Settings>;

pub(super) const CHANGES: Row = Opt::flag("-c --changes", "report each change", |s| {
    s.verbosity = Verbosity::Changes
});
pub(super) const VERBOSE: Row = Opt::flag("-v --verbose", "report each file", |s| {
    s.verbosity = Verbosity::Everything
});
pub(super) const SILENT: Row = Opt::flag("-f --silent --quiet", "hide most errors", |s| {
    s.is_silent = true
});
pub(super) const RECURSIVE: Row = Opt::flag("-R --recursive", "change whole trees", |s| {
    s.is_recursive = true
});
pub(super) const PRESERVE_ROOT: Row = Opt::flag("--preserve-root", "refuse -R on /", |s| {
    s.preserves_root = true
});
pub(super) const NO_PRESERVE_ROOT: Row =
    Opt::flag("--no-preserve-root", "allow -R on / (the default)", |s| {
        s.preserves_root = false
    });
pub(super) const REFERENCE: Row = Opt::value(
    "--reference",
    "FILE",
    "take the value from this file",
    |s, file| set(&mut s.reference, file),
);

impl Settings {
    pub(super) fn reference(&self, cx: &Context) -> Result<Option<Metadata>> {
        let describe = |file| {
            cx.stat(file)
                .context(|| format!("failed to get attributes of {}", quote(file)))
        };
        self.reference.as_deref().map(describe).transpose()
    }

    pub(super) fn announces(&self, has_changed: bool) -> bool {
        self.verbosity == Verbosity::Everything
            || self.verbosity == Verbosity::Changes && has_changed
    }

    /// Gives `change` each file, and with `-R` all that is below. `unreachable` words a failure for `-v`.
    pub(super) fn each_file(
        &self,
        cx: &Context,
        files: &[Vec<u8>],
        directories_last: bool,
        unreachable: impl Fn(&str) -> String,
        mut change: impl FnMut(&Walk) -> Result<()>,
    ) -> Result<()> {
        for file in files {
            let mut walk = Walk::new(cx, file, self.follow)
                .deep()
                .with_one_final_slash();
            while let Some(step) = walk.step()? {
                let is_tree = self.is_recursive && walk.kind() == Kind::Directory;
                let (errno, problem) = match step {
                    // The directory above can be listed, but not searched.
                    Step::Visit
                        if is_tree && walk.metadata() == Err(Errno::PermissionDenied.into()) =>
                    {
                        walk.prune();
                        (Errno::PermissionDenied, "cannot access")
                    }
                    Step::Visit if is_tree && self.preserves_root && is_root(cx, walk.path())? => {
                        refuse_root(cx, walk.path())?;
                        walk.prune();
                        continue;
                    }
                    Step::Visit if is_tree && directories_last => continue,
                    Step::Leave | Step::Loop(_) if !directories_last => continue,
                    Step::Visit | Step::Leave | Step::Loop(_) => {
                        change(&walk).or_else(|error| self.fail(cx, error))?;
                        if !is_tree {
                            walk.prune();
                        }
                        continue;
                    }
                    Step::Unreadable(errno) => (errno, "cannot read directory"),
                    Step::Inaccessible(errno) => (errno, "cannot access"),
                };
                let name = quote(walk.path());
                self.fail(
                    cx,
                    Error::from(errno).context(format_args!("{problem} {name}")),
                )?;
                if self.announces(false) {
                    cx.out.line(unreachable(&name).as_bytes())?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn fail(&self, cx: &Context, error: Error) -> Result<()> {
        if !self.is_silent || error == Error::Stopped {
            return cx.report(error);
        }
        cx.set_status(1);
        Ok(())
    }
}

pub(super) fn is_root(cx: &Context, directory: &[u8]) -> Result<bool> {
    Ok(cx
        .canonicalize(directory)
        .optional()?
        .is_some_and(|path| path == b"/"))
}

pub(super) fn refuse_root(cx: &Context, name: &[u8]) -> Result<()> {
    let alias = if name == b"/" { "" } else { " (same as '/')" };
    cx.warn(format_args!(
        "it is dangerous to operate recursively on {}{alias}",
        quote(name)
    ))?;
    cx.report(Error::new(
        "use --no-preserve-root to override this failsafe",
    ))
}
