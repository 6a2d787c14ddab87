//! How to copy, and which attributes a copy gets.

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::walk::Follow;

use crate::files::mkdir::inherited_bits;

const SPECIAL_BITS: u32 = 0o7000;

#[derive(Default)]
pub(crate) struct Rules {
    pub(crate) action: Action,
    pub(crate) clobber: Clobber,
    pub(crate) follow: Option<Follow>,
    pub(crate) preserve: Preserve,
    pub(crate) sparse: Sparse,
    pub(crate) is_move: bool,
    pub(crate) is_recursive: bool,
    pub(crate) is_verbose: bool,
    pub(crate) only_if_newer: bool,
    /// `cp -f`: a destination that cannot be opened is removed.
    pub(crate) retries: bool,
    pub(crate) removes_first: bool,
    /// `cp --reflink=always`
    pub(crate) must_clone: bool,
    /// `cp --attributes-only`
    pub(crate) omits_content: bool,
    pub(crate) reads_special_files: bool,
    pub(crate) stays_on_device: bool,
    /// New files get the default mode, not that of their source.
    pub(crate) forgets_mode: bool,
    /// The mode that `install` will set. A copy is no more open than that meanwhile.
    pub(crate) final_mode: Option<u32>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Action {
    #[default]
    Copy,
    HardLink,
    SymbolicLink,
}

/// What becomes of a destination that exists.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Clobber {
    #[default]
    Replace,
    Ask,
    Keep,
}

/// When runs of zeros become holes.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Sparse {
    Never,
    #[default]
    IfSourceIs,
    Always,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Preserve {
    pub(crate) mode: bool,
    pub(crate) times: bool,
    /// The user can give a file to nobody else, so this only keeps a directory private while it is filled.
    pub(crate) owner: bool,
    pub(crate) links: bool,
}

impl Preserve {
    pub(crate) const ALL: Self = Self {
        mode: true,
        times: true,
        owner: true,
        links: true,
    };

    pub(super) fn apply_times(
        self,
        cx: &Context,
        source: &Metadata,
        copy: &[u8],
        follows: bool,
    ) -> Result<()> {
        if !self.times {
            return Ok(());
        }
        cx.set_times(copy, Some(source.accessed), Some(source.modified), follows)
            .context(|| format!("preserving times for {}", quote(copy)))
    }

    pub(crate) fn apply(self, cx: &Context, source: &Metadata, copy: &[u8]) -> Result<()> {
        self.apply_times(cx, source, copy, !source.is_symlink())?;
        if self.mode && !source.is_symlink() {
            // As on a filesystem with access control lists, plain permissions leave a directory's special bits alone.
            let kept = if source.is_dir() && source.mode & SPECIAL_BITS == 0 {
                cx.stat(copy)?.mode & SPECIAL_BITS
            } else {
                0
            };
            cx.chmod(copy, source.mode | kept)
                .context(|| format!("preserving permissions for {}", quote(copy)))?;
        }
        Ok(())
    }
}

impl Rules {
    /// Whether the command is neither `mv` nor `install`.
    pub(super) fn is_cp(&self) -> bool {
        !self.is_move && self.final_mode.is_none()
    }

    /// Whether a source that is a symbolic link stands for its target.
    pub(super) fn follows(&self, is_operand: bool) -> bool {
        self.follow == Some(Follow::Always) || self.follow == Some(Follow::Root) && is_operand
    }

    /// Whether a file of this kind is copied by reading it.
    pub(super) fn reads(&self, kind: Kind) -> bool {
        match kind {
            Kind::File => true,
            Kind::Directory | Kind::Symlink => false,
            _ => self.reads_special_files || !self.is_recursive,
        }
    }

    /// The mode of a new copy, before the umask.
    pub(super) fn initial_mode(&self, source: &Metadata) -> u32 {
        if let Some(mode) = self.final_mode {
            return mode & 0o777;
        }
        match (source.is_dir(), self.forgets_mode) {
            (true, true) => 0o777,
            (true, false) => source.mode & 0o1777,
            (false, true) => 0o666,
            (false, false) => source.mode & 0o777,
        }
    }

    /// Makes a directory that stays writable until it is full.
    pub(super) fn start_directory(
        &self,
        cx: &Context,
        source: &Metadata,
        copy: &[u8],
    ) -> Result<()> {
        let withheld = match self.preserve {
            Preserve { owner: true, .. } => 0o077,
            Preserve { mode: true, .. } => 0o022,
            _ => 0,
        };
        cx.create_dir(copy, self.initial_mode(source) & !withheld | 0o700)?;
        if cx.umask() & 0o700 != 0 {
            cx.chmod(copy, cx.stat(copy)?.mode | 0o700)?;
        }
        Ok(())
    }

    pub(crate) fn finish_directory(
        &self,
        cx: &Context,
        source: &Metadata,
        copy: &[u8],
        is_new: bool,
    ) -> Result<()> {
        if is_new && !self.preserve.mode {
            let inherited = inherited_bits(cx, copy).optional()?.unwrap_or(0);
            cx.chmod(copy, self.initial_mode(source) & !cx.umask() | inherited)
                .context(|| format!("setting permissions for {}", quote(copy)))?;
        }
        self.preserve.apply(cx, source, copy)
    }
}
