//! Perl's syntax, as PCRE and Oniguruma read it. The messages are PCRE's.

mod escape;
mod group;

use regex_syntax::hir::Look;
use vbash_kernel::{Error, Result, tick};

use super::cursor::{Cursor, Unit};
use super::tree::{Enclosure, Node, Tree, UNBOUNDED};
use super::{Options, Syntax};

const MAX_COUNT: u32 = 65535;

pub(super) fn parse(pattern: &[u8], options: &Options, tree: &mut Tree) -> Result<Node> {
    let mut parser = Parser::new(pattern, options, tree);
    let mut root = parser.whole()?;
    if parser.has_unknown_name {
        // A name may be used before its group. The first pass has now collected them all.
        parser = Parser::new(pattern, options, tree);
        root = parser.whole()?;
    }
    if parser.has_unknown_name || parser.highest_reference > parser.tree.group_count {
        return Err(Error::new("reference to non-existent subpattern"));
    }
    Ok(root)
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    /// The flags in force here.
    options: Options,
    is_ungreedy: bool,
    tree: &'a mut Tree,
    group_count: usize,
    highest_reference: usize,
    has_unknown_name: bool,
    depth: usize,
}

fn nothing_to_repeat() -> Error {
    Error::new("quantifier does not follow a repeatable item")
}

impl<'a> Parser<'a> {
    fn new(pattern: &'a [u8], options: &Options, tree: &'a mut Tree) -> Self {
        Self {
            cursor: Cursor::new(pattern, options.utf8),
            options: *options,
            is_ungreedy: false,
            tree,
            group_count: 0,
            highest_reference: 0,
            has_unknown_name: false,
            depth: 0,
        }
    }

    fn whole(&mut self) -> Result<Node> {
        let root = Node::choice(self.alternatives(false)?);
        if self.cursor.rest.is_empty() {
            Ok(root)
        } else {
            Err(Error::new("unmatched closing parenthesis"))
        }
    }

    /// With `share_numbers`, each alternative numbers its groups from the same start.
    fn alternatives(&mut self, share_numbers: bool) -> Result<Vec<Node>> {
        let (first_group, mut last_group) = (self.group_count, self.group_count);
        let mut alternatives = Vec::new();
        loop {
            let mut pieces = Vec::new();
            while self
                .skip_ignored()?
                .is_some_and(|next| next != b'|' && next != b')')
            {
                self.piece(&mut pieces)?;
            }
            alternatives.push(Node::sequence(pieces));
            last_group = last_group.max(self.group_count);
            let has_more = self.cursor.eat("|");
            self.group_count = if has_more && share_numbers {
                first_group
            } else {
                last_group
            };
            if !has_more {
                return Ok(alternatives);
            }
        }
    }

    /// Passes over comments and blanks, and gives the next byte.
    fn skip_ignored(&mut self) -> Result<Option<u8>> {
        loop {
            tick()?;
            match self.cursor.rest {
                [b'(', b'?', b'#', ..] => {
                    self.cursor
                        .until(")")
                        .ok_or_else(|| Error::new("missing ) after (?# comment"))?;
                }
                [b'\\', b'E', rest @ ..] => self.cursor.rest = rest,
                [b' ' | b'\t'..=b'\r', rest @ ..] if self.options.ignore_whitespace => {
                    self.cursor.rest = rest
                }
                [b'#', ..] if self.options.ignore_whitespace => drop(self.until_or_end("\n")),
                _ => return Ok(self.cursor.peek()),
            }
        }
    }

