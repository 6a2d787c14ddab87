//! The built-in functions: their names and what their arguments are.

use std::ops::RangeInclusive;

use super::mode::Mode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Builtin {
    Math(Math),
    Loaded(Loaded),
    Asort,
    Asorti,
    Bindtextdomain,
    Close,
    Dcgettext,
    Dcngettext,
    Fflush,
    Gensub,
    Gsub,
    Index,
    Isarray,
    Length,
    Match,
    Mkbool,
    Mktime,
    Patsplit,
    Rand,
    Split,
    Sprintf,
    Srand,
    Strftime,
    Strtonum,
    Sub,
    Substr,
    System,
    Systime,
    Tolower,
    Toupper,
    Typeof,
}

/// The functions from numbers to a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Math {
    And,
    Atan2,
    Compl,
    Cos,
    Exp,
    Int,
    Log,
    Lshift,
    Or,
    Rshift,
    Sin,
    Sqrt,
    Xor,
}

/// The functions that `@load` adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Loaded {
    Chdir,
    Chr,
    Fnmatch,
    Gettimeofday,
    Intdiv,
    Ord,
    Readfile,
    Sleep,
    Stat,
}

/// One of the extensions that come with gawk.
pub(super) struct Extension {
    pub(super) name: &'static str,
    pub(super) functions: &'static [Signature],
}

const fn loaded(name: &'static str, function: Loaded, least: usize) -> Signature {
    gawk(name, Builtin::Loaded(function), least..=usize::MAX)
}

pub(super) static EXTENSIONS: &[Extension] = &[
    Extension {
        name: "filefuncs",
        functions: &[
            loaded("chdir", Loaded::Chdir, 1),
            loaded("stat", Loaded::Stat, 2),
        ],
    },
    Extension {
        name: "fnmatch",
        functions: &[loaded("fnmatch", Loaded::Fnmatch, 3)],
    },
    Extension {
        name: "intdiv",
        functions: &[loaded("intdiv", Loaded::Intdiv, 3)],
    },
    Extension {
        name: "ordchr",
        functions: &[loaded("chr", Loaded::Chr, 1), loaded("ord", Loaded::Ord, 1)],
    },
    Extension {
        name: "readfile",
        functions: &[loaded("readfile", Loaded::Readfile, 1)],
    },
    Extension {
        name: "time",
        functions: &[
            loaded("gettimeofday", Loaded::Gettimeofday, 0),
            loaded("sleep", Loaded::Sleep, 1),
        ],
    },
];

/// How an argument is passed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Scalar,
    /// `/x/` is the pattern itself here, not a match against the record.
    Pattern,
    Array,
    ScalarOrArray,
}

pub(super) struct Signature {
    pub(super) name: &'static str,
    pub(super) builtin: Builtin,
    pub(super) arity: RangeInclusive<usize>,
    /// The names of gawk's own functions are free for parameters, and in other namespaces.
    pub(super) is_extension: bool,
}

const fn posix(name: &'static str, builtin: Builtin, arity: RangeInclusive<usize>) -> Signature {
    Signature {
        name,
        builtin,
        arity,
        is_extension: false,
    }
}

const fn gawk(name: &'static str, builtin: Builtin, arity: RangeInclusive<usize>) -> Signature {
    Signature {
        name,
        builtin,
        arity,
        is_extension: true,
    }
}

pub(super) static SIGNATURES: &[Signature] = &[
    gawk("and", Builtin::Math(Math::And), 2..=usize::MAX),
    gawk("asort", Builtin::Asort, 1..=3),
    gawk("asorti", Builtin::Asorti, 1..=3),
    posix("atan2", Builtin::Math(Math::Atan2), 2..=2),
    gawk("bindtextdomain", Builtin::Bindtextdomain, 1..=2),
    posix("close", Builtin::Close, 1..=2),
    gawk("compl", Builtin::Math(Math::Compl), 1..=1),
    posix("cos", Builtin::Math(Math::Cos), 1..=1),
    gawk("dcgettext", Builtin::Dcgettext, 1..=3),
    gawk("dcngettext", Builtin::Dcngettext, 3..=5),
    posix("exp", Builtin::Math(Math::Exp), 1..=1),
    posix("fflush", Builtin::Fflush, 0..=1),
    gawk("gensub", Builtin::Gensub, 3..=4),
    posix("gsub", Builtin::Gsub, 2..=3),
    posix("index", Builtin::Index, 2..=2),
    posix("int", Builtin::Math(Math::Int), 1..=1),
    gawk("isarray", Builtin::Isarray, 1..=1),
    posix("length", Builtin::Length, 0..=1),
    posix("log", Builtin::Math(Math::Log), 1..=1),
    gawk("lshift", Builtin::Math(Math::Lshift), 2..=2),
    posix("match", Builtin::Match, 2..=3),
    gawk("mkbool", Builtin::Mkbool, 1..=1),
    gawk("mktime", Builtin::Mktime, 1..=2),
    gawk("or", Builtin::Math(Math::Or), 2..=usize::MAX),
    gawk("patsplit", Builtin::Patsplit, 2..=4),
    posix("rand", Builtin::Rand, 0..=0),
    gawk("rshift", Builtin::Math(Math::Rshift), 2..=2),
    posix("sin", Builtin::Math(Math::Sin), 1..=1),
    posix("split", Builtin::Split, 2..=4),
    posix("sprintf", Builtin::Sprintf, 0..=usize::MAX),
    posix("sqrt", Builtin::Math(Math::Sqrt), 1..=1),
    posix("srand", Builtin::Srand, 0..=1),
    gawk("strftime", Builtin::Strftime, 0..=3),
    gawk("strtonum", Builtin::Strtonum, 1..=1),
    posix("sub", Builtin::Sub, 2..=3),
    posix("substr", Builtin::Substr, 2..=3),
    posix("system", Builtin::System, 1..=1),
    gawk("systime", Builtin::Systime, 0..=0),
    posix("tolower", Builtin::Tolower, 1..=1),
    posix("toupper", Builtin::Toupper, 1..=1),
    gawk("typeof", Builtin::Typeof, 1..=2),
    gawk("xor", Builtin::Math(Math::Xor), 2..=usize::MAX),
];

impl Builtin {
    pub(super) fn find(name: &[u8], mode: Mode) -> Option<&'static Signature> {
        let found = SIGNATURES
            .iter()
            .find(|signature| signature.name.as_bytes() == name)?;
        (mode.is_gawk() || !found.is_extension).then_some(found)
    }

    pub(super) fn name(self) -> &'static str {
        SIGNATURES
            .iter()
            .find(|signature| signature.builtin == self)
            .map_or("", |signature| signature.name)
    }

    /// The role of the argument at `index`, counted from zero.
    pub(super) fn role(self, index: usize) -> Role {
        use Builtin::*;
        match (self, index) {
            (Sub | Gsub | Gensub, 0) | (Match, 1) | (Split | Patsplit, 2) => Role::Pattern,
            (Asort | Asorti, 0 | 1) | (Match, 2) | (Split | Patsplit, 1 | 3) => Role::Array,
            (Typeof | Loaded(self::Loaded::Stat), 1) | (Loaded(self::Loaded::Intdiv), 2) => {
                Role::Array
            }
            (Length | Isarray | Typeof, _) => Role::ScalarOrArray,
            _ => Role::Scalar,
        }
    }

    /// Whether a call may change a variable.
    pub(super) fn has_effects(self) -> bool {
        use Builtin::*;
        matches!(
            self,
            Sub | Gsub | Match | Split | Patsplit | Asort | Asorti | Close
        )
    }
}
