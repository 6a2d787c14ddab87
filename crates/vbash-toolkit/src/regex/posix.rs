//! POSIX's basic and extended syntaxes, in the dialects of glibc, grep, gawk and find.

use regex_syntax::hir::Look;
use vbash_kernel::{Error, Result, tick};

use super::class::Class;
use super::cursor::{Cursor, Unit};
use super::tree::{MAX_DEPTH, Node, Tree, UNBOUNDED, too_big};
use super::{Options, Syntax, bracket};

const MAX_COUNT: u32 = 32767;

pub(super) fn parse(pattern: &[u8], options: &Options, tree: &mut Tree) -> Result<Node> {
    let is_extended = !matches!(
        options.syntax,
        Syntax::Basic | Syntax::LenientBasic | Syntax::GrepBasic | Syntax::Emacs
    );
    let cursor = Cursor::new(pattern, options.utf8);
    let mut parser = Parser {
        cursor,
        options,
        tree,
        is_extended,
        group_count: 0,
        closed_groups: 0,
        depth: 0,
        height: 0,
    };
    let root = parser.alternatives()?;
    parser.tree.group_count = parser.tree.group_count.max(parser.group_count);
    Ok(root)
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    options: &'a Options,
    tree: &'a mut Tree,
    is_extended: bool,
    group_count: usize,
    /// One bit for each group that a back-reference may name here.
    closed_groups: u16,
    /// The groups that are open.
    depth: usize,
    /// The deepest nesting inside what was parsed last.
    height: usize,
}

fn nothing_to_repeat() -> Error {
    Error::new("Invalid preceding regular expression")
}

