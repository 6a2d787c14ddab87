//! The options that change the language.

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Dialect {
    #[default]
    Gawk,
    /// Without gawk's own extensions.
    Traditional,
    /// Without the extensions that other awks share, too.
    Posix,
}

/// What becomes of doubtful code: `--lint` and `LINT`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Lint {
    #[default]
    Off,
    Warn,
    Fatal,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Mode {
    pub(super) dialect: Dialect,
    pub(super) is_utf8: bool,
    pub(super) is_csv: bool,
    /// `--bignum`: integers have any size.
    pub(super) is_bignum: bool,
    pub(super) lint: Lint,
    /// `--sandbox`: no commands, redirections, extensions or further input files.
    pub(super) is_sandboxed: bool,
    /// `--non-decimal-data`
    pub(super) reads_any_radix: bool,
    /// `-E`: an operand that looks like `NAME=VALUE` is a file.
    pub(super) ignores_assignments: bool,
}

impl Mode {
    pub(super) fn is_gawk(self) -> bool {
        self.dialect == Dialect::Gawk
    }

    pub(super) fn is_posix(self) -> bool {
        self.dialect == Dialect::Posix
    }
}
