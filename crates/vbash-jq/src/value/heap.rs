//! What values take from the heap: charging it, giving back spare room, and dropping it at any depth.

use std::cell::Cell;
use std::rc::Rc;

use vbash_kernel::{Buffer, Lease, or_unwind};

use super::Value;
use crate::tick;

/// The shared box around a buffer, and the allocator's header and padding for both.
pub(super) const BOX_BYTES: usize = 88;
/// Containers nested up to this deep are dropped by recursion, which needs no list of what is left.
const MAX_DROP_DEPTH: u8 = 32;
/// A buffer that is being used up gives back its room after this many items.
const SHRINK_STEP: usize = 1 << 16;

thread_local! {
    /// How many containers are being dropped. Dropping never ticks, so no other process sees this above zero.
    static DROP_DEPTH: Cell<u8> = const { Cell::new(0) };
}

/// An empty buffer that also pays for the shared box that will hold it.
#[inline]
pub(crate) fn boxed_buffer<T>(capacity: usize) -> Buffer<T> {
    // Most values are small, and a buffer of its own accord would make room for eight items.
    let mut buffer = or_unwind(if capacity < 64 {
        Buffer::adopt(Vec::with_capacity(capacity))
    } else {
        Buffer::with_capacity(capacity)
    });
    buffer.hold(or_unwind(Lease::new(BOX_BYTES)));
    buffer
}

/// The same for items that exist already.
#[inline]
pub(crate) fn boxed<T>(items: Vec<T>) -> Buffer<T> {
    let mut buffer = or_unwind(Buffer::adopt(items));
    buffer.hold(or_unwind(Lease::new(BOX_BYTES)));
    buffer
}

/// Gives back the spare capacity of a [`boxed_buffer`].
pub(super) fn shrink<T>(buffer: &mut Buffer<T>) {
    let (mut items, lease) = std::mem::take(buffer).into_parts();
    items.shrink_to_fit();
    drop(lease);
    *buffer = boxed(items);
}

/// Hands over the items in order. A long buffer shrinks meanwhile, to make room for what is built from it.
pub(super) fn use_up<T, E>(
    items: &mut Buffer<T>,
    mut take: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    if items.len() <= SHRINK_STEP {
        return items.drain(..).inspect(|_| tick()).try_for_each(take);
    }
    items.reverse();
    while let Some(item) = items.pop() {
        tick();
        take(item)?;
        if items.len().is_multiple_of(SHRINK_STEP) {
            shrink(items);
        }
    }
    Ok(())
}

/// Drops the children of a container, which may nest to any depth.
#[inline]
pub(super) fn drop_children(children: &mut Buffer<Value>) {
    let depth = DROP_DEPTH.get();
    if depth == MAX_DROP_DEPTH {
        return drop_in_turn(children);
    }
    DROP_DEPTH.set(depth + 1);
    children.clear();
    DROP_DEPTH.set(depth);
}

#[cold]
fn drop_in_turn(children: &mut Buffer<Value>) {
    let mut pending: Vec<Value> = children.drain(..).filter(Value::is_container).collect();
    while let Some(mut value) = pending.pop() {
        let children = match &mut value {
            Value::Array(shared) => Rc::get_mut(shared).and_then(|array| array.built.get_mut()),
            Value::Object(shared) => Rc::get_mut(shared).map(|object| &mut object.values),
            _ => None,
        };
        if let Some(children) = children {
            pending.extend(children.drain(..).filter(Value::is_container));
        }
    }
}
