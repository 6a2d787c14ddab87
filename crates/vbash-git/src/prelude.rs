//! The names that nearly every module uses.

pub use std::rc::Rc;

pub use foldhash::{HashMap, HashSet};
pub use gix_hash::ObjectId as Id;
pub use vbash_toolkit::framework::prelude::*;
pub use vbash_toolkit::framework::setters::{push, set};

pub use crate::object::{Commit, Mode, ObjectKind, Version};
pub use crate::repository::Repo;

/// A failure that git prints after `fatal: `, with status 128.
macro_rules! fatal {
    ($($message:tt)*) => { vbash_kernel::Error::new(format_args!($($message)*)) };
}

/// A failure that git prints after `error: `, with status 1.
macro_rules! error {
    ($($message:tt)*) => { vbash_kernel::Error::new(format_args!($($message)*)).with_status(1) };
}

/// Joins pieces of text and bytes.
macro_rules! bytes {
    ($($piece:expr),* $(,)?) => { [$(AsRef::<[u8]>::as_ref(&$piece)),*].concat() };
}

/// Lets a subcommand's settings take groups of options that several share. Each group fills the field
/// of its name, which may lie `in` another field.
macro_rules! option_groups {
    ($settings:ty: $($group:ident $(in $outer:ident)?),+) => {
        $(option_groups!(@$group $settings, $($outer)? $group);)+
    };
    (@diff $($rest:tt)*) => { option_groups!(@impl HasDiff diff DiffOptions, $($rest)*); };
    (@listing $($rest:tt)*) => { option_groups!(@impl HasListing listing Listing, $($rest)*); };
    (@message $($rest:tt)*) => { option_groups!(@impl HasMessage message Message, $($rest)*); };
    (@style $($rest:tt)*) => { option_groups!(@impl HasStyle style Style, $($rest)*); };
    (@walk $($rest:tt)*) => { option_groups!(@impl HasWalk walk WalkOptions, $($rest)*); };
    (@impl $trait:ident $method:ident $options:ty, $settings:ty, $($field:ident)+) => {
        impl $trait for $settings {
            fn $method(&mut self) -> &mut $options {
                &mut self$(.$field)+
            }
        }
    };
}

pub(crate) use {bytes, error, fatal, option_groups};

pub trait OrAbsent<T> {
    /// `None` if there is no such file. Any other failure stays one.
    fn or_absent(self) -> Result<Option<T>>;
}

impl<T> OrAbsent<T> for Result<T> {
    fn or_absent(self) -> Result<Option<T>> {
        match self {
            Err(Error::Os(Errno::NotFound | Errno::NotDirectory | Errno::IsDirectory)) => Ok(None),
            other => other.map(Some),
        }
    }
}

/// Cutting text at one byte. bstr's methods take any needle, and prepare a search that costs more than a short text does.
pub trait CutAt {
    /// What comes before and after the first `byte`.
    fn cut_at(&self, byte: u8) -> Option<(&[u8], &[u8])>;
    /// Where its slashes are.
    fn slashes(&self) -> impl DoubleEndedIterator<Item = usize>;
}

impl CutAt for [u8] {
    fn cut_at(&self, byte: u8) -> Option<(&[u8], &[u8])> {
        let at = self.find_byte(byte)?;
        Some((&self[..at], &self[at + 1..]))
    }

    fn slashes(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.len()).filter(|&at| self[at] == b'/')
    }
}

pub trait PushOwning<T> {
    /// Adds an item that owns `bytes` on the heap, and charges them.
    fn push_owning(&mut self, bytes: usize, item: T) -> Result<()>;
}

impl<T> PushOwning<T> for Buffer<T> {
    fn push_owning(&mut self, bytes: usize, item: T) -> Result<()> {
        self.hold(Lease::new(bytes + 16)?);
        self.push(item)
    }
}

/// A stable sort that a timeout can interrupt.
pub fn sort_by<T>(items: &mut [T], order: impl Fn(&T, &T) -> std::cmp::Ordering) -> Result<()> {
    vbash_kernel::catch_stop(|| {
        items.sort_by(|a, b| vbash_kernel::or_unwind(tick().map(|()| order(a, b))))
    })
}

/// The number that is all of `text`.
pub fn number<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    text.to_str().ok()?.parse().ok()
}

/// The value of a numeric option.
pub fn count(text: &[u8]) -> Result<usize> {
    number::<u32>(text)
        .map(|count| count as usize)
        .ok_or_else(|| fatal!("'{}': not an integer", text.as_bstr()))
}

/// `1 file` or `2 files`.
pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Ends a subcommand with `status`, and no message.
pub fn exit(cx: &Context, status: u8) -> Result<()> {
    cx.set_status(status);
    Ok(())
}
