//! The files on disk: what they hold, which are untracked, and bringing them in line with a tree.

mod checkout;
mod convert;
mod filter;
mod first_checkout;
mod lfs;
mod linked;
mod probe;
mod survey;
mod switch;
mod untracked;

pub use self::linked::{IN_MEMORY, WorkTree, already_checked_out};
pub use self::probe::Probe;
pub use self::survey::{Extent, Survey};
pub use self::switch::Operation;
pub use self::untracked::{Scan, Strays};
