//! POSIX bracket expressions.

use vbash_kernel::{Error, Result, tick};

use super::class::Class;
use super::cursor::{Cursor, Unit};
use super::set::SetBuilder;
use super::tree::Node;
use super::{Options, Syntax};

/// The message for what [`Options::refuses_bare_class`] refuses.
pub const BARE_CLASS: &str = "character class syntax is [[:space:]], not [:space:]";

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
    // The first item is read before any test for the end, so a leading `]` is a member.
    loop {
        tick()?;
        add_item(cursor, options, &mut set)?;
        if cursor.eat("]") {
            break;
        }
    }
    let parsed = &text[..text.len() - cursor.rest.len()];
    if options.refuses_bare_class && lacks_outer_brackets(parsed) {
        return Err(Error::new(BARE_CLASS));
    }
    if is_negated && !options.dot_all {
        set.add_range('\n', '\n')?;
    }
    Ok(Node::Set(set.finish(is_negated)))
}

/// Whether what follows a `[` looks like `:space:]`, a class that was meant to be inside brackets.
fn lacks_outer_brackets(text: &[u8]) -> bool {
    let [b':', name @ .., b':', b']'] = text else {
        return false;
    };
    let has_name = name.iter().any(|&byte| byte != b':');
    let has_syntax = name.iter().any(|byte| b"-[".contains(byte));
    has_name && !has_syntax
}

/// Adds one character, range or class.
fn add_item(cursor: &mut Cursor, options: &Options, set: &mut SetBuilder) -> Result<()> {
    let invalid_range = || Error::new("Invalid range end");
    let sees_range = |cursor: &Cursor| {
        matches!(cursor.rest, [b'-', next, ..] if *next != b']')
            && !sees_three_hyphens(cursor, options)
    };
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
    let last = element(cursor, options)?;
    let (Element::Unit(first), Element::Unit(last)) = (first, last) else {
        return Err(invalid_range());
    };
    let may_be_empty = matches!(options.syntax, Syntax::Emacs | Syntax::LenientBasic);
    let is_backwards = as_char(first) > as_char(last) && !may_be_empty;
    if is_backwards || sees_range(cursor) {
        return Err(invalid_range());
    }
    set.add_range(as_char(first), as_char(last))
}

/// In awk, they stand for one hyphen.
fn sees_three_hyphens(cursor: &Cursor, options: &Options) -> bool {
    options.syntax == Syntax::Awk && cursor.sees("---")
}

fn element(cursor: &mut Cursor, options: &Options) -> Result<Element> {
    if options.syntax != Syntax::Emacs && cursor.eat("[:") {
        let name = cursor.until(":]").ok_or_else(unmatched)?;
        let class = Class::named(name).ok_or_else(|| Error::new("Invalid character class name"))?;
        return Ok(Element::Class(class));
    }
    if cursor.eat("[.") {
        return collating_element(cursor, ".]", options).map(Element::Unit);
    }
    if cursor.eat("[=") {
        return collating_element(cursor, "=]", options).map(Element::Equivalent);
    }
    if sees_three_hyphens(cursor, options) {
        cursor.eat("--");
    }
    // Only awk has escapes in brackets. Before any other character, its backslash is dropped.
    if options.syntax == Syntax::Awk
        && cursor.eat("\\")
        && let Some(unit) = awk_escape(cursor)
    {
        return Ok(Element::Unit(unit));
    }
    let unit = cursor.unit().ok_or_else(unmatched)?;
    Ok(Element::Unit(unit))
}

fn collating_element(cursor: &mut Cursor, end: &str, options: &Options) -> Result<Unit> {
    let name = cursor.until(end).ok_or_else(unmatched)?;
    let mut name = Cursor::new(name, options.utf8);
    // The C locales have no element of several characters.
    match name.unit() {
        Some(unit) if name.rest.is_empty() => Ok(unit),
        _ => Err(Error::new("Invalid collation character")),
    }
}

/// One of C's escapes, after its backslash.
pub(super) fn awk_escape(cursor: &mut Cursor) -> Option<Unit> {
    let mut after = *cursor;
    let byte = match after.number(8, 3) {
        Some(code) => code as u8,
        None if after.eat("x") => after.number(16, 2)? as u8,
        None => {
            // These stand for the codes from 7 on, in order.
            let letter = after.peek()?;
            let index = b"abtnvfr".iter().position(|&known| known == letter)?;
            after.unit();
            b'\x07' + index as u8
        }
    };
    *cursor = after;
    Some(cursor.byte_unit(byte))
}
