//! Perl's syntax, as PCRE and Oniguruma read it. The messages are PCRE's.

mod escape;
mod group;

use bstr::ByteSlice;
use regex_syntax::hir::Look;
use vbash_kernel::{Error, Result, tick, tick_bytes};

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
        let first_group = self.group_count;
        let mut last_group = first_group;
        let mut alternatives = Vec::new();
        loop {
            let mut pieces = Vec::new();
            while let Some(next) = self.skip_ignored()?
                && !matches!(next, b'|' | b')')
            {
                self.piece(&mut pieces)?;
            }
            alternatives.push(Node::sequence(pieces));
            last_group = last_group.max(self.group_count);
            if !self.cursor.eat("|") {
                self.group_count = last_group;
                return Ok(alternatives);
            }
            self.group_count = if share_numbers {
                first_group
            } else {
                last_group
            };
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
                [b'#', ..] if self.options.ignore_whitespace => {
                    self.until_or_end("\n");
                }
                _ => return Ok(self.cursor.peek()),
            }
        }
    }

    fn until_or_end(&mut self, end: &str) -> &'a [u8] {
        match self.cursor.until(end) {
            Some(text) => text,
            None => std::mem::take(&mut self.cursor.rest),
        }
    }

    /// Adds an atom with its quantifier. After `\Q...\E`, the quantifier takes only the last character.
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
            pieces.push(self.repeat(atom, min, max));
        }
        Ok(())
    }

    /// Repeats `atom`, in the manner that a `+` or `?` after its quantifier asks for.
    fn repeat(&mut self, atom: Node, min: u32, max: u32) -> Node {
        // A possessive repetition is a greedy one that is never gone back into.
        if self.cursor.eat("+") {
            return Node::Enclosed(Enclosure::Atomic, Box::new(atom.repeat(min, max, true)));
        }
        // `(?U)` swaps the meanings of `*` and `*?`.
        let has_question_mark = self.cursor.eat("?");
        let is_greedy = has_question_mark == self.is_ungreedy;
        atom.repeat(min, max, is_greedy)
    }

    fn quantifier(&mut self) -> Result<Option<(u32, u32)>> {
        let mut cursor = self.cursor;
        let bounds = match cursor.unit() {
            Some(Unit::Char('*')) => (0, UNBOUNDED),
            Some(Unit::Char('+')) => (1, UNBOUNDED),
            Some(Unit::Char('?')) => (0, 1),
            Some(Unit::Char('{')) => match interval(&mut cursor)? {
                Some(bounds) => bounds,
                None => return Ok(None),
            },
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
        let number = text.to_str_lossy().parse::<isize>().ok();
        let group = match (text.first(), number) {
            (Some(b'-'), Some(back)) => (self.group_count + 1)
                .checked_add_signed(back)
                .filter(|&group| group > 0),
            (Some(b'+'), Some(ahead)) => self.group_count.checked_add_signed(ahead),
            (_, Some(number)) => usize::try_from(number).ok(),
            (_, None) => self.tree.group_named(text),
        };
        tick_bytes(self.tree.names.len())?;
        let Some(group) = group else {
            // The group may come later, so `parse` decides whether this is an error.
            self.has_unknown_name = true;
            return Ok(0);
        };
        self.highest_reference = self.highest_reference.max(group);
        Ok(group)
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

/// The bounds that follow a `{`, or `None` if it is plain text.
fn interval(cursor: &mut Cursor) -> Result<Option<(u32, u32)>> {
    let Some(min) = cursor.number(10, usize::MAX) else {
        return Ok(None);
    };
    let max = if cursor.eat(",") {
        cursor.number(10, usize::MAX)
    } else {
        Some(min)
    };
    if !cursor.eat("}") {
        return Ok(None);
    }
    if max.unwrap_or(min) > MAX_COUNT {
        return Err(Error::new("number too big in {} quantifier"));
    }
    if max.is_some_and(|max| max < min) {
        return Err(Error::new("numbers out of order in {} quantifier"));
    }
    Ok(Some((min, max.unwrap_or(UNBOUNDED))))
}

/// `\Z`: the end, or just before a final newline.
fn last_line_end() -> Node {
    let rest = Node::sequence([Node::text(b"\n").repeat(0, 1, true), Node::Look(Look::End)]);
    Node::Enclosed(Enclosure::Ahead { is_negated: false }, Box::new(rest))
}