    fn until_or_end(&mut self, end: &str) -> &'a [u8] {
        self.cursor
            .until(end)
            .unwrap_or_else(|| std::mem::take(&mut self.cursor.rest))
    }

    fn piece(&mut self, pieces: &mut Vec<Node>) -> Result<()> {
        if self.cursor.eat("\\Q") {
            let mut quoted = Cursor::new(self.until_or_end("\\E"), self.options.utf8);
            while let Some(unit) = quoted.unit() {
                tick()?;
                pieces.push(Node::unit(unit, &self.options)?);
            }
        } else {
            pieces.push(self.atom()?);
        }
        self.skip_ignored()?;
        if let Some((min, max)) = self.quantifier()? {
            let atom = pieces.pop().ok_or_else(nothing_to_repeat)?;
            pieces.push(if self.cursor.eat("+") {
                Node::Enclosed(Enclosure::Atomic, Box::new(atom.repeat(min, max, true)))
            } else {
                atom.repeat(min, max, self.cursor.eat("?") == self.is_ungreedy)
            });
        }
        Ok(())
    }

    fn quantifier(&mut self) -> Result<Option<(u32, u32)>> {
        let mut cursor = self.cursor;
        let bounds = match cursor.unit() {
            Some(Unit::Char('*')) => (0, UNBOUNDED),
            Some(Unit::Char('+')) => (1, UNBOUNDED),
            Some(Unit::Char('?')) => (0, 1),
            Some(Unit::Char('{')) => {
                let Some(min) = cursor.number(10, usize::MAX) else {
                    return Ok(None);
                };
                let max = if cursor.eat(",") {
                    cursor.number(10, usize::MAX)
                } else {
                    Some(min)
                };
                match max {
                    _ if !cursor.eat("}") => return Ok(None),
                    _ if max.unwrap_or(min) > MAX_COUNT => {
                        return Err(Error::new("number too big in {} quantifier"));
                    }
                    Some(max) if max < min => {
                        return Err(Error::new("numbers out of order in {} quantifier"));
                    }
                    _ => (min, max.unwrap_or(UNBOUNDED)),
                }
            }
            _ => return Ok(None),
        };
        self.cursor = cursor;
        Ok(Some(bounds))
    }

    fn atom(&mut self) -> Result<Node> {
        if self.quantifier()?.is_some() {
            return Err(nothing_to_repeat());
        }
        let options = self.options;
        match self.cursor.unit() {
            Some(Unit::Char('(')) => self.group(),
            Some(Unit::Char('[')) => self.bracket(),
            Some(Unit::Char('\\')) => self.escape(),
            Some(Unit::Char('.')) => Node::dot(&options),
            Some(Unit::Char('^')) => Ok(Node::line_start(&options)),
            Some(Unit::Char('$')) if options.syntax == Syntax::Oniguruma && !options.multiline => {
                Ok(last_line_end())
            }
            Some(Unit::Char('$')) => Ok(Node::line_end(&options)),
            Some(unit) => Node::unit(unit, &options),
            None => Ok(Node::Empty),
        }
    }

    /// The group that a name, a number or a signed distance refers to.
    fn reference(&mut self, text: &[u8]) -> Result<usize> {
        let number = str::from_utf8(text)
            .ok()
            .and_then(|text| text.parse::<isize>().ok());
        let group = match (text.first(), number) {
            (Some(b'-'), Some(back)) => (self.group_count + 1)
                .checked_add_signed(back)
                .filter(|&group| group > 0),
            (Some(b'+'), Some(ahead)) => self.group_count.checked_add_signed(ahead),
            (_, Some(number)) => usize::try_from(number).ok(),
            (_, None) => self.tree.group_named(text),
        };
        vbash_kernel::tick_bytes(self.tree.names.len())?;
        self.has_unknown_name |= group.is_none();
        self.highest_reference = self.highest_reference.max(group.unwrap_or(0));
        Ok(group.unwrap_or(0))
    }

    fn reference_until(&mut self, end: &str) -> Result<usize> {
        let name = self.name_until(end)?;
        self.reference(name)
    }

    fn name_until(&mut self, end: &str) -> Result<&'a [u8]> {
        self.cursor
            .until(end)
            .ok_or_else(|| Error::new("syntax error in subpattern name (missing terminator?)"))
    }

    fn backreference(&self, group: usize) -> Node {
        Node::Backreference {
            group,
            ignores_case: self.options.ignore_case,
        }
    }
}

/// `\Z`: the end, or just before a final newline.
fn last_line_end() -> Node {
    let rest = Node::sequence([Node::text(b"\n").repeat(0, 1, true), Node::Look(Look::End)]);
    Node::Enclosed(Enclosure::Ahead { is_negated: false }, Box::new(rest))
}
