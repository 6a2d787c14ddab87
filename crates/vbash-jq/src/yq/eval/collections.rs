//! The functions on sequences and mappings.

use std::cmp::Ordering;

use vbash_kernel::{Buffer, Error, Lease, Result};

use super::Scope;
use super::assign::set_field;
use super::compare::{order, sort_order};
use super::traverse::integer;
use crate::yq::convert::{self, Encoding};
use crate::yq::node::{INT, Kind, NULL, Node, Nodes, list};
use crate::yq::syntax::Expression;
use crate::{Object, Text};

fn require_sequence(name: &str, node: Node) -> Result<()> {
    if node.kind() == Kind::Sequence {
        return Ok(());
    }
    Err(Error::new(format_args!(
        "{name} only supports arrays, was {}",
        node.tag()
    )))
}

/// A copy of `collection` that holds copies of these children.
fn refilled<'a>(collection: Node<'a>, children: impl IntoIterator<Item = Node<'a>>) -> Node<'a> {
    let result = collection.shell();
    children
        .into_iter()
        .for_each(|child| result.push_copy(child));
    result
}

/// Gives `result` the comments at the top of `source`'s file.
fn with_top_of<'a>(source: Node<'a>, result: Node<'a>) -> Node<'a> {
    result.edit().comments.leading = source.get().comments.leading.clone();
    result
}

