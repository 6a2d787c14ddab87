//! The tree of a document. Its nodes live in an arena, so they can point at their parents and their anchors.

mod arena;
mod index;
mod merge;

use std::cell::{Cell, RefCell};
use std::ops::Deref;

use vbash_kernel::{Buffer, Result, or_unwind};

pub(super) use self::arena::Arena;
use self::index::KeyIndex;
use super::yaml::implied_tag;
use crate::{Text, tick};

pub(super) const NULL: &str = "!!null";
pub(super) const BOOL: &str = "!!bool";
pub(super) const INT: &str = "!!int";
pub(super) const FLOAT: &str = "!!float";
pub(super) const STR: &str = "!!str";
pub(super) const TIMESTAMP: &str = "!!timestamp";
pub(super) const MERGE: &str = "!!merge";

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Kind {
    #[default]
    Scalar,
    Sequence,
    Mapping,
    Alias,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Style {
    #[default]
    Plain,
    Tagged,
    Single,
    Double,
    Literal,
    Folded,
    Flow,
}

/// Each line has its `#`.
#[derive(Clone, Default)]
pub(super) struct Comments {
    pub(super) head: Text,
    pub(super) line: Text,
    pub(super) foot: Text,
    /// The comments and `---` at the top of a file, as they were written.
    pub(super) leading: Text,
}

/// Where a node was read. What an expression makes counts as part of the first document.
#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    pub(super) file: usize,
    pub(super) document: usize,
    pub(super) line: usize,
    pub(super) column: usize,
}

/// All of a node but its place in the tree.
#[derive(Clone, Default)]
pub(super) struct Attributes<'a> {
    pub(super) kind: Kind,
    pub(super) style: Style,
    pub(super) tag: Text,
    /// Whether the tag is written even where it is implied.
    pub(super) shows_tag: bool,
    /// A scalar's text, or the name in an alias.
    pub(super) text: Text,
    pub(super) anchor: Text,
    pub(super) target: Option<Node<'a>>,
    pub(super) comments: Comments,
    pub(super) origin: Origin,
    /// Whether it is a document of `eval-all`. Operators take such nodes together, and others one by one.
    pub(super) is_joint: bool,
}

pub(super) struct Data<'a> {
    pub(super) arena: &'a Arena<'a>,
    pub(super) attributes: RefCell<Attributes<'a>>,
    pub(super) parent: Cell<Option<Node<'a>>>,
    /// For a value in a mapping.
    pub(super) key: Cell<Option<Node<'a>>>,
    pub(super) is_key: Cell<bool>,
    /// A sequence's items, or a mapping's values.
    children: RefCell<Nodes<'a>>,
    index: RefCell<KeyIndex>,
    /// Where it was last put among its parent's children.
    position: Cell<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Node<'a>(&'a Data<'a>);

pub(super) type Nodes<'a> = Buffer<Node<'a>>;

/// A list that stops by unwinding, as the arena does, if there is no room for it.
pub(super) fn list<'a>(nodes: impl IntoIterator<Item = Node<'a>>) -> Nodes<'a> {
    let mut list = Nodes::new();
    for node in nodes {
        tick();
        or_unwind(list.push(node));
    }
    list
}

pub(super) fn as_str(text: &Text) -> &str {
    crate::tick_bytes(text.len());
    str::from_utf8(text).unwrap_or_default()
}

impl<'a> Deref for Node<'a> {
    type Target = Data<'a>;

