//! What can follow a `(` in Perl's syntax.

use bstr::ByteSlice;
use vbash_kernel::{Error, Result};

use super::Parser;
use crate::regex::cursor::Unit;
use crate::regex::tree::{Enclosure, MAX_DEPTH, Node};

const ENCLOSURES: [(&str, Enclosure); 5] = [
    (">", Enclosure::Atomic),
    ("=", Enclosure::Ahead { is_negated: false }),
    ("!", Enclosure::Ahead { is_negated: true }),
    ("<=", Enclosure::Behind { is_negated: false }),
    ("<!", Enclosure::Behind { is_negated: true }),
];

const NAME_DELIMITERS: [(&str, &str); 3] = [("<", ">"), ("P<", ">"), ("'", "'")];

fn unclosed() -> Error {
    Error::new("missing closing parenthesis")
}

impl Parser<'_> {
    pub(super) fn group(&mut self) -> Result<Node> {
        if self.cursor.eat("*") {
            return self.verb();
        }
        if !self.cursor.eat("?") {
            return self.capture(None);
        }
        if let Some(enclosure) = self.cursor.eat_any(&ENCLOSURES) {
            let inner = Node::choice(self.body(false)?);
            return Ok(Node::Enclosed(enclosure, Box::new(inner)));
        }
        if let Some(end) = self.cursor.eat_any(&NAME_DELIMITERS) {
            let name = self.name_until(end)?;
            return self.capture(Some(name));
        }
        let is_numbered = matches!(
            self.cursor.rest,
            [b'0'..=b'9', ..] | [b'+' | b'-', b'0'..=b'9', ..]
        );
        if is_numbered || self.cursor.eat("&") || self.cursor.eat("P>") {
            self.reference_until(")").map(Node::Call)
        } else if self.cursor.eat("R)") {
            Ok(Node::Call(0))
        } else if self.cursor.eat("P=") {
            let group = self.reference_until(")")?;
            Ok(self.backreference(group))
        } else if self.cursor.eat("|") {
            self.body(true).map(Node::choice)
        } else if self.cursor.eat("(") {
            self.conditional()
        } else {
            self.flags()
        }
    }

    /// The alternatives up to the `)`. Flags that are set inside end there.
    fn body(&mut self, share_numbers: bool) -> Result<Vec<Node>> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Error::new("parentheses are too deeply nested"));
        }
        let outer_options = self.options;
        let was_ungreedy = self.is_ungreedy;
        let alternatives = self.alternatives(share_numbers)?;
        self.options = outer_options;
        self.is_ungreedy = was_ungreedy;
        self.depth -= 1;
        if self.cursor.eat(")") {
            Ok(alternatives)
        } else {
            Err(unclosed())
        }
    }

    fn capture(&mut self, name: Option<&[u8]>) -> Result<Node> {
        self.group_count += 1;
        let group = self.group_count;
        self.tree.group_count = self.tree.group_count.max(group);
        if let Some(name) = name {
            let name = name.to_str_lossy();
            let is_word = name.chars().all(|c| c == '_' || c.is_alphanumeric());
            if !is_word || !name.starts_with(|c: char| !c.is_ascii_digit()) {
                return Err(Error::new("subpattern name expected"));
            }
            self.tree.names.push((name.into_owned(), group));
        }
        let inner = Node::choice(self.body(false)?);
        Ok(Node::Group(group, Box::new(inner)))
    }

    fn conditional(&mut self) -> Result<Node> {
        if self.cursor.eat("DEFINE)") {
            // Its groups are only there to be called, so it is repeated no times.
            let definitions = Node::choice(self.body(false)?);
            return Ok(definitions.repeat(0, 0, true));
        }
        if self.cursor.sees("?") || self.cursor.sees("R)") {
            return Err(Error::new("only a group is supported as a condition"));
        }
        let name = self.name_until(")")?.trim_with(|c| "<>'".contains(c));
        let group = self.reference(name)?;
        let mut branches = self.body(false)?.into_iter();
        let yes = branches.next().unwrap_or_default();
        let no = branches.next().unwrap_or_default();
        if branches.next().is_some() {
            return Err(Error::new(
                "conditional subpattern contains more than two branches",
            ));
        }
        Ok(Node::IfGroup(group, Box::new([yes, no])))
    }

    fn verb(&mut self) -> Result<Node> {
        match self.cursor.until(")").ok_or_else(unclosed)? {
            b"F" | b"FAIL" => Ok(Node::Choice(Vec::new())),
            b"SKIP" => Ok(Node::Skip),
            b"UTF" | b"UTF8" if self.options.utf8 => Ok(Node::Empty),
            verb => Err(Error::new(format_args!(
                "(*{}) is not supported",
                verb.as_bstr()
            ))),
        }
    }

    /// `(?i)` or `(?i-s:...)`.
    fn flags(&mut self) -> Result<Node> {
        let outer_options = self.options;
        let was_ungreedy = self.is_ungreedy;
        let mut is_on = true;
        loop {
            match self.cursor.unit().ok_or_else(unclosed)? {
                Unit::Char('i') => self.options.ignore_case = is_on,
                Unit::Char('m') => self.options.multiline = is_on,
                Unit::Char('s') => self.options.dot_all = is_on,
                Unit::Char('x') => self.options.ignore_whitespace = is_on,
                Unit::Char('U') => self.is_ungreedy = is_on,
                Unit::Char('-') if is_on => is_on = false,
                // With no body, the flags last to the end of the enclosing group.
                Unit::Char(')') => return Ok(Node::Empty),
                Unit::Char(':') => break,
                _ => return Err(Error::new("unrecognized character after (? or (?-")),
            }
        }
        let inner = self.body(false)?;
        self.options = outer_options;
        self.is_ungreedy = was_ungreedy;
        Ok(Node::choice(inner))
    }
}
