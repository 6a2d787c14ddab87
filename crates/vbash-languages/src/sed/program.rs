//! A parsed script.

use std::rc::Rc;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::Regex;

use super::output::Destination;

#[derive(Default)]
pub(super) struct Program {
    pub(super) commands: Buffer<Command>,
    /// The script begins with `#n`.
    pub(super) is_quiet: bool,
    /// The files of `w` and `W`. They are created as soon as the script names them.
    pub(super) outputs: Vec<(Vec<u8>, Destination)>,
    /// The files of `R`.
    pub(super) inputs: Vec<Vec<u8>>,
}

pub(super) struct Command {
    pub(super) first: Option<Address>,
    pub(super) last: Option<Address>,
    pub(super) is_negated: bool,
    pub(super) action: Action,
}

/// `None` is the empty pattern, which stands for the one that was used last.
pub(super) type Pattern = Option<Rc<Regex>>;

pub(super) enum Address {
    Line(u64),
    /// `first~step`
    Every {
        first: u64,
        step: u64,
    },
    LastLine,
    Matching(Pattern),
    /// `,+N`
    Following(u64),
    /// `,~N`
    UpToMultiple(u64),
}

/// An index into [`Program::commands`].
pub(super) type Target = usize;

pub(super) enum Action {
    /// `{`, and where to go if its addresses do not match.
    Block(Target),
    /// `b`, `t` and `T`. The last two go only if a substitution was, or was not, made.
    Branch {
        target: Target,
        if_replaced: Option<bool>,
    },
    Append(Vec<u8>),
    Insert(Vec<u8>),
    Change(Vec<u8>),
    Delete,
    DeleteFirstLine,
    /// `e`. With no command, it runs the pattern space.
    Execute(Vec<u8>),
    FileName,
    Get,
    GetAppending,
    Hold,
    HoldAppending,
    Exchange,
    LineNumber,
    List(Option<usize>),
    Next,
    NextAppending,
    Print,
    PrintFirstLine,
    Quit {
        status: u8,
        prints: bool,
    },
    AppendFile(Vec<u8>),
    /// `0r`
    InsertFile(Vec<u8>),
    AppendLineOf(usize),
    Substitute(Box<Substitution>),
    Transliterate(Box<Transliteration>),
    Write(usize),
    WriteFirstLine(usize),
    Zap,
}

#[derive(Default)]
pub(super) struct Substitution {
    pub(super) pattern: Pattern,
    pub(super) replacement: Vec<Piece>,
    /// Which match is the first to be replaced, if not the first.
    pub(super) occurrence: Option<u64>,
    pub(super) is_global: bool,
    pub(super) prints: bool,
    pub(super) prints_before_executing: bool,
    pub(super) executes: bool,
    pub(super) output: Option<usize>,
}

pub(super) enum Piece {
    Text(Vec<u8>),
    Group(usize),
    /// `\U`, `\L`, or `\E` for `None`.
    CaseOfRest(Option<Case>),
    /// `\u` or `\l`.
    CaseOfNext(Case),
}

#[derive(Clone, Copy)]
pub(super) enum Case {
    Upper,
    Lower,
}

#[expect(
    clippy::large_enum_variant,
    reason = "there is one for each `y` command"
)]
pub(super) enum Transliteration {
    Bytes([u8; 256]),
    Characters(hashbrown::HashMap<Vec<u8>, Vec<u8>>),
}
