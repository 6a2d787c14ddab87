//! One node of a [`PagedMap`](super::PagedMap).

use std::borrow::Borrow;
use std::io;

use super::Unreadable;
use super::file::Address;
use super::page::{Body, Decoder, Encoder, Page, Place, Stored};
use super::save::Writer;

const MOST_ITEMS: usize = 32;
/// No map reaches it. It bounds the recursion over a forged one.
const MOST_HEIGHT: u8 = 16;

/// No node is empty. Nodes are never merged, since that would read pages which nobody needs.
#[derive(Clone)]
pub(super) enum Node<K, V> {
    Leaf(Vec<(K, V)>),
    /// Its height, and its children. No key of a child but the first is below the key beside it.
    Branch(u8, Vec<Child<K, V>>),
}

pub(super) type Child<K, V> = (K, Page<Node<K, V>>);

/// The value that an insertion replaced, and the node that it split off.
pub(super) type Inserted<K, V> = (Option<V>, Option<Child<K, V>>);

#[inline]
pub(super) fn search<K: Borrow<Q>, V, Q: Ord + ?Sized>(
    items: &[(K, V)],
    key: &Q,
) -> Result<usize, usize> {
    items.binary_search_by(|(other, _)| other.borrow().cmp(key))
}

#[inline]
pub(super) fn child_for<K: Borrow<Q>, V, Q: Ord + ?Sized>(
    children: &[Child<K, V>],
    key: &Q,
) -> usize {
    children[1..].partition_point(|(first, _)| first.borrow() <= key)
}

#[inline]
pub(super) fn load_child<K: Stored + Ord, V: Stored>(
    (_, page): &Child<K, V>,
    parents_height: u8,
) -> Result<&Node<K, V>, Unreadable> {
    let node = page.get()?;
    if node.height() >= parents_height {
        return Err(Unreadable);
    }
    Ok(node)
}

#[inline]
pub(super) fn edit_child<K: Stored + Ord, V: Stored>(
    child: &mut Child<K, V>,
    parents_height: u8,
) -> Result<&mut Node<K, V>, Unreadable> {
    load_child(child, parents_height)?;
    child.1.get_mut()
}

/// Spare capacity is not charged, so it is kept to a half.
fn insert_at<T>(items: &mut Vec<T>, at: usize, item: T) {
    if items.len() == items.capacity() {
        items.reserve_exact(1 + items.len() / 2);
    }
    items.insert(at, item);
}

fn remove_at<T>(items: &mut Vec<T>, at: usize) -> T {
    let item = items.remove(at);
    if items.len() < items.capacity() / 2 {
        items.shrink_to_fit();
    }
    item
}

fn split_at<T>(items: &mut Vec<T>, at: usize) -> Vec<T> {
    let rest = items.split_off(at);
    items.shrink_to_fit();
    rest
}

impl<K: Stored + Ord, V: Stored> Node<K, V> {
    pub fn height(&self) -> u8 {
        match self {
            Self::Leaf(_) => 0,
            Self::Branch(height, _) => *height,
        }
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::Leaf(items) => items.is_empty(),
            Self::Branch(_, children) => children.is_empty(),
        }
    }

    pub fn first_key(&self) -> K {
        match self {
            Self::Leaf(items) => items[0].0.clone(),
            Self::Branch(_, children) => children[0].0.clone(),
        }
    }

    pub fn insert(&mut self, key: K, value: V) -> Result<Inserted<K, V>, Unreadable> {
        let rest = match self {
            Self::Leaf(items) => {
                let at = match search(items, &key) {
                    Ok(at) => return Ok((Some(std::mem::replace(&mut items[at].1, value)), None)),
                    Err(at) => at,
                };
                insert_at(items, at, (key, value));
                if items.len() <= MOST_ITEMS {
                    return Ok((None, None));
                }
                // Keys that come in order leave full leaves behind.
                let middle = if at == MOST_ITEMS { at } else { MOST_ITEMS / 2 };
                Self::Leaf(split_at(items, middle))
            }
            Self::Branch(height, children) => {
                let at = child_for(children, &key);
                let child = edit_child(&mut children[at], *height)?;
                let (replaced, split) = child.insert(key, value)?;
                if let Some(split) = split {
                    insert_at(children, at + 1, split);
                }
                if children.len() <= MOST_ITEMS {
                    return Ok((replaced, None));
                }
                Self::Branch(*height, split_at(children, MOST_ITEMS / 2))
            }
        };
        Ok((None, Some((rest.first_key(), Page::new(rest)))))
    }

    /// It may leave this node empty, for its parent to remove.
    pub fn remove<Q: Ord + ?Sized>(&mut self, key: &Q) -> Result<Option<V>, Unreadable>
    where
        K: Borrow<Q>,
    {
        match self {
            Self::Leaf(items) => Ok(search(items, key).ok().map(|at| remove_at(items, at).1)),
            Self::Branch(height, children) => {
                let at = child_for(children, key);
                let child = edit_child(&mut children[at], *height)?;
                let removed = child.remove(key)?;
                if child.is_empty() {
                    remove_at(children, at);
                }
                Ok(removed)
            }
        }
    }
}

/// A node is its height, the number of its items, and each item's key and its value or child.
impl<K: Stored + Ord, V: Stored> Body for Node<K, V> {
    fn load(place: &Place) -> Result<Self, Unreadable> {
        Decoder::read_page(&place.file, place.address, |input| {
            let (height, count): (u8, usize) = input.take()?;
            if height > MOST_HEIGHT || !(1..=MOST_ITEMS).contains(&count) {
                return Err(input.fail("its pages do not form a tree"));
            }
            if height == 0 {
                return read_items(input, count, V::read).map(Self::Leaf);
            }
            let children = read_items(input, count, |input| Ok(Page::read(input)?.0))?;
            Ok(Self::Branch(height, children))
        })
    }

    fn store(page: &Page<Self>, writer: &mut Writer<'_>) -> io::Result<Address> {
        Encoder::write_page(writer, |out| match page.get()? {
            Self::Leaf(items) => {
                out.put(&(0_u8, items.len()))?;
                items.iter().try_for_each(|(key, value)| {
                    key.write(out)?;
                    value.write(out)
                })
            }
            Self::Branch(height, children) => {
                out.put(&(height, children.len()))?;
                children.iter().try_for_each(|child| {
                    child.0.write(out)?;
                    if child.1.address_in(out).is_none() {
                        load_child(child, *height)?;
                    }
                    child.1.write(out)
                })
            }
        })
    }
}

fn read_items<K: Stored, T>(
    input: &mut Decoder<'_>,
    count: usize,
    read: impl Fn(&mut Decoder<'_>) -> Result<T, Unreadable>,
) -> Result<Vec<(K, T)>, Unreadable> {
    let mut items = Vec::with_capacity(count);
    for _ in 0..count {
        items.push((K::read(input)?, read(input)?));
    }
    Ok(items)
}
