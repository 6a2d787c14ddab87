//! Applying an expression to a list of nodes, which gives another list.

mod arithmetic;
mod assign;
mod collections;
mod compare;
mod documents;
mod functions;
mod operators;
mod strings;
mod traverse;

use vbash_kernel::{Buffer, Error, Result, tick};
use vbash_toolkit::framework::Context;

use super::node::{Arena, Kind, NULL, Node, Nodes, list};
use super::syntax::{Expression, Operator};
use crate::Text;

/// What an expression is evaluated with.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a, 's> {
    pub(super) cx: &'s Context<'s>,
    pub(super) arena: &'a Arena<'a>,
    pub(super) files: &'s [Vec<u8>],
    pub(super) variables: Option<&'s Variable<'a, 's>>,
    /// Otherwise a path that is missing is made, so that it can be assigned to.
    pub(super) is_read_only: bool,
}

pub(super) struct Variable<'a, 's> {
    pub(super) name: &'s [u8],
    pub(super) value: &'s [Node<'a>],
    pub(super) outer: Option<&'s Variable<'a, 's>>,
}

/// The nodes that an operator takes at once: all the documents of `eval-all`, and otherwise one at a time.
fn groups<'a, 'n>(input: &'n [Node<'a>]) -> impl Iterator<Item = &'n [Node<'a>]> {
    let is_joint = input.iter().all(|node| node.get().is_joint);
    let empty = input.is_empty().then_some(input);
    input
        .chunks(if is_joint { usize::MAX } else { 1 })
        .chain(empty)
}

impl<'a> Scope<'a, '_> {
    pub(super) fn eval(self, expression: &Expression, input: &[Node<'a>]) -> Result<Nodes<'a>> {
        tick()?;
        let mut results = Nodes::new();
        match expression {
            Expression::Identity => results.extend_from_slice(input)?,
            Expression::Nothing => {}
            Expression::Recurse { with_keys } => {
                for node in input {
                    node.descendants(*with_keys, &mut results)?;
                }
            }
            Expression::Literal(tag, text) => {
                results =
                    list((0..input.len().max(1)).map(|_| self.arena.scalar(tag, text.clone())))
            }
            Expression::Interpolation(_) if input.is_empty() => {
                results.push(self.arena.string(""))?
            }
            Expression::Interpolation(parts) => {
                for &node in input {
                    results.push(self.interpolate(parts, node)?)?;
                }
            }
            Expression::Variable(name) => {
                let mut variables = std::iter::successors(self.variables, |it| it.outer);
                let found = variables.find(|variable| *variable.name == **name);
                results.extend_from_slice(found.map_or(&[], |variable| variable.value))?;
            }
            Expression::Key { name, is_optional } => {
                for &node in input {
                    self.look_up(
                        node,
                        self.arena.string(name.clone()),
                        *is_optional,
                        &mut results,
                    )?;
                }
            }
            Expression::Index {
                of,
                index,
                is_optional,
            } => return self.index(of, index, *is_optional, input),
            Expression::Array(items) => {
                for group in groups(input) {
                    let array = self.arena.sequence([]);
                    for &node in group {
                        let scope = if node.get().is_joint {
                            self.reading()
                        } else {
                            self
                        };
                        scope
                            .eval(items, &[node])?
                            .iter()
                            .for_each(|&item| array.push_copy(item));
                    }
                    results.push(if let [only] = group {
                        array.standing_for(*only)
                    } else {
                        array
                    })?;
                }
            }
            Expression::Object(pairs) if matches!(**pairs, Expression::Nothing) => {
                results.push(self.arena.collection(Kind::Mapping))?
            }
            Expression::Object(pairs) => {
                for node in input.chunks(1).chain(input.is_empty().then_some(input)) {
                    results.extend_from_slice(&self.objects(pairs, node)?)?;
                }
            }
            Expression::Call(name, arguments) => return self.call(name, arguments, input),
            Expression::Binary(operator, sides) => {
                return self.binary(*operator, &sides[0], &sides[1], input);
            }
        }
        Ok(results)
    }

    fn reading(self) -> Self {
        Self {
            is_read_only: true,
            ..self
        }
    }

    fn writing(self) -> Self {
        Self {
            is_read_only: false,
            ..self
        }
    }

    /// The first result for one node, which stays as it is.
    pub(super) fn first(self, expression: &Expression, node: Node<'a>) -> Result<Option<Node<'a>>> {
        Ok(self.reading().eval(expression, &[node])?.first().copied())
    }

    /// The text of that, or none.
    fn text_of(self, expression: &Expression, node: Node<'a>) -> Result<Text> {
        Ok(self
            .first(expression, node)?
            .map(Node::text)
            .unwrap_or_default())
    }

    fn holds(self, condition: &Expression, node: Node<'a>) -> Result<bool> {
        Ok(self
            .reading()
            .eval(condition, &[node])?
            .iter()
            .any(|it| it.is_truthy()))
    }

    /// A mapping for each choice among the results of the keys and values.
    fn objects(self, mut pairs: &Expression, input: &[Node<'a>]) -> Result<Nodes<'a>> {
        let mut objects = list([self.arena.collection(Kind::Mapping)]);
        while !matches!(pairs, Expression::Nothing) {
            let (pair, rest) = match pairs {
                Expression::Binary(Operator::Union, sides) => (&sides[0], &sides[1]),
                last => (last, &Expression::Nothing),
            };
            pairs = rest;
            let Expression::Binary(Operator::Pair, sides) = pair else {
                return Err(Error::new("each entry in {} is KEY: VALUE"));
            };
            let mut entries = Buffer::new();
            for &key in self.eval(&sides[0], input)?.iter() {
                for &value in self.eval(&sides[1], input)?.iter() {
                    entries.push((key, value))?;
                }
            }
            // As in yq, an entry with no value drops those before it, and those after it start anew.
            if objects.is_empty() {
                objects.push(self.arena.collection(Kind::Mapping))?;
            }
            let mut extended = Nodes::new();
            for &object in objects.iter() {
                for &(key, value) in entries.iter() {
                    let object = if entries.len() > 1 {
                        object.copy()
                    } else {
                        object
                    };
                    assign::set_field(object, key, value);
                    extended.push(object)?;
                }
            }
            objects = extended;
        }
        if let [source] = input {
            let origin = source.root().get().origin;
            objects
                .iter()
                .filter(|it| it.len() > 0)
                .for_each(|object| object.edit().origin = origin);
        }
        Ok(objects)
    }
}

fn is_null(node: Option<Node>) -> bool {
    node.is_none_or(|node| node.is(NULL))
}
