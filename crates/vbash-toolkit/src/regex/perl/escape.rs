//! Backslashes and brackets in Perl's syntax.

use bstr::ByteSlice;
use regex_syntax::hir::{self, HirKind, Look};
use vbash_kernel::{Error, Result, tick, tick_bytes};

use super::{Parser, last_line_end};
use crate::regex::Options;
use crate::regex::class::Class;
use crate::regex::cursor::Unit;
use crate::regex::set::SetBuilder;
use crate::regex::tree::{Enclosure, Node, UNBOUNDED};

impl<'a> Parser<'a> {
    /// Parses what follows a backslash, outside brackets.
    pub(super) fn escape(&mut self) -> Result<Node> {
        let options = self.options;
        let before = self.cursor;
        // A number of several digits is an octal code, unless there are that many groups.
        if let Some(b'1'..=b'9') = self.cursor.peek()
            && let Some(number) = self.cursor.number(10, usize::MAX)
            && (number < 10 || number as usize <= self.group_count)
        {
            self.highest_reference = self.highest_reference.max(number as usize);
            return Ok(self.backreference(number as usize));
        }
        self.cursor = before;
        Ok(match self.cursor.unit() {
            Some(Unit::Char('b')) => Node::word_look(Look::WordAscii, Look::WordUnicode, &options),
            Some(Unit::Char('B')) => {
                Node::word_look(Look::WordAsciiNegate, Look::WordUnicodeNegate, &options)
            }
            Some(Unit::Char('A')) => Node::Look(Look::Start),
            Some(Unit::Char('z')) => Node::Look(Look::End),
            Some(Unit::Char('Z')) => last_line_end(),
            Some(Unit::Char('G')) => Node::SearchStart,
            Some(Unit::Char('K')) => Node::Keep,
            Some(Unit::Char('N')) => Node::dot(&Options {
                dot_all: false,
                ..options
            })?,
            Some(Unit::Char('R')) => line_break(&options)?,
            Some(Unit::Char('X')) => grapheme(&options)?,
            Some(Unit::Char(letter @ ('g' | 'k'))) => self.delimited_reference(letter == 'g')?,
            _ => {
                self.cursor = before;
                let mut set = SetBuilder::new(&options);
                match self.escaped_member(&mut set)? {
                    Some(unit) => Node::unit(unit, &options)?,
                    None => Node::Set(set.finish(false)),
                }
            }
        })
    }

    /// `\k<name>`, `\g{-1}` and the like. With `\g`, angle brackets and quotes call the group.
    fn delimited_reference(&mut self, can_call: bool) -> Result<Node> {
        let end = self.cursor.eat_any(&[("{", "}"), ("<", ">"), ("'", "'")]);
        let group = match end {
            Some(end @ (">" | "'")) if can_call => {
                return self.reference_until(end).map(Node::Call);
            }
            Some(end) => self.reference_until(end)?,
            None => {
                let text = self.cursor.rest;
                self.cursor.eat("-");
                self.cursor.number(10, usize::MAX);
                self.reference(&text[..text.len() - self.cursor.rest.len()])?
            }
        };
        Ok(self.backreference(group))
    }

    /// Gives the character that an escape stands for, or adds its class to `set`.
    fn escaped_member(&mut self, set: &mut SetBuilder) -> Result<Option<Unit>> {
        if let Some(code) = self.cursor.number(8, 3) {
            return self.code_point(code).map(Some);
        }
        let unit = self
            .cursor
            .unit()
            .ok_or_else(|| Error::new("\\ at end of pattern"))?;
        let Unit::Char(letter) = unit else {
            return Ok(Some(unit));
        };
        let class = match letter.to_ascii_lowercase() {
            'd' => Class::UNICODE_DIGIT,
            'w' => Class::WORD,
            's' => Class::SPACE,
            'h' => Class::BLANK,
            'v' => Class::LINE_BREAK,
            'p' => {
                self.property(set, letter == 'P')?;
                return Ok(None);
            }
            _ => return self.escaped_char(letter).map(Some),
        };
        set.add_class(class, letter.is_ascii_uppercase())?;
        Ok(None)
    }

    fn escaped_char(&mut self, letter: char) -> Result<Unit> {
        let code = match letter {
            'a' => 0x07,
            'b' => 0x08,
            'e' => 0x1b,
            'f' => 0x0c,
            'n' => 0x0a,
            'r' => 0x0d,
            't' => 0x09,
            'x' | 'o' if self.cursor.eat("{") => {
                let radix = if letter == 'x' { 16 } else { 8 };
                match self.cursor.number(radix, usize::MAX) {
                    Some(code) if self.cursor.eat("}") => code,
                    _ => {
                        return Err(Error::new(
                            "non-hex character in \\x{} (closing brace missing?)",
                        ));
                    }
                }
            }
            'x' => self.cursor.number(16, 2).unwrap_or(0),
            'c' => match self.cursor.unit() {
                Some(Unit::Char(c @ ' '..='~')) => u32::from(c.to_ascii_uppercase()) ^ 0x40,
                _ => {
                    return Err(Error::new(
                        "\\c must be followed by a printable ASCII character",
                    ));
                }
            },
            _ if letter.is_ascii_alphabetic() => {
                return Err(Error::new("unrecognized character follows \\"));
            }
            _ => letter.into(),
        };
        self.code_point(code)
    }

