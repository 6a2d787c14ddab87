//! POSIX bracket expressions.

use vbash_kernel::{Error, Result, tick};

use super::cursor::{Cursor, Unit};
use super::set::{Class, SetBuilder};
use super::tree::Node;
use super::{Options, Syntax};

enum Element {
    Unit(Unit),
    /// `[=a=]`, which cannot end a range.
    Equivalent(Unit),
    Class(Class),
}

fn unmatched() -> Error {
    Error::new("Unmatched [, [^, [:, [., or [=")
}

/// Parses what follows a `[`.
pub(super) fn parse(cursor: &mut Cursor, options: &Options) -> Result<Node> {
    let is_negated = cursor.eat("^");
    if cursor.rest.is_empty() {
        return Err(Error::new("Invalid regular expression"));
    }
    let text = cursor.rest;
    let mut set = SetBuilder::new(options);
    loop {
        tick()?;
        add_item(cursor, options, &mut set)?;
        if cursor.eat("]") {
            break;
        }
    }
    let lacks_outer_brackets = matches!(&text[..text.len() - cursor.rest.len()], [b':', name @ .., b':', b']']
        if name.iter().any(|&byte| byte != b':') && !name.iter().any(|byte| b"-[".contains(byte)));
    if lacks_outer_brackets && matches!(options.syntax, Syntax::GrepBasic | Syntax::GrepExtended) {
        return Err(Error::new(
            "character class syntax is [[:space:]], not [:space:]",
        ));
    }
    if is_negated && !options.dot_all {
        set.add_range('\n', '\n')?;
    }
    Ok(Node::Set(set.finish(is_negated)))
}

fn add_item(cursor: &mut Cursor, options: &Options, set: &mut SetBuilder) -> Result<()> {
    let invalid_range = || Error::new("Invalid range end");
    let sees_range = |cursor: &Cursor| matches!(cursor.rest, [b'-', next, ..] if *next != b']');
    let first = element(cursor, options)?;
    if !sees_range(cursor) {
        return match first {
            Element::Unit(Unit::Char(c)) | Element::Equivalent(Unit::Char(c)) => {
                set.add_range(c, c)
            }
            Element::Class(class) => set.add_class(class, false),
            _ => Ok(()),
        };
    }
    cursor.eat("-");
    let as_char = |unit| match unit {
        Unit::Char(c) => c,
        Unit::Invalid(byte) => char::from(byte),
    };
    let (Element::Unit(first), Element::Unit(last)) = (first, element(cursor, options)?) else {
        return Err(invalid_range());
    };
    let is_backwards = as_char(first) > as_char(last) && options.syntax != Syntax::Emacs;
    if is_backwards || sees_range(cursor) {
        return Err(invalid_range());
    }
    set.add_range(as_char(first), as_char(last))
}

fn element(cursor: &mut Cursor, options: &Options) -> Result<Element> {
    if options.syntax != Syntax::Emacs && cursor.eat("[:") {
        let class = Class::named(cursor.until(":]").ok_or_else(unmatched)?);
        return class
            .map(Element::Class)
            .ok_or_else(|| Error::new("Invalid character class name"));
    }
    if cursor.eat("[.") {
        return collating_element(cursor, ".]", options).map(Element::Unit);
    }
    if cursor.eat("[=") {
        return collating_element(cursor, "=]", options).map(Element::Equivalent);
    }
    let escaped = if options.syntax == Syntax::Awk && cursor.eat("\\") {
        awk_escape(cursor)
    } else {
        None
    };
    escaped
        .or_else(|| cursor.unit())
        .map(Element::Unit)
        .ok_or_else(unmatched)
}

fn collating_element(cursor: &mut Cursor, end: &str, options: &Options) -> Result<Unit> {
    let mut name = Cursor::new(cursor.until(end).ok_or_else(unmatched)?, options.utf8);
    name.unit()
        .filter(|_| name.rest.is_empty())
        .ok_or_else(|| Error::new("Invalid collation character"))
}

/// One of C's escapes, after its backslash.
pub(super) fn awk_escape(cursor: &mut Cursor) -> Option<Unit> {
    let mut after = *cursor;
    let byte = match after.number(8, 3) {
        Some(code) => code as u8,
        None if after.eat("x") => after.number(16, 2)? as u8,
        None => {
            let index = b"abtnvfr"
                .iter()
                .position(|&letter| Some(letter) == after.peek())?;
            after.unit();
            b'\x07' + index as u8
        }
    };
    *cursor = after;
    Some(cursor.byte_unit(byte))
}