impl Parser<'_> {
    /// An operator that takes a backslash in the basic syntax.
    fn spelled(&self, basic: &'static str) -> &'static str {
        if self.is_extended { &basic[1..] } else { basic }
    }

    fn sees_bar(&self) -> bool {
        // In the basic syntax, alternation is one of GNU's extensions.
        let has_alternation = self.is_extended || !self.options.posix_only;
        has_alternation && self.cursor.sees(self.spelled("\\|"))
    }

    fn is_at_branch_end(&self) -> bool {
        self.cursor.rest.is_empty()
            || self.sees_bar()
            || (self.depth > 0 && self.cursor.sees(self.spelled("\\)")))
    }

    fn alternatives(&mut self) -> Result<Node> {
        let closed_before = self.closed_groups;
        let mut closed_in_any = 0;
        let mut height = 0;
        let mut alternatives = Vec::new();
        loop {
            let mut pieces = Vec::new();
            while !self.is_at_branch_end() {
                tick()?;
                self.height = 0;
                pieces.push(self.piece(pieces.is_empty())?);
                height = height.max(self.height);
            }
            alternatives.push(Node::sequence(pieces));
            // A back-reference cannot name a group of another alternative.
            closed_in_any |= self.closed_groups;
            self.closed_groups = closed_before;
            if !self.cursor.eat(self.spelled("\\|")) {
                self.closed_groups = closed_in_any;
                self.height = height;
                return Ok(Node::choice(alternatives));
            }
        }
    }

    /// An atom, with its repetitions.
    fn piece(&mut self, is_first: bool) -> Result<Node> {
        let mut node = self.atom(is_first)?;
        // Only `grep -E` repeats an anchor. Elsewhere the operator is read as if it followed nothing.
        if matches!(node, Node::Look(_)) && self.options.syntax != Syntax::GrepExtended {
            return Ok(node);
        }
        let mut is_repeated = false;
        loop {
            let is_doubled = is_repeated && (self.cursor.sees("*") || self.cursor.sees("\\{"));
            if is_doubled && self.options.syntax == Syntax::Basic {
                return Err(nothing_to_repeat());
            }
            let operator = self.cursor.peek();
            let Some((min, max)) = self.repetition()? else {
                return Ok(node);
            };
            if is_first && matches!(node, Node::Look(_)) {
                self.warn_of_leading(operator);
            }
            self.height += 1;
            if self.height > MAX_DEPTH {
                return Err(too_big());
            }
            node = node.repeat(min, max, true);
            is_repeated = true;
        }
    }

    /// The least and the most count of the operator that comes next, if one does.
    fn repetition(&mut self) -> Result<Option<(u32, u32)>> {
        let is_emacs = self.options.syntax == Syntax::Emacs;
        if self.cursor.eat("*") {
            return Ok(Some((0, UNBOUNDED)));
        }
        let operators: &[_] = if self.is_extended || is_emacs {
            &[("+", (1, UNBOUNDED)), ("?", (0, 1))]
        } else if self.options.posix_only {
            // In the basic syntax, these two are GNU's extensions.
            &[]
        } else {
            &[("\\+", (1, UNBOUNDED)), ("\\?", (0, 1))]
        };
        if let Some(bounds) = self.cursor.eat_any(operators) {
            return Ok(Some(bounds));
        }
        if !is_emacs && self.cursor.sees(self.spelled("\\{")) {
            return self.interval();
        }
        Ok(None)
    }

    /// `{m,n}`. It gives `None`, and takes nothing, where the brace is plain text.
    fn interval(&mut self) -> Result<Option<(u32, u32)>> {
        let invalid = || Error::new("Invalid content of \\{\\}");
        let mut cursor = self.cursor;
        cursor.eat(self.spelled("\\{"));
        let min = cursor.number(10, usize::MAX);
        let has_comma = cursor.eat(",");
        let max = if has_comma {
            cursor.number(10, usize::MAX)
        } else {
            min
        };
        if !cursor.eat(self.spelled("\\}")) {
            return match self.options.syntax {
                Syntax::GrepExtended | Syntax::Awk if !cursor.sees(",") => Ok(None),
                _ if cursor.sees(",") || cursor.until(self.spelled("\\}")).is_some() => {
                    Err(invalid())
                }
                _ => Err(Error::new("Unmatched \\{")),
            };
        }
        if min.is_none() && !has_comma {
            return Err(invalid());
        }
        let min = min.unwrap_or(0);
        if max.is_some_and(|max| max < min) {
            return Err(invalid());
        }
        if max.unwrap_or(min) > MAX_COUNT {
            return Err(too_big());
        }
        self.cursor = cursor;
        Ok(Some((min, max.unwrap_or(UNBOUNDED))))
    }

    fn atom(&mut self, is_first: bool) -> Result<Node> {
        if self.cursor.eat(self.spelled("\\(")) {
            return self.group();
        }
        let forgives_parenthesis = self.options.forgives_parenthesis
            || (self.is_extended && self.options.syntax != Syntax::SedExtended);
        if self.cursor.sees(self.spelled("\\)")) && !forgives_parenthesis {
            return Err(Error::new("Unmatched ) or \\)"));
        }
        if self.skip_leading_repetition()? {
            return Ok(Node::Empty);
        }
        match self.cursor.unit() {
            Some(Unit::Char('.')) => Node::dot(self.options),
            Some(Unit::Char('[')) => bracket::parse(&mut self.cursor, self.options),
            // In the basic syntax, anchors are special only at the ends of a branch.
            Some(Unit::Char('^')) if self.is_extended || is_first => {
                Ok(Node::line_start(self.options))
            }
            Some(Unit::Char('$')) if self.is_extended || self.is_at_branch_end() => {
                Ok(Node::line_end(self.options))
            }
            Some(Unit::Char('\\')) => self.escape(),
            Some(unit) => Node::unit(unit, self.options),
            None => Ok(Node::Empty),
        }
    }

    /// Deals with a repetition that follows nothing. In the other dialects it is plain text.
    fn skip_leading_repetition(&mut self) -> Result<bool> {
        let operator = self.cursor.peek();
        match (self.options.syntax, operator) {
            (Syntax::Extended | Syntax::SedExtended, Some(b'*' | b'+' | b'?' | b'{')) => {
                Err(nothing_to_repeat())
            }
            (Syntax::Basic, _) if self.cursor.sees("\\{") => Err(nothing_to_repeat()),
            (Syntax::GrepExtended, _) if self.repetition().is_ok_and(|found| found.is_some()) => {
                self.warn_of_leading(operator);
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    fn warn_of_leading(&mut self, operator: Option<u8>) {
        self.tree.warnings.push(match operator {
            Some(b'*') => "* at start of expression",
            Some(b'+') => "+ at start of expression",
            Some(b'?') => "? at start of expression",
            _ => "{...} at start of expression",
        });
    }

    fn group(&mut self) -> Result<Node> {
        self.group_count += 1;
        self.depth += 1;
        let group = self.group_count;
        if self.depth > MAX_DEPTH {
            return Err(too_big());
        }
        let inner = self.alternatives()?;
        if !self.cursor.eat(self.spelled("\\)")) {
            return Err(Error::new("Unmatched ( or \\("));
        }
        self.depth -= 1;
        self.height += 1;
        // A back-reference has one digit.
        if group <= 9 {
            self.closed_groups |= 1 << group;
        }
        Ok(Node::Group(group, Box::new(inner)))
    }

    fn escape(&mut self) -> Result<Node> {
        let options = self.options;
        if options.syntax == Syntax::Awk
            && let Some(unit) = bracket::awk_escape(&mut self.cursor)
        {
            return Node::unit(unit, options);
        }
        let unit = self
            .cursor
            .unit()
            .ok_or_else(|| Error::new("Trailing backslash"))?;
        let Unit::Char(letter) = unit else {
            return Node::unit(unit, options);
        };
        Ok(match letter {
            '1'..='9' if options.syntax != Syntax::Awk => {
                let group = letter as usize - '0' as usize;
                if self.closed_groups & (1 << group) == 0 {
                    return Err(Error::new("Invalid back reference"));
                }
                Node::Backreference {
                    group,
                    ignores_case: options.ignore_case,
                }
            }
            _ if options.posix_only => Node::unit(unit, options)?,
            'w' | 'W' => Node::class(Class::WORD, letter == 'W', options)?,
            's' | 'S' => Node::class(Class::SPACE, letter == 'S', options)?,
            'y' if options.syntax == Syntax::Awk => {
                Node::word_look(Look::WordAscii, Look::WordUnicode, options)
            }
            'b' => Node::word_look(Look::WordAscii, Look::WordUnicode, options),
            'B' => Node::word_look(Look::WordAsciiNegate, Look::WordUnicodeNegate, options),
            '<' => Node::word_look(Look::WordStartAscii, Look::WordStartUnicode, options),
            '>' => Node::word_look(Look::WordEndAscii, Look::WordEndUnicode, options),
            '`' => Node::Look(Look::Start),
            '\'' => Node::Look(Look::End),
            _ => Node::unit(unit, options)?,
        })
    }
}