    fn code_point(&self, code: u32) -> Result<Unit> {
        match char::from_u32(code) {
            Some(c) if self.options.utf8 || code <= 0xff => Ok(Unit::Char(c)),
            _ => Err(Error::new(
                "character code point value in \\x{} or \\o{} is too large",
            )),
        }
    }

    fn property(&mut self, set: &mut SetBuilder, is_negated: bool) -> Result<()> {
        let name = if self.cursor.eat("{") {
            self.cursor.until("}")
        } else {
            self.cursor.rest.split_off(..1)
        };
        match name.ok_or_else(|| Error::new("malformed \\P or \\p sequence"))? {
            [b'^', name @ ..] => add_property(set, name, !is_negated),
            name => add_property(set, name, is_negated),
        }
    }

    /// Parses what follows a `[`.
    pub(super) fn bracket(&mut self) -> Result<Node> {
        let is_negated = self.cursor.eat("^");
        let mut set = SetBuilder::new(&self.options);
        loop {
            tick()?;
            let first = self.member(&mut set)?;
            let is_range = first.is_some() && !self.cursor.sees("-]") && self.cursor.eat("-");
            let last = if is_range {
                self.member(&mut set)?
            } else {
                first
            };
            match (first, last) {
                (Some(first), Some(last)) if first <= last => set.add_range(first, last)?,
                (Some(_), Some(_)) => {
                    return Err(Error::new("range out of order in character class"));
                }
                (Some(_), None) => return Err(Error::new("invalid range in character class")),
                // A class, which is in the set already.
                (None, _) => {}
            }
            if self.cursor.eat("]") {
                return Ok(Node::Set(set.finish(is_negated)));
            }
        }
    }

    /// Gives the next character in brackets, or adds the next class to `set`.
    fn member(&mut self, set: &mut SetBuilder) -> Result<Option<char>> {
        if let Some(name) = self.posix_class_name() {
            add_posix_class(set, name)?;
            return Ok(None);
        }
        let unit = match self.cursor.unit() {
            Some(Unit::Char('\\')) => self.escaped_member(set)?,
            Some(unit) => Some(unit),
            None => return Err(Error::new("missing terminating ] for character class")),
        };
        match unit {
            Some(Unit::Char(c)) => Ok(Some(c)),
            _ => Ok(None),
        }
    }

    /// Passes over `[:name:]` if that comes next, and gives the name.
    fn posix_class_name(&mut self) -> Option<&'a [u8]> {
        let rest = self.cursor.rest.strip_prefix(b"[:")?;
        let is_in_name = |byte: &&u8| **byte == b'^' || byte.is_ascii_alphabetic();
        let (name, rest) = rest.split_at(rest.iter().take_while(is_in_name).count());
        self.cursor.rest = rest.strip_prefix(b":]")?;
        Some(name)
    }
}

/// `\R`
fn line_break(options: &Options) -> Result<Node> {
    let single = Node::class(Class::LINE_BREAK, false, options)?;
    let either = Node::choice(vec![Node::text(b"\r\n"), single]);
    Ok(Node::Enclosed(Enclosure::Atomic, Box::new(either)))
}

/// `\X`: a character and its combining marks.
fn grapheme(options: &Options) -> Result<Node> {
    let mut mark = SetBuilder::new(options);
    add_property(&mut mark, b"M", false)?;
    let marks = Node::Set(mark.finish(false)).repeat(0, UNBOUNDED, true);
    let base = Node::dot(&Options {
        dot_all: true,
        ..*options
    })?;
    let cluster = Node::sequence([base, marks]);
    Ok(Node::Enclosed(Enclosure::Atomic, Box::new(cluster)))
}

fn add_posix_class(set: &mut SetBuilder, name: &[u8]) -> Result<()> {
    let (name, is_negated) = match name.strip_prefix(b"^") {
        Some(name) => (name, true),
        None => (name, false),
    };
    match name {
        b"ascii" if is_negated => set.add_range('\u{80}', char::MAX),
        b"ascii" => set.add_range('\0', '\x7f'),
        b"word" => set.add_class(Class::WORD, is_negated),
        _ => match Class::named(name) {
            Some(class) => set.add_class(class, is_negated),
            None => Err(Error::new("unknown POSIX class name")),
        },
    }
}

fn add_property(set: &mut SetBuilder, name: &[u8], is_negated: bool) -> Result<()> {
    // Copying a Unicode table is slow and does not tick, so force a full check of the limits.
    tick_bytes(usize::MAX)?;
    // regex-syntax gives out its tables only through its parser.
    let letter = if is_negated { 'P' } else { 'p' };
    let pattern = format!("\\{letter}{{{}}}", name.as_bstr());
    let parsed = regex_syntax::parse(&pattern).map(hir::Hir::into_kind);
    let Ok(HirKind::Class(hir::Class::Unicode(class))) = parsed else {
        return Err(Error::new("unknown property after \\P or \\p"));
    };
    for range in class.iter() {
        set.add_range(range.start(), range.end())?;
    }
    Ok(())
}
