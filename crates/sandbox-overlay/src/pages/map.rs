//! An ordered map whose nodes are pages: a B+ tree that copies on write.

use std::borrow::Borrow;
use std::io;
use std::slice;

use super::Unreadable;
use super::node::{Child, Node, child_for, edit_child, load_child, search};
use super::page::{Decoder, Encoder, Page, Stored};

/// An ordered map that is read from its file on demand. To clone it takes constant time. An
/// operation that fails has changed nothing.
#[derive(Clone)]
pub struct PagedMap<K, V> {
    root: Option<Page<Node<K, V>>>,
    len: usize,
}

impl<K, V> Default for PagedMap<K, V> {
    fn default() -> Self {
        Self { root: None, len: 0 }
    }
}

impl<K: Stored + Ord, V: Stored> PagedMap<K, V> {
    /// The number of its entries.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.root.is_none()
    }

    /// The value at `key`.
    #[inline]
    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Result<Option<&V>, Unreadable>
    where
        K: Borrow<Q>,
    {
        let Some(root) = &self.root else {
            return Ok(None);
        };
        let mut node = root.get()?;
        loop {
            match node {
                Node::Leaf(items) => return Ok(search(items, key).ok().map(|at| &items[at].1)),
                Node::Branch(height, children) => {
                    node = load_child(&children[child_for(children, key)], *height)?;
                }
            }
        }
    }

    /// The same, to change it.
    #[inline]
    pub fn get_mut<Q: Ord + ?Sized>(&mut self, key: &Q) -> Result<Option<&mut V>, Unreadable>
    where
        K: Borrow<Q>,
    {
        let Some(root) = &mut self.root else {
            return Ok(None);
        };
        let mut node = root.get_mut()?;
        loop {
            match node {
                Node::Leaf(items) => {
                    return Ok(search(items, key).ok().map(|at| &mut items[at].1));
                }
                Node::Branch(height, children) => {
                    let at = child_for(children, key);
                    node = edit_child(&mut children[at], *height)?;
                }
            }
        }
    }

    /// Gives the value that it replaced.
    pub fn insert(&mut self, key: K, value: V) -> Result<Option<V>, Unreadable> {
        let Some(root) = &mut self.root else {
            self.root = Some(Page::new(Node::Leaf(vec![(key, value)])));
            self.len = 1;
            return Ok(None);
        };
        let node = root.get_mut()?;
        let (replaced, split) = node.insert(key, value)?;
        if let Some(second) = split {
            let height = node.height() + 1;
            let first = (node.first_key(), root.clone());
            *root = Page::new(Node::Branch(height, vec![first, second]));
        }
        if replaced.is_none() {
            self.len = self.len.saturating_add(1);
        }
        Ok(replaced)
    }

    /// Gives the value that was at `key`.
    pub fn remove<Q: Ord + ?Sized>(&mut self, key: &Q) -> Result<Option<V>, Unreadable>
    where
        K: Borrow<Q>,
    {
        // It looks first, so that no page is written again for nothing.
        let is_there = self.get(key)?.is_some();
        let Some(root) = self.root.as_mut().filter(|_| is_there) else {
            return Ok(None);
        };
        let node = root.get_mut()?;
        let removed = node.remove(key)?;
        self.len = self.len.saturating_sub(1);
        match node {
            _ if node.is_empty() => *self = Self::default(),
            Node::Branch(_, children) if children.len() == 1 => *root = children[0].1.clone(),
            _ => {}
        }
        Ok(removed)
    }

    /// Its entries, in order. Nothing follows an error.
    pub fn iter(&self) -> Iter<'_, K, V> {
        self.iter_from(|_| false)
    }

    /// The same from the first key that is not `is_before`.
    pub fn iter_from(&self, is_before: impl Fn(&K) -> bool) -> Iter<'_, K, V> {
        let mut iter = Iter {
            branches: Vec::new(),
            leaf: [].iter(),
            has_failed: false,
        };
        if let Some(root) = &self.root {
            let entered = root.get().and_then(|root| iter.descend(root, &is_before));
            iter.has_failed = entered.is_err();
        }
        iter
    }
}

impl<K: Stored + Ord, V: Stored> Stored for PagedMap<K, V> {
    fn write(&self, out: &mut Encoder<'_, '_>) -> io::Result<()> {
        let Some(root) = &self.root else {
            return out.put(&0_usize);
        };
        out.put(&self.len.max(1))?;
        root.write(out)
    }

    fn read(input: &mut Decoder<'_>) -> Result<Self, Unreadable> {
        let len = input.take()?;
        if len == 0 {
            return Ok(Self::default());
        }
        let root = Some(Page::read(input)?.0);
        Ok(Self { root, len })
    }
}

/// See [`PagedMap::iter`].
#[derive(Clone)]
pub struct Iter<'a, K, V> {
    /// From the root down, each branch's height and the children that are still to come.
    branches: Vec<(u8, slice::Iter<'a, Child<K, V>>)>,
    leaf: slice::Iter<'a, (K, V)>,
    has_failed: bool,
}

impl<'a, K: Stored + Ord, V: Stored> Iter<'a, K, V> {
    fn descend(
        &mut self,
        mut node: &'a Node<K, V>,
        is_before: &impl Fn(&K) -> bool,
    ) -> Result<(), Unreadable> {
        loop {
            match node {
                Node::Leaf(items) => {
                    let at = items.partition_point(|(key, _)| is_before(key));
                    self.leaf = items[at..].iter();
                    return Ok(());
                }
                Node::Branch(height, children) => {
                    let at = children[1..].partition_point(|(first, _)| is_before(first));
                    self.branches.push((*height, children[at + 1..].iter()));
                    node = load_child(&children[at], *height)?;
                }
            }
        }
    }
}

impl<'a, K: Stored + Ord, V: Stored> Iterator for Iter<'a, K, V> {
    type Item = Result<(&'a K, &'a V), Unreadable>;

    fn next(&mut self) -> Option<Self::Item> {
        while !std::mem::take(&mut self.has_failed) {
            if let Some((key, value)) = self.leaf.next() {
                return Some(Ok((key, value)));
            }
            let (height, children) = self.branches.last_mut()?;
            let Some(child) = children.next() else {
                self.branches.pop();
                continue;
            };
            let node = load_child(child, *height);
            let entered = node.and_then(|node| self.descend(node, &|_| false));
            self.has_failed = entered.is_err();
        }
        self.branches.clear();
        Some(Err(Unreadable))
    }
}
