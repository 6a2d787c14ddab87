//! Making nodes. They all last as long as their arena.

use std::cell::{Cell, RefCell};

use vbash_kernel::{Lease, or_unwind};

use super::{Attributes, BOOL, Data, INT, Kind, NULL, Node, STR};
use crate::{Text, tick};

#[derive(Default)]
pub(in crate::yq) struct Arena<'a> {
    nodes: typed_arena::Arena<Data<'a>>,
    lease: RefCell<Lease>,
}

impl<'a> Arena<'a> {
    pub(in crate::yq) fn add(&'a self, attributes: Attributes<'a>) -> Node<'a> {
        tick();
        // The arena doubles its room as it grows.
        or_unwind(self.lease.borrow_mut().grow(2 * size_of::<Data>()));
        Node(self.nodes.alloc(Data {
            arena: self,
            attributes: attributes.into(),
            parent: Cell::new(None),
            key: Cell::new(None),
            is_key: Cell::new(false),
            children: RefCell::default(),
            index: RefCell::default(),
            position: Cell::new(0),
        }))
    }

    pub(in crate::yq) fn scalar(&'a self, tag: &str, text: impl Into<Text>) -> Node<'a> {
        self.add(Attributes {
            tag: tag.into(),
            text: text.into(),
            ..Attributes::default()
        })
    }

    pub(in crate::yq) fn null(&'a self) -> Node<'a> {
        self.scalar(NULL, "null")
    }

    pub(in crate::yq) fn string(&'a self, text: impl Into<Text>) -> Node<'a> {
        self.scalar(STR, text)
    }

    pub(in crate::yq) fn boolean(&'a self, truth: bool) -> Node<'a> {
        self.scalar(BOOL, if truth { "true" } else { "false" })
    }

    pub(in crate::yq) fn count(&'a self, count: usize) -> Node<'a> {
        self.scalar(INT, &*count.to_string())
    }

    pub(in crate::yq) fn collection(&'a self, kind: Kind) -> Node<'a> {
        let node = self.null();
        node.become_empty(kind);
        node
    }

    /// A sequence of copies of `items`.
    pub(in crate::yq) fn sequence(&'a self, items: impl IntoIterator<Item = Node<'a>>) -> Node<'a> {
        let sequence = self.collection(Kind::Sequence);
        for item in items {
            sequence.push(None, item.copy());
        }
        sequence
    }

    pub(in crate::yq) fn record(&'a self, fields: &[(&str, Node<'a>)]) -> Node<'a> {
        let mapping = self.collection(Kind::Mapping);
        for &(name, value) in fields {
            mapping.push(Some(self.string(name)), value.copy());
        }
        mapping
    }
}
