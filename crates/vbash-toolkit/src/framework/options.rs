//! One option: its names, its help and its effect, together.

use vbash_kernel::Result;

/// An option that fills in the settings `S`. `names` holds its spellings, such as `"-r -R --recursive"`.
/// Options take effect in the order in which they are given. One with an empty help text is not listed.
pub struct Opt<S> {
    pub(super) spelling: Spelling,
    effect: Effect<S>,
}

/// Gives a command's options. [`opt_table!`](crate::opt_table) writes one.
///
/// It is code and not data, because the loader would have to relocate every pointer in a static
/// table at each start of the process, whichever commands then run.
pub type OptTable<S> = fn() -> Vec<Opt<S>>;

/// An [`OptTable`] of these options.
#[macro_export]
macro_rules! opt_table {
    ($($option:expr),* $(,)?) => {
        || vec![$($option),*]
    };
}

/// How an option is written and explained.
#[derive(Clone, Copy)]
pub struct Spelling {
    pub(super) names: &'static str,
    pub(super) takes: Takes,
    pub(super) value_name: &'static str,
    pub(super) help: &'static str,
}

/// What follows an option on the command line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Takes {
    Nothing,
    /// A value, attached or in the next argument.
    Value,
    /// The next two arguments.
    TwoValues,
    /// A value only if it is attached.
    AttachedValue,
    /// A value only if it is attached to the long name.
    LongValue,
    /// The option is its own value: `-5`.
    Digits,
    /// It is no option, but receives the operands.
    Operand,
    /// It is refused, and its help is the reason.
    Unsupported,
}

/// What an option does to the settings. The constructors of [`Opt`] pair each with the [`Takes`] that feeds it.
enum Effect<S> {
    Flag(fn(&mut S)),
    Value(fn(&mut S, &[u8]) -> Result<()>),
    Optional(fn(&mut S, Option<&[u8]>) -> Result<()>),
    Pair(fn(&mut S, &[u8], &[u8]) -> Result<()>),
}

type Text = &'static str;

impl<S> Opt<S> {
    const fn new(
        names: Text,
        takes: Takes,
        value_name: Text,
        help: Text,
        effect: Effect<S>,
    ) -> Self {
        Self {
            spelling: Spelling {
                names,
                takes,
                value_name,
                help,
            },
            effect,
        }
    }

    /// An option with no value.
    pub const fn flag(names: Text, help: Text, set: fn(&mut S)) -> Self {
        Self::new(names, Takes::Nothing, "", help, Effect::Flag(set))
    }

    /// An option with a value: `-n5`, `-n 5`, `--lines=5` or `--lines 5`.
    pub const fn value(
        names: Text,
        value_name: Text,
        help: Text,
        set: fn(&mut S, &[u8]) -> Result<()>,
    ) -> Self {
        Self::new(names, Takes::Value, value_name, help, Effect::Value(set))
    }

    /// An option that may have a value attached: `-i`, `-i.bak`, `--in-place` or `--in-place=.bak`.
    pub const fn optional(
        names: Text,
        value_name: Text,
        help: Text,
        set: fn(&mut S, Option<&[u8]>) -> Result<()>,
    ) -> Self {
        Self::new(
            names,
            Takes::AttachedValue,
            value_name,
            help,
            Effect::Optional(set),
        )
    }

    /// An option whose long form alone may have a value: `-b`, `--backup` or `--backup=numbered`.
    pub const fn optional_long(
        names: Text,
        value_name: Text,
        help: Text,
        set: fn(&mut S, Option<&[u8]>) -> Result<()>,
    ) -> Self {
        Self::new(
            names,
            Takes::LongValue,
            value_name,
            help,
            Effect::Optional(set),
        )
    }

    /// A long option followed by two values: `--arg NAME VALUE`.
    pub const fn pair(
        names: Text,
        value_names: Text,
        help: Text,
        set: fn(&mut S, &[u8], &[u8]) -> Result<()>,
    ) -> Self {
        Self::new(
            names,
            Takes::TwoValues,
            value_names,
            help,
            Effect::Pair(set),
        )
    }

    /// Digits as an option: `-5`.
    pub const fn digits(help: Text, set: fn(&mut S, &[u8]) -> Result<()>) -> Self {
        Self::new("-NUM", Takes::Digits, "", help, Effect::Value(set))
    }

    /// Receives each operand in its place among the options, where that order matters. The function then gets none.
    pub const fn operand(set: fn(&mut S, &[u8]) -> Result<()>) -> Self {
        Self::new("", Takes::Operand, "", "", Effect::Value(set))
    }

    /// Options of the real tool that this one refuses, and why.
    pub const fn unsupported(names: Text, reason: Text) -> Self {
        Self::new(names, Takes::Unsupported, "", reason, Effect::Flag(|_| {}))
    }

    /// `values` holds as many as the option takes.
    pub(super) fn apply(&self, settings: &mut S, values: &[&[u8]]) -> Result<()> {
        match self.effect {
            Effect::Flag(set) => set(settings),
            Effect::Value(set) => set(settings, values[0])?,
            Effect::Optional(set) => set(settings, values.first().copied())?,
            Effect::Pair(set) => set(settings, values[0], values[1])?,
        }
        Ok(())
    }
}

impl Spelling {
    /// Its spellings, such as `-r` and `--recursive`.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.names.split_ascii_whitespace()
    }

    /// Whether the command accepts it.
    pub fn is_supported(&self) -> bool {
        self.takes != Takes::Unsupported
    }
}
