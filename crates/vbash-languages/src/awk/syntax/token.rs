//! The words and symbols of the language.

use crate::awk::bytecode::{Comparison, Operator};
use crate::awk::mode::Mode;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Number(f64),
    /// A number with `--bignum`, as it is written, and roughly.
    LargeNumber(&'a [u8], f64),
    /// What stands between the quotes.
    String(&'a [u8]),
    Name(&'a [u8]),
    /// A name with `(` right after it.
    CallName(&'a [u8]),
    Keyword(Keyword),
    Directive(Directive),
    Arithmetic(Operator),
    /// `=`, or `+=` and the like.
    Assign(Option<Operator>),
    Compare(Comparison),
    /// `++` is 1, and `--` is -1.
    Step(i8),
    Tilde,
    NotTilde,
    Not,
    And,
    Or,
    Pipe,
    TwoWayPipe,
    Append,
    Dollar,
    At,
    Question,
    Colon,
    Comma,
    Semicolon,
    OpenParenthesis,
    CloseParenthesis,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    Newline,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keyword {
    Begin,
    BeginFile,
    Break,
    Case,
    Continue,
    Default,
    Delete,
    Do,
    Else,
    End,
    EndFile,
    Exit,
    For,
    Function,
    Getline,
    If,
    In,
    Next,
    NextFile,
    Print,
    Printf,
    Return,
    Switch,
    While,
}

/// `@` and the word after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Directive {
    Include,
    Load,
    Namespace,
}

impl Directive {
    pub(super) fn find(word: &[u8]) -> Option<Self> {
        Some(match word {
            b"include" => Self::Include,
            b"load" => Self::Load,
            b"namespace" => Self::Namespace,
            _ => return None,
        })
    }
}

impl Keyword {
    pub(super) fn find(word: &[u8], mode: Mode) -> Option<Self> {
        Some(match word {
            b"BEGIN" => Self::Begin,
            b"BEGINFILE" if mode.is_gawk() => Self::BeginFile,
            b"break" => Self::Break,
            b"case" if mode.is_gawk() => Self::Case,
            b"continue" => Self::Continue,
            b"default" if mode.is_gawk() => Self::Default,
            b"delete" => Self::Delete,
            b"do" => Self::Do,
            b"else" => Self::Else,
            b"END" => Self::End,
            b"ENDFILE" if mode.is_gawk() => Self::EndFile,
            b"exit" => Self::Exit,
            b"for" => Self::For,
            b"function" | b"func" => Self::Function,
            b"getline" => Self::Getline,
            b"if" => Self::If,
            b"in" => Self::In,
            b"next" => Self::Next,
            b"nextfile" => Self::NextFile,
            b"print" => Self::Print,
            b"printf" => Self::Printf,
            b"return" => Self::Return,
            b"switch" if mode.is_gawk() => Self::Switch,
            b"while" => Self::While,
            _ => return None,
        })
    }
}

impl Token<'_> {
    /// The symbol that `text` starts with, and its length.
    pub(super) fn symbol(text: &[u8]) -> Option<(Self, usize)> {
        let arithmetic = |operator, len| match text.get(len) {
            Some(b'=') => (Self::Assign(Some(operator)), len + 1),
            _ => (Self::Arithmetic(operator), len),
        };
        Some(match text {
            [b'+', b'+', ..] => (Self::Step(1), 2),
            [b'-', b'-', ..] => (Self::Step(-1), 2),
            [b'*', b'*', ..] => arithmetic(Operator::Power, 2),
            [b'&', b'&', ..] => (Self::And, 2),
            [b'|', b'|', ..] => (Self::Or, 2),
            [b'|', b'&', ..] => (Self::TwoWayPipe, 2),
            [b'>', b'>', ..] => (Self::Append, 2),
            [b'!', b'~', ..] => (Self::NotTilde, 2),
            [b'!', b'=', ..] => (Self::Compare(Comparison::NOT_EQUAL), 2),
            [b'=', b'=', ..] => (Self::Compare(Comparison::EQUAL), 2),
            [b'<', b'=', ..] => (Self::Compare(Comparison::LESS_OR_EQUAL), 2),
            [b'>', b'=', ..] => (Self::Compare(Comparison::GREATER_OR_EQUAL), 2),
            [b'+', ..] => arithmetic(Operator::Add, 1),
            [b'-', ..] => arithmetic(Operator::Subtract, 1),
            [b'*', ..] => arithmetic(Operator::Multiply, 1),
            [b'/', ..] => arithmetic(Operator::Divide, 1),
            [b'%', ..] => arithmetic(Operator::Remainder, 1),
            [b'^', ..] => arithmetic(Operator::Power, 1),
            _ => (Self::single(*text.first()?)?, 1),
        })
    }

    fn single(byte: u8) -> Option<Self> {
        Some(match byte {
            b'=' => Self::Assign(None),
            b'<' => Self::Compare(Comparison::LESS),
            b'>' => Self::Compare(Comparison::GREATER),
            b'~' => Self::Tilde,
            b'!' => Self::Not,
            b'|' => Self::Pipe,
            b'$' => Self::Dollar,
            b'@' => Self::At,
            b'?' => Self::Question,
            b':' => Self::Colon,
            b',' => Self::Comma,
            b';' => Self::Semicolon,
            b'(' => Self::OpenParenthesis,
            b')' => Self::CloseParenthesis,
            b'[' => Self::OpenBracket,
            b']' => Self::CloseBracket,
            b'{' => Self::OpenBrace,
            b'}' => Self::CloseBrace,
            b'\n' => Self::Newline,
            _ => return None,
        })
    }
}

/// The length of the name that `text` starts with, which may have a namespace: `inplace::suffix`.
pub(super) fn name_len(text: &[u8]) -> usize {
    let word_len = |text: &[u8]| match text {
        [b'0'..=b'9', ..] => 0,
        _ => text
            .iter()
            .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_')
            .count(),
    };
    match (
        word_len(text),
        text[word_len(text)..].strip_prefix(b"::").map(word_len),
    ) {
        (first @ 1.., Some(second @ 1..)) => first + 2 + second,
        (first, _) => first,
    }
}

pub(in crate::awk) fn is_name(text: &[u8]) -> bool {
    !text.is_empty() && name_len(text) == text.len()
}