impl<'a> Scope<'a, '_> {
    /// `argument` is `.` for a function that was given none.
    pub(super) fn on_collection(
        self,
        name: &str,
        argument: &Expression,
        node: Node<'a>,
    ) -> Result<Option<Node<'a>>> {
        let arena = self.arena;
        let result = match name {
            "keys" if !node.is_collection() => {
                let tag = node.tag();
                return Err(Error::new(format_args!(
                    "cannot get keys of {tag}, keys only works for maps and arrays"
                )));
            }
            "keys" => {
                return Ok(Some(
                    arena.sequence(self.named_children(node).map(|entry| entry.0)),
                ));
            }
            "has" => {
                let key = self.first(argument, node)?.unwrap_or_else(|| arena.null());
                arena.boolean(match node.kind() {
                    Kind::Sequence => {
                        key.is(INT) && integer(key).is_some_and(|it| it < node.len() as i64)
                    }
                    _ => node.field(&key.text()).is_some(),
                })
            }
            "map" | "filter" => {
                let mut items = self.splat(node)?;
                if name == "filter" {
                    items = self.select(argument, &items)?;
                } else if !items.is_empty() {
                    items = self.eval(argument, &items)?;
                }
                let result = arena.sequence(items.iter().copied());
                result.edit().style = node.get().style;
                result
            }
            "to_entries" | "with_entries" if node.is(NULL) => return Ok(None),
            "to_entries" => with_top_of(node, self.to_entries(node)?),
            "from_entries" => with_top_of(node, self.mapping_of(&list(node.children()))?),
            "with_entries" => {
                let mut entries = Nodes::new();
                for entry in self.to_entries(node)?.children() {
                    entries.extend_from_slice(&self.eval(argument, &[entry])?)?;
                }
                let result = self.mapping_of(&entries)?;
                result.edit().comments = node.get().comments.clone();
                result
            }
            "array_to_map" => {
                let mapping = arena.collection(Kind::Mapping);
                for (index, item) in self.named_children(node).filter(|entry| !entry.1.is(NULL)) {
                    mapping.push(Some(index.copy()), item.copy());
                }
                mapping
            }
            "sort" | "sort_by" => return self.sorted(argument, node).map(Some),
            "pick" | "omit" => return self.pick(name == "pick", argument, node).map(Some),
            "min" | "max" => {
                let wanted = if name == "min" {
                    Ordering::Less
                } else {
                    Ordering::Greater
                };
                let mut best = None;
                for item in node.children() {
                    if best.is_none() || order(Some(item), best)? == Some(wanted) {
                        best = Some(item);
                    }
                }
                return Ok(best);
            }
            _ => {
                require_sequence(name, node)?;
                return self.on_sequence(name, argument, node).map(Some);
            }
        };
        Ok(Some(result.standing_for(node)))
    }

    fn on_sequence(self, name: &str, argument: &Expression, node: Node<'a>) -> Result<Node<'a>> {
        Ok(match name {
            "reverse" => refilled(node, node.children().rev()),
            "flatten" => {
                let depth = self.first(argument, node)?.and_then(integer);
                let result = node.shell();
                flatten(node, depth.unwrap_or(i64::MAX), result);
                result
            }
            "unique" | "unique_by" => {
                let groups = self.groups_by(argument, node)?;
                refilled(node, groups.children().filter_map(|group| group.child(0)))
            }
            "group_by" => self.groups_by(argument, node)?.standing_for(node),
            _ => {
                let count = self.select(argument, &list(node.children()))?.len();
                let truth = if name.starts_with("any") {
                    count > 0
                } else {
                    count == node.len()
                };
                self.arena.boolean(truth).standing_for(node)
            }
        })
    }

    pub(super) fn select(self, condition: &Expression, input: &[Node<'a>]) -> Result<Nodes<'a>> {
        let mut selected = Nodes::new();
        for &node in input {
            if self.holds(condition, node)? {
                selected.push(node)?;
            }
        }
        Ok(selected)
    }

    fn named_children(self, node: Node<'a>) -> impl Iterator<Item = (Node<'a>, Node<'a>)> {
        let arena = self.arena;
        let children = node.children().enumerate();
        children.map(move |(index, child)| {
            (child.key.get().unwrap_or_else(|| arena.count(index)), child)
        })
    }

    fn to_entries(self, node: Node<'a>) -> Result<Node<'a>> {
        if !node.is_collection() {
            return Err(Error::new(format_args!("{} has no keys", node.tag())));
        }
        let entries = self.arena.sequence([]);
        for (key, value) in self.named_children(node) {
            entries.push(None, self.arena.record(&[("key", key), ("value", value)]));
        }
        Ok(entries)
    }

    fn mapping_of(self, entries: &[Node<'a>]) -> Result<Node<'a>> {
        let mapping = self.arena.collection(Kind::Mapping);
        let mut names = Object::default();
        for entry in entries {
            let pair = entry.field(b"key").zip(entry.field(b"value"));
            let (key, value) =
                pair.ok_or_else(|| Error::new("each entry needs a 'key' and a 'value'"))?;
            if names.get(&key.text()).is_some() {
                set_field(mapping, key, value);
            } else {
                names.insert(key.text(), true.into());
                mapping.push(Some(key.copy()), value.copy());
            }
        }
        Ok(mapping)
    }

    fn sorted(self, by: &Expression, node: Node<'a>) -> Result<Node<'a>> {
        if !node.is_collection() {
            let (path, tag) = (node.dotted_path(), node.tag());
            return Err(Error::new(format_args!(
                "node at path [{path}] is not an array or map (it's a {tag})"
            )));
        }
        let mut keyed = Buffer::new();
        for child in node.children() {
            keyed.push((self.reading().eval(by, &[child])?, child))?;
        }
        let _room_to_sort = Lease::new(size_of_val(&keyed[..]))?;
        keyed.sort_by(|(a, _), (b, _)| {
            let mut orders = a.iter().zip(b.iter()).map(|(&a, &b)| sort_order(a, b));
            orders
                .find(|order| order.is_ne())
                .unwrap_or(a.len().cmp(&b.len()))
        });
        Ok(refilled(node, keyed.iter().map(|entry| entry.1)))
    }

    /// A sequence of groups, in the order of their first items.
    fn groups_by(self, by: &Expression, node: Node<'a>) -> Result<Node<'a>> {
        let groups = self.arena.sequence([]);
        let mut positions = Object::default();
        for item in node.children() {
            let key: Text = match self.first(by, item)? {
                Some(key) if key.is_collection() => {
                    convert::write(key, Encoding::Data(crate::formats::Format::Json), 0)?
                }
                Some(key) => key.text(),
                None => "null".into(),
            };
            let known = positions.get(&key).and_then(crate::Value::as_f64);
            match known.and_then(|position| groups.child(position as usize)) {
                Some(group) => group.push_copy(item),
                None => {
                    positions.insert(key, groups.len().into());
                    groups.push(None, self.arena.sequence([item]));
                }
            }
        }
        Ok(groups)
    }

    fn pick(self, keeps: bool, names: &Expression, node: Node<'a>) -> Result<Node<'a>> {
        let names = self
            .first(names, node)?
            .filter(|names| names.kind() == Kind::Sequence);
        let Some(names) = names.filter(|_| node.is_collection()) else {
            return Err(Error::new(
                "pick and omit take an array of keys, and work on maps and arrays",
            ));
        };
        let named = list(names.children().filter_map(|name| match node.kind() {
            Kind::Mapping => node.field(&name.text()),
            _ => node.child(usize::try_from(integer(name)?).ok()?),
        }));
        Ok(match keeps {
            true => refilled(node, named.iter().copied()),
            false => refilled(node, node.children().filter(|child| !named.contains(child))),
        })
    }
}

fn flatten<'a>(sequence: Node<'a>, depth: i64, result: Node<'a>) {
    for item in sequence.children() {
        if item.kind() == Kind::Sequence && depth != 0 {
            flatten(item, depth - 1, result);
        } else {
            result.push_copy(item);
        }
    }
}

pub(super) fn sort_keys(mapping: Node) -> Result<()> {
    if mapping.kind() == Kind::Mapping {
        let mut values = mapping.take_children();
        let _room_to_sort = Lease::new(size_of_val(&values[..]))?;
        let name = |value: &Node| value.key.get().map(Node::text).unwrap_or_default();
        values.sort_by(|a, b| name(a)[..].cmp(&name(b)));
        values
            .iter()
            .for_each(|&value| mapping.push(value.key.get(), value));
    }
    Ok(())
}