    fn deref(&self) -> &Data<'a> {
        self.0
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl<'a> Node<'a> {
    pub(super) fn get(self) -> std::cell::Ref<'a, Attributes<'a>> {
        self.0.attributes.borrow()
    }

    pub(super) fn edit(self) -> std::cell::RefMut<'a, Attributes<'a>> {
        if let Some(mapping) = self.parent.get().filter(|_| self.is_key.get()) {
            mapping.index.take();
        }
        self.restyle()
    }

    /// For a change that leaves its text and its tag as they are.
    pub(super) fn restyle(self) -> std::cell::RefMut<'a, Attributes<'a>> {
        self.0.attributes.borrow_mut()
    }

    pub(super) fn kind(self) -> Kind {
        self.get().kind
    }

    pub(super) fn text(self) -> Text {
        self.get().text.clone()
    }

    pub(super) fn tag(self) -> Text {
        self.get().tag.clone()
    }

    pub(super) fn is(self, tag: &str) -> bool {
        *self.get().tag == *tag.as_bytes()
    }

    pub(super) fn has_custom_tag(self) -> bool {
        let tag = self.tag();
        !tag.is_empty() && !tag.starts_with(b"!!")
    }

    /// A scalar's type, whatever tag of its own it has.
    pub(super) fn core_tag(self) -> Text {
        if self.has_custom_tag() && self.kind() == Kind::Scalar {
            return implied_tag(as_str(&self.text())).into();
        }
        self.tag()
    }

    pub(super) fn is_collection(self) -> bool {
        matches!(self.kind(), Kind::Sequence | Kind::Mapping)
    }

    pub(super) fn is_truthy(self) -> bool {
        let node = self.resolved();
        let is_true = |word: &str| node.text().eq_ignore_ascii_case(word.as_bytes());
        !node.is(NULL) && (!node.is(BOOL) || ["true", "y", "yes", "on"].into_iter().any(is_true))
    }

    /// What an alias names, or the node itself.
    pub(super) fn resolved(self) -> Self {
        self.get().target.unwrap_or(self)
    }

    pub(super) fn len(self) -> usize {
        self.children.borrow().len()
    }

    pub(super) fn child(self, index: usize) -> Option<Self> {
        self.children.borrow().get(index).copied()
    }

    pub(super) fn children(self) -> impl DoubleEndedIterator<Item = Self> {
        let children = (0..self.len()).filter_map(move |index| self.child(index));
        children.inspect(|_| tick())
    }

    pub(super) fn entries(self) -> impl Iterator<Item = (Self, Self)> {
        self.children()
            .filter_map(|value| Some((value.key.get()?, value)))
    }

    /// The value of a mapping's own key.
    pub(super) fn field(self, name: &[u8]) -> Option<Self> {
        if let Some(found) = self.indexed_field(name) {
            return found;
        }
        let mut entries = self.entries();
        entries
            .find(|(key, _)| *key.get().text == *name)
            .map(|entry| entry.1)
    }

    /// Its key, or its index in a sequence.
    pub(super) fn name(self) -> Option<Self> {
        if self.is_key.get() {
            return Some(self);
        }
        if let Some(key) = self.key.get() {
            return Some(key);
        }
        let parent = self.parent.get()?;
        let position = match self.position.get() {
            position if parent.child(position) == Some(self) => position,
            _ => parent.children().position(|it| it == self)?,
        };
        let index = self.arena.count(position);
        index.parent.set(Some(parent));
        Some(index)
    }

    /// It, its parent, and so on to the top.
    pub(super) fn lineage(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |node| node.parent.get()).inspect(|_| tick())
    }

    pub(super) fn root(self) -> Self {
        self.lineage().last().unwrap_or(self)
    }

    pub(super) fn path(self) -> Nodes<'a> {
        let mut names = list(self.lineage().filter_map(Self::name));
        names.reverse();
        names
    }

    pub(super) fn dotted_path(self) -> Text {
        let mut text = Text::default();
        for (index, name) in self.path().iter().enumerate() {
            text.push(if index > 0 { b"." } else { b"" });
            text.push(&name.text());
        }
        text
    }

    /// It tells nodes apart, and puts them in some order.
    pub(super) fn address(self) -> usize {
        std::ptr::from_ref(self.0).addr()
    }

    /// Adds `value` itself, which must be in no other collection.
    pub(super) fn push(self, key: Option<Self>, value: Self) {
        if let Some(key) = key {
            key.parent.set(Some(self));
            key.is_key.set(true);
        }
        value.parent.set(Some(self));
        value.key.set(key);
        value.is_key.set(false);
        value.position.set(self.len());
        self.index.borrow_mut().add(key);
        or_unwind(self.children.borrow_mut().push(value));
    }

    /// Adds a copy of another collection's child, with its key if this is a mapping.
    pub(super) fn push_copy(self, child: Self) {
        let key = child.key.get().filter(|_| self.kind() == Kind::Mapping);
        self.push(key.map(Self::copy), child.copy());
    }

    pub(super) fn take_children(self) -> Nodes<'a> {
        self.index.take();
        self.children.take()
    }

    pub(super) fn retain(self, mut keep: impl FnMut(Self) -> bool) {
        let kept = list(self.children().filter(|&child| keep(child)));
        for (position, child) in kept.iter().enumerate() {
            child.position.set(position);
        }
        self.index.take();
        self.children.replace(kept);
    }

    pub(super) fn become_empty(self, kind: Kind) {
        self.take_children();
        let mut attributes = self.edit();
        attributes.kind = kind;
        attributes.text = Text::default();
        attributes.tag = if kind == Kind::Mapping {
            "!!map"
        } else {
            "!!seq"
        }
        .into();
    }

    /// Gives it the place of `other`, so that it has the same path, without putting it in the tree.
    pub(super) fn standing_for(self, other: Self) -> Self {
        self.parent.set(other.parent.get());
        self.key.set(other.key.get());
        self
    }

    /// A copy without the children.
    pub(super) fn shell(self) -> Self {
        let mut attributes = self.get().clone();
        attributes.is_joint = false;
        self.arena.add(attributes).standing_for(self)
    }

    pub(super) fn copy(self) -> Self {
        let copy = self.shell();
        for child in self.children() {
            copy.push_copy(child);
        }
        copy
    }

    /// It and all below it, parents first.
    pub(super) fn descendants(self, with_keys: bool, found: &mut Nodes<'a>) -> Result<()> {
        found.push(self)?;
        for child in self.children() {
            if let Some(key) = child.key.get().filter(|_| with_keys) {
                found.push(key)?;
            }
            child.descendants(with_keys, found)?;
        }
        Ok(())
    }
}
