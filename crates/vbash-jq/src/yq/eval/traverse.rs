//! Keys, indexes and slices.

use vbash_kernel::{Error, Result, tick};

use super::Scope;
use super::compare::matches_wildcards;
use crate::yq::node::{INT, Kind, NULL, Node, Nodes, as_str, list};
use crate::yq::syntax::{Expression, Operator};
use crate::yq::yaml::parse_integer;

pub(super) fn integer(node: Node) -> Option<i64> {
    parse_integer(as_str(&node.text()))
}

impl<'a> Scope<'a, '_> {
    pub(super) fn look_up(
        self,
        node: Node<'a>,
        key: Node<'a>,
        is_optional: bool,
        found: &mut Nodes<'a>,
    ) -> Result<()> {
        let node = node.resolved();
        if node.is(NULL) && !self.is_read_only {
            node.become_empty(if key.is(INT) {
                Kind::Sequence
            } else {
                Kind::Mapping
            });
        }
        match node.kind() {
            Kind::Mapping => self.look_up_key(node, key, found),
            Kind::Sequence => match integer(key) {
                Some(index) => found.push(self.item(node, index)?),
                None if is_optional => Ok(()),
                None => Err(Error::new(format_args!(
                    "cannot index array with '{0}' (strconv.ParseInt: parsing \"{0}\": invalid syntax)",
                    key.text()
                ))),
            },
            _ => Ok(()),
        }
    }

    fn look_up_key(self, mapping: Node<'a>, key: Node<'a>, found: &mut Nodes<'a>) -> Result<()> {
        let name = key.text();
        if *name == *b"<<"
            && let Some(merged) = mapping.field(&name)
        {
            return found.push(merged);
        }
        let count = found.len();
        let has_wildcards = name.contains(&b'*') || name.contains(&b'?');
        let candidates = match mapping.indexed_field(&name) {
            Some(only) if !has_wildcards => list(only),
            _ => mapping.merged_children()?,
        };
        for &value in candidates.iter() {
            if value
                .key
                .get()
                .is_some_and(|key| matches_wildcards(&key.get().text, &name))
            {
                // Of a key that is there twice, the last counts.
                if !has_wildcards {
                    found.truncate(count);
                }
                found.push(value)?;
            }
        }
        if found.len() == count && !self.is_read_only {
            let value = self.arena.null();
            grow(
                mapping,
                Some(self.arena.scalar(as_str(&key.tag()), name)),
                value,
            );
            found.push(value)?;
        }
        Ok(())
    }

    fn item(self, sequence: Node<'a>, index: i64) -> Result<Node<'a>> {
        let size = sequence.len();
        let position = if index < 0 {
            index.saturating_add(size as i64)
        } else {
            index
        };
        let position = usize::try_from(position).map_err(|_| {
            Error::new(format_args!(
                "index [{index}] out of range, array size is {size}"
            ))
        })?;
        while sequence.len() <= position && !self.is_read_only {
            grow(sequence, None, self.arena.null());
        }
        Ok(sequence
            .child(position)
            .unwrap_or_else(|| self.arena.null()))
    }

    /// What `.[]` gives.
    pub(super) fn splat(self, node: Node<'a>) -> Result<Nodes<'a>> {
        let node = node.resolved();
        if node.is(NULL) && !self.is_read_only {
            node.become_empty(Kind::Sequence);
        }
        node.merged_children()
    }

    /// `of[index]`, where the index is evaluated on the same input as `of`.
    pub(super) fn index(
        self,
        of: &Expression,
        index: &Expression,
        is_optional: bool,
        input: &[Node<'a>],
    ) -> Result<Nodes<'a>> {
        let mut found = Nodes::new();
        for group in super::groups(input) {
            for &node in self.eval(of, group)?.iter() {
                tick()?;
                match index {
                    Expression::Nothing => found.extend_from_slice(&self.splat(node)?)?,
                    Expression::Binary(Operator::Pair, bounds) => {
                        found.push(self.slice(node.resolved(), bounds)?)?
                    }
                    _ => {
                        for &key in self
                            .reading()
                            .eval(index, &group[..group.len().min(1)])?
                            .iter()
                        {
                            self.look_up(node, key, is_optional, &mut found)?;
                        }
                    }
                }
            }
        }
        Ok(found)
    }

    fn slice(self, node: Node<'a>, [start, end]: &[Expression; 2]) -> Result<Node<'a>> {
        let is_text = node.kind() == Kind::Scalar && !node.is(NULL);
        let size = if is_text {
            node.text().char_count()
        } else {
            node.len()
        } as i64;
        let bound = |expression| match self.first(expression, node)?.and_then(integer) {
            Some(index @ ..0) => Ok(index.saturating_add(size).max(0) as usize),
            Some(index) => Ok(index.min(size) as usize),
            None => Err(Error::new("the bounds of a slice must be whole numbers")),
        };
        let start = bound(start)?;
        let end = bound(end)?.max(start);
        let slice = match node.kind() {
            Kind::Mapping => return Err(Error::new("a map cannot be sliced")),
            _ if is_text => self.arena.string(node.text().slice(start, end)),
            _ => self.arena.sequence(node.children().take(end).skip(start)),
        };
        Ok(slice.standing_for(node))
    }
}

/// `[]` and `{}` become blocks once they hold something.
pub(super) fn grow<'a>(collection: Node<'a>, key: Option<Node<'a>>, value: Node<'a>) {
    if collection.len() == 0 {
        collection.edit().style = crate::yq::node::Style::Plain;
    }
    collection.push(key, value);
}
